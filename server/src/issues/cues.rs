//! What a note's author says identifies a failure: its `pattern` and its phrases.

use std::sync::{Arc, LazyLock, Mutex};

use anyhow::{Result, bail};
use regex::{Regex, RegexBuilder};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::threads::locked;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Cues {
    pub pattern: Option<String>,
    /// Phrases in their normal form, any one of which will do.
    pub says: Vec<String>,
    /// Those that count only where the failure shows no place and no message of its own.
    pub says_only: Vec<String>,
    /// Its phrases are part of many messages, on which another note may know better.
    pub is_fallback: bool,
    /// Programs often go on after it.
    pub is_survivable: bool,
    /// Many bugs share this symptom, so no match is more than related.
    pub is_symptom: bool,
}

impl Cues {
    /// Whether healthy jobs print it too.
    pub(super) fn needs_a_failed_job(&self) -> bool {
        self.is_fallback || self.is_survivable
    }

    pub(super) fn is_vague(&self) -> bool {
        self.is_fallback || self.is_symptom
    }

    pub(super) fn is_empty(&self) -> bool {
        self.pattern.is_none() && self.says.is_empty() && self.says_only.is_empty()
    }
}

/// Every pattern is tried on every failure, and compiling one takes longer than a whole match.
pub(super) fn compiled_pattern(pattern: &str) -> Option<Arc<Regex>> {
    const MOST_KEPT: usize = 1000;
    static KEPT: LazyLock<Mutex<FxHashMap<String, Option<Arc<Regex>>>>> =
        LazyLock::new(Mutex::default);
    let mut kept = locked(&KEPT);
    if kept.len() > MOST_KEPT {
        kept.clear();
    }
    let compile = || compile_pattern(pattern).ok().map(Arc::new);
    kept.entry(pattern.to_owned())
        .or_insert_with(compile)
        .clone()
}

pub(super) fn compile_pattern(pattern: &str) -> Result<Regex> {
    match RegexBuilder::new(pattern).size_limit(1 << 20).build() {
        Ok(regex) if regex.is_match("") => bail!("its `pattern` matches everything"),
        Ok(regex) => Ok(regex),
        Err(error) => {
            let error = error.to_string();
            let cause = error
                .lines()
                .last()
                .unwrap_or_default()
                .trim_start_matches("error: ");
            bail!("its `pattern` is not a regular expression: {cause}")
        }
    }
}
