//! The matcher, on the labelled set in `tests/matching` and on one principle at a time.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::import::import;
use super::{assert_has, fenced, offered};
use crate::sandbox::Sandbox;

#[test]
fn the_labelled_set_gives_the_published_figures() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/matching");
    let read = |name: &str| std::fs::read_to_string(folder.join(name)).unwrap();
    let sandbox = Sandbox::new();
    import(&sandbox, read("issues.json"));
    let labels: Map<String, Value> = serde_json::from_str(&read("expected.json")).unwrap();
    let [
        mut twins,
        mut first,
        mut shown,
        mut likely,
        mut strangers,
        mut left_alone,
    ] = [0; 6];
    for (name, label) in &labels {
        let issues = offered(&sandbox, &read(&format!("logs/{name}.log")));
        let is_right = |issue: &Value| issue["url"] == label["issue"];
        let likelies: Vec<&Value> = issues
            .iter()
            .filter(|issue| issue["confidence"] == "likely")
            .collect();
        assert!(
            likelies.iter().all(|issue| is_right(issue)),
            "{name}: {likelies:?}"
        );
        if label["issue"].is_null() {
            strangers += 1;
            left_alone += usize::from(issues.is_empty());
        } else {
            twins += 1;
            first += usize::from(issues.first().is_some_and(is_right));
            shown += usize::from(issues.iter().take(3).any(is_right));
            likely += usize::from(!likelies.is_empty());
        }
    }
    // The figures of docs/known-issues.md.
    assert_eq!((twins, strangers), (45, 12));
    assert_eq!([first, shown, likely, left_alone], [42, 45, 30, 11]);
}

/// Open MPI's report. A frame is `function`, `function+0x10` or `+0x10`.
fn signal(name: &str, frames: &str) -> String {
    let mut lines = vec![
        "*** Process received signal ***".to_owned(),
        format!("Signal: {name}"),
    ];
    lines.push("[ 0] /lib64/libc.so.6(+0x3c050)[0x7f0000001000]".to_owned());
    for (depth, frame) in (1..).zip(frames.split_whitespace()) {
        let offset = if frame.contains('+') { "" } else { "+0x20" };
        lines.push(format!(
            "[{depth:2}] ./app({frame}{offset})[0x55000000{depth:04}]"
        ));
    }
    lines
        .iter()
        .map(|line| format!("[n1:7] {line}\n"))
        .collect()
}

fn segfault(frames: &str) -> String {
    signal("Segmentation fault (11)", frames)
}

fn gdb(frames: &str) -> String {
    let frames = frames.split_whitespace().enumerate();
    frames
        .map(|(depth, name)| {
            format!("#{depth}  0x0000555555555{depth:03} in {name} (n=1) at src/a.c:{depth}9\n")
        })
        .collect()
}

fn store_of(bodies: &[String]) -> Sandbox {
    let issue = |(index, body)| json!({"title": format!("{}", index + 1), "body": body});
    let sandbox = Sandbox::new();
    import(
        &sandbox,
        bodies
            .iter()
            .enumerate()
            .map(issue)
            .collect::<Value>()
            .to_string(),
    );
    sandbox
}

/// `expected` is like `2 likely, 1 related`, where issues count from 1.
#[track_caller]
fn check(outputs: &[String], log: &str, expected: &str) -> String {
    let bodies: Vec<String> = outputs.iter().map(|output| fenced(output)).collect();
    let issues = offered(&store_of(&bodies), log);
    let verdict =
        |issue: &Value| format!("{} {}", issue["title"], issue["confidence"]).replace('"', "");
    let details = Value::from(issues.clone()).to_string();
    assert_eq!(
        issues.iter().map(verdict).collect::<Vec<_>>().join(", "),
        expected,
        "{details}"
    );
    details
}

#[test]
fn output_matches_however_it_was_pasted() {
    let output = segfault("pack_faces exchange_halo");
    let each_line = |prefix: &str| {
        output
            .lines()
            .map(|line| format!("{prefix}{line}\n"))
            .collect::<String>()
    };
    for body in [
        each_line(""),
        each_line("    "),
        each_line("> "),
        format!("<pre>{output}</pre>"),
    ] {
        let issues = offered(
            &store_of(&[format!("It dies:\n\n{body}\nAny idea?")]),
            &gdb("pack_faces exchange_halo main"),
        );
        assert_eq!(issues[0]["confidence"], "likely", "{body}");
    }
}

#[test]
fn names_match_across_printers_and_languages() {
    let mangled = segfault("_ZN4mesh4Grid6refineEi _ZN4mesh4Grid5adaptEv.isra.0");
    check(
        &[gdb("mesh::Grid::refine mesh::Grid::adapt main")],
        &mangled,
        "1 likely",
    );
    check(
        &[gdb("halo::pack_faces halo::swap_all")],
        &segfault("__halo_MOD_pack_faces __halo_MOD_swap_all"),
        "1 likely",
    );
}

