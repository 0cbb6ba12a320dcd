//! A team's notes in `.ranklens/issues`.

use super::import::{import, listing};
use super::{assert_has, crash, fenced, issues_of, offered};
use crate::sandbox::Sandbox;

const ABORT: &str = "--------------------------------------------------\n\
    MPI_ABORT was invoked on rank 2 in communicator MPI_COMM_WORLD\nwith errorcode 1.\n";

#[test]
fn a_note_is_found_from_anywhere_in_its_repository() {
    let sandbox = Sandbox::new();
    sandbox.write(".git/config", "");
    let note = format!(
        "\u{feff}---\r\nstate: closed\r\n---\r\n# Empty halo\r\n{}## Workaround\r\nUse `-n 2`.\r\n",
        fenced(&crash(1))
    );
    sandbox.write(".ranklens/issues/solver/halo.md", note);
    sandbox.write(".ranklens/issues/README.md", fenced(&crash(1)));
    let log = sandbox.write("runs/7/job.log", crash(1));
    let mut triage = sandbox.command();
    let output = triage
        .current_dir(log.parent().unwrap())
        .args(["triage", "--json", "job.log"])
        .output()
        .unwrap();
    let issues = issues_of(&serde_json::from_slice(&output.stdout).unwrap());
    assert_eq!(issues.len(), 1);
    for part in [
        "\"Empty halo\"",
        "\"closed\"",
        "\"likely\"",
        "Use -n 2.",
        "solver/halo.md",
    ] {
        assert_has(&issues[0].to_string(), part);
    }
}

#[test]
fn the_programs_own_words_before_an_abort_are_matched() {
    let sandbox = Sandbox::new();
    let note = fenced("ERROR: negative density in cell 12 after the Riemann solve\n");
    sandbox.write(".ranklens/issues/density.md", note);
    let log = |quantity: &str| {
        format!("step 4\nERROR: negative {quantity} in cell 9077 after the Riemann solve\n{ABORT}")
    };
    assert_eq!(
        offered(&sandbox, &log("density"))[0]["confidence"],
        "likely"
    );
    assert!(
        offered(&sandbox, &log("pressure"))
            .iter()
            .all(|issue| issue["confidence"] == "related")
    );
    assert!(offered(&sandbox, ABORT).is_empty());
}

#[test]
fn a_pattern_matches_and_a_symptom_is_only_related() {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".ranklens/issues/a.md",
        "---\npattern: 'count_1\\d+ > 0'\n---\n# Counts\n",
    );
    sandbox.write(
        ".ranklens/issues/b.md",
        format!("---\nconfidence: related\n---\n{}", fenced(&crash(2))),
    );
    assert_eq!(offered(&sandbox, &crash(17))[0]["title"], "Counts");
    assert_eq!(offered(&sandbox, &crash(2))[0]["confidence"], "related");
}

#[test]
fn a_faulty_field_is_named_and_the_note_still_matches() {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".ranklens/issues/a.md",
        format!("---\npattern: (\n---\n{}", fenced(&crash(1))),
    );
    assert_eq!(offered(&sandbox, &crash(1))[0]["title"], "a");
    let said = super::complaint(&sandbox.run(&["issues", "list"]));
    assert_has(
        &said,
        "a.md has a fault: its `pattern` is not a regular expression: unclosed group",
    );
}

#[test]
fn a_note_on_a_stored_issue_shows_once_with_the_trackers_state_and_its_own_fix() {
    let sandbox = Sandbox::new();
    import(&sandbox, listing("a/b", [1]));
    let front_matter = "---\nurl: https://tracker.example/a/b/issues/1\nstate: open\n---\n";
    sandbox.write(
        ".ranklens/issues/a.md",
        format!(
            "{front_matter}# Ours\n{}## Fix\nLoad solver/2.",
            fenced(&crash(1))
        ),
    );
    let issues = offered(&sandbox, &crash(1));
    assert_eq!(
        (issues.len(), issues[0]["state"].as_str()),
        (1, Some("closed"))
    );
    assert_has(&issues[0].to_string(), "Load solver/2.");
}

#[test]
fn without_a_match_it_offers_a_search_and_the_upstream_tracker() {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".git/config",
        "[remote \"origin\"]\n\turl = git@gitlab.example:lab/solver.git\n",
    );
    let frames = "[n1:7] [ 0] /lib64/libc.so.6(+0x3c050)[0x7f01]\n[n1:7] [ 1] /lib/libopen-pal.so.40(opal_convertor_raw+0x1c)[0x7f02]\n";
    sandbox.write("job.log", format!("[n1:7] *** Process received signal ***\n[n1:7] Signal: Segmentation fault (11)\n{frames}"));
    let summary = sandbox.stdout(&["triage", "job.log"]);
    assert_has(
        &summary,
        "https://gitlab.example/lab/solver/-/issues?state=all&search=%22opal_convertor_raw%22",
    );
    assert_has(&summary, "ranklens issues sync open-mpi/ompi");
}

