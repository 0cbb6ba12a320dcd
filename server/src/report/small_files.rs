//! Opens and cuts a job's small files side by side. A job can have one for each rank.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::format::Formats;
use crate::job::CutFile;
use crate::{text, threads};

pub(super) const LARGEST: u64 = 1 << 20;
/// Fewer do not pay for the threads, and more would hold up progress and cancelling.
pub(super) const FEWEST_AT_ONCE: usize = 8;
pub(super) const MOST_AT_ONCE: usize = 512;
const AHEAD_FOR_EACH_THREAD: usize = 4;

/// `take` is given each path in order, without a file where that must be read the usual way.
pub(super) fn cut_each(
    paths: Vec<PathBuf>,
    formats: &Formats,
    take: impl FnMut((PathBuf, Option<CutFile>)),
) {
    let new_worker = || {
        let mut bytes = Vec::new();
        move |path: PathBuf| {
            let cut = read(&path, &mut bytes).map(|bytes| CutFile::new(formats, bytes));
            (path, cut)
        }
    };
    let threads = threads::count();
    threads::in_order(
        (threads, threads * AHEAD_FOR_EACH_THREAD),
        paths.into_iter(),
        new_worker,
        take,
    );
}

/// `None` where it fails, or unpacks to more than a small file has.
fn read<'a>(path: &Path, bytes: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    bytes.clear();
    let length = text::open(path)
        .ok()?
        .take(LARGEST + 1)
        .read_to_end(bytes)
        .ok()?;
    (length as u64 <= LARGEST).then_some(bytes)
}
