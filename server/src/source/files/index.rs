//! Which files of the workspace may define a name. Only hashes are kept; a hit is read again.

use std::collections::HashMap;
use std::hash::Hasher;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use rustc_hash::FxHasher;

use super::text::{LARGEST_SCANNED, without_byte_order_mark};
use crate::source::disk::{OpenFile, Pulse};
use crate::source::machine::Machine;
use crate::source::{dialect, outline, paths};

const LONGEST_SCAN: Duration = Duration::from_secs(20);

pub(super) struct Index {
    pub revision: u64,
    /// False where a limit ended the search.
    pub complete: bool,
    files: Vec<Arc<Scanned>>,
    /// The hash of a name and an index into `files`, sorted.
    names: Vec<(u32, u32)>,
}

struct Scanned {
    path: PathBuf,
    modified: Option<SystemTime>,
    names: Vec<u32>,
}

impl Index {
    /// Reads only the files that have changed since the `earlier` index.
    pub(super) fn build(machine: &Machine, earlier: Option<&Self>) -> Self {
        let revision = machine.revision();
        let workspace = machine.workspace();
        let _task = machine.start("Finding function definitions".to_owned());
        let earlier = earlier.iter().flat_map(|index| &index.files);
        let earlier: HashMap<_, _> = earlier.map(|file| (&file.path, file)).collect();
        let work = workspace
            .matching(|name| outline::language_of(name).is_some())
            .filter(|path| !paths::is_installed(&path.to_string_lossy()))
            .map(|path| (earlier.get(&path).map(|file| Arc::clone(file)), path))
            .collect();
        let deadline = Instant::now() + LONGEST_SCAN;
        let files = machine.disk.each(work, move |(earlier, path), pulse| {
            (Instant::now() < deadline).then(|| scan(path, earlier.as_ref(), pulse))?
        });
        let mut names: Vec<_> = (0..)
            .zip(&files)
            .flat_map(|(index, file)| file.names.iter().map(move |name| (*name, index)))
            .collect();
        names.sort_unstable();
        names.dedup();
        Self {
            revision,
            complete: workspace.complete && Instant::now() < deadline,
            files,
            names,
        }
    }

    pub(super) fn files(&self, name: &str) -> impl Iterator<Item = &PathBuf> {
        let wanted = hash(name.as_bytes());
        let first = self.names.partition_point(|(name, _)| *name < wanted);
        self.names[first..]
            .iter()
            .take_while(move |(name, _)| *name == wanted)
            .map(|(_, file)| &self.files[*file as usize].path)
    }
}

fn scan(path: &Path, earlier: Option<&Arc<Scanned>>, pulse: &Pulse) -> Option<Arc<Scanned>> {
    let language = outline::language_of(path.file_name()?.to_str()?)?;
    let mut file = OpenFile::open(path, pulse).ok()?;
    let (size, modified) = file.version();
    if let Some(earlier) = earlier.filter(|earlier| earlier.modified == modified) {
        return Some(Arc::clone(earlier));
    }
    if size > LARGEST_SCANNED {
        return None;
    }
    let text = without_byte_order_mark(file.read_bytes(size).ok()?);
    let mut names = Vec::new();
    outline::scan(dialect::of(language, &text), &text, &mut |found| {
        names.push(hash(found.name))
    });
    Some(Arc::new(Scanned {
        path: path.to_owned(),
        modified,
        names,
    }))
}

/// Blind to case, as Fortran is, and to the blanks in an operator's name.
fn hash(name: &[u8]) -> u32 {
    let mut hasher = FxHasher::default();
    for byte in name.iter().filter(|byte| !byte.is_ascii_whitespace()) {
        hasher.write_u8(byte.to_ascii_lowercase());
    }
    hasher.finish() as u32
}
