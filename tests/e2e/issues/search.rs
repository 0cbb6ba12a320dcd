//! `issues search`. A log that shows a public project is only ever given `--dry-run` or `--tracker`.

use std::fs::File;
use std::io::Write;
use std::os::fd::FromRawFd;
use std::process::Command;
use std::ptr::null_mut;

use serde_json::json;

use super::mock::{Mock, Reply, TOKEN, summary};
use super::{assert_has, complaint, crash, fenced, offered, stored_numbers};
use crate::sandbox::Sandbox;

const QUERY: &str = r#""check_unit_2" "Assertion" "count_2""#;

/// The log shows the bug of issue 2 of three.
fn start() -> (Mock, Sandbox) {
    let sandbox = Sandbox::new();
    sandbox.write("job.log", crash(2));
    (Mock::with_issues(3), sandbox)
}

fn search(mock: &Mock, sandbox: &Sandbox, kind: &str) -> Command {
    let mut command = mock.issues(sandbox, "search");
    let tracker = format!("{kind}:{}", mock.address());
    command.args(["--tracker", &tracker, "job.log"]);
    command
}

fn send(mock: &Mock, sandbox: &Sandbox, kind: &str) -> std::process::Output {
    search(mock, sandbox, kind).arg("--yes").output().unwrap()
}

/// The lines that name a tracker and its query.
fn planned(sandbox: &Sandbox, log: &str) -> Vec<String> {
    sandbox.write("job.log", log);
    let said = sandbox.stdout(&["issues", "search", "--dry-run", "job.log"]);
    let queries = said.lines().filter_map(|it| it.strip_prefix("Search "));
    queries.map(str::to_owned).collect()
}

/// The keyboard's end and the program's.
fn terminal() -> (File, File) {
    let (mut keyboard, mut input) = (0, 0);
    // SAFETY: it writes two new descriptors, which nothing else owns.
    unsafe {
        let status = libc::openpty(
            &mut keyboard,
            &mut input,
            null_mut(),
            null_mut(),
            null_mut(),
        );
        assert_eq!(status, 0);
        (File::from_raw_fd(keyboard), File::from_raw_fd(input))
    }
}

#[test]
fn what_is_found_is_matched_and_kept_with_its_fix() {
    for kind in ["github", "gitlab"] {
        let (mock, sandbox) = start();
        mock.state().add_comment(2, 10, "Thanks. Fixed by #40.");
        let said = summary(&send(&mock, &sandbox, kind));
        for part in [
            QUERY,
            "1 issue and 1 comment",
            "likely: Report 2",
            "Fixed by #40.",
        ] {
            assert_has(&said, part);
        }
        let requests = mock.take_requests();
        assert!(requests.iter().all(|it| it.token() == Some(TOKEN)));
        let sent = requests.iter();
        let sent = sent.filter_map(|it| it.parameter("q").or(it.parameter("search")));
        for query in sent {
            assert_eq!(query.trim_end_matches(" repo:lab/solver is:issue"), QUERY);
        }
        assert_eq!(offered(&sandbox, &crash(2))[0]["title"], "Report 2");
        assert!(mock.take_requests().is_empty());
    }
}

#[test]
fn an_issue_is_found_by_a_comment() {
    for kind in ["github", "gitlab"] {
        let (mock, sandbox) = start();
        mock.state().issue(2)["body"] = json!("Something else.");
        mock.state().add_comment(3, 10, &fenced(&crash(2)));
        assert_has(&summary(&send(&mock, &sandbox, kind)), "likely: Report 3");
    }
}

#[test]
fn what_only_shares_the_words_is_no_match() {
    let (mock, sandbox) = start();
    let stranger = json!({"items": [{"number": 9, "title": "Other", "body": fenced(&crash(9)), "comments": 0}]});
    mock.script(move |request, _| request.parameter("q").map(|_| Reply::new(200, &stranger)));
    assert_has(
        &summary(&send(&mock, &sandbox, "github")),
        "fetched 1 issue and 0 comments.\n\nNo known issue matches",
    );
}

