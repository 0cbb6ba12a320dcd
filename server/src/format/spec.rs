//! A format file as it is written. docs/formats.md explains each key.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::{self, Deserializer};
use toml::Spanned;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct FileSpec {
    pub fragments: BTreeMap<String, String>,
    pub prefix: Vec<Spanned<PrefixSpec>>,
    pub failure: Vec<Spanned<FailureSpec>>,
    pub stack: Vec<Spanned<StackSpec>>,
    pub note: Vec<Spanned<NoteSpec>>,
    pub meaning: Vec<Spanned<MeaningSpec>>,
    pub frames: Vec<Spanned<FramesSpec>>,
    pub position: Vec<Spanned<PatternSpec>>,
    pub file_name: Vec<Spanned<PatternSpec>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct PrefixSpec {
    pub name: String,
    pub about: String,
    pub layer: Layer,
    pub templates: Vec<String>,
    /// Ordinary text can look the same, so the lines around must bear it out.
    pub doubtful: bool,
    /// It can stand in mid-line, where it begins another writer's line.
    pub recurs: bool,
    /// Likewise, and the text before it goes on after that writer's next label.
    /// The value is a character that each such label holds.
    pub tears: Option<char>,
    /// Other processes' unfinished writes can stand between the label and its own text.
    pub glued: bool,
    /// Some versions add a blank, which is part of the label if every line has it.
    pub padded: bool,
    /// Only the first line of a message may bear it.
    pub spills: bool,
    pub xml: bool,
    /// A frame after it is written in three parts: the prefix, the number and the rest.
    #[serde(rename = "three-writes")]
    pub tears_frames: bool,
    /// The text is written apart from the prefix, so another process's line can come between.
    #[serde(rename = "two-writes")]
    pub tears_off: bool,
    pub by: Teller,
    pub examples: Vec<Short<Expectation>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Layer {
    /// Added by whatever forwards the output; removed from the text.
    #[default]
    Forwarder,
    /// Printed by the process on some of its lines; kept in the text.
    Process,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Teller {
    #[default]
    Process,
    Daemon,
    /// A launcher, scheduler or kernel, about someone else.
    Launcher,
    /// A launcher that prints a process's own words.
    Relay,
    /// A shell, about its child.
    Parent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Role {
    Cause,
    Unknown,
    Consequence,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct FailureSpec {
    pub name: String,
    pub title: String,
    pub triggers: Vec<String>,
    pub pattern: Option<String>,
    /// Further patterns for its first line.
    pub patterns: Vec<String>,
    pub details: Vec<Short<LineSpec>>,
    pub facts: Vec<String>,
    /// Without one, the signal decides.
    pub role: Option<Role>,
    pub by: Teller,
    /// The signal that the process raises next, or `same` where handlers chain.
    pub then: Option<String>,
    /// The failures after which the same process prints this one.
    pub follows: Vec<String>,
    /// The process calls `MPI_Abort` next.
    pub then_aborts: bool,
    pub opens: Option<String>,
    pub stacks: Vec<String>,
    /// The process may well go on.
    pub survivable: bool,
    /// The program may have caught it, and printed it just as if it had not.
    pub catchable: bool,
    /// The scheduler's tasks may be helpers that start the ranks.
    pub shepherded: bool,
    /// A process can have several, and each is a failure of its own.
    pub finding: bool,
    /// The same words again are the same failure.
    pub repeats: bool,
    /// Many unrelated bugs say the same.
    pub generic: bool,
    /// Its message starts with the type of an exception.
    pub exception: bool,
    /// It counts only once a detail bears it out.
    pub tentative: bool,
    /// It only looks like a failure, and keeps its lines from being read as one.
    pub harmless: bool,
    /// It says that something failed but not what, so it counts only where nothing else does.
    pub echo: bool,
    /// The launcher prints it as it exits.
    pub ends_launch: bool,
    pub timeout: bool,
    /// Where it gives no rank, it may name the wrong process.
    pub unreliable: bool,
    /// It names only the first process to exit, so the words before it may be any process's.
    pub first_to_exit: bool,
    /// The job was cancelled from outside, whatever it was doing.
    pub interrupt: bool,
    /// It is tried after all other forms.
    pub fallback: bool,
    /// Its lines start like a rank's label.
    pub like_label: bool,
    pub examples: Vec<Short<Expectation>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct StackSpec {
    pub name: String,
    pub about: String,
    pub order: Order,
    pub addresses: Addresses,
    /// The number of the first frame printed.
    pub first: u32,
    /// Triggers for all its frames, so that it is found without a heading.
    pub triggers: Vec<String>,
    pub headings: Vec<Short<LineSpec>>,
    pub frames: Vec<Short<LineSpec>>,
    pub continuations: Vec<Short<LineSpec>>,
    /// The failure that it proves where the lines before it are lost.
    pub implies: Option<String>,
    /// Likewise, but only once a detail bears it out.
    pub suggests: Option<String>,
    /// Debuggers and watchdogs print it of processes that have not failed.
    pub dump: bool,
    pub fallback: bool,
    pub like_label: bool,
    pub examples: Vec<Short<Expectation>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Order {
    #[default]
    InnermostFirst,
    OutermostFirst,
    /// Outermost first unless the numbers rise; frame 0 is the innermost.
    ByNumber,
}

/// What the addresses and offsets of a stack point at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Addresses {
    /// Just past a call, but for the frame after a signal trampoline.
    #[default]
    Return,
    /// Likewise, but frame 0 is the interrupted instruction, as in a debugger.
    ExactFirst,
    /// Into the call: the runtime has subtracted 1.
    Adjusted,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct LineSpec {
    pub pattern: String,
    /// With triggers it is found even where the lines before it are lost.
    pub triggers: Vec<String>,
    /// So many lines in a row at most, straight after the one before, and only if no other form fits.
    pub loose: Option<u32>,
    /// Its message goes on with the sentence of the line before.
    pub wraps: bool,
    /// A loose detail that only follows a message, and a line that fits this pattern.
    pub after: Option<String>,
    /// A loose detail that must be indented.
    pub indented: bool,
    /// A loose line may follow a blank one.
    pub spaced: bool,
    pub repeats: bool,
    /// It stands before the first frame or not at all.
    pub first_only: bool,
    pub opens: Option<String>,
    pub confirms: bool,
    pub ends: bool,
    pub ends_stack: bool,
    /// The next header of this form goes on with the same failure.
    pub resumes: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct NoteSpec {
    pub name: String,
    pub about: String,
    pub triggers: Vec<String>,
    pub patterns: Vec<String>,
    pub means: NoteMeaning,
    pub examples: Vec<Short<Expectation>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum NoteMeaning {
    /// The line tells who wrote it.
    #[default]
    Writer,
    /// It tells whose lines follow, as a debugger does before a process's threads.
    Subject,
    /// It ties a rank to a host and pid, whoever wrote it.
    Tie,
    /// It is the launcher's, and no failure.
    Launcher,
    LaunchStart,
    LaunchEnd,
    /// The numbers before lines are a test runner's.
    LabelsAreTests,
    /// Each of the launcher's tasks starts ranks of its own.
    TasksAreNodes,
    /// It starts like a rank's label and is none.
    NotALabel,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct MeaningSpec {
    pub pattern: String,
    pub role: Option<Role>,
    /// The words pass on a failure that is told elsewhere.
    #[serde(default)]
    pub wrapper: bool,
    #[serde(default)]
    pub timeout: bool,
    /// The process was told to stop.
    #[serde(default)]
    pub interrupt: bool,
    #[serde(default)]
    pub by: Teller,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct FramesSpec {
    pub kind: FrameKind,
    pub functions: Vec<String>,
    pub modules: Vec<String>,
    pub files: Vec<String>,
    pub only_nameless: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum FrameKind {
    /// Reports the failure: a signal handler, `abort`, `__assert_fail`.
    Machinery,
    /// Starts a process or a thread.
    Startup,
    /// In a system library, an MPI library or an interpreter.
    Runtime,
    #[default]
    Application,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct PatternSpec {
    pub name: String,
    pub about: String,
    pub pattern: String,
    pub examples: Vec<Short<Expectation>>,
}

/// An example, and what reading it must give.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Expectation {
    pub text: String,
    pub rank: Option<u32>,
    pub host: Option<String>,
    pub pid: Option<u32>,
    pub signal: Option<String>,
    pub role: Option<Role>,
    pub message: Option<String>,
    /// Like `grid.c:42`.
    pub position: Option<String>,
    /// Innermost first, with `?` for a frame that has no name.
    pub functions: Option<Vec<String>>,
}

impl From<String> for Expectation {
    fn from(text: String) -> Self {
        Self {
            text,
            ..Self::default()
        }
    }
}

impl From<String> for LineSpec {
    fn from(pattern: String) -> Self {
        Self {
            pattern,
            ..Self::default()
        }
    }
}

/// A table, or a string that stands for its main key.
#[derive(Clone)]
pub(crate) struct Short<T>(pub T);

// An untagged enum would do, but its errors name neither the key nor the line.
impl<'de, T: Deserialize<'de> + From<String>> Deserialize<'de> for Short<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de> + From<String>> de::Visitor<'de> for Either<T> {
            type Value = T;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a string or a table")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
                Ok(text.to_owned().into())
            }

            fn visit_map<M: de::MapAccess<'de>>(self, map: M) -> Result<T, M::Error> {
                T::deserialize(de::value::MapAccessDeserializer::new(map))
            }
        }

        deserializer.deserialize_any(Either(PhantomData)).map(Short)
    }
}
