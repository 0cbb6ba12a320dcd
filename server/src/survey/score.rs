//! Weighs each message of a stream as the reason for a failure.

use rustc_hash::{FxHashMap, FxHashSet};

use super::block::{Block, blocks};
use super::ending::Reached;
use super::stream::{Line, Stream};
use super::vocabulary::{NEARBY, VOCABULARY};
use super::wording::Wording;
use crate::failure::Findings;
use crate::mask;
use crate::model::{Event, Kind, Owner};
use crate::text::{LineNumber, Place};
use crate::writer::ChannelId;

/// More lines than details and a clean-up usually have.
const LINES_OF_GOING_ON: u32 = 24;
const STEPS_OF_GOING_ON: u32 = 4;
/// A defeat is final only if at most the report of the results follows.
const LINES_OF_RESULTS: u32 = 400;
/// Advice and timings can follow a fatal message for so many lines.
const LINES_OF_ADVICE: u32 = 12;

pub(super) struct Scored {
    pub block: Block,
    /// Equal for the same message.
    pub message: u64,
    /// How surely it tells of a failure, and how well it tells the reason.
    pub sureness: f32,
    pub score: f32,
    pub shows_failure: bool,
    /// Its writer did next to nothing more before its end.
    pub is_last_words: bool,
    /// What to say before its words.
    pub preface: &'static str,
}

/// Where forms show that a process ends.
pub(super) struct Deaths {
    /// By launch and channel, sorted. Those without a channel may be anyone's.
    places: FxHashMap<(usize, Option<ChannelId>), Vec<Place>>,
    /// The launches that a death or a limit ends.
    ended: FxHashSet<usize>,
}

impl Deaths {
    pub(super) fn new(findings: &Findings, owners: &[Owner]) -> Self {
        let events = findings.events.iter();
        let fatal = events.filter(|it| it.is_failure() && !it.form.survivable);
        let launch_of = |event: &Event| owners[event.writer.0 as usize].launch;
        let ended = fatal.clone().map(launch_of).collect();
        // A limit or a cancellation strikes whatever the program is saying.
        let fatal =
            fatal.filter(|it| it.kind != Kind::Limit && !it.is_timeout && !it.form.interrupt);
        let lone_stacks = findings.stacks.iter().filter(|it| it.event.is_none());
        let all = (fatal.map(|it| (it.writer, it.at.place)))
            .chain(lone_stacks.map(|it| (it.writer, it.place)));
        let mut places: FxHashMap<_, Vec<Place>> = FxHashMap::default();
        for (writer, place) in all {
            let channel = findings.registry.of_writer(writer).channel;
            let is_own = findings.registry.of_channel(channel).key.is_exclusive();
            let key = (owners[writer.0 as usize].launch, is_own.then_some(channel));
            places.entry(key).or_default().push(place);
        }
        places.values_mut().for_each(|places| places.sort());
        Self { places, ended }
    }

    fn next(&self, stream: &Stream, after: LineNumber) -> Option<LineNumber> {
        let next_in = |channel| {
            let places = self.places.get(&(stream.launch, channel))?;
            let next = places.get(places.partition_point(|&it| it < stream.place(after)))?;
            (next.file == stream.file).then_some(next.line)
        };
        next_in(Some(stream.channel))
            .into_iter()
            .chain(next_in(None))
            .min()
    }

    /// Whether one stands before, or in another file.
    fn has_other(&self, stream: &Stream) -> bool {
        [Some(stream.channel), None]
            .iter()
            .any(|&channel| self.places.contains_key(&(stream.launch, channel)))
    }
}

/// The wording of a block's lines together.
fn wording_of<'a>(lines: impl Iterator<Item = &'a Line>, telling: &Line) -> Wording {
    lines.fold(telling.wording, |mut all, line| {
        let wording = &line.wording;
        if wording.complaint() > all.complaint() {
            all.complaints = wording.complaints;
        }
        all.tag = all.tag.or(wording.tag).or(line.is_under_tag.then_some(0));
        all.is_defeat |= wording.is_defeat;
        all.is_verdict |= wording.is_verdict;
        all.is_shouted_verdict |= wording.is_shouted_verdict;
        all.is_bad_exit |= wording.is_bad_exit;
        all.is_ending |= wording.is_ending;
        all.is_calm |= wording.is_calm;
        all.is_going_on |= wording.is_going_on;
        all.is_set_off |= wording.is_set_off;
        all.has_position |= wording.has_position;
        all
    })
}

