//! The templates of one source file, kept small and quick to rule out.

use std::ops::Range;

use bstr::ByteSlice;

use super::line::{Line, letters};
use super::pattern::{self, FEWEST_LETTERS, SHORT_MESSAGE, Traits};
use super::read::{self, Piece, Template};
use crate::language::Language;

/// A text further down in a long statement is shown where it stands.
const FARTHEST_START: u32 = 8;
/// Long enough to span two words, since single ones are in thousands of messages.
const GRAM: usize = 8;
/// No hash has this value.
const NO_GRAM: u16 = 0;

#[derive(Default)]
pub(super) struct Templates {
    /// For each entry, the grams at both ends and in the middle of its two longest fragments.
    keys: Vec<[[u16; 3]; 2]>,
    entries: Vec<Entry>,
    patterns: Vec<u8>,
}

pub(super) struct Entry {
    /// Where to go. Lines count from 1.
    pub line: u32,
    pub first_line: u32,
    pub last_line: u32,
    pub traits: Traits,
    /// It is in the module of tests that ends a Rust file.
    pub is_test: bool,
    pattern: Range<u32>,
}

impl Templates {
    pub(super) fn of(language: Language, source: &[u8]) -> Self {
        let mut all = Self::default();
        let tests = (language == Language::Rust).then(|| start_of_tests(source));
        let line_ends = LineEnds::of(source);
        read::templates(language, source, &mut |template| {
            let pattern = pattern::of(template.pieces);
            if letters(&pattern) < FEWEST_LETTERS {
                return;
            }
            let start = all.patterns.len() as u32;
            // A short lone word is never an answer, only a help in ties, and thousands can be the same.
            let is_sought = traits(&template).is_phrase || letters(&pattern) >= SHORT_MESSAGE;
            all.keys.push(if is_sought {
                keys(&pattern)
            } else {
                [[NO_GRAM; 3]; 2]
            });
            all.patterns.extend_from_slice(&pattern);
            all.entries.push(Entry {
                line: line_ends.target(&template),
                first_line: line_ends.line(template.statement.start),
                last_line: line_ends.line(template.statement.end),
                traits: traits(&template),
                is_test: (tests.flatten()).is_some_and(|start| start < template.statement.start),
                pattern: start..all.patterns.len() as u32,
            });
        });
        all.keys.shrink_to_fit();
        all.entries.shrink_to_fit();
        all.patterns.shrink_to_fit();
        all
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    /// The entries of which at least `fragments` of the two longest may be in the line.
    pub(super) fn candidates<'a>(
        &'a self,
        grams: &Grams,
        fragments: u8,
    ) -> impl Iterator<Item = &'a Entry> {
        // Without branches, which the processor could not predict.
        let may_be_there = |key: &[u16; 3]| key.iter().fold(1, |all, gram| all & grams.has(*gram));
        let all = self.keys.iter().zip(&self.entries);
        all.filter_map(move |([one, other], entry)| {
            (may_be_there(one) + may_be_there(other) >= fragments).then_some(entry)
        })
    }

    /// The patterns of all the texts and lines of an entry's statement.
    pub(super) fn of_statement(&self, entry: &Entry) -> impl Iterator<Item = &[u8]> {
        let same = (self.entries.iter()).filter(|it| it.first_line == entry.first_line);
        same.map(|entry| self.pattern(entry))
    }

    pub(super) fn pattern(&self, entry: &Entry) -> &[u8] {
        &self.patterns[entry.pattern.start as usize..entry.pattern.end as usize]
    }
}

fn start_of_tests(source: &[u8]) -> Option<usize> {
    source.find_iter("#[cfg(test)]").find(|&at| {
        let next = source[at..].lines().nth(1).unwrap_or_default();
        next.starts_with(b"mod ") && next.ends_with(b"{")
    })
}

fn traits(template: &Template<'_>) -> Traits {
    let is_phrase = match template.pieces {
        [Piece::Text(text, _)] => text.trim_ascii().contains(&b' ') || !text.is_ascii(),
        _ => true,
    };
    Traits {
        is_closed: template.is_closed,
        is_passed: template.is_passed,
        is_phrase,
    }
}

pub(super) struct LineEnds(Vec<usize>);

impl LineEnds {
    pub(super) fn of(source: &[u8]) -> Self {
        Self(memchr::memchr_iter(b'\n', source).collect())
    }

    fn line(&self, offset: usize) -> u32 {
        self.0.partition_point(|end| *end < offset) as u32 + 1
    }

    /// The line to which a template leads.
    pub(super) fn target(&self, template: &Template<'_>) -> u32 {
        let first = self.line(template.statement.start);
        let text = template.pieces.iter().find_map(|piece| match piece {
            // A Fortran format can stand anywhere.
            Piece::Text(_, at) if template.statement.contains(at) => Some(self.line(*at)),
            _ => None,
        });
        text.filter(|line| *line > first + FARTHEST_START)
            .unwrap_or(first)
    }
}

/// The hashes of every run of up to [`GRAM`] bytes in a line.
pub(super) struct Grams(Box<[u8; 1 << 16]>);

impl Grams {
    pub(super) fn of(line: &Line) -> Self {
        let mut seen = Box::new([0; 1 << 16]);
        for gram in (1..=GRAM)
            .flat_map(|length| line.bytes.windows(length))
            .map(hash)
        {
            seen[usize::from(gram)] = 1;
        }
        Self(seen)
    }

    /// 1 or 0.
    fn has(&self, gram: u16) -> u8 {
        self.0[usize::from(gram)]
    }
}

fn keys(pattern: &[u8]) -> [[u16; 3]; 2] {
    let mut longest: [(usize, &[u8]); 2] = Default::default();
    let fragments = pattern::fragments(pattern).map(pattern::unframed);
    for fragment in fragments.map(|it| (letters(it), it)) {
        if fragment.0 > longest[0].0 {
            longest = [fragment, longest[0]];
        } else if fragment.0 > longest[1].0 {
            longest[1] = fragment;
        }
    }
    // Nothing rests on a few letters alone.
    if longest[1].0 < SHORT_MESSAGE {
        longest[1] = longest[0];
    }
    longest.map(|(_, fragment)| {
        let length = fragment.len().min(GRAM);
        let last = fragment.len() - length;
        [0, last / 2, last].map(|start| hash(&fragment[start..][..length]))
    })
}

fn hash(gram: &[u8]) -> u16 {
    let packed = gram.iter().fold(0, |all, byte| all << 8 | u64::from(*byte));
    ((packed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as u16).max(NO_GRAM + 1)
}
