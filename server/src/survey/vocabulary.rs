//! The survey's words and weights, from `grammars/survey/words.toml`, which explains them.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use serde::Deserialize;

/// So few lines of work part nothing: they are details, or another process's.
pub(super) const NEARBY: u32 = 3;
const WORDS: &str = include_str!("../../../grammars/survey/words.toml");

/// A test shows that the file holds no error.
pub(super) static VOCABULARY: LazyLock<Vocabulary> =
    LazyLock::new(|| Vocabulary::parse(WORDS).unwrap_or_default());

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Vocabulary {
    pub weights: Weights,
    pub thresholds: Thresholds,
    pub other_files: Vec<OtherFile>,
    pub reports: Vec<Footer>,
    pub cues: Cues,
    words: Vec<Words>,
    /// By their first word, the longest first.
    #[serde(skip)]
    phrases: FxHashMap<String, Vec<Phrase>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Weights {
    pub tag: f32,
    pub further_complaint: f32,
    pub set_off: f32,
    pub position: f32,
    pub ending: f32,
    pub before_death: f32,
    pub announced: f32,
    pub least_if_tagged: f32,
    pub went_on: f32,
    pub fell_silent: f32,
    pub all_there_is: f32,
    pub calm: f32,
    pub going_on: f32,
    pub recurring: f32,
    pub normal_end: f32,
    pub defeat: f32,
    pub last_verdict: f32,
    pub hollow: f32,
    pub afterthought: f32,
    pub lateness: Vec<(u32, f32)>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Thresholds {
    pub weak: f32,
    pub strong: f32,
    pub alone: f32,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct OtherFile {
    pub name: String,
    /// Its first line starts with one of these.
    pub starts: Vec<String>,
    /// Or `least` lines hold one of these.
    pub holds: Vec<String>,
    pub least: usize,
}

/// How a scheduler's report starts, and how it ends.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Footer {
    pub first: String,
    pub last: String,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Cues {
    pub whole: Cue,
    pub phase: Cue,
    pub beginning: Cue,
    pub accounting: Cue,
    pub workaround: Cue,
    pub verdict: Cue,
}

/// Phrases that count in one place of a line, and are ordinary words elsewhere.
#[derive(Default, Deserialize)]
#[serde(from = "String")]
pub(super) struct Cue(Vec<Vec<String>>);

impl From<String> for Cue {
    fn from(list: String) -> Self {
        Self(phrases(&list).collect())
    }
}

impl Cue {
    pub(super) fn starts(&self, words: &[&str]) -> bool {
        self.0.iter().any(|phrase| starts(phrase, words))
    }
}

fn phrases(list: &str) -> impl Iterator<Item = Vec<String>> {
    (list.split(',')).map(|phrase| phrase.split_whitespace().map(str::to_owned).collect())
}

fn starts(phrase: &[String], words: &[&str]) -> bool {
    let same = |(wanted, word): (&String, &&str)| wanted == word || (wanted == "#" && *word == "0");
    phrase.len() <= words.len() && phrase.iter().zip(words).all(same)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Words {
    means: Meaning,
    #[serde(default)]
    weight: f32,
    phrases: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Meaning {
    Severity,
    Tag,
    Complaint,
    Defeat,
    Recovery,
    Ending,
    BadExit,
    Hollow,
    Calm,
    GoingOn,
    Nothing,
    Success,
    SuccessOf,
    MereEnd,
    LastWord,
    OwnRank,
    LeadingRank,
    Filler,
}

pub(super) struct Phrase {
    pub words: Vec<String>,
    pub means: Meaning,
    pub weight: f32,
}

impl Vocabulary {
    fn parse(text: &str) -> Result<Self, toml::de::Error> {
        let mut vocabulary: Self = toml::from_str(text)?;
        for list in std::mem::take(&mut vocabulary.words) {
            for words in phrases(&list.phrases) {
                let first = words.first().cloned().unwrap_or_default();
                vocabulary.phrases.entry(first).or_default().push(Phrase {
                    words,
                    means: list.means,
                    weight: list.weight,
                });
            }
        }
        for phrases in vocabulary.phrases.values_mut() {
            phrases.sort_by_key(|phrase| std::cmp::Reverse(phrase.words.len()));
        }
        Ok(vocabulary)
    }

    /// The longest phrases with which these words start. Several lists can hold the same one.
    pub(super) fn phrases_at<'a>(&'a self, words: &[&str]) -> impl Iterator<Item = &'a Phrase> {
        let phrases = words.first().and_then(|first| self.phrases.get(*first));
        let fits = move |phrase: &&Phrase| starts(&phrase.words, words);
        let mut longest = 0;
        let fitting = phrases.into_iter().flatten().filter(fits);
        fitting.take_while(move |phrase| {
            longest = phrase.words.len().max(longest);
            phrase.words.len() == longest
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_holds_no_error() {
        let vocabulary = Vocabulary::parse(WORDS).unwrap();
        let mut words = vocabulary
            .phrases
            .values()
            .flatten()
            .flat_map(|it| &it.words);
        assert!(words.all(|word| *word == word.to_lowercase()));
        assert!(!vocabulary.phrases.contains_key(""));
    }
}
