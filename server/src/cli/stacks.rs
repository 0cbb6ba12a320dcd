//! `ranklens stacks`: prints where each rank on this node stands, as text that `triage` reads.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::Context;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::TROUBLE;
use super::terminal::complain;
use crate::debugger::Debugger;
use crate::running::{self, Choice, Member, NoStacks, Tracing};
use crate::threads;
use crate::view::printable;

/// The memory of each counts against the job's limit.
const DEBUGGERS_AT_ONCE: usize = 4;
const MOST_PIDS_NAMED: usize = 4;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  srun --jobid=1234 --overlap --ntasks-per-node=1 ranklens stacks > stacks.txt
  ssh node01 ranklens stacks > stacks.txt
  ranklens triage slurm-1234.out stacks.txt")]
pub(super) struct Arguments {
    /// Only the ranks that these launchers started, or else these very processes
    #[arg(value_name = "PID")]
    pids: Vec<u32>,
    /// The scheduler's id for the job, like 1234 or the step 1234.0 [default: the job in which this runs]
    #[arg(long, value_name = "ID")]
    job: Option<String>,
    /// The debugger [default: py-spy for Python, then eu-stack, then gdb]
    #[arg(long, value_name = "DEBUGGER")]
    with: Option<Debugger>,
    /// How long a debugger may take for one process
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    timeout: u64,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let needs_linux = "cannot read /proc, so this is not Linux or it is not mounted";
    let all = running::own_processes().context(needs_linux)?;
    let (host, own) = (
        running::host_name().context(needs_linux)?,
        std::process::id(),
    );
    let signal = Arc::new(AtomicUsize::new(0));
    for number in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
        signal_hook::flag::register_usize(number, signal.clone(), number as usize)?;
    }
    let tracing = Tracing {
        debugger: arguments.with,
        limit: Duration::from_secs(arguments.timeout),
        is_interrupted: &|| signal.load(Ordering::Relaxed) != 0,
    };
    let choice = Choice {
        job: arguments.job.as_deref(),
        pids: &arguments.pids,
    };
    let complaints = match running::choose(&all, own, &choice) {
        Ok(members) => print_all(&members, &host, &tracing)?,
        Err(error) => vec![error.to_string()],
    };
    for complaint in &complaints {
        complain(&format!("{host}: {complaint}"));
    }
    // At one bad exit, a launcher would stop the copies on the other nodes.
    let is_trouble = !complaints.is_empty() && !running::is_one_of_many(&all, own);
    Ok(match signal.load(Ordering::Relaxed) {
        0 if is_trouble => ExitCode::from(TROUBLE),
        0 => ExitCode::SUCCESS,
        signal => ExitCode::from(128 + signal as u8),
    })
}

/// Returns why processes gave no stacks, each reason once.
fn print_all(members: &[Member<'_>], host: &str, tracing: &Tracing<'_>) -> io::Result<Vec<String>> {
    let mut failures: BTreeMap<String, Vec<u32>> = BTreeMap::new();
    let mut hints = BTreeSet::new();
    let trace = |member: &Member<'_>| match (tracing.is_interrupted)() {
        true => Err(NoStacks::Interrupted),
        false => tracing.stacks(member.process),
    };
    let printed = threads::in_any_order(DEBUGGERS_AT_ONCE, members, trace, |index, result| {
        let member = &members[index];
        let lines = match result {
            Ok(stacks) => {
                hints.extend(stacks.hint);
                [vec![heading(member, stacks.debugger)], stacks.lines].concat()
            }
            Err(NoStacks::InKernel(function)) => {
                let function = function.as_deref().unwrap_or("unknown");
                vec![format!("Uninterruptible sleep in kernel:{function}")]
            }
            Err(NoStacks::Failed(reason)) => {
                failures.entry(reason).or_default().push(member.process.pid);
                vec!["No stacks were taken".to_owned()]
            }
            Err(NoStacks::Interrupted) => return ControlFlow::Continue(()),
        };
        print(member, host, &lines).map_or_else(ControlFlow::Break, ControlFlow::Continue)
    });
    if let ControlFlow::Break(error) = printed {
        return Err(error);
    }
    hints.iter().for_each(complain);
    let complaint = |(reason, pids): (String, Vec<u32>)| {
        format!("no stacks of {}: {reason}", pids_in_words(pids))
    };
    Ok(failures.into_iter().map(complaint).collect())
}

/// The form `ranklens-stacks` reads it.
fn heading(member: &Member<'_>, debugger: Debugger) -> String {
    let size = member.size.map(|size| format!(", one of {size} ranks"));
    let (program, debugger) = (&member.process.program, debugger.name());
    format!(
        "Stacks by {debugger} of {program}{}",
        size.unwrap_or_default()
    )
}

/// Every line has a label, since a launcher mixes the lines of all nodes.
fn print(member: &Member<'_>, host: &str, lines: &[String]) -> io::Result<()> {
    let rank = member.rank.map(|rank| format!("rank {rank}, "));
    let label = format!(
        "[{}pid {} on {host}]",
        rank.unwrap_or_default(),
        member.process.pid
    );
    let lines = lines
        .iter()
        .map(|it| format!("{label} {}\n", printable(it)));
    io::stdout().write_all(String::from_iter(lines).as_bytes())
}

fn pids_in_words(mut pids: Vec<u32>) -> String {
    pids.sort_unstable();
    let named = Vec::from_iter(pids.iter().take(MOST_PIDS_NAMED).map(u32::to_string)).join(", ");
    match pids.len() {
        1 => format!("pid {named}"),
        ..=MOST_PIDS_NAMED => format!("pids {named}"),
        count => format!("pids {named} and {} more", count - MOST_PIDS_NAMED),
    }
}
