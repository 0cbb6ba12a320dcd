//! What failed, in a few words: the status and the code lens.

use lsp_types::notification::Notification;
use lsp_types::{CodeLens, Command, Range, Url};
use serde::{Deserialize, Serialize};

use super::words::{group_label, joined};
use crate::lsp::command_names::Name;
use crate::lsp::logs::Analysis;
use crate::lsp::page::Page;
use crate::model::{Job, Outcome, RankSet};
use crate::survey::shortened;
use crate::text::counted;
use crate::view::{Headline, explanation};

/// A lens is one line, and the ranks and the views' links come after the reason.
const LONGEST_REASON: usize = 90;

#[derive(Serialize, Deserialize)]
pub(in crate::lsp) struct Status {
    uri: Url,
    text: String,
    detail: String,
    outcome: String,
    failures: u64,
    ranks: u64,
    behind: bool,
}

pub(in crate::lsp) enum StatusNotification {}

impl Notification for StatusNotification {
    type Params = Status;
    const METHOD: &'static str = "ranklens/status";
}

impl Status {
    /// Of the file on disk, where the editor is behind it.
    pub(in crate::lsp) fn of_log(page: &Page) -> Self {
        let on_disk = page.on_disk();
        Self::of(
            &page.uri,
            on_disk.unwrap_or(&page.analysis),
            on_disk.is_some(),
        )
    }

    pub(in crate::lsp) fn of(uri: &Url, analysis: &Analysis, behind: bool) -> Self {
        let job = &analysis.job;
        let (failures, ranks) = (distinct_failures(job), all_ranks(job).len());
        let text = match leading_group(job) {
            _ if !analysis.is_of_interest() => String::new(),
            Some(group) if job.outcome == Outcome::Failed => group_label(job, group),
            _ => headline(job),
        };
        let reason = explanation(job).into_iter();
        let count = (failures > 1).then(|| counted(failures, "distinct failure") + ".");
        let notices = job.notices.iter().take(3).cloned();
        Self {
            uri: uri.clone(),
            text,
            detail: joined("\n", reason.chain(count).chain(notices)),
            outcome: job.outcome.as_str().to_owned(),
            failures,
            ranks,
            behind,
        }
    }
}

pub(in crate::lsp) fn lenses(page: &Page) -> Vec<CodeLens> {
    let wanted = page.analysis.context.settings.code_lens && page.view().is_none();
    let analysis = other_failure_on_disk(page).unwrap_or(&page.analysis);
    if !wanted || !analysis.is_of_interest() {
        return Vec::new();
    }
    let (job, failures) = (&*analysis.job, distinct_failures(&analysis.job));
    let mut commands = Vec::new();
    if leading_group(job).is_some() {
        let count = (failures > 1).then(|| counted(failures, "distinct failure"));
        let title = joined(
            " · ",
            [headline_within(job, LONGEST_REASON)]
                .into_iter()
                .chain(count),
        );
        commands.push((Name::FirstCause, title));
    } else if job.outcome == Outcome::Stuck {
        commands.push((Name::Summary, headline_within(job, LONGEST_REASON)));
    }
    commands.push((Name::Summary, "Summary".to_owned()));
    commands.push((Name::ByRank, "By rank".to_owned()));
    let lens = |(name, title): (Name, String)| CodeLens {
        range: Range::default(),
        command: Some(Command::new(
            title,
            name.to_string(),
            Some(vec![page.uri.as_str().into()]),
        )),
        data: None,
    };
    commands.into_iter().map(lens).collect()
}

/// The file's reading, where the editor is so far behind that its copy tells another story.
pub(super) fn other_failure_on_disk(page: &Page) -> Option<&Analysis> {
    let on_disk = page.on_disk()?;
    (leading_failure(on_disk) != leading_failure(&page.analysis)).then_some(on_disk)
}

/// Unlike the headline, it stays the same while a healthy log grows.
pub(in crate::lsp) fn leading_failure(analysis: &Analysis) -> Option<String> {
    let group = leading_group(&analysis.job).filter(|_| analysis.is_of_interest());
    group.map(|group| group_label(&analysis.job, group))
}

pub(in crate::lsp) fn headline(job: &Job) -> String {
    headline_within(job, usize::MAX)
}

fn headline_within(job: &Job, longest_reason: usize) -> String {
    let Headline {
        verdict, text, who, ..
    } = Headline::of(job);
    let text = shortened(&text, longest_reason);
    joined(" · ", [format!("{verdict}: {text}"), who])
}

/// The first cause's group, or else the first that holds a failure.
pub(in crate::lsp) fn leading_group(job: &Job) -> Option<usize> {
    job.groups.iter().position(|it| !it.failures.is_empty())
}

pub(super) fn all_ranks(job: &Job) -> RankSet {
    let launched = job.launches.iter().map(|launch| &launch.ranks);
    RankSet::union(launched.chain(job.groups.iter().map(|group| &group.ranks)))
}

fn distinct_failures(job: &Job) -> u64 {
    let groups = job.groups.iter();
    groups.filter(|it| !it.failures.is_empty()).count() as u64
}
