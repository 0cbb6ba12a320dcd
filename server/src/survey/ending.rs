//! Whether a launch's lines show a normal end.

use std::collections::BTreeSet;

use super::stream::{Line, Stream};
use crate::model::{Quote, Rank};
use crate::text::{FileId, Place};

/// Timings and a script's clean-up can follow a normal end for so many lines.
const LINES_AFTER_AN_END: u32 = 24;

/// The sign of a normal end, and the line after which the output stops.
pub(super) fn ending(
    streams: &[Stream],
    cut_off: &BTreeSet<FileId>,
) -> (Option<Quote>, Option<Quote>) {
    let unfinished = unfinished_ranks(streams);
    let is_concerned = |it: &&Stream| {
        unfinished.is_empty() || it.rank.is_some_and(|rank| unfinished.contains(&rank))
    };
    let last_lines = streams
        .iter()
        .filter(is_concerned)
        .filter_map(Stream::last_line);
    let sign =
        last_sign(streams).filter(|it| unfinished.is_empty() && !cut_off.contains(&it.place.file));
    (sign, last_lines.max_by_key(|it| it.place))
}

/// A line which shows that the program got so far.
#[derive(Clone, Copy)]
pub(super) struct Reached {
    pub place: Place,
    /// It says that all went well. A batch script prints a mere `Done` after a failure too.
    pub claims_success: bool,
}

/// The normal end, or else the late end of a phase.
pub(super) fn end_reached(streams: &[Stream], normal_end: Option<&Quote>) -> Option<Reached> {
    let of_stream = |stream: &Stream| {
        let ends = stream.lines.iter().filter(|it| it.shows_end());
        let mut ends = ends.filter(|it| normal_end.is_some() || it.wording.ends_phase);
        let reached = |line: &Line| Reached {
            place: stream.place(line.number),
            claims_success: line.wording.claims_success,
        };
        let mut late = std::iter::from_fn(|| ends.next_back().map(reached))
            .take_while(|it| stream.work_after(it.place.line) <= LINES_AFTER_AN_END);
        let last = late.next()?;
        Some(
            late.find(|it| it.claims_success)
                .filter(|_| !last.claims_success)
                .unwrap_or(last),
        )
    };
    let all = streams.iter().filter_map(of_stream);
    all.max_by_key(|it| (it.claims_success, it.place))
}

/// Only if its file holds little more of the launch, and nothing begins after it.
fn last_sign(streams: &[Stream]) -> Option<Quote> {
    let sign = (streams.iter().filter_map(Stream::normal_end)).max_by_key(|it| it.place)?;
    let is_over = |stream: &Stream| {
        let mut later = (stream.lines.iter().rev()).take_while(|it| it.number > sign.place.line);
        stream.work_after(sign.place.line) <= LINES_AFTER_AN_END
            && !later.any(|it| it.wording.begins_work && !it.is_debris)
    };
    let mut in_file = streams.iter().filter(|it| it.file == sign.place.file);
    in_file.all(is_over).then_some(sign)
}

/// Where most ranks say that they have finished, those that do not. Rank 0 often has other words.
fn unfinished_ranks(streams: &[Stream]) -> BTreeSet<Rank> {
    let ranks_with = |line: fn(&Stream) -> Option<Quote>| {
        BTreeSet::from_iter(
            streams
                .iter()
                .filter(|it| line(it).is_some())
                .filter_map(|it| it.rank),
        )
    };
    let finished = ranks_with(Stream::normal_end);
    if finished.len() < 2 {
        return BTreeSet::new();
    }
    let mut others = &ranks_with(Stream::last_line) - &finished;
    let are_few = others.len() < finished.len();
    others.retain(|&rank| are_few && rank != Rank(0));
    others
}
