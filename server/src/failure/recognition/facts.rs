//! Takes from an event's lines what they say: processes, signals, codes, positions and roles.

use super::pending::readable;
use super::{Line, Recognition};
use crate::failure::record::{Findings, PendingEvent};
use crate::format::{Field, Formats, Found, Teller};
use crate::model::{Mapping, PrintedPosition, RankSet, Sentence, Signal};

const LONGEST_PROSE: usize = 1200;
const MOST_POSITIONS: usize = 64;
const MOST_MAPPINGS: usize = 1024;

/// Each match of a pattern for positions, and where in the text its search began.
fn printed_positions<'a>(
    formats: &'a Formats,
    text: &'a [u8],
) -> impl Iterator<Item = (Found, usize)> {
    formats.positions.iter().flat_map(move |pattern| {
        let mut next = 0;
        std::iter::from_fn(move || {
            let found = pattern.find(&text[next..]);
            let found = found.filter(|found| found.whole().end > 0 && next < LONGEST_PROSE)?;
            let end = next + found.whole().end;
            Some((found, std::mem::replace(&mut next, end)))
        })
    })
}

/// The source positions in a sentence that no form took.
pub(crate) fn positions_in<'a>(
    formats: &'a Formats,
    sentence: &'a Sentence,
) -> impl Iterator<Item = PrintedPosition> {
    let text = sentence.text.as_bytes();
    printed_positions(formats, text).filter_map(move |(found, start)| {
        position(&found, &text[start..], (sentence.line, sentence.line))
    })
}

fn position(found: &Found, text: &[u8], lines: (u32, u32)) -> Option<PrintedPosition> {
    Some(PrintedPosition {
        lines,
        file: found.text(Field::File, text)?.to_owned(),
        file_line: found.number(Field::Line, text).filter(|&line| line > 0)?,
        function: found.text(Field::Function, text).map(str::to_owned),
    })
}

/// Takes for whom a process says that it waits, and in which operation.
fn take_wait(event: &mut PendingEvent, found: &Found, text: &[u8]) {
    if let Some(Ok(ranks)) = found.text(Field::Awaited, text).map(str::parse) {
        let wait = event.wait.get_or_insert_default();
        wait.awaited = RankSet::union([&wait.awaited, &ranks]);
    }
    let name = found.text(Field::Operation, text).map(str::to_owned);
    if let Some(operation) = found.number(Field::Sequence, text).zip(name) {
        event.wait.get_or_insert_default().operation = Some(operation);
    }
}

