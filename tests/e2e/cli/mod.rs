//! The command line: `triage`, `show`, `doctor` and `generate`, with their settings.

mod bad_input;
mod compare;
mod json;
mod packaging;
mod settings;
mod show;
mod summary;

use std::io::Write;
use std::process::{Output, Stdio};

use crate::sandbox::Sandbox;

/// Ranks 1 and 3 fail one assertion, and rank 2 another. Rank 0's second line is torn by rank 1's.
const TWO_BUGS: &str = "\
[1,0]<stdout>:reading the mesh
[1,1]<stdout>:reading the mesh
[1,0]<stdout>:cells: [1,1]<stdout>:cells: 0
[1,0]<stdout>:64
[1,1]<stderr>:app: /build/src/grid.c:3: fill: Assertion `n > 0' failed.
[1,3]<stderr>:app: /build/src/grid.c:3: fill: Assertion `n > 0' failed.
[1,2]<stderr>:app: /build/src/halo.c:9: swap: Assertion `peer != self' failed.
";

const GRID_SOURCE: &str = "void fill(int n)\n{\n\tassert(n > 0);\n}\n";

fn sandbox_with(log: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("job.log", log);
    sandbox
}

fn run_with_input(sandbox: &Sandbox, arguments: &[&str], input: &str) -> Output {
    let mut command = sandbox.command();
    command
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(input.as_bytes())
        .unwrap();
    child.wait_with_output().unwrap()
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

/// What gdb prints for one rank, from functions given innermost first.
fn gdb_stack(rank: u32, functions: &[&str]) -> String {
    let frame = |(index, name)| {
        format!("[1,{rank}]<stdout>:#{index}  0x0000000000401136 in {name} () at app.c:7\n")
    };
    functions.iter().enumerate().map(frame).collect()
}
