//! Learns the prefixes that no format lists, and takes them off.
//!
//! A margin is what a tool put before lines that were whole without it:
//!
//! ```text
//! [pod/train-x7k2p/mpi] [1,3]<stderr>:KeyError: 'label'
//! Mar 04 10:15:02 node01 run.sh[4242]: Traceback (most recent call last):
//! ```
//!
//! It is known by its shape: its words and marks, without its numbers and names.

use std::hash::Hasher;

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use super::label::{Head, after_blanks};
use crate::format::{Formats, Slots};
use crate::mask::{self, TokenKind};
use crate::model::Time;
use crate::text::Window;

const MOST_WORDS: usize = 9;
const LONGEST: usize = 160;
const FEWEST_LINES: usize = 3;
/// So many places of a long window are looked at.
const SAMPLES: usize = 16;
const MOST_MARGINS: usize = 16;
/// Learning is slow, so after a file's first window only so many that hold a trigger are tried.
const MOST_WINDOWS_TRIED: u32 = 16;
const CALENDAR: &str =
    "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec Mon Tue Wed Thu Fri Sat Sun";
/// A line that starts with one of these is the poorer without it.
const SEVERITIES: [&str; 7] = [
    "error", "fatal", "fail", "abort", "warn", "critical", "assert",
];

/// Those of one file.
#[derive(Clone, Default)]
pub(crate) struct Margins {
    /// A test's name can stand inside a CI system's prefix. The outer one comes first.
    layers: [Layer; 2],
    windows_tried: u32,
}

#[derive(Clone, Default)]
struct Layer {
    /// By shape, how many blanks follow it.
    known: FxHashMap<u64, usize>,
    most_words: usize,
}

/// A place where a line's margin could end.
#[derive(Clone, Copy)]
struct Cut {
    shape: u64,
    words: usize,
    end: usize,
}

impl Margins {
    /// The window's triggers must be marked.
    pub(crate) fn take_off(&mut self, formats: &Formats, window: &mut Window) {
        let is_worth_trying = self.windows_tried == 0
            || (self.windows_tried < MOST_WINDOWS_TRIED
                && window.lines.iter().any(|line| line.is_marked));
        self.windows_tried += u32::from(is_worth_trying);
        for layer in &mut self.layers {
            if is_worth_trying && layer.known.len() < MOST_MARGINS {
                layer.learn(formats, window);
            }
            if layer.known.is_empty() {
                return;
            }
            layer.take_off(window);
        }
    }

    /// It grows whenever one is learnt.
    pub(crate) fn version(&self) -> usize {
        let layers = self.layers.iter();
        layers.map(|it| it.known.len() + it.most_words).sum()
    }
}

impl Layer {
    fn take_off(&self, window: &mut Window) {
        for index in 0..window.lines.len() {
            let line = window.text(index);
            let known = |cut: Cut| Some((cut.end, *self.known.get(&cut.shape)?));
            let longest = cuts(line).take(self.most_words).filter_map(known).last();
            if let Some((end, blanks)) = longest.filter(|_| !window.lines[index].follows_return()) {
                let length = after_blanks(line, end).min(end + blanks);
                window.take_margin(index, length as u16, rank_in(&line[..end]));
            }
        }
    }

    fn learn(&mut self, formats: &Formats, window: &Window) {
        let lines = lines_to_learn_from(formats, window);
        let mut candidates: FxHashMap<u64, Candidate<'_>> = FxHashMap::default();
        for (number, &line) in lines.iter().enumerate() {
            let mut start = 0;
            for cut in cuts(line) {
                if is_listed(formats, line, std::mem::replace(&mut start, cut.end)) {
                    break;
                }
                let candidate = candidates.entry(cut.shape).or_default();
                candidate.lines.push((number, line, cut.end));
                (candidate.shape, candidate.words) = (cut.shape, cut.words);
            }
        }
        let mut found: Vec<(Proof, Candidate<'_>)> = (candidates.into_values())
            .filter_map(|it| Some((it.proof(formats, lines.len())?, it)))
            .collect();
        found.sort_by_key(|(proof, it)| std::cmp::Reverse((*proof, it.shape)));
        let mut taken = FxHashSet::default();
        for (_, candidate) in found.into_iter().take(MOST_MARGINS) {
            let numbers = || candidate.lines.iter().map(|line| line.0);
            if numbers().filter(|it| taken.contains(it)).count() * 2 < candidate.lines.len() {
                taken.extend(numbers());
                self.most_words = self.most_words.max(candidate.words);
                (self.known.entry(candidate.shape)).or_insert(candidate.blanks());
            }
        }
    }
}

/// In a long window without a trigger, only a margin of most lines matters, and a sample shows that.
fn lines_to_learn_from<'a>(formats: &Formats, window: &'a Window) -> Vec<&'a [u8]> {
    let text = |index: usize| {
        let is_whole = !window.lines[index].follows_return();
        Some(window.text(index)).filter(|line| is_whole && !line.trim_ascii().is_empty())
    };
    let count = window.lines.len();
    if count <= 4 * SAMPLES * FEWEST_LINES || window.lines.iter().any(|line| line.is_marked) {
        return (0..count).filter_map(text).collect();
    }
    let starts = (0..SAMPLES).map(|sample| sample * count / SAMPLES);
    let firsts: Vec<&[u8]> = (starts
        .clone()
        .filter_map(|start| (start..count).find_map(text)))
    .collect();
    let unlisted = firsts.iter().filter(|line| !is_listed(formats, line, 0));
    let mut shapes: Vec<_> =
        (unlisted.filter_map(|line| Some((cuts(line).next()?.shape, *line)))).collect();
    shapes.sort_unstable();
    let is_common = |alike: &[(u64, &[u8])]| {
        let line = alike[0].1;
        let needed = if rank_in(&line[..line.len().min(LONGEST)]).is_some() {
            1
        } else {
            3
        };
        alike.len() * 4 >= firsts.len() * needed
    };
    let is_worth_it = shapes
        .chunk_by(|one, other| one.0 == other.0)
        .any(is_common);
    let runs = starts.flat_map(|start| start..start + FEWEST_LINES);
    runs.filter(|_| is_worth_it).filter_map(text).collect()
}

