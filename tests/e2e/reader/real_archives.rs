//! Logs that real packers have packed read like the files and folders that they hold.

use std::process::Command;

use serde_json::Value;

use crate::sandbox::{Sandbox, assert_has};

const DOUBLE_FREE: &str = "free(): double free detected in tcache 2\n";

fn shell(sandbox: &Sandbox, script: &str) {
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(sandbox.workspace());
    assert!(shell.status().unwrap().success(), "{script}");
}

/// Rank 2 of the job in `out` crashes. Beside the logs lie files that are none.
fn job() -> Sandbox {
    let sandbox = Sandbox::new();
    for rank in [0, 1, 2, 10] {
        let steps = (0..3000).map(|step| format!("step {step} loss {}\n", step * step % 977));
        sandbox.write(
            format!("out/1/rank.{rank}/stdout"),
            String::from_iter(steps),
        );
        let errors = if rank == 2 { DOUBLE_FREE } else { "" };
        sandbox.write(format!("out/1/rank.{rank}/stderr"), errors);
    }
    sandbox.write("out/.old.log", "free(): invalid pointer\n");
    sandbox.write("out/solver.c", "// free(): invalid pointer\n");
    sandbox.write("out/solver", b"\x7fELF free(): invalid pointer\n");
    sandbox
}

fn errors(sandbox: &Sandbox, arguments: &[&str]) -> (String, String) {
    let output = sandbox.run(arguments);
    assert_eq!(output.status.code(), Some(2));
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (text(output.stdout), text(output.stderr))
}

#[test]
fn an_archive_reads_as_its_folder() {
    let sandbox = job();
    let expected = sandbox.triage(&["out"]);
    assert_eq!(expected["failures"][0]["rank"], 2);
    let shown = sandbox.stdout(&["show", "--rank", "2", "out"]);
    for (name, packer) in [
        ("a.tar", "tar cf a.tar ./out"),
        ("a.tar.gz", "tar czf a.tar.gz --format=pax out"),
        ("a.txz", "tar cJf a.txz out"),
        ("a.tar.bz2", "tar cjf a.tar.bz2 out"),
        ("a.zip", "zip -qr a.zip out"),
    ] {
        shell(&sandbox, packer);
        let as_folder = |text: String| text.replace(&format!("{name}/"), "");
        let found = as_folder(sandbox.triage(&[name]).to_string());
        assert_eq!(serde_json::from_str::<Value>(&found).unwrap(), expected);
        assert_eq!(
            as_folder(sandbox.stdout(&["show", "--rank", "2", name])),
            shown
        );
    }
}

#[test]
fn a_packed_rank_file_keeps_its_rank() {
    for packer in ["xz", "bzip2"] {
        let sandbox = job();
        shell(&sandbox, &format!("{packer} out/1/*/*; tar cf a.tar out"));
        for path in ["out", "a.tar"] {
            let failure = &sandbox.triage(&[path])["failures"][0];
            assert_eq!(failure["rank"], 2, "{packer} {path}");
        }
    }
}

#[test]
fn joined_streams_are_read_to_the_end_and_cut_ones_say_so() {
    for packer in ["xz", "bzip2"] {
        let sandbox = job();
        let both = format!("for f in stdout stderr; do {packer} <out/1/rank.2/$f; done >both");
        shell(&sandbox, &format!("{both}; head -c 300 both >cut"));
        assert_eq!(sandbox.triage(&["both"])["failures"][0]["line"], 3001);
        let complaint = format!("the {packer} archive is damaged or cut short");
        assert_has(&errors(&sandbox, &["triage", "cut"]).1, &complaint);
    }
}

#[test]
fn each_archive_in_a_folder_is_read_unless_it_lies_beside_its_content() {
    let sandbox = job();
    shell(
        &sandbox,
        "mkdir runs; tar czf runs/a.tgz out; zip -qr runs/b.zip out",
    );
    assert_has(&sandbox.stdout(&["jobs", "runs"]), "2 jobs: 2 failed");
    shell(&sandbox, "rm -r runs; tar czf out.tar.gz out");
    assert_eq!(
        sandbox.triage(&["."])["failures"].as_array().unwrap().len(),
        1
    );
}

#[test]
fn a_tar_that_is_cut_short_is_read_as_far_as_it_goes() {
    let sandbox = job();
    let pack = "tar cf a.tar out/1/rank.2/stderr out/1/rank.0; head -c 30000 a.tar >cut.tar";
    shell(&sandbox, pack);
    let (summary, complaint) = errors(&sandbox, &["triage", "cut.tar"]);
    assert_has(summary.lines().next().unwrap(), "rank 2");
    assert_has(&complaint, "the tar archive is damaged or cut short");
}

#[test]
fn an_archive_that_cannot_be_read_is_never_taken_for_text() {
    let sandbox = job();
    let pack = "tar czf logs out; tar cf a.tar out; tar cf nested.tar a.tar";
    shell(
        &sandbox,
        &format!("{pack}; zip -qr -P word locked.zip out; tar cf source.tar out/solver.c"),
    );
    for (name, complaint) in [
        ("logs", "it is a tar archive"),
        ("nested.tar", "nested.tar/a.tar: it is a tar archive"),
        ("locked.zip", "a file in it cannot be unpacked"),
        ("source.tar", "the archive holds no log"),
    ] {
        assert_has(&errors(&sandbox, &["triage", name]).1, complaint);
    }
}

#[test]
fn a_name_of_any_length_is_not_held_in_memory() {
    let sandbox = Sandbox::new();
    let mut tar = tar::Builder::new(Vec::new());
    let name = "a/".repeat(1 << 20) + "log";
    (tar.append_data(&mut tar::Header::new_gnu(), name, std::io::empty())).unwrap();
    sandbox.write("long.tar", tar.into_inner().unwrap());
    assert_has(
        &errors(&sandbox, &["triage", "long.tar"]).1,
        "header is too long",
    );
}
