//! Groups, roles, launches and hangs, on logs trimmed to the lines that matter.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

pub(super) fn triage(log: &str) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("job.log", log);
    sandbox.triage(&["--no-catalogue", "job.log"])
}

pub(super) fn column(rows: &Value, key: &str) -> Value {
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| row[key].clone())
        .collect()
}

fn segfault(rank: u32, functions: &[&str]) -> String {
    let prefix = format!("[1,{rank}]<stderr>:[node01:{}]", 40_000 + rank);
    let frame = |(number, function): (usize, &&str)| {
        format!("{prefix} [{number:2}] ./demo({function})[0x55{rank:02x}00001a2b]\n")
    };
    let frames: String = functions.iter().enumerate().map(frame).collect();
    format!(
        "{prefix} *** Process received signal ***\n{prefix} Signal: Segmentation fault (11)\n{frames}"
    )
}

#[test]
fn one_bug_is_one_group_across_recursion_depth_and_stacks_cut_short() {
    let log = [
        segfault(0, &["fill+0x4", "split+0x8", "main+0x9"]),
        segfault(
            1,
            &[
                "fill+0x4",
                "split+0x8",
                "split+0x8",
                "split+0x8",
                "main+0x9",
            ],
        ),
        segfault(2, &["fill+0x4"]),
        segfault(4, &[]),
    ];
    assert_eq!(
        column(&triage(&log.concat())["groups"], "ranks"),
        json!(["0-2,4"])
    );
}

#[test]
fn a_rare_bug_stays_apart_even_in_the_same_function() {
    let common = (0..40)
        .filter(|&rank| rank != 17)
        .map(|rank| segfault(rank, &["fill+0x4", "main+0x9"]));
    let log: String = common
        .chain([segfault(17, &["fill+0x88", "main+0x9"])])
        .collect();
    assert_eq!(
        column(&triage(&log)["groups"], "ranks"),
        json!(["0-16,18-39", "17"])
    );
}

#[test]
fn a_verdict_gives_its_rank_only_to_the_only_failure_that_fits() {
    let crash = |pid: u32| {
        format!(
            "[node01:{pid}] *** Process received signal ***\n[node01:{pid}] Signal: Bus error (7)\n"
        )
    };
    let verdict = "mpirun noticed that process rank 5 with PID 0 on node node01 exited on signal 7 (Bus error).\n";
    assert_eq!(
        column(&triage(&(crash(40_001) + verdict))["failures"], "rank"),
        json!([5])
    );
    let both = triage(&(crash(40_001) + &crash(40_002) + verdict));
    assert_eq!(column(&both["failures"], "rank"), json!([null, null, 5]));
    assert_eq!(column(&both["groups"], "count"), json!([2]));
}

#[test]
fn the_last_lines_before_an_abort_are_those_of_its_rank() {
    let log = "[1,2]<stderr>:updating cell 9\n[1,0]<stdout>:step 4\n\
               MPI_ABORT was invoked on rank 2 in communicator MPI_COMM_WORLD\nwith errorcode 3.\n";
    assert_eq!(
        column(&triage(log)["failures"][0]["last_lines"], "text"),
        json!(["updating cell 9"])
    );
}

#[test]
fn kills_after_a_crash_are_consequences_but_a_lone_kill_is_not() {
    let killed = "srun: error: node01: task 1: Killed\n";
    assert_eq!(
        column(&triage(killed)["failures"], "role"),
        json!(["unknown"])
    );
    let report = triage(&format!("{killed}srun: error: node01: task 4: Bus error\n"));
    assert_eq!(
        column(&report["failures"], "role"),
        json!(["consequence", "cause"])
    );
    assert_eq!(report["first_cause"], 1);
}

#[test]
fn steps_of_a_batch_job_stay_apart() {
    let step = |id: u32| {
        format!(
            "0: start\n1: start\nsrun: error: node01: task 1: Segmentation fault\nsrun: Terminating StepId=7.{id}\n"
        )
    };
    assert_eq!(
        column(&triage(&(step(0) + &step(1)))["failures"], "launch"),
        json!([0, 1])
    );
}

