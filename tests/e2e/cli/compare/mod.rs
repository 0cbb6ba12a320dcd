//! `jobs`, `triage` on several jobs or beside a good run, and the formats for CI.

mod ci;
mod good;
mod jobs;

use serde_json::Value;

use crate::sandbox::Sandbox;

const ASSERTION: &str = "[1,1]<stderr>:app: /build/src/grid.c:3: fill: Assertion `n > 0' failed.\n";
const NO_MODULE: &str = "\
Traceback (most recent call last):
  File \"/work/plot.py\", line 1, in <module>
    import h5py
ModuleNotFoundError: No module named 'h5py'
";

/// Array 7 in `logs`, five jobs on each host: six fail an assertion, three lack a module, one stops.
fn array(host_of: impl Fn(u32) -> u32) -> Sandbox {
    let sandbox = Sandbox::new();
    for index in 0..40 {
        let mut out = format!("Running on n{}\nstep 1\nstep 2\n", host_of(index));
        let err = match index {
            0 | 4 | 9..=11 | 31 => ASSERTION,
            2 | 17 | 23 => NO_MODULE,
            _ => "",
        };
        if err.is_empty() && index != 39 {
            out += "Simulation completed successfully\n";
        }
        sandbox.write(format!("logs/slurm-7_{index}.out"), out);
        sandbox.write(format!("logs/slurm-7_{index}.err"), err);
    }
    sandbox
}

fn json_of(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    serde_json::from_str(&sandbox.stdout(arguments)).unwrap()
}

fn column(records: &Value, key: &str) -> Value {
    let records = records.as_array().unwrap();
    records.iter().map(|record| record[key].clone()).collect()
}
