//! One group in the summary: what was said, the last lines and the source.

use std::path::Path;

use super::stack::{path_end, short_name};
use super::{DEEPER, Extent, INDENT, Summary};
use crate::model::{Failure, Group, Role};
use crate::source::{Location, SourceLine};
use crate::text::counted;
use crate::view::words::{cut, example_of, file_name, process_of, telling_messages};
use crate::view::{Line, Style, Subject};

const LONGEST_QUOTE: usize = 400;
const MOST_MESSAGES: usize = 3;
const SOURCE_CONTEXT: u32 = 2;

impl Summary<'_> {
    pub(super) fn group(&mut self, index: usize) {
        let job = self.job;
        let group = &job.groups[index];
        // A consequence is read only to rule it out.
        let matters = group.role != Role::Consequence;
        if let Some(&failure) = group.failures.first() {
            self.messages(failure);
        }
        self.witness(group);
        if let Some(&failure) = group.failures.first().filter(|_| matters) {
            self.last_lines(&job.failures[failure]);
        }
        self.main_stack(group);
        let printers = self.report.verdict_printers(index);
        self.printed_by(&printers);
        let is_shown = |site: &Location| printers.iter().any(|it| it.is_at(site));
        let site = matters.then(|| self.report.crash_site(index)).flatten();
        if let Some(location) = site.filter(|site| !is_shown(site)) {
            self.source(&location);
            if let Some(note) = self.report.note_on_position(index) {
                self.prose(
                    &Line::indented(DEEPER),
                    Some(Style::Caution),
                    &format!("Note: {note}"),
                );
            }
        }
        if matters || self.extent == Extent::All {
            self.further_stacks(group);
        }
        if self.extent != Extent::BugReport {
            self.known_issues(index);
        }
    }

    fn messages(&mut self, index: usize) {
        let messages = telling_messages(&self.job.failures[index]);
        for (number, message) in messages.take(self.limit(MOST_MESSAGES)) {
            let line = Line::indented(INDENT)
                .plain(cut(message.text.trim(), self.limit(LONGEST_QUOTE)))
                .at(message.place);
            self.view
                .push(match self.report.position_in(index, number) {
                    Some(position) => self.with_position(line, position),
                    None => line.about(Subject::Failure(index)),
                });
        }
    }

    /// Adds the place in the source that a message names, unless its words hold it.
    fn with_position(&self, line: Line, index: usize) -> Line {
        let position = &self.job.positions[index];
        let line = line.about(Subject::Position(index));
        let printed = |file: &str| format!("{file}:{}", position.file_line);
        if line.text.contains(&printed(file_name(&position.file))) {
            return line;
        }
        match self.report.position(index).found().next() {
            Some(location) => self.location(line.styled(Style::Quiet, " · "), location),
            None if line.text.ends_with(&position.file) => line.plain(printed("")),
            None => line.fact(Style::Quiet, printed(&path_end(&position.file))),
        }
    }

    /// Whose output stands for the group, like `line 120 · rank 1 · pid 20817 on n11 · SIGSEGV`.
    fn witness(&mut self, group: &Group) {
        let Some((owner, place)) = example_of(self.job, group) else {
            return;
        };
        let failure = group.failures.first().map(|&it| &self.job.failures[it]);
        let is_named = group.ranks.is_empty() && group.count <= 1;
        let rank = owner.rank.filter(|_| group.count > 1);
        let signal = failure
            .and_then(|it| it.signal)
            .filter(|it| !group.title.contains(it));
        let hearsay = failure.is_some_and(|it| it.hearsay);
        let facts = [
            rank.map(|rank| format!("rank {rank}")),
            (!is_named).then(|| process_of(owner)),
            signal.map(str::to_owned),
            (group.times > group.count)
                .then(|| format!("printed {}", counted(group.times, "time"))),
            hearsay.then(|| "reported by the launcher or scheduler only".to_owned()),
        ];
        let start = Line::indented(INDENT).styled(Style::Quiet, self.place_in_words(place));
        let line = facts
            .into_iter()
            .flatten()
            .fold(start, |line, fact| line.fact(Style::Quiet, fact));
        self.view.push(line);
    }

    fn last_lines(&mut self, failure: &Failure) {
        let quotes = failure
            .last_lines
            .iter()
            .filter(|quote| !quote.text.trim().is_empty());
        let Some(last) = quotes.clone().next_back() else {
            return;
        };
        if !self.said.insert(format!("{:?}{}", last.place, last.text)) {
            return;
        }
        let title = match failure.last_lines_are_shared {
            true => "Last lines before it, from any process",
            false => "Last lines before it",
        };
        let width = last.place.line.to_string().len();
        self.view.gap();
        let heading = Line::indented(INDENT).styled(Style::Heading, title);
        let section = self.view.begin(1, heading);
        for quote in quotes {
            let line = Line::indented(DEEPER)
                .styled(Style::Quiet, format!("{:>width$} | ", quote.place.line))
                .plain(cut(quote.text.trim_end(), self.limit(LONGEST_QUOTE)));
            self.view.push(line.at(quote.place));
        }
        self.view.end(section);
    }

    fn source(&mut self, location: &Location) {
        let locator = &self.report.context.locator;
        let lines = locator.excerpt(location, SOURCE_CONTEXT);
        let (Some(path), false) = (&location.path, lines.is_empty()) else {
            return;
        };
        // A bug report leaves the machine.
        if self.extent == Extent::BugReport && !locator.is_own_source(path) {
            return;
        }
        let heading = Line::indented(INDENT).styled(Style::Heading, "Source ");
        let heading = self
            .location(heading, location)
            .fact(
                Style::Quiet,
                short_name(location.function.as_deref().unwrap_or_default()),
            )
            .about(Subject::Source {
                path: path.clone(),
                line: location.line,
            });
        self.view.gap();
        let section = self.view.begin(1, heading);
        // An arrow would claim a line that is not known.
        self.code(
            path,
            &lines,
            (!location.approximate).then_some(location.line),
        );
        if let Some(note) = &location.contradiction
            && self.extent != Extent::BugReport
            && self.said.insert(note.clone())
        {
            self.prose(
                &Line::indented(DEEPER),
                Some(Style::Quiet),
                &format!("Note: {note}"),
            );
        }
        self.view.end(section);
    }

    /// Lines of source, with an arrow at the marked one.
    pub(super) fn code(&mut self, path: &Path, lines: &[SourceLine], marked: Option<u32>) {
        let width = lines.last().map_or(0, |it| it.number.to_string().len());
        let texts = lines
            .iter()
            .map(|line| line.text.trim_end().replace('\t', "    "));
        let texts: Vec<String> = texts.collect();
        let margin = |text: &String| text.find(|character| character != ' ');
        let margin = texts.iter().filter_map(margin).min().unwrap_or(0);
        for (line, text) in lines.iter().zip(&texts) {
            let text = format!(" {}", text.get(margin..).unwrap_or_default());
            let gutter = format!("{:>width$} |", line.number);
            let shown = if Some(line.number) == marked {
                let arrow = Line::indented(INDENT).styled(Style::Cause, "> ");
                arrow
                    .styled(Style::Quiet, gutter)
                    .styled(Style::Heading, text.trim_end())
            } else {
                Line::indented(DEEPER)
                    .styled(Style::Quiet, gutter)
                    .plain(text.trim_end())
            };
            self.view.push(shown.about(Subject::Source {
                path: path.to_owned(),
                line: line.number,
            }));
        }
    }
}
