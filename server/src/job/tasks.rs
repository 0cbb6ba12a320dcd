//! Decides whether a launcher's number for a task is a rank: it can be a node's, a test's or a counter.

use rustc_hash::{FxHashMap, FxHashSet};

use super::agreed::Agreed;
use super::launches::Run;
use crate::failure::Findings;
use crate::format::Formats;
use crate::model::{Owner, OwnerKind, Pid, Rank};
use crate::writer::{ChannelId, ChannelKey};

#[derive(Default)]
pub(super) struct Tasks {
    /// By launch and task: whether a rank inside it is that number, and whether one is not.
    inner: FxHashMap<(usize, u32), (bool, bool)>,
    /// By launch: above 0 where a third of the tasks hold other ranks than their own.
    dissent: FxHashMap<usize, i64>,
    groups: FxHashMap<usize, Agreed<u32>>,
    /// By launch: its only task, and the only pid under any task.
    lone: FxHashMap<usize, (Agreed<u32>, Agreed<Pid>)>,
    /// The prefixes whose tasks report a failure.
    with_reports: FxHashSet<usize>,
    /// The rank inside each of torchrun's labels.
    locals: FxHashMap<(usize, ChannelKey), Agreed<u32>>,
}

impl Tasks {
    pub(super) fn add(&mut self, launch: usize, key: &ChannelKey, owner: &Owner, is_used: bool) {
        let rank = owner.rank;
        if is_used
            && key.task.is_some()
            && matches!(owner.kind, OwnerKind::Process | OwnerKind::Unknown)
        {
            let (task, pid) = self.lone.entry(launch).or_default();
            task.add(key.task);
            pid.add(owner.pid);
        }
        self.groups.entry(launch).or_default().add(key.group);
        if let Some(task) = key.task.filter(|_| rank.is_some() || key.local.is_some()) {
            let (agrees, differs) = self.inner.entry((launch, task)).or_default();
            *agrees |= rank == Some(Rank(task));
            *differs |= rank != Some(Rank(task));
        }
        if key.local.is_some() {
            self.locals
                .entry((launch, ChannelKey { rank: None, ..*key }))
                .or_default()
                .add(rank.map(|rank| rank.0));
        }
    }

    /// To be called once every writer is added.
    pub(super) fn weigh(&mut self, findings: &Findings) {
        let registry = &findings.registry;
        let channels = findings
            .events
            .iter()
            .map(|event| registry.of_writer(event.writer).channel);
        self.with_reports = channels
            .filter_map(|channel| registry.of_channel(channel).task_prefix)
            .collect();
        for (&(launch, _), &(_, differs)) in &self.inner {
            *self.dissent.entry(launch).or_default() += if differs { 2 } else { -1 };
        }
    }

    pub(super) fn hold_other_ranks(&self, launch: usize) -> bool {
        self.dissent
            .get(&launch)
            .is_some_and(|&dissent| dissent > 0)
    }

    pub(super) fn rank_of(
        &self,
        formats: &Formats,
        findings: &Findings,
        channel: ChannelId,
        launch: usize,
        run: &Run,
    ) -> Option<Rank> {
        let channel = findings.registry.of_channel(channel);
        if channel.key.local.is_some() {
            return self.locals.get(&(launch, channel.key))?.value().map(Rank);
        }
        let task = channel.key.task?;
        let (agrees, differs) = self.inner.get(&(launch, task)).copied().unwrap_or_default();
        let is_rank = match channel
            .task_prefix
            .map(|prefix| (prefix, &formats.prefixes[prefix].spec))
        {
            Some((prefix, spec)) if spec.doubtful => {
                let only_counts = findings
                    .registry
                    .label_orders
                    .get(prefix)
                    .is_some_and(|order| order.only_counts())
                    && !self.with_reports.contains(&prefix);
                // Of two numbers that both vary, either may be the rank.
                let is_ambiguous = channel.key.group.is_some_and(|group| group != task)
                    && matches!(self.groups.get(&launch), Some(Agreed::Disputed));
                // One number before the lines of several processes is a test's, even where ctest's own lines are lost.
                let covers_several = matches!(
                    self.lone.get(&launch),
                    Some((Agreed::On(_), Agreed::Disputed))
                );
                let is_test =
                    covers_several || (run.labels_are_tests && channel.key.group.is_none());
                !(differs
                    || only_counts
                    || is_ambiguous
                    || is_test
                    || run.tasks_are_nodes
                    || self.hold_other_ranks(launch))
            }
            Some((_, spec)) => !differs || (agrees && spec.glued),
            None => !differs,
        };
        is_rank.then_some(Rank(task))
    }
}
