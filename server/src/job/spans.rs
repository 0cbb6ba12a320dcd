//! Gives failures and stacks their lines.
//!
//! Where ranks take turns, each line is a span. So this comes last, when the findings are freed.

use super::case::Case;
use crate::failure::Findings;
use crate::model::{Job, Runs};
use crate::text::{FileId, Span};

/// `of_stacks` goes by the job's stacks.
pub(super) fn add(
    findings: Findings,
    cases: Vec<Case>,
    of_stacks: Vec<(FileId, Runs)>,
    job: &mut Job,
) {
    for (failure, case) in job.failures.iter_mut().zip(cases) {
        for index in case.events.into_iter().chain(case.launcher_messages) {
            let event = &findings.events[index];
            failure
                .spans
                .extend(spans(event.at.place.file, &event.lines));
        }
    }
    drop(findings);
    for (stack, (file, runs)) in job.stacks.iter_mut().zip(of_stacks) {
        stack.spans = joined(spans(file, &runs).collect());
    }
    for failure in &mut job.failures {
        let mut spans = std::mem::take(&mut failure.spans);
        spans.extend(failure.stacks.iter().flat_map(|&it| &job.stacks[it].spans));
        failure.spans = joined(spans);
    }
}

fn spans(file: FileId, runs: &Runs) -> impl Iterator<Item = Span> {
    runs.iter()
        .map(move |(first, last)| Span { file, first, last })
}

/// Sorted, and joined where they touch.
fn joined(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort();
    spans.dedup_by(|next, kept| {
        let touches = next.file == kept.file && next.first <= kept.last.saturating_add(1);
        if touches {
            kept.last = kept.last.max(next.last);
        }
        touches
    });
    spans.shrink_to_fit();
    spans
}
