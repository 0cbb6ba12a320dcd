//! Joins what cores and flight recorders show to what the logs do.

use rustc_hash::FxHashMap;

use super::case::{Aftermath, Case, Evidence};
use super::identity::Identities;
use crate::failure::Findings;
use crate::model::{Event, Hang, Job, Kind, Origin, Owner, OwnerKind, RankSet, Role, Signal};

/// Marks the events of transcripts.
pub(super) fn mark(findings: &mut Findings, job: &Job) {
    if job.files.iter().all(|file| file.transcript.is_none()) {
        return;
    }
    for event in &mut findings.events {
        let file = job.files.get(event.at.place.file.0 as usize);
        if file.is_some_and(|file| file.transcript.is_some()) {
            event.origin = Origin::Dump;
            if event.form.finding {
                event.kind = Kind::Desync;
            }
        }
    }
}

/// Whether it is joined to the others here, and not like a message of a log.
pub(super) fn is_joined_late(event: &Event) -> bool {
    event.origin == Origin::Dump && (!event.is_launcher_message || event.kind == Kind::Desync)
}

fn events(evidence: Evidence<'_>) -> impl Iterator<Item = (usize, &Event)> {
    let events = evidence.findings.events.iter().enumerate();
    events.filter(|(_, event)| event.is_failure() && is_joined_late(event))
}

/// A core goes with the failure of its process. Launchers' launchers' messages have named those by now.
pub(super) fn add_cores(evidence: Evidence<'_>, identities: &Identities, cases: &mut Vec<Case>) {
    let core = |(index, event): (usize, &Event)| {
        evidence.case(vec![index], identities.of(event.writer).clone())
    };
    let cores: Vec<Case> = (events(evidence)
        .filter(|it| !it.1.is_launcher_message)
        .map(core))
    .collect();
    if cores.is_empty() {
        return;
    }
    let is_end = |case: &Case| case.is_fatal && case.kind != Kind::Limit && case.ranks.is_none();
    let (mut by_rank, mut by_pid) = (FxHashMap::default(), FxHashMap::<_, Vec<usize>>::default());
    for (index, case) in cases.iter().enumerate().filter(|it| is_end(it.1)) {
        let Owner {
            launch, rank, pid, ..
        } = case.owner;
        by_rank.extend(rank.map(|rank| ((launch, rank), index)));
        pid.inspect(|&pid| by_pid.entry((launch, pid)).or_default().push(index));
    }
    let mut unclaimed: FxHashMap<_, Vec<Case>> = FxHashMap::default();
    for core in cores {
        let Owner {
            launch, rank, pid, ..
        } = core.owner;
        let same_pid = pid.and_then(|pid| by_pid.get(&(launch, pid)));
        let same_rank = rank.and_then(|rank| by_rank.get(&(launch, rank)));
        // A launcher that started a script names the script's pid.
        let is_its = |&&it: &&usize| {
            let case = &cases[it];
            case.owner.may_be(&core.owner)
                || (case.hearsay && rank.is_some() && case.owner.rank == rank)
        };
        match same_pid
            .into_iter()
            .flatten()
            .rev()
            .chain(same_rank)
            .find(is_its)
        {
            Some(&case) => join(&mut cases[case], core),
            None => unclaimed
                .entry((launch, core.signal))
                .or_default()
                .push(core),
        }
    }
    for ((launch, signal), cores) in unclaimed {
        let is_nameless = |&index: &usize| {
            let case = &cases[index];
            is_end(case)
                && !case.owner.names_process()
                && case.owner.kind == OwnerKind::Unknown
                && case.owner.launch == launch
                && evidence.likely_signal(case) == signal
        };
        let nameless: Vec<usize> = (0..cases.len()).filter(is_nameless).collect();
        // Of several that say the very same and no more, it does not matter which one is taken.
        let words = |index: usize| Some(&evidence.first(&cases[index]).sentences.first()?.text);
        let is_plain =
            |&it: &usize| words(it) == words(nameless[0]) && !evidence.first(&cases[it]).has_stack;
        if nameless.len() >= cores.len() && (nameless.len() == 1 || nameless.iter().all(is_plain)) {
            (nameless.into_iter().zip(cores)).for_each(|(case, core)| join(&mut cases[case], core));
        } else {
            cases.extend(cores);
        }
    }
}

