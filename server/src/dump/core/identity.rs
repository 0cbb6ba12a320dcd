//! Whose core it is, and whether it is from the run that the logs tell of.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rustc_hash::{FxHashMap, FxHashSet};

use super::notes::Notes;
use crate::dump::{Logs, Transcripts};
use crate::model::{Owner, Pid, Rank};
use crate::running::Environment;
use crate::text::{JobId, Place, short_host};

/// Where the launcher does not name its launches, cores that are written further apart are of two runs.
const LONGEST_CRASH: Duration = Duration::from_secs(3600);

pub(super) struct Core {
    pub path: PathBuf,
    pub notes: Notes,
    pub written: SystemTime,
    pub rank: Option<Rank>,
    pub host: Option<String>,
    pub jobs: Vec<JobId>,
    pub launch: Option<Place>,
    launch_name: String,
    /// The logs name its pid.
    is_in_log: bool,
}

impl Core {
    /// Keeps nothing else of the environment, which may hold secrets.
    pub(super) fn new(path: &Path, mut notes: Notes, written: SystemTime) -> Self {
        let strings = std::mem::take(&mut notes.environment);
        let environment = Environment::new(String::from_utf8_lossy(&strings).split('\0'));
        // Of launchers that start one another, the innermost starts the most processes.
        let assignments = environment.assignments().into_iter().rev();
        let assignment = assignments.max_by_key(|it| it.size);
        // Python's own children inherit the rank of whoever started them.
        let is_spawned = notes.command.contains("multiprocessing");
        let rank = assignment
            .as_ref()
            .filter(|_| !is_spawned)
            .map(|it| Rank(it.rank));
        let is_name = |it: &&str| it.bytes().all(|it| it.is_ascii_graphic()) && !it.is_empty();
        let host = environment.node().filter(is_name).map(str::to_owned);
        let mut jobs = Vec::from_iter(environment.job_ids().filter_map(|id| JobId::parse(&id)));
        jobs.sort_by_key(|id| id.index.is_none());
        let launch_name = assignment.map(|it| it.launch.join(" ")).unwrap_or_default();
        Self {
            path: path.to_owned(),
            notes,
            written,
            rank,
            host,
            jobs,
            launch: None,
            launch_name,
            is_in_log: false,
        }
    }
}

/// The processes that the logs name.
#[derive(Default)]
struct Known<'a> {
    by_pid: FxHashMap<Pid, Vec<&'a Owner>>,
    pids: FxHashMap<Rank, FxHashSet<Pid>>,
    /// By the name without its domain.
    hosts: FxHashMap<&'a str, &'a Arc<str>>,
}

impl<'a> Known<'a> {
    fn of(logs: &Logs<'a>) -> Self {
        let failed = logs.job.failures.iter().map(|failure| &failure.owner);
        let mut known = Self::default();
        for owner in failed.chain(&logs.job.owners) {
            (known.hosts).extend(owner.host.as_ref().map(|host| (short_host(host), host)));
            if let Some(pid) = owner.pid {
                known.by_pid.entry(pid).or_default().push(owner);
                if let Some(rank) = owner.rank {
                    known.pids.entry(rank).or_default().insert(pid);
                }
            }
        }
        known
    }

    /// As the logs spell it. A pattern like `core.%h.%p` puts it into the file's name.
    fn host_of(&self, core: &Core) -> Option<String> {
        let name = core.path.file_name()?.to_string_lossy();
        let is_in_name = |host: &str| {
            let is_apart = |next: Option<char>| next.is_none_or(|it| !it.is_alphanumeric());
            name.match_indices(host).any(|(at, _)| {
                is_apart(name[..at].chars().next_back())
                    && is_apart(name[at + host.len()..].chars().next())
            })
        };
        let mut hosts = self.hosts.iter();
        let named = || {
            Some(
                hosts
                    .find(|it| it.0.contains(char::is_alphabetic) && is_in_name(it.0))?
                    .1,
            )
        };
        let own = (core.host.as_deref()).and_then(|host| self.hosts.get(short_host(host)));
        match own.or_else(named) {
            Some(host) => Some(host.to_string()),
            // Slurm's name for a node need not be the one that its processes print.
            None => core.host.clone().filter(|_| self.hosts.is_empty()),
        }
    }

