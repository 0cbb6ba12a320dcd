//! The first collective about which the members of a group disagree.

use rustc_hash::FxHashMap;

use super::operation::Aspect;
use super::world::{Step, World};
use crate::model::RankSet;

pub(super) struct Mismatch<'a> {
    pub aspect: Aspect,
    /// Those that agree with each other, and the record of one of them. At least two, the largest last.
    pub sides: Vec<(RankSet, Step<'a>)>,
}

pub(super) fn first<'a>(world: &World<'a>) -> Option<Mismatch<'a>> {
    let teams = (0..world.teams.len()).filter(|&team| world.teams[team].numbers_agree);
    let firsts = teams.filter_map(|team| first_in(world, team));
    let first = firsts.min_by_key(|step| step.record.time)?;
    let steps = world.members_of(first.team).filter_map(|member| {
        (member.collectives(first.team)).find(|it| it.record.number == first.record.number)
    });
    let steps: Vec<Step<'a>> = steps.collect();
    let difference = |step: &Step<'_>| step.call.operation.differs_from(&first.call.operation);
    let aspect = steps.iter().filter_map(difference).min()?;
    let mut sides: Vec<(Vec<_>, Step<'a>)> = Vec::new();
    for step in steps {
        let agrees = |other: &Step<'_>| {
            (step.call.operation.differs_from(&other.call.operation)).is_none_or(|it| it > aspect)
        };
        match sides.iter_mut().find(|side| agrees(&side.1)) {
            Some(side) => side.0.push(step.rank),
            None => sides.push((vec![step.rank], step)),
        }
    }
    sides.sort_by_key(|(ranks, _)| ranks.len());
    let side = |(ranks, step)| (RankSet::from_iter(ranks), step);
    let sides: Vec<_> = sides.into_iter().map(side).collect();
    (sides.len() > 1).then_some(Mismatch { aspect, sides })
}

/// Rings begin at different collectives, so each is compared with whoever recorded it first.
fn first_in<'a>(world: &World<'a>, team: usize) -> Option<Step<'a>> {
    let mut seen = FxHashMap::default();
    let steps = world.members_of(team).flat_map(|it| it.collectives(team));
    let differing = steps.filter(|step| {
        let operation = &step.call.operation;
        let known = seen.entry(step.record.number).or_insert(operation);
        operation.differs_from(known).is_some()
    });
    differing.min_by_key(|step| step.record.number)
}
