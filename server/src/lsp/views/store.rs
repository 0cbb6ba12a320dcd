//! The views that exist, and which text of each the client has.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use lsp_types::{TextDocumentContentChangeEvent, Url};
use rustc_hash::FxHashMap;

use super::folder::{Draft, Folder, write_view};
use super::recipe::{Recipe, Rendition};
use crate::lsp::buffer::Buffer;
use crate::lsp::documents::GRACE;
use crate::lsp::key::{Key, LogName};
use crate::lsp::page::{Kind, Page};
use crate::threads::locked;

/// Of the views that the client has never opened, only the newest are kept.
const MOST_UNOPENED: usize = 32;

#[derive(Default)]
pub(in crate::lsp) struct Views {
    /// Held while files are written, so the thread that applies edits takes it only to exit.
    files: Mutex<Files>,
    entries: Mutex<FxHashMap<PathBuf, Entry>>,
}

#[derive(Default)]
struct Files {
    folders: FxHashMap<LogName, Folder>,
    drafts: Vec<Draft>,
    /// The server is leaving, and must make no new folder.
    removed: bool,
}

struct Entry {
    log: LogName,
    recipe: Recipe,
    latest: Arc<Rendition>,
    /// The client may have read the file just before it was last replaced.
    previous: Option<Arc<Rendition>>,
    client: Client,
    /// When it may next be rewritten; `None` while that is under way.
    due: Option<Instant>,
}

enum Client {
    /// Was asked to show it at that time.
    Asked(Instant),
    /// Has this text, which is that rendition unless the user has edited it.
    Open(Buffer, Option<Arc<Rendition>>),
    Closed(Instant),
}

/// A view that is to be checked against its log.
pub(in crate::lsp) struct Followed {
    pub path: PathBuf,
    pub log: LogName,
    pub recipe: Recipe,
    pub latest: Arc<Rendition>,
}

impl Views {
    pub(in crate::lsp) fn holds(&self, key: &Key) -> bool {
        self.with(key, |_| ()).is_some()
    }

    pub(in crate::lsp) fn log_of(&self, key: &Key) -> Option<LogName> {
        self.with(key, |entry| entry.log.clone())
    }

    pub(in crate::lsp) fn opened(&self, key: &Key, buffer: Buffer) {
        self.with(key, |entry| entry.recognise(buffer));
    }

    pub(in crate::lsp) fn edited(&self, key: &Key, changes: &[TextDocumentContentChangeEvent]) {
        self.with(key, |entry| {
            if let Client::Open(buffer, _) = &entry.client {
                entry.recognise(buffer.edited(changes));
            }
        });
    }

    pub(in crate::lsp) fn closed(&self, key: &Key) {
        self.with(key, |entry| entry.client = Client::Closed(Instant::now()));
    }

    /// `None` also for a view that the user has edited, whose lines no longer lead anywhere.
    pub(in crate::lsp) fn page(&self, key: &Key, uri: &Url) -> Option<Page> {
        let page = |entry: &mut Entry| {
            let rendition = match &entry.client {
                Client::Open(_, rendition) => rendition.as_ref()?,
                _ => &entry.latest,
            };
            let kind = match entry.recipe {
                Recipe::Summary | Recipe::Once(..) => Kind::Summary,
                Recipe::ByRank { .. } => Kind::ByRank,
                Recipe::Excerpt(_) => Kind::Excerpt,
            };
            Some(Page {
                uri: uri.clone(),
                buffer: rendition.buffer.clone(),
                analysis: rendition.analysis.clone(),
                kind: kind(rendition.view.clone()),
            })
        };
        self.with(key, page)?
    }

    /// Returns the file, and whether it had another text before.
    pub(in crate::lsp) fn store(
        &self,
        log: &LogName,
        recipe: Recipe,
        rendition: Rendition,
    ) -> io::Result<(Url, bool)> {
        let mut files = locked(&self.files);
        files.check_in_use()?;
        if !files.folders.contains_key(log) {
            files.folders.insert(log.clone(), Folder::new(log)?);
        }
        let path = files.folders[log].path_of(&recipe.suffix());
        let rendition = Arc::new(rendition);
        let mut entries = locked(&self.entries);
        let asked = || Client::Asked(Instant::now());
        let is_new = !entries.contains_key(&path);
        let entry = entries.entry(path.clone()).or_insert_with(|| Entry {
            log: log.clone(),
            recipe,
            latest: rendition.clone(),
            previous: None,
            client: asked(),
            due: Some(Instant::now()),
        });
        if !matches!(entry.client, Client::Open(..)) {
            entry.client = asked();
        }
        let changed = entry.take(rendition.clone());
        drop(entries);
        if is_new || changed || !path.exists() {
            write_view(&path, rendition.buffer.reader())?;
        }
        Ok((uri_of(&path)?, changed))
    }

