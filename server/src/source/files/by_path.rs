//! From a file and line that the log or debug information gives to the file on this machine.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::quote::Agreement;
use super::text::Fit;
use super::{MOST_CANDIDATES, Sources};
use crate::source::disk::{Stamp, Trouble};
use crate::source::names::Name;
use crate::source::{Besides, FolderSetting, Location, Note, Quote, Resolution, paths};

/// Copying a tree gives its files new times, in no useful order.
const COPYING_TIME: Duration = Duration::from_secs(2);
/// Projects share `utils.c` and `src/utils.c` by chance, but hardly a longer ending.
const TELLING_SUFFIX: usize = 3;

pub(in crate::source) struct PathQuery<'a> {
    pub file: &'a str,
    pub line: u32,
    pub function: Option<&'a str>,
    pub quote: Option<Quote<'a>>,
    pub origin: Origin,
    /// The code is the C library's or the like, so the workspace is unlikely to hold it.
    pub is_system: bool,
    pub log_folder: &'a Path,
}

#[derive(Clone, Copy)]
pub(in crate::source) enum Origin {
    Log,
    DebugInformation { built: Option<SystemTime> },
}

struct Candidate {
    path: PathBuf,
    stamp: Stamp,
    fit: Fit,
    agreement: Agreement,
    basis: Basis,
}

#[derive(Clone, Copy, PartialEq)]
enum Basis {
    /// The very path, or where a prefix map puts it.
    Path,
    Suffix,
    /// The name is the same, and the folder is not.
    NameOnly,
}

impl Sources {
    /// There is always a location, which has no path where the file was not found.
    pub(in crate::source) fn locate(&self, query: &PathQuery<'_>) -> Resolution {
        let name = query.function.and_then(Name::parse);
        let mut notes = Vec::new();
        let mut found = Vec::from_iter(self.at_own_path(query, name.as_ref(), &mut notes));
        if found.is_empty() {
            found = self.by_suffix(query, name.as_ref(), &mut notes);
        }
        let location = Location {
            function: query.function.map(str::to_owned),
            file: query.file.to_owned(),
            line: query.line,
            ambiguous: found.len() > 1,
            ..Location::default()
        };
        let mut locations = Vec::new();
        if location.ambiguous {
            let (count, file) = (found.len(), query.file);
            notes.push(format!(
                "{count} files match {file} equally well. A prefix-map in .ranklens.toml can choose one."
            ).into());
        }
        for candidate in found {
            let contradiction = candidate.contradiction(query);
            let doubt = contradiction.clone().or_else(|| candidate.doubt(query));
            locations.push(Location {
                path: Some(candidate.path),
                approximate: doubt.is_some(),
                contradiction,
                ..location.clone()
            });
            notes.extend(doubt.map(Note::from));
        }
        if locations.is_empty() {
            locations.push(location);
            notes.extend(self.advice(query.file));
        }
        Resolution {
            locations,
            notes,
            functions: Vec::new(),
            is_trampoline: false,
        }
    }

    fn advice(&self, file: &str) -> Option<Note> {
        // Python's `<string>` and `<frozen runpy>` are no files anywhere.
        if file.starts_with('<') {
            return None;
        }
        let roots = self.machine.options.roots_in_words;
        let searched = match self.machine.workspace().complete {
            true => roots.to_owned(),
            false => format!("the part of {roots} that could be listed in time"),
        };
        Some(Note::advising(
            format!("{file} is not in {searched}. Name its source tree"),
            FolderSetting::SourceRoots,
            Besides::SettingOrPrefixMap,
        ))
    }

    fn at_own_path(
        &self,
        query: &PathQuery<'_>,
        name: Option<&Name>,
        notes: &mut Vec<Note>,
    ) -> Option<Candidate> {
        let mut places = paths::mapped(&self.machine.options.prefix_maps, query.file);
        places.extend(Some(PathBuf::from(query.file)).filter(|path| path.is_absolute()));
        places.into_iter().find_map(|path| {
            let stamp = self.stamp_or_note(&path, notes)?;
            let fit = match query.origin {
                Origin::Log => self.fit(&path, query, name),
                Origin::DebugInformation { .. } => Fit::Unknown,
            };
            // Through a symbolic link, `..` leads elsewhere than it seems to.
            let tidy = paths::tidy(&path);
            let is_same = self.machine.disk.stamp(&tidy).as_ref() == Ok(&stamp);
            Some(Candidate {
                agreement: self.agreement(&path, query),
                path: if is_same { tidy } else { stamp.path.clone() },
                stamp,
                fit,
                basis: Basis::Path,
            })
        })
    }

