//! The row of flight-recorder dumps, which are written opcode for opcode as PyTorch's pickler does.

use std::collections::HashMap;
use std::process::Command;

use serde_json::Value;

use crate::commands::peers;
use crate::measure::{MB, median, size_in_words};
use crate::{Bench, Row};

const COLLECTIVES: u64 = 2000;
const RANKS_ON_A_NODE: u64 = 8;
/// The distinct calls of a training step, and how deep their stacks are.
const CALLS: u64 = 40;
const FRAMES: u64 = 24;
const LOAD_ALL: &str = "import gc, glob, pickle, sys
gc.disable()
for path in glob.glob(sys.argv[1] + '/*'): pickle.load(open(path, 'rb'))";

pub(crate) fn run(bench: &Bench) {
    if !bench.wants(Row::Dumps) {
        return;
    }
    let ranks = bench.scaled(4096).next_multiple_of(RANKS_ON_A_NODE);
    let (folder, absent) = (bench.log_path("dumps"), ranks / 3);
    std::fs::create_dir_all(&folder).unwrap();
    let mut bytes = 0;
    for rank in 0..ranks {
        let dump = dump(rank, ranks, absent);
        bytes += dump.len() as u64;
        std::fs::write(folder.join(format!("trace_rank_{rank}")), dump).unwrap();
    }
    // SAFETY: it takes no arguments. Without it, the kernel would write the dumps while they are timed.
    unsafe { libc::sync() };

    let mut triage = bench.ranklens(&["triage", "--json"]);
    let ours = median(triage.arg(&folder), bench.options.runs).unwrap();
    let report: Value = serde_json::from_str(&ours.output).unwrap();
    let expected = format!("rank {absent} never joined all_reduce at model.py:");
    assert!(
        report["reason"].as_str().unwrap().starts_with(&expected),
        "{}",
        report["reason"]
    );
    let python = median(
        Command::new("python3").args(["-c", LOAD_ALL]).arg(&folder),
        1,
    );
    bench.row(
        &format!(
            "`triage`, {ranks} dumps of {COLLECTIVES} collectives, {}",
            size_in_words(bytes)
        ),
        &ours.to_string(),
        &peers([("pickle.load", python)]),
        "under 30 s and 500 MB",
        Some(ours.time.as_secs() < 30 && ours.peak_bytes < 500 * MB),
    );
    if bench.options.keep.is_none() {
        std::fs::remove_dir_all(&folder).unwrap();
    }
}

