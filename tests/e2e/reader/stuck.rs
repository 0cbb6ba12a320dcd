//! The first line for a job that waits.

use super::guesses::{LIMIT, first_line};
use super::triage::triage;

/// gdb's frames, innermost first: a library's function, or the program's own with its line.
fn dump(label: &str, frames: &[&str]) -> String {
    let frame = |(n, frame): (usize, &&str)| match frame.split_once(':') {
        Some((function, line)) => {
            format!("{label}#{n}  0x0000000000401c1{n} in {function} () at dead.c:{line}\n")
        }
        None => format!("{label}#{n}  0x00007f10a2c0124{n} in {frame} () from /lib/libmpi.so.40\n"),
    };
    frames.iter().enumerate().map(frame).collect()
}

fn job(ranks: &[&[&str]]) -> String {
    let of_rank = |(rank, frames): (usize, &&[&str])| dump(&format!("[1,{rank}]<stdout>:"), frames);
    ranks.iter().enumerate().map(of_rank).collect()
}

const SUM: &[&str] = &["opal_progress", "PMPI_Allreduce", "residual:6", "main:22"];
const POLLED: &[&str] = &["sched_yield", "PMPI_Allreduce", "residual:6", "main:22"];
const BARRIER: &[&str] = &["PMPI_Barrier", "checkpoint:11", "main:21"];
const EARLIER_SUM: &[&str] = &["PMPI_Allreduce", "residual:6", "main:18"];
const BUSY: &[&str] = &["refine:40", "main:20"];

#[test]
fn the_first_line_says_who_stands_apart() {
    let cases: [(&[&[&str]], _, _); 6] = [
        (
            &[SUM, POLLED, BARRIER, SUM],
            "rank 2 is in MPI_Barrier at dead.c:11, while ranks 0-1,3 are in MPI_Allreduce at dead.c:6",
            Some("2"),
        ),
        (
            &[SUM, EARLIER_SUM, SUM],
            "rank 1 is in MPI_Allreduce from main at dead.c:18, while ranks 0,2 are in MPI_Allreduce from main at dead.c:22",
            Some("1"),
        ),
        (
            &[BARRIER, BUSY, BUSY, SUM, SUM, SUM, SUM],
            "ranks 1-2 are in refine at dead.c:40, while ranks 3-6 are in MPI_Allreduce at dead.c:6, and 1 more elsewhere",
            Some("0-2"),
        ),
        (
            &[SUM, BARRIER],
            "no majority: rank 0 is in MPI_Allreduce at dead.c:6, while rank 1 is in MPI_Barrier at dead.c:11",
            None,
        ),
        (
            &[SUM, POLLED],
            "all ranks 0-1 are in MPI_Allreduce at dead.c:6",
            None,
        ),
        (
            &[SUM, &[], SUM],
            "rank 1 did not report, while ranks 0,2 are in MPI_Allreduce at dead.c:6",
            Some("1"),
        ),
    ];
    for (ranks, reason, odd) in cases {
        let found = triage(&job(ranks));
        assert_eq!(found["outcome"], "stuck", "{reason}");
        assert_eq!(found["reason"], reason);
        assert_eq!(found["hang"]["odd"].as_str(), odd, "{reason}");
    }
}

#[test]
fn a_dump_without_a_rank_goes_by_its_pid_or_its_file() {
    let line = |heading: &dyn Fn(usize) -> String| {
        let [a, b, c] =
            [(0, SUM), (1, BARRIER), (2, SUM)].map(|it| heading(it.0) + &dump("", it.1));
        first_line(&[], &[("a.txt", &a), ("b.txt", &b), ("c.txt", &c)])
    };
    let rest = "is in MPI_Barrier at dead.c:11, while 2 processes are in MPI_Allreduce at dead.c:6";
    assert_eq!(
        line(&|index| format!("Attaching to process 432{index}\n")),
        format!("Stuck: pid 4321 {rest}")
    );
    // gdb says so of the C library's source.
    assert_eq!(
        line(&|_| "120\t../sysdeps/syscall.S: No such file or directory.\n".to_owned()),
        format!("Stuck: the process of b.txt {rest}")
    );
}

#[test]
fn before_a_time_limit_it_names_the_rank_that_fell_silent() {
    let lines = (0..12).flat_map(|step| (0..4).map(move |rank| (step, rank)));
    let printed = lines.filter(|&(step, rank)| rank != 2 || step < 5);
    let log =
        String::from_iter(printed.map(|(step, rank)| format!("{rank}: step {step}\n"))) + LIMIT;
    let line = first_line(&[], &[("job.log", &log)]);
    assert!(
        line.starts_with("Stuck: rank 2 fell silent first · ") && line.contains("TIME LIMIT"),
        "{line}"
    );
}

#[test]
fn one_call_of_a_library_is_one_place_whatever_it_does_inside() {
    let receives: &[&str] = &["PMPI_Recv", "residual:6", "main:22"];
    let before_its_call: &[&str] = &["residual:6", "main:22"];
    assert_eq!(
        triage(&job(&[receives, SUM, BARRIER, SUM, before_its_call]))["reason"],
        "rank 2 is in MPI_Barrier at dead.c:11, while ranks 0-1,3-4 are in communication at dead.c:6"
    );
}

#[test]
fn a_file_of_stacks_is_of_the_last_launch() {
    let of_rank = |(rank, frames)| dump(&format!("[rank {rank}, pid 432{rank} on n1] "), frames);
    let stacks = String::from_iter([(0, SUM), (1, BARRIER), (2, SUM)].map(of_rank));
    let launch = "+ mpirun -n 3 ./dead\n[1,0]<stdout>:step 1\n[1,1]<stdout>:step 1\n";
    let log = [launch, launch, LIMIT].concat();
    let line = first_line(&[], &[("stacks.txt", &stacks), ("job.log", &log)]);
    assert!(
        line.starts_with("Stuck: rank 1 is in MPI_Barrier"),
        "{line}"
    );
}

#[test]
fn a_job_that_was_cancelled_after_its_stacks_were_taken_is_stuck() {
    let stacks = job(&[SUM, BARRIER, SUM]);
    let cancelled = "srun: error: n1: tasks 0-2: Terminated\n";
    let crash = "srun: error: n1: task 2: Segmentation fault\n";
    for (log, start) in [
        (cancelled.to_owned(), "Stuck: rank 1 is in MPI_Barrier"),
        (
            format!("ERROR: cannot open the restart file\n{cancelled}"),
            "Stuck: rank 1",
        ),
        (crash.to_owned(), "First cause: SIGSEGV"),
    ] {
        let line = first_line(&[], &[("job.log", &log), ("stacks.txt", &stacks)]);
        assert!(line.starts_with(start), "{line}");
    }
}

#[test]
fn the_main_thread_is_found_in_a_program_without_symbols() {
    let threads = |call| {
        let main = dump("", &[call, "Py_BytesMain", "__libc_start_call_main"]);
        format!("{main}{}", dump("", &["epoll_wait", "start_thread"]))
    };
    let calls = ["PMPI_Allreduce", "PMPI_Barrier", "PMPI_Allreduce"].map(threads);
    let of_pid = |(pid, threads)| format!("Attaching to process 432{pid}\n{threads}");
    assert_eq!(
        triage(&String::from_iter(calls.iter().enumerate().map(of_pid)))["reason"],
        "pid 4321 is in MPI_Barrier, while 2 processes are in MPI_Allreduce"
    );
}
