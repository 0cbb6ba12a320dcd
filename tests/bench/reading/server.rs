//! The rows of the language server, driven over standard input and output.

use std::time::Duration;

use serde_json::{Value, json};

use crate::client::{Client, uri};
use crate::commands::RANKS;
use crate::generator::{CRASH_LINE, Plan, Style, Truth};
use crate::measure::{MB, percentile, size_in_words, time_in_words};
use crate::{Bench, Row};

const SAMPLES: u32 = 100;

/// A server with one log open.
struct Session {
    client: Client,
    plan: Plan,
    truth: Truth,
    uri: String,
    /// From the first byte of the log to its diagnostics.
    opening: Duration,
}

pub(crate) fn run(bench: &Bench) {
    if bench.wants(Row::Start) {
        let times = (0..21).map(|_| start(bench).1).collect();
        row(
            bench,
            "Server: start, to `initialize` answered",
            &[(percentile(times, 0.5), 20)],
        );
    }
    if bench.wants(Row::Open) {
        let size = bench.scaled(10 * MB);
        let times = (0..bench.options.runs).map(|_| Session::open(bench, size).opening);
        let work = format!("Server: open {}, to diagnostics", size_in_words(size));
        row(bench, &work, &[(percentile(times.collect(), 0.5), 200)]);
    }
    if bench.wants(Row::Requests) {
        requests(bench);
    }
    if bench.wants(Row::Append) {
        let size = bench.scaled(20 * MB);
        append(bench, Plan::quiet(Style::OpenMpi, RANKS, size), "");
        // One rank's crash takes so many bytes.
        let ranks = (size / 2750).max(200) as u32;
        let plan = Plan {
            crashing: (0..ranks).collect(),
            ..Plan::quiet(Style::OpenMpi, ranks, 0)
        };
        append(bench, plan, " in which every rank crashed");
    }
    if bench.wants(Row::Idle) {
        idle(bench);
    }
}

fn start(bench: &Bench) -> (Client, Duration) {
    Client::start(bench.ranklens(&["lsp"]), bench.workspace.path())
}

fn requests(bench: &Bench) {
    let mut session = Session::open(bench, bench.scaled(20 * MB));
    let size = size_in_words(session.truth.bytes);
    let work = format!("Server: hover, definition and folds in {size}, 95th percentile");
    row(bench, &work, &session.percentiles(&mut |_| {}));

    let other = bench.log_path("other.log");
    let size = size_in_words(
        Plan::quiet(Style::Srun, RANKS, bench.scaled(1000 * MB))
            .write(&other)
            .bytes,
    );
    let mut readings = 0;
    let times = session.percentiles(&mut |client| {
        if client.pending.is_empty() {
            // Under a new name each time, so that the server cannot answer from memory.
            readings += 1;
            let name = bench.logs.path().join(format!("other-{readings}.log"));
            std::fs::hard_link(&other, &name)
                .or_else(|_| std::os::unix::fs::symlink(&other, &name))
                .unwrap();
            let command = json!({"command": "ranklens.summary", "arguments": [uri(&name)]});
            client.begin("workspace/executeCommand", command);
        }
    });
    row(
        bench,
        &format!("The same while the server reads another log of {size}"),
        &times,
    );
    bench.discard(&other);
}

/// Each append ends with a new failure.
fn append(bench: &Bench, plan: Plan, state: &str) {
    let Session {
        mut client,
        plan,
        truth,
        uri,
        ..
    } = Session::of(bench, plan);
    let mut lines = truth.lines;
    let mut times = Vec::new();
    for (version, name) in (2..).zip('a'..='u') {
        let label = plan.label(plan.ranks + version, "stderr");
        let text = format!("{label}refining the mesh\n").repeat(29)
            + &format!(
                "{label}solver: src/solver.c:{version}: refine_{name}: Assertion `{name}_fits' failed.\n"
            );
        let end = json!({"line": lines, "character": 0});
        lines += text.lines().count() as u64;
        let sent = client.notify(
            "textDocument/didChange",
            json!({
                "textDocument": {"uri": uri, "version": version},
                "contentChanges": [{"range": {"start": end, "end": end}, "text": text}],
            }),
        );
        let (arrived, count) = client.diagnostics(version);
        assert_eq!(count, version as usize);
        times.push(arrived - sent);
    }
    let work = format!(
        "Server: append 1 KB to {}{state}, to diagnostics",
        size_in_words(truth.bytes)
    );
    row(bench, &work, &[(percentile(times, 0.5), 50)]);
}

