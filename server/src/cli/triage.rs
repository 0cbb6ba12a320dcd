//! `ranklens triage`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::ValueHint;

use super::terminal::{self, Colour, Output, Progress};
use super::{Surroundings, complain_of, json};
use crate::model::Outcome;
use crate::report::{Context, Reading, Report};
use crate::view::{self, Extent};
use crate::writer::Discard;

const HAS_FAILURE: u8 = 1;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A log, a folder of per-rank logs, or `-` for standard input; several read as one job
    #[arg(value_name = "PATH", required = true, value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print a draft of a bug report
    #[arg(long, conflicts_with_all = ["json", "all"])]
    markdown: bool,
    /// Leave nothing out: every distinct failure and frame, and in JSON every failure and stack
    #[arg(long)]
    all: bool,
    /// Exit with status 1 if the log holds a failure, or the job is stuck
    #[arg(long)]
    check: bool,
    /// Exit with status 1 unless the log shows that the job finished
    #[arg(long)]
    check_finished: bool,
    /// The job's exit status, where you know it
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    exit_status: Option<i64>,
    /// Look for source here, and not in the current folder; repeatable
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    source_root: Vec<PathBuf>,
    /// Look for the job's programs and libraries here first; repeatable
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    binary_dir: Vec<PathBuf>,
    /// Look for separate debug files here; repeatable
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    debug_dir: Vec<PathBuf>,
    /// Leave out the built-in known issues
    #[arg(long)]
    no_catalogue: bool,
    #[command(flatten)]
    colour: Colour,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let context = Arc::new(arguments.context()?);
    let mut reading = Reading::new(&arguments.paths, context.formats.clone());
    if let Some(status) = arguments.exit_status {
        reading.set_exit_status(status);
    }
    let mut progress = Progress::new();
    while reading.step(&mut Discard) {
        progress.show(&reading);
    }
    let log = reading.finish(&mut Discard);
    drop(progress);
    let trouble = complain_of(&log);
    if let Some(status) = trouble.filter(|_| log.paths.is_empty()) {
        return Ok(status);
    }

    let report = Report::new(Arc::new(log.job), context);
    let extent = if arguments.all {
        Extent::All
    } else {
        Extent::Brief
    };
    Output::with(arguments.colour, |output| {
        if arguments.json {
            json::write(&report, extent, &mut output.bytes)
        } else if arguments.markdown {
            output.bytes.write_all(view::markdown(&report).as_bytes())
        } else {
            view::summary(&report, extent)
                .lines
                .iter()
                .try_for_each(|line| output.line(line))
        }
    })?;
    report
        .context
        .issues
        .problems()
        .iter()
        .for_each(terminal::complain);

    let outcome = report.job.outcome;
    let fails_check = (arguments.check && (outcome.is_bad() || !report.job.failures.is_empty()))
        || (arguments.check_finished && outcome != Outcome::Finished);
    // The process is about to end, and freeing a big job piece by piece takes a while.
    std::mem::forget(report);
    Ok(trouble.unwrap_or(if fails_check {
        HAS_FAILURE.into()
    } else {
        ExitCode::SUCCESS
    }))
}

impl Arguments {
    fn context(&self) -> anyhow::Result<Context> {
        let mut here = Surroundings::here()?;
        let folders = |flag: &str, named: &[PathBuf]| {
            let checked = named.iter().map(|folder| {
                if !folder.is_dir() {
                    terminal::complain(&format!("{flag} {}: no such folder", folder.display()));
                }
                here.folder.join(folder).components().collect()
            });
            checked.collect::<Vec<PathBuf>>()
        };
        let source_roots = folders("--source-root", &self.source_root);
        here.settings
            .binary_dirs
            .splice(..0, folders("--binary-dir", &self.binary_dir));
        here.settings
            .debug_dirs
            .splice(..0, folders("--debug-dir", &self.debug_dir));
        here.settings.catalogue &= !self.no_catalogue;
        Ok(here.context(&source_roots))
    }
}
