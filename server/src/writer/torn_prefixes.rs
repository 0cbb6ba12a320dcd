//! Gives text back to a prefix that another process's line cut it from, as happens to PETSc's:
//!
//! ```text
//! [0]PETSC ERROR: [3]PETSC ERROR: Argument out of range
//! Argument out of range
//! ```
//!
//! Any unprefixed line could be that text. One is taken for it only where another process, at the
//! same point of its own message, said the very same.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::joined::{Joined, Text};
use super::label::Body;
use super::registry::{ChannelId, MOST_WRITERS};
use crate::text::LineNumber;

/// A prefix waits for its text over so many lines.
const PATIENCE: LineNumber = 200;
const MOST_WAITING: usize = 64;
const MOST_NEXT_LINES: usize = 4096;

/// The hash of a prefix, or of what a line says.
type Hash = u64;

#[derive(Clone, Default)]
pub(super) struct TornPrefixes {
    /// By prefix: what its process said last.
    last: FxHashMap<Hash, Hash>,
    /// What processes said after a line, or first of all. `None` where they differ.
    next_lines: FxHashMap<Option<Hash>, Option<Hash>>,
    waiting: Vec<Waiting>,
}

#[derive(Clone)]
struct Waiting {
    channel: ChannelId,
    process: Hash,
    prefix: Joined,
}

fn process_of(channel: ChannelId, text: Text<'_>, body: &Body) -> Hash {
    FxBuildHasher.hash_one((channel, text.bytes[..body.start].trim_ascii()))
}

impl TornPrefixes {
    #[inline]
    pub(super) fn is_idle(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Notes a line that has its prefix.
    pub(super) fn learn(&mut self, channel: ChannelId, text: Text<'_>, body: &Body) {
        let process = process_of(channel, text, body);
        if self.last.len() >= MOST_WRITERS && !self.last.contains_key(&process) {
            return;
        }
        let says = FxBuildHasher.hash_one(body.of(text.bytes));
        let before = self.last.insert(process, says);
        let lost = self.waiting.iter().position(|it| it.process == process);
        if let Some(index) = lost {
            self.waiting.remove(index);
        } else if self.next_lines.len() < MOST_NEXT_LINES || self.next_lines.contains_key(&before) {
            let next_line = self.next_lines.entry(before).or_insert(Some(says));
            *next_line = next_line.filter(|&known| known == says);
        }
    }

    /// Notes a prefix that has another's right behind it.
    pub(super) fn wait(&mut self, channel: ChannelId, prefix: &Joined, body: &Body) {
        let process = process_of(channel, prefix.text(), body);
        self.waiting.retain(|it| it.process != process);
        if self.waiting.len() < MOST_WAITING {
            self.waiting.push(Waiting {
                channel,
                process,
                prefix: prefix.clone(),
            });
        }
    }

    /// The whole line, if this unprefixed text is what a prefix waits for.
    pub(super) fn mend(
        &mut self,
        channel: ChannelId,
        text: Text<'_>,
        body: &Body,
    ) -> Option<Joined> {
        let oldest = text.first_line().saturating_sub(PATIENCE);
        self.waiting
            .retain(|it| it.prefix.text().first_line() >= oldest);
        let says = Some(FxBuildHasher.hash_one(body.of(text.bytes)));
        let index = self.waiting.iter().position(|it| {
            let before = self.last.get(&it.process).copied();
            it.channel == channel && self.next_lines.get(&before) == Some(&says)
        })?;
        let mut line = self.waiting.remove(index).prefix;
        line.append(text);
        Some(line)
    }
}
