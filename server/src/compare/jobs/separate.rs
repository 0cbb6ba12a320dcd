//! `triage` on logs that turn out to be separate jobs: each is read alone, so that none hides another.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::listing::jobs_at;
use super::names::JobFiles;
use super::reading::read_each;
use crate::dump::Accounts;
use crate::format::Formats;
use crate::model::{Failure, Job, Outcome, Rank, Role};
use crate::report::Log;
use crate::text::{FileId, Span};
use crate::view::{Line, Style, View};

const HINT: &str =
    "`ranklens jobs` lists them by reason. Here each was read alone, and counts as a launch.";

/// The program and the scheduler may each give one, in files of their own.
const MOST_REASONS_OF_A_JOB: usize = 2;

pub(crate) struct SeparateJobs {
    pub count: usize,
    /// Like `40 jobs: 9 failed, 31 finished`.
    tally: String,
}

impl SeparateJobs {
    pub(crate) fn view(&self) -> View {
        let mut view = View::default();
        let verdict = Line::default().styled(Style::Heading, "These look like separate jobs. ");
        view.push(verdict.plain(&self.tally));
        view.push(Line::default().plain(HINT));
        view
    }
}

/// The jobs as launches of one log, if their names number them or their ends do not fit one job.
///
/// `read_as_one` is called where the names do not decide. Its log is returned unless they are separate.
pub(crate) fn read_if_separate(
    paths: &[PathBuf],
    asked: Option<&Arc<Accounts>>,
    formats: &Arc<Formats>,
    read_as_one: impl FnOnce() -> Log,
    mut progress: impl FnMut(u64, u64),
) -> (Log, Option<SeparateJobs>) {
    let is_on_disk = |path: &PathBuf| path.is_file() || path.is_dir();
    if !paths.iter().all(is_on_disk) || matches!(paths, [path] if path.is_file()) {
        return (read_as_one(), None);
    }
    let mut jobs = jobs_at(paths, formats);
    (jobs.iter_mut()).for_each(|job| job.accounts.extend(asked.cloned()));
    // Dumps that no log claims say nothing of how many jobs there are.
    let (with_log, without) = jobs.split_at(jobs.partition_point(|job| !job.lacks_log));
    let as_one = match (!are_numbered(with_log)).then(read_as_one) {
        Some(log) if with_log.len() < 2 => return (log, None),
        as_one => as_one,
    };
    let mut read = |jobs: &[JobFiles]| {
        let mut logs = Vec::new();
        read_each(jobs, formats, |index, log, _| {
            logs.push((index, log));
            progress(logs.len() as u64, jobs.len() as u64);
            ControlFlow::Continue(())
        });
        logs.sort_by_key(|&(index, _)| index);
        Vec::from_iter(logs.into_iter().map(|(_, log)| log))
    };
    let mut logs = read(with_log);
    let hides_a_failure =
        |one: &Log| !one.job.outcome.is_bad() && logs.iter().any(|it| it.job.outcome.is_bad());
    let are_separate =
        |one: &Log| hides_a_failure(one) || has_rank_that_dies_twice(&logs) || end_apart(&logs);
    if let Some(log) = as_one.filter(|it| !are_separate(it)) {
        return (log, None);
    }
    logs.extend(read(without));
    let is_job = |log: &&Log| !log.paths.is_empty() && log.job.ending.other_file.is_none();
    let outcomes = Vec::from_iter(logs.iter().filter(is_job).map(|log| log.job.outcome));
    let separate = SeparateJobs {
        count: outcomes.len(),
        tally: super::tally(&outcomes),
    };
    (side_by_side(logs), Some(separate))
}

fn are_numbered(jobs: &[JobFiles]) -> bool {
    let ids = jobs.iter().filter_map(|job| job.id.as_ref());
    let ids: FxHashSet<_> = ids.map(|id| (&id.job, id.index)).collect();
    ids.len() > 1 && 2 * ids.len() >= jobs.len()
}

/// In one job, a failure takes the other ranks with it.
fn end_apart(logs: &[Log]) -> bool {
    let jobs = || logs.iter().map(|log| &log.job);
    let finished = jobs().filter(|job| job.outcome == Outcome::Finished);
    let causes = jobs().filter(|job| job.outcome.is_bad());
    let causes =
        causes.filter_map(|job| Some((job, &job.failures[job.first_cause.as_ref()?.failure])));
    let causes: Vec<_> = causes.collect();
    // Files of one job repeat its reason, or at least name ranks.
    let own = causes
        .iter()
        .filter(|(_, it)| it.role == Role::Cause && it.ranks.is_empty());
    let reasons: FxHashSet<u64> = own.map(|(job, it)| job.groups[it.group].key).collect();
    (finished.count() > 1 && !causes.is_empty()) || reasons.len() > MOST_REASONS_OF_A_JOB
}