#[test]
fn a_task_that_starts_ranks_is_not_one_of_them() {
    let log = "0: [rank1]: step 1\n1: [rank9]: step 1\n1: free(): invalid pointer\nsrun: error: node02: task 1: Exited with exit code 1\n";
    assert_eq!(column(&triage(log)["failures"], "rank"), json!([null]));
}

#[test]
fn after_a_time_out_the_silent_and_the_early_ranks_are_named() {
    let steps = (0..12).flat_map(|step| {
        (0..4)
            .filter(move |&rank| rank != 2 || step < 5)
            .map(move |rank| format!("{rank}: step {step}\n"))
    });
    let timeout = |rank: u32| {
        format!(
            "{rank}: [rank{rank}]:[E304 10:15:02.1 ProcessGroupNCCL.cpp:600] [Rank {rank}] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=7)\n"
        )
    };
    let report = triage(&steps.chain([0, 1, 3].map(timeout)).collect::<String>());
    assert_eq!(
        (&report["hang"]["silent"], &report["hang"]["stopped_early"]),
        (&json!("2"), &json!("2"))
    );
    assert_eq!(column(&report["groups"], "ranks"), json!(["0-1,3"]));
}

#[test]
fn one_number_before_several_processes_is_no_rank() {
    let crash = |pid: u32| format!("12: [node01:{pid}] *** Process received signal ***\n");
    assert_eq!(
        column(
            &triage(&(crash(40_001) + &crash(40_002)))["failures"],
            "rank"
        ),
        json!([null, null])
    );
}

#[test]
fn stacks_in_a_row_that_start_alike_keep_their_own_frames() {
    let error = |reason: &str| {
        format!(
            "Fatal error in PMPI_Bcast: Other MPI error, error stack:\nPMPI_Bcast(1600)...: failed\n{reason}(1)...: no\n"
        )
    };
    let report = triage(&(error("MPIR_Bcast") + &error("MPIDI_found")));
    assert_eq!(
        column(&report["stacks"][1]["frames"], "function"),
        json!(["MPIDI_found", "PMPI_Bcast"])
    );
}

#[test]
fn output_and_errors_in_two_files_are_one_job() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "job.err",
        "------------- Processor 3 Exiting: Called CmiAbort ------------\nReason: grid is empty\n",
    );
    sandbox.write(
        "job.out",
        "[3] Stack Traceback:\n  [3:0] demo 0x401a2b Grid::fill(int)\n",
    );
    let report = sandbox.triage(&["job.out", "job.err"]);
    assert_eq!(column(&report["failures"], "path"), json!(["job.err"]));
    assert_eq!(
        (
            &report["stacks"][0]["path"],
            &report["stacks"][0]["failure"]
        ),
        (&json!("job.out"), &json!(0))
    );
}

/// The groups' ranks, where each rank writes a line and calls `MPI_Abort` with a code.
fn abort_groups(aborts: &[(&str, u32)]) -> Value {
    let abort = |(rank, (line, code)): (usize, &(&str, u32))| {
        format!(
            "{rank}: {line}\n{rank}: application called MPI_Abort(MPI_COMM_WORLD, {code}) - process {rank}\n"
        )
    };
    let log: String = aborts.iter().enumerate().map(abort).collect();
    column(&triage(&log)["groups"], "ranks")
}

#[test]
fn aborts_differ_by_the_complaint_before_them_or_else_by_their_code() {
    let (mesh, density) = ("ERROR: cannot open the mesh", "ERROR: negative density");
    assert_eq!(abort_groups(&[(mesh, 1), (density, 1)]), json!(["0", "1"]));
    assert_eq!(
        abort_groups(&[(mesh, 2), ("step 4", 9), ("step 4", 2)]),
        json!(["0,2", "1"])
    );
}