fn join(case: &mut Case, core: Case) {
    if std::mem::take(&mut case.hearsay) {
        case.launcher_messages.append(&mut case.events);
        (case.kind, case.signal, case.owner.pid) = (core.kind, core.signal, core.owner.pid);
    }
    case.events.extend(core.events);
    case.owner.learn(&core.owner);
    case.signal = case.signal.or(core.signal);
}

/// What the flight recorders show leads, unless a failure in the logs explains it.
pub(super) fn add_desyncs(evidence: Evidence<'_>, identities: &Identities, cases: &mut Vec<Case>) {
    for (index, event) in events(evidence).filter(|it| it.1.kind == Kind::Desync) {
        let ranks = event.tasks.clone().unwrap_or_default();
        let mut owner = Owner {
            launch: identities.of(event.writer).launch,
            kind: OwnerKind::Process,
            rank: ranks.only(),
            ..Owner::default()
        };
        identities.complete(&mut owner);
        let explains = |case: &Case| {
            let is_theirs = case
                .owner
                .rank
                .is_some_and(|it| odd(event).is_some_and(|odd| odd.contains(it)));
            let tells = match case.kind {
                _ if case.guess.is_some() => is_theirs,
                Kind::Complaint | Kind::Error | Kind::Crash | Kind::Limit => true,
                // The watchdog aborts those that wait.
                _ => {
                    is_theirs
                        && case.role() != Role::Consequence
                        && case.signal != Some(Signal::ABORT)
                }
            };
            tells
                && case.owner.launch == owner.launch
                && case.is_fatal
                && evidence.doubt(case) < Aftermath::Much
                && !evidence.is_timeout(case)
        };
        let kind = match cases.iter().any(explains) {
            false => Kind::Desync,
            true if event.has_stack || !event.is_timeout => Kind::Error,
            true => Kind::PeerLost,
        };
        let mut case = evidence.case(vec![index], owner);
        (case.kind, case.hearsay) = (kind, false);
        case.ranks = Some(ranks).filter(|ranks| ranks.len() > 1);
        cases.push(case);
    }
}

fn odd(event: &Event) -> Option<&RankSet> {
    event.tasks.as_ref().filter(|_| event.is_named_first)
}

/// Adds what needs the judgement: who stands apart, and how far the log got.
pub(super) fn conclude(evidence: Evidence<'_>, cases: &[Case], job: &mut Job) {
    let Some(first) = job.first_cause.as_ref().map(|cause| cause.failure) else {
        return;
    };
    let (event, failure) = (evidence.first(&cases[first]), &mut job.failures[first]);
    if event.origin == Origin::Dump
        && cases[first].kind != Kind::Desync
        && failure.last_lines.is_empty()
    {
        failure.last_lines = Vec::from_iter(job.ending.last_line.clone());
        failure.last_lines_are_shared = !failure.last_lines.is_empty();
    }
    if cases[first].kind == Kind::Desync && event.is_timeout && job.hang.is_none() {
        let mut hang = Hang::default();
        overrule(evidence, cases, job, &mut hang);
        job.hang = Some(hang);
    }
}

/// Who stands apart by the flight recorders counts for more than any sign in the log.
pub(super) fn overrule(evidence: Evidence<'_>, cases: &[Case], job: &Job, hang: &mut Hang) {
    let first = job.first_cause.as_ref().map(|cause| &cases[cause.failure]);
    if let Some(case) = first.filter(|it| it.kind == Kind::Desync && evidence.is_timeout(it)) {
        let without_dump = events(evidence).filter(|it| it.1.form.unreliable);
        hang.silent = RankSet::union(without_dump.filter_map(|it| odd(it.1)));
        hang.odd = odd(evidence.first(case)).cloned().unwrap_or_default();
        hang.sign = None;
    }
}