/// A rank's own file and its launcher's may both tell of its end, and then they agree.
fn has_rank_that_dies_twice(logs: &[Log]) -> bool {
    let mut ends: FxHashMap<Rank, Vec<&Failure>> = FxHashMap::default();
    let causes = logs
        .iter()
        .map(|log| &log.job)
        .filter(|it| it.outcome.is_bad());
    let mut causes =
        causes.filter_map(|job| Some(&job.failures[job.first_cause.as_ref()?.failure]));
    causes.any(|failure| {
        let Some(rank) = failure.ranks.only() else {
            return false;
        };
        let earlier = ends.entry(rank).or_default();
        let is_another = earlier.iter().any(|other| {
            let signals = other.signal.zip(failure.signal);
            other.hearsay == failure.hearsay || signals.is_some_and(|(one, other)| one != other)
        });
        earlier.push(failure);
        is_another
    })
}

/// The first job with the worst outcome gives the verdict.
fn side_by_side(logs: Vec<Log>) -> Log {
    let order = |&index: &usize| {
        let job = &logs[index].job;
        (
            logs[index].paths.is_empty(),
            job.ending.other_file.is_some(),
            job.outcome,
        )
    };
    let worst = (0..logs.len()).min_by_key(order);
    let (mut all, mut paths, mut complaints) = (Job::default(), Vec::new(), Vec::new());
    for (index, log) in logs.into_iter().enumerate() {
        let mut job = log.job;
        renumber(&mut job, &all);
        if Some(index) == worst {
            (all.outcome, all.first_cause, all.suspects) =
                (job.outcome, job.first_cause, job.suspects);
            (all.ending, all.hang, all.advice) = (job.ending, job.hang, job.advice);
        }
        all.files.extend(job.files);
        all.launches.extend(job.launches);
        all.failures.extend(job.failures);
        all.stacks.extend(job.stacks);
        all.positions.extend(job.positions);
        all.groups.extend(job.groups);
        all.notices.extend(job.notices);
        all.owners.extend(job.owners);
        paths.extend(log.paths);
        complaints.extend(log.complaints);
    }
    sort_groups(&mut all);
    Log {
        job: all,
        paths,
        complaints,
        piped: Default::default(),
    }
}

/// Moves a job's indices to where its lists will stand after those of `before`.
fn renumber(job: &mut Job, before: &Job) {
    let (failures, stacks, launches) = (
        before.failures.len(),
        before.stacks.len(),
        before.launches.len(),
    );
    let file = |file: &mut FileId| file.0 += before.files.len() as u32;
    let spans = |spans: &mut [Span]| spans.iter_mut().for_each(|span| file(&mut span.file));
    let shift = |indices: &mut [usize], by: usize| indices.iter_mut().for_each(|it| *it += by);
    for launch in &mut job.launches {
        file(&mut launch.start.file);
        shift(launch.first_cause.as_mut_slice(), failures);
    }
    let transcripts = job.files.iter_mut().filter_map(|it| it.transcript.as_mut());
    (transcripts.filter_map(|it| it.launch.as_mut())).for_each(|start| file(&mut start.file));
    for failure in &mut job.failures {
        file(&mut failure.place.file);
        spans(&mut failure.spans);
        shift(&mut failure.stacks, stacks);
        failure.owner.launch += launches;
        (failure.messages.iter_mut()).for_each(|it| file(&mut it.place.file));
        (failure.last_lines.iter_mut()).for_each(|it| file(&mut it.place.file));
    }
    for stack in &mut job.stacks {
        spans(&mut stack.spans);
        shift(stack.failure.as_mut_slice(), failures);
        stack.owner.launch += launches;
        // A job has no more shapes than stacks.
        stack.shape += stacks;
    }
    for position in &mut job.positions {
        file(&mut position.span.file);
        position.failure += failures;
    }
    for group in &mut job.groups {
        shift(&mut group.failures, failures);
        shift(&mut group.stacks, stacks);
    }
    job.owners.iter_mut().for_each(|it| it.launch += launches);
    job.first_cause
        .iter_mut()
        .for_each(|it| it.failure += failures);
    shift(&mut job.suspects, failures);
    if let Some(hang) = &mut job.hang {
        hang.calls.iter_mut().for_each(|it| it.stack += stacks);
        hang.parties.iter_mut().for_each(|it| it.stack += stacks);
        let said = hang.operations.iter_mut().chain(&mut hang.last_lines);
        said.for_each(|it| file(&mut it.line.place.file));
    }
    let quotes = job
        .ending
        .last_line
        .iter_mut()
        .chain(&mut job.ending.normal_end);
    quotes.for_each(|quote| file(&mut quote.place.file));
}

/// The first cause leads, and each distinct reason comes before any is repeated.
fn sort_groups(job: &mut Job) {
    let first = job.first_cause.as_ref().map(|cause| cause.failure);
    let mut groups = std::mem::take(&mut job.groups);
    groups.sort_by_key(|group| first.is_none() || group.failures.first() != first.as_ref());
    let mut seen = FxHashSet::default();
    let order = groups.into_iter().enumerate().map(|(index, group)| {
        let is_minor = index > 0 && (group.failures.is_empty() || group.role == Role::Consequence);
        ((is_minor, !seen.insert(group.key)), group)
    });
    let mut groups: Vec<_> = order.collect();
    groups.sort_by_key(|&(order, _)| order);
    for (index, (_, group)) in groups.into_iter().enumerate() {
        (group.failures.iter()).for_each(|&it| job.failures[it].group = index);
        (group.stacks.iter()).for_each(|&it| job.stacks[it].group = index);
        job.groups.push(group);
    }
}
