//! Known issues: the catalogue, the matcher, notes, the store, and sync against a loopback tracker.

mod catalogue;
mod connection;
mod faults;
mod github;
mod gitlab;
mod import;
mod matching;
pub(crate) mod mock;
mod notes;
mod real_programs;
mod remedies;
mod search;
mod store;

use std::process::Output;

use serde_json::Value;

use crate::sandbox::{Sandbox, assert_has};

/// An assertion that is its own bug for each number.
pub(crate) fn crash(bug: u64) -> String {
    format!("app: src/unit_{bug}.c:12: check_unit_{bug}: Assertion `count_{bug} > 0' failed.\n")
}

fn fenced(output: &str) -> String {
    format!(
        "It fails:\r\n```\r\n{}```\r\n",
        output.replace('\n', "\r\n")
    )
}

/// The issues of every group of a report, the first group's first.
fn issues_of(report: &Value) -> Vec<Value> {
    let groups = report["groups"].as_array().unwrap().iter();
    groups
        .flat_map(|group| group["issues"].as_array().unwrap().clone())
        .collect()
}

/// What the store and the notes offer for a log.
fn offered(sandbox: &Sandbox, log: &str) -> Vec<Value> {
    sandbox.write("job.log", log);
    issues_of(&sandbox.triage(&["--no-catalogue", "job.log"]))
}

/// Every issue in the store, as an export has it.
fn stored(sandbox: &Sandbox) -> Vec<Value> {
    serde_json::from_str(&sandbox.stdout(&["issues", "export", "-"])).unwrap()
}

fn stored_numbers(sandbox: &Sandbox) -> Vec<u64> {
    let mut numbers: Vec<u64> = stored(sandbox)
        .iter()
        .map(|issue| issue["number"].as_u64().unwrap())
        .collect();
    numbers.sort_unstable();
    numbers
}

/// What a command that must fail with status 2 says.
#[track_caller]
fn complaint(output: &Output) -> String {
    let complaint = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(2), "{complaint}");
    complaint
}
