//! Logs that are read from disk, because the editor has not opened them, cannot, or is behind.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context as _, bail};

use super::analysis::{Analysis, Origin};
use super::tail::Tail;
use super::writers::Writers;
use crate::format::Formats;
use crate::lsp::progress::Task;
use crate::lsp::stamp::LogStamp;
use crate::model::Job;
use crate::report::{Context, Reading};
use crate::text::{self, DumpKind, dump_kind};
use crate::writer::Discard;

const SAMPLE: u64 = 4096;
/// Keeps the watch on a big folder under 1% of a core, and spares the file system's servers.
const REST_PER_FILE: Duration = Duration::from_micros(500);

#[derive(Clone, Copy, PartialEq)]
pub(in crate::lsp) enum Urgency {
    /// A user has asked.
    Now,
    /// The last reading will do if the disk was looked at a moment ago.
    Soon,
}

/// Files and folders that read as one job, and the last reading of them.
#[derive(Default)]
pub(in crate::lsp) struct DiskLog {
    last: Option<Last>,
    tail: Option<Tail>,
}

struct Last {
    stamps: Stamps,
    looked: Instant,
    analysis: Arc<Analysis>,
}

struct Stamps {
    /// Of the paths that name the job.
    named: Vec<LogStamp>,
    /// While these stay the same, no file has come or gone.
    folders: Vec<LogStamp>,
    files: Vec<LogStamp>,
}

impl DiskLog {
    /// Reads only what has changed, where it can.
    pub(in crate::lsp) fn read(
        &mut self,
        paths: &[PathBuf],
        context: Arc<Context>,
        urgency: Urgency,
        task: &Arc<Task>,
    ) -> anyhow::Result<Arc<Analysis>> {
        let is_checked = !self.tail.as_ref().is_some_and(Tail::is_check_due);
        let mut last = (self.last.as_mut())
            .filter(|last| is_checked && Arc::ptr_eq(&last.analysis.context, &context));
        if let Some(last) = &mut last {
            if urgency == Urgency::Soon && last.looked.elapsed() < last.stamps.rest() {
                return Ok(last.analysis.clone());
            }
            last.looked = Instant::now();
            if last.stamps.are_current() {
                return Ok(last.analysis.clone());
            }
        }
        let stamps = Stamps::of(paths)?;
        // A checkpoint changes the folder, but no log.
        if let Some(last) = last.filter(|last| last.stamps.files == stamps.files) {
            last.stamps = stamps;
            return Ok(last.analysis.clone());
        }
        let (job, files) = match &stamps.files[..] {
            [LogStamp { file, .. }]
                if dump_kind(&file.path).is_none() && is_stored_as_text(&file.path) =>
            {
                let job = Tail::follow(&mut self.tail, &file.path, &context.formats, task);
                let job = job.with_context(|| cannot_read(&file.path))?;
                (job, vec![file.path.clone()])
            }
            _ => {
                self.tail = None;
                read_whole(paths, &context.formats, task)?
            }
        };
        let analysis = Analysis::new(job, context, Origin::Disk(files), Writers::default());
        let last = self.last.insert(Last {
            stamps,
            looked: Instant::now(),
            analysis: Arc::new(analysis),
        });
        Ok(last.analysis.clone())
    }
}

impl Stamps {
    /// Each is taken before what it guards is read, so that a change in between shows next time.
    fn of(paths: &[PathBuf]) -> anyhow::Result<Self> {
        let (mut named, mut folders, mut files) = (Vec::new(), Vec::new(), Vec::new());
        for path in paths {
            let stamp = LogStamp::uncached(text::on_disk(path));
            named.push(stamp.with_context(|| cannot_read(path))?);
            folders.extend(text::log_folders(path).flat_map(|it| LogStamp::of(&it)));
            let logs = text::log_files(path).with_context(|| cannot_read(path))?;
            let mut logs: Vec<&Path> = logs.iter().map(|it| text::on_disk(it)).collect();
            logs.dedup();
            files.extend(logs.into_iter().flat_map(LogStamp::of));
        }
        Ok(Self {
            named,
            folders,
            files,
        })
    }

    fn are_current(&self) -> bool {
        let holds = |old: &LogStamp, stamp: fn(&Path) -> io::Result<LogStamp>| {
            stamp(&old.file.path).is_ok_and(|new| new == *old)
        };
        let mut inside = self.folders.iter().chain(&self.files);
        self.named.iter().all(|it| holds(it, LogStamp::uncached))
            && inside.all(|it| holds(it, LogStamp::of))
    }

    fn rest(&self) -> Duration {
        REST_PER_FILE * (self.folders.len() + self.files.len()) as u32
    }
}

/// Whether the lines that are read are the file's own. Of the dumps, only accounting's are.
pub(in crate::lsp) fn is_plain_text(path: &Path) -> bool {
    matches!(dump_kind(path), None | Some(DumpKind::Accounting)) && is_stored_as_text(path)
}

/// Whether a file needs no unpacking or decoding.
fn is_stored_as_text(path: &Path) -> bool {
    let compare = || -> io::Result<bool> {
        let (mut raw, mut decoded) = (Vec::new(), Vec::new());
        File::open(path)?.take(SAMPLE).read_to_end(&mut raw)?;
        text::decode(io::Cursor::new(raw.clone()))?
            .take(2 * SAMPLE)
            .read_to_end(&mut decoded)?;
        Ok(raw == decoded)
    };
    compare().unwrap_or(false)
}

fn read_whole(
    paths: &[PathBuf],
    formats: &Arc<Formats>,
    task: &Task,
) -> anyhow::Result<(Job, Vec<PathBuf>)> {
    let mut reading = Reading::new(paths, formats.clone());
    let (mut done, total) = reading.progress();
    task.step("Looking for failures", total.unwrap_or(0));
    while reading.step(&mut Discard) {
        if task.is_cancelled() {
            bail!("cancelled");
        }
        let before = std::mem::replace(&mut done, reading.progress().0);
        task.advance(done - before);
    }
    let log = reading.finish(&mut Discard);
    if log.paths.is_empty() {
        bail!(log.complaints.join("; "));
    }
    Ok((log.job, log.paths))
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}
