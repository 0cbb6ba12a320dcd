//! What reading leaves behind, for `job` to weigh.

use std::collections::BTreeSet;
use std::sync::Arc;

use thin_vec::ThinVec;

use crate::format::{Part, Role};
use crate::model::{
    Event, Identity, Mapping, PrintedPosition, RankSet, Runs, Signal, StackFrame, Time, Wait,
    WriterId,
};
use crate::text::{FileId, LineNumber, Place};
use crate::writer::Registry;

pub(crate) const MOST_EVENTS: usize = 300_000;
pub(crate) const MOST_DISTINCT_EVENTS: usize = 100_000;
pub(crate) const MOST_FRAMES: usize = 10_000;

#[derive(Clone, Default)]
pub(crate) struct Findings {
    pub registry: Registry,
    pub(super) pending: Vec<PendingEvent>,
    /// The pending events become these when reading ends, and keep their indices.
    pub events: Vec<Event>,
    /// The names of the notes that were read.
    pub notes_seen: BTreeSet<Arc<str>>,
    pub stacks: Vec<PrintedStack>,
    pub epochs: Vec<Epoch>,
    /// The files that end in lost output or in the middle of a progress bar.
    pub cut_off: BTreeSet<FileId>,
    /// At so many events or stacks, repeats are counted and left out again.
    pub(super) next_thinning: usize,
    pub dropped_events: u64,
    pub dropped_frames: u64,
    /// Which form took which line, where someone asked.
    pub traces: Option<Vec<Trace>>,
}

/// One message about a failure, with the lines that go with it.
///
/// Every rank can have several, so the lists that are mostly empty take one word.
#[derive(Clone, Default)]
pub(super) struct PendingEvent {
    pub form: usize,
    pub writer: WriterId,
    pub place: Place,
    pub time: Option<Time>,
    pub runs: Runs,
    /// Whom a launcher names.
    pub about: Identity,
    pub tasks: Option<RankSet>,
    pub message: String,
    pub message_line: LineNumber,
    /// Whether `message` is more than the header's fixed text.
    pub has_words: bool,
    /// The last line of an error stack.
    pub reason: String,
    pub reason_line: LineNumber,
    /// The line that it took last, for the details that depend on it.
    pub last_said: ThinVec<u8>,
    /// The messages of the earlier links in a chain of exceptions.
    pub origins: ThinVec<(LineNumber, String)>,
    pub signal: Option<Signal>,
    pub exit_code: Option<i64>,
    /// What its words say, over what its form does.
    pub role: Option<Role>,
    pub timeout: bool,
    pub wait: Option<Box<Wait>>,
    pub is_interrupt: bool,
    pub by_launcher: bool,
    /// A frame of its stack lies in a launcher's own code.
    pub is_in_launcher: bool,
    /// The launcher puts it before its other launchers' messages.
    pub is_named_first: bool,
    pub is_confirmed: bool,
    /// Its first lines are lost.
    pub is_headless: bool,
    pub alias: Option<String>,
    pub group: Option<u32>,
    pub positions: ThinVec<PrintedPosition>,
    pub mappings: ThinVec<Mapping>,
    pub last_lines: ThinVec<(LineNumber, String)>,
    /// `last_lines` come from a channel that others write to as well.
    pub last_lines_are_shared: bool,
    /// How many ordinary lines its channel had when it began and when it ended.
    pub clock: (u32, u32),
    /// How many like it were left out.
    pub repeats: u32,
    pub has_stack: bool,
    pub is_closed: bool,
    pub is_resumed: bool,
    pub details_seen: u64,
    pub facts_seen: u64,
    pub prose: ThinVec<u8>,
}

#[derive(Clone, Default)]
pub(crate) struct PrintedStack {
    pub form: usize,
    pub writer: WriterId,
    pub place: Place,
    pub event: Option<usize>,
    pub heading: Option<String>,
    pub runs: Runs,
    /// In the order in which they were printed.
    pub frames: Vec<StackFrame>,
    /// By frame, as far as the last that prints its source line.
    pub code: ThinVec<Option<Arc<String>>>,
    pub numbers_rise: bool,
    pub(super) next_number: u32,
    /// Where the header says that the process was.
    pub(super) hint: Option<u64>,
    pub(super) is_closed: bool,
}

/// A stretch of a file within which no launch begins.
#[derive(Clone, Default)]
pub(crate) struct Epoch {
    pub start: Place,
    /// It starts with what a launcher prints first, or with its command line.
    pub starts_launch: bool,
    pub ends_launch: bool,
    /// The pids of the launchers' agents that gave the launcher's message which each gives once in a launch.
    pub agents: Vec<u64>,
    /// The launcher's name for the launch, such as a step's id.
    pub name: Option<String>,
    pub size: Option<u32>,
    pub labels_are_tests: bool,
    pub tasks_are_nodes: bool,
    /// Ranks that a line ties to a host and pid, and the size of their communicator where it says.
    pub ties: Vec<(Identity, Option<u32>)>,
}

#[derive(Clone)]
pub(crate) struct Trace {
    pub lines: Vec<LineNumber>,
    pub name: Arc<str>,
    pub part: Part,
    pub fields: Vec<(&'static str, String)>,
}
