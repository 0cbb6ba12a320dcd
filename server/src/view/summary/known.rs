//! Known issues in the summary.

use super::{DEEPER, DETAILED_GROUPS, Extent, INDENT, Summary};
use crate::issues::{Confidence, Match};
use crate::model::Role;
use crate::view::words::{example_of, who};
use crate::view::{Line, Style, Subject};

impl Summary<'_> {
    pub(super) fn known_issues(&mut self, group: usize) {
        let known = self.report.issues(group);
        let matters = self.job.groups[group].role != Role::Consequence;
        let upstream = known
            .upstream
            .as_ref()
            .filter(|&tracker| matters && self.said.insert(tracker.clone()));
        let search = known.search.as_ref().filter(|_| matters);
        if known.matches.is_empty() && search.is_none() && upstream.is_none() {
            return;
        }
        let title = match known.matches.len() {
            0 => "No known issue",
            1 => "Known issue",
            _ => "Known issues",
        };
        self.view.gap();
        let section = self
            .view
            .begin(1, Line::indented(INDENT).styled(Style::Heading, title));
        for (index, issue) in known.matches.iter().enumerate() {
            self.issue(issue, Some(Subject::Issue { group, index }));
        }
        if let Some(search) = search {
            let start = Line::indented(DEEPER).styled(Style::Quiet, "Search: ");
            self.view.push(start.styled(Style::Link, &search.url));
        }
        if let Some(tracker) = upstream {
            let hint = format!("`ranklens issues sync {tracker}` may find one.");
            self.view
                .push(Line::indented(DEEPER).styled(Style::Quiet, hint));
        }
        self.view.end(section);
    }

    /// The notes whose pattern is in a log that has no failure to show them with.
    pub(super) fn issues_of_log(&mut self) {
        let matches = self.report.issues_without_failure();
        if matches.is_empty() || self.extent == Extent::BugReport {
            return;
        }
        self.view.gap();
        let heading = Line::default().styled(Style::Heading, "Known from a line of this log");
        let section = self.view.begin(0, heading);
        for issue in &matches {
            self.issue(issue, None);
        }
        self.view.end(section);
    }

    /// The call tree stands for these groups' stacks, but not for their issues.
    pub(super) fn issues_of_dumps(&mut self, groups: &[usize]) {
        if self.extent == Extent::BugReport {
            return;
        }
        for &index in groups.iter().take(self.limit(DETAILED_GROUPS)) {
            if self.report.issues(index).matches.is_empty() {
                continue;
            }
            let group = &self.job.groups[index];
            let mut heading = Line::default()
                .styled(Style::Heading, &group.title)
                .fact(Style::Ranks, who(self.job, group))
                .about(Subject::Group(index));
            heading.place = example_of(self.job, group).map(|(_, place)| place);
            self.view.gap();
            let section = self.view.begin(0, heading);
            self.known_issues(index);
            self.view.end(section);
        }
    }

    fn issue(&mut self, issue: &Match, subject: Option<Subject>) {
        let style = match issue.confidence {
            Confidence::Likely => Style::Caution,
            Confidence::Related => Style::Quiet,
        };
        let mut origin = issue.tracker.clone();
        origin.extend(issue.number.map(|number| format!("#{number}")));
        origin.extend(issue.state.map(|state| format!(", {}", state.as_str())));
        let title = Line::indented(DEEPER)
            .styled(style, issue.confidence.as_str())
            .plain(format!(": {}", issue.title))
            .fact(Style::Quiet, origin);
        let is_new = self.said.insert(title.text.clone());
        let mut title = title.fact(Style::Quiet, if is_new { "" } else { "as above" });
        title.subject.clone_from(&subject);
        self.view.push(title);
        if !is_new {
            return;
        }

        let mut start = Line::indented(DEEPER + 2);
        start.subject = subject;
        let note = issue.note.as_deref().map(|path| self.path_in_words(path));
        if let Some(address) = issue
            .comment_url
            .as_ref()
            .or(issue.url.as_ref())
            .or(note.as_ref())
        {
            self.view.push(start.clone().styled(Style::Link, address));
        }
        for (label, phrases) in [("Shares", &issue.shared), ("Differs", &issue.differs)] {
            if !phrases.is_empty() {
                self.prose(
                    &start,
                    Some(Style::Quiet),
                    &format!("{label}: {}", phrases.join("; ")),
                );
            }
        }
        if let Some(fix) = &issue.fix {
            self.prose(&start, None, &format!("Fix: {}", fix.text));
        }
    }
}