/// What its words alone are worth.
fn by_words(wording: &Wording) -> f32 {
    let weights = &VOCABULARY.weights;
    let is_final = wording.is_ending || wording.is_defeat;
    let features = [
        (wording.tag.is_some(), weights.tag),
        (wording.is_set_off, weights.set_off),
        (wording.has_position, weights.position),
        (wording.is_ending, weights.ending),
        (wording.is_calm && !is_final, weights.calm),
        (wording.is_going_on && !wording.is_ending, weights.going_on),
    ];
    let is_tagged_sentence = wording.tag.is_some() && wording.says_what();
    let least = if is_tagged_sentence {
        weights.least_if_tagged
    } else {
        0.0
    };
    wording.complaint().max(least) + sum(&features)
}

fn sum(features: &[(bool, f32)]) -> f32 {
    features.iter().filter(|it| it.0).map(|it| it.1).sum()
}

fn lateness(work_after: u32) -> f32 {
    let steps = &VOCABULARY.weights.lateness;
    let step = steps.iter().find(|step| work_after <= step.0);
    step.or(steps.last()).map_or(0.0, |step| step.1)
}

struct Message {
    block: Block,
    hash: u64,
    wording: Wording,
    by_words: f32,
    /// The stream's work up to its first line, and up to its last. Lines of messages do not count.
    work: u32,
}

/// `busiest` is the launch's stream with the most work, which is often rank 0's.
pub(super) fn scored_blocks(
    stream: &Stream,
    busiest: &Stream,
    deaths: &Deaths,
    reached: Option<Reached>,
) -> Vec<Scored> {
    let (lines, weights) = (&stream.lines[..], &VOCABULARY.weights);
    let messages = messages(lines);
    // By message: the work before its first appearance, and before its last.
    let mut spread: FxHashMap<u64, (u32, u32)> = FxHashMap::default();
    for message in &messages {
        spread.entry(message.hash).or_insert((message.work, 0)).1 = message.work;
    }
    let last_recovery = lines.iter().rposition(|line| line.wording.is_recovery);
    let last_defeat = messages
        .iter()
        .rfind(|it| it.wording.is_defeat && !it.wording.is_going_on);
    let score = |(index, message): (usize, &Message)| {
        let (wording, block) = (&message.wording, &message.block);
        let last = &lines[block.lines.end - 1];
        let to_end = stream.work_after(last.number);
        let death = deaths.next(stream, last.number);
        let to_death = death.map(|death| stream.work_before(death).saturating_sub(last.work));
        let is_near = |other: &&Message| other.work.abs_diff(message.work) <= NEARBY;
        let mut later = messages[index + 1..].iter().take(16).take_while(is_near);
        let is_seconded = later.any(|it| it.hash != message.hash && it.announces_end());
        let mut earlier = messages[..index].iter().rev().take(16).take_while(is_near);
        let is_afterthought = earlier.any(|it| it.hash != message.hash && it.tells_reason());
        let mut before = messages[..index].iter().rev().take(2).take_while(is_near);
        let is_announced = wording.tag.is_none() && before.any(Message::is_bare_tag);
        let steps_after = lines.last().map_or(0, |end| end.steps) - last.steps;
        let has_gone_on = (steps_after >= STEPS_OF_GOING_ON || to_end > LINES_OF_GOING_ON)
            && !wording.is_ending
            && !deaths.has_other(stream);
        // The others would soon wait for a rank that has died, but they may not notice at once.
        let others_go_on = to_end <= NEARBY
            && busiest.file == stream.file
            && busiest.work_after(last.number) > LINES_OF_GOING_ON;
        let is_ended = deaths.ended.contains(&stream.launch);
        let has_gone_on = has_gone_on || (others_go_on && !is_ended && !wording.is_ending);
        let is_all = stream.work_after(0) <= NEARBY && !stream.is_exclusive;
        let (first_seen, last_seen) = spread[&message.hash];
        let is_recurring = last_seen - first_seen > if wording.is_defeat { 1 } else { NEARBY };
        let is_defeat = wording.is_defeat
            && !is_recurring
            && to_end <= LINES_OF_RESULTS
            && last_defeat.is_some_and(|it| is_near(&it))
            && last_recovery.is_none_or(|recovery| recovery < block.lines.end);
        // Many programs print their usual last line after a fatal error too.
        let mut from_here = messages[index..].iter().take(16).take_while(is_near);
        let is_outlived = reached.is_some_and(|end| {
            !from_here.any(|it| it.gives_up(end)) && message.is_outlived(stream, busiest, end)
        });
        let is_before_death =
            to_death.map_or(to_end == 0 && deaths.has_other(stream), |it| it <= NEARBY);
        let work_after = to_end.min(to_death.unwrap_or(u32::MAX));
        let features = [
            (is_before_death || is_seconded, weights.before_death),
            (is_recurring, weights.recurring),
            (is_defeat, weights.defeat),
            (is_all && wording.complaints[0] > 2.0, weights.all_there_is),
            (
                others_go_on && is_ended && !is_before_death,
                weights.fell_silent,
            ),
            (is_announced, weights.announced),
            (has_gone_on && !is_defeat && !is_seconded, weights.went_on),
            (
                is_outlived && !is_defeat && !is_before_death,
                weights.normal_end,
            ),
        ];
        // The report of a void result is no further work.
        let lateness = lateness(work_after).max(if is_defeat { 0.0 } else { f32::MIN });
        let sureness = message.by_words + lateness + sum(&features);
        let is_last_verdict = wording.is_verdict
            && to_end
                <= if wording.is_shouted_verdict {
                    NEARBY
                } else {
                    0
                };
        let passes_on = wording.is_bad_exit && wording.complaints[0] <= 2.0;
        let choice = [
            (
                passes_on || !lines[block.telling].wording.says_what(),
                weights.hollow,
            ),
            (is_afterthought, weights.afterthought),
        ];
        // A few mild words add up, but show no failure by themselves.
        let is_plain = wording.tag.is_some() || wording.is_ending || wording.complaints[0] > 1.5;
        let score = sureness + sum(&choice);
        let sureness = sureness + sum(&[(is_last_verdict, weights.last_verdict)]);
        Scored {
            block: block.clone(),
            message: message.hash,
            sureness,
            score,
            shows_failure: is_plain && sureness >= VOCABULARY.thresholds.alone,
            is_last_words: work_after <= NEARBY,
            preface: "",
        }
    };
    messages.iter().enumerate().map(score).collect()
}

