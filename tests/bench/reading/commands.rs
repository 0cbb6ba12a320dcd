//! The rows of the command line.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use clap::ValueEnum;
use serde_json::Value;

use crate::bad_input::{self, BadInput};
use crate::generator::{FRAMES, Plan, Style, Truth};
use crate::measure::{MB, Run, cap, median, size_in_words, time_in_words};
use crate::{Bench, Row};

pub(crate) const RANKS: u32 = 4096;

/// What people search a crashed job's log for.
const MARKERS: &[&str] = &[
    "Segmentation fault",
    "Process received signal",
    "Assertion failed",
    "MPI_ABORT",
    "MPI_Abort",
    r"Traceback \(most recent",
    "terminate called",
    "SIGSEGV",
    "SIGABRT",
    "Bus error",
    "Floating point exception",
    "oom-kill",
    "Out of memory",
    "BAD TERMINATION",
    "srun: error",
    "forrtl: severe",
    "AddressSanitizer",
    "CUDA error",
    "NCCL WARN",
    "#[0-9]+ +0x[0-9a-f]+ in",
];

pub(crate) fn run(bench: &Bench) {
    for (index, &style) in bench.styles_and_shapes().iter().enumerate() {
        let tenfold = bench.wants(Row::Tenfold) && index == 0;
        if bench.wants(Row::Triage) || bench.wants(Row::Show) || tenfold {
            quiet_job(bench, style, tenfold);
        }
    }
    if bench.wants(Row::Crash) {
        // These logs hold only the crashes, so the logger's would be srun's again.
        bench
            .styles()
            .iter()
            .filter(|&&style| style != Style::Logger)
            .for_each(|&style| every_rank_crashes(bench, style));
    }
    if bench.wants(Row::Folder) {
        rank_files(bench);
    }
    if bench.wants(Row::Start) {
        small_log(bench);
    }
    if bench.wants(Row::Bad) {
        BadInput::value_variants()
            .iter()
            .for_each(|&input| bad(bench, input));
    }
}

fn quiet_job(bench: &Bench, style: Style, tenfold: bool) {
    let plan = Plan::quiet(style, RANKS, bench.scaled(1000 * MB));
    let log = bench.log_path(&format!("quiet-{style:?}.log"));
    let truth = plan.write(&log);
    let what = format!("{}, {}", size_in_words(truth.bytes), style.name());
    let ours = triage(bench, &plan, &log, &truth);
    if bench.wants(Row::Triage) {
        let most = if style.is_usual() { 0.5 } else { 1.0 };
        let peers = (wc(bench, &log, &truth), rg(bench, &log));
        beside_peers(
            bench,
            &format!("`triage`, {what}"),
            &ours,
            peers,
            (most, 100),
        );
    }
    if bench.wants(Row::Show) && style.is_usual() && style != Style::Untagged {
        let rank = plan.crashing[1];
        let mut command = bench.ranklens(&["show", "--rank", &rank.to_string()]);
        let shown = median(command.arg(&log), bench.options.runs).unwrap();
        assert_eq!(
            shown.output.lines().count() as u64,
            truth.lines_of[rank as usize]
        );
        let peers = format!("`triage` {}", time_in_words(ours.time));
        let work = format!("`show --rank`, {what}");
        bench.row(&work, &shown.to_string(), &peers, "", None);
    }
    bench.discard(&log);
    if tenfold {
        ten_times(bench, &plan, ours.time);
    }
}

fn ten_times(bench: &Bench, plan: &Plan, once: Duration) {
    let plan = Plan {
        bytes: 10 * plan.bytes,
        ..plan.clone()
    };
    let log = bench.log_path("tenfold.log");
    let truth = plan.write(&log);
    let ours = triage(bench, &plan, &log, &truth);
    let times = ours.time.div_duration_f64(once);
    bench.row(
        &format!(
            "`triage`, {}, {}",
            size_in_words(truth.bytes),
            plan.style.name()
        ),
        &format!("{ours}; {times:.1} times the time"),
        &peers([("wc", wc(bench, &log, &truth)), ("rg", rg(bench, &log))]),
        "at most 11 times the time, under 100 MB",
        Some(times <= 11.0 && ours.peak_bytes < 100 * MB),
    );
    bench.discard(&log);
}

fn every_rank_crashes(bench: &Bench, style: Style) {
    let ranks = bench.scaled(100_000).max(2) as u32;
    let plan = Plan {
        style,
        ranks,
        bytes: 0,
        crashing: (0..ranks).collect(),
    };
    let log = bench.log_path(&format!("crash-{style:?}.log"));
    let truth = plan.write(&log);
    let ours = triage(bench, &plan, &log, &truth);
    let size = size_in_words(truth.bytes);
    let work = format!(
        "`triage`, {ranks} ranks with {FRAMES} frames each, {size}, {}",
        style.name()
    );
    let peers = (wc(bench, &log, &truth), rg(bench, &log));
    beside_peers(bench, &work, &ours, peers, (3.0, 200));
    bench.discard(&log);
}

