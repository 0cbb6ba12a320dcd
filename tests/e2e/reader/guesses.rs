//! The first line for failures that no form describes, and for those that forms once misjudged.

use serde_json::json;

use super::triage::{column, triage};
use crate::sandbox::Sandbox;

const ABORT: &str = "application called MPI_Abort(MPI_COMM_WORLD, 1) - process 3\n";
pub(super) const LIMIT: &str =
    "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2025-03-04T10:15:02 DUE TO TIME LIMIT ***\n";

pub(super) fn first_line(arguments: &[&str], files: &[(&str, &str)]) -> String {
    let sandbox = Sandbox::new();
    let mut command = [&["triage", "--no-catalogue"], arguments].concat();
    for &(name, text) in files {
        sandbox.write(name, text);
        command.push(name);
    }
    sandbox.stdout(&command).lines().next().unwrap().to_owned()
}

#[track_caller]
fn check(parts: &[&str], expected: &str) {
    assert_eq!(first_line(&[], &[("job.log", &parts.concat())]), expected);
}

fn steps(label: &str, range: std::ops::Range<u32>, energy: &str) -> String {
    String::from_iter(range.map(|step| format!("{label}step {step} energy {energy}\n")))
}

fn traceback(label: &str, exception: &str) -> String {
    let lines = [
        "Traceback (most recent call last):",
        "  File \"a.py\", line 3, in run",
    ];
    let lines = lines.into_iter().chain(exception.lines());
    String::from_iter(lines.map(|line| format!("{label}{line}\n")))
}

#[test]
fn a_message_of_several_lines_is_quoted_with_its_heading() {
    let rule = "%".repeat(40) + "\n";
    check(
        &[
            &rule,
            "  Error in routine solve (1):\n  S matrix not positive definite\n",
            &rule,
            ABORT,
        ],
        "First cause: Error in routine solve (1): S matrix not positive definite · rank 3",
    );
    check(
        &[
            &steps("", 0..9, "1.5"),
            "*** ERROR ***\n\nThe grid has no cells.\n",
        ],
        "Best lead: ERROR: The grid has no cells.",
    );
    check(
        &[
            "|  EEEEE  RRRR   RRRR   OOOOO  RRRR  |\n|  E      R   R  R   R  O   O  R   R |\n|  |\n\
           |  The cell and the lattice   |\n|  belong apart.              |\n",
        ],
        "Best lead: ERROR: The cell and the lattice belong apart.",
    );
    check(
        &[&traceback(
            "",
            "ConfigError: \n    You asked for 2 devices\n    But there is 1",
        )],
        "First cause: ConfigError: You asked for 2 devices But there is 1",
    );
    check(
        &["thread 'main' panicked at p.rs:4:13:\nsolver diverged:\nresidual is NaN at cell 9\n"],
        "First cause: solver diverged: residual is NaN at cell 9",
    );
}

#[test]
fn a_message_is_found_however_far_from_the_end() {
    let (work, message) = (
        steps("", 0..40_000, "1.5"),
        "FATAL: the matrix is singular\n",
    );
    check(
        &[&work, message, &work, ABORT],
        "Best lead: FATAL: the matrix is singular · rank 3",
    );
    check(
        &[ABORT, &work[..200], "\n", message],
        "First cause: FATAL: the matrix is singular · rank 3",
    );
    let others = steps("0: ", 0..40_000, "1.5");
    check(
        &[
            "0: start\n2: start\n2: the table is missing: No such file or directory\n",
            &others,
            LIMIT,
        ],
        "Best lead: the table is missing: No such file or directory · rank 2",
    );
}

#[test]
fn lasting_nan_is_a_failure_even_before_a_normal_end() {
    let (good, end) = (steps("", 0..30_000, "1.5"), "run complete\n");
    check(
        &[&good, &steps("", 30_000..60_000, "nan"), end],
        "Best lead: NaN from this line on: step 30000 energy nan",
    );
    check(
        &[&good, &steps("", 1..3, "nan"), &good, end],
        "Finished: no failure",
    );
    check(
        &[&steps("", 0..9, "1.5 unused nan"), end],
        "Finished: no failure",
    );
}

