//! Real cores. Needs Open MPI, eu-stack and gdb.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::{first_cause, first_line, notices};
use crate::mpi::{mpi_tool, mpirun};
use crate::sandbox::{Sandbox, assert_has};

const PROGRAM: &str = r#"#include <assert.h>
#include <stddef.h>
#include <stdlib.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif
void fill(volatile int *cell) { *cell = 1; }
void check(int width) { assert(width > 0); }
int main(int argc, char **argv) {
#ifdef WITH_MPI
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank != 2) MPI_Barrier(MPI_COMM_WORLD);
#endif
    if (argc > 1) check(0);
    fill(NULL);
}
"#;

/// Runs its arguments so that a crash leaves `job/core.PID`. Where the kernel hands cores to a
/// service or allows none, gdb writes it.
const WITH_CORE: &str = r#"
case $(cat /proc/sys/kernel/core_pattern):$(ulimit -H -c) in
core:unlimited)
    mkdir -p "in.$$" && cd "in.$$" && ulimit -c unlimited && exec "$@" ;;
*)
    mkdir -p "in.$$" && ulimit -c 0 &&
    gdb -q -nx -batch -iex 'set debuginfod enabled off' -ex "run $2 2>&3" -ex "gcore in.$$/core" "$1" 3>&2 >/dev/null 2>&1
    exit 1 ;;
esac
"#;

