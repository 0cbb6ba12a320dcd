//! The time and peak memory of a command.

use std::fmt;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub(crate) const MB: u64 = 1_000_000;

pub(crate) struct Run {
    pub time: Duration,
    pub processor_time: Duration,
    pub peak_bytes: u64,
    /// `None` where a signal ended it.
    pub status: Option<i32>,
    pub output: String,
}

/// The run with the median time, with the highest peak of all. `None` where it is not installed.
pub(crate) fn median(command: &mut Command, runs: u32) -> Option<Run> {
    let mut runs = (0..runs)
        .map(|_| once(command))
        .collect::<Option<Vec<Run>>>()?;
    runs.sort_by_key(|run| run.time);
    let peak_bytes = runs.iter().map(|run| run.peak_bytes).max()?;
    Some(Run {
        peak_bytes,
        ..runs.swap_remove(runs.len() / 2)
    })
}

/// Makes the command fail where it takes more memory or processor time than this.
pub(crate) fn cap(command: &mut Command, bytes: u64, seconds: u64) {
    let apply = move || {
        for (resource, most) in [(libc::RLIMIT_DATA, bytes), (libc::RLIMIT_CPU, seconds)] {
            let limit = libc::rlimit {
                rlim_cur: most,
                rlim_max: most,
            };
            // SAFETY: the pointer is to a live value.
            if unsafe { libc::setrlimit(resource, &limit) } != 0 {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(())
    };
    // SAFETY: the closure only makes system calls, which is allowed between fork and exec.
    unsafe { command.pre_exec(apply) };
}

fn once(command: &mut Command) -> Option<Run> {
    let start = Instant::now();
    let mut child = match command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return None,
        other => other.unwrap(),
    };
    let mut output = Vec::new();
    child
        .stdout
        .take()
        .unwrap()
        .read_to_end(&mut output)
        .unwrap();
    let mut status = 0;
    // SAFETY: `rusage` is plain numbers, and both pointers are to live values.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        assert!(libc::wait4(child.id() as i32, &mut status, 0, &mut usage) > 0);
        usage
    };
    let unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
    let spent = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    Some(Run {
        time: start.elapsed(),
        processor_time: spent(usage.ru_utime) + spent(usage.ru_stime),
        peak_bytes: usage.ru_maxrss as u64 * unit,
        status: libc::WIFEXITED(status).then(|| libc::WEXITSTATUS(status)),
        output: String::from_utf8_lossy(&output).into_owned(),
    })
}

pub(crate) fn time_in_words(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds if seconds >= 0.5 => format!("{seconds:.2} s"),
        seconds if seconds >= 0.02 => format!("{:.0} ms", seconds * 1e3),
        seconds => format!("{:.1} ms", seconds * 1e3),
    }
}

pub(crate) fn size_in_words(bytes: u64) -> String {
    match bytes as f64 / MB as f64 {
        size if size >= 999.5 => format!("{:.1} GB", size / 1e3),
        size if size >= 1.0 => format!("{size:.0} MB"),
        size => format!("{:.0} KB", size * 1e3),
    }
}

/// The time that this share of the times does not exceed.
pub(crate) fn percentile(mut times: Vec<Duration>, share: f64) -> Duration {
    times.sort();
    times[(times.len() as f64 * share).ceil() as usize - 1]
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} ({} of processor), {}",
            time_in_words(self.time),
            time_in_words(self.processor_time),
            size_in_words(self.peak_bytes)
        )
    }
}
