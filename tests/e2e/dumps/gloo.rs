//! Dumps that PyTorch wrote. What is right follows from `tests/dumps/train.py`.

use std::time::{Duration, SystemTime};

use serde_json::json;

use super::{copy_recorded, first_cause, first_line, notices};
use crate::sandbox::{Sandbox, assert_has, gzip};

const KIND: &str = "Stuck: rank 2 called broadcast at train.py:28, while ranks 0-1,3 called all_reduce at train.py:24 (collective 4)";

fn recorded(fault: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    copy_recorded(&sandbox, fault);
    sandbox
}

fn read(sandbox: &Sandbox, path: &str) -> Vec<u8> {
    std::fs::read(sandbox.workspace().join(path)).unwrap()
}

fn remove(sandbox: &Sandbox, path: &str) {
    std::fs::remove_file(sandbox.workspace().join(path)).unwrap();
}

#[test]
fn the_first_line_names_the_rank_and_the_call() {
    let never_joined = "Stuck: rank 1 never joined all_reduce at train.py:24 (collective 4), where ranks 0,2-3 wait";
    for (fault, line, odd) in [
        ("kind", KIND, Some("2")),
        ("absent", never_joined, Some("1")),
        // The others timed out before they dumped, and the log has their exceptions.
        ("late", never_joined, Some("1")),
        (
            "chain",
            "Stuck: rank 3 never joined all_gather at train.py:35 (collective 3 of group 2), where rank 2 waits; ranks 0-1 wait in turn",
            Some("3"),
        ),
        (
            "size",
            "Stuck: rank 0 called all_reduce at train.py:24 with size [6], while ranks 1-3 gave size [8] (collective 4)",
            Some("0"),
        ),
        (
            "type",
            "Best lead: rank 3 called all_reduce at train.py:24 with type Int, while ranks 0-2 gave type Float (collective 4)",
            None,
        ),
        (
            "healthy",
            "No failure message: there is no log, and the other files show no failure",
            None,
        ),
    ] {
        let sandbox = recorded(fault);
        assert_eq!(first_line(&sandbox, &["job"]), line);
        let report = sandbox.triage(&["job"]);
        assert_eq!(report["hang"]["odd"].as_str(), odd, "{fault}");
        assert_eq!(notices(&report), "", "{fault}");
    }
}

#[test]
fn a_finding_is_a_failure_with_its_source() {
    let sandbox = recorded("kind");
    let report = sandbox.triage(&["job"]);
    let cause = first_cause(&report);
    let facts = json!([cause["origin"], cause["rank"], cause["path"]]);
    assert_eq!(facts, json!(["dump", 2, "job/trace_rank_2"]));
    assert_eq!(report["first_cause_rule"], "flight-recorder");
    let summary = sandbox.stdout(&["triage", "job"]);
    assert_has(&summary, "> 28 |     dist.broadcast(");
    let shown = sandbox.stdout(&["show", "--rank", "0", "job"]);
    assert_has(&shown, "waiting in all_reduce");
    let summary = recorded("absent").stdout(&["triage", "job"]);
    assert_has(&summary, "> 24 |     dist.all_reduce(");
}

#[test]
fn the_same_fault_on_another_rank_has_the_same_key() {
    let sandbox = recorded("absent");
    for (from, to) in [(0, 2), (1, 3), (2, 0), (3, 1)] {
        let dump = read(&sandbox, &format!("job/trace_rank_{from}"));
        sandbox.write(format!("other/trace_rank_{to}"), dump);
    }
    let table = sandbox.stdout(&["jobs", "--json", "job", "other"]);
    let table: serde_json::Value = serde_json::from_str(&table).unwrap();
    assert_has(table["jobs"][1]["reason"].as_str().unwrap(), "rank 3 never");
    assert_eq!(table["causes"][0]["jobs"], json!([0, 1]));
}

#[test]
fn json_packing_and_other_names_read_alike() {
    let sandbox = recorded("kind");
    for rank in 0..4 {
        let pickle = read(&sandbox, &format!("job/trace_rank_{rank}"));
        sandbox.write(format!("named/fr_node07_{rank}.pkl.gz"), gzip(&pickle));
        let json = read(&sandbox, &format!("job/trace_rank_{rank}.json"));
        sandbox.write(format!("json/rank{rank}_node07.json"), json);
    }
    assert_eq!(first_line(&sandbox, &["named"]), KIND);
    let mut archive = tar::Builder::new(Vec::new());
    (archive.append_dir_all("job", sandbox.workspace().join("job"))).unwrap();
    sandbox.write("saved.tgz", gzip(&archive.into_inner().unwrap()));
    assert_eq!(first_line(&sandbox, &["saved.tgz"]), KIND);
    assert_eq!(
        first_line(&sandbox, &["json"]),
        "Stuck: rank 2 called broadcast, while ranks 0-1,3 called all_reduce (collective 4)"
    );
}

