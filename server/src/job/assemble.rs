//! Takes what reading found through each step to a [`Job`].

use std::cell::LazyCell;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::case::{Case, Evidence};
use super::identity::Identities;
use super::judge::{self, End, Judge};
use super::merge::Process;
use super::stacks::Shapes;
use super::{
    advice, dumps, groups, guesses, hang, last_lines, launcher_messages, launches, merge, spans,
    survival,
};
use crate::failure::{Findings, MOST_DISTINCT_EVENTS, MOST_EVENTS, MOST_FRAMES, PrintedStack};
use crate::format::{Formats, Teller};
use crate::model::{
    Failure, Job, Kind, Launch, LogFile, Message, Origin, Outcome, Owner, OwnerKind, Position,
    RankSet, Role, Runs, Signal, Stack,
};
use crate::survey::{self, Survey};
use crate::text::{FileId, Place, Span};
use crate::writer::MOST_WRITERS;

/// A stack that no form announces belongs to a guess that ends within so many lines before it.
const LINES_BEFORE_A_STACK: u32 = 12;
const MOST_MESSAGES: usize = 12;

/// `job` holds what is known apart from the findings: its files, notices and exit status.
pub(super) fn assemble(
    formats: &Formats,
    mut findings: Findings,
    usual: &FxHashSet<u64>,
    mut job: Job,
) -> Job {
    job.notices.extend(limits_passed(&findings));
    let Findings { stacks, events, .. } = &mut findings;
    stacks.retain(|stack| {
        let is_harmless = |event: usize| events[event].kind == Kind::Harmless;
        !stack.frames.is_empty() && !stack.event.is_some_and(is_harmless)
    });
    dumps::mark(&mut findings, &job);
    let mut identities = identify(formats, &findings, &job.files);
    let (mut cases, surveys) = find_cases(formats, &mut findings, usual, &mut identities, &mut job);
    let was_watched = hang::was_watched(formats, &findings, &job);
    let printed = std::mem::take(&mut findings.stacks);

    let evidence = Evidence {
        findings: &findings,
    };
    dumps::add_desyncs(evidence, &identities, &mut cases);
    cases.sort_by_key(|case| case.place);
    share_owners(evidence, &cases, &mut identities);
    identities.settle();
    job.failures = cases.iter().map(|case| failure(evidence, case)).collect();
    last_lines::quote(evidence, &identities, &cases, &mut job);
    // Only a hang needs every rank's last lines.
    let has_crash = cases.iter().any(|it| it.role() == Role::Cause);
    let has_dump = printed.iter().any(|it| it.event.is_none());
    if has_crash && !has_dump && !cases.iter().any(|it| evidence.is_timeout(it)) {
        findings.registry.forget_speakers();
    }

    let evidence = Evidence {
        findings: &findings,
    };
    job.positions = positions(evidence, &cases);
    let stack_lines = add_stacks(formats, evidence, &cases, &identities, printed, &mut job);
    job.launches = list_launches(&identities, &job);
    job.owners = identities.owners;
    pass_judgement(evidence, &cases, &surveys, was_watched, &mut job);
    dumps::conclude(evidence, &cases, &mut job);
    job.advice = advice::advice(formats, evidence, &cases, &job);
    spans::add(findings, cases, stack_lines, &mut job);
    job
}

/// Joins the forms' events into cases, and adds the survey's guesses.
fn find_cases(
    formats: &Formats,
    findings: &mut Findings,
    usual: &FxHashSet<u64>,
    identities: &mut Identities,
    job: &mut Job,
) -> (Vec<Case>, Vec<Survey>) {
    let evidence = Evidence { findings };
    let mut cases = merge::own_cases(evidence, identities);
    survival::weigh(evidence, identities, &mut cases);
    let echoes = launcher_messages::add_launcher_messages(evidence, identities, &mut cases);
    dumps::add_cores(evidence, identities, &mut cases);
    cases.sort_by_key(|case| case.place);
    judge::settle_roles(evidence, &mut cases);
    launcher_messages::add_echoes(evidence, &mut cases, echoes);
    cases.sort_by_key(|case| case.place);

    let mut noted = findings.registry.take_noted();
    if cases.is_empty() && identities.owners.iter().all(|it| it.rank.is_none()) {
        let other_file = &mut job.ending.other_file;
        *other_file = other_file.take().or_else(|| survey::other_file(&noted));
        noted.retain(|_| other_file.is_none());
    } else {
        job.ending.other_file = None;
    }
    let launches = identities.launches.len();
    let mut surveys = survey::survey(noted, usual, findings, &identities.owners, launches);
    let has_failed = job.ending.exit_status.is_some_and(|status| status != 0);
    let dead = has_failed.then(|| last_launch(&surveys));
    guesses::add(
        formats,
        findings,
        identities,
        &mut surveys,
        dead,
        &mut cases,
    );
    if cases.iter().any(|case| case.guess.is_some()) {
        cases.sort_by_key(|case| case.place);
        judge::settle_roles(Evidence { findings }, &mut cases);
    }
    (cases, surveys)
}

