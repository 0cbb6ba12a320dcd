//! The documents that the client has open.

use std::sync::Arc;
use std::time::{Duration, Instant};

use lsp_types::{DidChangeTextDocumentParams, Url};
use rustc_hash::FxHashMap;

use super::buffer::Buffer;
use super::key::Key;
use super::logs::{Lag, Revision};

/// How long a closed document is kept: Neovim closes and reopens a file that has grown.
pub(super) const GRACE: Duration = Duration::from_secs(2);

/// The logs. Views keep their own text, in [`super::views::Views`].
#[derive(Default)]
pub(super) struct Documents {
    open: FxHashMap<Key, Arc<Revision>>,
    closed: FxHashMap<Key, (Instant, Arc<Revision>)>,
}

impl Documents {
    pub(super) fn get(&self, key: &Key) -> Option<Arc<Revision>> {
        self.open.get(key).cloned()
    }

    pub(super) fn all(&self) -> Vec<Arc<Revision>> {
        self.open.values().cloned().collect()
    }

    pub(super) fn was_just_closed(&self, key: &Key) -> bool {
        self.closed.contains_key(key)
    }

    /// Also for a document that was just saved: the file has this text.
    pub(super) fn open(&mut self, uri: Url, version: i32, buffer: Buffer) -> Arc<Revision> {
        let lag = Lag::new(&buffer);
        self.replace(uri, version, buffer, lag)
    }

    pub(super) fn change(&mut self, edit: &DidChangeTextDocumentParams) -> Option<Arc<Revision>> {
        let before = self.get(&Key::of(&edit.text_document.uri))?;
        let buffer = before.buffer.edited(&edit.content_changes);
        let version = edit.text_document.version;
        Some(self.replace(before.uri.clone(), version, buffer, before.lag.clone()))
    }

    /// The same text, to be read again.
    pub(super) fn renew(&mut self, old: &Revision) -> Arc<Revision> {
        self.replace(
            old.uri.clone(),
            old.version,
            old.buffer.clone(),
            old.lag.clone(),
        )
    }

    pub(super) fn close(&mut self, key: Key) -> Option<Arc<Revision>> {
        let revision = self.open.remove(&key)?;
        revision.retire();
        self.closed.insert(key, (Instant::now(), revision.clone()));
        Some(revision)
    }

    /// Frees the documents that stayed closed, and names them.
    pub(super) fn forget_closed(&mut self) -> Vec<Key> {
        let expired = self.closed.extract_if(|_, (at, _)| at.elapsed() >= GRACE);
        expired.map(|(key, _)| key).collect()
    }

    fn replace(&mut self, uri: Url, version: i32, buffer: Buffer, lag: Arc<Lag>) -> Arc<Revision> {
        let key = Key::of(&uri);
        let closed = self.closed.remove(&key).map(|(_, revision)| revision);
        let before = self.open.remove(&key).or(closed);
        let revision = Revision::new(uri, version, buffer, lag, before.as_deref());
        self.open.insert(key, revision.clone());
        revision
    }
}
