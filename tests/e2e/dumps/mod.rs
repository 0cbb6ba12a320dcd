//! Files that are not logs: flight-recorder dumps, cores and accounting.

mod accounting;
mod damaged;
mod gloo;
mod nccl;
mod real_programs;

use std::path::Path;

use serde_json::Value;

use crate::sandbox::Sandbox;

/// Puts the dumps that PyTorch wrote for one fault into `job`, and their script beside that.
pub(crate) fn copy_recorded(sandbox: &Sandbox, fault: &str) {
    let all = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/dumps");
    sandbox.write("train.py", std::fs::read(all.join("train.py")).unwrap());
    for file in all.join(fault).read_dir().unwrap().map(Result::unwrap) {
        let content = std::fs::read(file.path()).unwrap();
        sandbox.write(Path::new("job").join(file.file_name()), content);
    }
}

fn first_line(sandbox: &Sandbox, paths: &[&str]) -> String {
    let summary = sandbox.stdout(&[&["triage"], paths].concat());
    summary.lines().next().unwrap().to_owned()
}

fn first_cause(report: &Value) -> &Value {
    let index = report["first_cause"].as_u64();
    &report["failures"][index.unwrap_or_else(|| panic!("{report:#}")) as usize]
}

fn notices(report: &Value) -> String {
    let all = report["notices"].as_array().unwrap().iter();
    Vec::from_iter(all.map(|it| it.as_str().unwrap())).join("\n")
}
