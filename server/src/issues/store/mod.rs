//! The store: one folder for each collection of issues, such as a tracker's.
//!
//! A published SQLite file is never modified. So it needs no locks, which shared file systems lack,
//! and no failure while writing can damage it.

mod collection;
mod index;
mod remarks;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, OpenFlags, OptionalExtension};
use tempfile::NamedTempFile;

pub(super) use collection::{Change, Collection, Edition};
pub(super) use index::Index;
pub(super) use remarks::{LongPosts, issues_in_words};

use super::CollectionStatus;
use super::plain::slug;

const DRAFT_PREFIX: &str = "draft-";
/// A draft this old was left by a process that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(6 * 3600);

pub(super) struct Store {
    pub folder: PathBuf,
}

impl Store {
    pub(super) fn collections(&self) -> Result<Vec<Collection>> {
        let paths = paths_in(&self.folder)
            .with_context(|| format!("cannot read the issue store {}", self.folder.display()))?;
        let folders = paths
            .into_iter()
            .filter(|path| path.is_dir() && !has_prefix(path, "."));
        Ok(folders.map(|folder| Collection { folder }).collect())
    }

    /// Checks every page of every collection.
    pub(super) fn statuses(&self) -> Vec<Result<CollectionStatus>> {
        let status = |collection: Collection| {
            let edition = collection.open().transpose()?;
            Some(edition.and_then(|edition| edition.check().and_then(|()| edition.status())))
        };
        self.collections().map_or_else(
            |error| vec![Err(error)],
            |all| all.into_iter().filter_map(status).collect(),
        )
    }

    /// The collection in which a property has this value.
    pub(super) fn find(&self, property: &str, value: &str) -> Result<Option<Collection>> {
        let mut collections = self.collections()?.into_iter();
        Ok(collections.find(|collection| collection.property(property).as_deref() == Some(value)))
    }

    /// The collection of that name, which need not exist yet, or be readable.
    pub(super) fn named(&self, name: &str) -> Result<Collection> {
        if let Some(collection) = self.find("name", name)? {
            return Ok(collection);
        }
        let mut folder = format!("{}-{:08x}", slug(name), crc32fast::hash(name.as_bytes()));
        loop {
            let collection = Collection {
                folder: self.folder.join(&folder),
            };
            // A project that was renamed keeps the folder of its old name.
            if collection
                .property("name")
                .is_none_or(|taken| taken == name)
            {
                return Ok(collection);
            }
            folder.push('+');
        }
    }
}

/// Sorted. A folder that does not exist is empty.
pub(super) fn paths_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut paths = entries
        .map(|entry| Ok(entry?.path()))
        .collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn connect(path: &Path, parameter: &str, access: OpenFlags) -> rusqlite::Result<Connection> {
    let path = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let flags = access | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    Connection::open_with_flags(format!("file:{path}?{parameter}=1"), flags)
}

fn open_published(path: &Path) -> rusqlite::Result<Connection> {
    connect(path, "immutable", OpenFlags::SQLITE_OPEN_READ_ONLY)
}

fn new_draft(folder: &Path) -> io::Result<NamedTempFile> {
    fs::create_dir_all(folder)?;
    for path in files_named(folder, DRAFT_PREFIX) {
        let modified = fs::metadata(&path).and_then(|file| file.modified());
        if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)) {
            fs::remove_file(path).ok();
        }
    }
    tempfile::Builder::new()
        .prefix(DRAFT_PREFIX)
        .tempfile_in(folder)
}

/// Fills a draft in one transaction. Nobody else sees it, so it needs no journal.
fn write_draft(draft: &NamedTempFile, fill: impl FnOnce(&Connection) -> Result<()>) -> Result<()> {
    let database = connect(draft.path(), "nolock", OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    database.execute_batch(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -32000;
         PRAGMA secure_delete = ON; BEGIN;
         CREATE TABLE IF NOT EXISTS properties (name TEXT PRIMARY KEY, value TEXT NOT NULL);",
    )?;
    fill(&database)?;
    database.execute_batch("COMMIT")?;
    database.close().map_err(|(_, error)| error)?;
    Ok(draft.as_file().sync_all()?)
}

fn files_named(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let mut paths = paths_in(folder).unwrap_or_default();
    paths.retain(|path| has_prefix(path, prefix));
    paths
}

fn has_prefix(path: &Path, prefix: &str) -> bool {
    path.file_name()
        .is_some_and(|name| name.to_string_lossy().starts_with(prefix))
}

fn property(database: &Connection, name: &str) -> rusqlite::Result<Option<String>> {
    let query = "SELECT value FROM properties WHERE name = ?";
    database
        .query_row(query, [name], |row| row.get(0))
        .optional()
}

fn set_property(database: &Connection, name: &str, value: &str) -> rusqlite::Result<usize> {
    database.execute(
        "INSERT OR REPLACE INTO properties VALUES (?, ?)",
        [name, value],
    )
}
