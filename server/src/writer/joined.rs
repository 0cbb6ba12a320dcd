//! Text that remembers which pieces of the log it came from.

use std::ops::Range;

use super::Piece;
use crate::model::Time;
use crate::text::{LineNumber, TextLine};

/// Beyond this, further pieces of a line widen the last one or go unrecorded.
const MOST_PIECES: usize = 4096;

#[derive(Clone, Copy)]
pub(crate) struct Text<'a> {
    pub bytes: &'a [u8],
    /// What was taken off before it, where that may hold a time.
    pub stamp: &'a [u8],
    pub pieces: &'a [Piece],
    /// For each piece, where its share of `bytes` ends.
    pub ends: &'a [u32],
}

#[derive(Clone, Default)]
pub(super) struct Joined {
    pub bytes: Vec<u8>,
    pieces: Vec<Piece>,
    ends: Vec<u32>,
}

pub(super) fn whole_line(line: &TextLine) -> Piece {
    Piece {
        line: line.number,
        start: line.columns.start,
        end: line.columns.end,
    }
}

impl Text<'_> {
    /// The line of the log that holds this byte.
    pub(crate) fn line_at(&self, offset: usize) -> LineNumber {
        let index = self.ends.partition_point(|&end| end as usize <= offset);
        self.pieces
            .get(index)
            .or(self.pieces.last())
            .map_or(0, |piece| piece.line)
    }

    pub(crate) fn lines(&self) -> impl Iterator<Item = LineNumber> {
        self.pieces.iter().map(|piece| piece.line)
    }

    pub(crate) fn time(&self) -> Option<Time> {
        Time::of_line(self.stamp).or_else(|| Time::of_line(self.bytes))
    }

    pub(crate) fn first_line(&self) -> LineNumber {
        self.pieces.first().map_or(0, |piece| piece.line)
    }

    pub(crate) fn last_line(&self) -> LineNumber {
        self.pieces.last().map_or(0, |piece| piece.line)
    }

    /// The pieces that hold `range`; of these bytes, the first `label` are left out of the text.
    pub(super) fn part(&self, range: Range<usize>, label: usize) -> Joined {
        let mut part = Joined::default();
        let kept = range.start + label;
        let first = self
            .ends
            .partition_point(|&end| end as usize <= range.start)
            .min(self.ends.len().saturating_sub(1));
        for (index, piece) in self.pieces.iter().enumerate().skip(first) {
            let (start, end) = (
                index
                    .checked_sub(1)
                    .map_or(0, |before| self.ends[before] as usize),
                self.ends[index] as usize,
            );
            // A piece's text lies at its end, after its label. Removed escapes only widen it.
            let column = |offset: usize| {
                piece
                    .end
                    .saturating_sub((end - offset) as u32)
                    .max(piece.start)
            };
            part.pieces.push(Piece {
                line: piece.line,
                start: if range.start > start {
                    column(range.start.min(end))
                } else {
                    piece.start
                },
                end: column(range.end.min(end)),
            });
            part.ends
                .push(range.end.min(end).saturating_sub(kept) as u32);
            if end >= range.end {
                break;
            }
        }
        part.bytes = self.bytes[kept..range.end].to_vec();
        part
    }
}

impl Joined {
    pub(super) fn text(&self) -> Text<'_> {
        Text {
            bytes: &self.bytes,
            stamp: b"",
            pieces: &self.pieces,
            ends: &self.ends,
        }
    }

    pub(super) fn push(&mut self, bytes: &[u8], piece: Piece) {
        self.append(Text {
            bytes,
            stamp: b"",
            pieces: &[piece],
            ends: &[bytes.len() as u32],
        });
    }

    pub(super) fn append(&mut self, text: Text<'_>) {
        let base = self.bytes.len() as u32;
        self.bytes.extend_from_slice(text.bytes);
        for (&piece, &end) in text.pieces.iter().zip(text.ends) {
            let is_full = self.pieces.len() >= MOST_PIECES;
            match (self.pieces.last_mut(), self.ends.last_mut()) {
                (Some(last), Some(last_end))
                    if is_full || (last.line, last.end) == (piece.line, piece.start) =>
                {
                    if last.line == piece.line {
                        last.end = piece.end;
                    }
                    *last_end = base + end;
                }
                _ => {
                    self.pieces.push(piece);
                    self.ends.push(base + end);
                }
            }
        }
    }

    /// Adds bytes that the log lost, as part of the last piece.
    pub(super) fn restore(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        if let Some(end) = self.ends.last_mut() {
            *end = self.bytes.len() as u32;
        }
    }

    /// Replaces the text with one that says the same.
    pub(super) fn rewrite(&mut self, bytes: Vec<u8>) {
        self.bytes = bytes;
        for end in &mut self.ends {
            *end = (*end).min(self.bytes.len() as u32);
        }
        self.restore(&[]);
    }
}
