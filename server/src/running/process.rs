//! What `/proc` tells of the user's own processes.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::environment::{Environment, has_communication_library};

#[derive(Default)]
pub(crate) struct Process {
    pub pid: u32,
    /// The name of its executable.
    pub program: String,
    pub(super) parent: u32,
    /// Processor time, in clock ticks.
    pub(super) ticks: u64,
    pub(super) environment: Environment,
    /// It has loaded MPI or the like.
    pub(super) communicates: bool,
}

/// By pid.
pub(crate) fn own_processes() -> io::Result<BTreeMap<u32, Process>> {
    let user = fs::metadata("/proc/self")?.uid();
    let process = |entry: io::Result<fs::DirEntry>| {
        let entry = entry.ok()?;
        let pid = entry.file_name().to_str()?.parse().ok()?;
        entry.metadata().ok().filter(|it| it.uid() == user)?;
        Some((pid, Process::read(pid)?))
    };
    Ok(fs::read_dir("/proc")?.filter_map(process).collect())
}

/// With only the characters that a label allows.
pub(crate) fn host_name() -> io::Result<String> {
    let name = fs::read_to_string("/proc/sys/kernel/hostname")?;
    let is_odd = |it: char| !it.is_ascii_alphanumeric() && !".-_".contains(it);
    Ok(name.trim().replace(is_odd, "_"))
}

impl Process {
    /// `None` for one that has ended, and for a thread of the kernel.
    fn read(pid: u32) -> Option<Self> {
        let executable = fs::read_link(path(pid, "exe")).ok()?;
        let status = stat(pid)?;
        let number = |field: usize| status.get(field)?.parse::<u64>().ok();
        let environment = Environment::new(text(pid, "environ")?.split('\0'));
        let has_rank = !environment.assignments().is_empty();
        Some(Self {
            pid,
            program: executable.file_name()?.to_string_lossy().into_owned(),
            parent: status.get(1)?.parse().ok()?,
            ticks: number(11)? + number(12)?,
            communicates: has_rank && has_communication_library(&text(pid, "maps")?),
            environment,
        })
    }

    /// The letter that `ps` shows now. `None` once it has ended.
    pub(super) fn state(&self) -> Option<char> {
        let letter = stat(self.pid)?.first()?.chars().next();
        letter.filter(|&letter| letter != 'Z')
    }

    /// The function of the kernel in which it sleeps.
    pub(super) fn kernel_function(&self) -> Option<String> {
        text(self.pid, "wchan").filter(|name| name.len() > 1)
    }

    /// The debugger or profiler that traces it now.
    pub(super) fn tracer(&self) -> Option<u32> {
        let status = text(self.pid, "status")?;
        let tracer = (status.lines()).find_map(|line| line.strip_prefix("TracerPid:"))?;
        tracer.trim().parse().ok().filter(|&pid| pid != 0)
    }
}

fn path(pid: u32, file: &str) -> PathBuf {
    Path::new("/proc").join(pid.to_string()).join(file)
}

fn text(pid: u32, file: &str) -> Option<String> {
    let bytes = fs::read(path(pid, file)).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// The fields after its name, which may itself hold blanks and brackets.
fn stat(pid: u32) -> Option<Vec<String>> {
    let stat = text(pid, "stat")?;
    let (_, fields) = stat.rsplit_once(')')?;
    Some(fields.split_whitespace().map(str::to_owned).collect())
}
