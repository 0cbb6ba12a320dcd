//! Chooses among statements that print the same, by what else the log says.

use std::sync::Arc;

use bstr::ByteSlice;

use super::best::{self, Match};
use super::index::Index;
use super::line::{Line, letters};
use super::pattern::{self, FEWEST_LETTERS};
use crate::source::files::Sources;
use crate::source::{Location, Passage};

/// A message is printed just before the call that aborts, or just after its check.
const NEAR_LINES: u32 = 5;
/// Statements this close are mostly of one function.
const NEIGHBOURLY_LINES: u32 = 40;
/// Telling a statement's function takes reading its file.
const MOST_FILES_READ: usize = 200;

/// `known` gives the places of the failure's stack, and the positions printed nearby.
pub(super) fn narrow(
    tied: &mut Vec<Match<'_>>,
    passage: &Passage,
    known: &dyn Fn() -> Vec<Location>,
    (index, sources): (&Index, &Sources),
) {
    if tied.len() > 1 {
        let known = known();
        keep_best(tied, |it| {
            known.iter().map(|place| nearness(it, place, sources)).max()
        });
    }
    let around: Vec<&String> = passage.before.iter().chain(&passage.after).collect();
    if (2..=MOST_FILES_READ).contains(&tied.len()) {
        keep_best(tied, |it| {
            is_function_named(it, &passage.line, &around, sources)
        });
    }
    if tied.len() > 1 {
        let lines: Vec<Line> = around.iter().map(|text| Line::new(text)).collect();
        keep_best(tied, |it| other_texts(it, &lines));
    }
    if tied.len() > 1 {
        let origins = |lines: &[String]| -> Vec<Vec<Match<'_>>> {
            let others = lines.iter().filter(|line| **line != passage.line);
            others
                .map(|line| without_tests(best::of_line(index, line)))
                .collect()
        };
        let (before, after) = (origins(&passage.before), origins(&passage.after));
        keep_best(tied, |it| {
            company(it, &before, true) + company(it, &after, false)
        });
    }
    *tied = without_tests(std::mem::take(tied));
}

fn without_tests(mut found: Vec<Match<'_>>) -> Vec<Match<'_>> {
    keep_best(&mut found, |it| !it.is_test());
    found
}

fn keep_best<'a, K: Ord>(tied: &mut Vec<Match<'a>>, merit: impl Fn(&Match<'a>) -> K) {
    let merits: Vec<K> = tied.iter().map(merit).collect();
    let best = merits.iter().max();
    let mut is_best = merits.iter().map(|merit| Some(merit) == best);
    tied.retain(|_| is_best.next() == Some(true));
}

fn nearness(found: &Match<'_>, place: &Location, sources: &Sources) -> u8 {
    let (entry, path) = (found.entry, &found.file.path);
    if place.path.as_ref() != Some(path) {
        return 0;
    }
    let function = |line| sources.function_at(path, line);
    match place.line {
        line if (entry.first_line..=entry.last_line).contains(&line) => 4,
        line if function(line) != function(entry.line) => 1,
        line if (entry.last_line..=entry.last_line + NEAR_LINES).contains(&line) => 3,
        _ => 2,
    }
}

/// On the line itself, and on those around it.
fn is_function_named(
    found: &Match<'_>,
    line: &str,
    around: &[&String],
    sources: &Sources,
) -> (bool, bool) {
    let Some(name) = sources.function_at(&found.file.path, found.entry.line) else {
        return (false, false);
    };
    // A name that is also a word counts only where it is set off like a name.
    let is_plain = name.bytes().all(|byte| byte.is_ascii_lowercase());
    let names_it = |text: &str| {
        let mut words = text.split_inclusive(|it: char| !it.is_alphanumeric() && it != '_');
        super::named::routine(text).is_some_and(|(routine, _)| routine.eq_ignore_ascii_case(&name))
            || words.any(|word| {
                let bare = word.trim_end_matches(|it: char| !it.is_alphanumeric() && it != '_');
                bare.eq_ignore_ascii_case(&name)
                    && (!is_plain || word.ends_with([':', '(', ')', ']']))
            })
    };
    (names_it(line), around.iter().any(|text| names_it(text)))
}

/// How many letters of the statement's other texts the lines around have.
fn other_texts(found: &Match<'_>, around: &[Line]) -> usize {
    let texts = found
        .templates
        .of_statement(found.entry)
        .flat_map(pattern::fragments);
    let mut texts: Vec<&[u8]> = texts
        .filter(|text| letters(text) >= FEWEST_LETTERS)
        .collect();
    texts.sort_unstable();
    texts.dedup();
    texts.retain(|text| !found.line.bytes.contains_str(text));
    texts.retain(|text| around.iter().any(|line| line.bytes.contains_str(text)));
    texts.into_iter().map(letters).sum()
}

/// How close it is to the statements that may have printed each of some lines.
fn company(found: &Match<'_>, origins: &[Vec<Match<'_>>], are_before: bool) -> u32 {
    let closeness = |other: &Match<'_>| {
        let distance = other.entry.line.abs_diff(found.entry.line);
        let is_in_order = (other.entry.line < found.entry.line) == are_before;
        match distance {
            _ if !Arc::ptr_eq(other.file, found.file) => 0,
            ..=NEAR_LINES if is_in_order => 4,
            ..=NEIGHBOURLY_LINES => 2,
            _ => 1,
        }
    };
    let closest = origins
        .iter()
        .filter_map(|others| others.iter().map(closeness).max());
    closest.sum()
}
