//! The ordinary lines that are kept: the log's last ones, those around a line of interest, and each
//! speaker's last few.
//!
//! With thousands of speakers, writing to a buffer of each one's own would miss the cache on every
//! line. So lines go to the end of one buffer, which is thinned now and then.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use super::{Body, Text};
use crate::mask;
use crate::model::WriterId;
use crate::text::LineNumber;

pub(crate) const RECENT_LINES: usize = 3;
/// So many lines at the end of a file are kept. Further up, only one with an alarming word can be the reason.
pub(crate) const TAIL: usize = 512;
/// Of a job's further files, which are mostly one rank's each, fewer are.
const FILES_WITH_A_TAIL: usize = 8;
const SHORT_TAIL: usize = 8;
/// So many lines before and after one of interest are kept.
pub(crate) const AROUND: LineNumber = 24;
const MOST_KEPT: usize = 30_000;
const LONGEST_QUOTE: usize = 600;
const LONGEST_PREFIX: usize = 200;
const SMALLEST_SLACK: usize = 384 << 10;
const LARGEST_SLACK: usize = 16 << 20;
/// A run that has diverged shows it within so many of its last lines.
pub(crate) const LINES_TESTED_FOR_NAN: usize = 24;

/// An ordinary line that was kept.
#[derive(Clone)]
pub(crate) struct Noted {
    pub line: LineNumber,
    pub writer: WriterId,
    /// How many ordinary lines its speaker wrote before.
    pub clock: u32,
    /// The lines of a tail share one buffer.
    buffer: Arc<[u8]>,
    start: u32,
    length: u16,
    says: u16,
}

impl Noted {
    /// Its time stamp, its process's own prefixes and its indentation.
    pub(crate) fn before(&self) -> &[u8] {
        &self.buffer[self.start as usize..][..self.says.into()]
    }

    pub(crate) fn says(&self) -> &[u8] {
        &self.buffer[self.start as usize..][self.says.into()..self.length.into()]
    }
}

/// Where a line lies in the buffer.
#[derive(Clone, Copy, Default)]
pub(super) struct Slot {
    line: LineNumber,
    start: u32,
    length: u16,
    says: u16,
}

/// A ring of a speaker's last lines.
#[derive(Clone, Copy, Default)]
pub(super) struct Recent([Slot; RECENT_LINES]);

impl Recent {
    #[inline]
    pub(super) fn set(&mut self, clock: u32, slot: Slot) {
        self.0[clock as usize % RECENT_LINES] = slot;
    }

    /// Keeps the ring in step with its speaker's clock, which has gone on by so many lines.
    pub(super) fn turn(&mut self, lines: u32) {
        self.0.rotate_right(lines as usize % RECENT_LINES);
    }

    /// Oldest first. `count` is how many lines the speaker has written.
    fn slots(&self, count: u32) -> impl DoubleEndedIterator<Item = Slot> {
        let slots = (0..RECENT_LINES).map(move |age| self.0[(count as usize + age) % RECENT_LINES]);
        slots.filter(|slot| slot.line > 0)
    }
}

#[derive(Clone, Copy)]
struct Entry {
    slot: Slot,
    writer: WriterId,
    clock: u32,
}

#[derive(Clone, Default)]
pub(crate) struct Journal {
    bytes: Vec<u8>,
    limit: usize,
    /// The current file's latest lines.
    entries: Vec<Entry>,
    /// The lines of interest, until all around them are kept.
    anchors: BTreeSet<LineNumber>,
    kept: VecDeque<Noted>,
    files: usize,
    ends_in_nan: bool,
}

impl Journal {
    #[inline]
    pub(super) fn add(
        &mut self,
        writer: WriterId,
        clock: u32,
        text: Text<'_>,
        body: &Body,
    ) -> Slot {
        let start = self.bytes.len();
        if !text.stamp.is_empty() {
            (self.bytes).extend_from_slice(&text.stamp[..text.stamp.len().min(LONGEST_PREFIX)]);
        }
        let first = body.start.saturating_sub(LONGEST_PREFIX);
        let says = self.bytes.len() - start + body.start - first;
        let end = body.end.min(body.start + LONGEST_QUOTE);
        self.bytes.extend_from_slice(&text.bytes[first..end]);
        let slot = Slot {
            line: text.first_line(),
            start: start as u32,
            length: (self.bytes.len() - start) as u16,
            says: says as u16,
        };
        self.entries.push(Entry {
            slot,
            writer,
            clock,
        });
        slot
    }

    /// The line must be among the latest, or yet to come.
    pub(crate) fn keep_around(&mut self, line: LineNumber) {
        self.anchors.insert(line);
    }

    /// To be called before each file. Its start tells what kind of file it is.
    pub(crate) fn end_file(&mut self) {
        self.files += 1;
        let is_early = self.files <= FILES_WITH_A_TAIL;
        self.retire(if is_early { TAIL } else { SHORT_TAIL });
        let start = self.tail_start();
        let tail: Arc<[u8]> = self.bytes[start..].into();
        self.kept.reserve(self.entries.len());
        for entry in self.entries.drain(..) {
            keep(&mut self.kept, entry.noted(tail.clone(), start));
        }
        // Growing by doubling would copy a small log's lines several times.
        if self.files == 1 {
            self.entries.reserve(4 * TAIL);
            self.bytes.reserve(SMALLEST_SLACK / 4);
        }
        self.anchors = BTreeSet::from_iter(is_early.then_some(1));
        self.ends_in_nan = false;
    }

