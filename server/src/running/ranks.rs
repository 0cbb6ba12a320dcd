//! Tells a job's ranks from its launchers, wrapper scripts and helpers, which have the same variables.
//!
//! In `srun → bash → torchrun → python → data loader`, all have `SLURM_PROCID` and the last two have
//! `RANK`. A *task* is a process that has a rank which its parent lacks, with all that it starts. A task
//! that starts further tasks is a launcher. Of any other, one process is the rank.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::bail;

use super::environment::Assignment;
use super::process::Process;
use crate::text::counted;

/// Pids that were used again while they were read could make a circle of parents.
const MOST_ANCESTORS: usize = 256;

type Processes = BTreeMap<u32, Process>;

/// What the user asks for.
#[derive(Default)]
pub(crate) struct Choice<'a> {
    pub job: Option<&'a str>,
    pub pids: &'a [u32],
}

pub(crate) struct Member<'a> {
    pub process: &'a Process,
    pub rank: Option<u32>,
    /// How many ranks its launch has on all nodes.
    pub size: Option<u32>,
}

struct Task<'a> {
    first: &'a Process,
    assignment: Assignment,
}

/// A launcher's variable, and its name for the launch or else its pid.
type Launch = (&'static str, Vec<String>);

impl Task<'_> {
    fn launch(&self) -> Launch {
        let name = match &self.assignment.launch[..] {
            [] => vec![self.first.parent.to_string()],
            values => values.to_vec(),
        };
        (self.assignment.variable, name)
    }
}

/// The processes whose stacks the process `own` is to take, in the order of their ranks. There are
/// none where another copy of it on this node takes them.
pub(crate) fn choose<'a>(
    all: &'a Processes,
    own: u32,
    choice: &Choice<'_>,
) -> anyhow::Result<Vec<Member<'a>>> {
    if let Some(pid) = choice.pids.iter().find(|pid| !all.contains_key(pid)) {
        bail!("you have no process {pid} on this node");
    }
    let own_job = (all.get(&own).filter(|_| choice.pids.is_empty()))
        .and_then(|own| own.environment.job_ids().next());
    let job = choice.job.or(own_job.as_deref());
    let is_wanted = |process: &Process| {
        let is_named = |it: &Process| choice.pids.contains(&it.pid);
        job.is_none_or(|job| process.environment.is_of_job(job))
            && (choice.pids.is_empty() || lineage(all, process.pid).any(is_named))
    };
    let mut launches = launches(all, &is_wanted);
    if let Some((own, task)) = all.get(&own).zip(task_of(all, own))
        && let Some(copies) = launches.get(&task.launch())
        && !copies.iter().any(|it| it.process.communicates)
    {
        // Two debuggers cannot trace one process.
        let is_earlier = |it: &Member<'_>| it.rank < Some(task.assignment.rank);
        if (copies.iter()).any(|it| it.process.program == own.program && is_earlier(it)) {
            return Ok(Vec::new());
        }
        launches.remove(&task.launch());
    }
    let mut launches: Vec<Vec<Member<'_>>> = launches.into_values().collect();
    // An interactive shell is a launch too.
    let communicates = |launch: &Vec<Member<'_>>| launch.iter().any(|it| it.process.communicates);
    if launches.iter().any(communicates) {
        launches.retain(communicates);
    }
    if launches.len() > 1 {
        let listed = launches.iter().map(|launch| describe(all, launch));
        bail!(
            "several launches run here. Name one by its launcher's pid, or with `--job`:\n{}",
            Vec::from_iter(listed).join("\n")
        );
    }
    let members = launches.pop().unwrap_or_default();
    let is_covered = |&pid: &u32| {
        (members.iter()).any(|it| lineage(all, it.process.pid).any(|it| it.pid == pid))
    };
    if !members.is_empty() && choice.pids.iter().all(is_covered) {
        return Ok(members);
    }
    if choice.pids.is_empty() {
        let of_job = job.map(|job| format!(" of job {job}")).unwrap_or_default();
        bail!(
            "none of your processes{of_job} on this node has a rank in its environment. Run this on \
             the job's nodes, or name the processes: `ranklens stacks PID...`"
        );
    }
    // They share a rank or have none, so the environment does not tell who they are.
    let named = BTreeSet::from_iter(choice.pids).into_iter();
    let member = |process| Member {
        process,
        rank: None,
        size: None,
    };
    Ok(named.filter_map(|pid| all.get(pid)).map(member).collect())
}

