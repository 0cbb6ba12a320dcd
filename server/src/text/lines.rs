//! Cuts chunks of bytes into clean lines, and hands them out a window at a time.
//!
//! Windows depend on the text alone, not on how it was cut into chunks.

use std::ops::Range;

use bstr::ByteSlice;

use super::clean::{LONGEST_RUN, clean, looks_binary, plain_line_ends};
use super::{LineNumber, TextLine, Window, bars, records};

/// Of a longer line, the start and the end are kept: a crash can follow a line of dots.
pub(crate) const LONGEST_LINE: usize = 256 << 10;
/// A window ends after each line whose number is a multiple of this, and earlier if it is too big.
pub(crate) const WINDOW_LINES: LineNumber = 1024;
const WINDOW_PARTS: usize = 2048;
const USUAL_WINDOW_BYTES: usize = 100 << 10;
const WINDOW_BYTES: usize = 1 << 20;
const SNIFFED: usize = 4096;
/// A file system leaves NULs for output that it lost. So many part a line, since a label may follow.
const SHORTEST_HOLE: usize = 8;
/// Fewer may be the padding of a Fortran string, after which the same writer goes on.
const SURE_HOLE: usize = 1024;

#[derive(Clone, Default)]
pub(crate) struct Lines {
    window: Window,
    /// The start of a line that the last chunk did not end, and how long it really is.
    partial: Vec<u8>,
    partial_length: usize,
    /// Where the next part starts in its line, and whether the line has yielded a part.
    column: u32,
    yielded: bool,
    complete: LineNumber,
    head: Vec<u8>,
    /// The last line was more than printable ASCII and a line feed, so the next most likely is too.
    follows_odd: bool,
    /// The next part follows a hole, so its writer is open.
    follows_hole: bool,
    /// The line whose last part so far is a hole, or a bar that is not full.
    unfinished: Option<LineNumber>,
    pub first_overlong: Option<LineNumber>,
    pub first_hole: Option<LineNumber>,
}

