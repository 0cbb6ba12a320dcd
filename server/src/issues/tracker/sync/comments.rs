//! Fetches comments issue by issue, where the store lacks some.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use super::Run;
use crate::issues::store::{Change, Collection, issues_in_words};
use crate::issues::thread::Record;
use crate::issues::tracker::Kind;
use crate::issues::tracker::pages::{PAGE_SIZE, SMALL_PAGE_SIZE};
use crate::issues::tracker::token::how_to_sign_in;

/// The issues whose comments failed in earlier runs, the latest last.
const FAILED: &str = "comments failed";
/// After this many, it is the tracker that is at fault.
const MOST_FAILURES_IN_A_ROW: usize = 5;

enum Fetched {
    Done,
    NeedsToken,
    /// With the tracker's complaint.
    Failed(String),
}

impl Run<'_> {
    /// Takes last those that failed before, so that they cannot hold up the others for good.
    pub(super) fn fetch_lacking_comments(&mut self, collection: &Collection) -> Result<()> {
        let lacking = collection.open()?.map(|it| it.lacking_comments());
        let mut lacking = lacking.transpose()?.unwrap_or_default();
        let before = collection.property(FAILED).unwrap_or_default();
        lacking.sort_by_cached_key(|(issue, _)| before.split(' ').position(|it| it == issue));

        let mut skipped = Vec::new();
        let result = self.fetch_comments_of(&lacking, &mut skipped);
        if !skipped.is_empty() {
            let earlier = before.split(' ').filter(|&issue| {
                lacking.iter().any(|it| it.0 == issue) && !skipped.iter().any(|it| it == issue)
            });
            let failed: Vec<_> = earlier.chain(skipped.iter().map(String::as_str)).collect();
            self.unsaved
                .push(Change::Property(FAILED, failed.join(" ")));
        }
        result
    }

    /// Takes each issue's key and address, and notes those whose comments it had to skip.
    pub(super) fn fetch_comments_of(
        &mut self,
        issues: &[(String, Option<String>)],
        skipped: &mut Vec<String>,
    ) -> Result<()> {
        let percents = self.percent..100;
        let (mut in_a_row, mut last_complaint) = (0, None);
        for (done, (issue, url)) in issues.iter().enumerate() {
            let mut fetched = self.fetch_comments(issue, url.as_deref(), PAGE_SIZE)?;
            if matches!(fetched, Fetched::Failed(_)) {
                fetched = self.fetch_comments(issue, url.as_deref(), SMALL_PAGE_SIZE)?;
            }
            match fetched {
                Fetched::Done => in_a_row = 0,
                Fetched::NeedsToken => {
                    let advice = how_to_sign_in(&self.tracker, self.kind);
                    self.remark(format!("GitLab shows comments only with a token, so only descriptions were fetched; {advice}."));
                    break;
                }
                Fetched::Failed(complaint) => {
                    skipped.push(issue.clone());
                    in_a_row += 1;
                    ensure!(
                        in_a_row < MOST_FAILURES_IN_A_ROW,
                        "the tracker answered {complaint} for the comments of {}",
                        issues_in_words(skipped.iter())
                    );
                    last_complaint = Some(complaint);
                }
            }
            self.advance(&percents, done as f64 / issues.len() as f64)?;
        }
        if let Some(complaint) = last_complaint {
            let issues = issues_in_words(skipped.iter());
            self.remark(format!(
                "The comments of {issues} were skipped ({complaint}); the next run tries them again."
            ));
        }
        Ok(())
    }

    fn fetch_comments(&mut self, issue: &str, url: Option<&str>, size: u32) -> Result<Fetched> {
        let list = match self.kind {
            Kind::GitHub => "comments?",
            Kind::GitLab => "notes?order_by=created_at&sort=asc&",
        };
        let mut next = Some(format!(
            "{}/issues/{issue}/{list}per_page={size}",
            self.tracker.api(self.kind)
        ));
        let mut visited = HashSet::new();
        let mut comments = Vec::new();
        while let Some(address) = next.filter(|address| visited.insert(address.clone())) {
            // The small page is the second try of the full one.
            let reply = match size {
                PAGE_SIZE => self.get_once(&address, None)?,
                _ => self.get(&address)?,
            };
            match reply.status {
                401 if self.kind == Kind::GitLab && !self.client.has_token() => {
                    return Ok(Fetched::NeedsToken);
                }
                410 => {
                    self.unsaved.push(Change::Delete(issue.to_owned()));
                    return Ok(Fetched::Done);
                }
                // Gone, or hidden from this caller: only a full sync decides to drop it.
                404 => return Ok(Fetched::Done),
                500.. => return Ok(Fetched::Failed(reply.complaint())),
                _ => {}
            }
            let reply = self.accept(reply)?;
            let records = reply.json::<Vec<Record>>()?.into_iter();
            comments.extend(records.filter(Record::is_wanted).map(Record::into_comment));
            next = reply.next_page()?;
        }
        for comment in &mut comments {
            if self.kind == Kind::GitLab {
                comment.url = url.map(|url| format!("{url}#note_{}", comment.key));
            }
            self.comments.insert(comment.key.clone());
        }
        self.unsaved
            .push(Change::Comments(issue.to_owned(), comments));
        Ok(Fetched::Done)
    }
}
