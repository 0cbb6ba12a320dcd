//! Decides who each writer is. What the log leaves open stays open.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::agreed::Agreed;
use super::launches::{Run, Runs};
use super::tasks::Tasks;
use crate::failure::Findings;
use crate::format::{Formats, Teller};
use crate::model::{HostId, Identity, Owner, OwnerKind, Pid, Rank, WriterId};
use crate::text::short_host;
use crate::writer::{ChannelId, Registry};

/// Containers give every node's processes the same few pids.
const MOST_HOSTS_SCANNED: usize = 64;

/// A run of a launcher, and within it a test runner's test and a spawned job.
type LaunchKey = (usize, Option<u32>, Option<u32>);

pub(super) struct Identities {
    /// By writer.
    pub owners: Vec<Owner>,
    pub launches: Vec<Run>,
    launch_ids: FxHashMap<LaunchKey, usize>,
    runs: Runs,
    hosts: FxHashMap<Arc<str>, Arc<str>>,
    by_pid: FxHashMap<(usize, Pid), Vec<Owner>>,
    by_host_and_pid: FxHashMap<(usize, Pid, Option<Arc<str>>), usize>,
    by_rank: FxHashMap<(usize, Rank), Whereabouts>,
}

#[derive(Default)]
struct Whereabouts {
    host: Agreed<Arc<str>>,
    pid: Agreed<Pid>,
}

impl Owner {
    pub(super) fn names_process(&self) -> bool {
        self.rank.is_some() || self.pid.is_some()
    }

    /// Whether nothing says that they are two processes.
    pub(super) fn may_be(&self, other: &Self) -> bool {
        let differ = |a: Option<u32>, b: Option<u32>| a.zip(b).is_some_and(|(a, b)| a != b);
        let is_daemon_and_rank =
            |a: &Self, b: &Self| a.kind == OwnerKind::Daemon && b.rank.is_some();
        self.launch == other.launch
            && !differ(self.rank.map(|rank| rank.0), other.rank.map(|rank| rank.0))
            && !differ(self.pid.map(|pid| pid.0), other.pid.map(|pid| pid.0))
            && may_be_same_host(&self.host, &other.host)
            && !is_daemon_and_rank(self, other)
            && !is_daemon_and_rank(other, self)
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        self.may_be(other)
            && (self.rank.and(other.rank).is_some() || self.pid.and(other.pid).is_some())
    }

    pub(super) fn learn(&mut self, other: &Self) {
        self.rank = self.rank.or(other.rank);
        self.pid = self.pid.or(other.pid);
        self.host = self.host.take().or_else(|| other.host.clone());
        if other.kind != OwnerKind::Unknown
            && matches!(self.kind, OwnerKind::Unknown | OwnerKind::Process)
        {
            self.kind = other.kind;
        }
    }
}

/// Launchers call their own node `localhost`, and cut an IP address at its first dot.
pub(super) fn may_be_same_host(one: &Option<Arc<str>>, other: &Option<Arc<str>>) -> bool {
    let is_vague =
        |host: &str| host == "localhost" || host.bytes().all(|byte| byte.is_ascii_digit());
    one.as_ref()
        .zip(other.as_ref())
        .is_none_or(|(one, other)| one == other || is_vague(one) || is_vague(other))
}