    pub(super) fn take_noted(&mut self) -> Vec<Noted> {
        self.end_file();
        std::mem::take(&mut self.kept).into()
    }

    /// What a speaker said last, oldest first.
    pub(super) fn quotes<'a>(
        &'a self,
        recent: &'a Recent,
        count: u32,
    ) -> impl Iterator<Item = (LineNumber, &'a [u8])> {
        let says = |slot: Slot| (slot.line, &self.text(slot)[slot.says.into()..]);
        recent.slots(count).map(says)
    }

    /// The same, latest first.
    pub(super) fn last_words(
        &self,
        recent: &Recent,
        writer: WriterId,
        count: u32,
    ) -> impl Iterator<Item = Noted> {
        let aged = recent.slots(count).rev().zip(1..);
        aged.map(move |(slot, age)| {
            let clock = count.wrapping_sub(age);
            self.noted(Entry {
                slot,
                writer,
                clock,
            })
        })
    }

    #[inline]
    pub(super) fn is_due(&self) -> bool {
        // Blank lines take no bytes.
        self.bytes.len() + self.entries.len() * size_of::<Entry>() > self.limit.max(SMALLEST_SLACK)
    }

    pub(super) fn thin<'a>(&mut self, all: impl Iterator<Item = &'a mut Recent>) {
        self.retire(TAIL);
        let (mut kept, mut slots) = (Vec::new(), 0);
        for slot in all.flat_map(|recent| &mut recent.0) {
            let text = self.text(*slot);
            (slot.start, slots) = (kept.len() as u32, slots + 1);
            kept.extend_from_slice(text);
        }
        let tail = self.tail_start();
        for entry in &mut self.entries {
            entry.slot.start = (entry.slot.start as usize - tail + kept.len()) as u32;
        }
        let (start, length) = (kept.len(), kept.len() + self.bytes.len() - tail);
        self.bytes.resize(self.bytes.len().max(length), 0);
        self.bytes.copy_within(tail..tail + length - start, start);
        self.bytes.truncate(length);
        self.bytes[..start].copy_from_slice(&kept);
        // The slack pays for the next pass.
        let slack = (start * 8).min(LARGEST_SLACK).max(start / 2).max(slots * 8);
        self.limit = length + slack.max(SMALLEST_SLACK);
    }

    /// Drops all entries but the last, and those around a line of interest.
    fn retire(&mut self, last: usize) {
        self.keep_first_nan();
        let count = self.entries.len().saturating_sub(last);
        if count > 0 && !self.anchors.is_empty() {
            for index in 0..count {
                let line = self.entries[index].slot.line;
                let near = line.saturating_sub(AROUND)..=line.saturating_add(AROUND);
                if self.anchors.range(near).next().is_some() {
                    let noted = self.noted(self.entries[index]);
                    keep(&mut self.kept, noted);
                }
            }
            let passed = self.entries[count - 1].slot.line.saturating_sub(AROUND);
            self.anchors = self.anchors.split_off(&passed);
        }
        self.entries.drain(..count);
    }

    /// `nan` is too short to be sought in every line, but where it lasts, the latest lines hold it.
    fn keep_first_nan(&mut self) {
        let has_nan = |entry: &&Entry| mask::tokens(self.text(entry.slot)).any(|it| it.is_nan());
        let mut latest = self.entries.iter().rev().take(LINES_TESTED_FOR_NAN);
        let ends_in_nan = latest.any(|entry| has_nan(&entry));
        if ends_in_nan && !self.ends_in_nan {
            let first = self.entries.iter().find(has_nan).map(|it| it.slot.line);
            self.anchors.extend(first);
        }
        self.ends_in_nan = ends_in_nan;
    }

    /// The latest lines lie together at the end of the buffer.
    fn tail_start(&self) -> usize {
        (self.entries.first()).map_or(self.bytes.len(), |it| it.slot.start as usize)
    }

    fn noted(&self, entry: Entry) -> Noted {
        entry.noted(self.text(entry.slot).into(), entry.slot.start as usize)
    }

    fn text(&self, slot: Slot) -> &[u8] {
        &self.bytes[slot.start as usize..][..slot.length.into()]
    }
}

impl Entry {
    /// `buffer` is a copy of the journal's from `offset` on.
    fn noted(self, buffer: Arc<[u8]>, offset: usize) -> Noted {
        Noted {
            line: self.slot.line,
            writer: self.writer,
            clock: self.clock,
            buffer,
            start: self.slot.start - offset as u32,
            length: self.slot.length,
            says: self.slot.says,
        }
    }
}

fn keep(kept: &mut VecDeque<Noted>, line: Noted) {
    if kept.len() >= MOST_KEPT {
        kept.pop_front();
    }
    kept.push_back(line);
}
