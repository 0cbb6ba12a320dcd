//! Joins lines that a terminal or a mail program wrapped.
//!
//! Where a window shows one width, lines of that width go on. Elsewhere lines are joined only if
//! together they are a known form and apart they are not.

use rustc_hash::FxHashSet;

use super::joined::{Joined, whole_line};
use super::label::{Head, is_rule};
use super::style::Style;
use super::tears::last_piece;
use crate::format::{Field, Formats, Part};
use crate::mask;
use crate::text::Window;

const NARROWEST: u32 = 60;
const WIDEST: u32 = 400;
const USUAL_WIDTHS: [u32; 7] = [72, 80, 100, 120, 132, 160, 200];
/// Lines at the end of a window wait for the next one, so that this many can always be joined.
pub(super) const MOST_PARTS: usize = 48;
const MOST_GUESSED_PARTS: usize = 4;
/// gdb's frames go on over so many lines that bear no trigger.
const LINES_OF_A_FRAME: usize = 3;
const MOST_SUSPECTS: usize = 32;
/// A guess costs as much as a hundred lines, and a program can print a trigger on every one.
const MOST_WRONG_GUESSES: u32 = 256;
/// With each window.
const GUESSES_REGAINED: u32 = 4;

/// What is known of a file's wrapping.
#[derive(Clone, Default)]
pub(super) struct Wrapping {
    width: Option<u32>,
    /// The width of the last line that a form showed to be cut.
    last_cut: Option<u32>,
    /// The width of the window's widest lines, until they have been looked at.
    widest: Option<u32>,
    /// A width that very many ordinary lines have, and at which none was cut.
    natural: Option<u32>,
    /// How far every line is indented, as in a Markdown block.
    margin: usize,
    lines_since_trigger: u32,
    /// The guesses that came to nothing since the last line that was a form.
    wrong_guesses: u32,
}

impl Wrapping {
    pub(super) fn begin_window(&mut self, window: &Window) {
        let widest = window
            .lines
            .iter()
            .map(|line| line.width)
            .max()
            .unwrap_or(0);
        self.wrong_guesses = self.wrong_guesses.saturating_sub(GUESSES_REGAINED);
        self.width = self.width.filter(|&width| width >= widest);
        let is_natural =
            self.natural == Some(widest) && !window.lines.iter().any(|line| line.is_marked);
        self.widest = Some(widest)
            .filter(|_| !is_natural)
            .filter(|widest| self.width.is_none() && (NARROWEST..=WIDEST).contains(widest));
        let written = (0..window.lines.len())
            .map(|index| window.text(index))
            .filter(|line| !line.trim_ascii().is_empty());
        let mut indents = written.map(|line| line.len() - line.trim_ascii_start().len());
        self.margin = indents
            .try_fold(usize::MAX, |least, indent| {
                (indent > 0).then(|| least.min(indent))
            })
            .unwrap_or(0);
    }

    pub(super) fn has_width(&self) -> bool {
        self.width.is_some()
    }

    /// Passes over windows in which no line was wrapped.
    pub(super) fn skip_windows(&mut self, count: u32) {
        self.wrong_guesses = self.wrong_guesses.saturating_sub(count * GUESSES_REGAINED);
    }

    /// Whether one of a window's widest lines could show a width, if an unlabelled line follows.
    pub(super) fn may_show_width(width: u32, is_labelled: bool) -> bool {
        (NARROWEST..=WIDEST).contains(&width) && (is_labelled || USUAL_WIDTHS.contains(&width))
    }

    /// Passes over a line that is sure to be whole, where neither it nor the next has a trigger.
    #[inline]
    pub(super) fn passes(&mut self, width: u32, is_next_labelled: bool) -> bool {
        let is_whole =
            Some(width) != self.width && (is_next_labelled || Some(width) != self.widest);
        self.lines_since_trigger = self.lines_since_trigger.saturating_add(is_whole.into());
        is_whole
    }

