//! The entry point: resolves stacks and positions, and remembers what it has read.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::binary::{Binaries, Call};
use super::files::{NameQuery, Origin, PathQuery, Sources};
use super::machine::Machine;
use super::native::{self, Answer, Trace};
use super::printed::{LineQuery, Printers};
use super::{
    Location, Log, Options, Passage, Printer, Progress, Quote, Resolution, SourceLine, paths,
};
use crate::language::Language;
use crate::model::{Position, Stack, StackFrame};

const SHORTEST_REST: Duration = Duration::from_secs(1);
/// Looking for changes takes at most this small a share of the time, to spare shared file servers.
const REST_PER_LOOK: u32 = 50;

/// Long-lived and shared between threads. Every call can block, but returns even if a mount hangs.
pub(crate) struct Locator {
    machine: Arc<Machine>,
    binaries: Binaries,
    sources: Arc<Sources>,
    printers: Printers,
    next_look: Mutex<Instant>,
}

impl Locator {
    /// Touches no file. `progress` is called from any thread.
    pub(crate) fn new(
        options: Options,
        progress: impl Fn(Progress) + Send + Sync + 'static,
    ) -> Self {
        let machine = Arc::new(Machine::new(options, Box::new(progress)));
        let sources = Arc::new(Sources::new(Arc::clone(&machine)));
        Self {
            binaries: Binaries::new(Arc::clone(&machine)),
            printers: Printers::new(Arc::clone(&machine), Arc::clone(&sources)),
            sources,
            machine,
            next_look: Mutex::new(Instant::now()),
        }
    }

    /// One answer for each frame.
    pub(crate) fn stack(&self, stack: &Stack, log: &Log) -> Vec<Resolution> {
        let traces = native::trace(&self.binaries, stack, log);
        let mut resolutions: Vec<_> = (stack.frames.iter().zip(traces).enumerate())
            .map(|(index, (entry, trace))| {
                let code = stack.code.get(index).and_then(Option::as_deref);
                self.by_line(entry, code.map(String::as_str), trace, log)
            })
            .collect();
        // Where a module's other frames are helps to choose among definitions, and most for `main`.
        for index in 0..resolutions.len() {
            if resolutions[index].locations.is_empty() {
                let neighbours = neighbours(stack, &resolutions, index);
                self.by_name(
                    &stack.frames[index],
                    &mut resolutions[index],
                    &neighbours,
                    log,
                );
            }
            let mut seen = HashSet::new();
            resolutions[index]
                .notes
                .retain(|note| seen.insert(note.clone()));
        }
        resolutions
    }

    /// `asserted` is the expression that the log says failed there.
    pub(crate) fn position(
        &self,
        position: &Position,
        asserted: Option<&str>,
        log: &Log,
    ) -> Resolution {
        self.sources.locate(&PathQuery {
            file: &position.file,
            line: position.file_line.max(1),
            function: position.function.as_deref(),
            quote: asserted.map(Quote::Assertion),
            origin: Origin::Log,
            is_system: false,
            log_folder: &log.folder,
        })
    }

    /// Where any line of a log comes from: the position that it prints, the statement that printed
    /// it or the routine that it names. Several are equally good.
    pub(crate) fn printers(&self, query: &LineQuery<'_>, log: &Log) -> Vec<Printer> {
        self.printers.find(query, &log.folder)
    }

    /// The statement at a place that the log names, quoted if it has the line's words.
    pub(crate) fn printer_at(&self, place: &Location, passage: &Passage) -> Option<Printer> {
        self.printers.at(place, passage)
    }

    /// The source line that a line of a log names, in any usual spelling. Several are equally good.
    pub(crate) fn named_by(&self, text: &str, log: &Log) -> Vec<Location> {
        self.printers.positions(text, &log.folder)
    }

