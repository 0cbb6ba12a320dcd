//! The statements that printed a first cause, and the last lines of a job that fell silent.

use super::{DEEPER, Extent, INDENT, Summary};
use crate::source::Printer;
use crate::view::words::cut;
use crate::view::{Line, Style, Subject};

const MOST_CANDIDATES: usize = 3;
const LONGEST_QUOTE: usize = 400;

impl Summary<'_> {
    /// Shows only lines whose statement is found.
    pub(super) fn last_words(&mut self) {
        let all = self.report.last_words();
        for (words, printers) in all.iter().zip(self.report.printers_of_last_words(&all)) {
            if printers.is_empty() {
                continue;
            }
            let title = match words.ranks.is_empty() {
                true => "Where the job got to".to_owned(),
                false => format!("Where {} got to", words.ranks.in_words()),
            };
            let place = words.line.place;
            self.view.gap();
            let heading = Line::default().styled(Style::Heading, title).at(place);
            let section = self.view.begin(0, heading);
            let line = Line::indented(INDENT)
                .styled(Style::Quiet, format!("{} | ", place.line))
                .plain(cut(words.line.text.trim(), self.limit(LONGEST_QUOTE)));
            self.view.push(line);
            self.printed_by(&printers);
            self.view.end(section);
        }
    }

    pub(super) fn printed_by(&mut self, printers: &[Printer]) {
        let Some(first) = printers.first() else {
            return;
        };
        self.view.gap();
        if printers.len() > 1 {
            return self.candidates(printers);
        }
        let heading = Line::indented(INDENT).styled(Style::Heading, "Printed by ");
        let section = self.view.begin(1, self.link(heading, first));
        // A bug report leaves the machine.
        if self.extent != Extent::BugReport
            || self.report.context.locator.is_own_source(&first.path)
        {
            self.code(&first.path, &first.lines, Some(first.line));
            for (expression, value) in &first.values {
                let line = Line::indented(DEEPER).plain(format!("{expression} = {value}"));
                self.view.push(line);
            }
        }
        self.view.end(section);
    }

    fn candidates(&mut self, printers: &[Printer]) {
        let title = format!("Printed by one of {} statements", printers.len());
        let heading = Line::indented(INDENT).styled(Style::Heading, title);
        let section = self.view.begin(1, heading);
        let shown = self.limit(MOST_CANDIDATES).min(printers.len());
        for printer in &printers[..shown] {
            self.view.push(self.link(Line::indented(DEEPER), printer));
        }
        self.left_out(DEEPER, printers.len() - shown, "other");
        self.view.end(section);
    }

    fn link(&self, start: Line, printer: &Printer) -> Line {
        let (path, line) = (printer.path.clone(), printer.line);
        let text = format!("{}:{line}", self.path_in_words(&path));
        start
            .styled(Style::Link, text)
            .about(Subject::Source { path, line })
    }
}
