//! Runs the programs in `tests/programs/printing`, which say where each of their lines comes from.
//! Each module needs the tools that its name says.

use std::path::Path;
use std::process::Command;

use super::super::client::*;
use super::places;

/// Runs a script in a workspace with all the programs, and gives its output.
fn run(client: &Client, script: &str) -> String {
    let programs = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs");
    let output = Command::new("bash")
        .args(["-ec", &format!("cp \"$PROGRAMS\"/printing/* .; {script}")])
        .env("PROGRAMS", programs)
        .current_dir(client.sandbox.workspace())
        .output()
        .unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{script}\n{complaint}");
    String::from_utf8(output.stdout).unwrap()
}

/// Each line that is no mark, with the place that the last mark after the same label names.
fn marked(output: &str) -> Vec<(&str, String)> {
    let (mut marks, mut lines) = (Vec::new(), Vec::new());
    for line in output.lines() {
        if let Some((label, mark)) = line.split_once("@ ") {
            let (file, number) = mark.split_once(' ').unwrap();
            let name = file.rsplit('/').next().unwrap();
            marks.push((label, format!("{name}:{}", number.trim())));
        } else {
            let mark = marks.iter().rfind(|(label, _)| line.starts_with(label));
            lines.push((line, mark.unwrap().1.clone()));
        }
    }
    lines
}

#[track_caller]
fn check_lines(client: &mut Client, lines: &[(&str, String)], prefix: &str) {
    let text: String = lines
        .iter()
        .map(|it| format!("{prefix}{}\n", it.0))
        .collect();
    let log = client.open("job.log", &text);
    for (index, (line, expected)) in lines.iter().enumerate() {
        let found = client.request("textDocument/definition", at(&log, index));
        assert_eq!(places(client, &found), *expected, "{prefix}{line}");
    }
    client.close(&log);
}

#[track_caller]
fn check(script: &str, count: usize) {
    let mut client = Client::bare();
    let output = run(&client, script);
    let lines = marked(&output);
    assert_eq!(lines.len(), count, "{output}");
    for prefix in ["", "12: ", "[Tue Mar  5 12:00:01 2024] [rank3]: "] {
        check_lines(&mut client, &lines, prefix);
    }
}

#[test]
fn c() {
    check("gcc report.c -o report; ./report", 10);
}

#[test]
fn rust() {
    check("rustc report.rs; ./report", 3);
}

#[test]
fn shell() {
    check("bash report.sh", 5);
}

mod compilers {
    use super::check;

    #[test]
    fn cpp_also_in_the_files_of_cuda_and_hip() {
        for name in ["report.cxx", "report.cu", "report.hip"] {
            check(
                &format!("mv report.cpp {name}; g++ -x c++ {name} -o report; ./report"),
                5,
            );
        }
    }

    #[test]
    fn free_form_fortran() {
        check(
            "gfortran -ffree-line-length-none free.F90 -o report; ./report",
            9,
        );
    }

    #[test]
    fn fixed_form_fortran() {
        check(
            "gfortran -std=legacy -ffixed-line-length-none fixed.F -o report; ./report",
            4,
        );
    }
}

mod python {
    #[test]
    fn python() {
        super::check("python3 report.py", 7);
    }
}

mod go {
    #[test]
    fn go() {
        super::check("CGO_ENABLED=0 go run report.go", 3);
    }
}

#[cfg(target_os = "linux")]
mod open_mpi {
    use super::*;

    #[test]
    fn ranks_that_print_at_once() {
        let mut client = Client::bare();
        let mpirun = crate::mpi::mpirun(3, "--tag-output");
        let output = run(
            &client,
            &format!(
                "gcc report.c -o report
                 gcc -shared -fPIC \"$PROGRAMS/loopback.c\" -o ../loopback.so -ldl
                 LD_PRELOAD=$PWD/../loopback.so {mpirun} sh -c './report >out.$$; cat out.$$' </dev/null"
            ),
        );
        let lines = marked(&output);
        assert_eq!(lines.len(), 30, "{output}");
        check_lines(&mut client, &lines, "");
    }
}
