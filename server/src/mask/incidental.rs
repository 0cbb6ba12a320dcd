//! Finds who spoke, where and when: pids, a writer's own rank and host, addresses and times.

use std::ops::Range;

/// Words after which a number tells who speaks.
const OWN_NUMBER: &[&[u8]] = &[
    b"rank",
    b"pe",
    b"task",
    b"process",
    b"proc",
    b"processor",
    b"local_rank",
];
const ANY_NUMBER: &[&[u8]] = &[b"pid", b"tid", b"lwp", b"elapsed"];
/// Words after which a duration was measured. Any other, such as a time step, is the program's data.
const MEASURING: &[&[u8]] = &[
    b"took",
    b"takes",
    b"taken",
    b"spent",
    b"elapsed",
    b"time",
    b"timer",
    b"wall",
    b"walltime",
    b"runtime",
    b"duration",
    b"latency",
];
const BEFORE_DURATION: &[&[u8]] = &[b"in", b"after", b"for", b"real", b"user", b"sys"];
const SIMULATED: &[&[u8]] = &[
    b"dt",
    b"t",
    b"step",
    b"timestep",
    b"sim",
    b"simulation",
    b"simulated",
    b"model",
    b"physical",
];
/// Words after which a hexadecimal number is no address.
const BEFORE_BITS: &[&[u8]] = &[
    b"checksum",
    b"hash",
    b"crc",
    b"crc32",
    b"digest",
    b"seed",
    b"mask",
    b"flags",
    b"value",
];
const TIME_UNITS: &[&[u8]] = &[
    b"s", b"ms", b"us", b"ns", b"sec", b"secs", b"seconds", b"usec", b"msec",
];

/// What is known of a line's writer.
#[derive(Clone, Copy, Default)]
pub(crate) struct Speaker<'a> {
    pub rank: Option<u32>,
    pub pid: Option<u32>,
    pub host: Option<&'a str>,
}

/// The words that may differ between ranks that say the same.
pub(crate) fn incidental(owner: Speaker<'_>, text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let host = owner.host.and_then(|host| host.split('.').next());
    let host = host.map(str::as_bytes).filter(|host| !host.is_empty());
    let mut word = Word {
        line: text,
        start: 0,
        end: 0,
        before: [b""; 2],
    };
    std::iter::from_fn(move || {
        loop {
            let is_start = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
            let start = word.end + text[word.end..].iter().position(is_start)?;
            let rest = &text[start..];
            let host = host.filter(|host| {
                rest.strip_prefix(*host)
                    .is_some_and(|rest| word_length(rest) == 0)
            });
            word = Word {
                line: text,
                start,
                end: start + host.map_or_else(|| word_length(rest), <[u8]>::len),
                before: [word.text(), word.before[0]],
            };
            if host.is_some() || word.varies(owner) {
                return Some(word.start..word.end);
            }
        }
    })
}

/// Letters, digits and underscores, and the dots and colons between two digits.
fn word_length(text: &[u8]) -> usize {
    let starts_with_digit = text.first().is_some_and(u8::is_ascii_digit);
    let belongs = |index: usize| match text[index] {
        b'.' | b':' => starts_with_digit && text.get(index + 1).is_some_and(u8::is_ascii_digit),
        byte => byte.is_ascii_alphanumeric() || byte == b'_',
    };
    (0..text.len()).take_while(|&index| belongs(index)).count()
}

struct Word<'a> {
    line: &'a [u8],
    start: usize,
    end: usize,
    /// The two words before it, the nearer first.
    before: [&'a [u8]; 2],
}

impl<'a> Word<'a> {
    fn text(&self) -> &'a [u8] {
        &self.line[self.start..self.end]
    }

    fn varies(&self, owner: Speaker<'_>) -> bool {
        let text = self.text();
        if !text.iter().any(u8::is_ascii_digit) {
            return false;
        }
        let digits = text
            .iter()
            .take_while(|byte| byte.is_ascii_digit() || **byte == b'.')
            .count();
        let (number, unit) = text.split_at(digits);
        let after = self.line[self.end..].trim_ascii_start();
        let unit = if unit.is_empty() {
            &after[..word_length(after)]
        } else {
            unit
        };
        let is_duration = digits > 0 && is_one_of(unit, TIME_UNITS) && self.is_measured();
        let is_clock =
            text[0].is_ascii_digit() && text.iter().filter(|&&byte| byte == b':').count() == 2;
        let names_owner = || {
            digits == text.len()
                && (is_one_of(self.before[0], ANY_NUMBER) || self.is_owner(number, owner))
        };
        let is_own_label = || {
            let rank = text.strip_prefix(b"rank").and_then(parse);
            rank.is_some() && rank == owner.rank
        };
        is_duration || is_clock || self.is_address() || names_owner() || is_own_label()
    }

    /// Whether a duration is one that a clock gave.
    fn is_measured(&self) -> bool {
        let follows = |words| self.before.iter().any(|before| is_one_of(before, words));
        let opens = matches!(
            self.line[..self.start].trim_ascii_end().last(),
            None | Some(b'[' | b'(' | b'+')
        );
        opens
            || (!follows(SIMULATED)
                && (follows(MEASURING) || is_one_of(self.before[0], BEFORE_DURATION)))
    }

    fn is_address(&self) -> bool {
        let text = self.text();
        let hex = text.strip_prefix(b"0x").unwrap_or(text);
        // A process's addresses have 48 bits.
        let (padding, low) = hex.split_at(hex.len().saturating_sub(12));
        let fits = hex.iter().all(u8::is_ascii_hexdigit) && padding.iter().all(|&it| it == b'0');
        // Fortran's frames and memory maps print no `0x`, but only for programs and libraries.
        let is_mapped = || {
            let starts: [&[u8]; 9] = [
                b"7f", b"7e", b"55", b"56", b"14", b"15", b"2a", b"2b", b"ff",
            ];
            low.len() == 12
                && is_one_of(&low[..2], &starts)
                && (padding.len() == 4 || low.iter().any(u8::is_ascii_alphabetic))
        };
        fits && !is_one_of(self.before[0], BEFORE_BITS)
            && if hex.len() < text.len() {
                hex.len() >= 6
            } else {
                is_mapped()
            }
    }

    /// Whether the number is the writer's own pid or rank, in a place that says so.
    fn is_owner(&self, number: &[u8], owner: Speaker<'_>) -> bool {
        let Some(number) = parse(number) else {
            return false;
        };
        let (before, after) = (&self.line[..self.start], &self.line[self.end..]);
        let in_pid_label =
            (before.ends_with(b":") && after.starts_with(b"]") && self.text().len() > 3)
                || (before.ends_with(b"==") && after.starts_with(b"=="));
        let in_rank_label =
            is_one_of(self.before[0], OWN_NUMBER) || (before == b"[" && after.starts_with(b"]"));
        in_pid_label || owner.pid == Some(number) || (in_rank_label && owner.rank == Some(number))
    }
}

fn parse(digits: &[u8]) -> Option<u32> {
    str::from_utf8(digits).ok()?.parse().ok()
}

fn is_one_of(word: &[u8], words: &[&[u8]]) -> bool {
    words.iter().any(|known| word.eq_ignore_ascii_case(known))
}
