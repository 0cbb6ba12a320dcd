//! Edits, in any order and racing requests.

use std::cell::RefCell;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use super::client::*;
use super::logs::*;

#[derive(Debug)]
struct Edit {
    /// `None` appends.
    at: Option<Index>,
    removed: usize,
    inserted: String,
    /// Whether the server reads this version before the next edit.
    is_read: bool,
}

fn edit() -> impl Strategy<Value = Edit> {
    let texts = [
        segfault(3),
        assertion(4),
        steps(0, 2),
        "é😀\r\n\r".to_owned(),
        "\n".to_owned(),
    ];
    let inserted = (
        prop::sample::select(texts.to_vec()),
        prop::option::of(0..400usize),
    );
    let inserted =
        inserted.prop_map(|(text, kept)| text.chars().take(kept.unwrap_or(usize::MAX)).collect());
    let parts = (any::<Option<Index>>(), 0..200usize, inserted, any::<bool>());
    parts.prop_map(|(at, removed, inserted, is_read)| Edit {
        at,
        removed,
        inserted,
        is_read,
    })
}

fn position(before: &[char], width: fn(char) -> usize) -> Value {
    let line = before.iter().filter(|&&it| it == '\n').count();
    let on_line = before.iter().rev().take_while(|&&it| it != '\n');
    json!({"line": line, "character": on_line.copied().map(width).sum::<usize>()})
}

/// Everything that the server says about a document, but for its name.
fn answers(client: &mut Client, log: &Document, version: usize) -> String {
    let mut answers = vec![json!(client.diagnostics(log, version))];
    for method in [
        "foldingRange",
        "documentSymbol",
        "semanticTokens/full",
        "documentLink",
    ] {
        answers.push(client.request(&format!("textDocument/{method}"), whole(log)));
    }
    for line in (0..log.text.lines().count()).step_by(5) {
        answers.push(client.request("textDocument/hover", at(log, line)));
        answers.push(client.request("textDocument/documentHighlight", at(log, line)));
    }
    client.close(log);
    json!(answers).to_string().replace(&log.uri, "")
}

fn edits_equal_a_fresh_open(encoding: &str, width: fn(char) -> usize) {
    let general = json!({"positionEncodings": [encoding]});
    let client = Client::with(json!({"capabilities": {"general": general}}));
    client.sandbox.write("src/solver.c", SOLVER);
    let state = RefCell::new((client, 0));
    let config = Config {
        cases: 32,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&prop::collection::vec(edit(), 1..10), |edits| {
        let (client, case) = &mut *state.borrow_mut();
        *case += 1;
        let mut log = client.open_uri(&client.uri(&format!("edited-{case}.log")), &job());
        let mut text: Vec<char> = job().chars().collect();
        for (version, edit) in (1..).zip(&edits) {
            let start = edit.at.map_or(text.len(), |at| at.index(text.len() + 1));
            let end = text.len().min(start + edit.removed);
            let range = json!({"start": position(&text[..start], width), "end": position(&text[..end], width)});
            client.change(&log.uri, version, json!([{"range": range, "text": edit.inserted}]));
            text.splice(start..end, edit.inserted.chars());
            if edit.is_read {
                client.folds(&log);
            }
        }
        log.text = String::from_iter(text);
        let fresh = client.open_uri(&client.uri(&format!("fresh-{case}.log")), &log.text);
        prop_assert_eq!(answers(client, &log, edits.len()), answers(client, &fresh, 0));
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn random_edits_in_utf16_equal_a_fresh_open() {
    edits_equal_a_fresh_open("utf-16", char::len_utf16);
}

#[test]
fn random_edits_in_utf8_equal_a_fresh_open() {
    edits_equal_a_fresh_open("utf-8", char::len_utf8);
}

#[test]
fn each_request_in_a_race_is_answered_for_its_own_version() {
    let mut client = Client::bare();
    let log = client.open("job.log", &segfault(0));
    let mut race = |rank: u32| {
        client.change(&log.uri, rank as usize, json!([{"text": segfault(rank)}]));
        (rank, client.begin("textDocument/hover", at(&log, 1)))
    };
    let hovers: Vec<(u32, i64)> = (1..=200).map(&mut race).collect();
    for (rank, id) in hovers {
        let hover = client.response(id);
        assert_holds(
            text(&hover["result"]["contents"]["value"]),
            &[&format!("· rank {rank}, pid")],
        );
    }
    assert_holds(
        text(&client.diagnostics(&log, 200)[0]["message"]),
        &["rank 200"],
    );
}

#[test]
fn in_a_big_log_a_request_that_was_overtaken_is_right_or_refused() {
    let mut client = Client::bare();
    let log = client.open("job.log", &(assertion(100) + &steps(0, 30_000)));
    let first_line =
        json!({"start": {"line": 0, "character": 0}, "end": {"line": 1, "character": 0}});
    let mut race = |rank: u32| {
        client.change(
            &log.uri,
            rank as usize,
            json!([{"range": first_line, "text": assertion(rank)}]),
        );
        (rank, client.begin("textDocument/hover", at(&log, 0)))
    };
    let hovers: Vec<(u32, i64)> = (1..=20).map(&mut race).collect();
    for (rank, id) in hovers {
        let hover = client.response(id);
        if rank == 20 || hover["error"]["code"] != -32801 {
            assert_holds(
                text(&hover["result"]["contents"]["value"]),
                &[&format!("· rank {rank} ·")],
            );
        }
    }
}

#[test]
fn a_lone_carriage_return_ends_a_line_only_for_a_client_that_says_so() {
    let text = "10%\r20%\r30%\r\n".to_owned() + &assertion(2);
    for (ends_line, line) in [(false, 1), (true, 3)] {
        let options = json!({"carriageReturnEndsLine": ends_line});
        let mut client = Client::with(json!({"initializationOptions": options}));
        let log = client.open("job.log", &text);
        assert_eq!(start_line(&client.diagnostics(&log, 0)[0]), line);

        // The LF joins the CR that came before it, and so adds no line.
        let insert = |line: usize, text: &str| {
            let at = json!({"line": line, "character": 0});
            json!({"range": {"start": at, "end": at}, "text": text})
        };
        let changes = [insert(line, "40%\r"), insert(line + 1, "\n")];
        client.change(&log.uri, 1, json!(changes));
        let moved = start_line(&client.diagnostics(&log, 1)[0]);
        assert_eq!(moved, line + usize::from(ends_line));
    }
}
