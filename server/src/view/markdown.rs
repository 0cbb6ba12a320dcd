//! The summary as a bug report. All text from logs and issues stands in code, where it has no effect.

use super::{Extent, Line, Subject, printable, summary, who};
use crate::issues::Match;
use crate::model::{Group, Job};
use crate::report::Report;

pub(crate) fn markdown(report: &Report) -> String {
    let view = summary(report, Extent::BugReport);
    let parts: Vec<_> = view
        .sections
        .iter()
        .filter(|section| section.depth == 0)
        .collect();
    let headline = &view.lines[..parts.first().map_or(view.lines.len(), |part| part.first)];
    let mut blocks = vec![
        match report.job.groups.first() {
            Some(group) => format!("# {}", code(&titled(&report.job, group))),
            None => "# Bug report".to_owned(),
        },
        "<!-- Read this before you send it: it holds host names, paths, source and lines of your log. -->".to_owned(),
        fence(headline),
    ];
    for part in parts {
        blocks.push(format!("## {}", code(&part.title)));
        blocks.push(fence(&view.lines[part.first + 1..=part.last]));
        if let Some(Subject::Group(group)) = view.lines[part.first].subject {
            let links: Vec<String> = report
                .issues(group)
                .matches
                .iter()
                .filter_map(link)
                .collect();
            blocks.extend((!links.is_empty()).then(|| links.join("\n")));
        }
    }
    blocks.push("## How to reproduce it".to_owned());
    blocks.push(
        "<!-- The command, the versions of the program and its libraries, and the machine. -->"
            .to_owned(),
    );
    blocks.join("\n\n") + "\n"
}

fn titled(job: &Job, group: &Group) -> String {
    match who(job, group) {
        who if who.is_empty() => group.reason.clone(),
        who => format!("{} · {who}", group.reason),
    }
}

/// `None` for a note that has no address, which the report's reader could not open.
fn link(issue: &Match) -> Option<String> {
    let address = url::Url::parse(issue.url.as_ref()?).ok()?;
    let address = address.as_str().replace('\\', "%5C");
    let confidence = issue.confidence.as_str();
    Some(format!(
        "- Known issue, {confidence}: [{}](<{address}>)",
        code(&issue.title)
    ))
}

pub(crate) fn code(text: &str) -> String {
    let text = printable(text);
    let ticks = "`".repeat(most_ticks(&text) + 1);
    let space = if ticks.len() > 1 || text.is_empty() {
        " "
    } else {
        ""
    };
    format!("{ticks}{space}{text}{space}{ticks}")
}

fn fence(lines: &[Line]) -> String {
    let texts = || lines.iter().map(|line| line.text.as_str());
    let margin = texts()
        .filter_map(|text| text.find(|character| character != ' '))
        .min();
    let texts: Vec<&str> = texts()
        .map(|text| text.get(margin.unwrap_or(0)..).unwrap_or_default())
        .collect();
    let body = texts.join("\n");
    let ticks = "`".repeat(most_ticks(&body).max(2) + 1);
    format!("{ticks}text\n{}\n{ticks}", body.trim_end())
}

pub(crate) fn most_ticks(text: &str) -> usize {
    text.split(|character| character != '`')
        .map(str::len)
        .max()
        .unwrap_or(0)
}
