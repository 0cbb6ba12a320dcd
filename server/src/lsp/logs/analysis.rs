//! One reading of a log, and what is derived from it on demand.

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use lsp_types::{FoldingRange, Url};
use rustc_hash::FxHashMap;

use super::subjects::Subjects;
use super::writers::Writers;
use crate::lsp::buffer::Buffer;
use crate::lsp::progress::Task;
use crate::lsp::workspace::Knowledge;
use crate::model::{self, Failure, Job};
use crate::report::{Context, Report};
use crate::text::{self, FileId, LineNumber, Place};
use crate::threads::locked;
use crate::view::Subject;

pub(in crate::lsp) struct Analysis {
    pub job: Arc<Job>,
    /// The one whose formats read the log.
    pub context: Arc<Context>,
    pub origin: Origin,
    pub writers: Writers,
    /// How the editor sees each file on disk that was asked about, if it can open it at all.
    pub openable: Mutex<FxHashMap<FileId, Option<OpenableFile>>>,
    pub folds: OnceLock<Vec<FoldingRange>>,
    subjects: OnceLock<Subjects>,
    report: Mutex<Option<(Knowledge, Arc<Report>)>>,
}

pub(in crate::lsp) enum Origin {
    Editor {
        uri: Url,
        buffer: Buffer,
    },
    /// By `FileId`. Nothing is kept for each line, so there are no writers.
    Disk(Vec<PathBuf>),
}

pub(in crate::lsp) struct OpenableFile {
    pub uri: Url,
    /// For each line break that only the editor sees, the first line of ours that it moves down.
    pub extra_breaks: Vec<LineNumber>,
}

impl Analysis {
    pub(super) fn new(job: Job, context: Arc<Context>, origin: Origin, writers: Writers) -> Self {
        Self {
            job: Arc::new(job),
            context,
            origin,
            writers,
            openable: Mutex::default(),
            subjects: OnceLock::new(),
            folds: OnceLock::new(),
            report: Mutex::default(),
        }
    }

    /// For a view that shows no single log.
    pub(in crate::lsp) fn of_no_log(context: Arc<Context>) -> Self {
        Self::new(
            Job::default(),
            context,
            Origin::Disk(Vec::new()),
            Writers::default(),
        )
    }

    /// False where nothing shows that the log is a job's. The server then says nothing unasked.
    pub(in crate::lsp) fn is_of_interest(&self) -> bool {
        let job = &self.job;
        !(job.failures.iter()).all(is_logged_error)
            || !job.stacks.is_empty()
            || job.launches.iter().any(|launch| !launch.ranks.is_empty())
    }

    /// What a line shows: frames, then positions, stacks and failures. A torn line can show several.
    pub(in crate::lsp) fn subjects(&self, place: Place) -> Vec<Subject> {
        let subjects = self.subjects.get_or_init(|| Subjects::new(&self.job));
        subjects.at(&self.job, place)
    }

    /// The same report, with what it has looked up, for as long as the knowledge is the same.
    pub(in crate::lsp) fn report(&self, knowledge: Knowledge) -> Arc<Report> {
        let mut kept = locked(&self.report);
        if let Some((_, report)) = kept.as_ref().filter(|(known, _)| *known == knowledge) {
            return report.clone();
        }
        let mut report = Report::new(self.job.clone(), knowledge.context.clone());
        if let Origin::Editor { buffer, .. } = &self.origin {
            let buffer = buffer.clone();
            report = report.with_text(move |_| Some(Box::new(buffer.reader())));
        }
        let report = Arc::new(report);
        *kept = Some((knowledge, report.clone()));
        report
    }

    /// The bytes that were read, again, as a step of `task`.
    pub(in crate::lsp) fn open(
        &self,
        file: FileId,
        task: &Arc<Task>,
    ) -> io::Result<Box<dyn Read + Send>> {
        match &self.origin {
            Origin::Editor { buffer, .. } => {
                task.step("Gathering lines", buffer.len() as u64);
                Ok(Box::new(task.meter(buffer.reader())))
            }
            Origin::Disk(paths) => {
                let path = paths.get(file.0 as usize).ok_or(io::ErrorKind::NotFound)?;
                let source = text::open_as_stored(path)?;
                task.step("Gathering lines", text::stored_size(path).unwrap_or(0));
                Ok(text::decode(task.meter(source))?)
            }
        }
    }
}

/// Every service logs lines like `12:01 ERROR no such user`, so one is no sign of a job.
fn is_logged_error(failure: &Failure) -> bool {
    let (Some(message), model::Origin::Guess) = (failure.messages.first(), failure.origin) else {
        return false;
    };
    let is_stamped = failure.time.is_some() || message.text.starts_with(char::is_numeric);
    let stands_alone = failure.messages.iter().all(|it| it.form == message.form);
    is_stamped && stands_alone && message.text.contains("ERROR")
}
