//! Turns places in logs and sources into locations that the editor can open.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::sync::Arc;

use lsp_types::{Location, Position, Range, Url};

use super::editor::Editor;
use super::logs::{Analysis, OpenableFile, Origin, is_plain_text};
use super::page::line_of;
use crate::report::Report;
use crate::source::Resolution;
use crate::text::{LineNumber, Place};
use crate::threads::locked;
use crate::view::Subject;

/// Locates places in one log. It blocks the first time that it looks at a file.
pub(super) struct LogPlaces<'a> {
    editor: &'a Editor,
    analysis: &'a Analysis,
}

impl<'a> LogPlaces<'a> {
    pub(super) fn new(editor: &'a Editor, analysis: &'a Analysis) -> Self {
        Self { editor, analysis }
    }

    /// `None` where the editor cannot open the log.
    pub(super) fn locate(&self, place: Place) -> Option<Location> {
        let paths = match &self.analysis.origin {
            Origin::Editor { uri, .. } => return Some(start_of(uri.clone(), line_of(place))),
            Origin::Disk(paths) => paths,
        };
        let inspect = || openable(paths.get(place.file.0 as usize)?, self.editor);
        let mut files = locked(&self.analysis.openable);
        let file = files.entry(place.file).or_insert_with(inspect).as_ref()?;
        let moved = file
            .extra_breaks
            .partition_point(|&line| line <= place.line);
        Some(start_of(file.uri.clone(), line_of(place) + moved as u32))
    }
}

fn openable(path: &Path, editor: &Editor) -> Option<OpenableFile> {
    if path.metadata().ok()?.len() > editor.options.largest_file || !is_plain_text(path) {
        return None;
    }
    let extra_breaks = match editor.options.carriage_return_ends_line {
        true => lone_carriage_returns(path).ok()?,
        false => Vec::new(),
    };
    Some(OpenableFile {
        uri: Url::from_file_path(path).ok()?,
        extra_breaks,
    })
}

/// Within a line, it is the text after the last CR that a terminal shows, and so the place to go.
fn lone_carriage_returns(path: &Path) -> io::Result<Vec<LineNumber>> {
    let (mut input, mut line, mut breaks) = (BufReader::new(File::open(path)?), vec![], vec![]);
    let mut number = 0;
    while input.read_until(b'\n', &mut line)? > 0 {
        number += 1;
        let text = line.strip_suffix(b"\r\n").unwrap_or(&line);
        let shown = text.trim_ascii_end().len();
        let returns = memchr::memchr_iter(b'\r', text);
        breaks.extend(returns.map(|at| number + LineNumber::from(at >= shown)));
        line.clear();
    }
    Ok(breaks)
}

pub(super) fn start_of(uri: Url, line: u32) -> Location {
    let position = Position::new(line, 0);
    Location::new(uri, Range::new(position, position))
}

/// `line` counts from 1.
pub(super) fn in_source(path: &Path, line: u32) -> Option<Location> {
    let uri = Url::from_file_path(path).ok()?;
    Some(start_of(uri, line.saturating_sub(1)))
}

/// An address for links, which cannot carry a range.
pub(super) fn link_to(location: Location) -> Url {
    let mut uri = location.uri;
    uri.set_fragment(Some(&format!("L{}", location.range.start.line + 1)));
    uri
}

/// What this machine knows about a frame or a printed position.
pub(super) fn resolve(report: &Report, subject: &Subject) -> Option<Arc<Resolution>> {
    match *subject {
        Subject::Frame { stack, frame } => report.frames(stack).get(frame).cloned().map(Arc::new),
        Subject::Position(position) => Some(report.position(position)),
        _ => None,
    }
}

/// The source lines that a subject stands for, best first.
pub(super) fn sources(report: &Report, subject: &Subject) -> Vec<Location> {
    if let Subject::Source { path, line } = subject {
        return Vec::from_iter(in_source(path, *line));
    }
    let resolution = resolve(report, subject);
    let found = resolution.iter().flat_map(|resolution| resolution.found());
    found
        .filter_map(|location| in_source(location.path.as_ref()?, location.line))
        .collect()
}
