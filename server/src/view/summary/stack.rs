//! Stacks in the summary: without machinery, start-up or repeats.

use super::rows::{Row, rows};
use super::{DEEPER, Extent, INDENT, Summary};
use crate::failure::bare_name;
use crate::format::FrameKind;
use crate::model::{Frame, Group, Job, Offset, Role};
use crate::source::{Location, Resolution};
use crate::text::counted;
use crate::view::words::{cut, file_name};
use crate::view::{Line, Style, Subject};

const MOST_STACKS: usize = 3;
const ROWS: usize = 24;
/// For a consequence, and for a failure's further stacks.
const FEW_ROWS: usize = 8;
/// A longer name loses its parameters and template arguments.
const SHORT_NAME: usize = 48;
const LONGEST_NAME: usize = 120;

impl Summary<'_> {
    /// The stack that shows where it happened.
    pub(super) fn main_stack(&mut self, group: &Group) {
        if let Some(&main) = group.stacks.first() {
            let matters = group.role != Role::Consequence;
            let section = self.stack(main, None, if matters { ROWS } else { FEW_ROWS });
            if matters && self.extent != Extent::BugReport {
                self.notes(main);
            }
            self.view.end(section);
        }
    }

    /// What else the process printed: where a block was freed, its other threads, or the later
    /// exceptions of a chain.
    pub(super) fn further_stacks(&mut self, group: &Group) {
        let (job, report) = (self.job, self.report);
        let Some(&main) = group.stacks.first() else {
            return;
        };
        let shows_all = self.extent == Extent::All;
        let all = job.stacks[main]
            .failure
            .map(|failure| &job.failures[failure].stacks);
        let others = all.into_iter().flatten().filter_map(|&other| {
            let (stack, raised) = (&job.stacks[other], raised_in_chain(job, main, other));
            // Without a heading it is the same crash, as a second handler printed it.
            let is_apart = stack.heading.is_some() || raised.is_some();
            let matters = is_apart && report.own_frames(other).next().is_some();
            let is_new = stack.shape != job.stacks[main].shape;
            (is_new && (shows_all || matters)).then_some((other, raised))
        });
        let mut others: Vec<_> = others.collect();
        let (count, most) = (others.len(), self.limit(MOST_STACKS) - 1);
        // The last exception of a chain is the one that ended the process.
        if count > most && others[count - 1].1.is_some() {
            others.swap(most - 1, count - 1);
        }
        for &(other, raised) in others.iter().take(most) {
            let section = self.stack(other, raised, FEW_ROWS);
            self.view.end(section);
        }
        self.left_out(INDENT, count.saturating_sub(most), "more stack");
    }

    /// Leaves its section open.
    fn stack(&mut self, index: usize, raised: Option<&str>, most_rows: usize) -> usize {
        let job = self.job;
        let stack = &job.stacks[index];
        let found = self.report.frames(index);
        let rows = match self.extent {
            Extent::All => (0..stack.frames.len()).map(Row::Frame).collect(),
            _ if stack.relevant.is_empty() => rows(&stack.frames, 0..stack.frames.len(), most_rows),
            _ => rows(&stack.frames, stack.relevant.clone(), most_rows),
        };
        let shown = || {
            rows.iter().filter_map(|row| match row {
                Row::Frame(frame) => Some(*frame),
                _ => None,
            })
        };
        let number_width = shown().next_back().unwrap_or(0).to_string().len();
        let calls_of = |frame: usize| calls(&stack.frames[frame].frame, &found[frame]);
        let lengths = shown()
            .flat_map(calls_of)
            .map(|call| call.name.chars().count());
        let name_width = lengths
            .filter(|&length| length <= SHORT_NAME)
            .max()
            .unwrap_or(0);

        let mut heading = Line::indented(INDENT)
            .styled(Style::Heading, "Stack")
            .fact(
                Style::Quiet,
                cut(
                    stack.heading.as_deref().or(raised).unwrap_or_default(),
                    LONGEST_NAME,
                ),
            )
            .about(Subject::Stack(index));
        heading.place = stack.spans.first().map(|span| span.start());
        self.view.gap();
        let section = self.view.begin(1, heading);
        for row in &rows {
            let (frame, note) = match row {
                Row::Frame(frame) => {
                    for call in calls_of(*frame) {
                        let number = format!("#{frame:<number_width$} ");
                        let start = Line::indented(DEEPER).styled(Style::Quiet, number);
                        self.view
                            .push(self.call(start, index, *frame, &call, name_width));
                    }
                    continue;
                }
                Row::Repeats { frames, period } => {
                    let times = counted((frames.len() / period) as u64, "more time");
                    (
                        frames.start,
                        match period {
                            1 => format!("… the same call, {times}"),
                            _ => format!("… the same {period} calls, {times}"),
                        },
                    )
                }
                Row::LeftOut(frames) => (
                    frames.start,
                    format!("… {}", counted(frames.len() as u64, "more frame")),
                ),
            };
            let line = Line::indented(DEEPER).styled(Style::Quiet, note);
            self.view.push(self.on_frame(line, index, frame));
        }
        section
    }

    /// Adds a function and its place, or else its module, to the start of a line.
    pub(super) fn call(
        &self,
        start: Line,
        stack: usize,
        index: usize,
        call: &Call<'_>,
        width: usize,
    ) -> Line {
        let frame = &self.job.stacks[stack].frames[index].frame;
        let style = match frame.kind {
            FrameKind::Application => Style::Function,
            _ => Style::Quiet,
        };
        let line = self.on_frame(start.styled(style, &call.name), stack, index);
        let padding = " ".repeat(width.saturating_sub(call.name.chars().count()) + 2);
        if let Some(location) = call.location {
            return self.location(line.plain(padding), location);
        }
        let module = frame.module.as_deref().map(file_name);
        let place = match (
            frame.file.as_deref().map(path_end),
            frame.file_line,
            module,
            frame.offset,
        ) {
            (Some(file), Some(line), ..) => format!("{file}:{line}"),
            (.., Some(module), Some(Offset::Module(offset))) => format!("{module}+{offset:#x}"),
            (.., Some(module), _) => module.to_owned(),
            (Some(file), ..) => file,
            _ => match self.job.stacks[stack].frames[index].address() {
                Some(address) if frame.function.is_none() => format!("{address:#x}"),
                _ => return line,
            },
        };
        line.plain(padding).styled(Style::Quiet, place)
    }

    /// Adds `file:line`, with what makes it doubtful.
    pub(super) fn location(&self, start: Line, location: &Location) -> Line {
        let number = location.line;
        let line = match &location.path {
            Some(path) => start.styled(
                Style::Link,
                format!("{}:{number}", self.path_in_words(path)),
            ),
            None => start.styled(
                Style::Quiet,
                format!("{}:{number}", path_end(&location.file)),
            ),
        };
        let caveats = [
            (location.inlined, Style::Quiet, " (inlined)"),
            (location.approximate, Style::Caution, " (approximate)"),
            (
                location.ambiguous,
                Style::Caution,
                " (one of several candidates)",
            ),
        ];
        let caveats = caveats.into_iter().filter(|&(holds, ..)| holds);
        caveats.fold(line, |line, (_, style, text)| line.styled(style, text))
    }

    fn on_frame(&self, line: Line, index: usize, frame: usize) -> Line {
        let stack = &self.job.stacks[index];
        let mut place = stack
            .spans
            .first()
            .map(|span| span.start())
            .unwrap_or_default();
        place.line = stack.frames[frame].line;
        line.at(place).about(Subject::Frame {
            stack: index,
            frame,
        })
    }

    /// Why the application's innermost frame lacks a sure line, and how to supply what is missing.
    fn notes(&mut self, index: usize) {
        let report = self.report;
        let found = report.frames(index);
        let has_source = report
            .own_frames(index)
            .any(|it| found[it].found().any(|it| !it.approximate));
        for frame in report.own_frames(index).take(self.limit(1)) {
            let Resolution {
                locations, notes, ..
            } = &found[frame];
            // A library's frame with a file and a line, called from source that is here, is no riddle.
            let is_foreign =
                has_source && !locations.is_empty() && found[frame].found().next().is_none();
            let most = self.limit(if is_foreign { 0 } else { 1 });
            for note in notes.iter().take(most) {
                let note = match self.editor {
                    Some(editor) => editor.worded(note),
                    None => note.to_string(),
                };
                if self.said.insert(note.clone()) {
                    let start = self.on_frame(Line::indented(DEEPER), index, frame);
                    self.prose(&start, Some(Style::Quiet), &format!("Note: {note}"));
                }
            }
        }
    }
}

