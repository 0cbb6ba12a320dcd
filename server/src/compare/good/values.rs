//! Sorts the values of a line into settings, results, and what differs between any two runs.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::mask::{self, Speaker, TokenKind};

const CALENDAR: &str = "Mon Tue Wed Thu Fri Sat Sun Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec \
    Monday Tuesday Wednesday Thursday Friday Saturday Sunday January February March April June July \
    August September October November December AM PM UTC GMT CET CEST BST EST EDT CST CDT MST MDT PST PDT";
const TIME_UNITS: &str = "s ms us µs ns sec secs second seconds min mins minute minutes h hours";
/// After these, a value says who or where.
const WHO: &str = "rank pe task process proc worker pid tid port job jobid id uuid host hostname \
    node nodelist nodename busid application apid";
/// After these, every value of the line is a host, or a part of a list of them.
const HOST_LISTS: &str = "nodelist hostlist hosts";
/// After these, a time or a small number was chosen and not measured.
const CHOSEN: &str =
    "step timestep dt limit timeout interval max maximum end threshold tolerance tol";
/// Before `time`, these make it a chosen one.
const LAST: &str = "max maximum end final stop";
const TIMING: &str = "time times timer cpu wall walltime elapsed took runtime duration performance \
    speed throughput bandwidth latency imbalance imb efficiency eta flops mflops gflops tflops";
const USAGE: &str = "memory mem free available used usage peak rss";
const RESULTS: &str = "residual error norm loss accuracy acc";
/// After these, a date or a hash is a version.
const VERSIONS: &str = "version release update built commit revision git";
/// A number with so many digits was computed, since nobody types them.
const COMPUTED_DIGITS: usize = 4;

/// Dates, and the long numbers of jobs and processes, within a name or a path.
static STAMPS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let date = "[0-9]{4}-?[01][0-9]-?[0-3][0-9](?:[T_/-][0-9]{2}(?:[_-]?[0-9]{2}){0,2})?";
    Regex::new(&format!(
        "{date}[0-9]*(?:-[0-9a-z]{{8}})?|[0-9]{{5,}}(?:_[0-9]+)?|/tmp/.*|/tmp[0-9a-z_]{{8}}"
    ))
    .ok()
});

/// The most telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// A number that someone chose, a size or a version.
    Setting,
    /// A file, a path or a device.
    Name,
    /// It follows from the settings, give or take.
    Computed,
    /// Memory that was in use.
    Usage,
    /// A residual or a loss.
    Result,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Value<'a> {
    pub text: &'a str,
    pub kind: Kind,
    /// How many words stand before it, and how many values since the last of those.
    pub column: (usize, usize),
}

impl Value<'_> {
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let numbers = number(self.text).zip(number(other.text));
        let Some((one, two)) = numbers.filter(|_| suffix(self.text) == suffix(other.text)) else {
            return without_stamps(self.text) == without_stamps(other.text);
        };
        let most_times = match self.kind.max(other.kind) {
            Kind::Setting | Kind::Name => 1.0,
            Kind::Computed => 1.1,
            Kind::Usage => 2.0,
            Kind::Result => 100.0,
        };
        let is_rounding = most_times > 1.0 && (one - two).abs() < 1e-9;
        is_rounding || one == two || (1.0 / most_times..=most_times).contains(&(one / two))
    }
}

pub(super) fn without_stamps(text: &str) -> Cow<'_, str> {
    let text = (STAMPS.as_ref()).map_or(text.into(), |stamps| stamps.replace_all(text, "#"));
    match text.rsplit_once('/') {
        Some((folder, name)) if is_drawn_by_lot(name) => format!("{folder}/#").into(),
        _ => text,
    }
}

/// Like `8a9h7ecc`. A name that someone chose changes less often between letters and digits.
fn is_drawn_by_lot(name: &str) -> bool {
    let pairs = name.as_bytes().windows(2);
    let changes = pairs.filter(|it| it[0].is_ascii_digit() != it[1].is_ascii_digit());
    name.len() >= 8 && name.bytes().all(|it| it.is_ascii_alphanumeric()) && changes.count() >= 4
}

/// The `MB` of `12MB`.
fn suffix(text: &str) -> &str {
    &text[text.trim_end_matches(char::is_alphabetic).len()..]
}

/// Without its suffix. Fortran writes `1.0D-3`.
fn number(text: &str) -> Option<f64> {
    text.trim_end_matches(char::is_alphabetic)
        .replace(['d', 'D'], "e")
        .parse()
        .ok()
}

#[derive(Clone, Copy)]
struct Token<'a> {
    text: &'a str,
    start: usize,
    kind: TokenKind,
}