    /// The whole of a wrapped line that starts here, and how many lines of the log it takes.
    #[inline]
    pub(super) fn join(
        &mut self,
        formats: &Formats,
        style: &Style,
        window: &Window,
        index: usize,
        heads: [&Head; 2],
    ) -> Option<(Joined, usize)> {
        let width = window.lines[index].width;
        let is_triggered = heads[0].body.triggered || heads[1].body.triggered;
        let is_full = Some(width) == self.width;
        self.lines_since_trigger = if is_triggered {
            0
        } else {
            self.lines_since_trigger.saturating_add(1)
        };
        // Among ordinary lines without labels, a wrap leaves no trace and does no harm.
        let is_telling = || {
            USUAL_WIDTHS.contains(&width)
                || heads[0].is_labelled()
                || self.lines_since_trigger <= LINES_OF_A_FRAME as u32
        };
        let is_suspect = is_full
            || (!heads[1].is_labelled()
                && (is_triggered || (Some(width) == self.widest && is_telling())));
        if !is_suspect {
            return None;
        }
        let wraps = Wraps {
            formats,
            style,
            window,
            margin: self.margin,
        };
        if !wraps.may_go_on(index, heads, is_full) {
            return None;
        }
        if self.widest.take_if(|widest| *widest == width).is_some() {
            let mut full = window.lines.iter().filter(|line| line.width == width);
            if wraps.is_cut_at(width) {
                self.width = Some(width);
            } else if full.nth(MOST_SUSPECTS).is_some() {
                self.natural = Some(width);
            }
        }
        if Some(width) == self.width {
            return wraps.by_width(index);
        }
        if !is_triggered {
            return None;
        }
        if wraps.form_of(window.text(index)).is_some() {
            self.wrong_guesses = 0;
            return None;
        }
        if self.wrong_guesses >= MOST_WRONG_GUESSES {
            return None;
        }
        let Some(joined) = wraps.by_form(index, b"") else {
            let joined = wraps.by_form(index, b" ");
            self.wrong_guesses += u32::from(joined.is_none());
            return joined;
        };
        // Wrapped output can stand among longer lines, as in a bug report.
        if self.last_cut.replace(width) == Some(width) {
            self.width = Some(width);
        }
        Some(joined)
    }
}

struct Wraps<'a> {
    formats: &'a Formats,
    style: &'a Style,
    window: &'a Window,
    margin: usize,
}

