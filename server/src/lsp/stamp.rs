//! Tells whether a file has changed, without reading it.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// Lustre keeps times in whole seconds, so a second write can leave a file's time as it was.
const CLOCK_TICK: Duration = Duration::from_secs(2);

/// Changes when a file is written or replaced.
#[derive(Clone, PartialEq)]
pub(super) struct FileStamp {
    pub path: PathBuf,
    inode: u64,
    length: u64,
    modified: Option<SystemTime>,
}

impl FileStamp {
    pub(super) fn of(path: PathBuf) -> io::Result<Self> {
        let metadata = path.metadata()?;
        Ok(Self::new(path, &metadata))
    }

    fn new(path: PathBuf, metadata: &Metadata) -> Self {
        Self {
            path,
            inode: metadata.ino(),
            length: metadata.len(),
            modified: metadata.modified().ok(),
        }
    }
}

/// The stamp of a log or its folder. It changes once more when the last write is a clock tick old.
#[derive(Clone, PartialEq)]
pub(super) struct LogStamp {
    pub file: FileStamp,
    is_recent: bool,
}

impl LogStamp {
    pub(super) fn of(path: &Path) -> io::Result<Self> {
        FileStamp::of(path.to_owned()).map(Self::new)
    }

    /// NFS answers `stat` from a cache for up to a minute, but asks its server at each `open`.
    pub(super) fn uncached(path: &Path) -> io::Result<Self> {
        let metadata = path.metadata()?;
        // Opening a pipe would never return.
        if !metadata.is_file() && !metadata.is_dir() {
            return Err(io::Error::other("it is not a file or a folder"));
        }
        let metadata = File::open(path)?.metadata()?;
        Ok(Self::new(FileStamp::new(path.to_owned(), &metadata)))
    }

    fn new(file: FileStamp) -> Self {
        // Another node's clock may be ahead of ours.
        let age = |time: SystemTime| time.elapsed().unwrap_or_else(|ahead| ahead.duration());
        let is_recent = file.modified.is_some_and(|time| age(time) < CLOCK_TICK);
        Self { file, is_recent }
    }
}
