//! Shows where a stuck job's processes stand, and who is missing.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::case::{Case, Evidence};
use super::likeness::function_key;
use super::merge::Process;
use super::parties::{outside_majority, parties};
use super::{Call, Hang, Job, Kind, Role, Stack};
use crate::failure::{FrameKind, Signal, bare_name};
use crate::writer::{Activity, Rank, RankSet};

const DEEPEST_CALL: usize = 200;
/// A rank stopped early if the typical rank printed so many lines more.
const LINES_BEHIND: u32 = 3;

/// Returns the launch that hung, too.
pub(super) fn hang(evidence: Evidence<'_>, cases: &[Case], job: &Job) -> Option<(usize, Hang)> {
    let is_timeout = |case: &Case| evidence.is_timeout(case);
    let is_stopped = |case: &Case| {
        case.role() == Role::Consequence
            || (case.role() == Role::Unknown
                && case.is_fatal
                && case.signal.is_some_and(|signal| signal != Signal::ABORT))
    };
    // Where a process is known to be gone, the peers that lost it were not stuck.
    let with_loss: FxHashSet<usize> = cases
        .iter()
        .filter(|case| case.role() == Role::Unknown && case.hearsay && case.owner.names_process())
        .map(|case| case.owner.launch)
        .collect();
    let was_waiting = |case: &Case| {
        let event = evidence.first(case);
        // An interrupt is how users stop a stuck job.
        let is_bereft = evidence.form(case.events[0]).exception
            && event.kind != Kind::Stopped
            && with_loss.contains(&case.owner.launch);
        !event.is_launchers && (is_timeout(case) || (is_stopped(case) && !is_bereft))
    };
    let is_waiting = |stack: &Stack| {
        stack
            .failure
            .is_none_or(|failure| was_waiting(&cases[failure]))
    };
    let waiting = || {
        job.stacks
            .iter()
            .enumerate()
            .filter(|(_, stack)| is_waiting(stack))
    };
    let timed_out = cases
        .iter()
        .find(|case| is_timeout(case))
        .map(|case| case.owner.launch);
    let launch =
        timed_out.or_else(|| waiting().next_back().map(|(_, stack)| stack.owner.launch))?;
    let has_crash = |case: &Case| {
        case.owner.launch == launch
            && case.role() == Role::Cause
            && case.is_fatal
            && !is_timeout(case)
    };
    if cases.iter().any(has_crash) {
        return None;
    }
    let stacks = main_threads(waiting().filter(|(_, stack)| stack.owner.launch == launch));
    let (calls, parties) = if stacks.len() > 1 {
        (call_tree(job, &stacks), parties(job, &stacks))
    } else {
        Default::default()
    };
    let timeouts = cases
        .iter()
        .filter(|case| case.owner.launch == launch && is_timeout(case) && !case.hearsay);
    let dumps = stacks
        .iter()
        .map(|&stack| &job.stacks[stack].owner)
        .filter(|_| stacks.len() > 1 || timed_out.is_some());
    let reporters: Vec<Option<Rank>> = timeouts
        .map(|case| case.owner.rank)
        .chain(dumps.map(|owner| owner.rank))
        .collect();
    // A report without a rank could be anyone's.
    let reported: Option<RankSet> = reporters.iter().copied().collect();
    let everyone = job.launches[launch]
        .ranks
        .runs()
        .last()
        .map(|last| RankSet::from_runs([0..=*last.end()]));
    let size = everyone.as_ref().map_or(0, RankSet::len);
    let silent = everyone
        .zip(reported)
        .filter(|(_, reported)| !reported.is_empty())
        .map(|(everyone, reported)| everyone.without(&reported));
    let stopped_early = if timed_out.is_some() || !calls.is_empty() {
        stopped_early(evidence, job, launch)
    } else {
        RankSet::default()
    };
    let silent = silent.unwrap_or_default();
    // Where most ranks are absent, the log is only a part of the job's.
    let is_few = |ranks: &&RankSet| !ranks.is_empty() && ranks.len() * 2 < size;
    let absent = [&stopped_early, &silent].into_iter().find(is_few);
    let odd = match parties.len() {
        0 | 1 => absent.cloned().unwrap_or_default(),
        _ => outside_majority(&parties),
    };
    Some(Hang {
        calls,
        silent,
        stopped_early,
        parties,
        odd,
    })
    .filter(|hang| *hang != Hang::default())
    .map(|hang| (launch, hang))
}

fn is_main_thread(stack: &Stack) -> bool {
    let is_entry = |function: &str| {
        matches!(
            &*bare_name(function),
            "main" | "MAIN__" | "<module>" | "main.main" | "__libc_start_main"
        )
    };
    stack
        .frames
        .iter()
        .rev()
        .take(12)
        .filter_map(|frame| frame.frame.function.as_deref())
        .any(is_entry)
}

