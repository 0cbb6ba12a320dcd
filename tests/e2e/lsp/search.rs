//! `ranklens.searchIssues`, against the workspace's tracker on loopback.

use serde_json::{Value, json};

use super::client::{Client, assert_holds, command, text};
use crate::issues::crash;
use crate::issues::mock::Mock;

#[test]
fn the_failure_at_the_cursor_is_searched_for_only_after_a_yes() {
    let (mock, mut client) = (Mock::with_issues(3), Client::bare());
    let remote = format!("[remote \"origin\"]\n\turl = {}\n", mock.address());
    client.sandbox.write(".git/config", remote);
    let log = format!("[1,0]<stderr>:{}[1,1]<stderr>:{}", crash(1), crash(2));
    let log = client.open("job.log", &log);
    client.answers = false;
    let mut search = |answer: Value| {
        let arguments = json!([log.uri, log.position("check_unit_2")]);
        let id = client.begin(
            "workspace/executeCommand",
            command("searchIssues", arguments),
        );
        let question = client.receive(|it| it["method"] == "window/showMessageRequest");
        assert_holds(
            text(&question["params"]["message"]),
            &[&mock.host, r#"for "check_unit_2" "Assertion" "count_2"?"#],
        );
        assert!(mock.take_requests().is_empty());
        client.send(json!({"id": question["id"], "result": answer}));
        client.response(id)["result"]["message"].take()
    };
    assert_eq!(search(Value::Null), "Nothing was sent.");
    assert_eq!(search(json!({"title": "Cancel"})), "Nothing was sent.");
    let message = search(json!({"title": "Search"}));
    assert_holds(text(&message), &["likely: Report 2", "fetched 1 issue"]);
    assert_holds(&client.hover(&log, "check_unit_2"), &["[Report 2]("]);
}
