//! Folds for failures, stacks and runs of one rank.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use lsp_types::{FoldingRange, FoldingRangeKind};

use super::processes::{Process, sole_process};
use super::words::{failure_label, joined, stack_label};
use crate::lsp::logs::Analysis;
use crate::lsp::page::Page;
use crate::model::{Job, WriterId};
use crate::text::{Span, counted};
use crate::view::name_of;

/// Lines count from 0, and both ends are included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Fold {
    first: u32,
    last: u32,
    content: Content,
}

/// In order of importance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Content {
    /// Failures or stacks whose lines alternate: how many, and their group if they share one.
    Tangle(usize, Option<usize>),
    Failure(usize),
    Stack(usize),
    Run(WriterId),
}

pub(in crate::lsp) fn of(page: &Page, limit: usize) -> Vec<FoldingRange> {
    let Some(view) = page.view() else {
        return of_log(&page.analysis, limit).to_vec();
    };
    let sections = view.sections.iter().filter(|it| it.first < it.last);
    let folds = sections.map(|it| range(it.first as u32, it.last as u32, it.title.clone()));
    folds.take(limit).collect()
}

pub(super) fn range(first: u32, last: u32, label: String) -> FoldingRange {
    FoldingRange {
        start_line: first,
        end_line: last,
        kind: Some(FoldingRangeKind::Region),
        collapsed_text: Some(label),
        ..FoldingRange::default()
    }
}

/// They are kept, so the limit must be the same at every call.
pub(in crate::lsp) fn of_log(analysis: &Analysis, limit: usize) -> &[FoldingRange] {
    analysis.folds.get_or_init(|| {
        let folds = most_important(analysis, limit).into_iter();
        folds
            .map(|it| range(it.first, it.last, it.label(&analysis.job)))
            .collect()
    })
}

fn most_important(analysis: &Analysis, limit: usize) -> Vec<Fold> {
    if !analysis.is_of_interest() {
        return Vec::new();
    }
    let job = &analysis.job;
    let failures = job.failures.iter().enumerate();
    let failures = failures.flat_map(|(index, it)| over(&it.spans, Content::Failure(index)));
    let stacks = job.stacks.iter().enumerate();
    let stacks = stacks.flat_map(|(index, it)| over(&it.spans, Content::Stack(index)));
    let mut folds: Vec<Fold> = failures.chain(stacks).collect();
    folds.extend(tangles(job, &folds));
    folds.extend(runs(analysis));

    let mut folds = nest(folds);
    if folds.len() > limit {
        folds.select_nth_unstable_by_key(limit, |fold| fold.importance(job));
        folds.truncate(limit);
    }
    folds.sort_unstable_by_key(|fold| (fold.first, Reverse(fold.last)));
    folds
}

impl Content {
    fn group(self, job: &Job) -> Option<usize> {
        match self {
            Self::Tangle(_, group) => group,
            Self::Failure(failure) => Some(job.failures[failure].group),
            Self::Stack(stack) => Some(job.stacks[stack].group),
            Self::Run(_) => None,
        }
    }
}

impl Fold {
    fn label(&self, job: &Job) -> String {
        let what = match self.content {
            Content::Tangle(count, group) => {
                let title = group.map(|group| job.groups[group].title.clone());
                let processes = format!("{count} processes interleaved");
                joined(", ", title.into_iter().chain([processes]))
            }
            Content::Failure(failure) => failure_label(job, &job.failures[failure]),
            Content::Stack(stack) => stack_label(&job.stacks[stack]),
            Content::Run(writer) => job.owner(writer).map(name_of).unwrap_or_default(),
        };
        let lines = counted(u64::from(self.last - self.first) + 1, "line");
        joined(" · ", [what, lines])
    }

    /// Less is more: one failure of each kind, the other failures, stacks, then the longest runs.
    fn importance(&self, job: &Job) -> (u8, usize) {
        let of_failure = |index: usize| {
            let group = job.failures[index].group;
            let is_shown = job.groups[group].failures.first() == Some(&index);
            (u8::from(!is_shown), group)
        };
        match self.content {
            Content::Tangle(..) => (1, 0),
            Content::Failure(failure) => of_failure(failure),
            Content::Stack(stack) => match job.stacks[stack].failure.map(of_failure) {
                Some((0, group)) => (0, group),
                _ => (2, job.stacks[stack].group),
            },
            Content::Run(_) => (3, usize::MAX - (self.last - self.first) as usize),
        }
    }
}

fn over(spans: &[Span], content: Content) -> impl Iterator<Item = Fold> {
    spans.iter().map(move |span| Fold {
        first: span.first.saturating_sub(1),
        last: span.last.saturating_sub(1),
        content,
    })
}

