//! The commands that set a log beside a good run, and many jobs beside each other.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use lsp_types::{Location, Url};
use serde::Serialize;
use tower_lsp::jsonrpc::Result;

use crate::compare::{Jobs, MarkedLog, Run, jobs_view};
use crate::lsp::features::ranks::{OtherRanks, fold_away};
use crate::lsp::key::{Key, LogName};
use crate::lsp::logs::{Analysis, Urgency};
use crate::lsp::page::{Page, line_of};
use crate::lsp::progress::Task;
use crate::lsp::server::Server;
use crate::lsp::view_writing;
use crate::lsp::views::Recipe;
use crate::lsp::workers::{Lane, failed};
use crate::report::read_again;
use crate::view::{Extent, Subject};

#[derive(Serialize)]
pub(super) struct Marks {
    marks: Vec<Mark>,
    #[serde(flatten)]
    rest: OtherRanks,
}

#[derive(Serialize)]
struct Mark {
    line: u32,
    kind: &'static str,
    was: String,
}

/// It blocks.
pub(super) fn beside_good_runs(
    analysis: &Analysis,
    good: &LogName,
    task: &Arc<Task>,
) -> Result<MarkedLog> {
    let (job, formats) = (&analysis.job, &analysis.context.formats);
    task.step("Reading the good run", 0);
    let good =
        Run::read_all(&paths_of(good)?, formats, |_| !task.is_cancelled()).map_err(failed)?;
    let mut open = |file| analysis.open(file, task);
    MarkedLog::of(job, &good, |sink| read_again(job, formats, &mut open, sink)).map_err(failed)
}

/// The new and changed lines of an open log, and the folds that hide the rest.
pub(super) fn marks(page: &Page, marked: &MarkedLog, fold_limit: usize) -> Marks {
    let marks = marked.marks.iter().map(|(&place, mark)| Mark {
        line: line_of(place),
        kind: mark.change.as_str(),
        was: mark.was.clone(),
    });
    let marks: Vec<Mark> = marks.collect();
    let mut kept = vec![false; page.buffer.lines() as usize];
    for mark in &marks {
        if let Some(line) = kept.get_mut(mark.line as usize) {
            *line = true;
        }
    }
    // Lines past the limit on marks are folded too, and they are not as in the good run.
    let what = if marked.unmarked == 0 {
        "as in the good run"
    } else {
        "without a mark"
    };
    Marks {
        marks,
        rest: fold_away(&kept, fold_limit, what),
    }
}

/// Writes the table of jobs. It blocks.
pub(super) fn jobs(server: &Server, named: &LogName, task: &Arc<Task>) -> Result<Url> {
    let paths = paths_of(named)?;
    paths
        .iter()
        .for_each(|path| server.workspace.note_log(path));
    let context = server.workspace.knowledge().context;
    let jobs = Jobs::read(&paths, None, &context, |done, total| {
        task.step("Reading the jobs", total);
        task.advance(done);
        match task.is_cancelled() {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    });
    if task.is_cancelled() {
        return Err(failed("cancelled"));
    }
    if let Some(problem) = jobs.why_none() {
        return Err(failed(problem));
    }
    let table = Recipe::Once("jobs", Arc::new(jobs_view(&jobs, Extent::All)));
    let analysis = Arc::new(Analysis::of_no_log(context));
    Ok(view_writing::write(server, named, &analysis, table, task)?.uri)
}

/// Writes the summary of the job that a row of the table stands for. `None` on any other line.
pub(in crate::lsp) async fn summary_of_row(
    server: &Arc<Server>,
    page: &Page,
    line: u32,
) -> Result<Option<Location>> {
    let Some(Subject::Job(paths)) = page.view_line(line).and_then(|it| it.subject.as_ref()) else {
        return Ok(None);
    };
    let uris = paths.iter().filter_map(|it| Url::from_file_path(it).ok());
    let log: LogName = uris.map(|uri| Key::of(&uri)).collect();
    let title = format!("Reading {}", log.first().map(Key::name).unwrap_or_default());
    let running = server.tasks.start(&server.editor, title, None);
    let analysis = server.analysis(&log, Urgency::Now, &running.task).await?;
    let (shared, task) = (server.clone(), running.task.clone());
    let write = move || view_writing::write(&shared, &log, &analysis, Recipe::Summary, &task);
    server.workers.run(Lane::Long, write).await?.map(Some)
}

fn paths_of(named: &LogName) -> Result<Vec<PathBuf>> {
    let path_of = |key: &Key| match key.path() {
        // Opening a pipe would never return.
        Some(path) if crate::text::on_disk(path).is_file() || path.is_dir() => Ok(path.to_owned()),
        _ => Err(failed(format!(
            "cannot read {key}: it is not a file or a folder"
        ))),
    };
    named.iter().map(path_of).collect()
}
