//! What a request sees: one version of a log or a view, with the analysis that belongs to it.

use std::ops::Range;
use std::sync::Arc;

use lsp_types::{Position, Url};

use super::buffer::Buffer;
use super::logs::{Analysis, Origin, Revision};
use crate::model::{Job, Owner};
use crate::text::{FileId, Place};
use crate::view::{Line, Subject, View};

/// Its lines count from 0.
pub(super) struct Page {
    pub uri: Url,
    pub buffer: Buffer,
    pub analysis: Arc<Analysis>,
    pub kind: Kind,
}

pub(super) enum Kind {
    /// With the reading of its file, if the editor is behind that.
    Log(Option<Arc<Analysis>>),
    Summary(Arc<View>),
    ByRank(Arc<View>),
    Excerpt(Arc<View>),
}

impl Page {
    pub(super) fn of_log(revision: &Revision, analysis: Arc<Analysis>) -> Self {
        Self {
            uri: revision.uri.clone(),
            buffer: revision.buffer.clone(),
            analysis,
            kind: Kind::Log(revision.lag.on_disk()),
        }
    }

    /// The editor's text that was read, unless a file was.
    pub(super) fn of_analysis(analysis: &Arc<Analysis>) -> Option<Self> {
        let Origin::Editor { uri, buffer } = &analysis.origin else {
            return None;
        };
        Some(Self {
            uri: uri.clone(),
            buffer: buffer.clone(),
            analysis: analysis.clone(),
            kind: Kind::Log(None),
        })
    }

    pub(super) fn job(&self) -> &Job {
        &self.analysis.job
    }

    pub(super) fn view(&self) -> Option<&View> {
        match &self.kind {
            Kind::Log(_) => None,
            Kind::Summary(view) | Kind::ByRank(view) | Kind::Excerpt(view) => Some(view),
        }
    }

    /// The reading of an open log's file, if the editor is behind it.
    pub(super) fn on_disk(&self) -> Option<&Analysis> {
        match &self.kind {
            Kind::Log(on_disk) => on_disk.as_deref(),
            _ => None,
        }
    }

    pub(super) fn is_summary(&self) -> bool {
        matches!(self.kind, Kind::Summary(_))
    }

    /// Whether its lines are whole ones of one writer, and not the log's own.
    pub(super) fn is_mended(&self) -> bool {
        matches!(self.kind, Kind::Summary(_) | Kind::ByRank(_))
    }

    pub(super) fn view_line(&self, line: u32) -> Option<&Line> {
        self.view()?.lines.get(line as usize)
    }

    /// The line of the log that a line is, shows or speaks of.
    pub(super) fn place(&self, line: u32) -> Option<Place> {
        match self.kind {
            Kind::Log(_) => Some(Place {
                file: FileId(0),
                line: line.checked_add(1)?,
            }),
            _ => self.view_line(line)?.place,
        }
    }

    /// What a line shows, the most specific first.
    pub(super) fn subjects(&self, line: u32) -> Vec<Subject> {
        let subjects = match self.is_mended() {
            true => self
                .view_line(line)
                .map(|it| Vec::from_iter(it.subject.clone())),
            false => self.place(line).map(|place| self.analysis.subjects(place)),
        };
        subjects.unwrap_or_default()
    }

    /// What these lines show, each with its line.
    pub(super) fn subjects_of(&self, lines: Range<u32>) -> impl Iterator<Item = (u32, Subject)> {
        lines.flat_map(|line| self.subjects(line).into_iter().map(move |it| (line, it)))
    }

    /// What a line shows, but on a torn line what the writer under the cursor printed comes first.
    pub(super) fn subjects_at(&self, position: Position) -> Vec<Subject> {
        let mut subjects = self.subjects(position.line);
        let writer = self.writer_at(position);
        if writer.is_some() && self.analysis.writers.pieces(position.line).count() > 1 {
            subjects.sort_by_key(|subject| owner_of(self.job(), subject) != writer);
        }
        subjects
    }

    /// Who wrote the text under the cursor, in a log.
    pub(super) fn writer_at(&self, position: Position) -> Option<&Owner> {
        if self.view().is_some() {
            return None;
        }
        let column = self.buffer.byte_column(position);
        let mut pieces = self.analysis.writers.pieces(position.line);
        let (_, writer) = pieces.find(|(bytes, _)| column < bytes.end)?;
        self.job().owner(writer)
    }
}

/// Whose failure or stack it is.
pub(super) fn owner_of<'a>(job: &'a Job, subject: &Subject) -> Option<&'a Owner> {
    match *subject {
        Subject::Stack(stack) | Subject::Frame { stack, .. } => Some(&job.stacks[stack].owner),
        _ => Some(&job.failures[failure_of(job, subject)?].owner),
    }
}

/// The failure to which it belongs; for a group, the one that the group shows.
pub(super) fn failure_of(job: &Job, subject: &Subject) -> Option<usize> {
    match *subject {
        Subject::Failure(failure) => Some(failure),
        Subject::Stack(stack) | Subject::Frame { stack, .. } => job.stacks[stack].failure,
        Subject::Position(position) => Some(job.positions[position].failure),
        _ => job.groups[subject.group(job)?].failures.first().copied(),
    }
}

/// The protocol's number for a line of an open log.
pub(super) fn line_of(place: Place) -> u32 {
    place.line.saturating_sub(1)
}
