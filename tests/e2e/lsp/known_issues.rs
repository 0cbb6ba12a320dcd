//! Known issues in the hover, and the commands that add them.

use pulldown_cmark::{Event, Parser, Tag};
use serde_json::json;

use super::client::*;
use super::logs::*;

fn note(title: &str, output: &str, fix: &str) -> String {
    let front = "---\nurl: https://example.org/heat/issues/52\nstate: closed\n---";
    format!("{front}\n# {title}\n\n````\n{output}````\n\n## Fix\n\n{fix}\n")
}

/// The targets of a hover's links. Panics at HTML or an image.
fn links(markdown: &str) -> Vec<String> {
    let target = |event| match event {
        Event::Start(Tag::Link { dest_url, .. }) => Some(dest_url.to_string()),
        Event::Start(Tag::Image { .. }) | Event::Html(_) | Event::InlineHtml(_) => {
            panic!("{event:?} takes effect in:\n{markdown}")
        }
        _ => None,
    };
    Parser::new(markdown).filter_map(target).collect()
}

#[test]
fn a_new_note_shows_in_the_hover_and_in_an_open_summary() {
    let mut client = Client::with(json!({"initializationOptions": {"notifications": true}}));
    let log = open_job(&mut client);
    let summary = client.view("summary", json!([log.uri]));
    assert!(!client.hover(&log, "Assertion").contains("example.org"));

    let note = note("Empty grid", &assertion(40), "Use fewer ranks than rows.");
    client.sandbox.write(".ranklens/issues/grid.md", note);
    let expected = [
        "[Empty grid](https://example.org/heat/issues/52)",
        "closed",
        "- Shares: ",
        "- Fix: Use fewer ranks than rows.",
    ];
    assert_holds(&client.hover(&log, "Assertion"), &expected);
    assert!(!client.hover(&log, "solver_step").contains("example.org"));
    client.next("ranklens/viewChanged");
    assert_holds(
        &std::fs::read_to_string(path_of(&json!(summary.uri))).unwrap(),
        &["Empty grid"],
    );
}

#[test]
fn an_import_by_another_process_shows_without_a_restart() {
    let mut client = Client::bare();
    let log = open_job(&mut client);
    assert!(!client.hover(&log, "solver_step").contains("example.org"));
    let url = "https://example.org/heat/issues/7";
    let comment = json!({"url": format!("{url}#issuecomment-9"), "body": format!("```\n{}```", segfault(63))});
    let issue = json!({"number": 7, "title": "Crash at step 3", "url": url, "state": "OPEN", "body": "See below.", "comments": [comment]});
    client
        .sandbox
        .write("issues.json", json!([issue]).to_string());
    client.sandbox.stdout(&["issues", "import", "issues.json"]);
    let title = format!("[Crash at step 3]({url})");
    let comment = format!("[matching comment]({url}#issuecomment-9)");
    assert_holds(
        &client.hover(&log, "Failing at"),
        &[&title, "#7 · open", &comment],
    );
}

#[test]
fn markup_in_a_log_or_an_issue_stays_text() {
    let mut client = Client::bare();
    let markup =
        "[go](command:quit) ![i](https://example.net/i.png) <b>x</b> <https://example.net>";
    let output =
        format!("heat: grid.c:10: grid_fill: Assertion `width > 0 && \"``` {markup}\"' failed.\n");
    let escaped = markup.replace('[', "\\[").replace('<', "\\<");
    let note = client.sandbox.write(
        ".ranklens/issues/grid.md",
        note(&escaped, &output, &escaped),
    );
    let log = client.open("job.log", &output);
    let hover = client.hover(&log, "Assertion");
    let note = url::Url::from_file_path(note).unwrap();
    assert_eq!(
        links(&hover),
        ["https://example.org/heat/issues/52", note.as_str()],
        "{hover}"
    );
}

#[test]
fn with_no_match_the_hover_offers_a_search_of_the_projects_tracker() {
    let mut client = Client::bare();
    client.sandbox.write(
        ".git/config",
        "[remote \"origin\"]\n\turl = git@github.com:acme/heat.git\n",
    );
    let log = client.open("job.log", &segfault(1));
    let links = links(&client.hover(&log, "Failing at"));
    assert_eq!(links.len(), 1);
    assert_holds(&links[0], &["https://github.com/acme/heat/", "solver_step"]);
}

