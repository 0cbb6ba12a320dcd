//! From a function's name to its definition: the fallback where nothing gives a line.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::index::Index;
use super::{MOST_CANDIDATES, Sources};
use crate::language::Language;
use crate::source::names::Name;
use crate::source::{Besides, FolderSetting, Location, Note, Resolution, paths};
use crate::threads::locked;

/// A name as common as `size` is defined in thousands of files.
const MOST_FILES_READ: usize = 200;

pub(in crate::source) struct NameQuery<'a> {
    pub function: &'a str,
    /// Where the log names the file but no line.
    pub file: Option<&'a str>,
    pub module: Option<&'a str>,
    /// The frame is machine code, so no Python function is meant.
    pub is_native: bool,
    /// Where other frames of the same program were found.
    pub neighbours: &'a [PathBuf],
    pub log_folder: &'a Path,
}

struct Candidate {
    path: PathBuf,
    line: u32,
    merit: Merit,
}

/// Compared field by field.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Merit {
    /// A Fortran procedure's symbol seldom is its bare name, and a C function's always is.
    is_spelled_exactly: bool,
    shared_suffix: usize,
    is_named_after_module: bool,
    is_neighbour: bool,
    is_beside_neighbour: bool,
}

impl Sources {
    pub(in crate::source) fn define(&self, query: &NameQuery<'_>) -> Resolution {
        let Some(name) = Name::parse(query.function) else {
            return Resolution::default();
        };
        let index = self.index();
        let mut found = self.candidates(&index, &name, query);
        // MPI libraries define `MPI_Send`, and `PMPI_Send` is its alias.
        if found.is_empty() && name.last.starts_with("PMPI_") {
            let last = name.last[1..].to_owned();
            found = self.candidates(&index, &Name { last, ..name }, query);
        }
        let best = found.iter().map(|candidate| candidate.merit).max();
        found.retain(|candidate| Some(candidate.merit) == best);
        self.order(&mut found, |candidate| &candidate.path, query.log_folder);

        let (function, count) = (query.function, found.len());
        let roots = self.machine.options.roots_in_words;
        let note = match count {
            0 if index.complete => Note::advising(
                format!("No definition of {function} was found in {roots}. Name its source tree"),
                FolderSetting::SourceRoots,
                Besides::Setting,
            ),
            0 => Note::advising(
                format!(
                    "No definition of {function} was found in the part of {roots} that could be read in time. Name a smaller tree"
                ),
                FolderSetting::SourceRoots,
                Besides::Nothing,
            ),
            1 => format!("The line is approximate: it is where {function} is defined.").into(),
            _ => format!("The line is approximate: {function} has {count} definitions.").into(),
        };
        let locations = found
            .into_iter()
            .take(MOST_CANDIDATES)
            .map(|found| Location {
                contradiction: None,
                function: Some(function.to_owned()),
                file: found.path.to_string_lossy().into_owned(),
                path: Some(found.path),
                line: found.line,
                approximate: true,
                ambiguous: count > 1,
                inlined: false,
            });
        Resolution {
            locations: locations.collect(),
            functions: Vec::new(),
            notes: vec![note],
            is_trampoline: false,
        }
    }

    fn index(&self) -> Arc<Index> {
        let mut slot = locked(&self.index);
        match &*slot {
            Some(index) if index.revision == self.machine.revision() => Arc::clone(index),
            earlier => {
                let index = Index::build(&self.machine, earlier.as_deref());
                Arc::clone(slot.insert(Arc::new(index)))
            }
        }
    }

    fn candidates(&self, index: &Index, name: &Name, query: &NameQuery<'_>) -> Vec<Candidate> {
        let mut files: Vec<_> = (index.files(&name.last).chain(index.files(name.fortran())))
            .filter_map(|path| Some((merit(path, name, query)?, path)))
            .collect();
        // A class is mostly in a file of its name, so those are read before the limit is reached.
        let class = name.scope.last().map(|class| class.to_lowercase());
        files.sort_by_cached_key(|(merit, path)| {
            let path = path.to_string_lossy().to_lowercase();
            let is_of_class = class.as_ref().is_some_and(|class| path.contains(class));
            std::cmp::Reverse((is_of_class, *merit))
        });
        let mut distinct = HashSet::new();
        let mut found = Vec::new();
        for (merit, path) in files.into_iter().take(MOST_FILES_READ) {
            let is_new = distinct.insert(self.machine.disk.stamp(path).ok());
            let Some(text) = self.text(path).ok().filter(|_| is_new) else {
                continue;
            };
            let definitions = text.definitions().iter().filter(|found| found.is(name));
            found.extend(definitions.map(|definition| Candidate {
                path: path.clone(),
                line: *definition.lines.start(),
                merit,
            }));
        }
        found
    }
}

/// `None` for a file that cannot be meant.
fn merit(path: &Path, name: &Name, query: &NameQuery<'_>) -> Option<Merit> {
    let language = Language::of(&path.to_string_lossy())?;
    let shared_suffix = (query.file).map(|file| paths::common_suffix(&paths::parts(file), path));
    let mut names = path.iter().rev().take(3).map(|part| part.to_string_lossy());
    let merit = Merit {
        is_spelled_exactly: !language.is_fortran() || name.last == name.fortran().to_owned() + "_",
        shared_suffix: shared_suffix.unwrap_or(0),
        is_named_after_module: (query.module)
            .is_some_and(|module| names.any(|part| stem(&part) == stem(paths::base_name(module)))),
        is_neighbour: query.neighbours.iter().any(|other| other == path),
        is_beside_neighbour: (query.neighbours.iter()).any(|other| other.parent() == path.parent()),
    };
    // Every program has a `main`, so something must tie this workspace to the log.
    let is_tied = merit.is_named_after_module || shared_suffix.is_some();
    let is_excluded = shared_suffix == Some(0)
        || (query.is_native && language == Language::Python)
        || (name.is_main() && !is_tied && query.neighbours.is_empty());
    (!is_excluded).then_some(merit)
}

/// `grid` for `libgrid.so.1`, `grid.exe` and `grid.c`.
fn stem(file_name: &str) -> &str {
    let stem = file_name.split('.').next().unwrap_or(file_name);
    stem.strip_prefix("lib").unwrap_or(stem)
}
