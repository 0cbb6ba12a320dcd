//! Takes the lines of a file to each writer's logical lines.

mod mending;
mod ordinary;
mod sample;

use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use sample::Sample;

use super::heads::KnownHeads;
use super::joined::{Text, whole_line};
use super::label::{Body, Head};
use super::registry::{ChannelId, ChannelKey, Registry};
use super::style::{Style, is_like_label};
use super::tears::{Unfinished, next_label};
use super::torn_frames::TornFrames;
use super::torn_prefixes::TornPrefixes;
use super::wrap::{MOST_PARTS, Wrapping};
use crate::format::{Formats, LineForm, Part};
use crate::text::{TextLine, Window};

const SHORT_LOG: usize = 256;

/// Takes logical lines, and knows which failures and stacks are under way.
pub(crate) trait Listener {
    fn registry(&mut self) -> &mut Registry;

    fn line(&mut self, channel: ChannelId, text: Text<'_>, body: &Body);

    /// Whether any stack is under way whose lines start like a label.
    fn has_label_like_stack(&self) -> bool;

    /// Whether an ordinary line would change nothing but what is kept of its speaker.
    fn is_at_rest(&self) -> bool;

    /// Where a failure or stack is under way: each channel, and the pid of a prefix within it.
    fn awaited_channels(&self) -> FxHashSet<(ChannelId, Option<u32>)>;

    /// Whether this is the next line of a failure or stack that is under way in the channel.
    fn continues(&mut self, channel: ChannelId, says: &[u8], only_label_like: bool) -> bool;
}

/// The state of one file.
#[derive(Clone, Default)]
pub(crate) struct Splitter {
    /// The lines that wait for those after them.
    waiting: Window,
    /// The channel of each ordinary line at hand, where its label ends, where its text starts, and
    /// the length of its stamp.
    batch: Vec<(ChannelId, usize, usize, usize)>,
    style: Style,
    known_heads: KnownHeads,
    /// By the hash that comes with a known head: its channel, and the task that its label names.
    channels: FxHashMap<u64, (ChannelId, Option<u32>)>,
    wrapping: Wrapping,
    unfinished: Unfinished,
    torn_frames: TornFrames,
    torn_prefixes: TornPrefixes,
    /// The channel of the line before, and whether its label may hold for the next line too.
    previous: Option<(ChannelId, bool)>,
}

impl Splitter {
    pub(crate) fn new(known_heads: KnownHeads) -> Self {
        Self {
            known_heads,
            ..Self::default()
        }
    }

    /// Reads further lines, whose triggers are marked. Some wait, unless these are the last.
    pub(crate) fn read(
        &mut self,
        formats: &Formats,
        lines: &mut Window,
        is_last: bool,
        listener: &mut impl Listener,
    ) {
        lines.prepend(&self.waiting);
        let done = self.read_window(formats, lines, is_last, listener);
        self.waiting.keep_tail(lines, done);
    }

    /// None where this file has shown labels, which another need not have.
    pub(crate) fn heads_of_any_file(&self) -> KnownHeads {
        let heads = (self.style.version() == 0).then(|| self.known_heads.clone());
        heads.unwrap_or_default()
    }

    /// A job's files start their lines alike, unless one has shown labels of its own.
    pub(crate) fn for_next_file(mut self) -> Self {
        if self.style.version() > 0 {
            self.known_heads.forget();
        }
        Self::new(self.known_heads)
    }

    /// Returns how many lines were read.
    fn read_window(
        &mut self,
        formats: &Formats,
        window: &Window,
        is_last: bool,
        listener: &mut impl Listener,
    ) -> usize {
        self.style.begin_window();
        self.wrapping.begin_window(window);
        let count = window.lines.len();
        let end = count
            - if is_last {
                0
            } else {
                MOST_PARTS.min(count / 2)
            };
        // The head of the line at hand and of the next take turns in these two.
        let mut heads = [Head::default(); 2];
        let (mut index, mut is_read) = (0, false);
        while index < end {
            let after_run = self.ordinary_run(formats, window, index..end, &[], listener);
            if after_run > index {
                (index, is_read) = (after_run, false);
                continue;
            }
            if !std::mem::replace(&mut is_read, true) {
                self.read_head(formats, window, index, &mut heads[index % 2]);
            }
            let mut joined = None;
            if index + 1 < count {
                self.read_head(formats, window, index + 1, &mut heads[(index + 1) % 2]);
                joined = self.wrapping.join(
                    formats,
                    &self.style,
                    window,
                    index,
                    [&heads[index % 2], &heads[(index + 1) % 2]],
                );
            }
            let line = &window.lines[index];
            if let Some((joined, parts)) = joined {
                let head = self.style.head(formats, &joined.bytes);
                self.line(formats, joined.text(), &head, line, listener);
                (index, is_read) = (index + parts, false);
            } else {
                let bytes = window.text(index);
                let text = Text {
                    bytes,
                    stamp: window.margin_and_start(index, heads[index % 2].label.stamp_length()),
                    pieces: &[whole_line(line)],
                    ends: &[bytes.len() as u32],
                };
                self.line(formats, text, &heads[index % 2], line, listener);
                index += 1;
            }
        }
        if is_last {
            for (channel, line) in self.unfinished.drain() {
                self.relabel(formats, channel, &line, listener);
            }
            self.torn_frames.finish();
            self.pass_on_mended(formats, listener);
        }
        index
    }