#[test]
fn one_abort_is_one_group_whatever_its_numbers_and_whoever_explains_it() {
    let logs: [&[_]; 4] = [
        &[("ERROR: bad cell 17", 17), ("ERROR: bad cell 940", 94)],
        &[
            ("ERROR: cannot open the mesh", 1),
            ("reading", 1),
            ("waiting", 1),
        ],
        &[("step 4", 1), ("step 5", 2), ("step 4", 3)],
        &[
            ("step 4", 70),
            ("step 4", 12),
            ("step 4", 33),
            ("step 4", 5),
        ],
    ];
    for aborts in logs {
        assert_eq!(
            abort_groups(aborts),
            json!([format!("0-{}", aborts.len() - 1)])
        );
    }
}

#[test]
fn last_lines_come_before_the_failure_and_from_its_launch() {
    let log = "0: free(): invalid pointer\n0: flushed\n1: waiting\n+ srun -l ./next\n1: start\n1: free(): invalid size\n";
    let failures = &triage(log)["failures"];
    assert_eq!(column(&failures[0]["last_lines"], "text"), json!([]));
    assert_eq!(column(&failures[1]["last_lines"], "text"), json!(["start"]));
}

#[test]
fn several_messages_about_one_process_count_once() {
    let logs = [
        "slurmstepd: error: Detected 1 oom_kill event in StepId=7.0. Some of the step tasks have been OOM Killed.
srun: error: node02: task 2: Out Of Memory",
        "slurmstepd: error: *** STEP 7.0 ON node01 CANCELLED AT 2025-03-04T10:15:02 DUE TO TIME LIMIT ***
slurmstepd: error: *** JOB 7 ON node01 CANCELLED AT 2025-03-04T10:15:02 DUE TO TIME LIMIT ***",
        "[E ProcessGroupNCCL.cpp:400] Some NCCL operations have failed or timed out.
[E ProcessGroupNCCL.cpp:900] [Rank 5] NCCL watchdog thread terminated with exception: timeout",
        "0.1s: flux-shell[0]: FATAL: MPI_Abort: Fatal error in PMPI_Send: Invalid tag
0.2s: job.exception type=exec severity=0 MPI_Abort: Fatal error in PMPI_Send: Invalid tag",
        "Error termination. Backtrace:\nAt line 42 of file grid.f90\nFortran runtime error: End of file",
    ];
    for log in logs {
        assert_eq!(column(&triage(log)["groups"], "count"), json!([1]), "{log}");
    }
}

/// Ranks 0 and 1 raise this while they wait, and then torchrun reports an exit code of rank 2.
fn torchrun_with_victims(exception: &str, exit_code: i32) -> Value {
    let victim = |rank: u32| {
        format!(
            "[rank{rank}]: Traceback (most recent call last):
[rank{rank}]:   File \"train.py\", line 9, in <module>
[rank{rank}]: {exception}\n"
        )
    };
    let verdict = format!(
        "Traceback (most recent call last):
  File \"/opt/env/bin/torchrun\", line 8, in <module>
torch.distributed.elastic.multiprocessing.errors.ChildFailedError:
[1]:
  rank      : 2 (local_rank: 2)
  exitcode  : {exit_code} (pid: 4321)\n"
    );
    triage(&[victim(0), victim(1), verdict].concat())
}

#[test]
fn the_launchers_own_traceback_is_no_part_of_a_hang() {
    let report = torchrun_with_victims("RuntimeError: Timed out waiting 25000ms for recv", -15);
    assert_eq!(report["hang"]["silent"], "2");
    assert_eq!(column(&report["hang"]["calls"], "ranks"), json!(["0-1"]));
}

#[test]
fn peers_that_lost_a_killed_process_were_not_stuck() {
    let report = torchrun_with_victims("RuntimeError: Connection closed by peer", -9);
    assert_eq!(report["groups"][0]["ranks"], "2");
    assert_eq!(report["hang"], Value::Null);
}

#[test]
fn interrupted_ranks_were_stuck_even_if_another_had_to_be_killed() {
    let report = torchrun_with_victims("KeyboardInterrupt", -9);
    assert_eq!(column(&report["hang"]["calls"], "ranks"), json!(["0-1"]));
}

