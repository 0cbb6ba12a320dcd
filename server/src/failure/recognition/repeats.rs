//! Keeps what one process prints again and again as a count, with its first and last examples.
//!
//! A retry loop can print one traceback a million times, which would crowd out the real crash.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Recogniser;
use super::scope::Open;
use crate::failure::record::{Findings, MOST_EVENTS, PrintedStack};
use crate::format::Formats;
use crate::mask;
use crate::model::Identity;

/// A log with fewer events and stacks keeps them all.
const FEWEST_THINNED: usize = 4096;
/// So many of the first and of the last repeats are kept.
const EXAMPLES: usize = 8;
/// Without a name, each repeat may be another process's.
const NAMELESS_EXAMPLES: usize = 1024;
/// So many different events can take turns, as an assertion and its signal do.
const LONGEST_CYCLE: usize = 8;
/// A signal or an abort may go with one of so many nameless events before it.
const MOST_ANNOUNCING: usize = 64;

/// An event, or a stack without one.
struct Item {
    /// Equal for one process during one epoch.
    author: u64,
    names: u64,
    examples: usize,
    /// Another event may need it, or it goes with its own event.
    must_stay: bool,
}

impl Recogniser {
    /// This renumbers events and stacks, so the caller must hold no index of one.
    #[inline]
    pub(super) fn count_repeats(&mut self, formats: &Formats) {
        let size = |it: &Findings| it.pending.len().max(it.stacks.len());
        if size(&self.findings) >= self.findings.next_thinning.max(FEWEST_THINNED) {
            self.thin(formats);
            self.findings.next_thinning = match size(&self.findings) {
                left if left < MOST_EVENTS / 10 * 9 => (2 * left).min(MOST_EVENTS),
                left => 2 * left,
            };
        }
    }

    #[cold]
    fn thin(&mut self, formats: &Formats) {
        let (events, stacks) = self.items(formats);
        let findings = &mut self.findings;
        let mut main_stacks = vec![None; events.len()];
        for stack in &findings.stacks {
            if let Some(event) = stack.event {
                main_stacks[event] = Some(stack);
            }
        }
        let counted_by = stand_ins(&events, |index| {
            let it = &findings.pending[index];
            let words = [&it.message, &it.reason].map(|it| mask::hash(it.as_bytes()));
            let facts = (it.signal, it.exit_code, &it.tasks, it.is_confirmed);
            hash((it.form, words, facts, main_stacks[index].map(frames)))
        });
        let lone = stand_ins(&stacks, |index| frames(&findings.stacks[index]));
        for (index, &stand_in) in counted_by.iter().enumerate() {
            if let Some(stand_in) = stand_in {
                let count = findings.pending[index].repeats.saturating_add(1);
                let repeats = &mut findings.pending[stand_in].repeats;
                *repeats = repeats.saturating_add(count);
            }
        }
        let goes = |(stack, lone): (&PrintedStack, Option<usize>)| {
            stack.event.map_or(lone, |event| counted_by[event])
        };
        let stacks_counted_by: Vec<_> = findings.stacks.iter().zip(lone).map(goes).collect();
        let event_at = keep_examples(&mut findings.pending, &counted_by);
        let stack_at = keep_examples(&mut findings.stacks, &stacks_counted_by);
        for stack in &mut findings.stacks {
            stack.event = stack.event.and_then(|event| event_at[event]);
        }
        self.scopes.renumber(|open| match open {
            Open::Event(index) => event_at[index].map(Open::Event),
            Open::Stack(index) => stack_at[index].map(Open::Stack),
        });
    }

