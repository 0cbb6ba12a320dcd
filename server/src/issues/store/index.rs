//! A collection's signatures, by term. This is a cache, rebuilt from the text when it is out of date.

use std::fs;
use std::hash::{BuildHasher, Hash};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, params};
use rustc_hash::FxBuildHasher;
use tempfile::NamedTempFile;

use super::collection::{Collection, Edition};
use super::files::{files_named, new_draft, open_published, property, set_property, write_draft};
use crate::format::Formats;
use crate::issues::cues::Cues;
use crate::issues::entry::Entry;
use crate::issues::shelf::Shelf;
use crate::issues::thread::Thread;
use crate::issues::tracker::short_name;
use crate::threads::locked;

/// Raise it when the same text gives other signatures, or the tables change.
const SIGNATURE_VERSION: u32 = 3;
const SCHEMA: &str = "
    CREATE TABLE entries (id INTEGER PRIMARY KEY, digest INTEGER NOT NULL, terms BLOB NOT NULL, entry TEXT NOT NULL);
    CREATE INDEX digests ON entries (digest);
    CREATE TABLE terms (term INTEGER PRIMARY KEY, issues INTEGER NOT NULL, ids BLOB NOT NULL);
    CREATE TABLE cued (id INTEGER PRIMARY KEY);";
/// A term that more issues hold leads only to the latest.
const MOST_IDS: usize = 2000;
const BATCH: usize = 512;
/// Workspaces with formats of their own, and other releases, each need their own index.
const MOST_INDEXES: usize = 4;

pub(in crate::issues) struct Index {
    pub name: String,
    pub path: PathBuf,
    size: u32,
    failed: AtomicBool,
    database: Mutex<Connection>,
    /// Holds the file where the store is read-only.
    _scratch: Option<NamedTempFile>,
}

/// An issue, ready to be written.
struct Indexed {
    digest: i64,
    /// Hashes, of eight bytes each.
    terms: Vec<u8>,
    entry: String,
    has_cues: bool,
}

impl Collection {
    /// The index of the newest edition, which is built if need be.
    pub(in crate::issues) fn index(&self, formats: &Arc<Formats>) -> Result<Option<Index>> {
        self.open()?
            .map(|edition| Index::of(&edition, formats))
            .transpose()
    }
}

impl Index {
    /// Opens the edition's index, first reading whichever issues it lacks.
    fn of(edition: &Edition, formats: &Arc<Formats>) -> Result<Self> {
        let reader = hash((
            SIGNATURE_VERSION,
            env!("CARGO_PKG_VERSION"),
            formats.fingerprint(),
        ));
        let path = edition
            .path
            .with_file_name(format!("index-{reader:016x}.cache"));
        let old = open_published(&path).ok();
        let indexed = old.as_ref().and_then(|old| property(old, "edition").ok()?);
        if indexed.as_ref() == Some(&edition.identity)
            && let Ok(index) = Self::open(edition, &path)
        {
            return Ok(index);
        }

        let folder = path.parent().unwrap_or(Path::new("."));
        let build = |draft: NamedTempFile| -> Result<NamedTempFile> {
            write_draft(&draft, |database| {
                fill(database, edition, old.as_ref(), formats)
            })?;
            Ok(draft)
        };
        let Ok(draft) = new_draft(folder).map_err(Into::into).and_then(build) else {
            let scratch = build(NamedTempFile::new()?)?;
            let index = Self::open(edition, scratch.path())?;
            return Ok(Self {
                _scratch: Some(scratch),
                ..index
            });
        };
        // Opened first, since another process may replace it as soon as it has its name.
        let mut index = Self::open(edition, draft.path())?;
        draft.persist(&path)?;
        prune(folder);
        index.path = path;
        Ok(index)
    }

    fn open(edition: &Edition, path: &Path) -> Result<Self> {
        let database = open_published(path)?;
        let query = "SELECT coalesce(max(id) + 1, 0) FROM entries";
        Ok(Self {
            name: edition.name.clone(),
            path: path.to_owned(),
            size: database.query_row(query, [], |row| row.get(0))?,
            failed: AtomicBool::new(false),
            database: Mutex::new(database),
            _scratch: None,
        })
    }

    /// Whether a read went wrong: the file is damaged, or its NFS handle went stale.
    pub(in crate::issues) fn has_failed(&self) -> bool {
        self.failed.load(Ordering::Relaxed)
    }

    fn read<T>(&self, query: impl FnOnce(&Connection) -> Result<T>) -> Option<T> {
        let result = query(&locked(&self.database));
        self.failed.fetch_or(result.is_err(), Ordering::Relaxed);
        result.ok()
    }

    fn of_term<T: rusqlite::types::FromSql + Default>(&self, query: &str, term: &str) -> T {
        let value = self.read(|database| {
            Ok(database
                .prepare_cached(query)?
                .query_row([hash(term)], |row| row.get(0))
                .optional()?)
        });
        value.flatten().unwrap_or_default()
    }
}

