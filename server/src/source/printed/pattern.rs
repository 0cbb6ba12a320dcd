//! Whether a template can have printed a line, and how well it explains it.

use std::ops::Range;

use bstr::ByteSlice;

use super::line::{Line, Part, is_severity, letters, squeezed};
use super::read::Piece;

/// In a pattern, which is a template's text without blanks, this stands for each hole.
const HOLE: u8 = 1;
const LONGEST_PATTERN: usize = 1_000;
/// This many letters hardly agree by chance.
pub(super) const TELLING_LETTERS: usize = 20;
/// With this many, the rest of the pattern may be missing.
const LONG_FRAGMENTS: usize = 25;
const FEW_WORDS: usize = 12;
/// Fewer count only where they are all that the line says.
pub(super) const SHORT_MESSAGE: usize = 8;
pub(super) const FEWEST_LETTERS: usize = 4;

pub(super) fn of(pieces: &[Piece]) -> Vec<u8> {
    let mut pattern = Vec::new();
    for piece in pieces {
        match piece {
            Piece::Text(text, _) if text.is_ascii() => {
                pattern.extend(text.iter().filter(|byte| byte.is_ascii_graphic()));
            }
            Piece::Text(text, _) => pattern.extend(squeezed(&text.to_str_lossy()).map(|it| it.1)),
            _ => pattern.push(HOLE),
        }
    }
    pattern.truncate(LONGEST_PATTERN);
    pattern
}

/// The fixed texts of a pattern. One hole stands between each two, so some are empty.
pub(super) fn fragments(pattern: &[u8]) -> impl Iterator<Item = &[u8]> {
    pattern.split(|byte| *byte == HOLE)
}

/// Without the stars and bars around a message, which a failure's own message has lost.
pub(super) fn unframed(fragment: &[u8]) -> &[u8] {
    let inner = fragment.trim_with(|it| "*#!=|->".contains(it));
    if letters(inner) < FEWEST_LETTERS {
        fragment
    } else {
        inner
    }
}

/// What a pattern's source says beyond its text.
#[derive(Clone, Copy)]
pub(super) struct Traits {
    pub is_closed: bool,
    pub is_passed: bool,
    /// It has several words, or a hole. A lone word is mostly a key or a name.
    pub is_phrase: bool,
}

#[derive(Clone)]
pub(super) struct Fit {
    /// For each fragment, where it is in the line's bytes.
    pub spans: Vec<Option<Range<usize>>>,
    /// The bytes that agree, less those of the pattern that the line lacks.
    pub score: isize,
    pub letters: usize,
    missed_letters: usize,
}

impl Fit {
    /// `None` where too few letters agree for any answer.
    pub(super) fn of(pattern: &[u8], traits: Traits, line: &Line) -> Option<Self> {
        let fragments: Vec<&[u8]> = fragments(pattern).collect();
        let mut fit = Self {
            spans: vec![None; fragments.len()],
            score: 0,
            letters: 0,
            missed_letters: 0,
        };
        place(&fragments, &mut fit.spans, line, 0..line.bytes.len(), false);
        for (fragment, span) in fragments.iter().zip(&fit.spans) {
            let (count, sign) = match span {
                Some(_) => (&mut fit.letters, 1),
                None => (&mut fit.missed_letters, -1),
            };
            *count += letters(fragment);
            fit.score += sign * span.as_ref().map_or(fragment.len(), Range::len) as isize;
        }
        let extent = fit.extent().filter(|_| fit.letters >= FEWEST_LETTERS)?;
        // A value is seldom empty, and nothing follows the end of a line.
        let (ends_in_hole, ends_line) =
            (pattern.ends_with(&[HOLE]), extent.end == line.bytes.len());
        let has_wrong_end = if ends_in_hole {
            ends_line
        } else {
            traits.is_closed && !ends_line
        };
        let pairs = fit.found().zip(fit.found().skip(1));
        let empty_holes = pairs
            .filter(|(left, right)| left.end == right.start)
            .count();
        fit.score -= (empty_holes + usize::from(has_wrong_end)) as isize;
        Some(fit)
    }

