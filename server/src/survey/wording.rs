//! How one line is worded.

use std::ops::Range;

use super::vocabulary::{Meaning, VOCABULARY};
use super::words::{Word, is_source_file, words};
use crate::mask::TokenKind;

/// A tag that is only capitalised counts among so many first words.
const LEADING_WORDS: usize = 3;
/// A larger number after `process` is a pid.
const MOST_RANK_DIGITS: usize = 4;
const AUXILIARIES: [&str; 8] = ["has", "have", "was", "were", "is", "been", "the", "of"];
const SWITCHES: &str = "true false t f on off yes no none 0";

#[derive(Clone, Copy, Default)]
pub(super) struct Wording {
    /// Where a severity that is set off starts, as in `ERROR:` or `[fatal]`.
    pub tag: Option<usize>,
    /// The weights of its two strongest complaints.
    pub complaints: [f32; 2],
    pub is_defeat: bool,
    pub is_recovery: bool,
    pub is_ending: bool,
    pub is_hollow: bool,
    pub is_calm: bool,
    pub is_going_on: bool,
    /// It says outright that something failed or died.
    pub is_verdict: bool,
    pub is_shouted_verdict: bool,
    /// It gives an exit status other than 0, or a scheduler's word for one.
    pub is_bad_exit: bool,
    pub is_normal_end: bool,
    /// That end went well, by its own account.
    pub claims_success: bool,
    /// That end is only a part's, as in `Setup completed successfully`.
    pub ends_phase: bool,
    pub begins_work: bool,
    pub opens_accounting: bool,
    pub is_set_off: bool,
    pub has_position: bool,
    pub has_address: bool,
    pub nans: u16,
    /// How many of its words could say what went wrong.
    pub content: u16,
    /// How many are in no list, however short.
    unlisted: u16,
    pub words: u16,
    pub numbers: u16,
    /// The rank that it names as its writer's.
    pub rank: Option<u32>,
}

impl Wording {
    pub(super) fn of(line: &str) -> Self {
        let (lower, words) = words(line);
        let keys: Vec<&str> = words.iter().map(|word| &lower[word.key.clone()]).collect();
        let mut wording = Self::of_shapes(line, &words);
        let (mut index, mut ranks) = (0, Vec::new());
        while let Some(first) = words.get(index) {
            let mut length = 0;
            for phrase in VOCABULARY.phrases_at(&keys[index..]) {
                length = phrase.words.len();
                let at = first.at.start..words[index + length - 1].at.end;
                let number = &line[words[index + length - 1].at.clone()];
                match phrase.means {
                    Meaning::LeadingRank if wording.complaints[0] >= 2.0 => {}
                    Meaning::LeadingRank if follows_word(line, &at, &wording) => {}
                    Meaning::OwnRank | Meaning::LeadingRank => {
                        let may_be_pid = keys[index..index + length].contains(&"process");
                        let is_pid = may_be_pid && number.len() > MOST_RANK_DIGITS;
                        ranks.extend(number.parse::<u32>().ok().filter(|_| !is_pid));
                    }
                    // A key in quotes is a record's.
                    Meaning::BadExit if number == "0" || line[..at.start].ends_with('"') => {}
                    Meaning::LastWord => wording.is_normal_end |= length == words.len(),
                    Meaning::Success | Meaning::SuccessOf | Meaning::MereEnd => {
                        let phase = |at| VOCABULARY.cues.phase.starts(&keys[at..index]);
                        let is_of_part = phrase.means == Meaning::SuccessOf
                            && is_of_a_part(line, &words, &keys, index..index + length);
                        let is_first = !std::mem::replace(&mut wording.is_normal_end, true);
                        wording.ends_phase |= is_first && (is_of_part || (0..index).any(phase));
                        wording.claims_success |= phrase.means != Meaning::MereEnd;
                    }
                    means => wording.add(means, phrase.weight, line, at, index),
                }
            }
            if wording.complaints[0] >= 2.0 {
                let is_clause = line[..first.at.start].trim_end().ends_with([',', ';', '.']);
                wording.is_going_on |=
                    is_clause && VOCABULARY.cues.workaround.starts(&keys[index..]);
            }
            let verdict = &VOCABULARY.cues.verdict;
            if length > 0
                && wording.complaints[0] > 0.0
                && verdict.starts(&keys[index + length - 1..])
            {
                wording.add_verdict(line, &words[index + length - 1]);
            }
            if length == 0 && !keys[index.saturating_sub(4)..index].contains(&keys[index]) {
                wording.add_unlisted(line, first, index);
            }
            // `does not` leaves its last word to `not exist`, and `run finished` to `finished with code 1`.
            let shares_last = length > 1 && starts_bad_news(&keys[index + length - 1..]);
            index += length.max(1) - usize::from(shares_last);
        }
        wording.rank = (ranks.first().copied()).filter(|first| ranks.iter().all(|it| it == first));
        // A logger's head ends with its level.
        let level = keys.iter().position(|key| *key == "info");
        let first = (level.map_or(0, |it| it + 1)..words.len())
            .find(|&it| words[it].kind == TokenKind::Word);
        let opening = &keys[first.unwrap_or(keys.len())..];
        wording.begins_work = VOCABULARY.cues.beginning.starts(opening);
        wording.opens_accounting = VOCABULARY.cues.accounting.starts(opening);
        // `STOP: the run completed successfully`
        if wording.is_normal_end && wording.is_ending && wording.complaints[0] == 0.0 {
            (wording.tag, wording.is_ending) = (None, false);
        }
        // `Aborted: 0` is a count, though it starts like a message.
        if (wording.tag.is_none() || words.len() == 2) && is_setting(line) {
            (wording.complaints, wording.is_ending) = ([0.0; 2], false);
            (wording.tag, wording.is_defeat, wording.is_verdict) = (None, false, false);
        }
        wording
    }

