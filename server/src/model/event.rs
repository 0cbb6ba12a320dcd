//! One thing that was seen. What it means for the job is for the judge to say.

use std::sync::Arc;

use thin_vec::ThinVec;

use super::{Identity, Mapping, RankSet, Runs, Signal, Time, WriterId};
use crate::format::Teller;
use crate::text::{LineNumber, Place};

/// Every rank can have several, so the lists that are mostly empty take one word.
#[derive(Clone, Default)]
pub(crate) struct Event {
    pub at: Moment,
    /// All of them lie in the file of `at`.
    pub lines: Runs,
    pub kind: Kind,
    pub origin: Origin,
    pub form: Arc<Form>,
    pub writer: WriterId,
    /// A launcher, scheduler or shell says it, of someone else.
    pub is_launcher_message: bool,
    /// It is a launcher's own exception.
    pub is_launchers: bool,
    /// Whom it names.
    pub about: Identity,
    pub tasks: Option<RankSet>,
    /// A test runner's number for the test.
    pub test: Option<u32>,
    /// Tells its process from others but is no rank, like `Rank 2` of a process group.
    pub alias: Option<String>,
    /// What it says: the innermost first, where one exception led to another. Never empty.
    pub sentences: Vec<Sentence>,
    /// Many unrelated bugs say the same.
    pub is_generic: bool,
    pub signal: Option<Signal>,
    /// The signal that the process raises next.
    pub next_signal: Option<Signal>,
    pub exit_code: Option<i64>,
    /// It tells of a time limit, or of waiting in vain.
    pub is_timeout: bool,
    pub wait: Option<Box<Wait>>,
    /// The launcher puts it before its other launchers' messages.
    pub is_named_first: bool,
    /// Its first lines are lost.
    pub is_headless: bool,
    /// It has more than its first line.
    pub has_details: bool,
    pub has_stack: bool,
    pub positions: ThinVec<PrintedPosition>,
    pub mappings: ThinVec<Mapping>,
    pub last_lines: ThinVec<(LineNumber, String)>,
    /// `last_lines` come from a channel that others write to as well.
    pub last_lines_are_shared: bool,
    /// How many ordinary lines its channel had when it began and when it ended.
    pub clock: (u32, u32),
    /// How many like it were left out.
    pub repeats: u32,
}

/// What a process says that it waits for.
#[derive(Clone, Default)]
pub(crate) struct Wait {
    pub awaited: RankSet,
    /// A collective's sequence number and name.
    pub operation: Option<(u64, String)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Moment {
    pub place: Place,
    pub time: Option<Time>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Lines that began like a failure and were not borne out.
    #[default]
    Unconfirmed,
    /// A message that only looks like a failure.
    Harmless,
    /// A process says what is wrong with it: an assertion, an exception, its own complaint.
    Complaint,
    /// A process asks for the job's end and does not say why, as with `MPI_Abort`.
    AbortCall,
    /// An error that may be the process's own or a reaction, as a network library's is.
    Error,
    /// A signal for a fault of its own, like SIGSEGV.
    Crash,
    /// A process ended by an exit code or by a signal like SIGABRT or SIGKILL, and that is all.
    Exit,
    /// A process was asked to stop, as by SIGTERM.
    Stopped,
    /// A process still waits for another.
    Stall,
    /// A process lost another, or tired of waiting for it.
    PeerLost,
    /// A scheduler or the kernel names a cause: memory, time, a node, the launch.
    Limit,
    /// A launcher stops what is left, or exits.
    CleanUp,
    /// The ranks' flight recorders show where they parted ways.
    Desync,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Origin {
    #[default]
    Form,
    /// No form describes it: the survey found it by its wording and its place.
    Guess,
    /// A file that is no log shows it: a core, a flight recorder's dump or accounting.
    Dump,
}

/// How the messages of one form behave. docs/formats.md explains each of these.
#[derive(Default)]
pub(crate) struct Form {
    pub name: Arc<str>,
    pub title: Arc<str>,
    pub by: Teller,
    pub follows: Vec<String>,
    /// The process raises a signal next, or passes on the one that it caught.
    pub raises_signal: bool,
    pub passes_signal_on: bool,
    pub then_aborts: bool,
    pub survivable: bool,
    pub catchable: bool,
    pub shepherded: bool,
    pub finding: bool,
    pub generic: bool,
    pub exception: bool,
    pub echo: bool,
    pub interrupt: bool,
    pub unreliable: bool,
    pub names_first_to_exit: bool,
}

#[derive(Clone)]
pub(crate) struct Sentence {
    pub line: LineNumber,
    /// The log's own words, on one line.
    pub text: String,
    /// It passes on a failure that is told elsewhere, as `CalledProcessError` does.
    pub is_wrapper: bool,
}

#[derive(Clone)]
pub(crate) struct PrintedPosition {
    pub lines: (LineNumber, LineNumber),
    pub file: String,
    pub file_line: u32,
    pub function: Option<String>,
}

impl Event {
    pub(crate) fn is_failure(&self) -> bool {
        !matches!(self.kind, Kind::Unconfirmed | Kind::Harmless)
    }
}
