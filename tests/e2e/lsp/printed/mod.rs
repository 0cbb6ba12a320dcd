//! From any line of a log to the statement that printed it.

mod real_programs;

use serde_json::{Value, json};

use super::client::*;

const SOLVER: &str = r#"void advance(double cfl, int step) {
    if (cfl > 1.0)
        fprintf(stderr, "CFL number %.3f exceeds limit\n", cfl);
    printf("the pressure solver needed %d iterations to reach a residual of %g in this step\n", n, r);
}
"#;
const CFL: &str = "CFL number 1.040 exceeds limit\n";
const TWICE: &str = r#"void read_mesh(void) {
    puts("reading the mesh from its file");
    fail("unexpected end of the input file");
    abort();
}
"#;

/// Like `a.c:3 b.c:7`, with lines from 1.
fn places(client: &Client, locations: &Value) -> String {
    let place = |location: &Value| {
        let (uri, line) = target(location);
        format!("{}:{}", uri.replace(&(client.uri("") + "/"), ""), line + 1)
    };
    Vec::from_iter(list(locations).iter().map(place)).join(" ")
}

fn with_files(files: &[(&str, &str)]) -> Client {
    let client = Client::bare();
    for (path, text) in files {
        client.sandbox.write(path, text);
    }
    client
}

/// Opens each log, and asks about the first line that holds the text beside it.
#[track_caller]
fn check(files: &[(&str, &str)], cases: &[(&str, &str, &str)]) {
    let mut client = with_files(files);
    for (text, wanted, expected) in cases {
        let log = client.open("job.log", text);
        let found = client.ask_at("definition", &log, wanted);
        assert_eq!(places(&client, &found), *expected, "{wanted} in\n{text}");
        client.close(&log);
    }
}

#[test]
fn comments_documents_logs_and_ignored_files_are_never_the_answer() {
    let quoted = format!("puts(\"{}\");", CFL.trim());
    let mut files = vec![
        ("README.md", quoted.as_str()),
        ("old.log", CFL),
        ("notes.c", "// puts(\"CFL number 1.040 exceeds limit\");"),
        ("notes.py", "'''CFL number 1.040 exceeds limit'''"),
        (".gitignore", "build/\n"),
        ("build/copy.c", SOLVER),
        ("lib/.ignore", "old_*\n"),
        ("lib/old_solver.c", SOLVER),
        ("env/lib/python3.9/site-packages/x/copy.c", SOLVER),
    ];
    check(&files, &[(CFL, "CFL", "")]);
    files.extend([("src/solver.c", SOLVER), ("tests/expected.c", &quoted)]);
    check(&files, &[(CFL, "CFL", "src/solver.c:3")]);
}

#[test]
fn a_weak_match_is_no_answer() {
    let words = r#"void f() { puts("Fatal error:"); g("No such file or directory"); printf("step %d\n", n); char *columns[] = {"Total Energy"}; }"#;
    check(
        &[("solver.c", SOLVER), ("words.c", words)],
        &[
            ("CFL number 0.4 is fine\n", "CFL", ""),
            ("Fatal error:\n", "Fatal", ""),
            ("cp: x: No such file or directory\n", "cp", ""),
            ("cancelling job step 3 on request\n", "step", ""),
            ("24   step   inlet_pipe%31\n", "step", ""),
            ("step | 0.01 | 0.02 | 4.57\n", "step", ""),
            ("Total Energy : -609.15 Eh\n", "Total", ""),
            ("step 3\n", "step", "words.c:1"),
            (
                "2024-03-05 12:00:07,123 - INFO - step 3\n",
                "step",
                "words.c:1",
            ),
        ],
    );
}

#[test]
fn a_message_is_found_through_wraps() {
    let wrapped =
        "the pressure solver needed 31 iterations to reach a\nresidual of 1e-9 in this step\n";
    let boxed = "* the pressure solver needed 31 iterations to reach a resi *\n* dual of 1e-9 in this step *\n";
    let cases =
        [wrapped, boxed].map(|it| [(it, "needed", "solver.c:4"), (it, "1e-9", "solver.c:4")]);
    check(&[("solver.c", SOLVER)], cases.as_flattened());
}

#[test]
fn on_a_torn_line_the_cursor_chooses_the_writer() {
    let mut client = with_files(&[("solver.c", SOLVER), ("mesh.c", TWICE)]);
    let text = "[1,0]<stdout>:CFL number 1.0[1,1]<stdout>:reading the mesh from its file\n\
                [1,0]<stdout>:40 exceeds limit\n";
    let log = client.open("job.log", text);
    for (line, column, expected) in [
        (0, 16, "solver.c:3"),
        (0, 50, "mesh.c:2"),
        (1, 0, "solver.c:3"),
    ] {
        let mut parameters = at(&log, line);
        parameters["position"]["character"] = json!(column);
        let found = client.request("textDocument/definition", parameters);
        assert_eq!(places(&client, &found), expected, "{line}:{column}");
    }
}

