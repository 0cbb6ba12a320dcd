//! The names of documents and jobs.

use std::fmt;
use std::path::{Path, PathBuf};

use lsp_types::Url;

use crate::view::file_name;

/// Names a job: one document, or files and folders. Never empty.
pub(super) type LogName = Vec<Key>;

/// Names a document however the editor escapes its URI.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Key {
    File(PathBuf),
    Other(Url),
}

impl Key {
    pub(super) fn of(uri: &Url) -> Self {
        match uri.to_file_path() {
            Ok(path) if uri.scheme() == "file" => Self::File(path),
            _ => Self::Other(uri.clone()),
        }
    }

    pub(super) fn path(&self) -> Option<&Path> {
        match self {
            Self::File(path) => Some(path),
            Self::Other(_) => None,
        }
    }

    pub(super) fn name(&self) -> String {
        match file_name(self.to_string().trim_end_matches('/')) {
            "" => "log".to_owned(),
            name => name.to_owned(),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Other(uri) => uri.path().fmt(f),
        }
    }
}
