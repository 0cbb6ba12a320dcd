//! Ways through a log: to the source, to the same frame elsewhere, to a failure, along a stack.

use std::cmp::Reverse;

use lsp_types::{Location, Position, Range};
use serde::Serialize;

use super::words::{failure_label, frame_label, stack_label};
use super::{passage, quotes};
use crate::lsp::page::{Page, failure_of};
use crate::lsp::places::{LogPlaces, in_source, sources, start_of};
use crate::lsp::progress::Task;
use crate::model::{Failure, Job, Stack, StackFrame};
use crate::report::Report;
use crate::source::{self, Printer, Scope};
use crate::text::{FileId, Place};
use crate::view::Subject;

const MOST_REFERENCES: usize = 100_000;
const MOST_FRAMES: usize = 1_000;

/// The source lines of what a line shows, or else, in a log, of the line itself. The best is first.
pub(in crate::lsp) fn definitions(
    page: &Page,
    report: &Report,
    position: Position,
    task: &Task,
) -> Vec<Location> {
    let subjects = page.subjects_at(position);
    let mut found: Vec<Location> = Vec::new();
    for location in subjects.iter().flat_map(|subject| sources(report, subject)) {
        if !found.contains(&location) {
            found.push(location);
        }
    }
    if let Some(&Subject::Issue { group, index }) = subjects.first() {
        let issues = report.issues(group);
        let note = issues.matches.get(index).and_then(|it| it.note.as_ref());
        found.extend(note.and_then(|note| in_source(note, 1)));
    }
    let is_position = matches!(subjects.first(), Some(Subject::Position(_)));
    if is_position && found.len() > 1 && page.view().is_none() {
        // The line's words can tell files of one name apart.
        let told = printers(page, report, position, task).into_iter();
        let told = told.filter_map(|it| in_source(&it.path, it.line));
        let told: Vec<Location> = told.filter(|it| found.contains(it)).collect();
        return if told.is_empty() { found } else { told };
    }
    if !found.is_empty() || page.view().is_some() || is_frame(&subjects) {
        return found;
    }
    let open = |it: &source::Location| in_source(it.path.as_ref()?, it.line);
    // An unresolved position, like a frame, is in code that is not here.
    let group = subjects.iter().find_map(|it| it.group(page.job()));
    let group = group.filter(|_| !is_position);
    let crash_site = || open(&report.crash_site(group?)?);
    if group.is_some_and(|group| !page.job().groups[group].stacks.is_empty()) {
        let named = report.named_by(&passage::at(page, position).line, FileId(0));
        found = named.iter().filter_map(open).collect();
        if found.is_empty() {
            found.extend(crash_site());
        }
    }
    if found.is_empty() {
        let printers = printers(page, report, position, task);
        found.extend(
            printers
                .iter()
                .filter_map(|it| in_source(&it.path, it.line)),
        );
    }
    if found.is_empty() {
        found.extend(crash_site());
    }
    found
}

/// Where a line that shows no frame comes from. The first call reads all source, as a step of `task`.
pub(in crate::lsp) fn printers(
    page: &Page,
    report: &Report,
    position: Position,
    task: &Task,
) -> Vec<Printer> {
    let subjects = page.subjects_at(position);
    let is_source = matches!(
        subjects.first(),
        Some(Subject::Source { .. } | Subject::Issue { .. })
    );
    let place = page.place(position.line);
    let Some(place) = place.filter(|_| !is_source && !is_frame(&subjects)) else {
        return Vec::new();
    };
    let goes_on = |done: usize, total: usize| {
        task.step("Reading the source", total as u64);
        task.advance(done as u64);
        !task.is_cancelled()
    };
    let group = subjects.iter().find_map(|it| it.group(page.job()));
    let passage = passage::at(page, position);
    report.printers(&passage, (place.file, group), Scope::Workspace(&goes_on))
}

fn is_frame(subjects: &[Subject]) -> bool {
    matches!(subjects.first(), Some(Subject::Frame { .. }))
}

/// Every place in the log with the same frame, position or failure.
pub(in crate::lsp) fn references(
    page: &Page,
    position: Position,
    log: LogPlaces<'_>,
) -> Vec<Location> {
    let job = page.job();
    let subjects = page.subjects_at(position);
    let is_a_place = |it: &&Subject| matches!(it, Subject::Frame { .. } | Subject::Position(_));
    let places: Vec<Place> = match subjects.iter().find(is_a_place).or(subjects.first()) {
        Some(&Subject::Frame { stack, frame }) => {
            let wanted = &job.stacks[stack].frames[frame];
            // One for each stack: a recursion would bury the other ranks.
            let in_stack = |stack: &Stack| {
                let frame = stack.frames.iter().find(|it| is_same_frame(it, wanted))?;
                Some(place_of(stack, frame))
            };
            job.stacks.iter().filter_map(in_stack).collect()
        }
        Some(&Subject::Position(index)) => {
            let wanted = (&job.positions[index].file, job.positions[index].file_line);
            let same = job
                .positions
                .iter()
                .filter(|it| (&it.file, it.file_line) == wanted);
            same.map(|position| position.span.start()).collect()
        }
        other => match other.and_then(|it| it.group(job)).map(|it| &job.groups[it]) {
            Some(group) if group.failures.is_empty() => {
                let spans = group
                    .stacks
                    .iter()
                    .filter_map(|&it| job.stacks[it].spans.first());
                spans.map(|span| span.start()).collect()
            }
            Some(group) => group
                .failures
                .iter()
                .map(|&it| job.failures[it].place)
                .collect(),
            None => Vec::new(),
        },
    };
    let places = places.into_iter().take(MOST_REFERENCES);
    places.filter_map(|place| log.locate(place)).collect()
}

