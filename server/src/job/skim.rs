//! Reduces stretches of ordinary lines to the few that the reader would keep of them.
//!
//! Of a million lines of progress, the reader keeps each speaker's first and last ones and their
//! number. Other threads can pick those, and the reader then takes the sample in place of the lines.
//! For a sink that counts lines, the sample also holds every line that is no repeat to it.

use std::ops::Range;
use std::sync::Arc;

use bstr::ByteSlice;

use super::Reader;
use crate::failure::Recognition;
use crate::format::Formats;
use crate::mask;
use crate::model::WriterId;
use crate::survey::Alarms;
use crate::text::{LineNumber, Lines, WINDOW_LINES, length_of_lines};
use crate::writer::{
    AROUND, Census, LINES_TESTED_FOR_NAN, LogicalLine, Margins, Needs, RECENT_LINES, Repeat,
    Repeats, Sample, Sink, TAIL,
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
    repeats: Option<Arc<dyn Repeats>>,
    version: usize,
}

/// Stands for a part of a stretch.
pub(crate) struct Digest {
    bytes: Range<usize>,
    last_line: LineNumber,
    sample: Sample,
    repeated: Repeated,
    version: usize,
}

/// What a sink is to count for the lines that are not in a sample. Empty if it counts none.
#[derive(Default)]
struct Repeated {
    /// The speaker of each line that is in the sample, by the census's number.
    speakers: Vec<u32>,
    /// The speaker of each other line, and what it repeats.
    lines: Vec<(u32, Repeat)>,
}

/// Ordinary windows in a row.
#[derive(Default)]
struct Run {
    /// Where each starts in the stretch, and where the last ends.
    bounds: Vec<usize>,
    lines_before: LineNumber,
    /// The lines with a new alarming word, counted from the run's first.
    alarms: Vec<usize>,
    /// What each line repeats. Empty if the sink counts none.
    repeats: Vec<Option<Repeat>>,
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
                is_ordinary = self.census.add(&self.formats, window, |text| {
                    if let Some(repeats) = &self.repeats {
                        run.repeats.push(repeats.of(text));
                    }
                });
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
        let mut is_near_alarm = |index: usize| {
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
        let is_wanted =
            |index: usize| is_near_alarm(index) || matches!(run.repeats.get(index), Some(None));
        let picks = (self.census).pick(lines.clone(), RECENT_LINES as u32, is_wanted);
        // Where most lines are new to the sink, a sample costs more than it saves.
        if self.repeats.is_some() && 2 * picks.len() > lines.len() {
            return None;
        }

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
            repeated: self.repeated(&run, lines, &picks),
            version: self.version,
        })
    }

    fn repeated(&self, run: &Run, lines: Range<usize>, picks: &[(usize, u32)]) -> Repeated {
        let Some(repeats) = run.repeats.get(lines.clone()) else {
            return Repeated::default();
        };
        let mut repeated = Repeated {
            speakers: Vec::with_capacity(picks.len()),
            lines: Vec::with_capacity(lines.len() - picks.len()),
        };
        for (index, &repeat) in lines.zip(repeats) {
            let speaker = self.census.speaker(index);
            match picks.get(repeated.speakers.len()) {
                Some(pick) if pick.0 == index => repeated.speakers.push(speaker),
                _ => repeated.lines.extend(repeat.map(|it| (speaker, it))),
            }
        }
        repeated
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
    /// Also how many line feeds have been fed. `None` where the file or the sink allows no skimming.
    pub(crate) fn skimmer(&self, sink: &dyn Sink) -> Option<(Skimmer, LineNumber)> {
        let repeats = match sink.needs() {
            Needs::EveryLine => return None,
            Needs::AllButRepeats(repeats) => Some(repeats),
            Needs::NoLine => None,
        };
        let (lines, splitter) = self
            .current
            .as_ref()
            .filter(|it| it.0.count() >= WINDOW_LINES)?;
        let skimmer = Skimmer {
            formats: self.formats.clone(),
            margins: self.margins.clone(),
            census: splitter.census()?,
            repeats,
            version: self.margins.version() + splitter.version(),
        };
        Some((skimmer, lines.count()))
    }

    pub(crate) fn writer_count(&self) -> usize {
        self.recogniser.findings.registry.writers.len()
    }

    /// Does what `feed` does, and returns how many bytes the digests saved it.
    pub(crate) fn feed_skimmed(
        &mut self,
        stretch: &[u8],
        digests: Vec<Digest>,
        sink: &mut dyn Sink,
    ) -> usize {
        let (mut fed, mut saved) = (0, 0);
        for digest in digests {
            let bytes = digest.bytes.clone();
            self.feed(&stretch[fed..bytes.start], sink);
            fed = if self.take(digest, sink) {
                bytes.end
            } else {
                bytes.start
            };
            saved += fed - bytes.start;
        }
        self.feed(&stretch[fed..], sink);
        saved
    }

    fn take(&mut self, mut digest: Digest, sink: &mut dyn Sink) -> bool {
        let Some((lines, splitter)) = &mut self.current else {
            return false;
        };
        let formats = &*self.formats;
        let (window, repeated) = (&mut digest.sample.window, &digest.repeated);
        // The sample holds a line of each speaker, which shows its writer.
        let numbers = window.lines.iter().map(|line| line.number);
        let picks = Vec::from_iter(numbers.zip(&repeated.speakers));
        let mut picks = picks.into_iter().peekable();
        let mut writers: Vec<Option<WriterId>> = Vec::new();
        let mut recognition = Recognition {
            formats,
            state: &mut self.recogniser,
            sink: &mut |line: LogicalLine<'_>| {
                let number = line.pieces.first().map_or(0, |piece| piece.line);
                while let Some((_, &speaker)) = picks.next_if(|pick| pick.0 <= number) {
                    writers.resize(writers.len().max(speaker as usize + 1), None);
                    writers[speaker as usize] = Some(line.writer);
                }
                sink.line(line);
            },
        };
        if digest.version != self.margins.version() + splitter.version()
            || !splitter.can_take(formats, window, &mut recognition)
        {
            return false;
        }
        self.alarms.keep_new(window);
        recognition.keep_around_alarms(window);
        splitter.read_sample(formats, &digest.sample, &mut recognition);
        lines.go_on_after(digest.last_line);
        let with_writer =
            |&(speaker, repeat): &(u32, Repeat)| Some(((*writers.get(speaker as usize)?)?, repeat));
        sink.count(&mut repeated.lines.iter().filter_map(with_writer));
        true
    }
}
