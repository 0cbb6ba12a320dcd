//! How far a job got that stopped without saying why.

use std::collections::{BTreeMap, VecDeque};

use super::{Report, read_again};
use crate::mask;
use crate::model::{Job, Outcome, Quote, Rank, RankSet};
use crate::text::{Place, Span};
use crate::writer::LogicalLine;

/// The reader keeps no line for each rank, so the log is read again, which for more takes seconds.
const MOST_LINES: u64 = 10_000_000;
const MOST_KINDS: usize = 5;
/// The last line, and those before it that can break a tie.
const KEPT_LINES: usize = 3;
const LONGEST_LINE: usize = 1_000;

/// A last line, which stands for those of all ranks that ended alike.
pub(crate) struct LastWords {
    /// Empty for the last line of the whole log.
    pub ranks: RankSet,
    pub line: Quote,
    pub before: Vec<String>,
}

impl Report {
    /// Those of the ranks that differ from the rest or, where the log just stops, its own.
    pub(crate) fn last_words(&self) -> Vec<LastWords> {
        let job = &*self.job;
        let odd = RankSet::union(
            job.hang
                .iter()
                .flat_map(|it| [&it.silent, &it.stopped_early]),
        );
        if odd.is_empty() {
            let is_silent = matches!(job.outcome, Outcome::Unknown | Outcome::Stuck);
            let last = job.ending.last_line.clone().filter(|_| is_silent);
            return Vec::from_iter(last.map(|line| LastWords {
                ranks: odd,
                line,
                before: Vec::new(),
            }));
        }
        let mut alike: BTreeMap<u64, (Vec<Rank>, VecDeque<Quote>)> = BTreeMap::new();
        for (rank, lines) in self.last_lines_of(&odd) {
            let kind = lines.back().map_or(0, |it| mask::hash(it.text.as_bytes()));
            alike
                .entry(kind)
                .or_insert((Vec::new(), lines))
                .0
                .push(rank);
        }
        let mut alike: Vec<_> = alike.into_values().collect();
        alike.sort_by_key(|(ranks, _)| (ranks.len(), ranks[0]));
        let words = alike.into_iter().filter_map(|(ranks, mut lines)| {
            Some(LastWords {
                ranks: ranks.into_iter().collect(),
                line: lines.pop_back()?,
                before: lines.into_iter().map(|it| it.text).collect(),
            })
        });
        words.take(MOST_KINDS).collect()
    }

    /// What each rank wrote last, apart from reports of failures and stacks.
    fn last_lines_of(&self, ranks: &RankSet) -> BTreeMap<Rank, VecDeque<Quote>> {
        let job = &*self.job;
        let mut last: BTreeMap<Rank, VecDeque<Quote>> = BTreeMap::new();
        if job.files.iter().map(|it| u64::from(it.lines)).sum::<u64>() > MOST_LINES {
            return last;
        }
        let (reports, launch) = (reports_of(job, ranks), stuck_launch(job));
        let mut keep = |line: LogicalLine<'_>| {
            let owner = job.owner(line.writer).filter(|it| it.launch == launch);
            let rank = owner
                .and_then(|it| it.rank)
                .filter(|it| ranks.contains(*it));
            let (Some(rank), Some(piece)) = (rank, line.pieces.first()) else {
                return;
            };
            let place = Place {
                file: line.file,
                line: piece.line,
            };
            let is_report = reports
                .get(&rank)
                .is_some_and(|all| all.iter().any(|it| it.contains(place)));
            if !is_report && line.text.iter().any(u8::is_ascii_alphabetic) {
                let text = &line.text[..line.text.len().min(LONGEST_LINE)];
                let text = String::from_utf8_lossy(text).into_owned();
                let lines = last.entry(rank).or_default();
                lines.drain(..lines.len().saturating_sub(KEPT_LINES - 1));
                lines.push_back(Quote { place, text });
            }
        };
        let mut open = |file| Ok(self.open_again(file));
        match read_again(job, &self.context.formats, &mut open, &mut keep) {
            Ok(()) => last,
            Err(_) => BTreeMap::new(),
        }
    }
}

fn reports_of(job: &Job, ranks: &RankSet) -> BTreeMap<Rank, Vec<Span>> {
    let failures = job.failures.iter().map(|it| (it.owner.rank, &it.spans));
    let stacks = job.stacks.iter().map(|it| (it.owner.rank, &it.spans));
    let mut reports: BTreeMap<Rank, Vec<Span>> = BTreeMap::new();
    for (rank, spans) in failures.chain(stacks) {
        if let Some(rank) = rank.filter(|it| ranks.contains(*it)) {
            reports.entry(rank).or_default().extend(spans);
        }
    }
    reports
}

fn stuck_launch(job: &Job) -> usize {
    let dump = job.hang.as_ref().and_then(|hang| hang.calls.first());
    let of_dump = dump.map(|call| job.stacks[call.stack].owner.launch);
    let of_cause = job
        .first_cause
        .as_ref()
        .map(|it| job.failures[it.failure].owner.launch);
    (of_dump.or(of_cause)).unwrap_or(job.launches.len().saturating_sub(1))
}
