//! Debuggers that are missing, refused or cut short. Needs eu-stack, but no MPI.

use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output, Stdio};

use super::{HangingJob, signal, state, wait_for};
use crate::sandbox::{Sandbox, assert_has};

/// A parent sleeps in the kernel until the child of its `vfork` ends.
const PROGRAM: &str = r#"#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>
int main(int argc, char **argv) {
    char name[32];
    sprintf(name, "pid.%s", getenv("PMI_RANK"));
    FILE *file = fopen(name, "w");
    fprintf(file, "%d\n", getpid());
    fclose(file);
    for (volatile int work = 0; argc > 1 && work < 30000000; work++) {}
    if (argc > 1 && vfork() == 0) prctl(PR_SET_PDEATHSIG, SIGKILL);
    pause();
}
"#;

/// Three ranks, of which rank 1 gets the argument.
fn job(argument: &str) -> HangingJob {
    let sandbox = Sandbox::new();
    sandbox.write("idle.c", PROGRAM);
    let ranks = format!("PMI_RANK=0 ./idle & PMI_RANK=1 ./idle {argument} & PMI_RANK=2 ./idle");
    let command = format!("sh -c 'export PMI_SIZE=3; {ranks} & wait'");
    HangingJob::start(sandbox, 3, "gcc -g idle.c -o idle", &command)
}

/// `ranklens stacks`, with this script as its only debugger.
fn with_debugger(job: &HangingJob, script: &str) -> Command {
    let path = (job.sandbox).write(
        "bin/eu-stack",
        format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n"),
    );
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
    let mut command = job.stacks();
    command.env("PATH", path.parent().unwrap());
    command
}

#[track_caller]
fn assert_complains(output: Output, part: &str) {
    assert_has(&String::from_utf8_lossy(&output.stderr), part);
    assert_eq!(output.status.code(), Some(2));
}

#[test]
fn without_stacks_it_says_what_to_change() {
    let job = job("");
    let output = job.stacks().env("PATH", "/nowhere").output().unwrap();
    assert_complains(output, "eu-stack or gdb must be on PATH");
    let refusal = "echo 'eu-stack: dwfl_thread_getframes: Operation not permitted' >&2; exit 2";
    let output = with_debugger(&job, refusal).output().unwrap();
    job.sandbox.write("stacks.txt", &output.stdout);
    assert_has(&String::from_utf8_lossy(&output.stderr), "ptrace");
    assert_complains(output, "tracing is forbidden");
    assert_has(
        &job.sandbox.stdout(&["triage", "stacks.txt"]),
        "No stacks were taken",
    );
    let output = job.sandbox.run(&["stacks", "--job", "no-such-job"]);
    assert_complains(output, "none of your processes of job no-such-job");
}

/// A debugger that hangs just after it has stopped the process, whose pid is its last argument.
const STOPS_AND_HANGS: &str = "for pid; do :; done; kill -STOP $pid; exec sleep 600";

#[test]
fn processes_run_on_after_an_interrupt_or_a_deadline() {
    let job = job("");
    let mut command = with_debugger(&job, STOPS_AND_HANGS);
    let mut stacks = command.stdout(Stdio::null()).spawn().unwrap();
    wait_for(|| job.pids.iter().all(|&pid| state(pid) == 'T').then_some(()));
    signal(stacks.id(), libc::SIGINT);
    assert_eq!(stacks.wait().unwrap().code(), Some(130));
    job.assert_runs();
    let output = command.args(["--timeout", "1"]).output().unwrap();
    assert_complains(output, "did not finish within 1 s");
    job.assert_runs();
}

#[test]
fn a_process_that_was_stopped_stays_so() {
    let job = job("");
    signal(job.pids[1], libc::SIGSTOP);
    wait_for(|| (state(job.pids[1]) == 'T').then_some(()));
    assert!(job.stacks().output().unwrap().status.success());
    wait_for(|| (state(job.pids[1]) == 'T').then_some(()));
    assert_ne!(state(job.pids[0]), 'T');
}

#[test]
fn a_rank_that_sleeps_in_the_kernel_is_named_and_not_traced() {
    let job = job("vfork");
    wait_for(|| (state(job.pids[1]) == 'D').then_some(()));
    let output = job.stacks().output().unwrap();
    job.sandbox.write("stacks.txt", output.stdout);
    let summary = job.sandbox.stdout(&["triage", "stacks.txt"]);
    assert!(
        summary.starts_with("Stuck: rank 1 is in kernel:"),
        "{summary}"
    );
    assert_has(&summary, "while ranks 0,2 are in main at idle.c:14");
}
