//! Reduces stretches of ordinary lines to the few that the reader would keep of them.
//!
//! Of a million lines of progress, the reader keeps each speaker's first and last ones and their
//! number. Other threads can pick those, and the reader then takes the sample in place of the lines.

use std::ops::Range;
use std::sync::Arc;

use bstr::ByteSlice;

use super::Reader;
use crate::failure::Recognition;
use crate::format::Formats;
use crate::mask;
use crate::survey::Alarms;
use crate::text::{LineNumber, Lines, WINDOW_LINES, length_of_lines};
use crate::writer::{
    AROUND, Census, Discard, LINES_TESTED_FOR_NAN, Margins, RECENT_LINES, Sample, TAIL,
};

const WINDOW: usize = WINDOW_LINES as usize;
/// Of a run of ordinary windows, so many are read in full: its first may end a failure, and its last
/// ones may be the log's tail.
const WINDOWS_BEFORE: usize = 1;
const WINDOWS_AFTER: usize = TAIL.div_ceil(WINDOW);

/// What a reader knew of its file when it was asked for one.
#[derive(Clone)]
pub(crate) struct Skimmer {
    formats: Arc<Formats>,
    margins: Margins,
    census: Census,
    version: usize,
}

/// Stands for a part of a stretch.
pub(crate) struct Digest {
    bytes: Range<usize>,
    last_line: LineNumber,
    sample: Sample,
    version: usize,
}

/// Ordinary windows in a row.
#[derive(Default)]
struct Run {
    /// Where each starts in the stretch, and where the last ends.
    bounds: Vec<usize>,
    lines_before: LineNumber,
    /// The lines with a new alarming word, counted from the run's first.
    alarms: Vec<usize>,
}

impl Skimmer {
    /// `stretch` is any part of the file, and `lines_before` how many line feeds stand before it.
    pub(crate) fn skim(&mut self, stretch: &[u8], lines_before: LineNumber) -> Vec<Digest> {
        let (mut lines, mut alarms) = (Lines::default(), Alarms::default());
        let (mut run, mut digests) = (Run::default(), Vec::new());
        for (number, bytes) in windows(stretch, lines_before) {
            if run.bounds.is_empty() {
                (run.bounds, run.lines_before) = (vec![bytes.start], number);
                self.census.begin_run();
            }
            let mut is_ordinary = false;
            lines.go_on_after(number);
            lines.feed(&stretch[bytes.clone()], |window| {
                let mut numbered = window.lines.iter().zip(number + 1..);
                if window.lines.len() != WINDOW
                    || !numbered
                        .all(|(line, number)| line.number == number && line.columns.start == 0)
                {
                    return;
                }
                self.formats.triggers.mark(window);
                if window.lines.iter().any(|line| line.is_marked) {
                    return;
                }
                self.margins.take_off(&self.formats, window);
                is_ordinary = self.census.add(&self.formats, window);
                if is_ordinary {
                    alarms.keep_new(window);
                    let before = (number - run.lines_before) as usize;
                    run.alarms
                        .extend(window.alarms.iter().map(|it| before + it));
                }
            });
            let has_notice = lines
                .first_overlong
                .take()
                .or(lines.first_hole.take())
                .is_some();
            if is_ordinary && !has_notice {
                run.bounds.push(bytes.end);
            } else {
                digests.extend(self.digest(stretch, std::mem::take(&mut run)));
            }
        }
        digests.extend(self.digest(stretch, run));
        digests
    }