    #[inline]
    fn read_head(&mut self, formats: &Formats, window: &Window, index: usize, head: &mut Head) {
        let line = window.text(index);
        // In a short log, remembering would cost more than it saves.
        let remembers = window.lines.len() > SHORT_LOG || self.known_heads.is_in_use();
        if !(remembers && self.known_heads.recall(formats, window, index, head)) {
            head.read_prefixes(formats, line, |prefix| self.style.accepts(prefix));
            if remembers {
                self.known_heads.remember(formats, window, index, head);
            }
        }
        let is_marked = window.lines[index].is_marked;
        head.body
            .read_end(formats, &line[head.label.end..], is_marked);
        while self.style.learns(formats, window, &head.label) {
            self.known_heads.forget();
            *head = self.style.head(formats, line);
        }
    }

    #[inline]
    fn line(
        &mut self,
        formats: &Formats,
        text: Text<'_>,
        head: &Head,
        first: &TextLine,
        listener: &mut impl Listener,
    ) {
        let follows_return = first.follows_return();
        let unlabelled = self.without_look_alike(formats, text.bytes, head, listener);
        let head = unlabelled.as_ref().unwrap_or(head);
        let label = &head.label;
        let spec = label.last.map(|(prefix, _)| &formats.prefixes[prefix].spec);
        let key = listener
            .registry()
            .key(&of_margin(first), &label.slots, text.bytes);
        let mut channel = listener.registry().channel(key, label.task_prefix);
        if let Some((prefix, task)) = label.task_prefix.zip(label.slots.task) {
            listener.registry().count_label(prefix, task);
        }
        let mut spills = spec.is_some_and(|spec| spec.spills);
        if let Some((previous, spilt)) = self
            .previous
            .filter(|_| !head.is_labelled() && first.rank.is_none())
        {
            let says = head.says(text.bytes);
            if follows_return
                || (spilt
                    && head.body.prefix.is_none()
                    && !says.is_empty()
                    && listener.continues(previous, says, false))
            {
                (channel, spills) = (previous, spilt);
            }
        }
        if head.is_labelled() || head.body.end > head.body.start {
            self.previous = Some((channel, spills));
        }
        let may_be_torn = label.tearing.is_some() || head.body.triggered;
        let is_torn = (label.tearing.is_some()
            && (!self.unfinished.is_empty() || spec.is_some_and(|spec| spec.xml)))
            || (may_be_torn
                && next_label(
                    formats,
                    text.bytes,
                    label.end + head.body.prefix.map_or(0, |(_, end)| end),
                    label.tearing,
                )
                .is_some());
        if is_torn {
            self.torn_line(formats, text, listener);
        } else if let [_] = text.pieces {
            let bytes = &text.bytes[label.end..];
            // Progress bars redraw themselves thousands of times in one line.
            if !follows_return || head.body.triggered || first.is_alarming || !bytes.contains(&b'%')
            {
                self.logical_line(
                    formats,
                    channel,
                    Text {
                        bytes,
                        ends: &[bytes.len() as u32],
                        ..text
                    },
                    &head.body,
                    listener,
                );
            }
        } else {
            self.logical_line(
                formats,
                channel,
                text.part(0..text.bytes.len(), label.end).text(),
                &head.body,
                listener,
            );
        }
    }

    /// The line without its innermost label, where that is really a frame's number or the like.
    #[inline]
    fn without_look_alike(
        &self,
        formats: &Formats,
        line: &[u8],
        head: &Head,
        listener: &mut impl Listener,
    ) -> Option<Head> {
        // Before a process's own prefix, only a number torn from another's frame is no label.
        let is_bare = head.body.prefix.is_none();
        let may_be_header = is_bare && head.body.triggered;
        let may_be_other = may_be_header
            || (is_bare && listener.has_label_like_stack())
            || !self.torn_frames.is_idle();
        let (prefix, _) = head
            .label
            .last
            .filter(|&(prefix, _)| may_be_other && formats.prefixes[prefix].spec.doubtful)?;
        let plain = Head::read(formats, line, |other| {
            other != prefix && self.style.accepts(other)
        });
        let says = plain.says(line);
        let key = listener
            .registry()
            .key(&ChannelKey::default(), &plain.label.slots, line);
        let outer = listener.registry().channel(key, plain.label.task_prefix);
        let is_like =
            |form: &LineForm| matches!(form.part, Part::Header(_)) && is_like_label(formats, form);
        let is_header = || {
            formats
                .triggers
                .leads_to(says, |form| is_like(&formats.lines[form]))
                && formats
                    .recognise(says)
                    .is_some_and(|(form, _)| is_like(form))
        };
        let continues = listener.has_label_like_stack() && listener.continues(outer, says, true);
        (continues || self.torn_frames.awaits(outer, says) || (may_be_header && is_header()))
            .then_some(plain)
    }
}

/// What the line's margin says of its writer.
fn of_margin(line: &TextLine) -> ChannelKey {
    ChannelKey {
        task: line.rank,
        ..ChannelKey::default()
    }
}
