//! Chooses what the JSON lists, and renumbers it.

use crate::model::Job;
use crate::report::Report;

const MOST_GROUPS: usize = 200;
const MOST_OF_A_GROUP: usize = 10;
const MOST_POSITIONS_OF_A_FAILURE: usize = 20;
const MOST_CALLS: usize = 1000;

pub(super) struct Listed {
    pub groups: Chosen,
    pub failures: Chosen,
    pub stacks: Chosen,
    pub positions: Chosen,
    /// How many calls of a hang's tree.
    pub calls: usize,
}

/// Sorted indices into one of the job's lists.
pub(super) struct Chosen(pub Vec<usize>);

impl Listed {
    pub(super) fn all(job: &Job) -> Self {
        Self {
            groups: (0..job.groups.len()).collect(),
            failures: (0..job.failures.len()).collect(),
            stacks: (0..job.stacks.len()).collect(),
            positions: (0..job.positions.len()).collect(),
            calls: calls(job),
        }
    }

    /// The first of each group, and whatever failure those refer to.
    pub(super) fn bounded(report: &Report) -> Self {
        let job = &report.job;
        let groups = &job.groups[..job.groups.len().min(MOST_GROUPS)];
        let first = |members: &[usize]| members[..members.len().min(MOST_OF_A_GROUP)].to_vec();
        let stacks: Chosen = groups
            .iter()
            .flat_map(|group| first(&group.stacks))
            .collect();
        let failures: Chosen = (groups.iter().flat_map(|group| first(&group.failures)))
            .chain(
                stacks
                    .0
                    .iter()
                    .filter_map(|&stack| job.stacks[stack].failure),
            )
            .chain(job.suspects.iter().copied())
            .chain(
                job.launches
                    .iter()
                    .filter_map(|it| it.first_cause)
                    .take(MOST_GROUPS),
            )
            .collect();
        let of_failures = failures
            .0
            .iter()
            .flat_map(|&it| report.positions_of(it).take(MOST_POSITIONS_OF_A_FAILURE));
        Self {
            groups: (0..groups.len()).collect(),
            positions: of_failures.collect(),
            calls: calls(job).min(MOST_CALLS),
            failures,
            stacks,
        }
    }
}

fn calls(job: &Job) -> usize {
    job.hang.as_ref().map_or(0, |hang| hang.calls.len())
}

impl Chosen {
    /// The index in the JSON's list, for one in the job's.
    pub(super) fn index_of(&self, index: usize) -> Option<usize> {
        self.0.binary_search(&index).ok()
    }

    pub(super) fn indices_of(&self, indices: &[usize]) -> Vec<usize> {
        indices
            .iter()
            .filter_map(|&index| self.index_of(index))
            .collect()
    }
}

impl FromIterator<usize> for Chosen {
    fn from_iter<I: IntoIterator<Item = usize>>(indices: I) -> Self {
        let mut indices = Vec::from_iter(indices);
        indices.sort_unstable();
        indices.dedup();
        Self(indices)
    }
}