#[test]
fn a_cut_short_stack_and_an_inlined_caller_still_match() {
    let full = [gdb(
        "pack_faces pack_all exchange_halo advance_step run_model main",
    )];
    check(&full, &segfault("pack_faces pack_all"), "1 likely");
    check(
        &full,
        &segfault("pack_faces exchange_halo run_model main"),
        "1 likely",
    );
}

#[test]
fn a_stack_that_lacks_the_telling_frame_is_related_to_both_look_alikes() {
    let pair = [
        gdb("pack_faces exchange_halo advance_step"),
        gdb("unpack_faces exchange_halo advance_step"),
    ];
    let details = check(
        &pair,
        &segfault("exchange_halo advance_step"),
        "1 related, 2 related",
    );
    assert_has(&details, "pack_faces is on the stack only there");
    check(
        &pair,
        &segfault("unpack_faces exchange_halo advance_step"),
        "2 likely",
    );
}

#[test]
fn one_helper_with_another_caller_is_not_likely() {
    check(
        &[gdb("cell_at flux_limiter")],
        &segfault("cell_at write_restart"),
        "1 related",
    );
}

#[test]
fn unnamed_frames_match_by_offset_in_one_build_only() {
    let stripped = [segfault("+0x1a2b +0x2c3d +0x4e5f")];
    check(&stripped, &stripped[0].replace("n1:7", "n9:31"), "1 likely");
    check(&stripped, &segfault("+0x1111 +0x2222 +0x3333"), "");
}

#[test]
fn a_stripped_stack_is_related_to_the_same_build_under_gdb() {
    let stripped = [segfault("+0x1a2b +0x2c3d")];
    let named = "#0  0x0000555555555001 in pack_faces () at a.c:1\n#1  0x0000555555555002 in swap_all () at a.c:9\n";
    check(&stripped, named, "1 related");
    check(&stripped, &named.replace("5002", "5f02"), "");
}

#[test]
fn a_message_is_related_to_a_stack_that_ends_in_its_file() {
    let message = ["Assertion failed: ok (src/mailbox.cpp:82)\n".to_owned()];
    check(
        &message,
        &gdb("zmq::mailbox_t::recv zmq::socket_base_t::send"),
        "1 related",
    );
    check(
        &message,
        &gdb("zmq::pipe_t::read zmq::socket_base_t::send"),
        "",
    );
}

#[test]
fn inside_an_mpi_call_the_place_of_the_call_decides() {
    let open_mpi = "ompi_datatype_sndrcv ompi_coll_base_allreduce_intra_ring mca_coll_tuned_allreduce PMPI_Allreduce";
    let pair = ["sum_energy", "sum_mass"]
        .map(|site| gdb(&format!("{open_mpi} {site} diagnose_step main")));
    let mpich = "MPIR_Localcopy MPIR_Allreduce_impl MPI_Allreduce";
    check(
        &pair,
        &segfault(&format!("{mpich} sum_mass diagnose_step main")),
        "2 likely",
    );
    check(
        &pair[..1],
        &segfault(&format!("{open_mpi} sum_mass diagnose_step main")),
        "1 related",
    );
    check(&pair, &segfault(open_mpi), "1 related, 2 related");
}

#[test]
fn a_runaway_recursion_matches_wherever_it_was_cut() {
    let issue = [gdb(&"split_edge refine_cell ".repeat(30))];
    check(
        &issue,
        &segfault(&format!(
            "edge_length {}",
            "refine_cell split_edge ".repeat(12)
        )),
        "1 likely",
    );
}

#[test]
fn another_statement_of_one_build_is_not_likely() {
    let issue = [segfault("exchange_halo+0x7d advance_step run_model")];
    check(
        &issue,
        &segfault("exchange_halo+0x52 advance_step run_model"),
        "1 related",
    );
}

#[test]
fn another_signal_errno_or_exception_is_another_bug() {
    let frames = "scale_cell advance_step";
    let details = check(
        &[segfault(frames)],
        &signal("Floating point exception (8)", frames),
        "1 related",
    );
    assert_has(&details, "SIGFPE here, SIGSEGV there");

    let thrown = |kind: &str, errno: u32| {
        format!(
            "terminate called after throwing an instance of '{kind}'\n  what():  cannot map the checkpoint segment in restore_field, errno = {errno}\n"
        )
    };
    let issue = [thrown("std::runtime_error", 12)];
    check(&issue, &thrown("std::runtime_error", 12), "1 likely");
    assert_has(
        &check(&issue, &thrown("std::runtime_error", 13), "1 related"),
        "errno 13 here, 12 there",
    );
    check(&issue, &thrown("std::logic_error", 12), "1 related");
}

#[test]
fn what_every_crash_has_matches_nothing() {
    let heap =
        "free(): double free detected in tcache 2\n".to_owned() + &signal("Aborted (6)", "main");
    let kill = "srun: error: n1: task 0: Killed\n".to_owned();
    for log in [segfault(""), segfault("memcpy main"), heap, kill] {
        check(&[log.replace("+0x20", "+0x90")], &log, "");
    }
}

