//! What processes say as they tire of waiting: for whom, and in which operation.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::case::{Case, Evidence};
use super::merge::Process;
use crate::model::{Alike, Quote, Rank, RankSet};

#[derive(Default)]
pub(super) struct TimeOuts {
    /// By the latest message that names any.
    pub awaited: RankSet,
    /// The processes by their operation and its number, the rarest first.
    pub operations: Vec<Alike>,
    /// All have come equally far, yet are in different operations, which can never end.
    pub is_mismatch: bool,
}

impl TimeOuts {
    pub(super) fn new(evidence: Evidence<'_>, cases: &[&Case]) -> Self {
        let mut this = Self::default();
        let mut by_operation: BTreeMap<(u64, &str), Vec<&Case>> = BTreeMap::new();
        let mut seen = FxHashSet::default();
        for &case in cases {
            for wait in case.events.iter().flat_map(|&it| &evidence.event(it).wait) {
                if !wait.awaited.is_empty() {
                    this.awaited = wait.awaited.clone();
                }
                // A process's later time-outs follow from its first.
                if let Some((sequence, name)) = &wait.operation
                    && Process::of(&case.owner).is_none_or(|process| seen.insert(process))
                {
                    by_operation
                        .entry((*sequence, name))
                        .or_default()
                        .push(case);
                    break;
                }
            }
        }
        let sequences = BTreeSet::from_iter(by_operation.keys().map(|(sequence, _)| sequence));
        this.is_mismatch = sequences.len() == 1 && by_operation.len() > 1;
        let alike = |((sequence, name), cases): ((u64, &str), Vec<&Case>)| {
            let ranks: Vec<Rank> = cases.iter().filter_map(|it| it.owner.rank).collect();
            Alike {
                // A message without a rank may be a second one of a process that has one.
                count: ranks.len().max(cases.len() - ranks.len()) as u64,
                ranks: ranks.into_iter().collect(),
                line: Quote {
                    place: cases[0].place,
                    text: format!("{name} #{sequence}"),
                },
                before: Vec::new(),
            }
        };
        this.operations = by_operation.into_iter().map(alike).collect();
        this.operations.sort_by_key(|it| it.count);
        this
    }
}
