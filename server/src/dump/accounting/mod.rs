//! How a job ended, by Slurm's accounting.

mod ask;
mod table;

use std::sync::Arc;

pub(crate) use table::Accounts;

use super::{Logs, Transcripts};
use crate::model::{Job, Outcome, Role, Signal};
use table::{Row, Run};

/// The states in which Slurm itself ended the job.
const STOPS: [&str; 7] = [
    "OUT_OF_MEMORY",
    "TIMEOUT",
    "DEADLINE",
    "NODE_FAIL",
    "BOOT_FAIL",
    "PREEMPTED",
    "REQUEUED",
];
const NOT_ENDED: [&str; 4] = ["PENDING", "RUNNING", "SUSPENDED", "RESIZING"];

pub(super) fn transcribe(
    own: &Accounts,
    shared: &[Arc<Accounts>],
    logs: &Logs<'_>,
    all: &mut Transcripts,
) {
    let tables = || [own].into_iter().chain(shared.iter().map(|it| &**it));
    all.notices
        .extend(tables().flat_map(|it| it.notices.clone()));
    if tables().all(|it| it.paths.is_empty()) {
        return;
    }
    // A table beside other logs too may tell of any of them.
    let only_job = own.jobs().next().filter(|_| own.jobs().nth(1).is_none());
    let id = logs.id().or(only_job.as_ref());
    let found = tables().find_map(|table| Some((table, table.run_of(id?)?)));
    let Some((table, run)) = found else {
        let why = match id {
            Some(id) => format!("it has no row for job {id}"),
            None if tables().all(|it| it.jobs().next().is_none()) => "it holds no job".to_owned(),
            None if logs.paths.is_empty() => {
                "it holds several jobs, which `ranklens jobs` lists".to_owned()
            }
            None => "the log does not say which of its jobs it is".to_owned(),
        };
        let paths = tables().filter_map(|table| table.paths.first());
        return paths.for_each(|path| all.leave_out(path, &why));
    };
    let (job, endings) = (&run.rows[0], endings(run, logs.job));
    if let Some(state) = NOT_ENDED.into_iter().find(|state| job.is(state)) {
        let id = &job.id;
        (all.advice).push(format!("Job {id} has not ended: sacct says {state}."));
    } else if job.is("COMPLETED") && job.step().is_none() && endings.is_empty() {
        all.exit_status = Some(0);
    }
    // Each sentence stands on the line of its row, so that editors can go there.
    let (mut text, mut line) = (String::new(), 1);
    for (row, sentence) in endings {
        text += &"\n".repeat(row.line.saturating_sub(line));
        text += &format!("sacct: {sentence}\n");
        line = row.line + 1;
    }
    all.add(&table.paths[run.file], text, logs.last_launch());
}

/// The rows that tell why the job ended, in their order, and what each says.
fn endings<'a>(run: &'a Run, log: &Job) -> Vec<(&'a Row, String)> {
    // Slurm's own step for ssh logins and the like is no part of the job.
    let rows = || run.rows.iter().filter(|row| row.step() != Some("extern"));
    let job_stop = rows().find(|row| row.step().is_none() && is_stop(row));
    let step_stop = rows().find(|row| row.step().is_some() && is_stop(row));
    // A job can wait out its time limit for a step that ran out of memory.
    let step_stop = step_stop.filter(|step| job_stop.is_none_or(|job| job.state != step.state));
    let mut endings = Vec::from_iter(job_stop.into_iter().chain(step_stop));
    if endings.is_empty() && log.outcome != Outcome::Stuck {
        let is_failed = |row: &&Row| row.is("FAILED") || signal(row).is_some_and(is_own_end);
        // A script passes on the exit code of its step, and only the step has the signal.
        let is_launch = |row: &&Row| row.step().is_some_and(|step| step != "batch");
        let failed = rows().filter(is_failed).find(is_launch);
        // Users cancel a job once they see that it has failed.
        let cancelled = rows().find(|row| row.step().is_none() && row.is("CANCELLED"));
        let cancelled =
            cancelled.filter(|_| log.failures.iter().all(|it| it.role == Role::Consequence));
        endings.extend(failed.or(cancelled).or_else(|| rows().find(is_failed)));
    }
    endings.sort_by_key(|row| row.line);
    let with_sentence = |row| (row, sentence(row, run));
    endings.into_iter().map(with_sentence).collect()
}

fn is_stop(row: &Row) -> bool {
    STOPS.iter().any(|state| row.is(state))
}

fn signal(row: &Row) -> Option<Signal> {
    Signal::parse(&row.signal.to_string())
}

fn is_own_end(signal: Signal) -> bool {
    signal.is_crash() || signal == Signal::ABORT
}

/// Like `job 7 ended as NODE_FAIL on n02 after 01:02:03`.
fn sentence(row: &Row, run: &Run) -> String {
    let what = row.step().map_or("job", |_| "step");
    let mut words = format!("{what} {} ended as {}", row.id, row.state);
    let is_one_node = !row.nodes.contains([',', '[', ' ']);
    let node = match &*row.failed_node {
        "" if is_one_node && (row.is("NODE_FAIL") || row.is("BOOT_FAIL")) => &*row.nodes,
        node => node,
    };
    if !node.is_empty() {
        words += &format!(" on {node}");
    }
    // Out of memory is `0:125`, which is no signal.
    match signal(row) {
        _ if is_stop(row) => {}
        Some(signal) => words += &format!(" with {}", signal.name()),
        None if row.exit_code > 0 => words += &format!(" with exit code {}", row.exit_code),
        None => {}
    }
    if !row.elapsed.is_empty() {
        words += &format!(" after {}", row.elapsed);
    }
    if row.is("OUT_OF_MEMORY") {
        words += &memory(run);
    }
    words
}

/// Like `; task 3 on n02 was seen at 3.9 GB, and the job asked for 4G`.
fn memory(run: &Run) -> String {
    let peaks = run.rows.iter().filter_map(|row| {
        let bytes = bytes_in(&row.peak_memory).filter(|&bytes| bytes > 0)?;
        Some((row.is("OUT_OF_MEMORY"), bytes, row))
    });
    let peak = (peaks.max_by_key(|peak| (peak.0, peak.1))).map(|(_, bytes, row)| {
        let task = match (&*row.peak_task, &*row.peak_node) {
            ("", _) | (_, "") => "a task".to_owned(),
            (task, node) => format!("task {task} on {node}"),
        };
        match bytes >> 20 {
            megabytes @ ..1024 => format!("{task} was seen at {megabytes} MB"),
            megabytes => format!("{task} was seen at {:.1} GB", megabytes as f64 / 1024.0),
        }
    });
    let asked = Some(&run.rows[0].memory_asked).filter(|it| !it.is_empty() && !it.starts_with('0'));
    let asked = asked.map(|memory| format!("the job asked for {memory}"));
    match Vec::from_iter(peak.into_iter().chain(asked)).join(", and ") {
        facts if facts.is_empty() => facts,
        facts => format!("; {facts}"),
    }
}

/// From `4093812K` or `3.90G`.
fn bytes_in(size: &str) -> Option<u64> {
    let number = size.trim_end_matches(char::is_alphabetic);
    let unit = &size[number.len()..];
    let power = ["", "K", "M", "G", "T"].iter().position(|it| *it == unit)?;
    Some((number.parse::<f64>().ok()? * 1024_f64.powi(power as i32)) as u64)
}
