//! Finds the forms worth trying on a line, by the literal text that each declares.
//!
//! Multi-literal searchers leave SIMD above 64 literals, and there are hundreds. A trigger of seven
//! bytes or more covers a whole four-byte block of the line wherever it stands, so one table
//! look-up for each block finds them all.

use rustc_hash::FxHashMap;

use super::anchored::Anchored;
use crate::text::{Mark, Window};

const BLOCK: usize = 4;
/// Of each trigger, so many bytes are sought.
const SPAN: usize = 2 * BLOCK - 1;
const FILTER_BITS: u32 = 17;
const ALARMS: &str = include_str!("../../../grammars/survey/alarms.txt");
/// Stands for a form, where the trigger is an alarming word.
const ALARM: usize = usize::MAX;

#[derive(Default)]
pub(crate) struct Triggers {
    /// A bit for the hash of each block in `blocks` and of each span; small enough to stay in the fastest cache.
    filter: Vec<u64>,
    blocks: FxHashMap<[u8; BLOCK], Vec<Candidate>>,
    starts: Anchored<false>,
    ends: Anchored<true>,
    short: Vec<Candidate>,
}

#[inline]
pub(super) fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = std::num::NonZeroU64::new(bits)?.trailing_zeros();
        bits &= bits - 1;
        Some(lowest as usize)
    })
}

#[derive(Clone)]
struct Candidate {
    literal: Box<[u8]>,
    /// Its first bytes, and a mask for as many as it has.
    first_word: (u64, u64),
    /// Where in the literal the block lies.
    offset: usize,
    form: usize,
}

impl Candidate {
    fn new(literal: &[u8], offset: usize, form: usize) -> Self {
        let word = |byte: fn(u8) -> u8| {
            u64::from_le_bytes(std::array::from_fn(|index| {
                literal.get(index).copied().map_or(0, byte)
            }))
        };
        Self {
            literal: literal.into(),
            first_word: (word(|byte| byte), word(|_| 0xff)),
            offset,
            form,
        }
    }

    #[inline]
    fn starts(&self, text: &[u8]) -> bool {
        let may_start = text.first_chunk().is_none_or(|&first_word| {
            u64::from_le_bytes(first_word) & self.first_word.1 == self.first_word.0
        });
        may_start && text.starts_with(&self.literal)
    }
}

/// A word of the filter, and a bit in it.
fn hash(block: [u8; BLOCK]) -> (usize, u32) {
    let hash = u32::from_le_bytes(block).wrapping_mul(0x9e37_79b1) >> (32 - FILTER_BITS);
    (hash as usize / 64, hash % 64)
}

#[inline]
fn span_hash(span: &[u8]) -> (usize, u32) {
    let half = |at: usize| u32::from_le_bytes(std::array::from_fn(|index| span[at + index]));
    hash((half(0).wrapping_mul(0x85eb_ca6b) ^ half(SPAN - BLOCK)).to_le_bytes())
}

/// Roughly how seldom ordinary output holds these bytes.
fn rarity(bytes: &[u8]) -> usize {
    let weight = |byte: &u8| match byte {
        b' ' | b'e' | b't' | b'r' | b'i' | b'o' | b'a' | b'n' | b's' | b'0'..=b'9' => 0,
        b'a'..=b'z' | b'.' | b':' | b'=' | b'-' => 1,
        _ => 2,
    };
    bytes.iter().map(weight).sum()
}

impl Triggers {
    /// A trigger that starts with `^` begins the line, and one that ends with `$` ends it.
    pub(super) fn add(&mut self, trigger: &str, form: usize) -> Result<(), String> {
        self.filter.resize((1 << FILTER_BITS) / 64, 0);
        let candidate = |literal: &[u8], offset| Candidate::new(literal, offset, form);
        match trigger.as_bytes() {
            [] | [b'^' | b'$'] => return Err("a trigger is empty".into()),
            [b'^', literal @ ..] => self.starts.add(literal, form),
            [literal @ .., b'$'] => self.ends.add(literal, form),
            literal if literal.len() < SPAN => self.short.push(candidate(literal, 0)),
            literal => {
                let windows = literal.windows(SPAN).enumerate();
                let rarest =
                    windows.max_by_key(|(_, window)| rarity(window) + rarity(&window[2..5]));
                let start = rarest.map_or(0, |(start, _)| start);
                let (word, bit) = span_hash(&literal[start..start + SPAN]);
                self.filter[word] |= 1 << bit;
                for offset in start..start + BLOCK {
                    let block = std::array::from_fn(|index| literal[offset + index]);
                    let (word, bit) = hash(block);
                    self.filter[word] |= 1 << bit;
                    self.blocks
                        .entry(block)
                        .or_default()
                        .push(candidate(literal, offset));
                }
            }
        }
        Ok(())
    }

