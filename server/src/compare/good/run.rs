//! Reads the good runs.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{bail, ensure};
use rustc_hash::FxHashSet;

use super::difference::GoodLine;
use super::profile::Profile;
use super::values;
use crate::compare::jobs::jobs_at;
use crate::format::Formats;
use crate::mask;
use crate::model::Job;
use crate::report::Reading;
use crate::text::Place;

/// A good run.
pub(crate) struct Run {
    pub(super) job: Job,
    pub(super) profile: Profile,
}

impl Run {
    /// Each job at these paths. `go_on` is asked between steps, and can cancel.
    pub(crate) fn read_all(
        paths: &[PathBuf],
        formats: &Arc<Formats>,
        mut go_on: impl FnMut(&Reading) -> bool,
    ) -> anyhow::Result<Vec<Self>> {
        let jobs = jobs_at(paths, formats).into_iter();
        let runs = jobs.map(|job| Self::read(&job.paths, formats, &mut go_on));
        let mut runs = runs.collect::<anyhow::Result<Vec<Self>>>()?;
        let is_log = |run: &Self| run.job.ending.other_file.is_none();
        if runs.iter().any(is_log) {
            runs.retain(is_log);
        }
        Ok(runs)
    }

    fn read(
        paths: &[PathBuf],
        formats: &Arc<Formats>,
        mut go_on: impl FnMut(&Reading) -> bool,
    ) -> anyhow::Result<Self> {
        let (mut reading, mut profile) = (Reading::new(paths, formats.clone()), Profile::default());
        while reading.step(&mut profile) {
            ensure!(go_on(&reading), "cancelled");
        }
        let log = reading.finish(&mut profile);
        // With a part of it, the rest would all seem new.
        if !log.complaints.is_empty() {
            bail!(log.complaints.join("\n"));
        }
        Ok(Self {
            job: log.job,
            profile,
        })
    }

    pub(super) fn path(&self, file: usize) -> String {
        (self.job.files.get(file)).map_or_else(String::new, |file| file.path.clone())
    }

    pub(super) fn line(&self, place: Place, text: &str) -> GoodLine {
        GoodLine {
            path: self.path(place.file.0 as usize),
            line: place.line,
            text: text.trim().to_owned(),
        }
    }
}

/// The masker's hashes of what good runs print, which is no reason for a failure.
pub(crate) fn usual_messages(good: &[Run]) -> FxHashSet<u64> {
    // `0 errors` does not excuse `3 errors`.
    let counts_none = |text: &str| values::values(text).iter().any(|it| it.text == "0");
    let sound = good.iter().filter(|run| !run.job.outcome.is_bad());
    let messages = sound.flat_map(|run| &run.profile.messages);
    let messages = messages.filter(|it| !it.samples.iter().all(|it| counts_none(&it.text)));
    (messages.map(|it| mask::hash(it.first().text.as_bytes()))).collect()
}
