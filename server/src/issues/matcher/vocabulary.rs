//! The prior: which words and functions are common before any issue has been seen.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;
use serde::Deserialize;

pub(super) static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    toml::from_str(include_str!("vocabulary.toml")).expect("the built-in vocabulary is valid")
});

/// The lists are explained in `vocabulary.toml`.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Vocabulary {
    pub filler: Names,
    pub common: Names,
    complaints: Names,
    harmless: Phrases,
    personal: Names,
    pub mpi_errors: Phrases,
    pub symptoms: Phrases,
    pub detections: Phrases,
    pub system_errors: Phrases,
    pub system_libraries: Names,
    pub plumbing: Names,
    pub thoroughfares: Names,
    pub waits: Names,
}

#[derive(Deserialize)]
#[serde(from = "String")]
pub(super) struct Names {
    whole: FxHashSet<String>,
    starts: Vec<String>,
}

#[derive(Deserialize)]
#[serde(from = "String")]
pub(super) struct Phrases(Vec<String>);

impl Vocabulary {
    /// Whether a line says of itself that the program goes on.
    pub(super) fn is_harmless(&self, line: &str) -> bool {
        let line = line.to_ascii_lowercase();
        self.harmless.within(&line).next().is_some()
    }

    /// Whether a person wrote it, rather than a program.
    pub(super) fn is_prose(&self, line: &str) -> bool {
        let line = line.to_ascii_lowercase();
        let mut words = line.split([' ', ',', '\'', '’']);
        line.trim_end().ends_with('?') || words.any(|word| self.personal.has(word))
    }

    /// Whether a line that no format knows reads like an error message.
    pub(super) fn is_complaint(&self, line: &str) -> bool {
        let line = line.to_ascii_lowercase();
        let mut words = line.split(|c: char| !c.is_ascii_alphabetic());
        !line.contains("warning")
            && words.any(|word| self.complaints.has(word) || word.ends_with("error"))
    }
}

impl Names {
    pub(super) fn has(&self, name: &str) -> bool {
        self.whole.contains(name) || self.starts.iter().any(|start| name.starts_with(start))
    }
}

impl From<String> for Names {
    fn from(list: String) -> Self {
        let starts = list
            .split_whitespace()
            .filter_map(|name| name.strip_suffix('*'));
        Self {
            whole: list.split_whitespace().map(str::to_owned).collect(),
            starts: starts.map(str::to_owned).collect(),
        }
    }
}

impl Phrases {
    /// Those that stand in a lower-cased text.
    pub(super) fn within<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a str> {
        self.0
            .iter()
            .map(String::as_str)
            .filter(move |phrase| text.contains(phrase))
    }
}

impl From<String> for Phrases {
    fn from(list: String) -> Self {
        Self(
            list.split('|')
                .map(|phrase| phrase.trim().to_owned())
                .collect(),
        )
    }
}