    /// Returns the file if the view still exists and its text has changed.
    pub(in crate::lsp) fn update(
        &self,
        path: &Path,
        rendition: Rendition,
    ) -> io::Result<Option<Url>> {
        let _files = locked(&self.files);
        let text = rendition.buffer.reader();
        let take = |entry: &mut Entry| entry.take(Arc::new(rendition));
        if locked(&self.entries).get_mut(path).map(take) != Some(true) {
            return Ok(None);
        }
        write_view(path, text)?;
        uri_of(path).map(Some)
    }

    pub(in crate::lsp) fn draft(&self, log: &LogName, text: String) -> io::Result<Url> {
        let mut files = locked(&self.files);
        files.check_in_use()?;
        let draft = Draft::new(log, text)?;
        let uri = uri_of(&draft.path);
        files.drafts.push(draft);
        uri
    }

    /// Each is not given out again before [`Self::rest`].
    pub(in crate::lsp) fn take_due(&self) -> Vec<Followed> {
        let (mut entries, now) = (locked(&self.entries), Instant::now());
        let due = entries.iter_mut().filter_map(|(path, entry)| {
            let follows = !matches!(entry.recipe, Recipe::Excerpt(_) | Recipe::Once(..));
            entry.due.take_if(|due| follows && *due <= now)?;
            Some(Followed {
                path: path.clone(),
                log: entry.log.clone(),
                recipe: entry.recipe.clone(),
                latest: entry.latest.clone(),
            })
        });
        due.collect()
    }

    pub(in crate::lsp) fn rest(&self, path: &Path, time: Duration) {
        if let Some(entry) = locked(&self.entries).get_mut(path) {
            entry.due = Some(Instant::now() + time);
        }
    }

    /// Removes the views that were closed, and those of closed logs that are not open themselves.
    pub(in crate::lsp) fn remove_unused(&self, closed_logs: &[Key]) -> bool {
        let mut files = locked(&self.files);
        let mut entries = locked(&self.entries);
        let asked = entries.values().filter_map(|entry| match entry.client {
            Client::Asked(at) => Some(at),
            _ => None,
        });
        let mut asked: Vec<Instant> = asked.collect();
        asked.sort_unstable();
        let too_old = asked.iter().nth_back(MOST_UNOPENED);
        let unused = entries.extract_if(|_, entry| match entry.client {
            Client::Open(..) => false,
            Client::Closed(at) => at.elapsed() >= GRACE,
            Client::Asked(at) => {
                let is_orphan = entry.log.iter().any(|key| closed_logs.contains(key));
                (is_orphan && at.elapsed() >= GRACE) || too_old.is_some_and(|old| at <= *old)
            }
        });
        let unused: Vec<(PathBuf, Entry)> = unused.collect();
        let in_use: Vec<LogName> = entries.values().map(|entry| entry.log.clone()).collect();
        drop(entries);
        for (path, _) in &unused {
            _ = std::fs::remove_file(path);
        }
        files.folders.retain(|log, _| in_use.contains(log));
        !unused.is_empty()
    }

    pub(in crate::lsp) fn remove_all(&self) {
        *locked(&self.files) = Files {
            removed: true,
            ..Files::default()
        };
    }

    fn with<T>(&self, key: &Key, action: impl FnOnce(&mut Entry) -> T) -> Option<T> {
        locked(&self.entries).get_mut(key.path()?).map(action)
    }
}

impl Files {
    fn check_in_use(&self) -> io::Result<()> {
        match self.removed {
            true => Err(io::Error::other("the server is exiting")),
            false => Ok(()),
        }
    }
}

impl Entry {
    /// Whether its text differs from the one before.
    fn take(&mut self, rendition: Arc<Rendition>) -> bool {
        let old = std::mem::replace(&mut self.latest, rendition);
        let changed = !old.buffer.same_text(&self.latest.buffer);
        if changed {
            self.previous = Some(old);
        }
        if let Client::Open(buffer, _) = &self.client {
            self.recognise(buffer.clone());
        }
        changed
    }

    fn recognise(&mut self, buffer: Buffer) {
        let shown = match &self.client {
            Client::Open(_, rendition) => rendition.as_ref(),
            _ => None,
        };
        let candidates = [Some(&self.latest), self.previous.as_ref(), shown];
        let rendition = candidates
            .into_iter()
            .flatten()
            .find(|it| it.buffer.same_text(&buffer))
            .cloned();
        if rendition
            .as_ref()
            .is_some_and(|it| Arc::ptr_eq(it, &self.latest))
        {
            self.previous = None;
        }
        self.client = Client::Open(buffer, rendition);
    }
}

fn uri_of(path: &Path) -> io::Result<Url> {
    Url::from_file_path(path).map_err(|()| io::ErrorKind::InvalidFilename.into())
}
