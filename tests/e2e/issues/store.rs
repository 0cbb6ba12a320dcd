//! What the store survives.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::connection::Lab;
use super::import::{import, listing};
use super::mock::{summary, time};
use super::{assert_has, complaint, crash, offered, stored, stored_numbers};
use crate::sandbox::Sandbox;

fn below(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).unwrap();
    entries.map(|entry| entry.unwrap().path())
}

/// Every file of the store, sorted.
pub(super) fn files(sandbox: &Sandbox) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> = below(sandbox.home().join("issues"))
        .flat_map(below)
        .collect();
    files.sort();
    files
}

fn first_file(sandbox: &Sandbox, extension: &str) -> PathBuf {
    files(sandbox)
        .into_iter()
        .find(|file| file.extension().is_some_and(|found| found == extension))
        .unwrap()
}

#[test]
fn a_corrupt_collection_is_reported_and_left_and_the_rest_works() {
    let damages: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes.fill(b'x'),
        |bytes| bytes.truncate(6000),
        Vec::clear,
    ];
    for damage in damages {
        let sandbox = Sandbox::new();
        import(&sandbox, listing("c/d", [100]));
        import(&sandbox, listing("a/b", 1..50));
        let file = first_file(&sandbox, "sqlite");
        let mut bytes = fs::read(&file).unwrap();
        damage(&mut bytes);
        fs::write(&file, &bytes).unwrap();

        assert_eq!(offered(&sandbox, &crash(100)).len(), 1);
        let triage = sandbox.run(&["triage", "job.log"]);
        assert_has(
            &String::from_utf8_lossy(&[triage.stdout, triage.stderr].concat()),
            "is corrupt",
        );
        assert_has(
            &complaint(&sandbox.run(&["issues", "list"])),
            file.to_str().unwrap(),
        );
        assert_has(
            &complaint(&sandbox.run(&["issues", "import", "issues.json"])),
            "left in place",
        );
        assert_eq!(fs::read(&file).unwrap(), bytes);
        let said = complaint(&sandbox.run(&["issues", "export", "rest.json"]));
        assert_has(&said, "is corrupt");
        let rest = fs::read_to_string(sandbox.workspace().join("rest.json")).unwrap();
        assert_has(&rest, "Réport 100");

        sandbox.stdout(&["issues", "remove", "tracker.example/a/b"]);
        import(&sandbox, listing("a/b", [1]));
        assert_eq!(stored_numbers(&sandbox), [1, 100]);
    }
}

#[test]
fn signatures_are_rebuilt_from_the_text() {
    let sandbox = Sandbox::new();
    import(&sandbox, listing("a/b", 1..200));
    let index = first_file(&sandbox, "cache");
    let sound = fs::read(&index).unwrap();
    let half_lost = [&sound[..sound.len() / 2], &vec![0xff; sound.len() / 2]].concat();
    for content in [Some(b"not a database".to_vec()), Some(half_lost), None] {
        content
            .map_or_else(
                || fs::remove_file(&index),
                |content| fs::write(&index, content),
            )
            .unwrap();
        assert_eq!(offered(&sandbox, &crash(190))[0]["title"], "Réport 190");
    }
}

#[test]
fn a_store_of_a_later_format_is_refused_and_left() {
    let sandbox = Sandbox::new();
    import(&sandbox, listing("a/b", [1]));
    let file = first_file(&sandbox, "sqlite");
    rusqlite::Connection::open(&file)
        .unwrap()
        .pragma_update(None, "user_version", 2)
        .unwrap();
    let said = complaint(&sandbox.run(&["issues", "import", "issues.json"]));
    assert_has(&said, "has format 2, which needs a later ranklens");
    assert_eq!(first_file(&sandbox, "sqlite"), file);
}

/// `format-1` holds, byte for byte, the store and the export that commit 2334116 wrote after it synced
/// this mock and imported an issue and a note. They must open for ever, so never write them again.
#[test]
fn a_store_of_the_first_release_opens_whole_and_its_sync_goes_on() {
    let lab = Lab::with_issues(3);
    lab.mock.state().add_comment(2, 10, "Thanks. Fixed by #40.");
    let (sandbox, old) = (&lab.sandbox, Path::new(env!("CARGO_MANIFEST_DIR")));
    let old = old.join("tests/e2e/issues/format-1");
    for file in below(old.join("issues")).flat_map(below) {
        let copy = sandbox.home().join(file.strip_prefix(&old).unwrap());
        sandbox.write(copy, fs::read(&file).unwrap());
    }
    let export = fs::read(old.join("export.json")).unwrap();
    let exported: Vec<Value> = serde_json::from_slice(&export).unwrap();
    assert_eq!((stored(sandbox), exported.len()), (exported.clone(), 5));
    for (bug, fix) in [
        (2, "Fixed by #40."),
        (8, "use one thread"),
        (9, "two cells"),
    ] {
        assert_has(&offered(sandbox, &crash(bug))[0]["fix"].to_string(), fix);
    }
    let elsewhere = Sandbox::new();
    import(&elsewhere, export);
    assert_eq!(stored(&elsewhere), exported);

    lab.mock.state().issue(1)["state"] = json!("closed");
    lab.mock.state().issue(1)["updated_at"] = json!(time(20));
    let said = summary(&lab.sync().arg("--all").output().unwrap());
    assert_has(&said, "fetched 2 issues");
    assert_eq!(offered(sandbox, &crash(1))[0]["state"], "closed");
    assert_eq!(stored(sandbox).len(), 5);
}

#[test]
fn a_write_that_finds_no_room_changes_nothing() {
    let sandbox = Sandbox::new();
    import(&sandbox, listing("a/b", [1]));
    let before = files(&sandbox);
    let more = sandbox.write("more.json", listing("a/b", 2..3000));
    // A limit on the size of files makes writes fail as on a full disk.
    let limited = Command::new("sh")
        .args([
            "-c",
            "trap '' XFSZ; ulimit -f 200; exec \"$0\" issues import \"$1\"",
            env!("CARGO_BIN_EXE_ranklens"),
        ])
        .arg(more)
        .env("RANKLENS_HOME", sandbox.home())
        .output();
    assert_has(&complaint(&limited.unwrap()), "What it held is unchanged");
    assert_eq!(
        (files(&sandbox), stored_numbers(&sandbox)),
        (before, vec![1])
    );
}

#[test]
fn imports_at_once_into_one_collection_all_arrive() {
    let sandbox = &Sandbox::new();
    std::thread::scope(|scope| {
        for number in 1..=8 {
            let file = sandbox.write(format!("{number}.json"), listing("a/b", [number]));
            scope.spawn(move || sandbox.stdout(&["issues", "import", file.to_str().unwrap()]));
        }
    });
    assert_eq!(stored_numbers(sandbox), Vec::from_iter(1..=8));
    assert!((1..=8).all(|number| offered(sandbox, &crash(number)).len() == 1));
}

#[test]
fn syncing_all_names_a_corrupt_collection() {
    let sandbox = Sandbox::new();
    import(&sandbox, listing("a/b", [1]));
    fs::write(first_file(&sandbox, "sqlite"), "x".repeat(9000)).unwrap();
    assert_has(
        &complaint(&sandbox.run(&["issues", "sync", "--all"])),
        "is corrupt",
    );
}
