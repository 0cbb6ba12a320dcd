//! The commands that add known issues.

use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;

use lsp_types::{MessageType, Url};
use tower_lsp::jsonrpc::Result;

use crate::issues::{Progress, Saved, SyncRequest};
use crate::lsp::logs::Analysis;
use crate::lsp::progress::Task;
use crate::lsp::server::Server;
use crate::lsp::workers::failed;
use crate::model::Failure;
use crate::report::read_again;
use crate::text::Place;
use crate::view::who;
use crate::writer::LogicalLine;

/// A note is reviewed by people, and its innermost frames are what matches.
const MOST_LINES: usize = 200;
const MATCHES_NOTHING: &str = "The note does not match this failure, because nothing in its output \
    tells it from others. Add the output that does, or a `pattern`.";

/// Returns the note on a group, which it writes if there is none.
pub(super) fn save(
    server: &Server,
    analysis: &Analysis,
    group: usize,
    task: &Arc<Task>,
) -> Result<Url> {
    let output = output_of(analysis, group, task).map_err(failed)?;
    let report = server.report(analysis);
    let symbols = |stack, frame| report.symbols(stack, frame);
    let issues = &report.context.issues;
    let shown = &report.job.groups[group];
    let title = format!("{} · {}", shown.reason, who(&report.job, shown));
    let title = title.trim_end_matches([' ', '·']);
    let saved = issues.save_note(
        &report.job,
        group,
        &symbols,
        report.excerpt(),
        (title, &output),
    );
    let Saved { path, matches } = saved.map_err(failed)?;
    if !matches {
        server.editor.say(MessageType::WARNING, MATCHES_NOTHING);
    }
    Url::from_file_path(&path).map_err(|()| failed(format!("cannot show {}", path.display())))
}

/// The mended lines of the failure or stack that a group shows, without those of other ranks.
fn output_of(analysis: &Analysis, group: usize, task: &Arc<Task>) -> io::Result<String> {
    let (job, group) = (&analysis.job, &analysis.job.groups[group]);
    // Of the processes that failed alike, the one with the fullest stack tells most.
    let stack = group.stacks.first().map(|&it| &job.stacks[it]);
    let failure = stack
        .and_then(|it| it.failure)
        .or(group.failures.first().copied());
    let failure = failure.map(|it| &job.failures[it]);
    let (owner, spans) = match (failure, stack) {
        (Some(failure), _) => (&failure.owner, &failure.spans),
        (None, Some(stack)) => (&stack.owner, &stack.spans),
        (None, None) => return Ok(String::new()),
    };
    // Before a bare abort, the program's last words are all that tells the bug.
    let is_bare = |failure: &&Failure| failure.messages.iter().all(|message| message.generic);
    let last_lines = failure
        .filter(is_bare)
        .into_iter()
        .flat_map(|it| &it.last_lines);
    let mut lines: Vec<_> = last_lines.map(|it| (it.place, it.text.clone())).collect();
    let mut take = |line: LogicalLine<'_>| {
        let Some(piece) = line.pieces.first() else {
            return;
        };
        let place = Place {
            file: line.file,
            line: piece.line,
        };
        // A line that two ranks tore lies in the spans of both.
        let rank = job.owner(line.writer).and_then(|writer| writer.rank);
        let is_another = rank
            .zip(owner.rank)
            .is_some_and(|(writer, own)| writer != own);
        let span = spans.partition_point(|span| (span.file, span.last) < (place.file, place.line));
        if !is_another && spans.get(span).is_some_and(|span| span.contains(place)) {
            lines.push((place, String::from_utf8_lossy(line.text).into_owned()));
        }
    };
    let mut open = |file| analysis.open(file, task);
    read_again(job, &analysis.context.formats, &mut open, &mut take)?;
    lines.sort_by_key(|&(place, _)| place);
    Ok(lines
        .into_iter()
        .take(MOST_LINES)
        .map(|(_, text)| text + "\n")
        .collect())
}

/// Shows a tracker's progress as the task's, and stops when that is cancelled.
pub(super) fn progress_of(task: &Task) -> impl FnMut(&Progress) -> ControlFlow<()> {
    |progress| {
        task.step(&format!("{}: {}", progress.tracker, progress.message), 100);
        task.advance(progress.percent.into());
        match task.is_cancelled() {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    }
}

/// Tells the user how it went, and returns the same words.
pub(super) fn sync(server: &Server, trackers: Vec<String>, task: &Task) -> Result<String> {
    let request = SyncRequest {
        trackers,
        ..SyncRequest::default()
    };
    let issues = &server.workspace.context().issues;
    let synced = issues
        .sync(&request, &mut progress_of(task))
        .map_err(failed)?;
    let sentences = synced.iter().map(|it| {
        let (Ok(outcome) | Err(outcome)) = &it.outcome;
        outcome.as_str()
    });
    let message = sentences.collect::<Vec<_>>().join("\n");
    if synced.iter().any(|it| it.outcome.is_err()) {
        return Err(failed(message));
    }
    server.editor.say(MessageType::INFO, &message);
    Ok(message)
}
