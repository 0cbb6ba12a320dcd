//! Chooses the frames of a long stack that are worth a line.

use std::ops::Range;

use crate::format::FrameKind;
use crate::model::StackFrame;

const LONGEST_CYCLE: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Row {
    Frame(usize),
    /// These frames repeat the `period` frames before them.
    Repeats {
        frames: Range<usize>,
        period: usize,
    },
    LeftOut(Range<usize>),
}

/// About `most` rows for these frames, and always the innermost frames of the application.
pub(super) fn rows(frames: &[StackFrame], range: Range<usize>, most: usize) -> Vec<Row> {
    let rows = without_repeats(frames, range.clone());
    if rows.len() <= most {
        return rows;
    }
    let is_own = |row: &Row| matches!(row, Row::Frame(it) if frames[*it].frame.kind == FrameKind::Application);
    let own = rows.iter().position(is_own).unwrap_or(0);
    let third = most / 3;
    // The call that the application made is worth as much as its own frame.
    let middle = own.saturating_sub(1).max(third);
    let kept = |row: usize| {
        row < third || (middle..middle + third + 1).contains(&row) || row + third > rows.len()
    };
    let mut short = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        let frames = match row {
            Row::Frame(frame) => *frame..frame + 1,
            Row::Repeats { frames, .. } | Row::LeftOut(frames) => frames.clone(),
        };
        let is_orphan =
            matches!(row, Row::Repeats { period, .. } if !(index - period..index).all(kept));
        let is_alone = index > 0 && kept(index - 1) && kept(index + 1);
        match short.last_mut() {
            _ if (kept(index) || is_alone) && !is_orphan => short.push(row.clone()),
            Some(Row::LeftOut(gap)) => gap.end = frames.end,
            _ => short.push(Row::LeftOut(frames)),
        }
    }
    short
}

fn without_repeats(frames: &[StackFrame], range: Range<usize>) -> Vec<Row> {
    let mut rows = Vec::new();
    let mut next = range.start;
    while next < range.end {
        let repeats_of = |period: usize| {
            let same = (next + period..range.end)
                .take_while(|&it| frames[it].frame == frames[it - period].frame);
            (period, same.count() / period)
        };
        // Frames that print only an address are equal without being the same call.
        let is_named = frames[next].frame.function.is_some() || frames[next].frame.offset.is_some();
        let cycle = (1..=LONGEST_CYCLE)
            .take_while(|_| is_named)
            .map(repeats_of)
            .find(|&(_, repeats)| repeats >= 2);
        let (period, repeats) = cycle.unwrap_or((1, 0));
        rows.extend((next..next + period).map(Row::Frame));
        next += period;
        if repeats > 0 {
            rows.push(Row::Repeats {
                frames: next..next + period * repeats,
                period,
            });
            next += period * repeats;
        }
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Frame;

    /// Each letter is a function; capitals are the application's, and `?` has no name.
    fn shown(letters: &str, most: usize) -> String {
        let frame = |letter: char| {
            let frame = Frame {
                function: (letter != '?').then(|| letter.to_string()),
                kind: if letter.is_uppercase() {
                    FrameKind::Application
                } else {
                    FrameKind::Runtime
                },
                ..Frame::default()
            };
            StackFrame::new(frame.into(), (1, 1), None)
        };
        let frames: Vec<StackFrame> = letters.chars().map(frame).collect();
        let rows = rows(&frames, 0..frames.len(), most).into_iter();
        rows.map(|row| match row {
            Row::Frame(index) => letters[index..=index].to_owned(),
            Row::Repeats { frames, period } => format!("({period}x{})", frames.len() / period),
            Row::LeftOut(frames) => format!("[{}]", frames.len()),
        })
        .collect()
    }

    #[test]
    fn cycles_are_shown_once_but_nameless_frames_are_not_one() {
        assert_eq!(shown("aBBBBCDCDCDCE", 24), "aB(1x3)CD(2x2)CE");
        assert_eq!(shown("AA????", 24), "AA????");
    }

    #[test]
    fn a_cut_keeps_both_ends_and_the_call_that_the_application_made() {
        assert_eq!(shown("abcdefghijKLMNOPQRSTUVWXYZ", 9), "abc[6]jKLM[11]YZ");
        assert_eq!(shown("ABCDEFGHIJKLMNOPQRSTUVWXYZ", 9), "ABCDEFG[17]YZ");
    }
}
