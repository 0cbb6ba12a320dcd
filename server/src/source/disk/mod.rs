//! The only way in which this module reads the file system. Any path may hang or be no file.
//!
//! Nothing is memory-mapped: a file cut short under a mapping would kill the process.

mod guard;
mod trouble;

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::SystemTime;

use guard::Guard;

use crate::threads::locked;
pub(super) use guard::Pulse;
pub(super) use trouble::Trouble;

/// Small enough to arrive within the guard's patience from a busy file server.
const LARGEST_READ: usize = 1 << 20;
const MOST_REMEMBERED_PATHS: usize = 100_000;

/// One version of a regular file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Stamp {
    /// With symbolic links resolved.
    pub path: PathBuf,
    pub size: u64,
    pub modified: Option<SystemTime>,
}

impl Stamp {
    fn take(path: &Path, pulse: &Pulse) -> Result<Self, Trouble> {
        // Going down step by step tells which folder it is that hangs.
        let folders: Vec<_> = path.ancestors().skip(1).collect();
        for folder in folders.into_iter().rev() {
            pulse.touch(folder)?;
            fs::metadata(folder)?;
        }
        pulse.touch(path)?;
        let metadata = fs::metadata(path)?;
        // A project's folder often has the name of its program.
        if metadata.is_dir() {
            return Err(Trouble::Missing);
        }
        if !metadata.is_file() {
            return Err(Trouble::NotAFile);
        }
        Ok(Self {
            path: fs::canonicalize(path)?,
            size: metadata.len(),
            modified: metadata.modified().ok(),
        })
    }
}

#[derive(Default)]
pub(super) struct Disk {
    guard: Guard,
    /// Every path that an answer rests on, including those that were missing.
    seen: Mutex<HashMap<PathBuf, Result<Stamp, Trouble>>>,
    /// A change was met between refreshes.
    has_news: AtomicBool,
}

impl Disk {
    /// What was at an absolute path when it was first asked for, or at the last [`Self::refresh`].
    pub(super) fn stamp(&self, path: &Path) -> Result<Stamp, Trouble> {
        if let Some(known) = locked(&self.seen).get(path) {
            return known.clone();
        }
        let stamp = self.look(path);
        let mut seen = locked(&self.seen);
        if seen.len() < MOST_REMEMBERED_PATHS {
            seen.insert(path.to_owned(), stamp.clone());
        }
        stamp
    }

    /// What is at a path now. A later change to it is no concern of [`Self::refresh`].
    pub(super) fn look(&self, path: &Path) -> Result<Stamp, Trouble> {
        let path = path.to_owned();
        self.guard.run(move |pulse| Stamp::take(&path, pulse))
    }

    /// Brings a file that is known up to date without waiting for the next [`Self::refresh`].
    pub(super) fn look_again(&self, path: &Path) {
        let Some(before @ Ok(_)) = locked(&self.seen).get(path).cloned() else {
            return;
        };
        let now = self.look(path);
        if now != before {
            locked(&self.seen).insert(path.to_owned(), now);
            self.has_news.store(true, Relaxed);
        }
    }

    /// For a file that this process has just written or removed.
    pub(super) fn forget(&self, path: &Path) {
        locked(&self.seen).remove(path);
    }

    pub(super) fn is_current(&self, stamp: &Stamp) -> bool {
        self.stamp(&stamp.path).as_ref() == Ok(stamp)
    }

    /// Looks at every remembered path again, and tells whether any has changed.
    pub(super) fn refresh(&self) -> bool {
        let has_news = self.guard.take_recovery() | self.has_news.swap(false, Relaxed);
        let seen = locked(&self.seen).clone().into_iter().collect();
        let changes = self.each(seen, |(path, before), pulse| {
            let now = Stamp::take(path, pulse);
            (now != *before).then(|| (path.clone(), now))
        });
        let changed = !changes.is_empty();
        locked(&self.seen).extend(changes);
        changed || has_news
    }

    /// Opens that very version of a file for `work`.
    pub(super) fn with_file<T: Send + 'static>(
        &self,
        stamp: &Stamp,
        work: impl FnOnce(OpenFile<'_>) -> Result<T, Trouble> + Send + 'static,
    ) -> Result<T, Trouble> {
        let stamp = stamp.clone();
        self.guard.run(move |pulse| {
            let file = OpenFile::open(&stamp.path, pulse)?;
            if file.version() != (stamp.size, stamp.modified) {
                return Err(Trouble::Changed);
            }
            work(file)
        })
    }

    pub(super) fn read(&self, stamp: &Stamp, offset: u64, size: u64) -> Result<Vec<u8>, Trouble> {
        self.with_file(stamp, move |mut file| file.read_range(offset, size))
    }

    /// Works on all items with a few threads. An item that fails or hangs has no result.
    pub(super) fn each<I: Send + Sync + 'static, O: Send + 'static>(
        &self,
        items: Vec<I>,
        work: impl Fn(&I, &Pulse) -> Option<O> + Send + Sync + 'static,
    ) -> Vec<O> {
        self.guard.each(items, work)
    }
}

/// A regular file whose reads show the guard a pulse.
pub(super) struct OpenFile<'a> {
    file: File,
    metadata: Metadata,
    pulse: &'a Pulse,
}

impl<'a> OpenFile<'a> {
    pub(super) fn open(path: &Path, pulse: &'a Pulse) -> Result<Self, Trouble> {
        pulse.touch(path)?;
        let mut options = File::options();
        // The file may have become a FIFO since it was listed, and opening that would block.
        std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
        let file = options.read(true).open(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(Trouble::NotAFile);
        }
        Ok(Self {
            file,
            metadata,
            pulse,
        })
    }

    /// The size and the time of the last change.
    pub(super) fn version(&self) -> (u64, Option<SystemTime>) {
        (self.metadata.len(), self.metadata.modified().ok())
    }

    fn read_range(&mut self, offset: u64, size: u64) -> Result<Vec<u8>, Trouble> {
        if offset.saturating_add(size) > self.metadata.len() {
            return Err(Trouble::Corrupt);
        }
        self.seek(SeekFrom::Start(offset))?;
        self.read_bytes(size)
    }

    pub(super) fn read_bytes(&mut self, size: u64) -> Result<Vec<u8>, Trouble> {
        let mut bytes = Vec::new();
        let capacity = usize::try_from(size).map_err(|_| Trouble::TooLarge)?;
        bytes
            .try_reserve_exact(capacity)
            .map_err(|_| Trouble::TooLarge)?;
        while bytes.len() < capacity {
            let step = (capacity - bytes.len()).min(LARGEST_READ);
            if (&self.file).take(step as u64).read_to_end(&mut bytes)? < step {
                return Err(Trouble::Changed);
            }
            self.pulse.beat();
        }
        Ok(bytes)
    }
}

impl Read for OpenFile<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.pulse.beat();
        let size = buffer.len().min(LARGEST_READ);
        self.file.read(&mut buffer[..size])
    }
}

impl Seek for OpenFile<'_> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }
}