/// One stack for each process: its main thread's, from its last dump.
fn main_threads<'a>(stacks: impl Iterator<Item = (usize, &'a Stack)>) -> Vec<usize> {
    let (mut named, mut unnamed) = (BTreeMap::new(), Vec::new());
    let mut mains: FxHashMap<usize, bool> = FxHashMap::default();
    for (index, stack) in stacks {
        let is_main = *mains
            .entry(stack.shape)
            .or_insert_with(|| is_main_thread(stack));
        match Process::of(&stack.owner) {
            Some(process) => {
                let own_frames = stack
                    .frames
                    .iter()
                    .filter(|frame| frame.frame.kind == FrameKind::Application)
                    .count();
                let weight = (is_main, if is_main { 0 } else { own_frames }, index);
                named
                    .entry(process)
                    .and_modify(|best| *best = weight.max(*best))
                    .or_insert(weight);
            }
            None => unnamed.extend(is_main.then_some(index)),
        }
    }
    unnamed.extend(named.into_values().map(|(_, _, index)| index));
    unnamed.sort_unstable();
    unnamed
}

fn call_tree(job: &Job, stacks: &[usize]) -> Vec<Call> {
    struct Node {
        call: Call,
        ranks: Vec<Rank>,
        /// Of its stacks, those that name no process, and so may be second ones of those that do.
        nameless: u64,
        callees: Vec<usize>,
    }
    let mut shapes: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    stacks.iter().for_each(|&stack| {
        shapes
            .entry(job.stacks[stack].shape)
            .or_default()
            .push(stack)
    });
    let node = |depth, stack, frame| Node {
        call: Call {
            depth,
            stack,
            frame,
            ranks: RankSet::default(),
            count: 0,
        },
        ranks: Vec::new(),
        nameless: 0,
        callees: Vec::new(),
    };
    let mut nodes = vec![node(0, 0, 0)];
    let mut known: FxHashMap<(usize, String, Option<u32>), usize> = FxHashMap::default();
    for alike in shapes.values() {
        let (stack, mut caller) = (&job.stacks[alike[0]], 0);
        let is_named = |&&stack: &&usize| job.stacks[stack].owner.names_process();
        let named = alike.iter().filter(is_named).count();
        for (depth, index) in stack.relevant.clone().rev().take(DEEPEST_CALL).enumerate() {
            let frame = &stack.frames[index];
            // Two barriers in one function are two places to be stuck.
            let line = frame
                .frame
                .file_line
                .filter(|_| frame.frame.kind == FrameKind::Application);
            caller = *known
                .entry((caller, function_key(frame), line))
                .or_insert_with(|| {
                    let callee = nodes.len();
                    nodes.push(node(depth, alike[0], index));
                    nodes[caller].callees.push(callee);
                    callee
                });
            nodes[caller].call.count += named as u64;
            nodes[caller].nameless += (alike.len() - named) as u64;
            nodes[caller].ranks.extend(
                alike
                    .iter()
                    .filter_map(|&stack| job.stacks[stack].owner.rank),
            );
            // Inside a library, ranks that wait alike are caught at different spots of its polling loop.
            let is_library_entry = frame.frame.kind != FrameKind::Application
                && frame
                    .frame
                    .function
                    .as_deref()
                    .is_some_and(|name| name.trim_start_matches('P').starts_with("MPI_"));
            if is_library_entry
                && !stack.frames[..index].iter().any(|inner| {
                    inner.frame.kind == FrameKind::Application && inner.frame.file.is_some()
                })
            {
                break;
            }
        }
    }
    for node in &mut nodes {
        node.call.count = node.call.count.max(node.nameless);
    }
    let (mut calls, mut next) = (Vec::new(), vec![0]);
    while let Some(index) = next.pop() {
        let mut callees = std::mem::take(&mut nodes[index].callees);
        callees.sort_by_key(|&callee| std::cmp::Reverse((nodes[callee].call.count, callee)));
        next.extend(callees);
        let Node { call, ranks, .. } = &mut nodes[index];
        calls.extend((index > 0).then(|| Call {
            ranks: std::mem::take(ranks).into_iter().collect(),
            ..call.clone()
        }));
    }
    calls
}

fn stopped_early(evidence: Evidence<'_>, job: &Job, launch: usize) -> RankSet {
    let mut ranks: BTreeMap<Rank, Activity> = BTreeMap::new();
    for (writer, owner) in evidence.findings.registry.writers.iter().zip(&job.owners) {
        if let Some(rank) = owner
            .rank
            .filter(|_| owner.launch == launch && writer.activity.lines > 0)
        {
            let Activity { lines, first, last } = writer.activity;
            let sum = |known: &mut Activity| {
                *known = Activity {
                    lines: known.lines.saturating_add(lines),
                    first: known.first.min(first),
                    last: known.last.max(last),
                }
            };
            ranks.entry(rank).and_modify(sum).or_insert(writer.activity);
        }
    }
    let mut activities: Vec<Activity> = ranks.values().copied().collect();
    activities.sort_by_key(|activity| (activity.lines, activity.last));
    let Some(typical) = activities
        .get(activities.len() / 2)
        .filter(|typical| typical.lines > LINES_BEHIND)
    else {
        return RankSet::default();
    };
    let pace = (typical.last - typical.first) / typical.lines;
    let is_early = |activity: &Activity| {
        // Lines in different files have no order.
        let ends_before = job.files.len() > 1
            || activity
                .last
                .saturating_add(pace.saturating_mul(LINES_BEHIND - 1))
                < typical.last;
        activity.lines.saturating_add(LINES_BEHIND) <= typical.lines && ends_before
    };
    ranks
        .iter()
        .filter(|(_, activity)| is_early(activity))
        .map(|(&rank, _)| rank)
        .collect()
}
