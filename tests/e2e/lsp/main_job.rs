//! What a client with no settings gets on opening a log.

use serde_json::{Value, json};

use super::client::*;
use super::logs::*;
use crate::sandbox::log_path;

#[test]
fn runs_failures_and_stacks_fold() {
    let mut client = Client::bare();
    let log = open_job(&mut client);
    let folds = client.ask("foldingRange", &log);
    let described = |fold: &Value| format!("{:?} {}", lines_of(fold), text(&fold["collapsedText"]));
    let expected = [
        "(0, 2) rank 0 · 3 lines",
        "(3, 15) rank 1 · 13 lines",
        "(6, 15) SIGSEGV in solver_step, rank 1 · 10 lines",
        "(10, 14) Stack of rank 1 · 5 lines",
        "(16, 17) rank 0 · 2 lines",
        "(18, 27) SIGSEGV in solver_step, rank 5 · 10 lines",
        "(22, 26) Stack of rank 5 · 5 lines",
    ];
    assert_eq!(folds.iter().map(described).collect::<Vec<_>>(), expected);
}

#[test]
fn interleaved_failures_fold_together() {
    let mut client = Client::bare();
    let text = steps(0, 1) + &interleaved(&segfault(1), &segfault(2));
    let log = client.open("job.log", &text);
    assert_eq!(client.folds(&log), [(1, 20)]);
    let label = &client.ask("foldingRange", &log)[0]["collapsedText"];
    assert_eq!(
        label,
        "SIGSEGV in solver_step, 2 processes interleaved · 20 lines"
    );
}

#[test]
fn every_line_of_a_failure_has_a_hover_at_once() {
    let mut client = Client::bare();
    let log = open_job(&mut client);
    for line in 18..=27 {
        let hover = client.request("textDocument/hover", at(&log, line));
        let expected = [
            "**SIGSEGV in solver_step** · ranks 1,5",
            "rank 5, pid 20005 on n11",
        ];
        assert_holds(text(&hover["contents"]["value"]), &expected);
    }
    assert_eq!(client.ask_at("hover", &log, "step 0"), Value::Null);
}

#[test]
fn the_border_above_a_failure_has_its_hover_unless_another_rank_drew_it() {
    let mut client = Client::bare();
    for (rank, has_hover) in [(2, true), (0, false)] {
        let text = tagged(rank, &"=".repeat(65)) + &assertion(2);
        let log = client.open(&format!("{rank}.log"), &text);
        let hover = client.request("textDocument/hover", at(&log, 0));
        assert_eq!(hover.to_string().contains("width > 0"), has_hover);
    }
}

#[test]
fn a_hover_says_a_message_once_and_with_its_own_ranks_values() {
    let mut client = Client::bare();
    let padding = "and the mesh has many more of them ".repeat(6);
    for (name, rest) in [("short.log", ""), ("long.log", &padding)] {
        let thrown = |rank, cell| {
            let start = "terminate called after throwing an instance of 'std::range_error'";
            tagged(
                rank,
                &format!("{start}\n  what():  cell {cell} is bad {rest}"),
            )
        };
        let log = client.open(name, &(thrown(1, 17) + &thrown(2, 940)));
        for own in ["cell 17 is bad", "cell 940 is bad"] {
            let hover = client.hover(&log, own);
            assert_holds(&hover, &[own, "ranks 1"]);
            assert_eq!(hover.matches("is bad").count(), 1, "{hover}");
        }
    }
}

#[test]
fn a_hover_leaves_out_the_diagnostic_that_the_editor_shows_above_it() {
    let options = json!({"hoverShowsDiagnostics": true});
    let mut client = Client::with(json!({"initializationOptions": options}));
    let log = open_job(&mut client);
    let underlined = client.diagnostics(&log, 0)[0]["range"]["start"].clone();
    let at_it = json!({"textDocument": {"uri": log.uri}, "position": underlined});
    let hover = client.request("textDocument/hover", at_it);
    let hover = text(&hover["contents"]["value"]);
    assert!(hover.starts_with("Here: rank 1, pid 20001"), "{hover}");
    assert!(!hover.contains("SIGSEGV in"), "{hover}");
    assert_holds(&client.hover(&log, "solver_step"), &["**SIGSEGV in"]);
}