/// The one with which the log ends.
fn last_launch(surveys: &[Survey]) -> usize {
    let last_line = |&launch: &usize| surveys[launch].last_line.as_ref().map(|it| it.place);
    (0..surveys.len()).max_by_key(last_line).unwrap_or(0)
}

/// Fills in the groups, the hang, the first causes and the outcomes.
fn pass_judgement(
    evidence: Evidence<'_>,
    cases: &[Case],
    surveys: &[Survey],
    was_watched: bool,
    job: &mut Job,
) {
    let judge = Judge::new(evidence, cases);
    let first = judge.first_cause(None);
    groups::group(evidence, cases, first, job);
    let group_of = |failure: usize| job.failures[failure].group;
    let explained = first.and_then(|it| judge.explain(it, cases[it].owner.launch, group_of));
    if let Some((cause, suspects)) = explained {
        (job.first_cause, job.suspects) = (Some(cause), suspects);
    }
    let limit = first
        .map(|it| &cases[it])
        .filter(|it| evidence.is_time_limit(it));
    job.ending.silence = limit.and_then(|it| surveys.get(it.owner.launch)?.silence);
    let hang = hang::hang(evidence, cases, job, was_watched);
    let last = last_launch(surveys);
    for (index, (launch, survey)) in job.launches.iter_mut().zip(surveys).enumerate() {
        let end = End {
            normal_end: survey.normal_end.as_ref(),
            exit_status: job.ending.exit_status.filter(|_| index == last),
            hang: hang.as_ref().filter(|it| it.0 == index).map(|it| &it.1),
        };
        launch.outcome = judge.outcome(index, &end);
        launch.first_cause = judge.first_cause(Some(index));
    }
    job.hang = hang.map(|(_, hang)| hang);
    // A script's earlier launches need not say that they ended, since it went on.
    let outcomes = job.launches.iter().map(|launch| launch.outcome);
    let of_last = job.launches.get(last).map(|launch| launch.outcome);
    job.outcome = (outcomes.filter(|it| it.is_bad()).min().or(of_last)).unwrap_or_default();
    if let Some(survey) = surveys.get(last) {
        job.ending.last_line = survey.last_line.clone();
        job.ending.normal_end = survey.normal_end.clone();
    }
}

fn limits_passed(findings: &Findings) -> impl Iterator<Item = String> {
    let (reports, frames) = (findings.dropped_events, findings.dropped_frames);
    let notices = [
        findings.registry.is_full().then(|| format!("The log has more than {MOST_WRITERS} writers: the lines of further ones count as unattributed.")),
        (reports > 0).then(|| format!("The log has more than {MOST_EVENTS} failure messages or stacks, or {MOST_DISTINCT_EVENTS} different ones: {reports} further ones were left out.")),
        (frames > 0).then(|| format!("A stack has more than {MOST_FRAMES} frames: {frames} in the middle were left out.")),
    ];
    notices.into_iter().flatten()
}

fn identify(formats: &Formats, findings: &Findings, files: &[LogFile]) -> Identities {
    let (evidence, stacks) = (Evidence { findings }, &findings.stacks);
    let mut is_used: Vec<bool> = findings
        .registry
        .writers
        .iter()
        .map(|writer| writer.activity.lines > 0)
        .collect();
    for writer in findings
        .events
        .iter()
        .map(|event| event.writer)
        .chain(stacks.iter().map(|stack| stack.writer))
    {
        is_used[writer.0 as usize] = true;
    }
    let mut identities = Identities::new(
        formats,
        findings,
        launches::runs(findings, &is_used, files),
        &is_used,
    );
    identities.record_ties(findings);
    let is_tie = |&event: &usize| {
        evidence.form(event).by == Teller::Launcher && !evidence.is_unreliable(event)
    };
    for event in evidence.failures(true).filter(is_tie) {
        let about = launcher_messages::whom_it_names(evidence, &mut identities, event);
        identities.record_hearsay(&about);
    }
    identities.complete_all();
    identities
}

