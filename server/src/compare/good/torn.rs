//! Tells the lines that ranks without labels tore from each other, which differ in every run.
//!
//! ```text
//! The grid has 1024 poiThe time step is 0.1
//! nts in each direction
//! ```

use std::cmp::Reverse;

use super::profile::{Message, Profile};
use crate::model::Job;

/// A message that is torn now and then is printed whole at least so many times as often.
const FEWEST_WHOLE: u64 = 4;
const MOST_MESSAGES: usize = 64;
const MOST_PIECES: usize = 4;
/// A shorter one fits some message by chance.
const SHORTEST_PIECE: usize = 3;

pub(super) struct Tears<'a> {
    job: &'a Job,
    /// The most frequent messages, each with its count and with `0` for every number.
    whole: Vec<(u64, Vec<u8>)>,
}

impl<'a> Tears<'a> {
    pub(super) fn of(profile: &Profile, job: &'a Job) -> Self {
        let mut messages = Vec::from_iter(&profile.messages);
        messages.sort_by_key(|it| Reverse(it.count));
        let frequent = messages.iter().take(MOST_MESSAGES);
        let whole = frequent.map(|it| (it.count, outline(it))).collect();
        Self { job, whole }
    }

    /// Under labels, the reader has mended what was torn.
    pub(super) fn explain(&self, message: &Message) -> bool {
        self.is_made_of_pieces(message) && message.writers.ranks(self.job).is_empty()
    }

    /// Those are the starts of other messages, and perhaps the end of one.
    fn is_made_of_pieces(&self, message: &Message) -> bool {
        let whole = (self.whole.iter())
            .take_while(|(count, _)| *count >= FEWEST_WHOLE * message.count)
            .map(|(_, text)| text);
        let text = outline(message);
        let mut rest = &text[..];
        for _ in 0..MOST_PIECES {
            let shared = |it: &Vec<u8>| it.iter().zip(rest).take_while(|(a, b)| a == b).count();
            let start = whole.clone().map(shared).max().unwrap_or(0);
            let is_last = start == rest.len() || whole.clone().any(|it| it.ends_with(rest));
            if is_last || start < SHORTEST_PIECE {
                return is_last && rest.len() >= SHORTEST_PIECE;
            }
            rest = rest[start..].trim_ascii_start();
        }
        false
    }
}

fn outline(message: &Message) -> Vec<u8> {
    let bytes = message.first().text.trim().bytes();
    let mut text = Vec::from_iter(bytes.map(|it| if it.is_ascii_digit() { b'0' } else { it }));
    text.dedup_by(|next, kept| *next == b'0' && *kept == b'0');
    text
}
