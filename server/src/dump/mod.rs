//! Files that are not logs: cores, dumps of PyTorch's flight recorder, and Slurm's accounting.
//!
//! Each is transcribed to a few lines, which the forms of `grammars/formats/dumps.toml` read. So its
//! events, stacks and positions arise like any others, and `show` can print what it says.

mod accounting;
mod core;
mod fuzz;
mod logs;
mod recorder;

use std::fmt::Display;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use self::core::jobs_of_core;
pub(crate) use accounting::Accounts;
pub use fuzz::{fuzz_accounting, fuzz_core, fuzz_recorder};
pub(crate) use logs::job_named_by;

use crate::format::Formats;
use crate::model::{Job, Transcript};
use crate::text::{DumpKind, JobId, Place, without_error_number};
use logs::Logs;

/// What a job left besides its logs.
#[derive(Default)]
pub(crate) struct Dumps {
    pub files: Vec<(DumpKind, PathBuf)>,
    /// The tables that came through pipes.
    pub piped: Accounts,
    /// Tables that were read before, since they serve many jobs.
    pub accounts: Vec<Arc<Accounts>>,
    /// Its number, where the caller knows it.
    pub job: Option<JobId>,
}

#[derive(Default)]
pub(crate) struct Transcripts {
    pub files: Vec<(PathBuf, Transcript)>,
    /// What was not read and why.
    pub notices: Vec<String>,
    pub advice: Vec<String>,
    pub exit_status: Option<i64>,
}

impl Dumps {
    pub(crate) fn is_empty(&self) -> bool {
        self.files.is_empty() && self.accounts.is_empty() && self.piped.is_empty()
    }

    /// Reads a pipe that carries the output of `sacct`, and gives any other back whole.
    pub(crate) fn take_if_table(
        &mut self,
        path: &Path,
        mut pipe: Box<dyn Read + Send>,
    ) -> Option<Box<dyn Read + Send>> {
        let head = DumpKind::head(&mut pipe);
        let is_table = DumpKind::of_head(&head) == Some(DumpKind::Accounting);
        let whole = Box::new(Cursor::new(head).chain(pipe));
        if !is_table {
            return Some(whole);
        }
        self.piped.add_input(path, Ok(whole));
        None
    }

    /// `job` is what its `logs` show by themselves. It blocks while debuggers run.
    pub(crate) fn transcribe(self, job: &Job, logs: &[PathBuf], formats: &Formats) -> Transcripts {
        let of_kind = |kind| {
            let files = self.files.iter().filter(|file| file.0 == kind);
            Vec::from_iter(files.map(|file| file.1.clone()))
        };
        let logs = Logs::new(job, logs, self.job);
        let mut all = Transcripts::default();
        core::transcribe(&of_kind(DumpKind::Core), &logs, &mut all);
        recorder::transcribe(&of_kind(DumpKind::Recorder), &logs, formats, &mut all);
        let own = self.piped.with_files(&of_kind(DumpKind::Accounting));
        accounting::transcribe(&own, &self.accounts, &logs, &mut all);
        all
    }
}

impl Transcripts {
    fn add(&mut self, path: &Path, text: String, launch: Option<Place>) {
        let text = text.into();
        (self.files).push((path.to_owned(), Transcript { text, launch }));
    }

    fn leave_out(&mut self, path: &Path, why: impl Display) {
        self.notices.push(left_out(path, why));
    }
}

fn left_out(path: &Path, why: impl Display) -> String {
    let why = without_error_number(why);
    format!("{} is left out: {}.", path.display(), one_line(&why))
}

/// A name from a dump must not begin a line of its transcript.
fn one_line(text: &str) -> String {
    const LONGEST: usize = 1000;
    let plain = |it: char| if it.is_control() { ' ' } else { it };
    text.chars().take(LONGEST).map(plain).collect()
}
