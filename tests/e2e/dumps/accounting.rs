//! The output of `sacct --parsable2`, and `--sacct`.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::{Output, Stdio};

use serde_json::{Value, json};

use super::{first_cause, first_line, notices};
use crate::sandbox::{Sandbox, assert_has, gzip};

const STOPS: &str = "step 1\nstep 2\n";
pub(super) const TABLE: &str = "\
JobID|JobIDRaw|State|ExitCode|ElapsedRaw|NodeList|FailedNode|ReqMem|MaxRSS|MaxRSSNode|MaxRSSTask
70_0|71|COMPLETED|0:0|60|n01||4G|||
70_0.batch|71.batch|COMPLETED|0:0|60|n01|||1024K|n01|0
70_0.extern|71.extern|OUT_OF_MEMORY|0:125|60|n01|||0|n01|0
70_1|72|OUT_OF_MEMORY|0:125|602|n[01-02]||4G|||
70_1.batch|72.batch|FAILED|1:0|602|n01|||1024K|n01|0
70_1.0|72.0|OUT_OF_MEMORY|0:125|600|n[01-02]|||4089446K|n02|3
70_2|73|NODE_FAIL|1:0|61|n[01-02]|n02|4G|||
70_3|74|PREEMPTED|0:0|62|n01||4G|||
70_3|74|PENDING|0:0|0|None assigned||4G|||
70_4|75|NODE_FAIL|0:0|5|n01||4G|||
70_4|75|TIMEOUT|0:0|3612|n03||4G|||
70_4.batch|75.batch|CANCELLED|0:15|3613|n03|||1024K|n03|0
70_5|76|COMPLETED|0:0|63|n01||4G|||
70_5.0|76.0|CANCELLED|0:11|60|n01|||1024K|n01|0
70_6|77|CANCELLED by 1000|0:0|64|n01||4G|||
70_7|78|RUNNING|0:0|65|n01||4G|||
70_[8-9]|70|PENDING|0:0|0|None assigned||4G|||
";

fn array() -> Sandbox {
    let sandbox = Sandbox::new();
    for index in 0..8 {
        sandbox.write(format!("logs/slurm-70_{index}.out"), STOPS);
    }
    sandbox
}

#[test]
fn it_tells_why_a_log_just_stops() {
    let sandbox = array();
    sandbox.write("sacct.txt", TABLE);
    let lines = [
        "Finished: no failure",
        "First cause: Out of memory: job 70_1 ended as OUT_OF_MEMORY after 00:10:02; task 3 on n02 was seen at 3.9 GB, and the job asked for 4G",
        "First cause: Node failure: job 70_2 ended as NODE_FAIL on n02 after 00:01:01",
        "First cause: Stopped by the scheduler: job 70_3 ended as PREEMPTED after 00:01:02",
        "First cause: Time limit: job 70_4 ended as TIMEOUT after 01:00:12",
        "Best lead: step 70_5.0 ended as CANCELLED with SIGSEGV",
        "First cause: Cancelled: job 70_6 ended as CANCELLED by 1000 after 00:01:04",
        "No failure message: the log stops after \"step 2\"",
    ];
    for (index, expected) in lines.iter().enumerate() {
        let log = format!("logs/slurm-70_{index}.out");
        let line = first_line(&sandbox, &[&log, "sacct.txt"]);
        assert!(line.starts_with(expected), "{line}");
    }
    let report = sandbox.triage(&["logs/slurm-70_2.out", "sacct.txt"]);
    let cause = first_cause(&report);
    let facts = ["origin", "path", "line", "host"].map(|key| &cause[key]);
    assert_eq!(json!(facts), json!(["dump", "sacct.txt", 8, "n02"]));
    assert_eq!(cause["last_lines"][0]["text"], "step 2");
    let running = sandbox.triage(&["logs/slurm-70_7.out", "sacct.txt"]);
    assert_eq!(
        running["advice"][0],
        "Job 70_7 has not ended: sacct says RUNNING."
    );
}

