//! Tells calls of `MPI_Abort` apart. All say the same, but for a code and what the process wrote before.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Failure;
use super::agreed::Agreed;
use super::case::{Case, Evidence};
use super::likeness::is_complaint;
use crate::mask::masked;

/// More codes than this in one launch are values of the program's, not kinds of error.
const MOST_CODES: usize = 3;

struct Abort {
    case: usize,
    code: Option<i64>,
    complaint: Option<u32>,
}

/// What is equal for the aborts of one bug.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Reason {
    /// The number of a distinct masked line.
    Complaint(u32),
    Code(i64),
}

/// By case. A launch's only abort needs none.
pub(super) fn reasons(
    evidence: Evidence<'_>,
    cases: &[Case],
    failures: &[Failure],
) -> Vec<Option<Reason>> {
    let mut numbers: FxHashMap<String, u32> = FxHashMap::default();
    let mut launches: BTreeMap<usize, Vec<Abort>> = BTreeMap::new();
    for (index, (case, failure)) in cases.iter().zip(failures).enumerate() {
        if evidence.is_bare_abort(case) {
            let mut reports = case.reports.iter();
            let lines = failure.last_lines.iter().rev();
            let mut own = lines.filter(|_| !failure.last_lines_are_shared);
            launches.entry(case.owner.launch).or_default().push(Abort {
                case: index,
                code: reports.find_map(|&report| evidence.report(report).exit_code),
                complaint: own.find(|line| is_complaint(&line.text)).map(|line| {
                    let next = numbers.len() as u32;
                    *numbers.entry(masked(&line.text)).or_insert(next)
                }),
            });
        }
    }
    let mut reasons = vec![None; cases.len()];
    for aborts in launches.values().filter(|aborts| aborts.len() > 1) {
        let codes: FxHashSet<i64> = aborts.iter().filter_map(|abort| abort.code).collect();
        // Programs pass their rank as the code too.
        let offsets: FxHashSet<Option<i64>> = aborts
            .iter()
            .map(|abort| {
                let rank = cases[abort.case].owner.rank?;
                abort.code?.checked_sub(rank.0.into())
            })
            .collect();
        let is_rank = offsets.len() == 1 && !offsets.contains(&None);
        let codes_tell = (2..=MOST_CODES).contains(&codes.len()) && !is_rank;
        let code_of = |abort: &Abort| abort.code.filter(|_| codes_tell);
        let mut complaints: FxHashMap<Option<i64>, Agreed<u32>> = FxHashMap::default();
        for abort in aborts {
            let of_code = complaints.entry(code_of(abort)).or_default();
            of_code.add(abort.complaint);
        }
        for abort in aborts {
            // Often one rank says what is wrong, and all abort.
            let shared = || complaints.get(&code_of(abort))?.value();
            reasons[abort.case] = match abort.complaint.or_else(shared) {
                Some(complaint) => Some(Reason::Complaint(complaint)),
                None => code_of(abort).map(Reason::Code),
            };
        }
    }
    reasons
}