impl Wraps<'_> {
    fn head(&self, index: usize) -> Head {
        self.style.head(self.formats, self.window.text(index))
    }

    /// Whether the window's widest lines were cut.
    fn is_cut_at(&self, width: u32) -> bool {
        let is_full = |&index: &usize| {
            self.window.lines[index].width == width && !is_rule(self.window.text(index))
        };
        let full: Vec<usize> = (0..self.window.lines.len())
            .filter(is_full)
            .take(MOST_SUSPECTS)
            .collect();
        // Ordinary output is often all of one width, and then no line is a remainder.
        let has_remainder = |&index: &usize| {
            self.window
                .lines
                .get(index + 1)
                .is_some_and(|next| next.width < width)
        };
        if !full.iter().any(has_remainder) {
            return false;
        }
        let cut: Vec<usize> = full
            .iter()
            .copied()
            .filter(|&index| self.goes_on(index, false))
            .collect();
        let is_usual = USUAL_WIDTHS.contains(&width);
        if cut.len() * 2 < full.len() && !is_usual {
            return false;
        }
        let (mut labelled, mut kinds) = (0, FxHashSet::default());
        for index in cut {
            let (head, next) = (self.head(index), self.head(index + 1));
            if (is_usual || head.body.triggered || next.body.triggered)
                && self.by_form(index, b"").is_some()
            {
                return true;
            }
            let follows_form = || {
                is_usual
                    && (index.saturating_sub(LINES_OF_A_FRAME)..index)
                        .any(|before| self.head(before).body.triggered)
            };
            if (head.is_labelled() || head.body.triggered || follows_form())
                && self.form_of(self.window.text(index + 1)).is_none()
                && (head.is_labelled() || !is_usual || !self.continues_form(index + 1))
            {
                labelled += usize::from(head.is_labelled());
                kinds.insert(mask::hash(self.window.text(index)));
            }
        }
        labelled >= 2 || kinds.len() >= if is_usual { 1 } else { 3 }
    }

    /// Whether a line without a trigger is a whole line of a failure or stack that began shortly before.
    fn continues_form(&self, index: usize) -> bool {
        let formats = self.formats;
        let says = |index: usize| self.head(index).says(self.window.text(index));
        let fits = |lines: &[usize]| {
            let mut forms = lines.iter().map(|&line| &formats.lines[line]);
            forms.any(|form| form.spec.loose.is_none() && form.pattern.is_match(says(index)))
        };
        let fits_stack = |&stack: &usize| fits(&formats.stacks[stack].lines);
        let before = (index.saturating_sub(MOST_PARTS)..index).rev();
        let mut forms = before
            .filter_map(|before| formats.recognise(says(before)))
            .take(LINES_OF_A_FRAME);
        forms.any(|(form, _)| {
            form.opens.iter().any(fits_stack)
                || match form.part {
                    Part::Header(failure) | Part::Detail(failure) => {
                        let failure = &formats.failures[failure];
                        fits(&failure.details) || failure.stacks.iter().any(fits_stack)
                    }
                    Part::Heading(stack) | Part::Frame(stack) | Part::Continuation(stack) => {
                        let implied = formats.stacks[stack].implies;
                        fits_stack(&stack)
                            || implied.is_some_and(|it| fits(&formats.failures[it].details))
                    }
                    Part::Note(_) => false,
                }
        })
    }

    fn goes_on(&self, index: usize, is_full: bool) -> bool {
        index + 1 < self.window.lines.len()
            && self.may_go_on(index, [&self.head(index), &self.head(index + 1)], is_full)
    }

    fn may_go_on(&self, index: usize, [head, next]: [&Head; 2], is_full: bool) -> bool {
        if self.window.lines[index].width < NARROWEST
            || self.window.lines[index + 1].follows_return()
        {
            return false;
        }
        let (line, rest) = (
            self.window.text(index),
            &self.window.text(index + 1)[next.label.end..],
        );
        // The cut can fall between two writes, so that the rest starts with a prefix.
        let is_between_writes = is_full
            && head.label.tearing.is_some()
            && (line.ends_with(b" ") || !next.is_labelled());
        let is_bare = !next.is_labelled() && next.body.prefix.is_none();
        let continues_rule = || rest.iter().all(|byte| line.last() == Some(byte));
        (is_bare || is_between_writes)
            && !rest.is_empty()
            && (continues_rule() || !(is_rule(head.says(line)) || is_rule(rest)))
    }

    fn by_width(&self, index: usize) -> Option<(Joined, usize)> {
        let width = self.window.lines[index].width;
        let goes_on =
            |&part: &usize| self.window.lines[part].width == width && self.goes_on(part, true);
        let end = index + 1 + (index..index + MOST_PARTS - 1).take_while(goes_on).count();
        let form = |parts| self.form_of(&self.joined(parts, b"").bytes);
        let whole = form(index..end);
        // A line can also fill the width exactly and end there.
        let ends_before = |&next: &usize| match (whole, form(index..next), form(next..end)) {
            (Some(_), _, Some((Part::Frame(_), _))) | (_, None, Some((Part::Frame(_), _)))
                if self.may_be_tail(next) =>
            {
                false
            }
            (Some(_), before, after) => before.is_some() && after.is_some(),
            (None, before, after) => before.is_some() || after.is_some(),
        };
        let end = (index + 1..end).find(ends_before).unwrap_or(end);
        (end > index + 1).then(|| (self.joined(index..end, b""), end - index))
    }

    fn by_form(&self, index: usize, gap: &[u8]) -> Option<(Joined, usize)> {
        if self.form_of(self.window.text(index)).is_some() {
            return None;
        }
        for last in (index + 1..index + MOST_GUESSED_PARTS)
            .take_while(|&last| self.goes_on(last - 1, false))
        {
            let joined = self.joined(index..last + 1, gap);
            let is_whole = match (
                self.form_of(&joined.bytes),
                self.form_of(self.window.text(last)),
            ) {
                (Some((Part::Frame(_), whole)), Some((Part::Frame(_), end)))
                    if gap.is_empty() && whole > end && self.may_be_tail(last) =>
                {
                    true
                }
                (_, Some(_)) => break,
                (whole, None) => whole.is_some(),
            };
            if is_whole {
                return Some((joined, last + 1 - index));
            }
        }
        None
    }

    /// The end of a glibc frame is a frame too.
    fn may_be_tail(&self, index: usize) -> bool {
        let (before, says) = (
            self.window.text(index - 1),
            self.head(index).says(self.window.text(index)),
        );
        let is_tail = self.formats.recognise(says).is_some_and(|(_, found)| {
            found.start(Field::Module) == Some(0)
                || found.start(Field::Address) == Some(1)
                || says.starts_with(b"(")
        });
        is_tail && !before.ends_with(b"]")
    }

    fn joined(&self, parts: std::ops::Range<usize>, gap: &[u8]) -> Joined {
        let mut joined = Joined::default();
        for index in parts.clone() {
            let mut text = self.window.text(index);
            if index > parts.start {
                joined.restore(gap);
                let wrapper = Some(self.head(index))
                    .filter(|head| !head.is_labelled() && text.first() == joined.bytes.first())
                    .map_or(0, |head| head.label.end);
                text = &text[wrapper.max(self.margin).min(text.len())..];
            }
            joined.push(text, whole_line(&self.window.lines[index]));
        }
        joined
    }

    /// What the last writer on the line says, and how long that is.
    fn form_of(&self, line: &[u8]) -> Option<(Part, usize)> {
        let head = self.style.head(self.formats, line);
        if !head.body.triggered {
            return None;
        }
        let says = last_piece(self.formats, &head, line);
        self.formats
            .recognise(says)
            .map(|(form, _)| (form.part, says.len()))
    }
}
