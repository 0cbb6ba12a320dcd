//! Starts an event at its first line, and adds what the further ones say.

use super::scope::Open;
use super::{Line, Recognition};
use crate::failure::record::{MOST_DISTINCT_EVENTS, MOST_EVENTS, PendingEvent};
use crate::format::{Field, Found, LineForm, Pattern, Teller};
use crate::mask;
use crate::model::{Identity, Signal, WriterId};
use crate::text::Place;
use crate::writer::{Listener, SpeakerId};

const LONGEST_MESSAGE: usize = 700;
const MOST_ORIGINS: usize = 8;
/// The survey gets the lines around so many events, however far from the end they stand.
const MOST_SURROUNDINGS_KEPT: usize = 200;

/// The text on one line with single blanks, and no longer than is worth reading.
pub(super) fn readable(text: &[u8]) -> String {
    let text = String::from_utf8_lossy(&text[..text.len().min(2 * LONGEST_MESSAGE)]);
    let mut readable = text.split_ascii_whitespace().collect::<Vec<_>>().join(" ");
    if let Some((end, _)) = readable.char_indices().nth(LONGEST_MESSAGE) {
        readable.replace_range(end.., "…");
    }
    readable
}

impl Recognition<'_> {
    pub(super) fn header(
        &mut self,
        failure: usize,
        form: &LineForm,
        line: &Line<'_>,
        found: &Found,
    ) -> Option<WriterId> {
        let spec = &self.formats.failures[failure].spec;
        let words = readable(
            found
                .bytes(Field::Message, line.says)
                .unwrap_or(&line.says[found.whole().start..]),
        );
        let speaker = if spec.by == Teller::Process {
            self.speaker_of(line, found)
        } else {
            line.speaker
        };
        if spec.repeats
            && let Some(index) =
                self.open_event(speaker, failure, |event, _| event.message == words)
        {
            return Some(self.take_line(index, line, false));
        }
        let resumed = self.open_event(line.speaker, failure, |event, idle| {
            // A line from another stream can overtake the first.
            let is_early_line = spec.tentative
                && event.is_headless
                && !event.has_words
                && event.place.line == self.state.previous;
            (event.is_resumed || is_early_line) && idle == 0
        });
        let index = resumed
            .or_else(|| self.adopt_preamble(failure, line, found))
            .or_else(|| self.new_event(failure, line, speaker))?;
        // It may be no failure, and then it is one of the last lines before the next.
        if spec.tentative && spec.by == Teller::Process {
            self.ordinary(line);
        }
        let event = &mut self.state.findings.pending[index];
        let earlier = (
            event.message_line,
            std::mem::replace(&mut event.message, words),
        );
        // MPICH says it all again after `aborting job:`, which makes no chain.
        let is_repeat = !spec.exception && earlier.1 == event.message;
        if event.has_words && !is_repeat && event.origins.len() < MOST_ORIGINS {
            event.origins.push(earlier);
        }
        if !(is_repeat && event.has_words) {
            event.message_line = line.text.first_line();
        }
        event.has_words = found.has(Field::Message);
        (event.is_resumed, event.is_headless, event.details_seen) = (false, false, 0);
        event.is_confirmed = !spec.tentative;
        if let Some(tid) = line.body.slots.tid {
            self.state.threads.insert((line.channel, tid), speaker);
        }
        self.absorb(index, found, line.says);
        self.interpret(index, line, found);
        self.read_prose(index, line);
        let writer = self.take_line(index, line, false);
        if let Some(stack) = form.opens {
            self.open_stack(stack, Some(index), line, speaker, found);
        }
        Some(writer)
    }

    /// Several forms can share a line that goes before their first, and that alone names the rank.
    fn adopt_preamble(&mut self, failure: usize, line: &Line<'_>, found: &Found) -> Option<usize> {
        let formats = self.formats;
        let preamble = |form: usize| {
            let details = formats.failures[form].details.iter();
            let mut specs = details.map(|&detail| &formats.lines[detail].spec);
            specs.find(|spec| spec.resumes).map(|spec| &spec.pattern)
        };
        let last = self.state.scopes.entries(line.speaker).next()?;
        let Open::Event(index) = last.open else {
            return None;
        };
        let event = &mut self.state.findings.pending[index];
        let fits = last.idle == 0
            && event.is_resumed
            && !event.is_confirmed
            && !found.has(Field::Rank)
            && preamble(event.form) == preamble(failure);
        fits.then(|| {
            event.form = failure;
            index
        })
    }

    pub(super) fn detail(
        &mut self,
        failure: usize,
        form_index: usize,
        line: &Line<'_>,
        found: &Found,
        taker: Option<Open>,
    ) -> Option<WriterId> {
        let (form, failure_form) = (
            &self.formats.lines[form_index],
            &self.formats.failures[failure],
        );
        let position = failure_form
            .details
            .iter()
            .position(|&detail| detail == form_index);
        let repeats = form.spec.repeats
            || form.spec.wraps
            || (form.spec.loose.is_some() && !found.has(Field::Message));
        let bit = position
            .filter(|&position| position < 64 && !repeats)
            .map_or(0, |position| 1 << position);
        let index = match taker {
            Some(Open::Event(index)) => {
                let event = &self.state.findings.pending[index];
                Some(index).filter(|_| {
                    let follows =
                        |after: &Pattern| event.has_words && after.is_match(&event.last_said);
                    event.details_seen & bit == 0
                        && !(form.spec.ends_stack && event.has_words)
                        && form.after.as_ref().is_none_or(follows)
                        && (!form.spec.indented || line.is_indented())
                })
            }
            _ if form.spec.loose.is_some() => None,
            _ if form.spec.ends_stack => self.event_of_leading_stack(line.speaker, failure, bit),
            _ => self.open_event(line.speaker, failure, |event, _| {
                event.details_seen & bit == 0
            }),
        };
        // Hydra can name a bystander that it killed, and then the signal of the process that crashed.
        let index = index.filter(|&index| {
            let signal = || found.text(Field::Signal, line.says).and_then(Signal::parse);
            !(failure_form.spec.unreliable
                && self.state.findings.pending[index].signal == Some(Signal::KILL)
                && signal().is_some_and(Signal::is_crash))
        });
        let index = index.or_else(|| {
            (!form.spec.triggers.is_empty())
                .then(|| self.new_event(failure, line, line.speaker))
                .flatten()
        })?;
        let event = &mut self.state.findings.pending[index];
        event.details_seen |= bit;
        event.is_confirmed |= form.spec.confirms
            || [Field::Message, Field::Signal, Field::Exit, Field::Status]
                .iter()
                .any(|&field| found.has(field));
        event.is_resumed = form.spec.resumes;
        if let Some(words) = found.bytes(Field::Inner, line.says).map(readable) {
            event.origins.insert(0, (line.text.first_line(), words));
        }
        if let Some(words) = found.bytes(Field::Message, line.says).map(readable) {
            if !std::mem::replace(&mut event.has_words, true) {
                (event.message, event.message_line) = (words, line.text.first_line());
            } else if event.message.len() < LONGEST_MESSAGE {
                let joint = if form.spec.wraps || event.message.ends_with([':', '.']) {
                    " "
                } else if failure_form.spec.generic {
                    ", "
                } else {
                    ": "
                };
                event.message.extend([joint, &words]);
            }
        }
        self.absorb(index, found, line.says);
        if form.spec.loose.is_none()
            || form.spec.confirms
            || [Field::Message, Field::Inner, Field::File]
                .iter()
                .any(|&it| found.has(it))
        {
            self.interpret(index, line, found);
        }
        self.read_prose(index, line);
        let writer = self.take_line(index, line, form.spec.loose.is_some());
        if form.spec.ends || form.spec.ends_stack {
            self.close_stacks(line.speaker, |stack| stack.event == Some(index));
        }
        self.state.findings.pending[index].is_closed = form.spec.ends;
        if form.spec.ends {
            let unprefixed = self.registry().unprefixed(line.channel);
            [line.speaker, unprefixed]
                .into_iter()
                .for_each(|speaker| self.forget_closed(speaker));
        }
        if let Some(stack) = form.opens {
            self.open_stack(stack, Some(index), line, line.speaker, found);
        }
        Some(writer)
    }

    /// The most recently active event of this form that `fits`, which is also given its idle lines.
    pub(super) fn open_event(
        &self,
        speaker: SpeakerId,
        form: usize,
        fits: impl Fn(&PendingEvent, u32) -> bool,
    ) -> Option<usize> {
        self.state.scopes.entries(speaker).find_map(|entry| {
            let Open::Event(index) = entry.open else {
                return None;
            };
            let event = &self.state.findings.pending[index];
            (event.form == form && !event.is_closed && fits(event, entry.idle)).then_some(index)
        })
    }

    fn event_of_leading_stack(&self, speaker: SpeakerId, form: usize, bit: u64) -> Option<usize> {
        let findings = &self.state.findings;
        let awaits = |event: &usize| {
            findings.pending[*event].form == form
                && findings.pending[*event].details_seen & bit == 0
        };
        let stacks: Vec<usize> = self
            .open_stacks(speaker)
            .map(|(index, _)| index)
            .filter(|&index| findings.stacks[index].event.as_ref().is_some_and(awaits))
            .collect();
        findings.stacks[self.leader(&stacks)?].event
    }

    /// An event that counts only once a header or a detail confirms it.
    pub(super) fn new_event(
        &mut self,
        form: usize,
        line: &Line<'_>,
        speaker: SpeakerId,
    ) -> Option<usize> {
        if !self.admits(line.says) {
            self.state.findings.dropped_events += 1;
            return None;
        }
        let spec = &self.formats.failures[form].spec;
        let unprefixed = self.registry().unprefixed(line.channel);
        let is_exclusive = self.registry().of_channel(line.channel).key.is_exclusive();
        let is_launchers =
            spec.by == Teller::Launcher || (spec.by == Teller::Relay && !is_exclusive);
        let number = line.text.first_line();
        if !is_launchers {
            self.state.process_speaks(number);
        }
        self.state.after_launcher_message |= spec.by == Teller::Launcher;
        if let Some(epoch) = self.state.epoch() {
            epoch.ends_launch |= spec.ends_launch;
        }
        let registry = &mut self.state.findings.registry;
        if self.state.findings.pending.len() < MOST_SURROUNDINGS_KEPT {
            registry.journal.keep_around(number);
        }
        let writer = registry.fresh_writer(speaker);
        if is_launchers {
            registry.learn(
                writer,
                &Identity {
                    by: Teller::Launcher,
                    ..Identity::default()
                },
            );
        }
        // Most of a process's lines lack its own prefix.
        let has_own_lines =
            !is_exclusive && speaker != unprefixed && registry.lines_of(speaker) > 0;
        let quoted = registry.recent(if has_own_lines { speaker } else { unprefixed });
        let clock = registry.lines_of(unprefixed);
        let event = PendingEvent {
            form,
            writer,
            place: Place {
                file: registry.file,
                line: number,
            },
            time: line.text.time(),
            message_line: number,
            last_lines: quoted
                .filter(|_| spec.by != Teller::Launcher)
                .map(|(line, text)| (line, readable(text)))
                .collect(),
            last_lines_are_shared: !is_exclusive && !has_own_lines,
            clock: (clock, clock),
            is_headless: true,
            timeout: spec.timeout,
            ..PendingEvent::default()
        };
        self.state.findings.pending.push(event);
        let index = self.state.findings.pending.len() - 1;
        self.open(Open::Event(index), line, speaker);
        Some(index)
    }

    /// Whether there is room for an event that starts with these words, their numbers aside.
    fn admits(&mut self, words: &[u8]) -> bool {
        let hash = mask::hash(words);
        let seen = &mut self.state.distinct_events;
        let is_new = seen.len() < MOST_DISTINCT_EVENTS && seen.insert(hash);
        is_new || (self.state.findings.pending.len() < MOST_EVENTS && seen.contains(&hash))
    }

    fn take_line(&mut self, index: usize, line: &Line<'_>, is_loose: bool) -> WriterId {
        let event = &mut self.state.findings.pending[index];
        event.runs.add(line.text.lines(), self.state.previous);
        if self.formats.failures[event.form].has_dependent_details {
            let end = line.says.len().saturating_sub(LONGEST_MESSAGE);
            event.last_said = line.says[end..].into();
        }
        self.keep_active(index, line, is_loose)
    }

    pub(super) fn keep_active(
        &mut self,
        index: usize,
        line: &Line<'_>,
        is_loose: bool,
    ) -> WriterId {
        let findings = &mut self.state.findings;
        let event = &mut findings.pending[index];
        event.clock.1 = findings
            .registry
            .lines_of(findings.registry.unprefixed(line.channel));
        self.state
            .scopes
            .touch(line.speaker, Open::Event(index), is_loose);
        event.writer
    }
}
