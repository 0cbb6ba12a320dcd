//! The by-rank text: the log regrouped so that each rank's lines stand together.

mod alike;
mod bounded;
mod collector;
mod listing;
mod parts;
mod spool;
mod subjects;

pub(crate) use bounded::by_rank;
pub(crate) use listing::{Item, Listing};

use crate::model::{Owner, RankSet};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Selection {
    /// `None` for everyone, also those without a rank.
    pub ranks: Option<RankSet>,
    /// Print ranks that said the same thing once, under their rank set.
    pub merge: bool,
}

impl Selection {
    fn takes(&self, owner: &Owner) -> bool {
        let ranks = self.ranks.as_ref();
        ranks.is_none_or(|ranks| owner.rank.is_some_and(|rank| ranks.contains(rank)))
    }

    /// What to say where it holds no line.
    fn nothing_in(&self, job: &crate::model::Job) -> String {
        let Some(wanted) = &self.ranks else {
            return "The log has no lines.".to_owned();
        };
        let known: RankSet = job.owners.iter().filter_map(|owner| owner.rank).collect();
        let known = match known.len() {
            0 => "The log does not tell which rank wrote what".to_owned(),
            _ => format!("The log has lines of {}", known.in_words()),
        };
        format!("No lines of {}. {known}.", wanted.in_words())
    }
}
