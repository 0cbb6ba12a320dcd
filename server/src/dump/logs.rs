//! What a job's logs say of the run, to tell its dumps from those that another left behind.

use std::cell::OnceCell;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use regex::bytes::Regex;

use crate::model::{Job, Outcome};
use crate::text::{self, JobId, Place};

const MOST_SEARCHED: usize = 16;
/// A job's number stands within so many bytes of a log's start or end.
const SEARCHED_BYTES: u64 = 64 << 10;
/// A file server's clock is not the nodes', and copying a folder takes a while.
const LEEWAY: Duration = Duration::from_secs(600);

/// A program's own `job id` may count anything, so it needs the length of a scheduler's.
static JOB_NUMBER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let slurms = r"\*\*\* (?:JOB|STEP) |StepId=|srun: job |job allocation |SLURM_JOB_?ID[ =:]{1,4}";
    let users = r"\b(?i:(?:slurm )?job[ _]?id|slurm job)[ =:]{1,4}";
    let number = r"(?:_[0-9]+)?";
    Regex::new(&format!(
        r"(?-u)(?:{slurms})([0-9]+{number})\b|{users}([0-9]{{4,}}{number})\b"
    ))
    .ok()
});

pub(super) struct Logs<'a> {
    pub job: &'a Job,
    pub paths: &'a [PathBuf],
    id: OnceCell<Option<JobId>>,
    /// When the first log was created, where the file system knows.
    begun: Option<SystemTime>,
    written: Option<SystemTime>,
}

impl<'a> Logs<'a> {
    pub(super) fn new(job: &'a Job, paths: &'a [PathBuf], id: Option<JobId>) -> Self {
        let files = Vec::from_iter(paths.iter().filter_map(|path| path.metadata().ok()));
        // A copy that keeps its times is created after its last write.
        let begun = files.iter().map(|file| {
            let created = file.created().ok()?;
            (created <= file.modified().ok()?).then_some(created)
        });
        Self {
            job,
            paths,
            id: id.map_or_else(OnceCell::new, |id| Some(id).into()),
            begun: begun.min().flatten(),
            written: files.iter().filter_map(|it| it.modified().ok()).max(),
        }
    }

    pub(super) fn id(&self) -> Option<&JobId> {
        self.id.get_or_init(|| job_named_by(self.paths)).as_ref()
    }

    /// Where the launch begins with which the logs end.
    pub(super) fn last_launch(&self) -> Option<Place> {
        self.job.launches.iter().map(|launch| launch.start).max()
    }

    /// Why a dump that was written then is from an earlier run, if it is.
    pub(super) fn outdates(&self, written: SystemTime) -> Option<&'static str> {
        let is_fine = self.job.outcome == Outcome::Finished && self.job.failures.is_empty();
        let early = self.begun.and_then(|it| it.duration_since(written).ok());
        if is_fine && self.written.is_some_and(|end| written < end) {
            Some("the job finished after it was written")
        } else {
            (early > Some(LEEWAY)).then_some("it is older than the log, so from an earlier run")
        }
    }
}

/// The job's number, from the names of its logs or else from their text.
pub(crate) fn job_named_by(logs: &[PathBuf]) -> Option<JobId> {
    let in_name = |log: &PathBuf| JobId::of(text::unpacked_name(log.file_name()?.to_str()?));
    let mut files = logs
        .iter()
        .filter(|log| text::stored_size(log).is_some())
        .take(MOST_SEARCHED);
    (logs.iter().find_map(in_name)).or_else(|| files.find_map(|log| job_in_text(log)))
}

fn job_in_text(log: &Path) -> Option<JobId> {
    let search = |input: &mut dyn Read| {
        let mut text = Vec::new();
        input.take(SEARCHED_BYTES).read_to_end(&mut text).ok();
        let found = JOB_NUMBER.as_ref()?.captures(&text)?;
        JobId::parse(str::from_utf8(found.get(1).or(found.get(2))?.as_bytes()).ok()?)
    };
    search(&mut text::open(log).ok()?).or_else(|| {
        let mut file = File::open(log).ok()?;
        let length = file.metadata().ok()?.len();
        (file.seek(SeekFrom::Start(length.saturating_sub(SEARCHED_BYTES)))).ok()?;
        search(&mut file)
    })
}
