//! The fixed words of a message, without anything that tells who ran what, where, and on which data.

use std::collections::HashSet;
use std::ops::Range;

use crate::failure::assertion;
use crate::mask::{TokenKind, tokens};

const MOST_PHRASES: usize = 3;
const MOST_WORDS_IN_PHRASE: usize = 10;
/// A tracker's search wants every word, so each further one loses reports.
const MOST_WORDS: usize = 14;
const LONGEST_WORD: usize = 48;
/// GitHub takes 256.
const MOST_CHARACTERS: usize = 200;

/// No phrase begins or ends with one of these.
const LINKS: &str = "a an and are as at be but by for from has in is it of on or that the to was \
    were when while with";
/// These tell nothing on their own.
const FILLER: &str = "const detected err errno error errors fail failed failure fatal file int line \
    message name no node not null pid proc process rank ranks signal size_t sizeof std system task \
    uint32_t uint64_t void warning";
/// What follows one of these is taken for a name, unless it is a link or filler.
const LABELS: &str = "account cluster database dataset directory file folder group host hostname \
    job key login machine node partition password project qos queue reservation resolve secret \
    server token user username";
/// In a path, the folder below one of these is named after a user or a project.
const HOMES: &str = "home homes users user u scratch work proj project projects group groups";

/// What a log tells of the words in its messages.
#[derive(Default)]
pub(super) struct Names {
    /// Hosts, users and projects, in lower case.
    private: HashSet<String>,
    /// These hold digits without being values.
    pub functions: HashSet<String>,
}

impl Names {
    pub(super) fn keep_private(&mut self, name: &str) {
        self.private.insert(name.to_lowercase());
    }

    /// Takes the users and projects that the text's paths name.
    pub(super) fn learn_from_paths(&mut self, text: &str) {
        let paths = tokens(text.as_bytes()).filter(|token| token.kind == TokenKind::Path);
        for path in paths.map(|path| &text[path.start..path.end()]) {
            // Some sites sort homes by their initial.
            let folders = path.split('/').filter(|it| it.len() > 1 || *it == "u");
            for (above, name) in folders.clone().zip(folders.skip(1)) {
                if is_among(above.trim_end_matches(|c: char| c.is_ascii_digit()), HOMES) {
                    self.keep_private(name);
                }
            }
        }
    }
}

/// The most telling runs of words, in the message's order. A run ends where anything was left out.
pub(super) fn phrases(message: &str, names: &Names) -> Vec<String> {
    let runs = runs(message, names);
    let runs = runs.iter().map(|run| trimmed(run));
    let runs = runs.map(|run| trimmed(&run[..run.len().min(MOST_WORDS_IN_PHRASE)]));
    let mut runs: Vec<_> = runs.filter(|run| weight(run) > 0).enumerate().collect();
    // A message says what happened first, and goes on with details and advice.
    runs.sort_by_key(|(place, run)| std::cmp::Reverse(100 * weight(run) / (place + 3)));

    let mut chosen: Vec<(usize, String)> = Vec::new();
    let (mut words, mut characters) = (0, 0);
    for (place, run) in runs {
        let phrase = run.join(" ");
        let fits = words + run.len() <= MOST_WORDS && characters + phrase.len() <= MOST_CHARACTERS;
        if fits && chosen.len() < MOST_PHRASES && !chosen.iter().any(|it| it.1.contains(&phrase)) {
            (words, characters) = (words + run.len(), characters + phrase.len());
            chosen.push((place, phrase));
        }
    }
    chosen.sort();
    chosen.into_iter().map(|(_, phrase)| phrase).collect()
}

/// Whether it is written as names in code are, like `grid_fill` or `MatSetValues`.
pub(super) fn is_identifier(word: &str) -> bool {
    let has_inner_capital = word.chars().skip(1).any(char::is_uppercase);
    word.contains('_') || (has_inner_capital && word.chars().any(char::is_lowercase))
}

