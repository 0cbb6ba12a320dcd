//! What identifies a failure, made the same way from a log and from an issue.

use serde::{Deserialize, Serialize};

use super::call::{Call, FULL, TELLING, condense, decay, file_key, file_stem, function_key};
use super::vocabulary::VOCABULARY;
use super::wording::{MPI_ERROR, Wording};
use crate::failure::bare_name;
use crate::issues::Symbols;
use crate::mask::tokens;
use crate::model::{Failure, Group, Job, Role};
use crate::text::{Place, Span};

const MOST_MESSAGES: usize = 6;
const MOST_STACKS: usize = 3;
const MOST_FRAMES: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(in crate::issues) struct Signature {
    pub(super) signal: Option<String>,
    /// The most telling first.
    pub(super) messages: Vec<Wording>,
    /// The files and lines that its messages name.
    pub(super) places: Vec<(String, u32)>,
    /// Innermost first.
    pub(super) calls: Vec<Call>,
    /// It is not the failure itself, but a victim's, another thread's or a line of prose.
    pub(super) is_circumstantial: bool,
}

impl Signature {
    /// One for the failure with its main stack, then one for each further stack.
    pub(super) fn of_group(job: &Job, group: &Group, symbols: Symbols<'_>) -> Vec<Self> {
        let failure = group
            .failures
            .first()
            .and_then(|&index| Some((index, job.failures.get(index)?)));
        let mut main = failure
            .map(|(index, failure)| Self::of_failure(job, index, failure))
            .unwrap_or_default();
        main.is_circumstantial |= group.role == Role::Consequence;

        // The group's fullest stack, and those that the same process printed beside it.
        let fullest = group.stacks.first().copied();
        let owner = fullest.and_then(|stack| job.failures.get(job.stacks.get(stack)?.failure?));
        let stacks = owner.map_or(Vec::from_iter(fullest), |failure| failure.stacks.clone());
        let mut stacks = stacks.into_iter().take(MOST_STACKS);
        if let Some(first) = stacks.next() {
            if failure.is_none() && is_idle(job, first) {
                if job.groups.len() > 1 && job.hang.is_none() {
                    return Vec::new();
                }
                main.is_circumstantial = true;
            }
            main.set_calls(calls_of(job, first, symbols));
        }
        let others = stacks
            .filter(|&stack| !is_idle(job, stack))
            .map(|stack| Self {
                calls: calls_of(job, stack, symbols),
                is_circumstantial: true,
                ..main.clone()
            });
        let mut signatures: Vec<Self> = others.collect();
        // Where a failure says nothing, a complaint just before it may be what others reported.
        let mute = failure.filter(|_| main.messages.is_empty());
        let last_lines = mute
            .into_iter()
            .flat_map(|(_, it)| it.last_lines.iter().rev());
        let complaints = last_lines.filter(|line| VOCABULARY.is_complaint(&line.text));
        signatures.extend(Self::of_lines(complaints.map(|it| it.text.as_str()), true));
        // A lost connection is mostly a consequence, but as the first cause it is all there is to go on.
        let cause = job.first_cause.as_ref().map(|it| it.failure);
        let cause =
            mute.filter(|(index, it)| Some(*index) == cause && it.signal.is_none() && !it.hearsay);
        let printed = cause
            .and_then(|(_, it)| it.messages.first())
            .filter(|it| *it.text != *it.title && !it.text.to_ascii_lowercase().contains("abort"));
        signatures.extend(Self::of_lines(printed.map(|it| it.text.as_str()), true));
        signatures.insert(0, main);
        signatures
    }

    fn of_failure(job: &Job, index: usize, failure: &Failure) -> Self {
        let mut signature = Self {
            signal: failure.signal.map(str::to_owned),
            ..Self::default()
        };
        for message in failure.messages.iter().take(MOST_FRAMES) {
            let wording = anonymous(&message.text, failure);
            if !message.generic || (wording.parts().is_symptom && !failure.hearsay) {
                signature.add_message(wording);
            }
        }
        let before = |place: Place| {
            job.positions
                .partition_point(|position| position.span.start() < place)
        };
        let within = |span: &Span| {
            before(span.start())..before(Place {
                line: span.last.saturating_add(1),
                ..span.start()
            })
        };
        let positions = failure
            .spans
            .iter()
            .flat_map(|span| job.positions.get(within(span)))
            .flatten();
        let positions = positions.filter(|position| position.failure == index);
        for position in positions.take(MOST_FRAMES) {
            let place = (file_key(&position.file), position.file_line);
            if !signature.places.contains(&place) && signature.places.len() < 2 * MOST_MESSAGES {
                let call = position
                    .function
                    .as_deref()
                    .and_then(Call::named)
                    .filter(|_| signature.places.is_empty());
                let located = |call| Call {
                    file: Some(place.0.clone()),
                    line: Some(place.1),
                    ..call
                };
                signature.calls.extend(call.map(located));
                signature.places.push(place);
            }
        }
        signature
    }

    /// An issue's title often names the function or the message.
    pub(in crate::issues) fn of_title(title: &str) -> Option<Self> {
        Self::of_lines([title], true)
    }