impl Identities {
    pub(super) fn new(
        formats: &Formats,
        findings: &Findings,
        runs: Runs,
        is_used: &[bool],
    ) -> Self {
        let registry = &findings.registry;
        let mut this = Self {
            owners: Vec::with_capacity(registry.writers.len()),
            launches: Vec::new(),
            launch_ids: FxHashMap::default(),
            runs,
            hosts: FxHashMap::default(),
            by_pid: FxHashMap::default(),
            by_host_and_pid: FxHashMap::default(),
            by_rank: FxHashMap::default(),
        };
        let mut tasks = Tasks::default();
        for (writer, &is_used) in registry.writers.iter().zip(is_used) {
            let key = registry.of_channel(writer.channel).key;
            let run = this.runs.of_epoch[writer.epoch as usize];
            let test = key.group.or(key
                .task
                .filter(|_| is_doubtful(formats, registry, writer.channel)));
            let test = test.filter(|_| this.runs.runs[run].labels_are_tests);
            let launch = if is_used {
                this.launch(run, test, key.job.or(writer.identity.job))
            } else {
                this.launch(run, None, None)
            };
            let mut identity = writer.identity;
            if identity.by == Teller::Process {
                identity.learn(&Identity {
                    rank: key.rank.map(Rank),
                    host: key.host,
                    pid: key.pid.map(Pid),
                    ..Identity::default()
                });
            }
            let owner = this.owner(registry, launch, &identity);
            tasks.add(launch, &key, &owner, is_used);
            this.owners.push(owner);
        }
        tasks.weigh(findings);
        for (index, writer) in registry.writers.iter().enumerate() {
            let owner = &mut this.owners[index];
            if owner.rank.is_none() && matches!(owner.kind, OwnerKind::Process | OwnerKind::Unknown)
            {
                owner.rank = tasks.rank_of(
                    formats,
                    findings,
                    writer.channel,
                    owner.launch,
                    &this.launches[owner.launch],
                );
                owner.kind = if owner.rank.is_some() {
                    OwnerKind::Process
                } else {
                    owner.kind
                };
            }
            if is_used[index] {
                this.record(&this.owners[index].clone());
            }
        }
        for (launch, run) in this.launches.iter_mut().enumerate() {
            run.tasks_are_nodes |= tasks.hold_other_ranks(launch);
        }
        this
    }

    pub(super) fn launch(&mut self, run: usize, test: Option<u32>, job: Option<u32>) -> usize {
        *self
            .launch_ids
            .entry((run, test, job.filter(|&job| job > 1)))
            .or_insert_with(|| {
                self.launches.push(self.runs.runs[run].clone());
                self.launches.len() - 1
            })
    }

    pub(super) fn run_of_epoch(&self, epoch: u32) -> usize {
        self.runs.of_epoch[epoch as usize]
    }

    pub(super) fn of(&self, writer: WriterId) -> &Owner {
        &self.owners[writer.0 as usize]
    }

    pub(super) fn owner(
        &mut self,
        registry: &Registry,
        launch: usize,
        identity: &Identity,
    ) -> Owner {
        let kind = match identity.by {
            Teller::Daemon => OwnerKind::Daemon,
            Teller::Launcher => OwnerKind::Launcher,
            _ if identity.names_process() => OwnerKind::Process,
            _ => OwnerKind::Unknown,
        };
        let host = identity.host.map(|host| self.host(registry, host));
        Owner {
            launch,
            kind,
            rank: identity.rank.filter(|_| kind == OwnerKind::Process),
            host,
            pid: identity.pid,
        }
    }

    /// One name for a host that the log gives with and without its domain.
    fn host(&mut self, registry: &Registry, host: HostId) -> Arc<str> {
        let name = registry.host_name(host);
        let short = short_host(name);
        match self.hosts.get(short) {
            Some(known) => known.clone(),
            None => self
                .hosts
                .entry(short.into())
                .or_insert_with(|| name.clone())
                .clone(),
        }
    }

    /// Notes what a process says of itself.
    pub(super) fn record(&mut self, owner: &Owner) {
        if let Some(pid) = owner.pid {
            let known = self
                .by_pid
                .entry((owner.launch, pid))
                .or_insert_with(|| Vec::with_capacity(1));
            let index = *self
                .by_host_and_pid
                .entry((owner.launch, pid, owner.host.clone()))
                .or_insert(known.len());
            let is_crowded = index < known.len() && known.len() >= MOST_HOSTS_SCANNED;
            match known.get_mut(index) {
                Some(known) if known.may_be(owner) => known.learn(owner),
                _ if is_crowded => {}
                _ => known.push(owner.clone()),
            }
        }
        if let Some(rank) = owner.rank {
            let known = self.by_rank.entry((owner.launch, rank)).or_default();
            known.host.add(owner.host.clone());
            known.pid.add(owner.pid);
        }
    }

