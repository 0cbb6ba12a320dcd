//! The table of jobs.

use super::{Cause, Jobs};
use crate::issues::Confidence;
use crate::model::Outcome;
use crate::text::counted;
use crate::view::{Extent, Line, Style, Subject, View, wrap};

const WIDTH: usize = 100;
const INDENT: usize = 3;
/// What a brief table shows.
const MOST_CAUSES: usize = 20;
const MOST_NAMES: usize = 8;
/// Longer names do not widen their column.
const WIDEST_NAME: usize = 48;

/// [`Extent::All`] adds a row for each job. It blocks while known issues are looked up.
pub(crate) fn jobs_view(jobs: &Jobs, extent: Extent) -> View {
    let limit = |brief| {
        if extent == Extent::All {
            usize::MAX
        } else {
            brief
        }
    };
    let mut table = Table {
        jobs,
        view: View::default(),
        most_names: limit(MOST_NAMES),
    };
    table.headline();
    for (number, cause) in (1..).zip(&jobs.causes).take(limit(MOST_CAUSES)) {
        table.cause(number, cause);
    }
    if let left @ 1.. = jobs.causes.len().saturating_sub(limit(MOST_CAUSES)) {
        let text = format!(
            "… {}, which `--all` shows",
            counted(left as u64, "rarer reason")
        );
        table.view.gap();
        table.view.push(Line::default().styled(Style::Quiet, text));
    }
    table.unknown(extent);
    table.hosts();
    table.all_bad();
    table.left_out();
    if extent == Extent::All {
        table.rows();
    }
    table.view
}

struct Table<'a> {
    jobs: &'a Jobs,
    view: View,
    most_names: usize,
}

