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

fn status_that(
    client: &mut Client,
    fits: impl Fn(&serde_json::Value) -> bool,
) -> serde_json::Value {
    client.receive(|it| it["method"] == "ranklens/status" && fits(&it["params"]))["params"].take()
}

#[test]
fn a_crash_on_disk_shows_although_the_editor_has_not_reloaded() {
    let mut client = client();
    let mut log = client.open("job.log", &steps(0, 3));
    assert!(client.diagnostics(&log, 0).is_empty());
    let summary = client.view("summary", json!([log.uri]));

    append_to_file(&path_of(&json!(log.uri)), &segfault(1));
    let asked = client.command("status", json!([log.uri]));
    assert_eq!(asked["text"], "SIGSEGV in solver_step · rank 1");
    assert_eq!(asked["behind"], true);
    status_that(&mut client, |told| *told == asked);
    changed_to(&mut client, &summary, |text| text.contains("SIGSEGV"));
    let lenses = client.ask("codeLens", &log);
    assert_holds(text(&lenses[0]["command"]["title"]), &["SIGSEGV"]);
    let warning = &eventually(|| client.diagnostics(&log, 0).pop())["message"];
    assert_holds(text(warning), &["behind the file on disk", "SIGSEGV"]);

    client.append(&mut log, 1, &segfault(1));
    let diagnostics = client.diagnostics(&log, 1);
    assert_eq!(diagnostics.len(), 1);
    assert!(text(&diagnostics[0]["message"]).starts_with("First cause"));
    status_that(&mut client, |it| {
        it["behind"] == false && it["failures"] == 1
    });
}

#[test]
fn a_copy_is_behind_only_where_the_file_has_changed_under_it() {
    let mut client = client();
    let on_disk = steps(0, 2).replace('\n', "\r\n").into_bytes();
    let path = (client.sandbox).write("job.log", [&on_disk[..], b"gr\xf6\xdfe\rend"].concat());
    let uri = client.uri("job.log");
    let mut log = client.open_uri(&uri, &(steps(0, 2) + "größe\nend\n"));
    let status = |client: &mut Client| {
        let status = client.command("status", json!([uri]));
        (status["behind"] == true, number(&status["failures"]))
    };
    assert_eq!(status(&mut client), (false, 0));
    client.append(&mut log, 1, &assertion(2));
    assert_eq!(status(&mut client), (false, 1));

    std::fs::write(&path, &log.text).unwrap();
    client.notify("textDocument/didSave", whole(&log));
    client.append(&mut log, 2, &segfault(1));
    assert_eq!(status(&mut client), (false, 2));
    std::fs::write(&path, steps(3, 1)).unwrap();
    assert_eq!(status(&mut client), (true, 0));
}

#[test]
fn a_log_that_is_rewritten_in_the_middle_is_read_again() {
    let around = |middle: &str, after| steps(0, 500) + middle + &steps(0, after);
    let (old, new) = (crash_in(3, "old_bug"), crash_in(4, "new_bug"));
    let hole = "\0".repeat(new.len());
    for (before, length, is_open) in [(&old, 600, false), (&hole, 510, false), (&hole, 500, true)] {
        let mut client = client();
        let path = client.sandbox.write("job.log", around(before, 500));
        if is_open {
            client.open_file(&json!(client.uri("job.log")));
        }
        let summary = client.view("summary", json!([path]));
        client.sandbox.write("job.log", around(&new, length));
        let triage = client.sandbox.stdout(&["triage", "job.log"]);
        assert_holds(&triage, &["SIGSEGV in new_bug · rank 4"]);
        changed_to(&mut client, &summary, |text| {
            text.lines().next() == triage.lines().next()
        });
    }
}

#[test]
fn a_write_that_leaves_the_length_and_the_time_as_they_were_is_noticed() {
    let mut client = client();
    let hole = "\0".repeat(assertion(1).len());
    // A clock that is ahead keeps the write recent for long enough on a slow machine.
    let time = std::time::SystemTime::now() + std::time::Duration::from_millis(1900);
    let path = client.sandbox.workspace().join("job.log");
    let write = |middle: &str| {
        std::fs::write(&path, steps(0, 200) + middle + &steps(0, 200)).unwrap();
        std::fs::File::open(&path)
            .unwrap()
            .set_modified(time)
            .unwrap();
    };
    write(&hole);
    let summary = client.view("summary", json!([path]));
    write(&assertion(1));
    changed_to(&mut client, &summary, |text| text.contains("width > 0"));
}

#[test]
fn a_view_of_a_folder_gains_a_file_that_comes_later() {
    let mut client = client();
    let folder = client.sandbox.workspace().join("out");
    client.sandbox.write("out/1/rank.0/stdout", "step 1\n");
    std::fs::create_dir(folder.join("1/rank.1")).unwrap();
    let summary = client.view("summary", json!([folder]));
    (client.sandbox).write("out/1/rank.1/stderr", "free(): invalid pointer\n");
    changed_to(&mut client, &summary, |text| {
        text.contains("invalid pointer")
    });
}

#[test]
fn a_view_of_an_archive_leads_to_an_excerpt_and_follows_it() {
    let mut client = client();
    let pack = |client: &Client, log: &str| {
        let (mut tar, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
        header.set_size(log.len() as u64);
        (tar.append_data(&mut header, "rank.3/stderr", log.as_bytes())).unwrap();
        client.sandbox.write("out.tar", tar.into_inner().unwrap())
    };
    let path = pack(&client, "free(): invalid pointer\n");
    let view = client.view("byRank", json!([path]));
    assert_holds(&view.text, &["== rank 3"]);
    let excerpt = client.ask_at("declaration", &view, "free()")[0]["uri"].take();
    assert_holds(&client.open_file(&excerpt).text, &["invalid pointer"]);
    pack(&client, "step 1\n");
    changed_to(&mut client, &view, |text| text.contains("step 1"));
}

#[test]
fn a_place_on_disk_is_an_excerpt_where_the_copy_will_stay_behind() {
    for (reloads, has_edits, name) in [
        (true, false, "/job.log"),
        (true, true, "/job.log.line-4.ranklens"),
        (false, false, "/job.log.line-4.ranklens"),
    ] {
        let mut client = Client::with(json!({"initializationOptions": {"notifications": reloads}}));
        let mut log = client.open("job.log", &steps(0, 3));
        if has_edits {
            client.append(&mut log, 1, "my note\n");
        }
        append_to_file(&path_of(&json!(log.uri)), &assertion(1));
        let (uri, _) = target(&client.command("firstCause", json!([log.uri])));
        assert!(uri.ends_with(name), "{uri}");
    }
}
