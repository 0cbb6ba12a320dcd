//! Many jobs: how each ended, each distinct reason once, and the hosts on which failures gather.

mod hosts;
mod listing;
mod names;
mod placement;
mod reading;
mod separate;
mod sets;
mod view;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use listing::ask_sacct;
pub(super) use listing::jobs_at;
pub(crate) use separate::{SeparateJobs, read_if_separate};
pub(crate) use view::jobs_view;

use crate::dump::Accounts;
use crate::issues::Match;
use crate::mask;
use crate::model::{Job, Outcome, RankSet};
use crate::report::{Context, Report};
use crate::text::counted;
use crate::view::Headline;
use hosts::{Placed, SuspectHost};
use names::JobFiles;
use placement::Placement;

/// For so many causes, one job is kept whole.
const MOST_EXAMPLES: usize = 200;
/// Those of inputs and results, which a log has only now and then.
const DATA_EXTENSIONS: &str = "cfg conf dat in ini inp nml txt xml";

pub(crate) struct Jobs {
    /// In the order of their names.
    pub rows: Vec<Row>,
    /// The most frequent first.
    pub causes: Vec<Cause>,
    pub suspect_hosts: Vec<SuspectHost>,
    /// The files that are not logs, such as a job's script.
    pub other_files: Vec<String>,
    /// The paths that could not be read, and why.
    pub complaints: Vec<String>,
    arrays: BTreeSet<String>,
}

pub(crate) struct Row {
    pub files: JobFiles,
    pub outcome: Outcome,
    /// The reason, or else how the log ends.
    pub headline: String,
    /// That of its cause, where it failed or is stuck.
    pub key: Option<u64>,
    /// Its reason is only the best lead.
    is_unsure: bool,
    placement: Placement,
}

pub(crate) struct Cause {
    pub key: u64,
    pub reason: String,
    /// In each of its jobs, it is only the best lead.
    pub is_unsure: bool,
    /// Indices into the rows, sorted.
    pub jobs: Vec<usize>,
    /// The first of those jobs.
    pub example: Option<Report>,
}

impl Jobs {
    /// `progress` takes how many jobs have been read, and of how many. It can cancel.
    pub(crate) fn read(
        paths: &[PathBuf],
        asked: Option<&Arc<Accounts>>,
        context: &Arc<Context>,
        mut progress: impl FnMut(u64, u64) -> ControlFlow<()>,
    ) -> Self {
        let mut all = jobs_at(paths, &context.formats);
        for job in &mut all {
            job.accounts.extend(asked.cloned());
            let short = context.shorten(Path::new(&job.name)).to_string_lossy();
            if !short.is_empty() {
                job.name = short.into_owned();
            }
        }
        let mut rows: Vec<Option<Row>> = all.iter().map(|_| None).collect();
        let mut examples: FxHashMap<u64, (usize, Job)> = FxHashMap::default();
        let (mut other_files, mut complaints, mut done) = (Vec::new(), Vec::new(), 0);
        reading::read_each(&all, &context.formats, |index, log, placement| {
            complaints.extend(log.complaints);
            if log.job.ending.other_file.is_some() && !log.job.outcome.is_bad() {
                other_files.push(all[index].name.clone());
            } else if !log.paths.is_empty() {
                let row = rows[index].insert(Row::of(&all[index], &log.job, placement));
                let is_wanted = |key: &u64| match examples.get(key) {
                    Some(&(known, _)) => index < known,
                    None => examples.len() < MOST_EXAMPLES,
                };
                if let Some(key) = row.key.filter(is_wanted) {
                    examples.insert(key, (index, log.job));
                }
            }
            done += 1;
            progress(done, all.len() as u64)
        });
        let mut rows: Vec<Row> = rows.into_iter().flatten().collect();
        other_files.extend(take_data_files(&mut rows, paths));
        other_files.sort();
        complaints.sort();
        let example = |key| {
            Some(Report::new(
                examples.remove(&key)?.1.into(),
                context.clone(),
            ))
        };
        let causes = causes(&rows, example);
        Self {
            suspect_hosts: suspect_hosts(&rows, &causes),
            arrays: sets::sure_arrays(rows.iter().map(|row| &row.files)),
            rows,
            causes,
            other_files,
            complaints,
        }
    }

    /// Where no job could be read, the reason.
    pub(crate) fn why_none(&self) -> Option<String> {
        let others =
            (self.other_files.iter()).map(|name| format!("{name} is not the log of a job"));
        let problems: Vec<String> = self.complaints.iter().cloned().chain(others).collect();
        self.rows.is_empty().then(|| problems.join("\n"))
    }