/// The masker's tokens, with `1e+03` whole.
fn tokens(line: &str) -> Vec<Token<'_>> {
    let mut tokens: Vec<Token> = Vec::new();
    for token in mask::tokens(line.as_bytes()) {
        let is_mantissa = |last: &mut Token| {
            last.kind == TokenKind::Number
                && last.text.ends_with(['e', 'E', 'd', 'D'])
                && line.get(last.start + last.text.len()..token.start) == Some("+")
        };
        let (start, kind) = (tokens.pop_if(is_mantissa))
            .map_or((token.start, token.kind), |it| (it.start, it.kind));
        tokens.extend(
            line.get(start..token.end())
                .map(|text| Token { text, start, kind }),
        );
    }
    tokens
}

fn is_one_of(word: &str, words: &str) -> bool {
    words.split(' ').any(|it| it.eq_ignore_ascii_case(word))
}

/// Also where the word is a part, as of `total_time`.
fn has_one_of(word: &str, words: &str) -> bool {
    word.split(['_', '-', '.'])
        .any(|part| is_one_of(part, words))
}

fn is_calendar(word: &str) -> bool {
    word.starts_with(|it: char| it.is_ascii_uppercase()) && CALENDAR.split(' ').any(|it| it == word)
}

/// Whether a token is a part of the message, as a weekday, a unit of time and a host are not.
fn is_word(line: &str, tokens: &[Token], index: usize) -> bool {
    let token = tokens[index];
    let is_value = |before: &Token| match before.kind {
        TokenKind::Number => is_one_of(token.text, TIME_UNITS),
        _ => {
            line[..token.start].trim_end().ends_with([':', '='])
                && is_one_of(before.text, "host hostname node")
        }
    };
    token.kind == TokenKind::Word
        && !is_calendar(token.text)
        && !tokens[..index].last().is_some_and(is_value)
}

/// What makes a line the message that it is. A `nan` makes it another.
pub(super) fn words(line: &str) -> Vec<&str> {
    let tokens = tokens(line);
    let words = (0..tokens.len()).filter(|&index| is_word(line, &tokens, index));
    let nan = has_nan(line).then_some("nan");
    words.map(|index| tokens[index].text).chain(nan).collect()
}

pub(super) fn has_nan(line: &str) -> bool {
    mask::tokens(line.as_bytes()).any(|token| token.is_nan())
}

/// Without times, hosts, pids, job numbers, addresses and measured speeds.
pub(super) fn values(line: &str) -> Vec<Value<'_>> {
    let tokens = tokens(line);
    let incidental: Vec<_> = mask::incidental(Speaker::default(), line.as_bytes()).collect();
    let fractions = tokens.iter().filter(|it| is_fraction(it)).count();
    let is_table = !line.contains('=') && (fractions >= 3 || line.matches('|').count() >= 3);
    let is_version = tokens.iter().any(|it| has_one_of(it.text, VERSIONS));
    let (mut values, mut before, mut since) = (Vec::new(), Vec::new(), 0);
    let mut follows_clock = false;
    for (index, &token) in tokens.iter().enumerate() {
        if is_word(line, &tokens, index) {
            before.push(token.text);
            since = 0;
        }
        let around = Around {
            line,
            token,
            previous: tokens[..index].last().map_or("", |it| it.text),
            next: tokens.get(index + 1).map_or("", |it| it.text),
            words: &before,
        };
        // A year, a thread or a fraction of a second.
        let is_tail = std::mem::replace(&mut follows_clock, around.is_clock())
            && token.kind == TokenKind::Number;
        let end = token.start + token.text.len();
        let is_passed_over = token.kind == TokenKind::Word
            || follows_clock
            || is_tail
            || (token.kind != TokenKind::Path
                && incidental
                    .iter()
                    .any(|it| it.start < end && token.start < it.end))
            || (is_table && token.kind == TokenKind::Number)
            || (!is_version && (around.is_date() || around.is_hash()))
            || around.says_who();
        if let Some(kind) = (!is_passed_over).then(|| around.kind()).flatten() {
            let (text, column) = (token.text, (before.len(), since));
            values.push(Value { text, kind, column });
            since += 1;
        }
    }
    values
}

fn is_fraction(token: &Token) -> bool {
    token.kind == TokenKind::Number
        && token.text.contains(['.', 'e', 'E'])
        && number(token.text).is_some()
}

/// A token in its line.
struct Around<'a> {
    line: &'a str,
    token: Token<'a>,
    previous: &'a str,
    next: &'a str,
    /// Those before it.
    words: &'a [&'a str],
}

