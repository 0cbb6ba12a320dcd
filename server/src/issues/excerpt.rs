//! The lines of a log that matching needs and a `Job` does not keep, from a second reading.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use regex::RegexSet;

use super::cues::compiled_pattern;
use crate::model::{Failure, Job};
use crate::text::{FileId, LineNumber, Place};
use crate::writer::{LogicalLine, Sink};

/// A script says at its start which launcher and modules it uses.
const FIRST_LINES: LineNumber = 100;
/// How many lines before and after a failure count as near it.
const NEAR: LineNumber = 30;
const MOST_GROUPS: usize = 20;
const MOST_SPANS: usize = 8;
const MOST_LINES_OF_A_SPAN: LineNumber = 200;
const MOST_BYTES_OF_A_LINE: usize = 2000;
/// Getting further would cost as much as the first reading. Such a failure goes by its messages.
const FURTHEST_LINE: LineNumber = 100_000;

#[derive(Default)]
pub(crate) struct Excerpt {
    wanted: BTreeMap<FileId, Vec<RangeInclusive<LineNumber>>>,
    lines: BTreeMap<Place, String>,
    patterns: RegexSet,
    /// By pattern, the last line of the log that it matches.
    matched: BTreeMap<usize, (Place, String)>,
}

impl Excerpt {
    /// An empty one, to be filled as a `Sink`.
    pub(super) fn new(job: &Job, patterns: impl Iterator<Item = String>) -> Self {
        let mut wanted = BTreeMap::from([(FileId(0), vec![1..=FIRST_LINES])]);
        let groups = job.groups.iter().take(MOST_GROUPS);
        let failures = groups.filter_map(|group| job.failures.get(*group.failures.first()?));
        for span in failures.flat_map(|failure| failure.spans.iter().take(MOST_SPANS)) {
            let ranges = wanted.entry(span.file).or_insert(vec![1..=FIRST_LINES]);
            if span.first <= FURTHEST_LINE {
                let last = span.last.min(span.first + MOST_LINES_OF_A_SPAN);
                ranges.push(span.first.saturating_sub(NEAR)..=last + NEAR);
            }
        }
        let patterns = patterns.filter(|pattern| compiled_pattern(pattern).is_some());
        Self {
            wanted,
            patterns: RegexSet::new(patterns).unwrap_or_default(),
            ..Self::default()
        }
    }

    /// How many lines of a file it has to see.
    pub(crate) fn reach(&self, file: FileId) -> LineNumber {
        if !self.patterns.is_empty() {
            return LineNumber::MAX;
        }
        let ranges = self.wanted.get(&file).into_iter().flatten();
        ranges.map(|range| *range.end()).max().unwrap_or(0)
    }

    /// The first lines of the first file and of the failure's.
    pub(super) fn openings(&self, failure: &Failure) -> impl Iterator<Item = &str> {
        let files = [FileId(0), failure.place.file].into_iter();
        let lines = files.flat_map(|file| self.between(file, 1..=FIRST_LINES));
        lines.map(|(_, text)| text)
    }

    /// A failure's own lines, and those near them.
    pub(super) fn around(&self, failure: &Failure) -> BTreeMap<Place, &str> {
        let spans = failure.spans.iter().take(MOST_SPANS);
        let lines = spans.flat_map(|span| {
            let near = span.first.saturating_sub(NEAR)..=span.last.saturating_add(NEAR);
            self.between(span.file, near)
        });
        lines.collect()
    }

    /// Each pattern that matches a line of the log, with that line.
    pub(super) fn matched(&self) -> impl Iterator<Item = (&str, Place, &str)> {
        self.matched.iter().map(|(&pattern, (place, text))| {
            (self.patterns.patterns()[pattern].as_str(), *place, &**text)
        })
    }

    fn between(
        &self,
        file: FileId,
        lines: RangeInclusive<LineNumber>,
    ) -> impl Iterator<Item = (Place, &str)> {
        let place = |&line| Place { file, line };
        let found = self.lines.range(place(lines.start())..=place(lines.end()));
        found.map(|(&place, text)| (place, text.as_str()))
    }
}

impl Sink for Excerpt {
    fn line(&mut self, line: LogicalLine<'_>) {
        let Some(piece) = line.pieces.first() else {
            return;
        };
        let place = Place {
            file: line.file,
            line: piece.line,
        };
        let mut ranges = self.wanted.get(&place.file).into_iter().flatten();
        if ranges.any(|range| range.contains(&place.line)) {
            let start = &line.text[..line.text.len().min(MOST_BYTES_OF_A_LINE)];
            // Several ranks can have torn one line.
            let kept = self.lines.entry(place).or_default();
            kept.extend((!kept.is_empty()).then_some(' '));
            kept.push_str(&String::from_utf8_lossy(start));
        }
        if self.patterns.is_empty() {
            return;
        }
        let text = String::from_utf8_lossy(line.text);
        if self.patterns.is_match(&text) {
            for pattern in self.patterns.matches(&text) {
                self.matched.insert(pattern, (place, text.to_string()));
            }
        }
    }
}