fn shell(sandbox: &Sandbox, script: &str) {
    let script = format!(
        "mkdir -p job; crash() {{ sh with-core.sh \"$PWD/demo\" \"$@\"; }}
         {script}
         for core in in.*/core*; do [ ! -f $core ] || {{ pid=${{core%/*}}; mv $core job/core.${{pid#in.}}; }}; done"
    );
    let mut command = Command::new("sh");
    let output = (command
        .args(["-c", &script])
        .current_dir(sandbox.workspace())
        .output())
    .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

fn run(script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("demo.c", PROGRAM);
    sandbox.write("with-core.sh", WITH_CORE);
    sandbox.write("loopback.c", include_str!("../../programs/loopback.c"));
    shell(&sandbox, script);
    assert!(!cores(&sandbox).is_empty());
    sandbox
}

/// One process at a time, with the variables that a launcher would give it.
fn serial(script: &str) -> Sandbox {
    run(&format!("gcc -g demo.c -o demo || exit 1\n{script}"))
}

fn cores(sandbox: &Sandbox) -> Vec<PathBuf> {
    let files = sandbox.workspace().join("job").read_dir().unwrap();
    let files = files.map(|it| it.unwrap().path());
    (files.filter(|it| it.file_stem().is_some_and(|it| it == "core"))).collect()
}

/// The program's own frames in the first stack that a core gave, like `fill:7 main:17`.
fn own_frames(report: &Value) -> String {
    let mut stacks = report["stacks"].as_array().unwrap().iter();
    let stack = stacks.find(|it| it["path"].as_str().unwrap().contains("core."));
    let frames = stack.unwrap_or_else(|| panic!("{report:#}"))["frames"].as_array();
    let own = (frames.unwrap().iter()).filter(|it| {
        it["source"]["path"]
            .as_str()
            .is_some_and(|it| it.ends_with("demo.c"))
    });
    let words = own.map(|it| {
        format!(
            "{}:{}",
            it["function"].as_str().unwrap(),
            it["source"]["line"]
        )
    });
    Vec::from_iter(words).join(" ")
}

#[test]
fn the_core_of_a_crashed_mpirun_job_gives_its_stack() {
    // Without Open MPI's handler, the log has only the launcher's word.
    let sandbox = run(&format!(
        "{} -g -DWITH_MPI demo.c -o demo && gcc -shared -fPIC loopback.c -o loopback.so -ldl || exit 1
         LD_PRELOAD=$PWD/loopback.so {} sh with-core.sh $PWD/demo >job/job.log 2>&1",
        mpi_tool("mpicc", "openmpi"),
        mpirun(3, "--mca opal_signal '' --timeout 120")
    ));
    assert_eq!(sandbox.triage(&["job/job.log"])["stacks"], json!([]));
    assert_eq!(
        first_line(&sandbox, &["job"]),
        "First cause: SIGSEGV in fill · rank 2"
    );
    let report = sandbox.triage(&["job"]);
    assert_eq!(report["failures"].as_array().unwrap().len(), 1);
    assert_eq!(first_cause(&report)["origin"], "dump");
    assert_eq!(own_frames(&report), "fill:7 main:17");
    assert_has(&sandbox.stdout(&["triage", "job"]), "> 7 | void fill(");
}

#[test]
fn either_debugger_will_do_and_without_one_the_notes_remain() {
    let sandbox = serial("PMI_RANK=5 crash");
    let triage = |tool: &str| -> Value {
        shell(
            &sandbox,
            &format!(
                "mkdir -p only-{tool}; ! command -v {tool} || ln -s $(command -v {tool}) only-{tool}"
            ),
        );
        let mut command = sandbox.command();
        command.env("PATH", sandbox.workspace().join(format!("only-{tool}")));
        serde_json::from_slice(
            &command
                .args(["triage", "--json", "job"])
                .output()
                .unwrap()
                .stdout,
        )
        .unwrap()
    };
    assert_eq!(own_frames(&triage("eu-stack")), "fill:7 main:17");
    assert_eq!(own_frames(&triage("gdb")), "fill:7 main:17");
    let report = triage("neither");
    assert_has(&notices(&report), "has no stack: install eu-stack");
    assert_eq!(first_cause(&report)["rank"], 5);
    let program = sandbox.workspace().join("demo");
    assert_eq!(
        report["reason"],
        format!("SIGSEGV at address 0x0 ended {}", program.display())
    );
}

#[test]
fn a_core_joins_the_process_with_its_pid_and_host() {
    let sandbox = serial("crash");
    let core = cores(&sandbox).remove(0);
    let pid = first_cause(&sandbox.triage(&["job"]))["pid"].clone();
    std::fs::rename(&core, core.with_file_name(format!("core.n02.{pid}"))).unwrap();
    let says = |rank, host| {
        format!(
            "[1,{rank}]<stderr>:[{host}:{pid:0>5}] opened the mesh\n",
            pid = pid.to_string()
        )
    };
    sandbox.write(
        "job/job.log",
        says(0, "n01") + &says(4, "n02") + &says(8, "n03"),
    );
    assert_eq!(
        first_line(&sandbox, &["job"]),
        "First cause: SIGSEGV in fill · rank 4"
    );
}

#[test]
fn hosts_that_are_addresses_stay_apart() {
    let sandbox = serial("SLURMD_NODENAME=10.0.0.6 crash");
    let pid = first_cause(&sandbox.triage(&["job"]))["pid"].to_string();
    let says = |rank| format!("[1,{rank}]<stderr>:[10.0.0.{rank}:{pid:0>5}] opened the mesh\n");
    sandbox.write("job/job.log", says(5) + &says(6) + &says(7));
    assert_eq!(
        first_line(&sandbox, &["job"]),
        "First cause: SIGSEGV in fill · rank 6"
    );
}

#[test]
fn an_assertion_without_a_rank_gets_the_rank_and_stack_of_its_core() {
    let sandbox =
        serial("(PMI_RANK=3 crash assert) 2>all.log; grep Assertion all.log >job/job.log");
    let report = sandbox.triage(&["job"]);
    assert_eq!(report["failures"].as_array().unwrap().len(), 1);
    assert_has(report["reason"].as_str().unwrap(), "width > 0");
    assert_eq!(first_cause(&report)["rank"], 3);
    assert_eq!(own_frames(&report), "check:8 main:16");
}

#[test]
fn only_a_few_cores_of_a_kind_are_unwound() {
    let sandbox = serial("for rank in 0 1 2 3 4; do PMI_RANK=$rank crash; done");
    assert_eq!(
        first_line(&sandbox, &["job"]),
        "First cause: SIGSEGV in fill · ranks 0-4"
    );
    let report = sandbox.triage(&["job"]);
    assert_eq!(report["stacks"].as_array().unwrap().len(), 3);
    assert_has(&notices(&report), "2 cores without a stack");
}

#[test]
fn another_build_of_the_program_gives_no_stack() {
    let sandbox = serial(
        "crash; mv demo old; (echo; echo 'int more;'; cat demo.c) >new.c; gcc -g new.c -o demo",
    );
    let report = sandbox.triage(&["job"]);
    assert_eq!(report["stacks"], json!([]));
    assert_has(&notices(&report), "demo has been rebuilt since");
    shell(&sandbox, "mv old job/demo");
    assert_eq!(own_frames(&sandbox.triage(&["job"])), "fill:7 main:17");
}

#[test]
fn cores_of_other_jobs_and_broken_ones_are_named() {
    let sandbox = serial("SLURM_JOB_ID=70 crash");
    let core = cores(&sandbox).remove(0);
    let whole = std::fs::read(&core).unwrap();
    super::damaged::damage(&whole, 4096, ranklens::fuzz_core);
    sandbox.write("job/slurm-71.out", "step 1\n");
    sandbox.write("job/core.1", "");
    sandbox.write("job/core.2", &whole[..200]);
    let report = sandbox.triage(&["job"]);
    assert_eq!(report["outcome"], "unknown");
    for notice in [
        "is left out: it is from job 70, and the log from job 71",
        "job/core.1 is left out: it is empty",
        "job/core.2 is left out: it is cut short",
    ] {
        assert_has(&notices(&report), notice);
    }
    sandbox.write("job/slurm-70.out", "step 1\n");
    let paths = [
        "job/slurm-70.out",
        "job/slurm-71.out",
        core.to_str().unwrap(),
    ];
    let table = sandbox.stdout(&[&["jobs", "--json"], &paths[..]].concat());
    let table: Value = serde_json::from_str(&table).unwrap();
    let outcomes = [0, 1].map(|job| &table["jobs"][job]["outcome"]);
    assert_eq!(outcomes, ["failed", "unknown"]);
}