/// As Open MPI writes them with `--output-filename`.
fn rank_files(bench: &Bench) {
    let (ranks, folder) = (bench.scaled(10_000).max(8) as u32, bench.log_path("ranks"));
    let crashing = Plan::quiet(Style::Untagged, ranks, 0).crashing;
    let mut files = Vec::new();
    for rank in 0..ranks {
        files.push(folder.join(format!("rank.{rank}/stderr")));
        let file = &files[rank as usize];
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        let plan = Plan {
            crashing: Vec::from_iter(crashing.contains(&rank).then_some(rank)),
            ..Plan::quiet(Style::Untagged, ranks, 100_000)
        };
        match rank == 0 || !plan.crashing.is_empty() {
            true => drop(plan.write(file)),
            false => drop(std::fs::copy(&files[0], file).unwrap()),
        }
    }
    // SAFETY: it takes no arguments. Without it, the kernel would write the logs while they are timed.
    unsafe { libc::sync() };
    let ours = median(bench.ranklens(&["triage"]).arg(&folder), bench.options.runs).unwrap();
    let who = format!("ranks 1,{},{}", crashing[1], crashing[2]);
    assert!(
        ours.output.lines().next().unwrap().ends_with(&who),
        "{}",
        ours.output
    );
    let wc = median(
        Command::new("wc").arg("-l").args(&files),
        bench.options.runs,
    );
    let work = format!("`triage`, a folder of {ranks} rank files of 100 KB");
    beside_peers(bench, &work, &ours, (wc, rg(bench, &folder)), (1.5, 200));
    if bench.options.keep.is_none() {
        std::fs::remove_dir_all(&folder).unwrap();
    }
}

fn small_log(bench: &Bench) {
    let log = bench.log_path("small.log");
    let truth = Plan::quiet(Style::OpenMpi, 16, 20_000).write(&log);
    let ours = median(bench.ranklens(&["triage"]).arg(&log), 21).unwrap();
    assert!(
        ours.output.starts_with("First cause") && ours.output.contains("ranks 1,5,15"),
        "{}",
        ours.output
    );
    let is_met = Some(ours.time < Duration::from_millis(25));
    let work = format!("`triage`, {}", size_in_words(truth.bytes));
    bench.row(
        &work,
        &ours.to_string(),
        &peers([("rg", rg(bench, &log))]),
        "under 25 ms",
        is_met,
    );
    bench.discard(&log);
}

fn bad(bench: &Bench, input: BadInput) {
    let log = bench.log_path(&format!("bad-{input:?}.log"));
    let description = input.write(&log, bench.options.scale);
    let mut command = bench.ranklens(&["triage"]);
    cap(command.arg(&log).stderr(Stdio::null()), 1000 * MB, 30);
    let ours = median(&mut command, 1).unwrap();
    let has_answer = matches!(ours.status, Some(0 | 2)) && ours.output.contains(bad_input::MESSAGE);
    let figures = format!("{ours}{}", if has_answer { "" } else { "; no answer" });
    let target = "the rest of the result, within 30 s and 1 GB";
    bench.row(
        &format!("`triage`, {description}"),
        &figures,
        "",
        target,
        Some(has_answer),
    );
    bench.discard(&log);
}

/// Times `triage --json`, and checks its answer against the plan.
fn triage(bench: &Bench, plan: &Plan, log: &Path, truth: &Truth) -> Run {
    let run = median(
        bench.ranklens(&["triage", "--json"]).arg(log),
        bench.options.runs,
    )
    .unwrap();
    assert_eq!(run.status, Some(0));
    let report: Value = serde_json::from_str(&run.output).unwrap();
    assert_eq!(report["files"][0]["lines"], truth.lines);
    assert_eq!(
        report["groups"].as_array().unwrap().len(),
        1,
        "groups in {}",
        log.display()
    );
    let group = &report["groups"][0];
    assert_eq!(group["count"], plan.crashing.len());
    let ranks = match plan.crashing[..] {
        _ if plan.style == Style::Untagged => Value::Null,
        [one, two, three] if three - one > 2 => format!("{one},{two},{three}").into(),
        _ => format!("0-{}", plan.ranks - 1).into(),
    };
    assert_eq!(group["ranks"], ranks);
    let cause = &report["failures"][report["first_cause"].as_u64().unwrap() as usize];
    assert_eq!(cause["line"], truth.crash + 1);
    assert_eq!(
        report["stacks"][0]["frames"].as_array().unwrap().len(),
        FRAMES
    );
    run
}

fn wc(bench: &Bench, log: &Path, truth: &Truth) -> Option<Run> {
    let run = median(Command::new("wc").arg("-l").arg(log), bench.options.runs)?;
    assert_eq!(
        run.output.split_whitespace().next(),
        Some(&*truth.lines.to_string())
    );
    Some(run)
}

pub(crate) fn rg(bench: &Bench, log: &Path) -> Option<Run> {
    let markers = bench.logs.path().join("markers.txt");
    std::fs::write(&markers, MARKERS.join("\n")).unwrap();
    let run = median(
        Command::new("rg")
            .args(["--no-config", "-c", "-f"])
            .arg(markers)
            .arg(log),
        bench.options.runs,
    )?;
    assert_eq!(run.status, Some(0), "rg found no marker");
    Some(run)
}

/// The target is at most so many times rg's time, and under so many megabytes.
fn beside_peers(
    bench: &Bench,
    work: &str,
    ours: &Run,
    (wc, rg): (Option<Run>, Option<Run>),
    (most, megabytes): (f64, u64),
) {
    let times = |peer: &Run| ours.time.div_duration_f64(peer.time);
    let ratio = |(name, peer): (&str, &Option<Run>)| match peer {
        Some(peer) => format!(
            "{:.2} times {name}'s {}",
            times(peer),
            time_in_words(peer.time)
        ),
        None => format!("{name} not installed"),
    };
    let ratios = [("rg", &rg), ("wc", &wc)].map(ratio).join(", ");
    let is_met = rg.map(|rg| times(&rg) <= most && ours.peak_bytes < megabytes * MB);
    let target = format!("at most {most} times rg, under {megabytes} MB");
    bench.row(work, &ours.to_string(), &ratios, &target, is_met);
}

pub(crate) fn peers<const N: usize>(runs: [(&str, Option<Run>); N]) -> String {
    let figures = runs.map(|(name, run)| match run {
        Some(run) => format!("{name} {}", time_in_words(run.time)),
        None => format!("{name} not installed"),
    });
    figures.join(", ")
}
