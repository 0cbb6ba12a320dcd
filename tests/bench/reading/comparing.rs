//! The rows of `jobs` and of `triage --good`.

use std::path::Path;

use serde_json::{Value, json};

use crate::commands::{RANKS, peers, rg};
use crate::generator::{Plan, Style};
use crate::measure::{MB, Run, median, size_in_words, time_in_words};
use crate::{Bench, Row};

const LOG_BYTES: u64 = 100_000;
const HOSTS: u64 = 200;
const BAD_HOST: u64 = 17;

pub(crate) fn run(bench: &Bench) {
    if bench.wants(Row::Jobs) {
        many_jobs(bench);
    }
    if bench.wants(Row::Good) {
        (bench.styles().iter()).for_each(|&style| beside_a_good_run(bench, style));
    }
}

fn many_jobs(bench: &Bench) {
    let count = bench.scaled(10_000);
    let (tenth, _) = jobs(bench, count.div_ceil(10));
    let (ours, rg) = jobs(bench, count);
    let times = ours.time.div_duration_f64(tenth.time);
    let is_met = (rg.as_ref())
        .map(|rg| ours.time <= 3 * rg.time && ours.peak_bytes < 200 * MB && times <= 11.0);
    bench.row(
        &format!("`jobs`, {count} logs of {}", size_in_words(LOG_BYTES)),
        &format!("{ours}; {times:.1} times the time of a tenth"),
        &peers([("rg", rg)]),
        "at most 3 times rg, under 200 MB, at most 11 times the time",
        is_met,
    );
}

/// Times `jobs` and rg on an array in which every job on one host crashes, and one in 11 elsewhere.
fn jobs(bench: &Bench, count: u64) -> (Run, Option<Run>) {
    let folder = bench.log_path(&format!("array-{count}"));
    std::fs::create_dir_all(&folder).unwrap();
    let crashing = Plan::quiet(Style::OpenMpi, 16, LOG_BYTES);
    let crashed = text_of(&crashing, &folder);
    let finished =
        text_of(&healthy(crashing), &folder) + "[1,0]<stdout>:Run completed successfully\n";
    let mut failed = Vec::new();
    for index in 0..count {
        let host = index % HOSTS;
        let fails = host == BAD_HOST || index % 11 == 0;
        failed.extend(fails.then_some(index));
        let mut log = if fails { &crashed } else { &finished }.clone();
        log.insert_str(0, &format!("Running on n{host:03}\n"));
        std::fs::write(folder.join(format!("slurm-7_{index}.out")), log).unwrap();
    }
    // SAFETY: it takes no arguments. Without it, the kernel would write the logs while they are timed.
    unsafe { libc::sync() };

    let ours = median(
        bench.ranklens(&["jobs", "--json"]).arg(&folder),
        bench.options.runs,
    )
    .unwrap();
    let report: Value = serde_json::from_str(&ours.output).unwrap();
    let rows = report["jobs"].as_array().unwrap();
    let finished = rows.iter().filter(|it| it["outcome"] == "finished").count();
    assert_eq!(finished + failed.len(), count as usize);
    assert_eq!(report["causes"][0]["jobs"], json!(failed));
    if count >= 10 * HOSTS {
        let hosts = report["suspect_hosts"].as_array().unwrap();
        assert_eq!(Vec::from_iter(hosts.iter().map(|it| &it["host"])), ["n017"]);
    }
    let rg = rg(bench, &folder);
    if bench.options.keep.is_none() {
        std::fs::remove_dir_all(&folder).unwrap();
    }
    (ours, rg)
}

fn healthy(plan: Plan) -> Plan {
    Plan {
        crashing: Vec::new(),
        ..plan
    }
}

fn text_of(plan: &Plan, folder: &Path) -> String {
    let path = folder.join("pattern");
    plan.write(&path);
    let text = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    text
}

fn beside_a_good_run(bench: &Bench, style: Style) {
    let plan = Plan::quiet(style, RANKS, bench.scaled(1000 * MB));
    let (log, good) = (bench.log_path("failed.log"), bench.log_path("good.log"));
    let truth = plan.write(&log);
    healthy(plan).write(&good);
    let time = |arguments: &[&str]| {
        median(bench.ranklens(arguments).arg(&log), bench.options.runs).unwrap()
    };
    let alone = time(&["triage", "--json"]);
    let ours = time(&["triage", "--json", "--good", good.to_str().unwrap()]);
    let report: Value = serde_json::from_str(&ours.output).unwrap();
    let differences = report["differences"].as_array().unwrap();
    assert_eq!(differences[0]["text"], report["reason"]);
    assert!(
        differences
            .iter()
            .all(|it| it["line"].as_u64() > Some(truth.crash))
    );
    let times = ours.time.div_duration_f64(alone.time);
    bench.row(
        &format!(
            "`triage --good`, two logs of {}, {}",
            size_in_words(truth.bytes),
            style.name()
        ),
        &format!("{ours}; {times:.1} times the time"),
        &format!("`triage` {}", time_in_words(alone.time)),
        "at most 3 times `triage`, under 200 MB",
        Some(times <= 3.0 && ours.peak_bytes < 200 * MB),
    );
    [log, good].iter().for_each(|it| bench.discard(it));
}
