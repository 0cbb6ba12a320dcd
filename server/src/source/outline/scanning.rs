//! What the scanners of all languages share.

use bstr::ByteSlice;

/// A definition as a scanner meets it.
pub(in crate::source) struct Found<'a> {
    pub(super) scope: &'a [&'a [u8]],
    pub name: &'a [u8],
    /// The offsets of the name and of the definition's last byte.
    pub(super) start: usize,
    pub(super) end: usize,
}

/// Each line with its offset.
pub(super) fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    text.lines_with_terminator().scan(0, |offset, line| {
        let start = std::mem::replace(offset, *offset + line.len());
        Some((start, line))
    })
}

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80
}

pub(super) fn leading_word(text: &[u8]) -> &[u8] {
    let end = text.iter().position(|byte| !is_word_byte(*byte));
    &text[..end.unwrap_or(text.len())]
}