    pub(super) fn of_lines<'a>(
        lines: impl IntoIterator<Item = &'a str>,
        is_circumstantial: bool,
    ) -> Option<Self> {
        let mut signature = Self {
            is_circumstantial,
            ..Self::default()
        };
        for wording in lines.into_iter().take(4 * MOST_MESSAGES).map(Wording::new) {
            if wording.is_distinctive() {
                signature.add_message(wording);
            }
        }
        (!signature.messages.is_empty()).then_some(signature)
    }

    fn add_message(&mut self, wording: Wording) {
        if self.messages.len() < MOST_MESSAGES && !self.messages.contains(&wording) {
            self.messages.push(wording);
        }
    }

    /// Keeps the function that a message names on top, where inlining took it off the stack.
    pub(super) fn set_calls(&mut self, calls: Vec<Call>) {
        self.calls
            .retain(|named| !calls.iter().any(|call| call.is_same(named)));
        // An unnamed frame on top is that very function.
        let is_replaced =
            !self.calls.is_empty() && calls.first().is_some_and(|call| !call.is_named());
        self.calls
            .extend(calls.into_iter().skip(usize::from(is_replaced)));
    }

    /// What it can be found under, each with its prior.
    pub(in crate::issues) fn terms(&self) -> Vec<(String, f32)> {
        let words = self.messages.iter().flat_map(Wording::own_words);
        let mut terms: Vec<_> = words.map(|word| (word.key.clone(), word.prior)).collect();
        terms.extend(
            self.places
                .iter()
                .map(|(file, _)| (file_stem(file).to_owned(), FULL)),
        );
        // Their words are too common to be found by.
        let mpi_errors = self.facts().filter(|fact| fact.0 == MPI_ERROR);
        terms.extend(mpi_errors.map(|fact| (fact.1.clone(), FULL)));
        let telling = self
            .calls
            .iter()
            .filter(|call| call.prior >= TELLING || !call.is_named());
        for (depth, call) in telling.enumerate() {
            let weight = decay(depth);
            terms.extend(call.term().map(|term| (term, weight)));
            terms.extend((call.leaf() != call.key).then(|| (call.leaf().to_owned(), weight / 2.0)));
            terms.extend(call.units().map(|unit| (unit.to_owned(), weight / 2.0)));
            terms.extend(
                call.page_offset
                    .filter(|_| depth == 0)
                    .map(|offset| (format!("@{offset:x}"), weight / 2.0)),
            );
        }
        terms
    }

    pub(super) fn facts(&self) -> impl Iterator<Item = &(&'static str, String)> {
        self.messages
            .iter()
            .flat_map(|message| &message.parts().facts)
    }
}

/// A message without the host and rank of the process that printed it.
fn anonymous(text: &str, failure: &Failure) -> Wording {
    let host = failure.owner.host.as_deref().filter(|host| host.len() > 3);
    let rank = failure.owner.rank.map(|rank| rank.to_string());
    let is = |own: Option<&str>, token: &[u8]| own.is_some_and(|it| it.as_bytes() == token);
    let (mut kept, mut from, mut before) = (String::new(), 0, &b""[..]);
    for token in tokens(text.as_bytes()) {
        // `ERROR 3` is from rank 3 as often as it is error 3.
        let is_rank = before.eq_ignore_ascii_case(b"error") && is(rank.as_deref(), token.text);
        if is_rank || is(host, token.text) {
            kept.push_str(text.get(from..token.start).unwrap_or_default());
            kept.push('#');
            from = token.end();
        }
        before = token.text;
    }
    Wording::new(&(kept + text.get(from..).unwrap_or_default()))
}

fn calls_of(job: &Job, index: usize, symbols: Symbols<'_>) -> Vec<Call> {
    let Some(stack) = job.stacks.get(index) else {
        return Vec::new();
    };
    let is_near_an_end = |&at: &usize| {
        at < stack.relevant.start + MOST_FRAMES || at + MOST_FRAMES / 5 >= stack.relevant.end
    };
    let failure = stack.failure.and_then(|it| job.failures.get(it));
    let has_aborted = failure.is_some_and(|it| it.signal == Some("SIGABRT"));
    let mut calls = Vec::new();
    for at in stack.relevant.clone().filter(is_near_an_end) {
        let Some(printed) = stack.frames.get(at).and_then(Call::of_frame) else {
            continue;
        };
        // A call that ends its function returns to the first byte of the next, whose name is printed.
        let is_return = at > stack.relevant.start || has_aborted;
        let printed = match printed.offset {
            Some(0) if is_return && printed.is_named() => printed.without_name(),
            _ => printed,
        };
        let found = symbols(index, at);
        let found = found.iter().filter_map(|name| Call::named(name));
        let inlined = found.filter(|call| !call.is_same(&printed));
        let count = calls.len();
        calls.extend(inlined.map(|call| Call {
            module: printed.module.clone(),
            is_application: printed.is_application,
            ..call
        }));
        if printed.is_named() || calls.len() == count {
            calls.push(printed);
        }
    }
    condense(calls)
}

fn is_idle(job: &Job, stack: usize) -> bool {
    let frames = job
        .stacks
        .get(stack)
        .into_iter()
        .flat_map(|stack| &stack.frames)
        .take(3);
    let mut names = frames.filter_map(|frame| frame.frame.function.as_deref());
    names.any(|name| VOCABULARY.waits.has(&function_key(&bare_name(name))))
}