#[test]
fn a_users_file_is_not_taken_for_julias_own() {
    for file in [
        "/home/demo/julia-set/src/render.c",
        "/home/julia/src/grid.c",
        "./src/grid.jl",
    ] {
        let report = triage(&format!(
            "Program received signal SIGSEGV, Segmentation fault.
#0  0x0000000000401a2b in fill () at {file}:42
#1  0x0000000000401c10 in main () at /opt/demo/main.c:7"
        ));
        assert_eq!(report["groups"][0]["title"], "SIGSEGV in fill", "{file}");
    }
}

#[test]
fn a_failure_is_not_named_after_the_runtime_of_julia_or_go() {
    let logs = [
        "ERROR: LoadError: DivideError: integer division error
Stacktrace:
 [1] div
   @ ./int.jl:295 [inlined]
 [2] top-level scope
   @ /opt/demo/run.jl:6",
        "fatal error: all goroutines are asleep - deadlock!

goroutine 1 [sync.Mutex.Lock]:
sync.(*Mutex).Lock(...)
\t/opt/go/src/sync/mutex.go:46
main.fill()
\t/opt/demo/grid.go:17 +0x1b",
    ];
    assert_eq!(
        logs.map(|log| triage(log)["groups"][0]["title"].clone()),
        ["DivideError in top-level scope", "Panic in main.fill"]
    );
}

#[test]
fn a_restart_by_torchrun_is_a_launch_but_another_nodes_verdict_is_not() {
    let attempt = |rank: u32, agent: u32| {
        format!(
            "[rank{rank}]: Traceback (most recent call last):
[rank{rank}]:   File \"train.py\", line 9, in <module>
[rank{rank}]: KeyError: 'cells'
E0304 10:15:02.400000 {agent} api.py:869] failed (exitcode: 1) local_rank: 1 (pid: 5{agent}{rank})\n"
        )
    };
    let launches = |log: String| triage(&log)["launches"].as_array().unwrap().len();
    assert_eq!(launches(attempt(1, 4300) + &attempt(1, 4300)), 2);
    assert_eq!(launches(attempt(1, 4300) + &attempt(9, 7100)), 1);
    assert_eq!(launches(attempt(1, 4300) + &attempt(9, 4300)), 1);
}

#[test]
fn a_dump_without_a_label_may_be_of_a_rank_that_timed_out() {
    let dump = |line: u32| {
        format!(
            "Thread 0x00007f10a2000700 (most recent call first):\n  File \"train.py\", line {line} in <module>\n"
        )
    };
    let timeout = "[rank0]: Traceback (most recent call last):
[rank0]:   File \"train.py\", line 9, in <module>
[rank0]: RuntimeError: Timed out waiting 25000ms for recv";
    let report = triage(&(dump(9) + &dump(5) + timeout));
    assert_eq!(column(&report["hang"]["calls"], "count"), json!([1, 1]));
}

#[test]
fn a_parents_exception_for_its_childs_crash_is_no_second_cause() {
    let log = "Fatal Python error: Segmentation fault

Traceback (most recent call last):
  File \"train.py\", line 22, in <module>
torch.multiprocessing.spawn.ProcessExitedException: process 1 terminated with signal SIGSEGV";
    assert_eq!(column(&triage(log)["failures"], "role"), json!(["cause"]));
}

#[test]
fn an_apostrophe_opens_no_quotation() {
    let traceback = |(rank, field): (u32, &str)| {
        format!(
            "[rank{rank}]: Traceback (most recent call last):\n\
             [rank{rank}]:   File \"/a/x.py\", line 3, in f\n\
             [rank{rank}]: RuntimeError: can't find field '{field}'\n"
        )
    };
    let log = [(0, "density"), (1, "pressure")].map(traceback).concat();
    assert_eq!(column(&triage(&log)["groups"], "ranks"), json!(["0-1"]));
}

#[test]
fn a_source_position_in_brackets_is_no_host_and_pid() {
    let pid = |name: &str| {
        let log = format!("[{name}:88] app: m.c:3: f: Assertion `a' failed.\n");
        triage(&log)["failures"][0]["pid"].take()
    };
    assert_eq!(pid("node3.hpc"), 88);
    assert_eq!(
        [pid("mesh3d.F90"), pid("io2.cxx")],
        [Value::Null, Value::Null]
    );
}