    fn of_shapes(line: &str, words: &[Word]) -> Self {
        let text = |word: &Word| &line[word.at.clone()];
        let count = |is_it: &dyn Fn(&Word) -> bool| words.iter().filter(|it| is_it(it)).count();
        let plain = count(&|word| word.kind == TokenKind::Word);
        let is_shouted = plain >= 2 && !line.contains(|it: char| it.is_ascii_lowercase());
        Self {
            words: plain as u16,
            numbers: count(&|word| word.kind == TokenKind::Number) as u16,
            nans: count(&|word| text(word).eq_ignore_ascii_case("nan")) as u16,
            has_address: count(&|word| text(word).starts_with("0x") && word.at.len() > 6) > 0,
            has_position: count(&|word| is_source_file(text(word))) > 0,
            is_set_off: is_shouted || line.contains('!') || line.contains("**"),
            ..Self::default()
        }
    }

    fn add(&mut self, means: Meaning, weight: f32, line: &str, at: Range<usize>, index: usize) {
        let is_tag = is_set_off(line, &at, index);
        match means {
            Meaning::Severity if is_measured(&line[at.end..]) || is_extension(line, &at) => {}
            Meaning::Severity if is_tag && !self.is_calm => _ = self.tag.get_or_insert(at.start),
            Meaning::Severity => self.complain(weight),
            Meaning::Tag => self.tag = self.tag.or((!self.is_calm).then_some(at.start)),
            Meaning::Complaint | Meaning::Defeat => {
                self.complain(weight);
                self.is_defeat |= means == Meaning::Defeat;
                // `failed` alone tells nothing, but `out of memory` does.
                self.content += u16::from(weight >= 2.0) + u16::from(weight > 2.0);
                self.add_tag_at_start(line, &at, index);
            }
            Meaning::BadExit => {
                (self.is_bad_exit, self.is_ending, self.is_hollow) = (true, true, true);
                self.complain(2.0);
            }
            Meaning::Hollow => {
                self.is_hollow = true;
                let words = line[at.clone()].to_ascii_lowercase();
                if words.contains("error") || words.contains("failed") {
                    self.complain(1.5);
                }
                self.add_tag_at_start(line, &at, index);
            }
            Meaning::Calm => self.is_calm |= is_tag && self.tag.is_none(),
            Meaning::Ending => {
                self.is_ending |= is_tag || at.len() > "stop".len();
                // `STOP: the grid is empty`
                if line[at.end..].starts_with(": ") && index < LEADING_WORDS {
                    self.tag.get_or_insert(at.start);
                }
            }
            Meaning::Recovery => self.is_recovery = true,
            Meaning::GoingOn => self.is_going_on = true,
            Meaning::Success | Meaning::SuccessOf | Meaning::MereEnd => {}
            Meaning::Nothing | Meaning::Filler => {}
            Meaning::LastWord | Meaning::OwnRank | Meaning::LeadingRank => {}
        }
    }

    fn add_verdict(&mut self, line: &str, word: &Word) {
        if !line[..word.at.start].ends_with([':', '=', '"', '\'']) {
            self.is_verdict = true;
            self.complaints[0] = self.complaints[0].max(2.0);
            self.is_shouted_verdict |= !line[word.at.clone()].contains(char::is_lowercase);
        }
    }

