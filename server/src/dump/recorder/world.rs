//! All ranks' recordings, with each process group once and where each rank stands.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::recording::{Call, Group, Progress, Record, Recording};
use crate::model::{Rank, RankSet};

pub(super) struct World<'a> {
    pub members: BTreeMap<Rank, Member<'a>>,
    pub teams: Vec<Team<'a>>,
    /// The job's ranks of which there is no recording.
    pub missing: RankSet,
}

/// A process group, as all its members record it.
pub(super) struct Team<'a> {
    pub group: &'a Group,
    /// Where no dump lists them, those that used it.
    pub ranks: RankSet,
    /// Batches of sends and receives count as collectives in some releases, and only where they run.
    pub numbers_agree: bool,
}

pub(super) struct Member<'a> {
    pub rank: Rank,
    pub recording: &'a Recording,
    /// By the recording's group: an index into the teams, and the number of its last collective.
    teams: Vec<(usize, u32)>,
    /// What it has not got past, oldest first. It waits in the first, and has queued the others.
    pub open: Vec<&'a Record>,
}

/// One rank's record.
#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    pub rank: Rank,
    pub team: usize,
    pub record: &'a Record,
    pub call: &'a Call,
}

impl<'a> World<'a> {
    /// `in_log` are the ranks that the logs show, and `bereft` those that say they lost a peer.
    pub(super) fn new(
        recordings: impl Iterator<Item = (Rank, &'a Recording)>,
        in_log: &RankSet,
        bereft: &RankSet,
    ) -> Self {
        let mut indices: FxHashMap<&Group, usize> = FxHashMap::default();
        let (mut teams, mut users) = (Vec::new(), Vec::<Vec<Rank>>::new());
        let (mut members, mut highest) = (BTreeMap::new(), last_of(in_log));
        for (rank, recording) in recordings {
            highest = highest.max(rank.0).max(last_of(&recording.everyone));
            let team_of = |group: &'a Group| {
                let team = *indices.entry(group).or_insert(teams.len());
                if team == teams.len() {
                    teams.push(Team {
                        group,
                        ranks: RankSet::clone(&group.members),
                        numbers_agree: true,
                    });
                    users.push(Vec::new());
                }
                users[team].push(rank);
                (team, 0)
            };
            let own = recording.groups.iter().map(team_of).collect();
            members.insert(rank, Member::new(rank, recording, own, &mut teams));
        }
        let everyone = RankSet::from_runs([0..=highest]);
        for (team, users) in teams.iter_mut().zip(users) {
            if team.is_default() && !team.is_listed() {
                team.ranks = everyone.clone();
            } else if !team.is_listed() {
                team.ranks = users.into_iter().collect();
            }
        }
        let mut world = Self {
            missing: everyone.without(&members.keys().copied().collect()),
            members,
            teams,
        };
        world.reopen_what_failed(bereft);
        world
    }

    /// A rank's last collective cannot have ended well if another member never came to it, or is gone.
    fn reopen_what_failed(&mut self, bereft: &RankSet) {
        let lacks_member =
            Vec::from_iter((0..self.teams.len()).map(|it| !self.missing_of(it).is_empty()));
        let fewest = |team| self.members_of(team).map(|it| it.last_number(team)).min();
        let fewest = Vec::from_iter((0..self.teams.len()).map(fewest));
        for member in self.members.values_mut().filter(|it| it.open.is_empty()) {
            let last = member.recording.records.last().map(|it| member.step(it));
            let is_unanswered = |last: &Step<'_>| {
                let is_left = lacks_member[last.team] && bereft.contains(last.rank);
                last.call.progress == Progress::Over
                    && (Some(last.record.number) > fewest[last.team] || is_left)
            };
            (member.open).extend(last.filter(is_unanswered).map(|it| it.record));
        }
    }

    /// Whether a rank seems past its last collective, but may have failed in it for a peer's death.
    pub(super) fn may_be_bereft(&self, rank: Rank) -> bool {
        let member = self.members.get(&rank);
        let last = member.and_then(|it| Some(it.step(it.recording.records.last()?)));
        last.is_some_and(|it| {
            it.call.progress == Progress::Over && !self.missing_of(it.team).is_empty()
        })
    }

    /// Its known members that have no recording.
    pub(super) fn missing_of(&self, team: usize) -> RankSet {
        let ranks = &self.teams[team].ranks;
        ranks.without(&ranks.without(&self.missing))
    }

    /// Those that have a recording.
    pub(super) fn members_of(&self, team: usize) -> impl Iterator<Item = &Member<'a>> {
        let runs = self.teams[team].ranks.runs();
        let members =
            runs.flat_map(|run| self.members.range(Rank(*run.start())..=Rank(*run.end())));
        members.map(|(_, member)| member)
    }
}

fn last_of(ranks: &RankSet) -> u32 {
    ranks.runs().last().map_or(0, |run| *run.end())
}

impl Team<'_> {
    pub(super) fn is_default(&self) -> bool {
        self.group.description == "default_pg"
    }

    pub(super) fn is_listed(&self) -> bool {
        !self.group.members.is_empty()
    }
}

impl<'a> Member<'a> {
    fn new(
        rank: Rank,
        recording: &'a Recording,
        mut own: Vec<(usize, u32)>,
        teams: &mut [Team<'_>],
    ) -> Self {
        // The parts of a batch stay `scheduled` for ever, so a later record of the group settles them.
        let (mut open, mut is_settled) = (Vec::new(), vec![false; own.len()]);
        for record in recording.records.iter().rev() {
            let call = recording.call(record);
            let (group, operation) = (call.group as usize, &call.operation);
            let (team, last_number) = &mut own[group];
            if !operation.is_between_two {
                *last_number = record.number.max(*last_number);
            } else if operation.peer.is_none() {
                teams[*team].numbers_agree = false;
            }
            is_settled[group] |= call.progress != Progress::Open;
            open.extend((!is_settled[group]).then_some(record));
        }
        open.reverse();
        Self {
            rank,
            recording,
            teams: own,
            open,
        }
    }

    pub(super) fn step(&self, record: &'a Record) -> Step<'a> {
        let call = self.recording.call(record);
        Step {
            rank: self.rank,
            team: self.teams[call.group as usize].0,
            record,
            call,
        }
    }

    pub(super) fn waits_in(&self) -> Option<Step<'a>> {
        self.open.first().map(|record| self.step(record))
    }

    pub(super) fn open_steps(&self, team: usize) -> impl Iterator<Item = Step<'a>> {
        let steps = self.open.iter().map(|record| self.step(record));
        steps.filter(move |step| step.team == team)
    }

    /// Of a batch, which has one number, only the first.
    pub(super) fn collectives(&self, team: usize) -> impl Iterator<Item = Step<'a>> {
        let steps = self.recording.records.iter().map(|it| self.step(it));
        let mut before = None;
        steps.filter(move |step| {
            let number = Some(step.record.number);
            step.team == team
                && !step.call.operation.is_between_two
                && std::mem::replace(&mut before, number) != number
        })
    }

    /// 0 where it has recorded none.
    pub(super) fn last_number(&self, team: usize) -> u32 {
        let own = self.teams.iter().find(|own| own.0 == team);
        own.map_or(0, |own| own.1)
    }
}
