//! Who wrote each line of an open log.

use std::ops::Range;

use crate::model::WriterId;
use crate::writer::{LogicalLine, Sink};

const NOBODY: WriterId = WriterId(u32::MAX);

/// Four bytes for each line. Lines count from 0.
#[derive(Clone, Default)]
pub(in crate::lsp) struct Writers {
    /// Who wrote the start of each line.
    starts: Vec<WriterId>,
    /// The pieces that begin in mid-line, as line, byte column and writer.
    tears: Vec<(u32, u32, WriterId)>,
}

impl Sink for Writers {
    fn line(&mut self, line: LogicalLine<'_>) {
        for piece in line.pieces {
            let index = piece.line.saturating_sub(1);
            if self.starts.len() <= index as usize {
                self.starts.resize(index as usize + 1, NOBODY);
            }
            match piece.start {
                0 => self.starts[index as usize] = line.writer,
                start => self.tears.push((index, start, line.writer)),
            }
        }
    }
}

impl Writers {
    /// Lines come nearly in order; this must follow the last of them.
    pub(super) fn sorted(mut self) -> Self {
        self.tears.sort();
        self
    }

    pub(in crate::lsp) fn lines(&self) -> u32 {
        self.starts.len() as u32
    }

    /// The pieces of a line from left to right, as byte columns. The last one has no end.
    pub(in crate::lsp) fn pieces(
        &self,
        line: u32,
    ) -> impl Iterator<Item = (Range<usize>, WriterId)> + '_ {
        let first = self.starts.get(line as usize).filter(|&&it| it != NOBODY);
        let tears = &self.tears[self.tears.partition_point(|tear| tear.0 < line)..];
        let tears = tears.iter().take_while(move |tear| tear.0 == line);
        let first = first.map(|&writer| (0, writer)).into_iter();
        let rest = tears.map(|&(_, start, writer)| (start as usize, writer));
        let mut starts = first.chain(rest).peekable();
        std::iter::from_fn(move || {
            let (start, writer) = starts.next()?;
            let end = starts.peek().map_or(usize::MAX, |next| next.0);
            Some((start..end, writer))
        })
    }
}