    /// One for each event, and one for each stack.
    fn items(&self, formats: &Formats) -> (Vec<Item>, Vec<Item>) {
        let (findings, registry) = (&self.findings, &self.findings.registry);
        let item = |writer, about: Identity, is_needed_if_nameless: bool| {
            let writer = registry.of_writer(writer);
            let names = (writer.identity, about);
            let is_labelled = registry.of_channel(writer.channel).key.is_exclusive();
            let is_named = is_labelled || names.0.names_process() || names.1.names_process();
            Item {
                // Under a label, only some of a process's events repeat its name.
                author: hash((
                    writer.epoch,
                    writer.channel,
                    (!is_labelled).then_some(names),
                )),
                names: hash(names),
                examples: if is_named {
                    EXAMPLES
                } else {
                    NAMELESS_EXAMPLES
                },
                must_stay: !is_named && is_needed_if_nameless,
            }
        };
        let mut events = Vec::with_capacity(findings.pending.len());
        for alike in findings
            .pending
            .chunk_by(|one, other| one.form == other.form)
        {
            let spec = &formats.failures[alike[0].form].spec;
            let announces = spec.then.is_some() || spec.then_aborts;
            for (after, event) in (0..alike.len()).rev().zip(alike) {
                events.push(item(
                    event.writer,
                    event.about,
                    announces && after < MOST_ANNOUNCING,
                ));
            }
        }
        let stacks = Vec::from_iter(findings.stacks.iter().map(|stack| Item {
            must_stay: stack.event.is_some(),
            ..item(stack.writer, Identity::default(), false)
        }));
        (events, stacks)
    }
}

fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

/// Frames are interned, so equal ones have one address.
fn frames(stack: &PrintedStack) -> u64 {
    let frames = stack.frames.iter().map(|it| Arc::as_ptr(&it.frame));
    frames.fold(stack.form as u64, |before, frame| hash((before, frame)))
}

/// For each item that goes, the example that counts it. `content` is equal for repeats.
fn stand_ins(items: &[Item], content: impl Fn(usize) -> u64) -> Vec<Option<usize>> {
    let mut by_author: Vec<usize> = (0..items.len()).collect();
    by_author.sort_by_key(|&index| items[index].author);
    let mut stand_ins = vec![None; items.len()];
    let authors = by_author.chunk_by(|&one, &other| items[one].author == items[other].author);
    for own in
        authors.filter(|own| own.iter().filter(|&&it| !items[it].must_stay).count() > EXAMPLES)
    {
        let contents: Vec<u64> = own
            .iter()
            .map(|&it| hash((items[it].names, content(it))))
            .collect();
        let mut repeats: FxHashMap<u64, Vec<usize>> = FxHashMap::default();
        for (&index, &content) in own.iter().zip(&contents) {
            repeats.entry(content).or_default().push(index);
        }
        let examples = items[own[0]].examples;
        for alike in repeats.values().filter(|it| it.len() > 2 * examples) {
            for &index in &alike[examples..alike.len() - examples] {
                stand_ins[index] = Some(alike[examples - 1]).filter(|_| !items[index].must_stay);
            }
        }
        cut_whole_cycles(own, &contents, &mut stand_ins);
    }
    stand_ins
}

/// Shortens each gap until the item after it is like its first, so that no signal is left without
/// the assertion that announced it.
fn cut_whole_cycles(own: &[usize], contents: &[u64], stand_ins: &mut [Option<usize>]) {
    let mut gap_start = None;
    for (place, &index) in own.iter().enumerate() {
        if stand_ins[index].is_some() {
            gap_start.get_or_insert(place);
        } else if let Some(start) = gap_start.take() {
            let mut ends = (start..=place).rev().take(LONGEST_CYCLE);
            let end = ends.find(|&end| contents[end] == contents[start]);
            for &index in &own[end.unwrap_or(place)..place] {
                stand_ins[index] = None;
            }
        }
    }
}

/// Returns each item's new index, if it stays.
fn keep_examples<T>(items: &mut Vec<T>, stand_ins: &[Option<usize>]) -> Vec<Option<usize>> {
    let (mut indices, mut kept) = (Vec::with_capacity(items.len()), 0);
    items.retain(|_| {
        let stays = stand_ins[indices.len()].is_none();
        indices.push(stays.then_some(kept));
        kept += usize::from(stays);
        stays
    });
    indices
}
