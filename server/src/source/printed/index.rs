//! The templates of the workspace: of all its files, or of those that may print a few lines.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use super::file::Templates;
use super::sieve::Sieve;
use crate::language::Language;
use crate::source::disk::{Disk, OpenFile, Pulse};
use crate::source::files::{LARGEST_SCANNED, Sources, without_byte_order_mark};
use crate::source::machine::Machine;
use crate::source::{Scope, paths};

const LONGEST_INDEXING: Duration = Duration::from_secs(20);
/// Nobody has asked for the source, and the current folder may be a whole file system.
const LONGEST_SEARCH: Duration = Duration::from_secs(5);
/// Some 20 million lines of source, and 200 MB.
const MOST_TEMPLATES: usize = 2_000_000;
/// Progress is told and cancelling is noticed after this many files.
const BATCH: usize = 500;

const SECONDARY_FOLDERS: &str =
    "test tests testing testsuite unittest unittests unit_tests doc docs";

pub(super) struct Index {
    pub revision: u64,
    /// The lines for which it is good, or `None` if for all.
    sought: Option<Vec<String>>,
    pub files: Vec<Arc<File>>,
}

pub(super) struct File {
    pub path: PathBuf,
    /// It is a test, or an example in the documentation.
    pub is_test: bool,
    version: (u64, Option<SystemTime>),
    /// `None` where a search has ruled the file out.
    pub templates: Option<Templates>,
}

impl Index {
    /// Reads only what the `earlier` index lacks. If it is cancelled, it is good for no line.
    pub(super) fn build(
        machine: &Machine,
        sources: &Sources,
        scope: Scope<'_>,
        earlier: Option<&Self>,
    ) -> Self {
        let revision = machine.revision();
        let paths = own_source(machine, sources);
        let (sieve, time, _task) = match scope {
            Scope::Workspace(_) => (None, LONGEST_INDEXING, None),
            Scope::Lines(lines) => {
                let task = machine.start("Searching the source".to_owned());
                (Sieve::new(lines), LONGEST_SEARCH, Some(task))
            }
        };
        let deadline = Instant::now() + time;
        let earlier = earlier.iter().flat_map(|index| &index.files);
        let earlier: HashMap<_, _> = earlier.map(|file| (&file.path, file)).collect();
        let (sieve, mut files, mut templates) = (Arc::new(sieve), Vec::new(), 0);
        let mut sought = match scope {
            Scope::Lines(lines) => Some(lines.to_vec()),
            Scope::Workspace(_) => None,
        };
        for (number, batch) in paths.chunks(BATCH).enumerate() {
            if matches!(scope, Scope::Workspace(goes_on) if !goes_on(number * BATCH, paths.len())) {
                sought = Some(Vec::new());
                let rest = paths[number * BATCH..].iter();
                files.extend(rest.filter_map(|(path, _)| earlier.get(path).copied().cloned()));
                break;
            }
            if Instant::now() > deadline || templates > MOST_TEMPLATES {
                break;
            }
            let work = batch
                .iter()
                .map(|it| (it.clone(), earlier.get(&it.0).copied().cloned()));
            let sieve = Arc::clone(&sieve);
            let read =
                (machine.disk).each(work.collect(), move |((path, is_test), earlier), pulse| {
                    let sieve = Option::as_ref(&sieve);
                    (Instant::now() < deadline)
                        .then(|| read(path, *is_test, earlier, sieve, pulse))?
                });
            let counts = read.iter().flat_map(|file| &file.templates);
            templates += counts.map(Templates::len).sum::<usize>();
            files.extend(read);
        }
        Self {
            revision,
            sought,
            files,
        }
    }

    pub(super) fn of_file(path: &Path, source: &[u8]) -> Self {
        let language = Language::of(&path.to_string_lossy());
        let file = File {
            path: path.to_owned(),
            is_test: false,
            version: Default::default(),
            templates: language.map(|language| Templates::of(language, source)),
        };
        Self {
            revision: 0,
            sought: None,
            files: vec![Arc::new(file)],
        }
    }

    pub(super) fn was_cancelled(&self) -> bool {
        self.sought.as_ref().is_some_and(Vec::is_empty)
    }

    pub(super) fn serves(&self, scope: Scope<'_>, revision: u64) -> bool {
        self.revision == revision
            && match (&self.sought, scope) {
                (None, _) => true,
                (Some(sought), Scope::Lines(lines)) => lines.iter().all(|it| sought.contains(it)),
                (Some(_), Scope::Workspace(_)) => false,
            }
    }
}

