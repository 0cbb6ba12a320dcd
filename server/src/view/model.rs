//! What a view is made of.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::printable;
use crate::model::Job;
use crate::text::Place;

/// Text without control characters, and what each line of it stands for.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct View {
    pub lines: Vec<Line>,
    /// The folds and the outline: properly nested, and sorted by first line.
    pub sections: Vec<Section>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Line {
    pub text: String,
    /// The line of the log that it shows or speaks of.
    pub place: Option<Place>,
    pub subject: Option<Subject>,
    /// Byte ranges of `text`, in order.
    pub styles: Vec<(Range<usize>, Style)>,
}

/// What a line shows. Indices point into the job's lists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Subject {
    Group(usize),
    Failure(usize),
    Stack(usize),
    Frame {
        stack: usize,
        frame: usize,
    },
    Position(usize),
    /// A line of a source file, from 1.
    Source {
        path: PathBuf,
        line: u32,
    },
    /// One of `Report::issues(group).matches`.
    Issue {
        group: usize,
        index: usize,
    },
    /// Another job, by its files.
    Job(Arc<[PathBuf]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    Heading,
    Cause,
    Ranks,
    /// A function of the application.
    Function,
    /// A source position or an address on the web.
    Link,
    Caution,
    Quiet,
}

/// A run of a view's lines, which count from 0. Both ends are included, and may be equal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Section {
    pub title: String,
    pub first: usize,
    pub last: usize,
    /// 0 where no other section holds it.
    pub depth: usize,
}

impl View {
    pub(crate) fn text(&self) -> String {
        self.lines
            .iter()
            .flat_map(|line| [&line.text, "\n"])
            .collect()
    }

    pub(crate) fn push(&mut self, line: Line) {
        self.lines.push(line);
    }

    /// Adds another view, set apart, before the first section.
    pub(crate) fn insert(&mut self, other: View) {
        let at = self
            .sections
            .first()
            .map_or(self.lines.len(), |it| it.first);
        let (lines, sections) = (self.lines.split_off(at), std::mem::take(&mut self.sections));
        for (lines, sections, start) in [(other.lines, other.sections, 0), (lines, sections, at)] {
            if !lines.is_empty() {
                self.gap();
            }
            let moved = |line: usize| line - start + self.lines.len();
            let sections = sections.into_iter().map(|it| Section {
                first: moved(it.first),
                last: moved(it.last),
                ..it
            });
            self.sections.extend(sections);
            self.lines.extend(lines);
        }
    }

    /// Sets the next line apart.
    pub(crate) fn gap(&mut self) {
        if self.lines.last().is_some_and(|line| !line.text.is_empty()) {
            self.push(Line::default());
        }
    }

    /// Adds a heading, and returns what [`Self::end`] takes.
    pub(crate) fn begin(&mut self, depth: usize, heading: Line) -> usize {
        self.sections.push(Section {
            title: heading.text.trim_matches([' ', '=']).to_owned(),
            first: self.lines.len(),
            last: self.lines.len(),
            depth,
        });
        self.push(heading);
        self.sections.len() - 1
    }

    /// Ends a section. Its lines that stand for nothing of their own take after its heading.
    pub(crate) fn end(&mut self, section: usize) {
        let section = &mut self.sections[section];
        section.last = self.lines.len() - 1;
        if let [heading, body @ ..] = &mut self.lines[section.first..] {
            for line in body.iter_mut().filter(|line| line.place.is_none()) {
                line.place = heading.place;
                line.subject = line.subject.take().or_else(|| heading.subject.clone());
            }
        }
    }
}

impl Line {
    pub(crate) fn indented(columns: usize) -> Self {
        Self {
            text: " ".repeat(columns),
            ..Self::default()
        }
    }

    pub(crate) fn plain(mut self, text: impl AsRef<str>) -> Self {
        self.text += &printable(text.as_ref());
        self
    }

    pub(crate) fn styled(self, style: Style, text: impl AsRef<str>) -> Self {
        let start = self.text.len();
        let mut line = self.plain(text);
        if line.text.len() > start {
            line.styles.push((start..line.text.len(), style));
        }
        line
    }

    /// Adds one more fact to a heading, unless it is empty.
    pub(crate) fn fact(self, style: Style, text: impl AsRef<str>) -> Self {
        match text.as_ref() {
            "" => self,
            text => self.styled(Style::Quiet, " · ").styled(style, text),
        }
    }

    pub(crate) fn at(mut self, place: Place) -> Self {
        self.place = Some(place);
        self
    }

    pub(crate) fn about(mut self, subject: Subject) -> Self {
        self.subject = Some(subject);
        self
    }
}

impl Subject {
    pub(crate) fn group(&self, job: &Job) -> Option<usize> {
        match *self {
            Self::Group(group) | Self::Issue { group, .. } => Some(group),
            Self::Failure(failure) => Some(job.failures.get(failure)?.group),
            Self::Stack(stack) | Self::Frame { stack, .. } => Some(job.stacks.get(stack)?.group),
            Self::Position(position) => {
                Self::Failure(job.positions.get(position)?.failure).group(job)
            }
            Self::Source { .. } | Self::Job(_) => None,
        }
    }
}
