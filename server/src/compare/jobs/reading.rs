//! Reads jobs side by side.

use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};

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
    // The jobs of an array start their lines alike, and learning how is a twentieth of the work.
    let heads: OnceLock<KnownHeads> = OnceLock::new();
    let read = |job: &JobFiles| {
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
        (log, placement)
    };
    _ = threads::in_any_order(threads::count(), jobs, read, |index, (log, placement)| {
        take(index, log, placement)
    });
}
