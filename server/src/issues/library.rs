//! The store and the team's notes as they were at one moment, open for matching.

use std::fs;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHasher;

use super::notes::{self, Notes};
use super::shelf::Shelf;
use super::store::{Index, Store};
use crate::format::Formats;

#[derive(Clone)]
pub(crate) struct Options {
    /// Where ranklens keeps its state. The store is the folder `issues` in it.
    pub state: Option<PathBuf>,
    /// Each may hold notes in `.ranklens/issues` and a git remote.
    pub workspaces: Vec<PathBuf>,
    pub catalogue: bool,
    /// Issues are read with the same formats as logs.
    pub formats: Arc<Formats>,
}

pub(super) struct Library {
    pub stamp: u64,
    pub notes: Notes,
    pub indexes: Vec<Index>,
    pub problems: Vec<String>,
}

impl Library {
    pub(super) fn open(options: &Options, store: Option<&Store>) -> Self {
        // Taken first, so that a change while we read shows at the next look.
        let stamp = stamp(options, store);
        let mut problems = Vec::new();
        let notes = Notes::of_team(&note_files(options), &options.formats, &mut problems);
        let mut indexes = Vec::new();
        let collections = store.map_or(Ok(Vec::new()), Store::collections);
        let collections = collections.inspect_err(|error| problems.push(format!("{error:#}")));
        for collection in collections.unwrap_or_default() {
            match collection.index(&options.formats) {
                Ok(index) => indexes.extend(index),
                Err(error) => problems.push(format!("{error:#}")),
            }
        }
        Self {
            stamp,
            notes,
            indexes,
            problems,
        }
    }

    /// The notes, and then the store's collections.
    pub(super) fn shelves(&self) -> impl Iterator<Item = &dyn Shelf> {
        let indexes = self.indexes.iter().map(|index| index as &dyn Shelf);
        [&self.notes as &dyn Shelf].into_iter().chain(indexes)
    }

    pub(super) fn patterns(&self) -> impl Iterator<Item = String> {
        let cues = self.shelves().flat_map(Shelf::cues);
        cues.filter_map(|(_, cues)| cues.pattern.clone())
    }

    /// Deletes the indexes that could not be read, and says whether there were any.
    pub(super) fn discard_failed_indexes(&self) -> bool {
        let failed: Vec<_> = self
            .indexes
            .iter()
            .filter(|index| index.has_failed())
            .collect();
        for index in &failed {
            fs::remove_file(&index.path).ok();
        }
        !failed.is_empty()
    }
}

pub(super) fn note_files(options: &Options) -> Vec<PathBuf> {
    let folders = options
        .workspaces
        .iter()
        .filter_map(|workspace| crate::settings::notes_folder_of(workspace));
    let mut files: Vec<PathBuf> = folders
        .flat_map(|folder| notes::files_in(&folder))
        .collect();
    files.sort();
    files.dedup();
    files
}

/// Changes when a note or a collection does.
pub(super) fn stamp(options: &Options, store: Option<&Store>) -> u64 {
    let collections = store
        .and_then(|store| store.collections().ok())
        .unwrap_or_default();
    let editions = collections
        .iter()
        .filter_map(|collection| Some(collection.editions().ok()?.pop()?.1));
    let version = |path: &Path| {
        fs::metadata(path)
            .ok()
            .map(|file| (file.len(), file.modified().ok()))
    };
    let mut hasher = FxHasher::default();
    for path in editions.chain(note_files(options)) {
        (version(&path), path).hash(&mut hasher);
    }
    hasher.finish()
}
