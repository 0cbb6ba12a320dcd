//! `ranklens issues search`: asks trackers about a log's first cause.

use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use clap::ValueHint;

use crate::cli::Surroundings;
use crate::cli::terminal::{Colour, Output};
use crate::issues::{Inquiry, Progress, Sought};
use crate::report::{Context, Reading, Report};
use crate::view::{self, Extent, Subject};
use crate::writer::Discard;

#[derive(Debug, clap::Args)]
pub(crate) struct Arguments {
    /// A log, a folder of per-rank logs, or `-` for standard input; several read as one job
    #[arg(value_name = "PATH", required = true, value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// Search only this one; repeatable [default: the git remote, and the projects that the log shows]
    #[arg(long = "tracker", value_name = "TRACKER")]
    trackers: Vec<String>,
    /// Send the queries without asking
    #[arg(long, short)]
    yes: bool,
    /// Print the queries, and send nothing
    #[arg(long)]
    dry_run: bool,
}

/// Gives what could not be read or searched.
pub(super) fn run(
    arguments: &Arguments,
    progress: &mut dyn FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Vec<String>> {
    let here = Surroundings::here()?;
    let context = Arc::new(Context::for_command(here.settings, &here.folder, &[]));
    let mut reading = Reading::new(&arguments.paths, context.formats.clone());
    while reading.step(&mut Discard) {}
    let log = reading.finish(&mut Discard);
    let mut problems = log.complaints.clone();
    if log.paths.is_empty() && !problems.is_empty() {
        return Ok(problems);
    }

    let report = Report::of_log(log, context);
    let sought = Sought {
        job: &report.job,
        group: None,
        symbols: &|stack, frame| report.symbols(stack, frame),
        excerpt: report.excerpt(),
    };
    let issues = &report.context.issues;
    let inquiries = issues.plan_search(&sought, &arguments.trackers)?;
    show_queries(&inquiries)?;
    if arguments.dry_run || !(arguments.yes || confirm()?) {
        writeln!(io::stdout(), "Nothing was sent.")?;
        return Ok(problems);
    }
    let outcomes = inquiries.iter().map(|it| issues.send_search(it, progress));
    let (found, failed): (Vec<_>, Vec<_>) = outcomes.partition(Result::is_ok);
    problems.extend(failed.into_iter().filter_map(Result::err));
    if !found.is_empty() {
        show_matches(found.into_iter().flatten(), &report, sought.group()?)?;
    }
    problems.extend(issues.problems());
    Ok(problems)
}

fn show_queries(inquiries: &[Inquiry]) -> io::Result<()> {
    inquiries.iter().try_for_each(|inquiry| {
        let (tracker, query, link) = (inquiry.tracker(), &inquiry.query, inquiry.link());
        writeln!(io::stdout(), "Search {tracker} for {query}\n  {link}")
    })
}

fn confirm() -> Result<bool> {
    ensure!(
        io::stdin().is_terminal(),
        "nothing was sent, since there is no terminal to ask on; add --yes to send these queries"
    );
    write!(io::stderr(), "Send? [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(&*answer.trim().to_lowercase(), "y" | "yes"))
}

/// The issues as `triage` shows them from now on.
fn show_matches(
    mut summaries: impl Iterator<Item = String>,
    report: &Report,
    group: usize,
) -> Result<()> {
    let summary = view::summary(report, Extent::Brief);
    let mut lines = summary.lines.iter().filter(
        |line| matches!(line.subject, Some(Subject::Issue { group: its, .. }) if its == group),
    );
    let heading = match report.issues(group).matches.is_empty() {
        true => "No known issue matches this failure.",
        false => "Known issues of this failure:",
    };
    Output::with(Colour::default(), |output| {
        summaries.try_for_each(|summary| writeln!(output.bytes, "{summary}"))?;
        writeln!(output.bytes, "\n{heading}")?;
        lines.try_for_each(|line| output.line(line))
    })
}