#[test]
fn a_guess_takes_the_rank_that_it_names_and_groups_like_any_failure() {
    let log = "pe=00072 FAIL: cannot read cell 17\npe=00009 FAIL: cannot read cell 940\n";
    let report = triage(log);
    assert_eq!(column(&report["failures"], "rank"), json!([72, 9]));
    assert_eq!(
        column(&report["failures"], "origin"),
        json!(["guess", "guess"])
    );
    assert_eq!(column(&report["groups"], "ranks"), json!(["9,72"]));
    let elsewhere = triage("start\npe=00001 FAIL: cannot read cell 3\n");
    assert_eq!(elsewhere["groups"][0]["key"], report["groups"][0]["key"]);
    let other = triage("pe=00001 FAIL: cannot write cell 3\n");
    assert_ne!(other["groups"][0]["key"], report["groups"][0]["key"]);
}

#[test]
fn at_most_three_suspects_are_offered() {
    let errors =
        ["mesh", "table", "restart", "grid"].map(|it| format!("ERROR: cannot open the {it}\n"));
    let report = triage(&(errors.concat() + ABORT));
    assert_eq!(report["suspects"], json!([0, 1, 2]));
    assert_eq!(report["first_cause_decided"], false);
}

#[test]
fn errors_that_work_outlives_raise_no_alarm() {
    let (work, error) = (
        steps("", 0..30, "1.5"),
        "ERROR: cannot reach the licence server\n",
    );
    check(&[error, &work, "run complete\n"], "Finished: no failure");
    check(
        &[
            "2: start\n2: cannot open the cache\n",
            &steps("0: ", 0..30, "1.5"),
        ],
        "No failure message: the log stops after \"step 29 energy 1.5\"",
    );
    check(
        &[&work, error, &steps("", 30..60, "1.5")],
        "No failure message: the log stops after \"step 59 energy 1.5\"",
    );
    check(
        &[
            &work,
            "WARNING: cannot open the cache, using the default\n",
            "Total wall time: 0:01:02\n",
        ],
        "Finished: no failure",
    );
    check(
        &[
            &work,
            "convergence NOT achieved after 9 iterations\n",
            "JOB DONE.\n",
        ],
        "Best lead: convergence NOT achieved after 9 iterations",
    );
}

#[test]
fn a_normal_end_does_not_hide_the_error_that_brought_it_about() {
    let work = steps("", 0..30, "1.5");
    check(
        &[
            &work,
            "ERROR: the grid has become unstable\nERROR: Exiting.\nMemory: 2 MB\nEnd of program\n",
        ],
        "Best lead: ERROR: the grid has become unstable",
    );
    check(
        &[
            &work,
            "ERROR: the grid is too coarse\nTotal wall time: 0:01:02\n",
        ],
        "Best lead: ERROR: the grid is too coarse",
    );
}

#[test]
fn a_bare_error_is_quoted_with_the_line_before_it() {
    check(
        &["Reading the basis set\nError termination in link 101\n"],
        "Best lead: Error termination in link 101, after \"Reading the basis set\"",
    );
}

#[test]
fn what_only_announces_the_end_yields_to_the_message_before() {
    let message = "the simulation became unstable and blew up\n";
    for end in [
        "Error detected, aborting... proc 3\n",
        "terminate called after throwing an instance of 'MyError'\n",
    ] {
        let reason = triage(&[message, end].concat())["reason"].take();
        assert_eq!(reason, message.trim_end(), "{end}");
    }
}

#[test]
fn a_loggers_warning_or_a_setback_that_recurs_is_no_failure() {
    let setback =
        |mode| format!("the solver did NOT converge\nmode {mode} is 2.3\nwrote mode {mode}\n");
    for log in [
        "2025-03-04 10:15:02.1: W core/data.cc:103] Error occurred when closing: it was cancelled\n".to_owned(),
        [1, 2, 3].map(setback).concat(),
    ] {
        assert_eq!(triage(&log)["failures"], json!([]), "{log}");
    }
}

#[test]
fn other_files_say_what_they_are() {
    check(
        &["Failed to find \"gstack\" on n1 to obtain stack traces\n"],
        "No failure message: the log holds only blank or harmless lines",
    );
    check(
        &["#!/bin/bash\necho 'ERROR: cannot open it'\n"],
        "Not the log of a job: it looks like a script",
    );
    check(
        &["This is pdfTeX, Version 3.14\n! Undefined control sequence.\n! Fatal error occurred!\n"],
        "Not the log of a job: it looks like a log of TeX",
    );
    let refused =
        "2025/03/04 10:15:02 [error] 7#7: open() failed (2: No such file), request: \"GET /a\"\n";
    check(
        &[&refused.repeat(3)],
        "Not the log of a job: it looks like a web server's log",
    );
}

