//! Makes each Fortran statement one line, and keeps every byte at its offset.

use super::tokens::{directive_end, line_end};

/// Stands for what is not code: comments, continuation marks and the line ends between them.
pub(super) const GAP: u8 = 0;

const MARK_COLUMN: usize = 5;
const CODE_COLUMNS: usize = 72;
const CARD_COLUMNS: usize = 80;

pub(super) fn join(source: &[u8], is_fixed_form: bool) -> Vec<u8> {
    let mut joined = vec![GAP; source.len()];
    let (mut at, mut quote, mut is_continued) = (0, None, false);
    while at < source.len() {
        let (start, end) = (at, line_end(source, at));
        let line = source[start..end].trim_ascii_end();
        let indent = line.len() - line.trim_ascii_start().len();
        at = end + 1;
        let mark = is_fixed_form.then(|| continuation_mark(line)).flatten();
        let first = match (&line[indent..], mark) {
            _ if is_fixed_form && matches!(line, [b'c' | b'C' | b'*' | b'!', ..]) => continue,
            (_, Some(mark)) => mark + 1,
            ([] | [b'!', ..], _) => continue,
            ([b'#', ..], _) => {
                at = directive_end(source, start) + 1;
                continue;
            }
            ([b'&', ..], _) => indent + 1,
            _ => 0,
        };
        if !is_continued && mark.is_none() {
            quote = None;
            if let Some(before) = start.checked_sub(1) {
                joined[before] = b'\n';
            }
        }
        let last = match is_fixed_form && has_card_number(line) {
            true => CODE_COLUMNS,
            false => line.len(),
        };
        let code = without_comment(&line[first..last], &mut quote);
        is_continued = code.ends_with(b"&");
        let code = &code[..code.len() - usize::from(is_continued)];
        joined[start + first..][..code.len()].copy_from_slice(code);
    }
    joined
}

fn continuation_mark(line: &[u8]) -> Option<usize> {
    match line {
        [b'\t', b'1'..=b'9', ..] => Some(1),
        [b' ', b' ', b' ', b' ', b' ', mark, ..] if !b" \t0".contains(mark) => Some(MARK_COLUMN),
        _ => None,
    }
}

/// Many compilers read past column 72, so only what looks like a punched card's number is cut.
fn has_card_number(line: &[u8]) -> bool {
    let is_tag = |byte: &u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || *byte == b' ';
    line.len() == CARD_COLUMNS
        && line[CODE_COLUMNS..].iter().all(is_tag)
        && line[CARD_COLUMNS - 2..].iter().all(u8::is_ascii_digit)
}

/// `quote` is that of the literal which is open, before the line and after it.
fn without_comment<'a>(line: &'a [u8], quote: &mut Option<u8>) -> &'a [u8] {
    for index in memchr::memchr3_iter(b'!', b'"', b'\'', line) {
        match (*quote, line[index]) {
            (None, b'!') => return line[..index].trim_ascii_end(),
            (None, opening) => *quote = Some(opening),
            (Some(open), byte) if open == byte => *quote = None,
            _ => {}
        }
    }
    line
}
