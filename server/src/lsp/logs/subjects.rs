//! Finds what a line of a log shows, without keeping anything for each line.

use crate::model::{Job, Stack};
use crate::text::{LineNumber, Place, Span};
use crate::view::Subject;

pub(super) struct Subjects {
    failures: SpanIndex,
    stacks: SpanIndex,
    positions: SpanIndex,
}

impl Subjects {
    pub(super) fn new(job: &Job) -> Self {
        Self {
            failures: SpanIndex::new(job.failures.iter().map(|it| &it.spans[..])),
            stacks: SpanIndex::new(job.stacks.iter().map(|it| &it.spans[..])),
            positions: SpanIndex::new(
                job.positions
                    .iter()
                    .map(|it| std::slice::from_ref(&it.span)),
            ),
        }
    }

    pub(super) fn at(&self, job: &Job, place: Place) -> Vec<Subject> {
        let stacks = self.stacks.at(place);
        let frames = stacks.iter().filter_map(|&stack| {
            let frame = frame_on(&job.stacks[stack], place.line)?;
            Some(Subject::Frame { stack, frame })
        });
        frames
            .chain(self.positions.at(place).into_iter().map(Subject::Position))
            .chain(stacks.iter().copied().map(Subject::Stack))
            .chain(self.failures.at(place).into_iter().map(Subject::Failure))
            .collect()
    }
}

fn frame_on(stack: &Stack, line: LineNumber) -> Option<usize> {
    let frames = &stack.frames;
    // Python prints the innermost frame last.
    let index = if frames.first()?.line <= frames.last()?.line {
        frames.partition_point(|frame| frame.last_line < line)
    } else {
        frames.partition_point(|frame| frame.line > line)
    };
    let frame = frames.get(index)?;
    (frame.line..=frame.last_line)
        .contains(&line)
        .then_some(index)
}

/// Spans sorted by their start. They may overlap.
struct SpanIndex(Vec<Entry>);

struct Entry {
    span: Span,
    item: usize,
    /// The furthest end of this span and all before it.
    reach: Place,
}

impl SpanIndex {
    fn new<'a>(items: impl Iterator<Item = &'a [Span]>) -> Self {
        let mut spans: Vec<(Span, usize)> = items
            .enumerate()
            .flat_map(|(item, spans)| spans.iter().map(move |&span| (span, item)))
            .collect();
        spans.sort_unstable();
        let mut reach = Place::default();
        let entries = spans.into_iter().map(|(span, item)| {
            let (file, line) = (span.file, span.last);
            reach = reach.max(Place { file, line });
            Entry { span, item, reach }
        });
        Self(entries.collect())
    }

    fn at(&self, place: Place) -> Vec<usize> {
        let start = self.0.partition_point(|entry| entry.reach < place);
        let begun = self.0[start..].iter();
        let begun = begun.take_while(|entry| entry.span.start() <= place);
        let holding = begun.filter(|entry| entry.span.contains(place));
        let mut items: Vec<usize> = holding.map(|entry| entry.item).collect();
        items.sort_unstable();
        items.dedup();
        items
    }
}
