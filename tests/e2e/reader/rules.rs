//! The top of the summary for each outcome and for each of the judge's rules.

use serde_json::json;

use super::triage::{column, triage};
use crate::sandbox::Sandbox;

const HEAP: &str = "1: free(): invalid pointer\n";
const ASSERTION: &str = "2: a: a.c:9: f: Assertion `n > 0' failed.\n";
const RAISED: &str =
    "0: Traceback (most recent call last):\n0:   File \"a.py\", line 3, in f\n0: KeyError: 'x'\n";
const LOST: &str = "3: [gloo/transport/tcp/pair.cc:534] Connection closed by peer\n";
const UCX: &str = "0: [1741083302.1] [n1:987  :0] ib_md.c:5 UCX  ERROR no such device\n";
const ABORT: &str = "3: application called MPI_Abort(MPI_COMM_WORLD, 1) - process 3\n";
const COMPLAINT: &str = "3: ERROR: the matrix is singular\n";
const WATCHDOG: &str = "[rank0]:[E304 10:15:02.1 ProcessGroupNCCL.cpp:600] Watchdog caught collective operation timeout\n";
const LIMIT: &str =
    "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2025-03-04T10:15:02 DUE TO TIME LIMIT ***\n";
const CLEAN_UP: &str = "srun: Job step aborted: Waiting up to 32 seconds for job step to finish.\n";
const EXIT: &str = "srun: error: n1: task 4: Exited with exit code 1\n";
const KILLED: &str = "srun: error: n1: task 4: Killed\n";
const CRASHED: &str = "srun: error: n1: task 4: Bus error\n";
const MEMORY: &str = "srun: error: n1: task 4: Out Of Memory\n";

/// The outcome and the rule, and the summary as far as its count of lines.
fn top(files: &[&str]) -> String {
    let sandbox = Sandbox::new();
    let names = ["a.log", "b.log"];
    let names = &names[..files.len()];
    names
        .iter()
        .zip(files)
        .for_each(|(name, text)| _ = sandbox.write(name, text));
    let report = sandbox.triage(names);
    let summary = sandbox.stdout(&[&["triage"], names].concat());
    let is_tally = |line: &&str| line.starts_with("a.log: ") || line.starts_with("2 files: ");
    let lines: Vec<&str> = summary.lines().take_while(|it| !is_tally(it)).collect();
    let rule = report["first_cause_rule"].as_str().unwrap_or("no rule");
    format!(
        "[{}, {rule}]\n{}\n",
        report["outcome"].as_str().unwrap(),
        lines.join("\n")
    )
}

#[test]
fn each_outcome_and_rule_says_what_is_true_of_its_log() {
    let steps: &str = &String::from_iter((0..30).map(|step| format!("0: step {step}\n")));
    let entry = |rank| {
        format!("  rank      : {rank} (local_rank: {rank})\n  exitcode  : -11 (pid: 432{rank})\n")
    };
    let named_first =
        entry(1).replace("-11", "-7") + "Root Cause (first observed failure):\n[0]:\n" + &entry(2);
    let stamped = |time, line| format!("2025-03-04T{time}Z {line}");
    let logs: [&[&str]; 27] = [
        &[steps, "0: run complete\n"],
        &[UCX, steps, "0: run complete\n"],
        &[steps],
        &[WATCHDOG],
        &[HEAP],
        &[RAISED, &RAISED.replace("0: ", "1: ")],
        &[ASSERTION, "srun: error: n1: task 2: Aborted\n"],
        &[
            HEAP,
            CLEAN_UP,
            "Traceback (most recent call last):\n  File \"/env/bin/torchrun\", line 8, in <module>\n",
        ],
        &[CLEAN_UP],
        &[LOST, HEAP],
        &[LOST],
        &[UCX, steps, HEAP],
        &[HEAP, LIMIT],
        &[LIMIT],
        &[EXIT],
        &[KILLED],
        &[UCX, HEAP],
        &[RAISED, steps, HEAP],
        &[CRASHED],
        &[
            "4: ERROR: cannot settle the water\n4: wrote a dump\n4: saved the state\n4: trying on\n4: next\n4: more\n",
            CRASHED,
        ],
        &[ABORT, HEAP],
        &[&named_first],
        &[MEMORY],
        &[COMPLAINT, ABORT],
        &[steps, COMPLAINT],
        &[HEAP, ASSERTION],
        &[&stamped("10:15:09", HEAP), &stamped("10:15:02", ASSERTION)],
    ];
    let mut tops = logs.map(|parts| top(&[&parts.concat()])).to_vec();
    tops.push(top(&[HEAP, ASSERTION]));
    insta::assert_snapshot!(tops.join("\n"));
}

#[test]
fn each_launch_has_its_own_outcome() {
    let report = triage(
        &[
            "+ srun -l ./a\n0: start\n",
            HEAP,
            "+ srun -l ./b\n0: start\n0: run complete\n",
        ]
        .concat(),
    );
    assert_eq!(
        column(&report["launches"], "outcome"),
        json!(["failed", "finished"])
    );
    assert_eq!(column(&report["launches"], "first_cause"), json!([0, null]));
    assert_eq!(report["outcome"], "failed");
}