impl Around<'_> {
    fn follows(&self, words: &str, within: usize) -> bool {
        (self.words.iter().rev().take(within)).any(|word| has_one_of(word, words))
    }

    /// A part of `10:04:59`, or of `n17:4711`, which is as little worth comparing.
    fn is_clock(&self) -> bool {
        let is_digit = |it: char| it.is_ascii_digit();
        let (before, rest) = self.line.split_at(self.token.start);
        let after = rest[self.token.text.len()..].strip_prefix(':');
        // Fortran pads with blanks, as in `4:35: 6`.
        let is_padded = |it: &str| it.trim_end_matches(is_digit).ends_with(':');
        let is_end = before
            .strip_suffix(':')
            .is_some_and(|it| it.ends_with(is_digit))
            || before
                .strip_suffix(": ")
                .is_some_and(|it| it.ends_with(is_digit) && is_padded(it));
        is_end || after.is_some_and(|it| it.starts_with(is_digit))
    }

    fn is_date(&self) -> bool {
        let text = self.token.text;
        let starts_with_digit = |it: &str| it.starts_with(|it: char| it.is_ascii_digit());
        let has_three =
            |mark: char| text.split(mark).count() == 3 && text.split(mark).all(starts_with_digit);
        let has_month = is_calendar(text.trim_matches(|it: char| it.is_ascii_digit() || it == '-'));
        // As glog writes `W1229`.
        let is_logged =
            self.token.start == 0 && text.len() == 5 && text.starts_with(['I', 'W', 'E', 'F']);
        let is_beside_month = self.token.kind == TokenKind::Number
            && (is_calendar(self.previous) || is_calendar(self.next));
        has_three('-') || has_three('/') || has_month || is_logged || is_beside_month
    }

    fn is_hash(&self) -> bool {
        let text = self.token.text;
        text.len() >= 8
            && number(text).is_none()
            && text.chars().all(|it| it.is_ascii_hexdigit() || it == '-')
    }

    fn says_who(&self) -> bool {
        let last_part = self.previous.rsplit('_').next().unwrap_or_default();
        let text = self.token.text;
        let is_address =
            text.split('.').count() == 4 && text.split('.').all(|it| it.parse::<u8>().is_ok());
        let is_named = self.token.kind == TokenKind::Name
            && (is_one_of(self.previous, "on run") || self.follows("host nodes", 2));
        // As in `Nodes=n[15,39]`.
        let before = &self.line[..self.token.start];
        let is_listed = self.follows("nodes", 2) && before.rfind('[') > before.rfind(']');
        // `ranks per node: 4` is a setting.
        let is_share = self.follows("per", 2);
        is_address
            || is_named
            || is_listed
            || self.follows(HOST_LISTS, 2)
            || (is_one_of(last_part, WHO) && !is_share)
    }

    /// `None` for a time or a speed that was measured.
    fn kind(&self) -> Option<Kind> {
        let text = self.token.text;
        if self.token.kind != TokenKind::Number {
            // As in `4.2it/s`.
            let is_speed = text.starts_with(|it: char| it.is_ascii_digit()) && text.contains("/s");
            return (!is_speed).then_some(Kind::Name);
        }
        let unit = if text.ends_with('%') {
            "%"
        } else {
            suffix(text)
        };
        let unit = if unit.is_empty() { self.next } else { unit };
        let is_speed = unit
            .rsplit_once('/')
            .is_some_and(|(_, per)| is_one_of(per, "s sec it day step"));
        let is_share = unit == "%" || self.line[self.token.start + text.len()..].starts_with(" %");
        let is_timing = self.follows(TIMING, usize::MAX);
        let mantissa = text.split(['e', 'E', 'd', 'D']).next().unwrap_or(text);
        let digits = mantissa.replace(['.', '-'], "").trim_matches('0').len();
        let (is_fraction, is_chosen) = (
            is_fraction(&self.token),
            self.follows(CHOSEN, 1) || (self.follows("time", 1) && self.follows(LAST, 2)),
        );
        let is_measured = is_speed
            || is_share
            || is_one_of(unit, TIME_UNITS)
            || (is_timing && (is_fraction || self.follows(TIMING, 1)));
        Some(match () {
            () if is_measured && !is_chosen => return None,
            () if !is_chosen && self.follows(USAGE, 3) => Kind::Usage,
            () if is_fraction && !is_chosen && self.follows(RESULTS, 3) => Kind::Result,
            () if (is_fraction && digits >= COMPUTED_DIGITS && !self.follows(VERSIONS, 1))
                || ((is_timing || self.follows("memory mem", usize::MAX)) && !is_chosen) =>
            {
                Kind::Computed
            }
            () => Kind::Setting,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn differ(one: &str, other: &str) -> bool {
        let (ones, others) = (values(one), values(other));
        words(one) != words(other)
            || ones.len() != others.len()
            || ones.iter().zip(&others).any(|(a, b)| !a.is_like(b))
    }

    #[test]
    fn what_differs_between_any_two_runs_is_no_difference() {
        for (one, other) in [
            (
                "Tue Dec 29 04:35:16 UTC 2026",
                "Wed Jan  6 11:02:03 UTC 2027",
            ),
            (
                "starts on 29Dec2026 at  4:35:16",
                "starts on  3Jan2027 at 14:35: 6",
            ),
            (
                "2026-03-04 10:00:01,123 INFO ready",
                "2026-03-05 11:10:01,9 INFO ready",
            ),
            (
                "I1229 04:36:23.827 20509 a.py:10] up",
                "I0103 05:36:23.1 77 a.py:10] up",
            ),
            ("rank 2 on cn0412, pid 771", "rank 3 on cn0007, pid 9"),
            ("cudaDev 0 busId 17000", "cudaDev 0 busId 65000"),
            ("Syncing run calm-sun-12", "Syncing run lucky-dawn-13"),
            ("see /p/runs/25ba6j5a", "see /p/runs/8a9h7ecc"),
            ("Host: aspen", "Host: birch"),
            ("SLURM_JOB_ID=4411", "SLURM_JOB_ID=4490"),
            (
                "writing /scratch/job_881234/a.h5",
                "writing /scratch/job_881301/a.h5",
            ),
            ("setup took 900 ms", "setup took 1.2 s"),
            (
                "Performance: 35.1 tau/day, 81 steps/s",
                "Performance: 19.5 tau/day, 46 steps/s",
            ),
            ("Pair | 0.012 | 0.013 | 21.53", "Pair | 0.2 | 0.3 | 15"),
            ("final residual 3.1e-09", "final residual 4.4e-09"),
            ("energy = -15.79449557", "energy = -15.79449102"),
            ("free memory: 8123 MB", "free memory: 7990 MB"),
            ("SLURM_JOB_NODELIST=n[15,39]", "SLURM_JOB_NODELIST=n[41-42]"),
            ("Nodes=curie[4435,4437-4451]", "Nodes=curie[4433,4438-4452]"),
            ("ran on host(s) <n-62-31-22>", "ran on host(s) <n-62-31-23>"),
            ("Application 3190291 ended", "Application 3189459 ended"),
            (
                "MEM| size before the solve: 126",
                "MEM| size before the solve: 127",
            ),
            ("in /w/run_201812061121", "in /w/run_201812061205"),
            ("mem 2062MB", "mem 2050MB"),
            ("real 0m56.484s", "real 1m2.081s"),
            ("Total time = 78", "Total time = 44"),
            (
                "in /w/run-20240304_135229-mf86ji4g",
                "in /w/run-20231130_112727-09q05ngd",
            ),
            ("cutoff 1.0e+03", "cutoff 1000.0"),
        ] {
            assert!(!differ(one, other), "{one}: {:?}", values(one));
        }
    }

    #[test]
    fn settings_versions_and_sizes_differ() {
        for (one, other) in [
            ("Time step     : 0.005", "Time step     : 0.05"),
            ("dt = 0.005 s", "dt = 0.006 s"),
            ("error tolerance 1.0E-08", "error tolerance 1.0E-09"),
            (
                "2026-03-04 10:00:01,123 INFO lr=0.1",
                "2026-03-04 10:00:01,123 INFO lr=0.2",
            ),
            (
                "NCCL version 2.18.1+cuda12.1",
                "NCCL version 2.19.3+cuda12.1",
            ),
            ("GROMACS version 2022.5", "GROMACS version 2023.1"),
            ("commit 3fa9c1d2e", "commit 77b0e41aa"),
            ("reading /p/mesh128x4", "reading /p/mesh256x4"),
            ("Created 864 atoms", "Created 865 atoms"),
            ("resources: 64 cores", "resources: 96 cores"),
            (
                "used a solver on a grid of 1000",
                "used a solver on a grid of 1050",
            ),
            ("nodes = 16", "nodes = 32"),
            ("tasks per node: 4", "tasks per node: 8"),
            ("using /opt/hdf5/1.12/lib", "using /opt/hdf5/1.14/lib"),
            ("final residual 3.1e-09", "final residual 2.0e+04"),
            ("memory limit 4GB", "memory limit 6GB"),
            ("end time = 100", "end time = 200"),
            ("loss 1.25", "loss nan"),
        ] {
            assert!(differ(one, other), "{one}: {:?}", values(one));
        }
    }
}
