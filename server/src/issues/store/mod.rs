//! The store: one folder for each collection of issues, such as a tracker's.
//!
//! A published SQLite file is never modified. So it needs no locks, which shared file systems lack,
//! and no failure while writing can damage it.

mod collection;
mod files;
mod index;
mod remarks;

use std::path::PathBuf;

use anyhow::{Context, Result};

pub(super) use collection::{Change, Collection, Edition};
use files::has_prefix;
pub(super) use files::paths_in;
pub(super) use index::Index;
pub(super) use remarks::{LongPosts, issues_in_words};

use super::CollectionStatus;
use super::plain::slug;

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
