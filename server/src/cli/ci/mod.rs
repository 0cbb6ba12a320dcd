//! `--format github` and `--format junit`.

mod github;
mod junit;

use std::path::PathBuf;

pub(super) use github::github;
pub(super) use junit::junit;

use crate::compare::{Cause, Jobs};
use crate::issues::{Confidence, Match};
use crate::model::{Job, Outcome, Role};
use crate::report::{Report, STANDARD_INPUT};
use crate::text::{Place, counted};
use crate::view::{Headline, View, who};

/// GitHub keeps no more errors of one step.
const MOST_ANNOTATIONS: usize = 10;

/// What both formats tell.
pub(super) struct Findings {
    /// The most important first.
    annotations: Vec<Annotation>,
    cases: Vec<Case>,
    /// The paths that could not be read, and why.
    complaints: Vec<String>,
}

/// One distinct failure, or how a job without one ends.
struct Annotation {
    outcome: Outcome,
    title: String,
    message: String,
    site: Option<Site>,
}

/// One job.
struct Case {
    name: String,
    outcome: Outcome,
    headline: String,
    details: String,
    site: Option<Site>,
}

/// A line of source, or else of the log.
#[derive(Clone)]
struct Site {
    path: PathBuf,
    line: u32,
}

impl Findings {
    pub(super) fn of_job(report: &Report, summary: &View, complaints: &[String]) -> Self {
        let (job, headline) = (&*report.job, Headline::of(&report.job));
        let said = with_who(&headline.text, &headline.who);
        let site = match job.first_cause {
            Some(_) => Site::of_group(report, 0),
            None => headline.place.and_then(|place| Site::in_log(job, place)),
        };
        let fix = |group| {
            (job.groups.get(group))
                .map_or_else(String::new, |_| known_fix(&report.issues(group).matches))
        };
        let first = Annotation {
            outcome: job.outcome,
            title: headline.verdict.to_owned(),
            message: said.clone() + &fix(0),
            site: site.clone(),
        };
        let others = (job.groups.iter().enumerate().skip(1))
            .filter(|(_, it)| {
                job.outcome.is_bad() && it.role == Role::Cause && !it.failures.is_empty()
            })
            .map(|(index, group)| Annotation {
                outcome: job.outcome,
                title: "Another failure".to_owned(),
                message: with_who(&group.reason, &who(job, group)) + &fix(index),
                site: Site::of_group(report, index),
            });
        let case = Case {
            name: job
                .files
                .first()
                .map(|it| it.path.clone())
                .unwrap_or_default(),
            outcome: job.outcome,
            headline: said,
            details: summary.text(),
            site,
        };
        Self {
            annotations: [first]
                .into_iter()
                .chain(others)
                .take(MOST_ANNOTATIONS)
                .collect(),
            cases: vec![case],
            complaints: complaints.to_vec(),
        }
    }

    pub(super) fn of_jobs(jobs: &Jobs) -> Self {
        let cases = jobs.rows.iter().map(|row| Case {
            name: row.files.name.clone(),
            outcome: row.outcome,
            headline: row.headline.clone(),
            details: String::new(),
            site: None,
        });
        let (mut cases, mut annotations): (Vec<Case>, _) = (cases.collect(), Vec::new());
        for cause in &jobs.causes {
            let Cause {
                reason, example, ..
            } = cause;
            let site = example.as_ref().and_then(|it| Site::of_group(it, 0));
            let fix = known_fix(&cause.issues());
            let is_source = |site: &Site| {
                example
                    .iter()
                    .flat_map(|it| &it.job.files)
                    .all(|it| site.path.as_os_str() != &*it.path)
            };
            for &job in &cause.jobs {
                cases[job].details = cases[job].headline.clone() + &fix;
                cases[job].site = site.clone().filter(is_source);
            }
            annotations.push(Annotation {
                outcome: jobs.rows[cause.jobs[0]].outcome,
                title: counted(cause.jobs.len() as u64, "job"),
                message: format!("{reason}\n{}{fix}", jobs.names(&cause.jobs).join(" ")),
                site,
            });
        }
        annotations.truncate(MOST_ANNOTATIONS);
        let has_unknown = cases.iter().any(|it| it.outcome == Outcome::Unknown);
        annotations.push(Annotation {
            outcome: if has_unknown {
                Outcome::Unknown
            } else {
                Outcome::Finished
            },
            title: "Jobs".to_owned(),
            message: jobs.tally(),
            site: None,
        });
        Self {
            annotations,
            cases,
            complaints: jobs.complaints.clone(),
        }
    }
}

fn with_who(text: &str, who: &str) -> String {
    match who {
        "" => text.to_owned(),
        who => format!("{text} · {who}"),
    }
}

/// Further lines for a message, or none.
fn known_fix(issues: &[Match]) -> String {
    let Some(issue) = issues.iter().find(|it| it.confidence == Confidence::Likely) else {
        return String::new();
    };
    let mut lines = format!("\nKnown issue: {}", issue.title);
    lines.extend(issue.url.iter().map(|url| format!("\n{url}")));
    lines.extend(issue.fix.iter().map(|fix| format!("\nFix: {}", fix.text)));
    lines
}

impl Site {
    fn of_group(report: &Report, group: usize) -> Option<Self> {
        let failure = report.job.groups.get(group)?.failures.first();
        let found = report
            .crash_site(group)
            .filter(|it| !it.ambiguous && !it.approximate);
        let source = found.and_then(|it| Some((it.path?, it.line)));
        let printed = || match &report.verdict_printers(group)[..] {
            [only] => Some((only.path.clone(), only.line)),
            _ => None,
        };
        let in_log = || Self::in_log(&report.job, report.job.failures[*failure?].reason_place());
        source
            .or_else(printed)
            .map(|(path, line)| Self { path, line })
            .or_else(in_log)
    }

    fn in_log(job: &Job, place: Place) -> Option<Self> {
        let file = (job.files.get(place.file.0 as usize)).filter(|it| it.path != STANDARD_INPUT)?;
        Some(Self {
            path: file.path.clone().into(),
            line: place.line,
        })
    }

    /// From the root of the checkout, which is how CI services name files.
    fn path_in_checkout(&self) -> String {
        let roots = ["GITHUB_WORKSPACE", "CI_PROJECT_DIR"]
            .into_iter()
            .filter_map(std::env::var_os);
        let roots = roots.map(PathBuf::from).chain(std::env::current_dir());
        let mut roots = roots.filter_map(|root| root.canonicalize().ok());
        let path = self
            .path
            .canonicalize()
            .unwrap_or_else(|_| self.path.clone());
        let relative = roots.find_map(|root| path.strip_prefix(root).ok());
        relative.unwrap_or(&path).display().to_string()
    }
}
