//! Chooses the stack that takes a line, where several are printed under one prefix or none.

use std::sync::Arc;

use super::scope::{Entry, Open};
use super::{Line, Recognition};
use crate::format::{Field, Found, FrameKind, LineForm};
use crate::model::Frame;
use crate::writer::{NEAR, SpeakerId};

/// How many ordinary lines may part a frame from the one before, where only order ties them.
const SHORT_GAP: u32 = 2;

impl Recognition<'_> {
    pub(super) fn numbered_stack(
        &self,
        speaker: SpeakerId,
        form: usize,
        number: u32,
        address: Option<u64>,
        frame: &Arc<Frame>,
    ) -> Option<usize> {
        let stacks = &self.state.findings.stacks;
        let mut open = self
            .open_stacks(speaker)
            .filter(|&(index, _)| stacks[index].form == form);
        let mut expecting = open
            .clone()
            .map(|(index, _)| index)
            .filter(|&index| stacks[index].next_number == number)
            .peekable();
        if let Some(latest) = expecting.next() {
            let distance = |&index: &usize| {
                let known = stacks[index]
                    .frames
                    .iter()
                    .rev()
                    .take(64)
                    .filter_map(|frame| frame.address())
                    .chain(stacks[index].hint);
                known
                    .filter_map(|known| Some(known.abs_diff(address?)))
                    .min()
                    .unwrap_or(NEAR)
                    .min(NEAR)
            };
            return if expecting.peek().is_none() {
                Some(latest)
            } else {
                std::iter::once(latest)
                    .chain(expecting)
                    .min_by_key(distance)
            };
        }
        let (latest, entry) = open.next()?;
        let stack = &self.state.findings.stacks[latest];
        // gdb prints frame 0 as it loads a core file, and again for `bt`.
        if self.formats.stacks[form].spec.dump
            && number == 0
            && matches!(&stack.frames[..], [only] if only.frame == *frame)
        {
            return Some(latest);
        }
        (stack.next_number < number && entry.idle <= SHORT_GAP).then_some(latest)
    }

    pub(super) fn unnumbered_stack(
        &self,
        speaker: SpeakerId,
        form: usize,
        first_only: bool,
        frame: &Arc<Frame>,
    ) -> Option<usize> {
        let stacks = &self.state.findings.stacks;
        let may_take = |&(index, entry): &(usize, Entry)| {
            let stack = &stacks[index];
            stack.form == form
                && (stack.frames.is_empty()
                    || (!first_only && (stack.event.is_some() || entry.idle <= SHORT_GAP)))
        };
        let mut open = self
            .open_stacks(speaker)
            .filter(may_take)
            .map(|(index, _)| index)
            .peekable();
        let latest = open.next()?;
        let registry = &self.state.findings.registry;
        if open.peek().is_none()
            || registry
                .of_channel(registry.of_speaker(speaker).channel)
                .key
                .is_exclusive()
        {
            return Some(latest);
        }
        // Processes that fail alike print the same frames, so one that lags follows the one ahead.
        let others = open.filter(|&other| self.is_under_way(other, latest));
        let open: Vec<usize> = std::iter::once(latest).chain(others).take(32).collect();
        let printed = || open.iter().copied().chain((0..stacks.len()).rev().take(32));
        let follows = |&index: &usize| {
            let next = |ahead: usize| {
                stacks[ahead]
                    .frames
                    .get(stacks[index].frames.len())
                    .map(|next| &next.frame)
            };
            printed().any(|ahead| {
                next(ahead).is_some_and(|next| Arc::ptr_eq(next, frame)) && self.lags(index, ahead)
            })
        };
        open.iter()
            .copied()
            .find(follows)
            .or_else(|| self.leader(&open))
    }

    /// Of open stacks, the most recently active first, the one that a new line most likely ends or extends.
    pub(super) fn leader(&self, open: &[usize]) -> Option<usize> {
        let stacks = &self.state.findings.stacks;
        let &latest = open.first()?;

        let ahead = open
            .iter()
            .copied()
            .filter(|&other| self.is_under_way(other, latest) && self.lags(latest, other));
        Some(
            ahead
                .max_by_key(|&other| stacks[other].frames.len())
                .unwrap_or(latest),
        )
    }

    /// Whether a stack was still being printed when a later one began. Most have no last line.
    fn is_under_way(&self, stack: usize, later: usize) -> bool {
        let findings = &self.state.findings;
        let (stack, later) = (&findings.stacks[stack], &findings.stacks[later]);
        let awaits_exception = |event: usize| {
            self.formats.failures[findings.pending[event].form]
                .spec
                .exception
                && !findings.pending[event].has_words
        };
        stack
            .frames
            .last()
            .is_none_or(|last| last.line > later.place.line)
            || (!later.frames.is_empty() && stack.event.is_some_and(awaits_exception))
    }

    fn lags(&self, stack: usize, ahead: usize) -> bool {
        let (stack, ahead) = (
            &self.state.findings.stacks[stack].frames,
            &self.state.findings.stacks[ahead].frames,
        );
        stack.len() < ahead.len()
            && stack
                .iter()
                .zip(ahead)
                .take(256)
                .all(|(one, other)| Arc::ptr_eq(&one.frame, &other.frame))
    }

    /// The stack that takes a line after a frame, and whether no other might.
    pub(super) fn continued_stack(
        &self,
        form: usize,
        line_form: &LineForm,
        line: &Line<'_>,
        found: &Found,
        taker: Option<Open>,
    ) -> Option<(usize, bool)> {
        let says_where = found.has(Field::File) || found.has(Field::Module);
        let stacks = &self.state.findings.stacks;
        let last_frame = |index: usize| stacks[index].frames.last().map(|last| &last.frame);
        let open = self
            .open_stacks(line.speaker)
            .filter(|&(index, _)| stacks[index].form == form);
        Some(match taker {
            Some(Open::Stack(index)) => (index, true),
            _ if line_form.spec.ends => {
                let complete = open.clone().find(|&(index, _)| {
                    last_frame(index).is_some_and(|frame| frame.kind == FrameKind::Startup)
                });
                (
                    complete.or(open.clone().next())?.0,
                    complete.is_some() || open.count() == 1,
                )
            }
            _ => {
                let lacks_it = |index| {
                    last_frame(index).is_some_and(|frame| {
                        frame.file.is_none() && (frame.module.is_none() || found.has(Field::File))
                    })
                };
                // Under a process's own label, a line in between may be a frame that was not read.
                let key = self.state.findings.registry.of_channel(line.channel).key;
                let gap = if key.is_exclusive() { 0 } else { SHORT_GAP };
                let mut takers = open.filter(|&(index, entry)| {
                    if says_where {
                        entry.idle <= gap && lacks_it(index)
                    } else {
                        entry.idle == 0
                    }
                });
                (takers.next()?.0, true)
            }
        })
    }
}
