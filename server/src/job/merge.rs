//! Joins the reports that processes gave of one thing going wrong.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::case::{Case, Evidence, LINES_OF_A_BUFFER, role_of};
use super::identity::Identities;
use crate::format::Teller;
use crate::model::{Kind, Owner, OwnerKind, Pid, Rank, Role, Signal};
use crate::writer::ChannelId;

/// How many ordinary lines may stand between two reports of one failure: the process's own, or anyone's.
const OWN_LINES_BETWEEN: u32 = 5;
const SHARED_LINES_BETWEEN: u32 = 40;
const MOST_PENDING: usize = 64;

/// What tells a named process from all others.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Process {
    Ranked(usize, Rank),
    Placed(usize, Pid, Option<Arc<str>>),
}

impl Process {
    pub(super) fn of(owner: &Owner) -> Option<Self> {
        let placed = || Some(Self::Placed(owner.launch, owner.pid?, owner.host.clone()));
        owner
            .rank
            .map(|rank| Self::Ranked(owner.launch, rank))
            .or_else(placed)
    }
}

/// Reports that are known to come from one process, though it may have no name.
struct Chain {
    events: Vec<usize>,
    owner: Owner,
    /// It goes on from one of several consequences, though the log does not say which.
    is_reaction: bool,
}

pub(super) fn own_cases(evidence: Evidence<'_>, identities: &mut Identities) -> Vec<Case> {
    let mut chains = chain(evidence, identities);
    tie_aliases(evidence, &mut chains);
    let mut merged: Vec<Chain> = Vec::new();
    let mut latest: FxHashMap<Process, usize> = FxHashMap::default();
    for mut chain in chains.into_iter().filter(|chain| !chain.events.is_empty()) {
        identities.complete(&mut chain.owner);
        let process = Process::of(&chain.owner);
        let earlier = process
            .as_ref()
            .and_then(|process| latest.get(process))
            .map(|&index| &mut merged[index]);
        match earlier.filter(|earlier| {
            earlier.owner.may_be(&chain.owner)
                && goes_on(evidence, &earlier.events, chain.events[0])
        }) {
            Some(earlier) => {
                earlier.owner.learn(&chain.owner);
                earlier.events.extend(chain.events);
            }
            None => {
                latest.extend(process.map(|process| (process, merged.len())));
                merged.push(chain);
            }
        }
    }
    let case = |mut chain: Chain| {
        chain.events.sort_unstable();
        let mut case = evidence.case(chain.events, chain.owner);
        if chain.is_reaction {
            case.kind = Kind::PeerLost;
        }
        case
    };
    merged.into_iter().map(case).collect()
}

pub(super) fn channel_of(evidence: Evidence<'_>, event: usize) -> ChannelId {
    evidence
        .findings
        .registry
        .of_writer(evidence.event(event).writer)
        .channel
}

fn is_soon_after(evidence: Evidence<'_>, earlier: usize, later: usize) -> bool {
    is_within(
        evidence,
        earlier,
        later,
        OWN_LINES_BETWEEN,
        SHARED_LINES_BETWEEN,
    )
}

fn is_within(
    evidence: Evidence<'_>,
    earlier: usize,
    later: usize,
    own_lines: u32,
    shared_lines: u32,
) -> bool {
    let channel = channel_of(evidence, earlier);
    let is_own = evidence
        .findings
        .registry
        .of_channel(channel)
        .key
        .is_exclusive();
    let between = evidence
        .event(later)
        .clock
        .0
        .saturating_sub(evidence.event(earlier).clock.1);
    channel != channel_of(evidence, later)
        || between <= if is_own { own_lines } else { shared_lines }
}

fn goes_on(evidence: Evidence<'_>, earlier: &[usize], next: usize) -> bool {
    let Some(&last) = earlier.last() else {
        return false;
    };
    let is_further_finding = evidence.form(next).finding && evidence.is_same_form(last, next);
    // An exception can end in an abort or a kill, but a crash some lines later is news.
    let is_new_crash =
        evidence.form(last).catchable && evidence.event(next).signal.is_some_and(Signal::is_crash);
    let is_dying = !evidence.form(last).survivable
        && evidence.form(next).generic
        && !is_new_crash
        && is_within(evidence, last, next, LINES_OF_A_BUFFER, u32::MAX);
    !is_further_finding && (is_dying || is_soon_after(evidence, last, next))
}

