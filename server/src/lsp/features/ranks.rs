//! Ranks: the list to pick from, the lines of one, and the lines of all others.

use std::collections::BTreeMap;

use lsp_types::{DocumentHighlight, FoldingRange, Position, Range};
use serde::Serialize;

use super::folds;
use super::processes::Process;
use super::status::all_ranks;
use super::words::{cause_label, joined};
use crate::lsp::page::Page;
use crate::model::{Job, Owner, RankSet, Role};
use crate::text::{Span, counted};

const MOST_LISTED: usize = 4_096;
/// Runs of lines on each side of the cursor.
const MOST_HIGHLIGHTS: usize = 2_500;

#[derive(Serialize)]
pub(in crate::lsp) struct RankItem {
    set: String,
    label: String,
    detail: String,
    failed: bool,
}

pub(in crate::lsp) fn list(job: &Job) -> Vec<RankItem> {
    let item = |ranks: &RankSet, group: Option<usize>| RankItem {
        set: ranks.to_string(),
        label: ranks.in_words(),
        detail: group.map(|group| fate(job, group)).unwrap_or_default(),
        failed: group.is_some(),
    };
    let groups = job.groups.iter().enumerate();
    let failed = groups.filter(|(_, group)| !group.failures.is_empty() && !group.ranks.is_empty());
    let failed: Vec<(usize, &RankSet)> = failed.map(|(index, it)| (index, &it.ranks)).collect();
    let all = all_ranks(job);
    let well = all.without(&RankSet::union(failed.iter().map(|&(_, ranks)| ranks)));
    if all.len() > MOST_LISTED as u64 {
        let failed = failed.iter().take(MOST_LISTED);
        let well = (!well.is_empty()).then(|| item(&well, None));
        return failed
            .map(|&(group, ranks)| item(ranks, Some(group)))
            .chain(well)
            .collect();
    }
    let mut first_group = BTreeMap::new();
    for (group, ranks) in failed {
        ranks
            .iter()
            .for_each(|rank| _ = first_group.entry(rank).or_insert(group));
    }
    let mut failed: Vec<_> = first_group
        .into_iter()
        .map(|(rank, it)| (Some(it), rank))
        .collect();
    failed.sort_unstable();
    let ranks = failed
        .into_iter()
        .chain(well.iter().map(|rank| (None, rank)));
    ranks
        .map(|(group, rank)| item(&RankSet::from_iter([rank]), group))
        .collect()
}

fn fate(job: &Job, index: usize) -> String {
    let group = &job.groups[index];
    let consequence = (group.role == Role::Consequence).then_some("consequence");
    let role = cause_label(job, index).or(consequence);
    let role = role.map(|role| format!("({})", role.to_lowercase()));
    joined(" ", [group.title.clone()].into_iter().chain(role))
}

#[derive(Serialize)]
pub(in crate::lsp) struct OtherRanks {
    ranges: Vec<FoldingRange>,
    omitted: usize,
}

/// The runs of lines in which these ranks neither write nor are reported on.
pub(in crate::lsp) fn others(page: &Page, ranks: &RankSet, limit: usize) -> OtherRanks {
    let job = page.job();
    let is_wanted = |owner: &Owner| owner.rank.is_some_and(|rank| ranks.contains(rank));
    let has_wanted_piece = |line| {
        let mut pieces = page.analysis.writers.pieces(line);
        pieces.any(|(_, writer)| job.owner(writer).is_some_and(is_wanted))
    };
    let mut kept: Vec<bool> = (0..page.buffer.lines()).map(has_wanted_piece).collect();
    let failures = job
        .failures
        .iter()
        .filter(|it| it.ranks.without(ranks) != it.ranks);
    let stacks = job.stacks.iter().filter(|it| is_wanted(&it.owner));
    let spans = failures
        .flat_map(|it| &it.spans)
        .chain(stacks.flat_map(|it| &it.spans));
    for Span { first, last, .. } in spans {
        let lines = first.saturating_sub(1) as usize..*last as usize;
        kept.get_mut(lines).unwrap_or_default().fill(true);
    }
    fold_away(&kept, limit, "of others")
}

/// Folds for the longest runs of lines that are not kept. `what` ends the label of each.
pub(in crate::lsp) fn fold_away(kept: &[bool], limit: usize, what: &str) -> OtherRanks {
    let (mut runs, mut next) = (Vec::new(), 0);
    for run in kept.chunk_by(|a, b| a == b) {
        let first = next;
        next = first + run.len() as u32;
        runs.extend((!run[0]).then_some((first, next - 1)));
    }
    let omitted = runs.len().saturating_sub(limit);
    runs.sort_by_key(|&(first, last)| std::cmp::Reverse(last - first));
    runs.truncate(limit);
    runs.sort_unstable();
    let fold = |(first, last): (u32, u32)| {
        let label = counted(u64::from(last - first) + 1, "line") + " " + what;
        folds::range(first, last, label)
    };
    OtherRanks {
        ranges: runs.into_iter().map(fold).collect(),
        omitted,
    }
}

/// What the process under the cursor wrote.
pub(in crate::lsp) fn highlights(
    page: &Page,
    position: Position,
) -> Option<Vec<DocumentHighlight>> {
    let (job, writers) = (page.job(), &page.analysis.writers);
    let process = Process::of(page.writer_at(position)?)?;
    let is_it = |owner: &Owner| Process::of(owner) == Some(process);
    let is_it: Vec<bool> = job.owners.iter().map(is_it).collect();

    // Each run is its first and last line, and the byte columns at which it starts and ends.
    let mut runs: Vec<(u32, u32, usize, usize)> = Vec::new();
    for line in 0..writers.lines() {
        let pieces = writers.pieces(line);
        for (bytes, _) in pieces.filter(|(_, it)| is_it.get(it.0 as usize) == Some(&true)) {
            match runs.last_mut() {
                Some((_, last, _, end))
                    if (*last + 1, *end, bytes.start) == (line, usize::MAX, 0) =>
                {
                    (*last, *end) = (line, bytes.end);
                }
                _ => runs.push((line, line, bytes.start, bytes.end)),
            }
        }
    }
    let cursor = runs.partition_point(|run| run.1 < position.line);
    let near = runs.iter().skip(cursor.saturating_sub(MOST_HIGHLIGHTS));
    let highlight = |&(first, last, start, end): &(u32, u32, usize, usize)| DocumentHighlight {
        range: Range::new(
            page.buffer.position(first, start),
            page.buffer.position(last, end),
        ),
        kind: None,
    };
    Some(near.take(2 * MOST_HIGHLIGHTS).map(highlight).collect())
}
