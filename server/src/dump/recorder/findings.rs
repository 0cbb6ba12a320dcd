//! Decides what the recordings show, and words it.

use super::mismatch::{self, Mismatch};
use super::operation::Aspect;
use super::recording::{Call, Frame};
use super::waits::{self, Wait};
use super::world::{Step, World};
use crate::dump::one_line;
use crate::format::{Formats, FrameKind};
use crate::model::RankSet;
use crate::text::counted;

/// A longer set of ranks is cut, since a first line has room for 190 characters.
const LONGEST_SET: usize = 36;

pub(super) struct Finding<'a> {
    /// Its word in the transcript, which chooses the form.
    pub kind: &'static str,
    pub ranks: RankSet,
    /// They differ from the rest, and are not merely all who are involved.
    pub are_odd: bool,
    pub sentence: String,
    /// The record that it is about.
    pub step: Step<'a>,
    /// That record is one of `ranks`' own, and its stack tells how they came to differ.
    pub has_stack: bool,
}

pub(super) struct Judge<'a> {
    pub world: &'a World<'a>,
    pub formats: &'a Formats,
    /// The missing ranks that left a file, which could not be used.
    pub unreadable: &'a RankSet,
}

impl<'a> Judge<'a> {
    /// The most telling first.
    pub(super) fn findings(&self) -> Vec<Finding<'a>> {
        let waits = waits::waits(self.world);
        let proven = (mismatch::first(self.world))
            .map(|mismatch| self.mismatch(&mismatch, !waits.is_empty()))
            .or_else(|| self.absence(&waits))
            .or_else(|| self.deadlock(&waits))
            .or_else(|| self.standstill(&waits));
        let mut findings = Vec::from_iter(proven.into_iter().chain(self.no_dump(&waits)));
        let is_open = |it: &Finding<'_>| {
            it.kind == "absence"
                && !it.has_stack
                && it.ranks.iter().all(|it| self.world.may_be_bereft(it))
        };
        findings.sort_by_cached_key(is_open);
        findings
    }

    fn mismatch(
        &self,
        Mismatch { aspect, sides }: &Mismatch<'a>,
        others_wait: bool,
    ) -> Finding<'a> {
        let ((few, step), (most, usual)) = (&sides[0], &sides[sides.len() - 1]);
        let all = RankSet::union(sides.iter().map(|side| &side.0));
        let are_odd = most.len() * 2 > all.len();
        let what = |step: &Step<'_>| step.call.operation.in_words(*aspect);
        let (own_call, own_place, usual_place) =
            (&step.call.operation.name, self.at(step), self.at(usual));
        let (own, others) = match aspect {
            Aspect::Kind => (own_place, format!("called {}{usual_place}", what(usual))),
            _ if own_place == usual_place => (
                format!("{own_place} with {}", what(step)),
                format!("gave {}", what(usual)),
            ),
            _ => (
                format!("{own_place} with {}", what(step)),
                format!("gave {}{usual_place}", what(usual)),
            ),
        };
        let opening = if are_odd { "" } else { "no majority: " };
        let elsewhere = match all.len() - few.len() - most.len() {
            0 => String::new(),
            count => format!(", and {count} more differ"),
        };
        let (few_words, most_words, which) = (brief(few), brief(most), self.which(step));
        let is_last = |(_, step): &(RankSet, Step<'_>)| {
            let last = self.world.members[&step.rank].recording.records.last();
            last.is_some_and(|last| std::ptr::eq(last, step.record))
        };
        let is_stuck = others_wait || (*aspect == Aspect::Kind && sides.iter().any(is_last));
        Finding {
            kind: if is_stuck {
                "mismatch"
            } else {
                "mismatch that passed"
            },
            ranks: if are_odd { all.without(most) } else { all },
            are_odd,
            sentence: format!(
                "{opening}{few_words} called {own_call}{own}, while {most_words} {others}{elsewhere}{which}"
            ),
            step: *step,
            has_stack: true,
        }
    }

    /// The ranks at the end of a chain of waits.
    fn absence(&self, waits: &[Wait<'a>]) -> Option<Finding<'a>> {
        let lacking = waits.iter().filter(|wait| !wait.absent.is_empty());
        let Wait { step, held_by, .. } = lacking.min_by_key(|wait| !wait.held_by.is_empty())?;
        let step = *step;
        // The ranks of a node that stands still are each missed in another group, at the same call.
        let is_alike = |wait: &&Wait<'_>| {
            !wait.absent.is_empty()
                && wait.held_by.is_empty() == held_by.is_empty()
                && wait.step.call.operation.name == step.call.operation.name
                && wait.step.call.frames == step.call.frames
        };
        let alike: Vec<&Wait<'_>> = waits.iter().filter(is_alike).collect();
        let absent = RankSet::union(alike.iter().map(|wait| &wait.absent));
        let waiting = RankSet::union(alike.iter().map(|wait| &wait.ranks));
        let others = RankSet::union(waits.iter().map(|wait| &wait.ranks)).without(&waiting);
        let call = match alike.len() {
            1 => self.call(&step),
            _ => format!("{}{}", step.call.operation.name, self.at(&step)),
        };
        let is_extra = absent.len() * 2 > self.world.members.len() as u64 && others.is_empty();
        let sentence = match () {
            _ if is_extra => format!(
                "only {} called {call}, and {} never joined",
                brief(&waiting),
                brief(&absent)
            ),
            _ if others.is_empty() => format!(
                "{} never joined {call}, where {}",
                brief(&absent),
                wait(&waiting)
            ),
            _ => format!(
                "{} never joined {call}, where {}; {} in turn",
                brief(&absent),
                wait(&waiting),
                wait(&others)
            ),
        };
        Some(Finding {
            kind: "absence",
            ranks: if is_extra { waiting } else { absent },
            are_odd: true,
            sentence,
            step,
            has_stack: is_extra,
        })
    }

    fn deadlock(&self, waits: &[Wait<'a>]) -> Option<Finding<'a>> {
        let circle = waits::circle(waits).into_iter().map(|it| &waits[it]);
        let party = |wait: &Wait<'a>| {
            // Some members get past a broadcast that others wait in, and stop in the group's next call.
            let of_group = |it: &&Wait<'_>| {
                it.step.team == wait.step.team && !it.step.call.operation.is_between_two
            };
            let alike = Vec::from_iter(waits.iter().filter(of_group));
            match alike.iter().min_by_key(|it| it.step.record.number) {
                Some(first) if of_group(&wait) => (
                    RankSet::union(alike.iter().map(|it| &it.ranks)),
                    first.step,
                    alike.len() > 1,
                ),
                _ => (wait.ranks.clone(), wait.step, false),
            }
        };
        let mut circle = Vec::from_iter(circle.map(party));
        circle.sort_by_key(|(ranks, step, _)| (ranks.len(), step.rank));
        circle.dedup_by_key(|(_, step, _)| step.rank);
        let all = RankSet::union(circle.iter().map(|party| &party.0));
        let [few, .., most] = &circle[..] else {
            return None;
        };
        let are_odd = most.0.len() * 2 > all.len();
        let stands = |(ranks, step, is_spread): &(RankSet, Step<'_>, bool)| {
            let later = if *is_spread { " or later" } else { "" };
            format!("{} in {}{later}", wait(ranks), self.call(step))
        };
        let how = match circle.len() {
            2 => "each for the other".to_owned(),
            count => format!("in a circle of {count} calls"),
        };
        Some(Finding {
            kind: "deadlock",
            ranks: if are_odd { all.without(&most.0) } else { all },
            are_odd,
            sentence: format!("{}, and {}, {how}", stands(few), stands(most)),
            step: few.1,
            has_stack: true,
        })
    }

    /// Nobody is late for it, which points to the network or a device.
    fn standstill(&self, waits: &[Wait<'a>]) -> Option<Finding<'a>> {
        let mut unexplained = waits
            .iter()
            .filter(|it| it.held_by.is_empty() && it.missing.is_empty());
        let Wait {
            step, ranks, past, ..
        } = unexplained.next()?;
        let (who, call) = (brief(ranks), self.call(step));
        let sentence = match () {
            _ if !past.is_empty() => {
                format!("{who} did not complete {call}, though {} did", brief(past))
            }
            _ if self.world.teams[step.team].is_listed() && ranks.len() > 1 => {
                format!("all of {who} joined {call}, and it did not complete")
            }
            _ if step.call.operation.is_between_two => format!("{} in {call}", wait(ranks)),
            _ => format!(
                "{} in {call}, and the dumps do not say who else should join",
                wait(ranks)
            ),
        };
        Some(Finding {
            kind: "standstill",
            ranks: ranks.clone(),
            are_odd: ranks.len() < past.len(),
            sentence,
            step: *step,
            has_stack: false,
        })
    }

    fn no_dump(&self, waits: &[Wait<'a>]) -> Option<Finding<'a>> {
        let lacking = || waits.iter().filter(|wait| !wait.missing.is_empty());
        let first = lacking().min_by_key(|wait| !wait.held_by.is_empty())?;
        let missing = RankSet::union(lacking().map(|wait| &wait.missing));
        // Where most are missing, these are only some of the job's dumps.
        let are_odd = self.world.missing.len() <= self.world.members.len() as u64;
        let (absent, waiting, call) = (brief(&missing), wait(&first.ranks), self.call(&first.step));
        let sentence = match missing.without(self.unreadable) == missing {
            _ if !are_odd => format!("{waiting} in {call}, and there is no dump of {absent}"),
            true => format!("{absent} wrote no dump, while {waiting} in {call}"),
            false => format!(
                "{absent} left no dump of this run that can be read, while {waiting} in {call}"
            ),
        };
        Some(Finding {
            kind: "no dump",
            ranks: if are_odd {
                missing
            } else {
                first.ranks.clone()
            },
            are_odd,
            sentence,
            step: first.step,
            has_stack: false,
        })
    }

    /// The innermost frame outside the installed packages, or else outside PyTorch.
    pub(super) fn site<'b>(&self, call: &'b Call) -> Option<&'b Frame> {
        let is_own = |frame: &&Frame| {
            let file = frame.filename.as_bytes();
            let mut rules = self.formats.frame_kinds.iter();
            let rule = rules.find(|it| it.files.as_ref().is_some_and(|it| it.is_match(file)));
            rule.is_none_or(|rule| rule.kind == FrameKind::Application)
        };
        let callers = || (call.frames.iter()).filter(|it| !it.filename.contains("/torch/"));
        callers().find(is_own).or_else(|| callers().next())
    }

    /// Like `all_reduce at train.py:24 (collective 4 of group 2)`.
    fn call(&self, step: &Step<'_>) -> String {
        let name = &step.call.operation.name;
        format!("{name}{}{}", self.at(step), self.which(step))
    }

    fn at(&self, step: &Step<'_>) -> String {
        let place = self.site(step.call).map(|frame| {
            let file = frame.filename.rsplit('/').next().unwrap_or_default();
            format!(" at {}:{}", one_line(file), frame.line)
        });
        place.unwrap_or_default()
    }

    fn which(&self, step: &Step<'_>) -> String {
        let team = &self.world.teams[step.team];
        let group = match &*team.group.description {
            "" | "undefined" => format!("group {}", team.group.name),
            description => format!("group {description}"),
        };
        let number = step.record.number;
        match (step.call.operation.is_between_two, team.is_default()) {
            (true, true) => String::new(),
            (true, false) => format!(" ({group})"),
            (false, true) => format!(" (collective {number})"),
            (false, false) => format!(" (collective {number} of {group})"),
        }
    }
}

pub(super) fn brief(ranks: &RankSet) -> String {
    match ranks.in_words() {
        words if words.len() <= LONGEST_SET => words,
        _ => {
            let first = RankSet::from_runs(ranks.runs().take(2));
            format!("{} ({first},…)", counted(ranks.len(), "rank"))
        }
    }
}

fn wait(ranks: &RankSet) -> String {
    let verb = if ranks.len() == 1 { "waits" } else { "wait" };
    format!("{} {verb}", brief(ranks))
}
