//! Finds a failure's words in the lines from which they were mended.

use std::ops::Range;

use crate::lsp::page::{Page, line_of};
use crate::model::{Failure, Message};
use crate::text::Place;

/// A message can be joined from several lines, so one line may hold only this many of its bytes.
const SHORTEST_START: usize = 10;
/// Others can write this many lines between a message's label and its words.
const LONGEST_TEAR: u32 = 8;

/// In a log, the words that tell most about a failure, or else their whole line.
pub(super) fn of_failure(page: &Page, failure: &Failure) -> lsp_types::Range {
    let message = failure.messages.first();
    let first = line_of(message.map_or(failure.place, |message| message.place));
    let on_line = |line| {
        let bytes = of_message(page, line, failure, message?)?;
        Some(page.buffer.range(line, bytes))
    };
    let words = (first..=first.saturating_add(LONGEST_TEAR)).find_map(on_line);
    words.unwrap_or_else(|| page.buffer.whole_lines(first, first))
}

/// The bytes of a line that hold the start of a message, as far as it goes on that line.
pub(super) fn of_message(
    page: &Page,
    line: u32,
    failure: &Failure,
    message: &Message,
) -> Option<Range<usize>> {
    let place = page.place(line)?;
    let is_near = place.line.abs_diff(message.place.line) <= LONGEST_TEAR;
    if !is_near || !holds(failure, place) {
        return None;
    }
    let text = page.buffer.text(line);
    let pieces: Vec<_> = match page.view() {
        None => page.analysis.writers.pieces(line).collect(),
        Some(_) => Vec::new(),
    };
    if pieces.len() < 2 {
        return start_in(&text, &message.text);
    }
    // On a torn line, another rank may be saying the same.
    let rank_of = |writer| page.job().owner(writer)?.rank;
    let mut own = pieces
        .into_iter()
        .filter(|&(_, writer)| rank_of(writer).is_none_or(|rank| failure.ranks.contains(rank)));
    own.find_map(|(bytes, _)| {
        let found = start_in(
            text.get(bytes.start..bytes.end.min(text.len()))?,
            &message.text,
        )?;
        Some(bytes.start + found.start..bytes.start + found.end)
    })
}

fn holds(failure: &Failure, place: Place) -> bool {
    let after = failure.spans.partition_point(|span| span.start() <= place);
    let span = failure.spans[..after].last();
    span.is_some_and(|span| span.contains(place))
}

fn start_in(text: &str, message: &str) -> Option<Range<usize>> {
    let length = (SHORTEST_START..message.len()).find(|&it| message.is_char_boundary(it));
    let start = text.find(&message[..length.unwrap_or(message.len())])?;
    let pairs = text[start..].chars().zip(message.chars());
    let same = pairs.take_while(|(a, b)| a == b);
    let length: usize = same.map(|(character, _)| character.len_utf8()).sum();
    (length > 0).then_some(start..start + length)
}
