//! Sorts writers into the parts of the by-rank text, and words their headings.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::Selection;
use super::alike::masked;
use crate::model::{Job, Owner, OwnerKind, Rank, RankSet, WriterId};
use crate::view::words::{name_of, process_of};
use crate::view::{Line, Style, Subject};

/// One rank of one launch, or one writer of no known rank.
pub(super) struct Part<'a> {
    pub owner: &'a Owner,
    pub writers: Vec<WriterId>,
    /// The failure that ranks highest among its own.
    pub failure: Option<usize>,
    /// The other ranks that it stands for, since they said the same.
    pub alike: Vec<Rank>,
}

/// Sorts ranks first, then other processes, daemons, the launcher and what is unattributed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Identity<'a> {
    launch: usize,
    who: Result<Rank, &'a Owner>,
}

impl<'a> Identity<'a> {
    pub(super) fn of(owner: &'a Owner) -> Self {
        Self {
            launch: owner.launch,
            who: owner.rank.ok_or(owner),
        }
    }
}

/// In the order in which they are printed. Some may turn out to have no lines.
pub(super) fn parts<'a>(job: &'a Job, selection: &Selection) -> Vec<Part<'a>> {
    let owner = |writer: &WriterId| &job.owners[writer.0 as usize];
    let writers = (0..job.owners.len() as u32).map(WriterId);
    let mut writers: Vec<WriterId> = writers.filter(|it| selection.takes(owner(it))).collect();
    writers.sort_by_key(|it| Identity::of(owner(it)));

    let mut failures = FxHashMap::default();
    for &failure in job.groups.iter().flat_map(|group| &group.failures) {
        let owner = &job.failures[failure].owner;
        // A verdict on several ranks has no owner, and belongs to no part.
        if owner.rank.is_some() || job.failures[failure].ranks.is_empty() {
            failures.entry(Identity::of(owner)).or_insert(failure);
        }
    }
    writers
        .chunk_by(|one, next| Identity::of(owner(one)) == Identity::of(owner(next)))
        .map(|writers| {
            let best_known = writers
                .iter()
                .map(owner)
                .max_by_key(|it| (it.pid.is_some(), it.host.is_some()));
            let owner = best_known.unwrap_or(owner(&writers[0]));
            Part {
                owner,
                writers: writers.to_vec(),
                failure: failures.get(&Identity::of(owner)).copied(),
                alike: Vec::new(),
            }
        })
        .collect()
}

/// Leaves the first of each set of ranks of one launch that fared alike and have equal fingerprints.
pub(super) fn merge<'a>(job: &Job, parts: Vec<Part<'a>>, fingerprints: &[u64]) -> Vec<Part<'a>> {
    let mut kept: Vec<Part<'a>> = Vec::new();
    let mut first_with = FxHashMap::default();
    for (part, fingerprint) in parts.into_iter().zip(fingerprints) {
        let group = part.failure.map(|failure| job.failures[failure].group);
        let first = part.owner.rank.map(|rank| {
            (
                rank,
                *first_with
                    .entry((part.owner.launch, group, fingerprint))
                    .or_insert(kept.len()),
            )
        });
        match first {
            Some((rank, first)) if first < kept.len() => kept[first].alike.push(rank),
            _ => kept.push(part),
        }
    }
    kept
}

impl Part<'_> {
    pub(super) fn ranks(&self) -> RankSet {
        self.alike.iter().copied().chain(self.owner.rank).collect()
    }

    /// One of its lines as it is printed. `writer` is who wrote it.
    pub(super) fn shown<'t>(&self, writer: &Owner, text: &'t [u8]) -> Cow<'t, [u8]> {
        match self.alike.is_empty() {
            true => text.into(),
            false => masked(writer, text).into(),
        }
    }

    /// Like `== rank 3 · pid 20817 on n11 · SIGSEGV in solver_step ==`.
    pub(super) fn heading(&self, job: &Job) -> Line {
        let owner = self.owner;
        let (name, detail) = match owner.rank {
            Some(_) if !self.alike.is_empty() => {
                (format!("ranks {}", self.ranks()), "* may differ".to_owned())
            }
            Some(_) => (name_of(owner), process_of(owner)),
            None => match (name_of(owner), owner.kind) {
                (name, OwnerKind::Process) if name.is_empty() => ("rank unknown".to_owned(), name),
                (name, _) if name.is_empty() => ("unattributed".to_owned(), name),
                (name, _) => (name, String::new()),
            },
        };
        let launch = (job.launches.len() > 1).then(|| format!("launch {}", owner.launch + 1));
        let failure = self.failure.map(|failure| &job.failures[failure]);
        let title = failure.map(|failure| job.groups[failure.group].title.as_str());
        let mut line = Line::default()
            .styled(Style::Quiet, "== ")
            .styled(Style::Ranks, name)
            .fact(Style::Quiet, launch.unwrap_or_default())
            .fact(Style::Quiet, detail)
            .fact(Style::Cause, title.unwrap_or_default())
            .styled(Style::Quiet, " ==");
        line.subject = self.failure.map(Subject::Failure);
        line
    }
}

/// The line that says from which file the lines below it come.
pub(super) fn file_heading(job: &Job, file: crate::text::FileId) -> Line {
    let path = job.files.get(file.0 as usize).map_or("", |file| &file.path);
    Line::default().styled(Style::Quiet, format!("-- {path} --"))
}
