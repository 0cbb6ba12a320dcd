//! Cuts a line into the words that the vocabulary's phrases are made of.

use std::ops::Range;

use super::vocabulary::{Meaning, VOCABULARY};
use crate::mask::{self, TokenKind};

/// A word in lower case, `#` or `0` for a number, or nothing for a path.
pub(super) struct Word {
    pub key: Range<usize>,
    pub at: Range<usize>,
    pub kind: TokenKind,
}

/// Returns the text that the words' keys point into, too.
pub(super) fn words(line: &str) -> (String, Vec<Word>) {
    let (mut lower, mut words) = (String::with_capacity(line.len()), Vec::new());
    let mut push = |at: Range<usize>, kind| {
        let (start, text) = (lower.len(), &line[at.clone()]);
        match kind {
            TokenKind::Number if text.ends_with(['n', 'N']) => lower.push_str("nan"),
            TokenKind::Number if text == "0" => lower.push('0'),
            TokenKind::Number => lower.push('#'),
            _ => lower.extend(text.chars().map(|it| it.to_ascii_lowercase())),
        }
        let key = start..lower.len();
        words.push(Word { key, at, kind });
    };
    for token in mask::tokens(line.as_bytes()) {
        let Some(text) = line.get(token.start..token.end()) else {
            continue;
        };
        let stem = text.trim_end_matches(|it: char| it.is_ascii_digit());
        // `non-finite`, `...aborting` and `OUT_OF_MEMORY` are several words, but `abort_on_nan` is one.
        let is_constant = !text.contains(|it: char| it.is_ascii_lowercase());
        let parts = |it: char| it == '-' || it == '.' || (it == '_' && is_constant);
        match token.kind {
            TokenKind::Word if !is_source_file(text) => {
                let mut start = token.start;
                for part in text.split(parts) {
                    if !part.is_empty() {
                        push(start..start + part.len(), TokenKind::Word);
                    }
                    start += part.len() + 1;
                }
            }
            // `TP4`, `rank_3`
            TokenKind::Name if is_rank_word(stem) => {
                let word = stem.trim_end_matches(['_', '-']);
                push(token.start..token.start + word.len(), TokenKind::Word);
                push(token.start + stem.len()..token.end(), TokenKind::Number);
            }
            TokenKind::Number if token.is_nan() => push(token.end() - 3..token.end(), token.kind),
            kind => push(token.start..token.end(), kind),
        }
    }
    (lower, words)
}

fn is_rank_word(word: &str) -> bool {
    let word = word.trim_end_matches(['_', '-']).to_ascii_lowercase();
    let mut phrases = VOCABULARY
        .phrases_at(&[&word, "#"])
        .collect::<Vec<_>>()
        .into_iter();
    phrases.any(|phrase| phrase.means == Meaning::LeadingRank)
}

pub(super) fn is_source_file(word: &str) -> bool {
    let dot = word.bytes().rposition(|byte| byte == b'.');
    dot.is_some_and(|dot| crate::language::is_source_extension(&word.as_bytes()[dot + 1..]))
}