fn runs<'a>(message: &'a str, names: &Names) -> Vec<Vec<&'a str>> {
    let code = assertion(message).and_then(|it| Some((message.rfind(it)?, it.len())));
    let code = code.map_or(0..0, |(start, length)| start..start + length);
    let values = enclosed(message);
    let mut runs: Vec<Vec<&str>> = Vec::new();
    let (mut last, mut last_was_kept, mut before) = (0..0, false, ["", ""]);
    for token in tokens(message.as_bytes()) {
        let (mut place, word) = (token.start..token.end(), &message[token.start..token.end()]);
        let (gap, after) = (&message[last.end..place.start], &message[place.end..]);
        let is_code = code.contains(&place.start) || names.functions.contains(word);
        let is_fixed = match token.kind {
            TokenKind::Word => true,
            TokenKind::Name => is_code || after.starts_with('('),
            _ => false,
        };
        let is_value = values.iter().any(|it| it.contains(&place.start))
            || is_set_off(word, gap, after)
            || is_labelled(word, before)
            // The name of the program.
            || (last.end == 0 && after.starts_with(':') && !word.contains(char::is_uppercase));
        let is_kept = is_fixed
            && is_plain(word)
            && !names.private.contains(&word.to_lowercase())
            && (is_code || !is_value);
        match runs.last_mut().filter(|_| last_was_kept) {
            _ if !is_kept => {}
            Some(run) if gap == "'" => {
                place.start = last.start;
                run.pop();
                run.push(&message[place.clone()]);
            }
            Some(run) if gap == " " => run.push(word),
            _ => runs.push(vec![word]),
        }
        (last, last_was_kept, before) = (place, is_kept, [word, before[0]]);
    }
    runs
}

/// What stands in quotation marks or square brackets, web addresses, and a command line up to the end.
fn enclosed(message: &str) -> Vec<Range<usize>> {
    let (mut ranges, mut open) = (Vec::new(), None::<(usize, &str)>);
    let is_letter = |it: Option<char>| it.is_some_and(char::is_alphanumeric);
    for (at, mark) in message.char_indices() {
        let (before, after) = (&message[..at], &message[at + mark.len_utf8()..]);
        let is_apostrophe = mark == '\''
            && is_letter(before.chars().next_back())
            && is_letter(after.chars().next())
            // Python quotes bytes as `b'name'`.
            && !before.ends_with(" b");
        match (open, mark) {
            _ if is_apostrophe => {}
            (Some((start, ends)), _) if ends.contains(mark) => {
                ranges.push(start..at);
                open = None;
            }
            (None, '\'') => open = Some((at, "'")),
            (None, '"') => open = Some((at, "\"")),
            (None, '`' | '‘' | '“' | '«') => open = Some((at, "`'’”»")),
            (None, '[') => open = Some((at, "]")),
            _ => {}
        }
    }
    ranges.extend(message.match_indices("://").map(|(at, _)| {
        let length = message[at..].find(' ');
        at..length.map_or(message.len(), |length| at + length)
    }));
    let lower = message.to_ascii_lowercase();
    let commands = ["command:", "command line:", "cmd:", "args:"];
    let commands = commands.iter().filter_map(|label| lower.find(label));
    let unended = open.map(|(start, _)| start).into_iter().chain(commands);
    ranges.extend(unended.map(|start| start..message.len()));
    ranges
}

/// As in `name=value`, `user@host`, `host:4000` and `C:\Users\name`.
fn is_set_off(word: &str, gap: &str, after: &str) -> bool {
    let port = after.strip_prefix(':');
    gap.trim_end().ends_with(['=', '@', '\\', '~', '$'])
        || after.starts_with(['@', '\\'])
        || (port.is_some_and(|it| it.starts_with(char::is_numeric)) && !is_identifier(word))
}

/// `before` holds the two words before it, the nearer first.
fn is_labelled(word: &str, before: [&str; 2]) -> bool {
    let is_peer = is_among(before[0], "to from with")
        && before[1].to_ascii_lowercase().starts_with("connect");
    let label = before[0].strip_suffix('s').unwrap_or(before[0]);
    let is_option = before[0].starts_with('-') && !before[0].contains(char::is_numeric);
    (is_peer || is_option || is_among(before[0], LABELS) || is_among(label, LABELS))
        && weight(&[word]) > 0
}