    /// The acceptable files that share the longest ending with the printed path.
    fn by_suffix(
        &self,
        query: &PathQuery<'_>,
        name: Option<&Name>,
        notes: &mut Vec<Note>,
    ) -> Vec<Candidate> {
        let printed = paths::parts(query.file);
        let workspace = self.machine.workspace();
        let Some(file_name) = printed.last() else {
            return Vec::new();
        };
        let mut by_length = BTreeMap::<usize, Vec<PathBuf>>::new();
        let beside_log = [query.file, file_name].map(|file| query.log_folder.join(file));
        for path in workspace.named(file_name).chain(beside_log) {
            let path = paths::tidy(&path);
            let length = paths::common_suffix(&printed, &path);
            if length >= shortest_suffix(&printed, &path) {
                by_length.entry(length).or_default().push(path);
            }
        }

        let mut rejected = None;
        for (length, mut equals) in by_length.into_iter().rev() {
            self.order(&mut equals, |path| path, query.log_folder);
            let mut distinct = HashSet::new();
            let mut found = Vec::new();
            for path in equals.into_iter().take(MOST_CANDIDATES) {
                let stamp = self.machine.disk.stamp(&path).ok();
                let Some(stamp) = stamp.filter(|stamp| distinct.insert(stamp.clone())) else {
                    continue;
                };
                let fit = self.fit(&path, query, name);
                let is_in_root = (self.machine.options.source_roots.iter())
                    .any(|root| path.parent() == Some(root));
                let is_name_only = length == 1 && printed.len() > 1 && !is_in_root;
                let is_acceptable = match fit {
                    _ if length >= TELLING_SUFFIX => true,
                    Fit::Confirmed => true,
                    Fit::Moved | Fit::Unknown => length > 1 || !query.is_system,
                    Fit::TooShort => length > 1,
                    Fit::Unrelated => false,
                };
                if !is_acceptable {
                    rejected.get_or_insert(path);
                    continue;
                }
                let basis = match is_name_only {
                    true => Basis::NameOnly,
                    false => Basis::Suffix,
                };
                found.push(Candidate {
                    agreement: self.agreement(&path, query),
                    path,
                    stamp,
                    fit,
                    basis,
                });
            }
            if let Some(best) = found.iter().map(Candidate::misfit).min() {
                found.retain(|candidate| candidate.misfit() == best);
                return found;
            }
        }
        notes.extend(rejected.map(|path| {
            let path = path.display();
            format!("{path} has the same name, but does not hold that function or line.").into()
        }));
        Vec::new()
    }

    fn fit(&self, path: &Path, query: &PathQuery<'_>, name: Option<&Name>) -> Fit {
        let Ok(text) = self.text(path) else {
            return Fit::Unknown;
        };
        match (text.fit(query.line, name), query.origin) {
            // Optimised code has lines of one function in the midst of another.
            (Fit::Moved, Origin::DebugInformation { .. }) => Fit::Confirmed,
            (fit, _) => fit,
        }
    }

    fn agreement(&self, path: &Path, query: &PathQuery<'_>) -> Agreement {
        let check = |quote| Some(self.text(path).ok()?.agreement(query.line, quote));
        query.quote.and_then(check).unwrap_or(Agreement::Unknown)
    }

    fn stamp_or_note(&self, path: &Path, notes: &mut Vec<Note>) -> Option<Stamp> {
        let stamp = self.machine.disk.stamp(path);
        if let Some(trouble) = stamp.as_ref().err().filter(|t| **t != Trouble::Missing) {
            notes.push(format!("{} {trouble}.", path.display()).into());
        }
        stamp.ok()
    }
}

/// A library's `utils.py` is not the workspace's, nor the other way round.
fn shortest_suffix(printed: &[&str], path: &Path) -> usize {
    let path = path.to_string_lossy();
    let theirs = paths::package_suffix(printed);
    let ours = paths::package_suffix(&paths::parts(&path)).filter(|_| paths::is_installed(&path));
    theirs.max(ours).unwrap_or(1)
}

impl Candidate {
    /// The least is the best.
    fn misfit(&self) -> (Agreement, Fit) {
        // Where the code went makes a changed file no better than another.
        let agreement = match self.agreement {
            Agreement::MovedTo(_) => Agreement::Lacks,
            agreement => agreement,
        };
        (agreement, self.fit)
    }

    /// How the file's content shows that the line is no longer what it was.
    fn contradiction(&self, query: &PathQuery<'_>) -> Option<String> {
        let (path, line) = (self.path.display(), query.line);
        let function = query.function.unwrap_or_default();
        let code = match query.quote {
            Some(Quote::Assertion(_)) => "assertion",
            _ => "code",
        };
        let finding = match (self.fit, self.agreement) {
            (_, Agreement::Holds) => return None,
            (_, Agreement::MovedTo(other)) => {
                format!("The {code} that the log prints is on line {other} of {path}, not {line}")
            }
            (Fit::TooShort, _) => format!("{path} has no line {line}"),
            (Fit::Moved, _) => format!("Line {line} of {path} is not in {function}"),
            (Fit::Unrelated, _) => format!("{path} does not define {function}"),
            (_, Agreement::Lacks) => {
                format!("Line {line} of {path} is not the {code} that the log prints")
            }
            _ => return None,
        };
        Some(format!(
            "{finding}: the file differs from the one that the job used."
        ))
    }

    /// Why a line that nothing contradicts may still not be the right one.
    fn doubt(&self, query: &PathQuery<'_>) -> Option<String> {
        let path = self.path.display();
        if let Origin::DebugInformation { built: Some(built) } = query.origin {
            let slack = match self.basis {
                Basis::Path => Duration::ZERO,
                Basis::Suffix | Basis::NameOnly => COPYING_TIME,
            };
            let age = self.stamp.modified.map(|time| time.duration_since(built));
            if matches!(age, Some(Ok(later)) if later > slack) {
                return Some(format!(
                    "{path} was edited or replaced after the binary was built, so its lines may have moved."
                ));
            }
        }
        match (self.fit, self.basis) {
            (Fit::Unknown, Basis::NameOnly) if self.agreement != Agreement::Holds => Some(format!(
                "{path} matches {} only by its name, so it may be another file.",
                query.file
            )),
            _ => None,
        }
    }
}
