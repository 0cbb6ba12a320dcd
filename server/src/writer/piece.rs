//! What the reader hands out while it reads.

use std::sync::Arc;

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

    /// Asked from time to time in a big file, and never about its first megabytes.
    fn needs(&self) -> Needs {
        Needs::EveryLine
    }

    /// Takes, in place of their lines, the repeats that it named in [`Needs::AllButRepeats`].
    fn count(&mut self, _repeats: &mut dyn Iterator<Item = (WriterId, Repeat)>) {}
}

/// Which ordinary lines a sink must be handed. The reader may skim the others.
#[derive(Clone)]
pub(crate) enum Needs {
    EveryLine,
    AllButRepeats(Arc<dyn Repeats>),
    NoLine,
}

/// Tells the lines that a sink would only count, such as `step 9001` after thousands like it.
pub(crate) trait Repeats: Send + Sync {
    fn of(&self, text: &[u8]) -> Option<Repeat>;
}

/// A sink's own number for what a line repeats.
#[derive(Clone, Copy)]
pub(crate) struct Repeat(pub u32);

/// The sink of a reading that wants only the result.
pub(crate) struct Discard;

impl Sink for Discard {
    fn line(&mut self, _line: LogicalLine<'_>) {}

    fn needs(&self) -> Needs {
        Needs::NoLine
    }
}

impl<F: FnMut(LogicalLine<'_>)> Sink for F {
    fn line(&mut self, line: LogicalLine<'_>) {
        self(line);
    }
}
