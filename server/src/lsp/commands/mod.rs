//! `workspace/executeCommand`.

mod arguments;
mod compare;
mod known;
mod search;

use std::sync::Arc;

use lsp_types::{ExecuteCommandParams, Location, MessageType, Position, Url};
use serde_json::{Value, json};
use tower_lsp::jsonrpc::{Error, Result};

use arguments::Arguments;
pub(super) use arguments::{NAMES, Name};
pub(super) use compare::summary_of_row;

use super::documents::Key;
use super::features::navigation::{self, Direction};
use super::features::ranks;
use super::features::status::{Status, headline, leading_group};
use super::locked;
use super::logs::{Analysis, Origin, Urgency};
use super::page::Page;
use super::places::{LogPlaces, in_source};
use super::progress::Task;
use super::session::{LogName, Session};
use super::views::{self, Recipe};
use super::workers::{Lane, failed};
use crate::compare::MarkedLog;
use crate::text::Place;
use crate::view::{self, Subject};

/// A command on a log, with all that it needs to run on a worker.
struct Call {
    session: Arc<Session>,
    arguments: Arguments,
    task: Arc<Task>,
    /// The first document that the arguments name.
    uri: Url,
    log: LogName,
    analysis: Arc<Analysis>,
    /// For a command that takes a position, the open log or the view that it refers to.
    page: Option<Page>,
}

pub(super) async fn execute(
    session: &Arc<Session>,
    request: ExecuteCommandParams,
) -> Result<Value> {
    let (name, arguments) = (Name::parse(&request.command)?, Arguments(request.arguments));
    let token = request.work_done_progress_params.work_done_token;
    let start = |title| session.tasks.start(&session.editor, title, token);
    let (running, outcome);
    if name == Name::SyncIssues {
        let trackers = arguments.trackers()?;
        running = start("Syncing known issues".to_owned());
        let (shared, task) = (session.clone(), running.task.clone());
        let sync = move || Ok(json!({"message": known::sync(&shared, trackers, &task)?}));
        outcome = session.workers.run(Lane::Long, sync).await?;
    } else if name == Name::Jobs {
        let named = session.log_named(&arguments.documents()?);
        running = start(format!("Reading {}", named[0].name()));
        let (shared, task) = (session.clone(), running.task.clone());
        let write = move || compare::jobs(&shared, &named, &task);
        let written = session.workers.run(Lane::Long, write).await?;
        let shown = written.inspect(|uri| session.editor.show(uri.clone(), None));
        outcome = shown.map(|uri| json!({"uri": uri}));
    } else {
        let uris = arguments.documents()?;
        let log = session.log_named(&uris);
        running = start(format!("Reading {}", log[0].name()));
        outcome = match call_on(session, name, arguments, (&uris[0], log), &running.task).await {
            Ok(call) if name == Name::SearchIssues => {
                let plan = session.workers.run(Lane::Long, || search::Plan::of(call));
                let plan = plan.await??;
                // No progress shows while the user is asked.
                drop(running);
                return plan.ask_and_send().await;
            }
            Ok(call) => call.run_on_worker(name).await,
            Err(error) => Err(error),
        };
    }
    match outcome {
        Err(_) if running.task.is_cancelled() => Err(Error::request_cancelled()),
        outcome => outcome,
    }
}

async fn call_on(
    session: &Arc<Session>,
    name: Name,
    arguments: Arguments,
    (uri, log): (&Url, LogName),
    task: &Arc<Task>,
) -> Result<Call> {
    if name == Name::ByRank {
        // A mistake in the set should not cost the reading of a big log.
        arguments.ranks()?;
    }
    if let Some(view) = log.iter().find(|it| it.path().is_some_and(views::is_view)) {
        let name = view.name();
        return Err(failed(format!(
            "{name} is the view of a server that has exited"
        )));
    }
    let page = match name {
        Name::Summary | Name::ByRank | Name::DraftReport => None,
        Name::FirstCause | Name::Status | Name::Ranks | Name::Compare => None,
        _ => session.page(uri).await?,
    };
    let analysis = match &page {
        Some(page) => page.analysis.clone(),
        None => session.analysis(&log, Urgency::Now, task).await?,
    };
    Ok(Call {
        session: session.clone(),
        arguments,
        task: task.clone(),
        uri: uri.clone(),
        log,
        analysis,
        page,
    })
}

impl Call {
    async fn run_on_worker(self, name: Name) -> Result<Value> {
        if let (Name::ShowInLog, Some(page)) = (name, &self.page)
            && let Some(summary) =
                summary_of_row(&self.session, page, self.position()?.line).await?
        {
            return Ok(self.show(Some(summary)));
        }
        let lane = match name {
            Name::NextFailure | Name::PreviousFailure | Name::OtherRanks => Lane::Quick,
            Name::Status | Name::Ranks => Lane::Quick,
            Name::Stack | Name::ShowStatement => Lane::Cursor,
            Name::FirstCause | Name::ShowInLog => views::lane_to_reach(&self.analysis),
            _ => Lane::Long,
        };
        let session = self.session.clone();
        session.workers.run(lane, move || self.run(name)).await?
    }

