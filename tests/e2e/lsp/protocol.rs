//! Bad messages, and the ways in which the server ends.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::client::*;
use super::logs::*;

const AT_A_POSITION: [&str; 6] = [
    "hover",
    "definition",
    "declaration",
    "references",
    "documentHighlight",
    "codeAction",
];

fn assert_still_serves(client: &mut Client) {
    let log = client.open("after.log", &segfault(7));
    assert_holds(&client.hover(&log, "solver_step"), &["rank 7"]);
}

#[test]
fn exit_after_shutdown_is_a_success_whatever_its_parameters() {
    for parameters in [Value::Null, json!({})] {
        let mut client = Client::bare();
        let log = open_job(&mut client);
        client.command("summary", json!([log.uri]));
        assert_eq!(client.request("shutdown", parameters.clone()), Value::Null);
        let late = client.begin("textDocument/hover", at(&log, 0));
        assert_eq!(client.response(late)["error"]["code"], -32600);
        client.notify("exit", parameters);
        assert_eq!(client.exit_status().code(), Some(0));
        assert!(client.temporary_files().is_empty());
    }
}

#[test]
fn exit_without_shutdown_is_a_failure() {
    let mut client = Client::bare();
    client.notify("exit", Value::Null);
    assert_eq!(client.exit_status().code(), Some(1));
}

#[test]
fn the_server_leaves_at_the_end_of_input_while_it_awaits_the_client() {
    let mut client = Client::bare();
    client.answers = false;
    let log = open_job(&mut client);
    client.view("summary", json!([log.uri]));
    client.send_bytes(b"Content-Length: 100\r\n\r\n{\"half\":");
    client.close_input();
    assert_eq!(client.exit_status().code(), Some(1));
    assert!(client.temporary_files().is_empty());
}

#[test]
fn the_server_leaves_with_its_clients_process() {
    let mut editor = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let mut client = Client::with(json!({"processId": editor.id()}));
    assert_still_serves(&mut client);
    editor.wait().unwrap();
    assert_eq!(client.exit_status().code(), Some(1));
}

#[test]
fn a_signal_to_end_removes_the_views() {
    let mut client = Client::bare();
    let log = open_job(&mut client);
    client.command("summary", json!([log.uri]));
    // SAFETY: the process is our own child, and has not been waited for.
    unsafe { libc::kill(client.pid() as libc::pid_t, libc::SIGTERM) };
    client.exit_status();
    assert!(client.temporary_files().is_empty());
}

#[test]
fn requests_are_refused_before_initialize_and_taken_right_behind_it() {
    let mut client = Client::uninitialized();
    let early = client.begin("workspace/executeCommand", command("status", json!(["x"])));
    assert_eq!(client.response(early)["error"]["code"], -32002);
    let wrong = json!({"capabilities": {}, "initializationOptions": {"trusted": "yes"}});
    let wrong = client.begin("initialize", wrong);
    assert_holds(
        text(&client.response(wrong)["error"]["message"]),
        &["initializationOptions"],
    );
    client.begin(
        "initialize",
        json!({"capabilities": {}, "initializationOptions": []}),
    );
    assert_still_serves(&mut client);
}

