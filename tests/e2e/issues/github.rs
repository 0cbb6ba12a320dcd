//! `issues sync` against GitHub's API.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::mock::{Mock, Reply, TOKEN, summary, time};
use super::{assert_has, complaint, crash, fenced, offered, stored, stored_numbers};
use crate::sandbox::Sandbox;

fn start(issues: u64) -> (Mock, Sandbox) {
    (Mock::with_issues(issues), Sandbox::new())
}

fn up_to(last: u64) -> Vec<u64> {
    (1..=last).collect()
}

#[test]
fn a_synced_comment_is_matched_and_linked_with_the_fix() {
    let (mock, sandbox) = start(3);
    mock.state().add_comment(2, 10, &fenced(&crash(500)));
    mock.state().add_comment(2, 11, "Thanks. Fixed by #40.");
    mock.state().issue(2)["state"] = json!("closed");
    assert_has(
        &summary(&mock.sync(&sandbox, "github")),
        "fetched 3 issues and 2 comments.",
    );
    mock.take_requests();

    let issue = &offered(&sandbox, &crash(500))[0];
    assert_eq!(issue["url"], format!("{}/issues/2", mock.address()));
    assert_eq!(
        (&issue["confidence"], &issue["state"]),
        (&json!("likely"), &json!("closed"))
    );
    assert_has(&issue.to_string(), "/issues/2#issuecomment-70010");
    assert_has(&issue.to_string(), "Fixed by #40.");
    assert!(mock.take_requests().is_empty(), "triage used the network");
}

#[test]
fn a_page_of_pull_requests_and_null_or_unknown_fields_do_not_end_it() {
    let (mock, sandbox) = start(203);
    for number in 1..=200 {
        mock.state().issue(number)["pull_request"] = json!({"url": "x"});
    }
    mock.state().add_comment(7, 300, "On a pull request.");
    mock.state()
        .add_comment(201, 301, "")
        .as_object_mut()
        .unwrap()
        .remove("body");
    let odd = json!({"body": null, "user": null, "state_reason": "eaten", "labels": ["a", {"name": "b"}]});
    mock.state()
        .issue(202)
        .as_object_mut()
        .unwrap()
        .extend(odd.as_object().unwrap().clone());
    summary(&mock.sync(&sandbox, "github"));
    assert_eq!(stored_numbers(&sandbox), [201, 202, 203]);
}

#[test]
fn a_second_run_fetches_only_what_changed() {
    let (mock, sandbox) = start(250);
    mock.state().add_comment(1, 1, "Old words.");
    mock.state().add_comment(2, 2, "Later words.");
    summary(&mock.sync(&sandbox, "github"));
    mock.take_requests();
    assert_has(
        &summary(&mock.sync(&sandbox, "github")),
        "fetched 0 issues and 0 comments",
    );
    let requests = mock.take_requests();
    assert_eq!(
        requests
            .iter()
            .filter(|request| request.headers.contains_key("if-none-match"))
            .count(),
        2
    );
    assert_eq!(requests.len(), 3, "the project, and a 304 for each list");

    mock.state().issue(5)["state"] = json!("closed");
    mock.state().issue(5)["updated_at"] = json!(time(400));
    mock.state().comments[0]["body"] = json!(fenced(&crash(900)));
    mock.state().comments[0]["updated_at"] = json!(time(3));
    assert_has(
        &summary(&mock.sync(&sandbox, "github")),
        "fetched 2 issues and 2 comments",
    );
    assert_eq!(offered(&sandbox, &crash(5))[0]["state"], "closed");
    assert_eq!(offered(&sandbox, &crash(900))[0]["title"], "Report 1");
    assert_eq!(stored_numbers(&sandbox), up_to(250));
}

#[test]
fn an_edit_during_the_run_hides_no_neighbour() {
    let (mock, sandbox) = start(250);
    mock.script(|request, state| {
        if request.walks("issues") && request.parameter("since").is_some() {
            state.issue(3)["updated_at"] = json!(time(999));
        }
        None
    });
    summary(&mock.sync(&sandbox, "github"));
    assert_eq!(stored_numbers(&sandbox), up_to(250));
}

