//! Cuts chunks of bytes into clean lines, and hands them out a window at a time.
//!
//! Windows depend on the text alone, not on how it was cut into chunks.

use super::clean::{clean, looks_binary, plain_lines};
use super::{LineNumber, TextLine, Window, bars, records};

/// Of a longer line, the start and the end are kept: a crash can follow a line of dots.
pub(crate) const LONGEST_LINE: usize = 256 << 10;
const WINDOW_LINES: usize = 1024;
const WINDOW_BYTES: usize = 1 << 20;
/// Small enough to stay in the fastest cache while it is checked, cut and copied.
const LONGEST_RUN: usize = 8 << 10;
const SNIFFED: usize = 4096;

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
    pub first_overlong: Option<LineNumber>,
}

impl Lines {
    /// `take` is given each full window, and may swap it for another, whose memory is used again.
    pub(crate) fn feed(&mut self, mut bytes: &[u8], mut take: impl FnMut(&mut Window)) {
        let wanted = SNIFFED.saturating_sub(self.head.len()).min(bytes.len());
        self.head.extend_from_slice(&bytes[..wanted]);
        loop {
            bytes = &bytes[self.push_plain_lines(bytes)..];
            if !self.is_full() {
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

    fn unpack(&mut self) {
        records::unpack(&mut self.window);
        bars::cut_off(&mut self.window);
    }

    pub(crate) fn count(&self) -> LineNumber {
        self.complete
    }

    pub(crate) fn is_binary(&self) -> bool {
        looks_binary(&self.head)
    }

    fn is_full(&self) -> bool {
        self.window.lines.len() >= WINDOW_LINES || self.window.bytes.len() >= WINDOW_BYTES
    }

    /// Takes a run of lines that need no cleaning with one copy, and returns its length.
    fn push_plain_lines(&mut self, bytes: &[u8]) -> usize {
        if self.partial_length > 0 || self.column > 0 || self.follows_odd {
            return 0;
        }
        let run = plain_lines(&bytes[..bytes.len().min(LONGEST_RUN)]);
        let (base, mut start) = (self.window.bytes.len(), 0);
        for end in memchr::memchr_iter(b'\n', run) {
            let width = (end - start) as u32;
            self.complete = self.complete.saturating_add(1);
            self.window.lines.push(TextLine {
                bytes: (base + start) as u32..(base + end) as u32,
                number: self.complete,
                columns: 0..width,
                width,
                has_tab: false,
                is_marked: false,
                margin: 0,
                rank: None,
            });
            start = end + 1;
            if self.window.lines.len() >= WINDOW_LINES || base + start >= WINDOW_BYTES {
                break;
            }
        }
        self.window.bytes.extend_from_slice(&run[..start]);
        start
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
        self.partial
            .drain(LONGEST_LINE / 2..self.partial.len() - LONGEST_LINE / 2);
        self.first_overlong
            .get_or_insert(self.complete.saturating_add(1));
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

    fn push(&mut self, bytes: &[u8], length: usize, ends_line: bool) {
        let end_column = self
            .column
            .saturating_add(u32::try_from(length).unwrap_or(u32::MAX));
        if !bytes.is_empty() || (ends_line && !self.yielded) {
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