/// Ties each report to the one that announced it, as an assertion announces SIGABRT.
fn chain(evidence: Evidence<'_>, identities: &mut Identities) -> Vec<Chain> {
    let registry = &evidence.findings.registry;
    let mut chains: Vec<Chain> = Vec::new();
    let mut pending: FxHashMap<ChannelId, Vec<usize>> = FxHashMap::default();
    for index in evidence.failures(false) {
        let (event, form) = (evidence.event(index), evidence.form(index));
        let mut owner = identities.of(event.writer).clone();
        if form.by == Teller::Relay && (owner.kind == OwnerKind::Launcher || !owner.names_process())
        {
            owner = identities.owner(registry, owner.launch, &event.about);
            identities.complete(&mut owner);
        }
        let pending = pending.entry(channel_of(evidence, index)).or_default();
        let announces = |&candidate: &usize| {
            let Chain {
                events,
                owner: earlier,
                ..
            } = &chains[candidate];
            let Some(&last) = events.last() else {
                return false;
            };
            evidence.announces(last, index)
                && earlier.may_be(&owner)
                && is_soon_after(evidence, last, index)
                && (events.iter()).all(|&other| !evidence.is_same_form(other, index))
        };
        let candidates: Vec<usize> = pending.iter().copied().filter(announces).collect();
        let message = |candidate: usize| {
            chains[candidate]
                .events
                .first()
                .and_then(|&first| Some(&evidence.event(first).sentences.last()?.text))
        };
        // Of several that say the very same, it does not matter which one is taken.
        let are_alike = || {
            candidates.len() == 1
                || candidates.iter().all(|&other| {
                    !chains[other].owner.names_process() && message(other) == message(candidates[0])
                })
        };
        let same_process = candidates
            .iter()
            .copied()
            .find(|&candidate| chains[candidate].owner.is(&owner));
        match same_process.or_else(|| candidates.first().copied().filter(|_| are_alike())) {
            Some(chain) => {
                chains[chain].events.push(index);
                chains[chain].owner.learn(&owner);
            }
            None => {
                let is_consequence = |&other: &usize| {
                    role_of(evidence.event(chains[other].events[0]).kind) == Role::Consequence
                };
                let is_reaction = form.exception
                    && !candidates.is_empty()
                    && candidates.iter().all(is_consequence);
                if pending.len() >= MOST_PENDING {
                    pending.remove(0);
                }
                pending.push(chains.len());
                chains.push(Chain {
                    events: vec![index],
                    owner,
                    is_reaction,
                });
            }
        }
    }
    chains
}

/// A rank within a process group names a process where only one that is named printed it.
fn tie_aliases(evidence: Evidence<'_>, chains: &mut [Chain]) {
    let mut bearers: BTreeMap<(usize, &str), Vec<usize>> = BTreeMap::new();
    for (index, chain) in chains.iter().enumerate() {
        if let Some(alias) = chain
            .events
            .iter()
            .find_map(|&event| evidence.event(event).alias.as_deref())
        {
            bearers
                .entry((chain.owner.launch, alias))
                .or_default()
                .push(index);
        }
    }
    for bearers in bearers
        .into_values()
        .filter(|bearers| (2..=MOST_PENDING).contains(&bearers.len()))
    {
        let named: Vec<&Owner> = bearers
            .iter()
            .map(|&index| &chains[index].owner)
            .filter(|owner| owner.rank.is_some())
            .collect();
        let form = |index: usize| {
            chains[index]
                .events
                .first()
                .map(|&event| &evidence.form(event).name)
        };
        let is_one_process = match named.first() {
            Some(first) => named.iter().all(|other| other.is(first)),
            None => bearers[1..]
                .iter()
                .all(|&other| form(other) != form(bearers[0])),
        };
        for &index in &bearers[1..] {
            let owner = chains[index].owner.clone();
            if is_one_process && chains[bearers[0]].owner.may_be(&owner) {
                let events = std::mem::take(&mut chains[index].events);
                chains[bearers[0]].events.extend(events);
                chains[bearers[0]].owner.learn(&owner);
            }
        }
    }
}