/// What shows that lines were whole without their start. The earlier field counts for more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Proof {
    /// Nearly every line has it.
    is_everywhere: bool,
    /// It ends as prefixes do.
    is_set_off: bool,
    /// On so many lines, a label or a form starts where it ends.
    reveals: usize,
    has_blank_line: bool,
    words: usize,
}

#[derive(Default)]
struct Candidate<'a> {
    shape: u64,
    words: usize,
    /// Each line's place among the window's, its text, and where the margin ends.
    lines: Vec<(usize, &'a [u8], usize)>,
}

impl Candidate<'_> {
    fn rests(&self) -> impl Iterator<Item = &[u8]> {
        self.lines.iter().map(|&(_, line, end)| &line[end..])
    }

    fn blanks(&self) -> usize {
        let written = self.rests().filter(|rest| !rest.trim_ascii().is_empty());
        let blanks = |rest: &[u8]| match rest {
            [b'\t', ..] => 1,
            _ => after_blanks(rest, 0),
        };
        written.map(blanks).min().unwrap_or(1).min(LONGEST)
    }

    fn proof(&self, formats: &Formats, lines_in_all: usize) -> Option<Proof> {
        let (count, &(_, line, end)) = (self.lines.len(), self.lines.first()?);
        let margin = line[..end].trim_ascii();
        // A mark alone is the side of a drawn box, or a comment's.
        margin.iter().find(|byte| byte.is_ascii_alphanumeric())?;
        let has_time = Time::of_line(margin).is_some();
        let is_unmistakable = has_time && self.words >= 3;
        if count < FEWEST_LINES && !(count == lines_in_all && is_unmistakable) {
            return None;
        }
        let needed = if rank_in(margin).is_some() { 5 } else { 9 };
        let is_everywhere = count * 10 >= lines_in_all * needed;
        let in_a_row = |run: &[(usize, _, _)]| run[0].0 + FEWEST_LINES - 1 == run[run.len() - 1].0;
        if !is_everywhere && !self.lines.windows(FEWEST_LINES).any(in_a_row) {
            return None;
        }
        let rests = Vec::from_iter(self.rests().map(|rest| reading(formats, rest)));
        let lines_with = |wanted| {
            let lines = self.lines.iter().zip(&rests);
            lines
                .filter_map(move |(&(_, line, end), &rest)| (rest == wanted).then_some((line, end)))
        };
        let is_hidden = |(line, _): &(&[u8], usize)| reading(formats, line) != Reading::AtStart;
        let helps = lines_with(Reading::AtStart).filter(is_hidden).count();
        let harms = || {
            lines_with(Reading::Nothing).any(|(line, end)| {
                let last_word = line[..end].rfind_byteset(b" \t").unwrap_or(0);
                reading(formats, &line[last_word..]) == Reading::AtStart
                    || form_in(formats, line).is_some()
            })
        };
        let lower = margin.to_ascii_lowercase();
        let is_severe = SEVERITIES.iter().any(|word| lower.contains_str(word));
        let next_words = self
            .rests()
            .map(|rest| cuts(rest).next().map(|it| it.shape));
        let is_varied = count < FEWEST_LINES
            || is_listed(formats, line, end)
            || FxHashSet::from_iter(next_words).len() > 1;
        let is_named = mask::tokens(margin).any(|it| match it.kind {
            TokenKind::Path | TokenKind::Name => true,
            TokenKind::Word => it.text.find_byteset(b"-.").is_some(),
            TokenKind::Number => false,
        });
        let is_set_off = match margin {
            [.., b']' | b')' | b'|' | b'>'] => self.words <= 5 || has_time,
            [.., b':'] => has_time || is_named || rank_in(margin).is_some(),
            [.., b'0'..=b'9'] => has_time || (self.words == 1 && self.counts_lines()),
            _ => false,
        };
        let has_blank_line = self.rests().any(|rest| rest.trim_ascii().is_empty());
        let head = Head::read(formats, line, |_| false);
        let is_listed_stamp = head.label.end + head.body.start >= end;
        let is_borne_out = match helps {
            // One or two lines do not show where their message starts, unless a bracket does.
            0 if count < FEWEST_LINES => {
                !is_severe
                    && !has_blank_line
                    && matches!(margin, [.., b']', b':'] | [.., b']' | b'|'])
            }
            0 => {
                is_everywhere
                    && is_varied
                    && !is_severe
                    && (is_set_off || is_named || has_blank_line)
            }
            1 => is_everywhere || is_set_off || has_blank_line,
            _ => true,
        };
        (is_borne_out && !is_listed_stamp && !harms()).then_some(Proof {
            is_everywhere,
            is_set_off,
            reveals: helps,
            has_blank_line,
            words: self.words,
        })
    }

    /// As `cat -n` does.
    fn counts_lines(&self) -> bool {
        let number = |&(_, line, end): &(usize, &[u8], usize)| {
            let number = line[..end].trim_ascii().to_str().ok()?.parse::<u64>().ok();
            number.filter(|_| line.get(end).is_none_or(|&next| next == b'\t'))
        };
        let numbers: Option<Vec<u64>> = self.lines.iter().map(number).collect();
        numbers.is_some_and(|numbers| numbers.windows(2).all(|pair| pair[0] < pair[1]))
    }
}