#[test]
fn a_saved_failure_is_known_at_once_and_holds_only_its_own_lines() {
    let mut client = Client::bare();
    let text = interleaved(&segfault(1), &crash_in(2, "pack_faces"));
    let log = client.open("job.log", &text);
    let note =
        client.command("saveIssue", json!([log.uri, log.position("pack_faces")]))["uri"].take();
    assert_eq!(client.next("window/showDocument")["uri"], note);
    assert!(path_of(&note).starts_with(client.sandbox.workspace().join(".ranklens/issues")));
    let saved = std::fs::read_to_string(path_of(&note)).unwrap();
    assert!(
        saved.contains("pack_faces+0x1c") && !saved.contains("solver_step"),
        "{saved}"
    );
    let later = client.open("later.log", &crash_in(9, "pack_faces"));
    assert!(
        links(&client.hover(&later, "Failing at"))
            .iter()
            .any(|link| note == *link)
    );

    assert_holds(&saved, &["# SIGSEGV in pack_faces · rank 2\n"]);
    assert!(!client.hover(&later, "Failing at").contains("Fix"));
    assert_eq!(client.command("saveIssue", json!([later.uri]))["uri"], note);

    let healthy = client.open("healthy.log", &steps(0, 2));
    assert_holds(
        &client.failing_command("saveIssue", json!([healthy.uri])),
        &["no failure"],
    );
    let unopened = client.sandbox.write("unopened.log", crash_in(9, "relax"));
    let place = json!({"line": 1, "character": 0});
    assert_holds(
        &client.failing_command("saveIssue", json!([unopened, place])),
        &["is not open"],
    );
}

#[test]
fn a_saved_abort_holds_the_programs_last_words_or_warns_that_it_cannot_match() {
    let abort =
        "MPI_ABORT was invoked on rank 2 in communicator MPI_COMM_WORLD\nwith errorcode 1.\n";
    let mut client = Client::bare();
    let bare = client.open("bare.log", abort);
    client.command("saveIssue", json!([bare.uri]));
    assert_holds(
        text(&client.next("window/showMessage")["message"]),
        &["does not match"],
    );

    let log = client.open(
        "job.log",
        &format!("negative density in the Riemann solver\n{abort}"),
    );
    let note = client.command("saveIssue", json!([log.uri]))["uri"].take();
    assert!(
        links(&client.hover(&log, "MPI_ABORT"))
            .iter()
            .any(|link| note == *link)
    );
}

#[test]
fn sync_is_a_command_whose_issues_show_at_once() {
    let tracker = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let address = format!("http://{}", tracker.server_addr());
    let url = format!("{address}/acme/heat/issues/3");
    let issue = json!({
        "id": 3, "number": 3, "title": "Empty grid", "state": "open", "html_url": url, "comments": 0,
        "body": format!("```\n{}```", assertion(8)),
        "created_at": "2026-01-01T00:00:00Z", "updated_at": "2026-01-02T00:00:00Z",
    });
    std::thread::spawn(move || {
        for request in tracker.incoming_requests() {
            let body = match request.url().split('?').next().unwrap().rsplit('/').next() {
                Some("issues") => json!([issue]),
                Some("heat") => json!({"full_name": "acme/heat"}),
                _ => json!([]),
            };
            _ = request.respond(tiny_http::Response::from_string(body.to_string()));
        }
    });
    let mut client = Client::bare();
    let log = open_job(&mut client);
    let message = client.failing_command("syncIssues", json!([]));
    assert_holds(&message, &["remote"]);

    let synced = client.command("syncIssues", json!([format!("github:{address}/acme/heat")]));
    assert_holds(text(&synced["message"]), &["acme/heat", "1 issue"]);
    assert_eq!(text(&synced["message"]).matches("acme/heat").count(), 1);
    assert_eq!(
        client.next("window/showMessage")["message"],
        synced["message"]
    );
    assert_holds(
        &client.hover(&log, "Assertion"),
        &[&format!("[Empty grid]({url})")],
    );
}

#[test]
fn a_corrupt_store_is_reported_and_notes_still_match() {
    let mut client = Client::uninitialized();
    let sandbox = &client.sandbox;
    sandbox.write("old.md", note("Old", &segfault(1), "None."));
    sandbox.stdout(&["issues", "import", "old.md"]);
    let store = ignore::Walk::new(sandbox.home()).flatten();
    for file in store.filter(|entry| entry.path().is_file()) {
        sandbox.write(
            file.path(),
            "not a database, and longer than its header".repeat(9),
        );
    }
    sandbox.write(
        ".ranklens/issues/grid.md",
        note("Empty grid", &assertion(4), "None."),
    );
    client.initialize(json!({}));
    let log = open_job(&mut client);
    assert_holds(&client.hover(&log, "Assertion"), &["Empty grid"]);
    let home = client.sandbox.home();
    assert_holds(
        text(&client.next("window/showMessage")["message"]),
        &[home.to_str().unwrap()],
    );
}
