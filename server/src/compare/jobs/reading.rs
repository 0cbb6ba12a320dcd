//! Reads jobs side by side.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread;

use super::names::JobFiles;
use super::placement::Placement;
use crate::format::Formats;
use crate::report::{Log, Reading};
use crate::threads;
use crate::writer::KnownHeads;

/// Hands each job to `take` with its index, in any order, until that breaks off.
pub(super) fn read_each(
    jobs: &[JobFiles],
    formats: &Arc<Formats>,
    mut take: impl FnMut(usize, Log, Placement) -> ControlFlow<()>,
) {
    let next = AtomicUsize::new(0);
    // The jobs of an array start their lines alike, and learning how is a twentieth of the work.
    let heads: OnceLock<KnownHeads> = OnceLock::new();
    let read_next = || {
        let index = next.fetch_add(1, Relaxed);
        let job = jobs.get(index)?;
        let mut reading = Reading::new(&job.paths, formats.clone());
        reading.set_accounts(job.accounts.clone(), job.id.clone());
        let mut placement = Placement::default();
        if let Some(heads) = heads.get() {
            reading.reader().set_known_heads(heads.clone());
        }
        while reading.step(&mut placement) {}
        heads.get_or_init(|| reading.reader().known_heads());
        let log = reading.finish(&mut placement);
        placement.settle(&log.job);
        Some((index, log, placement))
    };
    let threads = threads::count();
    thread::scope(|scope| {
        let (send, results) = mpsc::sync_channel(4 * threads);
        for _ in 0..threads.min(jobs.len()) {
            let send = send.clone();
            let work = move || while read_next().is_some_and(|it| send.send(it).is_ok()) {};
            thread::Builder::new().spawn_scoped(scope, work).ok();
        }
        drop(send);
        // Where no thread can be had, this one is left with all the work.
        let mut results = results.into_iter().chain(std::iter::from_fn(read_next));
        _ = results.try_for_each(|(index, log, placement)| take(index, log, placement));
    });
}
