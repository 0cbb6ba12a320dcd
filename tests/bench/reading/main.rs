//! Times the command line and the server on generated logs, beside `wc` and `rg`.
//!
//! `cargo bench --bench reading -- --help` lists the options.
#![expect(
    clippy::unwrap_used,
    clippy::print_stdout,
    reason = "it prints a table, and panics on a wrong answer"
)]

mod bad_input;
mod client;
mod commands;
mod comparing;
mod dumps;
mod generator;
mod growth;
mod measure;
mod server;

use std::path::PathBuf;
use std::process::Command;

use clap::{Parser, ValueEnum};

use generator::Style;

#[derive(Parser)]
struct Options {
    /// Multiplies every size; targets are judged only at 1
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// Only these rows
    #[arg(long, value_delimiter = ',')]
    rows: Vec<Row>,
    /// Only these prefix styles
    #[arg(long, value_delimiter = ',')]
    styles: Vec<Style>,
    /// How often each command runs; the median counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Write the logs here and keep them; they take up to 11 GB at once in a temporary folder otherwise
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Row {
    Triage,
    Tenfold,
    Crash,
    Folder,
    Growth,
    Show,
    Bad,
    Jobs,
    Good,
    Dumps,
    Open,
    Requests,
    Append,
    Idle,
    Start,
}

struct Bench {
    options: Options,
    /// The workspace, which holds the source of the job.
    workspace: tempfile::TempDir,
    logs: tempfile::TempDir,
}

fn main() {
    let bench = Bench {
        options: Options::parse(),
        workspace: tempfile::tempdir().unwrap(),
        logs: tempfile::tempdir().unwrap(),
    };
    generator::write_source(bench.workspace.path());
    println!("| Work | ranklens | Peers | Target | Met |\n|---|---|---|---|---|");
    // The commands come first: a child's peak memory is never less than its parent's.
    commands::run(&bench);
    comparing::run(&bench);
    dumps::run(&bench);
    growth::run(&bench);
    server::run(&bench);
}

impl Bench {
    fn wants(&self, row: Row) -> bool {
        self.options.rows.is_empty() || self.options.rows.contains(&row)
    }

    fn styles(&self) -> Vec<Style> {
        let all = self.styles_and_shapes().iter().copied();
        all.filter(|style| style.is_usual()).collect()
    }

    fn styles_and_shapes(&self) -> &[Style] {
        match &self.options.styles[..] {
            [] => Style::value_variants(),
            chosen => chosen,
        }
    }

    fn scaled(&self, size: u64) -> u64 {
        (size as f64 * self.options.scale).ceil() as u64
    }

    fn log_path(&self, name: &str) -> PathBuf {
        let folder = self.options.keep.as_deref().unwrap_or(self.logs.path());
        std::fs::create_dir_all(folder).unwrap();
        folder.canonicalize().unwrap().join(name)
    }

    fn discard(&self, log: &std::path::Path) {
        if self.options.keep.is_none() {
            std::fs::remove_file(log).unwrap();
        }
    }

    fn ranklens(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ranklens"));
        command
            .args(arguments)
            .current_dir(self.workspace.path())
            .env("RANKLENS_HOME", self.logs.path().join("home"));
        command
    }

    /// `is_met` is `None` where a peer that the target names is not installed.
    fn row(&self, work: &str, figures: &str, peers: &str, target: &str, is_met: Option<bool>) {
        let verdict = match is_met.filter(|_| self.options.scale == 1.0) {
            Some(true) => "yes",
            Some(false) => "**no**",
            None => "not judged",
        };
        println!("| {work} | {figures} | {peers} | {target} | {verdict} |");
    }
}
