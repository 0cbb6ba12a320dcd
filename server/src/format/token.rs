//! The parts of a prefix template: how each is written, and what it matches.

use crate::language::is_source_extension;

const LONGEST_TEXT: usize = 160;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Token {
    Byte(u8),
    Literal(Vec<u8>),
    /// One blank, which an editor may have trimmed from the end of a line.
    Blank,
    Blanks,
    Number(Slot),
    Host,
    /// A host name that no word is taken for.
    Node,
    Name,
    Word,
    Stream,
    Ctime,
    Time,
    Date,
    /// Anything up to this literal, which it includes.
    Until(Vec<u8>),
    /// Nothing, where a character follows that is neither a digit nor a blank.
    Tight,
}

/// Those up to `Tid` index the numbers of `Slots`, so their order matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Slot {
    Task,
    Rank,
    Job,
    Local,
    Group,
    Pid,
    Tid,
    PaddedPid,
    Ignored,
}

pub(super) fn tokens(template: &str) -> Result<Vec<Token>, String> {
    let mut tokens = Vec::new();
    let mut rest = template;
    while !rest.is_empty() {
        let (token, length) = if let Some(field) = rest.strip_prefix('{') {
            let (name, after) = field
                .split_once('}')
                .ok_or("the template has a `{` without a `}`")?;
            if name == "text" {
                let literal = &after[..after.find('{').unwrap_or(after.len())];
                let literal = literal
                    .strip_suffix(' ')
                    .filter(|rest| !rest.is_empty())
                    .unwrap_or(literal);
                if literal.is_empty() {
                    return Err("fixed text must follow `{text}` in a template".into());
                }
                (Token::Until(literal.into()), name.len() + 2 + literal.len())
            } else {
                (field_token(name)?, name.len() + 2)
            }
        } else if rest.starts_with(' ') {
            (Token::Blank, 1)
        } else if rest.starts_with(|first: char| first.is_ascii_punctuation()) {
            // Single marks let templates share their way through the tree.
            (Token::Byte(rest.as_bytes()[0]), 1)
        } else {
            let length = rest.find(['{', ' ']).unwrap_or(rest.len());
            (Token::Literal(rest.as_bytes()[..length].into()), length)
        };
        tokens.push(token);
        rest = &rest[length..];
    }
    if tokens
        .iter()
        .all(|token| matches!(token, Token::Blank | Token::Blanks | Token::Tight))
    {
        return Err("the template is empty".into());
    }
    Ok(tokens)
}

fn field_token(name: &str) -> Result<Token, String> {
    Ok(match name {
        "task" => Token::Number(Slot::Task),
        "rank" => Token::Number(Slot::Rank),
        "local" => Token::Number(Slot::Local),
        "job" => Token::Number(Slot::Job),
        "group" => Token::Number(Slot::Group),
        "pid" => Token::Number(Slot::Pid),
        "pid5" => Token::Number(Slot::PaddedPid),
        "tid" => Token::Number(Slot::Tid),
        "n" => Token::Number(Slot::Ignored),
        "host" => Token::Host,
        "node" => Token::Node,
        "name" => Token::Name,
        "word" => Token::Word,
        "stream" => Token::Stream,
        "ctime" => Token::Ctime,
        "time" => Token::Time,
        "date" => Token::Date,
        "_" => Token::Blanks,
        "tight" => Token::Tight,
        _ => {
            return Err(format!(
                "the template has `{{{name}}}`, which is none of: task, rank, local, job, group, pid, \
                 pid5, tid, n, host, node, name, word, stream, ctime, time, date, text, tight, _"
            ));
        }
    })
}

fn is_name(byte: u8) -> bool {
    const NAME: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0u8;
        while byte < 128 {
            table[byte as usize] =
                byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'_');
            byte += 1;
        }
        table
    };
    NAME[usize::from(byte)]
}

#[inline]
fn run(text: &[u8], belongs: impl Fn(u8) -> bool) -> usize {
    text.iter()
        .position(|&byte| !belongs(byte))
        .unwrap_or(text.len())
}

/// Whether the text starts in this shape, where `9` is a digit and `a` any letter.
fn has_shape(text: &[u8], shape: &[u8]) -> bool {
    let fits = |(&wanted, byte): (&u8, &u8)| match wanted {
        b'9' => byte.is_ascii_digit(),
        b'a' => byte.is_ascii_alphabetic(),
        _ => wanted == *byte,
    };
    text.len() >= shape.len() && shape.iter().zip(text).all(fits)
}

impl Token {
    pub(super) fn seeks_tab(&self) -> bool {
        matches!(self, Self::Until(literal) if literal[0] == b'\t')
    }

