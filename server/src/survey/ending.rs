//! Whether a launch's lines show a normal end.

use std::collections::BTreeSet;

use super::stream::Stream;
use crate::model::{Quote, Rank};
use crate::text::FileId;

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

/// Only if its file holds little more of the launch.
fn last_sign(streams: &[Stream]) -> Option<Quote> {
    let sign = (streams.iter().filter_map(Stream::normal_end)).max_by_key(|it| it.place)?;
    let mut in_file = streams.iter().filter(|it| it.file == sign.place.file);
    let is_late = in_file.all(|it| it.work_after(sign.place.line) <= LINES_AFTER_AN_END);
    is_late.then_some(sign)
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
