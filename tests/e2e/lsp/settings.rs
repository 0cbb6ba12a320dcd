//! Settings and formats, which change without a restart.

use serde_json::{Value, json};

use super::client::*;
use super::logs::*;

#[test]
fn the_editors_settings_apply_at_the_start_and_when_they_change() {
    let settings = json!({"diagnostics": false, "codeLens": false, "inlayHints": false});
    let mut client = Client::with(json!({
        "initializationOptions": {"settings": settings},
        "capabilities": {"workspace": {"codeLens": {"refreshSupport": true}}},
    }));
    let log = open_job(&mut client);
    assert!(client.diagnostics(&log, 0).is_empty());
    assert!(client.ask("codeLens", &log).is_empty() && client.ask("inlayHint", &log).is_empty());

    let settings = json!({"settings": {"ranklens": {"mergeRanks": true}}});
    client.notify("workspace/didChangeConfiguration", settings);
    assert_eq!(client.diagnostics(&log, 0).len(), 2);
    client.next("workspace/codeLens/refresh");
    assert_eq!(client.ask("codeLens", &log).len(), 3);
    assert_eq!(client.ask("inlayHint", &log).len(), 2);
    assert!(
        client
            .view("byRank", json!([log.uri]))
            .uri
            .ends_with(".merged.ranklens")
    );
    assert!(!client.has_received("workspace/inlayHint/refresh"));
}

#[test]
fn a_change_to_the_users_file_is_noticed() {
    let mut client = Client::bare();
    let log = open_job(&mut client);
    assert_eq!(client.diagnostics(&log, 0).len(), 2);
    let file = client.sandbox.home().join("settings.toml");
    client.sandbox.write(file, "diagnostics = false\n");
    while !client.diagnostics(&log, 0).is_empty() {}
}

/// Where the assertion leads after the workspace's file has named a source root outside it.
fn definition_through_a_source_root(trusted: bool) -> Value {
    let mut client = Client::with(json!({"initializationOptions": {"trusted": trusted}}));
    client.sandbox.write("../elsewhere/src/solver.c", SOLVER);
    let log = client.open("job.log", &assertion(2));
    assert_eq!(client.ask_at("definition", &log, "Assertion"), Value::Null);
    client
        .sandbox
        .write(".ranklens.toml", "source-roots = ['../elsewhere']\n");
    client.ask_at("definition", &log, "Assertion")
}

#[test]
fn the_workspaces_file_names_folders_only_where_it_is_trusted() {
    let found = definition_through_a_source_root(true);
    assert!(text(&found[0]["uri"]).ends_with("/elsewhere/src/solver.c"));
    assert_eq!(definition_through_a_source_root(false), Value::Null);
}

#[test]
fn hover_and_summary_advise_a_setting_by_the_editors_name_or_else_the_files() {
    let named = "`my.binaries`, as the code action \"Add a folder of binaries\" does";
    for (names, setting) in [
        (json!({"binary-dirs": "my.binaries"}), named),
        (json!({}), "`binary-dirs` of .ranklens.toml"),
    ] {
        let mut client = Client::with(json!({"initializationOptions": {"folderSettings": names}}));
        let log = client.open("job.log", &segfault(1));
        let summary = client.view("summary", json!([log.uri])).text;
        for shown in [client.hover(&log, "solver_step"), summary] {
            let shown = shown.split_whitespace().collect::<Vec<_>>().join(" ");
            assert_holds(
                &shown,
                &[&format!("Name its folder in the setting {setting}")],
            );
            assert!(!shown.contains("with --"), "{shown}");
        }
    }
}

#[test]
fn a_wrong_key_and_a_broken_format_are_reported_once_with_their_place() {
    let mut client = Client::bare();
    let log = open_job(&mut client);
    client
        .sandbox
        .write(".ranklens.toml", "catalogue = true\nsorce-roots = []\n");
    let warning = client.next("window/showMessage");
    assert_holds(
        text(&warning["message"]),
        &[".ranklens.toml:2", "sorce-roots"],
    );
    client
        .sandbox
        .write(".ranklens/formats/site.toml", "\n\nnot toml\n");
    let warning = client.next("window/showMessage");
    assert_holds(text(&warning["message"]), &["site.toml:3"]);
    assert_holds(&client.hover(&log, "solver_step"), &["ranks 1,5"]);
}

#[test]
fn an_added_workspace_folder_is_searched() {
    let mut client = Client::bare();
    let source = client.sandbox.write("../second/src/solver.c", SOLVER);
    let log = client.open("job.log", &assertion(2));
    let folder = json!({"uri": client.uri("../second"), "name": "second"});
    let event = json!({"event": {"added": [folder], "removed": []}});
    client.notify("workspace/didChangeWorkspaceFolders", event);
    let found = client.ask_at("definition", &log, "Assertion");
    assert_eq!(path_of(&found[0]["uri"]), source.canonicalize().unwrap());
}

#[test]
fn a_new_site_format_is_applied_to_the_open_log() {
    let mut client = Client::with(json!({"initializationOptions": {"notifications": true}}));
    let log = client.open("job.log", "~w3~ one\n~w3~ two\n~w4~ one\n~w4~ two\n");
    assert_eq!(client.next("ranklens/status")["ranks"], 0);
    let format = r#"[[prefix]]
name = "site-launcher"
about = "Our launcher"
templates = ["~w{task}~ "]
examples = [{ text = "~w3~ hello", rank = 3 }]
"#;
    client.sandbox.write(".ranklens/formats/site.toml", format);
    while client.next("ranklens/status")["ranks"] != 2 {}
    assert_eq!(client.folds(&log), [(0, 1), (2, 3)]);
}
