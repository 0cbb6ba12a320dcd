//! Decides what each logical line is: more of something under way, the start of something, or ordinary.

mod facts;
mod interleaved;
mod intern;
mod notes;
mod pending;
mod repeats;
mod scope;
mod stacks;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::failure::events::events;
use crate::failure::record::{Epoch, Findings, Trace};
use crate::format::{Field, Formats, Found, LineSpec, Part, Teller};
use crate::model::{Identity, Pid, Rank, WriterId};
use crate::text::{FileId, LineNumber, Place, Window};
use crate::writer::{
    Body, ChannelId, ChannelKey, Listener, LogicalLine, Registry, Sink, SpeakerId, Text, is_rule,
};
pub(crate) use facts::positions_in;
use intern::Interner;
use scope::{Open, Scopes};

/// Each epoch renews its writers, so past this many a launcher's message alone begins no more.
const MOST_EPOCHS: usize = 2000;

#[derive(Clone, Default)]
pub(crate) struct Recogniser {
    pub findings: Findings,
    scopes: Scopes,
    interner: Interner,
    /// Hashes of the events' first lines.
    distinct_events: FxHashSet<u64>,
    threads: FxHashMap<(ChannelId, u32), SpeakerId>,
    /// The process whose threads a debugger is listing.
    debugged: FxHashMap<ChannelId, SpeakerId>,
    /// The last line with anything on it.
    previous: LineNumber,
    /// A launcher gave a launcher's message, so the next process to speak may belong to another launch.
    after_launcher_message: bool,
    /// Up to this line, a stack may be under way whose lines start like a label.
    label_like_until: LineNumber,
    candidates: Vec<usize>,
    tried: Vec<Part>,
}

/// A recogniser at work on one chunk.
pub(crate) struct Recognition<'a> {
    pub formats: &'a Formats,
    pub state: &'a mut Recogniser,
    pub sink: &'a mut dyn Sink,
}

#[derive(Clone, Copy)]
struct Line<'a> {
    pub channel: ChannelId,
    /// By its prefix.
    pub speaker: SpeakerId,
    pub text: Text<'a>,
    pub body: &'a Body,
    pub says: &'a [u8],
}

impl Line<'_> {
    /// By more than the blank that Fortran puts before every line.
    fn is_indented(&self) -> bool {
        matches!(
            self.text.bytes[..self.body.start],
            [.., b'\t'] | [.., b' ', b' ']
        )
    }
}

impl Recogniser {
    pub(crate) fn into_findings(mut self, formats: &Formats) -> Findings {
        self.findings.registry.finish();
        self.findings.events = events(formats, std::mem::take(&mut self.findings.pending));
        self.findings
    }

    pub(crate) fn begin_file(&mut self, file: FileId, named: ChannelKey) {
        let findings = std::mem::take(&mut self.findings);
        *self = Self {
            findings,
            interner: std::mem::take(&mut self.interner),
            distinct_events: std::mem::take(&mut self.distinct_events),
            ..Self::default()
        };
        self.findings.registry.journal.end_file();
        self.findings.registry.file = file;
        self.begin_epoch(1);
        self.findings.registry.begin_file(file, named);
    }

    fn begin_epoch(&mut self, line: LineNumber) {
        let Findings {
            registry, epochs, ..
        } = &mut self.findings;
        registry.epoch = epochs.len() as u32;
        epochs.push(Epoch {
            start: Place {
                file: registry.file,
                line,
            },
            ..Epoch::default()
        });
        self.after_launcher_message = false;
    }

    /// To be called before a process's line is given a writer.
    #[inline]
    fn process_speaks(&mut self, line: LineNumber) {
        if std::mem::take(&mut self.after_launcher_message)
            && self.findings.epochs.len() < MOST_EPOCHS
        {
            self.begin_epoch(line);
        }
    }

    fn epoch(&mut self) -> Option<&mut Epoch> {
        self.findings.epochs.last_mut()
    }
}

