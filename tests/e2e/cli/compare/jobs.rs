use serde_json::json;

use super::{ASSERTION, NO_MODULE, array, column, json_of};
use crate::cli::text;
use crate::sandbox::{Sandbox, assert_has};

#[test]
fn each_reason_is_listed_once_with_its_jobs_and_its_fix() {
    let sandbox = array(|index| index / 5);
    let report = json_of(&sandbox, &["jobs", "--json", "logs"]);
    assert_eq!(
        column(&report["causes"], "jobs"),
        json!([[0, 4, 9, 10, 11, 31], [2, 17, 23]])
    );
    assert_eq!(column(&report["causes"], "count"), json!([6, 3]));
    assert_eq!(report["jobs"][2]["key"], report["causes"][1]["key"]);
    assert_eq!(
        report["jobs"][1],
        json!({
            "paths": ["logs/slurm-7_1.out", "logs/slurm-7_1.err"],
            "outcome": "finished", "reason": null, "key": null,
        })
    );
    assert_eq!(report["suspect_hosts"], json!([]));

    let table = sandbox.stdout(&["jobs", "logs"]);
    assert!(
        table.starts_with("40 jobs: 9 failed, 1 unknown, 30 finished"),
        "{table}"
    );
    for part in [
        "logs/slurm-7_[0,4,9-11,31].out\n   Array 7: --array=0,4,9-11,31\n",
        "No module named 'h5py' · 3 jobs",
        "Fix: ",
        "no normal end · 1 job\n   logs/slurm-7_39.out",
        "`--sacct` tells how they ended",
        "--array=0,2,4,9-11,17,23,31\n",
    ] {
        assert_has(&table, part);
    }
    assert_has(
        &sandbox.stdout(&["jobs", "--all", "logs"]),
        "finished  logs/slurm-7_38.out",
    );
}

#[test]
fn only_an_array_gets_the_flag_to_run_it_again() {
    for (names, flag) in [
        ("sim_5120_1.out sim_5120_2.out sim_5120_3.out", Some("1-3")),
        ("slurm-7_3.out slurm-7_90.out", Some("3,90")),
        ("sim_1024_1.out sim_1024_2.out sim_1024_4.out", None),
        ("sim_1024_16.out", None),
        ("err_231205_121338.log err_231205_121553.log", None),
        ("run_20231205_1.log run_20231205_2.log", None),
    ] {
        let sandbox = Sandbox::new();
        for name in names.split(' ') {
            sandbox.write(format!("logs/{name}"), ASSERTION);
        }
        let table = sandbox.stdout(&["jobs", "logs"]);
        let found = table.lines().find_map(|it| it.split_once("--array="));
        assert_eq!(found.map(|it| it.1), flag, "{table}");
    }
}

#[test]
fn logs_that_are_named_by_date_are_separate_jobs() {
    let sandbox = Sandbox::new();
    sandbox.write("logs/sim_20240115_0.out", "step 1\n");
    sandbox.write("logs/sim_20240115_1.out", "Run completed successfully\n");
    assert_eq!(sandbox.triage(&["logs"])["separate_jobs"], 2);
}

#[test]
fn a_reason_that_is_only_a_lead_is_marked() {
    let sandbox = Sandbox::new();
    sandbox.write("logs/run_09.log", ASSERTION);
    sandbox.write("logs/run_10.log", ASSERTION);
    sandbox.write("logs/sim.e41", "the mesh could not be read\n");
    sandbox.write("logs/sim.o41", "step 1\n");
    let table = sandbox.stdout(&["jobs", "logs"]);
    assert_has(&table, "2 jobs\n   logs/run_[09-10].log\n");
    assert_has(&table, "be read · 1 job · best lead\n   logs/sim.o41\n");
    let report = json_of(&sandbox, &["jobs", "--json", "logs"]);
    assert_eq!(column(&report["causes"], "decided"), json!([true, false]));
}

#[test]
fn data_beside_the_logs_is_not_counted_as_jobs() {
    let sandbox = array(|_| 0);
    sandbox.write("logs/summary.csv", "run,state\n3,ERROR: failed\n");
    sandbox.write("logs/results.txt", "ranks time\n4 1.25\n");
    sandbox.write("logs/monday.dat", NO_MODULE);
    sandbox.write("logs/tuesday.dat", "step 1\n");
    sandbox.write("logs/train.1", "step 1\n");
    let report = json_of(&sandbox, &["jobs", "--json", "logs"]);
    assert_eq!(report["other_files"], json!(["logs/results.txt"]));
    assert_eq!(report["jobs"].as_array().unwrap().len(), 43);
    let named = ["jobs", "logs", "logs/results.txt"];
    assert_has(&sandbox.stdout(&named), "44 jobs: 10 failed, 4 unknown");
}

