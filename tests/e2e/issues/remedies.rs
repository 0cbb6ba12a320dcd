//! Everyday failures, caused for real: each gets its advice, and following that makes it go.

use std::net::TcpListener;
use std::process::Command;

use super::issues_of;
use crate::mpi::mpirun;
use crate::sandbox::{Sandbox, assert_has};

/// Its argument says what it does.
const PROGRAM: &str = r#"
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
static void fill(int count) { char cells[count]; memset(cells, 1, count); }
int main(int count, char **words) {
    char what = words[1][0], path[999];
    for (int file = 0; what == 'f' && file < 100; file++)
        if (!fopen("job.c", "r")) err(1, "cannot open job.c");
    while (what == 'c' && clock() < CLOCKS_PER_SEC * 1.2) {}
    if (what == 's') fill(4 << 20);
    if (what == 'm' && !malloc(1 << 29)) err(1, "cannot hold the mesh");
    if (what == 'p') {
        struct sockaddr_in at = {AF_INET, htons(atoi(getenv("PORT"))), {htonl(INADDR_LOOPBACK)}};
        if (bind(socket(AF_INET, SOCK_STREAM, 0), (void *)&at, sizeof at)) err(1, "bind failed");
    }
    if (what == 'd') {
        sprintf(path, "%s/dump", getenv("TMPDIR"));
        FILE *file = fopen(path, "w");
        if (fputs("cells", file) < 0 || fclose(file)) err(1, "cannot write %s", path);
    }
    if (what == 't') {
        #pragma omp parallel
        fill(1);
    }
}
"#;

struct Job(Sandbox);

impl Job {
    fn built_by(script: &str) -> Self {
        let job = Self(Sandbox::new());
        job.0.write("job.c", PROGRAM);
        job.0
            .write("loopback.c", include_str!("../../programs/loopback.c"));
        assert!(job.run(script), "{}", job.log());
        job
    }

    fn with_mpi() -> Self {
        Self::built_by("gcc -shared -fPIC loopback.c -o loopback.so -ldl")
    }

    fn run(&self, script: &str) -> bool {
        let script = format!("exec >job.log 2>&1; set -e; ulimit -c 0; {script}; true");
        let mut shell = Command::new("bash");
        shell.args(["-c", &script]).env("LC_ALL", "C");
        shell
            .current_dir(self.0.workspace())
            .status()
            .unwrap()
            .success()
    }

    fn log(&self) -> String {
        std::fs::read_to_string(self.0.workspace().join("job.log")).unwrap()
    }

    /// `script` fails and gets `advice`. It succeeds with `remedy` in place of its `@`.
    #[track_caller]
    fn check(&self, script: &str, advice: &str, remedy: &str) {
        assert!(!self.run(&script.replace('@', "")), "{script}");
        let issues = issues_of(&self.0.triage(&["job.log"]));
        let fix = issues.first().and_then(|it| it["fix"]["text"].as_str());
        assert_has(fix.unwrap_or(&self.log()), advice);
        assert!(self.run(&script.replace('@', remedy)), "{}", self.log());
        assert!(issues_of(&self.0.triage(&["job.log"])).is_empty());
    }
}

#[test]
fn limits() {
    let job = Job::built_by("gcc -fopenmp job.c -o job");
    let files = "ulimit -n $(ulimit -Hn)";
    job.check("ulimit -Sn 20; @ ./job files", files, &format!("{files};"));
    job.check(
        "ulimit -St 1; @ ./job cycles",
        "ulimit -t",
        "ulimit -t hard;",
    );
    job.check(
        "ulimit -Ss 1024; @ ./job stack",
        "ulimit -s unlimited",
        "ulimit -s hard;",
    );
    job.check(
        "ulimit -Sv 200000; @ ./job memory",
        "ulimit -v",
        "ulimit -v hard;",
    );
    job.check(
        "ulimit -Sv 200000; export OMP_STACKSIZE=64M; OMP_NUM_THREADS=8 @ ./job threads",
        "OMP_NUM_THREADS=1",
        "OMP_NUM_THREADS=1",
    );
}

#[test]
fn a_port_in_use_and_a_full_disk() {
    let job = Job::built_by("gcc job.c -o job; mkdir full scratch; ln -s /dev/full full/dump");
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    job.check(
        &format!("PORT={port} @ ./job port"),
        "another port",
        "PORT=0",
    );
    job.check("TMPDIR=full @ ./job disk", "point TMPDIR", "TMPDIR=scratch");
}

#[test]
fn libraries() {
    let job = Job::built_by(
        "mkdir new old
         echo 'void refine(void) {}' | gcc -shared -fPIC -xc - -o new/libgrid.so
         echo 'void coarsen(void) {}' | gcc -shared -fPIC -xc - -o old/libgrid.so
         echo 'void refine(void); int main(void) { refine(); }' | gcc -xc - -Lnew -lgrid -o job",
    );
    let remedy = "LD_LIBRARY_PATH=new";
    job.check(
        "@ ./job",
        "add the library's folder to LD_LIBRARY_PATH",
        remedy,
    );
    job.check("LD_LIBRARY_PATH=old @ ./job", "See which is loaded", remedy);
}

#[test]
fn scripts() {
    let job = Job::built_by(
        r"mkdir bin; printf '#!/bin/bash\ntrue\n' | tee bin/solve > plain.sh
          printf '#!/bin/bash\r\ntrue\r\n' > dos.sh; chmod +x bin/solve dos.sh",
    );
    job.check("@solve", "the program's full path", "$PWD/bin/");
    job.check("@ ./plain.sh", "chmod +x", "chmod +x plain.sh;");
    job.check("@ ./dos.sh", "dos2unix", r"sed -i 's/\r$//' dos.sh;");
}

#[test]
fn fortran_input() {
    let job = Job::built_by(
        "echo \"namelist /run/ n; open(9, file='in.nml', status='old'); read(9, run); end\" > job.f90
         gfortran job.f90 -o job; mkdir case; echo '&run n=1 /' > case/in.nml",
    );
    job.check("job=$PWD/job; @ $job", "cd to the right", "cd case;");
    let script = "echo '&run n=1 old=2 /' > in.nml; @ ./job";
    job.check(script, "remove that entry", "sed -i s/old=2// in.nml;");
    job.check(
        "echo '&run n=1' > in.nml; @ ./job",
        "closing /",
        "echo / >> in.nml;",
    );
    let job = Job::built_by("echo 'read *, n; end' > job.f90; gfortran job.f90 -o job");
    job.check(
        "n=many; @ echo $n | ./job",
        "in place of a number",
        "n=12345;",
    );
}

#[test]
fn open_mpi() {
    let job = Job::with_mpi();
    let launch = |rest: &str| format!("LD_PRELOAD=$PWD/loopback.so {}", mpirun(2, rest));
    let slots = launch("--host localhost:1 true").replace("--oversubscribe", "@");
    job.check(&slots, "pass --oversubscribe", "--oversubscribe");
    assert!(job.run("mkdir bin; ln -s /bin/true bin/solver"));
    job.check(&launch("@solver"), "absolute path", "$PWD/bin/");
    if job.run("[ $(id -u) = 0 ]") {
        let as_root = launch("@ true").replace("OMPI_ALLOW_RUN_AS_ROOT=1", "");
        job.check(&as_root, "pass --allow-run-as-root", "--allow-run-as-root");
    }
}
