//! The result of reading a job's log. Indices point into the lists of [`Job`].

use std::ops::Range;
use std::sync::Arc;

use thin_vec::ThinVec;

use super::{Mapping, Origin, Owner, RankSet, Role, StackFrame, Time, WriterId};
use crate::format::Addresses;
use crate::text::{Place, Span};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Job {
    /// By `FileId`.
    pub files: Vec<LogFile>,
    pub launches: Vec<Launch>,
    /// In the log's order, as are stacks and positions.
    pub failures: Vec<Failure>,
    pub stacks: Vec<Stack>,
    pub positions: Vec<Position>,
    /// The first cause's group, then other causes, undecided failures, consequences and lone stacks.
    pub groups: Vec<Group>,
    pub outcome: Outcome,
    pub first_cause: Option<FirstCause>,
    /// Up to three failures of different groups, the first cause first.
    pub suspects: Vec<usize>,
    pub ending: Ending,
    pub hang: Option<Hang>,
    /// What to rerun with, where the log lacks a stack or a rank. One sentence each.
    pub advice: Vec<String>,
    /// What was not read and why: a limit that was passed, a file that is not text.
    pub notices: Vec<String>,
    /// By `WriterId`.
    pub owners: Vec<Owner>,
}

impl Job {
    pub(crate) fn owner(&self, writer: WriterId) -> Option<&Owner> {
        self.owners.get(writer.0 as usize)
    }
}

/// Of several launches, the job has the outcome that comes first here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Outcome {
    Failed,
    /// It stopped making progress, whatever ended it afterwards.
    Stuck,
    /// The log shows neither a failure nor a normal end.
    #[default]
    Unknown,
    Finished,
}

impl Outcome {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Stuck => "stuck",
            Self::Unknown => "unknown",
            Self::Finished => "finished",
        }
    }

    pub(crate) fn is_bad(self) -> bool {
        self <= Self::Stuck
    }
}

/// How the log ends, its failures aside.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Ending {
    /// The last ordinary line.
    pub last_line: Option<Quote>,
    /// The line that shows a normal end.
    pub normal_end: Option<Quote>,
    /// What the caller knows.
    pub exit_status: Option<i64>,
    /// What the file is, like `a shell script`, where it is not the log of a job.
    pub other_file: Option<String>,
    /// Where a time limit is the first cause, and time stamps tell.
    pub silence: Option<Silence>,
}

/// The time from a job's last line to its time limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Silence {
    pub seconds: u64,
    /// The most seconds between two of its last lines, where those are steps.
    pub longest_pause: Option<u64>,
    pub progress: Progress,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    /// It printed at its usual pace to the end.
    Working,
    Stopped,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct LogFile {
    pub path: String,
    pub lines: u32,
    /// For a file that is no log, the lines that were read in its place.
    pub transcript: Option<Transcript>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Transcript {
    pub text: Arc<str>,
    /// The start of the launch that it tells of, where the logs have one.
    pub launch: Option<Place>,
}

/// One run of a launcher. Ranks and pids start again with each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Launch {
    pub start: Place,
    /// The ranks that wrote something or that a launcher names.
    pub ranks: RankSet,
    pub outcome: Outcome,
    pub first_cause: Option<usize>,
}

/// One thing going wrong in one process, however often it is reported.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Failure {
    /// Its first line.
    pub place: Place,
    pub time: Option<Time>,
    /// That of its first message.
    pub origin: Origin,
    /// The lines that report it, sorted: its own, its stacks' and a launcher's message on it.
    pub spans: Vec<Span>,
    /// Who failed, which for a launcher's message is not who wrote.
    pub owner: Owner,
    /// The owner's rank, or the several ranks of one launcher's message.
    pub ranks: RankSet,
    /// Like `SIGSEGV`.
    pub signal: Option<&'static str>,
    /// What was said about it, the most telling first. Never empty.
    pub messages: Vec<Message>,
    pub role: Role,
    /// Only a launcher or scheduler speaks of it.
    pub hearsay: bool,
    /// The one that shows where it happened comes first.
    pub stacks: Vec<usize>,
    pub group: usize,
    /// What its writer printed just before, oldest first.
    pub last_lines: Vec<Quote>,
    /// The log does not say who wrote `last_lines`: they merely stand before it.
    pub last_lines_are_shared: bool,
}

