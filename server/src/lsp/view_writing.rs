//! Writes views, and rewrites them when their logs change.

use std::sync::Arc;
use std::time::Instant;

use lsp_types::notification::Notification;
use lsp_types::{Location, TextDocumentIdentifier, Url};
use tower_lsp::jsonrpc::Result;

use super::key::{Key, LogName};
use super::logs::{Analysis, Origin, Urgency};
use super::places::{LogPlaces, start_of};
use super::progress::Task;
use super::server::Server;
use super::views::{Followed, Recipe};
use super::workers::{Lane, failed};
use crate::text::Place;
use crate::threads::locked;

/// Whatever follows a log rests this many times as long as it has just worked.
pub(super) const REST: u32 = 4;

enum ViewChanged {}

impl Notification for ViewChanged {
    type Params = TextDocumentIdentifier;
    const METHOD: &'static str = "ranklens/viewChanged";
}

/// Writes a view, and returns the line on which to open it. It blocks.
pub(super) fn write(
    server: &Server,
    log: &LogName,
    analysis: &Arc<Analysis>,
    recipe: Recipe,
    task: &Arc<Task>,
) -> Result<Location> {
    let (rendition, focus) = recipe
        .render(&server.workspace, &server.editor, analysis, task)
        .map_err(failed)?;
    let stored = server.views.store(log, recipe, rendition);
    let (uri, replaced) =
        stored.map_err(|error| failed(format!("cannot write a view: {error}")))?;
    if replaced {
        announce(server, uri.clone());
    }
    Ok(start_of(uri, focus))
}

/// A place in the log, or in an excerpt where the editor cannot show the log as it is. It blocks.
pub(super) fn reach(
    server: &Server,
    log: &LogName,
    analysis: &Arc<Analysis>,
    place: Place,
    task: &Arc<Task>,
) -> Result<Location> {
    // The file's line numbers are wrong for a copy that is behind it and will not be reloaded.
    let stays_behind = |key: &Key| {
        let copy = locked(&server.documents).get(key);
        copy.zip(key.path()).is_some_and(|(copy, path)| {
            copy.lag.is_behind(&copy.buffer, path)
                && (copy.lag.has_edits() || !server.editor.options.notifications)
        })
    };
    let is_stale =
        matches!((&analysis.origin, &log[..]), (Origin::Disk(_), [key]) if stays_behind(key));
    let location = LogPlaces::new(&server.editor, analysis).locate(place);
    match location.filter(|_| !is_stale) {
        Some(location) => Ok(location),
        None => write(server, log, analysis, Recipe::Excerpt(place), task),
    }
}

/// Where to run [`reach`], which for a log in the editor must not queue behind long readings.
pub(super) fn lane_to_reach(analysis: &Analysis) -> Lane {
    match analysis.origin {
        Origin::Editor { .. } => Lane::Quick,
        Origin::Disk(_) => Lane::Long,
    }
}

/// Starts to rewrite the views whose log, sources or known issues have changed.
pub(super) fn follow_logs(server: &Arc<Server>) {
    for view in server.views.take_due() {
        let server = server.clone();
        tokio::spawn(async move {
            let (path, started) = (view.path.clone(), Instant::now());
            // A log that is missing in mid-rotation leaves its view as it was.
            if let Err(error) = follow(&server, view).await {
                tracing::debug!("{} is not up to date: {error}", path.display());
            }
            server.views.rest(&path, started.elapsed() * REST);
        });
    }
}

async fn follow(server: &Arc<Server>, view: Followed) -> Result<()> {
    let is_reopening = |key| locked(&server.documents).was_just_closed(key);
    if view.log.iter().any(is_reopening) {
        return Ok(());
    }
    let task = Arc::new(Task::unseen());
    let analysis = server.analysis(&view.log, Urgency::Soon, &task).await?;
    let shared = server.clone();
    let rewrite = move || {
        if view.latest.is_current(&shared.workspace, &analysis) {
            return Ok(());
        }
        let (rendition, _) =
            view.recipe
                .render(&shared.workspace, &shared.editor, &analysis, &task)?;
        if let Some(uri) = shared.views.update(&view.path, rendition)? {
            announce(&shared, uri);
        }
        anyhow::Ok(())
    };
    let outcome = server.workers.run(Lane::Following, rewrite).await?;
    outcome.map_err(failed)
}

fn announce(server: &Server, uri: Url) {
    let view = TextDocumentIdentifier::new(uri);
    server.editor.announce::<ViewChanged>(view);
}