impl Recognition<'_> {
    /// Takes the facts that a pattern captured.
    pub(super) fn absorb(&mut self, index: usize, found: &Found, text: &[u8]) {
        let Findings {
            registry, pending, ..
        } = &self.state.findings;
        let channel = registry.of_writer(pending[index].writer).channel;
        let named = self.named(channel, found, text);
        self.name_launch(found, text);
        let findings = &mut self.state.findings;
        let event = &mut findings.pending[index];
        match self.formats.failures[event.form].spec.by {
            Teller::Process | Teller::Daemon => findings.registry.learn(event.writer, &named),
            Teller::Launcher | Teller::Relay | Teller::Parent => event.about.learn(&named),
        }
        if let Some((local, epoch)) = found
            .number::<u32>(Field::Local, text)
            .zip(findings.epochs.last_mut())
        {
            // Only the first process of the first task is sure to have its task's number as its rank.
            let task = findings.registry.of_channel(channel).key.task;
            epoch.tasks_are_nodes |= (task, local) != (Some(0), 0);
        }
        if let Some((agent, epoch)) = found
            .number(Field::Agent, text)
            .zip(findings.epochs.last_mut())
        {
            epoch.agents.push(agent);
        }
        if let Some(epoch) = findings.epochs.last_mut() {
            epoch.size = epoch.size.max(found.number(Field::Size, text));
        }
        take_wait(event, found, text);
        let (code, status) = (
            found.number(Field::Exit, text),
            found.number(Field::Status, text),
        );
        let signal = found.text(Field::Signal, text).and_then(Signal::parse);
        event.signal = event
            .signal
            .or(signal)
            .or(code.and_then(Signal::from_exit_code))
            .or(status.and_then(Signal::from_wait_status));
        let passed = found.number(Field::Code, text);
        event.exit_code = event.exit_code.or(code).or(status).or(passed);
        event.is_named_first |= found.has(Field::Lead);
        event.group = event.group.or(found.number(Field::Group, text));
        event.tasks = event
            .tasks
            .take()
            .or_else(|| found.text(Field::Tasks, text)?.parse().ok());
        event.alias = event
            .alias
            .take()
            .or_else(|| found.text(Field::Alias, text).map(str::to_owned));
        if let Some(reason) = found.bytes(Field::Reason, text) {
            event.reason = readable(reason);
        }
        let mapping = || {
            let (end, start) = (
                found.hex(Field::End, text)?,
                found.hex(Field::Address, text)?,
            );
            Some(Mapping {
                start,
                end,
                file_offset: found.hex(Field::Offset, text)?,
                path: found.text(Field::Module, text)?.to_owned(),
            })
        };
        if event.mappings.len() < MOST_MAPPINGS {
            event.mappings.extend(mapping());
        }
    }

    /// Looks for words that decide the role, and for source positions.
    pub(super) fn interpret(&mut self, index: usize, line: &Line<'_>, found: &Found) {
        let form = &self.formats.failures[self.state.findings.pending[index].form];
        let is_bare_signal = form.spec.generic && form.spec.role.is_none();
        if (is_bare_signal || form.spec.by == Teller::Launcher) && !found.has(Field::File) {
            return;
        }
        self.weigh_words(index, line.says);
        let positions = &mut self.state.findings.pending[index].positions;
        let mut add = |found: &Found, start: usize| {
            let text = &line.text.bytes[start..];
            let line_of = |field| {
                found
                    .start(field)
                    .map(|offset| line.text.line_at(start + offset))
            };
            let position = position(found, text, (line_of(Field::File)?, line_of(Field::Line)?))?;
            let same = |known: &PrintedPosition| {
                (known.lines.1, known.file_line) == (position.lines.1, position.file_line)
            };
            (positions.len() < MOST_POSITIONS && !positions.iter().any(same)).then(|| {
                // Most events have one, and every rank may have an event.
                positions.reserve_exact(1);
                positions.push(position);
            })
        };
        add(found, line.body.start);
        for (found, start) in printed_positions(self.formats, line.text.bytes) {
            add(&found, start);
        }
    }

    pub(super) fn weigh_words(&mut self, index: usize, words: &[u8]) {
        let event = &mut self.state.findings.pending[index];
        if event.role.is_none()
            && let Some((meaning, found)) = (self.formats.meanings.iter())
                .find_map(|meaning| Some((meaning, meaning.pattern.find(words)?)))
        {
            take_wait(event, &found, words);
            event.role = Some(meaning.role);
            event.timeout |= meaning.timeout;
            event.is_interrupt = meaning.interrupt;
            event.by_launcher = meaning.by_launcher;
        }
    }

    /// Banners break their sentences at any word, so their facts are sought in the joined lines.
    pub(super) fn read_prose(&mut self, index: usize, line: &Line<'_>) {
        let event = &mut self.state.findings.pending[index];
        let facts = &self.formats.failures[event.form].facts;
        if facts.is_empty() || event.prose.len() > LONGEST_PROSE {
            return;
        }
        let mut prose = std::mem::take(&mut event.prose);
        prose.extend(readable(line.says).bytes().chain([b' ']));
        for (position, fact) in facts.iter().enumerate().take(64) {
            let event = &mut self.state.findings.pending[index];
            let Some(found) = (event.facts_seen >> position & 1 == 0)
                .then(|| fact.find(&prose))
                .flatten()
            else {
                continue;
            };
            event.facts_seen |= 1 << position;
            if let Some(words) = found.bytes(Field::Message, &prose).map(readable) {
                event.message = if position == 0 {
                    words
                } else {
                    format!("{} {words}", event.message)
                };
            }
            self.absorb(index, &found, &prose);
        }
        self.state.findings.pending[index].prose = prose;
    }
}