    /// The location's line with up to `context` lines on each side; none if it cannot be read.
    pub(crate) fn excerpt(&self, location: &Location, context: u32) -> Vec<SourceLine> {
        let text = location.path.as_ref().map(|path| self.sources.text(path));
        let text = text.and_then(Result::ok);
        text.map_or_else(Vec::new, |text| text.excerpt(location.line, context))
    }

    /// Whether the file is source code in a folder that the user named. A log can name any file.
    pub(crate) fn is_own_source(&self, path: &Path) -> bool {
        let options = &self.machine.options;
        let mapped = options.prefix_maps.iter().map(|map| &map.to);
        let mut folders = options.source_roots.iter().chain(mapped);
        self.machine.disk.stamp(path).is_ok_and(|target| {
            // A job's script can hold tokens.
            Language::of(&target.path.to_string_lossy()).is_some_and(|it| it != Language::Shell)
                // A compiler records the path through a link, as the shell spelled it.
                && folders.any(|it| path.starts_with(it) || target.path.starts_with(it))
        })
    }

    /// A number that grows when earlier answers may be outdated: a binary was rebuilt, a source
    /// file edited or added. It looks at the files at most once a second, so it can be polled.
    /// Between calls to this, the locator trusts what it has seen of source files and folders.
    pub(crate) fn revision(&self) -> u64 {
        let start = Instant::now();
        if let Some(mut next_look) = self
            .next_look
            .try_lock()
            .ok()
            .filter(|next| **next <= start)
        {
            if self.machine.refresh() {
                self.binaries.forget_outdated();
            }
            self.printers.refresh();
            *next_look = Instant::now() + SHORTEST_REST.max(start.elapsed() * REST_PER_LOOK);
        }
        self.machine.revision()
    }

    /// `path` is the log's file or, where it has none, the job's folder.
    pub(crate) fn log(&self, path: &Path) -> Log {
        let mut folder = paths::tidy(path);
        let file = self.machine.disk.look(&folder).ok();
        if file.is_some() {
            folder.pop();
        }
        let modified = file.and_then(|file| file.modified);
        Log { folder, modified }
    }

    /// From the line that the frame prints, or else from those in debug information.
    fn by_line(
        &self,
        entry: &StackFrame,
        code: Option<&str>,
        trace: Trace,
        log: &Log,
    ) -> Resolution {
        let frame = &*entry.frame;
        let query = |file, line, function, origin| PathQuery {
            file,
            line,
            function,
            quote: code.map(Quote::Line),
            origin,
            is_system: native::is_system(frame),
            log_folder: &log.folder,
        };
        if let (Some(file), Some(line @ 1..)) = (&frame.file, frame.file_line) {
            let function = frame.function.as_deref();
            return self
                .sources
                .locate(&query(file, line, function, Origin::Log));
        }
        let mut resolution = Resolution {
            notes: trace.notes,
            is_trampoline: trace.is_trampoline,
            ..Resolution::default()
        };
        if let [only] = trace.answers.as_slice() {
            let functions = only.calls.iter().filter_map(|call| call.function.clone());
            resolution.functions = functions.collect();
        }
        for answer in &trace.answers {
            let built = answer.binary.elf.stamp.modified;
            for (depth, call) in answer.calls.iter().enumerate() {
                let Some(file) = &call.file else { continue };
                let origin = Origin::DebugInformation { built };
                let query = query(
                    file,
                    call.line.unwrap_or(1),
                    call.function.as_deref(),
                    origin,
                );
                let mut found = self.locate_call(answer, call, &query);
                for location in &mut found.locations {
                    location.inlined = depth + 1 < answer.calls.len();
                    location.approximate |= answer.is_doubtful;
                    location.ambiguous |= trace.answers.len() > 1;
                }
                resolution.locations.append(&mut found.locations);
                resolution.notes.append(&mut found.notes);
            }
        }
        resolution
    }