    fn run(&self, name: Name) -> Result<Value> {
        let (session, job) = (&*self.session, &*self.analysis.job);
        Ok(match name {
            Name::Summary => self.show_view(Recipe::Summary)?,
            Name::ByRank => {
                let by_default = session.workspace.context().settings.merge_ranks;
                let merge = self.arguments.merge().unwrap_or(by_default);
                let ranks = self.arguments.ranks()?;
                self.show_view(Recipe::ByRank { ranks, merge })?
            }
            Name::ShowInLog => self.show_place(self.page()?.place(self.position()?.line))?,
            Name::ShowStatement => {
                let report = session.report(&self.analysis);
                let all = navigation::printers(self.page()?, &report, self.position()?, &self.task);
                let chosen = all.get(self.arguments.choice()?);
                self.show(chosen.and_then(|it| in_source(&it.path, it.line)))
            }
            Name::FirstCause => self.show_first_cause()?,
            Name::NextFailure => self.show_failure(Direction::Next)?,
            Name::PreviousFailure => self.show_failure(Direction::Previous)?,
            Name::Status => json!(Status::of(&self.uri, &self.analysis, self.is_behind())),
            Name::Ranks => json!({"ranks": ranks::list(job)}),
            Name::OtherRanks => {
                let page = self.page.as_ref().filter(|page| page.view().is_none());
                let page = page.ok_or_else(|| failed("ranks fold away only in an open log"))?;
                let missing = || Error::invalid_params("argument 2 must be a set of ranks");
                let set = self.arguments.ranks()?.ok_or_else(missing)?;
                json!(ranks::others(page, &set, session.editor.fold_limit))
            }
            Name::Stack => {
                let log = LogPlaces::new(&session.editor, &self.analysis);
                let report = session.report(&self.analysis);
                json!(navigation::walk(&report, &self.subjects()?, log))
            }
            Name::Compare => {
                let view = self.beside_good_runs()?.view(job);
                self.show_view(Recipe::Once("differences", Arc::new(view)))?
            }
            Name::Marks => match self.page.as_ref().filter(|page| page.view().is_none()) {
                Some(page) => json!(compare::marks(
                    page,
                    &self.beside_good_runs()?,
                    session.editor.fold_limit
                )),
                None => Value::Null,
            },
            Name::SaveIssue => {
                let at_cursor = self.subjects()?.iter().find_map(|it| it.group(job));
                let group = at_cursor.or((!job.groups.is_empty()).then_some(0));
                let group = group.ok_or_else(|| failed("this log holds no failure to save"))?;
                self.show_file(known::save(session, &self.analysis, group, &self.task)?)
            }
            Name::DraftReport => {
                let text = view::markdown(&session.report(&self.analysis));
                let draft = session.views.draft(&self.log, text);
                self.show_file(draft.map_err(|it| failed(format!("cannot write a draft: {it}")))?)
            }
            Name::SyncIssues | Name::SearchIssues | Name::Jobs => {
                return Err(Error::invalid_request());
            }
        })
    }

    /// Whether the log was read from disk although the editor has it open.
    fn is_behind(&self) -> bool {
        let is_open = |key| locked(&self.session.documents).get(key).is_some();
        matches!((&self.analysis.origin, &self.log[..]), (Origin::Disk(_), [key]) if is_open(key))
    }

    fn beside_good_runs(&self) -> Result<MarkedLog> {
        let good = self.session.log_named(&self.arguments.good_runs()?);
        compare::beside_good_runs(&self.analysis, &good, &self.task)
    }

    fn page(&self) -> Result<&Page> {
        let name = Key::of(&self.uri).name();
        let closed = || {
            failed(format!(
                "{name} is not open, or is a view that has been edited"
            ))
        };
        self.page.as_ref().ok_or_else(closed)
    }

    fn position(&self) -> Result<Position> {
        let missing = || Error::invalid_params("argument 2 must be a position");
        self.arguments.position()?.ok_or_else(missing)
    }

    /// What is at the position, if one is given.
    fn subjects(&self) -> Result<Vec<Subject>> {
        match self.arguments.position()? {
            Some(at) => Ok(self.page()?.subjects_at(at)),
            None => Ok(Vec::new()),
        }
    }

    fn show_view(&self, recipe: Recipe) -> Result<Value> {
        let view = views::write(&self.session, &self.log, &self.analysis, recipe, &self.task)?;
        Ok(self.show_file(view.uri))
    }

    fn show_file(&self, uri: Url) -> Value {
        if !self.task.is_cancelled() {
            self.session.editor.show(uri.clone(), None);
        }
        json!({"uri": uri})
    }

    fn show_place(&self, place: Option<Place>) -> Result<Value> {
        let reach = |it| views::reach(&self.session, &self.log, &self.analysis, it, &self.task);
        Ok(self.show(place.map(reach).transpose()?))
    }

    fn show_first_cause(&self) -> Result<Value> {
        let job = &self.analysis.job;
        let first = leading_group(job).and_then(|it| job.groups[it].failures.first());
        let Some(failure) = first.map(|&it| &job.failures[it]) else {
            return Ok(self.say_none("There is no first cause to go to"));
        };
        match Page::of_analysis(&self.analysis) {
            Some(page) => Ok(self.show(Some(navigation::words_of(&page, failure)))),
            None => self.show_place(Some(
                failure
                    .messages
                    .first()
                    .map_or(failure.place, |it| it.place),
            )),
        }
    }

    fn show_failure(&self, direction: Direction) -> Result<Value> {
        let line = self.position()?.line;
        Ok(
            match navigation::failure_from(self.page()?, line, direction) {
                None => self.say_none("There is no failure to go to here"),
                found => self.show(found),
            },
        )
    }

    fn say_none(&self, sentence: &str) -> Value {
        let message = format!("{sentence}. {}", headline(&self.analysis.job));
        self.session.editor.say(MessageType::INFO, &message);
        Value::Null
    }

    fn show(&self, location: Option<Location>) -> Value {
        if let Some(Location { uri, range }) =
            location.clone().filter(|_| !self.task.is_cancelled())
        {
            self.session.editor.show(uri, Some(range));
        }
        json!(location)
    }
}
