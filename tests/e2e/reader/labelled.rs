//! Every log in `tests/logs` against its labels, which `tests/logs/README.md` explains.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value;

use crate::sandbox::{Sandbox, log_path};

/// How many more these logs may show than their labels list. Mostly it is a launcher's message that
/// cannot be tied to one process. No other log may show any.
const UNLABELLED: &[(&str, &str, usize)] = &[
    ("asan-segv-all-interleaved", "failures", 1),
    ("gfortran-segv-all-interleaved", "failures", 1),
    ("horovod-mpirun-tags-a", "failures", 1),
    ("jsrun-a", "failures", 2),
    ("mpich-intel-a", "stacks", 3),
    ("mpich4-ucx-interleaved", "failures", 1),
    ("mvapich-a", "failures", 1),
    ("ompi4-cxx-uncaught-all-torn", "failures", 1),
    ("ompi4-plain-segv-all-16", "failures", 1),
    ("ompi4-plain-shredded", "failures", 1),
    ("petsc-error-a", "failures", 1),
    ("slurm-label-ompi4-two-bugs", "failures", 1),
    ("slurm-limit-a", "failures", 1),
    ("slurm-mpi-abort", "failures", 1),
    ("slurm-oom-printed-last", "failures", 1),
    ("torchrun-summary-a", "failures", 1),
];

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn covers(failure: &Value, line: &Value) -> bool {
    list(&failure["spans"])
        .iter()
        .any(|span| (span[0].as_u64()..=span[1].as_u64()).contains(&line.as_u64()))
}

fn agrees(found: &Value, label: &Value) -> bool {
    let fact = |value: &Value| {
        value
            .as_str()
            .map_or(value.clone(), |text| text.split('.').next().into())
    };
    ["rank", "host", "pid", "signal", "role"].iter().all(|key| {
        label
            .get(key)
            .is_none_or(|wanted| fact(wanted) == fact(&found[key]))
    })
}

/// Labels give names without template arguments and parameters.
fn is_named(function: &Value, label: &Value) -> bool {
    let mut rest = function.as_str().unwrap();
    label.as_str().unwrap().split("::").all(|part| {
        rest.split_once(part)
            .map(|(_, after)| rest = after)
            .is_some()
    })
}

fn is_stack(stack: &Value, label: &Value) -> bool {
    let frames = list(&stack["frames"]);
    let names: Vec<&Value> = frames
        .iter()
        .map(|frame| &frame["function"])
        .filter(|name| !name.is_null())
        .collect();
    let has_names = |wanted: &Value| {
        names.len() == list(wanted).len()
            && names
                .iter()
                .zip(list(wanted))
                .all(|(name, wanted)| is_named(name, wanted))
    };
    agrees(stack, label)
        && label
            .get("frames")
            .is_none_or(|count| *count == frames.len())
        && label.get("functions").is_none_or(has_names)
}

fn misses(sandbox: &Sandbox, log: &Path) -> Vec<String> {
    let labels: Value =
        serde_json::from_slice(&std::fs::read(log.with_extension("json")).unwrap()).unwrap();
    let (name, log) = (
        log.file_stem().unwrap().to_str().unwrap(),
        log.to_str().unwrap(),
    );
    let report = sandbox.triage(&["--no-catalogue", log]);
    let failures = list(&report["failures"]);
    let mut misses = Vec::new();
    let mut check = |holds: bool, what: &str, label: &Value| {
        misses.extend((!holds).then(|| format!("{what} {label}")))
    };

    check(
        labels["clean"] != true || failures.is_empty(),
        "clean",
        &report["failures"],
    );
    let mut groups: BTreeMap<Option<usize>, Vec<u64>> = BTreeMap::new();
    for label in list(&labels["failures"]) {
        let found = failures
            .iter()
            .position(|failure| covers(failure, &label["line"]) && agrees(failure, label));
        check(found.is_some(), "failure", label);
        let group = list(&report["groups"])
            .iter()
            .position(|group| list(&group["failures"]).contains(&found.into()));
        groups
            .entry(group)
            .or_default()
            .extend(label["line"].as_u64());
    }
    if let Some(wanted) = labels.get("groups") {
        let sets: BTreeSet<Vec<u64>> = serde_json::from_value(wanted.clone()).unwrap();
        check(sets == groups.into_values().collect(), "groups", wanted);
    }
    if let Some(lines) = labels.get("first_cause") {
        let chosen =
            &report["failures"][report["first_cause"].as_u64().unwrap_or(u64::MAX) as usize];
        check(
            list(lines).iter().any(|line| covers(chosen, line)),
            "first cause",
            lines,
        );
    }
    for key in ["failures", "stacks"] {
        let labelled = list(&labels[key]).len();
        let further = UNLABELLED.iter().find(|it| (it.0, it.1) == (name, key));
        check(
            labelled == 0 || list(&report[key]).len() <= labelled + further.map_or(0, |it| it.2),
            "too many",
            &key.into(),
        );
    }

    let mut unused: Vec<&Value> = list(&report["stacks"]).iter().collect();
    for label in list(&labels["stacks"]) {
        check(
            unused
                .iter()
                .position(|stack| is_stack(stack, label))
                .map(|index| unused.remove(index))
                .is_some(),
            "stack",
            label,
        );
    }
    let frames = list(&report["stacks"])
        .iter()
        .flat_map(|stack| list(&stack["frames"]));
    let printed: Vec<&Value> = frames.chain(list(&report["positions"])).collect();
    for label in list(&labels["locations"]) {
        let is_it = |place: &&Value| {
            // A frame's file can stand on a continuation line.
            let is_near = place["line"]
                .as_u64()
                .unwrap()
                .abs_diff(label["line"].as_u64().unwrap())
                <= 4;
            is_near
                && place["file_line"] == label["file_line"]
                && place["file"]
                    .as_str()
                    .and_then(|file| file.rsplit('/').next())
                    == label["file"].as_str()
        };
        check(printed.iter().any(is_it), "location", label);
    }
    let mut shown = BTreeMap::new();
    for (line, rank) in labels["owners"].as_object().into_iter().flatten() {
        let text = shown.entry(rank.to_string()).or_insert_with_key(|rank| {
            sandbox.stdout(&["show", "--rank", rank, "--line-number", log])
        });
        check(
            text.lines()
                .any(|shown| shown.starts_with(&format!("{line}:"))),
            &format!("owner of line {line}"),
            rank,
        );
    }
    misses
}

fn check(folder: &str) {
    let sandbox = Sandbox::new();
    let files = log_path(folder)
        .read_dir()
        .unwrap()
        .map(|file| file.unwrap().path());
    let logs: Vec<_> = files
        .filter(|path| path.extension().unwrap() == "log")
        .collect();
    let of_log = |log: &std::path::PathBuf| {
        misses(&sandbox, log)
            .into_iter()
            .map(|miss| format!("{}: {miss}\n", log.display()))
            .collect::<String>()
    };
    assert!(logs.len() >= 6);
    assert_eq!(logs.iter().map(of_log).collect::<String>(), "");
}

#[test]
fn core() {
    check("core");
}

#[test]
fn captured() {
    check("captured");
}

#[test]
fn composed() {
    check("composed");
}

#[test]
fn reported() {
    check("reported");
}