#[test]
fn the_job_is_found_by_its_plain_number_by_the_text_or_as_the_only_one() {
    let sandbox = Sandbox::new();
    let saved = format!("\u{feff}{}", TABLE.replace('\n', "\r\n"));
    sandbox.write("sacct.gz", gzip(saved.as_bytes()));
    sandbox.write("slurm-73.out", STOPS);
    sandbox.write("named.log", format!("SLURM_JOB_ID=73\n{STOPS}"));
    sandbox.write("run/job.log", STOPS);
    let usual_columns =
        "JobID|JobName|Partition|Account|AllocCPUS|State|ExitCode\n9|sim|big|a|4|NODE_FAIL|1:0\n";
    sandbox.write("run/sacct.txt", usual_columns);
    for paths in [
        &["slurm-73.out", "sacct.gz"][..],
        &["named.log", "sacct.gz"],
        &["run"],
        &["run/sacct.txt"],
    ] {
        assert_has(&first_line(&sandbox, paths), "First cause: Node failure");
    }
}

#[test]
fn a_table_may_come_through_a_pipe() {
    let sandbox = array();
    let mut triage = sandbox.command();
    triage.args(["triage", "logs/slurm-70_2.out", "-"]);
    let mut child = (triage.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()).unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(TABLE.as_bytes())
        .unwrap();
    let summary = child.wait_with_output().unwrap().stdout;
    assert!(summary.starts_with(b"First cause: Node failure"));
}

#[test]
fn a_table_that_does_not_fit_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("sacct.txt", &TABLE[..TABLE.find("|602").unwrap()]);
    sandbox.write("whole.txt", TABLE);
    sandbox.write("slurm-70_1.out", STOPS);
    sandbox.write("job.log", STOPS);
    for (paths, notice) in [
        (
            ["slurm-70_1.out", "sacct.txt"],
            "sacct.txt is left out: it has no row for job 70_1.",
        ),
        (
            ["slurm-70_1.out", "sacct.txt"],
            "sacct.txt has 1 row with other columns than its header, from line 5.",
        ),
        (
            ["job.log", "whole.txt"],
            "whole.txt is left out: the log does not say which of its jobs it is.",
        ),
    ] {
        let report = sandbox.triage(&paths);
        assert_has(&notices(&report), notice);
        assert_eq!(report["outcome"], "unknown");
    }
}

#[test]
fn what_the_log_says_itself_comes_first() {
    let sandbox = Sandbox::new();
    sandbox.write("sacct.txt", TABLE);
    let assertion = "[1,1]<stderr>:app: grid.c:3: fill: Assertion `n > 0' failed.\n";
    for index in [0, 4, 6] {
        let log = format!("slurm-70_{index}.out");
        sandbox.write(&log, assertion);
        let line = first_line(&sandbox, &[&log, "sacct.txt"]);
        assert!(line.starts_with("First cause: Assertion"), "{line}");
    }
    sandbox.write("slurm-70_6.out", "srun: error: n01: task 0: Terminated\n");
    let line = first_line(&sandbox, &["slurm-70_6.out", "sacct.txt"]);
    assert!(line.starts_with("First cause: Cancelled"), "{line}");
    let limit = "slurmstepd: error: *** JOB 75 ON n03 CANCELLED AT 2025-03-04T11:15:02 DUE TO TIME LIMIT ***\n";
    sandbox.write("job.log", limit);
    let report = sandbox.triage(&["job.log", "sacct.txt"]);
    assert_eq!(report["groups"].as_array().unwrap().len(), 1);
    assert_eq!(first_cause(&report)["origin"], "form");
}

#[test]
fn what_slurm_itself_printed_is_read() {
    let sandbox = Sandbox::new();
    sandbox.write("sacct.txt", include_str!("../../dumps/sacct.txt"));
    let table: Value =
        serde_json::from_str(&sandbox.stdout(&["jobs", "--json", "sacct.txt"])).unwrap();
    let reasons = [
        "job 1 ended as TIMEOUT",
        "job 2 ended as TIMEOUT",
        "step 3.0 ended as FAILED with exit code 3",
        "step 4.0 ended as CANCELLED with SIGSEGV",
        "no failure",
        "job 6 ended as CANCELLED by 0",
    ];
    for (index, reason) in reasons.iter().enumerate() {
        assert_has(
            table["jobs"][index]["reason"]
                .as_str()
                .unwrap_or("no failure"),
            reason,
        );
    }
    assert_eq!(table["jobs"][4]["outcome"], "finished");
    assert_eq!(table["causes"][0]["jobs"], json!([0, 1]));
}

