//! Cuts a line into words and values.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a [u8],
    /// In bytes.
    pub start: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    /// Part of the message itself. So is the number after `errno`.
    Word,
    /// `12`, `-1.5e-3`, `40%`, `0x7f00` or `nan`.
    Number,
    /// It has a slash.
    Path,
    /// A host, a device or a numbered file: `cn0412`, `mlx5_0`, `mesh.h5`.
    Name,
}

impl Token<'_> {
    pub(crate) fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub(crate) fn is_nan(&self) -> bool {
        is_nan(self.text)
    }
}

const INSIDE: u8 = 1;
const ALPHANUMERIC: u8 = 2;
const DIGIT: u8 = 4;
const SLASH: u8 = 8;

const CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([0; 256], 0);
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'0'..=b'9' => INSIDE | ALPHANUMERIC | DIGIT,
            // The bytes from 0xe2 on are left to drawn boxes and bars.
            b'a'..=b'z' | b'A'..=b'Z' | 0xc3..=0xe1 | 0xe3.. => INSIDE | ALPHANUMERIC,
            b'/' => INSIDE | SLASH,
            b'_' | b'.' | b'-' | b'%' | 0x80..=0xbf => INSIDE,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

/// Punctuation is passed over.
pub(crate) fn tokens(line: &[u8]) -> impl Iterator<Item = Token<'_>> {
    let class = |at: usize| line.get(at).map_or(0, |&byte| CLASSES[usize::from(byte)]);
    let (mut at, mut before): (usize, [&[u8]; 2]) = (0, [b""; 2]);
    std::iter::from_fn(move || {
        loop {
            let rest = line.get(at..)?;
            let starts = |&byte: &u8| CLASSES[usize::from(byte)] != 0 && byte & 0xc0 != 0x80;
            let start = at + rest.iter().position(starts)?;
            let mut seen = 0;
            at = start;
            while class(at) != 0 {
                seen |= class(at);
                at += 1;
            }
            if seen & ALPHANUMERIC == 0 {
                continue;
            }
            let mut text = &line[start..at];
            while let [rest @ .., b'.' | b'-'] = text {
                text = rest;
            }
            let kind = kind_of(text, seen, before);
            before = [text, before[0]];
            return Some(Token { kind, text, start });
        }
    })
}

/// `before` holds the two tokens before it, the nearer first.
fn kind_of(text: &[u8], seen: u8, before: [&[u8]; 2]) -> TokenKind {
    if seen & SLASH != 0 {
        return TokenKind::Path;
    }
    if seen & DIGIT == 0 {
        return match before {
            _ if is_nan(text) => TokenKind::Number,
            [b"node" | b"host", b"on"] => TokenKind::Name,
            _ => TokenKind::Word,
        };
    }
    match text {
        _ if before[0] == b"errno" => TokenKind::Word,
        [b'0'..=b'9', ..] | [b'-' | b'.', b'0'..=b'9' | b'.', ..] => TokenKind::Number,
        _ => TokenKind::Name,
    }
}

fn is_nan(text: &[u8]) -> bool {
    (text.strip_prefix(b"-").unwrap_or(text)).eq_ignore_ascii_case(b"nan")
}