    /// The survey's words are sought in the same pass, so that they cost next to nothing.
    pub(super) fn add_alarms(&mut self) {
        let lines = ALARMS.lines().filter(|line| !line.starts_with('#'));
        for alarm in lines
            .flat_map(|line| line.split('|'))
            .filter(|it| it.len() >= SPAN)
        {
            // Only an empty trigger fails.
            _ = self.add(alarm, ALARM);
        }
    }

    /// Marks the lines that hold an alarming word, or a trigger which can stand anywhere in a line.
    ///
    /// One pass over them all is faster than one for each, and can run ahead on another thread.
    pub(crate) fn mark(&self, window: &mut Window) {
        window.mark(|text, found| {
            self.search_within(text, |place, form| {
                found(
                    place,
                    if form == ALARM {
                        Mark::Alarm
                    } else {
                        Mark::Trigger
                    },
                );
                false
            });
        });
    }

    /// Whether any form's trigger is on the line, which has no blanks at its ends.
    ///
    /// `is_marked` is false only for a part of a line that `mark` passed over.
    #[inline(always)]
    pub(crate) fn any(&self, line: &[u8], is_marked: bool) -> bool {
        self.search_ends(line, |_| true)
            || (is_marked && self.search_within(line, |_, form| form != ALARM))
    }

    /// Whether the line has the trigger of a form that is wanted.
    pub(crate) fn leads_to(&self, line: &[u8], is_wanted: impl Fn(usize) -> bool) -> bool {
        self.search_ends(line, &is_wanted)
            || self.search_within(line, |_, form| form != ALARM && is_wanted(form))
    }

    /// The forms whose trigger is on the line, in the order in which to try them.
    pub(crate) fn collect(&self, line: &[u8], forms: &mut Vec<usize>) {
        forms.clear();
        let mut add = |form| {
            if !forms.contains(&form) {
                forms.push(form);
            }
            false
        };
        self.search_ends(line, &mut add);
        self.search_within(line, |_, form| form != ALARM && add(form));
        forms.sort_unstable();
    }

    #[inline(always)]
    fn search_ends(&self, line: &[u8], mut stops: impl FnMut(usize) -> bool) -> bool {
        self.starts.search(line, &mut stops) || self.ends.search(line, stops)
    }

    /// `stops` is told where a trigger starts, and its form.
    fn search_within(&self, text: &[u8], mut stops: impl FnMut(usize, usize) -> bool) -> bool {
        let Some(filter) = self.filter.first_chunk::<{ (1 << FILTER_BITS) / 64 }>() else {
            return false;
        };
        for each in &self.short {
            if memchr::memmem::find_iter(text, &each.literal).any(|start| stops(start, each.form)) {
                return true;
            }
        }
        // The filter's answers are gathered without a branch, since most are no.
        for (group, blocks) in text.as_chunks::<BLOCK>().0.chunks(64).enumerate() {
            let hits = blocks.iter().rev().fold(0_u64, |hits, &block| {
                let (word, bit) = hash(block);
                hits << 1 | (filter[word] >> bit & 1)
            });
            // Ordinary words share blocks with triggers, but seldom a whole span.
            let is_in_span = |&index: &usize| {
                let start = ((group * 64 + index) * BLOCK).checked_sub(BLOCK - 1);
                let around =
                    start.and_then(|start| text[start..].first_chunk::<{ SPAN + BLOCK - 1 }>());
                around.is_none_or(|around| {
                    let hashes = around.windows(SPAN).map(span_hash);
                    hashes.fold(0, |any, (word, bit)| any | filter[word] >> bit) & 1 == 1
                })
            };
            for index in set_bits(hits).filter(is_in_span) {
                for each in self.blocks.get(&blocks[index]).into_iter().flatten() {
                    let start = ((group * 64 + index) * BLOCK).checked_sub(each.offset);
                    if start.is_some_and(|at| each.starts(&text[at..]) && stops(at, each.form)) {
                        return true;
                    }
                }
            }
        }
        false
    }
}
