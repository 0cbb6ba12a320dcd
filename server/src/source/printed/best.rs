//! The statements that explain a line best, by its text alone.

use std::sync::Arc;

use super::file::{Entry, Grams, Templates};
use super::index::{File, Index};
use super::line::{Line, Part, letters};
use super::pattern::{Fit, SHORT_MESSAGE, TELLING_LETTERS};
use crate::source::Passage;

/// No program or terminal wraps its lines at fewer columns.
const SHORTEST_WRAPPED: usize = 40;
/// In a test, a statement this long holds data.
const FIXTURE_LINES: u32 = 8;
/// What programs draw around a message.
const FRAME: [char; 7] = [' ', '\t', '*', '|', '#', '!', '='];

#[derive(Clone)]
pub(super) struct Match<'a> {
    pub file: &'a Arc<File>,
    pub templates: &'a Templates,
    pub entry: &'a Entry,
    pub fit: Fit,
    /// What `fit` refers to: the line, a part of it, or the whole of which it is a part.
    pub line: Arc<Line>,
}

impl Match<'_> {
    pub(super) fn is_test(&self) -> bool {
        self.file.is_test || self.entry.is_test
    }

    pub(super) fn pattern(&self) -> &[u8] {
        self.templates.pattern(self.entry)
    }
}

/// All that are equally good, in the order of their paths.
pub(super) fn of_passage<'a>(index: &'a Index, passage: &Passage) -> Vec<Match<'a>> {
    let alone = of_line(index, &passage.line);
    let explained = alone.first().map_or(0, |best| best.fit.letters);
    let found = Some(unwrapped(index, passage, explained)).filter(|it| !it.is_empty());
    let found = found.unwrap_or(alone);
    let inner = found.first().map(|outer| wrapped_by(index, outer));
    inner.filter(|inner| !inner.is_empty()).unwrap_or(found)
}

pub(super) fn of_line<'a>(index: &'a Index, text: &str) -> Vec<Match<'a>> {
    best(index, text, 1, |it| {
        it.fit.is_answer(it.entry.traits, &it.line)
    })
}

/// Statements whose text goes on from the line before or in the next, and that have more than
/// `explained` letters on this one.
fn unwrapped<'a>(index: &'a Index, passage: &Passage, explained: usize) -> Vec<Match<'a>> {
    let is_full = |line: &&String| line.trim_end().len() >= SHORTEST_WRAPPED;
    let bare = |line: &String| line.trim_matches(FRAME).to_owned() + " ";
    let first = passage.before.len() - passage.before.iter().rev().take_while(is_full).count();
    let from_here = [&passage.line].into_iter().chain(&passage.after);
    let after = passage
        .after
        .iter()
        .take(from_here.take_while(is_full).count());
    let before: String = passage.before[first..].iter().map(bare).collect();
    let (own, after) = (bare(&passage.line), after.map(bare).collect::<String>());
    let start = Line::new(&before).bytes.len();
    let end = start + Line::new(&own).bytes.len();
    if before.is_empty() && after.is_empty() {
        return Vec::new();
    }
    best(index, &[before, own, after].concat(), 2, |it| {
        let (fit, line) = (&it.fit, &it.line);
        let here = |bytes: &std::ops::Range<usize>| bytes.start.max(start)..bytes.end.min(end);
        let matched = fit.found().filter_map(|span| line.bytes.get(here(span)));
        let matched: usize = matched.map(letters).sum();
        let gaps = fit.gaps(line).into_iter();
        let left: usize = gaps.map(|gap| line.letters(here(&gap), Part::Word)).sum();
        fit.is_whole()
            && fit.letters >= TELLING_LETTERS.max(matched + 1)
            && matched > explained.max(left)
    })
}

/// Where a wrapper's own words outweigh the message that it was given, the statements that gave it.
fn wrapped_by<'a>(index: &'a Index, outer: &Match<'a>) -> Vec<Match<'a>> {
    let gaps = outer.fit.gaps(&outer.line).into_iter().skip(1);
    let text = gaps.max_by_key(|gap| outer.line.letters(gap.clone(), Part::Word));
    let text = text.map_or("", |gap| outer.line.text(gap));
    if !text.contains(' ') {
        return Vec::new();
    }
    best(index, text, 1, |it| {
        let traits = it.entry.traits;
        (traits.is_passed && traits.is_phrase && !it.is_test())
            && it.fit.letters >= SHORT_MESSAGE
            && it.fit.is_answer(traits, &it.line)
    })
}

/// An answer has at least `fragments` of its two longest in the text.
fn best<'a>(
    index: &'a Index,
    text: &str,
    fragments: u8,
    is_answer: impl Fn(&Match<'a>) -> bool,
) -> Vec<Match<'a>> {
    let line = Arc::new(Line::new(text));
    let grams = Grams::of(&line);
    // A test that expects a message spells out its values too, so tests have their own contest.
    let mut best: [Vec<Match<'a>>; 2] = Default::default();
    for file in &index.files {
        let Some(templates) = &file.templates else {
            continue;
        };
        for entry in templates.candidates(&grams, fragments) {
            let Some(fit) = Fit::of(templates.pattern(entry), entry.traits, &line) else {
                continue;
            };
            let found = Match {
                file,
                templates,
                entry,
                fit,
                line: Arc::clone(&line),
            };
            let best = &mut best[usize::from(found.is_test())];
            let best_score = best.first().map_or(isize::MIN, |it| it.fit.score);
            // Tests quote parts of other programs' messages, and whole logs of theirs.
            let is_fixture =
                !entry.traits.is_passed || entry.last_line - entry.first_line >= FIXTURE_LINES;
            let is_credible = || !found.is_test() || (!is_fixture && found.fit.says_all(&line));
            if found.fit.score >= best_score && is_answer(&found) && is_credible() {
                best.retain(|_| found.fit.score == best_score);
                best.push(found);
            }
        }
    }
    let [own, tests] = best;
    let letters = |found: &[Match<'_>]| found.first().map_or(0, |it| it.fit.letters);
    let mut found = match (letters(&own), letters(&tests)) {
        (of_own, of_tests) if of_own * 2 < of_tests && of_own < TELLING_LETTERS => tests,
        (of_own, of_tests) if of_tests < of_own => own,
        _ => [own, tests].concat(),
    };
    found.dedup_by(|a, b| Arc::ptr_eq(a.file, b.file) && a.entry.line == b.entry.line);
    found
}