    /// Notes what a launcher says of a process, unless the process says otherwise.
    pub(super) fn record_hearsay(&mut self, owner: &Owner) {
        let known = owner
            .rank
            .and_then(|rank| self.by_rank.get(&(owner.launch, rank)));
        if owner.rank.and(owner.pid).is_some()
            && known.is_none_or(|known| matches!(known.pid, Agreed::Unsaid))
        {
            self.record(owner);
        }
    }

    /// Notes the ranks that start-up lines give. A rank in a communicator is the job's only if that is
    /// the largest one, and no other process has the same rank in one of that size.
    pub(super) fn record_ties(&mut self, findings: &Findings) {
        let mut ties = Vec::new();
        let mut holders: FxHashMap<_, Agreed<_>> = FxHashMap::default();
        for (index, epoch) in findings.epochs.iter().enumerate() {
            let launch = self.launch(self.runs.of_epoch[index], None, None);
            let job_size = self.launches[launch].size;
            for (tie, _) in epoch
                .ties
                .iter()
                .filter(|(_, size)| size.is_none() || *size == job_size)
            {
                let owner = self.owner(&findings.registry, launch, tie);
                holders
                    .entry((launch, owner.rank))
                    .or_default()
                    .add(Some((owner.pid, owner.host.clone())));
                ties.push(owner);
            }
        }
        let is_disputed = |(key, holder): (&(usize, _), &Agreed<_>)| {
            matches!(holder, Agreed::Disputed).then_some(key.0)
        };
        let disputed: FxHashSet<usize> = holders.iter().filter_map(is_disputed).collect();
        ties.iter()
            .filter(|tie| !disputed.contains(&tie.launch))
            .for_each(|tie| self.record_hearsay(tie));
    }

    /// Adds what is known of the same process from elsewhere.
    pub(super) fn complete(&self, owner: &mut Owner) {
        if let Some(known) = owner
            .pid
            .and_then(|pid| self.by_pid.get(&(owner.launch, pid)))
        {
            let exact = owner.pid.and_then(|pid| {
                self.by_host_and_pid
                    .get(&(owner.launch, pid, owner.host.clone()))
            });
            let known = match exact {
                _ if known.len() < MOST_HOSTS_SCANNED => &known[..],
                Some(&index) => &known[index..=index],
                None => &[],
            };
            let mut merged = owner.clone();
            let all_agree = known
                .iter()
                .filter(|known| known.may_be(owner))
                .all(|known| {
                    let agrees = merged.may_be(known);
                    merged.learn(known);
                    agrees
                });
            if all_agree {
                *owner = merged;
            }
        }
        if let Some(known) = owner
            .rank
            .and_then(|rank| self.by_rank.get(&(owner.launch, rank)))
        {
            owner.pid = owner.pid.or(known.pid.value());
            owner.host = owner.host.take().or(known.host.value());
        }
    }

    /// Frees the tables, once nothing more is to be learnt.
    pub(super) fn settle(&mut self) {
        (self.by_pid, self.by_host_and_pid, self.by_rank) = Default::default();
    }

    pub(super) fn complete_all(&mut self) {
        let mut owners = std::mem::take(&mut self.owners);
        owners.iter_mut().for_each(|owner| self.complete(owner));
        self.owners = owners;
    }
}

fn is_doubtful(formats: &Formats, registry: &Registry, channel: ChannelId) -> bool {
    registry
        .of_channel(channel)
        .task_prefix
        .is_some_and(|prefix| formats.prefixes[prefix].spec.doubtful)
}
