use std::path::Path;

use serde_json::{Value, json};

use super::{column, json_of};
use crate::cli::text;
use crate::sandbox::{Sandbox, assert_has};

/// Two ranks of a solver. `seed` changes all that differs between two runs of one input.
fn run(seed: u32, settings: &str, steps: u32, end: &str) -> String {
    let mut log = format!(
        "Job {} starts on Tue Mar {seed} 10:0{seed}:00 UTC 2026\n",
        4410 + seed
    );
    for line in settings.lines() {
        log += &format!("[1,0]<stdout>:{line}\n");
    }
    for step in 0..steps {
        for rank in [seed % 2, 1 - seed % 2] {
            let label = format!("[1,{rank}]<stdout>:");
            if step == 0 {
                log += &format!("{label}rank {rank} on n{seed}, pid {seed}0{rank}\n");
            }
            log += &format!("{label}step {step} residual 1.2345{seed}e-03 took 0.{seed} s\n");
        }
    }
    log + end
}

const SETTINGS: &str = "Time step: 0.005\nlimiter = minmod\nseed = 1";
const END: &str = "[1,0]<stdout>:writing the results\n[1,0]<stdout>:Run completed successfully\n";

fn differences(failed: &str, good: &[&str]) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("job.log", failed);
    let mut arguments = vec!["job.log".to_owned()];
    for (index, log) in good.iter().enumerate() {
        sandbox.write(format!("good{index}.log"), log);
        arguments.push(format!("--good=good{index}.log"));
    }
    sandbox.triage(&Vec::from_iter(arguments.iter().map(String::as_str)))["differences"].take()
}

#[test]
fn the_reason_comes_first_then_what_changed_and_what_was_never_reached() {
    let end = "[1,1]<stdout>:shrinking the halo\n[1,1]<stderr>:app: grid.c:3: fill: Assertion `n > 0' failed.\n";
    let failed = run(1, "Time step: 0.05\nlimiter = superbee\nseed = 1", 12, end);
    let good = run(2, SETTINGS, 30, END);
    let found = differences(&failed, &[&good]);
    assert_eq!(
        column(&found, "kind"),
        json!(["new", "changed", "new", "changed", "missing", "missing"])
    );
    assert_eq!(column(&found, "line"), json!([32, 2, 31, 3, null, null]));
    assert_eq!(
        column(&found, "good_line"),
        json!([null, 2, null, 3, 67, 68])
    );
    assert_eq!(
        column(&found, "ranks"),
        json!(["1", "0", "1", "0", "0", "0"])
    );
    assert_eq!(
        found[3]["values"],
        json!([{"now": "superbee", "was": "minmod"}])
    );

    let sandbox = Sandbox::new();
    sandbox.write("job.log", failed);
    sandbox.write("good.log", good);
    let summary = sandbox.stdout(&["triage", "--good", "good.log", "job.log"]);
    assert!(summary.starts_with("First cause"), "{summary}");
    assert_has(
        &summary,
        "changed  Time step: 0.05 · was 0.005 · rank 0 · line 2\n",
    );
}

#[test]
fn two_healthy_runs_of_one_input_do_not_differ() {
    let found = differences(&run(1, SETTINGS, 30, END), &[&run(2, SETTINGS, 30, END)]);
    assert_eq!(found, json!([]));
}

#[test]
fn lines_that_ranks_without_labels_tore_are_no_difference() {
    let whole = "The grid has 1024 points in each direction\nThe time step is 0.1\n".repeat(16);
    let good = whole.clone() + "The time stThe grid has 1024 points in each direction\nep is 0.1\n";
    let torn = whole + "The grid has 10The time step is 0.1\n24 points in each direction\n";
    assert_eq!(differences(&torn, &[&good]), json!([]));
    let new = differences(&(torn + "The grid has holes\n"), &[&good]);
    assert_eq!(column(&new, "text"), json!(["The grid has holes"]));
}

#[test]
fn a_new_line_of_usual_words_is_not_taken_for_a_torn_one() {
    let usual = "Checkpoint 3 saved\nRebuild skipped\nThe cache is not enabled\n".repeat(10);
    for line in ["Checkpoint 10 skipped", "not enabled"] {
        let new = differences(&format!("{usual}{line}\n"), &[&usual]);
        assert_eq!(column(&new, "text"), json!([line]));
    }
}

#[test]
fn what_differs_between_good_runs_is_no_difference() {
    let log = |seed| run(seed, &format!("seed = {seed}"), 3, END);
    assert_eq!(
        column(&differences(&log(1), &[&log(2)]), "text"),
        json!(["seed = 1"])
    );
    assert_eq!(differences(&log(1), &[&log(2), &log(3)]), json!([]));
}

#[test]
fn a_setting_on_every_line_of_progress_and_a_nan_are_found() {
    let steps = |rate: &str| {
        String::from_iter((0..50).map(|it| format!("step {it} rate={rate} loss {it}.5\n")))
    };
    let found = differences(
        &(steps("0.3") + "step 50 rate=0.3 loss nan\n"),
        &[&steps("0.1")],
    );
    assert_eq!(column(&found, "line"), json!([51, 1]));
    assert_eq!(found[1]["values"], json!([{"now": "0.3", "was": "0.1"}]));
}

#[test]
fn what_a_good_run_prints_too_is_no_suspect() {
    let alarm = "ERROR: cannot open the cache file\n";
    let sandbox = Sandbox::new();
    sandbox.write("job.log", format!("reading the mesh\n{alarm}"));
    sandbox.write(
        "good.log",
        format!("reading the mesh\n{alarm}") + &run(1, "", 30, END),
    );
    assert_has(
        sandbox.triage(&["job.log"])["reason"].as_str().unwrap(),
        "cache file",
    );
    let report = json_of(
        &sandbox,
        &["triage", "--json", "--good", "good.log", "job.log"],
    );
    assert_eq!(
        (&report["outcome"], &report["reason"]),
        (&json!("unknown"), &json!(null))
    );
}

#[test]
fn a_good_run_that_is_missing_or_failed_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("job.log", super::ASSERTION);
    let output = sandbox.run(&["triage", "--good", "gone.log", "job.log"]);
    assert_eq!(output.status.code(), Some(2));
    assert_has(text(&output.stderr), "cannot read gone.log");
    let summary = sandbox.stdout(&["triage", "--good", "job.log", "job.log"]);
    assert_has(&summary, "job.log does not look like a good run");
}

#[test]
fn the_reason_of_each_real_pair_is_among_the_first_five_differences() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/reasons/captured");
    let paths = std::fs::read_dir(folder)
        .unwrap()
        .map(|it| it.unwrap().path());
    let good: Vec<_> = paths
        .filter(|it| it.extension().is_some_and(|it| it == "good"))
        .collect();
    assert_eq!(good.len(), 21);
    let plain = |text: &Value| {
        let words = text.as_str().unwrap().split_whitespace();
        words.collect::<String>().to_lowercase()
    };
    for good in good {
        let labels = std::fs::read(good.with_extension("json")).unwrap();
        let labels: Value = serde_json::from_slice(&labels).unwrap();
        let log = good.with_extension("log");
        let [good, log] = [&good, &log].map(|it| it.to_str().unwrap());
        let report = Sandbox::new().triage(&["--no-catalogue", "--good", good, log]);
        let differences = report["differences"].as_array().unwrap().iter().take(5);
        let first: String = differences.map(|it| plain(&it["text"])).collect();
        let mut says = labels["says"].as_array().unwrap().iter();
        assert!(says.any(|it| first.contains(&plain(it))), "{log}: {first}");
    }
}