#[test]
fn frames_that_most_issues_have_say_little() {
    let mut outputs: Vec<String> = (0..150)
        .map(|bug| gdb(&format!("die_nicely handle_error site_{bug} step_{bug}")))
        .collect();
    outputs.push(gdb("other_site other_step"));
    check(
        &outputs,
        &segfault("die_nicely handle_error site_7 step_7"),
        "8 likely",
    );
    check(
        &outputs,
        &segfault("die_nicely handle_error new_site new_step"),
        "",
    );
}

#[test]
fn a_title_that_names_the_function_is_related() {
    let sandbox = Sandbox::new();
    import(
        &sandbox,
        json!([{"title": "Segfault in pack_faces() with 320 ranks"}]).to_string(),
    );
    assert_eq!(
        offered(&sandbox, &segfault("pack_faces exchange_halo"))[0]["confidence"],
        "related"
    );
}

#[test]
fn a_programs_own_message_matches_with_other_values_or_cut_short() {
    let log = "step 9\nERROR: Lost atoms: original 4000 current 3990 (src/thermo.cpp:481)\n";
    let issue = "ERROR: Lost atoms: original 256 current 17 (../thermo.cpp:440)\n";
    check(&[issue.to_owned()], log, "1 likely");
    let log = "ZBRENT: fatal error in bracketing, please rerun with smaller EDIFF, or copy CONTCAR to POSCAR and continue\n";
    check(
        &["ZBRENT: fatal error in bracketing\n".to_owned()],
        log,
        "1 related",
    );
}

#[test]
fn a_transport_error_that_is_the_first_cause_is_related() {
    let log = "Abort(874629263) on node 3 (rank 3 in comm 0): Fatal error in PMPI_Recv: Other MPI error, error stack:\n\
        MPIDI_OFI_handle_cq_error(1062): OFI poll failed (ofi_events.c:1064:MPIDI_OFI_handle_cq_error:Message too long - OK)\n";
    check(&[log.to_owned()], log, "1 related");
}

#[test]
fn neither_a_rank_nor_main_is_evidence() {
    for said in [
        "ERROR 3: #",
        "ERROR [3] #",
        "app::Error::3::#",
        "3: error 3 #",
    ] {
        let log = |rank: &str| {
            let line = said.replace('#', "negative salinity in the bottom layer");
            format!("{line}\nMPI_ABORT was invoked on rank 3 in communicator MPI_COMM_WORLD\n")
                .replace('3', rank)
        };
        for rank in ["3", "5"] {
            let details = check(&[log("3")], &log(rank), "1 likely");
            assert!(!details.contains("error 3"), "{details}");
        }
    }
    let asserted = |macro_words: &str| macro_words.to_owned() + &signal("Aborted (6)", "main");
    check(
        &[asserted("app: util.c:9: main: Assertion `ok' failed.\n")],
        &asserted("Assertion failed: ok (util.c:70)\n"),
        "1 related",
    );
    check(&[gdb("main")], &segfault("main"), "");
    check(
        &[gdb("pack_faces main")],
        &segfault("pack_faces main"),
        "1 likely",
    );
}

#[test]
fn the_misuse_of_a_call_is_related_under_another_mpi() {
    let open_mpi = |call: &str, error: &str| {
        format!("[n1:7] *** An error occurred in {call}\n[n1:7] *** {error}\n")
    };
    let issues = [
        open_mpi("MPI_Bcast", "MPI_ERR_TRUNCATE: message truncated"),
        open_mpi("MPI_Recv", "MPI_ERR_RANK: invalid rank"),
        open_mpi("MPI_Recv", "MPI_ERR_TRUNCATE: message truncated"),
    ];
    let mpich = "Abort(7383) on node 1 (rank 1 in comm 0): Fatal error in internal_Recv: Message truncated, error stack:\n";
    check(&issues, mpich, "3 related");
}

#[test]
fn one_helper_that_throws_another_message_is_not_likely() {
    let thrown = |what: &str| {
        format!(
            "terminate called after throwing an instance of 'std::invalid_argument'\n  what():  the {what} must be positive\n"
        ) + &signal("Aborted (6)", "require_that read_deck")
    };
    check(&[thrown("time step")], &thrown("time step"), "1 likely");
    check(&[thrown("box length")], &thrown("time step"), "1 related");
}

#[test]
fn a_return_to_the_first_byte_of_a_function_is_not_in_it() {
    let pair =
        ["push_ions", "push_electrons"].map(|it| gdb(&format!("check_index {it} advance_step")));
    let log = signal("Aborted (6)", "push_ions+0x0 push_electrons advance_step");
    let issues = offered(&store_of(&pair.map(|it| fenced(&it))), &log);
    assert_eq!(issues[0]["title"], "2");
}
