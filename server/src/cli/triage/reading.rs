//! What `triage` reads: one job, alone or beside good runs, or logs that are separate jobs.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, ensure};

use crate::cli::terminal::Progress;
use crate::compare::{self, Comparison, Profile, Run, SeparateJobs};
use crate::dump::Accounts;
use crate::format::Formats;
use crate::report::{Log, Reading, STANDARD_INPUT};
use crate::writer::{Discard, Sink};

pub(super) struct Request<'a> {
    pub paths: &'a [PathBuf],
    pub good: &'a [PathBuf],
    pub exit_status: Option<i64>,
    /// What `sacct` answered.
    pub asked: Option<Arc<Accounts>>,
    pub formats: &'a Arc<Formats>,
}

/// What is known besides the job.
#[derive(Default)]
pub(in crate::cli) struct Besides {
    pub comparison: Option<Comparison>,
    pub separate: Option<SeparateJobs>,
}

impl Request<'_> {
    pub(super) fn read(&self) -> anyhow::Result<(Log, Besides)> {
        let as_one = || self.feed(&mut Discard).finish(&mut Discard);
        let mut besides = Besides::default();
        let log;
        if !self.good.is_empty() {
            let comparison;
            (log, comparison) = self.beside_good_runs()?;
            besides.comparison = Some(comparison);
        } else if self.exit_status.is_some() {
            log = as_one();
        } else {
            let mut progress = Progress::new();
            let show = |done, total| progress.show_jobs(done, total);
            (log, besides.separate) = compare::read_if_separate(
                self.paths,
                self.asked.as_ref(),
                self.formats,
                as_one,
                show,
            );
        }
        Ok((log, besides))
    }

    fn feed(&self, sink: &mut dyn Sink) -> Reading {
        let mut reading = Reading::new(self.paths, self.formats.clone());
        reading.set_accounts(Vec::from_iter(self.asked.clone()), None);
        if let Some(status) = self.exit_status {
            reading.reader().set_exit_status(status);
        }
        let mut progress = Progress::new();
        while reading.step(sink) {
            progress.show(&reading);
        }
        reading
    }

    fn beside_good_runs(&self) -> anyhow::Result<(Log, Comparison)> {
        for path in self.good {
            ensure!(
                path.as_os_str() != STANDARD_INPUT,
                "--good takes a file or a folder, not standard input"
            );
            // A typo should not cost the reading of a big log.
            path.metadata()
                .with_context(|| format!("cannot read {}", path.display()))?;
        }
        let mut progress = Progress::new();
        let good = Run::read_all(self.good, self.formats, |reading| {
            progress.show(reading);
            true
        })?;
        drop(progress);
        let mut profile = Profile::default();
        let mut reading = self.feed(&mut profile);
        reading
            .reader()
            .set_usual_messages(compare::usual_messages(&good));
        let log = reading.finish(&mut profile);
        let comparison = Comparison::of(&log.job, &profile, &good);
        Ok((log, comparison))
    }
}
