//! The built-in catalogue.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::issues_of;
use crate::sandbox::{Sandbox, log_path};

fn paths_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.extension().is_some_and(|found| found == extension))
        .collect()
}

fn label_of(log: &Path) -> Value {
    serde_json::from_slice(&fs::read(log.with_extension("json")).unwrap()).unwrap()
}

fn offered_for(log: &Path) -> Vec<Value> {
    issues_of(&Sandbox::new().triage(&[log.to_str().unwrap()]))
}

/// Each example starts with `%% NAME CONFIDENCE`, and then any words that the fix must hold for it.
fn check_examples(folder: &str, examples: &str) {
    let catalogue = Path::new(env!("CARGO_MANIFEST_DIR")).join("server/catalogue");
    let folder = catalogue.join(folder);
    let mut untested: BTreeSet<PathBuf> = paths_in(&folder, "md").into_iter().collect();
    let sandbox = Sandbox::new();
    let mut misses = Vec::new();
    for example in examples.split("%% ").skip(1) {
        let (heading, log) = example.split_once('\n').unwrap();
        let mut parts = heading.splitn(3, ' ');
        let [name, confidence, advice] = [(); 3].map(|()| parts.next().unwrap_or_default());
        let entries = [&folder, &catalogue].map(|it| it.join(name).with_extension("md"));
        let text = entries.iter().find_map(|it| fs::read_to_string(it).ok());
        let text = text.unwrap().replace('`', "");
        let title = text.lines().find_map(|it| it.strip_prefix("# ")).unwrap();
        let issues = offered_for(&sandbox.write("job.log", log));
        let is_right = issues.first().is_some_and(|issue| {
            let fix = issue["fix"]["text"].as_str();
            issue["title"] == title
                && (confidence == "any" || issue["confidence"] == confidence)
                && issue["url"].is_string()
                && fix.is_some_and(|fix| fix.contains(advice) && !fix.ends_with('…'))
        });
        let is_wrong = |issue: &Value| issue["title"] != title && issue["confidence"] == "likely";
        if !is_right || issues.iter().any(is_wrong) {
            misses.push(format!("{heading}: {}", Value::from(issues)));
        }
        untested.remove(&entries[0]);
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
    assert_eq!(untested, BTreeSet::new());
}

/// Each example has another printer, build or host than the entry.
#[test]
fn each_bug_is_the_first_match_of_a_varied_example() {
    check_examples("", include_str!("catalogue_examples.txt"));
}

#[test]
fn each_everyday_failure_gets_the_fix_for_its_tools() {
    check_examples("everyday", include_str!("everyday_examples.txt"));
}

#[test]
fn what_a_job_may_have_survived_gets_no_remedy() {
    let noise = "[n1:12] Read -1, expected 512, errno = 1\n";
    let sandbox = Sandbox::new();
    assert!(offered_for(&sandbox.write("job.log", noise)).is_empty());
    sandbox.write("job.log", format!("{noise}[1700.1] [n1:12:0] ib_iface.c:964  UCX  ERROR ibv_create_cq(cqe=4096) failed: Cannot allocate memory\n"));
    for (status, is_offered) in [("1", true), ("0", false)] {
        let report = sandbox.triage(&["--exit-status", status, "job.log"]);
        assert_eq!(!issues_of(&report).is_empty(), is_offered);
    }
}

#[test]
fn the_core_logs_are_likely_their_own_reports() {
    for log in paths_in(&log_path("core"), "log") {
        let issues = offered_for(&log);
        let first = issues
            .first()
            .map(|issue| (&issue["url"], issue["confidence"].as_str()));
        assert_eq!(
            first,
            Some((&label_of(&log)["from"], Some("likely"))),
            "{log:?}"
        );
    }
}

#[test]
fn no_entry_matches_a_healthy_log_or_claims_the_bugs_of_our_own_programs() {
    let is_healthy = |log: &PathBuf| {
        log.file_name()
            .unwrap()
            .to_string_lossy()
            .starts_with("clean-")
    };
    let healthy = paths_in(&log_path("reported"), "log")
        .into_iter()
        .filter(is_healthy);
    for log in healthy {
        assert_eq!(offered_for(&log), Vec::<Value>::new(), "{log:?}");
    }
    // A bare kill or segfault gets a first thing to try.
    for log in paths_in(&log_path("captured"), "log") {
        for issue in offered_for(&log) {
            let fix = issue["fix"]["text"].as_str().unwrap_or_default();
            let is_a_hint = issue["confidence"] == "related" && fix.starts_with("First ");
            assert!(is_a_hint, "{log:?}: {issue}");
        }
    }
}

#[test]
fn the_demo_has_a_likely_issue() {
    let issues = offered_for(&Path::new(env!("CARGO_MANIFEST_DIR")).join("editors/demo/heat.log"));
    assert_eq!(
        issues[0]["title"],
        "A PETSc matrix entry lies outside the preallocation"
    );
    assert_eq!(issues[0]["confidence"], "likely");
}

#[test]
fn a_look_alike_is_related_at_most() {
    for (log, expected) in [
        // A warning that the program outlived.
        (
            "0: [n1:12] Read -1, expected 512, errno = 1\n0: step 1\n0: app: grid.c:42: fill: Assertion `n > 0' failed.\n",
            &["related"][..],
        ),
        (
            "app: mailbox.cpp:33: void post(): Assertion `ok' failed.\n",
            &["related"],
        ),
        (
            "------------- Processor 5 Exiting: Called CmiAbort ------------\n\
             Reason: CmiFree reference count was zero-- is this a duplicate free?\n\
             [5] Stack Traceback:\n  [5:0] [0x401100]\n  [5:1] [0x401234]\n",
            &["related"],
        ),
        // The C library's words are those of HDF5's lock too.
        (
            "terminate called after throwing an instance of 'std::system_error'\n  what():  Resource temporarily unavailable\n",
            &["related"],
        ),
        // Another error on the same path through a library.
        (
            "HDF5-DIAG: Error detected in HDF5 (1.14.0) thread 0:\n  \
             #000: H5F.c line 600 in H5Fcreate(): unable to create file\n  \
             #001: H5Fint.c line 1800 in H5F_open(): unable to truncate a file which is already open\n",
            &[],
        ),
    ] {
        let sandbox = Sandbox::new();
        let issues = offered_for(&sandbox.write("job.log", log));
        let confidences: Vec<_> = issues.iter().map(|issue| &issue["confidence"]).collect();
        assert_eq!(confidences, expected, "{log}{issues:#?}");
    }
}
