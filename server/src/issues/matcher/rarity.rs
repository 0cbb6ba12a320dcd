//! How much a term says, given how many known issues have it.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::issues::shelf::Shelf;

/// Issues that are imagined to have no term at all, so that a small store does not make common
/// what three of its five issues share.
const UNSEEN_ISSUES: f32 = 200.0;

pub(super) struct Rarity<'a> {
    shelves: &'a [&'a dyn Shelf],
    issues: f32,
    known: RefCell<FxHashMap<String, f32>>,
}

impl<'a> Rarity<'a> {
    pub(super) fn new(shelves: &'a [&'a dyn Shelf]) -> Self {
        let issues = shelves.iter().map(|shelf| shelf.size() as f32).sum::<f32>() + UNSEEN_ISSUES;
        Self {
            shelves,
            issues,
            known: RefCell::default(),
        }
    }

    /// 1 for a term of one issue or none, and near 0 for a term of all.
    pub(super) fn of(&self, term: &str) -> f32 {
        if let Some(&rarity) = self.known.borrow().get(term) {
            return rarity;
        }
        let holders: f32 = self
            .shelves
            .iter()
            .map(|shelf| shelf.frequency(term) as f32)
            .sum();
        let rarity = (self.issues / holders.max(1.0)).ln() / self.issues.ln();
        self.known.borrow_mut().insert(term.to_owned(), rarity);
        rarity
    }
}