impl Shelf for Index {
    fn size(&self) -> u32 {
        self.size
    }

    fn frequency(&self, term: &str) -> u32 {
        self.of_term("SELECT issues FROM terms WHERE term = ?", term)
    }

    fn holders(&self, term: &str) -> Vec<u32> {
        let ids: Vec<u8> = self.of_term("SELECT ids FROM terms WHERE term = ?", term);
        ids.as_chunks()
            .0
            .iter()
            .map(|&id| u32::from_le_bytes(id))
            .collect()
    }

    fn cues(&self) -> Vec<(u32, Arc<Cues>)> {
        let cues = self.read(|database| {
            let mut query = database
                .prepare_cached("SELECT id, entry -> 'cues' FROM cued JOIN entries USING (id)")?;
            let rows = query.query_and_then([], |row| {
                let json: String = row.get(1)?;
                Ok((row.get(0)?, serde_json::from_str(&json)?))
            })?;
            rows.collect()
        });
        cues.unwrap_or_default()
    }

    fn entry(&self, id: u32) -> Option<Arc<Entry>> {
        self.read(|database| {
            let mut query = database.prepare_cached("SELECT entry FROM entries WHERE id = ?")?;
            let json: String = query.query_row([id], |row| row.get(0))?;
            let tracker = short_name(&self.name).to_owned();
            Ok(Arc::new(Entry {
                tracker,
                ..serde_json::from_str(&json)?
            }))
        })
    }
}

fn fill(
    database: &Connection,
    edition: &Edition,
    old: Option<&Connection>,
    formats: &Arc<Formats>,
) -> Result<()> {
    database.execute_batch(SCHEMA)?;
    set_property(database, "edition", &edition.identity)?;
    let mut postings: Vec<(i64, u32)> = Vec::new();
    let mut next_id = 0u32;
    let mut write = |indexed: Indexed| -> Result<()> {
        let mut insert = database.prepare_cached("INSERT INTO entries VALUES (?, ?, ?, ?)")?;
        insert.execute(params![
            next_id,
            indexed.digest,
            indexed.terms,
            indexed.entry
        ])?;
        if indexed.has_cues {
            database.execute("INSERT INTO cued VALUES (?)", [next_id])?;
        }
        let terms = indexed.terms.as_chunks().0.iter();
        postings.extend(terms.map(|&term| (i64::from_le_bytes(term), next_id)));
        next_id += 1;
        Ok(())
    };

    let mut unread = Vec::new();
    edition.each_thread(|thread| {
        match old.and_then(|old| reuse(old, hash(&thread)).ok()) {
            Some(indexed) => write(indexed)?,
            None => unread.push(thread),
        }
        if unread.len() == BATCH {
            read_all(&std::mem::take(&mut unread), formats)?
                .into_iter()
                .try_for_each(&mut write)?;
        }
        Ok(())
    })?;
    read_all(&unread, formats)?
        .into_iter()
        .try_for_each(&mut write)?;

    postings.sort_unstable();
    let mut insert = database.prepare("INSERT INTO terms VALUES (?, ?, ?)")?;
    for holders in postings.chunk_by(|a, b| a.0 == b.0) {
        let latest = holders.iter().rev().take(MOST_IDS);
        let ids: Vec<u8> = latest.flat_map(|(_, id)| id.to_le_bytes()).collect();
        insert.execute(params![holders[0].0, holders.len() as i64, ids])?;
    }
    Ok(())
}

fn reuse(old: &Connection, digest: i64) -> rusqlite::Result<Indexed> {
    let query = "SELECT terms, entry, id IN cued FROM entries WHERE digest = ?";
    old.prepare_cached(query)?.query_row([digest], |row| {
        Ok(Indexed {
            digest,
            terms: row.get(0)?,
            entry: row.get(1)?,
            has_cues: row.get(2)?,
        })
    })
}

fn read_all(threads: &[Thread], formats: &Arc<Formats>) -> Result<Vec<Indexed>> {
    let read = |thread: &Thread| -> Result<Indexed> {
        // A bug in the reader costs one issue, not its whole collection.
        let entry = catch_unwind(AssertUnwindSafe(|| Entry::of_thread(thread, formats)))
            .unwrap_or_default();
        Ok(Indexed {
            digest: hash(thread),
            terms: entry
                .terms()
                .into_iter()
                .flat_map(|term| hash(term).to_le_bytes())
                .collect(),
            entry: serde_json::to_string(&entry)?,
            has_cues: !entry.cues.is_empty(),
        })
    };
    crate::threads::map(threads, read).into_iter().collect()
}

fn prune(folder: &Path) {
    let mut indexes = files_named(folder, "index-");
    indexes.sort_by_cached_key(|path| fs::metadata(path).and_then(|file| file.modified()).ok());
    for path in indexes.iter().rev().skip(MOST_INDEXES) {
        fs::remove_file(path).ok();
    }
}

fn hash(value: impl Hash) -> i64 {
    FxBuildHasher.hash_one(value).cast_signed()
}