#[test]
fn a_pattern_is_likely_only_in_the_failures_own_words() {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".ranklens/issues/a.md",
        "---\npattern: mesh is open\n---\n# Holes\n",
    );
    let confidence = |end: &str| {
        offered(&sandbox, &format!("error: the mesh is open\n{end}"))[0]["confidence"].take()
    };
    assert_eq!(confidence(ABORT), "likely");
    let chatter = format!("checking whether the mesh is open\n{ABORT}");
    assert_eq!(offered(&sandbox, &chatter)[0]["confidence"], "related");
    assert_eq!(confidence(&crash(1)), "related");
}

#[test]
fn a_pattern_matches_any_line_of_the_log() {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".ranklens/issues/a.md",
        "---\npattern: ^using the old mixer\n---\n# Mixer\n",
    );
    let steps = |count| "[1,0]<stdout>:step done\n".repeat(count);
    let (before, after) = (steps(300), steps(2000));
    let log = format!(
        "{before}[1,0]<stdout>:using the old mixer\n{after}{}",
        crash(1)
    );
    let issues = offered(&sandbox, &log);
    assert_eq!(issues[0]["confidence"], "related");
    assert_has(&issues[0]["differs"].to_string(), "on line 301");
}

#[test]
fn a_pattern_matches_in_a_pipe_and_without_a_failure() {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".ranklens/issues/a.md",
        "---\npattern: old mixer\n---\n# Mixer\n",
    );
    let log = sandbox.write("job.log", "using the old mixer\nstep 1\n");
    assert_eq!(sandbox.triage(&["job.log"])["issues"][0]["title"], "Mixer");
    let mut triage = sandbox.command();
    triage
        .args(["triage", "-"])
        .stdin(std::fs::File::open(log).unwrap());
    let summary = String::from_utf8(triage.output().unwrap().stdout).unwrap();
    assert_has(&summary, "related: Mixer");
}

#[test]
fn a_phrase_matches_and_the_fix_fits_the_launcher() {
    let sandbox = Sandbox::new();
    let note = "---\nsays: no such thing\nsays: check_unit_…: Assertion\n---\n# Units\n\
        ## Fix\nUse fewer.\n### Slurm\nPass `-n 2`.\n### Otherwise\nPass `-np 2`.\n";
    let file = sandbox.write(".ranklens/issues/a.md", note);
    let check = || {
        let fix = |log: &str| offered(&sandbox, log)[0]["fix"]["text"].take();
        assert_eq!(fix(&crash(1)), "Use fewer. Pass -np 2.");
        let under_slurm = crash(1) + "srun: error: n1: task 0: Aborted\n";
        assert_eq!(fix(&under_slurm), "Use fewer. Pass -n 2.");
    };
    check();
    sandbox.stdout(&["issues", "import", file.to_str().unwrap()]);
    std::fs::remove_file(file).unwrap();
    check();
}

#[test]
fn an_empty_fix_is_not_shown() {
    let sandbox = Sandbox::new();
    let rest =
        "## Fix\n\n<!-- What fixed it? -->\n\n## The stack, from debug information\n\nNone.\n";
    sandbox.write(".ranklens/issues/a.md", fenced(&crash(1)) + rest);
    let issues = offered(&sandbox, &crash(1));
    assert_eq!((issues.len(), issues[0]["fix"].is_null()), (1, true));
}

/// Only root can give a file away, so for anyone else this checks their own files alone.
#[cfg(unix)]
#[test]
fn a_strangers_files_in_or_above_a_shared_folder_are_not_read() {
    use std::os::unix::fs::{PermissionsExt, chown};

    let sandbox = Sandbox::new();
    let shared = sandbox.workspace();
    sandbox.write(".ranklens/issues/a.md", fenced(&crash(1)));
    let log = sandbox.write("mine/job.log", crash(1));
    let is_offered = |folder: &str| {
        let mut triage = sandbox.command();
        triage
            .current_dir(shared.join(folder))
            .arg("triage")
            .arg(&log);
        String::from_utf8_lossy(&triage.output().unwrap().stdout).contains("likely")
    };
    let give_away = |name: &str| chown(shared.join(name), Some(12345), None).is_ok();
    assert!(is_offered("mine"));
    if !give_away(".ranklens") {
        return;
    }
    assert!(is_offered(".") && !is_offered("mine"));
    sandbox.write(".git/config", "");
    assert!(give_away(".git") && is_offered("mine"));
    std::fs::set_permissions(&shared, PermissionsExt::from_mode(0o1777)).unwrap();
    assert!(!is_offered(".") && !is_offered("mine"));
}
