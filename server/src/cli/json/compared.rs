//! `jobs --json`, and the differences from a good run.

use serde_json::{Value, json};

use super::SCHEMA;
use super::records::issue;
use crate::compare::{Cause, Comparison, Difference, Jobs};
use crate::model::Job;

pub(super) fn jobs(jobs: &Jobs) -> Value {
    let key = |key: u64| format!("{key:016x}");
    let rows = jobs.rows.iter().map(|row| {
        json!({
            "paths": Vec::from_iter(row.files.paths.iter().map(|it| it.to_string_lossy())),
            "outcome": row.outcome.as_str(),
            "reason": row.key.map(|_| &row.headline),
            "key": row.key.map(key),
        })
    });
    let cause = |cause: &Cause| {
        let arrays = jobs.arrays(&cause.jobs);
        let arrays = arrays.map(|(job, set)| json!({"job": job, "indices": set.to_string()}));
        json!({
            "key": key(cause.key),
            "reason": cause.reason,
            "decided": !cause.is_unsure,
            "count": cause.jobs.len(),
            "jobs": cause.jobs,
            "arrays": arrays.collect::<Value>(),
            "issues": cause.issues().iter().map(issue).collect::<Value>(),
        })
    };
    let hosts = jobs.suspect_hosts.iter();
    let hosts = hosts.map(|it| json!({"host": it.host, "failed": it.failed, "jobs": it.jobs}));
    json!({
        "schema": SCHEMA,
        "jobs": rows.collect::<Value>(),
        "causes": jobs.causes.iter().map(cause).collect::<Value>(),
        "suspect_hosts": hosts.collect::<Value>(),
        "other_files": jobs.other_files,
        "notices": jobs.complaints,
    })
}

pub(super) fn differences(job: &Job, comparison: &Comparison) -> Value {
    let difference = |it: &Difference| {
        let (file, good) = (
            it.place.and_then(|at| job.files.get(at.file.0 as usize)),
            it.good.as_ref(),
        );
        let values = it
            .values
            .iter()
            .map(|(now, was)| json!({"now": now, "was": was}));
        json!({
            "kind": it.change.as_str(),
            "text": it.text,
            "ranks": (!it.ranks.is_empty()).then(|| it.ranks.to_string()),
            "path": file.map(|file| &file.path),
            "line": it.place.map(|place| place.line),
            "good_path": good.map(|good| &good.path),
            "good_line": good.map(|good| good.line),
            "good_text": good.map(|good| &good.text),
            "values": values.collect::<Value>(),
        })
    };
    comparison.differences().iter().map(difference).collect()
}