/// What was learnt of a failure holds for the writers of its lines, and for their other lines.
fn share_owners(evidence: Evidence<'_>, cases: &[Case], identities: &mut Identities) {
    for case in cases.iter().filter(|case| !case.hearsay) {
        identities.record(&case.owner);
        // A guess has no writer of its own, and its rank does not hold for the lines around it.
        for &event in (case.events.iter()).filter(|&&it| evidence.event(it).origin != Origin::Guess)
        {
            let owner = &mut identities.owners[evidence.event(event).writer.0 as usize];
            if owner.kind != OwnerKind::Launcher && !evidence.findings.registry.is_full() {
                owner.learn(&case.owner);
            }
        }
    }
    identities.complete_all();
}

fn failure(evidence: Evidence<'_>, case: &Case) -> Failure {
    let sentences = evidence.sentences(case);
    let mut messages: Vec<Message> = Vec::new();
    for (event, sentence) in &sentences {
        if messages.len() < MOST_MESSAGES && messages.iter().all(|it| it.text != sentence.text) {
            messages.push(Message {
                place: Place {
                    line: sentence.line,
                    ..event.at.place
                },
                form: event.form.name.clone(),
                title: event.form.title.clone(),
                text: sentence.text.clone(),
                generic: event.is_generic,
            });
        }
    }
    messages.shrink_to_fit();
    Failure {
        place: case.place,
        time: case.all_events().find_map(|it| evidence.event(it).at.time),
        origin: sentences.first().map(|it| it.0.origin).unwrap_or_default(),
        spans: Vec::new(),
        owner: case.owner.clone(),
        ranks: case
            .ranks
            .clone()
            .unwrap_or_else(|| case.owner.rank.into_iter().collect()),
        signal: case.signal.map(Signal::name),
        messages,
        role: case.role(),
        hearsay: case.hearsay,
        stacks: Vec::new(),
        group: 0,
        last_lines: Vec::new(),
        last_lines_are_shared: false,
    }
}

fn positions(evidence: Evidence<'_>, cases: &[Case]) -> Vec<Position> {
    let mut positions = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        for event in case.events.iter().map(|&event| evidence.event(event)) {
            positions.extend(event.positions.iter().map(|printed| Position {
                span: Span {
                    file: event.at.place.file,
                    first: printed.lines.0.min(printed.lines.1),
                    last: printed.lines.0.max(printed.lines.1),
                },
                file: printed.file.clone(),
                file_line: printed.file_line,
                function: printed.function.clone(),
                failure: index,
            }));
        }
    }
    positions.sort_by_key(|position| position.span);
    positions
}

