//! Compares how far each rank's output got, to tell from a stuck job's log alone who stands apart.

use std::collections::BTreeMap;

use super::case::Evidence;
use crate::mask;
use crate::model::{Alike, Job, Quote, Rank, RankSet};
use crate::text::{FileId, LineNumber, Place};
use crate::writer::{Activity, Writer};

/// A rank stopped early if the typical rank printed so many lines more.
const LINES_BEHIND: u32 = 3;

/// What the ranks of one launch printed.
pub(super) struct LastOutput<'a> {
    ranks: BTreeMap<Rank, Output<'a>>,
}

/// One rank's, in the file where it printed most.
struct Output<'a> {
    file: FileId,
    activity: Activity,
    /// Its last few lines, oldest first.
    lines: Vec<(LineNumber, &'a [u8])>,
}

impl Output<'_> {
    /// The masked lines, the last one first.
    fn kinds(&self) -> impl Iterator<Item = u64> {
        self.lines.iter().rev().map(|(_, text)| mask::hash(text))
    }

    fn last_text(&self) -> Option<&[u8]> {
        self.lines.last().map(|&(_, text)| text)
    }
}

impl<'a> LastOutput<'a> {
    /// Lines after `end` are a reaction to the time-out, and are not quoted.
    pub(super) fn new(
        evidence: Evidence<'a>,
        job: &Job,
        launch: usize,
        end: Option<Place>,
    ) -> Self {
        let registry = &evidence.findings.registry;
        let mut in_files: BTreeMap<(Rank, FileId), (Activity, &Writer)> = BTreeMap::new();
        for (writer, owner) in registry.writers.iter().zip(&job.owners) {
            let is_active = owner.launch == launch && writer.activity.lines > 0;
            let Some(rank) = owner.rank.filter(|_| is_active) else {
                continue;
            };
            let file = evidence.findings.epochs[writer.epoch as usize].start.file;
            let Activity { lines, first, last } = writer.activity;
            let add = |(sum, latest): &mut (Activity, &'a Writer)| {
                *latest = if last > sum.last { writer } else { latest };
                *sum = Activity {
                    lines: sum.lines.saturating_add(lines),
                    first: sum.first.min(first),
                    last: sum.last.max(last),
                };
            };
            let known = in_files.entry((rank, file)).and_modify(add);
            known.or_insert((writer.activity, writer));
        }
        let mut ranks: BTreeMap<Rank, Output<'_>> = BTreeMap::new();
        for ((rank, file), (activity, writer)) in in_files {
            if (ranks.get(&rank)).is_some_and(|known| known.activity.lines >= activity.lines) {
                continue;
            }
            let is_in_time = |&(line, _): &(LineNumber, &[u8])| {
                (activity.first..=activity.last).contains(&line)
                    && end.is_none_or(|end| end.file != file || line < end.line)
            };
            let lines = registry.recent(writer.speaker).filter(is_in_time).collect();
            let output = Output {
                file,
                activity,
                lines,
            };
            ranks.insert(rank, output);
        }
        Self { ranks }
    }

    /// The output of the rank in the middle, by its number of lines.
    fn typical(&self) -> Option<&Output<'a>> {
        let mut all: Vec<&Output<'_>> = self.ranks.values().collect();
        all.sort_by_key(|it| (it.activity.lines, it.activity.last));
        let typical = all.get(all.len() / 2).copied();
        typical.filter(|it| it.activity.lines > LINES_BEHIND)
    }

    fn those(&self, is_odd: impl Fn(&Output<'_>) -> bool) -> RankSet {
        let odd = self.ranks.iter().filter(|(_, output)| is_odd(output));
        odd.map(|(&rank, _)| rank).collect()
    }

    pub(super) fn stopped_early(&self) -> RankSet {
        let Some(typical) = self.typical() else {
            return RankSet::default();
        };
        let Activity { lines, first, last } = typical.activity;
        let margin = ((last - first) / lines).saturating_mul(LINES_BEHIND - 1);
        self.those(|own| {
            // Lines in different files have no order.
            let ends_before =
                own.file != typical.file || own.activity.last.saturating_add(margin) < last;
            own.activity.lines.saturating_add(LINES_BEHIND) <= lines && ends_before
        })
    }

    /// The ranks that printed what most did, and then ended on another line. One that has a part of
    /// its own, as rank 0 often has, is not among them.
    ///
    /// A limit can strike a slow job between two ranks' lines of one step. So being a line or two
    /// behind counts only where the job `is_known_stuck`.
    pub(super) fn said_else(&self, is_known_stuck: bool) -> RankSet {
        let Some(typical) = self.typical() else {
            return RankSet::default();
        };
        let (count, usual) = (typical.activity.lines, Vec::from_iter(typical.kinds()));
        let is_most = |ranks: RankSet| ranks.len() * 2 > self.ranks.len() as u64;
        let ends_alike = |own: &Output<'_>| own.kinds().next() == usual.first().copied();
        let Some((last, earlier)) = usual
            .split_first()
            .filter(|_| is_most(self.those(ends_alike)))
        else {
            return RankSet::default();
        };
        let are_in_step = is_most(self.those(|own| own.activity.lines == count));
        self.those(|own| {
            let is_usual = Vec::from_iter(own.kinds().map(|kind| usual.contains(&kind)));
            let leaves_the_loop = matches!(is_usual[..], [false, true, ..] | [false, false, true])
                && earlier.contains(last);
            let is_behind = is_usual.first() == Some(&true)
                && own.activity.lines < count
                && own.last_text() != typical.last_text();
            own.activity.lines.abs_diff(count) < LINES_BEHIND
                && (leaves_the_loop || (is_behind && are_in_step && is_known_stuck))
        })
    }

    /// The ranks by their last line, those `apart` first and then the rarest.
    pub(super) fn last_lines(&self, apart: &RankSet) -> Vec<Alike> {
        let mut alike: BTreeMap<(bool, u64), (Vec<Rank>, &Output<'_>)> = BTreeMap::new();
        for (&rank, output) in &self.ranks {
            if let Some(kind) = output.kinds().next() {
                let known = alike.entry((!apart.contains(rank), kind));
                known.or_insert((Vec::new(), output)).0.push(rank);
            }
        }
        let mut alike = Vec::from_iter(alike);
        alike.sort_by_key(|((is_rest, _), (ranks, _))| (*is_rest, ranks.len(), ranks[0]));
        let of_kind = |(_, (ranks, output)): (_, (Vec<Rank>, &Output<'_>))| {
            let text = |text: &[u8]| String::from_utf8_lossy(text).into_owned();
            let (&(line, last), before) = output.lines.split_last()?;
            let file = output.file;
            Some(Alike {
                count: ranks.len() as u64,
                ranks: ranks.into_iter().collect(),
                line: Quote {
                    place: Place { file, line },
                    text: text(last),
                },
                before: before.iter().map(|(_, it)| text(it)).collect(),
            })
        };
        alike.into_iter().filter_map(of_kind).collect()
    }
}
