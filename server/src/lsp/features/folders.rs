//! Advice to name a folder, in the editor's terms: a setting and an action in place of a flag.

use lsp_types::{CodeActionOrCommand, Command, Position};

use crate::lsp::editor::Options;
use crate::lsp::page::Page;
use crate::lsp::places::resolve;
use crate::report::Report;

/// The client runs it, since only the client can ask for a folder.
const ADD_FOLDER: &str = "ranklens.addFolder";

struct Folders {
    flag: &'static str,
    setting: &'static str,
    action: &'static str,
}

const ALL: [Folders; 3] = [
    Folders {
        flag: " with --source-root",
        setting: "source-roots",
        action: "Add a source folder",
    },
    Folders {
        flag: " with --binary-dir",
        setting: "binary-dirs",
        action: "Add a folder of binaries",
    },
    Folders {
        flag: " with --debug-dir",
        setting: "debug-dirs",
        action: "Add a folder of debug files",
    },
];

/// `Name its folder with --binary-dir.` becomes `Name its folder in the setting …`.
pub(super) fn reworded(note: &str, options: &Options) -> String {
    let Some((folders, before, after)) = advice_in(note) else {
        return note.to_owned();
    };
    let setting = match options.folder_settings.get(folders.setting) {
        Some(name) => format!("`{name}`, as the code action \"{}\" does", folders.action),
        None => format!("`{}` of .ranklens.toml", folders.setting),
    };
    let other = match after.contains("prefix-map") {
        true => ", or map its path with a `prefix-map`",
        false => "",
    };
    format!("{before} in the setting {setting}{other}.")
}

/// One action for each setting that the hover at this position advises.
pub(in crate::lsp) fn actions(
    page: &Page,
    report: &Report,
    position: Position,
    options: &Options,
) -> Vec<CodeActionOrCommand> {
    let subjects = page.subjects_at(position);
    let resolution = subjects.first().and_then(|it| resolve(report, it));
    let notes = resolution.iter().flat_map(|it| &it.notes);
    let advised: Vec<&str> = notes
        .filter_map(|it| Some(advice_in(it)?.0.setting))
        .collect();
    let offered = ALL.iter().filter(|folders| {
        advised.contains(&folders.setting) && options.folder_settings.contains_key(folders.setting)
    });
    let action = |folders: &Folders| {
        let arguments = Some(vec![folders.setting.into()]);
        Command::new(folders.action.to_owned(), ADD_FOLDER.to_owned(), arguments).into()
    };
    offered.map(action).collect()
}

/// With the note's text before and after the flag, which stands in its last sentence.
fn advice_in(note: &str) -> Option<(&'static Folders, &str, &str)> {
    ALL.iter().find_map(|folders| {
        let (before, after) = note.rsplit_once(folders.flag)?;
        Some((folders, before, after))
    })
}
