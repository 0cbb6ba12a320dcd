//! Tells calls of `MPI_Abort` apart. All say the same, but for a code and what some process wrote before.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::agreed::Agreed;
use super::case::{Case, Evidence, Guessed};
use crate::mask;
use crate::model::Kind;

/// More codes than this in one launch are values of the program's, not kinds of error.
const MOST_CODES: usize = 3;

/// What is equal for the wordless aborts of one bug.
#[derive(Clone, Copy)]
pub(super) enum Cause {
    /// Often one rank says what is wrong, and all abort. This is that rank's case.
    ToldBy(usize),
    Code(i64),
}

/// By case.
pub(super) fn causes(evidence: Evidence<'_>, cases: &[Case]) -> Vec<Option<Cause>> {
    let abort_of = |case: &Case| {
        let mut events = case.events.iter().map(|&it| evidence.event(it));
        events.find(|event| event.kind == Kind::AbortCall)
    };
    let mut launches: BTreeMap<usize, Vec<(usize, Option<i64>)>> = BTreeMap::new();
    for (index, case) in cases.iter().enumerate() {
        let is_told =
            (case.guess).is_some_and(|it| it < Guessed::Further || abort_of(case).is_some());
        if is_told || evidence.is_bare_abort(case) {
            let code = abort_of(case).and_then(|event| event.exit_code);
            launches
                .entry(case.owner.launch)
                .or_default()
                .push((index, code));
        }
    }
    let mut causes = vec![None; cases.len()];
    for aborts in launches.values() {
        let codes: FxHashSet<i64> = aborts.iter().filter_map(|abort| abort.1).collect();
        // Programs pass their rank as the code too.
        let offset = |&(case, code): &(usize, Option<i64>)| {
            code?.checked_sub(cases[case].owner.rank?.0.into())
        };
        let offsets: FxHashSet<Option<i64>> = aborts.iter().map(offset).collect();
        let is_rank = offsets.len() == 1 && !offsets.contains(&None);
        let codes_tell = (2..=MOST_CODES).contains(&codes.len()) && !is_rank;
        let mut told: FxHashMap<Option<i64>, (Agreed<u64>, usize)> = FxHashMap::default();
        for &(case, code) in aborts.iter().filter(|it| cases[it.0].guess.is_some()) {
            let words = evidence.first(&cases[case]).sentences.first();
            let of_code = told.entry(code.filter(|_| codes_tell));
            let (message, _) = of_code.or_insert((Agreed::Unsaid, case));
            message.add(words.map(|it| mask::hash(it.text.as_bytes())));
        }
        for &(case, code) in aborts.iter().filter(|it| cases[it.0].guess.is_none()) {
            let code = code.filter(|_| codes_tell);
            let teller = told
                .get(&code)
                .filter(|(message, _)| message.value().is_some());
            causes[case] = (teller.map(|it| Cause::ToldBy(it.1))).or(code.map(Cause::Code));
        }
    }
    causes
}
