//! Writes seeded logs of a made-up solver, and tells what is true of them.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

/// Where every crash happens.
pub(crate) const CRASH_LINE: u32 = 42;
pub(crate) const FRAMES: usize = 30;
const SEED: u64 = 0x5eed;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(crate) enum Style {
    OpenMpi,
    Srun,
    Pytorch,
    Untagged,
    /// srun's labels before a logger's times, colours, tabs and other than ASCII
    Logger,
    /// Lines of a dozen bytes
    Short,
    /// NCCL's debug output
    Nccl,
    /// Labels with a host of 40 characters
    LongHost,
    /// Progress bars that redraw themselves
    Bars,
}

/// A job whose ranks print progress up to a size, after which some of them crash in the same way.
#[derive(Clone)]
pub(crate) struct Plan {
    pub style: Style,
    pub ranks: u32,
    pub bytes: u64,
    pub crashing: Vec<u32>,
}

pub(crate) struct Truth {
    pub bytes: u64,
    pub lines: u64,
    /// By rank.
    pub lines_of: Vec<u64>,
    /// The first line of the crashes, from 0, which prints the position of the first.
    pub crash: u64,
}

impl Style {
    /// The others are shapes of output that cost more for each byte.
    pub(crate) fn is_usual(self) -> bool {
        !matches!(self, Self::Short | Self::Nccl | Self::LongHost | Self::Bars)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::OpenMpi => "Open MPI tags",
            Self::Srun => "srun labels",
            Self::Pytorch => "PyTorch",
            Self::Untagged => "untagged",
            Self::Logger => "srun labels and a logger",
            Self::Short => "lines of a dozen bytes",
            Self::Nccl => "NCCL's debug output",
            Self::LongHost => "long host labels",
            Self::Bars => "progress bars",
        }
    }
}

impl Plan {
    /// Three ranks crash.
    pub(crate) fn quiet(style: Style, ranks: u32, bytes: u64) -> Self {
        let crashing = vec![1, ranks / 3, ranks - 1];
        Self {
            style,
            ranks,
            bytes,
            crashing,
        }
    }

    pub(crate) fn write(&self, path: &Path) -> Truth {
        let mut random = fastrand::Rng::with_seed(SEED);
        let mut file = BufWriter::with_capacity(1 << 20, File::create(path).unwrap());
        let mut truth = Truth {
            bytes: 0,
            lines: 0,
            lines_of: vec![0; self.ranks as usize],
            crash: 0,
        };
        let mut write = |truth: &mut Truth, rank: u32, label: &str, text: &str| {
            for part in [label, text, "\n"] {
                file.write_all(part.as_bytes()).unwrap();
                truth.bytes += part.len() as u64;
            }
            truth.lines += 1;
            truth.lines_of[rank as usize] += 1;
        };

        let texts: Vec<String> = (0..10_000)
            .map(|_| match self.style {
                Style::Logger => logger_line(&mut random),
                Style::Short => format!("it {}", random.u8(..100)),
                Style::Nccl => nccl_line(&mut random),
                Style::Bars => bar_line(&mut random),
                _ => progress_line(&mut random),
            })
            .collect();
        let labels: Vec<String> = (0..self.ranks)
            .map(|rank| self.label(rank, "stdout"))
            .collect();
        while truth.bytes < self.bytes {
            let rank = random.u32(..self.ranks);
            for _ in 0..random.u8(1..=4) {
                write(
                    &mut truth,
                    rank,
                    &labels[rank as usize],
                    &texts[random.usize(..texts.len())],
                );
            }
        }

        truth.crash = truth.lines;
        // The ranks of one node die together, so their lines take turns.
        for node in self.crashing.chunks(64) {
            let crashes: Vec<_> = node
                .iter()
                .map(|&rank| {
                    (
                        rank,
                        self.label(rank, "stderr"),
                        self.crash(rank, &mut random),
                    )
                })
                .collect();
            for line in 0..crashes[0].2.len() {
                for (rank, label, lines) in &crashes {
                    write(&mut truth, *rank, label, &lines[line]);
                }
            }
        }
        // Or the kernel would be writing it out, on one of the cores, while it is timed.
        file.into_inner().unwrap().sync_all().unwrap();
        truth
    }

    pub(crate) fn label(&self, rank: u32, stream: &str) -> String {
        let width = (self.ranks - 1).to_string().len();
        match self.style {
            Style::OpenMpi => format!("[1,{rank}]<{stream}>:"),
            Style::Srun | Style::Logger | Style::Short | Style::Bars => format!("{rank:>width$}: "),
            Style::Nccl if stream == "stdout" => {
                let (node, gpu) = (rank / 8, rank % 8);
                format!("nid{node:06}:{}:{} [{gpu}] ", 30_000 + gpu, 31_000 + gpu)
            }
            Style::Pytorch | Style::Nccl => format!("[rank{rank}]: "),
            Style::LongHost => format!("{} {rank}: ", self.host(rank)),
            Style::Untagged => String::new(),
        }
    }

    fn host(&self, rank: u32) -> String {
        match self.style {
            Style::LongHost => format!("x{:04}c0s0b0n0.hsn.cm.cluster.example.org", rank / 64),
            _ => format!("node{:04}", rank / 64),
        }
    }

    fn crash(&self, rank: u32, random: &mut fastrand::Rng) -> Vec<String> {
        match self.style {
            Style::Pytorch | Style::Nccl => traceback(),
            // Nothing would tell whose assertion a bare line is.
            Style::Untagged => signal_report(&self.host(rank), rank, random),
            _ => {
                let assertion = format!(
                    "solver: src/solver.c:{CRASH_LINE}: solver_step: Assertion `n > 0' failed."
                );
                [
                    vec![assertion],
                    signal_report(&self.host(rank), rank, random),
                ]
                .concat()
            }
        }
    }
}

