//! The summary of a job's folder that holds dumps.

use serde_json::json;

use super::client::{Client, assert_holds, target};
use crate::dumps::copy_recorded;

#[test]
fn the_summary_shows_what_the_flight_recorders_do_and_leads_to_the_source() {
    let mut client = Client::bare();
    copy_recorded(&client.sandbox, "chain");
    let folder = client.sandbox.workspace().join("job");
    let view = client.view("summary", json!([folder]));
    assert_holds(
        &view.text,
        &["Stuck: rank 3 never joined all_gather at train.py:35"],
    );
    let found = client.ask_at("definition", &view, "> 35 |");
    assert_eq!(target(&found[0]), (client.uri("train.py"), 34));
    let by_rank = client.view("byRank", json!([folder]));
    assert_holds(&by_rank.text, &["== rank 2", "waiting in all_gather"]);
    let alone = client.view("summary", json!([folder.join("trace_rank_2")]));
    assert_holds(&alone.text, &["Stuck: rank 2 waits in all_gather"]);
}

#[test]
fn a_verdict_from_accounting_leads_to_its_row() {
    let mut client = Client::bare();
    client.sandbox.write("job/slurm-8.out", "step 1\n");
    let table = "JobID|State|ExitCode\n7|COMPLETED|0:0\n8|OUT_OF_MEMORY|0:125\n";
    let table = client.sandbox.write("job/sacct.txt", table);
    let view = client.view("summary", json!([table.parent()]));
    let found = client.ask_at("definition", &view, "First cause: Out of memory");
    assert_eq!(target(&found[0]), (client.uri("job/sacct.txt"), 2));
}