/// The files that have been edited or removed since they were read.
pub(super) fn changed(disk: &Disk, files: Vec<Arc<File>>) -> Vec<PathBuf> {
    disk.each(files, |file, pulse| {
        pulse.touch(&file.path).ok()?;
        let now = file.path.metadata().ok();
        let now = now.map(|now| (now.len(), now.modified().ok()));
        (now != Some(file.version)).then(|| file.path.clone())
    })
}

/// Each file that is neither ignored nor of an installed package, and whether it is a test.
fn own_source(machine: &Machine, sources: &Sources) -> Vec<(PathBuf, bool)> {
    let (workspace, ignored) = (machine.workspace(), sources.ignored());
    let source = workspace.matching(|name| Language::of(name).is_some());
    let own = source.filter_map(|path| {
        let within = path.strip_prefix(machine.root_of(&path)?).ok()?;
        let is_foreign = paths::is_installed(&format!("/{}", within.display()));
        let is_test = is_test(within);
        (!is_foreign && !ignored.holds(&path)).then_some((path, is_test))
    });
    let mut own: Vec<_> = own.collect();
    own.sort_by_cached_key(|(path, _)| path.as_os_str().to_owned());
    own
}

fn is_test(path: &Path) -> bool {
    let is_for_tests = |folder: &std::ffi::OsStr| {
        (SECONDARY_FOLDERS.split(' ')).any(|known| folder.eq_ignore_ascii_case(known))
    };
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    path.iter().any(is_for_tests)
        || stem.starts_with("test_")
        || ["_test", "_tests", "_unittest", "Test"]
            .iter()
            .any(|end| stem.ends_with(end))
}

fn read(
    path: &Path,
    is_test: bool,
    earlier: &Option<Arc<File>>,
    sieve: Option<&Sieve>,
    pulse: &Pulse,
) -> Option<Arc<File>> {
    let language = Language::of(path.file_name()?.to_str()?)?;
    let mut file = OpenFile::open(path, pulse).ok()?;
    let version = file.version();
    if let Some(earlier) = earlier
        .as_ref()
        .filter(|it| it.version == version && it.templates.is_some())
    {
        return Some(Arc::clone(earlier));
    }
    if version.0 > LARGEST_SCANNED {
        return None;
    }
    let source = without_byte_order_mark(file.read_bytes(version.0).ok()?);
    let is_wanted = sieve.is_none_or(|sieve| sieve.passes(&source));
    Some(Arc::new(File {
        path: path.to_owned(),
        is_test,
        version,
        templates: is_wanted.then(|| Templates::of(language, &source)),
    }))
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;
    use crate::source::Options;

    #[test]
    fn reading_tells_its_progress_and_resumes_after_it_was_cancelled() {
        let root = tempfile::tempdir().unwrap();
        for number in 0..=BATCH {
            let text = format!(
                "puts(\"{}\");",
                ["mesh is tangled", "other words"][number.min(1)]
            );
            std::fs::write(root.path().join(format!("{number}.c")), text).unwrap();
        }
        let options = Options {
            source_roots: vec![root.path().to_owned()],
            ..Options::default()
        };
        let machine = Arc::new(Machine::new(options, Box::new(|_| {})));
        let sources = Sources::new(Arc::clone(&machine));
        let build = |scope: Scope<'_>, earlier| Index::build(&machine, &sources, scope, earlier);
        let parsed = |index: &Index| index.files.iter().flat_map(|it| &it.templates).count();

        let searched = build(Scope::Lines(&["the mesh is tangled".to_owned()]), None);
        assert_eq!(parsed(&searched), 1);

        let told = RefCell::new(Vec::new());
        let cancel = |done, total| {
            told.borrow_mut().push((done, total));
            done == 0
        };
        let half = build(Scope::Workspace(&cancel), None);
        assert_eq!(*told.borrow(), [(0, BATCH + 1), (BATCH, BATCH + 1)]);
        assert!(half.was_cancelled() && parsed(&half) == BATCH);

        let whole = build(Scope::Workspace(&|_, _| true), Some(&half));
        assert!(!whole.was_cancelled() && parsed(&whole) == BATCH + 1);
        assert!(Arc::ptr_eq(&half.files[0], &whole.files[0]));
    }
}
