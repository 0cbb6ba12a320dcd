//! Looks up a job's sources and known issues, each once and only when asked.

use std::hash::Hash;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::reading::read_starts_again;
use super::{Context, STANDARD_INPUT};
use crate::failure::assertion;
use crate::format::FrameKind;
use crate::issues::{Elsewhere, Excerpt, Match, Search, Sought};
use crate::model::{Job, Position, Stack, StackFrame};
use crate::source::{Location, Log, Printer, Resolution};
use crate::text::FileId;
use crate::threads::locked;

/// A log is read a second time only so far, since one of its first lines may have no end.
const BYTES_FOR_A_LINE: u64 = 16 << 10;
const BYTES_FOR_LONG_LINES: u64 = 64 << 20;

/// Free to build. The first call about a stack, position or group can block.
pub(crate) struct Report {
    pub job: Arc<Job>,
    pub context: Arc<Context>,
    stacks: Memo<StackKey, [Resolution]>,
    positions: Memo<PositionKey, Resolution>,
    printers: Memo<usize, [Printer]>,
    logs: Memo<FileId, Log>,
    issues: Memo<usize, GroupIssues>,
    /// Where the log's text is not to be had from its files.
    text: Option<Box<Text>>,
    excerpt: OnceLock<Excerpt>,
}

/// The bytes that the reader was fed for one of a job's files, unless its path gives them.
type Text = dyn Fn(FileId) -> Option<Box<dyn Read + Send>> + Send + Sync;

/// What is known of one group, or else where to look.
#[derive(Default)]
pub(crate) struct GroupIssues {
    /// At most three, best first.
    pub matches: Vec<Match>,
    pub search: Option<Search>,
    /// A tracker worth syncing.
    pub upstream: Option<String>,
}

/// Equal for stacks whose frames lie at the same places in the source.
#[derive(PartialEq, Eq, Hash)]
struct StackKey {
    shape: usize,
    launch: usize,
    has_memory_map: bool,
    /// A frame may print nothing but an address, whose place in its page is the same in every process.
    page_offsets: Vec<u16>,
    /// The source lines that its frames print.
    code: Vec<Option<Arc<String>>>,
    /// A file that contradicts the failure's assertion, and how.
    changed: Option<(PathBuf, String)>,
}

/// The file, line, function and asserted expression.
type PositionKey = (String, u32, Option<String>, Option<String>);

impl Report {
    pub(crate) fn new(job: Arc<Job>, context: Arc<Context>) -> Self {
        Self {
            job,
            context,
            stacks: Memo::default(),
            positions: Memo::default(),
            printers: Memo::default(),
            logs: Memo::default(),
            issues: Memo::default(),
            text: None,
            excerpt: OnceLock::new(),
        }
    }

    pub(crate) fn of_log(log: super::Log, context: Arc<Context>) -> Self {
        let piped = log.piped;
        Self::new(Arc::new(log.job), context).with_text(move |file| piped.open(file))
    }

    /// For a log that was read from an editor or a pipe.
    pub(crate) fn with_text(
        mut self,
        text: impl Fn(FileId) -> Option<Box<dyn Read + Send>> + Send + Sync + 'static,
    ) -> Self {
        self.text = Some(Box::new(text));
        self
    }

    /// The lines of the log that known issues are sought in.
    pub(crate) fn excerpt(&self) -> &Excerpt {
        self.excerpt.get_or_init(|| {
            let mut excerpt = self.context.issues.excerpt_of(&self.job);
            let files = (0..).map(FileId).take(self.job.files.len());
            let lines: Vec<_> = files.map(|file| excerpt.reach(file)).collect();
            let mut open = |file: FileId| {
                let most =
                    BYTES_FOR_LONG_LINES + BYTES_FOR_A_LINE * u64::from(lines[file.0 as usize]);
                Ok(Box::new(self.open_again(file).take(most)) as Box<dyn Read + Send>)
            };
            // Without its text, a failure is matched by its messages alone.
            let formats = &self.context.formats;
            read_starts_again(&self.job, &lines, formats, &mut open, &mut excerpt).ok();
            excerpt
        })
    }

