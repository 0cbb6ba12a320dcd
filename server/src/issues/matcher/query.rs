//! The failure in a log for which issues are sought.

use super::Signature;
use super::call::{FULL, TELLING};
use super::cues::Said;
use super::wording::Wording;
use crate::issues::Symbols;
use crate::issues::excerpt::Excerpt;
use crate::model::{Failure, Group, Job};

const MOST_SEARCH_TERMS: usize = 4;

#[derive(Default)]
pub(in crate::issues) struct Query {
    /// With the names from debug information, and as printed: an issue can show either.
    pub(super) signatures: Vec<Signature>,
    pub(super) said: Said,
    pub(super) has_failed: bool,
}

impl Query {
    pub(in crate::issues) fn of_group(job: &Job, group: usize, symbols: Symbols<'_>) -> Self {
        let Some(group) = job.groups.get(group) else {
            return Self::default();
        };
        let mut signatures = Signature::of_group(job, group, symbols);
        for printed in Signature::of_group(job, group, &|_, _| Vec::new()) {
            if !signatures.contains(&printed) {
                signatures.push(printed);
            }
        }
        let failure = failure_of(job, group);
        let mut said = failure.map_or_else(Said::default, |failure| Said::of(job, failure));
        let calls = signatures.iter().flat_map(|signature| &signature.calls);
        said.own_texts.extend(calls.map(|call| call.name.clone()));
        Self {
            signatures,
            said,
            has_failed: job.outcome.is_bad(),
        }
    }

    /// Adds the lines in and around the group's failure. Without such a group, only patterns can match.
    pub(in crate::issues) fn with(mut self, job: &Job, group: usize, excerpt: &Excerpt) -> Self {
        match job.groups.get(group).and_then(|it| failure_of(job, it)) {
            Some(failure) => self.said.read(job, failure, excerpt),
            None if group == 0 => self.said.read_patterns(job, excerpt),
            None => {}
        }
        self
    }

    /// A few words that a report of the same bug would hold. A tracker's search wants all of them.
    pub(in crate::issues) fn search_terms(&self) -> Vec<String> {
        let Some(signature) = self.signatures.first() else {
            return Vec::new();
        };
        let calls = signature.calls.iter().filter(|call| call.prior >= TELLING);
        let functions = calls.filter_map(|call| call.name.rsplit("::").next());
        let words: Vec<_> = signature
            .messages
            .iter()
            .take(1)
            .flat_map(Wording::own_words)
            .collect();
        let names = words.iter().filter(|word| word.prior >= FULL).take(2);
        let plain = words.iter().filter(|word| word.prior < FULL).take(3);
        let candidates = functions
            .take(if words.is_empty() { 2 } else { 1 })
            .chain(names.chain(plain).map(|word| word.text.as_str()));
        let mut terms: Vec<String> = Vec::new();
        // Anything else could be an operator of the tracker's search.
        let is_inert = |term: &&str| {
            term.chars()
                .all(|c| c.is_alphanumeric() || "_.".contains(c))
        };
        for term in candidates.filter(is_inert) {
            if terms.len() < MOST_SEARCH_TERMS && !terms.iter().any(|known| known == term) {
                terms.push(term.to_owned());
            }
        }
        terms
    }

    /// The libraries, functions and message words at the place of the failure, innermost first.
    pub(in crate::issues) fn origins(&self) -> Vec<&str> {
        let Some(signature) = self.signatures.first() else {
            return Vec::new();
        };
        let site = signature.calls.iter().take(2);
        let mut origins: Vec<&str> = site
            .flat_map(|call| [call.module.as_deref().unwrap_or_default(), &call.key])
            .collect();
        let words = signature
            .messages
            .iter()
            .take(1)
            .flat_map(|message| &message.parts().words);
        origins.extend(
            words
                .map(|word| word.key.as_str())
                .filter(|key| key.contains('_')),
        );
        origins
    }
}

fn failure_of<'a>(job: &'a Job, group: &Group) -> Option<&'a Failure> {
    job.failures.get(*group.failures.first()?)
}