/// Whether a launcher started the process together with others.
pub(crate) fn is_one_of_many(all: &Processes, pid: u32) -> bool {
    task_of(all, pid).is_some_and(|task| task.assignment.size.is_none_or(|size| size > 1))
}

fn launches<'a>(
    all: &'a Processes,
    is_wanted: &dyn Fn(&Process) -> bool,
) -> BTreeMap<Launch, Vec<Member<'a>>> {
    let in_task = |process: &'a Process| Some((process, task_of(all, process.pid)?));
    let in_tasks: Vec<_> = all.values().filter_map(in_task).collect();
    let launchers: BTreeSet<u32> = (in_tasks.iter())
        .filter_map(|(_, task)| Some(task_of(all, task.first.parent)?.first.pid))
        .collect();
    let mut ranks: BTreeMap<_, Vec<&Process>> = BTreeMap::new();
    for (process, task) in &in_tasks {
        if !launchers.contains(&task.first.pid) && is_wanted(process) {
            let key = (task.launch(), task.assignment.rank, task.assignment.size);
            ranks.entry(key).or_default().push(process);
        }
    }
    let mut launches: BTreeMap<Launch, Vec<Member<'_>>> = BTreeMap::new();
    for ((launch, rank, size), processes) in ranks {
        // A forked helper has the library too. A program that was linked statically has none, but
        // has worked more than its wrapper.
        let best = processes.into_iter().max_by_key(|it| {
            let depth = lineage(all, it.pid).count();
            (it.communicates.then_some(Reverse(depth)), it.ticks, depth)
        });
        let members = launches.entry(launch).or_default();
        members.extend(best.map(|process| Member {
            process,
            rank: Some(rank),
            size,
        }));
    }
    launches
}

/// The innermost one.
fn task_of(all: &Processes, pid: u32) -> Option<Task<'_>> {
    lineage(all, pid).find_map(|first| {
        let inherited = (all.get(&first.parent)).map(|it| it.environment.assignments());
        let inherited = inherited.unwrap_or_default();
        let mut own = first.environment.assignments().into_iter();
        let assignment = own.find(|it| !inherited.contains(it))?;
        Some(Task { first, assignment })
    })
}

/// The process, its parent, and so on, as far as they are the user's.
fn lineage(all: &Processes, pid: u32) -> impl Iterator<Item = &Process> {
    std::iter::successors(all.get(&pid), |it| all.get(&it.parent)).take(MOST_ANCESTORS)
}

