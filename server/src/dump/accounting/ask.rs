//! Asks Slurm's accounting, once for all jobs: its database serves the whole site.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context as _, bail, ensure};

use super::Accounts;
use crate::debugger::{Printed, run_within};
use crate::dump::one_line;
use crate::text::JobId;

const LIMIT: Duration = Duration::from_secs(60);
const COLUMNS: &str =
    "JobID,JobIDRaw,State,ExitCode,ElapsedRaw,NodeList,ReqMem,MaxRSS,MaxRSSNode,MaxRSSTask";
/// Slurm has it from 23.02.
const NEWER_COLUMN: &str = "FailedNode";
/// Linux takes no argument longer than 128 KB.
const LONGEST_LIST: usize = 120_000;

impl Accounts {
    pub(crate) fn ask(jobs: impl Iterator<Item = JobId>) -> anyhow::Result<Self> {
        // Only digits reach the command line. An array's number stands for all its jobs.
        let numbers: BTreeSet<u64> = jobs.filter_map(|id| id.job.parse().ok()).collect();
        let list = Vec::from_iter(numbers.iter().map(u64::to_string)).join(",");
        ensure!(
            !list.is_empty(),
            "--sacct needs the job's number, and neither the log's name nor its text gives it: \
             save the output of `sacct -j JOB --parsable2` to a file, and add that as a path"
        );
        ensure!(
            list.len() <= LONGEST_LIST,
            "these are too many jobs for one call of sacct"
        );
        let mut printed = sacct(&list, &format!("{COLUMNS},{NEWER_COLUMN}"))?;
        if printed.complaints.contains(NEWER_COLUMN) {
            printed = sacct(&list, COLUMNS)?;
        }
        if printed.is_cut_short {
            bail!("sacct gave no answer in {} s", LIMIT.as_secs());
        }
        let complaint = one_line(printed.complaints.trim());
        ensure!(
            printed.output.starts_with("JobID|"),
            "sacct failed: {complaint}"
        );
        let mut accounts = Self::default();
        accounts.add(Path::new("sacct"), &printed.output);
        // Without its database it still prints the header.
        ensure!(
            accounts.jobs().next().is_some() || complaint.is_empty(),
            "sacct failed: {complaint}"
        );
        Ok(accounts)
    }
}

fn sacct(jobs: &str, columns: &str) -> anyhow::Result<Printed> {
    let mut command = Command::new("sacct");
    command.args(["--jobs", jobs, "--duplicates", "--parsable2"]);
    match run_within(command.args(["--format", columns]), LIMIT, &|| false) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            bail!("--sacct needs Slurm's sacct, which is not on PATH")
        }
        other => other.context("cannot run sacct"),
    }
}