    pub(super) fn found(&self) -> impl Iterator<Item = &Range<usize>> {
        self.spans.iter().flatten()
    }

    /// From its first fragment in the line to its last.
    pub(super) fn extent(&self) -> Option<Range<usize>> {
        Some(self.found().next()?.start..self.found().last()?.end)
    }

    /// What it leaves of the line: before its text, in its holes and after it.
    pub(super) fn gaps(&self, line: &Line) -> Vec<Range<usize>> {
        let starts = [0].into_iter().chain(self.found().map(|span| span.end));
        let ends = self
            .found()
            .map(|span| span.start)
            .chain([line.bytes.len()]);
        starts.zip(ends).map(|(start, end)| start..end).collect()
    }

    /// The letters of the words that it leaves, apart from a logger's prefix.
    pub(super) fn unexplained(&self, line: &Line) -> usize {
        let count = |gap: Range<usize>| {
            let labels = (gap.start > 0).then(|| line.letters(gap.clone(), Part::Label));
            line.letters(gap, Part::Word) + labels.unwrap_or(0)
        };
        self.gaps(line).into_iter().map(count).sum()
    }

    pub(super) fn is_whole(&self) -> bool {
        self.missed_letters == 0
    }

    /// Both must hold: the line has the statement's words, and they are much of what it says.
    pub(super) fn is_answer(&self, traits: Traits, line: &Line) -> bool {
        let (letters, unexplained) = (self.own_letters(line), self.unexplained(line));
        let is_all = self.is_whole() && unexplained == 0 && traits.is_passed;
        if !traits.is_phrase {
            let is_alone = |gap: &Range<usize>| gap.start == 0 || gap.is_empty();
            return is_all && letters >= SHORT_MESSAGE && self.gaps(line).iter().all(is_alone);
        }
        // A value can end the line early, and so can a limit on its length.
        let is_part = letters >= LONG_FRAGMENTS && self.says_all(line);
        let fits = self.missed_letters * 4 <= letters || is_part;
        match letters {
            TELLING_LETTERS.. => fits && unexplained <= letters * 2,
            FEW_WORDS.. if self.is_whole() && self.leaves_only_values(line) => true,
            // A few stored words are mostly a name or a heading.
            ..FEW_WORDS if !traits.is_passed => false,
            SHORT_MESSAGE.. => self.is_whole() && unexplained * 2 <= letters,
            FEWEST_LETTERS.. => is_all && self.leaves_only_numbers(line),
            _ => false,
        }
    }

    /// Whether each word that it leaves fills a hole by itself, as in `unknown option: thermostat`.
    fn leaves_only_values(&self, line: &Line) -> bool {
        let ends_in_hole = self.spans.last().is_some_and(Option::is_none);
        self.gaps(line).into_iter().all(|gap| {
            let is_hole = gap.start > 0 && (ends_in_hole || gap.end < line.bytes.len());
            line.letters(gap.clone(), Part::Word) == 0 || (is_hole && words(line, gap).count() == 1)
        })
    }

    /// Whether it leaves a logger's prefix, and at most a number for each hole, as in `step 1200`.
    fn leaves_only_numbers(&self, line: &Line) -> bool {
        let gaps = self.gaps(line);
        let is_number = |word: &str| letters(word.as_bytes()) <= 1;
        let values = gaps[1..].iter().flat_map(|gap| words(line, gap.clone()));
        line.letters(gaps[0].clone(), Part::Value) < FEWEST_LETTERS
            && values.clone().all(is_number)
            && values.count() < self.spans.len()
    }

    /// Whether it leaves hardly a word of the line.
    pub(super) fn says_all(&self, line: &Line) -> bool {
        self.unexplained(line) * 4 <= self.letters
    }

