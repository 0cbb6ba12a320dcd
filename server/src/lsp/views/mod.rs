//! Views as private files: writing them, serving them and keeping them up to date.

mod folder;
mod recipe;
mod store;

use std::sync::Arc;
use std::time::Instant;

use lsp_types::notification::Notification;
use lsp_types::{Location, TextDocumentIdentifier, Url};
use tower_lsp::jsonrpc::Result;

pub(super) use folder::{is_view, remove_abandoned};
pub(super) use recipe::Recipe;
pub(super) use store::Views;

use super::locked;
use super::logs::{Analysis, Origin, Urgency};
use super::places::{LogPlaces, start_of};
use super::progress::Task;
use super::session::{LogName, Session};
use super::workers::{Lane, failed};
use crate::text::Place;
use store::Followed;

/// Whatever follows a log rests this many times as long as it has just worked.
pub(super) const REST: u32 = 4;

enum ViewChanged {}

impl Notification for ViewChanged {
    type Params = TextDocumentIdentifier;
    const METHOD: &'static str = "ranklens/viewChanged";
}

/// Writes a view, and returns the line on which to open it. It blocks.
pub(super) fn write(
    session: &Session,
    log: &LogName,
    analysis: &Arc<Analysis>,
    recipe: Recipe,
    task: &Arc<Task>,
) -> Result<Location> {
    let (rendition, focus) = recipe.render(session, analysis, task).map_err(failed)?;
    let stored = session.views.store(log, recipe, rendition);
    let (uri, replaced) =
        stored.map_err(|error| failed(format!("cannot write a view: {error}")))?;
    if replaced {
        announce(session, uri.clone());
    }
    Ok(start_of(uri, focus))
}

/// A place in the log, or in an excerpt where the editor cannot open the log. It blocks.
pub(super) fn reach(
    session: &Session,
    log: &LogName,
    analysis: &Arc<Analysis>,
    place: Place,
    task: &Arc<Task>,
) -> Result<Location> {
    match LogPlaces::new(&session.editor, analysis).locate(place) {
        Some(location) => Ok(location),
        None => write(session, log, analysis, Recipe::Excerpt(place), task),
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
pub(super) fn follow_logs(session: &Arc<Session>) {
    for view in session.views.take_due() {
        let session = session.clone();
        tokio::spawn(async move {
            let (path, started) = (view.path.clone(), Instant::now());
            // A log that is missing in mid-rotation leaves its view as it was.
            if let Err(error) = follow(&session, view).await {
                tracing::debug!("{} is not up to date: {error}", path.display());
            }
            session.views.rest(&path, started.elapsed() * REST);
        });
    }
}

async fn follow(session: &Arc<Session>, view: Followed) -> Result<()> {
    let is_reopening = |key| locked(&session.documents).was_just_closed(key);
    if view.log.iter().any(is_reopening) {
        return Ok(());
    }
    let task = Arc::new(Task::unseen());
    let analysis = session.analysis(&view.log, Urgency::Soon, &task).await?;
    let shared = session.clone();
    let rewrite = move || {
        if view.latest.is_current(&shared, &analysis) {
            return Ok(());
        }
        let (rendition, _) = view.recipe.render(&shared, &analysis, &task)?;
        if let Some(uri) = shared.views.update(&view.path, rendition)? {
            announce(&shared, uri);
        }
        anyhow::Ok(())
    };
    let outcome = session.workers.run(Lane::Following, rewrite).await?;
    outcome.map_err(failed)
}

fn announce(session: &Session, uri: Url) {
    let view = TextDocumentIdentifier::new(uri);
    session.editor.announce::<ViewChanged>(view);
}
