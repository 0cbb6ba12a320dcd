//! Runs a command on one log.

use std::sync::Arc;

use lsp_types::{Location, MessageType, Position, Url};
use serde_json::{Value, json};
use tower_lsp::jsonrpc::{Error, Result};

use super::arguments::Arguments;
use super::compare::{self, summary_of_row};
use super::known;
use crate::compare::MarkedLog;
use crate::lsp::command_names::Name;
use crate::lsp::features::navigation::{self, Direction};
use crate::lsp::features::ranks;
use crate::lsp::features::status::{Status, headline, leading_group};
use crate::lsp::key::{Key, LogName};
use crate::lsp::logs::{Analysis, Origin, Urgency};
use crate::lsp::page::Page;
use crate::lsp::places::{LogPlaces, in_source};
use crate::lsp::progress::Task;
use crate::lsp::server::Server;
use crate::lsp::view_writing;
use crate::lsp::views::{self, Recipe};
use crate::lsp::workers::{Lane, failed};
use crate::text::Place;
use crate::threads::locked;
use crate::view::{self, Subject};

/// A command on a log, with all that it needs to run on a worker.
pub(super) struct Call {
    pub server: Arc<Server>,
    arguments: Arguments,
    pub task: Arc<Task>,
    /// The first document that the arguments name.
    uri: Url,
    log: LogName,
    pub analysis: Arc<Analysis>,
    /// For a command that takes a position, the open log or the view that it refers to.
    page: Option<Page>,
}

pub(super) async fn call_on(
    server: &Arc<Server>,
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
        _ => server.page(uri).await?,
    };
    let analysis = match &page {
        Some(page) => page.analysis.clone(),
        None => server.analysis(&log, Urgency::Now, task).await?,
    };
    Ok(Call {
        server: server.clone(),
        arguments,
        task: task.clone(),
        uri: uri.clone(),
        log,
        analysis,
        page,
    })
}

impl Call {
    pub(super) async fn run_on_worker(self, name: Name) -> Result<Value> {
        if let (Name::ShowInLog, Some(page)) = (name, &self.page)
            && let Some(summary) = summary_of_row(&self.server, page, self.position()?.line).await?
        {
            return Ok(self.show(Some(summary)));
        }
        let lane = match name {
            Name::NextFailure | Name::PreviousFailure | Name::OtherRanks => Lane::Quick,
            Name::Status | Name::Ranks => Lane::Quick,
            Name::Stack | Name::ShowStatement => Lane::Cursor,
            Name::FirstCause | Name::ShowInLog => view_writing::lane_to_reach(&self.analysis),
            _ => Lane::Long,
        };
        let server = self.server.clone();
        server.workers.run(lane, move || self.run(name)).await?
    }

    fn run(&self, name: Name) -> Result<Value> {
        let (server, job) = (&*self.server, &*self.analysis.job);
        Ok(match name {
            Name::Summary => self.show_view(Recipe::Summary)?,
            Name::ByRank => {
                let by_default = server.workspace.context().settings.merge_ranks;
                let merge = self.arguments.merge().unwrap_or(by_default);
                let ranks = self.arguments.ranks()?;
                self.show_view(Recipe::ByRank { ranks, merge })?
            }
            Name::ShowInLog => self.show_place(self.page()?.place(self.position()?.line))?,
            Name::ShowStatement => {
                let report = server.report(&self.analysis);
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
                json!(ranks::others(page, &set, server.editor.fold_limit))
            }
            Name::Stack => {
                let log = LogPlaces::new(&server.editor, &self.analysis);
                let report = server.report(&self.analysis);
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
                    server.editor.fold_limit
                )),
                None => Value::Null,
            },
            Name::SaveIssue => {
                let at_cursor = self.subjects()?.iter().find_map(|it| it.group(job));
                let group = at_cursor.or((!job.groups.is_empty()).then_some(0));
                let group = group.ok_or_else(|| failed("this log holds no failure to save"))?;
                self.show_file(known::save(server, &self.analysis, group, &self.task)?)
            }
            Name::DraftReport => {
                let text = view::markdown(&server.report(&self.analysis));
                let draft = server.views.draft(&self.log, text);
                self.show_file(draft.map_err(|it| failed(format!("cannot write a draft: {it}")))?)
            }
            Name::SyncIssues | Name::SearchIssues | Name::Jobs => {
                return Err(Error::invalid_request());
            }
        })
    }

    /// Whether the log was read from disk although the editor has it open.
    fn is_behind(&self) -> bool {
        let is_open = |key| locked(&self.server.documents).get(key).is_some();
        matches!((&self.analysis.origin, &self.log[..]), (Origin::Disk(_), [key]) if is_open(key))
    }

    fn beside_good_runs(&self) -> Result<MarkedLog> {
        let good = self.server.log_named(&self.arguments.good_runs()?);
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
    pub(super) fn subjects(&self) -> Result<Vec<Subject>> {
        match self.arguments.position()? {
            Some(at) => Ok(self.page()?.subjects_at(at)),
            None => Ok(Vec::new()),
        }
    }

    fn show_view(&self, recipe: Recipe) -> Result<Value> {
        let view =
            view_writing::write(&self.server, &self.log, &self.analysis, recipe, &self.task)?;
        Ok(self.show_file(view.uri))
    }

    fn show_file(&self, uri: Url) -> Value {
        if !self.task.is_cancelled() {
            self.server.editor.show(uri.clone(), None);
        }
        json!({"uri": uri})
    }

    fn show_place(&self, place: Option<Place>) -> Result<Value> {
        let reach =
            |it| view_writing::reach(&self.server, &self.log, &self.analysis, it, &self.task);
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
        self.server.editor.say(MessageType::INFO, &message);
        Value::Null
    }

    fn show(&self, location: Option<Location>) -> Value {
        if let Some(Location { uri, range }) =
            location.clone().filter(|_| !self.task.is_cancelled())
        {
            self.server.editor.show(uri, Some(range));
        }
        json!(location)
    }
}
