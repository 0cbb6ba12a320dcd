//! Every setting, and how it reaches ranklens from the user's file, the workspace's and the editor.

mod definition;
mod folders;
mod layer;
mod ownership;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::PathBuf;

pub(crate) use definition::schema;
pub(crate) use folders::{Home, holds, notes_folder_of, workspace_of};
use layer::Layer;

/// The name of a workspace's settings file.
const WORKSPACE_FILE: &str = ".ranklens.toml";
/// The name of the folder that holds a workspace's formats and notes.
const WORKSPACE_FOLDER: &str = ".ranklens";

/// The settings in force. `definition.rs` describes each; paths are absolute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Settings {
    /// `None` where the user has no home folder and `RANKLENS_HOME` is not set.
    pub home: Option<Home>,
    pub workspaces: Vec<PathBuf>,

    /// Besides the workspaces.
    pub source_roots: Vec<PathBuf>,
    pub binary_dirs: Vec<PathBuf>,
    pub debug_dirs: Vec<PathBuf>,
    /// A prefix that logs print, and where it lies on this machine.
    pub prefix_map: Vec<(String, PathBuf)>,
    pub debuginfod_servers: Vec<String>,

    pub catalogue: bool,
    /// 0 leaves it to the machine.
    pub threads: usize,

    pub merge_ranks: bool,
    pub diagnostics: bool,
    pub code_lens: bool,
    pub inlay_hints: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            home: None,
            workspaces: Vec::new(),
            source_roots: Vec::new(),
            binary_dirs: Vec::new(),
            debug_dirs: Vec::new(),
            prefix_map: Vec::new(),
            debuginfod_servers: Vec::new(),
            catalogue: true,
            threads: 0,
            merge_ranks: false,
            diagnostics: true,
            code_lens: true,
            inlay_hints: true,
        }
    }
}

/// Whether the user trusts the workspace. If not, its file cannot name folders, nor the editor hosts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trust {
    Trusted,
    Untrusted,
}

/// A setting that was left out, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Problem {
    /// The file and its line, from 1; `None` for the editor's settings.
    pub place: Option<(PathBuf, u32)>,
    pub message: String,
}

impl Settings {
    /// Reads the user's file, each workspace's, and the editor's `ranklens` section (or `null`).
    ///
    /// A later switch overrides an earlier one, and a later list goes in front of an earlier one.
    pub(crate) fn load(
        home: Option<Home>,
        workspaces: &[PathBuf],
        editor: &serde_json::Value,
        trust: Trust,
    ) -> (Self, Vec<Problem>) {
        let mut settings = Self {
            home,
            workspaces: workspaces.to_vec(),
            ..Self::default()
        };
        let mut layers = Vec::new();
        layers.extend(settings.user_file().map(|path| Layer::of_file(&path)));
        layers.extend(
            workspaces
                .iter()
                .map(|root| Layer::of_workspace(root, trust)),
        );
        layers.push(Layer::of_editor(editor, workspaces.first(), trust));
        let problems = layers
            .into_iter()
            .flat_map(|layer| layer.apply(&mut settings))
            .collect();
        (settings, problems)
    }

    /// The files that [`Self::load`] reads, which need not exist. Load again when one changes.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        let of_workspaces = self.workspaces.iter().map(|root| root.join(WORKSPACE_FILE));
        self.user_file().into_iter().chain(of_workspaces).collect()
    }

    /// The folders of a site's own formats, which need not exist.
    pub(crate) fn format_folders(&self) -> Vec<PathBuf> {
        let of_user = self.home.iter().map(|home| home.config.join("formats"));
        let folders = self
            .workspaces
            .iter()
            .map(|root| root.join(WORKSPACE_FOLDER));
        let folders = folders.filter(|folder| !ownership::is_planted(folder));
        of_user
            .chain(folders.map(|folder| folder.join("formats")))
            .collect()
    }

    fn user_file(&self) -> Option<PathBuf> {
        Some(self.home.as_ref()?.config.join("settings.toml"))
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Some((path, line)) => write!(f, "{}:{line}: {}", path.display(), self.message),
            None => write!(f, "the editor's settings: {}", self.message),
        }
    }
}
