//! Reads a sample in place of many ordinary lines, and leaves all as those lines would have.

use super::{Listener, Splitter, of_margin};
use crate::format::Formats;
use crate::text::Window;
use crate::writer::census::Census;
use crate::writer::joined::{Text, whole_line};
use crate::writer::label::Head;

/// The lines of some whole windows that [`Census::pick`] chose.
pub(crate) struct Sample {
    pub window: Window,
    /// For each, how many lines of its speaker were left out before it.
    pub left_out: Vec<u32>,
    pub windows: u32,
}

impl Splitter {
    /// `None` in a file whose lines are wrapped.
    pub(crate) fn census(&self) -> Option<Census> {
        let census = || Census::new(self.style.clone(), self.known_heads.clone());
        (!self.wrapping.has_width()).then(census)
    }

    /// It grows whenever something is learnt of the file's labels.
    pub(crate) fn version(&self) -> usize {
        self.style.version()
    }

    /// Whether the lines that were left out are ordinary here too: nothing waits for one of them.
    pub(crate) fn can_take(
        &mut self,
        formats: &Formats,
        sample: &Window,
        listener: &mut impl Listener,
    ) -> bool {
        if self.wrapping.has_width()
            || !self.unfinished.is_empty()
            || !self.awaits_nothing()
            || !listener.is_at_rest()
        {
            return false;
        }
        let awaited = listener.awaited_channels();
        // A line without a label can go on with the one before.
        if self
            .previous
            .is_some_and(|it| awaited.contains(&(it.0, None)))
        {
            return false;
        }
        let mut head = Head::default();
        let mut is_awaited = |index: usize| {
            self.read_head(formats, sample, index, &mut head);
            let (line, registry) = (sample.text(index), listener.registry());
            let key = registry.key(&of_margin(&sample.lines[index]), &head.label.slots, line);
            let spills = (head.label.last).is_some_and(|(it, _)| formats.prefixes[it].spec.spills);
            registry.known_channel(key).is_some_and(|channel| {
                awaited.contains(&(channel, head.body.slots.pid))
                    || (spills && awaited.contains(&(channel, None)))
            })
        };
        awaited.is_empty() || !(0..sample.lines.len()).any(&mut is_awaited)
    }

    /// The window before must hold only ordinary lines too.
    pub(crate) fn read_sample(
        &mut self,
        formats: &Formats,
        sample: &Sample,
        listener: &mut impl Listener,
    ) {
        let waiting = std::mem::take(&mut self.waiting);
        for index in 0..waiting.lines.len() {
            self.read_whole_line(formats, &waiting, index, 0, listener);
        }
        let (window, left_out, mut index) = (&sample.window, &sample.left_out, 0);
        while index < left_out.len() {
            let next =
                self.ordinary_run(formats, window, index..left_out.len(), left_out, listener);
            if next == index {
                self.read_whole_line(formats, window, index, left_out[index], listener);
            }
            index = next.max(index + 1);
        }
        self.wrapping.skip_windows(sample.windows);
    }

    fn read_whole_line(
        &mut self,
        formats: &Formats,
        window: &Window,
        index: usize,
        left_out: u32,
        listener: &mut impl Listener,
    ) {
        let mut head = Head::default();
        self.read_head(formats, window, index, &mut head);
        let (line, bytes) = (&window.lines[index], window.text(index));
        if left_out > 0 {
            let registry = listener.registry();
            let key = registry.key(&of_margin(line), &head.label.slots, bytes);
            let channel = registry.channel(key, head.label.task_prefix);
            let speaker = registry.speaker_of(channel, &head.body, &bytes[head.label.end..]);
            registry.count_lines(speaker, left_out);
        }
        let text = Text {
            bytes,
            stamp: window.margin_and_start(index, head.label.stamp_length()),
            pieces: &[whole_line(line)],
            ends: &[bytes.len() as u32],
        };
        self.line(formats, text, &head, line, listener);
    }
}
