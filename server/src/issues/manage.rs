//! What changes the store: import, sync and removal.

use std::fs;
use std::io::Write;
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::store::{Collection, LongPosts, Store};
use super::tracker::{self, Tracker, short_name};
use super::transfer::{self, Import};
use super::{Exported, Imported, KnownIssues, Progress, SyncRequest, Synced};
use crate::text::counted;

impl KnownIssues {
    /// Adds the files that can be read, and names those that cannot.
    pub(crate) fn import(
        &self,
        files: &[PathBuf],
        remark: &mut dyn FnMut(String),
    ) -> Result<Imported> {
        let store = self.required_store()?;
        let mut import = Import::default();
        let mut imported = Imported::default();
        for file in files {
            if let Err(error) = import.add(file) {
                imported
                    .problems
                    .push(format!("cannot import {}: {error:#}", file.display()));
            }
        }
        for (name, mut changes) in import.collections {
            let collection = store.named(&name)?;
            // Committing reports a collection that cannot be opened.
            if let Ok(stored) = collection.open()
                && let strays @ 1.. = transfer::drop_stray_comments(&mut changes, stored.as_ref())
            {
                imported.problems.push(format!(
                    "left out {} on issues that {} does not have; import those issues first",
                    counted(strays, "comment"),
                    short_name(&name)
                ));
            }
            if changes.is_empty() {
                continue;
            }
            let count = transfer::in_words(&changes);
            let mut long_posts = LongPosts::default();
            long_posts.find_in(&changes);
            if let Some(sentence) = long_posts.remark() {
                remark(format!("{}: {sentence}", short_name(&name)));
            }
            let committed = collection.commit(&name, &changes);
            drop(changes);
            match committed.and_then(|()| collection.index(&self.options.formats)) {
                Ok(_) => imported
                    .collections
                    .push((short_name(&name).to_owned(), count)),
                Err(error) => imported.problems.push(format!("{error:#}")),
            }
        }
        Ok(imported)
    }

    /// Writes the named collections, or all, as JSON that `import` reads, without the damaged ones.
    pub(crate) fn export(&self, names: &[String], out: &mut dyn Write) -> Result<Exported> {
        let collections = match names {
            [] => self.required_store()?.collections()?,
            names => names
                .iter()
                .map(|name| self.existing(name))
                .collect::<Result<_>>()?,
        };
        let (mut editions, mut problems) = (Vec::new(), Vec::new());
        for edition in collections.iter().filter_map(|it| it.open().transpose()) {
            match edition.and_then(|edition| edition.check().map(|()| edition)) {
                Ok(edition) => editions.push(edition),
                Err(error) => problems.push(format!("{error:#}")),
            }
        }
        // A store that is all damaged must not pass for an empty one.
        ensure!(
            problems.is_empty() || !editions.is_empty(),
            problems.join("\n")
        );
        let issues = transfer::export(&editions, out)?;
        Ok(Exported { issues, problems })
    }

    pub(crate) fn remove(&self, name: &str) -> Result<()> {
        let folder = self.existing(name)?.folder;
        // Renamed first: on NFS, files that a server holds open keep their folder from going.
        let removed = tempfile::Builder::new()
            .prefix(".removed-")
            .tempdir_in(&self.required_store()?.folder);
        let renamed =
            removed.and_then(|removed| fs::rename(&folder, removed.path().join("collection")));
        renamed.with_context(|| format!("cannot remove {}", folder.display()))
    }

