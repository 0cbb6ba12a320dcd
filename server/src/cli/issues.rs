//! `ranklens issues`: fills and empties the store of known issues.

mod search;

use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};

use super::terminal::complain;
use crate::issues::{Exported, KnownIssues, Progress, SyncRequest};
use crate::text::counted;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Add issues from the JSON of `gh issue list --json`, an export, or Markdown and text files
    Import {
        /// A file, or - for standard input
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
    },
    /// Fetch new and changed issues from GitHub or GitLab
    Sync {
        /// OWNER/REPO on GitHub, or a project's address [default: the git remote]
        #[arg(value_name = "TRACKER")]
        trackers: Vec<String>,
        /// Also sync every tracker that was synced before
        #[arg(long)]
        all: bool,
        /// Fetch everything again, and drop the issues that the tracker has deleted
        #[arg(long)]
        full: bool,
    },
    /// Search trackers for a log's first cause, after showing the queries, and keep what they find
    Search(search::Arguments),
    /// List the trackers and imports in the store
    List,
    /// Remove trackers or imports from the store
    Remove {
        /// A name as `list` prints it
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
    },
    /// Write the store to one file, to import on a machine without internet
    Export {
        /// The file to write, or - for standard output
        file: PathBuf,
        /// A name as `list` prints it [default: all]
        #[arg(value_name = "NAME")]
        names: Vec<String>,
    },
}

/// An error means exit status 2.
pub(crate) fn run(command: Command, issues: &KnownIssues) -> Result<()> {
    let mut problems = Vec::new();
    let mut out = io::stdout().lock();
    match command {
        Command::Import { files } => {
            let imported = issues.import(&files, &mut |remark| complain(&remark))?;
            for (name, count) in &imported.collections {
                writeln!(out, "Imported {count} into {name}.")?;
            }
            if imported.collections.is_empty() && imported.problems.is_empty() {
                writeln!(out, "There were no issues to import.")?;
            }
            problems = imported.problems;
        }
        Command::Sync {
            trackers,
            all,
            full,
        } => {
            let mut display = Display::new()?;
            let synced = issues.sync(
                &SyncRequest {
                    trackers,
                    all,
                    full,
                },
                &mut |progress| display.show(progress),
            );
            display.bar.finish_and_clear();
            for tracker in synced? {
                match tracker.outcome {
                    Ok(summary) => writeln!(out, "{summary}")?,
                    Err(problem) => problems.push(problem),
                }
            }
        }
        Command::Search(arguments) => {
            let mut display = Display::new()?;
            // A search is short, so only its waits are shown.
            display.bar = ProgressBar::hidden();
            problems = search::run(&arguments, &mut |it| display.show(it))?;
        }
        Command::List => problems = list(issues, &mut out)?,
        Command::Remove { names } => {
            for name in names {
                match issues.remove(&name) {
                    Ok(()) => writeln!(out, "Removed {name}.")?,
                    Err(error) => problems.push(format!("{error:#}")),
                }
            }
        }
        Command::Export { file, names } if file == Path::new("-") => {
            problems = issues.export(&names, &mut BufWriter::new(out))?.problems;
        }
        Command::Export { file, names } => {
            let exported = export(issues, &names, &file)
                .with_context(|| format!("cannot export to {}", file.display()))?;
            writeln!(
                out,
                "{}: exported {}.",
                file.display(),
                counted(exported.issues, "issue")
            )?;
            problems = exported.problems;
        }
    }
    if !problems.is_empty() {
        bail!(problems.join("\n"));
    }
    Ok(())
}

fn list(issues: &KnownIssues, out: &mut dyn Write) -> Result<Vec<String>> {
    let status = issues.status();
    let stored = status.collections.iter().map(|collection| {
        let verb = if collection.synced {
            "synced"
        } else if issues.was_searched(&collection.name) {
            "searched"
        } else {
            "imported"
        };
        (
            collection.name.as_str(),
            collection.issues,
            format!("{verb} {}", collection.updated),
        )
    });
    let mut rows: Vec<_> = stored.collect();
    rows.push((
        "team notes",
        status.notes as u64,
        ".ranklens/issues".to_owned(),
    ));
    rows.push(("catalogue", status.catalogue as u64, "built in".to_owned()));
    let width = rows
        .iter()
        .map(|(name, ..)| name.chars().count())
        .max()
        .unwrap_or(0);
    writeln!(out, "{:width$}  ISSUES  FROM", "NAME")?;
    for (name, count, origin) in rows {
        writeln!(out, "{name:width$}  {count:>6}  {origin}")?;
    }
    Ok(status.problems)
}

/// An earlier export stays whole until the new one is.
fn export(issues: &KnownIssues, names: &[String], file: &Path) -> Result<Exported> {
    if file.exists() && !file.is_file() {
        return issues.export(names, &mut BufWriter::new(std::fs::File::create(file)?));
    }
    let file = file.canonicalize().or_else(|_| std::path::absolute(file))?;
    let mut draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(&file))?;
    let exported = issues.export(names, &mut BufWriter::new(&mut draft))?;
    ensure!(
        exported.issues > 0,
        "the store has no issues; to read a file into it, use `ranklens issues import`"
    );
    draft.persist(file)?;
    Ok(exported)
}

/// A bar on a terminal. Elsewhere, only a line when a wait begins.
struct Display {
    bar: ProgressBar,
    was_waiting: bool,
}

impl Display {
    fn new() -> Result<Self> {
        let style = ProgressStyle::with_template("{prefix} [{bar:24}] {pos:>3}% {wide_msg}")?;
        Ok(Self {
            bar: ProgressBar::new(100).with_style(style.progress_chars("=> ")),
            was_waiting: false,
        })
    }

    fn show(&mut self, progress: &Progress) -> ControlFlow<()> {
        self.bar.set_prefix(progress.tracker.clone());
        self.bar.set_message(progress.message.clone());
        self.bar.set_position(progress.percent.into());
        if self.bar.is_hidden() && progress.is_waiting && !self.was_waiting {
            writeln!(io::stderr(), "{}: {}", progress.tracker, progress.message).ok();
        }
        self.was_waiting = progress.is_waiting;
        ControlFlow::Continue(())
    }
}
