//! Decides which doubtful prefixes, such as `3: ` and `[3] `, are labels in this file.

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use super::label::{Head, Label};
use crate::format::{Formats, LineForm, NoteMeaning, Part};
use crate::text::Window;

/// So many lines of a window decide.
const SAMPLE: usize = 96;
const NUMBERED_WORDS: &str = "step stage phase pass round cycle iter iteration epoch level layer case trial loss md sha crc ipv utf int float fp";

#[derive(Clone, Default)]
pub(super) struct Style {
    accepted: Vec<usize>,
    /// Those that the window at hand does not bear out.
    refused: Vec<usize>,
    /// The prefixes that may be followed by a blank, and that this file has shown.
    padding_seen: Vec<usize>,
}

impl Style {
    #[inline]
    pub(super) fn accepts(&self, prefix: usize) -> bool {
        self.accepted.contains(&prefix)
    }

    /// Whether a label that was seen before leaves nothing to learn from this window.
    #[inline]
    pub(super) fn has_decided(&self, label: &Label) -> bool {
        label
            .doubted
            .is_none_or(|prefix| self.refused.contains(&prefix))
    }

    /// Whether no window could change how this label is read.
    #[inline]
    pub(super) fn is_settled(&self, formats: &Formats, label: &Label) -> bool {
        let is_seen = |prefix: usize| {
            !formats.prefixes[prefix].spec.padded || self.padding_seen.contains(&prefix)
        };
        label.doubted.is_none() && label.tearing.is_none_or(is_seen)
    }

    /// It grows whenever something is learnt.
    pub(super) fn version(&self) -> usize {
        self.accepted.len() + self.padding_seen.len()
    }

    pub(super) fn begin_window(&mut self) {
        self.refused.clear();
    }

    #[inline]
    pub(super) fn head(&self, formats: &Formats, line: &[u8]) -> Head {
        Head::read(formats, line, |prefix| self.accepts(prefix))
    }

    /// Whether the window bears out a prefix that this line raises, so that it must be read again.
    #[inline]
    pub(super) fn learns(&mut self, formats: &Formats, window: &Window, label: &Label) -> bool {
        let is_padded = |&prefix: &usize| {
            formats.prefixes[prefix].spec.padded && !self.padding_seen.contains(&prefix)
        };
        let (prefix, is_accepted) = if let Some(prefix) = label.tearing.filter(is_padded) {
            self.padding_seen.push(prefix);
            (prefix, self.is_always_padded(formats, window, prefix))
        } else if let Some(prefix) = label
            .doubted
            .filter(|prefix| !self.refused.contains(prefix))
        {
            (prefix, self.is_borne_out(formats, window, prefix))
        } else {
            return false;
        };
        if is_accepted {
            &mut self.accepted
        } else {
            &mut self.refused
        }
        .push(prefix);
        is_accepted
    }

