//! How a log ends, and the signs of a normal end that do not hold for the job.

use super::guesses::first_line;

fn steps(count: u32) -> String {
    String::from_iter((0..count).map(|step| format!("step {step} energy 1.{step}\n")))
}

/// Lines that differ in their words, as those of a report of results do.
fn results(count: u8) -> String {
    let name = |it: u8| {
        format!(
            "{}{}",
            char::from(b'a' + it / 26),
            char::from(b'a' + it % 26)
        )
    };
    String::from_iter((0..count).map(|it| format!("timer of part {} is {it}\n", name(it))))
}

fn answer(parts: &[&str]) -> String {
    first_line(&[], &[("job.log", &parts.concat())])
}

const FINISHED: &str = "Finished: no failure";

#[test]
fn a_rank_that_lacks_the_others_last_line_has_not_finished() {
    let with = |end: &str| {
        let last = |rank| {
            if rank == 2 {
                end
            } else {
                "Run completed successfully"
            }
        };
        let log =
            (0..5).map(|rank| format!("{rank}: step 1\n{rank}: step 2\n{rank}: {}\n", last(rank)));
        first_line(&[], &[("job.log", &String::from_iter(log))])
    };
    assert_eq!(
        with("Run completed successfully"),
        "Finished: no failure in 5 ranks"
    );
    assert!(with("step 3").starts_with("No failure message: the log stops after \"step 3\""));
    assert_eq!(
        with("ERROR: cannot open mesh.dat"),
        "Best lead: ERROR: cannot open mesh.dat · rank 2"
    );
}

#[test]
fn a_log_that_ends_in_a_bar_or_a_hole_has_not_finished() {
    let is_finished = |end: &str| {
        let log = format!("Loading the data\nDone.\n{end}");
        first_line(&[], &[("job.log", &log)]).starts_with("Finished")
    };
    let bar = |done: u32| format!("\r{done:3}%|##  | {done}/100 [00:19<01:09, 3.10it/s]");
    assert!(is_finished(""));
    assert!(is_finished(&(bar(38) + &bar(100) + "\n")));
    assert!(!is_finished(&(bar(38) + &bar(39))));
    assert!(!is_finished(&"\0".repeat(9000)));
}

#[test]
fn a_void_result_is_a_failure_however_long_its_report() {
    let (defeat, report) = ("SCF did not converge\n", &results(200));
    assert_eq!(
        answer(&[defeat, report, "Done.\n"]),
        "Best lead: SCF did not converge"
    );
    assert_eq!(
        answer(&[defeat, report, "SCF converged\nDone.\n"]),
        FINISHED
    );
    let setback = "The line search did not converge, using the last point.\n";
    assert_eq!(answer(&[setback, report, "Done.\n"]), FINISHED);
    let setting = "input: a convergence failure will abort the job\n";
    assert_eq!(
        answer(&[setting, report, defeat, &results(40)]),
        "Best lead: SCF did not converge"
    );
}

#[test]
fn the_end_of_a_phase_is_not_the_end_of_the_job() {
    for (end, is_finished) in [
        ("Setup completed successfully", false),
        ("Mesh generation has finished successfully.", false),
        ("Successfully completed the download", false),
        ("SCF completed successfully", false),
        ("Epoch 3 training complete", false),
        ("Done.\nStarting the solver", false),
        ("Done.\n2025-03-04 10:15:02 INFO step 1 energy 0.5", false),
        ("Job 17 completed successfully", true),
        ("Successfully completed.", true),
        ("TIDE completed successfully", true),
        ("Simulation finished at step 900", true),
        (
            "Run completed successfully\nArchiving finished successfully",
            true,
        ),
    ] {
        assert_eq!(
            answer(&[&steps(9), end, "\n"]) == FINISHED,
            is_finished,
            "{end}"
        );
    }
    let survived = answer(&["cannot read the cache\nSetup completed successfully\n"]);
    assert!(survived.starts_with("No failure message"), "{survived}");
}

#[test]
fn a_batch_script_that_goes_on_does_not_undo_a_failure() {
    let message = "ERROR: the grid has no cells\nRead the manual on grids.\nIt is on our site.\n";
    let script = "real\t0m3.1s\nuser\t0m1.0s\nsys\t0m0.1s\nJob completed at 10:15\n";
    for end in ["Done\n", script] {
        assert_eq!(
            answer(&[message, end]),
            "Best lead: ERROR: the grid has no cells"
        );
        assert_eq!(answer(&[message, &steps(9), end]), FINISHED);
    }
    assert_eq!(
        answer(&["run.sh: line 3: tide: command not found\n", script]),
        "Best lead: run.sh: line 3: tide: command not found"
    );
    assert_eq!(answer(&[message, "Normal termination\n"]), FINISHED);
    assert_eq!(
        answer(&["rm: cannot remove 'core': No such file or directory\nDone\n"]),
        FINISHED
    );
}

