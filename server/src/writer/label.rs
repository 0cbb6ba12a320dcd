//! Reads the prefixes at the start of a line.

use crate::format::{Formats, PrefixSpec, Slots, Teller};

const DEEPEST_NESTING: usize = 8;

/// What forwarders put before a line.
#[derive(Clone, Copy, Default)]
pub(super) struct Label {
    pub slots: Slots,
    /// The innermost prefix, and where it starts.
    pub last: Option<(usize, usize)>,
    /// The prefix that gave `slots.task`.
    pub task_prefix: Option<usize>,
    /// The prefix that can also stand in mid-line, after an unfinished piece.
    pub tearing: Option<usize>,
    pub end: usize,
    /// Whether a prefix names a writer, as a timestamp does not.
    pub names_writer: bool,
    /// A doubtful prefix that fits but that the log has not borne out.
    pub doubted: Option<usize>,
    pub has_time: bool,
}

/// A line's text after its label: the process's own prefixes, and then what it says.
#[derive(Clone, Copy, Default)]
pub(crate) struct Body {
    pub slots: Slots,
    pub by: Teller,
    /// The first prefix that names a process, and where it ends.
    pub prefix: Option<(usize, usize)>,
    /// What it says, without blanks at its ends.
    pub start: usize,
    pub end: usize,
    /// Whether some form's trigger is there.
    pub triggered: bool,
}

pub(super) fn after_blanks(line: &[u8], start: usize) -> usize {
    line.len() - line[start..].trim_ascii_start().len()
}

pub(super) fn names_writer(slots: &Slots) -> bool {
    slots
        .task
        .or(slots.rank)
        .or(slots.local)
        .or(slots.pid)
        .is_some()
        || slots.host.is_some()
}

impl Label {
    /// `accepts` says which doubtful prefixes count.
    #[inline]
    pub(super) fn read(formats: &Formats, line: &[u8], accepts: impl Fn(usize) -> bool) -> Self {
        let mut label = Self::default();
        label.read_on(formats, line, accepts, |_| false);
        label
    }

    /// How much of it to keep for the time that it may hold.
    #[inline]
    pub(super) fn stamp_length(&self) -> usize {
        if self.has_time { self.end } else { 0 }
    }

    /// Takes further prefixes, until `stops` says so.
    #[inline]
    pub(super) fn read_on(
        &mut self,
        formats: &Formats,
        line: &[u8],
        accepts: impl Fn(usize) -> bool,
        stops: impl Fn(&Self) -> bool,
    ) {
        for _ in 0..DEEPEST_NESTING {
            let (start, mut slots, mut doubted) =
                (after_blanks(line, self.end), Slots::default(), None);
            let mut allowed = |prefix: usize| {
                let spec = &formats.prefixes[prefix].spec;
                if !self.may_hold(formats, prefix, spec) {
                    return false;
                }
                let counts = !spec.doubtful || accepts(prefix);
                if !counts {
                    doubted.get_or_insert(prefix);
                }
                counts
            };
            // Inside a process's own output, only what cannot be ordinary text is a label.
            let is_process = self
                .slots
                .rank
                .or(self.slots.local)
                .or(self.slots.pid)
                .is_some()
                || self.tearing.is_some();
            let templates = if is_process {
                &formats.nested_outer
            } else {
                &formats.outer
            };
            let found = templates.find(line, start, &mut slots, &mut allowed);
            self.doubted = self.doubted.or(doubted);
            let Some((prefix, end)) = found else { return };
            let tears = formats.prefixes[prefix].spec.tears.is_some();
            // After a writer's label, a timestamp or a quotation mark is that writer's text.
            if self.names_writer && !names_writer(&slots) && !tears {
                return;
            }
            self.names_writer |= names_writer(&slots);
            self.has_time |= formats.prefixes[prefix].has_time;
            self.task_prefix = slots.task.map(|_| prefix).or(self.task_prefix);
            self.tearing = self.tearing.or(tears.then_some(prefix));
            self.slots.overlay(slots);
            let is_padded = formats.prefixes[prefix].spec.padded
                && line.get(end) == Some(&b' ')
                && accepts(prefix);
            (self.last, self.end) = (Some((prefix, start)), end + usize::from(is_padded));
            if stops(self) {
                return;
            }
        }
    }

    fn may_hold(&self, formats: &Formats, prefix: usize, spec: &PrefixSpec) -> bool {
        if spec.tears.is_some() && self.tearing.is_some() {
            return false;
        }
        let is_repeat = |outer: usize| {
            outer == prefix || !formats.prefixes[outer].spec.doubtful || self.slots.group.is_some()
        };
        !spec.doubtful
            || !(self.task_prefix.is_some_and(is_repeat)
                || self.last.is_some_and(|(last, _)| last == prefix))
    }
}

impl Body {
    pub(super) fn read(formats: &Formats, text: &[u8]) -> Self {
        let mut body = Self::default();
        body.read_prefixes(formats, text);
        body.read_end(formats, text, true);
        body
    }

