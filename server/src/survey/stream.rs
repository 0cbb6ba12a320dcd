//! Sorts the lines that were kept into streams, and tells work from trouble.

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::accounting::Accounting;
use super::routine::{self, Routine};
use super::wording::Wording;
use crate::failure::Findings;
use crate::mask;
use crate::model::{Kind, Owner, Quote, Rank, Time, WriterId};
use crate::text::{FileId, LineNumber, Place};
use crate::writer::{ChannelId, Noted};

const LONGEST_LOGGER_HEAD: usize = 100;
const DECORATION: &str = "*#!|=-?%>+~@$<│║┃╭╮╰╯─═┌┐└┘╔╗╚╝▌•";

/// The lines that one channel has in one launch, in their order.
pub(super) struct Stream {
    pub launch: usize,
    pub file: FileId,
    pub channel: ChannelId,
    /// One process wrote them all.
    pub is_exclusive: bool,
    pub rank: Option<Rank>,
    pub lines: Vec<Line>,
}

pub(super) struct Line {
    pub number: LineNumber,
    pub writer: WriterId,
    pub clock: u32,
    pub time: Option<Time>,
    /// Without a logger's head or the sides of a drawn box. Empty for a blank line or a ruler.
    pub text: String,
    /// The mark that starts it, as each line of a box has.
    pub mark: Option<char>,
    /// The same mark ends it.
    pub is_boxed: bool,
    /// Its prefix is a tag, as on each line of some libraries' messages.
    pub is_under_tag: bool,
    is_lettering: bool,
    pub indent: usize,
    pub wording: Wording,
    /// Lines that were not kept, or that a form took, stand before it.
    pub follows_gap: bool,
    /// It is a frame, a line of source or a record: neither work nor a message.
    pub is_debris: bool,
    /// How many lines of the stream show work, up to this one and with it.
    pub work: u32,
    /// Likewise, how many of those are a further step of something that went on before.
    pub steps: u32,
}

pub(super) fn streams(noted: Vec<Noted>, findings: &Findings, owners: &[Owner]) -> Vec<Stream> {
    let registry = &findings.registry;
    let mut sorted: FxHashMap<(usize, ChannelId), Vec<Noted>> = FxHashMap::default();
    for line in noted {
        let launch = owners[line.writer.0 as usize].launch;
        let key = (launch, registry.of_writer(line.writer).channel);
        sorted.entry(key).or_default().push(line);
    }
    let mut sorted = Vec::from_iter(sorted);
    sorted.sort_unstable_by_key(|it| it.0);
    let (keys, mut lists): (Vec<_>, Vec<_>) = sorted.into_iter().unzip();
    for noted in &mut lists {
        noted.sort_by_key(|line| (line.line, line.clock));
        noted.dedup_by(|a, b| (a.line, a.clock, a.says()) == (b.line, b.clock, b.says()));
    }
    // At a time limit, the pace of the routine lines tells a hang from slow work.
    let routine = match (findings.events.iter()).any(|it| it.kind == Kind::Limit && it.is_timeout) {
        true => Routine::default(),
        false => routine::leave_out(&mut lists),
    };
    let stream = |((launch, channel), noted): ((usize, ChannelId), Vec<Noted>)| {
        let epoch = registry.of_writer(noted.first()?.writer).epoch;
        let is_exclusive = registry.of_channel(channel).key.is_exclusive();
        Some(Stream {
            launch,
            file: findings.epochs[epoch as usize].start.file,
            channel,
            is_exclusive,
            rank: (owners[noted.first()?.writer.0 as usize].rank).filter(|_| is_exclusive),
            lines: lines(&noted, is_exclusive, &routine),
        })
    };
    keys.into_iter().zip(lists).filter_map(stream).collect()
}

fn lines(noted: &[Noted], is_exclusive: bool, routine: &Routine) -> Vec<Line> {
    let mut clocks: FxHashMap<WriterId, u32> = FxHashMap::default();
    let mut seen: FxHashSet<&[u8]> = FxHashSet::default();
    let (mut work, mut steps, mut previous) = (0_u32, 0_u32, 0);
    let mut messages: FxHashSet<u64> = FxHashSet::default();
    let mut accounting = Accounting::default();
    let line = |noted| {
        let mut line = Line::of(noted, routine);
        let before = clocks.insert(noted.writer, noted.clock);
        let skipped = before.map_or(0, |before| noted.clock.saturating_sub(before + 1));
        let before = std::mem::replace(&mut previous, noted.line);
        line.follows_gap = skipped > 0 || (!is_exclusive && noted.line > before + 1);
        line.is_debris |= accounting.is_report(noted.says());
        let is_own = !accounting.is_row(noted.says(), &line.text, &line.wording, line.follows_gap);
        // The very same line again is another rank's copy.
        let is_work = is_own && line.shows_work() && seen.insert(noted.says());
        work = work.saturating_add(skipped).saturating_add(is_work.into());
        let is_step = is_work && !messages.insert(mask::hash(line.text.as_bytes()));
        steps = steps.saturating_add(skipped).saturating_add(is_step.into());
        (line.work, line.steps) = (work, steps);
        line
    };
    let mut lines: Vec<Line> = noted.iter().map(line).collect();
    lines.dedup_by(|next, first| next.is_lettering && first.is_lettering);
    lines
}

