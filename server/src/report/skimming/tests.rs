//! Holds skimming, on any number of threads, to reading every line.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::*;
use crate::format::Formats;
use crate::model::{Job, WriterId};
use crate::writer::{Discard, LogicalLine, Needs, Repeat, Repeats};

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

/// Counts the usual lines by writer and first letter, and keeps the others.
#[derive(Default, PartialEq)]
struct Counter {
    counts: BTreeMap<(u32, u32), u32>,
    others: Vec<(WriterId, LineNumber, Vec<u8>)>,
}

struct Usual;

impl Repeats for Usual {
    fn of(&self, text: &[u8]) -> Option<Repeat> {
        let is_rare = text.trim_ascii_end().ends_with(b"77");
        (!is_rare).then(|| Repeat(text.first().map_or(0, |&it| it.into())))
    }
}

impl Sink for Counter {
    fn line(&mut self, line: LogicalLine<'_>) {
        match Usual.of(line.text) {
            Some(repeat) => self.count(&mut [(line.writer, repeat)].into_iter()),
            None => (self.others).push((line.writer, line.pieces[0].line, line.text.to_vec())),
        }
    }

    fn needs(&self) -> Needs {
        Needs::AllButRepeats(Arc::new(Usual))
    }

    fn count(&mut self, repeats: &mut dyn Iterator<Item = (WriterId, Repeat)>) {
        for (writer, repeat) in repeats {
            *self.counts.entry((writer.0, repeat.0)).or_default() += 1;
        }
    }
}

/// Also how many bytes the reader was spared.
fn skimmed(log: &str, threads: usize, stretch_bytes: usize, sink: &mut dyn Sink) -> (Job, usize) {
    let mut reader = Reader::new(Formats::built_in());
    let (start, mut rest) = log.as_bytes().split_at(log.len() / 15);
    reader.feed(start, sink);
    let mut skimming = Skimming {
        threads,
        stretch_bytes,
        fed: u64::MAX / 2,
        ..Skimming::default()
    };
    while skimming.feed(&mut reader, &mut rest, sink).unwrap() > 0 {}
    (reader.finish(sink), skimming.saved)
}

#[test]
fn the_result_is_that_of_reading_every_line_on_any_number_of_threads() {
    let mut random = fastrand::Rng::with_seed(7);
    for label in LABELS {
        let log = log(label, &mut random);
        let (mut reader, mut every_line) = (Reader::new(Formats::built_in()), Counter::default());
        reader.feed(log.as_bytes(), &mut every_line);
        let expected = reader.finish(&mut every_line);
        let mut counter = Counter::default();
        let sinks: [&mut dyn Sink; 3] = [&mut Discard, &mut Discard, &mut counter];
        for ((threads, stretches), sink) in [(1, 1), (3, 2), (3, 2)].into_iter().zip(sinks) {
            let (job, saved) = skimmed(&log, threads, log.len() / stretches, sink);
            assert!(job == expected, "{label} on {threads} threads");
            assert!(saved > 0, "nothing of {label} was skimmed");
        }
        assert!(counter == every_line, "a sink lost lines of {label}");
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
    .feed(
        &mut reader,
        &mut steps.as_bytes().chain(Broken),
        &mut Discard,
    );
    assert_eq!(fed.unwrap_err().to_string(), "the disk is gone");
    assert_eq!(reader.finish(&mut Discard).files[0].lines, 18_000);
}