/// How much the formats make of a line.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    Nothing,
    /// A form fits further in.
    Within,
    /// It starts with a writer's prefix, or with a form.
    AtStart,
}

fn reading(formats: &Formats, line: &[u8]) -> Reading {
    let head = Head::read(formats, line, |_| false);
    if head.is_labelled() || head.body.prefix.is_some() {
        return Reading::AtStart;
    }
    match form_after(formats, &head, line) {
        Some(0) => Reading::AtStart,
        Some(_) => Reading::Within,
        None => Reading::Nothing,
    }
}

/// Where a form fits, after the line's listed prefixes.
fn form_in(formats: &Formats, line: &[u8]) -> Option<usize> {
    form_after(formats, &Head::read(formats, line, |_| false), line)
}

fn form_after(formats: &Formats, head: &Head, line: &[u8]) -> Option<usize> {
    let form = (head.body.triggered).then(|| formats.recognise(head.says(line)));
    Some(form??.1.whole().start)
}

/// Whether a listed prefix that names a writer starts after the blanks at `start`.
fn is_listed(formats: &Formats, line: &[u8], start: usize) -> bool {
    let start = after_blanks(line, start);
    let is_time = start > 0 && matches!(line[start..], [_, _, b':', _, _, b':', ..]);
    let names_writer = |templates: &crate::format::Templates| {
        let mut slots = Slots::default();
        let found = templates.find(line, start, &mut slots, &mut |_| true);
        found.is_some() && super::label::names_writer(&slots)
    };
    !is_time && (names_writer(&formats.outer) || names_writer(&formats.inner))
}

/// After each of a line's first words.
fn cuts(line: &[u8]) -> impl Iterator<Item = Cut> {
    let (mut hasher, mut end) = (FxHasher::default(), 0);
    (1..=MOST_WORDS).map_while(move |words| {
        let start = after_blanks(line, end);
        let length = line[start..].find_byteset(b" \t");
        end = length.map_or(line.len(), |length| start + length);
        let (word, mut marks_from) = (line.get(start..end).filter(|_| end <= LONGEST)?, 0);
        for token in mask::tokens(word) {
            let is_date = || CALENDAR.split(' ').any(|it| it.as_bytes() == token.text);
            if token.kind != TokenKind::Word || (token.text.len() == 3 && is_date()) {
                hasher.write(&word[marks_from..token.start]);
                hasher.write_u8(u8::from(token.kind == TokenKind::Number));
                marks_from = token.end();
            }
        }
        hasher.write(&word[marks_from..]);
        let shape = hasher.finish();
        (end > start).then_some(Cut { shape, words, end })
    })
}

/// From `rank=3`, `Rank 3` or `rank3`, but not from `local_rank=3` or `local rank 3`.
fn rank_in(margin: &[u8]) -> Option<u32> {
    let at = (margin.windows(4)).position(|word| word.eq_ignore_ascii_case(b"rank"))?;
    let (before, after) = (margin[..at].to_ascii_lowercase(), &margin[at + 4..]);
    let is_word = before.last().is_none_or(|it| !it.is_ascii_alphanumeric());
    let is_local = before.contains_str("local") || before.contains_str("node_");
    let digits = after.trim_start_with(|it| " =:-_".contains(it));
    let length = digits.iter().take_while(|it| it.is_ascii_digit()).count();
    let rank = digits[..length].to_str().ok()?.parse().ok();
    rank.filter(|_| is_word && !is_local)
}
