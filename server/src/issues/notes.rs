//! A team's notes, which are matched from memory.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::cues::Cues;
use super::entry::Entry;
use super::note::Note;
use super::post;
use super::shelf::Shelf;
use super::store::paths_in;
use super::transfer::read_text;
use crate::format::Formats;

const MOST_FOLDER_DEPTH: usize = 4;

#[derive(Default)]
pub(super) struct Notes {
    entries: Vec<Arc<Entry>>,
    holders: FxHashMap<String, Vec<u32>>,
}

impl Notes {
    pub(super) fn of_team(
        files: &[PathBuf],
        formats: &Arc<Formats>,
        problems: &mut Vec<String>,
    ) -> Self {
        let mut notes = Self::default();
        for file in files {
            let read = read_text(file, 2 * post::MOST_BYTES as u64).and_then(|text| {
                notes.add(Entry::of_note(&text, Some(file), formats));
                post::check_length(&text)?;
                Note::parse(&text).check()
            });
            if let Err(error) = read {
                problems.push(format!(
                    "the note {} has a fault: {error:#}",
                    file.display()
                ));
            }
        }
        notes
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().map(|entry| &**entry)
    }

    pub(super) fn add(&mut self, entry: Entry) {
        let id = self.size();
        for term in entry.terms() {
            self.holders.entry(term).or_default().push(id);
        }
        self.entries.push(Arc::new(Entry {
            tracker: "team notes".to_owned(),
            ..entry
        }));
    }
}

impl Shelf for Notes {
    fn size(&self) -> u32 {
        self.entries.len() as u32
    }

    fn frequency(&self, term: &str) -> u32 {
        self.holders.get(term).map_or(0, |ids| ids.len() as u32)
    }

    fn holders(&self, term: &str) -> Vec<u32> {
        self.holders.get(term).cloned().unwrap_or_default()
    }

    fn cues(&self) -> Vec<(u32, Arc<Cues>)> {
        let entries = (0..).zip(&self.entries);
        let cues = entries.map(|(id, entry)| (id, entry.cues.clone()));
        cues.filter(|(_, cues)| !cues.is_empty()).collect()
    }

    fn entry(&self, id: u32) -> Option<Arc<Entry>> {
        self.entries.get(id as usize).cloned()
    }
}

/// The Markdown files in a folder of notes and below it.
pub(super) fn files_in(folder: &Path) -> Vec<PathBuf> {
    fn collect(folder: &Path, depth: usize, files: &mut Vec<PathBuf>) {
        for path in paths_in(folder).unwrap_or_default() {
            let name = path
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .to_lowercase();
            if name.starts_with('.') || name == "readme.md" {
                continue;
            }
            if (name.ends_with(".md") || name.ends_with(".markdown")) && path.is_file() {
                files.push(path);
            } else if depth < MOST_FOLDER_DEPTH
                && fs::symlink_metadata(&path).is_ok_and(|entry| entry.is_dir())
            {
                collect(&path, depth + 1, files);
            }
        }
    }
    let mut files = Vec::new();
    collect(folder, 0, &mut files);
    files
}
