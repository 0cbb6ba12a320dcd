//! Puts like failures together, and like stacks that belong to no failure.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::aborts;
use super::case::{Case, Evidence};
use super::likeness::{base_name, call_path};
use super::merge::Process;
use super::{Failure, Group, Job, Owner, Role, Stack};
use crate::failure::{FrameKind, Signal, bare_name, is_shared_library};
use crate::format::Teller;
use crate::mask::{masked, without_quoted};
use crate::writer::RankSet;

const MOST_KINDS_COMPARED: usize = 256;

type Path = Rc<[String]>;

/// What like failures share besides their stacks.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Kind {
    launch: usize,
    is_consequence: bool,
    is_hearsay: bool,
    signal: Option<Signal>,
    words: String,
    abort: Option<aborts::Reason>,
}

impl Kind {
    /// Whether the other could be this one with its first lines lost.
    fn ends_like(&self, other: &Self) -> bool {
        let is_alike = (self.launch, self.is_hearsay, self.is_consequence)
            == (other.launch, other.is_hearsay, other.is_consequence);
        is_alike
            && self.words.ends_with(&other.words)
            && other.signal.is_none_or(|_| other.signal == self.signal)
            && (self.words.is_empty() == other.words.is_empty())
    }
}

#[derive(Default)]
struct Members {
    failures: Vec<usize>,
    stacks: Vec<usize>,
}

/// Fills in `groups` and each failure's and stack's `group`.
pub(super) fn group(
    evidence: Evidence<'_>,
    cases: &[Case],
    first_cause: Option<usize>,
    job: &mut Job,
) {
    let mut paths: FxHashMap<usize, Path> = FxHashMap::default();
    let mut path_of = |stack: &Stack| {
        paths
            .entry(stack.shape)
            .or_insert_with(|| call_path(stack).into())
            .clone()
    };
    let mut kinds: FxHashMap<Kind, Vec<(Path, usize)>> = FxHashMap::default();
    let abort_reasons = aborts::reasons(evidence, cases, &job.failures);
    let mut whole: Vec<Kind> = Vec::new();
    let is_headless = |index: &usize| evidence.report(cases[*index].reports[0]).is_headless;
    let (headless, others): (Vec<usize>, Vec<usize>) = (0..cases.len()).partition(is_headless);
    for index in others.into_iter().chain(headless) {
        let failure = &job.failures[index];
        let mut kind = kind_of(evidence, &cases[index], failure);
        kind.abort = abort_reasons[index];
        if is_headless(&index) {
            kind = whole
                .iter()
                .find(|whole| whole.ends_like(&kind))
                .cloned()
                .unwrap_or(kind);
        } else if whole.len() < MOST_KINDS_COMPARED && !kinds.contains_key(&kind) {
            whole.push(kind.clone());
        }
        // Victims are stopped wherever they happen to be.
        let path = failure
            .stacks
            .first()
            .filter(|_| !kind.is_consequence)
            .map(|&stack| path_of(&job.stacks[stack]));
        let members = kinds.entry(kind).or_insert_with(|| Vec::with_capacity(1));
        members.push((path.unwrap_or_default(), index));
    }
    let mut lone: BTreeMap<usize, BTreeMap<Path, Members>> = BTreeMap::new();
    for (index, stack) in job
        .stacks
        .iter()
        .enumerate()
        .filter(|(_, stack)| stack.failure.is_none())
    {
        lone.entry(stack.owner.launch)
            .or_default()
            .entry(path_of(stack))
            .or_default()
            .stacks
            .push(index);
    }
    let mut kinds: FxHashMap<Kind, Vec<Members>> = kinds
        .into_iter()
        .map(|(kind, paths)| (kind, join_cut_short(paths)))
        .collect();
    join_hearsay(evidence, cases, &mut kinds, job);
    let members = kinds
        .into_values()
        .flatten()
        .chain(lone.into_values().flat_map(BTreeMap::into_values));
    let mut groups: Vec<Group> = members
        .map(|members| describe(evidence, cases, job, members, first_cause))
        .collect();
    groups.sort_by_cached_key(|group| match group.failures.first() {
        Some(&shown) => (
            Some(shown) != first_cause,
            false,
            group.role,
            u64::from(job.failures[shown].hearsay),
            shown,
        ),
        // Among dumps, the odd one out is the one to look at.
        None => (
            true,
            true,
            group.role,
            group.count,
            group.stacks.first().copied().unwrap_or_default(),
        ),
    });
    for (index, group) in groups.iter().enumerate() {
        group
            .failures
            .iter()
            .for_each(|&failure| job.failures[failure].group = index);
        group
            .stacks
            .iter()
            .for_each(|&stack| job.stacks[stack].group = index);
    }
    job.groups = groups;
}

