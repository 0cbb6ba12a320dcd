//! What a locator is given and what it answers.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::note::Note;

/// Where to look. Relative paths start at the current folder.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Options {
    /// Searched for source, and for binaries in their build folders.
    pub source_roots: Vec<PathBuf>,
    /// What a note calls them, like `the workspace`.
    pub roots_in_words: &'static str,
    /// Searched for binaries before anything else.
    pub binary_dirs: Vec<PathBuf>,
    pub prefix_maps: Vec<PrefixMap>,
    /// Searched for separate debug files, as is `/usr/lib/debug`.
    pub debug_dirs: Vec<PathBuf>,
    /// Base URLs, from the user's own settings only. With none, nothing uses the network.
    pub debuginfod_servers: Vec<String>,
    /// Keeps what debuginfod servers sent. Without it they are not asked.
    pub cache_dir: Option<PathBuf>,
}

/// What was under `from` where the job was built or ran is under `to` here.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PrefixMap {
    pub from: String,
    pub to: PathBuf,
}

/// What the log's own file tells about the job.
pub(crate) struct Log {
    pub(super) folder: PathBuf,
    pub(super) modified: Option<SystemTime>,
}

/// Code that the log prints beside a file and line, against which the file is checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quote<'a> {
    /// The whole line, as in Python's traceback.
    Line(&'a str),
    /// The expression of a failed assertion.
    Assertion(&'a str),
}

/// What this machine knows about one frame or position. Its text is plain and untrusted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Resolution {
    /// The innermost inlined call first. Equal candidates for one call follow each other.
    pub locations: Vec<Location>,
    /// Demangled names from debug information or a symbol table, the innermost inlined call first.
    pub functions: Vec<String>,
    /// Caveats, or why there is no answer and how to supply what is missing.
    pub notes: Vec<Note>,
    /// The binary shows that a signal handler returns here, where the log does not.
    pub is_trampoline: bool,
}

impl Resolution {
    /// The locations that can be opened, best first.
    pub(crate) fn found(&self) -> impl Iterator<Item = &Location> {
        self.locations
            .iter()
            .filter(|location| location.path.is_some())
    }

    /// Doubts its lines in a file that something else in the log has shown to have changed.
    pub(crate) fn contradict(&mut self, path: &Path, note: &str) {
        for location in &mut self.locations {
            if location.path.as_deref() == Some(path) && !location.approximate {
                location.approximate = true;
                location.contradiction = Some(note.to_owned());
                self.notes.push(note.into());
            }
        }
        self.notes.dedup();
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Location {
    pub function: Option<String>,
    /// Absolute, where the file was found on this machine.
    pub path: Option<PathBuf>,
    /// The file's name as the log or the debug information gives it.
    pub file: String,
    /// Counts from 1.
    pub line: u32,
    /// The line is only the function's definition, or the file has changed. A note says which.
    pub approximate: bool,
    /// The note that says how the file contradicts the log, where that is why it is approximate.
    pub contradiction: Option<String>,
    /// Another location is an equally good candidate for the same call.
    pub ambiguous: bool,
    /// The function was inlined into that of the next call in the list.
    pub inlined: bool,
}

/// A line as its writer meant it, and what that writer printed around it, in the log's order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Passage {
    pub before: Vec<String>,
    pub line: String,
    pub after: Vec<String>,
}

/// How much of the source is parsed to find a statement.
#[derive(Clone, Copy)]
pub(crate) enum Scope<'a> {
    /// All of it, which makes later answers quick. The function hears how many of how many files
    /// have been read, and says whether to go on.
    Workspace(&'a dyn Fn(usize, usize) -> bool),
    /// The files that have words of these lines, among which is the one asked about.
    Lines(&'a [String]),
}

/// A place in the source from which a line of a log may come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Printer {
    pub path: PathBuf,
    pub line: u32,
    pub basis: Basis,
    /// For a position whose line lacks the message's words, the line of its file that has them.
    pub words_line: Option<u32>,
    /// Where there is no equal, and the statement has the line's words:
    /// the condition that guards it, and then itself.
    pub lines: Vec<SourceLine>,
    /// Likewise its expressions, each with the value that the log shows for it.
    pub values: Vec<(String, String)>,
}

impl Printer {
    /// Whether the location is its own line, or one of those that it quotes.
    pub(crate) fn is_at(&self, location: &Location) -> bool {
        let mut lines = self.lines.iter().map(|it| it.number).chain([self.line]);
        location.path.as_ref() == Some(&self.path) && lines.any(|line| line == location.line)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Basis {
    /// The line names the file and line.
    Position,
    /// The statement has the line's words.
    Statement,
    /// The line names the routine that is defined there.
    Routine,
}

/// A line of a source file, without its line end and cut to a readable length.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SourceLine {
    pub number: u32,
    pub text: String,
}

/// Slow work starting or ending. Tasks can overlap, and every one that starts also ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    /// The title is like `Reading debug information of libgrid.so`.
    Started {
        task: u64,
        title: String,
    },
    Finished {
        task: u64,
    },
}