fn outcomes(table: &[u8]) -> String {
    let table: Value = serde_json::from_slice(table).unwrap();
    let jobs = table["jobs"].as_array().unwrap().iter();
    Vec::from_iter(jobs.map(|job| job["outcome"].as_str().unwrap())).join(" ")
}

const OUTCOMES: &str = "finished failed failed failed failed failed failed unknown";

#[test]
fn one_table_serves_many_jobs() {
    let sandbox = array();
    sandbox.write("logs/sacct.txt", TABLE);
    for path in ["logs", "logs/sacct.txt"] {
        assert_eq!(
            outcomes(&sandbox.run(&["jobs", "--json", path]).stdout),
            OUTCOMES
        );
    }
    assert_has(&first_line(&sandbox, &["logs"]), "8 jobs: 6 failed");
}

/// Runs ranklens with a script for `sacct`, which notes its arguments in `calls`.
fn with_sacct(sandbox: &Sandbox, script: &str, arguments: &[&str]) -> Output {
    sandbox.write("calls", "");
    sandbox.write("sacct.sh", format!("echo \"$@\" >>calls\n{script}\n"));
    // Another thread's child can hold a file that was just written, which then cannot be run.
    let install = "mkdir -p bin && { echo '#!/bin/sh'; cat sacct.sh; } >bin/sacct";
    let mut shell = std::process::Command::new("sh");
    assert!(
        shell
            .args(["-c", install])
            .current_dir(sandbox.workspace())
            .status()
            .unwrap()
            .success()
    );
    let folder = sandbox.workspace().join("bin");
    std::fs::set_permissions(folder.join("sacct"), PermissionsExt::from_mode(0o755)).unwrap();
    (sandbox
        .command()
        .args(arguments)
        .env("PATH", folder)
        .output())
    .unwrap()
}

#[test]
fn sacct_is_asked_once_and_only_on_request() {
    let sandbox = array();
    let calls = || std::fs::read_to_string(sandbox.workspace().join("calls")).unwrap();
    let answers = format!("printf %s '{TABLE}'");
    let table = with_sacct(&sandbox, &answers, &["jobs", "--json", "--sacct", "logs"]);
    assert_eq!(outcomes(&table.stdout), OUTCOMES);
    assert_eq!(calls().lines().count(), 1);
    assert!(calls().starts_with("--jobs 70 "), "{}", calls());
    with_sacct(&sandbox, &answers, &["jobs", "logs"]);
    assert_eq!(calls(), "");

    let older = format!(
        "case $* in *FailedNode*) echo 'sacct: error: Invalid field requested: \"FailedNode\"' >&2; exit 1; esac\n{answers}"
    );
    let summary = with_sacct(
        &sandbox,
        &older,
        &["triage", "--sacct", "logs/slurm-70_3.out"],
    );
    assert_has(
        &String::from_utf8_lossy(&summary.stdout),
        "ended as PREEMPTED",
    );
}

#[test]
fn where_sacct_cannot_answer_it_says_why() {
    let sandbox = array();
    sandbox.write("job.log", STOPS);
    let disabled = "echo 'Slurm accounting storage is disabled' >&2; exit 1";
    let arguments = ["triage", "--sacct", "logs/slurm-70_3.out"];
    let without = sandbox
        .command()
        .args(arguments)
        .env("PATH", "/nowhere")
        .output();
    for (output, why) in [
        (
            with_sacct(&sandbox, disabled, &arguments),
            "storage is disabled",
        ),
        (
            with_sacct(&sandbox, "", &["triage", "--sacct", "job.log"]),
            "needs the job's number",
        ),
        (without.unwrap(), "not on PATH"),
    ] {
        assert_eq!(output.status.code(), Some(2));
        assert_has(&String::from_utf8_lossy(&output.stderr), why);
    }
}
