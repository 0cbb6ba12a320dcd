//! Which process wrote a line.

use crate::lsp::logs::Analysis;
use crate::model::{Owner, Pid, Rank, WriterId};

/// Tells one process from the others of a log: by its launch and rank, or else its host and pid.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Process<'a> {
    Ranked(usize, Rank),
    Unranked(usize, Option<&'a str>, Pid),
}

impl<'a> Process<'a> {
    pub(super) fn of(owner: &'a Owner) -> Option<Self> {
        Some(match owner.rank {
            Some(rank) => Self::Ranked(owner.launch, rank),
            None => Self::Unranked(owner.launch, owner.host.as_deref(), owner.pid?),
        })
    }
}

/// The process that wrote the whole of a line.
pub(super) fn sole_process(analysis: &Analysis, line: u32) -> Option<(WriterId, Process<'_>)> {
    let process = |writer| Process::of(analysis.job.owner(writer)?);
    let mut writers = analysis.writers.pieces(line).map(|(_, writer)| writer);
    let writer = writers.next()?;
    let first = process(writer)?;
    let is_alone = writers.all(|other| process(other) == Some(first));
    is_alone.then_some((writer, first))
}
