//! Shows where a stuck job's processes stand, and who is missing.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::case::{Aftermath, Case, Evidence};
use super::last_output::LastOutput;
use super::likeness::function_key;
use super::merge::Process;
use super::parties::{outside_majority, parties};
use super::time_outs::TimeOuts;
use crate::failure::{Findings, bare_name};
use crate::format::{Formats, FrameKind};
use crate::model::{Call, Hang, Job, Kind, Progress, Rank, RankSet, Role, Sign, Signal, Stack};
use crate::text::FileId;

const DEEPEST_CALL: usize = 200;

/// Whether someone dumped running processes into a file that holds no failure.
pub(super) fn was_watched(formats: &Formats, findings: &Findings, job: &Job) -> bool {
    let failures = findings.events.iter().filter(|it| it.is_failure());
    let with_failure: FxHashSet<_> = failures.map(|it| it.at.place.file).collect();
    // Flight recorders dump after a peer's death too.
    let is_log = |file: FileId| {
        job.files
            .get(file.0 as usize)
            .is_none_or(|it| it.transcript.is_none())
    };
    (findings.stacks.iter().filter(|it| is_log(it.place.file)))
        .any(|it| formats.stacks[it.form].spec.dump && !with_failure.contains(&it.place.file))
}

/// Returns the launch that hung, too.
pub(super) fn hang(
    evidence: Evidence<'_>,
    cases: &[Case],
    job: &Job,
    was_watched: bool,
) -> Option<(usize, Hang)> {
    let is_timeout = |case: &Case| {
        let is_over = case.kind == Kind::Stall && case.aftermath >= Aftermath::Much;
        evidence.is_timeout(case) && !is_over
    };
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
    let timed_out = cases.iter().find(|case| is_timeout(case));
    let last_dump = || waiting().next_back().map(|(_, stack)| &stack.owner);
    let launch = timed_out.map(|case| &case.owner).or_else(last_dump)?.launch;
    let has_crash = |case: &Case| {
        case.owner.launch == launch
            && case.role() == Role::Cause
            && case.is_fatal
            && !is_timeout(case)
            && !(was_watched && case.guess.is_some() && case.signal.is_none())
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
    let is_own = |case: &&Case| case.owner.launch == launch && is_timeout(case) && !case.hearsay;
    let own_time_outs: Vec<&Case> = cases.iter().filter(is_own).collect();
    let dumps = stacks
        .iter()
        .map(|&stack| &job.stacks[stack].owner)
        .filter(|_| stacks.len() > 1 || timed_out.is_some());
    let reporters: Vec<Option<Rank>> = (own_time_outs.iter())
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
    if timed_out.is_none() && calls.is_empty() {
        return None;
    }
    let output = LastOutput::new(evidence, job, launch, timed_out.map(|case| case.place));
    let time_outs = TimeOuts::new(evidence, &own_time_outs);
    let progress = job.ending.silence.map(|silence| silence.progress);
    let is_known_stuck = progress == Some(Progress::Stopped) || !own_time_outs.is_empty();
    let mut hang = Hang {
        was_watched: was_watched && !calls.is_empty(),
        calls,
        parties,
        silent: silent.unwrap_or_default(),
        stopped_early: output.stopped_early(),
        awaited: time_outs.awaited,
        operations: time_outs.operations,
        ..Hang::default()
    };
    if hang.parties.len() > 1 {
        hang.odd = outside_majority(hang.parties.iter().map(|it| (&it.ranks, it.count)));
    } else {
        // The last lines before a dump are the debugger's.
        let said_else = match stacks.is_empty() && progress != Some(Progress::Working) {
            true => output.said_else(is_known_stuck),
            false => RankSet::default(),
        };
        if let Some((sign, odd)) = best_sign(&hang, time_outs.is_mismatch, said_else, size) {
            (hang.sign, hang.odd) = (Some(sign), odd);
        }
    }
    super::dumps::overrule(evidence, cases, job, &mut hang);
    let is_stuck = match progress {
        Some(Progress::Stopped) => true,
        Some(Progress::Working) => hang.sign.is_some() || !hang.calls.is_empty(),
        Some(Progress::Unknown) | None => hang != Hang::default(),
    };
    hang.last_lines = output.last_lines(&hang.apart());
    is_stuck.then_some((launch, hang))
}

/// What sets ranks apart most surely, and those ranks. `size` is the number of all.
fn best_sign(
    hang: &Hang,
    is_mismatch: bool,
    said_else: RankSet,
    size: u64,
) -> Option<(Sign, RankSet)> {
    let elsewhere = outside_majority(hang.operations.iter().map(|it| (&it.ranks, it.count)));
    if !hang.awaited.is_empty() {
        return Some((Sign::Awaited, hang.awaited.clone()));
    } else if is_mismatch {
        return Some((Sign::OtherOperation, elsewhere));
    }
    // Each group of processes numbers its own operations, so another number may only be another group.
    let signs = [
        (Sign::StoppedEarly, hang.stopped_early.clone()),
        (Sign::Silent, hang.silent.clone()),
        (Sign::OtherOperation, elsewhere),
        (Sign::OtherLastLine, said_else),
    ];
    // Where most ranks are absent, the log is only a part of the job's.
    (signs.into_iter()).find(|(_, ranks)| !ranks.is_empty() && ranks.len() * 2 < size)
}

fn is_main_thread(stack: &Stack) -> bool {
    let is_entry = |function: &str| {
        let name = bare_name(function);
        matches!(&*name, "main" | "MAIN__" | "<module>" | "main.main")
            || name.starts_with("__libc_start_")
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
