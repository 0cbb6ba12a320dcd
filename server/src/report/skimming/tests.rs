//! Holds skimming, on any number of threads, to reading every line.

use super::*;
use crate::format::Formats;
use crate::model::Job;

/// In each, `R` stands for the rank.
const LABELS: [&str; 9] = [
    "[1,R]<stdout>:",
    "R: ",
    "[R] ",
    "[rankR]: ",
    "",
    "nid0R:410R:4200 [0] ",
    "Mar 04 10:15:02 node01 run.sh[4242]: [1,R]<stdout>:",
    "a-node-in-the-second-row-of-the-third-hall-0R.example.org R: ",
    "R: 2025-03-04 10:15:02,123 \x1b[32mINFO\x1b[0m ",
];
const USUAL: [&str; 5] = [
    "step N",
    "residual N.Ne-N after N iterations\r",
    "",
    "------------------------------",
    "N cells failed the quality check",
];
/// Each is printed a few times at most.
const RARE: [&str; 8] = [
    "ERROR: the matrix of block N is singular",
    "cannot open mesh N, trying the next",
    "Traceback (most recent call last):\n  File \"a.py\", line N, in f\nKeyError: 'grid'",
    "Traceback (most recent call last):",
    "a: a.c:N: f: Assertion `n' failed.",
    "torn[1,3]<stdout>:off",
    " 19%|## | 19/100 [00:19<01:09]\r 20%|## | 20/100 [00:20<01:08]",
    "Run completed successfully",
];
const ENDS: [&str; 3] = [
    "",
    "srun: error: node01: task 2: Exited with exit code 1\n",
    "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2025-03-04T10:15:02 DUE TO TIME LIMIT ***\n",
];

fn log(label: &str, random: &mut fastrand::Rng) -> String {
    let (mut log, mut ranks) = (String::new(), random.u32(4..40));
    let diverges_at = random.usize(20_000..40_000);
    for line in 0..24_000 {
        // Ranks fall silent, and new ones join.
        ranks = ranks.saturating_add_signed([-1, 1].get(random.usize(..5000)).map_or(0, |it| *it));
        let label = label.replace('R', &random.u32(..ranks.max(3)).to_string());
        let text = match random.u16(..6000) {
            0 => RARE[random.usize(..RARE.len())],
            _ if line > diverges_at => "energy nan at step N",
            _ => USUAL[random.usize(..USUAL.len())],
        };
        for part in text.replace('N', &random.u16(..).to_string()).split('\n') {
            log.extend([&label, part, "\n"]);
        }
    }
    log + ENDS[random.usize(..ENDS.len())]
}

/// Also how many bytes the reader was spared.
fn skimmed(log: &str, threads: usize, stretch_bytes: usize) -> (Job, usize) {
    let mut reader = Reader::new(Formats::built_in());
    let (start, mut rest) = log.as_bytes().split_at(log.len() / 15);
    reader.feed(start, &mut Discard);
    let mut skimming = Skimming {
        threads,
        stretch_bytes,
        fed: u64::MAX / 2,
        ..Skimming::default()
    };
    while skimming.feed(&mut reader, &mut rest).unwrap() > 0 {}
    (reader.finish(&mut Discard), skimming.saved)
}

#[test]
fn the_result_is_that_of_reading_every_line_on_any_number_of_threads() {
    let mut random = fastrand::Rng::with_seed(7);
    for label in LABELS {
        let log = log(label, &mut random);
        let expected = Reader::read_text(Formats::built_in(), &log);
        for (threads, stretches) in [(1, 1), (3, 2)] {
            let (job, saved) = skimmed(&log, threads, log.len() / stretches);
            assert!(job == expected, "{label} on {threads} threads");
            assert!(saved > 0, "nothing of {label} was skimmed");
        }
    }
}

#[test]
fn what_came_before_a_failed_read_is_fed() {
    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("the disk is gone"))
        }
    }
    let (steps, mut reader) = ("step\n".repeat(9000), Reader::new(Formats::built_in()));
    reader.feed(steps.as_bytes(), &mut Discard);
    let fed = Skimming {
        fed: u64::MAX / 2,
        ..Skimming::default()
    }
    .feed(&mut reader, &mut steps.as_bytes().chain(Broken));
    assert_eq!(fed.unwrap_err().to_string(), "the disk is gone");
    assert_eq!(reader.finish(&mut Discard).files[0].lines, 18_000);
}