#[test]
fn a_printed_position_leads_to_the_workspace_and_is_a_link() {
    let mut client = Client::bare();
    let log = open_job(&mut client);
    let source = client.uri("src/solver.c");
    let found = client.ask_at("definition", &log, "Assertion");
    assert_eq!(target(&found[0]), (source.clone(), 9));
    assert_holds(
        &client.hover(&log, "Assertion"),
        &["> 10      assert(width > 0);"],
    );

    let links = client.ask("documentLink", &log);
    assert_eq!(links.len(), 1);
    assert_eq!(log.slice(&links[0]["range"]), "../../heat/src/solver.c:10");
    assert_eq!(links[0]["target"], source + "#L10");
}

#[test]
fn without_the_binary_a_frame_leads_to_its_function_and_says_so() {
    let mut client = Client::bare();
    let log = open_job(&mut client);
    let found = client.ask_at("definition", &log, "solver_step");
    assert_eq!(target(&found[0]), (client.uri("src/solver.c"), 2));
    assert_holds(
        &client.hover(&log, "solver_step"),
        &["(approximate)", "binary-dir"],
    );
    let hints = client.ask("inlayHint", &log);
    assert_eq!(hints.len(), 2);
    assert_eq!(hints[0]["label"], "solver_step ≈ solver.c:3");
    assert_eq!(
        client.ask_at("definition", &log, "advance_mesh"),
        Value::Null
    );
}

#[test]
fn each_distinct_failure_is_one_diagnostic() {
    let mut client = Client::bare();
    let log = open_job(&mut client);
    let diagnostics = client.diagnostics(&log, 0);
    assert_eq!(diagnostics.len(), 2);
    let first = text(&diagnostics[0]["message"]);
    assert!(
        first.starts_with("First cause: ") || first.starts_with("Best lead: "),
        "{first}"
    );
    let is_segfault =
        |it: &&Value| text(&it["message"]).contains("SIGSEGV in solver_step · ranks 1,5");
    let segfault = diagnostics.iter().find(is_segfault).unwrap();
    assert!((6..=15).contains(&start_line(segfault)));
    let related = list(&segfault["relatedInformation"]);
    assert_eq!(related.len(), 1);
    assert_eq!(related[0]["message"], "SIGSEGV in solver_step, rank 5");
    assert!((18..=27).contains(&start_line(&related[0]["location"])));

    client.close(&log);
    assert_eq!(
        client.next("textDocument/publishDiagnostics")["diagnostics"],
        json!([])
    );
}

#[test]
fn a_diagnostic_marks_the_ranks_own_words_where_lines_are_torn() {
    let mut client = Client::bare();
    let text = "[1,3]<stderr>:rank 3 is up
[1,0]<stderr>:rank 0 is up
[1,0]<stderr>:heat: a.c:1: f: [1,3]<stderr>:Assertion `n > 0' is only quoted here
[1,0]<stderr>:Assertion `n > 0' failed.
";
    let log = client.open("job.log", text);
    let diagnostics = client.diagnostics(&log, 0);
    assert_eq!(start_line(&diagnostics[0]), 3);
    assert_eq!(
        log.slice(&diagnostics[0]["range"]),
        "Assertion `n > 0' failed."
    );
}

#[test]
fn a_consequence_is_quieter_than_its_cause() {
    let mut client = Client::bare();
    let ended = segfault(2).replace("Segmentation fault (11)", "Terminated (15)");
    let log = client.open(
        "job.log",
        &(segfault(1) + &ended.replace("solver_step", "wait_for_halo")),
    );
    let diagnostics = client.diagnostics(&log, 0);
    let severities: Vec<usize> = diagnostics
        .iter()
        .map(|it| number(&it["severity"]))
        .collect();
    assert_eq!(severities, [1, 3]);
    assert_holds(
        &client.hover(&log, "Terminated"),
        &["consequence", "First cause: SIGSEGV"],
    );
}

#[test]
fn the_lens_and_the_status_name_the_first_cause_and_lead_to_it() {
    let mut client = Client::with(json!({"initializationOptions": {"notifications": true}}));
    let log = client.open("job.log", &(steps(0, 3) + &segfault(1) + &segfault(5)));
    let status = client.next("ranklens/status");
    assert_eq!(status["text"], "SIGSEGV in solver_step · ranks 1,5");
    assert_eq!(
        (&status["failures"], &status["ranks"]),
        (&json!(1), &json!(3))
    );
    assert_eq!(client.command("status", json!([log.uri])), status);

    let lenses = client.ask("codeLens", &log);
    let titles: Vec<&str> = lenses
        .iter()
        .map(|it| text(&it["command"]["title"]))
        .collect();
    assert_eq!(
        titles,
        [
            "First cause: SIGSEGV in solver_step · ranks 1,5",
            "Summary",
            "By rank"
        ]
    );
    let place = client.request("workspace/executeCommand", lenses[0]["command"].clone());
    assert!((3..=4).contains(&start_line(&place)));
    assert_eq!(
        client.next("window/showDocument")["selection"],
        place["range"]
    );
}

