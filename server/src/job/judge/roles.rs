//! Separates causes from consequences.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::job::case::{Aftermath, Case, Evidence};
use crate::model::{Kind, OwnerKind, Rank, Role, Signal};
use crate::survey;

/// Gives failures the kind that the others in their launch show them to be. `cases` are in order.
pub(in crate::job) fn settle_roles(evidence: Evidence<'_>, cases: &mut [Case]) {
    settle_torn_exceptions(evidence, cases);
    settle_cut_off_exceptions(evidence, cases);
    settle_victims(evidence, cases);
    settle_clean_up(evidence, cases);
}

/// Ranks tear each other's `terminate called`, so one without words goes with those that have some.
fn settle_torn_exceptions(evidence: Evidence<'_>, cases: &mut [Case]) {
    let key = |case: &Case| (case.owner.launch, &*evidence.first(case).form.name);
    let is_thrown = |case: &Case| {
        let form = &evidence.first(case).form;
        form.exception && form.raises_signal
    };
    let is_wordless =
        |case: &Case| !case.owner.names_process() && !evidence.first(case).has_details;
    let mut all_react: FxHashMap<(usize, &str), bool> = FxHashMap::default();
    for case in cases.iter() {
        if is_thrown(case) && !is_wordless(case) {
            *all_react.entry(key(case)).or_insert(true) &= case.role() == Role::Consequence;
        }
    }
    for case in cases {
        let is_torn = is_thrown(case) && is_wordless(case) && evidence.first(case).is_generic;
        if is_torn && all_react.get(&key(case)) == Some(&true) {
            case.kind = Kind::PeerLost;
        }
    }
}

/// A traceback without its last line tells less than a failure before it, and is mostly a launcher's.
fn settle_cut_off_exceptions(evidence: Evidence<'_>, cases: &mut [Case]) {
    // By launch: the last failure that may have ended it.
    let mut before: FxHashMap<usize, usize> = FxHashMap::default();
    for index in 0..cases.len() {
        let (case, first) = (&cases[index], evidence.first(&cases[index]));
        let is_cut_off = first.form.catchable && first.is_generic && case.kind == Kind::Complaint;
        let earlier = before.get(&case.owner.launch).map(|&it| &cases[it]);
        if is_cut_off && case.launcher_messages.is_empty() {
            if earlier.is_some_and(|earlier| earlier.owner.may_be(&case.owner)) {
                cases[index].kind = Kind::CleanUp;
            }
        } else if case.aftermath < Aftermath::Much && !first.form.echo {
            before.insert(case.owner.launch, index);
        }
    }
}

/// Whoever names a rank that crashed or was killed has lost it, in whatever words.
fn settle_victims(evidence: Evidence<'_>, cases: &mut [Case]) {
    let is_gone = |case: &&Case| case.kind == Kind::Crash || case.kind == Kind::Limit;
    let gone = cases.iter().filter(is_gone);
    let gone: Vec<_> = gone
        .filter_map(|it| Some((it.owner.launch, it.owner.rank?)))
        .collect();
    let gone = FxHashSet::from_iter(gone);
    if gone.is_empty() {
        return;
    }
    for case in cases.iter_mut().filter(|it| it.kind == Kind::Complaint) {
        let sentences = evidence.first(case).sentences.iter();
        let mut named = sentences
            .flat_map(|it| survey::ranks_named(&it.text))
            .map(Rank);
        let launch = case.owner.launch;
        if named.any(|rank| Some(rank) != case.owner.rank && gone.contains(&(launch, rank))) {
            case.kind = Kind::PeerLost;
        }
    }
}

/// A kill or an exit code next to a better explanation is the launcher cleaning up.
fn settle_clean_up(evidence: Evidence<'_>, cases: &mut [Case]) {
    let is_bare_end = |case: &Case| {
        let is_exit = case.kind == Kind::Exit && case.signal.is_none_or(|it| it == Signal::KILL);
        case.hearsay && (is_exit || evidence.first(case).form.echo)
    };
    // By launch: its first failure of the best sort.
    let mut best: FxHashMap<usize, ((bool, bool, bool), usize)> = FxHashMap::default();
    let mut timed_out = FxHashSet::default();
    for (index, case) in cases.iter_mut().enumerate() {
        // A scheduler that ends a job kills the launcher's daemons too.
        if evidence.is_time_limit(case) {
            timed_out.insert(case.owner.launch);
        } else if case.owner.kind == OwnerKind::Daemon && timed_out.contains(&case.owner.launch) {
            case.kind = Kind::CleanUp;
        }
        if case.is_fatal
            && case.role() != Role::Consequence
            && evidence.doubt(case) < Aftermath::Much
        {
            let sort = (
                is_bare_end(case),
                evidence.is_time_limit(case),
                case.hearsay,
            );
            let known = best.entry(case.owner.launch).or_insert((sort, index));
            *known = (*known).min((sort, index));
        }
    }
    for index in 0..cases.len() {
        let case = &cases[index];
        let Some(&(_, best_index)) = best.get(&case.owner.launch) else {
            continue;
        };
        let best = &cases[best_index];
        let is_named_first = case
            .all_events()
            .any(|it| evidence.event(it).is_named_first);
        let is_kill_after_exit =
            case.signal == Some(Signal::KILL) && best.signal.is_none() && !is_named_first;
        // The other ranks hang when one exits, and a time limit does not explain that exit.
        let is_exit_before_limit = evidence.is_time_limit(best)
            && case.signal.is_none()
            && (case.owner.names_process() || case.ranks.is_some())
            && case.place.file == best.place.file
            && index < best_index;
        let is_clean_up = case.role() == Role::Unknown
            && is_bare_end(case)
            && !is_exit_before_limit
            && (!is_bare_end(best) || is_kill_after_exit);
        // A parent raises an exception for the signal that its child has reported.
        let is_passed_on = evidence.first(case).is_launchers
            && !best.hearsay
            && case.signal.is_some()
            && case.signal == best.signal;
        if is_clean_up || is_passed_on {
            cases[index].kind = Kind::CleanUp;
        }
    }
}
