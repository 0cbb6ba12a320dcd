//! Ties what launchers say to the failures that processes reported, and keeps the rest as hearsay.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::case::{Aftermath, Case, Evidence};
use super::identity::{Identities, may_be_same_host};
use crate::format::Teller;
use crate::model::{Kind, Owner, OwnerKind, Pid, Rank, RankSet, Role, Signal};

/// Hosts reuse each other's pids, and only the latest failures with one are compared.
const MOST_WITH_ONE_PID: usize = 64;
/// Among more pairs of a failure and a launcher's message than this, none is the only one that fits.
const MOST_PAIRS_COMPARED: usize = 1 << 18;

/// Whom a launcher's message is about.
pub(super) fn whom_it_names(
    evidence: Evidence<'_>,
    identities: &mut Identities,
    index: usize,
) -> Owner {
    let (event, registry) = (evidence.event(index), &evidence.findings.registry);
    let (writer, mut about) = (registry.of_writer(event.writer), event.about);
    let teller = identities.of(event.writer).clone();
    let launch = match event.test {
        Some(test) if identities.launches[teller.launch].labels_are_tests => {
            identities.launch(identities.run_of_epoch(writer.epoch), Some(test), None)
        }
        _ => teller.launch,
    };
    if about.names_process() {
        // A node's daemon speaks of the processes on that node.
        let is_node_daemon = about.pid.is_some() && writer.identity.pid.is_none();
        about.host = about
            .host
            .or(writer.identity.host.filter(|_| is_node_daemon))
            .or(registry.of_channel(writer.channel).key.host);
    }
    let tasks = event
        .tasks
        .as_ref()
        .filter(|_| !identities.launches[launch].tasks_are_nodes);
    about.rank = about.rank.or(tasks.and_then(RankSet::only));
    if evidence.form(index).by == Teller::Parent {
        about.rank = teller.rank;
    }
    identities.owner(registry, launch, &about)
}

#[derive(Default)]
struct Named {
    by_rank: BTreeMap<(usize, Rank), usize>,
    by_pid: FxHashMap<(usize, Pid), Vec<usize>>,
}

impl Named {
    fn add(&mut self, index: usize, owner: &Owner) {
        self.by_rank
            .extend(owner.rank.map(|rank| ((owner.launch, rank), index)));
        if let Some(pid) = owner.pid {
            self.by_pid
                .entry((owner.launch, pid))
                .or_default()
                .push(index);
        }
    }

    fn find(&self, cases: &[Case], owner: &Owner) -> Option<usize> {
        let with_pid = owner
            .pid
            .and_then(|pid| self.by_pid.get(&(owner.launch, pid)));
        let mut with_pid = with_pid
            .into_iter()
            .flatten()
            .rev()
            .take(MOST_WITH_ONE_PID)
            .copied();
        let with_rank = || self.by_rank.get(&(owner.launch, owner.rank?)).copied();
        with_pid
            .find(|&case| cases[case].owner.may_be(owner))
            .or_else(with_rank)
    }
}

