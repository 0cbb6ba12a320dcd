//! The text of an open document, and the one place where columns are converted.

use std::io::{self, Read};
use std::ops;

use lsp_types::{Position, Range, TextDocumentContentChangeEvent};
use ropey::{Rope, RopeSlice};

/// Text is looked for only this far into a line.
const LONGEST_SEARCH: usize = 16 * 1024;
const BLOCK: usize = 128 * 1024;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Encoding {
    Utf8,
    #[default]
    Utf16,
}

/// Cheap to clone. Lines count from 0, as in the protocol.
#[derive(Clone)]
pub(super) struct Buffer {
    rope: Rope,
    /// Where a lone CR ends a line, `rope` has an LF in its place, and this is the text as it was sent.
    as_sent: Option<Rope>,
    encoding: Encoding,
}

impl Buffer {
    pub(super) fn new(text: &str, encoding: Encoding) -> Self {
        Self {
            rope: Rope::from_str(text),
            as_sent: None,
            encoding,
        }
    }

    /// From now on a lone CR ends a line, as the protocol says.
    pub(super) fn with_returns_as_line_ends(mut self) -> Self {
        self.as_sent = Some(self.rope.clone());
        if self.rope.chunks().any(|chunk| chunk.contains('\r')) {
            self.mend_returns(0..self.rope.len_chars());
        }
        self
    }

    pub(super) fn edited(&self, changes: &[TextDocumentContentChangeEvent]) -> Self {
        let mut buffer = self.clone();
        changes.iter().for_each(|change| buffer.apply(change));
        buffer
    }

    fn apply(&mut self, change: &TextDocumentContentChangeEvent) {
        let (start, end) = match change.range {
            Some(range) => (self.char_at(range.start), self.char_at(range.end)),
            None => (0, self.rope.len_chars()),
        };
        let (start, end) = (start.min(end), start.max(end));
        for rope in [&mut self.rope].into_iter().chain(&mut self.as_sent) {
            rope.remove(start..end);
            rope.insert(start, &change.text);
        }
        // An edit can also part the CR before it from an LF, or bring it one.
        self.mend_returns(start.saturating_sub(1)..start + change.text.chars().count());
    }

    fn mend_returns(&mut self, chars: ops::Range<usize>) {
        let Some(as_sent) = &self.as_sent else {
            return;
        };
        let mut sent = as_sent.chars_at(chars.start).peekable();
        for at in chars {
            if sent.next() != Some('\r') {
                continue;
            }
            let wanted = if sent.peek() == Some(&'\n') {
                '\r'
            } else {
                '\n'
            };
            if self.rope.char(at) != wanted {
                self.rope.remove(at..=at);
                self.rope.insert_char(at, wanted);
            }
        }
    }

    pub(super) fn len(&self) -> usize {
        self.rope.len_bytes()
    }

    /// Not counting the empty line after a final line end.
    pub(super) fn lines(&self) -> u32 {
        let last = self.rope.len_lines() - 1;
        (last + usize::from(self.rope.line(last).len_bytes() > 0)) as u32
    }

    /// The byte at which the last line starts.
    pub(super) fn last_line_start(&self) -> usize {
        let last = self.lines().saturating_sub(1);
        self.rope.line_to_byte(last as usize)
    }

    /// Hands out a range of bytes in blocks, which read faster than the rope's small chunks.
    pub(super) fn feed(&self, bytes: ops::Range<usize>, mut take: impl FnMut(&[u8])) {
        let mut block = vec![0; bytes.len().min(BLOCK)];
        for start in bytes.clone().step_by(BLOCK) {
            let block = &mut block[..BLOCK.min(bytes.end - start)];
            copy_out(&self.rope, start, block);
            take(block);
        }
    }

    pub(super) fn reader(&self) -> impl Read + Send + use<> {
        RopeReader {
            rope: self.rope.clone(),
            at: 0,
        }
    }

    pub(super) fn starts_like(&self, other: &Buffer, bytes: usize) -> bool {
        let start = self.rope.get_byte_slice(..bytes);
        start.is_some() && start == other.rope.get_byte_slice(..bytes)
    }

    pub(super) fn same_text(&self, other: &Buffer) -> bool {
        self.rope.is_instance(&other.rope) || self.rope == other.rope
    }

    /// A line without its line end, cut to a length that is cheap to search.
    pub(super) fn text(&self, line: u32) -> String {
        let content = self.content(line);
        let end = content.len_chars().min(LONGEST_SEARCH);
        content.slice(..end).into()
    }