    /// Empty for a long pipe, whose text is gone.
    pub(super) fn open_again(&self, file: FileId) -> Box<dyn Read + Send> {
        let path = Path::new(&self.job.files[file.0 as usize].path);
        let kept = self.text.as_ref().and_then(|text| text(file));
        // Opening a pipe again would wait for ever.
        let is_file = || path != Path::new(STANDARD_INPUT) && crate::text::on_disk(path).is_file();
        let on_disk = || is_file().then(|| crate::text::open(path).ok())?;
        kept.or_else(on_disk).unwrap_or(Box::new(io::empty()))
    }

    /// The statements that may have printed a group's message. Several are equally good.
    pub(crate) fn printed_by(&self, group: usize) -> Arc<[Printer]> {
        self.printers
            .get(group, || self.printers_of_group(group).into())
    }

    /// One answer for each frame of `job.stacks[stack]`.
    pub(crate) fn frames(&self, stack: usize) -> Arc<[Resolution]> {
        let stack = &self.job.stacks[stack];
        let changed = stack.failure.and_then(|failure| self.changed_file(failure));
        self.stacks.get(StackKey::of(stack, changed.clone()), || {
            let file = stack.spans.first().map(|span| span.file);
            let log = self.log(file.unwrap_or_default());
            let mut frames = self.context.locator.stack(stack, &log);
            frames.resize_with(stack.frames.len(), Resolution::default);
            if let Some((path, note)) = &changed {
                frames
                    .iter_mut()
                    .for_each(|found| found.contradict(path, note));
            }
            frames.into()
        })
    }

    /// The answer for `job.positions[position]`.
    pub(crate) fn position(&self, position: usize) -> Arc<Resolution> {
        let position = &self.job.positions[position];
        let asserted = self.asserted_at(position);
        let (file, function) = (position.file.clone(), position.function.clone());
        let key = (
            file,
            position.file_line,
            function,
            asserted.map(str::to_owned),
        );
        self.positions.get(key, || {
            let log = self.log(position.span.file);
            Arc::new(self.context.locator.position(position, asserted, &log))
        })
    }

    /// The functions that debug information gives for a frame, innermost first.
    pub(crate) fn symbols(&self, stack: usize, frame: usize) -> Vec<String> {
        let frames = self.frames(stack);
        let functions = frames.get(frame).map(|found| found.functions.clone());
        functions.unwrap_or_default()
    }

    pub(crate) fn issues(&self, group: usize) -> Arc<GroupIssues> {
        self.issues.get(group, || {
            let (known, job) = (&self.context.issues, &*self.job);
            let symbols = |stack, frame| self.symbols(stack, frame);
            let matches = known.matches(job, group, &symbols, self.excerpt());
            let sought = Sought {
                job,
                group: Some(group),
                symbols: &symbols,
                excerpt: self.excerpt(),
            };
            let Elsewhere { search, upstream } = match matches.is_empty() {
                true => known.elsewhere(&sought),
                false => Elsewhere::default(),
            };
            Arc::new(GroupIssues {
                matches,
                search,
                upstream,
            })
        })
    }

    /// The notes whose pattern is in a log that has no group to list them with.
    pub(crate) fn issues_without_failure(&self) -> Vec<Match> {
        let (known, job) = (&self.context.issues, &*self.job);
        if !job.groups.is_empty() || !known.has_patterns() {
            return Vec::new();
        }
        known.matches(job, 0, &|_, _| Vec::new(), self.excerpt())
    }

    /// The indices of the positions that a failure prints.
    pub(crate) fn positions_of(&self, failure: usize) -> impl Iterator<Item = usize> {
        let positions = &self.job.positions;
        let within = move |span: &crate::text::Span| {
            let first = positions.partition_point(|it| it.span.start() < span.start());
            let span = *span;
            (first..positions.len())
                .take_while(move |&it| span.contains(positions[it].span.start()))
        };
        let spans = self.job.failures[failure].spans.iter();
        spans
            .flat_map(within)
            .filter(move |&it| positions[it].failure == failure)
    }