#[test]
fn follows_the_cursor_through_pages_of_one_timestamp() {
    let (mock, sandbox) = start(350);
    for number in 1..=320 {
        mock.state().issue(number)["updated_at"] = json!(time(1));
    }
    summary(&mock.sync(&sandbox, "github"));
    assert_eq!(stored_numbers(&sandbox), up_to(350));
    let requests = mock.take_requests();
    assert!(
        requests
            .iter()
            .any(|request| request.url.path().contains("/repositories/77/"))
    );
    assert!(
        requests
            .iter()
            .all(|request| request.parameter("page").is_none())
    );
}

#[test]
fn starts_again_later_when_a_page_is_too_deep() {
    let (mock, sandbox) = start(450);
    mock.state().deepest = Some(0);
    for number in 1..=100 {
        mock.state().issue(number)["updated_at"] = json!(time(1));
    }
    summary(&mock.sync(&sandbox, "github"));
    assert_eq!(stored_numbers(&sandbox), up_to(450));
    assert!(
        mock.take_requests()
            .iter()
            .any(|request| request.parameter("after").is_some())
    );
}

#[test]
fn waits_out_each_kind_of_rate_limit() {
    let (mock, sandbox) = start(2);
    let soon = jiff::Timestamp::now().as_second() + 1;
    let mut limits = vec![
        Reply::error(429, "Too many requests").with("Retry-After", 1),
        Reply::error(403, "You have exceeded a secondary rate limit").with("Retry-After", 1),
        Reply::error(403, "API rate limit exceeded")
            .with("x-ratelimit-remaining", 0)
            .with("x-ratelimit-reset", soon),
    ];
    let mut refused: Option<Instant> = None;
    mock.script(move |_, _| {
        if refused
            .take()
            .is_some_and(|time| time.elapsed() < Duration::from_secs(1))
        {
            return Some(Reply::error(403, "Banned for not waiting"));
        }
        limits.pop().inspect(|_| refused = Some(Instant::now()))
    });
    let output = mock.sync(&sandbox, "github");
    assert_has(&summary(&output), "fetched 2 issues");
    assert_has(
        &String::from_utf8_lossy(&output.stderr),
        "rate limited, waiting 1 s",
    );
}

