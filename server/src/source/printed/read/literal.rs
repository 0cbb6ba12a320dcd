//! From a string literal to what it prints: escapes, placeholders and interpolated expressions.

use std::ops::Range;

use super::fortran_lines::GAP;
use super::template::{Piece, Slot};
use super::tokens::{Quoting, bracketed_length, is_word_byte};
use crate::language::Language;

pub(super) fn read(
    language: Language,
    source: &[u8],
    bytes: Range<usize>,
    quoting: Quoting,
    pieces: &mut Vec<Piece>,
) {
    let has_formats = !language.is_fortran();
    let has_dollars = matches!(language, Language::Julia | Language::Shell);
    let mut at = bytes.start;
    while at < bytes.end {
        let rest = &source[at..bytes.end];
        let special = match rest {
            [GAP | b'\r', ..] => Some(1),
            [b'\n', ..] => add(pieces, Piece::LineEnd, 1),
            [b'\\', _, ..] if !quoting.is_raw => escape(rest, at, pieces),
            [b'$', ..] if has_dollars && quoting.interpolates => dollar(rest, at, language, pieces),
            [b'%', b'%', ..] | [b'{', b'{', ..] | [b'}', b'}', ..] if has_formats => {
                push_text(pieces, &rest[..1], at);
                Some(2)
            }
            [b'%', ..] if has_formats => percent(rest, at, pieces),
            [b'{', ..] if has_formats && !has_dollars => braces(rest, at, quoting, pieces),
            _ => None,
        };
        at += special.unwrap_or_else(|| {
            let is_plain = |byte: &&u8| !b"\0\r\n\\$%{}".contains(byte);
            let length = 1 + rest[1..].iter().take_while(is_plain).count();
            push_text(pieces, &rest[..length], at);
            length
        });
    }
}

pub(super) fn push_text(pieces: &mut Vec<Piece>, text: &[u8], at: usize) {
    match pieces.last_mut() {
        Some(Piece::Text(earlier, _)) => earlier.extend_from_slice(text),
        _ => pieces.push(Piece::Text(text.to_vec(), at)),
    }
}

// Each of the following gives the length of what it has read, or `None` where that is plain text.

fn add(pieces: &mut Vec<Piece>, piece: Piece, length: usize) -> Option<usize> {
    pieces.push(piece);
    Some(length)
}

fn escape(text: &[u8], at: usize, pieces: &mut Vec<Piece>) -> Option<usize> {
    const COLOURS: [&[u8]; 6] = [b"033[", b"33[", b"x1b[", b"x1B[", b"e[", b"u001b["];
    if COLOURS.iter().any(|start| text[1..].starts_with(start)) {
        let mut codes = text.iter().enumerate().skip_while(|(_, it)| **it != b'[');
        let end = codes.find(|(_, byte)| byte.is_ascii_alphabetic());
        return Some(end.map_or(text.len(), |(index, _)| index + 1));
    }
    let digits = |most| {
        let digits = text[2..].iter().take(most);
        2 + digits.take_while(|byte| byte.is_ascii_hexdigit()).count()
    };
    let coded = match &text[1..] {
        [b'\r', b'\n', ..] => return Some(3),
        [b'\n' | b'a' | b'b' | b'f' | b'v', ..] => return Some(2),
        [b'n' | b'r', ..] => return add(pieces, Piece::LineEnd, 2),
        [b'u' | b'N', b'{', ..] => 2 + bracketed_length(&text[2..])?,
        [b'x' | b'0'..=b'7', ..] => digits(2),
        [b'u', ..] => digits(4),
        [b'U', ..] => digits(8),
        [b't', ..] => {
            push_text(pieces, b" ", at);
            return Some(2);
        }
        [b'\\' | b'"' | b'\'' | b'$' | b'`' | b'?' | b'%', ..] => {
            push_text(pieces, &text[1..2], at);
            return Some(2);
        }
        _ => return None,
    };
    add(pieces, Piece::Hole(None), coded)
}

fn dollar(text: &[u8], at: usize, language: Language, pieces: &mut Vec<Piece>) -> Option<usize> {
    let (length, inner) = match text.get(1)? {
        b'(' | b'{' => {
            let length = 1 + bracketed_length(&text[1..])?;
            (length, 2..length - 1)
        }
        b'?' | b'@' | b'*' | b'#' | b'$' | b'!' => (2, 1..2),
        _ => {
            let length = 1 + text[1..].iter().take_while(|it| is_word_byte(**it)).count();
            (length > 1).then_some((length, 1..length))?
        }
    };
    let shown = match language {
        Language::Shell => 0..length,
        _ => inner,
    };
    let expression = at + shown.start..at + shown.end;
    add(pieces, Piece::Hole(Some(expression)), length)
}

fn percent(text: &[u8], at: usize, pieces: &mut Vec<Piece>) -> Option<usize> {
    let key = match text.get(1) {
        Some(b'(') => bracketed_length(&text[1..])?,
        _ => 0,
    };
    let span = |from: usize, set: &[u8]| {
        from + (text[from..].iter().take_while(|it| set.contains(it))).count()
    };
    let flags = span(1 + key, b"-+#0123456789.*$'");
    let size = span(flags, b"hlLzj");
    let length = match text.get(size) {
        Some(byte) if b"diouxXeEfFgGaAcspmrvqwtTb".contains(byte) => size + 1,
        // A macro like `PRId64` completes it.
        None => size,
        _ => return None,
    };
    let piece = match key {
        _ if text[..length].iter().any(|byte| b"*$m".contains(byte)) && key == 0 => {
            Piece::Hole(None)
        }
        0 => Piece::Slot(Slot::Next),
        _ => Piece::Hole(Some(at + 2..at + key)),
    };
    add(pieces, piece, length)
}

fn braces(text: &[u8], at: usize, quoting: Quoting, pieces: &mut Vec<Piece>) -> Option<usize> {
    let length = bracketed_length(text)?;
    let inner = &text[1..length - 1];
    let mut end = 0;
    while end < inner.len() && !matches!(inner[end..], [b':', ..] | [b'!', b'r' | b's', ..]) {
        end += bracketed_length(&inner[end..]).unwrap_or(1);
    }
    let name = inner[..end].trim_ascii_end();
    let expression = |name: &[u8]| Piece::Hole(Some(at + 1..at + 1 + name.len()));
    let number = str::from_utf8(name).ok().and_then(|it| it.parse().ok());
    let piece = match (name, number) {
        ([name @ .., b'='], _) if quoting.interpolates => {
            push_text(pieces, &inner[..end], at);
            expression(name)
        }
        _ if quoting.interpolates => expression(name),
        ([], _) => Piece::Slot(Slot::Next),
        (_, Some(number)) => Piece::Slot(Slot::Argument(number)),
        _ if name
            .iter()
            .all(|it| is_word_byte(*it) || b".[]".contains(it)) =>
        {
            expression(name)
        }
        _ => return None,
    };
    add(pieces, piece, length)
}
