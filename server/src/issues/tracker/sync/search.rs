//! Brings into the store only the issues that a tracker's search finds.

use std::ops::ControlFlow;

use anyhow::{Result, bail};
use serde::Deserialize;

use super::{Purpose, Run};
use crate::issues::Progress;
use crate::issues::store::Store;
use crate::issues::thread::Record;
use crate::issues::tracker::address::in_query;
use crate::issues::tracker::{Kind, Tracker};
use crate::web::Unreachable;

const MOST_ISSUES: usize = 20;
/// Each costs a request, of the 60 an hour that GitHub allows without a token.
const MOST_WITH_COMMENTS: usize = 10;

#[derive(Deserialize)]
struct GitHubResults {
    items: Vec<Record>,
    #[serde(default)]
    incomplete_results: bool,
}

#[derive(Deserialize)]
struct GitLabNote {
    noteable_type: String,
    noteable_iid: Option<u64>,
}

/// Says what was found. It moves no mark, so a later sync still fetches everything.
pub(in crate::issues) fn search(
    store: &Store,
    tracker: &Tracker,
    query: &str,
    progress: &mut dyn FnMut(&Progress) -> ControlFlow<()>,
) -> Result<String> {
    let outcome = Run::start(tracker, Purpose::Search, progress).and_then(|mut run| {
        let searched = run.search(store, query);
        run.checkpoint()?;
        match searched {
            Err(error) if !run.has_fetched() => return Err(error),
            Err(error) => run.remark(format!("Some comments are missing: {error:#}.")),
            Ok(()) => {}
        }
        Ok(run.summary())
    });
    match outcome {
        Err(error) if error.is::<Unreachable>() => bail!("{error}. This machine may be offline"),
        outcome => outcome,
    }
}

impl Run<'_> {
    fn search(&mut self, store: &Store, query: &str) -> Result<()> {
        let collection = self.identify(store)?;
        collection.open()?;
        self.collection = Some(collection);
        let records = match self.kind {
            Kind::GitHub => self.search_github(query)?,
            Kind::GitLab => self.search_gitlab(query)?,
        };
        let mut commented = Vec::new();
        for record in records.into_iter().filter(Record::is_wanted) {
            if let Some(number) = record.number.filter(|_| record.comment_count() != Some(0)) {
                commented.push((number.to_string(), record.address().map(str::to_owned)));
            }
            self.take_issue(record);
        }
        if let Some(advice) = self.advice_to_try_parent().filter(|_| !self.has_fetched()) {
            self.remark(format!("{advice}."));
        }
        commented.truncate(MOST_WITH_COMMENTS);
        self.fetch_comments_of(&commented, &mut Vec::new())
    }

    fn search_github(&mut self, query: &str) -> Result<Vec<Record>> {
        let query = in_query(&format!("{query} repo:{} is:issue", self.tracker.project));
        let root = self.tracker.api_root(self.kind);
        let reply = self.get(&format!(
            "{root}search/issues?q={query}&per_page={MOST_ISSUES}"
        ))?;
        let results: GitHubResults = self.accept(reply)?.json()?;
        if results.incomplete_results {
            self.remark("The tracker ran out of time, so there may be more.");
        }
        Ok(results.items)
    }

    /// The list covers titles and descriptions. Comments have a search of their own, behind a token.
    fn search_gitlab(&mut self, query: &str) -> Result<Vec<Record>> {
        let project = self.tracker.api(self.kind);
        let terms = format!("search={}&per_page={MOST_ISSUES}", in_query(query));
        let reply = self.get(&format!("{project}/issues?{terms}"))?;
        let mut records: Vec<Record> = self.accept(reply)?.json()?;
        if !self.client.has_token() {
            return Ok(records);
        }
        let reply = self.get(&format!("{project}/search?scope=notes&{terms}"))?;
        if reply.status != 200 {
            let complaint = reply.complaint();
            self.remark(format!("Comments could not be searched ({complaint})."));
            return Ok(records);
        }
        let notes = reply.json::<Vec<GitLabNote>>()?.into_iter();
        let on_issues = notes.filter(|note| note.noteable_type == "Issue");
        let numbers = on_issues.filter_map(|note| note.noteable_iid);
        for number in numbers.take(MOST_WITH_COMMENTS) {
            if records.iter().all(|record| record.number != Some(number)) {
                // First, since only its comments hold the words.
                records.splice(..0, self.fetch_issue(&number.to_string())?);
            }
        }
        Ok(records)
    }
}