/// Returns each stack's lines.
fn add_stacks(
    formats: &Formats,
    evidence: Evidence<'_>,
    cases: &[Case],
    identities: &Identities,
    mut printed: Vec<PrintedStack>,
    job: &mut Job,
) -> Vec<(FileId, Runs)> {
    let mut of_event = vec![None; evidence.findings.events.len()];
    for (index, case) in cases.iter().enumerate() {
        for &event in case.events.iter().chain(&case.launcher_messages) {
            of_event[event] = Some(index);
        }
    }
    let of_process: LazyCell<FxHashMap<Process, usize>, _> = LazyCell::new(|| {
        let fatal = cases.iter().enumerate().filter(|(_, case)| case.is_fatal);
        fatal
            .filter_map(|(index, case)| Some((Process::of(&case.owner)?, index)))
            .collect()
    });
    let mut shapes = Shapes::default();
    printed.sort_by_key(|stack| (stack.place.file, stack.runs.iter().next()));
    let take_lines = |stack: &mut PrintedStack| (stack.place.file, std::mem::take(&mut stack.runs));
    let lines = printed.iter_mut().map(take_lines).collect();
    for printed in freeing(printed) {
        let (form, owner) = (&formats.stacks[printed.form], identities.of(printed.writer));
        // A dump shows where a process stood, not why the launcher stopped it later.
        let of_its_process = || {
            Process::of(owner)
                .and_then(|process| of_process.get(&process))
                .filter(|&&case| !cases[case].hearsay || cases[case].role() == Role::Cause)
        };
        let failure = printed
            .event
            .and_then(|event| of_event[event].as_ref())
            .or_else(of_its_process)
            .copied()
            .or_else(|| guess_before(evidence, cases, printed.place, owner));
        let mut stack = shapes.stack(
            form,
            printed,
            failure
                .map_or(owner, |failure| &cases[failure].owner)
                .clone(),
        );
        if let Some(index) = failure {
            stack.failure = failure;
            job.failures[index].stacks.push(job.stacks.len());
        }
        job.stacks.push(stack);
    }
    for (failure, case) in job.failures.iter_mut().zip(cases) {
        let events = || case.events.iter().map(|&event| evidence.event(event));
        if let Some(event) = events().find(|event| !event.mappings.is_empty()) {
            let memory_map: Arc<[_]> = event.mappings[..].into();
            for &stack in &failure.stacks {
                job.stacks[stack].memory_map = memory_map.clone();
            }
        }
        if failure.stacks.len() > 1 {
            let positions = events().flat_map(|event| &event.positions);
            let stops = positions.map(|it| (&*it.file, it.file_line)).collect();
            (failure.stacks)
                .sort_by_cached_key(|&it| distance_from_failure(&stops, &job.stacks[it]));
        }
    }
    lines
}

/// The guess that a stack follows, as where a program's own error routine prints both.
fn guess_before(
    evidence: Evidence<'_>,
    cases: &[Case],
    stack: Place,
    owner: &Owner,
) -> Option<usize> {
    let index = cases
        .partition_point(|case| case.place < stack)
        .checked_sub(1)?;
    let case =
        Some(&cases[index]).filter(|it| it.guess.is_some() && it.place.file == stack.file)?;
    let mut ends = evidence.first(case).lines.iter().map(|(_, last)| last);
    let is_near = ends.any(|last| (last..=last + LINES_BEFORE_A_STACK).contains(&stack.line));
    (is_near && case.owner.may_be(owner)).then_some(index)
}

/// Gives the list's memory back on the way, and not only at the end.
fn freeing<T>(mut items: Vec<T>) -> impl Iterator<Item = T> {
    items.reverse();
    std::iter::from_fn(move || {
        if items.len() < items.capacity() / 8 * 7 {
            items.shrink_to_fit();
        }
        items.pop()
    })
}

/// Of a process's threads and a sanitizer's several stacks, the one that failed scores lowest.
///
/// `stops` are the source positions that the failure prints.
fn distance_from_failure(stops: &FxHashSet<(&str, u32)>, stack: &Stack) -> u8 {
    let is_where_it_stopped = || {
        let top = &stack.frames[0].frame;
        (top.file.as_deref().zip(top.file_line)).is_some_and(|place| stops.contains(&place))
    };
    match stack.heading.as_deref() {
        _ if stack.relevant.is_empty() => 4,
        None => 0,
        Some(heading)
            if heading.starts_with("Current")
                || heading.ends_with("[running]")
                || is_where_it_stopped() =>
        {
            0
        }
        Some(_) if stack.relevant.start > 0 => 1,
        Some("Thread 1") => 2,
        Some(_) => 3,
    }
}

fn list_launches(identities: &Identities, job: &Job) -> Vec<Launch> {
    let mut runs = vec![Vec::new(); identities.launches.len()];
    for owner in &identities.owners {
        runs[owner.launch].extend(owner.rank.map(|rank| rank.0..=rank.0));
    }
    for failure in &job.failures {
        runs[failure.owner.launch].extend(failure.ranks.runs());
    }
    let launch = |(run, mut runs): (&launches::Run, Vec<_>)| {
        runs.extend(
            run.size
                .filter(|_| !runs.is_empty())
                .and_then(|size| size.checked_sub(1))
                .map(|last| 0..=last),
        );
        Launch {
            start: run.start,
            ranks: RankSet::from_runs(runs),
            outcome: Outcome::Unknown,
            first_cause: None,
        }
    };
    identities.launches.iter().zip(runs).map(launch).collect()
}
