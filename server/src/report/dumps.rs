//! Hands the reader a job's dumps, once it has had the logs.

use std::path::PathBuf;

use crate::dump::Dumps;
use crate::job::Reader;
use crate::model::Job;
use crate::writer::{Discard, Sink};

/// `paths` and `complaints` are those of the logs, and gain those of the dumps.
pub(super) fn finish(
    mut reader: Reader,
    dumps: Dumps,
    paths: &mut Vec<PathBuf>,
    complaints: &mut Vec<String>,
    sink: &mut dyn Sink,
) -> Job {
    let (mut notices, mut advice) = (Vec::new(), Vec::new());
    if !dumps.is_empty() {
        let of_logs = reader.snapshot(&mut Discard);
        let transcripts = dumps.transcribe(&of_logs, paths, reader.formats());
        if let Some(status) = of_logs.ending.exit_status.or(transcripts.exit_status) {
            reader.set_exit_status(status);
        }
        for (path, transcript) in transcripts.files {
            reader.read_transcript(&path.to_string_lossy(), &transcript, sink);
            paths.push(path);
        }
        (notices, advice) = (transcripts.notices, transcripts.advice);
    }
    if paths.is_empty() {
        complaints.append(&mut notices);
    }
    let mut job = reader.finish(sink);
    (job.notices).extend(complaints.iter().cloned().chain(notices));
    job.advice.splice(..0, advice);
    job
}
