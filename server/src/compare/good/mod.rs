//! A run beside good ones: what it printed and they did not, what it never reached, and what changed.

mod changed;
mod difference;
mod finder;
mod marked;
mod profile;
mod run;
mod torn;
mod values;
mod view;

pub(crate) use difference::{Change, Difference};
pub(crate) use marked::MarkedLog;
pub(crate) use profile::Profile;
pub(crate) use run::{Run, usual_messages};
pub(crate) use view::differences_view;

use crate::model::Job;
use crate::view::Headline;

const MOST_DIFFERENCES: usize = 20;

pub(crate) struct Comparison {
    /// The most telling first.
    all: Vec<Difference>,
    /// The first file of each good run.
    pub good: Vec<String>,
    /// Why the comparison may mislead.
    pub cautions: Vec<String>,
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
            all: finder::differences(job, profile, good),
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
