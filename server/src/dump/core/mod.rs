//! Core files: the signal, the process and, for a few of each kind, the stack.

mod identity;
mod notes;
mod unwind;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::ensure;
use object::ReadCache;
use rustc_hash::FxHashMap;

use super::{Logs, Transcripts, one_line};
use crate::text::{self, JobId, counted};
use identity::Core;
use notes::Notes;

/// Cores are of one kind if program, signal and failing instruction agree.
const UNWOUND_OF_A_KIND: usize = 3;
const MOST_UNWOUND: usize = 12;
/// Processes that did not crash wait in the same few instructions, wherever they are stuck.
const MOST_UNWOUND_OF_A_HANG: usize = 64;
const TIME_FOR_ALL: Duration = Duration::from_secs(60);

pub(super) fn transcribe(paths: &[PathBuf], logs: &Logs<'_>, all: &mut Transcripts) {
    let mut cores = Vec::new();
    for path in paths {
        match read(path) {
            Ok(core) => cores.push(core),
            Err(error) => all.leave_out(path, error),
        }
    }
    if cores.is_empty() {
        return;
    }
    let cores = identity::of_this_run(cores, logs, all);
    for (core, frames) in cores.iter().zip(unwind_some(&cores, &mut all.notices)) {
        all.add(&core.path, heading(core) + &frames, core.launch);
    }
}

/// The numbers that Slurm gave the job of the process.
pub(crate) fn jobs_of_core(path: &Path) -> Vec<JobId> {
    read(path).map(|core| core.jobs).unwrap_or_default()
}

pub(super) fn transcribe_bytes(bytes: &[u8]) -> Option<String> {
    let notes = Notes::read(bytes).ok()?;
    Some(heading(&Core::new(
        Path::new(""),
        notes,
        SystemTime::UNIX_EPOCH,
    )))
}

fn read(path: &Path) -> anyhow::Result<Core> {
    ensure!(
        text::on_disk(path) == path,
        "it lies in an archive, and a debugger needs it unpacked"
    );
    let file = File::open(path)?;
    let written = file.metadata()?.modified()?;
    let notes = Notes::read(&ReadCache::new(file))?;
    Ok(Core::new(path, notes, written))
}

/// By core, its frames or nothing. Each kind gets its first turn before any gets a second.
fn unwind_some(cores: &[Core], notices: &mut Vec<String>) -> Vec<String> {
    let mut seen: FxHashMap<_, usize> = FxHashMap::default();
    let mut turns = Vec::new();
    for (index, Core { notes, .. }) in cores.iter().enumerate() {
        let kind = (&notes.executable, notes.signal, &notes.place);
        let turn = seen.entry(kind).and_modify(|it| *it += 1).or_default();
        let has_crashed = notes.signal.is_some_and(|it| !it.is_request_to_stop());
        if *turn < UNWOUND_OF_A_KIND || !has_crashed {
            turns.push((!has_crashed, *turn, index));
        }
    }
    turns.sort_unstable();
    let (crashed, waiting): (Vec<_>, Vec<_>) = turns.into_iter().partition(|it| !it.0);
    let chosen =
        (crashed.iter().take(MOST_UNWOUND)).chain(waiting.iter().take(MOST_UNWOUND_OF_A_HANG));

    let deadline = Instant::now() + TIME_FOR_ALL;
    let (mut frames, mut troubles) = (vec![String::new(); cores.len()], Vec::new());
    let mut untried = cores.len();
    for &(.., index) in chosen.take_while(|_| Instant::now() < deadline) {
        let (core, path) = (&cores[index], cores[index].path.display());
        untried -= 1;
        let (length, whole) = (
            core.path.metadata().map_or(0, |it| it.len()),
            core.notes.length,
        );
        if length < whole {
            notices.push(format!(
                "{path} is cut short at {length} of {whole} bytes, as by `ulimit -c` or a quota, so its stack may be too."
            ));
        }
        match unwind::frames(core, deadline).map_err(|error| format!("{error:#}")) {
            Ok(found) => frames[index] = found,
            Err(trouble) if troubles.contains(&trouble) => {}
            Err(trouble) => {
                notices.push(format!("{path} has no stack: {trouble}."));
                troubles.push(trouble);
            }
        }
    }
    if untried > 0 && troubles.is_empty() {
        notices.push(format!(
            "Only a few cores of each kind are unwound, which leaves {} without a stack. Give one alone to see its own.",
            counted(untried as u64, "core")
        ));
    }
    frames
}

/// Like `Core file of rank 2, pid 4321 on n01: SIGSEGV at address 0x0 ended /work/demo`.
fn heading(core: &Core) -> String {
    let notes = &core.notes;
    let rank = (core.rank.map(|rank| format!("rank {rank}, "))).unwrap_or_default();
    let host = (core.host.as_ref().map(|it| format!(" on {it}"))).unwrap_or_default();
    let fault = (notes.fault.map(|it| format!(" at address {it:#x}"))).unwrap_or_default();
    let program = notes.executable.as_deref().map(String::from_utf8_lossy);
    let program = one_line(program.as_deref().unwrap_or(&notes.command));
    let what = match notes.signal {
        Some(signal) => format!("{}{fault} ended {program}", signal.name()),
        None => format!("a snapshot of {program}"),
    };
    format!("Core file of {rank}pid {}{host}: {what}\n", notes.pid)
}
