//! From any line of a log to the statement that printed it.

mod best;
mod file;
mod index;
mod line;
mod named;
mod pattern;
mod quote;
mod read;
mod sieve;
mod ties;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::files::{MOST_CANDIDATES, NameQuery, Origin, PathQuery, Sources};
use super::machine::Machine;
use super::{Basis, Location, Passage, Printer, Scope};
use crate::threads::locked;
use best::Match;
use index::Index;
use line::{Line, letters};
use pattern::TELLING_LETTERS;

const MOST_POSITIONS: usize = 8;

pub(super) struct Printers {
    machine: Arc<Machine>,
    sources: Arc<Sources>,
    index: Mutex<Option<Arc<Index>>>,
}

pub(crate) struct LineQuery<'a> {
    pub passage: &'a Passage,
    /// The places of the stack and the positions of the line's failure. Only a tie asks for them.
    pub known: &'a dyn Fn() -> Vec<Location>,
    pub scope: Scope<'a>,
}

impl Printers {
    pub(super) fn new(machine: Arc<Machine>, sources: Arc<Sources>) -> Self {
        Self {
            machine,
            sources,
            index: Mutex::default(),
        }
    }

    /// Several are equally good.
    pub(super) fn find(&self, query: &LineQuery<'_>, log_folder: &Path) -> Vec<Printer> {
        let text = &query.passage.line;
        let places = self.positions(text, log_folder);
        if let [only] = &places[..] {
            return Vec::from_iter(self.at(only, query.passage));
        }
        if letters(text.as_bytes()) < pattern::FEWEST_LETTERS {
            return among_namesakes(&places, &[]);
        }
        let renewed;
        let kept = self.index(query.scope);
        let (mut index, mut found) = (&kept, best::of_passage(&kept, query.passage));
        let files = found.iter().take(MOST_CANDIDATES);
        if self.notice_edits(files.map(|it| Arc::clone(it.file)).collect()) {
            renewed = self.index(query.scope);
            (index, found) = (&renewed, best::of_passage(&renewed, query.passage));
        }
        // Half an index would take the second best for the best.
        if index.was_cancelled() {
            return Vec::new();
        }
        if !places.is_empty() {
            return among_namesakes(&places, &found);
        }
        // The line names a file that is not here, so it is likely another program's.
        if !named::positions(text).is_empty() {
            found.retain(|it| it.fit.letters >= TELLING_LETTERS);
        }
        if let Some((name, end)) = named::routine(text)
            && found.iter().all(|it| only_announces(it, text, name, end))
        {
            let definitions = self.routine(name, log_folder);
            if !definitions.is_empty() {
                return definitions;
            }
        }
        let known = || {
            let around = query.passage.before.iter().chain(&query.passage.after);
            let printed = around.flat_map(|line| self.positions(line, log_folder));
            printed.chain((query.known)()).collect()
        };
        ties::narrow(&mut found, query.passage, &known, (index, &self.sources));
        self.statements(found)
    }

    pub(super) fn at(&self, place: &Location, passage: &Passage) -> Option<Printer> {
        let bare = printer(place, Basis::Position)?;
        let Ok(text) = self.sources.text(&bare.path) else {
            return Some(bare);
        };
        let index = Index::of_file(&bare.path, text.bytes());
        let mut found = best::of_passage(&index, passage);
        let nearest = found
            .iter()
            .map(|it| it.entry.line)
            .min_by_key(|it| it.abs_diff(bare.line));
        found.retain(|it| (it.entry.first_line..=it.entry.last_line).contains(&bare.line));
        Some(match self.statements(found).pop() {
            Some(Printer { lines, values, .. }) => Printer {
                lines,
                values,
                ..bare
            },
            None => Printer {
                words_line: nearest,
                ..bare
            },
        })
    }

    /// The files in the workspace for the first position on the line that has any.
    pub(super) fn positions(&self, text: &str, log_folder: &Path) -> Vec<Location> {
        let printed = named::positions(text).into_iter().take(MOST_POSITIONS);
        let mut found = printed.map(|position| {
            let found = self.sources.locate(&PathQuery {
                file: position.file,
                line: position.line,
                function: position.function,
                quote: None,
                origin: Origin::Log,
                is_system: false,
                log_folder,
            });
            found.found().cloned().collect::<Vec<_>>()
        });
        found.find(|it| !it.is_empty()).unwrap_or_default()
    }

