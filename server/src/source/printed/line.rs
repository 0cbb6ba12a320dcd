//! A line of a log, made ready for matching: without blanks, and with its words told from its values.

use std::io;
use std::ops::Range;
use std::sync::LazyLock;

const LONGEST_LINE: usize = 2_000;
/// What time stamps spell out.
const DATE_WORDS: &str = "Mon Tue Wed Thu Fri Sat Sun Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov \
    Dec UTC AM PM";
const SEVERITIES: &str =
    "trace debug info note notice warn warning error fatal critical abort stop";

/// Programs pad and wrap their output, so blanks are left out of all matching.
pub(super) struct Line {
    text: String,
    pub bytes: Vec<u8>,
    /// For each of `bytes`: its offset in `text`, and what it is part of.
    parts: Vec<(usize, Part)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Word,
    /// A word that may belong to a logger's prefix: `INFO`, `[solver]`, `ValueError:`, `Mar`.
    Label,
    /// An identifier or a number, and punctuation.
    Value,
    Path,
    /// The C library's text for an error number, at the end of someone's message.
    SystemError,
}

impl Line {
    pub(super) fn new(text: &str) -> Self {
        let end = (0..=text.len().min(LONGEST_LINE)).rfind(|&at| text.is_char_boundary(at));
        let text = &text[..end.unwrap_or(0)];
        let mut kinds = vec![Part::Value; text.len()];
        let (mut start, mut brackets) = (0, 0_usize);
        for token in text.split_inclusive(is_separator) {
            let word = token.trim_end_matches(is_separator);
            let is_label = brackets > 0 || token.ends_with(':') || is_label(word);
            if is_word(word) {
                kinds[start..][..word.len()].fill(if is_label { Part::Label } else { Part::Word });
            } else if word.starts_with('/') || word.matches('/').count() > 1 {
                kinds[start..][..word.len()].fill(Part::Path);
            }
            match token.chars().next_back() {
                Some('[') => brackets += 1,
                Some(']') => brackets = brackets.saturating_sub(1),
                _ => {}
            }
            start += token.len();
        }
        for bytes in system_errors(text) {
            kinds[bytes].fill(Part::SystemError);
        }
        let (bytes, parts) = squeezed(text).map(|(at, it)| (it, (at, kinds[at]))).unzip();
        Self {
            text: text.to_owned(),
            bytes,
            parts,
        }
    }

    /// The text of some of `bytes`, with its blanks.
    pub(super) fn text(&self, bytes: Range<usize>) -> &str {
        let offset = |at: usize| self.parts.get(at).map_or(self.text.len(), |part| part.0);
        let text = self.text.get(offset(bytes.start)..offset(bytes.end));
        text.unwrap_or_default().trim()
    }

    /// How many letters of these `bytes` are in parts of that kind.
    pub(super) fn letters(&self, bytes: Range<usize>, kind: Part) -> usize {
        let counts = |&at: &usize| self.parts[at].1 == kind && is_letter(self.bytes[at]);
        bytes.filter(counts).count()
    }

    /// Whether the letters on both sides of this place are of one word.
    pub(super) fn splits_word(&self, at: usize) -> bool {
        let is_inner = |at: usize| self.bytes[at].is_ascii_alphabetic() || self.bytes[at] == b'_';
        (1..self.bytes.len()).contains(&at)
            && is_inner(at - 1)
            && is_inner(at)
            && self.parts[at].0 == self.parts[at - 1].0 + 1
    }
}

/// The bytes that matching compares, each with its offset. Reading a log straightens its quotes.
pub(super) fn squeezed(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let kept = |(_, it): &(usize, char)| !it.is_whitespace() && !it.is_control();
    text.char_indices()
        .filter(kept)
        .flat_map(|(at, character)| {
            let character = match character {
                '\u{2018}' | '\u{2019}' => '\'',
                '\u{201c}' | '\u{201d}' => '"',
                other => other,
            };
            let mut bytes = [0; 4];
            let length = character.encode_utf8(&mut bytes).len();
            (at..).zip(bytes).take(length)
        })
}

/// Counts each character once, and no symbol, box or emoji.
pub(super) fn is_letter(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || matches!(byte, 0xc3..=0xe1 | 0xe3..=0xee)
}

pub(super) fn letters(bytes: &[u8]) -> usize {
    bytes.iter().filter(|byte| is_letter(**byte)).count()
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || "=,:;()[]{}<>\"|".contains(character)
}

fn is_word(token: &str) -> bool {
    let word = token.trim_matches(|it| ".!?*#'`-".contains(it));
    (word.chars()).all(|it| it.is_alphabetic() || it == '-' || it == '\'')
}

fn is_label(word: &str) -> bool {
    DATE_WORDS.split(' ').any(|known| known == word) || is_severity(word)
}

pub(super) fn is_severity(word: &str) -> bool {
    (SEVERITIES.split(' ')).any(|known| known.eq_ignore_ascii_case(word))
}

/// As in `cannot open x: No such file or directory` and `[Errno 2] No such file or directory`.
fn system_errors(text: &str) -> impl Iterator<Item = Range<usize>> {
    const LAST_NUMBER: i32 = 133;
    static TEXTS: LazyLock<Vec<String>> = LazyLock::new(|| {
        let errors = (1..=LAST_NUMBER).map(|it| io::Error::from_raw_os_error(it).to_string());
        let texts = errors.filter_map(|it| Some(it.rsplit_once(" (")?.0.to_owned()));
        texts.collect()
    });
    let starts = [": ", "] ", "("]
        .into_iter()
        .flat_map(|it| text.match_indices(it));
    starts.filter_map(|(at, mark)| {
        let start = at + mark.len();
        let known = TEXTS.iter().find(|it| text[start..].starts_with(*it))?;
        let rest = text[start + known.len()..].trim_start();
        (!rest.starts_with(char::is_alphabetic)).then(|| start..start + known.len())
    })
}