    fn locate_call(&self, answer: &Answer, call: &Call, query: &PathQuery<'_>) -> Resolution {
        // Code that a compiler has merged from several lines has none.
        if call.line.is_none() {
            return self.sources.define(&NameQuery {
                function: query.function.unwrap_or_default(),
                file: Some(query.file),
                module: None,
                is_native: true,
                neighbours: &[],
                log_folder: query.log_folder,
            });
        }
        let mut found = self.sources.locate(query);
        if found.found().next().is_none()
            && let Some(copy) = self.binaries.fetch_source(&answer.binary, query.file)
        {
            found.notes.clear();
            (found.locations.iter_mut()).for_each(|location| location.path = Some(copy.clone()));
        }
        found
    }

    fn by_name(
        &self,
        entry: &StackFrame,
        resolution: &mut Resolution,
        neighbours: &[PathBuf],
        log: &Log,
    ) {
        let frame = &entry.frame;
        let function = resolution.functions.last().or(frame.function.as_ref());
        if function.is_some_and(|function| function == "_start") {
            resolution.notes = vec!["This is the start-up code that the linker adds.".into()];
            return;
        }
        // A workspace's `abort` or `free` is not the C library's.
        let Some(function) = function.filter(|_| !native::is_system(frame)) else {
            return;
        };
        let found = self.sources.define(&NameQuery {
            function,
            file: frame.file.as_deref(),
            module: frame.module.as_deref(),
            is_native: frame.module.is_some() || entry.address().is_some(),
            neighbours,
            log_folder: &log.folder,
        });
        resolution.locations = found.locations;
        resolution.notes.extend(found.notes);
    }
}

/// The files of the nearby frames in the same module that have a single one.
fn neighbours(stack: &Stack, resolutions: &[Resolution], index: usize) -> Vec<PathBuf> {
    const REACH: usize = 30;
    let module = &stack.frames[index].frame.module;
    (stack.frames.iter().zip(resolutions))
        .take(index + REACH)
        .skip(index.saturating_sub(REACH))
        .filter(|(entry, _)| entry.frame.module == *module)
        .flat_map(|(_, resolution)| resolution.found().filter(|location| !location.ambiguous))
        .filter_map(|location| location.path.clone())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::{FileId, Span};

    #[test]
    fn a_file_that_appears_or_changes_starts_a_new_revision() {
        let root = tempfile::tempdir().unwrap();
        let options = Options {
            source_roots: vec![root.path().to_owned()],
            ..Options::default()
        };
        let events = Arc::new(Mutex::new(Vec::new()));
        let locator = Locator::new(options, {
            let events = Arc::clone(&events);
            move |event| events.lock().unwrap().push(event)
        });
        let position = Position {
            span: Span {
                file: FileId(0),
                first: 1,
                last: 1,
            },
            file: "/build/src/grid.c".to_owned(),
            file_line: 1,
            function: None,
            failure: 0,
        };
        let first_line = || {
            // File times are only as fine as the kernel's tick.
            std::thread::sleep(Duration::from_millis(20));
            *locator.next_look.lock().unwrap() = Instant::now();
            let revision = locator.revision();
            let found = locator.position(&position, None, &locator.log(root.path()));
            let lines = locator.excerpt(&found.locations[0], 0);
            (
                revision,
                lines.into_iter().map(|line| line.text).collect::<String>(),
            )
        };
        assert_eq!(first_line(), (0, String::new()));
        assert_eq!(first_line(), (0, String::new()));
        let title = "Listing files".to_owned();
        assert_eq!(
            *events.lock().unwrap(),
            [
                Progress::Started { task: 0, title },
                Progress::Finished { task: 0 }
            ]
        );

        std::fs::create_dir(root.path().join("src")).unwrap();
        for (revision, text) in [(1, "old"), (2, "edited")] {
            std::fs::write(root.path().join("src/grid.c"), text).unwrap();
            assert_eq!(first_line(), (revision, text.to_owned()));
        }
    }
}
