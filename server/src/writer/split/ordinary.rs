//! A short cut for the bulk of a big log: whole lines with a known label and no trigger.
//!
//! It does for them just what the rest of the splitter would.

use std::ops::Range;

use super::{Listener, Splitter};
use crate::format::Formats;
use crate::text::{TextLine, Window};
use crate::writer::census::may_be_torn;
use crate::writer::heads::KnownHeads;
use crate::writer::joined::{Text, whole_line};
use crate::writer::label::Head;
use crate::writer::registry::ChannelKey;
use crate::writer::style::Style;

const BATCH: usize = 128;
const MOST_CHANNELS: usize = 1 << 15;

impl Splitter {
    /// Reads some of these lines if it can, and returns the index of the first that is left.
    ///
    /// `left_out` is that of a [`Sample`](super::Sample), or empty.
    #[inline]
    pub(super) fn ordinary_run(
        &mut self,
        formats: &Formats,
        window: &Window,
        lines: Range<usize>,
        left_out: &[u32],
        listener: &mut impl Listener,
    ) -> usize {
        // Only a trigger starts a stack, so this holds for the whole run.
        if !self.unfinished.is_empty() || !self.awaits_nothing() || listener.has_label_like_stack()
        {
            return lines.start;
        }
        let (known_heads, style) = (&self.known_heads, &self.style);
        let Some((mut head, mut hash)) = ordinary(formats, known_heads, style, window, lines.start)
        else {
            return lines.start;
        };
        let mut body = head.body;

        // With thousands of ranks, each line would wait for memory. In a batch they wait together.
        let (registry, batch) = (listener.registry(), &mut self.batch);
        batch.clear();
        let mut latest: Option<(u64, _)> = None;
        for index in lines.clone().take(BATCH) {
            let same = latest.filter(|it| it.0 == hash).map(|it| it.1);
            let known = same.or_else(|| self.channels.get(&hash).copied());
            let known = known.or_else(|| {
                let mut slots = head.label.slots;
                slots.read_numbers_again(window.text(index));
                let key = registry.key(&ChannelKey::default(), &slots, window.text(index));
                let found = (registry.known_channel(key)?, slots.task);
                if self.channels.len() < MOST_CHANNELS {
                    self.channels.insert(hash, found);
                }
                Some(found)
            });
            let next = ordinary(formats, known_heads, style, window, index + 1);
            let (Some((channel, task)), Some((next, next_hash))) = (known, next) else {
                break;
            };
            let may_be_spilt = !head.is_labelled() && self.previous.is_some_and(|it| it.1);
            if may_be_spilt
                || !(self.wrapping).passes(window.lines[index].width, next.is_labelled())
            {
                break;
            }
            let label = &head.label;
            if let Some((prefix, task)) = label.task_prefix.zip(task) {
                registry.count_label(prefix, task);
            }
            if head.is_labelled() || window.text(index).len() > label.end + head.body.start {
                let spills = (label.last).is_some_and(|(it, _)| formats.prefixes[it].spec.spills);
                self.previous = Some((channel, spills));
            }
            batch.push((channel, label.end, head.body.start, label.stamp_length()));
            // Under labels, whether the next line is the same writer's cannot be foretold.
            latest = (label.end == 0).then_some((hash, (channel, task)));
            (head, hash) = (next, next_hash);
        }
        batch.iter().for_each(|line| registry.warm(line.0));

        for (index, &(channel, label_end, start, stamp)) in lines.clone().zip(&*batch) {
            if let Some(&count @ 1..) = left_out.get(index) {
                let registry = listener.registry();
                registry.count_lines(registry.unprefixed(channel), count);
            }
            let bytes = &window.text(index)[label_end..];
            (body.start, body.end) = (start, bytes.trim_ascii_end().len().max(start));
            let text = Text {
                bytes,
                stamp: window.margin_and_start(index, stamp),
                pieces: &[whole_line(&window.lines[index])],
                ends: &[bytes.len() as u32],
            };
            listener.line(channel, text, &body);
        }
        lines.start + batch.len()
    }
}

/// The head of a line like this one, if this one is ordinary, and the hash of its label.
#[inline(always)]
fn ordinary<'a>(
    formats: &Formats,
    known_heads: &'a KnownHeads,
    style: &Style,
    window: &Window,
    index: usize,
) -> Option<(&'a Head, u64)> {
    let is_simple =
        |line: &&TextLine| !line.is_marked && !line.follows_return() && line.rank.is_none();
    window.lines.get(index).filter(is_simple)?;
    let line = window.text(index);
    let (head, hash) = known_heads.like(formats, window, index)?;
    let label = &head.label;
    let says = line[label.end + head.body.start..].trim_ascii_end();
    let is_torn = may_be_torn(formats, window, index, head);
    (!is_torn && !formats.triggers.any(says, false) && style.has_decided(label))
        .then_some((head, hash))
}
