//! Actions that add a folder to the setting that a note advises.

use std::collections::BTreeSet;

use lsp_types::{CodeActionOrCommand, Command, Position};

use crate::lsp::page::Page;
use crate::lsp::places::resolve;
use crate::report::Report;
use crate::view::EditorSettings;

/// The client runs it, since only the client can ask for a folder.
const ADD_FOLDER: &str = "ranklens.addFolder";

/// One action for each setting that the hover at this position advises.
pub(in crate::lsp) fn actions(
    page: &Page,
    report: &Report,
    position: Position,
    settings: &EditorSettings,
) -> Vec<CodeActionOrCommand> {
    let subjects = page.subjects_at(position);
    let resolution = subjects.first().and_then(|it| resolve(report, it));
    let notes = resolution.iter().flat_map(|it| &it.notes);
    let advised: BTreeSet<_> = notes.filter_map(|it| Some(it.remedy?.setting)).collect();
    let actions = advised.into_iter().filter_map(|setting| {
        let title = settings.action(setting)?.to_owned();
        let arguments = Some(vec![setting.key().into()]);
        Some(Command::new(title, ADD_FOLDER.to_owned(), arguments).into())
    });
    actions.collect()
}
