//! Logs that the editor has not opened or cannot open, and the limits of clients.

use serde_json::{Value, json};

use super::client::*;
use super::logs::*;
use crate::sandbox::gzip;

#[test]
fn views_are_read_from_disk_and_lead_into_the_file() {
    let mut client = Client::bare();
    let path = client.sandbox.write("job.log", job());
    let uri = client.uri("job.log");
    for name in [json!(uri), json!(path), json!("job.log")] {
        let view = client.view("byRank", json!([name, 2]));
        assert_eq!(
            target(&client.ask_at("definition", &view, "width > 0' failed")[0]),
            (uri.clone(), 28)
        );
    }
    assert_eq!(client.command("status", json!([uri]))["failures"], 2);
}

#[test]
fn a_folder_or_a_list_of_files_reads_as_one_job() {
    let mut client = Client::bare();
    let one = client.sandbox.write("run/job.out", steps(0, 2));
    let other = client.sandbox.write("run/job.err", segfault(1));
    for name in [json!(client.uri("run")), json!([one, other])] {
        let view = client.view("byRank", json!([name]));
        let mut place = |wanted| target(&client.ask_at("declaration", &view, wanted)[0]);
        let (step, frame) = (place("step 1"), place("advance_mesh+"));
        assert_eq!(step, (client.uri("run/job.out"), 1));
        assert_eq!(frame, (client.uri("run/job.err"), 6));
    }
}

#[test]
fn a_place_in_a_log_too_big_or_packed_is_shown_as_an_excerpt() {
    let mut client = Client::with(json!({"initializationOptions": {"largestFile": 100_000}}));
    client.sandbox.write("src/solver.c", SOLVER);
    let text = steps(0, 3_000) + &segfault(1) + &steps(0, 10);
    client.sandbox.write("packed.log.gz", gzip(text.as_bytes()));
    client.sandbox.write("big.log", text);
    for name in ["big.log", "packed.log.gz"] {
        let summary = client.view("summary", json!([client.uri(name)]));
        let place = client.command(
            "showInLog",
            json!([summary.uri, summary.position("#2 advance_mesh")]),
        );
        client.next("window/showDocument");
        let excerpt = client.open_file(&place["uri"]);
        assert!(excerpt.uri.ends_with(&format!("{name}.line-3007.ranklens")));
        assert_eq!(
            start_line(&place),
            excerpt.line("3007 | [1,1]<stderr>:[n11:20001] [ 2]")
        );
        assert_holds(
            &client.hover(&excerpt, "Failing at"),
            &["SIGSEGV in solver_step"],
        );
        let source = client.ask_at("definition", &excerpt, "solver_step");
        assert_eq!(target(&source[0]), (client.uri("src/solver.c"), 2));
    }
}

#[test]
fn lines_on_disk_allow_for_an_editor_that_breaks_at_carriage_returns() {
    for (breaks, line) in [(false, 2), (true, 4)] {
        let options = json!({"carriageReturnEndsLine": breaks});
        let mut client = Client::with(json!({"initializationOptions": options}));
        let text = format!("10%\r50%\r100%\r\nplain\r\n{}", assertion(2));
        let path = client.sandbox.write("job.log", text);
        assert_eq!(
            start_line(&client.command("firstCause", json!([path]))),
            line
        );
    }
}

#[test]
fn what_cannot_be_read_gets_a_message_and_the_server_carries_on() {
    let mut client = Client::bare();
    let pipe = client.sandbox.workspace().join("pipe");
    assert!(
        std::process::Command::new("mkfifo")
            .arg(&pipe)
            .status()
            .unwrap()
            .success()
    );
    std::fs::create_dir(client.sandbox.workspace().join("empty")).unwrap();
    let cases = [
        (json!([client.uri("gone.log")]), "gone.log: No such file"),
        (json!([pipe]), "not a file or a folder"),
        (json!(["empty"]), "holds no log"),
        (json!(["untitled:Untitled-1"]), "neither open nor a file"),
        (json!([]), "must be a log's URI or path"),
        (json!([7]), "must be a log's URI or path"),
    ];
    for (arguments, expected) in cases {
        assert_holds(&client.failing_command("summary", arguments), &[expected]);
    }
    assert_holds(
        &client.failing_command("nothing", json!([])),
        &["no command ranklens.nothing"],
    );
    let binary = client
        .sandbox
        .write("core", [0x7f, b'E', b'L', b'F', 0, 0xff, 0].repeat(999));
    assert_holds(
        &client.view("summary", json!([binary])).text,
        &["it looks like a binary file"],
    );
}

