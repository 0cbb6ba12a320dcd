//! `ranklens jobs`.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::bail;
use clap::ValueHint;

use super::ci::{self, Findings};
use super::lookup::Lookup;
use super::terminal::{self, Colour, Output, Progress};
use super::{Format, HAS_FAILURE, TROUBLE, json};
use crate::compare::{Jobs, ask_sacct, jobs_view};
use crate::model::Outcome;
use crate::view::Extent;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Logs, or folders of them; a job's `.out` and `.err`, and its per-rank files, stay together
    #[arg(value_name = "PATH", required = true, value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// Print JSON
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// What to print
    #[arg(long, default_value = "text")]
    format: Format,
    /// Leave nothing out: every reason, and a row for each job
    #[arg(long)]
    all: bool,
    /// Exit with status 1 if a job failed or is stuck
    #[arg(long)]
    check: bool,
    /// Exit with status 1 unless every log shows that its job finished
    #[arg(long)]
    check_finished: bool,
    /// Ask Slurm's accounting, in one call, how the jobs ended
    #[arg(long)]
    sacct: bool,
    #[command(flatten)]
    lookup: Lookup,
    #[command(flatten)]
    colour: Colour,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let context = Arc::new(arguments.lookup.context()?);
    let ask = || ask_sacct(&arguments.paths, &context.formats);
    let asked = arguments.sacct.then(ask).transpose()?;
    let mut progress = Progress::new();
    let jobs = Jobs::read(&arguments.paths, asked.as_ref(), &context, |done, total| {
        progress.show_jobs(done, total);
        ControlFlow::Continue(())
    });
    drop(progress);
    if let Some(problem) = jobs.why_none() {
        bail!(problem);
    }
    jobs.complaints.iter().for_each(terminal::complain);
    let trouble = (!jobs.complaints.is_empty()).then_some(ExitCode::from(TROUBLE));

    let view = || {
        jobs_view(
            &jobs,
            if arguments.all {
                Extent::All
            } else {
                Extent::Brief
            },
        )
    };
    let format = arguments.format.or_json(arguments.json);
    Output::with(arguments.colour, |output| match format {
        Format::Text => view().lines.iter().try_for_each(|line| output.line(line)),
        Format::Json => json::write_jobs(&jobs, &mut output.bytes),
        Format::Github => ci::github(&Findings::of_jobs(&jobs), &view(), &mut output.bytes),
        Format::Junit => ci::junit(&Findings::of_jobs(&jobs), &mut output.bytes),
    })?;
    context
        .issues
        .problems()
        .iter()
        .for_each(terminal::complain);

    let fails_check = jobs.rows.iter().any(|row| {
        (arguments.check && row.outcome.is_bad())
            || (arguments.check_finished && row.outcome != Outcome::Finished)
    });
    Ok(trouble.unwrap_or(if fails_check {
        HAS_FAILURE.into()
    } else {
        ExitCode::SUCCESS
    }))
}