    /// The letters that agree, without those that any program's line may have.
    fn own_letters(&self, line: &Line) -> usize {
        let texts = self.found().map(|span| line.text(span.clone()));
        let mut words = texts.flat_map(|text| text.split(|it: char| !it.is_alphabetic()));
        if words.all(|word| word.is_empty() || is_severity(word)) {
            return 0;
        }
        let count = |kind| {
            self.found()
                .map(move |span| line.letters(span.clone(), kind))
        };
        self.letters
            - count(Part::Path)
                .chain(count(Part::SystemError))
                .sum::<usize>()
    }

    /// The text in each hole, where the fragments around it make that plain.
    pub(super) fn values<'a>(&self, pattern: &[u8], line: &'a Line) -> Vec<Option<&'a str>> {
        let fragments: Vec<&[u8]> = fragments(pattern).collect();
        let last = fragments.len() - 1;
        let mut values = vec![None; last];
        let edges = (0..=last).filter(|&it| it == 0 || it == last || !fragments[it].is_empty());
        let edges: Vec<usize> = edges.collect();
        for (&left, &right) in edges.iter().zip(&edges[1..]) {
            let is_number = |word: &&str| word.parse::<f64>().is_ok();
            let holes = &mut values[left..right];
            let found: Vec<&str> = match (&self.spans[left], &self.spans[right]) {
                (Some(left), Some(right)) if holes.len() == 1 => {
                    vec![line.text(left.end..right.start)]
                }
                (Some(left), Some(right)) => words(line, left.end..right.start).collect(),
                // A wrapper can add more, which is known only where it follows numbers.
                (Some(left), None) if fragments[right].is_empty() => {
                    let rest = words(line, left.end..line.bytes.len());
                    match rest.clone().take(holes.len()).all(|word| is_number(&word)) {
                        true => rest.take(holes.len()).collect(),
                        false => rest.collect(),
                    }
                }
                (None, Some(right)) if fragments[left].is_empty() => {
                    holes[holes.len() - 1] =
                        words(line, 0..right.start).next_back().filter(is_number);
                    continue;
                }
                _ => continue,
            };
            if found.len() == holes.len() {
                (holes.iter_mut().zip(found)).for_each(|(hole, value)| *hole = Some(value));
            }
        }
        values
    }
}

fn words(line: &Line, bytes: Range<usize>) -> std::str::SplitWhitespace<'_> {
    line.text(bytes).split_whitespace()
}

/// Finds the longest fragment, and then the others on each side of it, as near as they come.
fn place(
    fragments: &[&[u8]],
    spans: &mut [Option<Range<usize>>],
    line: &Line,
    within: Range<usize>,
    from_the_right: bool,
) {
    let longest = (0..fragments.len())
        .rev()
        .max_by_key(|&it| fragments[it].len());
    let Some(index) = longest.filter(|&it| !fragments[it].is_empty()) else {
        return;
    };
    let (fragment, text) = (fragments[index], &line.bytes[within.clone()]);
    let span = |at: usize| within.start + at..within.start + at + fragment.len();
    // A few letters are found in the midst of any long line.
    let stands_out = |span: &Range<usize>| {
        fragment.len() >= TELLING_LETTERS
            || (!line.splits_word(span.start) && !line.splits_word(span.end))
    };
    let found = match from_the_right {
        true => text.rfind_iter(fragment).map(span).find(stands_out),
        false => text.find_iter(fragment).map(span).find(stands_out),
    };
    let found = found.or_else(|| {
        let inner = Some(unframed(fragment)).filter(|it| it.len() < fragment.len())?;
        let start = within.start + text.find(inner)?;
        let span = start..start + inner.len();
        let is_at_edge = span.start == 0 || span.end == line.bytes.len();
        (is_at_edge && stands_out(&span)).then_some(span)
    });
    let (before, rest) = spans.split_at_mut(index);
    let (left, right) = match &found {
        Some(span) => (within.start..span.start, span.end..within.end),
        None => (within.clone(), within),
    };
    place(
        &fragments[..index],
        before,
        line,
        left,
        found.is_some() || from_the_right,
    );
    let start = before.iter().flatten().last().map_or(0, |span| span.end);
    let right = right.start.max(start)..right.end;
    place(&fragments[index + 1..], &mut rest[1..], line, right, false);
    rest[0] = found;
}
