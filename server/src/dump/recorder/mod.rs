//! PyTorch's flight recorder: the last collectives of each rank, and where the ranks parted ways.

mod files;
mod findings;
mod mismatch;
mod operation;
mod pickle;
mod recording;
mod waits;
mod world;

use std::path::{Path, PathBuf};

use super::{Logs, Transcripts, one_line};
use crate::format::Formats;
use crate::model::{Rank, RankSet, Role};
use crate::text::{Place, counted};
use files::ByRank;
use findings::{Finding, Judge};
use recording::{Call, Recording, Shared};
use world::{Member, World};

pub(super) fn transcribe(
    paths: &[PathBuf],
    logs: &Logs<'_>,
    formats: &Formats,
    all: &mut Transcripts,
) {
    let dumps = files::of_this_run(paths, logs, all);
    let named: RankSet = paths.iter().filter_map(|it| files::rank_of(it)).collect();
    let unreadable = named.without(&dumps.keys().copied().collect());
    let launch = logs.last_launch();
    let in_log = logs
        .job
        .launches
        .iter()
        .filter(|it| Some(it.start) == launch);
    let in_log = RankSet::union(in_log.map(|launch| &launch.ranks));
    let failures = logs.job.failures.iter();
    let bereft = failures.filter(|it| it.role == Role::Consequence && !it.hearsay);
    let run = Run {
        bereft: bereft.filter_map(|it| it.owner.rank).collect(),
        ranks: in_log,
        unreadable,
        launch,
    };
    run.transcribe(&dumps, formats, all);
}

pub(super) fn transcribe_bytes<'a>(dumps: impl Iterator<Item = &'a [u8]>, formats: &Formats) {
    let shared = Shared::default();
    let parse = |(rank, bytes)| {
        Some((
            Rank(rank),
            (Path::new(""), Recording::parse(bytes, &shared).ok()?),
        ))
    };
    let dumps = (0..).zip(dumps).filter_map(parse).collect();
    Run::default().transcribe(&dumps, formats, &mut Transcripts::default());
}

/// What is known apart from the recordings.
#[derive(Default)]
struct Run {
    ranks: RankSet,
    bereft: RankSet,
    unreadable: RankSet,
    launch: Option<Place>,
}

impl Run {
    fn transcribe(&self, dumps: &ByRank<'_>, formats: &Formats, all: &mut Transcripts) {
        if dumps.is_empty() {
            return;
        }
        let world = World::new(
            dumps.iter().map(|(&rank, dump)| (rank, &dump.1)),
            &self.ranks,
            &self.bereft,
        );
        let judge = Judge {
            world: &world,
            formats,
            unreadable: &self.unreadable,
        };
        let findings = judge.findings();
        let unsaid = world.missing.without(&self.unreadable);
        if findings.iter().all(|it| it.kind != "no dump") && !unsaid.is_empty() {
            let ranks = findings::brief(&unsaid);
            (all.notices).push(format!("There is no flight-recorder dump of {ranks}."));
        }
        for (member, (path, _)) in world.members.values().zip(dumps.values()) {
            let mut text = place_in_words(member);
            // They stay together, so that their order holds.
            if findings
                .first()
                .is_some_and(|it| it.step.rank == member.rank)
            {
                text.extend(findings.iter().map(|it| finding(it, &judge)));
            }
            all.add(path, text, self.launch);
        }
    }
}

/// Where a rank waits, with its stack.
fn place_in_words(member: &Member<'_>) -> String {
    let records = &member.recording.records;
    let count = counted(records.len() as u64, "operation");
    let heading = format!("Flight recorder of rank {}: {count}", member.rank);
    match (member.waits_in(), records.last()) {
        (Some(step), _) if step.call.frames.is_empty() => {
            format!("{heading}, and it waits in {}\n", step.call.operation.name)
        }
        (Some(step), _) => {
            let name = &step.call.operation.name;
            format!(
                "{heading}\nRecorded stack, waiting in {name}:\n{}",
                frames(step.call)
            )
        }
        (None, Some(last)) => {
            let name = &member.recording.call(last).operation.name;
            format!("{heading}, and it is past the last, {name}\n")
        }
        (None, None) => format!("{heading}\n"),
    }
}

fn finding(finding: &Finding<'_>, judge: &Judge<'_>) -> String {
    let Finding {
        kind,
        ranks,
        sentence,
        step,
        ..
    } = finding;
    let odd = if finding.are_odd { "odd " } else { "" };
    let site = judge.site(step.call).map(|it| format!(" | {}", frame(it)));
    let site = site.unwrap_or_default();
    let stack = finding.has_stack.then(|| frames(step.call));
    let stack = stack.unwrap_or_default();
    format!("Flight recorders show {kind} ({odd}{ranks}): {sentence}{site}\n{stack}")
}

fn frames(call: &Call) -> String {
    let line = |it| format!("    called from {}\n", frame(it));
    call.frames.iter().map(line).collect()
}

fn frame(frame: &recording::Frame) -> String {
    let (name, file) = (one_line(&frame.name), one_line(&frame.filename));
    format!("{name} at {file}:{}", frame.line)
}