#[test]
fn a_printed_position_wins_and_a_printed_routine_leads_to_it() {
    let fortran = "subroutine errore(name)\n  print '(\"Error in routine \", a, \" (\", i1, \"):\")', name, 1\nend\n\
                   subroutine cdiaghg\nend\n";
    check(
        &[
            ("a/solver.c", SOLVER),
            ("b/solver.c", TWICE),
            ("mesh.cpp", TWICE),
            ("eigen.F90", fortran),
        ],
        &[
            (
                "mesh.cpp:4: CFL number 1.040 exceeds limit\n",
                "CFL",
                "mesh.cpp:4",
            ),
            (
                "Source file: src/mesh.cpp (line 2)\n",
                "Source",
                "mesh.cpp:2",
            ),
            ("stopped in eigen.F90 at line 5\n", "stopped", "eigen.F90:5"),
            (
                "[solver.c:2] CFL number 1.040 exceeds limit\n",
                "CFL",
                "a/solver.c:2",
            ),
            (
                "[solver.c:2] something else\n",
                "else",
                "a/solver.c:2 b/solver.c:2",
            ),
            ("  Error in routine cdiaghg (1):\n", "Error", "eigen.F90:4"),
            (
                "  Error in routine elsewhere (1):\n",
                "Error",
                "eigen.F90:2",
            ),
        ],
    );
}

#[test]
fn ties_are_broken_by_what_the_log_says_nearby_or_else_listed() {
    let table = TWICE.replace("mesh", "table");
    let end = "unexpected end of the input file\n";
    let after = |line: &str| format!("{line}\n{end}");
    check(
        &[
            ("mesh.c", TWICE),
            ("table.c", &table),
            ("tests/io.c", TWICE),
        ],
        &[
            (end, "unexpected", "mesh.c:3 table.c:3"),
            (
                &after("reading the table from its file"),
                "unexpected",
                "table.c:3",
            ),
            (
                &after("Error in routine read_table"),
                "unexpected",
                "table.c:3",
            ),
            (
                &after("Source file: tests/io.c (line 3)"),
                "unexpected",
                "tests/io.c:3",
            ),
        ],
    );
}

#[test]
fn the_line_of_a_failure_with_a_stack_leads_where_its_hover_says() {
    let mut client = Client::bare();
    let log = super::logs::open_job(&mut client);
    let found = client.ask_at("definition", &log, "Signal: Segmentation");
    let place = places(&client, &found);
    assert_eq!(place, "src/solver.c:3");
    assert_holds(&client.hover(&log, "Signal: Segmentation"), &[&place]);
}

#[test]
fn in_a_view_the_line_leads_to_the_log_and_an_action_to_the_statement() {
    let mut client = with_files(&[("src/solver.c", SOLVER)]);
    let log = client.open(
        "job.log",
        &format!("[1,0]<stdout>:ready\n[1,1]<stderr>:{CFL}"),
    );
    let view = client.view("byRank", json!([log.uri]));
    let found = client.ask_at("definition", &view, "CFL");
    assert_eq!(places(&client, &found), "job.log:2");

    let action = client.ask_at("codeAction", &view, "CFL")[0].take();
    let title = "Go to the statement that printed this: src/solver.c:3";
    assert_eq!(action["title"], title);
    let shown = client.request("workspace/executeCommand", action);
    assert_eq!(places(&client, &json!([shown])), "src/solver.c:3");
    assert_eq!(client.next("window/showDocument")["uri"], shown["uri"]);
    let others = client.ask_at("codeAction", &view, "ready").to_string();
    assert!(!others.contains("statement"), "{others}");
}

#[test]
fn answers_follow_edits_of_the_source() {
    let mut client = with_files(&[("solver.c", SOLVER), ("mesh.c", "")]);
    let log = client.open("job.log", &format!("{CFL}reading the mesh from its file\n"));
    let ask = |client: &mut Client, wanted| {
        let found = client.ask_at("definition", &log, wanted);
        places(client, &found)
    };
    assert_eq!(ask(&mut client, "CFL"), "solver.c:3");
    client.sandbox.write("solver.c", format!("\n\n{SOLVER}"));
    assert_eq!(ask(&mut client, "CFL"), "solver.c:5");
    assert_eq!(ask(&mut client, "mesh"), "");
    client.sandbox.write("mesh.c", TWICE);
    eventually(|| (ask(&mut client, "mesh") == "mesh.c:2").then_some(()));
}

#[test]
fn the_hover_of_a_first_cause_without_a_stack_quotes_its_statement() {
    let mut client = with_files(&[("solver.c", SOLVER)]);
    let log = client.open(
        "job.log",
        &format!("ERROR: {CFL}srun: error: n1: task 0: Exited with exit code 1\n"),
    );
    let quote = "```c\n  2      if (cfl > 1.0)\n> 3          fprintf(";
    let wanted = ["Printed by [solver.c:3](", quote, "`cfl = 1.040`"];
    assert_holds(&client.hover(&log, "CFL"), &wanted);
}

#[test]
fn a_log_that_a_test_holds_is_no_answer() {
    let test = "OUTPUT = \"\"\"\n Convergence has been achieved at last\n\"\"\"\nprint('the reference energy has drifted')\n";
    check(
        &[("tests/test_reader.py", test)],
        &[
            (
                " Convergence has been achieved at last\n",
                "Convergence",
                "",
            ),
            (
                "the reference energy has drifted\n",
                "energy",
                "tests/test_reader.py:4",
            ),
        ],
    );
}
