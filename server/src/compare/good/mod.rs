//! A run beside good ones: what it printed and they did not, what it never reached, and what changed.

mod changed;
mod differences;
mod marked;
mod profile;
mod values;
mod view;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{bail, ensure};
use rustc_hash::FxHashSet;

pub(crate) use marked::MarkedLog;
pub(crate) use profile::Profile;
pub(crate) use view::differences_view;

use super::jobs::jobs_at;
use crate::format::Formats;
use crate::mask;
use crate::model::{Job, RankSet};
use crate::report::Reading;
use crate::text::{LineNumber, Place};
use crate::view::Headline;

const MOST_DIFFERENCES: usize = 20;

/// A good run.
pub(crate) struct Run {
    job: Job,
    profile: Profile,
}

pub(crate) struct Comparison {
    /// The most telling first.
    all: Vec<Difference>,
    /// The first file of each good run.
    pub good: Vec<String>,
    /// Why the comparison may mislead.
    pub cautions: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    New,
    Missing,
    Changed,
}

pub(crate) struct Difference {
    pub change: Change,
    /// The line, which for a missing one is the good run's.
    pub text: String,
    pub ranks: RankSet,
    pub place: Option<Place>,
    pub good: Option<GoodLine>,
    /// What changed: each value as it is now, and as it was.
    pub values: Vec<(String, String)>,
    /// How often a new message was printed.
    pub times: u64,
    /// How many other lines, new or missing as well, it stands for.
    pub further_lines: usize,
}

pub(crate) struct GoodLine {
    pub path: String,
    pub line: LineNumber,
    pub text: String,
}

impl Run {
    /// Each job at these paths. `go_on` is asked between steps, and can cancel.
    pub(crate) fn read_all(
        paths: &[PathBuf],
        formats: &Arc<Formats>,
        go_on: impl Fn(&Reading) -> bool,
    ) -> anyhow::Result<Vec<Self>> {
        let jobs = jobs_at(paths, formats).into_iter();
        let runs = jobs.map(|job| Self::read(&job.paths, formats, &go_on));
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
        go_on: impl Fn(&Reading) -> bool,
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

    fn path(&self, file: usize) -> String {
        (self.job.files.get(file)).map_or_else(String::new, |file| file.path.clone())
    }

    fn line(&self, place: Place, text: &str) -> GoodLine {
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

impl Comparison {
    pub(crate) fn of(job: &Job, profile: &Profile, good: &[Run]) -> Self {
        let unsound = good.iter().filter_map(|run| {
            let name = run.path(0);
            match &run.job.ending.other_file {
                Some(other) => Some(format!(
                    "{name} looks like {other}, not the log of a good run."
                )),
                None if run.job.outcome.is_bad() => {
                    let reason = Headline::of(&run.job).text;
                    Some(format!("{name} does not look like a good run: {reason}"))
                }
                None => (run.profile.messages.is_empty()).then(|| format!("{name} is empty.")),
            }
        });
        let is_whole = profile.is_whole() && good.iter().all(|run| run.profile.is_whole());
        let cut = "A log has too many distinct messages, so only the first were compared.";
        Self {
            all: differences::differences(job, profile, good),
            good: good.iter().map(|run| run.path(0)).collect(),
            cautions: unsound.chain((!is_whole).then(|| cut.to_owned())).collect(),
        }
    }

    /// The most telling ones.
    pub(crate) fn differences(&self) -> &[Difference] {
        &self.all[..self.all.len().min(MOST_DIFFERENCES)]
    }

    pub(crate) fn omitted(&self) -> usize {
        self.all.len() - self.differences().len()
    }
}

impl Change {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Missing => "missing",
            Self::Changed => "changed",
        }
    }
}

impl Difference {
    fn new(change: Change, text: &str) -> Self {
        Self {
            change,
            text: text.trim().to_owned(),
            ranks: RankSet::default(),
            place: None,
            good: None,
            values: Vec::new(),
            times: 1,
            further_lines: 0,
        }
    }

    /// Like `was 0.005`, or `4 was 2, 8 was 16` where a line has several changes. Empty for no change.
    pub(crate) fn was(&self) -> String {
        let pair = |(now, was): &(String, String)| match (now.as_str(), was.as_str()) {
            (now, "") => format!("was without {now}"),
            ("", was) => format!("was with {was}"),
            (now, was) if self.values.len() == 1 && self.text.ends_with(now) => {
                format!("was {was}")
            }
            (now, was) => format!("{now} was {was}"),
        };
        self.values.iter().map(pair).collect::<Vec<_>>().join(", ")
    }
}
