//! Builds the programs in `tests/programs`, crashes them, and compares every frame with the marks
//! in their source. Each module needs the tools that its name says, and all need GCC.
#![cfg(target_os = "linux")]

mod compilers;
mod debuginfod;
mod dwz;
mod foreign;
mod mpich;
mod open_mpi;
mod valgrind;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::{frames, targets};
use crate::mpi::mpi_tool;
use crate::sandbox::Sandbox;

const NULL: &str = "store write_null fill_null advance simulate main";
const ASSERT: &str = "check_size fill_assert advance simulate main";
const OVERFLOW: &str = "store overflow fill_overflow advance simulate main";
const CXX_NULL: &str = "set step lambda repeat mesh_main";
const CXX_THROW: &str = "throw lambda repeat mesh_main";
const FORTRAN: &str = "relax sweep flow generated_main";

const BUILDS: [&str; 4] = [
    "-O0 -fPIE -pie",
    "-O2 -fPIE -pie -rdynamic",
    "-O0 -fno-pie -no-pie -rdynamic",
    "-O2 -fno-pie -no-pie",
];

/// A workspace with the programs in `src`, and an empty `build` that git ignores.
struct Project {
    sandbox: Sandbox,
    /// From `grid.c:18` to the name of the mark on that line.
    marks: HashMap<String, String>,
}

impl Project {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        let mut marks = HashMap::new();
        let programs = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs");
        for entry in programs.read_dir().unwrap() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            if programs.join(&name).is_dir() {
                continue;
            }
            let text = std::fs::read_to_string(programs.join(&name)).unwrap();
            for (number, line) in (1..).zip(text.lines()) {
                if let Some((_, mark)) = line.split_once(" mark: ") {
                    let mark = mark.trim_end_matches(" */").to_owned();
                    marks.insert(format!("{name}:{number}"), mark);
                }
            }
            sandbox.write(format!("src/{name}"), text);
        }
        sandbox.write(".gitignore", "build/\n");
        std::fs::create_dir(sandbox.workspace().join("build")).unwrap();
        Self { sandbox, marks }
    }

    /// The C program as `build/solver`, with its grid in `build/libgrid.so`.
    fn with_solver(compiler: &str, flags: &str) -> Self {
        let project = Self::new();
        project.build_solver(compiler, flags);
        project
    }

    fn build_solver(&self, compiler: &str, flags: &str) {
        self.sh(&format!(
            "cd build
             {compiler} -g {flags} -fPIC -c ../src/grid.c
             {compiler} -g {flags} -c ../src/solver.c
             {compiler} -g {flags} -shared grid.o -o libgrid.so
             {compiler} -g {flags} solver.o -o solver -L. -lgrid '-Wl,-rpath,$ORIGIN'
             rm grid.o solver.o"
        ));
    }

    /// Runs commands in the workspace, all of which must succeed.
    #[track_caller]
    fn sh(&self, script: &str) {
        let output = Command::new("sh")
            .args(["-ec", script])
            .current_dir(self.sandbox.workspace())
            .output()
            .unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{script}\n{complaint}");
    }

    /// Runs a command that must fail, with its output in `job.log`.
    #[track_caller]
    fn crash(&self, command: &str) {
        self.sh(&format!(
            "ulimit -c 0
             if timeout 120 env {command} >job.log 2>&1 </dev/null; then exit 1; fi"
        ));
    }

    /// Builds one of the libraries that tests preload.
    fn library(&self, name: &str) -> PathBuf {
        self.sh(&format!(
            "[ -e ../{name}.so ] || gcc -shared -fPIC src/{name}.c -o ../{name}.so -ldl"
        ));
        self.sandbox
            .workspace()
            .with_file_name(format!("{name}.so"))
    }

    #[track_caller]
    fn launch(&self, command: &str) {
        let loopback = self.library("loopback");
        self.crash(&format!("LD_PRELOAD='{}' {command}", loopback.display()));
    }

    /// Moves the debug information of binaries in `build` to files that they name.
    fn strip(&self, binaries: &str) {
        self.sh(&format!(
            "cd build
             for binary in {binaries}; do
                 objcopy --only-keep-debug $binary $binary.dbg
                 objcopy --strip-all --add-gnu-debuglink=$binary.dbg $binary
             done"
        ));
    }

    fn log(&self) -> String {
        std::fs::read_to_string(self.sandbox.workspace().join("job.log")).unwrap()
    }

    fn report(&self, arguments: &[&str]) -> Value {
        self.sandbox.triage(&[arguments, &["job.log"]].concat())
    }

    /// Every place in our source that the first stack leads to, by its mark if it has one.
    fn path_through_source(&self, report: &Value) -> String {
        let frames = report["stacks"][0]["frames"]
            .as_array()
            .into_iter()
            .flatten();
        let places: Vec<_> = frames
            .flat_map(|frame| targets(&self.sandbox, frame))
            .filter(|target| !target.starts_with("/usr/"))
            .map(|target| {
                let place = target.rsplit('/').next().unwrap();
                let (line, signs) = place.split_at(place.trim_end_matches(['~', '?']).len());
                self.marks.get(line).map_or(line, String::as_str).to_owned() + signs
            })
            .collect();
        places.join(" ")
    }

    #[track_caller]
    fn check_with(&self, arguments: &[&str], marks: &str) -> Value {
        let report = self.report(arguments);
        // The program's own handler is part of the stacks that it prints.
        let found = self.path_through_source(&report);
        let found = found.split(' ').filter(|mark| !mark.starts_with("handler"));
        let notes: Vec<_> = frames(&report)
            .iter()
            .map(|f| f["notes"].to_string())
            .collect();
        assert_eq!(
            found.collect::<Vec<_>>().join(" "),
            marks,
            "\n{}\n{}",
            self.log(),
            notes.join("\n")
        );
        report
    }

    #[track_caller]
    fn check(&self, marks: &str) -> Value {
        self.check_with(&[], marks)
    }
}

/// The innermost frame in a module.
fn frame_in<'a>(report: &'a Value, module: &str) -> &'a Value {
    let is_in = |frame: &&Value| {
        frame["module"]
            .as_str()
            .is_some_and(|m| m.ends_with(module))
    };
    frames(report).into_iter().find(is_in).unwrap()
}

/// Crashes the C, C++ and Fortran programs of every kind of build under one MPI.
fn check_under_mpi(suffix: &str, launcher: &str, language: &str) {
    let compiler = |name| format!("{} -DWITH_MPI", mpi_tool(name, suffix));
    for flags in BUILDS {
        let project = Project::new();
        let runs: &[_] = match language {
            "c" => {
                project.build_solver(&compiler("mpicc"), flags);
                &[("solver null", NULL), ("solver assert", ASSERT)]
            }
            "c++" => {
                let compiler = compiler("mpicxx");
                project.sh(&format!("{compiler} -g {flags} src/mesh.cpp -o build/mesh"));
                &[("mesh null", CXX_NULL), ("mesh throw", CXX_THROW)]
            }
            _ => {
                // Where it cannot find the debug file, gfortran's handler prints bare addresses.
                let compiler = compiler("mpif90");
                project.sh(&format!(
                    "cd build; {compiler} -g {flags} ../src/flow.F90 -o flow"
                ));
                project.strip("flow");
                project.sh("mkdir debug; mv build/flow.dbg debug");
                &[("flow", FORTRAN)]
            }
        };
        for (program, marks) in runs {
            project.launch(&format!("{launcher} build/{program}"));
            project.check(marks);
        }
    }
}
