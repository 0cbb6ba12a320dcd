//! Who waits for whom, across process groups.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::world::{Member, Step, World};
use crate::model::{Rank, RankSet};

/// The ranks that wait in one collective, or one rank in its sends and receives.
pub(super) struct Wait<'a> {
    /// The record of one of them.
    pub step: Step<'a>,
    pub ranks: RankSet,
    /// Those that it needs, and that wait for nobody.
    pub absent: RankSet,
    /// Those that it needs, and that have no recording.
    pub missing: RankSet,
    /// Those that have got past it.
    pub past: RankSet,
    /// The waits in which others that it needs are held up.
    pub held_by: Vec<usize>,
}

/// The earliest first.
pub(super) fn waits<'a>(world: &World<'a>) -> Vec<Wait<'a>> {
    let mut alike: BTreeMap<_, Vec<Step<'a>>> = BTreeMap::new();
    for step in world.members.values().filter_map(Member::waits_in) {
        let key = match step.call.operation.is_between_two {
            true => (Some(step.rank), 0),
            false if world.teams[step.team].numbers_agree => (None, step.record.number),
            false => (None, 0),
        };
        alike.entry((step.team, key)).or_default().push(step);
    }
    let mut alike: Vec<Vec<Step<'a>>> = alike.into_values().collect();
    alike.sort_by_key(|steps| steps[0].record.time);
    let indexed = alike.iter().enumerate();
    let wait_of: FxHashMap<Rank, usize> = indexed
        .flat_map(|(index, steps)| steps.iter().map(move |step| (step.rank, index)))
        .collect();

    let wait = |(index, steps): (usize, &Vec<Step<'a>>)| {
        let needs = match steps[0].call.operation.is_between_two {
            true => peers(world, steps[0]),
            false => members(world, steps[0]),
        };
        let held_by = needs.awaited.iter().filter_map(|rank| wait_of.get(rank));
        let mut held_by: Vec<usize> = held_by.copied().filter(|&it| it != index).collect();
        held_by.sort_unstable();
        held_by.dedup();
        let absent = needs.awaited.iter().filter(|it| !wait_of.contains_key(it));
        Wait {
            step: needs.step,
            ranks: steps.iter().map(|step| step.rank).collect(),
            absent: absent.copied().collect(),
            missing: needs.missing,
            past: needs.past.into_iter().collect(),
            held_by,
        }
    };
    alike.iter().enumerate().map(wait).collect()
}

struct Needs<'a> {
    step: Step<'a>,
    awaited: Vec<Rank>,
    past: Vec<Rank>,
    missing: RankSet,
}

fn members<'a>(world: &World<'a>, step: Step<'a>) -> Needs<'a> {
    let (team, number) = (&world.teams[step.team], step.record.number);
    let is_past = |member: &&Member<'_>| {
        let is_open =
            |it: Step<'_>| it.record.number <= number && !it.call.operation.is_between_two;
        team.numbers_agree
            && member.last_number(step.team) >= number
            && !member.open_steps(step.team).any(is_open)
    };
    let (past, awaited): (Vec<_>, Vec<_>) = world.members_of(step.team).partition(is_past);
    let ranks = |members: Vec<&Member<'_>>| members.iter().map(|it| it.rank).collect();
    // A group that no dump lists may hold any rank, unless another is seen to keep it waiting.
    let waits_here = |it: &&Member<'_>| it.waits_in().is_some_and(|it| it.team == step.team);
    let missing = match team.is_listed() || team.is_default() {
        true => world.missing_of(step.team),
        false if awaited.iter().all(waits_here) => world.missing.clone(),
        false => RankSet::default(),
    };
    Needs {
        step,
        awaited: ranks(awaited),
        past: ranks(past),
        missing,
    }
}

/// The peers that have not posted their half of a rank's open sends and receives.
fn peers<'a>(world: &World<'a>, step: Step<'a>) -> Needs<'a> {
    let team = &world.teams[step.team];
    let peer_of = |step: &Step<'_>| {
        let index = step.call.operation.peer?;
        match team.is_listed() {
            true => team.ranks.iter().nth(index as usize),
            false => team.is_default().then_some(Rank(index)),
        }
    };
    let mut halves = BTreeMap::new();
    let own = world.members[&step.rank].open_steps(step.team);
    // What is queued behind the batch in which it waits has not begun.
    for half in own.take_while(|it| it.call.operation.peer.is_some()) {
        halves.extend(peer_of(&half).map(|peer| ((peer, &half.call.operation.name), half)));
        if team.numbers_agree {
            break;
        }
    }
    let (mut awaited, mut missing, mut unanswered) = (Vec::new(), Vec::new(), None);
    for ((peer, name), half) in halves {
        let answers =
            |it: Step<'_>| it.call.operation.name != *name && peer_of(&it) == Some(step.rank);
        match world.members.get(&peer) {
            Some(member)
                if member.waits_in().is_some_and(|it| it.team == step.team)
                    && member.open_steps(step.team).any(answers) =>
            {
                continue;
            }
            Some(_) => awaited.push(peer),
            None => missing.push(peer),
        }
        unanswered.get_or_insert(half);
    }
    Needs {
        step: unanswered.unwrap_or(step),
        awaited,
        past: Vec::new(),
        missing: missing.into_iter().collect(),
    }
}

/// Waits of which each is held up by the next, and the last by the first. Empty where there are none.
pub(super) fn circle(waits: &[Wait<'_>]) -> Vec<usize> {
    // One that lacks a rank has reason enough.
    let mut is_done: Vec<bool> = waits.iter().map(|it| !it.missing.is_empty()).collect();
    let mut is_on_path = vec![false; waits.len()];
    for start in 0..waits.len() {
        let mut path = vec![(start, waits[start].held_by.iter())];
        while let Some((wait, holders)) = path.last_mut() {
            is_on_path[*wait] = true;
            match holders
                .find(|&&it| !is_done[it])
                .filter(|_| !is_done[*wait])
            {
                Some(&next) if is_on_path[next] => {
                    let path = path.iter().map(|it| it.0);
                    return path.skip_while(|&it| it != next).collect();
                }
                Some(&next) => path.push((next, waits[next].held_by.iter())),
                None => {
                    is_done[*wait] = true;
                    path.pop();
                }
            }
        }
    }
    Vec::new()
}
