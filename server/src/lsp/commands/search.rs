//! `ranklens.searchIssues`: shows the queries, and sends those that the user agrees to.

use std::sync::Arc;

use lsp_types::{MessageActionItem, MessageType};
use serde_json::{Value, json};
use tower_lsp::jsonrpc::{Error, Result};

use super::call::Call;
use super::known::progress_of;
use crate::issues::{Inquiry, Match, Sought};
use crate::lsp::progress::Task;
use crate::lsp::server::Server;
use crate::lsp::workers::{Lane, failed};

/// The queries for one failure.
pub(super) struct Plan {
    call: Call,
    group: usize,
    inquiries: Vec<Inquiry>,
}

impl Plan {
    /// Blocks, and sends nothing.
    pub(super) fn of(call: Call) -> Result<Self> {
        let report = call.server.report(&call.analysis);
        let sought = Sought {
            job: &report.job,
            group: call.subjects()?.iter().find_map(|it| it.group(&report.job)),
            symbols: &|stack, frame| report.symbols(stack, frame),
            excerpt: report.excerpt(),
        };
        let inquiries = report.context.issues.plan_search(&sought, &[]);
        Ok(Self {
            group: sought.group().map_err(failed)?,
            inquiries: inquiries.map_err(failed)?,
            call,
        })
    }

    pub(super) async fn ask_and_send(mut self) -> Result<Value> {
        let server = self.call.server.clone();
        self.inquiries = agreed(&server, self.inquiries).await;
        if self.inquiries.is_empty() {
            return Ok(json!({"message": "Nothing was sent."}));
        }
        let title = "Searching trackers".to_owned();
        let running = server.tasks.start(&server.editor, title, None);
        let task = running.task.clone();
        let message = server.workers.run(Lane::Long, move || self.send(&task));
        match message.await? {
            _ if running.task.is_cancelled() => Err(Error::request_cancelled()),
            message => Ok(json!({"message": message?})),
        }
    }

    /// Tells the user how it went, and returns the same words. It fails if no tracker answered.
    fn send(&self, task: &Arc<Task>) -> Result<String> {
        let server = &self.call.server;
        let issues = &server.workspace.context().issues;
        let wanted = self.inquiries.iter().take_while(|_| !task.is_cancelled());
        let outcomes = wanted.map(|it| issues.send_search(it, &mut progress_of(task)));
        let outcomes: Vec<_> = outcomes.collect();
        let sentences = outcomes.iter().map(|(Ok(it) | Err(it))| it.as_str());
        let sentences = sentences.collect::<Vec<_>>().join("\n");
        if outcomes.iter().all(|it| it.is_err()) {
            return Err(failed(sentences));
        }
        server.wake.notify_one();
        let known = server.report(&self.call.analysis).issues(self.group);
        let message = format!("{}\n{sentences}", verdict(known.matches.first()));
        server.editor.say(MessageType::INFO, &message);
        Ok(message)
    }
}

/// Any answer but one of our buttons means none.
async fn agreed(server: &Server, mut inquiries: Vec<Inquiry>) -> Vec<Inquiry> {
    const ALL: &str = "Search";
    let only = |inquiry: &Inquiry| format!("Only {}", inquiry.tracker());
    let queries = inquiries.iter();
    let queries = queries.map(|it| format!("{} for {}", it.tracker(), it.query));
    let question = format!("Search {}?", queries.collect::<Vec<_>>().join(", and "));
    let mut titles = vec![ALL.to_owned()];
    titles.extend(inquiries.iter().filter(|_| inquiries.len() > 1).map(only));
    titles.push("Cancel".to_owned());
    let buttons = titles.into_iter().map(|title| MessageActionItem {
        title,
        properties: Default::default(),
    });
    let (client, buttons) = (server.editor.client.clone(), Some(buttons.collect()));
    // In a task of its own, because tower-lsp panics at an answer that nobody awaits any more.
    let answer = tokio::spawn(async move {
        let asked = client.show_message_request(MessageType::INFO, question, buttons);
        asked.await.ok().flatten()
    });
    let answer = answer.await.ok().flatten().map(|button| button.title);
    inquiries.retain(|it| answer.as_deref() == Some(ALL) || answer == Some(only(it)));
    inquiries
}

fn verdict(best: Option<&Match>) -> String {
    match best {
        Some(issue) => format!(
            "Known issue, {}: {}. Hover over the failure for more.",
            issue.confidence.as_str(),
            issue.title
        ),
        None => "No known issue matches this failure.".to_owned(),
    }
}