impl Lines {
    /// `take` is given each full window, and may swap it for another, whose memory is used again.
    pub(crate) fn feed(&mut self, mut bytes: &[u8], mut take: impl FnMut(&mut Window)) {
        // Growing by doubling would copy most lines twice.
        self.window.bytes.reserve(
            bytes
                .len()
                .min(USUAL_WINDOW_BYTES)
                .saturating_sub(self.window.bytes.len()),
        );
        (self.window.lines).reserve(
            (bytes.len() / 16)
                .min(WINDOW_PARTS)
                .saturating_sub(self.window.lines.len()),
        );
        let wanted = SNIFFED.saturating_sub(self.head.len()).min(bytes.len());
        self.head.extend_from_slice(&bytes[..wanted]);
        let mut ends = None;
        loop {
            let plain = self.push_plain_lines(bytes, &mut ends);
            bytes = &bytes[plain..];
            if plain == 0 {
                let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) else {
                    return self.hold(bytes);
                };
                self.end_part(&bytes[..end], bytes[end] == b'\n');
                bytes = &bytes[end + 1..];
            }
            if self.is_full() {
                self.unpack();
                take(&mut self.window);
                self.window.clear();
            }
        }
    }

    /// The last window, with a last line that has no line end.
    pub(crate) fn finish(&mut self) -> Window {
        if self.partial_length > 0 || self.column > 0 {
            self.end_part(&[], true);
        }
        self.unpack();
        std::mem::take(&mut self.window)
    }

    /// Goes on as if so many lines had been fed. The last window must just have ended.
    pub(crate) fn go_on_after(&mut self, number: LineNumber) {
        self.complete = number;
    }

    /// One window of whole lines from anywhere in a file, each with its number and without line feed.
    pub(crate) fn window_of<'a>(chosen: impl Iterator<Item = (LineNumber, &'a [u8])>) -> Window {
        let mut lines = Self::default();
        for (number, line) in chosen {
            lines.complete = number.saturating_sub(1);
            let mut start = 0;
            for end in memchr::memchr_iter(b'\r', line).chain([line.len()]) {
                lines.push(&line[start..end], end - start, end == line.len());
                start = end + 1;
            }
        }
        lines.finish()
    }

    fn unpack(&mut self) {
        records::unpack(&mut self.window);
        bars::cut_off(&mut self.window);
    }

    pub(crate) fn count(&self) -> LineNumber {
        self.complete
    }

    /// Whether the last line shows that more was under way.
    pub(crate) fn is_cut_off(&self) -> bool {
        self.unfinished == Some(self.complete)
    }

    pub(crate) fn is_binary(&self) -> bool {
        looks_binary(&self.head)
    }

    fn is_full(&self) -> bool {
        let Window { lines, bytes, .. } = &self.window;
        let is_at_end = self.complete.is_multiple_of(WINDOW_LINES) && self.column == 0;
        (is_at_end && !lines.is_empty())
            || lines.len() >= WINDOW_PARTS
            || bytes.len() >= WINDOW_BYTES
    }

    /// Takes a run of lines that need no cleaning with one copy, and returns its length.
    fn push_plain_lines(
        &mut self,
        bytes: &[u8],
        ends: &mut Option<[u16; LONGEST_RUN + 4]>,
    ) -> usize {
        if self.partial_length > 0 || self.column > 0 || self.follows_odd {
            return 0;
        }
        // Clearing it for each chunk of an endless line would cost as much as reading that.
        let ends = ends.get_or_insert_with(|| [0; _]);
        let room = (WINDOW_LINES - self.complete % WINDOW_LINES) as usize;
        let room = room.min(WINDOW_PARTS.saturating_sub(self.window.lines.len()));
        // A line that makes the window too big is left to end it.
        let bytes = &bytes[..bytes
            .len()
            .min(WINDOW_BYTES.saturating_sub(self.window.bytes.len() + 1))];
        let count = plain_line_ends(bytes, ends).min(room);
        let (base, mut start, mut number) = (self.window.bytes.len() as u32, 0, self.complete);
        self.window.lines.extend(ends[..count].iter().map(|&end| {
            let end = u32::from(end);
            let first = std::mem::replace(&mut start, end + 1);
            number = number.saturating_add(1);
            TextLine {
                bytes: base + first..base + end,
                number,
                columns: 0..end - first,
                width: end - first,
                has_tab: false,
                is_marked: false,
                is_alarming: false,
                follows_return: false,
                margin: 0,
                rank: None,
            }
        }));
        self.complete = number;
        self.window
            .bytes
            .extend_from_slice(&bytes[..start as usize]);
        start as usize
    }

    fn hold(&mut self, bytes: &[u8]) {
        self.partial_length += bytes.len();
        for block in bytes.chunks(LONGEST_LINE) {
            self.partial.extend_from_slice(block);
            if self.partial.len() > 2 * LONGEST_LINE {
                self.drop_middle();
            }
        }
    }

    fn drop_middle(&mut self) {
        let middle = LONGEST_LINE / 2..self.partial.len() - LONGEST_LINE / 2;
        if self.partial.drain(middle).any(|byte| byte != 0) {
            (self.first_overlong).get_or_insert(self.complete.saturating_add(1));
        }
    }

    fn end_part(&mut self, bytes: &[u8], ends_line: bool) {
        if self.partial_length == 0 && bytes.len() <= LONGEST_LINE {
            return self.push(bytes, bytes.len(), ends_line);
        }
        self.hold(bytes);
        if self.partial.len() > LONGEST_LINE {
            self.drop_middle();
        }
        let (partial, length) = (
            std::mem::take(&mut self.partial),
            std::mem::take(&mut self.partial_length),
        );
        self.push(&partial, length, ends_line);
    }

    /// `length` is how long the text was before its middle was dropped.
    fn push(&mut self, mut bytes: &[u8], mut length: usize, ends_line: bool) {
        while let Some(hole) = hole_in(bytes) {
            let end_column = self.column.saturating_add(narrow(length));
            let (is_sure, is_first) =
                (hole.len() >= SURE_HOLE, self.column == 0 && hole.start == 0);
            self.push_part(&bytes[..hole.start], hole.start, false);
            (bytes, length) = (&bytes[hole.end..], bytes.len() - hole.end);
            (self.column, self.follows_hole) = (
                end_column - narrow(length).min(end_column),
                is_sure || is_first,
            );
            if is_sure {
                self.unfinished = Some(self.complete.saturating_add(1));
                self.first_hole
                    .get_or_insert(self.complete.saturating_add(1));
            }
        }
        self.push_part(bytes, length, ends_line);
    }

    fn push_part(&mut self, bytes: &[u8], length: usize, ends_line: bool) {
        let follows_return = self.column > 0 && !std::mem::take(&mut self.follows_hole);
        let end_column = self.column.saturating_add(narrow(length));
        let is_bar = bars::is_bar(bytes);
        if !bytes.is_empty() {
            self.unfinished =
                (is_bar && !bars::is_full(bytes)).then(|| self.complete.saturating_add(1));
        }
        // A bar redraws itself thousands of times in one line, and says nothing.
        let is_redrawn = follows_return && (self.yielded || !ends_line) && is_bar;
        if (!bytes.is_empty() && !is_redrawn) || (ends_line && !self.yielded) {
            let out = &mut self.window.bytes;
            let start = out.len() as u32;
            let (width, has_tab) = clean(bytes, out);
            self.follows_odd = has_tab || width != bytes.len() || !ends_line;
            self.window.lines.push(TextLine {
                bytes: start..out.len() as u32,
                number: self.complete.saturating_add(1),
                columns: if bytes.is_empty() {
                    0..0
                } else {
                    self.column..end_column
                },
                width: width as u32,
                has_tab,
                is_marked: false,
                is_alarming: false,
                follows_return: follows_return && !bytes.is_empty(),
                margin: 0,
                rank: None,
            });
            self.window.bytes.push(b'\n');
            self.yielded = true;
        }
        if ends_line {
            self.complete = self.complete.saturating_add(1);
            (self.column, self.yielded) = (0, false);
        } else {
            self.column = end_column.saturating_add(1);
        }
    }
}

fn narrow(length: usize) -> u32 {
    u32::try_from(length).unwrap_or(u32::MAX)
}

fn hole_in(text: &[u8]) -> Option<Range<usize>> {
    let first = memchr::memchr(0, text)?;
    let start = first + text[first..].find([0; SHORTEST_HOLE])?;
    let length = text[start..].iter().take_while(|&&byte| byte == 0).count();
    Some(start..start + length)
}

/// The length of so many whole lines at the start of the text, if it has them.
pub(crate) fn length_of_lines(text: &[u8], mut count: usize) -> Option<usize> {
    // Counting line feeds is far faster than finding each.
    const BLOCK: usize = 1024;
    let mut start = 0;
    while count > 0 {
        let block = text[start..].chunks(BLOCK).next()?;
        let ends = || memchr::memchr_iter(b'\n', block);
        let here = if count > 16 { ends().count() } else { 0 };
        if here == 0 || here >= count {
            return memchr::memchr_iter(b'\n', &text[start..])
                .nth(count - 1)
                .map(|end| start + end + 1);
        }
        (start, count) = (start + block.len(), count - here);
    }
    Some(start)
}
