//! Takes one process's stacks with the best debugger that works, and leaves the process as it was.

use std::io;
use std::time::Duration;

use super::process::Process;
use crate::debugger::{Debugger, Printed, Target};

/// Ordinary input and output passes through state D too, so it is looked at for a second.
const LOOKS_AT_A_SLEEPER: usize = 20;
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

pub(crate) struct Tracing<'a> {
    /// Without one, each that fits is tried.
    pub debugger: Option<Debugger>,
    pub limit: Duration,
    pub is_interrupted: &'a (dyn Fn() -> bool + Sync),
}

pub(crate) struct Stacks {
    pub debugger: Debugger,
    pub lines: Vec<String>,
    /// How to get better ones.
    pub hint: Option<&'static str>,
}

pub(crate) enum NoStacks {
    /// No debugger can stop it, as when a file system hangs. The function is the kernel's.
    InKernel(Option<String>),
    Interrupted,
    /// A sentence that says why, and what to change.
    Failed(String),
}

impl Tracing<'_> {
    pub(crate) fn stacks(&self, process: &Process) -> Result<Stacks, NoStacks> {
        if sleeps_in_kernel(process) {
            return Err(NoStacks::InKernel(process.kernel_function()));
        }
        let is_python = process.program.starts_with("python");
        let debuggers: &[Debugger] = match self.debugger {
            Some(Debugger::PySpy) => &[Debugger::PySpy, Debugger::PySpyPlain],
            Some(debugger) => &[debugger],
            None if is_python => &[
                Debugger::PySpy,
                Debugger::PySpyPlain,
                Debugger::EuStack,
                Debugger::Gdb,
            ],
            None => &[Debugger::EuStack, Debugger::Gdb],
        };
        let mut failure = None;
        for &debugger in debuggers {
            let printed = match self.run(debugger, process) {
                _ if (self.is_interrupted)() => return Err(NoStacks::Interrupted),
                Ok(printed) => printed,
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                Err(error) => {
                    failure.get_or_insert(format!("cannot run {}: {error}", debugger.name()));
                    continue;
                }
            };
            let lines = stack_lines(&printed.output);
            // Half a stack would pass for another place.
            if !lines.is_empty() && !printed.is_cut_short {
                let lacks_python =
                    is_python && matches!(debugger, Debugger::EuStack | Debugger::Gdb);
                return Ok(Stacks {
                    debugger,
                    lines,
                    hint: lacks_python
                        .then_some("only py-spy shows the lines of Python: `pip install py-spy`"),
                });
            }
            failure.get_or_insert_with(|| self.why_not(debugger, process, &printed));
        }
        Err(NoStacks::Failed(failure.unwrap_or_else(|| {
            let mut names: Vec<&str> = debuggers.iter().map(|it| it.name()).collect();
            names.dedup();
            format!(
                "{} must be on PATH. Without root, try `module load gdb`, `conda install -c \
                 conda-forge elfutils` for eu-stack, or `pip install py-spy` for Python",
                names.join(" or ")
            )
        })))
    }

    fn run(&self, debugger: Debugger, process: &Process) -> io::Result<Printed> {
        let was_stopped = process.state() == Some('T');
        let target = Target::Process(process.pid);
        let printed = debugger.run(target, self.limit, self.is_interrupted)?;
        // Attaching sends SIGSTOP, which a debugger that was killed has not taken back.
        if (printed.is_cut_short || (self.is_interrupted)())
            && !was_stopped
            && let Ok(pid @ 1..) = libc::pid_t::try_from(process.pid)
        {
            // SAFETY: `kill` touches no memory.
            unsafe { libc::kill(pid, libc::SIGCONT) };
        }
        Ok(printed)
    }

    fn why_not(&self, debugger: Debugger, process: &Process, printed: &Printed) -> String {
        let (name, complaints) = (debugger.name(), printed.complaints.to_ascii_lowercase());
        if process.state().is_none() {
            "it has ended".to_owned()
        } else if let Some(tracer) = process.tracer() {
            format!("pid {tracer} traces it already, and only one debugger can")
        } else if printed.is_cut_short {
            let seconds = self.limit.as_secs();
            format!("{name} did not finish within {seconds} s. `--timeout` gives it longer")
        } else if complaints.contains("not permitted") || complaints.contains("permission denied") {
            let scope = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope");
            let remedy = remedy(scope.unwrap_or_default().trim());
            format!("tracing is forbidden. {remedy}")
        } else {
            let complaint = printed.complaints.lines().find(|it| !it.trim().is_empty());
            format!("{name} said: {}", complaint.unwrap_or("nothing"))
        }
    }
}

fn sleeps_in_kernel(process: &Process) -> bool {
    (0..LOOKS_AT_A_SLEEPER).all(|look| {
        if look > 0 {
            std::thread::sleep(BETWEEN_LOOKS);
        }
        process.state() == Some('D')
    })
}

/// By the value of `kernel.yama.ptrace_scope`.
fn remedy(scope: &str) -> &'static str {
    match scope {
        "1" => {
            "Have the program call `prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY)`, or ask an \
             administrator for `sysctl kernel.yama.ptrace_scope=0`"
        }
        "2" => "Ask an administrator for `sysctl kernel.yama.ptrace_scope=0`",
        "3" => "An administrator must set `kernel.yama.ptrace_scope=0` and restart the node",
        _ => {
            "In a container, run this in the job's own, started with `--cap-add SYS_PTRACE`. \
             Elsewhere ask an administrator what forbids `ptrace`"
        }
    }
}

/// The threads' headings and frames, without the debugger's chatter. Empty without a frame.
fn stack_lines(printed: &str) -> Vec<String> {
    let is_heading = |line: &&str| line.starts_with("Thread ") || line.starts_with("TID ");
    let is_frame = |line: &&str| line.starts_with(['#', ' ']);
    let lines = printed.lines().skip_while(|line| !is_heading(line));
    let lines: Vec<&str> = lines.filter(|it| is_heading(it) || is_frame(it)).collect();
    match lines.iter().any(is_frame) {
        true => lines.into_iter().map(str::to_owned).collect(),
        false => Vec::new(),
    }
}