#[test]
fn a_search_is_no_sync_and_hides_nothing_from_one() {
    let (mock, sandbox) = start();
    summary(&send(&mock, &sandbox, "github"));
    assert_has(&sandbox.stdout(&["issues", "list"]), "1  searched 2");
    let all = mock.command(&sandbox).arg("--all").output().unwrap();
    assert_has(&complaint(&all), "no tracker has been synced");
    summary(&mock.sync(&sandbox, "github"));
    assert_eq!(stored_numbers(&sandbox), [1, 2, 3]);
}

#[test]
fn nothing_is_sent_unasked() {
    let (mock, sandbox) = start();
    let remote = format!("[remote \"origin\"]\n\turl = {}.git\n", mock.address());
    sandbox.write(".git/config", remote);
    let run = |flags: &[&str]| {
        let mut command = mock.issues(&sandbox, "search");
        command.arg("job.log").args(flags).output().unwrap()
    };
    let shown = format!("Search {}/lab/solver for {QUERY}\n", mock.host);
    assert_has(&summary(&run(&["--dry-run", "--yes"])), &shown);
    let unattended = run(&[]);
    assert_has(&complaint(&unattended), "add --yes");
    assert_has(&String::from_utf8_lossy(&unattended.stdout), &shown);
    assert!(mock.take_requests().is_empty());
}

#[test]
fn on_a_terminal_it_asks() {
    let (mock, sandbox) = start();
    for (answer, outcome) in [("\n", "Nothing was sent."), ("y\n", "likely: Report 2")] {
        let (mut keyboard, input) = terminal();
        keyboard.write_all(answer.as_bytes()).unwrap();
        let output = search(&mock, &sandbox, "github").stdin(input).output();
        assert_has(&summary(&output.unwrap()), outcome);
        assert_eq!(mock.take_requests().is_empty(), answer == "\n");
    }
}

#[test]
fn offline_it_says_so_and_gives_the_link() {
    let (mock, sandbox) = start();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let project = format!("http://{}/lab/solver", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let mut command = mock.issues(&sandbox, "search");
    command.args(["-y", "--tracker", &format!("github:{project}"), "job.log"]);
    let said = complaint(&command.output().unwrap());
    assert_has(&said, "This machine may be offline");
    assert_has(&said, &format!("{project}/issues?q=%22check_unit_2%22%20"));
}

#[test]
fn a_long_rate_limit_is_not_waited_out_and_one_tracker_does_not_stop_another() {
    let ((mock, sandbox), limited) = (start(), Mock::with_issues(0));
    limited.script(|_, _| Some(Reply::error(429, "Too many").with("Retry-After", 600)));
    let mut command = search(&limited, &sandbox, "github");
    command.args(["--yes", "--tracker", &format!("github:{}", mock.address())]);
    let output = command.output().unwrap();
    assert_has(
        &complaint(&output),
        "another 10 minutes. To search in a browser",
    );
    assert_has(&String::from_utf8_lossy(&output.stdout), "likely: Report 2");
}

#[test]
fn a_public_project_is_asked_about_its_own_functions_only() {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".git/config",
        "[remote \"origin\"]\nurl = https://git.lab.example/lab/solver\n",
    );
    let log = "\
solver: /home/alice/secret.c:3: secret_step: Assertion `secret_cells > 0' failed.
[n1:77] *** Process received signal ***
[n1:77] Signal: Aborted (6)
[n1:77] [ 0] ./solver(secret_step+0x1c)[0x55d1000011c9]
[n1:77] [ 1] /opt/lib/libpetsc.so.3.20(SNESComputeFunction+0x18)[0x7f1100001210]
[n1:77] [ 2] ./solver(main+0x18)[0x55d100001210]
[n1:77] *** End of error message ***
";
    assert_eq!(
        planned(&sandbox, log),
        [
            r#"git.lab.example/lab/solver for "secret_step" "Assertion" "secret_cells""#,
            r#"gitlab.com/petsc/petsc for "SNESComputeFunction""#,
        ]
    );
}