fn messages(lines: &[Line]) -> Vec<Message> {
    let mut inside = 0;
    let message = |block: Block| {
        let (first, last) = (&lines[block.lines.start], &lines[block.lines.end - 1]);
        let telling = &lines[block.telling];
        let wording = wording_of(block.written(lines), telling);
        let work = first.work - inside;
        inside += last.work - first.work;
        Message {
            hash: mask::hash(telling.text.as_bytes()),
            by_words: by_words(&wording),
            wording,
            work,
            block,
        }
    };
    blocks(lines).into_iter().map(message).collect()
}

impl Message {
    /// Like `aborting the run` or `GLOBAL ERROR`.
    fn announces_end(&self) -> bool {
        (self.wording.is_ending && self.by_words > 0.0) || self.is_bare_tag()
    }

    fn gives_up(&self, end: Reached) -> bool {
        let wording = &self.wording;
        let is_plain = wording.complaints[0] >= 2.0 && !end.claims_success;
        wording.is_ending && (wording.tag.is_some() || is_plain)
    }

    /// Whether the program went on after it, and it was not just the batch script that did.
    fn is_outlived(&self, stream: &Stream, busiest: &Stream, end: Reached) -> bool {
        let last = &stream.lines[self.block.lines.end - 1];
        if end.place.file != stream.file || end.place.line <= last.number {
            return end.place.file != stream.file;
        }
        let wording = &self.wording;
        let is_marked = wording.tag.is_some() || wording.is_ending || wording.is_verdict;
        let most_between = match (end.claims_success, is_marked) {
            (true, false) => return true,
            (true, true) => 0,
            (false, false) => NEARBY,
            (false, true) => LINES_OF_ADVICE,
        };
        let goes_on = |it: &Stream| {
            let between = |before: fn(&Stream, LineNumber) -> u32| {
                before(it, end.place.line).saturating_sub(before(it, last.number.saturating_add(1)))
            };
            between(Stream::work_before) > most_between || between(Stream::steps_before) > 1
        };
        goes_on(stream) || (busiest.file == stream.file && goes_on(busiest))
    }

    fn is_bare_tag(&self) -> bool {
        self.wording.tag.is_some() && !self.wording.says_what() && self.by_words > 0.0
    }

    fn tells_reason(&self) -> bool {
        self.wording.says_what() && self.by_words >= VOCABULARY.weights.tag
    }
}
