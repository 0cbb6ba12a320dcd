//! Tells the lines that ranks without labels tore from each other, which differ in every run.
//!
//! ```text
//! The grid has 1024 poiThe time step is 0.1
//! nts in each direction
//! ```

use std::cmp::Reverse;

use bstr::ByteSlice;

use super::profile::{Message, Profile};
use crate::model::Job;

/// A message that is torn now and then is printed whole at least so many times as often.
const FEWEST_WHOLE: u64 = 4;
const MOST_MESSAGES: usize = 64;
const MOST_TRIED: usize = 2_000;
const MOST_PIECES: usize = 4;
/// A shorter one fits some message by chance.
const SHORTEST_PIECE: usize = 3;

pub(super) struct Tears<'a> {
    job: &'a Job,
    /// The most frequent messages, each with its count and with `0` for every number.
    whole: Vec<(u64, Vec<u8>)>,
    /// Some line is garbled, so a mere start or end of a message is no message of its own.
    are_proven: bool,
}

impl<'a> Tears<'a> {
    pub(super) fn of(profile: &Profile, job: &'a Job) -> Self {
        let mut messages = Vec::from_iter(&profile.messages);
        messages.sort_by_key(|it| Reverse(it.count));
        let frequent = messages.iter().take(MOST_MESSAGES);
        let mut tears = Self {
            job,
            whole: frequent.map(|it| (it.count, outline(it))).collect(),
            are_proven: false,
        };
        let mut rare = messages.iter().rev().take(MOST_TRIED);
        tears.are_proven = rare.any(|it| tears.explain(it));
        tears
    }

    pub(super) fn explain(&self, message: &Message) -> bool {
        let text = outline(message);
        let words = || self.whole(message.count).flat_map(ByteSlice::fields);
        let is_torn = match self.pieces(&text, message.count) {
            None => false,
            Some(1) => self.are_proven,
            // `checkpoint 3 skipped` is no tear of `checkpoint 2 written` and `rebuild skipped`.
            Some(_) => text.fields().any(|word| !words().any(|it| it == word)),
        };
        // Under labels, the reader has mended what was torn.
        is_torn && message.writers.ranks(self.job).is_empty()
    }

    /// Those of which a message that is printed `count` times may be pieces.
    fn whole(&self, count: u64) -> impl Iterator<Item = &[u8]> + Clone {
        let often = (self.whole.iter()).take_while(move |it| it.0 >= FEWEST_WHOLE * count);
        often.map(|it| &it.1[..])
    }

    /// Of how many it is made, if those are the starts of messages and perhaps the end of one.
    fn pieces(&self, mut text: &[u8], count: u64) -> Option<usize> {
        let whole = self.whole(count);
        for pieces in 1..=MOST_PIECES {
            let shared = |it: &[u8]| it.iter().zip(text).take_while(|(a, b)| a == b).count();
            let start = whole.clone().map(shared).max()?;
            let is_last = start == text.len() || whole.clone().any(|it| it.ends_with(text));
            if is_last || start < SHORTEST_PIECE {
                return (is_last && text.len() >= SHORTEST_PIECE).then_some(pieces);
            }
            text = text[start..].trim_ascii_start();
        }
        None
    }
}

fn outline(message: &Message) -> Vec<u8> {
    let bytes = message.first().text.trim().bytes();
    let mut text = Vec::from_iter(bytes.map(|it| if it.is_ascii_digit() { b'0' } else { it }));
    text.dedup_by(|next, kept| *next == b'0' && *kept == b'0');
    text
}
