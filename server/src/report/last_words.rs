//! How far a job got that stopped without saying why.

use super::Report;
use crate::model::{Alike, Hang, Outcome, RankSet};

const MOST_KINDS: usize = 5;

impl Report {
    /// The last lines of the ranks that differ from the rest or, where the log just stops, its own,
    /// which has no ranks.
    pub(crate) fn last_words(&self) -> Vec<Alike> {
        let job = &*self.job;
        let apart = job.hang.as_ref().map(Hang::apart).unwrap_or_default();
        if apart.is_empty() {
            let is_silent = matches!(job.outcome, Outcome::Unknown | Outcome::Stuck);
            let last = job.ending.last_line.clone().filter(|_| is_silent);
            return Vec::from_iter(last.map(|line| Alike {
                ranks: RankSet::default(),
                count: 1,
                line,
                before: Vec::new(),
            }));
        }
        let all = job.hang.iter().flat_map(|hang| &hang.last_lines);
        let of_odd = all.filter(|it| it.ranks.without(&apart).is_empty());
        of_odd.take(MOST_KINDS).cloned().collect()
    }
}
