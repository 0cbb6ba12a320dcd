//! Whatever stands where the library was costs only the library's frames.

use std::process::Stdio;

use super::{NULL, Project, frame_in};
use crate::source::assert_noted;

const OUTSIDE_LIBRARY: &str = "advance simulate main";

fn crashed() -> Project {
    let project = Project::with_solver("gcc", "-O2");
    project.crash("build/solver null");
    project
}

#[track_caller]
fn assert_program_is_resolved(project: &Project, report: &serde_json::Value) {
    let found = project.path_through_source(report);
    assert!(found.ends_with(OUTSIDE_LIBRARY), "{found}");
}

#[test]
fn things_that_are_no_binary() {
    let project = crashed();
    project.sh("mv build/libgrid.so ..");
    for (command, words) in [
        ("mkfifo", "is not a regular file"),
        ("mkdir", "was not found"),
        ("ln -s /dev/zero", "is not a regular file"),
        ("ln -s libgrid.so", "cannot be read"),
        ("touch", "is not an ELF file"),
        ("echo 'INPUT(-lm)' >", "is not an ELF file"),
        ("head -c 5000 ../libgrid.so >", "is damaged"),
    ] {
        project.sh(&format!(
            "rm -rf build/libgrid.so; {command} build/libgrid.so"
        ));
        let report = project.report(&[]);
        assert_noted(frame_in(&report, "libgrid.so"), words);
        assert_program_is_resolved(&project, &report);
    }
}

#[test]
fn a_library_with_random_damage() {
    let project = crashed();
    let sound = std::fs::read(project.sandbox.workspace().join("build/libgrid.so")).unwrap();
    // The zeros between segments mean nothing.
    let targets: Vec<_> = (1..sound.len()).filter(|at| sound[*at - 1] != 0).collect();
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..40 {
        let mut damaged = sound.clone();
        for _ in 0..random.usize(1..20) {
            damaged[*random.choice(&targets).unwrap()] = random.u8(..);
        }
        project.sandbox.write("build/libgrid.so", damaged);
        assert_program_is_resolved(&project, &project.report(&[]));
    }
}

#[test]
fn a_compressed_section_that_claims_3_gb_takes_no_memory() {
    use object::{Object, ObjectSection};
    let project = Project::with_solver("gcc", "-O2 -gz");
    project.crash("build/solver null");
    let mut library = std::fs::read(project.sandbox.workspace().join("build/libgrid.so")).unwrap();
    let file = object::File::parse(&library[..]).unwrap();
    let (header, _) = (file.section_by_name(".debug_info").unwrap().file_range()).unwrap();
    library[header as usize + 8..][..8].copy_from_slice(&(3_u64 << 30).to_ne_bytes());
    project.sandbox.write("build/libgrid.so", library);
    let report = project.report(&[]);
    assert_noted(frame_in(&report, "libgrid.so"), "damaged");
    assert_program_is_resolved(&project, &report);

    let mut triage = project.sandbox.command();
    triage.args(["triage", "job.log"]).stdout(Stdio::null());
    let process = triage.spawn().unwrap().id() as libc::pid_t;
    // SAFETY: zeros are a valid `rusage`, and the process is our child.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        assert_eq!(libc::wait4(process, &mut 0, 0, &mut usage), process);
        usage
    };
    assert!(usage.ru_maxrss < 2 << 20, "{} KiB", usage.ru_maxrss);
}

#[test]
fn a_mount_that_hangs() {
    let project = crashed();
    project.sh(r#"mkdir hanging-mount; mv build/libgrid.so hanging-mount
                  sed -i "s|$PWD/build/libgrid|$PWD/hanging-mount/libgrid|" job.log"#);
    project.check(NULL);

    let mut triage = project.sandbox.command();
    triage
        .args(["triage", "--json", "job.log"])
        .env("LD_PRELOAD", project.library("hang"));
    let report = serde_json::from_slice(&triage.output().unwrap().stdout).unwrap();
    assert_noted(
        frame_in(&report, "libgrid.so"),
        "file system that does not answer",
    );
    assert_program_is_resolved(&project, &report);
}