impl Listener for Recognition<'_> {
    #[inline]
    fn registry(&mut self) -> &mut Registry {
        &mut self.state.findings.registry
    }

    #[inline(always)]
    fn line(&mut self, channel: ChannelId, text: Text<'_>, body: &Body) {
        let speaker = self.registry().speaker_of(channel, body, text.bytes);
        let line = Line {
            channel,
            speaker,
            text,
            body,
            says: body.of(text.bytes),
        };
        let is_special = body.triggered || self.state.scopes.get(speaker).is_some();
        let recognised = if is_special && !line.says.is_empty() {
            self.recognise(&line)
        } else {
            None
        };
        // A closure here would not be inlined, and every line passes.
        let writer = match recognised {
            Some(writer) => writer,
            None => self.ordinary(&line),
        };
        if !line.says.is_empty() {
            self.state.previous = text.last_line();
        }
        let file = self.registry().file;
        self.sink.line(LogicalLine {
            writer,
            file,
            text: text.bytes,
            pieces: text.pieces,
        });
    }

    fn has_label_like_stack(&self) -> bool {
        self.state.previous < self.state.label_like_until
    }

    fn is_at_rest(&self) -> bool {
        let mut orders = self.state.findings.registry.label_orders.iter();
        !(self.state.after_launcher_message
            || self.has_label_like_stack()
            || orders.any(|it| it.only_counts()))
    }

    fn awaited_channels(&self) -> FxHashSet<(ChannelId, Option<u32>)> {
        let registry = &self.state.findings.registry;
        let speakers = self
            .state
            .scopes
            .speakers()
            .map(|it| registry.of_speaker(it));
        (speakers.map(|it| (it.channel, it.identity.pid.map(|pid| pid.0)))).collect()
    }

    fn continues(&mut self, channel: ChannelId, says: &[u8], only_label_like: bool) -> bool {
        let (formats, findings) = (self.formats, &self.state.findings);
        let speaker = findings.registry.unprefixed(channel);
        let mut active = self
            .state
            .scopes
            .entries(speaker)
            .take(2)
            .filter(|entry| entry.idle == 0);
        active.any(|entry| {
            let (forms, next_number) = match entry.open {
                Open::Event(_) if only_label_like => return false,
                Open::Event(event) => (
                    &formats.failures[findings.pending[event].form].details,
                    None,
                ),
                Open::Stack(stack) => {
                    let (stack, form) = (
                        &findings.stacks[stack],
                        &formats.stacks[findings.stacks[stack].form],
                    );
                    if only_label_like && !form.spec.like_label {
                        return false;
                    }
                    (&form.lines, Some(stack.next_number))
                }
            };
            let strict = forms
                .iter()
                .map(|&form| &formats.lines[form])
                .filter(|form| !only_label_like || form.spec.loose.is_none());
            let mut matches = strict.filter_map(|form| form.pattern.find(says));
            matches.any(|found| {
                found
                    .number(Field::Number, says)
                    .is_none_or(|number| Some(number) == next_number)
            })
        })
    }
}

