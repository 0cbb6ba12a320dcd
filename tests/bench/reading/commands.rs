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
    for (index, &style) in bench.styles().iter().enumerate() {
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
        let (rg, lnav) = (rg(bench, &log), lnav(bench, &log));
        let is_met = rg.as_ref().zip(lnav.as_ref()).map(|(rg, lnav)| {
            ours.time <= rg.time && 3 * ours.time <= lnav.time && ours.peak_bytes < 100 * MB
        });
        let peers = peers([("wc", wc(bench, &log, &truth)), ("rg", rg), ("lnav", lnav)]);
        let target = "no slower than rg, a third of lnav, under 100 MB";
        bench.row(
            &format!("`triage`, {what}"),
            &ours.to_string(),
            &peers,
            target,
            is_met,
        );
    }
    if bench.wants(Row::Show) && style != Style::Untagged {
        let rank = plan.crashing[1];
        let mut command = bench.ranklens(&["show", "--rank", &rank.to_string()]);
        let shown = median(command.arg(&log), bench.options.runs).unwrap();
        assert_eq!(
            shown.output.lines().count() as u64,
            truth.lines_of[rank as usize]
        );
        let peers = format!("`triage` {}", time_in_words(ours.time));
        let is_met = Some(shown.time <= 2 * ours.time);
        bench.row(
            &format!("`show --rank`, {what}"),
            &shown.to_string(),
            &peers,
            "at most twice `triage`",
            is_met,
        );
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
    bench.row(
        &format!(
            "`triage`, {ranks} ranks with {FRAMES} frames each, {size}, {}",
            style.name()
        ),
        &ours.to_string(),
        &peers([
            ("wc", wc(bench, &log, &truth)),
            ("rg", rg(bench, &log)),
            ("lnav", lnav(bench, &log)),
        ]),
        "under 5 s and 400 MB; one group",
        Some(ours.time < Duration::from_secs(5) && ours.peak_bytes < 400 * MB),
    );
    bench.discard(&log);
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
    let is_met = Some(ours.time < Duration::from_millis(50));
    let work = format!("`triage`, {}", size_in_words(truth.bytes));
    bench.row(
        &work,
        &ours.to_string(),
        &peers([("rg", rg(bench, &log))]),
        "under 50 ms",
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

fn lnav(bench: &Bench, log: &Path) -> Option<Run> {
    let mut command = Command::new("lnav");
    command
        .args(["-n", "-q"])
        .arg(log)
        .env("HOME", bench.logs.path())
        .env_remove("XDG_CONFIG_HOME");
    let run = median(&mut command, bench.options.runs)?;
    assert_eq!(run.status, Some(0), "lnav failed");
    Some(run)
}

pub(crate) fn peers<const N: usize>(runs: [(&str, Option<Run>); N]) -> String {
    let figures = runs.map(|(name, run)| match run {
        Some(run) => format!("{name} {}", time_in_words(run.time)),
        None => format!("{name} not installed"),
    });
    figures.join(", ")
}