/// Like `4 ranks of solver, started by pid 4300, in job 812.0`.
fn describe(all: &Processes, launch: &[Member<'_>]) -> String {
    let ranks = counted(launch.len() as u64, "rank");
    let Some(Member { process, .. }) = launch.first() else {
        return ranks;
    };
    let is_shared = |ancestor: &&Process| {
        (launch.iter()).all(|it| lineage(all, it.process.pid).any(|it| it.pid == ancestor.pid))
    };
    let launcher = lineage(all, process.parent).find(is_shared);
    let launcher = launcher.map(|it| format!(", started by pid {}", it.pid));
    let job = process
        .environment
        .job_ids()
        .max_by_key(|id| id.contains('.'));
    let job = job.map(|id| format!(", in job {id}"));
    let (launcher, job) = (launcher.unwrap_or_default(), job.unwrap_or_default());
    format!("{ranks} of {}{launcher}{job}", process.program)
}

#[cfg(test)]
mod tests {
    use super::super::environment::Environment;
    use super::*;

    const OWN: u32 = 99;

    /// Each line is a pid, its parent, its program, and the variables that it adds. A program in
    /// capitals has loaded MPI.
    fn tree(lines: &str) -> Processes {
        let (mut all, mut variables) = (Processes::new(), BTreeMap::<u32, Vec<&str>>::new());
        for line in lines.lines() {
            let words: Vec<&str> = line.split_whitespace().collect();
            let [pid, parent] = [words[0], words[1]].map(|it| it.parse().unwrap());
            let own = [variables.get(&parent).map_or(&[][..], |it| it), &words[3..]].concat();
            let process = Process {
                pid,
                parent,
                program: words[2].to_owned(),
                communicates: words[2].starts_with(char::is_uppercase),
                environment: Environment::new(own.iter().copied()),
                ticks: 0,
            };
            all.insert(pid, process);
            variables.insert(pid, own);
        }
        all
    }

    /// Like `0:11 1:12`, by rank and pid.
    fn chosen(lines: &str, job: Option<&str>, pids: &[u32]) -> String {
        let name = |it: &Member<'_>| {
            let rank = it.rank.map_or("?".to_owned(), |rank| rank.to_string());
            format!("{rank}:{}", it.process.pid)
        };
        match choose(&tree(lines), OWN, &Choice { job, pids }) {
            Ok(members) => Vec::from_iter(members.iter().map(name)).join(" "),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn launchers_wrappers_and_helpers_are_no_ranks() {
        let torchrun_under_srun = "2 1 bash SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=1
            3 2 Torchrun
            4 2 tee
            5 3 Python RANK=8 WORLD_SIZE=16
            6 3 Python RANK=9 WORLD_SIZE=16
            7 5 Python";
        assert_eq!(chosen(torchrun_under_srun, None, &[]), "8:5 9:6");
        let mpirun_in_a_pod = "2 1 bash RANK=0 WORLD_SIZE=1 SLURM_PROCID=0
            3 2 mpirun
            4 3 sh OMPI_COMM_WORLD_RANK=0
            5 4 Solver
            6 3 sh OMPI_COMM_WORLD_RANK=1
            7 6 Solver
            8 7 gzip";
        assert_eq!(chosen(mpirun_in_a_pod, None, &[]), "0:5 1:7");
    }

    const TWO_JOBS: &str = "2 1 Solver SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=4
        3 1 Solver SLURM_JOB_ID=8 SLURM_STEP_ID=2 SLURM_PROCID=4
        4 1 bash SLURM_JOB_ID=8 SLURM_STEP_ID=3 SLURM_PROCID=0";

    #[test]
    fn two_launches_are_never_mixed() {
        let complaint = chosen(TWO_JOBS, None, &[]);
        assert!(
            complaint.ends_with("\n1 rank of Solver, in job 8.2"),
            "{complaint}"
        );
        assert_eq!(chosen(TWO_JOBS, Some("7"), &[]), "4:2");
        assert_eq!(chosen(TWO_JOBS, Some("8.2"), &[]), "4:3");
        assert!(chosen(TWO_JOBS, Some("9"), &[]).starts_with("none of your processes of job 9"));
    }

    #[test]
    fn under_a_launcher_one_copy_takes_the_ranks_of_its_own_job() {
        let with = |other: u32| {
            let step = "ranklens SLURM_JOB_ID=8 SLURM_STEP_ID=4 SLURM_PROCID";
            format!("{TWO_JOBS}\n99 1 {step}=1\n98 1 {step}={other}")
        };
        assert_eq!(chosen(&with(2), None, &[]), "4:3");
        assert_eq!(chosen(&with(0), None, &[]), "");
    }

    #[test]
    fn processes_that_share_a_rank_get_none() {
        let spawned = "2 1 Python PMI_RANK=0\n3 2 Python\n4 2 Python";
        assert_eq!(chosen(spawned, None, &[2]), "0:2");
        assert_eq!(chosen(spawned, None, &[4, 3]), "?:3 ?:4");
    }
}