#[test]
fn the_callers_exit_status_settles_a_log_that_just_stops() {
    let with = |status, log| first_line(&["--exit-status", status], &[("job.log", log)]);
    assert_eq!(with("0", "step 4\n"), "Finished: no failure");
    assert_eq!(
        with("137", "step 4\n"),
        "Failed: exit status 137 (SIGKILL) and no message; the log stops after \"step 4\""
    );
    let mild = &(steps("", 0..9, "1.5") + "the charge is wrong\n");
    assert_eq!(with("1", mild), "Best lead: the charge is wrong");
}

#[test]
fn only_a_finished_job_passes_the_check_for_one() {
    let sandbox = Sandbox::new();
    let statuses = |log: &str| {
        sandbox.write("job.log", log);
        ["--check", "--check-finished"]
            .map(|it| sandbox.run(&["triage", it, "job.log"]).status.code())
    };
    assert_eq!(statuses("run complete\n"), [Some(0), Some(0)]);
    assert_eq!(statuses("step 4\n"), [Some(0), Some(1)]);
    assert_eq!(statuses("FATAL: the grid is empty\n"), [Some(1), Some(1)]);
}

#[test]
fn the_message_inside_outranks_its_wrapper() {
    let nccl = "torch.distributed.DistBackendError: NCCL error in: a.cpp:9, invalid usage\n\
                ncclInvalidUsage: This usually reflects invalid usage.\nLast error:\nDuplicate GPU detected";
    check(
        &[&traceback("[rank1]: ", nccl)],
        "First cause: Duplicate GPU detected · rank 1",
    );
    let failed =
        "subprocess.CalledProcessError: Command '['make']' returned non-zero exit status 2.";
    check(
        &[
            "a.c:3:10: fatal error: grid.h: No such file or directory\n",
            &traceback("", failed),
        ],
        "First cause: a.c:3:10: fatal error: grid.h: No such file or directory",
    );
    check(
        &[
            "  + Exception Group Traceback (most recent call last):\n  |   File \"a.py\", line 3, in run\n\
           | ExceptionGroup: tasks (1 sub-exception)\n  +-+---------------- 1 ----------------\n\
           | Traceback (most recent call last):\n    |   File \"a.py\", line 9, in load\n    | KeyError: 'x'\n",
        ],
        "First cause: KeyError: 'x'",
    );
}

#[test]
fn noise_and_cut_off_tracebacks_yield_to_the_message_before() {
    let noise = "[n1:04300] [[3021,0],0] ORTE_ERROR_LOG: Out of resource in file util/show_help.c at line 501\n";
    check(
        &["ERROR: unknown keyword 'tmiestep'\n", noise],
        "Best lead: ERROR: unknown keyword 'tmiestep'",
    );
    let verdict =
        "E0304 10:15:02.4 4300 api.py:869] failed (exitcode: -11) local_rank: 0 (pid: 4321)\n";
    check(
        &[verdict, &traceback("", "")],
        "First cause: SIGSEGV: failed (exitcode: -11) local_rank: 0 (pid: 4321) · pid 4321",
    );
}

#[test]
fn a_victim_is_known_by_the_rank_that_it_names_and_not_by_a_word() {
    let crash = "srun: error: n1: task 2: Segmentation fault\n";
    for words in ["peer rank 2 went away", "no answer from rank 2"] {
        check(
            &[
                &traceback("[rank0]: ", &format!("RuntimeError: {words}")),
                crash,
            ],
            "First cause: SIGSEGV: n1: task 2: Segmentation fault · rank 2",
        );
    }
    let report = triage(&traceback("", "AssertionError: Unreachable branch"));
    assert_eq!(report["failures"][0]["role"], "cause");
}

#[test]
fn of_two_files_the_earlier_time_wins() {
    let stamped = |time, exception| traceback(&format!("2025-03-04T{time}Z "), exception);
    let files = [
        ("rank0.log", &*stamped("10:15:40", "KeyError: 'late'")),
        ("rank1.log", &*stamped("10:15:02", "OSError: early")),
    ];
    assert_eq!(
        first_line(&[], &files),
        "First cause: OSError: early · rank 1"
    );
    assert_eq!(
        triage(files[1].1)["failures"][0]["time"],
        "2025-03-04T10:15:02"
    );
}

