//! Logs that grow, are truncated or are rotated.

use serde_json::json;

use super::client::*;
use super::logs::*;

fn client() -> Client {
    Client::with(json!({"initializationOptions": {"notifications": true}}))
}

/// Waits until the server has announced a text of the view that fits.
fn changed_to(client: &mut Client, view: &Document, fits: impl Fn(&str) -> bool) -> String {
    loop {
        let uri = json!(view.uri);
        client.receive(|it| it["method"] == "ranklens/viewChanged" && it["params"]["uri"] == uri);
        let text = std::fs::read_to_string(path_of(&uri)).unwrap();
        if fits(&text) {
            return text;
        }
    }
}

#[test]
fn a_crash_that_arrives_in_two_halves_shows_in_the_log_and_its_views() {
    let mut client = client();
    let mut log = client.open("job.log", &steps(0, 3));
    assert!(client.diagnostics(&log, 0).is_empty());
    let summary = client.view("summary", json!([log.uri]));
    let by_rank = client.view("byRank", json!([log.uri]));

    let crash = segfault(1);
    let (half, rest) = crash.split_at(crash.find("_step").unwrap());
    client.append(&mut log, 1, half);
    assert_eq!(client.diagnostics(&log, 1).len(), 1);
    client.append(&mut log, 2, rest);
    let diagnostics = client.diagnostics(&log, 2);
    assert_eq!(diagnostics.len(), 1);
    assert_holds(
        text(&diagnostics[0]["message"]),
        &["SIGSEGV in solver_step"],
    );
    changed_to(&mut client, &summary, |text| {
        text.contains("SIGSEGV in solver_step")
    });
    changed_to(&mut client, &by_rank, |text| {
        text.contains("End of error message")
    });
}

#[test]
fn a_view_is_answered_for_the_text_that_the_client_has() {
    let mut client = client();
    let mut log = client.open("job.log", &(steps(0, 2) + &steps(1, 2)));
    let old = client.view("byRank", json!([log.uri]));
    client.append(&mut log, 1, &steps(0, 5));
    let text = changed_to(&mut client, &old, |text| text.contains("step 4"));
    assert_eq!(
        start_line(&client.ask_at("declaration", &old, "step 1 of process 1")[0]),
        3
    );

    client.change(&old.uri, 1, json!([{"text": text}]));
    let new = Document { text, ..old };
    assert_eq!(
        start_line(&client.ask_at("declaration", &new, "step 1 of process 1")[0]),
        3
    );
    assert_eq!(
        start_line(&client.ask_at("declaration", &new, "step 4")[0]),
        8
    );
}

#[test]
fn a_log_that_is_reopened_longer_or_shorter_reads_as_it_now_is() {
    let mut client = client();
    let crash = segfault(1);
    // Neovim ends a half-written line before it sends it.
    let half = format!("{}\n", &crash[..crash.find("_step").unwrap()]);
    let mut log = client.open("job.log", &half);
    client.diagnostics(&log, 0);
    for (text, status) in [
        (crash, "SIGSEGV in solver_step · rank 1"),
        (
            steps(1, 2),
            "No failure message: the log stops after \"step 1 of process 1 is done\"",
        ),
    ] {
        client.close(&log);
        log = client.open("job.log", &text);
        assert_eq!(client.command("status", json!([log.uri]))["text"], status);
    }
}

#[test]
fn a_view_follows_a_log_on_disk_through_growth_truncation_and_rotation() {
    let mut client = client();
    let path = client.sandbox.write("job.log", steps(0, 500));
    let summary = client.view("summary", json!([path]));
    assert_holds(&summary.text, &["No failure message"]);

    let crash = segfault(1);
    let (half, rest) = crash.split_at(crash.find("_step").unwrap());
    append_to_file(&path, half);
    changed_to(&mut client, &summary, |text| text.contains("SIGSEGV"));
    append_to_file(&path, rest);
    let text = changed_to(&mut client, &summary, |text| {
        text.contains("SIGSEGV in solver_step")
    });
    assert_holds(&text, &["510 lines", "1 distinct failure"]);

    // Truncated in place, and already longer than before.
    client.sandbox.write("job.log", steps(2, 900));
    let text = changed_to(&mut client, &summary, |text| text.contains("900 lines"));
    assert_holds(&text, &["No failure message"]);

    std::fs::rename(&path, path.with_extension("log.1")).unwrap();
    client.sandbox.write("job.log", assertion(3));
    changed_to(&mut client, &summary, |text| text.contains("width > 0"));
}
