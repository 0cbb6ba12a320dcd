//! Loads and compiles the descriptions of what logs look like.

mod anchored;
mod compile;
mod file;
mod load;
mod pattern;
mod spec;
mod template;
mod token;
mod trigger;

use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use pattern::{Field, Found, Pattern, hexadecimal};
pub(crate) use spec::{
    Addresses, Expectation, FailureSpec, FrameKind, Layer, LineSpec, NoteMeaning, Order,
    PrefixSpec, Role, StackSpec, Teller,
};
pub(crate) use template::{Slots, Templates};
pub(crate) use trigger::Triggers;

/// Every known prefix, failure message and frame form. Users' entries come before built-in ones.
#[derive(Default)]
pub(crate) struct Formats {
    pub prefixes: Vec<PrefixForm>,
    /// The templates of labels that forwarders add, and of those that a process prints itself.
    pub outer: Templates,
    pub inner: Templates,
    /// Of those, the ones that can stand inside a process's output: after a label, or in mid-line.
    pub nested_outer: Templates,
    pub recurring_inner: Templates,
    /// The templates of both layers that seek a tab.
    pub tabbed: Templates,
    pub failures: Vec<FailureForm>,
    pub stacks: Vec<StackForm>,
    pub notes: Vec<NoteMeaning>,
    /// Every pattern for a line of a failure, a stack or a note.
    pub lines: Vec<LineForm>,
    pub triggers: Triggers,
    pub meanings: Vec<Meaning>,
    /// Messages that pass on a failure which is told elsewhere.
    pub wrappers: Vec<Pattern>,
    pub frame_kinds: Vec<FrameRule>,
    pub positions: Vec<Pattern>,
    pub file_names: Vec<Pattern>,
    /// What there is, for listing and checking.
    pub entries: Vec<Entry>,
    checksum: u32,
}

pub(crate) struct PrefixForm {
    pub spec: PrefixSpec,
    /// Its own templates alone, to find it again in mid-line.
    pub templates: Templates,
    pub has_time: bool,
}

pub(crate) struct FailureForm {
    pub name: Arc<str>,
    pub title: Arc<str>,
    pub spec: FailureSpec,
    pub details: Vec<usize>,
    /// Some detail depends on the line before it.
    pub has_dependent_details: bool,
    /// Matched against the failure's lines joined into one.
    pub facts: Vec<Pattern>,
    pub stacks: Vec<usize>,
}

pub(crate) struct StackForm {
    pub name: Arc<str>,
    pub spec: StackSpec,
    /// Its frames and the lines that go with them.
    pub lines: Vec<usize>,
    pub implies: Option<usize>,
}

pub(crate) struct LineForm {
    pub name: Arc<str>,
    pub part: Part,
    pub pattern: Pattern,
    pub after: Option<Pattern>,
    pub spec: LineSpec,
    /// The form of the stack that follows.
    pub opens: Option<usize>,
}

/// What a line is, and the index of its failure, stack or note.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Header(usize),
    Detail(usize),
    Heading(usize),
    Frame(usize),
    Continuation(usize),
    Note(usize),
}

/// Words that change what a failure means, whichever form carries them.
pub(crate) struct Meaning {
    pub pattern: Pattern,
    pub role: Role,
    pub timeout: bool,
    pub interrupt: bool,
    pub by_launcher: bool,
}

pub(crate) struct FrameRule {
    pub kind: FrameKind,
    pub functions: Option<Pattern>,
    pub modules: Option<Pattern>,
    pub files: Option<Pattern>,
    pub only_nameless: bool,
}

pub(crate) struct Entry {
    pub table: &'static str,
    pub name: String,
    pub about: String,
    pub path: PathBuf,
    pub line: u32,
    pub built_in: bool,
    pub examples: Vec<Expectation>,
}

/// Why a format file, or one entry in it, was left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct FormatError {
    pub path: PathBuf,
    pub line: u32,
    pub message: String,
}

impl Formats {
    /// Changes with any format file and with the reader's code: a key for what is derived from them.
    pub(crate) fn fingerprint(&self) -> u64 {
        u64::from(crc32fast::hash(env!("RANKLENS_READER_HASH").as_bytes())) << 32
            | u64::from(self.checksum)
    }

    /// The form of a line that can be told without knowing the lines before it.
    pub(crate) fn recognise(&self, body: &[u8]) -> Option<(&LineForm, Found)> {
        let mut candidates = Vec::new();
        self.triggers.collect(body, &mut candidates);
        let forms = candidates.into_iter().map(|index| &self.lines[index]);
        forms
            .into_iter()
            .find_map(|form| Some((form, form.pattern.find(body)?)))
    }
}

impl std::fmt::Display for FormatError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}: {}", self.path.display(), self.line, self.message)
    }
}
