//! Reads the ranks' dumps side by side, and keeps one for each rank of the last run.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail, ensure};

use super::recording::{Recording, Shared};
use crate::dump::{Logs, Transcripts};
use crate::model::Rank;
use crate::text;
use crate::threads;

/// A dump of 2,000 collectives has about half a megabyte.
const LARGEST_FILE: u64 = 128 << 20;
/// The nodes' clocks agree to within so many nanoseconds.
const LEEWAY: u64 = 10_000_000_000;

pub(super) type ByRank<'a> = BTreeMap<Rank, (&'a Path, Recording)>;

pub(super) fn of_this_run<'a>(
    paths: &'a [PathBuf],
    logs: &Logs<'_>,
    all: &mut Transcripts,
) -> ByRank<'a> {
    let mut dumps = Vec::new();
    for (path, read) in paths.iter().zip(read_all(paths)) {
        let written = path.metadata().and_then(|it| it.modified());
        match (read, written.ok().and_then(|it| logs.outdates(it))) {
            (Err(error), _) => all.leave_out(path, error),
            (Ok(_), Some(why)) => all.leave_out(path, why),
            (Ok((rank, recording)), None) => dumps.push((rank, &**path, recording)),
        }
    }
    let end = |recording: &Recording| recording.records.last().map(|it| it.time);
    let newest = dumps.iter().max_by_key(|(.., recording)| end(recording));
    let newest = newest.and_then(|(_, path, it)| Some((*path, it.records.first()?.time)));
    // Of a rank's pickle and its JSON, only the pickle has stacks.
    dumps
        .sort_by_key(|(.., recording)| std::cmp::Reverse((end(recording), recording.has_frames())));
    let mut by_rank = ByRank::new();
    for (rank, path, recording) in dumps {
        let is_before = |&(_, start): &(_, u64)| {
            end(&recording).is_some_and(|it| it < start.saturating_sub(LEEWAY))
        };
        match (newest.filter(is_before), by_rank.get(&rank)) {
            (Some((newest, _)), _) => {
                let newest = newest.display();
                all.leave_out(
                    path,
                    format!("it ends before {newest} begins, so it is from an earlier run"),
                );
            }
            (None, Some((_, known))) if end(known) == end(&recording) => {}
            (None, Some((later, _))) => {
                all.leave_out(
                    path,
                    format!("{} is a later dump of rank {rank}", later.display()),
                );
            }
            (None, None) => drop(by_rank.insert(rank, (path, recording))),
        }
    }
    by_rank
}

/// Only a dump's name gives its rank: the number after `rank`, or else the last one.
pub(super) fn rank_of(path: &Path) -> Option<Rank> {
    let name = text::unpacked_name(path.file_name()?.to_str()?);
    let is_digit = |it: char| it.is_ascii_digit();
    let after_word = name
        .rsplit_once("rank")
        .map(|it| it.1.trim_start_matches(['_', '-', '.']));
    // `trace_rank_node07_12` has a host's name in between.
    let digits = match after_word.filter(|it| it.starts_with(is_digit)) {
        Some(rest) => rest.split(|it| !is_digit(it)).next(),
        None => name.rsplit(|it| !is_digit(it)).find(|it| !it.is_empty()),
    };
    digits?.parse().ok().map(Rank)
}

fn read_all(paths: &[PathBuf]) -> Vec<anyhow::Result<(Rank, Recording)>> {
    let (shared, mut all) = (&Shared::default(), Vec::new());
    let new_worker = || {
        let mut bytes = Vec::new();
        move |path: &PathBuf| read(path, &mut bytes, shared)
    };
    let threads = threads::count().min(paths.len());
    threads::in_order((threads, 4 * threads), paths.iter(), new_worker, |it| {
        all.push(it)
    });
    all
}

fn read(path: &Path, bytes: &mut Vec<u8>, shared: &Shared) -> anyhow::Result<(Rank, Recording)> {
    bytes.clear();
    let length = text::open(path)?.take(LARGEST_FILE).read_to_end(bytes)?;
    ensure!(
        (length as u64) < LARGEST_FILE,
        "it is larger than {} MB",
        LARGEST_FILE >> 20
    );
    let recording = Recording::parse(bytes, shared)?;
    let rank =
        rank_of(path).context("only a dump's name tells its rank, as `trace_rank_3` does")?;
    let mut listed = recording.groups.iter().filter(|it| !it.members.is_empty());
    if let Some(group) = listed.find(|group| !group.members.contains(rank)) {
        bail!(
            "its name gives rank {rank}, which is not in its group {}",
            group.name
        );
    }
    Ok((rank, recording))
}