fn kind_of(evidence: Evidence<'_>, case: &Case, failure: &Failure) -> Kind {
    let signal = evidence.likely_signal(case);
    let is_consequence = case.role == Role::Consequence;
    let words = match failure.messages.first() {
        Some(message) if !message.generic && !is_consequence => {
            let report = case
                .reports
                .iter()
                .map(|&report| evidence.report(report))
                .find(|report| report.message_line == message.place.line);
            let position = report
                .and_then(|report| report.positions.first())
                .map(|position| (base_name(&position.file), position.file_line));
            // One line of code raises the same exception for one file or key after another.
            let is_placed = evidence.spec_of(message).exception && !failure.stacks.is_empty();
            let text = match is_placed {
                true => without_quoted(&message.text),
                false => message.text.replace(['\'', '"'], " "),
            };
            position
                .map(|(file, line)| format!("{file}:{line} "))
                .unwrap_or_default()
                + &masked(&text)
        }
        _ if (signal.is_some()
            || evidence.spec(case.reports[0]).then.as_deref() == Some("same"))
            && !evidence.report(case.reports[0]).timeout
            && (case.hearsay || evidence.spec(case.reports[0]).generic) =>
        {
            String::new()
        }
        _ => evidence.form(case.reports[0]).title.to_string(),
    };
    // A victim's end differs with how far it got before the launcher's kill.
    let signal = signal.filter(|_| words.is_empty());
    Kind {
        launch: case.owner.launch,
        is_consequence,
        is_hearsay: case.hearsay,
        signal,
        words,
        abort: None,
    }
}

/// A stack that was cut short goes with the one fuller stack that starts like it.
fn join_cut_short(failures: Vec<(Path, usize)>) -> Vec<Members> {
    let mut paths: BTreeMap<Path, Members> = BTreeMap::new();
    for (path, failure) in failures {
        paths.entry(path).or_default().failures.push(failure);
    }
    let mut joined: Vec<(Path, Members)> = Vec::new();
    // Backwards, the paths that extend one come just before it.
    for (path, members) in paths.into_iter().rev() {
        let extends = |back: usize| {
            joined
                .len()
                .checked_sub(back)
                .is_some_and(|index| joined[index].0.starts_with(&path))
        };
        match (extends(1) && !extends(2))
            .then(|| joined.last_mut())
            .flatten()
        {
            Some((_, fuller)) => fuller.failures.extend(members.failures),
            None => joined.push((path, members)),
        }
    }
    let mut groups: Vec<Members> = joined.into_iter().map(|(_, members)| members).collect();
    groups.shrink_to_fit();
    groups
}

/// A verdict of a signal goes with the launch's only group that died of it.
fn join_hearsay(
    evidence: Evidence<'_>,
    cases: &[Case],
    kinds: &mut FxHashMap<Kind, Vec<Members>>,
    job: &Job,
) {
    // An error that a process can survive tells nothing about those that died in silence.
    let tells_of_death = |&&failure: &&usize| {
        let mut reports = cases[failure].reports.iter();
        reports.any(|&report| !evidence.spec(report).survivable)
    };
    let mut own: FxHashMap<_, Vec<(Kind, usize)>> = FxHashMap::default();
    for (kind, groups) in kinds.iter().filter(|(kind, _)| !kind.is_hearsay) {
        for (index, members) in groups.iter().enumerate() {
            let signal = members
                .failures
                .iter()
                .filter(tells_of_death)
                .find_map(|&failure| job.failures[failure].signal);
            own.entry((kind.launch, kind.is_consequence, signal))
                .or_default()
                .push((kind.clone(), index));
        }
    }
    let verdicts: Vec<Kind> = kinds
        .keys()
        .filter(|kind| kind.is_hearsay && kind.signal.is_some())
        .cloned()
        .collect();
    for verdict in verdicts {
        if let Some([(kind, index)]) = own
            .get(&(
                verdict.launch,
                verdict.is_consequence,
                verdict.signal.map(Signal::name),
            ))
            .map(Vec::as_slice)
        {
            let failures: Vec<usize> = kinds
                .remove(&verdict)
                .into_iter()
                .flatten()
                .flat_map(|members| members.failures)
                .collect();
            if let Some(groups) = kinds.get_mut(kind) {
                groups[*index].failures.extend(failures);
            }
        }
    }
}

