//! What the known issues tell the front ends.
//!
//! Every string is plain text on one line, without control characters, and is not escaped. Every
//! `url` is an http(s) address.

use std::path::PathBuf;

/// The functions that debug information gives for a frame, innermost first, or none.
///
/// The arguments are an index into `Job::stacks` and an index into that stack's `frames`.
pub(crate) type Symbols<'a> = &'a dyn Fn(usize, usize) -> Vec<String>;

/// A known issue that resembles a failure.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Match {
    pub title: String,
    pub url: Option<String>,
    /// The file, for a team's note or an imported one.
    pub note: Option<PathBuf>,
    /// Like `open-mpi/ompi`, `team notes` or `built-in catalogue`.
    pub tracker: String,
    pub number: Option<u64>,
    pub state: Option<State>,
    pub confidence: Confidence,
    /// Phrases like `frames pack_faces, exchange_halo`. Never empty.
    pub shared: Vec<String>,
    /// Phrases like `errno 38 here, 11 there`.
    pub differs: Vec<String>,
    /// The comment that holds the matching output, where that is not the issue's own text.
    pub comment_url: Option<String>,
    pub fix: Option<Fix>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Confidence {
    Related,
    /// The evidence tells this bug from its look-alikes.
    Likely,
}

impl Confidence {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Related => "related",
            Self::Likely => "likely",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum State {
    Open,
    Closed,
}

impl State {
    pub(super) fn parse(text: &str) -> Option<Self> {
        match text.to_ascii_lowercase().as_str() {
            "open" | "opened" | "reopened" => Some(Self::Open),
            "closed" | "merged" => Some(Self::Closed),
            _ => None,
        }
    }

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Closed => "closed",
        }
    }
}

/// A fix or workaround, in the words of the note or thread.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Fix {
    pub text: String,
    /// The comment that names it.
    pub url: Option<String>,
}

/// Where to look for a failure that nothing matches.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Elsewhere {
    pub search: Option<Search>,
    /// The tracker of the project that failed, as `sync` takes it, unless the store has it.
    pub upstream: Option<String>,
}

/// A tracker's own search for a failure, to open in a browser.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Search {
    pub tracker: String,
    pub query: String,
    pub url: String,
}

/// What is there to match against.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Status {
    /// The store's folder, which need not exist.
    pub folder: Option<PathBuf>,
    pub collections: Vec<CollectionStatus>,
    pub notes: usize,
    pub catalogue: usize,
    pub problems: Vec<String>,
}

/// One synced tracker or one import.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CollectionStatus {
    pub name: String,
    pub issues: u64,
    /// Whether it was synced rather than imported.
    pub synced: bool,
    /// When it last changed, like `2026-03-01T12:00:00Z`.
    pub updated: String,
}

/// Which trackers to sync, and how.
#[derive(Clone, Debug, Default)]
pub(crate) struct SyncRequest {
    /// Like `open-mpi/ompi` or an address. None means the workspace's git remote.
    pub trackers: Vec<String>,
    /// Also every tracker that was synced before.
    pub all: bool,
    /// Fetch everything again, and drop what the tracker has deleted.
    pub full: bool,
}

/// How far a sync has come. It is reported after each request, and each second of a wait.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Progress {
    pub tracker: String,
    /// Like `300 issues, 1200 comments` or `rate limited, waiting 40 s`.
    pub message: String,
    /// An estimate, from 0 to 100, that never falls for one tracker.
    pub percent: u8,
    pub is_waiting: bool,
}

/// How the sync of one tracker ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Synced {
    pub tracker: String,
    /// A sentence or two for the user, either way. What was fetched before an error is kept.
    pub outcome: Result<String, String>,
}

/// The note on a failure: one that was written from the log, or the one that it had.
pub(crate) struct Saved {
    pub path: PathBuf,
    /// Whether it matches the failure that it was written from.
    pub matches: bool,
}

/// What an export did.
#[derive(Default)]
pub(crate) struct Exported {
    pub issues: u64,
    /// The collections that it had to leave out, one sentence each.
    pub problems: Vec<String>,
}

/// What an import did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Imported {
    /// Each collection that it wrote to, and what it brought, like `2 issues`.
    pub collections: Vec<(String, String)>,
    /// The files and collections that it had to leave out, one sentence each.
    pub problems: Vec<String>,
}
