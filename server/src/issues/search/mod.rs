//! Searches trackers for one failure. Planning sends nothing, so that the user can see each query first.

mod terms;
mod words;

use std::collections::HashSet;
use std::ops::ControlFlow;

use anyhow::{Context, Result, ensure};

use terms::Terms;

use super::tracker::{self, Tracker, short_name};
use super::{Elsewhere, Excerpt, KnownIssues, Progress, Search, Symbols};
use crate::model::Job;

/// Without a token, GitHub allows ten searches a minute.
const MOST_PUBLIC_TRACKERS: usize = 3;

/// The failure to search for.
pub(crate) struct Sought<'a> {
    pub job: &'a Job,
    /// An index into `Job::groups`. `None` means the first cause.
    pub group: Option<usize>,
    pub symbols: Symbols<'a>,
    pub excerpt: &'a Excerpt,
}

/// What would be sent, and where.
pub(crate) struct Inquiry {
    tracker: Tracker,
    /// Quoted phrases, all of which an issue must hold.
    pub query: String,
}

impl Sought<'_> {
    pub(crate) fn group(&self) -> Result<usize> {
        let cause = self.job.first_cause.as_ref();
        let first = cause.map(|cause| self.job.failures[cause.failure].group);
        (self.group.or(first))
            .or((!self.job.groups.is_empty()).then_some(0))
            .context("this log holds no failure to search for")
    }
}

impl Inquiry {
    /// With its host, like `github.com/open-mpi/ompi`.
    pub(crate) fn tracker(&self) -> String {
        self.tracker.name()
    }

    /// The same search, for a browser.
    pub(crate) fn link(&self) -> String {
        self.tracker.search_page(&self.query)
    }
}

impl KnownIssues {
    /// The same query as a link: to the workspace's tracker, or else to the failing project's.
    pub(crate) fn elsewhere(&self, sought: &Sought) -> Elsewhere {
        let Ok(group) = sought.group() else {
            return Elsewhere::default();
        };
        let terms = Terms::of(sought.job, group, sought.symbols, sought.excerpt);
        let project = terms.failing_project();
        let public = project.and_then(|name| Tracker::parse(name).ok());
        let own = self.own_trackers(&[]).unwrap_or_default().into_iter();
        let own = own.map(|tracker| (self.as_stored(tracker), None));
        let mut trackers = own.chain(public.clone().map(|tracker| (tracker, project)));
        let search = trackers.find_map(|(tracker, project)| {
            // A host of unknown kind may have no issues at all.
            let query = terms.query(project).filter(|_| tracker.kind.is_some())?;
            Some(Search {
                tracker: short_name(&tracker.name()).to_owned(),
                url: tracker.search_page(&query),
                query,
            })
        });
        let library = self.library();
        let is_stored = |it: Tracker| library.indexes.iter().any(|index| index.name == it.name());
        let upstream = project.filter(|_| !public.is_some_and(is_stored));
        Elsewhere {
            search,
            upstream: upstream.map(str::to_owned),
        }
    }

    /// For the named trackers, or else for the workspace's and those of the projects that the log shows.
    pub(crate) fn plan_search(&self, sought: &Sought, named: &[String]) -> Result<Vec<Inquiry>> {
        let terms = Terms::of(sought.job, sought.group()?, sought.symbols, sought.excerpt);
        let query = terms.query(None).context(
            "this failure has no words or functions that tell it from others, so there is nothing to search for",
        )?;
        let own = self.own_trackers(named)?.into_iter();
        let mut inquiries: Vec<_> = own
            .map(|tracker| Inquiry {
                tracker: self.as_stored(tracker),
                query: query.clone(),
            })
            .collect();
        if named.is_empty() {
            let mut seen: HashSet<_> = inquiries.iter().map(Inquiry::tracker).collect();
            let public = terms.projects().filter_map(|project| {
                Some(Inquiry {
                    tracker: Tracker::parse(project).ok()?,
                    query: terms.query(Some(project))?,
                })
            });
            let new = public.filter(|inquiry| seen.insert(inquiry.tracker()));
            inquiries.extend(new.take(MOST_PUBLIC_TRACKERS));
        }
        ensure!(
            !inquiries.is_empty(),
            "neither a git remote nor the log tells which tracker to search; name one, as in `ranklens issues search --tracker OWNER/REPO LOG`"
        );
        Ok(inquiries)
    }

    /// Keeps what the tracker finds, and gives a sentence or two either way. It blocks.
    pub(crate) fn send_search(
        &self,
        inquiry: &Inquiry,
        progress: &mut dyn FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<String, String> {
        let (tracker, name) = (&inquiry.tracker, inquiry.tracker());
        let name = short_name(&name);
        let store = self.required_store();
        let found = store.and_then(|it| tracker::search(it, tracker, &inquiry.query, progress));
        self.refresh();
        match found {
            Ok(summary) => Ok(format!("{name}: {summary}")),
            Err(error) => Err(format!(
                "cannot search {name}: {error:#}. To search in a browser, open {}",
                inquiry.link()
            )),
        }
    }
}
