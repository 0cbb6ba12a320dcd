//! `issues sync` against a tracker that fails in part, or lists out of order.

use serde_json::json;

use super::mock::{Mock, Reply, summary, time};
use super::{assert_has, complaint, crash, fenced, offered, stored, stored_numbers};
use crate::sandbox::Sandbox;

/// Issue N has one comment, which shows `crash(500 + N)`.
fn commented(issues: u64) -> (Mock, Sandbox) {
    let mock = Mock::with_issues(issues);
    for number in 1..=issues {
        let body = fenced(&crash(500 + number));
        mock.state().add_comment(number, number, &body);
    }
    (mock, Sandbox::new())
}

fn numbers_with_comments(sandbox: &Sandbox) -> Vec<u64> {
    let issues = stored(sandbox).into_iter();
    let commented = issues.filter(|issue| issue["comments"] != json!([]));
    commented.map(|it| it["number"].as_u64().unwrap()).collect()
}

fn bad_gateway() -> Reply {
    Reply::error(502, "Bad Gateway")
}

#[test]
fn without_the_list_of_all_comments_each_issue_is_asked() {
    let (mock, sandbox) = commented(3);
    mock.script(|request, _| {
        let path = request.url.path();
        path.ends_with("issues/comments").then(bad_gateway)
    });
    assert_has(
        &summary(&mock.sync(&sandbox, "github")),
        "fetched 3 issues and 3 comments. The list of all comments failed (HTTP 502",
    );

    mock.state().comments[0]["body"] = json!(fenced(&crash(900)));
    mock.state().issue(1)["updated_at"] = json!(time(9));
    summary(&mock.sync(&sandbox, "github"));
    assert_eq!(offered(&sandbox, &crash(900))[0]["title"], "Report 1");
}

#[test]
fn pages_grow_again_after_a_passing_fault() {
    let (mock, sandbox) = (Mock::with_issues(500), Sandbox::new());
    let mut faults = vec![bad_gateway(), bad_gateway()];
    mock.script(move |request, _| request.walks("issues").then(|| faults.pop())?);
    assert_has(&summary(&mock.sync(&sandbox, "github")), "500 issues");
    let requests = mock.take_requests().into_iter();
    let pages = requests.filter(|request| request.walks("issues"));
    let sizes: Vec<_> = pages.flat_map(|it| it.parameter("per_page")).collect();
    assert_eq!(sizes.join(" "), "100 100 20 20 100 100 100 100 100");
}

#[test]
fn comments_that_fail_are_tried_in_small_pages_and_then_skipped() {
    let (mock, sandbox) = commented(4);
    mock.script(|request, _| {
        let is_full = request.parameter("per_page")? == "100";
        let path = request.url.path();
        (path.ends_with("/3/notes") || (path.ends_with("/2/notes") && is_full)).then(bad_gateway)
    });
    assert_has(
        &summary(&mock.sync(&sandbox, "gitlab")),
        "The comments of #3 were skipped (HTTP 502: Bad Gateway)",
    );
    assert_eq!(numbers_with_comments(&sandbox), [1, 2, 4]);

    mock.script(|_, _| None);
    summary(&mock.sync(&sandbox, "gitlab"));
    assert_eq!(numbers_with_comments(&sandbox), [1, 2, 3, 4]);
}

#[test]
fn many_failures_in_a_row_end_one_run_and_do_not_block_the_next() {
    let (mock, sandbox) = commented(6);
    mock.script(|request, _| {
        let path = request.url.path();
        (path.ends_with("/notes") && !path.ends_with("/1/notes")).then(bad_gateway)
    });
    assert_has(
        &complaint(&mock.sync(&sandbox, "gitlab")),
        "for the comments of #6, #5, #4, #3, #2. What was fetched is kept",
    );
    mock.script(|_, _| None);
    mock.take_requests();
    summary(&mock.sync(&sandbox, "gitlab"));
    let mut requests = mock.take_requests().into_iter();
    let first = requests.find(|request| request.url.path().ends_with("/notes"));
    assert_has(first.unwrap().url.path(), "/1/notes");
}

#[test]
fn a_time_out_of_order_hides_no_issue_now_or_later() {
    for (kind, odd, shown) in [
        ("github", 50, time(280)),
        ("github", 100, time(280)),
        ("github", 150, "2999-01-01T00:00:00Z".to_owned()),
        ("gitlab", 99, time(280)),
        ("gitlab", 100, time(0)),
    ] {
        let (mock, sandbox) = (Mock::with_issues(300), Sandbox::new());
        mock.state().issue(odd)["sorted_at"] = json!(time(odd));
        mock.state().issue(odd)["updated_at"] = json!(shown);
        assert_has(&summary(&mock.sync(&sandbox, kind)), "fetched 300 issues");

        mock.state().issue(7)["state"] = json!("closed");
        mock.state().issue(7)["updated_at"] = json!(format!("{:.0}", jiff::Timestamp::now()));
        summary(&mock.sync(&sandbox, kind));
        assert_eq!(stored(&sandbox)[6]["state"], "closed", "{kind} {odd}");
    }
}

#[test]
fn a_full_sync_drops_only_what_the_tracker_says_is_gone() {
    let (mock, sandbox) = (Mock::with_issues(4), Sandbox::new());
    summary(&mock.sync(&sandbox, "github"));
    mock.state().issues.retain(|issue| issue["number"] != 2);
    let moved =
        json!({"number": 3, "html_url": format!("http://{}/lab/other/issues/3", mock.host)});
    mock.script(
        move |request, _| match request.url.path().rsplit('/').next() {
            Some("issues") => Some(Reply::new(200, &json!([]))),
            Some("3") => Some(Reply::new(200, &moved)),
            _ => None,
        },
    );
    let mut full = mock.command(&sandbox);
    summary(&full.args(["--full", "--all"]).output().unwrap());
    assert_eq!(stored_numbers(&sandbox), [1, 4]);
}

#[test]
fn a_fork_without_issues_names_its_parent() {
    for (kind, project, is_error) in [
        (
            "github",
            json!({"has_issues": false, "parent": {"full_name": "up/solver"}}),
            true,
        ),
        (
            "github",
            json!({"has_issues": true, "parent": {"full_name": "up/solver"}}),
            false,
        ),
        (
            "gitlab",
            json!({"forked_from_project": {"path_with_namespace": "up/solver"}}),
            false,
        ),
    ] {
        let (mock, sandbox) = (Mock::with_issues(0), Sandbox::new());
        mock.script(move |request, _| {
            let is_project = request.url.path().ends_with("solver");
            is_project.then(|| Reply::new(200, &project))
        });
        let output = mock.sync(&sandbox, kind);
        let said = if is_error { complaint } else { summary }(&output);
        assert_has(
            &said,
            &format!("`ranklens issues sync http://{}/up/solver`", mock.host),
        );
    }
}

#[test]
fn a_post_too_long_to_match_whole_is_named() {
    let (mock, sandbox) = (Mock::with_issues(3), Sandbox::new());
    let long = "a line of output\n".repeat(62_000);
    mock.state().add_comment(2, 1, &long);
    let remark = "A post in #2 is over 1 MiB";
    assert_has(&summary(&mock.sync(&sandbox, "github")), remark);

    sandbox.stdout(&["issues", "export", "all.json"]);
    let imported = sandbox.run(&["issues", "import", "all.json"]);
    summary(&imported);
    assert_has(&String::from_utf8_lossy(&imported.stderr), remark);
}
