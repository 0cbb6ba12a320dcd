//! `ranklens triage`.

mod reading;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::ValueHint;

use super::ci::{self, Findings};
use super::lookup::Lookup;
use super::terminal::{self, Colour, Output};
use super::{Format, HAS_FAILURE, complain_of, json};
use crate::compare::{ask_sacct, differences_view};
use crate::model::Outcome;
use crate::report::Report;
use crate::view::{self, Extent, View};
pub(super) use reading::Besides;
use reading::Request;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A log, a dump, a job's folder, or `-` for standard input; several read as one job
    #[arg(value_name = "PATH", required = true, value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// What to print
    #[arg(long, default_value = "text", conflicts_with_all = ["json", "markdown"])]
    format: Format,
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
    /// Ask Slurm's accounting how the job ended
    #[arg(long)]
    sacct: bool,
    /// A run that worked, to tell what differs from it; repeatable
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath, conflicts_with = "markdown")]
    good: Vec<PathBuf>,
    #[command(flatten)]
    lookup: Lookup,
    #[command(flatten)]
    colour: Colour,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let context = Arc::new(arguments.lookup.context()?);
    let ask = || ask_sacct(&arguments.paths, &context.formats);
    let request = Request {
        asked: arguments.sacct.then(ask).transpose()?,
        paths: &arguments.paths,
        good: &arguments.good,
        exit_status: arguments.exit_status,
        formats: &context.formats,
    };
    let (log, besides) = request.read()?;
    let trouble = complain_of(&log);
    if let Some(status) = trouble.filter(|_| log.paths.is_empty()) {
        return Ok(status);
    }

    let complaints = log.complaints.clone();
    let report = Report::of_log(log, context);
    let extent = if arguments.all {
        Extent::All
    } else {
        Extent::Brief
    };
    let format = arguments.format.or_json(arguments.json);
    let text = || text(&report, &besides, extent);
    let findings = |text: &View| Findings::of_job(&report, text, &complaints);
    Output::with(arguments.colour, |output| match format {
        _ if arguments.markdown => output.bytes.write_all(view::markdown(&report).as_bytes()),
        Format::Text => text().lines.iter().try_for_each(|line| output.line(line)),
        Format::Json => json::write(&report, &besides, extent, &mut output.bytes),
        Format::Github => {
            let text = text();
            ci::github(&findings(&text), &text, &mut output.bytes)
        }
        Format::Junit => ci::junit(&findings(&text()), &mut output.bytes),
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

/// The summary, under the tally of separate jobs and with the differences from good runs.
fn text(report: &Report, besides: &Besides, extent: Extent) -> View {
    let mut summary = view::summary(report, extent);
    if let Some(comparison) = &besides.comparison {
        summary.insert(differences_view(&report.job, comparison));
    }
    let Some(separate) = &besides.separate else {
        return summary;
    };
    let mut view = separate.view();
    view.insert(summary);
    view
}
