//! What to rerun with, where the first cause has no stack or no rank. `grammars/advice.toml` has the words.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde::Deserialize;

use super::case::{Case, Evidence};
use crate::format::Formats;
use crate::model::{Job, Origin, Outcome, OwnerKind, Progress, Role, Signal};

/// A test shows that the file holds no error.
static ADVICE: LazyLock<Vec<Advice>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        advice: Vec<Advice>,
    }
    let file = toml::from_str::<File>(include_str!("../../../grammars/advice.toml"));
    file.map(|file| file.advice).unwrap_or_default()
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Advice {
    lacks: Lack,
    #[serde(default)]
    forms: Vec<String>,
    #[serde(default)]
    words: Vec<String>,
    text: String,
}

impl Advice {
    fn fits_any_log(&self) -> bool {
        self.forms.is_empty() && self.words.is_empty()
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Lack {
    WaitingPlaces,
    Killer,
    Stack,
    Rank,
    End,
}

pub(super) fn advice(
    formats: &Formats,
    evidence: Evidence<'_>,
    cases: &[Case],
    job: &Job,
) -> Vec<String> {
    let events = evidence.findings.events.iter().filter(|it| it.is_failure());
    let registry = &evidence.findings.registry;
    let labels =
        (registry.writers.iter()).filter_map(|it| registry.of_channel(it.channel).task_prefix);
    let labels = BTreeSet::from_iter(labels).into_iter();
    let seen: BTreeSet<&str> = (events.map(|event| &*event.form.name))
        .chain(job.stacks.iter().map(|stack| &*stack.form))
        .chain(evidence.findings.notes_seen.iter().map(|note| &**note))
        .chain(labels.map(|prefix| &*formats.prefixes[prefix].spec.name))
        .collect();
    let first = job.first_cause.iter().map(|it| &job.failures[it.failure]);
    let said = first
        .flat_map(|failure| &failure.messages)
        .map(|it| &it.text);
    let texts = Vec::from_iter(said.chain(job.files.first().map(|file| &file.path)));
    let is_said = |word: &String| texts.iter().any(|text| text.contains(word));
    let is_seen = |start: &String| seen.iter().any(|name| name.starts_with(start));
    let advice = |lack| {
        let mut all = ADVICE.iter().filter(|advice| advice.lacks == lack);
        let fitting = all.find(|it| {
            it.fits_any_log() || it.forms.iter().any(is_seen) || it.words.iter().any(is_said)
        });
        fitting.map(|advice| {
            advice
                .text
                .replace("{job}", running_job(job).unwrap_or("JOB"))
        })
    };
    lacks(evidence, cases, job)
        .into_iter()
        .filter_map(advice)
        .collect()
}

/// The id in a name like `slurm-812.out`, if nothing shows that the job has ended.
fn running_job(job: &Job) -> Option<&str> {
    let path = &job.files.first().filter(|_| job.failures.is_empty())?.path;
    let id = path.rsplit_once("slurm-")?.1.strip_suffix(".out")?;
    id.parse::<u64>().is_ok().then_some(id)
}

fn lacks(evidence: Evidence<'_>, cases: &[Case], job: &Job) -> Vec<Lack> {
    let Some(first) = job
        .first_cause
        .as_ref()
        .filter(|_| job.outcome != Outcome::Finished)
    else {
        let just_stops = job.outcome == Outcome::Unknown
            && job.ending.last_line.is_some()
            && job.ending.other_file.is_none();
        return match just_stops {
            true => vec![Lack::End, Lack::WaitingPlaces],
            false => Vec::new(),
        };
    };
    let case = &cases[first.failure];
    let group = &job.groups[job.failures[first.failure].group];
    let signal = evidence.likely_signal(case);
    let mut lacks = Vec::new();
    if evidence.is_timeout(case) && job.hang.as_ref().is_none_or(|hang| hang.calls.is_empty()) {
        let is_slow = (job.ending.silence).is_some_and(|it| it.progress == Progress::Working);
        lacks.extend((job.hang.is_some() || !is_slow).then_some(Lack::WaitingPlaces));
    } else if signal == Some(Signal::KILL) && case.role() != Role::Consequence {
        lacks.push(Lack::Killer);
    } else if group.stacks.is_empty()
        && signal.is_some_and(|it| it.is_crash() || it == Signal::ABORT)
    {
        lacks.push(Lack::Stack);
    }
    let is_a_process =
        !case.hearsay && !matches!(case.owner.kind, OwnerKind::Daemon | OwnerKind::Launcher);
    if is_a_process
        && case.owner.rank.is_none()
        && evidence.first(case).origin != Origin::Dump
        && job.launches[case.owner.launch].ranks.len() <= group.ranks.len().max(1)
    {
        lacks.push(Lack::Rank);
    }
    lacks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn there_is_advice_for_every_lack_in_any_log() {
        for lack in [
            Lack::WaitingPlaces,
            Lack::Killer,
            Lack::Stack,
            Lack::Rank,
            Lack::End,
        ] {
            assert!(
                ADVICE
                    .iter()
                    .any(|it| it.lacks == lack && it.fits_any_log())
            );
        }
    }
}