    /// How many bytes it may look at although it does not match.
    ///
    /// Where the value of a digit decides, that counts as very many.
    pub(super) fn examined(&self, text: &[u8]) -> usize {
        let is_alike = |(a, b): (&u8, &u8)| a == b || (a.is_ascii_digit() && b.is_ascii_digit());
        match self {
            Self::Until(_) => LONGEST_TEXT,
            Self::Literal(literal)
                if literal.iter().any(u8::is_ascii_digit)
                    && literal.iter().zip(text).all(is_alike) =>
            {
                LONGEST_TEXT
            }
            Self::Literal(literal) => literal.len(),
            Self::Ctime => 24,
            Self::Time | Self::Date | Self::Stream => 10,
            Self::Node | Self::Number(_) => run(text, is_name) + 1,
            _ => 0,
        }
    }

    pub(super) fn may_start(&self, next: Option<u8>) -> bool {
        let Some(byte) = next else {
            return matches!(self, Self::Blank | Self::Blanks);
        };
        match self {
            Self::Byte(wanted) => byte == *wanted,
            Self::Literal(literal) => literal.first() == Some(&byte),
            Self::Blank => byte == b' ' || byte == b'\t',
            Self::Number(_) | Self::Time | Self::Date => byte.is_ascii_digit(),
            Self::Host | Self::Node | Self::Name => byte.is_ascii_alphanumeric(),
            Self::Word => byte.is_ascii_alphabetic(),
            Self::Stream => byte == b's',
            Self::Ctime => b"MTWFS".contains(&byte),
            Self::Tight => !byte.is_ascii_digit() && !byte.is_ascii_whitespace(),
            Self::Blanks | Self::Until(_) => true,
        }
    }

    /// Where it ends, given that it may start with the byte at `at`.
    #[inline]
    pub(super) fn end(&self, line: &[u8], at: usize) -> Option<usize> {
        Some(at + self.length(&line[at..])?)
    }

    #[inline]
    fn length(&self, text: &[u8]) -> Option<usize> {
        match self {
            Self::Byte(_) => Some(1),
            Self::Blank => Some(text.len().min(1)),
            Self::Tight => Some(0),
            Self::Blanks => Some(run(text, |byte| byte == b' ' || byte == b'\t')),
            Self::Literal(literal) => {
                let same =
                    text.len() >= literal.len() && literal.iter().zip(text).all(|(a, b)| a == b);
                same.then_some(literal.len())
            }
            Self::Number(slot) => {
                let shortest = if *slot == Slot::PaddedPid { 5 } else { 1 };
                let longest = if *slot == Slot::Ignored { 20 } else { 9 };
                Some(run(text, |byte| byte.is_ascii_digit()))
                    .filter(|length| (shortest..=longest).contains(length))
            }
            Self::Host | Self::Name => Some(run(text, is_name)),
            Self::Node => Some(run(text, is_name)).filter(|&length| is_node(&text[..length])),
            Self::Word => Some(run(text, |byte| byte.is_ascii_alphabetic() || byte == b'_')),
            Self::Stream => match text {
                [b's', b't', b'd', b'o', b'u', b't', ..]
                | [b's', b't', b'd', b'e', b'r', b'r', ..] => Some(6),
                _ => text.starts_with(b"stddiag").then_some(7),
            },
            Self::Ctime
                if text
                    .get(13)
                    .is_none_or(|byte| !matches!(byte, b':' | b'0'..=b'9')) =>
            {
                None
            }
            Self::Ctime => {
                let shapes: [&[u8]; 3] = [
                    b"aaa aaa 99 99:99:99 9999",
                    b"aaa aaa  9 99:99:99 9999",
                    b"aaa aaa 9 99:99:99 9999",
                ];
                shapes
                    .iter()
                    .find(|shape| has_shape(text, shape))
                    .map(|shape| shape.len())
            }
            Self::Time => has_shape(text, b"99:99:99").then(|| {
                run(text, |byte| {
                    byte.is_ascii_digit() || b":.,Z+-".contains(&byte)
                })
            }),
            Self::Date => has_shape(text, b"9999-99-99").then_some(10),
            Self::Until(literal) => {
                let text = &text[..text.len().min(LONGEST_TEXT)];
                let mut starts = memchr::memchr_iter(literal[0], text);
                starts
                    .find(|&start| text[start..].starts_with(literal))
                    .map(|start| start + literal.len())
            }
        }
    }
}

fn is_node(name: &[u8]) -> bool {
    if !name.iter().any(u8::is_ascii_digit) {
        return name == b"localhost";
    }
    if name[0].is_ascii_digit() {
        return name.iter().all(|byte| b"0123456789.".contains(byte))
            && name.split(|&byte| byte == b'.').count() == 4;
    }
    memchr::memrchr(b'.', name).is_none_or(|dot| !is_source_extension(&name[dot + 1..]))
}
