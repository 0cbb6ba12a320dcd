//! Leaves out the lines that only show work going on, which are nearly all of a long log's tail.
//!
//! The survey still counts them, by their writer's clock. Weighing the wording of each would cost
//! ten times as much as reading the log.

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::vocabulary::NEARBY;
use super::wording::Wording;
use crate::mask;
use crate::model::WriterId;
use crate::writer::Noted;

/// A shorter log is weighed whole.
const FEWEST_LINES: usize = 200;
/// A message is routine once it has been printed so often.
const FEWEST_REPEATS: u32 = 8;
/// So many lines before and after any other may be part of its message, or be quoted with it.
const CONTEXT: usize = 4;
/// The weight of a lone word like `error`.
const MILD_COMPLAINT: f32 = 1.5;

struct Message<'a> {
    example: &'a [u8],
    count: u32,
    /// One process printed it, did other work, and printed it again.
    recurs: bool,
    weight: Weight,
    wording: Wording,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    Calm,
    /// Like `error norm 1e-9`: too weak to be the reason, if it recurs.
    Mild,
    Telling,
}

/// The wording of each routine message, for the few of its lines that are left.
#[derive(Default)]
pub(super) struct Routine(FxHashMap<u64, Wording>);

impl Routine {
    pub(super) fn wording_of(&self, says: &str) -> Wording {
        let known = (!self.0.is_empty()).then(|| self.0.get(&mask::letters(says.as_bytes())));
        known
            .flatten()
            .copied()
            .unwrap_or_else(|| Wording::of(says))
    }
}

impl Message<'_> {
    fn is_routine(&self) -> bool {
        self.weight == Weight::Calm || self.recurs
    }
}

/// Each list holds one channel's lines, in order.
pub(super) fn leave_out(streams: &mut [Vec<Noted>]) -> Routine {
    if streams.iter().map(Vec::len).sum::<usize>() < FEWEST_LINES {
        return Routine::default();
    }
    let (mut messages, of_streams) = messages(streams);
    for message in &mut messages {
        // To tell where a NaN began, it takes every line.
        if mask::tokens(message.example).any(|token| token.is_nan()) {
            return Routine::default();
        }
        if message.count >= FEWEST_REPEATS {
            weigh(message);
        }
    }
    for (lines, own) in streams.iter().zip(&of_streams) {
        find_recurring(lines, own, &mut messages);
    }
    let both = streams.iter().zip(&of_streams);
    let wanted = Vec::from_iter(both.map(|(lines, own)| wanted(lines, own, &messages)));
    let of_message = |it: &Message<'_>| (mask::letters(it.example), it.wording);
    let routine = Routine(
        messages
            .iter()
            .filter(|it| it.is_routine())
            .map(of_message)
            .collect(),
    );
    for (lines, wanted) in streams.iter_mut().zip(wanted) {
        let mut wanted = wanted.into_iter();
        lines.retain(|_| wanted.next().unwrap_or(true));
    }
    routine
}

/// Also each line's index among them, by stream.
fn messages(streams: &[Vec<Noted>]) -> (Vec<Message<'_>>, Vec<Vec<usize>>) {
    let (mut messages, mut indices) = (Vec::new(), FxHashMap::default());
    let mut index_of = |line| {
        let example = Noted::says(line);
        let index = *(indices.entry(mask::letters(example))).or_insert(messages.len());
        if index == messages.len() {
            messages.push(Message {
                example,
                count: 0,
                recurs: false,
                weight: Weight::Telling,
                wording: Wording::default(),
            });
        }
        messages[index].count += 1;
        index
    };
    let of_stream = |lines| Vec::from_iter(<[Noted]>::iter(lines).map(&mut index_of));
    let of_streams = streams.iter().map(Vec::as_slice).map(of_stream).collect();
    (messages, of_streams)
}

/// Whatever its numbers are: `0 errors` is calm, but `3 errors` is not.
fn weigh(message: &mut Message<'_>) {
    let weight = |it: &Wording| {
        let is_marked = it.tag.is_some() || it.is_ending || it.is_defeat || it.is_hollow;
        match it.complaint() {
            _ if is_marked || it.is_normal_end || it.is_recovery || it.has_address => {
                Weight::Telling
            }
            0.0 => Weight::Calm,
            ..=MILD_COMPLAINT => Weight::Mild,
            _ => Weight::Telling,
        }
    };
    let text = message.example.to_str_lossy();
    message.wording = Wording::of(&text);
    message.wording.rank = None;
    message.weight = weight(&message.wording);
    if mask::tokens(message.example).any(|token| token.text == b"0") {
        message.weight = message
            .weight
            .max(weight(&Wording::of(&text.replace('0', "1"))));
    }
}

fn find_recurring(lines: &[Noted], own: &[usize], messages: &mut [Message<'_>]) {
    let (mut work, mut work_before_first) = (0, FxHashMap::default());
    for (line, &index) in lines.iter().zip(own) {
        let message = &mut messages[index];
        match message.weight {
            // Work matters only after the first mild line.
            Weight::Calm if !work_before_first.is_empty() => {
                work += u32::from(line.says() != message.example)
            }
            Weight::Mild if !message.recurs => {
                message.recurs = work - *work_before_first.entry(index).or_insert(work) > NEARBY;
            }
            _ => {}
        }
    }
}

/// By line, whether the survey must see it. `own` holds each one's index in `messages`.
fn wanted(lines: &[Noted], own: &[usize], messages: &[Message<'_>]) -> Vec<bool> {
    let mut wanted = vec![false; lines.len()];
    let mut of_message: FxHashMap<usize, [usize; 2]> = FxHashMap::default();
    let mut of_writer: FxHashMap<WriterId, [usize; 2]> = FxHashMap::default();
    for (index, (line, &message)) in lines.iter().zip(own).enumerate() {
        let is_its = |other: Option<&Noted>| other.is_some_and(|it| it.writer == line.writer);
        if !(is_its(lines[..index].last()) && is_its(lines.get(index + 1))) {
            of_writer.entry(line.writer).or_insert([index; 2])[1] = index;
        }
        if !messages[message].is_routine() {
            wanted[index.saturating_sub(CONTEXT)..lines.len().min(index + CONTEXT + 1)].fill(true);
        } else if !line.says().is_empty() {
            let [_, latest] = of_message.entry(message).or_insert([index; 2]);
            // The very same line again is another rank's copy, which is no work.
            wanted[index] |= *latest < index && lines[*latest].says() == line.says();
            *latest = index;
        }
    }
    // The log's last line is quoted, and blank ones may follow it.
    let has_words = |line: &Noted| line.says().iter().any(u8::is_ascii_alphanumeric);
    let ends = of_writer.into_values().flatten();
    for index in ends.chain(lines.iter().rposition(has_words)) {
        wanted[index] = true;
    }
    // Alone, it would seem to be new.
    for (index, message) in own.iter().enumerate() {
        if wanted[index] && messages[*message].recurs {
            for &end in of_message.get(message).into_iter().flatten() {
                wanted[end] = true;
            }
        }
    }
    wanted
}
