//! Shows how a line was read.

use std::sync::Arc;

use super::Reader;
use crate::failure::Trace;
use crate::format::Formats;
use crate::model::{Job, WriterId};
use crate::text::LineNumber;
use crate::writer::LogicalLine;

pub(crate) struct Explanation {
    pub job: Job,
    /// The logical lines that have a piece on the line.
    pub lines: Vec<(WriterId, String)>,
    /// The forms that took them.
    pub traces: Vec<Trace>,
}

/// Reads a log, which `feed` hands over in chunks, with an eye on some of its lines.
pub(crate) fn explain<E>(
    formats: Arc<Formats>,
    path: &str,
    watched: std::ops::RangeInclusive<LineNumber>,
    feed: impl FnOnce(&mut dyn FnMut(&[u8])) -> Result<(), E>,
) -> Result<Explanation, E> {
    let (mut reader, mut lines, mut traces) = (Reader::new(formats), Vec::new(), Vec::new());
    let mut sink = |line: LogicalLine<'_>| {
        if line
            .pieces
            .iter()
            .any(|piece| watched.contains(&piece.line))
        {
            lines.push((line.writer, String::from_utf8_lossy(line.text).into_owned()));
        }
    };
    let mut collect = |reader: &mut Reader| {
        let new = reader
            .recogniser
            .findings
            .traces
            .replace(Vec::new())
            .unwrap_or_default();
        traces.extend(
            new.into_iter()
                .filter(|trace| trace.lines.iter().any(|line| watched.contains(line))),
        );
    };
    reader.begin_file(path, &mut sink);
    collect(&mut reader);
    feed(&mut |chunk| {
        reader.feed(chunk, &mut sink);
        collect(&mut reader);
    })?;
    reader.end_file(&mut sink);
    collect(&mut reader);
    Ok(Explanation {
        job: reader.finish(&mut sink),
        lines,
        traces,
    })
}
