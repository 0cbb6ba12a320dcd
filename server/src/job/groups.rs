//! Puts like failures together, and like stacks that belong to no failure.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::aborts::{self, Cause};
use super::case::{Aftermath, Case, Evidence, LINES_OF_A_BUFFER};
use super::likeness::{base_name, call_path};
use super::merge::Process;
use super::survival::last_survivable;
use super::titles;
use crate::failure::bare_name;
use crate::format::Teller;
use crate::mask::{hash, masked, stable_hash, without_quoted};
use crate::model::{Failure, Group, Job, Owner, RankSet, Role, Signal, Stack};

const MOST_KINDS_COMPARED: usize = 256;

type Path = Rc<[String]>;

/// What like failures share besides their stacks.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Likeness {
    launch: usize,
    is_consequence: bool,
    is_hearsay: bool,
    signal: Option<Signal>,
    words: String,
    abort_code: Option<i64>,
}

impl Likeness {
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
    let mut kinds: FxHashMap<Likeness, Vec<(Path, usize)>> = FxHashMap::default();
    let abort_causes = aborts::causes(evidence, cases);
    let mut whole: Vec<Likeness> = Vec::new();
    let is_headless = |index: &usize| evidence.event(cases[*index].events[0]).is_headless;
    let (headless, others): (Vec<usize>, Vec<usize>) = (0..cases.len()).partition(is_headless);
    for index in others.into_iter().chain(headless) {
        let failure = &job.failures[index];
        let mut kind = match abort_causes[index] {
            Some(Cause::ToldBy(teller)) => {
                likeness_of(evidence, &cases[teller], &job.failures[teller])
            }
            Some(Cause::Code(code)) => Likeness {
                abort_code: Some(code),
                ..likeness_of(evidence, &cases[index], failure)
            },
            None => likeness_of(evidence, &cases[index], failure),
        };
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
    let mut kinds: FxHashMap<Likeness, Vec<Members>> = kinds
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

fn likeness_of(evidence: Evidence<'_>, case: &Case, failure: &Failure) -> Likeness {
    let signal = evidence.likely_signal(case);
    let is_consequence = case.role() == Role::Consequence;
    let first = evidence.first(case);
    let words = match evidence.sentences(case).first() {
        Some((event, sentence)) if !event.is_generic && !is_consequence => {
            let position = event
                .positions
                .first()
                .filter(|_| event.sentences.len() == 1);
            let position = position.map(|it| format!("{}:{} ", base_name(&it.file), it.file_line));
            // One line of code raises the same exception for one file or key after another.
            let text = match event.form.exception && !failure.stacks.is_empty() {
                true => without_quoted(&sentence.text),
                false => sentence.text.clone(),
            };
            position.unwrap_or_default() + &masked(&text)
        }
        _ if (signal.is_some() || first.form.passes_signal_on)
            && !first.is_timeout
            && (case.hearsay || first.form.generic) =>
        {
            String::new()
        }
        _ => first.form.title.to_string(),
    };
    // A victim's end differs with how far it got before the launcher's kill.
    let signal = signal.filter(|_| words.is_empty());
    Likeness {
        launch: case.owner.launch,
        is_consequence,
        is_hearsay: case.hearsay,
        signal,
        words,
        abort_code: None,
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

/// A launcher's message of a signal goes with the launch's only group that died of it.
fn join_hearsay(
    evidence: Evidence<'_>,
    cases: &[Case],
    kinds: &mut FxHashMap<Likeness, Vec<Members>>,
    job: &Job,
) {
    // An error that a process can survive tells nothing about those that died in silence.
    let tells_of_death = |&&failure: &&usize| {
        let mut events = cases[failure].events.iter();
        events.any(|&event| !evidence.form(event).survivable)
    };
    let mut own: FxHashMap<_, Vec<(Likeness, usize)>> = FxHashMap::default();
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
    let launcher_messages: Vec<Likeness> = kinds
        .keys()
        .filter(|kind| kind.is_hearsay && kind.signal.is_some())
        .cloned()
        .collect();
    for launcher_message in launcher_messages {
        if let Some([(kind, index)]) = own
            .get(&(
                launcher_message.launch,
                launcher_message.is_consequence,
                launcher_message.signal.map(Signal::name),
            ))
            .map(Vec::as_slice)
        {
            let failures: Vec<usize> = kinds
                .remove(&launcher_message)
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
    let function = printed().or_else(|| stack.and_then(titles::innermost_function));
    let (title, reason, kind) = match shown.zip(failures.first().map(|&it| &cases[it])) {
        Some((failure, case)) => {
            let title = titles::title(evidence, case, failure, function);
            let reason = titles::reason(evidence, case, failure, &title);
            (title, reason, Some(likeness_of(evidence, case, failure)))
        }
        None => {
            let title = function.map_or("Stack".to_owned(), |it| format!("Stack in {it}"));
            (title.clone(), title, None)
        }
    };
    let own_cases = failures
        .iter()
        .map(|&it| &cases[it])
        .filter(|it| !it.hearsay);
    Group {
        title,
        reason,
        key: key(kind, stack.filter(|_| role != Role::Consequence)),
        ranks,
        count,
        times: count.max(times_printed(evidence, own_cases)),
        role,
        failures,
        stacks,
    }
}

/// It leaves out what differs from job to job: the launch, who told of it, and the callers.
fn key(kind: Option<Likeness>, stack: Option<&Stack>) -> u64 {
    let (signal, words) = kind.map(|it| (it.signal, it.words)).unwrap_or_default();
    let place = stack.and_then(titles::innermost_function);
    let parts = [
        signal.map_or("", Signal::name),
        &words,
        &place.unwrap_or_default(),
    ];
    stable_hash(parts.map(str::as_bytes))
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
    let (mut nameless, mut told_by_shells) = (Vec::new(), 0);
    for case in cases {
        let mut events = case.events.iter().map(|&event| evidence.event(event));
        if let Some(process) = Process::of(&case.owner) {
            named.insert(process);
        } else if let Some(alias) = events.find_map(|event| event.alias.as_deref()) {
            aliases.insert(alias);
        } else if evidence.form(case.events[0]).by == Teller::Launcher {
            hosts.insert(case.owner.host.as_deref());
        } else if evidence.form(case.events[0]).by == Teller::Parent {
            told_by_shells += 1;
        } else {
            nameless.push(case);
        }
    }
    let unnamed = if aliases.is_empty() {
        nameless_count(evidence, &nameless)
    } else {
        aliases.len()
    };
    let places = hosts
        .iter()
        .flatten()
        .count()
        .max(usize::from(!hosts.is_empty()));
    (named.len() + unnamed).max(places).max(told_by_shells) as u64
}

/// Each failure stands for a process, unless work goes on for so long that one may have printed all.
fn nameless_count(evidence: Evidence<'_>, cases: &[&Case]) -> usize {
    let clocks = || cases.iter().map(|case| evidence.first(case).clock.0);
    let lines_between = clocks().max().unwrap_or(0) - clocks().min().unwrap_or(0);
    let is_one_file = cases
        .windows(2)
        .all(|it| it[0].place.file == it[1].place.file);
    let can_go_on = |case: &&Case| last_survivable(evidence, case).is_some();
    let goes_on =
        lines_between > LINES_OF_A_BUFFER || cases.iter().any(|it| it.aftermath >= Aftermath::Much);
    match goes_on && is_one_file && cases.iter().all(can_go_on) {
        true => 1,
        false => times_printed(evidence, cases.iter().copied()) as usize,
    }
}

/// Of the events of a failure, those count that say what its first says.
fn times_printed<'a>(evidence: Evidence<'_>, cases: impl Iterator<Item = &'a Case>) -> u64 {
    let words =
        |event: usize| (evidence.event(event).sentences.first()).map(|it| hash(it.text.as_bytes()));
    let of_case = |case: &'a Case| {
        let first = case.events[0];
        let is_alike = move |&&it: &&usize| {
            it == first || (evidence.is_same_form(it, first) && words(it) == words(first))
        };
        let own = if case.hearsay { 1 } else { case.events.len() };
        case.events[..own].iter().filter(is_alike)
    };
    let events = cases.flat_map(of_case).map(|&it| evidence.event(it));
    events.map(|event| u64::from(event.repeats) + 1).sum()
}