    fn digest(&mut self, stretch: &[u8], run: Run) -> Option<Digest> {
        let last =
            (run.bounds.len().checked_sub(1 + WINDOWS_AFTER)).filter(|&it| it > WINDOWS_BEFORE)?;
        // The reader must see every line to tell where a run began to diverge.
        let mut latest = stretch[..*run.bounds.last()?]
            .lines()
            .rev()
            .take(LINES_TESTED_FOR_NAN);
        if latest.any(|line| mask::tokens(line).any(|it| it.is_nan())) {
            return None;
        }
        let mut alarms = &run.alarms[..];
        let is_near_alarm = |index: usize| {
            while alarms
                .first()
                .is_some_and(|it| it + (AROUND as usize) < index)
            {
                alarms = &alarms[1..];
            }
            alarms
                .first()
                .is_some_and(|&it| it <= index + AROUND as usize)
        };
        let lines = WINDOWS_BEFORE * WINDOW..last * WINDOW;
        let picks = self.census.pick(lines, RECENT_LINES as u32, is_near_alarm);

        let (mut start, mut next) = (0, 0);
        let texts = picks.iter().map_while(|&(index, _)| {
            if index / WINDOW * WINDOW >= next {
                (start, next) = (run.bounds[index / WINDOW], index / WINDOW * WINDOW);
            }
            let first = start + length_of_lines(&stretch[start..], index - next)?;
            let end = first + memchr::memchr(b'\n', &stretch[first..])?;
            (start, next) = (end + 1, index + 1);
            Some((run.lines_before + next as LineNumber, &stretch[first..end]))
        });
        let mut window = Lines::window_of(texts);
        self.formats.triggers.mark(&mut window);
        self.margins.take_off(&self.formats, &mut window);
        (window.lines.len() == picks.len()).then(|| Digest {
            bytes: run.bounds[WINDOWS_BEFORE]..run.bounds[last],
            last_line: run.lines_before + (last * WINDOW) as LineNumber,
            sample: Sample {
                window,
                left_out: picks.iter().map(|pick| pick.1).collect(),
                windows: (last - WINDOWS_BEFORE) as u32,
            },
            version: self.version,
        })
    }
}

/// Each whole window of the stretch: how many lines stand before it, and its bytes.
fn windows(
    stretch: &[u8],
    lines_before: LineNumber,
) -> impl Iterator<Item = (LineNumber, Range<usize>)> {
    let lines_to_first = WINDOW_LINES - lines_before % WINDOW_LINES;
    let first = (lines_before.checked_add(lines_to_first))
        .zip(length_of_lines(stretch, lines_to_first as usize));
    let mut next = first;
    std::iter::from_fn(move || {
        let (number, start) = next?;
        let end = start + length_of_lines(&stretch[start..], WINDOW)?;
        next = Some((number.checked_add(WINDOW_LINES + 1)? - 1, end));
        Some((number, start..end))
    })
}

impl Reader {
    /// Also how many line feeds have been fed. `None` where the file does not allow skimming.
    pub(crate) fn skimmer(&self) -> Option<(Skimmer, LineNumber)> {
        let (lines, splitter) = self
            .current
            .as_ref()
            .filter(|it| it.0.count() >= WINDOW_LINES)?;
        let skimmer = Skimmer {
            formats: self.formats.clone(),
            margins: self.margins.clone(),
            census: splitter.census()?,
            version: self.margins.version() + splitter.version(),
        };
        Some((skimmer, lines.count()))
    }

    pub(crate) fn writer_count(&self) -> usize {
        self.recogniser.findings.registry.writers.len()
    }

    /// Does what `feed` does, and returns how many bytes the digests saved it.
    pub(crate) fn feed_skimmed(&mut self, stretch: &[u8], digests: Vec<Digest>) -> usize {
        let (mut fed, mut saved) = (0, 0);
        for digest in digests {
            let bytes = digest.bytes.clone();
            self.feed(&stretch[fed..bytes.start], &mut Discard);
            fed = if self.take(digest) {
                bytes.end
            } else {
                bytes.start
            };
            saved += fed - bytes.start;
        }
        self.feed(&stretch[fed..], &mut Discard);
        saved
    }

    fn take(&mut self, mut digest: Digest) -> bool {
        let Some((lines, splitter)) = &mut self.current else {
            return false;
        };
        let formats = &*self.formats;
        let mut recognition = Recognition {
            formats,
            state: &mut self.recogniser,
            sink: &mut Discard,
        };
        let window = &mut digest.sample.window;
        if digest.version != self.margins.version() + splitter.version()
            || !splitter.can_take(formats, window, &mut recognition)
        {
            return false;
        }
        self.alarms.keep_new(window);
        recognition.keep_around_alarms(window);
        splitter.read_sample(formats, &digest.sample, &mut recognition);
        lines.go_on_after(digest.last_line);
        true
    }
}