    /// A phrase like `Error reading` starts with a tag.
    fn add_tag_at_start(&mut self, line: &str, at: &Range<usize>, index: usize) {
        let first = line[at.clone()].get(.."error".len());
        if first.is_some_and(|first| first.eq_ignore_ascii_case("error")) {
            self.add(Meaning::Severity, 0.0, line, at.start..at.start + 5, index);
        }
    }

    fn add_unlisted(&mut self, line: &str, word: &Word, index: usize) {
        let (text, after) = (&line[word.at.clone()], &line[word.at.end..]);
        let ends = |ends: &[&str]| ends.iter().any(|end| text.ends_with(end));
        // glog's and Abseil's `E0304`. PyTorch's `W304` is a warning, but its `E304` often only a detail.
        let fewest_digits = if text.starts_with('W') { 3 } else { 4 };
        let level = match text.as_bytes() {
            [level, date @ ..]
                if index == 0 && date.len() >= fewest_digits && after.starts_with(' ') =>
            {
                date.iter().all(u8::is_ascii_digit).then_some(*level)
            }
            // `[W socket.cpp:401]`, `W tensorflow/data.cc:103]`
            [level] if after.split(' ').nth(1).is_some_and(is_bracketed_position) => Some(*level),
            _ => None,
        };
        let is_type =
            after.is_empty() || after.starts_with(':') || (index == 0 && after.contains("):"));
        let is_name = matches!(word.kind, TokenKind::Word | TokenKind::Name);
        self.unlisted += u16::from(is_name && !is_source_file(text));
        let is_further_part = line[..word.at.start].ends_with(['-', '_']) && index > 0;
        if matches!(level, Some(b'E' | b'F'))
            || (is_type && ends(&["Error", "Exception", "_error", "_ERROR", "_FATAL"]))
        {
            self.tag = self.tag.or(Some(word.at.start).filter(|_| !self.is_calm));
        } else if matches!(level, Some(b'I' | b'W')) || (is_type && ends(&["Warning"])) {
            self.is_calm |= self.tag.is_none();
        } else if word.kind == TokenKind::Word
            && !is_further_part
            && !is_source_file(text)
            && text.len() > 1
        {
            self.content += 1;
        }
    }

    fn complain(&mut self, weight: f32) {
        let [first, second] = self.complaints;
        self.complaints = [first.max(weight), second.max(first.min(weight))];
    }

    pub(super) fn complaint(&self) -> f32 {
        self.complaints[0] + self.complaints[1] * VOCABULARY.weights.further_complaint
    }

    /// Whether a message can start here.
    pub(super) fn is_alarming(&self) -> bool {
        self.tag.is_some() || self.is_ending || self.complaints[0] > 0.0
    }

    /// Whether it is a sentence, and no row of a table.
    pub(super) fn is_prose(&self) -> bool {
        self.words >= 1 && self.words * 2 > self.numbers
    }

    /// Like `Error termination` or `ERROR: see above`.
    pub(super) fn says_nothing(&self) -> bool {
        !self.says_what() && (self.is_hollow || self.content + self.unlisted == 0)
    }

    pub(super) fn says_what(&self) -> bool {
        let is_short = self.content < 6 || (self.is_bad_exit && self.tag.is_none());
        let passes_on = self.is_hollow && self.complaints[0] <= 2.0 && is_short;
        self.content >= 2 && !passes_on
    }
}

fn starts_bad_news(keys: &[&str]) -> bool {
    let mut phrases = VOCABULARY.phrases_at(keys).filter(|it| it.words.len() > 1);
    phrases.any(|it| match it.means {
        Meaning::Complaint | Meaning::Defeat => keys[0] == "not",
        means => means == Meaning::BadExit,
    })
}

/// Whether a message says no more than that something failed, as `ERROR STOP 1` does.
pub(crate) fn is_hollow(message: &str) -> bool {
    let lower = message.to_ascii_lowercase();
    let wording = Wording::of(&lower.replace("assertion", "").replace("failed", ""));
    wording.content + wording.unlisted == 0
}

/// The ranks that a message names, whoever they are.
pub(crate) fn ranks_named(message: &str) -> Vec<u32> {
    let (lower, words) = words(message);
    let named = words
        .windows(2)
        .filter(|pair| &lower[pair[0].key.clone()] == "rank");
    named
        .filter_map(|pair| message[pair[1].at.clone()].parse().ok())
        .collect()
}

/// In `peer rank 3` or `expected rank 2` the rank is not the writer's, but in `ERROR rank 3` it is.
fn follows_word(line: &str, at: &Range<usize>, wording: &Wording) -> bool {
    let before = line[..at.start].trim_end();
    let last = before.rsplit(' ').next().unwrap_or_default();
    let is_tag = wording
        .tag
        .is_some_and(|tag| tag + last.len() >= before.len());
    !last.is_empty() && last.bytes().all(|it| it.is_ascii_alphabetic()) && !is_tag
}