#[test]
fn next_and_previous_failure_wrap_around() {
    let mut client = Client::bare();
    let log = open_job(&mut client);
    let diagnostics = client.diagnostics(&log, 0);
    let segfault = diagnostics.iter().map(start_line).min().unwrap();
    let mut go = |name, line| {
        let position = json!({"line": line, "character": 0});
        start_line(&client.command(name, json!([log.uri, position])))
    };
    assert_eq!(go("nextFailure", 0), segfault);
    assert_eq!(go("nextFailure", segfault), 28);
    assert_eq!(go("nextFailure", 28), segfault);
    assert_eq!(go("previousFailure", 28), segfault);
    assert_eq!(go("previousFailure", 0), 28);
}

#[test]
fn the_outline_goes_launch_failure_frames() {
    let symbols = json!({"documentSymbol": {"hierarchicalDocumentSymbolSupport": true}});
    let mut client = Client::with(json!({"capabilities": {"textDocument": symbols}}));
    let log = open_job(&mut client);
    let launches = client.ask("documentSymbol", &log);
    assert_eq!(launches.len(), 1);
    assert_eq!(launches[0]["detail"], "ranks 0-2,5");
    let failures = list(&launches[0]["children"]);
    assert_eq!(
        failures.iter().map(start_line).collect::<Vec<_>>(),
        [6, 18, 28]
    );
    let frames = list(&failures[1]["children"]);
    let frames: Vec<_> = frames
        .iter()
        .map(|it| (text(&it["name"]), start_line(it)))
        .collect();
    assert_eq!(
        frames,
        [
            ("#1 solver_step", 23),
            ("#2 advance_mesh", 24),
            ("#3 main", 25)
        ]
    );

    let mut bare = Client::bare();
    let log = open_job(&mut bare);
    let flat = bare.ask("documentSymbol", &log);
    assert_eq!(flat.len(), 10);
    assert_eq!(flat[2]["containerName"], "SIGSEGV in solver_step");
}

#[test]
fn tokens_tell_the_first_cause_and_the_application_from_the_runtime() {
    let mut client = Client::bare();
    let log = client.open("job.log", &segfault(1));
    let legend = client.capabilities["semanticTokensProvider"]["legend"]["tokenTypes"].clone();
    let tokens = client.request("textDocument/semanticTokens/full", whole(&log));
    let (data, mut line) = (list(&tokens["data"]), 0);
    let mut marked = Vec::new();
    for token in data.chunks(5) {
        line += number(&token[0]);
        let words = &log.text.lines().nth(line).unwrap()[number(&token[1])..][..number(&token[2])];
        marked.push(format!("{} {words}", text(&legend[number(&token[3])])));
    }
    let expected = [
        "runtimeFrame /opt/lib/libpthread.so.0(+0xf630)",
        "applicationFrame solver_step\napplicationFrame advance_mesh\napplicationFrame main\n",
    ];
    assert_holds(&marked.join("\n"), &expected);
    let is_cause = |it: &String| it.starts_with("firstCause") && it.contains("Segmentation fault");
    assert!(marked.iter().any(is_cause), "{marked:?}");
}

#[test]
fn code_actions_offer_the_views_and_run_as_they_are() {
    let mut client = Client::bare();
    let log = open_job(&mut client);
    let actions = list(&client.ask_at("codeAction", &log, "Assertion"));
    let titles: Vec<&str> = actions.iter().map(|it| text(&it["title"])).collect();
    let expected = [
        "Show the summary",
        "Show by rank",
        "Show only rank 2",
        "Search trackers for this failure",
        "Save as known issue",
        "Draft a bug report",
    ];
    assert_eq!(titles, expected);
    let shows_a_file = |action: &Value| action["command"] != "ranklens.searchIssues";
    for action in actions.into_iter().filter(shows_a_file) {
        let result = client.request("workspace/executeCommand", action);
        assert!(path_of(&result["uri"]).is_file());
    }
    let mut unasked = at(&log, 0);
    unasked["context"]["triggerKind"] = json!(2);
    assert_eq!(
        client.request("textDocument/codeAction", unasked),
        json!([])
    );
}