    /// Reads in place, and must be followed by `read_end`.
    #[inline]
    pub(super) fn read_prefixes(&mut self, formats: &Formats, text: &[u8]) {
        *self = Self {
            start: after_blanks(text, 0),
            ..Self::default()
        };
        for _ in 0..DEEPEST_NESTING {
            let mut slots = Slots::default();
            let Some((prefix, end)) = formats
                .inner
                .find(text, self.start, &mut slots, &mut |_| true)
            else {
                break;
            };
            // A second pid or rank begins another process's line, or names a peer.
            if slots
                .pid
                .and(self.slots.pid)
                .or(slots.rank.and(self.slots.rank))
                .is_some()
            {
                break;
            }
            let by = formats.prefixes[prefix].spec.by;
            if names_writer(&slots) || by != Teller::Process {
                self.prefix.get_or_insert((prefix, end));
            }
            if by != Teller::Process {
                self.by = by;
            }
            self.slots.overlay(slots);
            self.start = after_blanks(text, end);
        }
    }

    #[inline]
    pub(super) fn read_end(&mut self, formats: &Formats, text: &[u8], is_marked: bool) {
        self.end = text.trim_ascii_end().len().max(self.start);
        self.triggered = formats.triggers.any(self.of(text), is_marked);
    }

    /// Where the process's own first prefix ends, within which no label is to be sought.
    pub(super) fn read_prefix_end(formats: &Formats, text: &[u8]) -> usize {
        formats
            .inner
            .find(text, 0, &mut Slots::default(), &mut |_| true)
            .map_or(0, |(_, end)| end)
    }

    pub(crate) fn of<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        &text[self.start..self.end]
    }
}

/// A line as it stands in the log.
#[derive(Clone, Copy, Default)]
pub(super) struct Head {
    pub label: Label,
    /// Of the text after the label.
    pub body: Body,
}

impl Head {
    #[inline]
    pub(super) fn read(formats: &Formats, line: &[u8], accepts: impl Fn(usize) -> bool) -> Self {
        let mut head = Self::default();
        head.read_prefixes(formats, line, accepts);
        head.body.read_end(formats, &line[head.label.end..], true);
        head
    }

    /// Reads in place, since a head is too big to copy for every line. The body's end is left unread.
    #[inline]
    pub(super) fn read_prefixes(
        &mut self,
        formats: &Formats,
        line: &[u8],
        accepts: impl Fn(usize) -> bool,
    ) {
        self.label = Label::default();
        self.label.read_on(formats, line, accepts, |_| false);
        self.body.read_prefixes(formats, &line[self.label.end..]);
    }

    pub(super) fn says<'a>(&self, line: &'a [u8]) -> &'a [u8] {
        self.body.of(&line[self.label.end..])
    }

    pub(super) fn is_labelled(&self) -> bool {
        self.label.names_writer || self.label.tearing.is_some()
    }
}

/// Where the next process's own prefix begins in mid-line, from `start` on.
pub(super) fn next_process_prefix(formats: &Formats, text: &[u8], start: usize) -> Option<usize> {
    let brackets = memchr::memchr_iter(b'[', &text[start..]).map(|offset| start + offset);
    let is_frames = |at: usize| {
        matches!(
            text[at + 1..],
            [b'0', b'x', ..] | [b' ', ..] | [_, _, b']', b' ', ..]
        )
    };
    brackets.filter(|&at| !is_frames(at)).find(|&at| {
        // In a sentence, as in "connect to [10.0.0.7:41877] failed", it names a peer.
        let in_sentence = matches!(text[start..at], [.., b'a'..=b'z' | b',' | b':', b' ']);
        let end = formats
            .recurring_inner
            .find(text, at, &mut Slots::default(), &mut |_| true)
            .map(|(_, end)| end);
        end.is_some_and(|end| {
            !in_sentence || text.get(end).is_none_or(|next| !next.is_ascii_lowercase())
        })
    })
}

/// Whether the text is a line of dashes or the like, as launchers put around their messages.
#[inline]
pub(crate) fn is_rule(text: &[u8]) -> bool {
    let text = text.trim_ascii();
    text.len() >= 20
        && matches!(text[0], b'-' | b'=' | b'*')
        && text.iter().all(|&byte| byte == text[0])
}

/// Each prefix that fits the start of the line and the text that it takes, doubtful or not.
pub(crate) fn fitting_prefixes<'a>(
    formats: &'a Formats,
    line: &'a [u8],
) -> Vec<(&'a PrefixSpec, &'a [u8])> {
    let (mut label, mut fitting) = (Label::default(), Vec::new());
    loop {
        let before = label.end;
        label.read_on(formats, line, |_| true, |_| true);
        match label.last.filter(|_| label.end > before) {
            Some((prefix, start)) => {
                fitting.push((&formats.prefixes[prefix].spec, &line[start..label.end]))
            }
            None => break,
        }
    }
    let mut start = after_blanks(line, label.end);
    while let Some((prefix, end)) = formats
        .inner
        .find(line, start, &mut Slots::default(), &mut |_| true)
        .filter(|found| found.1 > start)
    {
        fitting.push((&formats.prefixes[prefix].spec, &line[start..end]));
        start = after_blanks(line, end);
    }
    fitting
}