/// By capitals, by brackets or a colon, or by leading the line with a capital.
fn is_set_off(line: &str, at: &Range<usize>, index: usize) -> bool {
    let (text, after) = (&line[at.clone()], line[at.end..].trim_start());
    let is_capitals = !text.contains(|it: char| it.is_ascii_lowercase());
    let in_name = line[..at.start].ends_with('_') || line[at.end..].starts_with('_');
    let leads = index < LEADING_WORDS && text.starts_with(|it: char| it.is_ascii_uppercase());
    let is_marked = after.starts_with([':', ']', '!', '>', '|']) && !after.starts_with("::");
    !in_name && (is_capitals || leads || is_marked || (index == 0 && text.len() > 4))
}

/// As in `job.err`, but not in `socket.error: timed out`.
fn is_extension(line: &str, at: &Range<usize>) -> bool {
    let stem = line[..at.start].strip_suffix('.');
    stem.is_some_and(|stem| stem.ends_with(char::is_alphanumeric))
        && line[at.clone()].starts_with(char::is_lowercase)
        && !line[at.end..].starts_with(':')
}

/// Whether what `completed successfully` is something less than the job, or than a program.
fn is_of_a_part(line: &str, words: &[Word], keys: &[&str], phrase: Range<usize>) -> bool {
    let is_joined = |left: usize| {
        let pair = words.get(left).zip(words.get(left + 1));
        pair.is_some_and(|(left, right)| line[left.at.end..right.at.start].trim().is_empty())
    };
    let is_noun =
        |&it: &usize| words[it].kind != TokenKind::Number && !AUXILIARIES.contains(&keys[it]);
    let mut before = (0..phrase.start).rev().take_while(|&it| is_joined(it));
    let mut after = (phrase.end..words.len()).take_while(|&it| is_joined(it - 1));
    let subject = match keys[phrase.start].starts_with("success") {
        true => before.find(is_noun).or_else(|| after.find(is_noun)),
        false => before.find(is_noun),
    };
    subject.is_some_and(|it| {
        let has_capitals = line[words[it].at.clone()]
            .chars()
            .skip(1)
            .any(char::is_uppercase);
        let is_name = words[it].kind != TokenKind::Word || has_capitals;
        !is_name && !VOCABULARY.cues.whole.starts(&keys[it..])
    })
}

/// As in `error = 1e-9` or `Error: 0.25`.
fn is_measured(after: &str) -> bool {
    let value = after.trim_start_matches([' ', ':', '=', '\t']);
    let number = value.split([' ', ',', ';']).next().unwrap_or_default();
    number.contains(['.', 'e', 'E']) && number.parse::<f64>().is_ok()
}

/// As in `stop on missing data = false` or `failed steps ...  0`.
fn is_setting(line: &str) -> bool {
    let Some((name, value)) = line.rsplit_once([' ', '=', ':', '\t']) else {
        return false;
    };
    let value = value.trim_matches('.').to_ascii_lowercase();
    let is_switch = SWITCHES.split(' ').any(|it| it == value);
    let joint = line[..name.len() + 1].trim_end();
    // `solve failed:: 0` gives an error code.
    let is_switch = is_switch && !joint.ends_with("::");
    is_switch && (joint.ends_with(['=', ':']) || joint.ends_with("..") || name.ends_with("  "))
}

fn is_bracketed_position(word: &str) -> bool {
    word.ends_with(']') && word.split(':').next().is_some_and(is_source_file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_names_its_own_rank_but_not_a_peer() {
        for (line, rank) in [
            ("ERROR on proc 4: atoms are missing", Some(4)),
            ("pe=00072 FAIL at line=02630", Some(72)),
            ("[10:15:02 TP4] the scheduler hit an exception", Some(4)),
            ("Error: rank 3: cannot open the mesh", Some(3)),
            ("cannot send to rank 3", None),
            ("expected rank 2 but got 3", None),
            ("rank 3 and rank 0: wrong device on rank 0", None),
            ("Error in process 41772", None),
        ] {
            assert_eq!(Wording::of(line).rank, rank, "{line}");
        }
    }

    #[test]
    fn measurements_and_settings_do_not_alarm() {
        for line in [
            "step 3 L2 error 2.0000e+00",
            "Error: 1.5e-9",
            "rank 2: 12 checks, 0 failures, 0 errors",
            "abort_on_nan = false",
            "Aborted: 0",
            "stop on missing data = false",
        ] {
            assert!(!Wording::of(line).is_alarming(), "{line}");
        }
    }
}