#[test]
fn a_late_verdict_or_exit_status_shows_a_failure() {
    for verdict in [
        "Job completed with exit code 1",
        "Training finished with status 139",
        "State: CANCELLED (exit code 0)",
        "Job failed",
        "Test FAILED",
    ] {
        let log = [&steps(9), "Done\n", verdict, "\n"];
        let first = answer(&log);
        assert!(
            first.starts_with(&format!("Best lead: {verdict}")),
            "{first}"
        );
        assert_eq!(answer(&[verdict, "\n", &steps(90), "Done\n"]), FINISHED);
    }
    assert_eq!(
        answer(&[&steps(9), "Job completed with exit code 0\n"]),
        FINISHED
    );
    assert_eq!(
        answer(&["the mesh is missing\nJob finished with exit code 1\n"]),
        "Best lead: the mesh is missing"
    );
}

#[test]
fn what_the_scheduler_adds_is_no_work_of_the_job() {
    let (message, lead) = ("cannot open mesh.dat\n", "Best lead: cannot open mesh.dat");
    let rows = results(30).replace(" is", ":");
    assert_eq!(answer(&[message, "Job ID: 7\n", &rows]), lead);
    let work = steps(30).replace(" energy", ": energy");
    assert!(answer(&[message, "Job ID: 7\n", &work]).starts_with("No failure message"));
    let report = "Sender: LSF System <lsfadmin@n1>\n./tide || echo ERROR: cannot run tide\n\
                  Successfully completed.\nThe output (if any) is above this job summary.\n\
                  PS:\nRead file <job.err> for stderr output of this job.\n";
    assert_eq!(answer(&[&steps(9), report]), FINISHED);
}

#[test]
fn a_cancelled_job_is_not_blamed_on_an_earlier_complaint() {
    let cancelled = "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2025-03-04T10:15:02 ***\n";
    assert_eq!(
        answer(&[
            "job.sh: line 4: conda: command not found\nusing GPU 0\n",
            cancelled
        ]),
        "Best lead: JOB 7 ON n1 CANCELLED AT 2025-03-04T10:15:02"
    );
    assert_eq!(
        answer(&["FATAL: cannot open mesh.dat\n", cancelled]),
        "Best lead: FATAL: cannot open mesh.dat"
    );
}

#[test]
fn a_message_between_two_bars_is_kept() {
    let bar = |done: u32| format!("Train: {done:3}%|##  | {done}/100 [00:19<01:09, 3.10it/s]");
    for (before, message, after) in [
        ("", "ERROR: cannot open mesh.dat", ""),
        ("", "cannot write: the disk is 100% full", "\r"),
        ("\r", "cannot write: the disk is 100% full", "\r"),
    ] {
        let log = [
            "\r",
            &bar(1),
            "\r",
            &bar(2),
            before,
            message,
            after,
            &bar(3),
            "\n",
        ];
        assert_eq!(answer(&log), format!("Best lead: {message}"));
    }
}

#[test]
fn a_banner_is_no_source_code_and_a_jvm_frame_is_no_work() {
    let banner = format!("/*{}*\\\n", "-".repeat(60));
    assert_eq!(answer(&[&banner, &steps(9), "End\n"]), FINISHED);
    let frames = results(90).replace("timer of part ", "\tat org.demo.Tide.");
    let frames = frames.replace(" is ", "(Tide.java:").replace('\n', ")\n");
    assert_eq!(
        answer(&["ERROR: cannot parse the settings\n", &frames]),
        "Best lead: ERROR: cannot parse the settings"
    );
}

#[test]
fn the_noise_of_a_runtime_is_no_lead_and_hides_none() {
    let noise =
        "E0304 10:15:02.1 4321 cuda_driver.cc:271] failed call to cuInit: CUDA_ERROR_NO_DEVICE\n";
    assert_eq!(answer(&[noise, "Done\n"]), FINISHED);
    let aborted = "mpirun noticed that the job aborted, but has no info as to the process\nthat caused that situation.\n";
    assert!(answer(&["the mesh is missing\n", aborted]).ends_with(": the mesh is missing"));
}

#[test]
fn a_small_error_or_a_warning_is_no_failure() {
    for line in [
        "Validated: avg error less than 1e-13 on all arrays\n",
        "[W304 10:15:02.1 group.cpp:47] the device is unknown, and this cannot be checked\n",
    ] {
        let first = answer(&[&steps(9), line]);
        assert!(first.starts_with("No failure message"), "{first}");
    }
}

#[test]
fn pbs_says_why_it_killed_a_process() {
    let killed =
        "job.sh: line 15: 4321 Killed    ./tide\ncgroup/OOM: Killed because of memory limit\n";
    assert!(answer(&[killed]).starts_with("First cause: Out of memory"));
}
