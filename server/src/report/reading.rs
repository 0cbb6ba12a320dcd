//! Feeds files, folders and standard input to the reader.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::FxHashSet;

use super::dumps;
use super::feeding::feed_stretch;
use super::piped::Piped;
use super::skimming::Skimming;
use super::small_files;
use crate::dump::{Accounts, Dumps};
use crate::format::Formats;
use crate::job::Reader;
use crate::model::Job;
use crate::text::{self, FileId, JobId, LineNumber};
use crate::writer::{Discard, LogicalLine, Sink};

/// The path that stands for standard input.
pub(crate) const STANDARD_INPUT: &str = "-";

/// Opens one of a job's files again, as the bytes that the reader was fed. A read that fails cancels.
pub(crate) type Open<'a, 'r> = &'a mut dyn FnMut(FileId) -> io::Result<Box<dyn Read + Send + 'r>>;

/// Reads several paths as one job, a step at a time. To cancel it, drop it.
pub(crate) struct Reading {
    reader: Reader,
    waiting: VecDeque<PathBuf>,
    current: Option<Box<dyn Read + Send>>,
    skimming: Skimming,
    formats: Arc<Formats>,
    paths: Vec<PathBuf>,
    piped: Piped,
    complaints: Vec<String>,
    dumps: Dumps,
    /// Counted before unpacking.
    bytes_read: Arc<AtomicU64>,
    bytes_in_all: Option<u64>,
}

/// A job that was read from disk.
pub(crate) struct Log {
    pub job: Job,
    /// By `FileId`. Empty where nothing could be opened.
    pub paths: Vec<PathBuf>,
    /// The paths that could not be read to their end, and why. The job's notices have them too.
    pub complaints: Vec<String>,
    pub piped: Piped,
}

impl Reading {
    /// Lists the files, and opens none yet.
    pub(crate) fn new(paths: &[PathBuf], formats: Arc<Formats>) -> Self {
        let mut complaints = Vec::new();
        let mut files = Vec::new();
        for path in paths {
            match files_at(path) {
                Ok(found) => files.extend(found),
                Err(error) => complaints.push(complaint(path, &error)),
            }
        }
        // A file that is named twice would show each of its failures twice.
        if files.len() > 1 {
            let mut seen = FxHashSet::default();
            files.retain(|it| seen.insert(it.canonicalize().unwrap_or_else(|_| it.clone())));
        }
        Self {
            dumps: Dumps {
                files: text::take_dumps(&mut files),
                ..Dumps::default()
            },
            formats: formats.clone(),
            reader: Reader::new(formats),
            bytes_in_all: files.iter().map(|file| size_of(file)).sum(),
            waiting: files.into(),
            current: None,
            skimming: Skimming::default(),
            paths: Vec::new(),
            piped: Piped::default(),
            complaints,
            bytes_read: Arc::default(),
        }
    }

    pub(crate) fn reader(&mut self) -> &mut Reader {
        &mut self.reader
    }

    /// Tables of accounting that are not among the paths, and the job's number where it is known.
    pub(crate) fn set_accounts(&mut self, accounts: Vec<Arc<Accounts>>, job: Option<JobId>) {
        (self.dumps.accounts, self.dumps.job) = (accounts, job);
    }

    /// Reads a little more. False once there is nothing left.
    pub(crate) fn step(&mut self, sink: &mut dyn Sink) -> bool {
        let Some(input) = &mut self.current else {
            return self.read_small_files(sink) || self.begin_next(sink);
        };
        match self.skimming.feed(&mut self.reader, input, sink) {
            Ok(0) => (self.current, self.skimming) = (None, Skimming::default()),
            Ok(_) => {}
            Err(error) => {
                let path = self.paths.last();
                self.complaints
                    .extend(path.map(|path| complaint(path, &error)));
                self.current = None;
            }
        }
        true
    }

    /// The bytes read so far, and how many there are unless some come through a pipe.
    pub(crate) fn progress(&self) -> (u64, Option<u64>) {
        (self.bytes_read.load(Ordering::Relaxed), self.bytes_in_all)
    }

    /// Whether the same bytes can be read a second time.
    pub(crate) fn is_repeatable(&self) -> bool {
        self.bytes_in_all.is_some()
    }

    /// The result as if the log ended here.
    pub(crate) fn snapshot(&self) -> Job {
        self.reader.snapshot(&mut Discard)
    }

    pub(crate) fn finish(self, sink: &mut dyn Sink) -> Log {
        let (mut paths, mut complaints) = (self.paths, self.complaints);
        let job = dumps::finish(self.reader, self.dumps, &mut paths, &mut complaints, sink);
        Log {
            job,
            paths,
            complaints,
            piped: self.piped,
        }
    }

