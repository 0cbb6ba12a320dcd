//! The built-in notes.
//!
//! Reading them all would compile most formats at every start. So they are shortlisted by their raw
//! words and their phrases, and each goes through the reader when it is first a candidate.

use std::sync::{Arc, OnceLock};

use include_dir::{Dir, include_dir};
use rustc_hash::FxHashSet;

use super::cues::Cues;
use super::entry::Entry;
use super::matcher::raw_terms;
use super::note::cues_of;
use super::shelf::Shelf;
use crate::format::Formats;

static NOTES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/server/catalogue");

pub(super) struct Catalogue {
    notes: Vec<BuiltIn>,
    formats: Arc<Formats>,
}

struct BuiltIn {
    text: &'static str,
    terms: FxHashSet<String>,
    cues: Arc<Cues>,
    entry: OnceLock<Arc<Entry>>,
}

impl Catalogue {
    pub(super) fn new(is_wanted: bool, formats: Arc<Formats>) -> Self {
        let texts = NOTES
            .files()
            .chain(NOTES.dirs().flat_map(Dir::files))
            .filter(|file| is_wanted && file.path().extension().is_some_and(|it| it == "md"))
            .filter_map(|file| file.contents_utf8());
        let notes = texts.map(|text| {
            let outputs = text.split("```").skip(1).step_by(2);
            BuiltIn {
                text,
                terms: outputs.flat_map(raw_terms).collect(),
                cues: Arc::new(cues_of(text)),
                entry: OnceLock::new(),
            }
        });
        Self {
            notes: notes.collect(),
            formats,
        }
    }
}

impl Shelf for Catalogue {
    fn size(&self) -> u32 {
        self.notes.len() as u32
    }

    fn frequency(&self, term: &str) -> u32 {
        self.holders(term).len() as u32
    }

    fn holders(&self, term: &str) -> Vec<u32> {
        let holders = (0..)
            .zip(&self.notes)
            .filter(|(_, note)| note.terms.contains(term));
        holders.map(|(id, _)| id).collect()
    }

    fn cues(&self) -> Vec<(u32, Arc<Cues>)> {
        let notes = (0..).zip(&self.notes);
        notes.map(|(id, note)| (id, note.cues.clone())).collect()
    }

    fn entry(&self, id: u32) -> Option<Arc<Entry>> {
        let note = self.notes.get(id as usize)?;
        let read = || {
            let tracker = "built-in catalogue".to_owned();
            Arc::new(Entry {
                tracker,
                ..Entry::of_note(note.text, None, &self.formats)
            })
        };
        Some(note.entry.get_or_init(read).clone())
    }
}
