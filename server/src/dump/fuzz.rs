//! Entry points for the fuzzer. Each takes a file as far as its transcript.

use std::path::Path;

use super::{Accounts, Logs, Transcripts, accounting, core, recorder};
use crate::format::Formats;
use crate::model::Job;

/// Parts that `\xff\xff\xff\xff` separates are the dumps of successive ranks.
pub fn fuzz_recorder(bytes: &[u8]) {
    let dumps = bstr::ByteSlice::split_str(bytes, b"\xff\xff\xff\xff");
    recorder::transcribe_bytes(dumps, &Formats::built_in());
}

pub fn fuzz_core(bytes: &[u8]) {
    core::transcribe_bytes(bytes);
}

pub fn fuzz_accounting(text: &str) {
    let (mut accounts, job) = (Accounts::default(), Job::default());
    accounts.add(Path::new("sacct"), text);
    for id in accounts.jobs() {
        let (logs, mut all) = (Logs::new(&job, &[], Some(id)), Transcripts::default());
        accounting::transcribe(&accounts, &[], &logs, &mut all);
        assert_eq!(all.files.len(), 1);
    }
}
