//! The summary and by-rank views.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::client::*;
use super::logs::*;

#[test]
fn the_by_rank_view_untangles_ranks_and_each_line_leads_back() {
    let mut client = Client::bare();
    let log = client.open("job.log", &interleaved(&segfault(1), &segfault(2)));
    let view = client.view("byRank", json!([log.uri]));
    assert!(view.uri.ends_with("/job.log.by-rank.ranklens"));
    let (one, two) = (view.line("== rank 1"), view.line("== rank 2"));
    let folds = client.folds(&view);
    assert_eq!(folds, [(one, one + 10), (two, two + 10)]);
    for (heading, first) in [(one, 0), (two, 1)] {
        for index in 0..10 {
            let found = client.request("textDocument/definition", at(&view, heading + 1 + index));
            assert_eq!(target(&found[0]), (log.uri.clone(), first + 2 * index));
        }
    }
    let outline = client.ask("documentSymbol", &view);
    assert_holds(text(&outline[1]["name"]), &["rank 2"]);
}

#[test]
fn hover_source_and_hints_work_in_the_by_rank_view() {
    let mut client = Client::bare();
    let log = open_job(&mut client);
    let view = client.view("byRank", json!([log.uri, "5"]));
    assert!(!view.text.contains("rank 1"), "{}", view.text);
    let link = format!("[Line 24 of job.log]({}#L24)", log.uri);
    assert_holds(&client.hover(&view, "(solver_step"), &["rank 5", &link]);
    let source = client.ask_at("definition", &view, "(solver_step");
    assert_eq!(target(&source[0]), (client.uri("src/solver.c"), 2));
    let hints = client.ask("inlayHint", &view);
    assert_eq!(hints[0]["position"]["line"], view.line("(solver_step"));

    let declared = client.ask_at("declaration", &view, "(solver_step");
    assert_eq!(target(&declared[0]), (log.uri.clone(), 23));
    let shown = client.command(
        "showInLog",
        json!([view.uri, view.position("(solver_step")]),
    );
    assert_eq!(shown, declared[0]);
    assert_eq!(
        client.next("window/showDocument")["selection"],
        shown["range"]
    );
}

#[test]
fn a_frame_torn_from_its_label_keeps_its_own_source_in_the_by_rank_view() {
    let mut client = Client::bare();
    client.sandbox.write("src/solver.c", SOLVER);
    let text =
        "[1,3]<stderr>:[3]PETSC ERROR: --------------------- Error Message ---------------------
[1,3]<stderr>:[3]PETSC ERROR: Argument out of range
[1,3]<stderr>:[3]PETSC ERROR: #1 solver_step() at src/solver.c:5
[1,3]<stderr>:[3]PETSC ERROR: [1,0]<stdout>:step 1
[1,3]<stderr>:#2 grid_fill() at src/solver.c:10
";
    let log = client.open("job.log", text);
    let view = client.view("byRank", json!([log.uri]));
    let source = client.ask_at("definition", &view, "#2 grid_fill");
    assert_eq!(target(&source[0]), (client.uri("src/solver.c"), 9));
}

#[test]
fn the_summary_is_served_like_a_log() {
    let mut client = Client::bare();
    let log = open_job(&mut client);
    let view = client.view("summary", json!([log.uri]));
    assert_holds(
        &view.text,
        &["SIGSEGV in solver_step · ranks 1,5", "width > 0"],
    );
    let starts: Vec<usize> = client.folds(&view).iter().map(|fold| fold.0).collect();
    assert!(starts.contains(&view.line("1. ")) && starts.contains(&view.line("2. ")));
    assert_holds(
        &client.hover(&view, "#1 solver_step"),
        &["ranks 1,5", "void solver_step"],
    );
    let source = client.ask_at("definition", &view, "#1 solver_step");
    assert_eq!(target(&source[0]), (client.uri("src/solver.c"), 2));
    let place = client.ask_at("definition", &view, "#2 advance_mesh");
    assert_eq!(target(&place[0]), (log.uri.clone(), 12));
    let links = client.ask("documentLink", &view);
    assert!(
        links
            .iter()
            .any(|it| view.slice(&it["range"]) == "src/solver.c:3"),
        "{links:?}"
    );
    let next = client.command("nextFailure", json!([view.uri, view.position("1. ")]));
    assert_eq!(target(&next), (view.uri.clone(), view.line("2. ")));
    assert_eq!(
        client.next("window/showDocument")["selection"],
        next["range"]
    );
    assert_eq!(client.ask("codeLens", &view), [] as [Value; 0]);

    let by_rank = client.view("byRank", json!([view.uri]));
    assert_holds(&by_rank.text, &["step 2 of process 0"]);
}