#[test]
fn malformed_messages_cost_only_themselves() {
    let mut client = Client::bare();
    let nested = "[".repeat(100_000);
    let bodies: [(&[u8], i64); 7] = [
        (b"{not json", -32700),
        (b"", -32700),
        (b"\xff\xfe\0\\u", -32700),
        (nested.as_bytes(), -32700),
        (b"[1, 2]", -32600),
        (br#"{"jsonrpc": "2.0", "method": 7}"#, -32600),
        (
            br#"{"jsonrpc": "2.0", "id": {}, "method": "shutdown"}"#,
            -32600,
        ),
    ];
    for (body, code) in bodies {
        client.send_body(body);
        let answer = client.receive(|it| !it["error"].is_null());
        assert_eq!(
            (&answer["id"], &answer["error"]["code"]),
            (&Value::Null, &json!(code))
        );
    }
    client.send_bytes(b"stray output\r\n\r\nContent-Length: many\r\n\r\n");
    client.send_bytes(b"Content-Length: 2\r\nContent-Type: text\r\n\r\n{} and more than was said");
    client.send(json!({"id": 12345, "result": "to no request"}));
    client.notify("textDocument/didOpen", json!({"textDocument": 3}));
    client.notify("no/such/notification", json!({}));
    let unknown = client.begin("no/such/request", json!({}));
    assert_eq!(client.response(unknown)["error"]["code"], -32601);
    let negative =
        json!({"textDocument": {"uri": "file:///x"}, "position": {"line": -1, "character": 0}});
    let negative = client.begin("textDocument/hover", negative);
    assert_eq!(client.response(negative)["error"]["code"], -32602);
    assert_still_serves(&mut client);
}

#[test]
fn invalid_bytes_and_lone_surrogates_in_a_log_are_mended() {
    let mut client = Client::bare();
    let log = Document {
        uri: client.uri("job.log"),
        text: format!("BAD\n{}", segfault(1)),
    };
    let document = json!({"uri": log.uri, "languageId": "", "version": 0, "text": log.text});
    let open = json!({"jsonrpc": "2.0", "method": "textDocument/didOpen", "params": {"textDocument": document}});
    let open = open.to_string();
    let (before, after) = open.split_once("BAD").unwrap();
    client.send_body(&[before.as_bytes(), b"caf\xe9 \\ud83d", after.as_bytes()].concat());
    assert_eq!(client.folds(&log), [(1, 10), (5, 9)]);
}

#[test]
fn positions_past_the_end_and_unknown_documents_get_empty_answers() {
    let mut client = Client::bare();
    let log = open_job(&mut client);
    let view = client.view("summary", json!([log.uri]));
    let unknown = Document {
        uri: client.uri("unknown.log"),
        text: String::new(),
    };
    client.change(&unknown.uri, 1, json!([{"text": "x"}]));
    client.close(&unknown);
    for document in [&log, &view, &unknown] {
        for (method, line) in AT_A_POSITION
            .iter()
            .flat_map(|it| [(it, 5_000), (it, u32::MAX)])
        {
            let answer = client.request(
                &format!("textDocument/{method}"),
                at(document, line as usize),
            );
            assert!(
                *method == "codeAction" || answer.is_null() || answer == json!([]),
                "{method}: {answer}"
            );
        }
    }
    let mut far = at(&log, 28);
    far["position"]["character"] = json!(u32::MAX);
    assert_eq!(
        start_line(&client.request("textDocument/definition", far)[0]),
        9
    );

    let end = json!({"line": 9_999, "character": 9_999});
    client.change(
        &log.uri,
        1,
        json!([{"range": {"start": end, "end": end}, "text": steps(9, 2)}]),
    );
    assert_eq!(client.folds(&log).last(), Some(&(29, 30)));
}

#[test]
fn a_document_is_the_same_however_its_uri_is_escaped() {
    let mut client = Client::bare();
    let log = client.open_uri(&(client.uri("") + "/run%5B1%5D%40a.log"), &segfault(1));
    let uri = client.uri("") + "/run[1]@a.log";
    assert_holds(
        &client.hover(&Document { uri, ..log }, "solver_step"),
        &["rank 1"],
    );

    // Another scheme names another document, as an old version of the file does.
    let uri = client.uri("run[1]@a.log").replace("file:", "git:");
    let old = Document {
        uri,
        text: segfault(1),
    };
    assert!(client.ask_at("hover", &old, "solver_step").is_null());
}

#[test]
fn in_a_storm_of_cancellations_every_request_gets_one_answer() {
    let mut client = Client::bare();
    let log = open_job(&mut client);
    let mut cancelled = |index: usize| {
        let id = match AT_A_POSITION.get(index % 7) {
            Some(method) => client.begin(&format!("textDocument/{method}"), at(&log, 11)),
            None => client.begin(
                "workspace/executeCommand",
                command("summary", json!([log.uri])),
            ),
        };
        client.notify("$/cancelRequest", json!({"id": id}));
        client.notify("$/cancelRequest", json!({"id": id + 1_000_000}));
        id
    };
    let ids: Vec<i64> = (0..1_000).map(&mut cancelled).collect();
    for id in ids {
        let response = client.response(id);
        assert!(
            response["error"].is_null() || response["error"]["code"] == -32800,
            "{response}"
        );
    }
    assert_still_serves(&mut client);
    assert!(!client.has_unread_response());
}

#[test]
fn a_late_or_failed_answer_to_show_document_is_harmless() {
    let mut client = Client::bare();
    client.answers = false;
    let log = open_job(&mut client);
    for answer in [
        json!({"result": {"success": true}}),
        json!({"error": {"code": -32601}}),
    ] {
        let id = client.begin(
            "workspace/executeCommand",
            command("summary", json!([log.uri])),
        );
        let shown = client.receive(|it| it["method"] == "window/showDocument");
        client.notify("$/cancelRequest", json!({"id": id}));
        client.response(id);
        let mut answer = answer;
        answer["id"] = shown["id"].clone();
        client.send(answer);
    }
    assert_still_serves(&mut client);
}

#[cfg(target_os = "linux")]
#[test]
fn a_closed_documents_memory_is_freed() {
    const LOG_KILOBYTES: usize = 20_000;
    let mut client = Client::bare();
    let status = format!("/proc/{}/status", client.pid());
    let kilobytes = || -> usize {
        let status = std::fs::read_to_string(&status).unwrap();
        let resident = status.split("RssAnon:").nth(1).unwrap();
        resident.split_whitespace().next().unwrap().parse().unwrap()
    };
    let log = client.open(
        "job.log",
        &tagged(0, &"x".repeat(1_010)).repeat(LOG_KILOBYTES),
    );
    client.diagnostics(&log, 0);
    assert!(kilobytes() > LOG_KILOBYTES);
    client.close(&log);
    eventually(|| (kilobytes() < LOG_KILOBYTES).then_some(()));
}