    pub(super) fn position(&self, line: u32, byte: usize) -> Position {
        let content = self.content(line);
        let chars = content.byte_to_char(byte.min(content.len_bytes()));
        let column = match self.encoding {
            Encoding::Utf8 => content.char_to_byte(chars),
            Encoding::Utf16 => content.char_to_utf16_cu(chars),
        };
        Position::new(line, column as u32)
    }

    /// The byte column of a position in its line.
    pub(super) fn byte_column(&self, position: Position) -> usize {
        let line = (position.line as usize).min(self.rope.len_lines());
        self.rope.char_to_byte(self.char_at(position)) - self.rope.line_to_byte(line)
    }

    pub(super) fn range(&self, line: u32, bytes: ops::Range<usize>) -> Range {
        Range::new(
            self.position(line, bytes.start),
            self.position(line, bytes.end),
        )
    }

    pub(super) fn line_end(&self, line: u32) -> Position {
        self.position(line, usize::MAX)
    }

    pub(super) fn whole_lines(&self, first: u32, last: u32) -> Range {
        Range::new(Position::new(first, 0), self.line_end(last))
    }

    fn content(&self, line: u32) -> RopeSlice<'_> {
        let text = self.rope.get_line(line as usize).unwrap_or("".into());
        without_last(without_last(text, '\n'), '\r')
    }

    /// A position past the end of its line or of the text stands for that end.
    fn char_at(&self, position: Position) -> usize {
        let Some(text) = self.rope.get_line(position.line as usize) else {
            return self.rope.len_chars();
        };
        // Neovim shows a CR before the LF as text, and counts columns after it.
        let text = without_last(text, '\n');
        let column = position.character as usize;
        let chars = match self.encoding {
            Encoding::Utf8 => text.try_byte_to_char(column),
            Encoding::Utf16 => text.try_utf16_cu_to_char(column),
        };
        let chars = chars.unwrap_or_else(|_| self.content(position.line).len_chars());
        self.rope.line_to_char(position.line as usize) + chars
    }
}

fn without_last(text: RopeSlice<'_>, unwanted: char) -> RopeSlice<'_> {
    match text.len_chars().checked_sub(1) {
        Some(last) if text.char(last) == unwanted => text.slice(..last),
        _ => text,
    }
}

struct RopeReader {
    rope: Rope,
    at: usize,
}

impl Read for RopeReader {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let filled = copy_out(&self.rope, self.at, into);
        self.at += filled;
        Ok(filled)
    }
}

/// Returns how many bytes there were to copy.
fn copy_out(rope: &Rope, from: usize, into: &mut [u8]) -> usize {
    let (chunks, start, ..) = rope.chunks_at_byte(from);
    let (mut skip, mut filled) = (from - start, 0);
    for chunk in chunks {
        let bytes = &chunk.as_bytes()[std::mem::take(&mut skip)..];
        let count = bytes.len().min(into.len() - filled);
        into[filled..filled + count].copy_from_slice(&bytes[..count]);
        filled += count;
        if filled == into.len() {
            break;
        }
    }
    filled
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(text: &str, encoding: Encoding, [a, b, c, d]: [u32; 4]) -> String {
        let mut buffer = Buffer::new(text, encoding);
        buffer.apply(&TextDocumentContentChangeEvent {
            range: Some(Range::new(Position::new(a, b), Position::new(c, d))),
            range_length: None,
            text: "_".into(),
        });
        io::read_to_string(buffer.reader()).unwrap()
    }

    #[test]
    fn edits_count_columns_in_the_agreed_encoding() {
        assert_eq!(edited("😀é!", Encoding::Utf16, [0, 2, 0, 3]), "😀_!");
        assert_eq!(edited("😀é!", Encoding::Utf8, [0, 4, 0, 6]), "😀_!");
    }

    #[test]
    fn only_a_line_feed_ends_a_line() {
        let edited = edited("a\rb\u{c}c\u{2028}\nd", Encoding::Utf16, [1, 0, 1, 1]);
        assert_eq!(edited, "a\rb\u{c}c\u{2028}\n_");
    }

    #[test]
    fn impossible_ranges_are_brought_inside() {
        assert_eq!(edited("a\r\nb", Encoding::Utf16, [0, 9, 0, 9]), "a_\r\nb");
        assert_eq!(edited("a\nb", Encoding::Utf16, [7, 0, 8, 0]), "a\nb_");
        assert_eq!(edited("abc", Encoding::Utf16, [0, 2, 0, 1]), "a_c");
        assert_eq!(edited("😀", Encoding::Utf8, [0, 1, 0, 2]), "_😀");
    }

    #[test]
    fn the_reader_gives_back_a_text_of_many_chunks() {
        let text = "é😀 line\n".repeat(5_000);
        let read = io::read_to_string(Buffer::new(&text, Encoding::Utf8).reader());
        assert_eq!(read.unwrap(), text);
    }
}