impl Recognition<'_> {
    pub(crate) fn keep_around_alarms(&mut self, window: &Window) {
        for &index in &window.alarms {
            (self.registry().journal).keep_around(window.lines[index].number);
        }
    }

    #[inline(always)]
    fn ordinary(&mut self, line: &Line<'_>) -> WriterId {
        if line.says.is_empty() || is_rule(line.says) {
            self.state.scopes.blank_line(line.speaker);
            return self.registry().aside(line.speaker, line.text, line.body);
        }
        if self.state.scopes.get(line.speaker).is_some() {
            self.state.scopes.ordinary_line(line.speaker);
        }
        if line.body.by != Teller::Launcher {
            self.state.process_speaks(line.text.first_line());
        }
        self.registry().ordinary(line.speaker, line.text, line.body)
    }

    fn recognise(&mut self, line: &Line<'_>) -> Option<WriterId> {
        self.state.count_repeats(self.formats);
        let mut entries = self.state.scopes.entries(line.speaker);
        let may_recur = line.body.triggered
            || line.body.prefix.is_some()
            || entries.next().is_some_and(|last| last.idle == 0);
        self.state.interner.begin_line(may_recur);
        // A loose pattern that also starts something is narrow enough to come first.
        self.continue_strictly(line)
            .or_else(|| self.continue_loosely(line, |spec| spec.opens.is_some() || spec.repeats))
            .or_else(|| self.start(line))
            .or_else(|| self.continue_loosely(line, |_| true))
    }

    fn forget_closed(&mut self, speaker: SpeakerId) {
        let findings = &self.state.findings;
        self.state
            .scopes
            .retain(speaker, |entry| next_part(findings, entry.open).is_some());
    }

    fn continue_strictly(&mut self, line: &Line<'_>) -> Option<WriterId> {
        self.forget_closed(line.speaker);
        let (formats, findings) = (self.formats, &self.state.findings);
        let mut tried = std::mem::take(&mut self.state.tried);
        tried.clear();
        for part in self
            .state
            .scopes
            .entries(line.speaker)
            .filter_map(|entry| next_part(findings, entry.open))
        {
            if !tried.contains(&part) {
                tried.push(part);
            }
        }
        let forms = tried.iter().flat_map(|&part| lines_of(formats, part));
        let writer = forms
            .filter(|&&form| formats.lines[form].spec.loose.is_none())
            .find_map(|&form| self.apply(form, line, None));
        self.state.tried = tried;
        writer
    }

    fn start(&mut self, line: &Line<'_>) -> Option<WriterId> {
        if !line.body.triggered {
            return None;
        }
        let mut candidates = std::mem::take(&mut self.state.candidates);
        self.formats.triggers.collect(line.says, &mut candidates);
        let writer = candidates
            .iter()
            .find_map(|&form| self.apply(form, line, None));
        self.state.candidates = candidates;
        writer
    }

    /// A loose pattern fits much, so it holds only for what took the line before.
    fn continue_loosely(
        &mut self,
        line: &Line<'_>,
        is_tried: fn(&LineSpec) -> bool,
    ) -> Option<WriterId> {
        let after_blank = self.state.scopes.get(line.speaker)?.after_blank;
        let mut entries = self.state.scopes.entries(line.speaker).copied();
        let last = entries.next().filter(|entry| entry.idle == 0)?;
        let its_event = match last.open {
            Open::Stack(stack) => self.state.findings.stacks[stack].event.map(Open::Event),
            Open::Event(_) => None,
        };
        let event = entries.next().filter(|entry| Some(entry.open) == its_event);
        event
            .into_iter()
            .chain([last])
            .filter(|entry| entry.is_own)
            .find_map(|entry| {
                let formats = self.formats;
                let part = next_part(&self.state.findings, entry.open)?;
                let may_take = |&&form: &&usize| {
                    let spec = &formats.lines[form].spec;
                    is_tried(spec)
                        && spec.loose.is_some_and(|most| entry.loose < most)
                        && (spec.spaced || !after_blank)
                };
                lines_of(formats, part)
                    .iter()
                    .filter(may_take)
                    .find_map(|&form| self.apply(form, line, Some(entry.open)))
            })
    }

    /// Reads the line as this form, if it fits and something can take it.
    fn apply(&mut self, index: usize, line: &Line<'_>, taker: Option<Open>) -> Option<WriterId> {
        let form = &self.formats.lines[index];
        let found = self.state.interner.find(self.formats, index, line.says)?;
        let writer = match form.part {
            Part::Header(failure) => self.header(failure, form, line, &found),
            Part::Detail(failure) => self.detail(failure, index, line, &found, taker),
            Part::Heading(stack) => self.heading(stack, line, &found),
            Part::Frame(stack) => self.frame(stack, form, line, &found),
            Part::Continuation(stack) => self.continuation(stack, form, line, &found, taker),
            Part::Note(note) => Some(self.note(self.formats.notes[note], line, &found)),
        }?;
        if let Part::Note(_) = form.part {
            self.state.findings.notes_seen.insert(form.name.clone());
        }
        if let Some(traces) = &mut self.state.findings.traces {
            traces.push(Trace {
                lines: line.text.lines().collect(),
                name: form.name.clone(),
                part: form.part,
                fields: found
                    .named(line.says)
                    .map(|(name, text)| (name, text.to_owned()))
                    .collect(),
            });
        }
        Some(writer)
    }

    /// The process that a pattern captured.
    fn named(&mut self, channel: ChannelId, found: &Found, text: &[u8]) -> Identity {
        let is_labelled = self.registry().of_channel(channel).key.is_exclusive();
        let member = found.number(Field::Member, text).filter(|_| !is_labelled);
        Identity {
            rank: found.number(Field::Rank, text).or(member).map(Rank),
            host: found
                .bytes(Field::Host, text)
                .map(|host| self.registry().host(host)),
            pid: found
                .number(Field::Pid, text)
                .filter(|&pid| pid != 0)
                .map(Pid),
            job: None,
            by: if found.has(Field::Daemon) {
                Teller::Daemon
            } else {
                Teller::Process
            },
        }
    }

    /// Who wrote a line that may name its writer.
    fn speaker_of(&mut self, line: &Line<'_>, found: &Found) -> SpeakerId {
        let thread = found
            .number(Field::Tid, line.says)
            .and_then(|tid| self.state.threads.get(&(line.channel, tid)));
        if let Some(&speaker) = thread {
            return speaker;
        }
        let mut identity = self.named(line.channel, found, line.says);
        let prefixed = self.registry().of_speaker(line.speaker).identity;
        if !identity.names_process() || prefixed.names_process() {
            return line.speaker;
        }
        identity.learn(&prefixed);
        self.registry().speaker(line.channel, identity)
    }

    /// Makes something that starts on this line open to its speaker's lines, and to unprefixed ones.
    fn open(&mut self, open: Open, line: &Line<'_>, speaker: SpeakerId) {
        let unprefixed = self.registry().unprefixed(line.channel);
        for scope in [line.speaker, speaker, unprefixed] {
            self.state.scopes.add(scope, open, scope == line.speaker);
        }
    }
}

/// The kind of line that goes on with it, unless it is closed.
fn next_part(findings: &Findings, open: Open) -> Option<Part> {
    match open {
        Open::Event(event) => Some(&findings.pending[event])
            .filter(|event| !event.is_closed)
            .map(|event| Part::Detail(event.form)),
        Open::Stack(stack) => Some(&findings.stacks[stack])
            .filter(|stack| !stack.is_closed)
            .map(|stack| Part::Frame(stack.form)),
    }
}

fn lines_of(formats: &Formats, part: Part) -> &[usize] {
    match part {
        Part::Detail(failure) => &formats.failures[failure].details,
        Part::Frame(stack) => &formats.stacks[stack].lines,
        _ => &[],
    }
}
