//! What one process prints again and again, and output that a file system lost.

use serde_json::json;

use super::triage::{column, triage};
use crate::sandbox::Sandbox;

const RETRY: &str = "Traceback (most recent call last):\n  File \"data.py\", line 12, in fetch\nTimeoutError: retrying\nstep\n";
const CRASH: &str = "[node01:20000] *** Process received signal ***\n[node01:20000] Signal: Segmentation fault (11)\n";

fn labelled(label: &str, text: &str) -> String {
    text.lines()
        .map(|line| format!("{label}{line}\n"))
        .collect()
}

#[test]
fn repeats_are_counted_and_the_crash_after_them_comes_first() {
    for label in ["3: ", ""] {
        let log = RETRY.repeat(4200) + &"step\n".repeat(2000) + CRASH;
        let sandbox = Sandbox::new();
        sandbox.write("job.log", labelled(label, &log));
        let report = sandbox.triage(&["job.log"]);
        assert_eq!(
            report["failures"][report["first_cause"].as_u64().unwrap() as usize]["signal"],
            "SIGSEGV"
        );
        assert_eq!(column(&report["groups"], "count"), json!([1, 1]));
        assert_eq!(column(&report["groups"], "times"), json!([1, 4200]));
        assert!(
            report["stacks"].as_array().unwrap().len() < 2500,
            "only examples are kept"
        );
    }
}

#[test]
fn a_repeated_signal_keeps_the_assertion_that_announced_it() {
    let assertion = "a: a.c:9: f: Assertion `n' failed.\n";
    let cycle = assertion.to_owned()
        + &CRASH.replace("Segmentation fault (11)", "Aborted (6)")
        + &"again\n".repeat(7);
    let report = triage(&labelled(
        "3: ",
        &(assertion.to_owned() + &cycle.repeat(2100)),
    ));
    assert_eq!(column(&report["groups"], "times"), json!([2101]));
}

#[test]
fn after_a_hole_of_nuls_a_line_has_its_own_label_or_none() {
    let steps: String = (0..40).map(|n| format!("{}: step {n}\n", n % 8)).collect();
    let after = |hole: usize, label: &str| {
        let hole = "\0".repeat(hole);
        triage(&format!(
            "{steps}2: step 5 resi{hole}{label}demo: grid.c:42: fill: Assertion `n > 0' failed.\n"
        ))
    };
    for (hole, label, rank) in [
        (4096, "5: ", json!(5)),
        (40, "5: ", json!(5)),
        (900_000, "5: ", json!(5)),
        (4096, "", json!(null)),
        (40, "", json!(2)),
    ] {
        let report = after(hole, label);
        assert_eq!(
            column(&report["failures"], "rank"),
            json!([rank]),
            "{hole} {label}"
        );
        assert_eq!(report["failures"][0]["line"], 41);
        let notices = report["notices"].to_string();
        assert_eq!(
            notices.contains("run of NUL bytes in line 41"),
            hole > 40,
            "{notices}"
        );
        assert!(!notices.contains("longer than"));
    }
}

#[test]
fn an_exception_that_a_rank_retries_yields_to_another_ranks() {
    let fatal = RETRY.replace("TimeoutError: retrying\nstep", "ValueError: bad shape");
    let log = labelled("1: ", &RETRY.repeat(5)) + &labelled("2: ", &fatal);
    let report = triage(&(log + "srun: error: n1: task 2: Exited with exit code 1\n"));
    assert_eq!(report["reason"], "ValueError: bad shape");
}

#[test]
fn a_further_suspect_is_shown_with_the_line_of_its_words() {
    let retry = |number| {
        RETRY.replace(
            "retrying\n",
            &format!("try {number}\n{}", "step\n".repeat(30)),
        )
    };
    let log = retry(0) + &"step\n".repeat(1000) + &retry(1) + CRASH;
    let sandbox = Sandbox::new();
    sandbox.write("job.log", labelled("3: ", &log));
    let summary = sandbox.stdout(&["triage", "job.log"]);
    assert!(
        summary.contains("Also suspect: TimeoutError: try 0 · rank 3 · line 3\n"),
        "{summary}"
    );
}
