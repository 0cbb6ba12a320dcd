mod tracing;

use std::process::{Child, Command};
use std::time::{Duration, Instant};

use crate::mpi::{mpi_tool, mpirun};
use crate::sandbox::Sandbox;

const PATIENCE: Duration = Duration::from_secs(120);

/// A script that ends in a job whose ranks each write `pid.RANK`, and then wait for ever.
struct HangingJob {
    sandbox: Sandbox,
    launcher: Child,
    pids: Vec<u32>,
}

impl HangingJob {
    fn start(sandbox: Sandbox, ranks: u32, build: &str, command: &str) -> Self {
        sandbox.write("loopback.c", include_str!("../../../programs/loopback.c"));
        sandbox.write("traceable.c", include_str!("../../../programs/traceable.c"));
        let script = format!(
            "set -e
             exec >job.log 2>&1 </dev/null
             gcc -shared -fPIC loopback.c traceable.c -o preload.so -ldl
             {build}
             LD_PRELOAD=\"$PWD/preload.so\" exec nice env {command}"
        );
        let mut shell = Command::new("sh");
        shell.args(["-c", &script]).current_dir(sandbox.workspace());
        let mut job = Self {
            launcher: shell.spawn().unwrap(),
            sandbox,
            pids: Vec::new(),
        };
        for rank in 0..ranks {
            let pid = wait_for(|| {
                let has_ended = job.launcher.try_wait().unwrap().is_some();
                assert!(!has_ended, "{}", job.read("job.log"));
                let text = job.read(&format!("pid.{rank}"));
                text.strip_suffix('\n')?.parse().ok()
            });
            job.pids.push(pid);
        }
        job
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.sandbox.workspace().join(name)).unwrap_or_default()
    }

    fn stacks(&self) -> Command {
        let mut command = self.sandbox.command();
        command.args(["stacks", &self.launcher.id().to_string()]);
        command
    }

    /// Takes stacks until their first line is as expected, since a rank may be on its way to its call.
    fn check(&self, options: &[&str], expected: &str) {
        let mut summary = String::new();
        for _ in 0..5 {
            let output = self.stacks().args(options).output().unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stderr), "");
            assert!(output.status.success());
            self.sandbox.write("stacks.txt", output.stdout);
            summary = (self.sandbox).stdout(&["triage", "--no-catalogue", "job.log", "stacks.txt"]);
            if summary.lines().next() == Some(expected) {
                return self.assert_runs();
            }
        }
        panic!("not {expected:?}:\n{summary}\n{}", self.read("stacks.txt"));
    }

    fn assert_runs(&self) {
        for &pid in &self.pids {
            assert!("RSD".contains(state(pid)), "pid {pid}: {}", state(pid));
        }
    }
}

impl Drop for HangingJob {
    fn drop(&mut self) {
        self.pids.iter().for_each(|&pid| signal(pid, libc::SIGKILL));
        signal(self.launcher.id(), libc::SIGTERM);
        self.launcher.wait().unwrap();
    }
}

fn signal(pid: u32, number: i32) {
    // SAFETY: `kill` touches no memory.
    unsafe { libc::kill(pid as i32, number) };
}

/// The letter that `ps` shows.
fn state(pid: u32) -> char {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    stat.rsplit_once(") ").unwrap().1.chars().next().unwrap()
}

fn wait_for<T>(mut found: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = found() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "waited in vain");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// The lines to expect are those that the source marks as `odd` and `others`.
fn deadlock(mpi: &str, launcher: &str, file: &str) -> (HangingJob, String) {
    let programs = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs");
    let source = std::fs::read_to_string(programs.join(file)).unwrap();
    let place = |mark: &str| {
        let is_marked = |line: &str| line.trim_end_matches(" */").ends_with(mark);
        format!("{file}:{}", source.lines().position(is_marked).unwrap() + 1)
    };
    let compile = |compiler| format!("{} -g {file} -o deadlock", mpi_tool(compiler, mpi));
    let (build, program, [barrier, sum]) = match file {
        "deadlock.c" => (
            compile("mpicc"),
            "./deadlock",
            ["MPI_Barrier", "MPI_Allreduce"],
        ),
        "deadlock.f90" => (
            compile("mpif90"),
            "./deadlock",
            ["MPI_Barrier", "MPI_Allreduce"],
        ),
        // mpi4py's wheel knows MPICH's library by another name than Debian's.
        _ => (
            format!(
                "ln -s \"$(gcc -print-file-name=libmpich.so.12)\" libmpi.so.12
                 export MPI4PY_MPIABI={mpi} LD_LIBRARY_PATH=\"$PWD:$LD_LIBRARY_PATH\""
            ),
            "python3 deadlock.py",
            ["barrier", "allreduce"],
        ),
    };
    let expected = format!(
        "Stuck: rank 2 is in {barrier} at {}, while ranks 0-1,3 are in {sum} at {}",
        place(" odd"),
        place(" others")
    );
    let sandbox = Sandbox::new();
    sandbox.write(file, &source);
    // Many jobs start each rank through a script, which has the same variables.
    let command = format!("{launcher} sh -c '{program}; exit'");
    (HangingJob::start(sandbox, 4, &build, &command), expected)
}

mod open_mpi {
    use super::*;
    use crate::sandbox::assert_has;

    fn start(file: &str) -> (HangingJob, String) {
        deadlock("openmpi", &mpirun(4, "--tag-output"), file)
    }

    #[test]
    fn c() {
        let (job, expected) = start("deadlock.c");
        job.check(&[], &expected);
        let summary = job.sandbox.stdout(&["triage", "job.log", "stacks.txt"]);
        assert_has(&summary, "rank 2: writing checkpoint");
        job.check(&["--with", "gdb"], &expected);
    }

    #[test]
    fn fortran() {
        let (job, expected) = start("deadlock.f90");
        job.check(&[], &expected);
    }

    #[test]
    fn python() {
        let (job, expected) = start("deadlock.py");
        job.check(&[], &expected);
    }
}

mod mpich {
    use super::*;

    fn check(file: &str) {
        let launcher = format!(
            "UCX_TLS=self,sm {} -launcher fork -hosts 127.0.0.1 -localhost 127.0.0.1 -n 4",
            mpi_tool("mpiexec", "mpich")
        );
        let (job, expected) = deadlock("mpich", &launcher, file);
        job.check(&[], &expected);
    }

    #[test]
    fn c() {
        check("deadlock.c");
    }

    #[test]
    fn fortran() {
        check("deadlock.f90");
    }

    #[test]
    fn python() {
        check("deadlock.py");
    }
}
