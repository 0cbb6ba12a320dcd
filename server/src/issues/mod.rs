//! Known issues: the catalogue, a team's notes and synced trackers, matched against failures.

mod advice;
mod catalogue;
mod cues;
mod draft;
mod entry;
mod excerpt;
mod found;
mod library;
mod manage;
mod matcher;
mod note;
mod notes;
mod phrase;
mod plain;
mod post;
mod remedy;
mod search;
mod shelf;
mod store;
mod thread;
mod tracker;
mod transfer;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use anyhow::Context;

use catalogue::Catalogue;
pub(crate) use excerpt::Excerpt;
pub(crate) use found::*;
use library::Library;
pub(crate) use library::Options;
use matcher::Query;
use notes::Notes;
pub(crate) use search::{Inquiry, Sought};
use shelf::Shelf;
use store::Store;

use crate::format::Formats;
use crate::model::{Job, Outcome};
use crate::settings::notes_folder_of;
use crate::threads::locked;

/// Every known issue. Nothing is opened until it is needed, and only `sync` and `send_search` use the network.
pub(crate) struct KnownIssues {
    options: Options,
    store: Option<Store>,
    catalogue: OnceLock<Catalogue>,
    library: Mutex<Option<Arc<Library>>>,
}

impl KnownIssues {
    pub(crate) fn new(options: Options) -> Self {
        let store = options.state.as_ref().map(|state| Store {
            folder: state.join("issues"),
        });
        Self {
            options,
            store,
            catalogue: OnceLock::new(),
            library: Mutex::new(None),
        }
    }

    /// What `matches` needs of a log's text, for the caller to fill.
    pub(crate) fn excerpt_of(&self, job: &Job) -> Excerpt {
        Excerpt::new(job, self.library().patterns())
    }

    /// Whether a note has a `pattern`, which can match a log that has no failure.
    pub(crate) fn has_patterns(&self) -> bool {
        self.library().patterns().next().is_some()
    }

    /// At most three issues for `job.groups[group]`, best first.
    pub(crate) fn matches(
        &self,
        job: &Job,
        group: usize,
        symbols: Symbols<'_>,
        excerpt: &Excerpt,
    ) -> Vec<Match> {
        let query = Query::of_group(job, group, symbols).with(job, group, excerpt);
        let search = |library: &Library| {
            let mut shelves: Vec<&dyn Shelf> = library.shelves().collect();
            // What a job survived needs no remedy.
            if job.outcome != Outcome::Finished {
                shelves.push(self.catalogue());
            }
            matcher::best_matches(&query, &shelves)
        };
        let library = self.library();
        let matches = search(&library);
        if !library.discard_failed_indexes() {
            return matches;
        }
        self.opened().take();
        search(&self.library())
    }

    /// What could not be read so far, one sentence each. Ask after matching.
    pub(crate) fn problems(&self) -> Vec<String> {
        let library = self.opened().clone();
        library
            .iter()
            .flat_map(|library| &library.problems)
            .map(|problem| sentence(problem))
            .collect()
    }

    /// Looks for a sync or a changed note, which later matches then see. The stamp changes with them.
    pub(crate) fn refresh(&self) -> u64 {
        let stamp = library::stamp(&self.options, self.store.as_ref());
        self.opened().take_if(|library| library.stamp != stamp);
        stamp
    }

    /// Counts the issues and checks every page of the store.
    pub(crate) fn status(&self) -> Status {
        let mut problems = Vec::new();
        let files = library::note_files(&self.options);
        let notes = Notes::of_team(&files, &self.options.formats, &mut problems);
        let collections = self.store.iter().flat_map(Store::statuses);
        let collections = collections.filter_map(|status| {
            status
                .map_err(|error| problems.push(format!("{error:#}")))
                .ok()
        });
        Status {
            folder: self.store.as_ref().map(|store| store.folder.clone()),
            collections: collections.collect(),
            notes: notes.size() as usize,
            catalogue: self.catalogue().size() as usize,
            problems: problems.iter().map(|problem| sentence(problem)).collect(),
        }
    }

    /// Writes a note on a group in the workspace, with `output` from the log, unless it has one.
    pub(crate) fn save_note(
        &self,
        job: &Job,
        group: usize,
        symbols: Symbols<'_>,
        excerpt: &Excerpt,
        (title, output): (&str, &str),
    ) -> anyhow::Result<Saved> {
        let workspace = self.options.workspaces.first();
        let workspace =
            workspace.context("open a folder first: notes are kept in its .ranklens/issues")?;
        let folder = notes_folder_of(workspace)
            .context("the workspace's .ranklens is another user's; open a folder of your own")?;
        let query = Query::of_group(job, group, symbols).with(job, group, excerpt);
        let group = job
            .groups
            .get(group)
            .context("the log has changed; try again")?;
        let text = draft::compose(job, group, symbols, title, output);
        let entry = entry::Entry::of_note(&text, None, &self.options.formats);
        let mut alone = Notes::default();
        alone.add(entry.clone());
        let matches = !matcher::best_matches(&query, &[&alone]).is_empty();

        self.refresh();
        let notes = &self.library().notes;
        let known = matcher::best_matches(&query, &[notes]).into_iter();
        let mut likely = known.filter(|it| it.confidence == Confidence::Likely);
        if let Some(path) = likely.find_map(|it| it.note) {
            let matches = true;
            return Ok(Saved { path, matches });
        }
        // A note on a symptom is never likely, and one on a bare kill matches nothing.
        let mut twins = notes
            .entries()
            .filter(|note| note.shows_the_same_as(&entry));
        let path = match twins.find_map(|note| note.note.clone()) {
            Some(path) => path,
            None => draft::save(&folder, &group.reason, &text)?,
        };
        Ok(Saved { path, matches })
    }

    fn catalogue(&self) -> &Catalogue {
        let read = || Catalogue::new(self.options.catalogue, self.options.formats.clone());
        self.catalogue.get_or_init(read)
    }

    fn library(&self) -> Arc<Library> {
        let open = || Arc::new(Library::open(&self.options, self.store.as_ref()));
        self.opened().get_or_insert_with(open).clone()
    }

    fn opened(&self) -> MutexGuard<'_, Option<Arc<Library>>> {
        locked(&self.library)
    }
}

/// A problem can quote a file's name or a note.
fn sentence(problem: &str) -> String {
    plain::one_line(problem, 1000)
}

/// Reads any text as an issue, a note and an import, and matches it against itself, for a fuzzer to call.
pub fn fuzz_issue_text(text: &str) {
    let formats = Formats::built_in();
    transfer::Import::default().add_json(text).ok();
    note::Note::parse(text).check().ok();
    let thread = thread::Thread {
        body: text.to_owned(),
        ..Default::default()
    };
    let mut shelf = Notes::default();
    shelf.add(entry::Entry::of_thread(&thread, &formats));
    shelf.add(entry::Entry::of_note(text, None, &formats));
    let job = crate::job::Reader::read_text(formats, text);
    for group in 0..job.groups.len() {
        matcher::best_matches(&Query::of_group(&job, group, &|_, _| Vec::new()), &[&shelf]);
    }
}