    fn process_of(&self, core: &Core) -> Option<&'a Owner> {
        let may_be = |owner: &&&Owner| {
            let hosts = owner.host.as_deref().zip(core.host.as_deref());
            let ranks = owner.rank.zip(core.rank);
            match hosts {
                Some((one, other)) => short_host(one) == short_host(other),
                None => ranks.is_none_or(|(one, other)| one == other),
            }
        };
        let same_pid = self.by_pid.get(&Pid(core.notes.pid))?;
        same_pid.iter().find(may_be).copied()
    }
}

/// Ties each core to the logs' process with its pid and host, and leaves out those of other runs.
pub(super) fn of_this_run(
    mut cores: Vec<Core>,
    logs: &Logs<'_>,
    all: &mut Transcripts,
) -> Vec<Core> {
    let known = Known::of(logs);
    for core in &mut cores {
        core.host = known.host_of(core);
        core.launch = logs.last_launch();
        if let Some(owner) = known.process_of(core) {
            core.is_in_log = true;
            core.launch = logs.job.launches.get(owner.launch).map(|it| it.start);
            // With its host the pid is one process, and the log knows best what that is called.
            core.rank = (owner.rank.filter(|_| core.host.is_some())).or(core.rank);
        }
    }
    let mut keep = |core: &Core, why_not: Option<String>| {
        let why_not = why_not.filter(|_| !core.is_in_log);
        (why_not.inspect(|why| all.leave_out(&core.path, why))).is_none()
    };
    cores.retain(|core| keep(core, against_logs(core, &known, logs)));
    let surest = cores.iter().max_by_key(|it| (it.is_in_log, it.written));
    let Some((name, written, path)) =
        surest.map(|it| (it.launch_name.clone(), it.written, it.path.clone()))
    else {
        return cores;
    };
    // A rank has one parent, so of its cores with several only the last is of this run.
    let mut last_of_rank = FxHashMap::default();
    for core in cores.iter().filter(|core| core.rank.is_some()) {
        let this = (
            core.is_in_log,
            core.written,
            core.notes.elders[0],
            core.notes.pid,
        );
        let last = last_of_rank.entry(core.rank).or_insert(this);
        *last = this.max(*last);
    }
    cores.retain(|core| {
        let apart = written
            .duration_since(core.written)
            .unwrap_or_else(|it| it.duration());
        let is_replaced = last_of_rank
            .get(&core.rank)
            .is_some_and(|&(.., parent, pid)| {
                core.notes.pid != parent && ![parent, pid].contains(&core.notes.elders[0])
            });
        let is_other =
            core.launch_name != name || is_replaced || (name.is_empty() && apart > LONGEST_CRASH);
        let why = || format!("it is from another run than {}", path.display());
        keep(core, is_other.then(why))
    });
    cores
}

fn against_logs(core: &Core, known: &Known<'_>, logs: &Logs<'_>) -> Option<String> {
    if let Some((own, job)) = core.jobs.first().and_then(|own| Some((own, logs.id()?))) {
        if !core.jobs.iter().any(|it| it.may_be(job)) {
            return Some(format!("it is from job {own}, and the log from job {job}"));
        }
    } else if let Some(why) = logs.outdates(core.written) {
        return Some(why.to_owned());
    }
    // Of several launches, the logs may give the pid of only one.
    let rank = core.rank.filter(|_| logs.job.launches.len() == 1)?;
    let pids = known.pids.get(&rank)?;
    let (own, other) = (core.notes.pid, pids.iter().min()?);
    let why = format!("it is of pid {own}, and in the log rank {rank} has pid {other}");
    (!pids.iter().any(|&pid| core.notes.is_or_descends_from(pid))).then_some(why)
}