/// The message that ends a later stack of a chain of exceptions, whose first stack is `main`.
fn raised_in_chain(job: &Job, main: usize, later: usize) -> Option<&str> {
    let message_after = |stack: usize| {
        let stack = &job.stacks[stack];
        let start = stack.spans.first()?.start();
        let messages = job.failures[stack.failure?].messages.iter();
        messages
            .filter(|it| it.place > start)
            .min_by_key(|it| it.place)
    };
    let (first, own) = (message_after(main)?, message_after(later)?);
    let is_chain = job.stacks[main].form == job.stacks[later].form
        && first.form == own.form
        && first.place != own.place;
    is_chain.then_some(&own.text)
}

/// One line of a stack. A frame has several where calls were inlined.
pub(super) struct Call<'a> {
    name: String,
    location: Option<&'a Location>,
}

/// Never empty, and innermost first.
pub(super) fn calls<'a>(frame: &Frame, found: &'a Resolution) -> Vec<Call<'a>> {
    let outermost = frame.function.as_ref().or(found.functions.last());
    let call = |location: Option<&'a Location>| {
        let own = location.and_then(|it| it.function.as_ref());
        let is_inlined = location.is_some_and(|it| it.inlined);
        let name = if is_inlined { own } else { outermost.or(own) };
        Call {
            name: name.map_or_else(|| "?".to_owned(), |name| short_name(name)),
            location,
        }
    };
    let mut locations: Vec<&Location> = found.locations.iter().collect();
    locations.dedup_by(|next, kept| {
        next.ambiguous
            && kept.ambiguous
            && next.function == kept.function
            && next.inlined == kept.inlined
    });
    if locations.is_empty() {
        return vec![call(None)];
    }
    locations.into_iter().map(Some).map(call).collect()
}

pub(super) fn short_name(function: &str) -> String {
    if function.len() <= SHORT_NAME {
        return function.to_owned();
    }
    cut(&bare_name(function), LONGEST_NAME).into_owned()
}

/// The end of a path on another machine, which is enough to know the file by.
pub(super) fn path_end(path: &str) -> String {
    const SHORT: usize = 40;
    match path.rmatch_indices('/').nth(2) {
        Some((slash, _)) if path.len() > SHORT && slash > 0 => format!("…{}", &path[slash..]),
        _ => path.to_owned(),
    }
}
