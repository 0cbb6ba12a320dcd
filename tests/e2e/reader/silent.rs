//! Hangs, told from the log alone.

use serde_json::json;

use super::guesses::{LIMIT, first_line};
use super::triage::triage;
use crate::sandbox::{Sandbox, assert_has};

const CANCELLED: &str =
    "Time limit: JOB 7 ON n1 CANCELLED AT 2025-03-04T10:15:02 DUE TO TIME LIMIT";

fn line_of(parts: &[&str]) -> String {
    let line = first_line(&[], &[("job.log", &parts.concat())]);
    line.replace(CANCELLED, "LIMIT")
}

/// Four ranks print a line for each step.
fn steps(count: u32) -> String {
    let lines = (0..count).flat_map(|step| (0..4).map(move |rank| (step, rank)));
    String::from_iter(lines.map(|(step, rank)| format!("{rank}: step {step}\n")))
}

/// A step each minute, the last at this hour and minute. The limit strikes at 10:15:02.
fn stamped(label: &str, date: &str, hour: u32, minute: u32) -> String {
    let line = |step: u32| {
        let time = hour * 60 + minute + step - 9;
        format!(
            "{label}{date}{:02}:{:02}:00 step {step}\n",
            time / 60,
            time % 60
        )
    };
    String::from_iter((0..10).map(line))
}

#[test]
fn a_rank_that_left_the_loop_is_quoted() {
    let log = [&steps(6), "2: writing checkpoint\n", LIMIT];
    assert_eq!(
        line_of(&log),
        "Stuck: rank 2 last said \"writing checkpoint\", while ranks 0-1,3 stopped at lines like \"step 5\" · LIMIT"
    );
    let hang = &triage(&log.concat())["hang"];
    assert_eq!(hang["odd"], "2");
    assert_eq!(hang["last_lines"][0]["line"], 25);
}

#[test]
fn a_rank_with_a_part_of_its_own_or_one_line_behind_is_not_blamed() {
    let of_rank_0 = "0: mesh read\n0: 12 cells\n0: output opened\n0: solving\n";
    assert_eq!(
        line_of(&[&steps(6), of_rank_0, LIMIT]),
        "First cause: LIMIT"
    );
    let behind = "0: step 6\n1: step 6\n3: step 6\n";
    assert_eq!(line_of(&[&steps(6), behind, LIMIT]), "First cause: LIMIT");
}

#[test]
fn time_stamps_tell_a_hung_job_from_a_slow_one() {
    let date = "2025-03-04 ";
    let hung = "Stuck: no output for the last 47 min · LIMIT";
    let slow = "First cause: LIMIT · still printing, so slow rather than hung";
    let open = "First cause: LIMIT";
    for (log, expected) in [
        (stamped("", date, 9, 28), hung),
        (stamped("", "I0304 ", 9, 28), hung),
        (stamped("", date, 10, 14), slow),
        (stamped("", date, 10, 11), open),
        // Its clock may be two hours behind the scheduler's, or is ahead.
        (stamped("", date, 8, 15), open),
        (stamped("", date, 12, 14), open),
        // This may be the time elapsed.
        (stamped("", "", 9, 28), open),
        (
            stamped("", date, 9, 28) + "iteration 1\niteration 2\n",
            open,
        ),
        (
            format!("{date}06:40:00 reading\n{date}06:40:02 solving\n"),
            open,
        ),
    ] {
        assert_eq!(line_of(&[&log, LIMIT]), expected, "{log}");
    }
    let report = triage(&(stamped("", date, 9, 28) + LIMIT));
    assert_eq!(
        report["silence"],
        json!({"seconds": 2822, "longest_pause": 60})
    );
}

#[test]
fn after_a_long_silence_one_line_behind_counts() {
    let all = (0..4).map(|rank| stamped(&format!("[rank{rank}]: "), "2025-03-04 ", 9, 28));
    let all: Vec<String> = all.collect();
    let lines = (0..10).flat_map(|step| all.iter().map(move |it| it.lines().nth(step).unwrap()));
    let log = Vec::from_iter(lines.take(39)).join("\n");
    let line = line_of(&[&log, "\n", LIMIT]);
    assert!(
        line.starts_with("Stuck: rank 3 last said \"step 8\", while ranks 0-2"),
        "{line}"
    );
}

