//! Brings one tracker's issues and comments into the store.

mod comments;
mod lists;
mod project;
mod requests;
mod search;

use std::collections::{BTreeMap, HashSet};
use std::ops::{ControlFlow, Range};
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use jiff::Timestamp;

pub(in crate::issues) use search::search;

use super::http::Client;
use super::token::token_for;
use super::{Kind, Tracker, probe, short_name};
use crate::issues::Progress;
use crate::issues::store::{Change, Collection, LongPosts, Store};
use crate::text::counted;

/// A checkpoint copies the whole collection, so it waits this many times as long as the last took.
const CHECKPOINT_SPACING: u32 = 5;

/// What a run leaves, whether or not it reached the end.
pub(in crate::issues) struct Outcome {
    pub name: String,
    pub collection: Option<Collection>,
    pub percent: u8,
    pub result: Result<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Sync,
    /// Fetches everything again, and drops what the tracker has deleted.
    FullSync,
    Search,
}

/// One of the two lists that a tracker sorts by update.
#[derive(Clone, Copy, PartialEq)]
enum List {
    Issues,
    Comments,
}

struct Run<'a> {
    tracker: Tracker,
    kind: Kind,
    /// What the project is a fork of.
    parent: Option<Tracker>,
    client: Client,
    purpose: Purpose,
    collection: Option<Collection>,
    unsaved: Vec<Change>,
    next_checkpoint: Instant,
    issues: HashSet<String>,
    /// When those of them that have comments last changed.
    commented: BTreeMap<String, Option<Timestamp>>,
    comments: HashSet<String>,
    long_posts: LongPosts,
    remarks: Vec<String>,
    percent: u8,
    progress: &'a mut dyn FnMut(&Progress) -> ControlFlow<()>,
}

pub(in crate::issues) fn sync(
    store: &Store,
    tracker: &Tracker,
    full: bool,
    progress: &mut dyn FnMut(&Progress) -> ControlFlow<()>,
) -> Outcome {
    let purpose = if full {
        Purpose::FullSync
    } else {
        Purpose::Sync
    };
    let mut run = match Run::start(tracker, purpose, progress) {
        Ok(run) => run,
        Err(error) => {
            return Outcome {
                name: tracker.name(),
                collection: None,
                percent: 0,
                result: Err(error),
            };
        }
    };
    let fetched = run.fetch(store);
    let result = match (fetched, run.checkpoint()) {
        (Ok(()), Ok(())) => Ok(run.summary()),
        (Err(error), Ok(())) if run.has_fetched() => Err(anyhow!(
            "{error:#}. What was fetched is kept ({}); sync again to resume",
            run.tally()
        )),
        (Err(error), _) | (_, Err(error)) => Err(error),
    };
    Outcome {
        name: run.tracker.name(),
        collection: run.collection,
        percent: run.percent,
        result,
    }
}

impl<'a> Run<'a> {
    fn start(
        tracker: &Tracker,
        purpose: Purpose,
        progress: &'a mut dyn FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Self> {
        let (tracker, kind) = probe::locate(tracker)?;
        Ok(Self {
            client: Client::new(&tracker.api(kind), token_for(&tracker, kind))?,
            tracker,
            kind,
            parent: None,
            purpose,
            collection: None,
            unsaved: Vec::new(),
            next_checkpoint: Instant::now(),
            issues: HashSet::new(),
            commented: BTreeMap::new(),
            comments: HashSet::new(),
            long_posts: LongPosts::default(),
            remarks: Vec::new(),
            percent: 0,
            progress,
        })
    }

    fn fetch(&mut self, store: &Store) -> Result<()> {
        let collection = self.identify(store)?;
        // A corrupt collection is reported before anything is fetched for it.
        let stored = collection.open()?.map(|it| it.status()).transpose()?;
        self.collection = Some(collection.clone());
        let end = if self.kind == Kind::GitHub { 35 } else { 15 };
        self.fetch_list(&collection, List::Issues, 0..end)?;
        if self.purpose == Purpose::FullSync {
            self.drop_deleted_issues(&collection)?;
        }
        if self.kind == Kind::GitHub {
            self.fetch_list(&collection, List::Comments, end..90)?;
        }
        self.checkpoint()?;
        self.fetch_lacking_comments(&collection)?;
        if self.issues.is_empty()
            && stored.is_none_or(|stored| stored.issues == 0)
            && let Some(advice) = self.advice_to_try_parent()
        {
            self.remark(format!("{advice}."));
        }
        self.percent = 100;
        self.report(self.tally(), false)
    }

    fn advance(&mut self, percents: &Range<u8>, share: f64) -> Result<()> {
        let gained = f64::from(percents.end - percents.start) * share.clamp(0.0, 1.0);
        self.percent = self.percent.max(percents.start + gained as u8);
        if Instant::now() >= self.next_checkpoint {
            self.checkpoint()?;
        }
        Ok(())
    }

    /// Publishes what was fetched together with the marks that say so.
    fn checkpoint(&mut self) -> Result<()> {
        let Some(collection) = &self.collection else {
            return Ok(());
        };
        // A project that could not be listed leaves no empty collection behind.
        let is_news = |change: &Change| !matches!(change, Change::Property("project", _));
        if !self.unsaved.iter().any(is_news) {
            return Ok(());
        }
        let started = Instant::now();
        // Only a collection with an address counts as synced.
        let property = match self.purpose {
            Purpose::Search => "searched",
            _ => "address",
        };
        self.unsaved
            .push(Change::Property(property, self.tracker.to_string()));
        collection.commit(&self.tracker.name(), &self.unsaved)?;
        self.long_posts.find_in(&self.unsaved);
        self.unsaved.clear();
        self.next_checkpoint = Instant::now() + started.elapsed() * CHECKPOINT_SPACING;
        Ok(())
    }

    fn has_fetched(&self) -> bool {
        !self.issues.is_empty() || !self.comments.is_empty()
    }

    fn remark(&mut self, sentence: impl Into<String>) {
        let sentence = sentence.into();
        if !self.remarks.contains(&sentence) {
            self.remarks.push(sentence);
        }
    }

    fn summary(&self) -> String {
        let mut sentences = vec![format!("fetched {}.", self.tally())];
        sentences.extend(self.remarks.iter().cloned());
        sentences.extend(self.long_posts.remark());
        sentences.join(" ")
    }

    fn tally(&self) -> String {
        let (issues, comments) = (self.issues.len() as u64, self.comments.len() as u64);
        format!(
            "{} and {}",
            counted(issues, "issue"),
            counted(comments, "comment")
        )
    }

    fn report(&mut self, message: String, is_waiting: bool) -> Result<()> {
        let tracker = short_name(&self.tracker.name()).to_owned();
        let progress = Progress {
            tracker,
            message,
            percent: self.percent,
            is_waiting,
        };
        ensure!((self.progress)(&progress).is_continue(), "it was cancelled");
        Ok(())
    }
}
