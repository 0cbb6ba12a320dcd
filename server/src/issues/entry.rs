//! A known issue as the matcher sees it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::advice::Advice;
use super::cues::Cues;
use super::matcher::{Signature, signatures_of_post};
use super::note::Note;
use super::plain::{one_line, web_address};
use super::post::Post;
use super::thread::Thread;
use super::tracker::{project_of_issue, short_name};
use super::{Fix, State, remedy};
use crate::format::Formats;
use crate::mask::masked;

pub(super) const MOST_TITLE_CHARACTERS: usize = 240;
const MOST_SIGNATURES: usize = 32;
const UNTITLED: &str = "Untitled";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Entry {
    pub title: String,
    pub url: Option<String>,
    pub note: Option<PathBuf>,
    /// Where it is kept.
    #[serde(skip)]
    pub tracker: String,
    pub number: Option<u64>,
    pub state: Option<State>,
    pub fix: Option<Fix>,
    pub advice: Vec<Advice>,
    /// A page on such failures, which is not this issue.
    pub source: Option<String>,
    pub cues: Arc<Cues>,
    /// Each with the address of its comment.
    pub signatures: Vec<(Option<String>, Signature)>,
}

impl Entry {
    pub(super) fn of_thread(thread: &Thread, formats: &Arc<Formats>) -> Self {
        if let Some(file) = &thread.note {
            let file = Some(Path::new(file)).filter(|_| !file.is_empty());
            let mut entry = Self::of_note(&thread.body, file, formats);
            if entry.title == UNTITLED {
                entry.title = title_or_default(&thread.title);
            }
            return entry;
        }
        let comments = thread.comments.iter().map(|comment| {
            (
                comment.url.as_deref().and_then(web_address),
                Post::parse(&comment.body),
            )
        });
        let posts: Vec<_> = [(None, Post::parse(&thread.body))]
            .into_iter()
            .chain(comments)
            .collect();
        let mut entry = Self {
            title: title_or_default(&thread.title),
            url: thread.url.as_deref().and_then(web_address),
            number: thread.number,
            state: thread.state,
            fix: remedy::in_thread(&posts),
            ..Self::default()
        };
        for (url, post) in &posts {
            entry.add(url, signatures_of_post(post, formats));
        }
        entry.add(&None, Signature::of_title(&thread.title));
        entry
    }

    pub(super) fn of_note(text: &str, file: Option<&Path>, formats: &Arc<Formats>) -> Self {
        let note = Note::parse(text);
        let posts = [(None, Post::parse(note.body))];
        let file_name = file
            .and_then(Path::file_stem)
            .map(|stem| stem.to_string_lossy().into_owned());
        let mut entry = Self {
            title: title_or_default(&note.title.or(file_name).unwrap_or_default()),
            url: note.url.and_then(web_address),
            note: file.map(Path::to_owned),
            state: note.state.and_then(State::parse),
            fix: match note.fix {
                Some(text) => (!text.is_empty()).then_some(Fix { text, url: None }),
                None => remedy::in_note(&posts),
            },
            advice: note.advice,
            source: note.source.and_then(web_address),
            cues: Arc::new(note.cues),
            ..Self::default()
        };
        // Beside phrases, prose is explanation and not pasted output.
        let has_phrases = !entry.cues.says.is_empty() || !entry.cues.says_only.is_empty();
        if !has_phrases || !posts[0].1.fenced.is_empty() {
            entry.add(&None, signatures_of_post(&posts[0].1, formats));
        }
        entry
    }

    /// Skips what an earlier post showed, as a reply that quotes it does.
    fn add(&mut self, url: &Option<String>, signatures: impl IntoIterator<Item = Signature>) {
        for signature in signatures {
            let is_new = self.signatures.iter().all(|(_, known)| *known != signature);
            if is_new && self.signatures.len() < MOST_SIGNATURES {
                self.signatures.push((url.clone(), signature));
            }
        }
    }

    pub(super) fn shows_the_same_as(&self, other: &Self) -> bool {
        // A saved note's title ends in who failed.
        let reason = |entry: &Self| entry.title.split(" · ").next().map(masked);
        self.signatures == other.signatures
            && (!self.signatures.is_empty() || reason(self) == reason(other))
    }

    pub(super) fn terms(&self) -> BTreeSet<String> {
        let terms = self
            .signatures
            .iter()
            .flat_map(|(_, signature)| signature.terms());
        terms.map(|(term, _)| term).collect()
    }

    /// The tracker and number to show: a note that links to an issue goes by that issue's.
    pub(super) fn reference(&self) -> (String, Option<u64>) {
        match self.url.as_deref().and_then(project_of_issue) {
            Some((project, number)) => (short_name(&project).to_owned(), Some(number)),
            None => (self.tracker.clone(), self.number),
        }
    }
}

fn title_or_default(title: &str) -> String {
    Some(one_line(title, MOST_TITLE_CHARACTERS))
        .filter(|title| !title.is_empty())
        .unwrap_or(UNTITLED.to_owned())
}
