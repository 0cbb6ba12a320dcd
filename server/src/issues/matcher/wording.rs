//! A message, reduced to what stays the same between runs.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::call::{ENTRY, FULL, file_key, function_key};
use super::vocabulary::VOCABULARY;
use crate::failure::assertion;
use crate::issues::plain::one_line;
use crate::language::is_source_extension;
use crate::mask::{TokenKind, tokens};

const COMMON: f32 = 0.1;
/// The prior of an ordinary word. Names of functions and files have more.
pub(super) const ORDINARY: f32 = 0.55;
/// That of a word in capitals among others, like `ZBRENT`: most are the names of routines.
const ACRONYM: f32 = 0.8;
pub(super) const MPI_ERROR: &str = "MPI error";
pub(super) const MPI_CALL: &str = "MPI call";
const MOST_CHARACTERS: usize = 600;
/// A number after one of these is part of what went wrong.
const CODE_LABELS: &[&str] = &[
    "errno",
    "rc",
    "ret",
    "retval",
    "err",
    "error",
    "errorcode",
    "code",
    "status",
    "synd",
    "severe",
];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(super) struct Wording {
    pub text: String,
    parts: OnceLock<Parts>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Parts {
    /// Each once, in the message's order.
    pub words: Vec<Word>,
    /// What tells look-alikes apart, like ("errno", "11") or ("assertion", "n > 0").
    pub facts: Vec<(&'static str, String)>,
    pub is_symptom: bool,
    /// An allocator tells of damage, and not of who did it.
    pub is_detection: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Word {
    pub text: String,
    pub key: String,
    pub prior: f32,
}

impl Wording {
    pub(super) fn new(text: &str) -> Self {
        one_line(text, MOST_CHARACTERS).into()
    }

    pub(super) fn parts(&self) -> &Parts {
        self.parts.get_or_init(|| {
            let lower = self.text.to_ascii_lowercase();
            let mut facts = codes(&lower);
            facts.extend(
                VOCABULARY
                    .system_errors
                    .within(&lower)
                    .map(|error| ("system error", error.to_owned())),
            );
            facts.extend(mpi_facts(&self.text, &lower));
            facts.extend(
                assertion(&self.text).map(|expression| ("assertion", expression.to_owned())),
            );
            facts.extend(exception(&self.text).map(|name| ("exception", name.to_owned())));
            let is_symptom = VOCABULARY.symptoms.within(&lower).next().is_some();
            Parts {
                words: words(&self.text),
                facts,
                is_symptom,
                is_detection: VOCABULARY.detections.within(&lower).next().is_some(),
            }
        })
    }

    /// Whether it has a name, or two words, that not every failure has.
    pub(super) fn is_distinctive(&self) -> bool {
        self.own_words().map(|word| word.prior).sum::<f32>() >= FULL
    }

    pub(super) fn asserted(&self) -> Option<&str> {
        let mut facts = self.parts().facts.iter();
        facts
            .find(|fact| fact.0 == "assertion")
            .map(|fact| fact.1.as_str())
    }

    /// The words that not every failure has.
    pub(super) fn own_words(&self) -> impl Iterator<Item = &Word> {
        self.parts()
            .words
            .iter()
            .filter(|word| word.prior >= ORDINARY)
    }
}

/// Two runs' messages are equal where they differ only in numbers, hosts and paths.
impl PartialEq for Wording {
    fn eq(&self, other: &Self) -> bool {
        self.parts() == other.parts()
    }
}

impl From<String> for Wording {
    fn from(text: String) -> Self {
        Self {
            text,
            parts: OnceLock::new(),
        }
    }
}

impl From<Wording> for String {
    fn from(wording: Wording) -> Self {
        wording.text
    }
}

fn words(text: &str) -> Vec<Word> {
    let mut words: Vec<Word> = Vec::new();
    let mut add = |text: &str, key: String, prior: f32| {
        if words.iter().all(|known| known.key != key) {
            words.push(Word {
                text: text.to_owned(),
                key,
                prior,
            });
        }
    };
    let text = without_program(text);
    let is_shouted = !text.contains(|c: char| c.is_lowercase());
    // Any call of any program can fail with the C library's words, so they count as one fact only.
    let lower = text.to_ascii_lowercase();
    let system_errors = VOCABULARY.system_errors.within(&lower);
    let system_errors = system_errors.flat_map(|error| lower.match_indices(error));
    let system_errors: Vec<_> = system_errors.map(|(at, it)| at..at + it.len()).collect();
    for token in tokens(text.as_bytes()) {
        let is_common = system_errors.iter().any(|it| it.contains(&token.start));
        let chunk = text.get(token.start..token.end()).unwrap_or_default();
        let file = chunk.rsplit('/').next().unwrap_or(chunk);
        if is_source_file(file) {
            add(file, file_key(file), FULL);
        } else if is_wording(token.kind, chunk) {
            for word in chunk.split(['.', '-', '%']) {
                let key = function_key(word);
                if let Some(prior) = prior(word, &key, is_shouted) {
                    add(word, key, if is_common { COMMON } else { prior });
                }
            }
        }
    }
    words
}

/// The masker's words, less the names of data files, and plus identifiers such as `H5F_open`.
fn is_wording(kind: TokenKind, token: &str) -> bool {
    let ending = token.rsplit_once('.').map(|(_, ending)| ending);
    match kind {
        TokenKind::Word => ending.is_none_or(|ending| ending.len() > 3),
        // Hosts and devices end in their number: `cn0412`, `mlx5_3`.
        TokenKind::Name if !token.contains(['.', '-']) => {
            let is_numbered = token.ends_with(|c: char| c.is_ascii_digit());
            let digits = token.matches(|c: char| c.is_ascii_digit()).count();
            match token.contains('_') {
                true => !is_numbered || token.len() > 6,
                false => !is_numbered && digits == 1,
            }
        }
        _ => false,
    }
}

/// The class of an MPI error and the call that raised it, which are the same under every MPI.
fn mpi_facts(text: &str, lower: &str) -> Vec<(&'static str, String)> {
    let tokens = || text.split([' ', ':', ',', '(']);
    let call = tokens().find_map(|token| {
        let mut starts = ["MPI_", "PMPI_", "internal_"].into_iter();
        let name = starts.find_map(|start| token.strip_prefix(start))?;
        let is_function = name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
        is_function.then(|| format!("MPI_{name}"))
    });
    let constant = tokens().find(|token| token.starts_with("MPI_ERR_"));
    let is_from_mpi = call.is_some() || constant.is_some();
    let worded = VOCABULARY.mpi_errors.within(lower).find(|_| is_from_mpi);
    let Some(class) = worded.or(constant) else {
        return Vec::new();
    };
    let call = call.map(|call| (MPI_CALL, call));
    [(MPI_ERROR, class.to_owned())]
        .into_iter()
        .chain(call)
        .collect()
}

/// glibc puts the program's name before an assertion's file.
fn without_program(text: &str) -> &str {
    let before_file = text.split_once(": ").filter(|(program, rest)| {
        !program.contains(' ')
            && rest.contains(": Assertion `")
            && rest.split(':').next().is_some_and(is_source_file)
    });
    before_file.map_or(text, |(_, rest)| rest)
}

fn is_source_file(name: &str) -> bool {
    let extension = name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty());
    extension.is_some_and(|(_, extension)| is_source_extension(extension.as_bytes()))
}

fn prior(word: &str, key: &str, is_shouted: bool) -> Option<f32> {
    let is_number = word.starts_with(|c: char| c.is_ascii_digit());
    if key.len() < 2 || is_number || VOCABULARY.filler.has(key) {
        return None;
    }
    let is_acronym = !is_shouted && word.len() > 3 && !word.contains(char::is_lowercase);
    let has_hump = word
        .as_bytes()
        .windows(2)
        .any(|pair| !pair[0].is_ascii_uppercase() && pair[1].is_ascii_uppercase());
    Some(
        if VOCABULARY.common.has(key)
            || VOCABULARY.thoroughfares.has(key)
            || VOCABULARY.plumbing.has(key)
        {
            COMMON
        } else if key.starts_with("mpi_err_") {
            ORDINARY
        } else if key.starts_with("mpi_") || (has_hump && word.ends_with("Error")) {
            ENTRY
        } else if key.contains('_') || has_hump {
            FULL
        } else if is_acronym {
            ACRONYM
        } else {
            ORDINARY
        },
    )
}

fn codes(lower: &str) -> Vec<(&'static str, String)> {
    let tokens: Vec<_> = tokens(lower.as_bytes()).collect();
    let codes = tokens.windows(2).filter_map(|pair| {
        let label = CODE_LABELS
            .iter()
            .find(|it| it.as_bytes() == pair[0].text)?;
        let between = lower.get(pair[0].end()..pair[1].start)?;
        let (value, after) = lower
            .get(pair[1].start..)?
            .split_at_checked(pair[1].text.len())?;
        // As in `ERROR [3]`, `Error::3::` and `ERROR 3: `.
        let may_be_rank = between.contains('[')
            || (*label == "error" && (between.contains(':') || after.starts_with(':')));
        let digits = value.trim_start_matches('-');
        let is_code =
            digits.parse::<u16>().is_ok() || (digits.starts_with("0x") && digits.len() <= 6);
        // Zero means that nobody set it.
        (is_code && digits != "0" && !may_be_rank).then(|| (*label, value.to_owned()))
    });
    codes.collect()
}

/// The type, without its namespace, of a C++ or Python exception.
fn exception(text: &str) -> Option<&str> {
    let thrown = text
        .split_once("instance of '")
        .and_then(|(_, rest)| rest.split(['\'', '<']).next());
    let raised = text.split(": ").next().filter(|name| {
        let is_type = ["Error", "Exception", "_error", "_range", "_argument"]
            .iter()
            .any(|end| name.ends_with(end));
        is_type && *name != "Error" && !name.contains(' ')
    });
    thrown.or(raised)?.rsplit([':', '.']).next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_differ_in_hosts_numbers_and_paths() {
        let one = Wording::new(
            "a.out: ../src/io.c:12: read_mesh: Assertion `n > 0' failed. on node aspen, /tmp/x/m.h5 0x7f00",
        );
        let other = Wording::new(
            "solver: /b/io.c:90: read_mesh: Assertion `n > 0' failed. on node cn-17.example.org, m2.h5 0x10",
        );
        assert_eq!(one, other);
        let keys: Vec<_> = one.own_words().map(|word| word.key.as_str()).collect();
        assert_eq!(keys, ["io.c", "read_mesh"]);
    }

    #[test]
    fn keeps_what_tells_look_alikes_apart() {
        for (text, label, value) in [
            ("Read -1, expected 4000, errno = 22", "errno", "22"),
            ("fi_getinfo failed, rc: -61(x)", "rc", "-61"),
            (
                "open: Permission denied",
                "system error",
                "permission denied",
            ),
            (
                "Assertion failed: check () (src/msg.cpp:387)",
                "assertion",
                "check ()",
            ),
            (
                "Assertion failed: (n > 0), function f, file a.c, line 3.",
                "assertion",
                "n > 0",
            ),
            (
                "Assertion failed in file a.c at line 3: p != NULL",
                "assertion",
                "p != NULL",
            ),
            (
                "terminate called after throwing an instance of 'std::out_of_range'",
                "exception",
                "out_of_range",
            ),
            (
                "torch.OutOfMemoryError: no room",
                "exception",
                "OutOfMemoryError",
            ),
        ] {
            assert_eq!(
                Wording::new(text).parts().facts,
                [(label, value.to_owned())],
                "{text}"
            );
        }
    }
}