    /// Like `40 jobs: 9 failed, 31 finished`.
    pub(crate) fn tally(&self) -> String {
        tally(&Vec::from_iter(self.rows.iter().map(|row| row.outcome)))
    }

    /// Like `slurm-7_[1,4-6].out`.
    pub(crate) fn names(&self, rows: &[usize]) -> Vec<String> {
        sets::names(rows.iter().map(|&row| &self.rows[row].files))
    }

    /// The number of each array among these rows, and their indices in it.
    pub(crate) fn arrays(&self, rows: &[usize]) -> impl Iterator<Item = (&str, RankSet)> {
        let arrays = sets::arrays(rows.iter().map(|&row| &self.rows[row].files));
        (arrays.into_iter()).filter(|(number, _)| self.arrays.contains(*number))
    }
}

impl Row {
    fn of(files: &JobFiles, job: &Job, placement: Placement) -> Self {
        let headline = Headline::of(job).text;
        let key =
            || (job.groups.first()).map_or_else(|| mask::hash(headline.as_bytes()), |it| it.key);
        Self {
            files: files.clone(),
            outcome: job.outcome,
            key: job.outcome.is_bad().then(key),
            is_unsure: job.outcome == Outcome::Failed
                && (job.first_cause.as_ref()).is_some_and(|it| !it.decided),
            headline,
            placement,
        }
    }
}

impl Cause {
    /// The best first. It blocks.
    pub(crate) fn issues(&self) -> Vec<Match> {
        let example = self.example.as_ref().filter(|it| !it.job.groups.is_empty());
        example.map_or_else(Vec::new, |report| report.issues(0).matches.clone())
    }
}

/// Among files that are mostly named like logs, `results.txt` is no job unless some `.txt` shows an end.
fn take_data_files(rows: &mut Vec<Row>, named: &[PathBuf]) -> Vec<String> {
    let is_log = |row: &Row| row.files.lacks_log || row.files.is_named_like_a_log();
    if 2 * rows.iter().filter(|row| is_log(row)).count() <= rows.len() {
        return Vec::new();
    }
    let extension = |row: &Row| {
        let own = Path::new(&row.files.name).extension()?;
        DATA_EXTENSIONS.split(' ').find(|it| own == *it)
    };
    let with_an_end = rows.iter().filter(|row| row.outcome != Outcome::Unknown);
    let of_logs: FxHashSet<&str> = with_an_end.filter_map(extension).collect();
    let named: FxHashSet<&PathBuf> = named.iter().collect();
    let is_data = |row: &mut Row| {
        !is_log(row)
            && extension(row).is_some_and(|it| !of_logs.contains(it))
            && !row.files.paths.iter().any(|path| named.contains(path))
    };
    let data = rows.extract_if(.., is_data);
    data.map(|row| row.files.name).collect()
}

fn causes(rows: &[Row], mut example: impl FnMut(u64) -> Option<Report>) -> Vec<Cause> {
    let mut by_key: FxHashMap<u64, Vec<usize>> = FxHashMap::default();
    for (index, row) in rows.iter().enumerate() {
        if let Some(key) = row.key {
            by_key.entry(key).or_default().push(index);
        }
    }
    let cause = |(key, jobs): (u64, Vec<usize>)| Cause {
        key,
        reason: rows[jobs[0]].headline.clone(),
        is_unsure: jobs.iter().all(|&job| rows[job].is_unsure),
        jobs,
        example: example(key),
    };
    let mut causes: Vec<Cause> = by_key.into_iter().map(cause).collect();
    causes.sort_by_key(|cause| (Reverse(cause.jobs.len()), cause.jobs[0]));
    causes
}

fn suspect_hosts(rows: &[Row], causes: &[Cause]) -> Vec<SuspectHost> {
    let known = rows.iter().flat_map(|row| row.placement.sure_hosts());
    let known: FxHashSet<&str> = known.collect();
    let placed = rows.iter().map(|row| Placed {
        hosts: row.placement.hosts(&known),
        cause: None,
        blamed: row.placement.blamed.as_deref(),
    });
    let mut placed: Vec<Placed> = placed.collect();
    for (index, cause) in causes.iter().enumerate() {
        for &job in &cause.jobs {
            placed[job].cause = Some(index);
        }
    }
    hosts::suspect_hosts(&placed)
}

fn tally(outcomes: &[Outcome]) -> String {
    let mut outcomes = outcomes.to_vec();
    outcomes.sort_unstable();
    let counts = outcomes.chunk_by(|a, b| a == b);
    let counts = counts.map(|same| format!("{} {}", same.len(), same[0].as_str()));
    let jobs = counted(outcomes.len() as u64, "job");
    format!("{jobs}: {}", counts.collect::<Vec<_>>().join(", "))
}