    /// False unless enough of them come next.
    fn read_small_files(&mut self, sink: &mut dyn Sink) -> bool {
        let next = self.waiting.iter().take(small_files::MOST_AT_ONCE);
        let sizes = next.map_while(|path| size_of(path).filter(|&it| it <= small_files::LARGEST));
        let sizes: Vec<u64> = sizes.collect();
        if sizes.len() < small_files::FEWEST_AT_ONCE {
            return false;
        }
        let paths = self.waiting.drain(..sizes.len()).collect();
        let (formats, mut sizes) = (self.formats.clone(), sizes.into_iter());
        small_files::cut_each(paths, &formats, |(path, cut)| match cut.zip(sizes.next()) {
            Some((cut, size)) => {
                self.reader
                    .read_cut_file(&path.to_string_lossy(), cut, sink);
                self.bytes_read.fetch_add(size, Ordering::Relaxed);
                self.paths.push(path);
            }
            None => {
                self.waiting.push_front(path);
                self.begin_next(sink);
                while self.current.is_some() && self.step(sink) {}
            }
        });
        true
    }

    fn begin_next(&mut self, sink: &mut dyn Sink) -> bool {
        let Some(path) = self.waiting.pop_front() else {
            return false;
        };
        match self.open(&path) {
            Ok(mut input) => {
                if size_of(&path).is_none() {
                    let Some(log) = self.dumps.take_if_table(&path, input) else {
                        return true;
                    };
                    input = self.piped.keep(FileId(self.paths.len() as u32), log);
                }
                self.reader.begin_file(&path.to_string_lossy(), sink);
                self.current = Some(input);
                self.paths.push(path);
            }
            Err(error) => self.complaints.push(complaint(&path, &error)),
        }
        true
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + Send>> {
        let source: Box<dyn Read + Send> = if path == Path::new(STANDARD_INPUT) {
            Box::new(io::stdin())
        } else {
            text::open_as_stored(path)?
        };
        let count = self.bytes_read.clone();
        text::decode(Counted { source, count })
    }
}

impl Log {
    pub(crate) fn open(&self, file: FileId) -> io::Result<Box<dyn Read + Send>> {
        let path = self.paths.get(file.0 as usize);
        text::open(path.ok_or(io::ErrorKind::NotFound)?)
    }
}

/// Hands out the lines of a job that was read before, with the same writers.
///
/// What the files have gained since is left out, and one that is cut short ends where it did before.
pub(crate) fn read_again(
    job: &Job,
    formats: &Arc<Formats>,
    open: Open<'_, '_>,
    sink: &mut dyn Sink,
) -> io::Result<()> {
    let whole = vec![LineNumber::MAX; job.files.len()];
    read_starts_again(job, &whole, formats, open, sink)
}

/// The same for only so many lines of each file. Once one is cut short, writers are not the job's.
pub(super) fn read_starts_again(
    job: &Job,
    lines: &[LineNumber],
    formats: &Arc<Formats>,
    open: Open<'_, '_>,
    sink: &mut dyn Sink,
) -> io::Result<()> {
    let mut reader = Reader::new(formats.clone());
    let mut known = |line: LogicalLine<'_>| {
        if job.owner(line.writer).is_some() {
            sink.line(line);
        }
    };
    for ((index, file), &lines) in (0..).zip(&job.files).zip(lines) {
        if let Some(transcript) = &file.transcript {
            reader.read_transcript(&file.path, transcript, &mut known);
            continue;
        }
        reader.begin_file(&file.path, &mut known);
        if lines == 0 {
            continue;
        }
        let mut input = FirstLines {
            source: open(FileId(index))?,
            left: file.lines.min(lines) as usize,
        };
        while feed_stretch(&mut reader, &mut input, &mut known)? > 0 {}
    }
    reader.finish(&mut known);
    Ok(())
}

fn files_at(path: &Path) -> io::Result<Vec<PathBuf>> {
    if path == Path::new(STANDARD_INPUT) {
        return Ok(vec![path.to_owned()]);
    }
    text::log_files(path)
}

/// `None` for a pipe or a device.
fn size_of(path: &Path) -> Option<u64> {
    text::stored_size(path).filter(|_| path != Path::new(STANDARD_INPUT))
}

fn complaint(path: &Path, error: &io::Error) -> String {
    let cause = text::without_error_number(error);
    format!("cannot read {}: {cause}", path.display())
}

struct Counted {
    source: Box<dyn Read + Send>,
    count: Arc<AtomicU64>,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        self.count.fetch_add(length as u64, Ordering::Relaxed);
        Ok(length)
    }
}

/// Ends after a number of lines. Lines added to one file would shift the next file's writers.
struct FirstLines<R> {
    source: R,
    left: usize,
}

impl<R: Read> Read for FirstLines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.left == 0 {
            return Ok(0);
        }
        let length = match self.source.read(buffer) {
            // The first reading has reported that this archive is damaged here.
            Err(error) if self.left == 1 && error.kind() == io::ErrorKind::InvalidData => 0,
            other => other?,
        };
        let ends = || memchr::memchr_iter(b'\n', &buffer[..length]);
        let count = ends().count();
        let last = (count >= self.left).then(|| ends().nth(self.left - 1));
        self.left = self.left.saturating_sub(count);
        Ok(last.flatten().map_or(length, |end| end + 1))
    }
}