/// Not a file, a host, an option or a key, and nothing that a tracker's search takes for syntax.
fn is_plain(word: &str) -> bool {
    let capitals = word.chars().filter(|c| c.is_uppercase()).count();
    let is_random = word.len() >= 16 && !word.contains('_') && capitals * 3 > word.len();
    let is_inert = |c: char| c.is_alphanumeric() || "_-".contains(c);
    word.chars().all(is_inert) && !word.starts_with('-') && word.len() <= LONGEST_WORD && !is_random
}

fn trimmed<'a, 'b>(mut run: &'a [&'b str]) -> &'a [&'b str] {
    while let [first, rest @ ..] = run
        && is_among(first, LINKS)
    {
        run = rest;
    }
    while let [rest @ .., last] = run
        && is_among(last, LINKS)
    {
        run = rest;
    }
    run
}

fn weight(run: &[&str]) -> usize {
    let weight = |word: &&str| match word {
        _ if word.len() < 2 || word.starts_with(char::is_numeric) => 0,
        _ if is_among(word, LINKS) || is_among(word, FILLER) => 0,
        _ if is_identifier(word) => 3,
        _ => 2,
    };
    run.iter().map(weight).sum()
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|it| it.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn query(message: &str) -> String {
        let mut names = Names::default();
        names.learn_from_paths("Running in /global/homes/a/alice/run");
        names.keep_private("Aspen");
        phrases(message, &names).join(" | ")
    }

    #[test]
    fn the_fixed_words_stay_in_their_runs() {
        for (message, expected) in [
            (
                "Error in routine cdiaghg (161): S matrix not positive definite",
                "Error in routine cdiaghg | S matrix not positive definite",
            ),
            (
                "wave: /build/solver.c:10: grid_fill: Assertion `cells2 > 0' failed.",
                "grid_fill | Assertion | cells2",
            ),
            ("H5Fopen(): can't lock", "H5Fopen | can't lock"),
            (
                "Lost atoms: original 4000 current 3991",
                "Lost atoms | original | current",
            ),
            ("cell 17 on rank 3 has no volume", "cell | no volume"),
            (
                "CUDA out of memory. Tried 2 GiB (8 GiB total capacity; 7 GiB already allocated; 1 GiB reserved by PyTorch)",
                "CUDA out of memory | GiB total capacity | GiB already allocated",
            ),
            (
                "cannot open file: No such file",
                "cannot open file | No such file",
            ),
            ("rank 3 failed: 0x7f00", ""),
        ] {
            assert_eq!(query(message), expected);
        }
    }

    #[test]
    fn nothing_private_stays() {
        for private in [
            "/data/zebra/x",
            "zebra.h5",
            "zebra.dat",
            "C:\\data\\zebra",
            "'zebra'",
            "\"big zebra\"",
            "`zebra'",
            "‘zebra’",
            "b'zebra'",
            "'it's a zebra",
            "[zebra]",
            "zebra:4000",
            "zebra07",
            "zebra@zebra.example",
            "27000@zebra",
            "https://zebra.example/zebra?zebra=zebra",
            "NAME=zebra",
            "--name zebra",
            "user zebra",
            "account: zebra",
            "on node zebra",
            "connecting to zebra",
            "command: run a zebra",
            "zebraQwErTyUiOpAsDf",
            "alice",
            "aspen",
        ] {
            let query = query(&format!("Quota exceeded, {private}"));
            assert!(query.starts_with("Quota exceeded"), "{query}");
            let shows = |name| query.contains(name);
            assert!(
                !["zebra", "alice", "aspen"].into_iter().any(shows),
                "{query}"
            );
        }
    }

    #[test]
    fn a_message_cannot_use_the_syntax_of_a_search() {
        assert_eq!(query("Bad mesh\" repo:a/b -x"), "Bad mesh");
    }
}