/// The files that the crashes name.
pub(crate) fn write_source(workspace: &Path) {
    std::fs::create_dir_all(workspace.join("src")).unwrap();
    for name in ["src/solver.c", "src/solver.py"] {
        std::fs::write(workspace.join(name), "\n".repeat(500)).unwrap();
    }
}

/// Some of these hold words that a careless search takes for trouble.
fn progress_line(random: &mut fastrand::Rng) -> String {
    let (step, count, value) = (random.u32(..100_000), random.u32(..5000), random.f64());
    match random.u8(..20) {
        0 => format!("error norm {value:.4e} is below the tolerance after {count} iterations"),
        1 => format!(
            "wrote checkpoint /scratch/run17/state.{step:06}.h5 ({count} MB) in {value:.3} s"
        ),
        2 => format!("WARNING: time step cut to {value:.3e} at step {step}, cell {count}"),
        3..=6 => {
            format!("halo exchange: {count} faces to 26 neighbours, {value:.6} s, step {step}")
        }
        7..=9 => format!("  {count:5} KSP Residual norm {value:.12e}"),
        _ => format!(
            "step {step:6} t={:10.5} dt=1.25e-04 energy={value:.9} iterations={count}",
            value * 90.0
        ),
    }
}

fn logger_line(random: &mut fastrand::Rng) -> String {
    let (minute, second, milli) = (random.u8(..60), random.u8(..60), random.u16(..1000));
    let time = format!("2025-03-04 10:{minute:02}:{second:02},{milli:03}");
    let text = progress_line(random);
    match random.u8(..4) {
        0 => format!("{time} \x1b[32mINFO\x1b[0m {text}"),
        1 => format!("{time} INFO\tsolver\t{text}"),
        2 => format!("{time} INFO {text} in {} µs", random.u16(..)),
        _ => format!("{time} INFO {text}"),
    }
}

fn nccl_line(random: &mut fastrand::Rng) -> String {
    let (channel, peer, address) = (random.u8(..32), random.u32(..4096), random.u32(..));
    match random.u8(..4) {
        0 => format!(
            "NCCL INFO Channel {channel:02}/0 : {peer}[1] -> {}[2] via P2P/CUMEM",
            peer + 1
        ),
        1 => format!(
            "NCCL INFO {} Bytes -> Algo 1 proto 2 time 88.1",
            address >> 8
        ),
        _ => format!(
            "NCCL INFO AllReduce: opCount {peer:x} sendbuff 0x7f{address:08x}00 recvbuff 0x7f{address:08x}00 count 1048576 datatype 7 op 0 root 0 comm 0x55d0c0de0000 [nranks=4096] stream 0x55d0c0ffee00"
        ),
    }
}

fn bar_line(random: &mut fastrand::Rng) -> String {
    let mut bar = |done: usize| {
        let (full, speed) = ("█".repeat(done / 10), random.f64() * 9.0);
        format!(
            "{done:3}%|{full:10}| {done}/100 [00:{:02}<00:{:02}, {speed:.2}it/s]",
            done / 2,
            50 - done / 2
        )
    };
    Vec::from_iter((0..=100).step_by(5).map(&mut bar)).join("\r")
}

fn signal_report(host: &str, rank: u32, random: &mut fastrand::Rng) -> Vec<String> {
    let (libc, program) = (
        0x7f00_0000_0000 + (random.u64(..1 << 24) << 12),
        0x5500_0000_0000 + (random.u64(..1 << 24) << 12),
    );
    let in_libc =
        |name: &str, offset: u64| format!("/lib64/libc.so.6({name})[{:#x}]", libc + offset);
    let in_program = |name: &str, offset: u64| format!("./solver({name})[{:#x}]", program + offset);
    let mut frames = vec![
        in_libc("+0x3c050", 0x3c050),
        in_libc("gsignal+0x12", 0x3bfb2),
        in_libc("abort+0xd3", 0x26472),
        in_libc("__assert_fail+0x42", 0x34ec2),
        in_program("solver_step+0x5c", 0x125c),
    ];
    frames.extend(
        (5..FRAMES as u64 - 3)
            .map(|level| in_program(&format!("stage_{level}+0x2e"), 0x102e + 0x100 * level)),
    );
    frames.push(in_program("main+0x91", 0x4091));
    frames.push(in_libc("__libc_start_main+0x85", 0x27305));
    frames.push(in_program("_start+0x21", 0x10c1));

    let heading = [
        "*** Process received signal ***",
        "Signal: Aborted (6)",
        "Signal code:  (-6)",
    ];
    let frames = frames
        .iter()
        .enumerate()
        .map(|(index, frame)| format!("[{index:2}] {frame}"));
    let lines = heading
        .map(String::from)
        .into_iter()
        .chain(frames)
        .chain(["*** End of error message ***".to_owned()]);
    let process = format!("[{host}:{:05}]", 20_000 + rank % 64);
    lines.map(|line| format!("{process} {line}")).collect()
}

fn traceback() -> Vec<String> {
    let mut lines = vec!["Traceback (most recent call last):".to_owned()];
    for level in 1..FRAMES {
        lines.push(format!(
            "  File \"/work/src/solver.py\", line {}, in stage_{level}",
            100 + level
        ));
        lines.push("    return next_stage(batch)".to_owned());
    }
    lines.push(format!(
        "  File \"/work/src/solver.py\", line {CRASH_LINE}, in solver_step"
    ));
    lines.push("    loss = weights @ batch".to_owned());
    lines.push(
        "RuntimeError: mat1 and mat2 shapes cannot be multiplied (64x128 and 256x10)".to_owned(),
    );
    lines
}
