//! Sorts a stuck job's processes by where they stand, to tell whom the others wait for.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::likeness::function_key;
use crate::failure::bare_name;
use crate::format::FrameKind;
use crate::model::{Job, Party, RankSet, Stack};

/// Of libraries other than MPI, in lower case and without underscores.
const CALLS_THAT_WAIT: &str = "allreduce allgather alltoall reducescatter broadcast barrier recv \
    gather scatter reduce send monitoredbarrier initprocessgroup c10d::";
const SEVERAL_CALLS: &str = "communication";

/// `stacks` has one for each process. A party outside any communication call comes first, since the
/// others can only wait for it, and then the smaller one.
pub(super) fn parties(job: &Job, stacks: &[usize]) -> Vec<Party> {
    let mut by_shape: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
    for &stack in stacks {
        let alike = by_shape.entry(job.stacks[stack].shape).or_default();
        alike.push(stack);
    }
    // By the program's own frames, and then by the call.
    let mut by_place: BTreeMap<_, BTreeMap<Option<String>, Vec<usize>>> = BTreeMap::new();
    let mut shapes: Vec<_> = by_shape.into_values().collect();
    shapes.sort_unstable();
    let mut at_calls = BTreeMap::new();
    for alike in shapes {
        let stack = &job.stacks[alike[0]];
        let (callers, call) = callers_and_call(stack);
        let frames = callers.iter().map(|&it| &stack.frames[it]);
        let place = Vec::from_iter(frames.map(|it| (function_key(it), it.frame.file_line)));
        if call.is_none() && callers.first() == Some(&0) {
            at_calls.entry(place).or_insert(Vec::new()).extend(alike);
        } else {
            let calls = by_place.entry(place).or_default();
            calls.entry(call).or_default().extend(alike);
        }
    }
    // A dump with only Python's frames ends at the line whose call another dump shows.
    for (place, alike) in at_calls {
        let calls = by_place.entry(place).or_default();
        let call = calls.keys().next_back().cloned().flatten();
        calls.entry(call).or_default().extend(alike);
    }
    let party = |(call, mut stacks): (Option<String>, Vec<usize>)| {
        stacks.sort_unstable();
        let owners = || stacks.iter().map(|&it| &job.stacks[it].owner);
        // Stacks that name no process may be second ones of those that do.
        let named = owners().filter(|owner| owner.names_process()).count();
        Party {
            stack: stacks[0],
            callers: callers_and_call(&job.stacks[stacks[0]]).0,
            call,
            ranks: owners().filter_map(|owner| owner.rank).collect(),
            count: named.max(stacks.len() - named) as u64,
        }
    };
    let has_several_places = by_place.len() > 1;
    let mut parties = Vec::new();
    for (place, mut calls) in by_place {
        parties.extend(calls.remove_entry(&None).map(party));
        // One call of a library can be a receive on one rank and a broadcast on the next.
        if has_several_places && calls.len() > 1 && place.iter().any(|(_, line)| line.is_some()) {
            let stacks = calls.into_values().flatten().collect();
            parties.push(party((Some(SEVERAL_CALLS.to_owned()), stacks)));
        } else {
            parties.extend(calls.into_iter().map(party));
        }
    }
    parties.sort_by_key(|it| (it.call.is_some(), it.count, it.stack));
    parties
}

/// The ranks of all groups but one that holds most processes. Each comes with its number of them.
pub(super) fn outside_majority<'a>(groups: impl Iterator<Item = (&'a RankSet, u64)>) -> RankSet {
    let mut by_size: Vec<_> = groups.collect();
    by_size.sort_by_key(|&(_, count)| Reverse(count));
    let all: u64 = by_size.iter().map(|(_, count)| count).sum();
    match &by_size[..] {
        [(_, most), others @ ..] if most * 2 > all => RankSet::union(others.iter().map(|it| it.0)),
        _ => RankSet::default(),
    }
}

/// The program's own frames, innermost first, and the communication call that they made.
///
/// Inside that call, ranks that wait alike are caught at different spots of a polling loop.
fn callers_and_call(stack: &Stack) -> (Vec<usize>, Option<String>) {
    let frame = |index: usize| &stack.frames[index].frame;
    let is_own = |&index: &usize| frame(index).kind == FrameKind::Application;
    let call_at = |index: usize| {
        let name = communication_call(frame(index).function.as_deref()?)?;
        (!is_own(&index)).then_some((index, name))
    };
    let (start, call) = stack.relevant.clone().rev().find_map(call_at).unzip();
    let callers = start.unwrap_or(stack.relevant.start)..stack.relevant.end;
    (callers.filter(is_own).collect(), call)
}

fn communication_call(function: &str) -> Option<String> {
    let name = bare_name(function);
    // Open MPI's `MPI_Finalize` ends in a jump to `ompi_mpi_finalize`, and so has no frame.
    let inner = name
        .strip_prefix("ompi_")
        .filter(|it| it.starts_with("mpi_"));
    let name = (inner.or(name.strip_prefix(['P', 'p']))).unwrap_or(&name);
    let is_mpi = name.to_ascii_lowercase().starts_with("mpi_");
    if is_mpi {
        // `PMPI_Barrier`, and Fortran's `pmpi_barrier__` or `mpi_barrier_f08_`
        let call = name.get("MPI_".len()..)?.trim_end_matches('_');
        let mut letters = call.split("_f08").next()?.chars();
        let first = letters.next()?.to_ascii_uppercase();
        return Some(format!("MPI_{first}{}", letters.as_str()));
    }
    let name = bare_name(function);
    let plain = name.to_ascii_lowercase().replace('_', "");
    let plain = plain.trim_start_matches("nccl");
    let mut calls = CALLS_THAT_WAIT.split_whitespace();
    (calls.any(|it| plain.starts_with(it))).then(|| name.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_has_the_name_that_its_user_wrote() {
        for (function, call) in [
            ("PMPI_Barrier", Some("MPI_Barrier")),
            ("pmpi_allreduce__", Some("MPI_Allreduce")),
            ("mpi_barrier_f08_", Some("MPI_Barrier")),
            ("mpi_allreduce_f08ts_", Some("MPI_Allreduce")),
            ("ompi_mpi_finalize", Some("MPI_Finalize")),
            ("all_gather_into_tensor", Some("all_gather_into_tensor")),
            ("ncclAllReduce", Some("ncclAllReduce")),
            ("c10d::Work::wait(long)", Some("c10d::Work::wait")),
            ("nanosleep", None),
        ] {
            assert_eq!(communication_call(function).as_deref(), call);
        }
    }
}
