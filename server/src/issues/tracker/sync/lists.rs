//! Fetches what changed in a tracker's list of issues, and in GitHub's list of all comments.

use std::ops::Range;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::{List, Purpose, Run};
use crate::issues::store::{Change, Collection};
use crate::issues::thread::Record;
use crate::issues::tracker::pages::Walk;
use crate::issues::tracker::{Kind, project_of_issue};

/// How far the clocks of this machine and of a tracker may differ.
const CLOCK_ERROR: SignedDuration = SignedDuration::from_hours(24);

impl Run<'_> {
    pub(super) fn fetch_list(
        &mut self,
        collection: &Collection,
        list: List,
        percents: Range<u8>,
    ) -> Result<()> {
        let (path, mark_name, etag_name) = match (list, self.kind) {
            (List::Issues, Kind::GitHub) => ("issues?state=all&", "issues mark", "issues etag"),
            (List::Issues, Kind::GitLab) => ("issues?", "issues mark", "issues etag"),
            (List::Comments, _) => ("issues/comments?", "comments mark", "comments etag"),
        };
        let address = format!("{}/{path}", self.tracker.api(self.kind));
        let resumes = self.purpose != Purpose::FullSync;
        let stored = |name| {
            collection
                .property(name)
                .filter(|value| resumes && !value.is_empty())
        };

        // The newest item tells for free that nothing changed, or else where the list ends.
        let (mut etag, mut end) = (None, Some(Timestamp::now()));
        if self.kind == Kind::GitHub {
            let newest = format!("{address}sort=updated&direction=desc&per_page=1");
            let reply = self.get_once(&newest, stored(etag_name).as_deref());
            match reply? {
                reply if reply.status == 304 => return Ok(()),
                reply if reply.is_fault() => {}
                reply => {
                    let reply = self.accept(reply)?;
                    etag = reply.header("etag").map(str::to_owned);
                    let records: Vec<Record> = reply.json()?;
                    end = records.first().and_then(Record::updated);
                }
            }
            // An old ETag would hide the rest of a pass that is cut short.
            if collection.property(etag_name).is_some() {
                self.unsaved
                    .push(Change::Property(etag_name, String::new()));
            }
        }

        let mark = stored(mark_name).and_then(|mark| mark.parse::<Timestamp>().ok());
        let mark = mark.filter(|mark| mark.duration_since(Timestamp::now()) < CLOCK_ERROR);
        let mut walk = Walk::new(address, self.kind, mark);
        let mut start = None;
        loop {
            let reply = self.get(&walk.address())?;
            match reply.status {
                422 if walk.restart_after_refusal() => continue,
                422 if walk.skip_moment() => {
                    self.remark("More items share one second than the tracker will list, so some are missing.");
                    continue;
                }
                500.. if walk.shrink() => continue,
                500.. if list == List::Comments => {
                    self.ask_each_issue(walk.reached.max(mark), &reply.complaint());
                    return Ok(());
                }
                _ => {}
            }
            let reply = self.accept(reply)?;
            let records: Vec<Record> = reply.json()?;
            let times: Vec<Timestamp> = records.iter().filter_map(Record::updated).collect();
            for record in records {
                match list {
                    List::Issues => self.take_issue(record),
                    List::Comments => self.take_comment(record),
                }
            }
            let goes_on = walk.advance(&times, reply.time(), reply.next_page()?);
            self.unsaved.extend(
                walk.reached
                    .map(|mark| Change::Property(mark_name, mark.to_string())),
            );
            start = start.or(times.first().copied());
            if let (Some(start), Some(now), Some(end)) = (start, walk.reached, end) {
                let since_start = |time: Timestamp| time.duration_since(start).as_secs_f64();
                self.advance(&percents, since_start(now) / since_start(end))?;
            }
            if !goes_on {
                break;
            }
        }
        self.unsaved
            .extend(etag.map(|etag| Change::Property(etag_name, etag)));
        Ok(())
    }

    /// Does without the list of all comments, which was read up to `reached`.
    fn ask_each_issue(&mut self, reached: Option<Timestamp>, complaint: &str) {
        self.remark(format!(
            "The list of all comments failed ({complaint}), so each issue was asked for its own."
        ));
        // An unchanged count can hide an edit.
        let changed = self.commented.iter().filter(|(_, time)| **time >= reached);
        self.unsaved
            .extend(changed.map(|(key, _)| Change::CommentsDue(key.clone(), None)));
    }

    /// Asks for each stored issue that the list did not hold, and drops it only if it is gone.
    pub(super) fn drop_deleted_issues(&mut self, collection: &Collection) -> Result<()> {
        self.checkpoint()?;
        let stored = collection.open()?.map(|it| it.keys()).transpose()?;
        for key in stored.unwrap_or_default() {
            if self.issues.contains(&key) {
                continue;
            }
            match self.fetch_issue(&key)? {
                Some(record) => self.take_issue(record),
                None => self.unsaved.push(Change::Delete(key)),
            }
        }
        Ok(())
    }

    /// `None` where it was deleted, or moved to another project.
    pub(super) fn fetch_issue(&mut self, key: &str) -> Result<Option<Record>> {
        let Ok(number) = key.parse::<u64>() else {
            return Ok(None);
        };
        let reply = self.get(&format!("{}/issues/{number}", self.tracker.api(self.kind)))?;
        if matches!(reply.status, 404 | 410) {
            return Ok(None);
        }
        let record: Record = self.accept(reply)?.json()?;
        let own = format!("/{}", self.tracker.project).to_ascii_lowercase();
        let home = record.address().and_then(project_of_issue);
        let is_here = home.is_none_or(|(name, _)| name.to_ascii_lowercase().ends_with(&own));
        Ok((is_here && record.number == Some(number)).then_some(record))
    }

    pub(super) fn take_issue(&mut self, record: Record) {
        let Some(key) = record.number.map(|number| number.to_string()) else {
            return;
        };
        if !record.is_wanted() {
            // It may have been made confidential since the last run.
            self.unsaved.push(Change::Delete(key));
            return;
        }
        let due = match (self.kind, record.comment_count()) {
            (Kind::GitHub, None) => None,
            (Kind::GitHub, count) | (Kind::GitLab, count @ Some(0)) => Some(count),
            // GitLab has no list of edited notes, so a changed issue's are all fetched again.
            (Kind::GitLab, _) => Some(None),
        };
        if record.comment_count() != Some(0) {
            self.commented.insert(key.clone(), record.updated());
        }
        self.issues.insert(key.clone());
        self.unsaved.push(Change::Issue(record.into_thread()));
        self.unsaved
            .extend(due.map(|due| Change::CommentsDue(key, due)));
    }

    fn take_comment(&mut self, record: Record) {
        let Some(issue) = record.parent().map(str::to_owned) else {
            return;
        };
        let comment = record.into_comment();
        if !comment
            .url
            .as_ref()
            .is_some_and(|url| url.contains("/pull/"))
        {
            self.comments.insert(comment.key.clone());
            self.unsaved.push(Change::Comment(issue, comment));
        }
    }
}
