//! Finds the failure, stack, frame or position that a writer's line belongs to.

use rustc_hash::FxHashMap;

use super::parts::Identity;
use crate::model::{Job, Owner};
use crate::text::{Place, Span};
use crate::view::Subject;
use crate::writer::LogicalLine;

/// By owner as well as by place: one line of the log can hold the frames of several ranks.
pub(super) struct Subjects<'a>(FxHashMap<(Identity<'a>, Place), Subject>);

impl<'a> Subjects<'a> {
    /// Only for the owners that are `wanted`.
    pub(super) fn new(job: &'a Job, wanted: impl Fn(Identity<'a>) -> bool) -> Self {
        let mut subjects = FxHashMap::default();
        // The narrower subjects come later, and so replace the wider ones.
        let mut mark = |owner: &'a Owner, spans: &[Span], subject: Subject| {
            let identity = Identity::of(owner);
            for span in spans.iter().take_while(|_| wanted(identity)) {
                let places = (span.first..=span.last).map(|line| Place {
                    file: span.file,
                    line,
                });
                subjects.extend(places.map(|place| ((identity, place), subject.clone())));
            }
        };
        for (index, failure) in job.failures.iter().enumerate() {
            mark(&failure.owner, &failure.spans, Subject::Failure(index));
        }
        for (index, position) in job.positions.iter().enumerate() {
            let owner = &job.failures[position.failure].owner;
            mark(owner, &[position.span], Subject::Position(index));
        }
        for (index, stack) in job
            .stacks
            .iter()
            .enumerate()
            .filter(|(_, it)| wanted(Identity::of(&it.owner)))
        {
            mark(&stack.owner, &stack.spans, Subject::Stack(index));
            let file = stack
                .spans
                .first()
                .map(|span| span.file)
                .unwrap_or_default();
            for (frame, printed) in stack.frames.iter().enumerate() {
                let lines = [printed.line, printed.last_line].map(|line| Span {
                    file,
                    first: line,
                    last: line,
                });
                mark(
                    &stack.owner,
                    &lines,
                    Subject::Frame {
                        stack: index,
                        frame,
                    },
                );
            }
        }
        Self(subjects)
    }

    /// What a line shows, and where: at the piece that holds its frame or position, else at its first.
    pub(super) fn of(&self, owner: &'a Owner, line: &LogicalLine<'_>) -> (Place, Option<Subject>) {
        let mut pieces = line.pieces.iter().map(|piece| {
            let place = Place {
                file: line.file,
                line: piece.line,
            };
            (place, self.0.get(&(Identity::of(owner), place)))
        });
        let narrow = pieces
            .clone()
            .rfind(|(_, it)| matches!(it, Some(Subject::Frame { .. } | Subject::Position(_))));
        let (place, subject) = narrow.or_else(|| pieces.next()).unwrap_or_default();
        (place, subject.cloned())
    }
}