/// Collectives take turns between the rank's node and the world. `absent` misses the last on its
/// node, so that its neighbours wait there, and all others for them.
fn dump(rank: u64, ranks: u64, absent: u64) -> Vec<u8> {
    let node = rank / RANKS_ON_A_NODE;
    let groups = [
        (
            (node + 1).to_string(),
            "tensor_parallel",
            node * RANKS_ON_A_NODE..(node + 1) * RANKS_ON_A_NODE,
        ),
        ("0".to_owned(), "default_pg", 0..ranks),
    ];
    let mut out = Pickler::default();
    out.raw(b"\x80\x02}(")
        .text("version")
        .text("2.10")
        .text("pg_config")
        .raw(b"}(");
    for (name, description, members) in groups.clone() {
        out.text(&name)
            .raw(b"}(")
            .text("name")
            .text(&name)
            .text("desc")
            .text(description);
        out.text("ranks")
            .text(&format!("{:?}", Vec::from_iter(members)))
            .raw(b"u");
    }
    out.raw(b"u").text("entries").raw(b"](");
    let end = 10 * COLLECTIVES - if rank == absent { 2 } else { 0 };
    let first_open = 10 * COLLECTIVES
        - if node == absent / RANKS_ON_A_NODE {
            2
        } else {
            1
        };
    for id in end - COLLECTIVES..end {
        let (call, (name, description, _)) = (id % CALLS, &groups[id as usize % 2]);
        let (time, is_done) = (
            1_741_083_302_000_000_000 + id * 1_000_000 + rank,
            id < first_open,
        );
        out.raw(b"}(").text("frames").raw(b"](");
        out.frame(
            "all_reduce",
            "/opt/env/site-packages/torch/distributed/distributed_c10d.py",
            3245,
        );
        out.frame("forward", "/work/model.py", 100 + call);
        (2..FRAMES).for_each(|depth| out.frame("step", "/work/train.py", depth));
        out.raw(b"e")
            .text("record_id")
            .number(id)
            .text("pg_id")
            .number(1 - id % 2);
        out.text("process_group")
            .text(name)
            .text(description)
            .raw(b"\x86");
        out.text("thread_name")
            .text("python")
            .text("thread_id")
            .text(&format!("1401579{rank}"));
        out.text("collective_seq_id")
            .number(id / 2 + 1)
            .text("p2p_seq_id")
            .number(0);
        out.text("op_id")
            .number(id / 2 + 1)
            .text("profiling_name")
            .text("nccl:all_reduce");
        out.text("time_created_ns").number(time);
        for (sizes, types) in [
            ("input_sizes", "input_dtypes"),
            ("output_sizes", "output_dtypes"),
        ] {
            out.text(sizes)
                .raw(b"](](")
                .number(4096)
                .number(128 * (call + 1))
                .raw(b"ee");
            out.text(types).raw(b"](").text("BFloat16").raw(b"e");
        }
        out.text("state")
            .text(if is_done { "completed" } else { "scheduled" });
        out.text("time_discovered_started_ns")
            .raw(b"N")
            .text("time_discovered_completed_ns");
        match is_done {
            true => out.number(time + 500_000).text("retired").raw(b"\x88"),
            false => out.raw(b"N").text("retired").raw(b"\x89"),
        };
        out.text("timeout_ms")
            .number(600_000)
            .text("is_p2p")
            .raw(b"\x89u");
    }
    out.raw(b"eu.");
    out.bytes
}

/// Strings and frames are written once, and referred to afterwards.
#[derive(Default)]
struct Pickler {
    bytes: Vec<u8>,
    texts: HashMap<String, u32>,
    frames: HashMap<u64, u32>,
}

impl Pickler {
    fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    fn number(&mut self, number: u64) -> &mut Self {
        let bytes = number.to_le_bytes();
        match number {
            ..0x100 => self.raw(b"K").raw(&bytes[..1]),
            0x100..0x1_0000 => self.raw(b"M").raw(&bytes[..2]),
            0x1_0000..0x8000_0000 => self.raw(b"J").raw(&bytes[..4]),
            _ => self.raw(b"\x8a\x08").raw(&bytes),
        }
    }

    fn text(&mut self, text: &str) -> &mut Self {
        if let Some(&key) = self.texts.get(text) {
            return self.key(*b"hj", key);
        }
        let key = self.next_key();
        self.texts.insert(text.to_owned(), key);
        self.raw(b"X").raw(&(text.len() as u32).to_le_bytes());
        self.raw(text.as_bytes()).key(*b"qr", key)
    }

    /// No two frames have the same line.
    fn frame(&mut self, name: &str, file: &str, line: u64) {
        if let Some(&key) = self.frames.get(&line) {
            self.key(*b"hj", key);
            return;
        }
        self.raw(b"}(")
            .text("name")
            .text(name)
            .text("filename")
            .text(file);
        self.text("line").number(line).raw(b"u");
        let key = self.next_key();
        self.frames.insert(line, key);
        self.key(*b"qr", key);
    }

    fn next_key(&self) -> u32 {
        (self.texts.len() + self.frames.len()) as u32
    }

    fn key(&mut self, [short, long]: [u8; 2], key: u32) -> &mut Self {
        match u8::try_from(key) {
            Ok(key) => self.raw(&[short, key]),
            Err(_) => self.raw(&[long]).raw(&key.to_le_bytes()),
        }
    }
}