/// The word that a row of large letters spells, as `EEEEEEE  RRRRRR   RRRRRR   OOOOOOO  RRRRRR` does.
fn lettering(line: &str) -> Option<String> {
    let runs = line
        .split(|it: char| !it.is_alphanumeric())
        .filter(|run| !run.is_empty());
    let letter = |run: &str| {
        run.chars()
            .next()
            .filter(|&first| run.chars().all(|it| it == first))
    };
    let mut letters: Vec<char> = runs.map(letter).collect::<Option<_>>()?;
    let is_word = letters.len() >= 5 && letters.iter().all(char::is_ascii_uppercase);
    letters.dedup();
    // A double letter looks like a wide one.
    is_word.then(|| String::from_iter(letters).replace("EROR", "ERROR"))
}

/// What a debugger prints for a line of source that it cannot show: its number, then the file's error.
fn is_missing_listing(words: &[&str]) -> bool {
    matches!(words, [number, _, "No", "such", "file", ..] if number.parse::<u32>().is_ok())
}

/// As a JVM prints it: `at org.demo.Main.run(Main.java:7)`, or `... 12 more`.
fn is_qualified_frame(words: &[&str]) -> bool {
    match words {
        ["at", call, ..] => call
            .split_once('(')
            .is_some_and(|(name, _)| name.contains('.')),
        ["...", _, "more"] => true,
        _ => false,
    }
}

impl Line {
    fn of(noted: &Noted, routine: &Routine) -> Self {
        let printed = String::from_utf8_lossy(noted.says());
        let lettering = lettering(&printed);
        let says = lettering.as_deref().unwrap_or(&printed);
        let time = Time::of_line(noted.before()).or_else(|| Time::of_line(noted.says()));
        let is_decoration = |it: char| it.is_whitespace() || DECORATION.contains(it);
        let mut wording = routine.wording_of(says);
        // A logger's level may have gone with the prefix.
        wording.is_calm |=
            wording.is_alarming() && Wording::of(&noted.before().to_str_lossy()).is_calm;
        let is_head = |&tag: &usize| {
            let head = &says[..tag];
            tag < LONGEST_LOGGER_HEAD && Time::of_line(head.as_bytes()).is_some()
        };
        let start = wording.tag.filter(is_head).unwrap_or(0);
        let start = start - usize::from(says[..start].ends_with('['));
        let words: Vec<&str> = says[start..].split_whitespace().collect();
        let is_text = |word: &&str| !word.chars().all(is_decoration);
        let text = match (
            words.iter().position(is_text),
            words.iter().rposition(is_text),
        ) {
            (Some(first), Some(last)) if wording.words + wording.numbers + wording.content > 0 => {
                words[first..=last].join(" ")
            }
            _ => String::new(),
        };
        let mark = printed.chars().next().filter(|&it| is_decoration(it));
        let is_boxed = mark.is_some_and(|mark| mark != '-' && printed.ends_with(mark));
        wording.is_set_off |= is_boxed;
        // It only leads up to the next line.
        if text.ends_with(':') && wording.complaints[0] <= 2.0 {
            wording.content = wording.content.min(1);
        }
        let blanks = noted.before().iter().rev();
        let is_code = [
            "raise ", "assert ", "throw ", "return ", "+ ", "++ ", "{\"", "File \"", "[New ",
            "[Thread ",
        ];
        Self {
            number: noted.line,
            writer: noted.writer,
            clock: noted.clock,
            time,
            is_debris: is_code.iter().any(|start| says.starts_with(start))
                || is_missing_listing(&words)
                || is_qualified_frame(&words)
                || (wording.has_address && wording.tag.is_none() && wording.complaints[0] < 2.0),
            text,
            mark,
            is_boxed,
            is_under_tag: noted.before().contains_str("ERROR"),
            is_lettering: lettering.is_some(),
            indent: blanks.take_while(|it| it.is_ascii_whitespace()).count(),
            wording,
            follows_gap: false,
            work: 0,
            steps: 0,
        }
    }

    pub(super) fn is_blank(&self) -> bool {
        self.text.is_empty()
    }

    /// Of the job, or of a phase.
    pub(super) fn shows_end(&self) -> bool {
        let wording = &self.wording;
        wording.is_normal_end && wording.tag.is_none() && wording.complaints[0] == 0.0
    }

    fn shows_work(&self) -> bool {
        let wording = &self.wording;
        let is_trouble = wording.tag.is_some()
            || wording.is_ending
            || wording.is_hollow
            || wording.complaints[0] > 1.0;
        !(self.is_blank() || self.is_debris || is_trouble)
    }
}

impl Stream {
    pub(super) fn place(&self, line: LineNumber) -> Place {
        Place {
            file: self.file,
            line,
        }
    }

    fn line_before(&self, line: LineNumber) -> Option<&Line> {
        let count = self.lines.partition_point(|it| it.number < line);
        self.lines[..count].last()
    }

    /// How many lines of work stand before this line of the log.
    pub(super) fn work_before(&self, line: LineNumber) -> u32 {
        self.line_before(line).map_or(0, |it| it.work)
    }

    /// Likewise, how many of those are further steps.
    pub(super) fn steps_before(&self, line: LineNumber) -> u32 {
        self.line_before(line).map_or(0, |it| it.steps)
    }

    pub(super) fn work_after(&self, line: LineNumber) -> u32 {
        self.work_before(LineNumber::MAX) - self.work_before(line.saturating_add(1))
    }

    pub(super) fn last_line(&self) -> Option<Quote> {
        self.last(|line| !line.is_blank() && !line.is_debris)
    }

    pub(super) fn normal_end(&self) -> Option<Quote> {
        self.last(|line| line.shows_end() && !line.wording.ends_phase)
    }

    fn last(&self, is_wanted: impl Fn(&Line) -> bool) -> Option<Quote> {
        let line = self.lines.iter().rfind(|line| is_wanted(line))?;
        Some(Quote {
            place: self.place(line.number),
            text: line.text.clone(),
        })
    }
}
