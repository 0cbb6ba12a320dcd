//! Whether a process went on after what it reported. A program prints an exception that it handled
//! just as the runtime prints one that ends it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::case::{Aftermath, Case, Evidence, LINES_OF_A_BUFFER};
use super::identity::Identities;
use super::merge::{Process, channel_of};
use crate::mask;
use crate::model::{Kind, Role};
use crate::writer::ChannelId;

/// More lines than a message and a clean-up usually have.
const LINES_OF_GOING_ON: u32 = 20;
const LINES_OF_A_MESSAGE: u32 = 2;
const FEWEST_RETRIES: u32 = 3;

/// `cases` are the processes' own, in order.
pub(super) fn weigh(evidence: Evidence<'_>, identities: &Identities, cases: &mut [Case]) {
    let registry = &evidence.findings.registry;
    let ends = last_clocks(evidence, identities, cases);
    let mut next_clocks: FxHashMap<ChannelId, u32> = FxHashMap::default();
    let mut failed_later: FxHashMap<Process, bool> = FxHashMap::default();
    let (retries, mut outlived) = (retries(evidence, cases), FxHashSet::default());
    for case in cases.iter_mut().rev() {
        let first = case.events[0];
        let next_clock =
            next_clocks.insert(channel_of(evidence, first), evidence.event(first).clock.0);
        let fails_again = Process::of(&case.owner).is_some_and(|process| {
            let later = failed_later.entry(process).or_default();
            let is_own_end = case.is_fatal && case.role() == Role::Cause;
            std::mem::replace(later, *later || is_own_end)
        });
        let Some(last) = last_survivable(evidence, case) else {
            continue;
        };
        let event = evidence.event(last);
        let writer = registry.of_writer(event.writer);
        let run = identities.run_of_epoch(writer.epoch);
        let end = ends.get(&(writer.channel, run)).copied().unwrap_or(0);
        let lines = end.saturating_sub(event.clock.1);
        let key = registry.of_channel(writer.channel).key;
        let is_own = key.is_exclusive()
            && case.owner.names_process()
            && !identities.launches[case.owner.launch].tasks_are_nodes;
        // PyTorch puts its rank only before an exception that nobody caught.
        let is_uncaught = key.rank.is_some() && key.pid.is_none();
        let undisturbed = lines.min(next_clock.unwrap_or(end).saturating_sub(event.clock.1));
        // Where work goes on after a repeat, it went on after the earlier ones too.
        let mut is_outlived = || {
            let message = (message_of(evidence, last), run);
            outlived.extend((undisturbed > LINES_OF_A_BUFFER).then_some(message));
            outlived.contains(&message)
        };
        case.aftermath = match lines {
            _ if is_own && lines > LINES_OF_A_BUFFER => Aftermath::Survival,
            _ if !case.is_fatal && lines > LINES_OF_GOING_ON => Aftermath::Much,
            _ if !case.is_fatal || is_uncaught => Aftermath::Nothing,
            // Other processes write on when one dies, but seldom for long.
            _ if !is_own && is_outlived() => Aftermath::Much,
            _ if !is_own => Aftermath::Nothing,
            _ if lines > LINES_OF_GOING_ON || fails_again => Aftermath::Much,
            _ if lines > 0 && retries.contains(&message_of(evidence, last)) => Aftermath::Much,
            _ if lines > LINES_OF_A_MESSAGE => Aftermath::Little,
            _ => Aftermath::Nothing,
        };
        if case.aftermath == Aftermath::Survival && case.is_fatal {
            (case.is_fatal, case.kind) = (false, Kind::Error);
        }
    }
}

/// Equal for the same words in the same channel.
fn message_of(evidence: Evidence<'_>, event: usize) -> (ChannelId, Option<u64>) {
    let words = evidence.event(event).sentences.last();
    (
        channel_of(evidence, event),
        words.map(|it| mask::hash(it.text.as_bytes())),
    )
}

/// The exceptions that were printed again and again, with work in between.
fn retries(evidence: Evidence<'_>, cases: &[Case]) -> FxHashSet<(ChannelId, Option<u64>)> {
    let mut seen: FxHashMap<_, (u32, u32)> = FxHashMap::default();
    let events = cases.iter().flat_map(|case| &case.events);
    for &event in
        events.filter(|&&it| evidence.form(it).catchable && evidence.event(it).clock.0 > 0)
    {
        let (clock, times) = seen.entry(message_of(evidence, event)).or_default();
        let now = evidence.event(event).clock.0;
        *times += u32::from(std::mem::replace(clock, now) < now);
    }
    let often = seen
        .into_iter()
        .filter(|(_, (_, times))| *times >= FEWEST_RETRIES);
    often.map(|(message, _)| message).collect()
}

/// Its last report, if the process can have outlived them all.
pub(super) fn last_survivable(evidence: Evidence<'_>, case: &Case) -> Option<usize> {
    let can_survive = |&event: &usize| {
        let form = evidence.form(event);
        form.survivable || form.catchable
    };
    let last = case.events.last().copied();
    last.filter(|_| case.events.iter().all(can_survive))
}

/// By channel and run: how many ordinary lines the channel had when the run ended.
fn last_clocks(
    evidence: Evidence<'_>,
    identities: &Identities,
    cases: &[Case],
) -> FxHashMap<(ChannelId, usize), u32> {
    let registry = &evidence.findings.registry;
    let mut clocks: FxHashMap<ChannelId, u32> = cases
        .iter()
        .filter_map(|case| last_survivable(evidence, case))
        .map(|event| (channel_of(evidence, event), 0))
        .collect();
    let mut ends = FxHashMap::default();
    for writer in &registry.writers {
        if writer.activity.lines > 0
            && writer.speaker == registry.unprefixed(writer.channel)
            && let Some(clock) = clocks.get_mut(&writer.channel)
        {
            *clock = clock.saturating_add(writer.activity.lines);
            let run = identities.run_of_epoch(writer.epoch);
            ends.insert((writer.channel, run), *clock);
        }
    }
    ends
}
