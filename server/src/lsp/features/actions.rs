//! Code actions. Each is a command, so that any client can run it.

use lsp_types::{CodeActionContext, CodeActionOrCommand, CodeActionTriggerKind, Command, Position};
use serde_json::{Value, json};

use super::navigation;
use crate::lsp::command_names::Name;
use crate::lsp::page::Page;
use crate::lsp::progress::Task;
use crate::report::Report;

const MOST_STATEMENTS: usize = 10;

/// Whether the user has opened the menu, and so will wait for a search.
pub(in crate::lsp) fn are_asked_for(context: &CodeActionContext) -> bool {
    context.trigger_kind != Some(CodeActionTriggerKind::AUTOMATIC)
        && context.only.as_ref().is_none_or(Vec::is_empty)
}

/// One action for each statement that may have printed a line of a view.
pub(in crate::lsp) fn to_statements(
    page: &Page,
    report: &Report,
    position: Position,
    task: &Task,
) -> Vec<CodeActionOrCommand> {
    let printers = navigation::printers(page, report, position, task);
    let verb = if printers.len() == 1 {
        "printed"
    } else {
        "may have printed"
    };
    let actions = printers
        .iter()
        .take(MOST_STATEMENTS)
        .enumerate()
        .map(|(index, printer)| {
            let (path, line) = (
                report.context.shorten(&printer.path).display(),
                printer.line,
            );
            let title = format!("Go to the statement that {verb} this: {path}:{line}");
            let arguments = vec![json!(page.uri), json!(position), json!(index)];
            Command::new(title, Name::ShowStatement.to_string(), Some(arguments)).into()
        });
    actions.collect()
}

pub(in crate::lsp) fn at(
    page: &Page,
    position: Position,
    context: &CodeActionContext,
) -> Vec<CodeActionOrCommand> {
    let subjects = page.subjects_at(position);
    let on_failure = subjects.iter().any(|it| it.group(page.job()).is_some());
    // A light bulb on every line would be noise, and none of these is a fix to run on saving.
    let is_unasked = context.trigger_kind == Some(CodeActionTriggerKind::AUTOMATIC);
    let wants_a_kind = context.only.as_ref().is_some_and(|it| !it.is_empty());
    if !page.analysis.is_of_interest() || wants_a_kind || (is_unasked && !on_failure) {
        return Vec::new();
    }
    let (log, here) = (
        vec![json!(page.uri)],
        vec![json!(page.uri), json!(position)],
    );
    let mut actions = Vec::new();
    let mut offer = |title: &str, name: Name, arguments: &[Value]| {
        let command = Command::new(title.to_owned(), name.to_string(), Some(arguments.to_vec()));
        actions.push(command.into());
    };
    if page.view().is_some() && page.place(position.line).is_some() {
        offer("Show in log", Name::ShowInLog, &here);
    }
    offer("Show the summary", Name::Summary, &log);
    offer("Show by rank", Name::ByRank, &log);
    if let Some(rank) = page.writer_at(position).and_then(|owner| owner.rank) {
        let arguments = [json!(page.uri), json!(rank.to_string())];
        offer(&format!("Show only rank {rank}"), Name::ByRank, &arguments);
    }
    if on_failure {
        offer(
            "Search trackers for this failure",
            Name::SearchIssues,
            &here,
        );
        offer("Save as known issue", Name::SaveIssue, &here);
    }
    if !page.job().groups.is_empty() {
        offer("Draft a bug report", Name::DraftReport, &log);
    }
    actions
}
