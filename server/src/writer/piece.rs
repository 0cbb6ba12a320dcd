//! What the reader hands out while it reads.

use crate::model::WriterId;
use crate::text::{FileId, LineNumber};

/// The bytes of one line of the log that one writer wrote, with their label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Piece {
    pub line: LineNumber,
    /// Byte columns in the line as it was fed, the end excluded.
    pub start: u32,
    pub end: u32,
}

/// A line as its writer meant it: one or more pieces, joined.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LogicalLine<'a> {
    pub writer: WriterId,
    pub file: FileId,
    /// Without launcher labels, colour escapes or line end. It need not be valid UTF-8.
    pub text: &'a [u8],
    /// In the log's order, and never empty.
    pub pieces: &'a [Piece],
}

/// Takes each logical line when it is complete: in order for one writer, nearly so across writers.
pub(crate) trait Sink {
    fn line(&mut self, line: LogicalLine<'_>);

    /// If not, the reader may skim ordinary lines and never hand them out.
    fn wants_every_line(&self) -> bool {
        true
    }
}

/// The sink of a reading that wants only the result.
pub(crate) struct Discard;

impl Sink for Discard {
    fn line(&mut self, _line: LogicalLine<'_>) {}

    fn wants_every_line(&self) -> bool {
        false
    }
}

impl<F: FnMut(LogicalLine<'_>)> Sink for F {
    fn line(&mut self, line: LogicalLine<'_>) {
        self(line);
    }
}
