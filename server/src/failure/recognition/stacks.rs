//! Collects frames into stacks, and ties each stack to its event.

use super::pending::readable;
use super::scope::{Entry, Open};
use super::{Line, Recognition};
use crate::failure::record::{MOST_EVENTS, MOST_FRAMES, PendingEvent, PrintedStack};
use crate::format::{Field, Found, LineForm, Order, Teller};
use crate::model::{StackFrame, WriterId};
use crate::text::Place;
use crate::writer::SpeakerId;

/// How many ordinary lines may part a stack from a message whose form does not announce it.
const LONG_GAP: u32 = 10;
const LABEL_LIKE_LINES: u32 = 100;

impl Recognition<'_> {
    pub(super) fn heading(
        &mut self,
        form: usize,
        line: &Line<'_>,
        found: &Found,
    ) -> Option<WriterId> {
        let speaker = self.speaker_of(line, found);
        let (event, speaker) = self.owner_of_stack(form, line, speaker);
        if self.formats.stacks[form].spec.dump {
            self.close_stacks(line.speaker, |stack| {
                stack.form == form && stack.event == event && !stack.frames.is_empty()
            });
        }
        if let Some(event) = event {
            self.state.findings.pending[event]
                .runs
                .add(line.text.lines(), self.state.previous);
            if found.has(Field::File) {
                self.interpret(event, line, found);
            }
        }
        let index = self.open_stack(form, event, line, speaker, found)?;
        Some(self.take_stack_line(index, line, false))
    }

    pub(super) fn frame(
        &mut self,
        form: usize,
        line_form: &LineForm,
        line: &Line<'_>,
        found: &Found,
    ) -> Option<WriterId> {
        let spec = &self.formats.stacks[form].spec;
        let speaker = self.speaker_of(line, found);
        let frame = self.state.interner.frame(self.formats, found, line.says);
        let (number, address) = (
            found.number::<u32>(Field::Number, line.says),
            found.hex(Field::Address, line.says),
        );
        let chosen = match number.filter(|_| spec.order != Order::ByNumber) {
            Some(number) => self.numbered_stack(speaker, form, number, address, &frame),
            None => self.unnumbered_stack(speaker, form, line_form.spec.first_only, &frame),
        };
        let index = match chosen {
            Some(index) => index,
            None if line_form.spec.triggers.is_empty() => return None,
            None => {
                let (event, speaker) = self.owner_of_stack(form, line, speaker);
                self.open_stack(form, event, line, speaker, &Found::default())?
            }
        };
        let start = [Field::File, Field::Module, Field::Function, Field::Address]
            .iter()
            .filter_map(|&field| found.start(field))
            .min();
        let stack = &mut self.state.findings.stacks[index];
        if number == Some(0) && spec.dump {
            stack.frames.clear();
            stack.code.clear();
        }
        if let Some(number) = number {
            stack.numbers_rise = !stack.frames.is_empty() && number >= stack.next_number;
            stack.next_number = number.saturating_add(1);
        }
        // Nothing calls these, so a further frame is another stack's.
        let calls_libc = |callee: &StackFrame| {
            callee.frame.function.as_deref() == Some("__libc_start_main")
                && callee.frame.offset.is_some()
                && callee.frame.module != frame.module
        };
        stack.is_closed = number.is_none()
            && match frame.function.as_deref() {
                Some(name) => matches!(name, "_start" | "clone") && frame.offset.is_some(),
                // `_start` has no name unless the program exports it.
                None => stack.frames.last().is_some_and(calls_libc),
            };
        if stack.frames.len() >= MOST_FRAMES {
            // The outermost frames say how a runaway recursion began.
            stack.frames.drain(MOST_FRAMES / 2..MOST_FRAMES * 3 / 4);
            stack.code.truncate(MOST_FRAMES / 2);
            self.state.findings.dropped_frames += MOST_FRAMES as u64 / 4;
        }
        let first = line
            .text
            .line_at(line.body.start + start.unwrap_or_default());
        let lines = (first, line.text.last_line().max(first));
        stack.frames.push(StackFrame::new(frame, lines, address));
        if let Some(event) = stack.event {
            let event = &mut self.state.findings.pending[event];
            event.is_confirmed |= line_form.spec.confirms;
            event.is_in_launcher |= found.has(Field::Daemon);
        }
        self.take_reason(index, line, found);
        Some(self.take_stack_line(index, line, false))
    }

    pub(super) fn continuation(
        &mut self,
        form: usize,
        line_form: &LineForm,
        line: &Line<'_>,
        found: &Found,
        taker: Option<Open>,
    ) -> Option<WriterId> {
        let (index, is_sure) = self.continued_stack(form, line_form, line, found, taker)?;
        // It could as well be the program's output, or belong to another process's stack.
        let code = found.bytes(Field::Source, line.says).filter(|_| {
            line.text.bytes[..line.body.start].ends_with(b"   ")
                && self.open_stacks(line.speaker).count() == 1
        });
        let stack = &mut self.state.findings.stacks[index];
        let depth = stack.frames.len();
        if let Some(last) = stack.frames.last_mut().filter(|_| !line_form.spec.ends) {
            if [Field::File, Field::Module, Field::Function]
                .iter()
                .any(|&field| found.has(field))
            {
                last.frame =
                    self.state
                        .interner
                        .extended(self.formats, &last.frame, found, line.says);
            }
            if let Some(code) = code.filter(|_| last.last_line == last.line) {
                stack.code.resize(depth - 1, None);
                stack.code.push(Some(self.state.interner.code(code)));
            }
            last.last_line = last.last_line.max(line.text.last_line());
        }
        stack.is_closed = line_form.spec.ends && is_sure;
        self.take_reason(index, line, found);
        Some(self.take_stack_line(index, line, line_form.spec.loose.is_some()))
    }

    pub(super) fn open_stack(
        &mut self,
        form: usize,
        event: Option<usize>,
        line: &Line<'_>,
        speaker: SpeakerId,
        found: &Found,
    ) -> Option<usize> {
        let stacks = &self.state.findings.stacks;
        let is_announced = |&(index, _): &(usize, _)| {
            event.is_some()
                && stacks[index].event == event
                && stacks[index].form == form
                && stacks[index].frames.is_empty()
        };
        let announced = self
            .open_stacks(speaker)
            .find(is_announced)
            .map(|(index, _)| index);
        let index = announced.unwrap_or(stacks.len());
        let is_events_first = event.is_some_and(|it| !self.state.findings.pending[it].has_stack);
        if index >= MOST_EVENTS && !is_events_first {
            self.state.findings.dropped_events += 1;
            return None;
        }
        if announced.is_none() {
            let findings = &mut self.state.findings;
            let writer = match event {
                Some(event) => {
                    findings.pending[event].has_stack = true;
                    findings.pending[event].writer
                }
                None => findings.registry.writer(speaker),
            };
            let place = Place {
                file: findings.registry.file,
                line: line.text.first_line(),
            };
            let (next_number, hint) = (
                self.formats.stacks[form].spec.first,
                found.hex(Field::Address, line.says),
            );
            findings.stacks.push(PrintedStack {
                form,
                writer,
                place,
                event,
                next_number,
                hint,
                ..PrintedStack::default()
            });
            self.open(Open::Stack(index), line, speaker);
        }
        if let Some(heading) = found.bytes(Field::Heading, line.says) {
            self.state.findings.stacks[index].heading = Some(readable(heading));
        }
        if self.formats.stacks[form].spec.like_label {
            self.state.label_like_until = line.text.last_line().saturating_add(LABEL_LIKE_LINES);
        }
        Some(index)
    }

    /// The most recently active first.
    pub(super) fn open_stacks(
        &self,
        speaker: SpeakerId,
    ) -> impl Iterator<Item = (usize, Entry)> + Clone {
        self.state
            .scopes
            .entries(speaker)
            .filter_map(|entry| match entry.open {
                Open::Stack(index) if !self.state.findings.stacks[index].is_closed => {
                    Some((index, *entry))
                }
                _ => None,
            })
    }

    pub(super) fn close_stacks(
        &mut self,
        speaker: SpeakerId,
        ends: impl Fn(&PrintedStack) -> bool,
    ) {
        for entry in self.state.scopes.entries(speaker) {
            if let Open::Stack(index) = entry.open {
                let stack = &mut self.state.findings.stacks[index];
                stack.is_closed |= ends(stack);
            }
        }
    }

    /// The event to which a new stack belongs, and its speaker.
    fn owner_of_stack(
        &mut self,
        form: usize,
        line: &Line<'_>,
        speaker: SpeakerId,
    ) -> (Option<usize>, SpeakerId) {
        let (formats, findings) = (self.formats, &self.state.findings);
        let stack_form = &formats.stacks[form];
        let is_prefixed = speaker != findings.registry.unprefixed(line.channel);
        let is_one_process = is_prefixed
            || findings
                .registry
                .of_channel(line.channel)
                .key
                .is_exclusive();
        let events = self
            .state
            .scopes
            .entries(speaker)
            .filter_map(|entry| match entry.open {
                Open::Event(index) => Some((index, &findings.pending[index], entry.idle)),
                Open::Stack(_) => None,
            });
        let events = events.filter(|(_, event, _)| {
            !event.is_closed && formats.failures[event.form].spec.by == Teller::Process
        });
        let mut announcing = events
            .clone()
            .filter(|(_, event, _)| formats.failures[event.form].stacks.contains(&form));
        let awaiting = |&(index, event, _): &(usize, &PendingEvent, u32)| {
            !event.has_stack
                || self.open_stacks(speaker).any(|(stack, _)| {
                    findings.stacks[stack].event == Some(index)
                        && findings.stacks[stack].frames.is_empty()
                })
        };
        let just_before = events.clone().next().filter(|&(_, event, idle)| {
            let is_anyones = !findings
                .registry
                .of_writer(event.writer)
                .identity
                .names_process();
            idle <= LONG_GAP
                && event.is_confirmed
                && !event.has_stack
                && (is_one_process || is_anyones)
        });
        let event = match stack_form.implies {
            Some(_) => announcing.find(awaiting),
            None => announcing
                .clone()
                .find(awaiting)
                .or(just_before)
                .or(announcing.next()),
        };
        if let Some((index, ..)) = event {
            return (Some(index), speaker);
        }
        let Some(implied) = stack_form.implies else {
            let about = self
                .state
                .debugged
                .get(&line.channel)
                .filter(|_| stack_form.spec.dump && !is_prefixed);
            return (None, about.copied().unwrap_or(speaker));
        };
        let event = self.new_event(implied, line, speaker);
        if let Some(event) = event {
            self.state.findings.pending[event].is_confirmed = stack_form.spec.implies.is_some();
        }
        (event, speaker)
    }

    /// Each line of an error stack says why its call failed, and the last one is the real reason.
    fn take_reason(&mut self, index: usize, line: &Line<'_>, found: &Found) {
        if let Some((event, reason)) = self.state.findings.stacks[index]
            .event
            .zip(found.bytes(Field::Reason, line.says))
        {
            let stored = &mut self.state.findings.pending[event];
            (stored.reason, stored.reason_line) = (readable(reason), line.text.first_line());
            self.weigh_words(event, reason);
        }
    }

    fn take_stack_line(&mut self, index: usize, line: &Line<'_>, is_loose: bool) -> WriterId {
        let stack = &mut self.state.findings.stacks[index];
        stack.runs.add(line.text.lines(), self.state.previous);
        let (writer, event) = (stack.writer, stack.event);
        if self.formats.stacks[stack.form].spec.like_label {
            self.state.label_like_until = line.text.last_line().saturating_add(LABEL_LIKE_LINES);
        }
        if let Some(event) = event {
            self.keep_active(event, line, false);
        }
        self.state
            .scopes
            .touch(line.speaker, Open::Stack(index), is_loose);
        writer
    }
}
