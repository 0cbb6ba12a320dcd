//! A stretch of clean lines in one buffer.

use std::ops::Range;

use super::LineNumber;

/// So many bytes at the start of a line are compared at once. No more than `SHORT`, which is as far as a mask goes.
pub(crate) const FIRST_BYTES: usize = 64;
/// Most lines are no longer.
const SHORT: usize = 96;

/// A line, or the part of one between carriage returns.
#[derive(Clone, Debug)]
pub(crate) struct TextLine {
    /// Where it lies in its window.
    pub(super) bytes: Range<u32>,
    pub number: LineNumber,
    /// Its byte columns as it was fed.
    pub columns: Range<u32>,
    /// In characters, after cleaning.
    pub width: u32,
    pub has_tab: bool,
    /// A search of the whole window found something in it.
    pub is_marked: bool,
    /// That search found a word like `error` in it.
    pub is_alarming: bool,
    /// It follows a carriage return in its line, and so is by the writer of the part before.
    pub(super) follows_return: bool,
    /// So many bytes before it were taken off as a margin.
    pub(super) margin: u16,
    /// The rank that its margin names.
    pub rank: Option<u32>,
}

pub(crate) enum Mark {
    /// A form may start on this line.
    Trigger,
    /// It holds a word like `error`.
    Alarm,
}

impl TextLine {
    pub(crate) fn follows_return(&self) -> bool {
        self.follows_return
    }
}

/// The reader's bounded look-ahead.
#[derive(Clone, Default)]
pub(crate) struct Window {
    /// Each line is followed by a line feed, or by a message that was glued to it.
    pub(super) bytes: Vec<u8>,
    pub lines: Vec<TextLine>,
    /// The indices of the lines with an alarming word, until the lines are moved.
    pub alarms: Vec<usize>,
}

/// Ones for a line's bytes, and zeros for those after it.
///
/// Reading on into the next line saves a branch on the length, which cannot be foretold.
#[inline(always)]
fn mask(length: usize) -> &'static [u8] {
    const ONES_THEN_ZEROS: &[u8] = [[0xff; SHORT], [0; SHORT]].as_flattened();
    &ONES_THEN_ZEROS[SHORT.saturating_sub(length)..][..SHORT]
}

impl Window {
    #[inline]
    pub(crate) fn text(&self, index: usize) -> &[u8] {
        let Range { start, end } = self.lines[index].bytes;
        &self.bytes[start as usize..end as usize]
    }

    /// What was taken off before the line.
    fn margin(&self, index: usize) -> &[u8] {
        self.margin_and_start(index, 0)
    }

    /// The line's margin, and so many of its own first bytes.
    #[inline]
    pub(crate) fn margin_and_start(&self, index: usize, length: usize) -> &[u8] {
        let line = &self.lines[index];
        let start = line.bytes.start as usize;
        &self.bytes[start - usize::from(line.margin)..start + length]
    }

    /// Makes the first bytes of a line its margin.
    pub(crate) fn take_margin(&mut self, index: usize, length: u16, rank: Option<u32>) {
        let taken = &self.text(index)[..usize::from(length)];
        let width = taken.iter().filter(|&&byte| byte & 0xc0 != 0x80).count();
        let line = &mut self.lines[index];
        line.bytes.start += u32::from(length);
        line.width -= width as u32;
        line.margin = line.margin.saturating_add(length);
        line.rank = line.rank.or(rank);
    }

    /// The first bytes of a line, filled up with zeros.
    #[inline(always)]
    pub(crate) fn first_bytes(&self, index: usize) -> [u8; FIRST_BYTES] {
        let Range { start, end } = self.lines[index].bytes;
        let (rest, length) = (&self.bytes[start as usize..], (end - start) as usize);
        let mut first_bytes = rest
            .first_chunk()
            .copied()
            .unwrap_or_else(|| std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0)));
        first_bytes
            .iter_mut()
            .zip(mask(length))
            .for_each(|(byte, mask)| *byte &= mask);
        first_bytes
    }

    /// Whether the byte stands in the line from `from` on.
    #[inline(always)]
    pub(crate) fn holds(&self, index: usize, from: usize, wanted: u8) -> bool {
        let Range { start, end } = self.lines[index].bytes;
        let rest = &self.bytes[start as usize + from..];
        let length = (end - start) as usize - from;
        match rest.first_chunk::<SHORT>().filter(|_| length <= SHORT) {
            Some(block) => {
                let inside = block.iter().zip(mask(length));
                inside.fold(false, |found, (byte, mask)| found | (byte & mask == wanted))
            }
            None => memchr::memchr(wanted, &rest[..length]).is_some(),
        }
    }

    /// Marks the lines that hold the places which `search` finds in the text of them all.
    pub(crate) fn mark(&mut self, search: impl FnOnce(&[u8], &mut dyn FnMut(usize, Mark))) {
        let (lines, alarms) = (&mut self.lines, &mut self.alarms);
        search(&self.bytes, &mut |place, mark| {
            let index = lines.partition_point(|line| (line.bytes.end as usize) < place);
            // A message that was glued to a bar starts where that ends.
            let starts_here = |next: &TextLine| next.bytes.start as usize == place;
            let index = index + usize::from(lines.get(index + 1).is_some_and(starts_here));
            match (lines.get_mut(index), mark) {
                (Some(line), Mark::Trigger) => line.is_marked = true,
                (Some(line), Mark::Alarm) if alarms.last() != Some(&index) => {
                    line.is_alarming = true;
                    alarms.push(index);
                }
                _ => {}
            }
        });
    }

    /// Puts a few lines before these, without moving the text. They can no longer be marked.
    pub(crate) fn prepend(&mut self, earlier: &Window) {
        let count = self.lines.len();
        self.copy(earlier, 0);
        let earlier = self.lines.split_off(count);
        self.lines.splice(..0, earlier);
    }

    /// Replaces the lines with those of another window from `first` on.
    pub(crate) fn keep_tail(&mut self, other: &Window, first: usize) {
        self.clear();
        self.copy(other, first);
    }

    fn copy(&mut self, other: &Window, first: usize) {
        (first..other.lines.len()).for_each(|index| self.copy_line(other, index));
    }

    pub(super) fn copy_line(&mut self, other: &Window, index: usize) {
        self.bytes.extend_from_slice(other.margin(index));
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(other.text(index));
        self.lines.push(TextLine {
            bytes: start..self.bytes.len() as u32,
            ..other.lines[index].clone()
        });
        self.bytes.push(b'\n');
    }

    pub(super) fn clear(&mut self) {
        self.bytes.clear();
        self.lines.clear();
        self.alarms.clear();
    }
}
