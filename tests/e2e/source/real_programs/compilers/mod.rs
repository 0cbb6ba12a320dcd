//! Programs that need no launcher.

mod bad_input;
mod finding;
mod rebuilt;

use super::{ASSERT, BUILDS, CXX_NULL, FORTRAN, NULL, OVERFLOW, Project, frame_in};

#[test]
fn stacks_from_a_programs_own_handler() {
    for flags in BUILDS.into_iter().chain(["-O2 -gdwarf-4", "-O2 -flto"]) {
        let project = Project::with_solver("gcc", flags);
        for (bug, marks) in [("null", NULL), ("assert", ASSERT)] {
            project.crash(&format!("build/solver {bug}"));
            project.check(marks);
        }
    }
}

#[test]
fn a_static_program_prints_nothing_but_addresses() {
    for flags in ["-O0 -static", "-O2 -static", "-O2 -static-pie"] {
        let project = Project::new();
        project.sh(&format!(
            "gcc -g {flags} src/solver.c src/grid.c -o build/solver"
        ));
        for (bug, marks) in [("null", NULL), ("assert", ASSERT)] {
            project.crash(&format!("build/solver {bug}"));
            project.check(marks);
            let summary = project.sandbox.stdout(&["triage", "job.log"]);
            let quoted = summary.lines().find(|it| it.trim_start().starts_with('>'));
            assert!(
                quoted.is_some_and(|it| !it.contains("handler")),
                "{summary}"
            );
        }
    }
}

#[test]
fn address_sanitizer_has_already_stepped_back() {
    for flags in BUILDS {
        let project = Project::with_solver("gcc", &format!("{flags} -fsanitize=address"));
        project.sh(&format!(
            "g++ -g {flags} -fsanitize=address src/mesh.cpp -o build/mesh"
        ));
        for (program, marks, symbolize) in [
            ("solver overflow", OVERFLOW, 0),
            ("solver overflow", OVERFLOW, 1),
            ("solver null", NULL, 0),
            ("mesh null", CXX_NULL, 0),
        ] {
            project.crash(&format!(
                "ASAN_OPTIONS=symbolize={symbolize} build/{program}"
            ));
            project.check(marks);
        }
    }
}

#[test]
fn gfortran_names_no_binary_and_the_right_one_is_picked() {
    for flags in BUILDS {
        let project = Project::with_solver("gcc", flags);
        project.sh(&format!(
            "cd build; gfortran -g {flags} ../src/flow.F90 -o flow"
        ));
        project.crash("build/flow");
        project.check(FORTRAN);

        project.sh("cp build/flow ../unstripped; strip build/flow");
        project.crash("build/flow");
        assert!(!project.log().contains("flow.F90"));
        project.sh("mv ../unstripped build/flow");
        project.check(FORTRAN);
    }
}

#[test]
fn cxx_names_are_demangled() {
    let project = Project::new();
    project.sh("g++ -g -O2 src/mesh.cpp -o build/mesh");
    project.crash("build/mesh null");
    let report = project.check(CXX_NULL);
    let names = super::frames(&report)
        .into_iter()
        .map(|f| f["locations"].to_string());
    let names = names.collect::<String>();
    assert!(
        names.contains("mesh::Cells<double>::set(double)"),
        "{names}"
    );
    assert!(names.contains("mesh::Jacobi::step(char const*)"), "{names}");
}

/// The frames of a real crash, in the form in which Charm++ prints them.
#[test]
fn the_load_base_follows_from_function_names() {
    let project = Project::with_solver("gcc", "-O0 -fPIE -pie -rdynamic");
    project.crash("build/solver assert");
    let mut log = "[0] Stack Traceback:\n".to_owned();
    for (number, line) in project
        .log()
        .lines()
        .filter(|l| l.ends_with(']'))
        .enumerate()
    {
        let parts: Vec<_> = line.split(['(', '+', '[', ']']).collect();
        let module = parts[0].rsplit('/').next().unwrap();
        log += &format!("  [0:{number}] {module} {} {}\n", parts[3], parts[1]);
    }
    project.sandbox.write("job.log", log);
    let report = project.check(ASSERT);
    assert_eq!(frame_in(&report, "libgrid.so")["function"], "check_size");
}

/// The frames of a real crash, reduced to addresses, with the memory map that old glibc added.
#[test]
fn the_load_base_follows_from_a_memory_map() {
    let project = Project::with_solver("gcc", "-O2 -DWITH_MEMORY_MAP");
    project.crash("build/solver assert");
    let mut log =
        "*** Error in `solver': free(): invalid pointer: 0x0000000000dc9c60 ***\n".to_owned();
    for line in project.log().lines().skip(1) {
        log += line.rfind("[0x").map_or(line, |address| &line[address..]);
        log += "\n";
    }
    project.sandbox.write("job.log", log);
    project.check(ASSERT);
}
