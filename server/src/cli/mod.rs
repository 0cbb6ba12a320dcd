//! The command line.

mod ci;
mod doctor;
mod formats;
mod generate;
mod issues;
mod jobs;
mod json;
mod lookup;
mod show;
mod stacks;
mod terminal;
mod triage;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context as _;
use clap::{Parser, Subcommand};

use crate::report::{Context, Log};
use crate::settings::{Home, Problem, Settings, Trust, workspace_of};

/// The exit status of a command that could not do all of its work.
const TROUBLE: u8 = 2;
/// That of a `--check` that finds a failure.
const HAS_FAILURE: u8 = 1;

const AFTER_HELP: &str = "\
Examples:
  ranklens triage slurm-1234.out
  ranklens triage --good slurm-1200.out slurm-1234.out
  ranklens jobs logs/
  ranklens show --rank 3 slurm-1234.out
  mpirun --tag-output ./solver 2>&1 | ranklens triage -

Exit status: 0 when the command worked, 2 when it could not, and 1 when `--check` finds a failure.

RANKLENS_HOME moves your settings and the store of known issues to one folder.";

/// Reads the crash log of a parallel job: what failed first, on which ranks, at which line of
/// source, and whether anyone has seen it before
#[derive(Parser)]
#[command(name = "ranklens", version, after_help = AFTER_HELP, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print the first cause, then each distinct failure with its ranks, source and known issues
    Triage(triage::Arguments),
    /// Tell which of many jobs failed, for how many reasons, and on which hosts
    Jobs(jobs::Arguments),
    /// Print a log rank by rank, with torn lines mended
    Show(show::Arguments),
    /// Print the stacks of a hanging job's ranks on this node, for `triage` to read
    Stacks(stacks::Arguments),
    /// Keep the store of known issues
    #[command(subcommand)]
    Issues(issues::Command),
    /// Check, list and explain the forms of log lines that are recognised
    #[command(subcommand)]
    Formats(formats::FormatsCommand),
    /// Say which settings, formats and known issues were found, and what is missing
    Doctor,
    /// Run the language server on standard input and output
    Lsp {
        /// Changes nothing; some editors pass it
        #[arg(long)]
        stdio: bool,
    },
    /// Print the man page, shell completions or a description of the settings
    #[command(subcommand)]
    Generate(generate::Command),
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// Annotations for GitHub Actions, and the step's summary
    Github,
    /// A JUnit report, in which each job is a test
    Junit,
}

impl Format {
    /// `--json` is short for `--format json`.
    fn or_json(self, is_json: bool) -> Self {
        if is_json { Self::Json } else { self }
    }
}

/// Runs the command that the arguments name.
pub fn run() -> ExitCode {
    match dispatch(Arguments::parse().command) {
        Ok(status) => status,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::complain(&format!("{error:#}"));
            ExitCode::from(TROUBLE)
        }
    }
}

fn dispatch(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Triage(arguments) => triage::run(&arguments),
        Command::Jobs(arguments) => jobs::run(&arguments),
        Command::Show(arguments) => show::run(arguments),
        Command::Stacks(arguments) => stacks::run(&arguments),
        Command::Issues(command) => {
            issues::run(command, &Surroundings::here()?.context(&[]).issues)?;
            Ok(ExitCode::SUCCESS)
        }
        Command::Formats(command) => {
            let folders = Surroundings::here()?.settings.format_folders();
            formats::run(command, &folders, &mut io::stdout().lock())
        }
        Command::Doctor => doctor::run(),
        Command::Lsp { .. } => Ok(crate::lsp::serve()),
        Command::Generate(command) => generate::run(&command),
    }
}

/// The folder in which a command runs, and the settings that hold there.
struct Surroundings {
    folder: PathBuf,
    settings: Settings,
    problems: Vec<Problem>,
}

impl Surroundings {
    fn here() -> anyhow::Result<Self> {
        let folder = std::env::current_dir().context("cannot find the current folder")?;
        let workspaces = [workspace_of(&folder).to_owned()];
        let (settings, problems) = Settings::load(
            Home::find(),
            &workspaces,
            &serde_json::Value::Null,
            Trust::Trusted,
        );
        Ok(Self {
            folder,
            settings,
            problems,
        })
    }

    /// Warns of what is left out of the settings and formats, and goes on without it.
    fn context(self, source_roots: &[PathBuf]) -> Context {
        let context = Context::for_command(self.settings, &self.folder, source_roots);
        self.problems.iter().for_each(terminal::complain);
        context.format_errors.iter().for_each(terminal::complain);
        context
    }
}

/// Tells of the paths that could not be read, and gives the exit status for that.
fn complain_of(log: &Log) -> Option<ExitCode> {
    log.complaints.iter().for_each(terminal::complain);
    (!log.complaints.is_empty()).then_some(ExitCode::from(TROUBLE))
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