/// Where processes take turns line by line, none has a run to fold, so they fold together.
fn tangles(job: &Job, folds: &[Fold]) -> Vec<Fold> {
    // A failure's spans hold those of its stacks.
    let is_whole = |fold: &&Fold| match fold.content {
        Content::Stack(stack) => job.stacks[stack].failure.is_none(),
        _ => true,
    };
    let mut parts: Vec<Fold> = folds.iter().filter(is_whole).copied().collect();
    parts.sort_unstable();
    let mut reach = None;
    let blocks = parts.chunk_by_mut(|before, part| {
        let last = reach.map_or(before.last, |reach: u32| reach.max(before.last));
        reach = (part.first <= last + 1).then_some(last);
        reach.is_some()
    });
    let tangle = |block: &mut [Fold]| {
        let (first, last) = (block.first()?.first, block.iter().map(|it| it.last).max()?);
        block.sort_unstable_by_key(|part| part.content);
        let count = block.chunk_by(|a, b| a.content == b.content).count();
        let mut groups = block.iter().map(|part| part.content.group(job));
        let group = groups
            .next()?
            .filter(|&first| groups.all(|it| it == Some(first)));
        let content = Content::Tangle(count, group);
        // One more part than there are processes is only a launcher's verdict after them.
        (count > 1 && block.len() > count + 1).then_some(Fold {
            first,
            last,
            content,
        })
    };
    blocks.filter_map(tangle).collect()
}

fn runs(analysis: &Analysis) -> Vec<Fold> {
    let mut runs: Vec<Fold> = Vec::new();
    let mut current: Option<Process<'_>> = None;
    for line in 0..analysis.writers.lines() {
        let author = sole_process(analysis, line);
        match (author, runs.last_mut()) {
            (Some((_, process)), Some(run)) if current == Some(process) => run.last = line,
            (Some((writer, _)), _) => {
                runs.pop_if(|run| run.first == run.last);
                runs.push(Fold {
                    first: line,
                    last: line,
                    content: Content::Run(writer),
                });
            }
            (None, _) => {}
        }
        current = author.map(|(_, process)| process);
    }
    runs
}

/// Drops folds of one line and repeated ones, and where two cross, cuts the less important.
fn nest(folds: Vec<Fold>) -> Vec<Fold> {
    let entry = |fold: Fold| Reverse((fold.first, Reverse(fold.last), fold.content));
    let is_foldable = |fold: &Fold| fold.first < fold.last;
    let mut waiting: BinaryHeap<_> = folds.into_iter().filter(is_foldable).map(entry).collect();
    let (mut nested, mut open) = (Vec::<Fold>::new(), Vec::<usize>::new());
    while let Some(Reverse((first, Reverse(last), content))) = waiting.pop() {
        let fold = Fold {
            first,
            last,
            content,
        };
        while open.pop_if(|outer| nested[*outer].last < first).is_some() {}
        match open.last().map(|&outer| &mut nested[outer]) {
            Some(outer) if outer.last < last => {
                let (mut head, mut tail) = (fold, fold);
                if outer.content <= content {
                    (head.last, tail.first) = (outer.last, outer.last + 1);
                } else {
                    (head.content, head.last) = (outer.content, outer.last);
                    outer.last = first.saturating_sub(1);
                    open.pop();
                }
                waiting.extend([head, tail].into_iter().filter(is_foldable).map(entry));
            }
            _ => {
                open.push(nested.len());
                nested.push(fold);
            }
        }
    }
    nested.retain(is_foldable);
    nested.sort_unstable();
    nested.dedup_by_key(|fold| (fold.first, fold.last));
    nested
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn fold(first: u32, last: u32, content: Content) -> Fold {
        Fold {
            first,
            last,
            content,
        }
    }

    #[test]
    fn a_run_gives_way_to_a_failure() {
        let (run, failure) = (Content::Run(WriterId(0)), Content::Failure(0));
        let folds = vec![fold(0, 5, run), fold(3, 8, failure), fold(7, 12, run)];
        let expected = [
            fold(0, 2, run),
            fold(3, 5, run),
            fold(3, 8, failure),
            fold(7, 8, run),
            fold(9, 12, run),
        ];
        assert_eq!(nest(folds), expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_two_folds_cross(spans in prop::collection::vec((0..30u32, 0..12u32, 0..5usize), 0..12)) {
            let fold = |(first, length, index)| fold(first, first + length, Content::Failure(index));
            let folds = nest(spans.into_iter().map(fold).collect());
            for (a, b) in folds.iter().flat_map(|a| folds.iter().map(move |b| (a, b))) {
                prop_assert!(!(a.first < b.first && b.first <= a.last && a.last < b.last), "{a:?} {b:?}");
            }
        }
    }
}