impl Table<'_> {
    fn headline(&mut self) {
        let reasons = match self.jobs.causes.len() {
            0 => String::new(),
            count => counted(count as u64, "distinct reason"),
        };
        let line = Line::default().styled(Style::Heading, self.jobs.tally());
        self.view.push(line.fact(Style::Cause, reasons));
    }

    fn section(&mut self, heading: Line, body: Vec<Line>) {
        if !body.is_empty() {
            self.view.gap();
            let section = self.view.begin(0, heading);
            body.into_iter().for_each(|line| self.view.push(line));
            self.view.end(section);
        }
    }

    fn cause(&mut self, number: usize, cause: &Cause) {
        let is_stuck = |&row: &usize| self.jobs.rows[row].outcome == Outcome::Stuck;
        let kind = match cause.jobs.iter().all(is_stuck) {
            true => "stuck",
            false if cause.is_unsure => "best lead",
            false => "",
        };
        let varies = (cause.jobs.iter()).any(|&row| self.jobs.rows[row].headline != cause.reason);
        let heading = Line::default()
            .styled(Style::Heading, format!("{number}. "))
            .styled(Style::Cause, &cause.reason)
            .fact(Style::Ranks, counted(cause.jobs.len() as u64, "job"))
            .fact(Style::Quiet, kind)
            .fact(
                Style::Quiet,
                if varies {
                    "the values differ from job to job"
                } else {
                    ""
                },
            )
            .about(self.subject(cause.jobs[0]));
        let mut body = self.members(&cause.jobs);
        if let Some(issue) = cause.issues().first() {
            let start = Line::indented(INDENT);
            let label = format!("Known issue, {}: ", issue.confidence.as_str());
            body.push(
                start
                    .clone()
                    .styled(Style::Caution, label)
                    .plain(&issue.title),
            );
            body.extend((issue.url.iter()).map(|url| start.clone().styled(Style::Link, url)));
            // The fix of a look-alike would mislead, with no room here to say how they differ.
            if let Some(fix) =
                (issue.fix.as_ref()).filter(|_| issue.confidence == Confidence::Likely)
            {
                let lines = wrap(&format!("Fix: {}", fix.text), WIDTH - INDENT);
                body.extend(lines.iter().map(|text| start.clone().plain(text)));
            }
        }
        self.section(heading, body);
    }

    fn unknown(&mut self, extent: Extent) {
        let rows = self.rows_where(|outcome| outcome == Outcome::Unknown);
        let heading = Line::default()
            .styled(Style::Heading, "No failure message and no normal end")
            .fact(Style::Ranks, counted(rows.len() as u64, "job"));
        let mut body = self.members(&rows);
        let can_be_asked = |&row: &usize| {
            let files = &self.jobs.rows[row].files;
            files.id.as_ref().is_some_and(|id| !id.is_date()) && files.accounts.is_empty()
        };
        // An editor shows the whole table, and has no flags.
        if extent == Extent::Brief && rows.iter().any(can_be_asked) {
            let advice = "Under Slurm, `--sacct` tells how they ended.";
            body.push(Line::indented(INDENT).styled(Style::Quiet, advice));
        }
        self.section(heading, body);
    }

    fn hosts(&mut self) {
        let suspects = &self.jobs.suspect_hosts;
        let lines = suspects.iter().map(|it| {
            let jobs = counted(it.jobs as u64, "job");
            let host = Line::indented(INDENT).styled(Style::Cause, &it.host);
            host.plain(format!(": {} of its {jobs} failed", it.failed))
        });
        let names = Vec::from_iter(suspects.iter().map(|it| it.host.as_str())).join(",");
        let exclude = Line::indented(INDENT).plain(format!("--exclude={names}"));
        let body = lines.chain((!suspects.is_empty()).then_some(exclude));
        let heading = "Hosts on which failures gather beyond chance";
        self.section(
            Line::default().styled(Style::Heading, heading),
            body.collect(),
        );
    }

    fn all_bad(&mut self) {
        if self.jobs.causes.len() > 1 {
            let heading = Line::default().styled(Style::Heading, "All that failed or are stuck");
            self.section(heading, self.arrays(&self.rows_where(Outcome::is_bad)));
        }
    }

    fn left_out(&mut self) {
        let heading = |title| Line::default().styled(Style::Caution, title);
        self.section(heading("Not read"), self.list(&self.jobs.complaints));
        self.section(
            heading("Not logs of jobs"),
            self.list(&self.jobs.other_files),
        );
    }

    /// The worst first.
    fn rows(&mut self) {
        let rows = &self.jobs.rows;
        let widths = rows.iter().map(|row| row.files.name.chars().count());
        let width = widths.max().unwrap_or(0).min(WIDEST_NAME);
        let mut order: Vec<usize> = (0..rows.len()).collect();
        order.sort_by_key(|&row| rows[row].outcome);
        let line = |index: usize| {
            let row = &rows[index];
            let style = if row.outcome.is_bad() {
                Style::Cause
            } else {
                Style::Quiet
            };
            Line::indented(INDENT)
                .styled(style, format!("{:10}", row.outcome.as_str()))
                .plain(format!("{:width$}  {}", row.files.name, row.headline))
                .about(self.subject(index))
        };
        let body = order.into_iter().map(line).collect();
        self.section(Line::default().styled(Style::Heading, "Every job"), body);
    }

    fn members(&self, rows: &[usize]) -> Vec<Line> {
        [self.list(&self.jobs.names(rows)), self.arrays(rows)].concat()
    }

    fn arrays(&self, rows: &[usize]) -> Vec<Line> {
        let line = |(array, indices)| {
            let label = Line::indented(INDENT).styled(Style::Quiet, format!("Array {array}: "));
            label.plain(format!("--array={indices}"))
        };
        self.jobs.arrays(rows).map(line).collect()
    }

    fn list(&self, names: &[String]) -> Vec<Line> {
        let shown = names.iter().take(self.most_names);
        let left = names.len().saturating_sub(self.most_names);
        let more = Line::indented(INDENT).styled(Style::Quiet, format!("… {left} more"));
        (shown.map(|name| Line::indented(INDENT).plain(name)))
            .chain((left > 0).then_some(more))
            .collect()
    }

    fn rows_where(&self, fits: impl Fn(Outcome) -> bool) -> Vec<usize> {
        let rows = &self.jobs.rows;
        (0..rows.len())
            .filter(|&it| fits(rows[it].outcome))
            .collect()
    }

    fn subject(&self, row: usize) -> Subject {
        Subject::Job(self.jobs.rows[row].files.paths.as_slice().into())
    }
}
