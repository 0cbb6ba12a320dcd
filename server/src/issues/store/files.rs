//! The store's SQLite files: drafts that are written once, and published ones that are only read.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use anyhow::Result;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, OpenFlags, OptionalExtension};
use tempfile::NamedTempFile;

const DRAFT_PREFIX: &str = "draft-";
/// A draft this old was left by a process that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(6 * 3600);

/// Sorted. A folder that does not exist is empty.
pub(in crate::issues) fn paths_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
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

pub(super) fn open_published(path: &Path) -> rusqlite::Result<Connection> {
    connect(path, "immutable", OpenFlags::SQLITE_OPEN_READ_ONLY)
}

pub(super) fn new_draft(folder: &Path) -> io::Result<NamedTempFile> {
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
pub(super) fn write_draft(
    draft: &NamedTempFile,
    fill: impl FnOnce(&Connection) -> Result<()>,
) -> Result<()> {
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

pub(super) fn files_named(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let mut paths = paths_in(folder).unwrap_or_default();
    paths.retain(|path| has_prefix(path, prefix));
    paths
}

pub(super) fn has_prefix(path: &Path, prefix: &str) -> bool {
    path.file_name()
        .is_some_and(|name| name.to_string_lossy().starts_with(prefix))
}

pub(super) fn property(database: &Connection, name: &str) -> rusqlite::Result<Option<String>> {
    let query = "SELECT value FROM properties WHERE name = ?";
    database
        .query_row(query, [name], |row| row.get(0))
        .optional()
}

pub(super) fn set_property(
    database: &Connection,
    name: &str,
    value: &str,
) -> rusqlite::Result<usize> {
    database.execute(
        "INSERT OR REPLACE INTO properties VALUES (?, ?)",
        [name, value],
    )
}