/// With a log open, and the summary of a folder that does not change.
fn idle(bench: &Bench) {
    const WATCHED: Duration = Duration::from_secs(30);
    let (folder, ranks) = (bench.log_path("idle"), bench.scaled(10_000));
    for rank in 0..ranks {
        let place = folder.join(format!("1/rank.{rank}"));
        std::fs::create_dir_all(&place).unwrap();
        std::fs::write(place.join("stderr"), "refining the mesh\n".repeat(30)).unwrap();
    }
    let Session { mut client, .. } = Session::open(bench, bench.scaled(10 * MB));
    // A file is read once more when its last write is two seconds old.
    std::thread::sleep(Duration::from_secs(3));
    let command = json!({"command": "ranklens.summary", "arguments": [uri(&folder)]});
    let view = client.request("workspace/executeCommand", command).0["uri"].take();
    let path = url::Url::parse(view.as_str().unwrap())
        .unwrap()
        .to_file_path();
    let text = std::fs::read_to_string(path.unwrap()).unwrap();
    let document = json!({"uri": view, "languageId": "ranklens", "version": 1, "text": text});
    client.notify("textDocument/didOpen", json!({"textDocument": document}));

    let before = processor_time(client.server.id());
    std::thread::sleep(WATCHED);
    let share = (processor_time(client.server.id()) - before).div_duration_f64(WATCHED);
    bench.row(
        &format!("Server: idle, with a log open and the summary of {ranks} rank files"),
        &format!("{:.1}% of a core", 100.0 * share),
        "",
        "under 1%",
        Some(share < 0.01),
    );
}

fn processor_time(process: u32) -> Duration {
    let status = std::fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
    let fields = status.rsplit_once(") ").unwrap().1.split(' ');
    // In user mode and in the kernel, in hundredths of a second.
    let ticks = fields.skip(11).take(2).map(|it| it.parse::<u64>().unwrap());
    Duration::from_millis(10 * ticks.sum::<u64>())
}

impl Session {
    fn open(bench: &Bench, bytes: u64) -> Self {
        Self::of(bench, Plan::quiet(Style::OpenMpi, RANKS, bytes))
    }

    fn of(bench: &Bench, plan: Plan) -> Self {
        let log = bench.log_path("open.log");
        let truth = plan.write(&log);
        let (uri, text) = (uri(&log), std::fs::read_to_string(&log).unwrap());
        let (mut client, _) = start(bench);
        let document = json!({"uri": uri, "languageId": "log", "version": 1, "text": text});
        let sent = client.notify("textDocument/didOpen", json!({"textDocument": document}));
        let (arrived, count) = client.diagnostics(1);
        assert_eq!(count, 1);
        Self {
            client,
            plan,
            truth,
            uri,
            opening: arrived - sent,
        }
    }

    /// Of hover, definition and folds, each with its target. `before` runs before each request.
    fn percentiles(&mut self, before: &mut dyn FnMut(&mut Client)) -> [(Duration, u64); 3] {
        let (first, crashes) = (self.truth.crash, self.plan.crashing.len() as u64);
        let crash_lines = self.truth.lines - first;
        let mut measure = |method: &str, lines: u64, is_right: fn(&Value) -> bool| {
            let times = (0..SAMPLES).map(|sample| {
                before(&mut self.client);
                let position = json!({"line": first + u64::from(sample) % lines, "character": 30});
                let parameters = json!({"textDocument": {"uri": self.uri}, "position": position});
                let (result, time) = self.client.request(method, parameters);
                assert!(is_right(&result), "{method}: {result}");
                time
            });
            percentile(times.collect(), 0.95)
        };
        let hover = measure("textDocument/hover", crash_lines, |hover| {
            hover.to_string().contains("1,1365,4095")
        });
        let definition = measure("textDocument/definition", crashes, |found| {
            let first = found.get(0).unwrap_or(found);
            first["uri"]
                .as_str()
                .is_some_and(|uri| uri.ends_with("/src/solver.c"))
                && first["range"]["start"]["line"] == CRASH_LINE - 1
        });
        let folds = measure("textDocument/foldingRange", 1, |folds| {
            folds.as_array().is_some_and(|folds| !folds.is_empty())
        });
        [(hover, 10), (definition, 10), (folds, 50)]
    }
}

/// Times, each with its target in milliseconds.
fn row(bench: &Bench, work: &str, times: &[(Duration, u64)]) {
    let figures: Vec<String> = times.iter().map(|&(time, _)| time_in_words(time)).collect();
    let targets: Vec<String> = times.iter().map(|(_, target)| target.to_string()).collect();
    let is_met = times
        .iter()
        .all(|&(time, target)| time < Duration::from_millis(target));
    bench.row(
        work,
        &figures.join(", "),
        "",
        &format!("under {} ms", targets.join(", ")),
        Some(is_met),
    );
}