fn watchdogs(ranks: &[(u32, u32, &str)]) -> String {
    let line = |(rank, number, operation): &(u32, u32, &str)| {
        format!(
            "[rank{rank}]:[E304 10:15:02.1 ProcessGroupNCCL.cpp:600] [Rank {rank}] Watchdog caught collective operation timeout: \
             WorkNCCL(SeqNum={number}, OpType={operation}, Timeout(ms)=600000) ran for 600031 milliseconds before timing out.\n"
        )
    };
    String::from_iter(ranks.iter().map(line))
}

#[test]
fn a_watchdog_that_names_another_collective_stands_apart() {
    let (sum, cast) = ("ALLREDUCE", "BROADCAST");
    let cases: [(&[_], _, _); 5] = [
        (
            &[(0, 7, sum), (1, 7, cast), (2, 7, sum)],
            "rank 1 timed out in BROADCAST #7, while ranks 0,2 timed out in ALLREDUCE #7 · ",
            Some("1"),
        ),
        (
            &[(0, 8, sum), (1, 8, sum), (2, 7, sum)],
            "rank 2 timed out in ALLREDUCE #7, while ranks 0-1 timed out in ALLREDUCE #8 · ",
            Some("2"),
        ),
        (
            &[(0, 7, sum), (1, 7, cast)],
            "no majority: rank 0 timed out in ALLREDUCE #7",
            None,
        ),
        // Rank 0 waits for rank 1 in a smaller group, and the others for both.
        (
            &[(0, 90, sum), (2, 7, sum), (3, 7, sum)],
            "rank 1 did not report",
            Some("1"),
        ),
        (
            &[(0, 7, "SEND"), (1, 7, "RECV"), (2, 7, "SEND")],
            "Watchdog caught",
            None,
        ),
    ];
    for (ranks, start, odd) in cases {
        let report = triage(&watchdogs(ranks));
        let reason = report["reason"].as_str().unwrap();
        assert!(reason.starts_with(start), "{reason}");
        assert_eq!(report["hang"]["odd"].as_str(), odd, "{reason}");
    }
}

const STALL: &str = "One or more tensors were submitted to be reduced, gathered or broadcasted by subset of ranks \
    and are waiting for remainder of ranks for more than 60 seconds.\n";

#[test]
fn a_stall_warning_names_whom_the_others_wait_for() {
    let barrier = |rank| {
        format!(
            "Waiting in store based barrier to initialize process group for rank: {rank}, key: k:1 (world_size=4, worker_count=3)\n"
        )
    };
    let monitored = "Traceback (most recent call last):\n  File \"a.py\", line 3, in run\n\
        RuntimeError: [Rank 0]: Ranks 1, 2 failed to pass monitoredBarrier in 2000 ms\n";
    for (log, start) in [
        (
            format!(
                "{STALL}Stalled ops:\ngrad_0 [missing ranks: 5, 6]\ngrad_1 [missing ranks: 5]\n"
            ),
            "the others wait for ranks 5-6",
        ),
        (
            format!("{STALL}Missing ranks:\n3: [grad_0]\n4!: [grad_0, grad_1]\n"),
            "the others wait for ranks 3-4",
        ),
        (monitored.to_owned(), "the others wait for ranks 1-2"),
        (
            String::from_iter([0, 1, 2].map(barrier)),
            "rank 3 did not report",
        ),
    ] {
        let line = line_of(&[&log]);
        assert!(line.starts_with(&format!("Stuck: {start} · ")), "{line}");
    }
}

#[test]
fn a_stall_that_passed_blames_nobody() {
    let work = String::from_iter((0..50).map(|step| format!("step {step}\n")));
    let log = [STALL, "grad_0 [missing ranks: 5]\n", &work, LIMIT];
    assert_eq!(line_of(&log), "First cause: LIMIT");
}

#[test]
fn the_summary_gives_the_command_for_the_jobs_launcher() {
    let hydra = "[0] step 1\n[1] step 1\n[mpiexec@n1] APPLICATION TIMED OUT\n";
    for (name, log, command) in [
        ("slurm-812.out", "step 1\n", "`srun --jobid=812 --overlap "),
        ("job.log", LIMIT, "`srun --jobid=JOB --overlap "),
        ("job.log", "[1,0]<stdout>:step 1\n", "`mpirun --pernode "),
        ("job.log", hydra, "`mpiexec -ppn 1 "),
        (
            "job.log",
            "=>> PBS: job killed: walltime 70 exceeded limit 60\n",
            "$PBS_NODEFILE",
        ),
        ("job.log", "step 1\n", "`ranklens stacks > "),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(name, log);
        assert_has(&sandbox.stdout(&["triage", name]), command);
    }
}
