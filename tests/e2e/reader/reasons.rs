//! The first line for every log in `tests/reasons`, which its README explains.

use std::path::Path;

use serde_json::Value;

use crate::sandbox::Sandbox;

/// Logs whose first line is known to be wrong. One that is mended must leave this list.
const WRONG: [&str; 5] = [
    "gchp-rosenbrock-recovers",
    "geoschem-fall-velocity",
    "gromacs-blowup-segv",
    "horovod-read-errno-noise",
    "nccl-ofi-register-memory",
];

/// A label can spell out the signal that the first line names.
const SIGNALS: [(&str, &str); 5] = [
    ("segmentation", "sigsegv"),
    ("signal 11", "sigsegv"),
    ("sigsegv", "sigsegv"),
    ("sigabrt", "sigabrt"),
    ("floating", "sigfpe"),
];

fn plain(text: &str) -> String {
    let words: Vec<&str> = text.split_whitespace().collect();
    words.join(" ").to_lowercase()
}

fn is_right(report: &Value, labels: &Value) -> bool {
    let Some(first) = report["first_cause"].as_u64() else {
        return labels["outcome"] != "failed";
    };
    if labels["outcome"] != "failed" {
        return labels["outcome"] == "stuck" || report["outcome"] == "finished";
    }
    let reason = plain(report["reason"].as_str().unwrap());
    let is_said = |phrase: &Value| {
        let phrase = plain(phrase.as_str().unwrap());
        let names =
            |(words, signal): &(&str, &str)| phrase.contains(words) && reason.contains(signal);
        reason.contains(&phrase) || SIGNALS.iter().any(names)
    };
    let rank = &report["failures"][first as usize]["rank"];
    labels["says"].as_array().unwrap().iter().any(is_said)
        && report["outcome"] != "finished"
        && (rank.is_null() || labels["rank"].is_null() || *rank == labels["rank"])
}

#[test]
fn the_first_line_names_the_reason_and_healthy_runs_raise_no_alarm() {
    let sandbox = Sandbox::new();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/reasons");
    let folders = ["captured", "current", "hpc", "ml"].map(|it| root.join(it).read_dir().unwrap());
    let files = folders.into_iter().flatten().map(|it| it.unwrap().path());
    let mut wrong = Vec::new();
    for log in files.filter(|path| path.extension().unwrap() == "log") {
        let labels = std::fs::read(log.with_extension("json")).unwrap();
        let report = sandbox.triage(&["--no-catalogue", log.to_str().unwrap()]);
        if !is_right(&report, &serde_json::from_slice(&labels).unwrap()) {
            wrong.push(log.file_stem().unwrap().to_str().unwrap().to_owned());
        }
    }
    wrong.sort();
    assert_eq!(wrong, WRONG);
}
