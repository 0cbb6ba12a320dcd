//! `issues sync` against GitLab's API.

use serde_json::json;

use super::mock::{Mock, Reply, TOKEN, summary, time};
use super::{assert_has, complaint, crash, fenced, offered, stored, stored_numbers};
use crate::sandbox::Sandbox;

#[test]
fn a_host_is_recognised_and_its_notes_are_matched_and_linked() {
    let (mock, sandbox) = (Mock::with_issues(230), Sandbox::new());
    mock.state().issue(1)["body"] = json!(null);
    mock.state().add_comment(2, 1, &fenced(&crash(500)));
    summary(&mock.command(&sandbox).arg(mock.address()).output().unwrap());
    assert_eq!(stored(&sandbox).len(), 230);
    let issue = &offered(&sandbox, &crash(500))[0];
    assert_eq!(issue["state"], "open");
    assert_has(&issue.to_string(), "/-/issues/2#note_70001");
    let requests = mock.take_requests();
    assert!(
        requests[1..]
            .iter()
            .all(|request| request.headers["private-token"] == TOKEN)
    );
    assert_eq!(
        requests
            .iter()
            .filter(|request| request.url.path().ends_with("notes"))
            .count(),
        1
    );
}

#[test]
fn without_a_token_it_says_that_notes_are_missing_and_fetches_them_later() {
    let (mock, sandbox) = (Mock::with_issues(9), Sandbox::new());
    mock.state().add_comment(2, 1, &fenced(&crash(500)));
    let mut anonymous = mock.command(&sandbox);
    anonymous
        .env_remove("GITLAB_TOKEN")
        .arg(format!("gitlab:{}", mock.address()));
    assert_has(
        &summary(&anonymous.output().unwrap()),
        "only descriptions were fetched; set GITLAB_TOKEN",
    );
    assert!(offered(&sandbox, &crash(500)).is_empty());

    summary(&mock.sync(&sandbox, "gitlab"));
    assert_eq!(offered(&sandbox, &crash(500))[0]["title"], "Report 2");
}

#[test]
fn a_short_page_of_notes_is_not_the_last() {
    let (mock, sandbox) = (Mock::with_issues(1), Sandbox::new());
    mock.state().add_comment(1, 2, "On the second page.");
    mock.script(|request, _| {
        let is_first =
            request.url.path().ends_with("notes") && request.parameter("after").is_none();
        let page = Reply::new(200, &json!([{"id": 5, "body": "On the first page."}]));
        is_first.then(|| page.with("Link", format!("<{}&after=0>; rel=\"next\"", request.url)))
    });
    assert_has(
        &summary(&mock.sync(&sandbox, "gitlab")),
        "1 issue and 2 comments",
    );
}

#[test]
fn confidential_issues_and_internal_and_system_notes_stay_out() {
    let (mock, sandbox) = (Mock::with_issues(2), Sandbox::new());
    mock.state().add_comment(1, 1, "closed")["system"] = json!(true);
    mock.state().add_comment(1, 2, "Between us.")["internal"] = json!(true);
    summary(&mock.sync(&sandbox, "gitlab"));
    assert_eq!(stored(&sandbox)[0]["comments"], json!([]));

    mock.state().issue(2)["confidential"] = json!(true);
    mock.state().issue(2)["updated_at"] = json!(time(9));
    summary(&mock.sync(&sandbox, "gitlab"));
    assert_eq!(stored_numbers(&sandbox), [1]);
    for file in super::store::files(&sandbox) {
        assert!(
            !String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains("unit_2"),
            "{file:?}"
        );
    }
}

#[test]
fn a_gitlab_under_a_path_is_found_and_synced_again() {
    for prefix in ["", "gitlab:"] {
        let (mock, sandbox) = (Mock::with_issues(2), Sandbox::new());
        mock.state().root = "/code";
        mock.state().add_comment(2, 1, &fenced(&crash(500)));
        let project = format!("{}/code/lab/solver", mock.host);
        let mut sync = mock.command(&sandbox);
        assert_has(
            &summary(
                &sync
                    .arg(format!("{prefix}http://{project}"))
                    .output()
                    .unwrap(),
            ),
            &format!("{project}: fetched 2 issues and 1 comment."),
        );
        assert_eq!(
            offered(&sandbox, &crash(500))[0]["url"],
            format!("http://{project}/-/issues/2")
        );
        summary(&mock.command(&sandbox).arg("--all").output().unwrap());
        assert_eq!(stored_numbers(&sandbox), [1, 2]);
    }
}

#[test]
fn the_reason_for_refusing_a_token_is_passed_on() {
    for (status, body, expected) in [
        (
            401,
            json!({"error": "invalid_token", "error_description": "Token is expired."}),
            "refused the token (HTTP 401: invalid_token: Token is expired.)",
        ),
        (
            403,
            json!({"error": "insufficient_scope", "error_description": "Too few rights.", "scope": "api read_api"}),
            "Too few rights. It needs one of the scopes api read_api",
        ),
    ] {
        let (mock, sandbox) = (Mock::with_issues(1), Sandbox::new());
        mock.script(move |_, _| Some(Reply::new(status, &body)));
        assert_has(&complaint(&mock.sync(&sandbox, "gitlab")), expected);
    }
}