    /// The source line to look at first: that of the application's innermost frame, or else the
    /// nearest that is known exactly. Where a caller is defined says nothing about the crash.
    pub(crate) fn crash_site(&self, group: usize) -> Option<Location> {
        let group = &self.job.groups[group];
        let best = |found: &Resolution| found.found().next().cloned();
        let mut own_frames = group.stacks.iter().take(1).flat_map(|&stack| {
            let found = self.frames(stack);
            self.own_frames(stack).map(move |frame| best(&found[frame]))
        });
        let innermost = own_frames.next().flatten();
        let printed = group
            .failures
            .iter()
            .take(1)
            .flat_map(|&it| self.positions_of(it));
        let printed = printed.map(|position| best(&self.position(position)));
        // With a stack, only an assertion's own position is nearer to the crash than its callers.
        let assertion = group
            .failures
            .first()
            .and_then(|&it| self.position_in(it, 0));
        let assertion = assertion.and_then(|position| best(&self.position(position)));
        let candidates = [innermost.clone(), assertion.clone()]
            .into_iter()
            .chain(own_frames)
            .chain(printed);
        // A line that has changed is still where it happened, and its caller is not.
        let is_printed = |it: &Location| !it.approximate || it.contradiction.is_some();
        candidates
            .flatten()
            .find(is_printed)
            .or(assertion)
            .or(innermost)
    }

    /// The indices of a stack's frames in the application, innermost first.
    pub(crate) fn own_frames(&self, stack: usize) -> impl Iterator<Item = usize> {
        let (index, stack) = (stack, &self.job.stacks[stack]);
        // Among bare addresses, only the binary tells where a signal's handler ends.
        let is_bare = |it: &StackFrame| it.frame.module.is_none() && it.frame.function.is_none();
        let found = stack.frames.iter().all(is_bare).then(|| self.frames(index));
        let handler = found.and_then(|found| found.iter().rposition(|it| it.is_trampoline));
        let is_own = move |&frame: &usize| {
            stack.frames[frame].frame.kind == FrameKind::Application && handler < Some(frame)
        };
        stack.relevant.clone().filter(is_own)
    }

    /// The index of the position that one of a failure's messages prints.
    pub(crate) fn position_in(&self, failure: usize, message: usize) -> Option<usize> {
        let place = self.job.failures[failure].messages.get(message)?.place;
        self.positions_of(failure)
            .find(|&it| self.job.positions[it].span.contains(place))
    }

    /// The expression of the assertion that prints this position.
    fn asserted_at(&self, position: &Position) -> Option<&str> {
        let mut messages = self.job.failures[position.failure].messages.iter();
        assertion(&messages.find(|it| position.span.contains(it.place))?.text)
    }

    /// Frames print no code, but share the fate of the assertion in their file.
    fn changed_file(&self, failure: usize) -> Option<(PathBuf, String)> {
        assertion(&self.job.failures[failure].messages.first()?.text)?;
        let found = self.position(self.position_in(failure, 0)?);
        let location = found.found().next()?;
        location.path.clone().zip(location.contradiction.clone())
    }

    /// The log's file, or the current folder for standard input.
    pub(super) fn log(&self, file: FileId) -> Arc<Log> {
        let path = match self.job.files.get(file.0 as usize) {
            Some(log) if log.path != STANDARD_INPUT => &log.path,
            _ => ".",
        };
        self.logs.get(file, || {
            let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
            Arc::new(self.context.locator.log(crate::text::on_disk(&path)))
        })
    }
}

impl StackKey {
    fn of(stack: &Stack, changed: Option<(PathBuf, String)>) -> Self {
        const PAGE: u64 = 4096;
        let addresses = stack.frames.iter().filter_map(|frame| frame.address());
        Self {
            shape: stack.shape,
            launch: stack.owner.launch,
            has_memory_map: !stack.memory_map.is_empty(),
            page_offsets: addresses.map(|address| (address % PAGE) as u16).collect(),
            code: stack.code.to_vec(),
            changed,
        }
    }
}

/// Computes each value once, without holding up those who ask for another.
struct Memo<K, V: ?Sized>(Mutex<FxHashMap<K, Arc<OnceLock<Arc<V>>>>>);

impl<K, V: ?Sized> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: ?Sized> Memo<K, V> {
    fn get(&self, key: K, compute: impl FnOnce() -> Arc<V>) -> Arc<V> {
        let mut slots = locked(&self.0);
        let slot = slots.entry(key).or_default().clone();
        drop(slots);
        slot.get_or_init(compute).clone()
    }
}
