//! Text that resembles a failure, a rank or a host and is none.

use serde_json::Value;

use super::{check, triage};
use crate::sandbox::Sandbox;

#[test]
fn healthy_logs_give_no_failure() {
    let logs = [
        "[2025-03-04 10:15:02,123] [INFO] [scaler.py:190:update] OVERFLOW! Rank 0 Skipping step.
[rank0]:[W304 10:15:02.1 ProcessGroupNCCL.cpp:1168] Warning: process group has NOT been destroyed
[rank0]:[I304 10:15:02.1 ProcessGroupNCCL.cpp:1168] [PG 0 Rank 0] last enqueued NCCL work: 4
2025-03-04 10:15:02.1: E tensorflow/driver.cc:271] failed call to cuInit: CUDA_ERROR_NO_DEVICE
ERROR: the resolver does not take all packages into account
CUDA error checking: enabled",
        "node01:11:11 [0] ofi_init:1134 NCCL WARN NET/OFI Only EFA provider is supported
node01:11:11 [0] NCCL INFO net.cc:56 -> 2
node01:12:12 [1] graph/search.cc:890 NCCL WARN Could not find a path for pattern 4
node01:12:12 [1] NCCL INFO comm 0x1 rank 1 nranks 2 cudaDev 1 busId 1 - Abort COMPLETE",
        "[node01:04321] common_ucx.c:162 Warning: UCX is unable to handle VM_UNMAP event.
[1741083302.123456] [node01:987  :0]   mpool.c:43   UCX  WARN  object 0x1 was not returned
[node01:04300] 3 more processes have sent help message help-mpi-btl-base.txt / btl:no-nics",
        "-- Performing Test HAVE_SEGFAULT - Failed
grid.c:3:10: fatal error: grid.h: No such file or directory
test_grid.py::test_abort PASSED
Killed: 0
Aborted: 0
Abort: none
Signal: Strong (5)
Exited with exit code 0.",
        "At line 3 of file grid.f90
Fortran runtime warning: An array temporary was created
Note: The following floating-point exceptions are signalling: IEEE_INVALID_FLAG
STOP 0",
        "==4321== 8 bytes in 1 blocks are still reachable in loss record 1 of 1
==4321==    at 0x4C2F246: malloc (vg_replace_malloc.c:299)
==4321== ERROR SUMMARY: 0 errors from 0 contexts (suppressed: 0 from 0)",
    ];
    for log in logs {
        check(&format!("{log}\nNormal termination\n"), &[]);
    }
}

#[test]
fn numbers_that_start_lines_are_not_always_ranks() {
    let sandbox = Sandbox::new();
    for log in [
        "[1] \"reading\"\n[1] 3.2\n[1] TRUE\n[1] \"done\"\n",
        "[0]\ttrain-rmse:0.9\n[1]\ttrain-rmse:0.8\n[2]\ttrain-rmse:0.7\n",
        "00000000: 7f45 4c46\n00000010: 0200 3e00\n",
        "   1: residual 1e-1\n   2: residual 1e-2\n   1: residual 1e-1\n",
        "[1] A. Author, A paper\n[2] B. Author, Another\n",
        "[ 45%] Building grid.o\n[3/20] Linking\n[1] 4321\n",
    ] {
        sandbox.write("job.log", log);
        let shown = sandbox.stdout(&["show", "job.log"]);
        assert!(!shown.contains("rank"), "{shown}");
    }
}

#[test]
fn the_frame_numbers_of_old_charm_are_not_ranks() {
    check(
        "------------- Processor 7 Exiting: Called CmiAbort ------------
Reason: grid is empty
Stack Traceback:
  [0] CmiAbort+0x4f  [0x4f2a31]
  [1] /lib64/libc.so.6 [0x3a1c230280]
  [2] main+0xf4  [0x401c10]",
        &["*1 rank=7 cause [CmiAbort ? main]"],
    );
}

#[test]
fn the_number_before_googletests_lines_is_a_test() {
    check(
        "4: [ RUN      ] grid.fill
4: terminate called after throwing an instance of 'std::runtime_error'
4:   what():  grid is empty",
        &["*2 cause"],
    );
    check(
        "[1,4]<stdout>:[ RUN      ] grid.fill
[1,4]<stderr>:terminate called after throwing an instance of 'std::runtime_error'",
        &["*2 rank=4 cause"],
    );
}

#[test]
fn words_that_julia_and_openfoam_share_with_healthy_output_are_no_failure() {
    check("Stacktrace:\n", &[]);
    check(
        "--> FOAM Warning :\n#0  Foam::error::printStack(Foam::Ostream&) at ??:?\n#1  Foam::Grid::fill() at ??:?\n",
        &[],
    );
}

#[test]
fn the_number_before_a_verbose_ctests_lines_is_no_rank() {
    let crash = "12: step 4\n12: free(): invalid pointer\n";
    check(&format!("$ ctest -R halo -V\n{crash}"), &["*3 cause"]);
    check(
        &format!("$ ctest --output-on-failure\n{crash}"),
        &["*3 rank=12 cause"],
    );
}

#[test]
fn sruns_task_is_no_further_rank_of_hpe_mpt() {
    check(
        "MPT ERROR: Rank 9(g:9) received signal SIGSEGV(11).\nsrun: error: node01: task 0: Segmentation fault\n",
        &["*1 rank=9 cause"],
    );
}

#[test]
fn frame_numbers_under_hydras_labels_are_no_ranks() {
    check(
        "[0] step 4\n[5] ERROR: LoadError: empty grid\n[5] Stacktrace:\n[5]  [1] fill(n::Int64)\n[5]    @ Main ~/grid.jl:42\n[5]  [2] step()\n",
        &["*2 rank=5 cause [fill step]"],
    );
    check(
        "[0] step 4\n[5] ------------- Processor 5 Exiting: Called CmiAbort ------------\n[5] Stack Traceback:
[5]   [0] CmiAbort+0x4f  [0x401a2b]\n[5]   [1] fill+0x4f  [0x401b2b]\n",
        &["*2 rank=5 cause [CmiAbort fill]"],
    );
}

#[test]
fn numbered_words_are_no_hosts() {
    let report = triage("step1: read\nmd5: 0a1b\nstep2: free(): invalid pointer\n");
    assert_eq!(report["failures"][0]["host"], Value::Null);
}

#[test]
fn frames_under_hydras_label_are_not_open_mpis() {
    let report = triage(
        "[2] waiting
[2] /opt/libmpi.so(show+0x39) [0x7f10a2c01f09]
[2] ./demo(main+0x25) [0x401c10]
[1] waiting
[1] /opt/libmpi.so(show+0x39) [0x7f20a2c01f09]
[1] ./demo(main+0x25) [0x401c10]",
    );
    assert_eq!(report["failures"], serde_json::json!([]));
    let stacks = report["stacks"].as_array().unwrap();
    let ranks: Vec<_> = stacks.iter().map(|stack| &stack["rank"]).collect();
    assert_eq!(ranks, [2, 1]);
}

#[test]
fn the_zero_before_nvfortrans_message_is_no_rank() {
    let message = "0: ALLOCATE: 256 bytes requested; not enough memory";
    check(message, &["*1 cause"]);
    check(
        &format!("2: step 4\n3: step 4\n3: {message}"),
        &["*3 rank=3 cause"],
    );
}
