//! Makes text safe to show, and words the things that every view names.

use std::borrow::Cow;

use crate::model::{Failure, Group, Job, Message, Origin, Owner, OwnerKind, RankSet};
use crate::text::{Place, counted};

/// The text with U+FFFD for whatever could steer a terminal, end a line or reorder it. Tabs stay.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    // Without an early exit, this is vectorised.
    let is_plain = text
        .bytes()
        .fold(true, |plain, byte| plain & (b' '..=b'~').contains(&byte));
    if is_plain || !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    Cow::Owned(text.replace(is_unsafe, "\u{fffd}"))
}

pub(crate) fn is_unsafe(character: char) -> bool {
    (character.is_control() && character != '\t')
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// At most `length` characters, the last of which is an ellipsis where some are left out.
pub(crate) fn cut(text: &str, length: usize) -> Cow<'_, str> {
    if text.len() <= length {
        return Cow::Borrowed(text);
    }
    let mut starts = text.char_indices().skip(length.saturating_sub(1));
    match (starts.next(), starts.next()) {
        (Some((end, _)), Some(_)) => Cow::Owned(format!("{}…", &text[..end])),
        _ => Cow::Borrowed(text),
    }
}

/// Breaks a sentence at spaces. A longer word stays whole, and so does a command in backticks.
pub(crate) fn wrap(text: &str, width: usize) -> Vec<String> {
    // A quote from a log can hold a lone backtick, as in `n > 0'.
    let has_commands = text.matches('`').count().is_multiple_of(2);
    let mut in_command = false;
    let words = text.split(|character: char| {
        in_command ^= has_commands && character == '`';
        character.is_whitespace() && !in_command
    });
    let mut lines: Vec<String> = Vec::new();
    for word in words.filter(|word| !word.is_empty()) {
        match lines.last_mut() {
            Some(line) if line.chars().count() + word.chars().count() < width => {
                line.push(' ');
                line.push_str(word);
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

/// Like `rank 3`, `pid 20817 on n11` or `the launcher`. Empty where the log tells nothing.
pub(crate) fn name_of(owner: &Owner) -> String {
    let process = process_of(owner);
    let kind = match (owner.rank, owner.kind) {
        (Some(rank), _) => return format!("rank {rank}"),
        (None, OwnerKind::Daemon) => "a daemon",
        (None, OwnerKind::Launcher) => "the launcher",
        (None, OwnerKind::Process | OwnerKind::Unknown) => return process,
    };
    match process.as_str() {
        "" => kind.to_owned(),
        _ => format!("{kind}, {process}"),
    }
}

/// Like `pid 20817 on n11`, as far as it is known.
pub(crate) fn process_of(owner: &Owner) -> String {
    match (owner.pid, &owner.host) {
        (Some(pid), Some(host)) => format!("pid {pid} on {host}"),
        (Some(pid), None) => format!("pid {pid}"),
        (None, Some(host)) => format!("host {host}"),
        (None, None) => String::new(),
    }
}

/// Who shows a group, like `ranks 1,5,9` or `pid 20817 on n11`. Empty where the log tells nothing.
pub(crate) fn who(job: &Job, group: &Group) -> String {
    match example_of(job, group) {
        Some((owner, _)) if group.ranks.is_empty() && group.count <= 1 => name_of(owner),
        _ => ranks_in_words(&group.ranks, group.count),
    }
}

/// Whether no form describes the failure that stands for it.
pub(crate) fn is_guess(job: &Job, group: &Group) -> bool {
    (group.failures.first()).is_some_and(|&it| job.failures[it].origin == Origin::Guess)
}

/// Who shows the group's first failure or stack, and where.
pub(super) fn example_of<'a>(job: &'a Job, group: &Group) -> Option<(&'a Owner, Place)> {
    if let Some(&failure) = group.failures.first() {
        let failure = &job.failures[failure];
        return Some((&failure.owner, failure.place));
    }
    let stack = &job.stacks[*group.stacks.first()?];
    Some((&stack.owner, stack.spans.first()?.start()))
}

/// The most telling message, and those that add something to it, each with its index.
pub(crate) fn telling_messages(failure: &Failure) -> impl Iterator<Item = (usize, &Message)> {
    let mut shown: Vec<&str> = Vec::new();
    let messages = failure.messages.iter().enumerate();
    messages.filter(move |(_, message)| {
        let text = message.text.trim();
        let repeats = shown.iter().any(|earlier| earlier.contains(text));
        let adds = shown.is_empty() || !(message.generic || repeats);
        shown.extend(adds.then_some(text));
        adds
    })
}

/// Ranks, and the number of processes where the ranks do not tell it.
pub(super) fn ranks_in_words(ranks: &RankSet, count: u64) -> String {
    match ranks.len() {
        0 => counted(count, "process"),
        known if known < count => format!(
            "{}, among them {}",
            counted(count, "process"),
            ranks.in_words()
        ),
        _ => ranks.in_words(),
    }
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_steers_a_terminal() {
        let text = "a\x1b]0;x\x07\r\n\x7f\u{9b}\u{202e}\u{2028}\té";
        assert_eq!(printable(text), "a�]0;x�������\té");
    }

    #[test]
    fn text_is_cut_and_wrapped_by_characters() {
        assert_eq!(cut("ééé", 3), "ééé");
        assert_eq!(wrap("run `a b c` now", 5), ["run", "`a b c`", "now"]);
        assert_eq!(cut("éééé", 3), "éé…");
        assert_eq!(
            wrap("é bb c /long/path d", 4),
            ["é bb", "c", "/long/path", "d"]
        );
    }
}