#[test]
fn an_error_of_any_rank_is_not_put_on_the_first_to_exit() {
    let exit = "mpirun detected that one or more processes exited with non-zero status, thus causing\n\
                the job to be terminated. The first process to do so was:\n\n  Process name: [[7,1],2]\n  Exit code:    1\n";
    check(
        &["ERROR: the box is too small\n", exit],
        "First cause: ERROR: the box is too small",
    );
    check(
        &["ERROR: Lost atoms (src/thermo.cpp:488)\n", exit],
        "First cause: Lost atoms",
    );
}

#[test]
fn one_death_counts_once() {
    let logs = [
        "n1:4321:4400 [3] init.cc:80 NCCL WARN Duplicate GPU detected : rank 3 and rank 0\n".to_owned()
            + &traceback("", "torch.distributed.DistBackendError: NCCL error in: a.cpp:9, invalid usage\nLast error:\nDuplicate GPU detected : rank 3 and rank 0"),
        "a.cu:13: pick: block: [3,0,0], thread: [1,0,0] Assertion `index < size` failed.\n".to_owned()
            + &traceback("", "RuntimeError: CUDA error: device-side assert triggered"),
        "Segmentation fault (core dumped)\nsrun: error: n1: task 0: Segmentation fault (core dumped)\n".to_owned(),
    ];
    for log in logs {
        assert_eq!(
            column(&triage(&log)["groups"], "count"),
            json!([1]),
            "{log}"
        );
    }
}

#[test]
fn the_numbers_of_unknown_frames_are_no_ranks() {
    let frames = (0..14).map(|it| format!("[{it}] = ./demo(step{it}+0x1b4) [0x10a37f{it:02}]\n"));
    let log = String::from_iter(frames) + "FATAL: the grid is empty\n";
    assert_eq!(triage(&log)["launches"][0]["ranks"], json!(null));
}

#[test]
fn advice_fits_the_job() {
    let advice = |log: &str| triage(log)["advice"].to_string();
    assert!(!advice("free(): invalid pointer\n").contains("PYTHON"));
    let verdict =
        "E0304 10:15:02.4 4300 api.py:869] failed (exitcode: 1) local_rank: 0 (pid: 4321)\n";
    let under_both = advice(
        &(traceback("", "KeyError: 1")
            + verdict
            + "srun: error: n1: task 0: Exited with exit code 1\n"),
    );
    assert!(
        under_both.contains("torchrun --tee") && !under_both.contains("srun"),
        "{under_both}"
    );
}

#[test]
fn prefixes_records_and_bars_hide_nothing() {
    let work = steps("{solver rank=0} | ", 0..4, "1.5");
    check(
        &[&work, &traceback("{solver rank=5} | ", "KeyError: 'x'")],
        "First cause: KeyError: 'x' · rank 5",
    );
    let record = json!({"level": "error", "rank": 3, "message": "stopped", "exc_info": traceback("", "KeyError: 'x'")});
    check(
        &[&record.to_string()],
        "First cause: KeyError: 'x' · rank 3",
    );
    let other = json!({"rank": 1, "message": "step 4"});
    check(
        &[&format!("{other}{record}saved\n")],
        "First cause: KeyError: 'x' · rank 3",
    );
    check(
        &[
            "\r 19%|██   | 19/100 [00:19<01:09, 3.10it/s]./run.sh: line 14:  4321 Killed   python a.py\n",
        ],
        "Best lead: SIGKILL: Killed · pid 4321",
    );
}

#[test]
fn a_prefix_that_a_form_needs_is_not_taken_off() {
    let line = |level, text| {
        format!("2025-03-04 10:15:02.123456: {level} tensorflow/launch.cc:88] {text}\n")
    };
    let log = [
        line("I", "reading the graph"),
        line("I", "placing it"),
        line("F", "no stream"),
    ];
    let job = triage(&log.concat());
    assert_eq!(job["failures"][0]["origin"], "form", "{job}");
}

#[test]
fn an_error_code_of_zero_is_no_setting() {
    check(
        &["the energy failed to converge:: 0\n", ABORT],
        "First cause: the energy failed to converge:: 0 · rank 3",
    );
}

#[test]
fn a_first_line_has_at_most_240_characters() {
    let ranks = (0..400).step_by(2).map(|it| {
        traceback(
            &format!("[rank{it}]: "),
            &format!("ValueError: {}", "é long ".repeat(90)),
        )
    });
    let line = first_line(&[], &[("job.log", &String::from_iter(ranks))]);
    assert!(
        (230..=240).contains(&line.chars().count()) && line.contains(" · ranks 0,2"),
        "{line}"
    );
}
