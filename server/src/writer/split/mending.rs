//! Cuts lines that several writers tore into their pieces, and joins each writer's.

use super::{Listener, Splitter};
use crate::format::Formats;
use crate::writer::joined::{Joined, Text};
use crate::writer::label::{Body, Label, next_process_prefix};
use crate::writer::registry::{ChannelId, ChannelKey};
use crate::writer::tears::{from_xml, next_label};
use crate::writer::torn_frames::{Outcome, Segment};

impl Splitter {
    /// Hands each piece of a line like `[1,0]<stderr>:no[1,3]<stderr>:bad` to the writer of its label.
    pub(super) fn torn_line(
        &mut self,
        formats: &Formats,
        text: Text<'_>,
        listener: &mut impl Listener,
    ) {
        let line = text.bytes;
        let mut label = Label::default();
        label.read_on(
            formats,
            line,
            |prefix| self.style.accepts(prefix),
            |label| label.tearing.is_some(),
        );
        let mut key = listener
            .registry()
            .key(&ChannelKey::default(), &label.slots, line);
        let (mut start, mut is_stderr) = (0, label.slots.is_stderr);
        loop {
            let own_prefix = Body::read_prefix_end(formats, &line[label.end..]);
            let next = next_label(formats, line, label.end + own_prefix, label.tearing);
            let channel = listener.registry().channel(key, label.task_prefix);
            // Julia's and old Charm++'s frames start with a number in the shape of Hydra's label.
            let next = next.filter(|next| {
                let rest = line[label.end..].trim_ascii();
                !(listener.has_label_like_stack()
                    && line[label.end..next.start].trim_ascii().is_empty()
                    && listener.continues(channel, rest, true))
            });
            let mut piece = text.part(
                start..next.as_ref().map_or(line.len(), |next| next.start),
                label.end - start,
            );
            let mut ends_line = next.is_none() || label.tearing.is_none();
            if label
                .tearing
                .is_some_and(|prefix| formats.prefixes[prefix].spec.xml)
            {
                let (content, has_newline) = from_xml(&piece.bytes);
                piece.rewrite(content);
                ends_line = has_newline;
            }
            let is_nothing = piece.bytes.is_empty() && next.is_some() && label.tearing.is_none();
            if !is_nothing
                && let Some(whole) = self.unfinished.add((channel, is_stderr), piece, ends_line)
            {
                self.relabel(formats, channel, &whole, listener);
            }
            let Some(next) = next else { return };
            key = listener.registry().key(&key, &next.slots, line);
            label.task_prefix = next.slots.task.map(|_| next.prefix).or(label.task_prefix);
            label.tearing = formats.prefixes[next.prefix]
                .spec
                .tears
                .map(|_| next.prefix);
            (start, label.end, is_stderr) = (next.start, next.end, next.slots.is_stderr);
        }
    }

    /// Reads the labels that stand inside a mended line.
    pub(super) fn relabel(
        &mut self,
        formats: &Formats,
        channel: ChannelId,
        line: &Joined,
        listener: &mut impl Listener,
    ) {
        let registry = listener.registry();
        let (outer, task_prefix) = (
            registry.of_channel(channel).key,
            registry.of_channel(channel).task_prefix,
        );
        let mut label = Label {
            names_writer: true,
            tearing: task_prefix,
            ..Label::default()
        };
        label.read_on(formats, &line.bytes, |_| false, |_| false);
        if label.end == 0 {
            return self.logical_line(
                formats,
                channel,
                line.text(),
                &Body::read(formats, &line.bytes),
                listener,
            );
        }
        let key = registry.key(&outer, &label.slots, &line.bytes);
        let channel = registry.channel(key, task_prefix);
        let inner = line.text().part(0..line.bytes.len(), label.end);
        self.logical_line(
            formats,
            channel,
            inner.text(),
            &Body::read(formats, &inner.bytes),
            listener,
        );
    }

    /// Cuts the line where another process's prefix stands in it.
    #[inline]
    pub(super) fn logical_line(
        &mut self,
        formats: &Formats,
        channel: ChannelId,
        text: Text<'_>,
        body: &Body,
        listener: &mut impl Listener,
    ) {
        if !body.triggered && body.prefix.is_none() && self.awaits_nothing() {
            return listener.line(channel, text, body);
        }
        let Some(mut end) = next_process_prefix(formats, text.bytes, body.start) else {
            return self.segment(formats, channel, text, body, listener);
        };
        let mut start = 0;
        while start < text.bytes.len() {
            if end > start {
                let part = text.part(start..end, 0);
                let body = Body::read(formats, &part.bytes);
                let is_cut_off = end < text.bytes.len() && body.start == body.end;
                if is_cut_off && can_tear_off(formats, &body) {
                    self.torn_prefixes.wait(channel, &part, &body);
                    // Its text may never come, and the prefix alone shows that the process wrote.
                    listener.line(channel, part.text(), &body);
                } else {
                    self.segment(formats, channel, part.text(), &body, listener);
                }
            }
            start = end;
            end = next_process_prefix(formats, text.bytes, text.bytes.len().min(start + 1))
                .unwrap_or(text.bytes.len());
        }
    }

    fn segment(
        &mut self,
        formats: &Formats,
        channel: ChannelId,
        text: Text<'_>,
        body: &Body,
        listener: &mut impl Listener,
    ) {
        if can_tear_off(formats, body) {
            self.torn_prefixes.learn(channel, text, body);
        } else if body.prefix.is_none()
            && !self.torn_prefixes.is_idle()
            && let Some(line) = self.torn_prefixes.mend(channel, text, body)
        {
            let body = Body::read(formats, &line.bytes);
            self.torn_prefixes.learn(channel, line.text(), &body);
            return listener.line(channel, line.text(), &body);
        }
        let prefix = body
            .prefix
            .filter(|&(prefix, _)| formats.prefixes[prefix].spec.tears_frames);
        if prefix.is_none() && (self.torn_frames.is_idle() || body.prefix.is_some()) {
            return listener.line(channel, text, body);
        }
        let registry = listener.registry();
        let is_exclusive = registry.of_channel(channel).key.is_exclusive();
        let is_glued = registry
            .of_channel(channel)
            .task_prefix
            .is_some_and(|prefix| formats.prefixes[prefix].spec.glued);
        let realm = if is_glued {
            ChannelId::UNLABELLED
        } else {
            channel
        };
        let process = (
            realm,
            registry.host_in(&body.slots, text.bytes),
            body.slots.pid.unwrap_or_default(),
        );
        let segment = Segment {
            channel,
            realm,
            is_exclusive,
            text,
            prefix: prefix.map(|(_, end)| (process, end)),
        };
        let outcome = self.torn_frames.take(&segment);
        self.pass_on_mended(formats, listener);
        if let Outcome::Whole = outcome {
            listener.line(channel, text, body);
        }
    }

    /// Whether no process's line is half written.
    #[inline]
    pub(super) fn awaits_nothing(&self) -> bool {
        self.torn_frames.is_idle() && self.torn_prefixes.is_idle()
    }

    pub(super) fn pass_on_mended(&mut self, formats: &Formats, listener: &mut impl Listener) {
        for (channel, line) in self.torn_frames.mended.drain(..) {
            let channel = listener.registry().resolve(channel);
            listener.line(channel, line.text(), &Body::read(formats, &line.bytes));
        }
    }
}

fn can_tear_off(formats: &Formats, body: &Body) -> bool {
    body.prefix
        .is_some_and(|(prefix, _)| formats.prefixes[prefix].spec.tears_off)
}
