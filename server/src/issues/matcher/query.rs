//! The failure in a log for which issues are sought.

use super::Signature;
use super::said::Said;
use crate::issues::Symbols;
use crate::issues::excerpt::Excerpt;
use crate::model::{Failure, Group, Job};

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
}

fn failure_of<'a>(job: &'a Job, group: &Group) -> Option<&'a Failure> {
    job.failures.get(*group.failures.first()?)
}
