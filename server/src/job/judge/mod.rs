//! Decides what the failures mean: each one's role, each launch's suspects, and its outcome.

mod roles;
mod rules;

use std::collections::BTreeMap;

pub(super) use roles::settle_roles;

use super::case::{Aftermath, Case, Evidence};
use crate::model::{FirstCause, Hang, Kind, Outcome, Quote};
use rules::Suspect;

const MOST_SUSPECTS: usize = 3;

/// The failures of a job, ready to be ranked.
pub(super) struct Judge<'a> {
    evidence: Evidence<'a>,
    /// By launch.
    suspects: BTreeMap<usize, Vec<Suspect<'a>>>,
}

impl<'a> Judge<'a> {
    pub(super) fn new(evidence: Evidence<'a>, cases: &'a [Case]) -> Self {
        let mut suspects: BTreeMap<usize, Vec<Suspect<'a>>> = BTreeMap::new();
        for (index, case) in cases.iter().enumerate() {
            let of_launch = suspects.entry(case.owner.launch).or_default();
            of_launch.push(Suspect::new(evidence, case, index));
        }
        Self { evidence, suspects }
    }

    fn of_launch(&self, launch: usize) -> &[Suspect<'a>] {
        self.suspects.get(&launch).map_or(&[], Vec::as_slice)
    }

    /// Of one launch, or of the whole job.
    pub(super) fn first_cause(&self, launch: Option<usize>) -> Option<usize> {
        let best = match launch {
            Some(launch) => rules::best(self.of_launch(launch).iter()),
            None => rules::best(self.suspects.values().flatten()),
        };
        best.map(|suspect| suspect.index)
    }

    /// Names the rule that set the first cause apart from the best of the other groups, and lists
    /// the suspects.
    pub(super) fn explain(
        &self,
        first: usize,
        launch: usize,
        group_of: impl Fn(usize) -> usize,
    ) -> Option<(FirstCause, Vec<usize>)> {
        let all = self.of_launch(launch);
        let mut ranked = vec![all.iter().find(|suspect| suspect.index == first)?];
        while ranked.len() < MOST_SUSPECTS {
            let is_new = |it: &&Suspect<'_>| {
                (ranked.iter()).all(|known| group_of(known.index) != group_of(it.index))
            };
            let Some(next) = rules::best(all.iter().filter(is_new)) else {
                break;
            };
            ranked.push(next);
        }
        let cause = rules::explain(ranked[0], ranked.get(1).copied());
        let further = ranked[1..].iter().filter(|it| it.may_be_cause());
        let suspects = [first].into_iter().chain(further.map(|it| it.index));
        Some((cause, suspects.collect()))
    }

    pub(super) fn outcome(&self, launch: usize, end: &End<'_>) -> Outcome {
        let (evidence, all) = (self.evidence, self.of_launch(launch));
        let ends_well = |case: &Case| {
            let is_later =
                |end: &Quote| end.place > case.place || end.place.file != case.place.file;
            end.exit_status == Some(0) || end.normal_end.is_some_and(is_later)
        };
        // A script goes on after a crash, so a normal end only settles a doubt.
        let has_died = |case: &Case| {
            case.is_fatal && !(evidence.doubt(case) == Aftermath::Much && ends_well(case))
        };
        // Peers that lost a rank, and did not tire of waiting for it, show that it died.
        let lost = || {
            all.iter()
                .filter(|it| it.case.kind == Kind::PeerLost && it.case.is_fatal)
        };
        let has_lost_peer =
            lost().next().is_some() && !lost().any(|it| evidence.is_timeout(it.case));
        let is_waiting = |case: &Case| match case.kind {
            Kind::Stall => case.aftermath < Aftermath::Much && !ends_well(case),
            Kind::Desync if evidence.first(case).form.unreliable && has_lost_peer => false,
            Kind::Desync => evidence.is_timeout(case) && !ends_well(case),
            Kind::Limit => evidence.is_timeout(case) && end.hang.is_some(),
            _ => case.is_fatal && evidence.is_timeout(case),
        };
        let is_good = end.exit_status == Some(0) || end.normal_end.is_some();
        let has_dumps = end.hang.is_some_and(|hang| !hang.calls.is_empty());
        let was_seen_waiting = !is_good && end.hang.is_some_and(|hang| hang.was_watched);
        if was_seen_waiting || rules::best(all.iter()).is_some_and(|it| is_waiting(it.case)) {
            Outcome::Stuck
        } else if all.iter().any(|it| has_died(it.case))
            || end.exit_status.is_some_and(|it| it != 0)
        {
            Outcome::Failed
        } else if is_good {
            Outcome::Finished
        } else if has_dumps {
            Outcome::Stuck
        } else {
            Outcome::Unknown
        }
    }
}

/// What is known of a launch's end, its failures aside.
pub(super) struct End<'a> {
    pub normal_end: Option<&'a Quote>,
    pub exit_status: Option<i64>,
    pub hang: Option<&'a Hang>,
}