    fn labels<'a>(
        &'a self,
        formats: &'a Formats,
        window: &'a Window,
    ) -> impl Iterator<Item = (&'a [u8], Label)> {
        let lines = (0..window.lines.len()).map(|index| window.text(index));
        lines.map(|line| {
            (
                line,
                Label::read(formats, line, |prefix| self.accepts(prefix)),
            )
        })
    }

    fn is_always_padded(&self, formats: &Formats, window: &Window, prefix: usize) -> bool {
        let mut labelled = self
            .labels(formats, window)
            .filter(|(_, label)| label.last.is_some_and(|(last, _)| last == prefix));
        labelled.all(|(line, label)| line.get(label.end).is_none_or(|&next| next == b' '))
    }

    fn is_borne_out(&self, formats: &Formats, window: &Window, prefix: usize) -> bool {
        let doubted: Vec<&[u8]> = self
            .labels(formats, window)
            .filter(|(_, label)| label.doubted == Some(prefix))
            .map(|(line, _)| line)
            .collect();
        let sample = &doubted[..doubted.len().min(SAMPLE)];
        let (mut votes, mut numbers, mut hosts) = (0, Vec::new(), FxHashSet::default());
        for &line in sample {
            let as_text = formats
                .recognise(self.head(formats, line).says(line))
                .map(|(form, _)| form);
            if as_text.is_some_and(|form| is_like_label(formats, form)) {
                continue;
            }
            let head = Head::read(formats, line, |other| {
                other == prefix || self.accepts(other)
            });
            let host = head.label.slots.host;
            let host = host.map(|(start, end)| &line[start as usize..end as usize]);
            if host.is_some_and(is_numbered_word) {
                continue;
            }
            let as_label = formats
                .recognise(head.says(line))
                .map(|(form, _)| form.part);
            let is_number = head.label.task_prefix == Some(prefix);
            // `node01: ` may be a program's name, with which an assertion starts anyway.
            if matches!(as_label, Some(Part::Header(_) | Part::Heading(_)))
                && (is_number || as_text.is_none())
            {
                return true;
            }
            if is_number {
                numbers.extend(head.label.slots.task);
            }
            hosts.extend(host);
            votes += usize::from(
                is_number
                    || as_text.is_none()
                    || hosts.len() > 1
                    || !matches!(as_label, Some(Part::Header(_))),
            );
        }
        if are_frames(sample, &numbers) {
            return false;
        }
        let written = (0..window.lines.len())
            .filter(|&index| !window.text(index).trim_ascii().is_empty())
            .count();
        let labels_most = votes >= 2 && doubted.len() * votes * 2 >= written * sample.len();
        let repeats = numbers.windows(2).filter(|pair| pair[0] == pair[1]).count();
        let falls = numbers
            .windows(2)
            .filter(|pair| pair[0] > pair[1] && pair[1] > numbers[0])
            .count();
        labels_most || (votes >= 4 && (repeats + falls) * 4 >= votes)
    }
}

/// Whether the numbers count the frames of a stack that no form describes:
///
/// ```text
/// [0] = /lib64/libc.so.6(+0x393e0) [0x15555031f3e0]
/// [1] = /lib64/libc.so.6(gsignal+0x110) [0x15555031f360]
/// ```
fn are_frames(lines: &[&[u8]], numbers: &[u32]) -> bool {
    let counts_up = |pair: &[u32]| pair[1] == pair[0] + 1 || (pair[1] == 0 && pair[0] > 1);
    let is_code = |line: &&&[u8]| line.contains_str("0x") || line.contains_str("::");
    numbers.len() > 2
        && numbers.windows(2).all(counts_up)
        && lines.iter().filter(is_code).count() * 2 > lines.len()
}

/// Whether it is a word like `step1` or `md5`, which has the shape of a host's name.
fn is_numbered_word(name: &[u8]) -> bool {
    let letters = name.iter().take_while(|byte| byte.is_ascii_alphabetic());
    let (word, rest) = name.split_at(letters.count());
    let is_it = |known: &str| known.as_bytes().eq_ignore_ascii_case(word);
    !rest.iter().any(u8::is_ascii_alphabetic) && NUMBERED_WORDS.split(' ').any(is_it)
}

pub(super) fn is_like_label(formats: &Formats, form: &LineForm) -> bool {
    match form.part {
        Part::Header(failure) | Part::Detail(failure) => formats.failures[failure].spec.like_label,
        Part::Heading(stack) | Part::Frame(stack) | Part::Continuation(stack) => {
            formats.stacks[stack].spec.like_label
        }
        Part::Note(note) => formats.notes[note] == NoteMeaning::NotALabel,
    }
}

/// Whether the numbers of a doubtful label might only count lines or iterations.
#[derive(Clone, Copy, Default)]
pub(crate) struct LabelOrder {
    first_and_last: Option<(u32, u32)>,
    is_mixed: bool,
}

impl LabelOrder {
    #[inline]
    pub(super) fn add(&mut self, number: u32) {
        let (first, last) = self.first_and_last.unwrap_or((number, number));
        let counts_on =
            number > last || (number == first && (number != last || self.first_and_last.is_none()));
        self.is_mixed |= number == 0 || !counts_on;
        self.first_and_last = Some((first, number));
    }

    pub(crate) fn only_counts(&self) -> bool {
        self.first_and_last.is_some() && !self.is_mixed
    }
}
