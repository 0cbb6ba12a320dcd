//! One diagnostic for each distinct failure.

use lsp_types::{Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Location, Position};

use super::quotes;
use super::status::{headline, other_failure_on_disk};
use super::words::{cause_label, failure_label, group_label, joined};
use crate::lsp::page::Page;
use crate::model::{Outcome, Role};
use crate::text::counted;
use crate::view::is_guess;

/// VS Code shows no more.
const MOST_DIAGNOSTICS: usize = 1_000;
const MOST_RELATED: usize = 32;

pub(in crate::lsp) fn of(page: &Page) -> Vec<Diagnostic> {
    if !page.analysis.context.settings.diagnostics {
        return Vec::new();
    }
    let groups = page
        .analysis
        .is_of_interest()
        .then(|| page.job().groups.len());
    let failures = (0..groups.unwrap_or(0)).filter_map(|group| diagnostic(page, group));
    let diagnostics = behind(page).into_iter().chain(failures);
    diagnostics.take(MOST_DIAGNOSTICS).collect()
}

/// Whether the group's diagnostic is at this position.
pub(super) fn underlines(page: &Page, group: usize, position: Position) -> bool {
    let is_published = page.view().is_none()
        && page.analysis.context.settings.diagnostics
        && page.analysis.is_of_interest()
        && group < MOST_DIAGNOSTICS;
    let diagnostic = is_published.then(|| diagnostic(page, group)).flatten();
    diagnostic.is_some_and(|it| (it.range.start..=it.range.end).contains(&position))
}

/// Reaches the user in an editor that does not reload by itself, or may not.
fn behind(page: &Page) -> Option<Diagnostic> {
    let headline = headline(&other_failure_on_disk(page)?.job);
    let last = page.buffer.lines().saturating_sub(1);
    Some(Diagnostic {
        range: page.buffer.whole_lines(last, last),
        severity: Some(DiagnosticSeverity::WARNING),
        source: Some("ranklens".to_owned()),
        message: format!("This text is behind the file on disk, so reload it. {headline}"),
        ..Diagnostic::default()
    })
}

fn diagnostic(page: &Page, index: usize) -> Option<Diagnostic> {
    let (job, group) = (page.job(), &page.job().groups[index]);
    let (&shown, others) = group.failures.split_first()?;
    let failure = &job.failures[shown];
    let (label, severity) = match (cause_label(job, index), group.role) {
        _ if job.outcome == Outcome::Finished => ("Survived", DiagnosticSeverity::INFORMATION),
        (Some(label), _) => (label, DiagnosticSeverity::ERROR),
        (None, Role::Cause) => ("", DiagnosticSeverity::ERROR),
        (None, Role::Unknown) => ("", DiagnosticSeverity::WARNING),
        (None, Role::Consequence) => ("Consequence", DiagnosticSeverity::INFORMATION),
    };
    let guess = if is_guess(job, group) {
        "(a guess)"
    } else {
        ""
    };
    let parts = [label, &joined(" ", [&group_label(job, index), guess])];

    let related = |(position, &other): (usize, &usize)| {
        let other = &job.failures[other];
        let mut message = failure_label(job, other);
        if let (MOST_RELATED, left_out @ 1..) = (position + 1, others.len() - position - 1) {
            message += &format!(" (and {})", counted(left_out as u64, "more failure"));
        }
        let location = Location::new(page.uri.clone(), quotes::of_failure(page, other));
        DiagnosticRelatedInformation { location, message }
    };
    let related: Vec<_> = others
        .iter()
        .take(MOST_RELATED)
        .enumerate()
        .map(related)
        .collect();
    Some(Diagnostic {
        range: quotes::of_failure(page, failure),
        severity: Some(severity),
        source: Some("ranklens".to_owned()),
        message: joined(": ", parts),
        related_information: (!related.is_empty()).then_some(related),
        ..Diagnostic::default()
    })
}
