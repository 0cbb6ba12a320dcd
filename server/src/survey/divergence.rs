//! Finds a value that turned to NaN and stayed so. Many programs run on to a normal end like that.

use rustc_hash::FxHashMap;

use super::block::Block;
use super::score::Scored;
use super::stream::{Line, Stream};
use super::vocabulary::VOCABULARY;
use crate::mask;

/// It has lasted if so many lines in a row show it.
const FEWEST_LINES: u32 = 2;
/// Results and timings may follow the last of them for so many lines.
const LINES_AFTER: u32 = 100;

/// The lines of one message, such as each step's.
struct Series {
    /// The fewest NaNs that one had. A column that is never filled is no failure.
    usual: u16,
    /// The first of the latest lines that have more, and how many those are.
    onset: usize,
    count: u32,
    last: usize,
}

pub(super) fn lasting_nan(stream: &Stream) -> Option<Scored> {
    let lines = &stream.lines;
    lines.iter().rfind(|line| line.wording.nans > 0)?;
    let mut all: FxHashMap<(u64, u16), Series> = FxHashMap::default();
    let has_values = |(_, line): &(usize, &Line)| line.wording.numbers > 0 && !line.is_debris;
    for (index, line) in lines.iter().enumerate().filter(has_values) {
        let nans = line.wording.nans;
        let key = (mask::hash(line.text.as_bytes()), line.wording.numbers);
        let series = all.entry(key).or_insert(Series {
            usual: nans,
            onset: index,
            count: 0,
            last: index,
        });
        series.usual = series.usual.min(nans);
        series.count = if nans > series.usual {
            series.count + 1
        } else {
            0
        };
        series.onset = if series.count == 1 {
            index
        } else {
            series.onset
        };
        series.last = index;
    }
    let lasts = |series: &&Series| {
        series.count >= FEWEST_LINES && stream.work_after(lines[series.last].number) <= LINES_AFTER
    };
    let onset = all.values().filter(lasts).map(|it| it.onset).min()?;
    let score = VOCABULARY.thresholds.strong;
    Some(Scored {
        block: Block {
            lines: onset..onset + 1,
            telling: onset,
        },
        message: mask::hash(lines[onset].text.as_bytes()),
        sureness: score,
        score: VOCABULARY.thresholds.alone,
        shows_failure: true,
        is_last_words: true,
        preface: "NaN from this line on: ",
    })
}
