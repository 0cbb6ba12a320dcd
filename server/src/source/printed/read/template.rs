//! What a statement can print.

use std::ops::Range;

/// One line of output: fixed text with holes.
pub(in crate::source::printed) struct Template<'a> {
    /// The bytes of the source that its statement takes.
    pub statement: Range<usize>,
    pub pieces: &'a [Piece],
    /// The statement ends the line, so nothing can follow.
    pub is_closed: bool,
    /// It is handed to a call or a stream, and not merely stored.
    pub is_passed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::source::printed) enum Piece {
    /// As it is printed, and where it starts in the source.
    Text(Vec<u8>, usize),
    /// A value, and its expression in the source where that is plain.
    Hole(Option<Range<usize>>),
    /// A hole that one of a format's arguments fills.
    Slot(Slot),
    LineEnd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::source::printed) enum Slot {
    Next,
    /// Takes the next argument, which cannot be text.
    Number,
    Argument(usize),
}