#[test]
fn a_log_with_no_ranks_or_failures_gets_nothing() {
    let mut client = Client::with(json!({"initializationOptions": {"notifications": true}}));
    let texts = [
        "",
        "\0\u{1}\u{2}\0\u{fffd}",
        "12:00 INFO started\n12:01 ERROR no such user\n",
    ];
    for (index, text) in texts.into_iter().enumerate() {
        let log = client.open(&format!("{index}.log"), text);
        assert_eq!(client.diagnostics(&log, 0), [] as [Value; 0]);
        assert_eq!(client.next("ranklens/status")["text"], "");
        for method in [
            "foldingRange",
            "codeLens",
            "documentSymbol",
            "documentLink",
            "inlayHint",
        ] {
            assert_eq!(client.ask(method, &log), [] as [Value; 0], "{method}");
        }
        assert_eq!(
            client.request("textDocument/codeAction", at(&log, 0)),
            json!([])
        );
        let summary = client.view("summary", json!([log.uri]));
        let is_quoted = summary
            .text
            .starts_with("Best lead: 12:01 ERROR no such user");
        assert_eq!(is_quoted, text.contains("ERROR"));
        assert_eq!(summary.text.contains("No failure message"), !is_quoted);
    }
    assert!(!client.has_received("window/showMessage"));
}

#[test]
fn a_healthy_job_folds_and_has_no_diagnostics() {
    let mut client = Client::bare();
    let log = client.open("job.log", &(steps(0, 2) + &steps(1, 2)));
    assert_eq!(client.diagnostics(&log, 0), [] as [Value; 0]);
    assert_eq!(client.folds(&log), [(0, 1), (2, 3)]);
    assert_eq!(
        client.command("status", json!([log.uri]))["text"],
        "No failure message: the log stops after \"step 1 of process 1 is done\""
    );
    assert_eq!(client.command("firstCause", json!([log.uri])), Value::Null);
}

#[test]
fn columns_follow_the_agreed_encoding() {
    let line = "\u{1b}[31mhéat😀: src/solver.c:10: grid_fill: Assertion `width > 0' failed.\r\n";
    for (offered, agreed, start) in [
        (json!(["utf-16"]), "utf-16", 13),
        (json!(["utf-16", "utf-8"]), "utf-8", 16),
    ] {
        let general = json!({"positionEncodings": offered});
        let mut client = Client::with(json!({"capabilities": {"general": general}}));
        assert_eq!(client.capabilities["positionEncoding"], agreed);
        client.sandbox.write("src/solver.c", SOLVER);
        let log = client.open("job.log", line);
        let range = &client.ask("documentLink", &log)[0]["range"];
        assert_eq!(range["start"]["character"], start);
        assert_eq!(range["end"]["character"], start + "src/solver.c:10".len());
    }
}

#[test]
fn a_path_wrapped_by_a_terminal_leads_to_the_source_from_both_lines() {
    let mut client = Client::bare();
    let source = "orte/mca/grpcomm/base/grpcomm_base_stubs.c";
    client.sandbox.write(source, "\n".repeat(300));
    let text = std::fs::read_to_string(log_path("core/grpcomm-daemon-wrapped.log")).unwrap();
    let log = client.open("job.log", &text);
    for part in ["Not found in file bas", "at line 294"] {
        let found = client.ask_at("definition", &log, part);
        assert_eq!(target(&found[0]), (client.uri(source), 293));
    }
    let links = client.ask("documentLink", &log);
    assert_eq!(log.slice(&links[0]["range"]), "e/grpcomm_base_stubs.c");
    assert_eq!(links[0]["target"], client.uri(source) + "#L294");
}

#[test]
fn a_pasted_trace_works_without_a_file_or_a_workspace() {
    let mut client = Client::with(json!({"rootUri": null}));
    let log = client.open_uri("untitled:Untitled-1", &job());
    assert_holds(
        &client.hover(&log, "solver_step"),
        &["SIGSEGV in solver_step"],
    );
    let view = client.view("byRank", json!([log.uri]));
    let place = client.ask_at("declaration", &view, "Assertion");
    assert_eq!(target(&place[0]), (log.uri, 28));
}

#[test]
fn without_a_workspace_source_is_found_from_the_logs_repository() {
    let mut client = Client::with(json!({"rootUri": null}));
    client.sandbox.write(".ranklens.toml", "");
    client.sandbox.write("src/solver.c", SOLVER);
    let log = client.open("runs/7/job.log", &job());
    let found = client.ask_at("definition", &log, "Assertion");
    assert_eq!(target(&found[0]), (client.uri("src/solver.c"), 9));
}
