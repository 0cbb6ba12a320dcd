//! Runs the machine's own tools that print stacks: with a deadline, without the network, and without
//! any script that a program or a core asks for.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// A stack that overflowed has a hundred thousand frames.
const MOST_FRAMES: &str = "256";
const MOST_BYTES: u64 = 16 << 20;
const POLL: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Debugger {
    PySpy,
    /// Without the frames of libraries, which py-spy cannot unwind on every processor.
    #[value(skip)]
    PySpyPlain,
    EuStack,
    Gdb,
}

#[derive(Clone, Copy)]
pub(crate) enum Target<'a> {
    Process(u32),
    /// Both paths are absolute, so that neither can pass for an option.
    Core {
        core: &'a Path,
        executable: Option<&'a Path>,
    },
}

/// What a tool printed. Its exit status says little: eu-stack fails for one frame that it cannot unwind.
pub(crate) struct Printed {
    pub output: String,
    pub complaints: String,
    /// It was killed: at the deadline, on request, or by someone else.
    pub is_cut_short: bool,
}

impl Debugger {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::PySpy | Self::PySpyPlain => "py-spy",
            Self::EuStack => "eu-stack",
            Self::Gdb => "gdb",
        }
    }

    /// Prints the stacks of all threads. The error is `NotFound` where the debugger is not on `PATH`.
    pub(crate) fn run(
        self,
        target: Target<'_>,
        limit: Duration,
        is_cancelled: &dyn Fn() -> bool,
    ) -> io::Result<Printed> {
        let mut command = self.command(target);
        run_within(command.env("DEBUGINFOD_URLS", ""), limit, is_cancelled)
    }

    fn command(self, target: Target<'_>) -> Command {
        let mut command = Command::new(self.name());
        match self {
            Self::PySpy => command.args(["dump", "--full-filenames", "--native"]),
            Self::PySpyPlain => command.args(["dump", "--full-filenames"]),
            Self::EuStack => command.args(["--source", "--module", "--inlines", "-n", MOST_FRAMES]),
            Self::Gdb => command
                .args(["-nx", "-batch"])
                .args(["-iex", "set auto-load off"])
                .args(["-iex", "set debuginfod enabled off"])
                .args(["-iex", "set print frame-arguments none"])
                .args(["-ex", &format!("thread apply all bt {MOST_FRAMES}")]),
        };
        match target {
            Target::Process(pid) => command.args(["--pid", &pid.to_string()]),
            Target::Core { core, executable } => {
                let option = match self {
                    Self::Gdb => "--se",
                    _ => "--executable",
                };
                if let Some(executable) = executable {
                    command.arg(option).arg(executable);
                }
                command.arg("--core").arg(core)
            }
        };
        command
    }
}

/// Runs any of the machine's tools, and kills it at the deadline.
pub(crate) fn run_within(
    command: &mut Command,
    limit: Duration,
    is_cancelled: &dyn Fn() -> bool,
) -> io::Result<Printed> {
    let scratch = || tempfile::tempfile().map_err(io::Error::other);
    let (output, complaints) = (scratch()?, scratch()?);
    let mut child = command
        .env("LC_MESSAGES", "C")
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(complaints.try_clone()?)
        .spawn()?;
    let start = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if start.elapsed() > limit || is_cancelled() {
            child.kill()?;
        }
        std::thread::sleep(POLL);
    };
    Ok(Printed {
        output: text_of(output)?,
        complaints: text_of(complaints)?,
        is_cut_short: status.code().is_none(),
    })
}

fn text_of(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MOST_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
