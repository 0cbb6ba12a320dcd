//! How fast `ranklens triage` gets from frames to source, and an editor from any line. Every answer is checked.
#![expect(
    clippy::unwrap_used,
    clippy::print_stdout,
    reason = "a benchmark prints a table, and panics on a wrong answer"
)]

#[path = "../reading/client.rs"]
#[expect(dead_code, reason = "it is shared with another benchmark")]
mod client;
mod statements;
mod symbols;
mod workspace;

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;

const RUNS: usize = 5;

fn main() {
    let scratch = tempfile::tempdir().unwrap();
    let scratch = scratch.path().canonicalize().unwrap();
    let wanted = std::env::args().skip(1).find(|word| !word.starts_with('-'));
    let benchmarks = [
        ("symbols", symbols::run as fn(&Path)),
        ("workspace", workspace::run),
        ("statements", statements::run),
    ];
    println!(
        "Each time is the median of {RUNS} runs of the whole command, with files in the page cache."
    );
    for (name, run) in benchmarks {
        if wanted.as_ref().is_none_or(|wanted| wanted == name) {
            std::fs::create_dir(scratch.join(name)).unwrap();
            run(&scratch.join(name));
        }
    }
}

/// The median time of a command that must succeed, and its output.
fn measure(command: impl Fn() -> Command) -> (Duration, String) {
    let mut runs: Vec<_> = (0..RUNS)
        .map(|_| {
            let (mut command, start) = (command(), Instant::now());
            let output = command.output().unwrap();
            let time = start.elapsed();
            let complaint = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.success(), "{command:?}: {complaint}");
            (time, String::from_utf8(output.stdout).unwrap())
        })
        .collect();
    runs.sort();
    runs.swap_remove(RUNS / 2)
}

/// The time of `triage` on a log, and the `path:line` that each frame leads to.
fn triage(workspace: &Path, log: &str) -> (Duration, Vec<Option<String>>) {
    std::fs::write(workspace.join("job.log"), log).unwrap();
    let (time, json) = measure(|| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ranklens"));
        command
            .args(["triage", "--json", "--all", "--no-catalogue", "job.log"])
            .current_dir(workspace)
            .env("RANKLENS_HOME", workspace.with_file_name("home"));
        command
    });
    let report: Value = serde_json::from_str(&json).unwrap();
    let stacks = report["stacks"].as_array().unwrap().iter();
    let frames = stacks.flat_map(|stack| stack["frames"].as_array().unwrap());
    let sources = frames.map(|frame| {
        let source = &frame["source"];
        Some(format!("{}:{}", source["path"].as_str()?, source["line"]))
    });
    (time, sources.collect())
}

/// Open MPI's report of one process's crash.
fn signal_report(process: usize, frames: impl Iterator<Item = String>) -> String {
    let prefix = format!("[n1:{}]", 10_000 + process);
    let mut log =
        format!("{prefix} *** Process received signal ***\n{prefix} Signal: Aborted (6)\n");
    for (number, frame) in frames.enumerate() {
        log += &format!("{prefix} [{number:2}] {frame}\n");
    }
    log + &format!("{prefix} *** End of error message ***\n")
}

fn milliseconds(time: Duration) -> String {
    format!("{:.2} ms", time.as_secs_f64() * 1000.0)
}