#[test]
fn no_dump_is_a_finding_of_its_own() {
    let sandbox = recorded("absent");
    remove(&sandbox, "job/trace_rank_1");
    assert_eq!(
        first_line(&sandbox, &["job"]),
        "Stuck: rank 1 wrote no dump, while ranks 0,2-3 wait in all_reduce at train.py:24 (collective 4)"
    );
    let report = sandbox.triage(&["job"]);
    assert_eq!(report["hang"]["odd"], "1");
    assert_eq!(report["first_cause_decided"], false);
    let alone = sandbox.triage(&["job/trace_rank_3"]);
    assert_eq!(alone["hang"]["odd"], json!(null));

    // Gloo does not record whether rank 3 got through its last collective, or lost rank 0 in it.
    let sandbox = recorded("chain");
    remove(&sandbox, "job/trace_rank_0");
    let summary = sandbox.stdout(&["triage", "job"]);
    assert!(
        summary.starts_with("Stuck: rank 0 wrote no dump"),
        "{summary}"
    );
    assert_has(&summary, "Also suspect: rank 3 never joined");
}

#[test]
fn ranks_that_lost_a_peer_point_to_the_one_without_a_dump() {
    let sandbox = recorded("healthy");
    remove(&sandbox, "job/trace_rank_2");
    let report = sandbox.triage(&["job"]);
    assert_eq!(report["failures"], json!([]));
    assert_eq!(
        notices(&report),
        "There is no flight-recorder dump of rank 2."
    );
    let lost = |rank| {
        format!(
            "[rank{rank}]: Traceback (most recent call last):
[rank{rank}]:   File \"train.py\", line 24, in average
[rank{rank}]: RuntimeError: [gloo/transport/tcp/pair.cc:537] Connection reset by peer
"
        )
    };
    sandbox.write("job/job.log", [0, 1, 3].map(lost).concat());
    let line = first_line(&sandbox, &["job"]);
    assert!(
        line.starts_with("Best lead: rank 2 wrote no dump"),
        "{line}"
    );
    assert_eq!(sandbox.triage(&["job"])["outcome"], "failed");
}

#[test]
fn dumps_beside_several_logs_are_no_job_of_their_own() {
    let sandbox = recorded("kind");
    sandbox.write("job/train.log", "step 1\n");
    sandbox.write("job/loader.log", "opened shard 1\n");
    assert_eq!(first_line(&sandbox, &["job"]), KIND);
}

#[test]
fn a_failure_in_the_log_explains_why_a_rank_is_absent() {
    let sandbox = recorded("absent");
    let log = "[rank1]: Traceback (most recent call last):
[rank1]:   File \"train.py\", line 39, in step
[rank1]: KeyError: 'shard'
";
    sandbox.write("job/job.log", log);
    let line = first_line(&sandbox, &["job"]);
    assert_eq!(line, "First cause: KeyError: 'shard' · rank 1");
    remove(&sandbox, "job/trace_rank_1");
    sandbox.write("job/job.log", "srun: error: n01: task 1: Killed\n");
    let line = first_line(&sandbox, &["job"]);
    assert!(
        line.starts_with("Best lead: SIGKILL") && line.ends_with("rank 1"),
        "{line}"
    );
}

#[test]
fn a_bad_dump_is_named_and_the_rest_are_judged() {
    let sandbox = recorded("kind");
    remove(&sandbox, "job/trace_rank_1.json");
    let whole = read(&sandbox, "job/trace_rank_1");
    let with_class = b"\x80\x02}X\x09\0\0\0pg_configccollections\nOrderedDict\n)Rs.";
    let nested = [&b"\x80\x02)"[..], &[0x85; 100_000], b"."].concat();
    // Each tuple holds the one before twice.
    let doubling = (0..30).flat_map(|key| [b'q', key, b'h', key, 0x86]);
    let unfolding = [&b"\x80\x02)"[..], &Vec::from_iter(doubling), b"."].concat();
    for (content, why) in [
        (&b""[..], "it is empty"),
        (&whole[..whole.len() / 2], "it is cut short"),
        (&whole[..10], "it is cut short"),
        (b"{\"entries\":[{\"collective_seq_id\":1", "it is cut short"),
        (b"\x80\x02]K\x01a.", "it is no dump of the flight recorder"),
        (with_class, "it is a pickle of more than plain data"),
        (&nested, "it unfolds to more"),
        (&unfolding, "it unfolds to more"),
        (&[0; 600], "it is neither a pickle nor JSON"),
    ] {
        sandbox.write("job/trace_rank_1", content);
        let report = sandbox.triage(&["job"]);
        let expected = format!("job/trace_rank_1 is left out: {why}");
        assert_has(&notices(&report), &expected);
        let reason = report["reason"].as_str().unwrap();
        assert_has(
            reason,
            "rank 2 called broadcast at train.py:28, while ranks 0,3",
        );
    }
    let alone = sandbox.run(&["triage", "job/trace_rank_1"]);
    assert_eq!(alone.status.code(), Some(2));
    assert_has(&String::from_utf8_lossy(&alone.stderr), "job/trace_rank_1");
}

#[test]
fn dumps_that_are_older_than_a_finished_job_are_left_out() {
    let sandbox = recorded("absent");
    let log = sandbox.write("job/job.log", "step 1\nTraining completed successfully\n");
    let later = SystemTime::now() + Duration::from_secs(60);
    (std::fs::File::open(log).unwrap().set_modified(later)).unwrap();
    let report = sandbox.triage(&["job"]);
    assert_eq!(
        (&report["outcome"], &report["failures"]),
        (&json!("finished"), &json!([]))
    );
    assert_has(
        &notices(&report),
        "job/trace_rank_0 is left out: the job finished after",
    );
}