impl Failure {
    /// The line of its most telling message.
    pub(crate) fn reason_place(&self) -> Place {
        self.messages.first().map_or(self.place, |it| it.place)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Message {
    pub place: Place,
    /// The name of the format that recognised it, like `glibc-assert`.
    pub form: Arc<str>,
    /// The kind of thing that happened, in a few words, like `Assertion failed`.
    pub title: Arc<str>,
    /// The log's own words, on one line.
    pub text: String,
    /// Many unrelated bugs say the same: a bare signal, a kill, an `MPI_ABORT` banner, a lost peer.
    pub generic: bool,
}

/// A line of the log, cut to a readable length.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Quote {
    pub place: Place,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Stack {
    /// Its lines, sorted, with its heading. All lie in one file, and there is at least one.
    pub spans: Vec<Span>,
    pub failure: Option<usize>,
    pub group: usize,
    pub owner: Owner,
    /// The name of its format, like `glibc`, `gdb` or `python`.
    pub form: Arc<str>,
    /// What it is, where a process printed several: `Thread 2`, `allocated by thread T0 here`.
    pub heading: Option<String>,
    pub addresses: Addresses,
    /// Innermost first, and never empty.
    pub frames: Vec<StackFrame>,
    /// By frame, the text of its source line where the log prints that too. Empty where none does.
    pub code: ThinVec<Option<Arc<String>>>,
    /// The frames left when reporting machinery is cut from the top and start-up from the bottom.
    pub relevant: Range<usize>,
    /// Equal for stacks that print the same frames: a key for work to be done once.
    pub shape: usize,
    /// The executable mappings of its process, where the log prints them.
    pub memory_map: Arc<[Mapping]>,
}

/// A source position printed outside a frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Position {
    /// The lines of the log that hold it: several where it was wrapped or torn.
    pub span: Span,
    pub file: String,
    pub file_line: u32,
    pub function: Option<String>,
    pub failure: usize,
}

/// One distinct failure, or one distinct stack without a failure, and everyone who shows it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Group {
    /// Like `SIGSEGV in solver_step`, from what the log prints.
    pub title: String,
    /// What went wrong in the log's own words, short enough for a first line.
    pub reason: String,
    /// Equal for the same failure in another job, on other ranks and hosts.
    pub key: u64,
    pub ranks: RankSet,
    /// How many processes show it, with or without a known rank.
    pub count: u64,
    /// How often it is printed, which is more where a process repeats it.
    pub times: u64,
    pub role: Role,
    /// The one to show comes first: the first cause, or else the earliest.
    pub failures: Vec<usize>,
    /// The one to show comes first: the fullest.
    pub stacks: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct FirstCause {
    pub failure: usize,
    /// The name of the judge's rule that chose it.
    pub rule: &'static str,
    /// That rule in a sentence: why this one, or why the log does not decide.
    pub explanation: &'static str,
    /// False where it is only the best lead.
    pub decided: bool,
}

impl FirstCause {
    /// The rule for what the flight recorders show, whose reason is a whole launcher's message.
    pub(crate) const RECORDED: &str = "flight-recorder";
}

/// What tells where a job was stuck.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Hang {
    /// The stacks that processes dumped, merged from the outermost call; empty where few did.
    pub calls: Vec<Call>,
    /// The stacks were taken from outside while it ran, so whatever stopped it came later.
    pub was_watched: bool,
    /// Ranks that gave no dump or time-out although others did.
    pub silent: RankSet,
    /// Ranks whose output stopped well before the others'.
    pub stopped_early: RankSet,
    /// The processes of `calls` by where they stand, the likeliest culprits first.
    pub parties: Vec<Party>,
    /// The ranks that differ from a majority. Empty where there is none.
    pub odd: RankSet,
    /// What sets processes apart in the log, where their stacks do not.
    pub sign: Option<Sign>,
    /// The ranks that a warning says the others wait for.
    pub awaited: RankSet,
    /// The processes by the operation in which they timed out, the rarest first.
    pub operations: Vec<Alike>,
    /// The ranks by their last line: those that stand apart, then the rarest.
    pub last_lines: Vec<Alike>,
}

impl Hang {
    /// The ranks that stand apart in any way.
    pub(crate) fn apart(&self) -> RankSet {
        RankSet::union([&self.odd, &self.silent, &self.stopped_early])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign {
    Awaited,
    OtherOperation,
    StoppedEarly,
    Silent,
    OtherLastLine,
}

/// Processes that said the same.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Alike {
    pub ranks: RankSet,
    pub count: u64,
    /// In the words of one of them.
    pub line: Quote,
    /// The lines that it printed before, where they are known.
    pub before: Vec<String>,
}

/// Processes that stand at the same place.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Party {
    /// The stack of one of them.
    pub stack: usize,
    /// The indices of the program's own frames in it, innermost first.
    pub callers: Vec<usize>,
    /// The communication call in which they wait, like `MPI_Barrier`.
    pub call: Option<String>,
    pub ranks: RankSet,
    pub count: u64,
}

/// A node of the merged call tree, which is listed depth first, the rarest callee first.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Call {
    /// 0 for an outermost call.
    pub depth: usize,
    /// A stack that passes through here, and the index of this frame in it.
    pub stack: usize,
    pub frame: usize,
    pub ranks: RankSet,
    /// How many processes pass through here, with or without a known rank.
    pub count: u64,
}
