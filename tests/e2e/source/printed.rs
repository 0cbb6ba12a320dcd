//! The statement that printed a message, as part of the verdict.

use serde_json::json;

use super::triage;
use crate::sandbox::assert_has;

const EXIT: &str = "srun: error: n1: task 0: Exited with exit code 1\n";
const SOLVER: &str = r#"void advance(struct state *s) {
    printf("exchanging halos with %d neighbours\n", s->count);
    if (s->cfl > limit &&
        !s->is_implicit)
    {
        s->failures++;
        fprintf(stderr, "ERROR: CFL number %.3f exceeds limit in block %s\n",
                s->cfl, s->name);
        exit(1);
    }
    DIE("cannot open the EOS table %s", path);
}
"#;

#[track_caller]
fn summary(files: &[(&str, &str)], log: &str) -> String {
    triage(files, log).0.stdout(&["triage", "job.log"])
}

#[test]
fn a_first_cause_without_a_stack_is_quoted_with_its_guard_and_values() {
    let log = format!("ERROR: CFL number 1.040 exceeds limit in block inlet\n{EXIT}");
    let (sandbox, report) = triage(&[("src/solver.c", SOLVER)], &log);
    let path = sandbox.workspace().join("src/solver.c");
    assert_eq!(
        report["failures"][0]["printed_by"],
        json!([{"path": path, "line": 7}])
    );
    assert_has(
        &sandbox.stdout(&["triage", "job.log"]),
        r#"
   Printed by src/solver.c:7
     3 | if (s->cfl > limit &&
     4 |     !s->is_implicit)
   > 7 |     fprintf(stderr, "ERROR: CFL number %.3f exceeds limit in block %s\n",
     8 |             s->cfl, s->name);
     s->cfl = 1.040
     s->name = inlet
"#,
    );
    assert_eq!(triage(&[], &log).1["failures"][0]["printed_by"], json!([]));
}

#[test]
fn an_else_is_quoted_with_its_if_and_a_loop_is_no_guard() {
    let script = "if ok(x):\n    run()\nelse:\n    die(f'ERROR: {x} is not a valid mesh size')\n\
                  for x in y:\n    die('ERROR: the queue has run empty')\n";
    let of = |message: &str| summary(&[("a.py", script)], &format!("ERROR: {message}\n{EXIT}"));
    assert_has(
        &of("7 is not a valid mesh size"),
        "a.py:4\n     1 | if ok(x):\n     3 | else:\n   > 4 |",
    );
    assert_has(&of("the queue has run empty"), "a.py:6\n   > 6 |");
}

#[test]
fn a_printed_position_is_quoted_once() {
    let log = format!("solver.c:11: cannot open the EOS table eos.h5\n{EXIT}");
    let text = summary(&[("solver.c", SOLVER)], &log);
    assert_has(&text, "Printed by solver.c:11\n");
    assert_has(&text, "path = eos.h5\n");
    assert_eq!(text.matches("DIE(").count(), 1, "{text}");

    let moved = summary(&[("solver.c", &format!("\n\n{SOLVER}"))], &log);
    assert_has(&moved, "Source solver.c:11\n");
    assert_has(&moved, "Note: The message's words are on line 13, not 11");
}

#[test]
fn equal_statements_are_listed_unless_the_stack_chooses() {
    let source = "void f() {\n  throw std::runtime_error(\"the mesh has a tangled cell\");\n}\n";
    let files = [("a.cpp", source), ("b.cpp", source)];
    let log = "terminate called after throwing an instance of 'std::runtime_error'\n  \
               what():  the mesh has a tangled cell\n";
    assert_has(
        &summary(&files, log),
        "Printed by one of 2 statements\n     a.cpp:2\n     b.cpp:2\n",
    );

    let stack = "\nProgram received signal SIGABRT, Aborted.\n#0  0x0000000000401136 in f () at /src/b.cpp:2\n";
    let (sandbox, report) = triage(&files, &(log.to_owned() + stack));
    let path = sandbox.workspace().join("b.cpp");
    assert_eq!(
        report["failures"][0]["printed_by"],
        json!([{"path": path, "line": 2}]),
        "{report:#}"
    );
}

#[test]
fn a_job_that_fell_silent_shows_where_it_got_to() {
    let files = [("solver.c", SOLVER)];
    let steps = |range: std::ops::Range<u32>, ranks: &[u32]| -> String {
        let lines = range.flat_map(|step| {
            ranks
                .iter()
                .map(move |rank| format!("{rank}: step {step}\n"))
        });
        lines.collect()
    };
    let start = steps(0..5, &[0, 1, 2, 3]) + "2: exchanging halos with 6 neighbours\n";
    let quote = "got to\n   21 | exchanging halos with 6 neighbours\n\n   Printed by solver.c:2\n";
    assert_has(&summary(&files, &start), &format!("Where the job {quote}"));

    let timeouts = [0, 1, 3].map(|rank| {
        format!("{rank}: [Rank {rank}] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=7)\n")
    });
    let text = summary(
        &files,
        &(start + &steps(5..14, &[0, 1, 3]) + &timeouts.concat()),
    );
    assert_has(&text, &format!("Where rank 2 {quote}"));
    assert_has(&text, "s->count = 6");
}

#[test]
fn a_message_is_found_without_its_stars_and_a_stream_is_no_value() {
    let source = r#"void factor() {
    report << "*** ERROR: the overlap matrix is singular at row " << row << " ***";
    report << " steps were refused by the error estimator";
}"#;
    let quoted = |line: &str| summary(&[("a.cpp", source)], &format!("{line}\n{EXIT}"));
    let starred = quoted(" *** ERROR: the overlap matrix is singular at row 12 ***");
    assert_has(&starred, "Printed by a.cpp:2");
    let counted = quoted("ERROR: 12 steps were refused by the error estimator");
    assert_has(&counted, "Printed by a.cpp:3");
    assert!(!counted.contains("report = "), "{counted}");
}
