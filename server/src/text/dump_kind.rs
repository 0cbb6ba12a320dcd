//! Tells the files that a job leaves besides its logs by how they begin.

use std::io::Read;
use std::path::Path;

use bstr::ByteSlice;

/// The header of `sacct --format=ALL` has some 1,500 bytes.
const SNIFFED: u64 = 4096;
const ELF_CORE: u8 = 4;
/// What PyTorch calls its dumps, and what its tutorials do.
const RECORDERS_NAMES: [&str; 2] = ["trace_rank_", "nccl_trace_"];
const RECORDERS_KEYS: [&str; 5] = [
    "comm_lib_version",
    "entries",
    "nccl_comm_state",
    "pg_config",
    "version",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DumpKind {
    Core,
    /// PyTorch's flight recorder.
    Recorder,
    /// The output of `sacct --parsable2`.
    Accounting,
}

impl DumpKind {
    /// A file that is empty, or no text, also goes by its name, so that the user hears of it.
    pub(super) fn of(path: &Path, input: impl Read) -> Option<Self> {
        let head = Self::head(input);
        let is_no_log =
            || matches!(head[..], [] | [0 | 0x80, ..]) || super::clean::looks_binary(&head);
        let by_name = || Self::of_name(path.file_name()?.to_str()?, &head).filter(|_| is_no_log());
        Self::of_head(&head).or_else(by_name)
    }

    /// As much as it takes to tell.
    pub(crate) fn head(input: impl Read) -> Vec<u8> {
        let mut head = Vec::with_capacity(SNIFFED as usize);
        // What is wrong with an archive shows when it is read.
        input.take(SNIFFED).read_to_end(&mut head).ok();
        head
    }

    pub(crate) fn of_head(head: &[u8]) -> Option<Self> {
        let head = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head);
        let has = |word| head.contains_str(word);
        let has_recorders_keys = || has("pg_config") || has("collective_seq_id");
        match head {
            [0x7f, b'E', b'L', b'F', ..] => {
                matches!(head.get(16..18)?, [ELF_CORE, 0] | [0, ELF_CORE]).then_some(Self::Core)
            }
            [0x80, 2..=5, ..] => has_recorders_keys().then_some(Self::Recorder),
            [b'{', rest @ ..] => {
                let key = rest.trim_ascii_start().split_str("\"").nth(1)?;
                let is_known = RECORDERS_KEYS.iter().any(|it| it.as_bytes() == key);
                (is_known && has_recorders_keys()).then_some(Self::Recorder)
            }
            _ => is_accounting(head).then_some(Self::Accounting),
        }
    }

    fn of_name(name: &str, head: &[u8]) -> Option<Self> {
        let is_numbered = name.ends_with(|it: char| it.is_ascii_digit());
        let is_core = name == "core" || (name.starts_with("core.") && is_numbered);
        // A whole header that is no core's is a program's.
        if is_core && head.len() < 18 {
            return Some(Self::Core);
        }
        let is_recorder = RECORDERS_NAMES.iter().any(|it| name.contains(it)) && is_numbered;
        is_recorder.then_some(Self::Recorder)
    }
}

fn is_accounting(head: &[u8]) -> bool {
    let header = head.lines().next().unwrap_or_default();
    let has = |name: &str| header.split_str("|").any(|it| it == name.as_bytes());
    // A log may begin with such a table.
    let is_row = |line: &[u8]| line.contains(&b'|') || line.trim().is_empty();
    (has("JobID") || has("JobIDRaw")) && has("State") && head.lines().rev().skip(1).all(is_row)
}