#[test]
fn ranks_that_said_the_same_can_be_merged() {
    let mut client = Client::bare();
    let log = client.open("job.log", &(segfault(1) + &segfault(2)));
    let view = client.view("byRank", json!([log.uri, null, {"merge": true}]));
    assert_holds(&view.text, &["== ranks 1-2"]);
    assert_eq!(client.folds(&view).len(), 1);
}

#[test]
fn a_view_shows_the_editors_text_rather_than_the_file() {
    let mut client = Client::bare();
    let mut log = client.open("job.log", &steps(0, 2));
    client.append(&mut log, 1, &segfault(4));
    assert_holds(
        &client.view("byRank", json!([log.uri])).text,
        &["== rank 4"],
    );
}

#[test]
fn a_view_that_was_edited_leads_nowhere_until_that_is_undone() {
    let mut client = Client::bare();
    let log = open_job(&mut client);
    let view = client.view("byRank", json!([log.uri]));
    client.change(
        &view.uri,
        1,
        json!([{"text": format!("mine\n{}", view.text)}]),
    );
    assert_eq!(
        client.ask_at("declaration", &view, "Assertion"),
        Value::Null
    );
    client.change(&view.uri, 2, json!([{"text": view.text}]));
    assert_eq!(
        start_line(&client.ask_at("declaration", &view, "Assertion")[0]),
        28
    );
}

#[test]
fn views_are_private_and_go_with_the_server() {
    let mut client = Client::bare();
    let log = open_job(&mut client);
    let path = path_of(&client.command("summary", json!([log.uri]))["uri"]);
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&path), mode(path.parent().unwrap())), (0o400, 0o700));
    assert!(!client.temporary_files().is_empty());
    client.close_input();
    client.exit_status();
    assert!(client.temporary_files().is_empty());
}

#[test]
fn closing_a_log_removes_its_views_but_for_those_still_open() {
    let mut client = Client::bare();
    let log = open_job(&mut client);
    let open = client.view("byRank", json!([log.uri]));
    let unopened = path_of(&client.command("summary", json!([log.uri]))["uri"]);
    client.close(&log);
    eventually(|| (!unopened.exists()).then_some(()));
    assert_eq!(
        target(&client.ask_at("declaration", &open, "Assertion")[0]),
        (log.uri, 28)
    );
    client.close(&open);
    eventually(|| client.temporary_files().is_empty().then_some(()));
}

#[test]
fn logs_of_one_name_get_views_of_their_own() {
    let mut client = Client::bare();
    let one = client.open("a/job [1].log", &segfault(1));
    let other = client.open("b/job [1].log", &segfault(2));
    let (one, other) = (
        client.view("byRank", json!([one.uri])),
        client.view("byRank", json!([other.uri])),
    );
    assert_ne!(one.uri, other.uri);
    assert_holds(&client.hover(&one, "(solver_step"), &["rank 1"]);
}

#[test]
fn a_draft_that_was_edited_outlives_the_server() {
    let mut client = Client::bare();
    let log = open_job(&mut client);
    let mut draft = || path_of(&client.command("draftReport", json!([log.uri]))["uri"]);
    let (edited, untouched) = (draft(), draft());
    assert!(edited.ends_with("job.log.report.md"));
    assert_holds(
        &std::fs::read_to_string(&edited).unwrap(),
        &["solver_step", "How to reproduce"],
    );
    append_to_file(&edited, "It happens every time.\n");
    client.close_input();
    client.exit_status();
    assert!(edited.exists() && !untouched.exists());
}

#[test]
fn the_views_of_a_killed_server_are_removed_by_the_next() {
    let mut living = Client::bare();
    let mut killed = living.beside();
    let [kept, abandoned] = [&mut living, &mut killed].map(|client| {
        let log = open_job(client);
        path_of(&json!(client.view("summary", json!([log.uri])).uri))
    });
    let draft = path_of(&killed.command("draftReport", json!([killed.uri("job.log")]))["uri"]);
    killed.kill();
    assert!(abandoned.exists());
    let _next = living.beside();
    eventually(|| (!abandoned.parent().unwrap().exists()).then_some(()));
    assert!(kept.exists() && draft.exists());
}

#[test]
fn the_view_of_another_server_is_not_read_as_a_log() {
    let mut first = Client::bare();
    let log = open_job(&mut first);
    let view = first.view("summary", json!([log.uri]));
    let mut second = first.beside();
    second.open_uri(&view.uri, &view.text);
    assert!(second.ask("codeLens", &view).is_empty());
    let message = second.failing_command("summary", json!([view.uri]));
    assert_holds(&message, &["the view of a server that has exited"]);
}
