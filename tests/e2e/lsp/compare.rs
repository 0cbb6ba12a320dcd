//! A log beside a good run, and the table of jobs.

use serde_json::json;

use super::client::{Client, assert_holds, lines_of, list, target};

const GOOD: &str =
    "reading the mesh\ndt = 0.005\nstep 1\nstep 2\nstep 3\nRun completed successfully\n";
const FAILED: &str = "\
reading the mesh
dt = 0.05
step 1
step 2
app: grid.c:3: fill: Assertion `n > 0' failed.
";

#[test]
fn a_comparison_is_a_view_whose_lines_lead_to_the_log() {
    let mut client = Client::bare();
    let good = client.sandbox.write("good.log", GOOD);
    let log = client.sandbox.write("job.log", FAILED);
    let view = client.view("compare", json!([log, good]));
    assert_holds(
        &view.text,
        &[
            "missing  Run completed successfully",
            "… 1 line\n~ 2 | dt = 0.05 · was 0.005\n… 2 lines\n+ 5 | app: grid.c:3",
        ],
    );
    for (wanted, line) in [("changed  dt", 1), ("… 2 lines", 2), ("+ 5 |", 4)] {
        let found = client.ask_at("definition", &view, wanted);
        assert_eq!(target(&found[0]), (client.uri("job.log"), line));
    }
    assert_holds(
        &client.failing_command("compare", json!([log])),
        &["argument 2"],
    );
    assert_holds(
        &client.failing_command("compare", json!([log, "/gone.log"])),
        &["gone.log"],
    );
}

#[test]
fn an_open_log_gets_marks_and_folds() {
    let mut client = Client::bare();
    let good = client.sandbox.write("good.log", GOOD);
    let log = client.open("job.log", FAILED);
    let result = client.command("marks", json!([log.uri, [good]]));
    assert_eq!(
        result["marks"],
        json!([{"line": 1, "kind": "changed", "was": "was 0.005"}, {"line": 4, "kind": "new", "was": ""}])
    );
    let folds = Vec::from_iter(list(&result["ranges"]).iter().map(lines_of));
    assert_eq!(folds, [(0, 0), (2, 3)]);
}

#[test]
fn a_row_of_the_table_leads_to_its_jobs_summary() {
    let mut client = Client::bare();
    client.sandbox.write("logs/slurm-7_1.out", GOOD);
    client.sandbox.write("logs/slurm-7_2.out", "step 1\n");
    client.sandbox.write("logs/slurm-7_2.err", FAILED);
    let table = client.view("jobs", json!([client.uri("logs")]));
    assert_holds(&table.text, &["2 jobs: 1 failed, 1 finished"]);

    let found = client.ask_at("definition", &table, "failed    ");
    let summary = client.open_file(&found[0]["uri"]);
    assert_holds(&summary.text, &["First cause", "n > 0", "2 files"]);
    let shown = client.command(
        "showInLog",
        json!([table.uri, table.position("finished  ")]),
    );
    assert_holds(
        &client.open_file(&shown["uri"]).text,
        &["Finished", "slurm-7_1.out"],
    );
    assert_holds(
        &client.failing_command("jobs", json!(["/gone"])),
        &["cannot read"],
    );
}
