//! Joins epochs into launches. An epoch goes on with the launch before it unless something speaks against that.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::failure::{Epoch, Findings};
use crate::model::{Kind, LogFile, Pid, Rank};
use crate::text::{FileId, Place};

/// What holds for one run of a launcher.
#[derive(Clone, Default)]
pub(super) struct Run {
    pub start: Place,
    pub size: Option<u32>,
    pub labels_are_tests: bool,
    pub tasks_are_nodes: bool,
}

pub(super) struct Runs {
    /// By epoch.
    pub of_epoch: Vec<usize>,
    pub runs: Vec<Run>,
}

#[derive(Default)]
struct Evidence {
    has_content: bool,
    ends_launch: bool,
    name: Option<String>,
    ranked_lines: u32,
    /// `None` where a task has several.
    pids: FxHashMap<u32, Option<Pid>>,
    /// The first tasks of the launcher's reports of deaths.
    dead: FxHashSet<Rank>,
    agents: FxHashSet<u64>,
    /// The ranks under whose label a failure stands.
    failed: FxHashSet<u32>,
}

impl Evidence {
    fn is_over_at(&self, epoch: &Epoch, next: &Self) -> bool {
        let has_other_pid = |(task, pid): (&u32, &Option<Pid>)| {
            self.pids
                .get(task)
                .copied()
                .flatten()
                .zip(*pid)
                .is_some_and(|(old, new)| old != new)
        };
        // In containers the agents of all nodes have one pid, so a rank must also fail anew.
        let is_restart =
            !self.agents.is_disjoint(&next.agents) && !self.failed.is_disjoint(&next.failed);
        self.has_content
            && (epoch.starts_launch
                // A line or two can trail behind a launcher's last words.
                || (self.ends_launch && (next.ranked_lines > 2 || next.ends_launch))
                || self.name.as_ref().zip(next.name.as_ref()).is_some_and(|(old, new)| old != new)
                || next.pids.iter().any(has_other_pid)
                || !self.dead.is_disjoint(&next.dead)
                || is_restart)
    }

    fn absorb(&mut self, next: Self) {
        self.has_content |= next.has_content;
        self.ends_launch |= next.ends_launch;
        self.name = self.name.take().or(next.name);
        self.pids.extend(next.pids);
        self.dead.extend(next.dead);
        self.agents.extend(next.agents);
        self.failed.extend(next.failed);
    }
}

/// `is_used` tells, by writer, whether it wrote anything.
pub(super) fn runs(findings: &Findings, is_used: &[bool], files: &[LogFile]) -> Runs {
    let registry = &findings.registry;
    let of_epoch = |epoch: &Epoch| Evidence {
        ends_launch: epoch.ends_launch,
        name: epoch.name.clone(),
        agents: epoch.agents.iter().copied().collect(),
        ..Evidence::default()
    };
    let mut evidence: Vec<Evidence> = findings.epochs.iter().map(of_epoch).collect();
    for (writer, _) in registry
        .writers
        .iter()
        .zip(is_used)
        .filter(|(_, is_used)| **is_used)
    {
        let (key, evidence) = (
            registry.of_channel(writer.channel).key,
            &mut evidence[writer.epoch as usize],
        );
        if key.is_exclusive() {
            evidence.has_content = true;
            evidence.ranked_lines = evidence.ranked_lines.saturating_add(writer.activity.lines);
        }
        if let Some((task, pid)) = key.task.zip(writer.identity.pid.or(key.pid.map(Pid))) {
            evidence
                .pids
                .entry(task)
                .and_modify(|known| *known = known.filter(|&known| known == pid))
                .or_insert(Some(pid));
        }
    }
    for event in findings
        .events
        .iter()
        .filter(|event| event.kind != Kind::Unconfirmed)
    {
        let writer = registry.of_writer(event.writer);
        let evidence = &mut evidence[writer.epoch as usize];
        evidence.has_content = true;
        let rank = registry.of_channel(writer.channel).key.rank;
        evidence.failed.extend(rank.filter(|_| !event.is_launchers));
        evidence
            .dead
            .extend(event.tasks.iter().filter_map(|tasks| tasks.iter().next()));
    }

    let mut result = Runs {
        of_epoch: vec![0; findings.epochs.len()],
        runs: Vec::new(),
    };
    let (mut current, mut index, mut file) = (Evidence::default(), 0, None);
    let dumps = files_of_dumps(findings);
    let transcript = |file: FileId| files.get(file.0 as usize)?.transcript.as_ref();
    let mut epochs = Vec::from_iter(findings.epochs.iter().zip(evidence).enumerate());
    epochs.sort_by_key(|(_, (epoch, _))| dumps.contains(&epoch.start.file));
    for (number, (epoch, next)) in epochs {
        // The files of one job tell of the same launches, but dumps are of the one that hangs.
        if let Some(transcript) = transcript(epoch.start.file) {
            let is_its = |run: &Run| Some(run.start) == transcript.launch;
            index = result.runs.iter().position(is_its).unwrap_or(0);
        } else if file.replace(epoch.start.file) != Some(epoch.start.file) {
            let last = result.runs.len().saturating_sub(1);
            let is_of_dumps = dumps.contains(&epoch.start.file);
            (current, index) = (next, if is_of_dumps { last } else { 0 });
        } else if current.is_over_at(epoch, &next) {
            (current, index) = (next, index + 1);
        } else {
            current.absorb(next);
        }
        if index == result.runs.len() {
            result.runs.push(Run {
                start: epoch.start,
                ..Run::default()
            });
        }
        let run = &mut result.runs[index];
        run.size = run.size.max(epoch.size);
        run.labels_are_tests |= epoch.labels_are_tests;
        run.tasks_are_nodes |= epoch.tasks_are_nodes;
        result.of_epoch[number] = index;
    }
    // A test runner's summary comes after all its tests.
    let has_tests = result.runs.iter().any(|run| run.labels_are_tests);
    result
        .runs
        .iter_mut()
        .for_each(|run| run.labels_are_tests = has_tests);
    result
}

/// The files that hold stacks, no failure, and no sign of a second launch.
fn files_of_dumps(findings: &Findings) -> FxHashSet<FileId> {
    let mut files = FxHashSet::from_iter(findings.stacks.iter().map(|it| it.place.file));
    for event in findings.events.iter().filter(|it| it.is_failure()) {
        files.remove(&event.at.place.file);
    }
    for pair in findings.epochs.windows(2) {
        if pair[0].start.file == pair[1].start.file {
            files.remove(&pair[0].start.file);
        }
    }
    files
}
