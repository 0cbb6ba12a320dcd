//! What every search shares: the options, the disk, the lists of files and progress reports.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::disk::Disk;
use super::tree::Tree;
use super::{Options, Progress, paths};
use crate::threads::locked;

type LazyTree = Mutex<Option<Arc<Tree>>>;

pub(super) struct Machine {
    /// With absolute paths.
    pub options: Options,
    pub disk: Disk,
    workspace: LazyTree,
    binary_dirs: LazyTree,
    debug_dirs: LazyTree,
    revision: AtomicU64,
    progress: Box<dyn Fn(Progress) + Send + Sync>,
    tasks: AtomicU64,
}

/// Slow work, which ends when this is dropped.
pub(super) struct Task<'a> {
    machine: &'a Machine,
    task: u64,
}

impl Drop for Task<'_> {
    fn drop(&mut self) {
        (self.machine.progress)(Progress::Finished { task: self.task });
    }
}

impl Machine {
    pub(super) fn new(mut options: Options, progress: Box<dyn Fn(Progress) + Send + Sync>) -> Self {
        let folders = (options.source_roots.iter_mut())
            .chain(&mut options.binary_dirs)
            .chain(&mut options.debug_dirs)
            .chain(&mut options.cache_dir)
            .chain(options.prefix_maps.iter_mut().map(|map| &mut map.to));
        for folder in folders {
            *folder = paths::tidy(folder);
        }
        Self {
            options,
            disk: Disk::default(),
            workspace: Mutex::default(),
            binary_dirs: Mutex::default(),
            debug_dirs: Mutex::default(),
            revision: AtomicU64::new(0),
            progress,
            tasks: AtomicU64::new(0),
        }
    }

    pub(super) fn start(&self, title: String) -> Task<'_> {
        let task = self.tasks.fetch_add(1, Relaxed);
        (self.progress)(Progress::Started { task, title });
        Task {
            machine: self,
            task,
        }
    }

    pub(super) fn workspace(&self) -> Arc<Tree> {
        self.tree(&self.workspace, &self.options.source_roots)
    }

    pub(super) fn binary_dirs(&self) -> Arc<Tree> {
        self.tree(&self.binary_dirs, &self.options.binary_dirs)
    }

    pub(super) fn debug_dirs(&self) -> Arc<Tree> {
        self.tree(&self.debug_dirs, &self.options.debug_dirs)
    }

    pub(super) fn revision(&self) -> u64 {
        self.revision.load(Relaxed)
    }

    pub(super) fn start_revision(&self) {
        self.revision.fetch_add(1, Relaxed);
    }

    /// The innermost source root that holds a path.
    pub(super) fn root_of(&self, path: &Path) -> Option<&PathBuf> {
        let roots = self.options.source_roots.iter();
        roots
            .filter(|root| path.starts_with(root))
            .max_by_key(|root| root.as_os_str().len())
    }

    /// Looks at everything that was read, and starts a new revision if any of it has changed.
    pub(super) fn refresh(&self) -> bool {
        let mut changed = self.disk.refresh();
        for slot in [&self.workspace, &self.binary_dirs, &self.debug_dirs] {
            let tree = locked(slot).clone();
            if tree.is_some_and(|tree| tree.is_outdated(&self.disk)) {
                *locked(slot) = None;
                changed = true;
            }
        }
        self.revision.fetch_add(changed.into(), Relaxed);
        changed
    }

    fn tree(&self, slot: &LazyTree, roots: &[PathBuf]) -> Arc<Tree> {
        let mut slot = locked(slot);
        Arc::clone(slot.get_or_insert_with(|| {
            let _task = (!roots.is_empty()).then(|| self.start("Listing files".to_owned()));
            Arc::new(Tree::walk(&self.disk, roots))
        }))
    }
}
