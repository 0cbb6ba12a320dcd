//! From a printed frame or position to the line of source.

mod changed;
mod definitions;
mod paths;
mod printed;
mod real_programs;

use serde_json::Value;

use crate::sandbox::Sandbox;

/// The frames of every stack in a report, innermost first.
fn frames(report: &Value) -> Vec<&Value> {
    let stacks = report["stacks"].as_array().unwrap().iter();
    stacks
        .flat_map(|stack| stack["frames"].as_array().unwrap())
        .collect()
}

/// Where a frame or position leads, like `src/grid.c:4`, with `~` if approximate and `?` if one of several.
fn targets(sandbox: &Sandbox, frame: &Value) -> Vec<String> {
    let workspace = format!("{}/", sandbox.workspace().display());
    let locations = frame["locations"].as_array().into_iter().flatten();
    locations
        .filter_map(|location| {
            let path = location["path"].as_str()?;
            let path = path.strip_prefix(&workspace).unwrap_or(path);
            let sign = |key, sign| if location[key] == true { sign } else { "" };
            let signs = [sign("approximate", "~"), sign("ambiguous", "?")].concat();
            Some(format!("{path}:{}{signs}", location["line"]))
        })
        .collect()
}

#[track_caller]
fn assert_noted(frame: &Value, words: &str) {
    let notes = frame["notes"].to_string();
    assert!(notes.contains(words), "no {words:?} in {notes}");
}

/// Open MPI's report of a crash with these frames.
fn signal_report(frames: &[&str]) -> String {
    let mut log = "[n1:77] *** Process received signal ***\n".to_owned();
    log += "[n1:77] Signal: Segmentation fault (11)\n";
    for (number, frame) in frames.iter().enumerate() {
        log += &format!("[n1:77] [{number:2}] {frame}\n");
    }
    log + "[n1:77] *** End of error message ***\n"
}

/// A workspace of these files, and the report on a log in it.
fn triage(files: &[(&str, &str)], log: &str) -> (Sandbox, Value) {
    let sandbox = Sandbox::new();
    for (path, text) in files {
        sandbox.write(path, text);
    }
    sandbox.write("job.log", log);
    let report = sandbox.triage(&["job.log"]);
    (sandbox, report)
}

/// Compares the targets of each frame, joined by blanks.
#[track_caller]
fn check(files: &[(&str, &str)], log: &str, expected: &[&str]) -> Value {
    let (sandbox, report) = triage(files, log);
    let found = frames(&report).into_iter();
    let found: Vec<_> = found.map(|f| targets(&sandbox, f).join(" ")).collect();
    assert_eq!(found, expected, "{report:#}");
    report
}
