//! Finds the failures that no form describes, and how each launch ends.
//!
//! What marks a program's last words does not depend on the program: they are worded as a
//! complaint, set off, new and late. `grammars/survey` holds the words and the weights.

mod accounting;
mod alarms;
mod block;
mod divergence;
mod ending;
mod guess;
mod routine;
mod score;
mod shorten;
mod silence;
mod stream;
mod vocabulary;
mod wording;
mod words;

use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use alarms::Alarms;
pub(crate) use guess::{Guess, Strength};
pub(crate) use shorten::shortened;
pub(crate) use wording::{is_hollow, ranks_named};

use crate::failure::Findings;
use crate::mask;
use crate::model::{Kind, Owner, Quote, Silence, WriterId};
use crate::text::LineNumber;
use crate::writer::Noted;
use score::Deaths;
use stream::Stream;
use vocabulary::VOCABULARY;

const MOST_GUESSES: usize = 64;
const SHORTEST_RULER: usize = 20;

type UsualLines = FxHashSet<(WriterId, LineNumber)>;

/// What the ordinary lines of one launch show.
#[derive(Default)]
pub(crate) struct Survey {
    /// The best first.
    pub guesses: Vec<Guess>,
    /// They show that it failed, even if nothing else does.
    pub shows_failure: bool,
    pub normal_end: Option<Quote>,
    pub last_line: Option<Quote>,
    pub silence: Option<Silence>,
}

/// By launch. `owners` go by writer, and `usual` holds the hashes of what good runs print.
pub(crate) fn survey(
    noted: Vec<Noted>,
    usual: &FxHashSet<u64>,
    findings: &Findings,
    owners: &[Owner],
    launches: usize,
) -> Vec<Survey> {
    let is_usual = |line: &&Noted| {
        !usual.is_empty() && usual.contains(&mask::hash(&[line.before(), line.says()].concat()))
    };
    let usual = noted.iter().filter(is_usual).map(|it| (it.writer, it.line));
    let usual: UsualLines = usual.collect();
    let mut streams: Vec<Vec<Stream>> = (0..launches).map(|_| Vec::new()).collect();
    for stream in stream::streams(noted, findings, owners) {
        streams[stream.launch].push(stream);
    }
    let deaths = Deaths::new(findings, owners);
    let mut limits = vec![None; launches];
    for event in findings.events.iter().rev() {
        if event.kind == Kind::Limit && event.is_timeout {
            limits[owners[event.writer.0 as usize].launch] = Some(event.at);
        }
    }
    let of_launch = |(streams, limit): (Vec<Stream>, Option<_>)| Survey {
        silence: limit.and_then(|limit| silence::silence(&streams, limit)),
        ..of_launch(&streams, findings, &deaths, &usual)
    };
    streams.into_iter().zip(limits).map(of_launch).collect()
}

fn of_launch(
    streams: &[Stream],
    findings: &Findings,
    deaths: &Deaths,
    usual: &UsualLines,
) -> Survey {
    let (normal_end, last_line) = ending::ending(streams, &findings.cut_off);
    let reached = ending::end_reached(streams, normal_end.as_ref());
    let mut survey = Survey {
        last_line,
        ..Survey::default()
    };
    let busiest = streams.iter().max_by_key(|stream| stream.work_after(0));
    let mut known: FxHashMap<u64, usize> = FxHashMap::default();
    for stream in streams {
        let mut blocks = score::scored_blocks(stream, busiest.unwrap_or(stream), deaths, reached);
        blocks.retain(|scored| {
            let line = &stream.lines[scored.block.telling];
            line.wording.nans > 0 || !usual.contains(&(line.writer, line.number))
        });
        for scored in blocks.into_iter().chain(divergence::lasting_nan(stream)) {
            survey.shows_failure |= scored.shows_failure;
            if scored.sureness >= VOCABULARY.thresholds.weak {
                let index = *known.entry(scored.message).or_insert(survey.guesses.len());
                if index == survey.guesses.len() {
                    survey.guesses.push(Guess::default());
                }
                survey.guesses[index].add(stream, scored);
            }
        }
    }
    survey.guesses.sort_by(Guess::best_first);
    survey.guesses.truncate(MOST_GUESSES);
    survey.normal_end = normal_end;
    survey
}

/// What the file is, like `a script`, where its lines show that it is not the log of a job.
pub(crate) fn other_file(noted: &[Noted]) -> Option<String> {
    let first = noted.iter().find(|line| !line.says().is_empty())?;
    // A program's banner can start with a ruler like `/*-----`.
    let is_banner =
        first.says().len() >= SHORTEST_RULER && !first.says().iter().any(u8::is_ascii_alphanumeric);
    let mut kinds = VOCABULARY.other_files.iter();
    let kind = kinds.find(|kind| {
        let starts = |start: &String| !is_banner && first.says().starts_with(start.as_bytes());
        let finders: Vec<_> = kind.holds.iter().map(memchr::memmem::Finder::new).collect();
        let holds = |line: &&Noted| {
            let mut parts = [line.before(), line.says()].into_iter();
            parts.any(|part| finders.iter().any(|it| it.find(part).is_some()))
        };
        let sample = || noted.iter().take(200);
        let least = kind.least.min(sample().count()).max(1);
        kind.starts.iter().any(starts) || sample().filter(holds).count() >= least
    })?;
    Some(kind.name.clone())
}