#[test]
fn killed_during_a_secondary_limit_it_keeps_its_pages_and_resumes() {
    let (mock, sandbox) = start(250);
    mock.script(|request, _| {
        let is_limited = request
            .parameter("since")
            .is_some_and(|since| since > time(150));
        is_limited.then(|| Reply::error(403, "You have exceeded a secondary rate limit"))
    });
    let mut sync = mock
        .command(&sandbox)
        .arg(format!("github:{}", mock.address()))
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let said = BufReader::new(sync.stderr.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    sync.kill().unwrap();
    sync.wait().unwrap();
    assert_has(&said, "rate limited, waiting 60 s");
    assert_eq!(stored_numbers(&sandbox), up_to(195));
    assert_eq!(offered(&sandbox, &crash(150))[0]["title"], "Report 150");

    mock.script(|_, _| None);
    assert_has(
        &summary(&mock.sync(&sandbox, "github")),
        "fetched 60 issues",
    );
    assert_eq!(stored_numbers(&sandbox), up_to(250));
}

#[test]
fn refusals_are_named_and_not_retried() {
    let exhausted = Reply::error(403, "API rate limit exceeded").with("x-ratelimit-remaining", 0);
    for (reply, expected) in [
        (
            Reply::error(403, "Resource not accessible\u{1b}[2J"),
            "access was denied (HTTP 403: Resource not accessible [2J)",
        ),
        (Reply::error(401, "Bad credentials"), "refused the token"),
        (
            Reply::error(404, "Not Found"),
            "no such project, or it is private",
        ),
        (
            Reply::error(410, "Issues are disabled"),
            "gone (HTTP 410: Issues are disabled)",
        ),
        (
            Reply::new(200, &json!("a login page")),
            "did not answer as a tracker does",
        ),
        (
            exhausted
                .with("Date", "Tue, 14 Nov 2023 22:13:20 GMT")
                .with("x-ratelimit-reset", 1_700_003_570),
            "rate limit lasts another 60 minutes",
        ),
    ] {
        let (mock, sandbox) = start(1);
        let mut reply = Some(reply);
        mock.script(move |request, _| reply.take_if(|_| request.url.path().ends_with("issues")));
        assert_has(&complaint(&mock.sync(&sandbox, "github")), expected);
        assert_eq!(mock.take_requests().len(), 2);
        assert!(!sandbox.stdout(&["issues", "list"]).contains("lab/solver"));
    }
}

#[test]
fn a_server_error_midway_keeps_the_pages_before_it() {
    let (mock, sandbox) = start(250);
    mock.script(|request, _| {
        request
            .parameter("since")
            .map(|_| Reply::error(502, "Bad Gateway"))
    });
    let said = complaint(&mock.sync(&sandbox, "github"));
    assert_has(
        &said,
        "HTTP 502: Bad Gateway. What was fetched is kept (100 issues and 0 comments)",
    );
    assert_eq!(stored_numbers(&sandbox), up_to(100));

    // A tracker that has no time for a full page manages a small one.
    mock.script(|request, _| {
        (request.parameter("per_page")? == "100").then(|| Reply::error(504, "Timeout"))
    });
    assert_has(
        &summary(&mock.sync(&sandbox, "github")),
        "fetched 155 issues",
    );
    assert_eq!(stored_numbers(&sandbox), up_to(250));
}

#[test]
fn a_rename_keeps_the_token_and_makes_no_second_copy() {
    let (mock, sandbox) = start(2);
    summary(&mock.sync(&sandbox, "github"));
    mock.state().project = "lab/renamed".to_owned();
    mock.state().issue(1)["updated_at"] = json!(time(9));
    mock.script(|request, _| {
        let moved = request
            .url
            .as_str()
            .replace("repos/lab/solver", "repositories/77");
        (moved != request.url.as_str())
            .then(|| Reply::error(301, "Moved Permanently").with("Location", moved))
    });
    assert_has(
        &summary(&mock.sync(&sandbox, "github")),
        "lab/renamed: fetched",
    );
    assert_eq!(stored_numbers(&sandbox), [1, 2]);
    assert!(
        mock.take_requests()
            .iter()
            .all(|request| request.token() == Some(TOKEN))
    );

    summary(&mock.command(&sandbox).arg("--all").output().unwrap());
    assert!(
        mock.take_requests()
            .iter()
            .all(|request| request.url.path().contains("lab/renamed"))
    );
}

#[test]
fn neither_a_redirect_nor_a_link_takes_the_token_to_another_origin() {
    for kind in ["github", "gitlab"] {
        let ((mock, sandbox), other) = (start(0), Mock::with_issues(2));
        let (from, to) = (mock.host.clone(), other.host.clone());
        mock.script(move |request, _| {
            let elsewhere = request.url.as_str().replace(&from, &to);
            Some(match request.walks("issues") {
                true => {
                    Reply::new(200, &json!([])).with("Link", format!("<{elsewhere}>; rel=\"next\""))
                }
                false => Reply::error(301, "Moved Permanently").with("Location", elsewhere),
            })
        });
        summary(&mock.sync(&sandbox, kind));
        assert_eq!(stored_numbers(&sandbox), [1, 2]);
        assert!(
            mock.take_requests()
                .iter()
                .all(|request| request.token() == Some(TOKEN))
        );
        assert!(
            other
                .take_requests()
                .iter()
                .all(|request| request.token().is_none())
        );
    }
}

#[test]
fn deleted_comments_and_issues_go() {
    let (mock, sandbox) = start(4);
    for issue in [1, 2] {
        mock.state().add_comment(issue, issue, "Spam.");
    }
    summary(&mock.sync(&sandbox, "github"));
    mock.state().comments.clear();
    for issue in [1, 2] {
        mock.state().issue(issue)["updated_at"] = json!(time(10));
    }
    mock.state().issues.retain(|issue| issue["number"] != 3);
    mock.script(|request, _| {
        request
            .url
            .path()
            .ends_with("/2/comments")
            .then(|| Reply::error(410, "This issue was deleted"))
    });
    summary(&mock.sync(&sandbox, "github"));
    assert_eq!(stored_numbers(&sandbox), [1, 3, 4]);
    assert_eq!(stored(&sandbox)[0]["comments"], json!([]));

    mock.state().issues.retain(|issue| issue["number"] != 2);
    summary(
        &mock
            .command(&sandbox)
            .args(["--full", "--all"])
            .output()
            .unwrap(),
    );
    assert_eq!(stored_numbers(&sandbox), [1, 4]);
    assert_eq!(offered(&sandbox, &crash(3)), Vec::<Value>::new());
}

#[test]
fn the_git_remote_is_the_default_and_gets_no_token_of_another_host() {
    let (mock, sandbox) = start(1);
    assert_has(
        &complaint(&mock.command(&sandbox).output().unwrap()),
        "no git remote",
    );
    let remote = mock.address().replace("//", "//user:password@");
    sandbox.write(
        ".git/config",
        format!("[core]\n\tbare = false\n[remote \"origin\"]\n\turl = {remote}.git\n"),
    );
    let mut command = mock.command(&sandbox);
    command
        .env_remove("GH_HOST")
        .env_remove("GITLAB_HOST")
        .env("GH_TOKEN", TOKEN);
    assert_has(&summary(&command.output().unwrap()), "fetched 1 issue");
    assert!(
        mock.take_requests()
            .iter()
            .all(|request| !request.headers.contains_key("authorization")
                && request.token().is_none())
    );
}

#[test]
fn the_token_of_gh_is_used_and_is_neither_stored_nor_printed() {
    let (mock, sandbox) = start(1);
    let script = format!(
        "#!/bin/sh\n[ \"$*\" = 'auth token --hostname {}' ] && echo \"${{GH_ENTERPRISE_TOKEN:-from-gh}}\"\n",
        mock.host
    );
    let gh = sandbox.write("bin/gh", script);
    std::fs::set_permissions(gh, std::fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = mock.command(&sandbox);
    command
        .env_remove("GH_HOST")
        .env("RANKLENS_LOG", "trace")
        .arg(format!("github:{}", mock.address()));
    let output = command.output().unwrap();
    summary(&output);
    assert!(
        mock.take_requests()
            .iter()
            .all(|request| request.token() == Some("from-gh"))
    );

    let files = super::store::files(&sandbox)
        .into_iter()
        .map(|file| std::fs::read(file).unwrap());
    for bytes in files.chain([output.stdout, output.stderr]) {
        assert!(!String::from_utf8_lossy(&bytes).contains("from-gh"));
    }
}

#[test]
fn two_syncs_at_once_lose_nothing() {
    let (mock, sandbox) = start(600);
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| summary(&mock.sync(&sandbox, "github")));
        }
    });
    assert_eq!(stored_numbers(&sandbox), up_to(600));
}

#[test]
fn a_kill_at_any_moment_loses_nothing() {
    let (mock, sandbox) = start(600);
    let mut before = 0;
    for delay in (0..150).step_by(10) {
        mock.take_requests();
        let mut sync = mock
            .command(&sandbox)
            .arg(format!("github:{}", mock.address()))
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        // On a slow machine, every kill would otherwise come before the first write.
        let mut requests = 0;
        while requests < 3 && sync.try_wait().unwrap().is_none() {
            requests += mock.take_requests().len();
            std::thread::sleep(Duration::from_millis(1));
        }
        std::thread::sleep(Duration::from_millis(delay));
        sync.kill().unwrap();
        sync.wait().unwrap();
        let now = stored(&sandbox).len();
        assert!(now >= before, "{before} issues became {now}");
        before = now;
    }
    summary(&mock.sync(&sandbox, "github"));
    assert_eq!(stored_numbers(&sandbox), up_to(600));
}
