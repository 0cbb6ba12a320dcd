//! Dumps in the layout of the NCCL back end. They are composed after PyTorch's source, since writing them takes GPUs.

use serde_json::{Value, json};

use super::{first_line, notices};
use crate::sandbox::{Sandbox, assert_has};

const SECOND: u64 = 1_000_000_000;

/// Each of `records` is `GROUP NUMBER STATE NAME`, with a size after `=`. A group is its ranks' digits.
fn dump(records: &str, start: u64) -> Value {
    let mut config = json!({});
    let entry = |(record, index): (&str, u64)| {
        let (record, size) = record.split_once('=').unwrap_or((record, "8"));
        let parts: Vec<&str> = record.trim().splitn(4, ' ').collect();
        let (group, name) = (parts[0], parts[3]);
        let ranks = Vec::from_iter(group.chars().map(String::from)).join(", ");
        let description = if group == "0123" {
            "default_pg"
        } else {
            "undefined"
        };
        config[group] = json!({"name": group, "desc": description, "ranks": format!("[{ranks}]")});
        let sizes = json!([[size.parse::<u64>().unwrap()]]);
        json!({
            "record_id": index, "process_group": [group, description],
            "collective_seq_id": parts[1].parse::<u64>().unwrap(), "time_created_ns": (start + index) * SECOND,
            "profiling_name": format!("nccl:{name}"), "is_p2p": name.contains('-') || name == "coalesced",
            "input_sizes": sizes, "output_sizes": sizes, "input_dtypes": ["Float"], "output_dtypes": ["Float"],
            "state": parts[2], "retired": parts[2] == "completed",
        })
    };
    let entries = Vec::from_iter(records.split(';').zip(0..).map(entry));
    json!({"entries": entries, "pg_config": config, "version": "2.10"})
}

/// A rank without records has no dump.
fn job(ranks: [&str; 4]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (rank, records) in ranks.iter().enumerate().filter(|it| !it.1.is_empty()) {
        let dump = dump(
            &format!("0123 1 completed all_reduce_barrier;{records}"),
            1000,
        );
        // A pickle that Python has saved again is laid out otherwise than PyTorch's own.
        let content = match rank % 2 {
            0 => serde_json::to_vec(&dump).unwrap(),
            _ => serde_pickle::to_vec(&dump, serde_pickle::SerOptions::new()).unwrap(),
        };
        sandbox.write(format!("job/nccl_trace_rank_{rank}"), content);
    }
    sandbox
}

#[track_caller]
fn check(ranks: [&str; 4], reason: &str, odd: Option<&str>) {
    let report = job(ranks).triage(&["job"]);
    assert_eq!(report["reason"], reason, "{}", notices(&report));
    assert_eq!(report["outcome"], "stuck");
    assert_eq!(report["hang"]["odd"].as_str(), odd);
}

const SUM: &str = "0123 2 started all_reduce";
const SUMMED: &str = "0123 2 completed all_reduce";

#[test]
fn a_rank_that_has_queued_a_collective_may_still_wait_in_an_earlier_one() {
    let queued = "23 1 started broadcast;0123 2 scheduled all_reduce";
    check(
        [SUM, SUM, queued, "23 0 completed split"],
        "rank 3 never joined broadcast (collective 1 of group 23), where rank 2 waits; ranks 0-1 wait in turn",
        Some("3"),
    );
}

#[test]
fn groups_that_are_entered_in_another_order_deadlock() {
    let swapped = "01 1 started all_gather;0123 2 scheduled all_reduce";
    let usual = "0123 2 started all_reduce;01 1 scheduled all_gather";
    check(
        [usual, swapped, SUM, SUM],
        "rank 1 waits in all_gather (collective 1 of group 01), and ranks 0,2-3 wait in all_reduce (collective 2), each for the other",
        Some("1"),
    );
}

#[test]
fn members_that_got_past_a_broadcast_still_wait_with_their_group() {
    let (first, past) = (
        "0123 2 started broadcast",
        "0123 2 completed broadcast;0123 3 started all_reduce",
    );
    check(
        [first, past, "12 1 started all_gather", first],
        "rank 2 waits in all_gather (collective 1 of group 12), and ranks 0-1,3 wait in broadcast (collective 2) or later, each for the other",
        Some("2"),
    );
}

#[test]
fn a_missing_dump_does_not_hide_what_the_others_prove() {
    let summary = job([SUM, "", SUM, "23 0 completed split"]).stdout(&["triage", "job"]);
    assert!(
        summary.starts_with("Stuck: rank 3 never joined"),
        "{summary}"
    );
    assert_has(&summary, "Also suspect: rank 1 wrote no dump");
}

