//! A log as people save, paste and pack it gives the same result as the clean one.

use serde_json::Value;

use crate::sandbox::{Sandbox, gzip, log_path};

const LOGS: [&str; 8] = [
    "core/charm-interleaved-abort.log",
    "core/grpcomm-daemon-wrapped.log",
    "captured/slurm-label-ompi4-two-bugs.log",
    "captured/gfortran-segv-all-interleaved.log",
    "captured/mpich4-ucx-padded-pid.log",
    "reported/gdb-bt-a.log",
    "reported/torch-rank-traceback-a.log",
    "composed/forrtl-victims-first.log",
];

fn result(bytes: &[u8]) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("job.log", bytes);
    let mut report = sandbox.triage(&["--no-catalogue", "job.log"]);
    // Some ways of saving a log add times to it.
    for failure in report["failures"].as_array_mut().unwrap() {
        failure["time"].take();
    }
    ["first_cause", "failures", "stacks", "positions", "groups"]
        .map(|key| report[key].take())
        .into()
}

fn check(save: impl Fn(&str) -> Vec<u8>) {
    for name in LOGS {
        let clean = std::fs::read_to_string(log_path(name)).unwrap();
        assert_eq!(result(&save(&clean)), result(clean.as_bytes()), "{name}");
    }
}

fn each_line(change: impl Fn(&str) -> String) {
    check(|text| {
        text.lines()
            .map(|line| change(line) + "\n")
            .collect::<String>()
            .into()
    });
}

#[test]
fn line_ends() {
    check(|text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into());
    check(|text| text.replace('\n', "\r\r\n").into());
    check(|text| text.trim_end().into());
}

#[test]
fn utf_16_with_and_without_a_mark() {
    check(|text| {
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect()
    });
    check(|text| text.encode_utf16().flat_map(u16::to_be_bytes).collect());
}

#[test]
fn archives() {
    check(|text| {
        let (start, end) = text.as_bytes().split_at(100);
        [gzip(start), gzip(end)].concat()
    });
    check(|text| zstd::encode_all(text.as_bytes(), 1).unwrap());
}

#[test]
fn colours_and_nuls() {
    each_line(|line| format!("\x1b[1;31m{line}\x1b[0m\x1b]0;title\x07"));
    each_line(|line| format!("\0\0{line}"));
}

#[test]
fn blanks() {
    each_line(|line| line.replace(' ', "\u{a0}"));
    each_line(|line| line.replace('\t', "        "));
    each_line(|line| format!("    {line}"));
    each_line(|line| line.trim_start().to_owned());
}

#[test]
fn quotations() {
    each_line(|line| format!("> {line}"));
    each_line(|line| format!("2025-03-04T10:15:02.1234567Z {line}"));
}

#[test]
fn latin_1_reads_like_utf_8() {
    let log = |name: &[u8]| [b"demo: m.c:7: f: Assertion `", name, b" > 0' failed.\n"].concat();
    assert_eq!(
        result(&log(b"gr\xf6\xdfe")),
        result(&log("größe".as_bytes()))
    );
}

#[test]
fn a_crash_after_a_progress_bar_keeps_its_line_and_rank() {
    let log = "[1,0]<stdout>:start\n[1,2]<stderr>:\r 10%|#   |\r 20%|##  |\rdemo: m.c:7: f: Assertion `n' failed.\n";
    let failure = &result(log.as_bytes())[1][0];
    assert_eq!((&failure["line"], &failure["rank"]), (&2.into(), &2.into()));
}

#[test]
fn an_archive_cut_short_is_read_as_far_as_it_goes() {
    let filler: String = (0..20_000).map(|step| format!("step {step}\n")).collect();
    let packed = gzip(format!("free(): invalid pointer\n{filler}").as_bytes());
    let sandbox = Sandbox::new();
    sandbox.write("job.log.gz", &packed[..packed.len() / 2]);
    let output = sandbox.run(&["triage", "job.log.gz"]);
    assert!(String::from_utf8_lossy(&output.stdout).contains("free(): invalid pointer"));
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(
        complaint.contains("cannot read job.log.gz") && complaint.contains("damaged or cut short")
    );
    assert_eq!(output.status.code(), Some(2));
}

#[test]
fn a_checkpoint_beside_the_logs_is_passed_over_and_a_zipped_log_is_not() {
    let (sandbox, zip) = (Sandbox::new(), b"PK\x03\x04\0\0");
    sandbox.write("job/rank0.log", "free(): invalid pointer\n");
    sandbox.write("job/model.pt", zip);
    assert!(!sandbox.stdout(&["triage", "job"]).contains("model.pt"));
    sandbox.write("job/rank1.log.zip", zip);
    assert_eq!(sandbox.run(&["triage", "job"]).status.code(), Some(2));
}