/// Returns the echoes, which name nobody.
pub(super) fn add_launcher_messages(
    evidence: Evidence<'_>,
    identities: &mut Identities,
    cases: &mut Vec<Case>,
) -> Vec<Case> {
    let is_telling = |case: &&Case| {
        case.is_fatal && case.role() != Role::Consequence && !evidence.is_bare_abort(case)
    };
    let explained: FxHashSet<usize> = cases
        .iter()
        .filter(is_telling)
        .map(|case| case.owner.launch)
        .collect();
    let is_echo = |case: &mut Case| {
        evidence.is_bare_abort(case)
            && !case.owner.names_process()
            && explained.contains(&case.owner.launch)
    };
    let mut echoes: Vec<Case> = cases.extract_if(.., is_echo).collect();
    let (own_count, mut named) = (cases.len(), Named::default());
    cases
        .iter()
        .enumerate()
        .filter(|(_, case)| case.aftermath != Aftermath::Survival)
        .for_each(|(index, case)| named.add(index, &case.owner));
    let shepherded: FxHashSet<usize> = cases
        .iter()
        .filter(|case| evidence.form(case.events[0]).shepherded)
        .map(|case| case.owner.launch)
        .collect();
    let end = |case: &Case| Some((case.owner.launch, case.signal?));
    let own_ends: FxHashSet<(usize, Signal)> = cases.iter().filter_map(end).collect();
    for index in evidence.failures(true) {
        let (event, form) = (evidence.event(index), evidence.form(index));
        let mut owner = whom_it_names(evidence, identities, index);
        if !evidence.is_unreliable(index) {
            identities.complete(&mut owner);
        }
        let mut launcher_message = evidence.case(vec![index], owner);
        let launch = launcher_message.owner.launch;
        let may_be_shepherd =
            || shepherded.contains(&launch) && named.find(cases, &launcher_message.owner).is_none();
        let are_nodes = event.tasks.is_some()
            && (identities.launches[launch].tasks_are_nodes || may_be_shepherd());
        // A scheduler that gives a cause knows more than the process did.
        let stands_alone =
            event.kind == Kind::Limit && launcher_message.owner.kind != OwnerKind::Daemon;
        // Hydra's exit string sums up all processes, so it is no further one.
        let is_summary = form.unreliable
            && event.is_headless
            && !launcher_message.owner.names_process()
            && end(&launcher_message).is_some_and(|end| own_ends.contains(&end));
        if form.echo || is_summary || (are_nodes && !stands_alone) {
            echoes.push(launcher_message);
            continue;
        }
        if let Some(tasks) = event
            .tasks
            .as_ref()
            .filter(|tasks| tasks.len() > 1 && !are_nodes)
        {
            let in_run = |run: std::ops::RangeInclusive<u32>| {
                named
                    .by_rank
                    .range((launch, Rank(*run.start()))..=(launch, Rank(*run.end())))
            };
            let known: Vec<(Rank, usize)> = tasks
                .runs()
                .filter(|_| !stands_alone)
                .flat_map(in_run)
                .map(|(key, &case)| (key.1, case))
                .collect();
            let rest = tasks.without(&known.iter().map(|known| known.0).collect());
            for &(_, case) in &known {
                // What killed silent ranks too is no sign that this one's error was fatal.
                let confirms_end = launcher_message.signal.is_none() && cases[case].is_fatal;
                if rest.is_empty() || confirms_end {
                    tie(evidence, &mut cases[case], &launcher_message);
                }
            }
            if rest.is_empty() {
                continue;
            }
            launcher_message.owner.rank = rest.only();
            launcher_message.owner.kind = OwnerKind::Process;
            launcher_message.ranks = Some(rest);
        } else if let Some(case) = named
            .find(cases, &launcher_message.owner)
            .filter(|_| !stands_alone)
        {
            tie(evidence, &mut cases[case], &launcher_message);
            named.add(case, &cases[case].owner);
            continue;
        }
        named.add(cases.len(), &launcher_message.owner);
        cases.push(launcher_message);
    }
    tie_by_elimination(evidence, cases, own_count);
    tie_shells(evidence, cases, own_count);
    echoes
}

/// A script around the program reports its crash, and the launcher then the script's exit code.
fn tie_shells(evidence: Evidence<'_>, cases: &mut Vec<Case>, own_count: usize) {
    let mut ends: FxHashMap<(usize, Signal), Vec<usize>> = FxHashMap::default();
    for (index, case) in cases.iter().enumerate().skip(own_count) {
        if let Some(signal) = case.signal {
            let alike = ends.entry((case.owner.launch, signal)).or_default();
            alike.extend((alike.len() < 3).then_some(index));
        }
    }
    let is_pair = |&(shell, launcher_message): &(usize, usize)| {
        let (shell, launcher_message) = (&cases[shell], &cases[launcher_message]);
        evidence.form(shell.events[0]).by == Teller::Parent
            && evidence.first(launcher_message).exit_code.is_some()
            && launcher_message.ranks.is_none()
            && shell.owner.may_be(&launcher_message.owner)
    };
    let of_two = |alike: &Vec<usize>| match alike[..] {
        [shell, launcher_message] => Some((shell, launcher_message)),
        _ => None,
    };
    let mut pairs: Vec<_> = ends.values().filter_map(of_two).filter(is_pair).collect();
    pairs.sort_unstable_by_key(|&(_, launcher_message)| launcher_message);
    for &(shell, launcher_message) in pairs.iter().rev() {
        let launcher_message = cases.remove(launcher_message);
        tie(evidence, &mut cases[shell], &launcher_message);
    }
}

fn tie(evidence: Evidence<'_>, case: &mut Case, launcher_message: &Case) {
    case.launcher_messages.extend(
        launcher_message
            .events
            .iter()
            .chain(&launcher_message.launcher_messages),
    );
    if launcher_message
        .events
        .iter()
        .any(|&event| evidence.is_unreliable(event))
    {
        return;
    }
    if case.owner.may_be(&launcher_message.owner) {
        case.owner.learn(&launcher_message.owner);
    }
    // The launcher kills a process that is already failing, too.
    let is_own_end = |signal: &Signal| {
        !case.is_fatal || case.hearsay || signal.is_crash() || *signal == Signal::ABORT
    };
    case.signal = case.signal.or(launcher_message.signal.filter(is_own_end));
    if case.role() == Role::Unknown && (!case.is_fatal || launcher_message.role() == Role::Cause) {
        case.kind = launcher_message.kind;
    }
    case.is_fatal = true;
}

