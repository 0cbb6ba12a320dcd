//! The text of one tracker's or import's issues, as a series of numbered editions.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::Timestamp;
use rusqlite::{Connection, Row, params};

use super::files::{new_draft, open_published, paths_in, property, set_property, write_draft};
use crate::issues::thread::{Comment, Thread};
use crate::issues::{CollectionStatus, State};

const FORMAT_VERSION: i64 = 1;
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS issues (
        key TEXT PRIMARY KEY, number INTEGER, title TEXT NOT NULL, url TEXT, state TEXT,
        updated INTEGER, note TEXT, comments_due INTEGER, body TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS comments (
        issue TEXT NOT NULL, key TEXT NOT NULL, url TEXT, created INTEGER, body TEXT NOT NULL,
        PRIMARY KEY (issue, key));";
/// How often to start again because another process published first.
const MOST_ATTEMPTS: usize = 100;

#[derive(Clone)]
pub(in crate::issues) struct Collection {
    pub folder: PathBuf,
}

pub(in crate::issues) enum Change {
    /// Adds or updates an issue and its comments, unless the store has a later version.
    Issue(Thread),
    /// Likewise, but an empty title or body was only left out of the file, and replaces nothing.
    Imported(Thread),
    /// How many comments the tracker has on an issue. `None` asks to fetch them in any case.
    CommentsDue(String, Option<u64>),
    /// Ignored where the issue is not in the collection.
    Comment(String, Comment),
    /// Replaces an issue's comments.
    Comments(String, Vec<Comment>),
    Delete(String),
    Property(&'static str, String),
}

/// One published state of a collection.
pub(in crate::issues) struct Edition {
    pub name: String,
    /// Differs between any two editions.
    pub identity: String,
    pub path: PathBuf,
    database: Connection,
}

impl Collection {
    /// Oldest first.
    pub(in crate::issues) fn editions(&self) -> io::Result<Vec<(u64, PathBuf)>> {
        let number = |path: &Path| {
            let name = path.file_name()?.to_str()?;
            name.strip_prefix("issues-")?
                .strip_suffix(".sqlite")?
                .parse()
                .ok()
        };
        let paths = paths_in(&self.folder)?.into_iter();
        let mut editions: Vec<_> = paths
            .filter_map(|path| Some((number(&path)?, path)))
            .collect();
        editions.sort();
        Ok(editions)
    }

    /// The newest edition, or `None` where nothing has been published.
    pub(in crate::issues) fn open(&self) -> Result<Option<Edition>> {
        Ok(self.open_numbered()?.map(|(_, edition)| edition))
    }

    fn open_numbered(&self) -> Result<Option<(u64, Edition)>> {
        let mut attempts = 0;
        loop {
            let editions = self.editions();
            let mut editions =
                editions.with_context(|| format!("cannot read {}", self.folder.display()))?;
            let Some((number, path)) = editions.pop() else {
                return Ok(None);
            };
            attempts += 1;
            match Edition::open(&path) {
                Err(_) if !path.exists() && attempts < MOST_ATTEMPTS => {}
                edition => return Ok(Some((number, edition?))),
            }
        }
    }

    /// `None` too where the collection cannot be read.
    pub(in crate::issues) fn property(&self, name: &str) -> Option<String> {
        self.open().ok()??.property(name)
    }

    /// Publishes the changes on top of whatever is newest, all of them or none.
    pub(in crate::issues) fn commit(&self, name: &str, changes: &[Change]) -> Result<()> {
        for _ in 0..MOST_ATTEMPTS {
            let base = self.open_numbered()?;
            if let Some((_, edition)) = &base {
                edition.check()?;
            }
            let base = base.map(|(number, edition)| (number, edition.path));
            match self.publish(base.as_ref(), name, changes) {
                Ok(true) => return Ok(()),
                Ok(false) => {}
                Err(_) if base.is_some_and(|(_, path)| !path.exists()) => {}
                Err(error) => bail!(
                    "cannot write to the issue store {}: {}. What it held is unchanged",
                    self.folder.display(),
                    error.root_cause()
                ),
            }
        }
        bail!(
            "other processes keep changing {}; try again",
            self.folder.display()
        )
    }

    /// False where another process published after `base`.
    fn publish(
        &self,
        base: Option<&(u64, PathBuf)>,
        name: &str,
        changes: &[Change],
    ) -> Result<bool> {
        let mut draft = new_draft(&self.folder)?;
        if let Some((_, path)) = base {
            io::copy(&mut File::open(path)?, draft.as_file_mut())?;
        }
        write_draft(&draft, |database| {
            database.execute_batch(SCHEMA)?;
            database.pragma_update(None, "user_version", FORMAT_VERSION)?;
            let now = Timestamp::now();
            set_property(database, "name", name)?;
            set_property(database, "updated", &format!("{now:.0}"))?;
            set_property(
                database,
                "identity",
                &format!("{now} {}", std::process::id()),
            )?;
            changes
                .iter()
                .try_for_each(|change| apply(database, change))
        })?;

        let number = base.map_or(1, |(number, _)| number.saturating_add(1));
        // Only one process can create the name, even on NFS.
        match draft.persist_noclobber(self.folder.join(format!("issues-{number}.sqlite"))) {
            Err(refusal) if refusal.error.kind() == io::ErrorKind::AlreadyExists => {
                return Ok(false);
            }
            published => published?,
        };
        // The name may have been free only because later editions had replaced its first holder.
        let editions = self.editions()?;
        if editions.last().is_some_and(|(newest, _)| *newest > number) {
            return Ok(false);
        }
        File::open(&self.folder)
            .and_then(|folder| folder.sync_all())
            .ok();
        for (_, path) in editions.iter().filter(|(older, _)| *older < number) {
            fs::remove_file(path).ok();
        }
        Ok(true)
    }
}

/// Each change can be applied twice, as happens when a commit starts again.
fn apply(database: &Connection, change: &Change) -> Result<()> {
    let run =
        |sql: &str, values: &[&dyn rusqlite::ToSql]| database.prepare_cached(sql)?.execute(values);
    let seconds = |time: Option<Timestamp>| time.map(Timestamp::as_second);
    let put_comment = |issue: &str, comment: &Comment| {
        run(
            "INSERT INTO comments SELECT key, ?2, ?3, ?4, ?5 FROM issues WHERE key = ?1
             ON CONFLICT DO UPDATE SET url = ?3, body = ?5",
            params![
                issue,
                comment.key,
                comment.url,
                seconds(comment.created),
                comment.body
            ],
        )
        .map(drop)
    };
    let set_due = |issue: &str, due: i64| {
        run(
            "UPDATE issues SET comments_due = ? WHERE key = ?",
            params![due, issue],
        )
    };
    match change {
        Change::Issue(thread) | Change::Imported(thread) => {
            let changed = run(
                "INSERT INTO issues VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, NULL, ?8)
                 ON CONFLICT DO UPDATE SET number = ?2, title = iif(?9 AND ?3 = '', title, ?3),
                     url = coalesce(?4, url), state = coalesce(?5, state),
                     updated = coalesce(?6, updated), note = ?7,
                     body = iif(?9 AND ?8 = '', body, ?8)
                 WHERE coalesce(?6 >= updated, TRUE)",
                params![
                    thread.key,
                    thread.number.map(u64::cast_signed),
                    thread.title,
                    thread.url,
                    thread.state.map(State::as_str),
                    seconds(thread.updated),
                    thread.note,
                    thread.body,
                    matches!(change, Change::Imported(_))
                ],
            )?;
            if changed > 0 {
                thread
                    .comments
                    .iter()
                    .try_for_each(|comment| put_comment(&thread.key, comment))?;
            }
        }
        Change::CommentsDue(issue, due) => {
            set_due(issue, due.map_or(-1, u64::cast_signed))?;
        }
        Change::Comment(issue, comment) => put_comment(issue, comment)?,
        Change::Comments(issue, comments) => {
            run("DELETE FROM comments WHERE issue = ?", params![issue])?;
            comments
                .iter()
                .try_for_each(|comment| put_comment(issue, comment))?;
            run(
                "UPDATE issues SET comments_due = NULL WHERE key = ?",
                params![issue],
            )?;
        }
        Change::Delete(issue) => {
            run("DELETE FROM comments WHERE issue = ?", params![issue])?;
            run("DELETE FROM issues WHERE key = ?", params![issue])?;
        }
        Change::Property(name, value) => {
            set_property(database, name, value)?;
        }
    }
    Ok(())
}

impl Edition {
    fn open(path: &Path) -> Result<Self> {
        File::open(path)
            .with_context(|| format!("cannot read the issue store {}", path.display()))?;
        let database = open_published(path).map_err(|error| damaged(path, error))?;
        let version = database.pragma_query_value(None, "user_version", |row| row.get::<_, i64>(0));
        let version = version.map_err(|error| damaged(path, error))?;
        ensure!(
            version <= FORMAT_VERSION,
            "the issue store {} has format {version}, which needs a later ranklens",
            path.display()
        );
        let required = |name: &str| {
            let value = property(&database, name).map_err(|error| damaged(path, error))?;
            value.ok_or_else(|| damaged(path, format!("it has no {name}")))
        };
        let (name, identity) = (required("name")?, required("identity")?);
        Ok(Self {
            name,
            identity,
            path: path.to_owned(),
            database,
        })
    }

    pub(in crate::issues) fn property(&self, name: &str) -> Option<String> {
        property(&self.database, name).ok()?
    }

    pub(in crate::issues) fn has(&self, key: &str) -> bool {
        let query = self
            .database
            .prepare_cached("SELECT 1 FROM issues WHERE key = ?");
        query.and_then(|mut query| query.exists([key])) == Ok(true)
    }

    pub(in crate::issues) fn keys(&self) -> Result<Vec<String>> {
        let mut query = self.database.prepare("SELECT key FROM issues")?;
        let keys = query.query_map([], |row| row.get(0))?;
        Ok(keys.collect::<Result<_, _>>()?)
    }

    /// Reads every page.
    pub(in crate::issues) fn check(&self) -> Result<()> {
        let verdict: String = self.value("PRAGMA quick_check(1)")?;
        ensure!(verdict == "ok", damaged(&self.path, "a page is malformed"));
        Ok(())
    }

    pub(in crate::issues) fn status(&self) -> Result<CollectionStatus> {
        Ok(CollectionStatus {
            name: self.name.clone(),
            issues: self
                .value::<i64>("SELECT count(*) FROM issues")?
                .cast_unsigned(),
            synced: self.property("address").is_some(),
            updated: self.property("updated").unwrap_or_default(),
        })
    }

    fn value<T: rusqlite::types::FromSql>(&self, query: &str) -> Result<T> {
        let value = self.database.query_row(query, [], |row| row.get(0));
        value.map_err(|error| damaged(&self.path, error))
    }

    /// The key and address of each issue whose comments are not all here.
    pub(in crate::issues) fn lacking_comments(&self) -> Result<Vec<(String, Option<String>)>> {
        let mut query = self.database.prepare(
            "SELECT key, url FROM issues
             WHERE comments_due <> (SELECT count(*) FROM comments WHERE issue = issues.key)
             ORDER BY updated DESC",
        )?;
        let rows = query.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// Hands out the issues one at a time, oldest first.
    pub(in crate::issues) fn each_thread(
        &self,
        mut take: impl FnMut(Thread) -> Result<()>,
    ) -> Result<()> {
        let broken = |error| damaged(&self.path, error);
        let query = "SELECT key, number, title, url, state, updated, note, body FROM issues";
        let mut issues = self.database.prepare(query).map_err(broken)?;
        for thread in issues
            .query_map([], |row| self.thread(row))
            .map_err(broken)?
        {
            take(thread.map_err(broken)?)?;
        }
        Ok(())
    }

    fn thread(&self, row: &Row<'_>) -> rusqlite::Result<Thread> {
        let time = |seconds: Option<i64>| Timestamp::from_second(seconds?).ok();
        let key: String = row.get(0)?;
        let mut comments = self.database.prepare_cached(
            "SELECT key, url, created, body FROM comments WHERE issue = ? ORDER BY created, rowid",
        )?;
        let comments = comments.query_map([&key], |row| {
            Ok(Comment {
                key: row.get(0)?,
                url: row.get(1)?,
                created: time(row.get(2)?),
                body: row.get(3)?,
            })
        })?;
        Ok(Thread {
            comments: comments.collect::<Result<_, _>>()?,
            key,
            number: row.get::<_, Option<i64>>(1)?.map(i64::cast_unsigned),
            title: row.get(2)?,
            url: row.get(3)?,
            state: row
                .get::<_, Option<String>>(4)?
                .as_deref()
                .and_then(State::parse),
            updated: time(row.get(5)?),
            note: row.get(6)?,
            body: row.get(7)?,
        })
    }
}

fn damaged(path: &Path, cause: impl std::fmt::Display) -> anyhow::Error {
    let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
    anyhow!(
        "the issue store {} is corrupt ({cause}) and was left in place; to start it afresh, run \
         `ranklens issues remove {}` and sync or import again",
        path.display(),
        folder.display()
    )
}