    /// Starts a new revision if a file that was read has been edited.
    pub(super) fn refresh(&self) {
        // An index that is being built needs no look.
        let index = self.index.try_lock().ok().and_then(|it| it.clone());
        if let Some(index) = index.filter(|it| it.revision == self.machine.revision()) {
            self.notice_edits(index.files.clone());
        }
    }

    fn notice_edits(&self, files: Vec<Arc<index::File>>) -> bool {
        let changed = index::changed(&self.machine.disk, files);
        changed
            .iter()
            .for_each(|it| self.machine.disk.look_again(it));
        if !changed.is_empty() {
            self.machine.start_revision();
        }
        !changed.is_empty()
    }

    fn index(&self, scope: Scope<'_>) -> Arc<Index> {
        let mut slot = locked(&self.index);
        match &*slot {
            Some(index) if index.serves(scope, self.machine.revision()) => Arc::clone(index),
            earlier => {
                let index = Index::build(&self.machine, &self.sources, scope, earlier.as_deref());
                Arc::clone(slot.insert(Arc::new(index)))
            }
        }
    }

    fn routine(&self, function: &str, log_folder: &Path) -> Vec<Printer> {
        let found = self.sources.define(&NameQuery {
            function,
            file: None,
            module: None,
            is_native: false,
            neighbours: &[],
            log_folder,
        });
        found
            .found()
            .filter_map(|it| printer(it, Basis::Routine))
            .collect()
    }

    fn statements(&self, mut found: Vec<Match<'_>>) -> Vec<Printer> {
        found.truncate(MOST_CANDIDATES);
        if found.len() > 1 {
            // A link to a file is the same file.
            let mut seen = HashSet::new();
            let real = |path: &PathBuf| self.machine.disk.stamp(path).map(|it| it.path).ok();
            found.retain(|it| seen.insert((real(&it.file.path), it.entry.line)));
        }
        let is_only = found.len() == 1;
        let statement = |found: &Match<'_>| {
            let text = is_only
                .then(|| self.sources.text(&found.file.path).ok())
                .flatten();
            Printer {
                path: found.file.path.clone(),
                line: found.entry.line,
                basis: Basis::Statement,
                words_line: None,
                lines: (text.iter())
                    .flat_map(|text| quote::lines(text, found.entry.line, found.entry.last_line))
                    .collect(),
                values: text
                    .map(|text| quote::values(found, &text))
                    .unwrap_or_default(),
            }
        };
        found.iter().map(statement).collect()
    }
}

fn printer(location: &Location, basis: Basis) -> Option<Printer> {
    Some(Printer {
        path: location.path.clone()?,
        line: location.line,
        basis,
        words_line: None,
        lines: Vec::new(),
        values: Vec::new(),
    })
}

/// Of several files with the printed name, those that have the line's words.
fn among_namesakes(places: &[Location], found: &[Match<'_>]) -> Vec<Printer> {
    let has_words = |it: &&Location| {
        found
            .iter()
            .any(|found| it.path.as_ref() == Some(&found.file.path))
    };
    let is_told = places.iter().any(|place| has_words(&place));
    let places = places.iter().filter(|place| !is_told || has_words(place));
    places
        .filter_map(|it| printer(it, Basis::Position))
        .collect()
}

/// Whether it is the shared statement that prints `Error in routine NAME` for all routines.
/// The name ends at `end` in `text`.
fn only_announces(found: &Match<'_>, text: &str, name: &str, end: usize) -> bool {
    let rest = Line::new(&text[end..]).bytes;
    let own = found
        .fit
        .found()
        .map(|span| &found.line.bytes[span.clone()]);
    let (mut says_name, mut message) = (false, 0);
    for fragment in own {
        says_name |= memchr::memmem::find(fragment, name.as_bytes()).is_some();
        message += memchr::memmem::find(&rest, fragment).map_or(0, |_| letters(fragment));
    }
    !says_name && message < pattern::SHORT_MESSAGE
}