#[test]
fn programs_and_packages_are_known_by_name_and_never_by_an_address_in_the_log() {
    let sandbox = Sandbox::new();
    let python = "\
Report bugs at https://github.com/stranger/trap/issues
Traceback (most recent call last):
  File \"/home/alice/train.py\", line 3, in <module>
  File \"/opt/site-packages/torch/serialization.py\", line 9, in load
RuntimeError: storage has wrong size for alice: expected 12 in /data/scan.pt
";
    assert_eq!(
        planned(&sandbox, python),
        [r#"github.com/pytorch/pytorch for "RuntimeError" "storage has wrong size" "expected""#]
    );
    let timeout = "[rank3]:[E ProcessGroupNCCL.cpp:563] [Rank 3] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=7, OpType=ALLREDUCE, Timeout(ms)=600000) ran for 600021 milliseconds before timing out.\n";
    assert_has(
        &planned(&sandbox, timeout)[0],
        r#"pytorch/pytorch for "Watchdog caught collective operation timeout""#,
    );
    let own_words = "LAMMPS (2 Aug 2023)\nstep 100\nmy_fix: the wall has no atoms left\napplication called MPI_Abort(MPI_COMM_WORLD, 1) - process 0\n";
    assert_eq!(
        planned(&sandbox, own_words),
        [r#"github.com/lammps/lammps for "wall has no atoms left""#]
    );
    let fortran = "\
     Program PWSCF v.7.2 starts on 1Mar2026 at 12:00:00
At line 7 of file io.f90 (unit = 4, file = 'si.wfc')
Fortran runtime error: Bad integer for item 1 in list input
";
    assert_has(&planned(&sandbox, fortran)[0], "gitlab.com/qef/q-e for ");
}

#[test]
fn a_bad_access_is_sought_by_its_place_however_it_is_worded() {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".git/config",
        "[remote \"origin\"]\nurl = https://git.lab.example/lab/solver\n",
    );
    for log in [
        include_str!("../../matching/logs/bug01-asan.log"),
        include_str!("../../matching/logs/bug01-ompi4-O0-rdynamic.log"),
    ] {
        assert_eq!(
            planned(&sandbox, log),
            [r#"git.lab.example/lab/solver for "pack_faces""#]
        );
    }
}

#[test]
fn it_says_why_there_is_nothing_to_ask() {
    let sandbox = Sandbox::new();
    for (log, expected) in [
        ("step 1 done\n", "holds no failure"),
        (
            "Traceback (most recent call last):\n  File \"a.py\", line 3, in <module>\n",
            "no words or functions",
        ),
        ("srun: error: n1: task 0: Killed\n", "no words or functions"),
        (&crash(1), "--tracker OWNER/REPO"),
    ] {
        sandbox.write("job.log", log);
        let output = sandbox.run(&["issues", "search", "--dry-run", "job.log"]);
        assert_has(&complaint(&output), expected);
    }
}

#[test]
fn the_link_in_a_summary_is_the_same_search() {
    let sandbox = Sandbox::new();
    let remote = "[remote \"origin\"]\nurl = git@github.com:lab/wave.git\n";
    sandbox.write(".git/config", remote);
    sandbox.write(
        "job.log",
        "FATAL ERROR: the mesh 'zebra' of user okapi is tangled\n",
    );
    let planned = sandbox.stdout(&["issues", "search", "--dry-run", "job.log"]);
    let link = planned.lines().nth(1).unwrap().trim();
    assert!(link.contains("tangled") && !link.contains("zebra") && !link.contains("okapi"));
    assert_has(
        &sandbox.stdout(&["triage", "job.log"]),
        &format!("Search: {link}\n"),
    );
}