fn describe(
    evidence: Evidence<'_>,
    cases: &[Case],
    job: &Job,
    Members {
        mut failures,
        mut stacks,
    }: Members,
    first_cause: Option<usize>,
) -> Group {
    failures.sort_by_key(|&failure| {
        (
            Some(failure) != first_cause,
            job.failures[failure].hearsay,
            failure,
        )
    });
    let members = || failures.iter().map(|&failure| &job.failures[failure]);
    let (ranks, count) = if failures.is_empty() {
        let owners = || stacks.iter().map(|&stack| &job.stacks[stack].owner);
        (
            owners().filter_map(|owner| owner.rank).collect(),
            process_count(owners()),
        )
    } else {
        let ranks = RankSet::union(members().map(|failure| &failure.ranks));
        let count = |hearsay| {
            let members = failures.iter().map(|&failure| &cases[failure]);
            failed_count(evidence, members.filter(|case| case.hearsay == hearsay))
        };
        let count = ranks.len().max(count(false)).max(count(true));
        (ranks, count)
    };
    stacks.extend(members().flat_map(|failure| &failure.stacks));
    let main_stacks = members().filter_map(|failure| failure.stacks.first().copied());
    let fullest = main_stacks
        .rev()
        .max_by_key(|&stack| job.stacks[stack].frames.len());
    stacks.sort_by_key(|&stack| Some(stack) != fullest);
    let (shown, stack) = (
        members().next(),
        stacks.first().map(|&stack| &job.stacks[stack]),
    );
    let role = members()
        .map(|failure| failure.role)
        .min()
        .unwrap_or(Role::Unknown);
    let what = shown.map_or_else(
        || "Stack".to_owned(),
        |failure| what_happened(evidence, failure),
    );
    let printed = || {
        let place = shown?.messages.first()?.place;
        let from = job
            .positions
            .partition_point(|position| position.span.start() < place);
        job.positions
            .get(from)
            .filter(|position| Some(&position.failure) == failures.first())?
            .function
            .as_deref()
            .map(bare_name)
    };
    let title = match printed()
        .or_else(|| stack.and_then(innermost_function))
        .filter(|_| role != Role::Consequence)
    {
        Some(function) => format!("{what} in {function}"),
        None => what,
    };
    Group {
        title,
        ranks,
        count,
        role,
        failures,
        stacks,
    }
}

fn process_count<'a>(owners: impl Iterator<Item = &'a Owner>) -> u64 {
    let mut named = FxHashSet::default();
    owners
        .filter(|owner| Process::of(owner).is_none_or(|process| named.insert(process)))
        .count() as u64
}

/// How many processes these are at least: several messages that name nobody can tell of one.
fn failed_count<'a>(evidence: Evidence<'_>, cases: impl Iterator<Item = &'a Case>) -> u64 {
    let (mut named, mut aliases, mut hosts) = (
        FxHashSet::default(),
        FxHashSet::default(),
        FxHashSet::default(),
    );
    let mut nameless = 0;
    for case in cases {
        let mut reports = case.reports.iter().map(|&report| evidence.report(report));
        if let Some(process) = Process::of(&case.owner) {
            named.insert(process);
        } else if let Some(alias) = reports.find_map(|report| report.alias.as_deref()) {
            aliases.insert(alias);
        } else if evidence.spec(case.reports[0]).by == Teller::Launcher {
            hosts.insert(case.owner.host.as_deref());
        } else {
            nameless += 1;
        }
    }
    let unnamed = if aliases.is_empty() {
        nameless
    } else {
        aliases.len()
    };
    let places = hosts
        .iter()
        .flatten()
        .count()
        .max(usize::from(!hosts.is_empty()));
    (named.len() + unnamed).max(places) as u64
}

fn what_happened(evidence: Evidence<'_>, failure: &Failure) -> String {
    let Some(message) = failure.messages.first() else {
        return String::new();
    };
    let head = message
        .text
        .split(": ")
        .next()
        .unwrap_or_default()
        .trim_end_matches(':');
    let spec = evidence.spec_of(message);
    let names_type = spec.exception && !head.is_empty() && !head.contains(' ');
    match failure.signal {
        Some(signal) if spec.generic && spec.role.is_none() => signal.to_owned(),
        _ if names_type => head.rsplit('.').next().unwrap_or(head).to_owned(),
        _ => message.title.to_string(),
    }
}

/// The innermost function of the application, unless that has no name: its caller did not fail.
fn innermost_function(stack: &Stack) -> Option<String> {
    let frames = || {
        stack.frames[stack.relevant.clone()]
            .iter()
            .map(|frame| &frame.frame)
    };
    let own = frames().find(|frame| frame.kind == FrameKind::Application);
    let frame = own.or_else(|| frames().find(|frame| frame.function.is_some()))?;
    let library = frame
        .module
        .as_deref()
        .map(base_name)
        .filter(|module| is_shared_library(module));
    frame
        .function
        .as_deref()
        .map(bare_name)
        .or(library.map(str::to_owned))
}
