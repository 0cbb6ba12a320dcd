//! `workspace/executeCommand`.

mod arguments;
mod call;
mod compare;
mod known;
mod search;

use std::sync::Arc;

use lsp_types::ExecuteCommandParams;
use serde_json::{Value, json};
use tower_lsp::jsonrpc::{Error, Result};

use arguments::Arguments;
use call::call_on;
pub(super) use compare::summary_of_row;

use super::command_names::Name;
use super::server::Server;
use super::workers::Lane;

pub(super) async fn execute(server: &Arc<Server>, request: ExecuteCommandParams) -> Result<Value> {
    let (name, arguments) = (Name::parse(&request.command)?, Arguments(request.arguments));
    let token = request.work_done_progress_params.work_done_token;
    let start = |title| server.tasks.start(&server.editor, title, token);
    let (running, outcome);
    if name == Name::SyncIssues {
        let trackers = arguments.trackers()?;
        running = start("Syncing known issues".to_owned());
        let (shared, task) = (server.clone(), running.task.clone());
        let sync = move || Ok(json!({"message": known::sync(&shared, trackers, &task)?}));
        outcome = server.workers.run(Lane::Long, sync).await?;
    } else if name == Name::Jobs {
        let named = server.log_named(&arguments.documents()?);
        running = start(format!("Reading {}", named[0].name()));
        let (shared, task) = (server.clone(), running.task.clone());
        let write = move || compare::jobs(&shared, &named, &task);
        let written = server.workers.run(Lane::Long, write).await?;
        let shown = written.inspect(|uri| server.editor.show(uri.clone(), None));
        outcome = shown.map(|uri| json!({"uri": uri}));
    } else {
        let uris = arguments.documents()?;
        let log = server.log_named(&uris);
        running = start(format!("Reading {}", log[0].name()));
        outcome = match call_on(server, name, arguments, (&uris[0], log), &running.task).await {
            Ok(call) if name == Name::SearchIssues => {
                let plan = server.workers.run(Lane::Long, || search::Plan::of(call));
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