fn is_same_frame(a: &StackFrame, b: &StackFrame) -> bool {
    // Libraries load at other addresses in each process, but at the same place in a page.
    const PAGE: u64 = 4096;
    let in_page = |frame: &StackFrame| frame.address().map(|address| address % PAGE);
    let has_a_place = a.frame.offset.is_some() || a.frame.file_line.is_some();
    a.frame == b.frame && (has_a_place || in_page(a) == in_page(b))
}

fn place_of(stack: &Stack, frame: &StackFrame) -> Place {
    Place {
        file: stack
            .spans
            .first()
            .map(|span| span.file)
            .unwrap_or_default(),
        line: frame.line,
    }
}

#[derive(Clone, Copy)]
pub(in crate::lsp) enum Direction {
    Next,
    Previous,
}

/// Goes from one distinct failure to the next, as the diagnostics do, and wraps around.
pub(in crate::lsp) fn failure_from(
    page: &Page,
    line: u32,
    direction: Direction,
) -> Option<Location> {
    let job = page.job();
    let mut stops: Vec<Range> = match page.view() {
        None => {
            let shown = job.groups.iter().filter_map(|group| group.failures.first());
            shown
                .map(|&it| quotes::of_failure(page, &job.failures[it]))
                .collect()
        }
        Some(_) => {
            let lines = lines_of_failures(page).into_iter();
            lines
                .map(|it| start_of(page.uri.clone(), it).range)
                .collect()
        }
    };
    stops.sort_by_key(|range| range.start);
    let stop = match direction {
        Direction::Next => stops
            .iter()
            .find(|it| it.start.line > line)
            .or(stops.first()),
        Direction::Previous => stops
            .iter()
            .rfind(|it| it.start.line < line)
            .or(stops.last()),
    }?;
    Some(Location::new(
        page.uri.clone(),
        Range::new(stop.start, stop.start),
    ))
}

/// One line of a view for each failure in it: its message, or else its first line, or else its heading.
fn lines_of_failures(page: &Page) -> Vec<u32> {
    let job = page.job();
    let mut best = vec![None; job.failures.len()];
    for line in (0..page.buffer.lines()).filter(|&it| !page.is_summary() || starts_a_part(page, it))
    {
        let Some(failure) = (page.subjects(line).last()).and_then(|it| failure_of(job, it)) else {
            continue;
        };
        let message = job.failures[failure].messages.first();
        let place = page.place(line);
        let is_message = message.is_some_and(|it| Some(it.place) == place);
        best[failure] = best[failure].max(Some((is_message, place.is_some(), Reverse(line))));
    }
    best.into_iter()
        .flatten()
        .map(|(.., Reverse(line))| line)
        .collect()
}

/// Where a failure is underlined, in a log that the editor has.
pub(in crate::lsp) fn words_of(page: &Page, failure: &Failure) -> Location {
    let start = quotes::of_failure(page, failure).start;
    Location::new(page.uri.clone(), Range::new(start, start))
}

fn starts_a_part(page: &Page, line: u32) -> bool {
    let subject = page.view_line(line).and_then(|line| line.subject.as_ref());
    matches!(subject, Some(Subject::Group(_)))
}

#[derive(Serialize)]
pub(in crate::lsp) struct Walk {
    title: String,
    frames: Vec<Step>,
}

#[derive(Serialize)]
struct Step {
    text: String,
    source: Option<Location>,
    log: Option<Location>,
}

/// The stack of the first subject that has one, or else the first cause's.
pub(in crate::lsp) fn walk(
    report: &Report,
    subjects: &[Subject],
    log: LogPlaces<'_>,
) -> Option<Walk> {
    let job = &*report.job;
    let at_cursor = subjects.iter().find_map(|subject| stack_of(job, subject));
    let index =
        at_cursor.or_else(|| job.groups.iter().find_map(|it| it.stacks.first().copied()))?;
    let stack = &job.stacks[index];
    let step = |(frame, printed): (usize, &StackFrame)| Step {
        text: frame_label(job, index, frame, Some(report)),
        source: sources(
            report,
            &Subject::Frame {
                stack: index,
                frame,
            },
        )
        .into_iter()
        .next(),
        log: log.locate(place_of(stack, printed)),
    };
    let of_failure = |failure: usize| failure_label(job, &job.failures[failure]);
    Some(Walk {
        title: stack.failure.map_or_else(|| stack_label(stack), of_failure),
        frames: stack
            .frames
            .iter()
            .enumerate()
            .take(MOST_FRAMES)
            .map(step)
            .collect(),
    })
}

fn stack_of(job: &Job, subject: &Subject) -> Option<usize> {
    if let Subject::Stack(stack) | Subject::Frame { stack, .. } = *subject {
        return Some(stack);
    }
    let own = failure_of(job, subject).and_then(|it| job.failures[it].stacks.first());
    own.or_else(|| job.groups[subject.group(job)?].stacks.first())
        .copied()
}