/// Ties a launcher's message to a failure where each is the only one that fits the other.
fn tie_by_elimination(evidence: Evidence<'_>, cases: &mut Vec<Case>, own_count: usize) {
    let mut launches: BTreeMap<usize, (Vec<usize>, Vec<usize>)> = BTreeMap::new();
    for (index, case) in cases.iter().enumerate() {
        let (own, launcher_messages) = launches.entry(case.owner.launch).or_default();
        let is_about_process = (case.owner.kind != OwnerKind::Unknown || case.signal.is_some())
            && evidence.first(case).kind != Kind::Limit;
        if index < own_count {
            own.extend((case.is_fatal && case.launcher_messages.is_empty()).then_some(index));
        } else if is_about_process || case.owner.kind == OwnerKind::Daemon {
            launcher_messages.push(index);
        }
    }
    let fits = |own: &Case, launcher_message: &Case| {
        if launcher_message.owner.kind == OwnerKind::Daemon || own.owner.kind == OwnerKind::Daemon {
            return own.owner.kind == launcher_message.owner.kind
                && may_be_same_host(&own.owner.host, &launcher_message.owner.host);
        }
        let is_same_end = match launcher_message.signal {
            Some(signal) => evidence.likely_signal(own) == Some(signal),
            None => own.role() != Role::Consequence && launcher_message.role() != Role::Consequence,
        };
        // A runtime reports in each process that fails, but a program often in one for all.
        let first = evidence.first(own);
        let is_runtimes = first.form.exception || first.form.raises_signal || first.has_stack;
        let may_be_anyones = evidence.first(launcher_message).form.names_first_to_exit
            && first.kind == Kind::Complaint
            && !is_runtimes
            && !own.owner.names_process();
        is_same_end
            && !may_be_anyones
            && own.owner.may_be(&launcher_message.owner)
            && (launcher_message.ranks.is_none() || own.owner.rank.is_none())
    };
    let mut pairs = Vec::new();
    for (own, launcher_messages) in launches.values().filter(|(own, launcher_messages)| {
        own.len() * launcher_messages.len() <= MOST_PAIRS_COMPARED
    }) {
        for &launcher_message in launcher_messages
            .iter()
            .filter(|&&launcher_message| cases[launcher_message].ranks.is_none())
        {
            let mut fitting = own
                .iter()
                .copied()
                .filter(|&own| fits(&cases[own], &cases[launcher_message]));
            let (Some(only), None) = (fitting.next(), fitting.next()) else {
                continue;
            };
            // A launcher's message with the signal says more than one with an exit code.
            let is_rival = |other: &Case| {
                fits(&cases[only], other)
                    && (other.signal.is_some() || cases[launcher_message].signal.is_none())
            };
            if !launcher_messages
                .iter()
                .any(|&other| other != launcher_message && is_rival(&cases[other]))
            {
                pairs.push((launcher_message, only));
            }
        }
    }
    pairs.sort_unstable();
    for &(launcher_message, own) in pairs.iter().rev() {
        let launcher_message = cases.remove(launcher_message);
        tie(evidence, &mut cases[own], &launcher_message);
    }
}

/// An echo goes with the failure that it tells of, and is a failure only in a launch that has no other.
pub(super) fn add_echoes(evidence: Evidence<'_>, cases: &mut Vec<Case>, mut echoes: Vec<Case>) {
    let mut firsts: FxHashMap<(usize, bool), usize> = FxHashMap::default();
    let fatal = || cases.iter().enumerate().filter(|(_, case)| case.is_fatal);
    let sure = fatal().filter(|(_, case)| evidence.doubt(case) < Aftermath::Much);
    for (index, case) in sure.chain(fatal()) {
        firsts
            .entry((case.owner.launch, case.role() == Role::Consequence))
            .or_insert(index);
    }
    echoes.sort_by_key(|echo| (echo.role() == Role::Consequence, echo.signal.is_none()));
    for echo in echoes {
        let (launch, is_consequence) = (echo.owner.launch, echo.role() == Role::Consequence);
        match (
            firsts.get(&(launch, is_consequence)),
            firsts.get(&(launch, !is_consequence)),
        ) {
            (Some(&first), _) | (None, Some(&first)) => {
                cases[first].launcher_messages.extend(echo.events)
            }

            (None, None) => {
                firsts.insert((launch, is_consequence), cases.len());
                cases.push(echo);
            }
        }
    }
}
