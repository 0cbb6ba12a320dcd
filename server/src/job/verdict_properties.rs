//! What must not change a verdict.

use bstr::ByteSlice;
use proptest::prelude::*;

use super::Reader;
use super::properties::{labelled_logs, seeded};
use crate::format::Formats;

/// The outcome, the first cause's reason and ranks, and each group's.
fn verdict(log: &str) -> String {
    let job = Reader::read_text(Formats::built_in(), log);
    let cause = job.first_cause.map(|it| (it.rule, it.decided));
    let groups = job.groups.iter();
    let groups = groups.map(|it| format!("{} · {} · {}\n", it.reason, it.ranks, it.count));
    format!("{:?} {cause:?}\n{}", job.outcome, String::from_iter(groups))
}

/// Takes a line's number and its text.
type Wrapper = fn(usize, &str) -> String;

const WRAPPERS: [(&str, Wrapper); 9] = [
    ("kubectl", |_, line| format!("[pod/train-x7k2p/mpi] {line}")),
    ("journalctl", |number, line| {
        format!(
            "Mar 04 10:15:{:02} node01 run.sh[4242]: {line}",
            number / 500
        )
    }),
    ("journalctl -o short-iso", |_, line| {
        format!("2025-03-04T10:15:02+0000 node01 run.sh[4242]: {line}")
    }),
    ("ts", |_, line| format!("Mar 04 10:15:02 {line}")),
    ("cat -n", |number, line| format!("{:6}\t{line}", number + 1)),
    ("compose", |_, line| format!("trainer  | {line}")),
    ("stern", |_, line| format!("train-x7k2p mpi {line}")),
    ("a test's name", |_, line| {
        format!("solver/test:grid.fill: {line}")
    }),
    ("docker", |_, line| {
        let record = serde_json::json!({"log": format!("{line}\n"), "stream": "stderr"});
        record.to_string()
    }),
];

#[test]
fn a_prefix_that_names_no_rank_changes_no_verdict() {
    let mut changed = Vec::new();
    for (name, log) in labelled_logs() {
        let log = log.to_str_lossy();
        let expected = verdict(&log);
        for (wrapper, wrap) in WRAPPERS {
            let lines = log.lines().enumerate();
            let found = verdict(&String::from_iter(
                lines.map(|(at, it)| wrap(at, it) + "\n"),
            ));
            if found != expected {
                changed.push(format!(
                    "{name} under {wrapper}:\n{found}but clean:\n{expected}"
                ));
            }
        }
    }
    assert!(changed.is_empty(), "{}", changed.join("\n"));
}

/// What ranks 1 and 2 write last, and then the launcher.
const ENDS: [[&str; 3]; 6] = [
    [
        "Error in routine solve (3):\nthe matrix is singular\napplication called MPI_Abort(MPI_COMM_WORLD, 1) - process 1",
        "",
        "",
    ],
    [
        "cannot open the mesh: No such file or directory",
        "",
        "srun: error: node01: task 1: Exited with exit code 2",
    ],
    [
        "Traceback (most recent call last):\n  File \"a.py\", line 3, in sync\nRuntimeError: Connection reset by peer",
        "[node01:4002] *** Process received signal ***\n[node01:4002] Signal: Segmentation fault (11)",
        "",
    ],
    [
        "FATAL: negative density in cell 9",
        "",
        "slurmstepd: error: *** JOB 7 ON node01 CANCELLED AT 2025-03-04T10:15:02 DUE TO TIME LIMIT ***",
    ],
    [
        "free(): invalid pointer",
        "a: a.c:9: f: Assertion `n > 0' failed.",
        "",
    ],
    ["", "", "run complete"],
];

const ORDINARY: [&str; 5] = [
    "step 9 t=9.99 energy=-99.9",
    "L2 error 9.9e-09 after 99 iterations",
    "WARNING: cannot bind to core 9, continuing",
    "wrote /scratch/run9/state.99.h5",
    "halo exchange: 99 faces, 0 errors",
];

/// So many ordinary lines, then the end, among further ordinary lines of the ranks that go on.
fn job_log(end: [&str; 3], before: usize, among: usize, seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut ordinary = |ranks: &[u32]| {
        let (rank, line) = (
            ranks[random.usize(..ranks.len())],
            ORDINARY[random.usize(..5)],
        );
        let digit = |it| if it == '9' { random.digit(10) } else { it };
        format!(
            "[1,{rank}]<stdout>:{}\n",
            String::from_iter(line.chars().map(digit))
        )
    };
    let mut log = String::from_iter((0..4).map(|rank| format!("[1,{rank}]<stdout>:start\n")));
    log.extend((0..before).map(|_| ordinary(&[0, 1, 2, 3])));
    for (rank, text) in (1..).zip(&end[..2]) {
        for line in text.lines() {
            log += &format!("[1,{rank}]<stderr>:{line}\n");
            log.extend((0..among).map(|_| ordinary(&[0, 3])));
        }
    }
    log + end[2]
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn ordinary_output_before_a_failure_or_among_its_lines_changes_no_verdict(
        end in prop::sample::select(&ENDS),
        before in prop_oneof![0..40usize, 1000..9000usize],
        among in prop_oneof![0..4usize, 0..900usize],
        seed: u64,
    ) {
        let expected = verdict(&job_log(end, 8, 0, 0));
        prop_assert_eq!(verdict(&job_log(end, before, among, seed)), expected);
    }
}
