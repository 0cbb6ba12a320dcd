//! The stack of a core's failing thread, from the machine's eu-stack or gdb.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context as _, bail};

use super::identity::Core;
use crate::debugger::{Debugger, Target};
use crate::dump::one_line;

/// Stripping a program changes its header, and nothing else on its first page.
const ELF_HEADER: usize = 64;

/// The frames as the debugger prints them. The error completes `CORE has no stack: `.
pub(super) fn frames(core: &Core, deadline: Instant) -> anyhow::Result<String> {
    let (path, executable) = (std::path::absolute(&core.path)?, executable(core)?);
    let target = Target::Core {
        core: &path,
        executable: Some(&executable),
    };
    let mut trouble = None;
    for debugger in [Debugger::EuStack, Debugger::Gdb] {
        let (name, limit) = (
            debugger.name(),
            deadline.saturating_duration_since(Instant::now()),
        );
        let printed = match debugger.run(target, limit, &|| false) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            other => other.with_context(|| format!("cannot run {name}"))?,
        };
        let frames = of_thread(&printed.output, core.notes.thread);
        if !frames.is_empty() {
            return Ok(frames);
        }
        if printed.is_cut_short {
            bail!("{name} took too long");
        }
        let complaint = one_line(printed.complaints.lines().last().unwrap_or("no frames"));
        trouble.get_or_insert(format!("{name} says \"{complaint}\""));
    }
    bail!(trouble.unwrap_or("install eu-stack (from elfutils) or gdb to get it".to_owned()))
}

/// Where the process had it, or else beside the core. Another build would give wrong lines.
fn executable(core: &Core) -> anyhow::Result<PathBuf> {
    let named = core.notes.executable.as_deref();
    let named = Path::new(OsStr::from_bytes(named.context("it names no program")?));
    let beside = core
        .path
        .with_file_name(named.file_name().unwrap_or_default());
    let is_same_build = |path: &&Path| {
        let (own, mut page) = (&core.notes.first_page, Vec::new());
        let read = File::open(path).and_then(|it| it.take(own.len() as u64).read_to_end(&mut page));
        read.is_ok() && own.get(ELF_HEADER..page.len()) == page.get(ELF_HEADER..)
    };
    let present = Vec::from_iter([named, &beside].into_iter().filter(|it| it.is_file()));
    let named = one_line(&named.to_string_lossy());
    match present.iter().copied().find(is_same_build) {
        Some(path) => Ok(std::path::absolute(path)?),
        None if present.is_empty() => bail!("{named} is not here; put it beside the core"),
        None => bail!("{named} has been rebuilt since; put the old one beside the core"),
    }
}

/// The lines below eu-stack's `TID 7:` or gdb's `Thread 1 (… LWP 7)):`.
fn of_thread(stacks: &str, thread: u32) -> String {
    let headings = [format!("TID {thread}:"), format!("LWP {thread})")];
    let is_heading =
        |line: &str| headings.iter().any(|it| line.contains(it)) && line.ends_with(':');
    let lines = stacks.lines().skip_while(|line| !is_heading(line)).skip(1);
    let frames = lines.take_while(|line| line.starts_with(['#', ' ']));
    frames.map(|line| one_line(line) + "\n").collect()
}
