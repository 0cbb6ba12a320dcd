//! One message that may be the reason, and an event for each process that printed it.

use std::cmp::Ordering;
use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;

use super::score::Scored;
use super::stream::Stream;
use super::vocabulary::VOCABULARY;
use crate::model::{Event, Form, Identity, Kind, Moment, Origin, Rank, Sentence, WriterId};
use crate::text::Place;

static FORM: LazyLock<Arc<Form>> = LazyLock::new(|| {
    Arc::new(Form {
        name: "guess".into(),
        title: "A program's own message".into(),
        ..Form::default()
    })
});

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Strength {
    /// Enough to explain an abort or an exit code, which tell nothing.
    #[default]
    Weak,
    /// Enough to be a suspect beside a failure that tells something.
    Plain,
    /// Enough to explain a crash, a kill or a time limit.
    Strong,
}

#[derive(Default)]
pub(crate) struct Guess {
    pub strength: Strength,
    pub score: f32,
    /// It says that something failed, but not what.
    pub is_hollow: bool,
    /// Never empty.
    pub events: Vec<Event>,
    /// By writer and the rank that the message names: its event, and that event's score.
    known: FxHashMap<(WriterId, Option<u32>), (usize, f32)>,
}

impl Guess {
    pub(super) fn add(&mut self, stream: &Stream, scored: Scored) {
        let thresholds = &VOCABULARY.thresholds;
        let strength = match scored.sureness {
            sure if sure >= thresholds.strong && scored.is_last_words => Strength::Strong,
            _ if scored.shows_failure => Strength::Plain,
            _ => Strength::Weak,
        };
        if self.events.is_empty() || scored.score > self.score {
            self.score = scored.score;
            let telling = &stream.lines[scored.block.telling];
            self.is_hollow = !telling.wording.says_what() && scored.preface.is_empty();
        }
        self.strength = self.strength.max(strength);
        let event = event(stream, &scored);
        let key = (event.writer, event.about.rank.map(|rank| rank.0));
        let (index, score) = *(self.known.entry(key)).or_insert((self.events.len(), scored.score));
        match self.events.get_mut(index) {
            None => self.events.push(event),
            // Without labels, the same message again is most often another rank's.
            Some(known) if scored.score <= score + 1.0 || !stream.is_exclusive => {
                let lines = event.lines.iter().flat_map(|(first, last)| first..=last);
                known.lines.add(lines, 0);
            }
            Some(known) => {
                *known = event;
                self.known.insert(key, (index, scored.score));
            }
        }
    }

    fn place(&self) -> Option<Place> {
        self.events.iter().map(|event| event.at.place).min()
    }

    pub(super) fn best_first(&self, other: &Self) -> Ordering {
        let by_score = other.score.total_cmp(&self.score);
        by_score.then_with(|| self.place().cmp(&other.place()))
    }
}

fn event(stream: &Stream, scored: &Scored) -> Event {
    let (block, lines) = (&scored.block, &stream.lines[..]);
    let (first, telling) = (&lines[block.lines.start], &lines[block.telling]);
    let (reason, rest) = block.quoted(lines);
    let rest = rest
        .into_iter()
        .map(|line| (line.number, line.text.clone()));
    let sentences = [(telling.number, scored.preface.to_owned() + &reason)].into_iter();
    let sentence = |(line, text)| Sentence {
        line,
        text,
        is_wrapper: false,
    };
    let before = lines[..block.lines.start].iter().rev();
    let before = before.take_while(|line| line.clock + 3 >= first.clock && !line.is_debris);
    let before = before.filter(|line| !line.is_blank() && line.writer == first.writer);
    let before: Vec<_> = (before.take(3).map(|it| (it.number, it.text.clone()))).collect();
    let mut event = Event {
        at: Moment {
            place: stream.place(first.number),
            time: first.time,
        },
        kind: Kind::Complaint,
        is_generic: scored.preface.is_empty() && telling.wording.says_nothing(),
        origin: Origin::Guess,
        form: FORM.clone(),
        writer: first.writer,
        about: Identity {
            rank: block
                .written(lines)
                .find_map(|it| it.wording.rank.map(Rank)),
            ..Identity::default()
        },
        sentences: sentences.chain(rest).map(sentence).collect(),
        last_lines: before.into_iter().rev().collect(),
        last_lines_are_shared: !stream.is_exclusive,
        clock: (first.clock, lines[block.lines.end - 1].clock),
        ..Event::default()
    };
    let numbers = lines[block.lines.clone()].iter().map(|line| line.number);
    event.lines.add(numbers, 0);
    event
}