#[test]
fn a_host_on_which_failures_gather_is_named() {
    let sandbox = array(|index| match index {
        0 | 4 | 9..=11 | 31 => 17,
        _ => index % 7,
    });
    let report = json_of(&sandbox, &["jobs", "--json", "logs"]);
    assert_eq!(
        report["suspect_hosts"],
        json!([{"host": "n17", "failed": 6, "jobs": 6}])
    );
    assert_has(&sandbox.stdout(&["jobs", "logs"]), "--exclude=n17\n");
}

#[test]
fn checks_set_the_exit_status() {
    let sandbox = array(|_| 1);
    let status = |flag, log| {
        sandbox
            .run(&["jobs", flag, "logs/slurm-7_1.out", log])
            .status
            .code()
    };
    assert_eq!(status("--check", "logs/slurm-7_0.err"), Some(1));
    assert_eq!(status("--check", "logs/slurm-7_39.out"), Some(0));
    assert_eq!(status("--check-finished", "logs/slurm-7_39.out"), Some(1));
    assert_eq!(status("--check-finished", "logs/slurm-7_3.out"), Some(0));
}

#[test]
fn an_unreadable_file_is_named_and_the_rest_are_read() {
    let sandbox = Sandbox::new();
    sandbox.write("logs/run_007.log", ASSERTION);
    sandbox.write("logs/run_008.log", ASSERTION);
    sandbox.write("logs/run_009.log.zip", b"PK\x03\x04");
    sandbox.write("logs/submit", "#!/bin/bash\n#SBATCH -n 4\nsrun ./app\n");
    let output = sandbox.run(&["jobs", "logs", "gone.log"]);
    assert_eq!(output.status.code(), Some(2));
    assert_has(text(&output.stderr), "cannot read gone.log");
    assert_has(text(&output.stderr), "cannot read logs/run_009.log.zip");
    for part in [
        "2 jobs: 2 failed",
        "logs/run_[007-008].log",
        "Not logs of jobs\n   logs/submit",
    ] {
        assert_has(text(&output.stdout), part);
    }
}

#[test]
fn triage_loses_no_failure_of_an_array_and_points_to_jobs() {
    let sandbox = array(|_| 1);
    let report = sandbox.triage(&["logs"]);
    let paths = [0, 2, 4, 9, 10, 11, 17, 23, 31].map(|it| format!("logs/slurm-7_{it}.err"));
    assert_eq!(column(&report["failures"], "path"), json!(paths));
    assert_eq!(column(&report["stacks"], "failure"), json!([1, 6, 7]));
    assert_eq!(report["separate_jobs"], 40);
    let summary = sandbox.stdout(&["triage", "logs"]);
    assert!(
        summary.starts_with("These look like separate jobs. 40 jobs: 9 failed"),
        "{summary}"
    );
    assert_has(&summary, "`ranklens jobs`");
}

#[test]
fn logs_in_which_one_rank_dies_twice_are_separate_jobs() {
    let sandbox = Sandbox::new();
    let killed = |signal| {
        format!(
            "mpirun noticed that process rank 1 with PID 0 on node n1 exited on signal {signal}.\n"
        )
    };
    sandbox.write("logs/a.log", killed("4 (Illegal instruction)"));
    sandbox.write("logs/b.log", killed("9 (Killed)"));
    let report = sandbox.triage(&["logs"]);
    assert_eq!(
        column(&report["failures"], "signal"),
        json!(["SIGILL", "SIGKILL"])
    );

    sandbox.write("logs/a.log", ASSERTION);
    sandbox.write("logs/b.log", killed("6 (Aborted)"));
    assert_eq!(sandbox.triage(&["logs"]).get("separate_jobs"), None);
}

#[test]
fn logs_whose_ends_do_not_fit_one_job_are_separate_jobs() {
    let done = "Simulation completed successfully\n";
    let (tangled, singular) = (
        "FATAL ERROR: tangled mesh\n",
        "FATAL ERROR: singular matrix\n",
    );
    for (logs, expected) in [
        ([done, tangled, done], json!(3)),
        ([singular, tangled, NO_MODULE], json!(3)),
        (["step 1\n", tangled, done], json!(3)),
        (["step 1\n", tangled, tangled], json!(null)),
    ] {
        let sandbox = Sandbox::new();
        for (number, log) in logs.iter().enumerate() {
            sandbox.write(format!("runs/case{number}/log.txt"), log);
            sandbox.write(format!("runs/case{number}/input.dat"), "dt 0.1\n");
        }
        assert_eq!(sandbox.triage(&["runs"])["separate_jobs"], expected);
    }
}
