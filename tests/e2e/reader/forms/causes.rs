//! Which messages make one failure, and which failure is the cause.

use super::{check, triage};

#[test]
fn horovods_shutdown_is_a_consequence() {
    check(
        "[0]<stderr>:Traceback (most recent call last):
[0]<stderr>:  File \"train.py\", line 3, in sync
[0]<stderr>:horovod.common.exceptions.HorovodInternalError: Horovod has been shut down.
[2]<stderr>:Traceback (most recent call last):
[2]<stderr>:  File \"train.py\", line 9, in load
[2]<stderr>:KeyError: 1
Process 2 exit with status code 1.",
        &["1 rank=0 consequence [sync]", "*4 rank=2 cause [load]"],
    );
}

#[test]
fn a_spawned_childs_exception_comes_before_its_parents() {
    check(
        "Traceback (most recent call last):
  File \"train.py\", line 3, in main
torch.multiprocessing.spawn.ProcessRaisedException:

-- Process 1 terminated with the following error:
Traceback (most recent call last):
  File \"train.py\", line 9, in load
KeyError: 1",
        &["1 consequence [main]", "*6 cause [load]"],
    );
}

#[test]
fn a_launchers_traceback_cut_short_is_still_the_launchers() {
    check(
        "E0304 10:15:02.4 4300 api.py:869] failed (exitcode: 1) local_rank: 2 (pid: 4321) of binary: python
Traceback (most recent call last):
  File \"/opt/env/lib/torch/distributed/run.py\", line 700, in main",
        &["*1 pid=4321 unknown", "2 consequence [main]"],
    );
}

#[test]
fn an_exception_without_its_words_goes_with_the_watchdog_before_it() {
    let watchdog = |rank: u32| {
        format!(
            "[E ProcessGroupNCCL.cpp:900] [Rank {rank}] NCCL watchdog thread terminated with exception: timeout {rank}\n"
        )
    };
    let terminate = "terminate called after throwing an instance of 'std::runtime_error'\n";
    check(&(watchdog(1) + terminate), &["*1 consequence"]);
    check(
        &(watchdog(1) + &watchdog(4) + terminate),
        &["*1 consequence", "2 consequence", "3 consequence"],
    );
    check(
        &(watchdog(1) + terminate + "  what():  empty grid"),
        &["1 consequence", "*2 cause"],
    );
}

#[test]
fn a_crash_with_only_a_stack_is_decided_by_the_launchers_verdict() {
    let report = triage(
        "[1] #0  Foam::error::printStack(Foam::Ostream&) at ??:?\n[1] #1  Foam::sigSegv::sigHandler(int) at ??:?
srun: error: node01: task 1: Segmentation fault",
    );
    assert_eq!(report["first_cause_decided"], true);
}

#[test]
fn a_ray_driver_that_lost_its_daemon_is_a_victim() {
    check(
        "Traceback (most recent call last):\n  File \"a.py\", line 3, in get\nray.exceptions.LocalRayletDiedError: gone
(raylet) node.cc:40:  Check failed: n > 0",
        &["1 consequence [get]", "*4 cause"],
    );
}

#[test]
fn an_abort_that_says_why_comes_before_a_mute_one() {
    check(
        " 8: Program received signal SIGABRT: Process abort signal.
 3: double free or corruption (!prev)
 3: Program received signal SIGABRT: Process abort signal.",
        &["1 rank=8 unknown", "*2 rank=3 cause"],
    );
}

#[test]
fn a_torn_exception_among_reactions_is_one_too() {
    check(
        "terminate called after throwing an instance of 'terminate called after throwing an instance of ''
terminate called after throwing an instance of 'gloo::IoException'
  what():  Connection closed by peer",
        &["1 consequence", "*2 consequence"],
    );
}

#[test]
fn hydras_exit_string_tells_of_a_crash_behind_a_kill() {
    check(
        "=   BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES
=   PID 4321 RUNNING AT node01
=   EXIT CODE: 9
YOUR APPLICATION TERMINATED WITH THE EXIT STRING: Segmentation fault (signal 11)",
        &["1 pid=4321 consequence", "*4 cause"],
    );
    check(
        "[node01:4322 :0:4322] Caught signal 11 (Segmentation fault)
[node01:4323 :0:4323] Caught signal 11 (Segmentation fault)
YOUR APPLICATION TERMINATED WITH THE EXIT STRING: Segmentation fault (signal 11)",
        &["*1 pid=4322 cause", "2 pid=4323 cause"],
    );
}

#[test]
fn mpi_abort_joins_the_words_before_it_and_the_signal_after_it() {
    check(
        "FATAL CALLED FROM FILE:  <stdin>  LINE:      42
no such domain
application called MPI_Abort(MPI_COMM_WORLD, 1) - process 3
forrtl: error (76): Abort trap signal",
        &["*1 rank=3 cause"],
    );
}

#[test]
fn a_codes_own_report_is_one_failure_with_its_abort() {
    check(
        " ENDRUN:
 ERROR: the grid is empty
application called MPI_Abort(MPI_COMM_WORLD, 1) - process 3",
        &["*1 rank=3 cause"],
    );
    check("Source file: src/grid.cpp (line 42)\nlines read: 900", &[]);
}