#[test]
fn the_first_mismatch_counts_and_not_the_hang_that_follows_it() {
    let with = |size| format!("0123 2 completed all_reduce={size};0123 3 started broadcast={size}");
    let (usual, other) = (with(8), with(4));
    check(
        [&other, &usual, &usual, &usual],
        "rank 0 called all_reduce with size [4], while ranks 1-3 gave size [8] (collective 2)",
        Some("0"),
    );
    let barrier = "0123 2 started all_reduce_barrier";
    check(
        [SUM, barrier, SUM, barrier],
        "no majority: ranks 0,2 called all_reduce, while ranks 1,3 called barrier (collective 2)",
        None,
    );
}

#[test]
fn sizes_may_differ_where_each_rank_has_its_own() {
    let with = |size| format!("0123 2 completed all_to_all={size};0123 3 completed gather={size}");
    let report = job([&with(1), &with(2), &with(3), &with(4)]).triage(&["job"]);
    assert_eq!(report["failures"], json!([]));
}

#[test]
fn a_collective_that_all_joined_blames_only_those_that_did_not_complete_it() {
    let all = "all of ranks 0-3 joined all_reduce (collective 2), and it did not complete";
    check([SUM; 4], all, None);
    let one = "rank 2 did not complete all_reduce (collective 2), though ranks 0-1,3 did";
    check([SUMMED, SUMMED, SUM, SUMMED], one, Some("2"));
    let last = "rank 3 wrote no dump, while ranks 0-2 wait in all_reduce (collective 2)";
    check([SUM, SUM, SUM, ""], last, Some("3"));
    let extra = format!("{SUMMED};0123 3 started all_reduce_barrier");
    let only = "only rank 0 called barrier (collective 3), and ranks 1-3 never joined";
    check([&extra, SUMMED, SUMMED, SUMMED], only, Some("0"));
}

#[test]
fn sends_and_receives_are_followed_to_their_peers() {
    // Peers count within the group, and the parts of a batch are never marked as completed.
    let batch = "13 0 scheduled send 0->1;13 0 scheduled recv 0<-1;13 0";
    let pipeline = format!("{batch} completed coalesced;{batch} started coalesced");
    let past = "13 0 scheduled recv 1<-0;13 0 scheduled send 1->0;13 0 completed coalesced";
    check(
        [SUM, &pipeline, SUM, past],
        "rank 3 never joined recv (group 13), where rank 1 waits; ranks 0,2 wait in turn",
        Some("3"),
    );
    check(
        ["01 0 started recv 0<-1", "01 0 started recv 1<-0", SUM, SUM],
        "rank 0 waits in recv (group 01), and rank 1 waits in recv (group 01), each for the other",
        None,
    );
}

#[test]
fn a_dump_of_an_earlier_run_or_of_another_rank_is_left_out() {
    let sandbox = job([SUM, SUM, SUM, SUM]);
    let earlier = dump("0123 2 started broadcast", 0).to_string();
    sandbox.write("job/nccl_trace_rank_2", earlier);
    sandbox.write("job/nccl_trace_rank_9", dump(SUM, 1000).to_string());
    let report = sandbox.triage(&["job"]);
    assert_has(
        &notices(&report),
        "job/nccl_trace_rank_2 is left out: it ends before",
    );
    assert_has(
        &notices(&report),
        "job/nccl_trace_rank_9 is left out: its name gives rank 9",
    );
    assert_has(
        report["reason"].as_str().unwrap(),
        "rank 2 left no dump of this run",
    );
}

#[test]
fn the_recorders_outrank_the_watchdog_and_the_launcher() {
    let sandbox = job([SUM, SUM, "0123 2 started broadcast", SUM]);
    let timed_out = |rank| {
        format!(
            "[rank{rank}]:[E304 10:15:02.1 ProcessGroupNCCL.cpp:600] [Rank {rank}] Watchdog caught collective operation timeout: \
             WorkNCCL(SeqNum=2, OpType=ALLREDUCE, Timeout(ms)=600000) ran for 600031 milliseconds before timing out.\n"
        )
    };
    let end = "E0304 10:15:09.4 4300 api.py:869] failed (exitcode: -6) local_rank: 0 (pid: 4321) of binary: /usr/bin/python3
slurmstepd: error: *** JOB 70311 ON n01 CANCELLED AT 2025-03-04T11:15:02 DUE TO TIME LIMIT ***\n";
    sandbox.write("slurm-70311.out", [0, 1, 3].map(timed_out).concat() + end);
    assert_eq!(
        first_line(&sandbox, &["slurm-70311.out", "job"]),
        "Stuck: rank 2 called broadcast, while ranks 0-1,3 called all_reduce (collective 2)"
    );
}