/// Starts the summary of a file that takes far longer to read than any test lasts.
fn begin_endless_reading(client: &mut Client, token: Option<&str>) -> i64 {
    // Writing a file again would end a reading that should have been cancelled.
    let name = token.unwrap_or("endless.log");
    let path = client.sandbox.write(name, steps(0, 5_000));
    let file = std::fs::File::options().write(true).open(&path).unwrap();
    file.set_len(1 << 40).unwrap();
    let mut parameters = command("summary", json!([path]));
    parameters["workDoneToken"] = json!(token);
    client.begin("workspace/executeCommand", parameters)
}

fn progress(client: &mut Client, kind: &str) -> Value {
    let fits = |it: &Value| it["method"] == "$/progress" && it["params"]["value"]["kind"] == kind;
    client.receive(fits)["params"].take()
}

#[test]
fn a_long_reading_shows_progress_leaves_other_logs_served_and_can_be_cancelled() {
    let mut client = Client::with(json!({"capabilities": {"window": {"workDoneProgress": true}}}));
    let reading = begin_endless_reading(&mut client, None);
    let token = client.next("window/workDoneProgress/create")["token"].take();
    let begin = progress(&mut client, "begin");
    assert_eq!(
        (&begin["token"], &begin["value"]["title"]),
        (&token, &json!("Reading endless.log"))
    );
    assert!(progress(&mut client, "report")["value"]["percentage"].is_number());

    let log = open_job(&mut client);
    assert_holds(&client.hover(&log, "solver_step"), &["ranks 1,5"]);

    client.notify("window/workDoneProgress/cancel", json!({"token": token}));
    assert_eq!(client.response(reading)["error"]["code"], -32800);
    client.receive(|it| it["params"]["token"] == token && it["params"]["value"]["kind"] == "end");
    assert!(!client.has_received("window/showDocument"));
}

#[test]
fn cancelling_the_request_stops_the_reading() {
    let mut client = Client::bare();
    // More than there are workers, so that any that went on reading would starve the last command.
    for round in 0..5 {
        let token = format!("endless-{round}.log");
        let reading = begin_endless_reading(&mut client, Some(&token));
        client.receive(|it| {
            it["params"]["token"] == token && it["params"]["value"]["kind"] == "report"
        });
        client.notify("$/cancelRequest", json!({"id": reading}));
        assert_eq!(client.response(reading)["error"]["code"], -32800);
        progress(&mut client, "end");
    }
    let path = client.sandbox.write("job.log", job());
    assert_holds(
        &client.view("summary", json!([path])).text,
        &["solver_step"],
    );
}

#[test]
fn within_a_fold_limit_failures_come_first_and_then_the_longest_runs() {
    let folding = json!({"foldingRange": {"rangeLimit": 3}});
    let mut client = Client::with(json!({"capabilities": {"textDocument": folding}}));
    let short: String = (0..20).map(|rank| steps(rank, 2)).collect();
    let log = client.open("job.log", &(short + &steps(30, 5) + &segfault(1)));
    assert_eq!(client.folds(&log), [(40, 44), (45, 54), (49, 53)]);
    let others = client.command("otherRanks", json!([log.uri, "2,4,6,8"]));
    assert_eq!(
        (list(&others["ranges"]).len(), &others["omitted"]),
        (3, &json!(2))
    );
}

#[test]
fn diagnostics_and_symbols_stay_within_what_editors_hold() {
    let mut client = Client::bare();
    let letters =
        |rank: u32| [rank / 676, rank / 26 % 26, rank % 26].map(|it| (b'a' + it as u8) as char);
    let crash = |rank| crash_in(rank, &format!("fail_{}", String::from_iter(letters(rank))));
    let log = client.open("job.log", &(0..1_500).map(crash).collect::<String>());
    let diagnostics = client.diagnostics(&log, 0);
    assert_eq!(diagnostics.len(), 1_000);
    let symbols = client.ask("documentSymbol", &log);
    assert_eq!(symbols.len(), 5_000);
    let failures = symbols
        .iter()
        .filter(|it| text(&it["name"]).starts_with("SIGSEGV"));
    assert_eq!(failures.count(), 1_500);
}