    /// Brings trackers into the store. It blocks, and stops early when `progress` breaks.
    ///
    /// An error means that no tracker could be named.
    pub(crate) fn sync(
        &self,
        request: &SyncRequest,
        progress: &mut dyn FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Vec<Synced>> {
        let store = self.required_store()?;
        let (mut addresses, mut synced) = (request.trackers.clone(), Vec::new());
        if request.all {
            for collection in store.collections()? {
                match collection.open() {
                    Ok(edition) => addresses.extend(edition.and_then(|it| it.property("address"))),
                    // It cannot tell which tracker it is, so its folder names it.
                    Err(error) => synced.push(Synced {
                        tracker: collection.folder.display().to_string(),
                        outcome: Err(format!("cannot sync: {error:#}")),
                    }),
                }
            }
            if addresses.is_empty() {
                ensure!(!synced.is_empty(), "no tracker has been synced yet");
                return Ok(synced);
            }
        }
        let trackers = self.own_trackers(&addresses)?;
        ensure!(
            !trackers.is_empty(),
            "the workspace has no git remote that names a tracker; name one, as in `ranklens issues sync OWNER/REPO`"
        );
        for tracker in trackers {
            let outcome = tracker::sync(store, &self.as_stored(tracker), request.full, progress);
            let name = short_name(&outcome.name).to_owned();
            let percent = if outcome.result.is_ok() {
                100
            } else {
                outcome.percent
            };
            let last = Progress {
                tracker: name.clone(),
                message: "reading the issues".to_owned(),
                percent,
                is_waiting: false,
            };
            let is_cancelled = progress(&last).is_break();
            let indexed = outcome
                .collection
                .map(|collection| collection.index(&self.options.formats));
            let outcome = match outcome
                .result
                .and_then(|summary| Ok((summary, indexed.transpose()?)))
            {
                Ok((summary, _)) => Ok(format!("{name}: {summary}")),
                Err(error) => Err(format!("cannot sync {name}: {error:#}")),
            };
            synced.push(Synced {
                tracker: name,
                outcome,
            });
            if is_cancelled {
                break;
            }
        }
        Ok(synced)
    }

    /// Those at the addresses, or with none given, the workspace's.
    pub(super) fn own_trackers(&self, addresses: &[String]) -> Result<Vec<Tracker>> {
        let mut trackers = addresses
            .iter()
            .map(|address| Tracker::parse(address))
            .collect::<Result<Vec<_>>>()?;
        if trackers.is_empty() {
            trackers.extend(
                self.options
                    .workspaces
                    .iter()
                    .filter_map(|root| tracker::tracker_of_workspace(root)),
            );
        }
        let mut names = std::collections::HashSet::new();
        trackers.retain(|tracker| names.insert(tracker.name()));
        Ok(trackers)
    }

    /// An earlier sync or search knows what kind of tracker a host is, where its name does not tell.
    pub(super) fn as_stored(&self, tracker: Tracker) -> Tracker {
        let stored = || {
            let collection = self.store.as_ref()?.find("name", &tracker.name()).ok()??;
            let address = ["address", "searched"].map(|it| collection.property(it));
            Tracker::parse(address.iter().flatten().next()?).ok()?.kind
        };
        let kind = tracker.kind.or_else(stored);
        tracker.with_kind(kind)
    }

    /// Whether a search added to the collection of that name.
    pub(crate) fn was_searched(&self, name: &str) -> bool {
        self.existing(name)
            .is_ok_and(|collection| collection.property("searched").is_some())
    }

    /// Takes a name as `list` prints it, a tracker as `sync` takes it, or a collection's folder.
    fn existing(&self, name: &str) -> Result<Collection> {
        let store = self.required_store()?;
        let mut candidates = vec![store.named(name)?];
        if let Ok(tracker) = Tracker::parse(name) {
            candidates.push(store.named(&tracker.name())?);
        }
        let collections = store.collections()?.into_iter();
        candidates.extend(
            collections.filter(|collection| collection.folder.file_name() == Some(name.as_ref())),
        );
        let found = candidates
            .into_iter()
            .find(|collection| collection.folder.is_dir());
        found.with_context(|| {
            format!(
                "the store has nothing named {name:?}; `ranklens issues list` shows what it has"
            )
        })
    }

    pub(super) fn required_store(&self) -> Result<&Store> {
        self.store
            .as_ref()
            .context("there is no home folder to keep issues in; set RANKLENS_HOME")
    }
}
