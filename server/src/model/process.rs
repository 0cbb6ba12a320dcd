//! Who wrote something, and who failed.

use std::sync::Arc;

use super::{Pid, Rank};
use crate::format::Teller;

/// Someone who wrote to the log. Who that is can depend on later lines: ask `Job::owner`.
///
/// Ids are dense, and reading the same bytes again gives the same ids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct WriterId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct HostId(pub u32);

/// What a process says of itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Identity {
    pub rank: Option<Rank>,
    pub host: Option<HostId>,
    pub pid: Option<Pid>,
    pub job: Option<u32>,
    pub by: Teller,
}

impl Identity {
    pub(crate) fn names_process(&self) -> bool {
        self.rank.is_some() || self.pid.is_some()
    }

    pub(crate) fn learn(&mut self, other: &Self) {
        self.rank = self.rank.or(other.rank);
        self.host = self.host.or(other.host);
        self.pid = self.pid.or(other.pid);
        self.job = self.job.or(other.job);
        if self.by == Teller::Process {
            self.by = other.by;
        }
    }
}

/// What the log proves about a writer. Writers that are one process have equal owners.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Owner {
    pub launch: usize,
    pub kind: OwnerKind,
    pub rank: Option<Rank>,
    pub host: Option<Arc<str>>,
    pub pid: Option<Pid>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum OwnerKind {
    /// One of the application's processes, as far as the log tells.
    Process,
    Daemon,
    Launcher,
    #[default]
    Unknown,
}
