//! Words a group for a heading and for a first line.

use super::case::{Case, Evidence};
use super::likeness::base_name;
use crate::failure::bare_name;
use crate::format::FrameKind;
use crate::model::{Event, Failure, Kind, Origin, Role, Stack, is_shared_library};
use crate::survey::{is_hollow, shortened};

/// With the launcher's message before it and the ranks after it, a first line has at most 240 characters.
const LONGEST_REASON: usize = 190;
const LONGEST_TITLE: usize = 80;
/// A second sentence is added to a reason only if so much of it fits.
const SHORTEST_ADDITION: usize = 50;

/// Like `SIGSEGV in solver_step`. `function` is where it happened.
pub(super) fn title(
    evidence: Evidence<'_>,
    case: &Case,
    failure: &Failure,
    function: Option<String>,
) -> String {
    let sentences = evidence.sentences(case);
    let Some(&(event, sentence)) = sentences.first() else {
        return String::new();
    };
    let head = sentence.text.split(": ").next().unwrap_or_default();
    let head = head.trim_end_matches(':');
    let names_type = event.form.exception && !head.is_empty() && !head.contains(' ');
    let what = match failure.signal {
        _ if event.origin == Origin::Guess => return shortened(&sentence.text, LONGEST_TITLE),
        Some(signal) if is_bare_signal(event) => signal,
        _ if names_type => head.rsplit('.').next().unwrap_or(head),
        _ => &event.form.title,
    };
    match function.filter(|_| failure.role != Role::Consequence) {
        Some(function) => format!("{what} in {function}"),
        None => what.to_owned(),
    }
}

fn is_bare_signal(event: &Event) -> bool {
    event.form.generic && matches!(event.kind, Kind::Crash | Kind::Exit | Kind::Stopped)
}

/// What went wrong, in the log's own words.
pub(super) fn reason(
    evidence: Evidence<'_>,
    case: &Case,
    failure: &Failure,
    title: &str,
) -> String {
    let sentences = evidence.sentences(case);
    let Some(&(event, sentence)) = sentences.first() else {
        return title.to_owned();
    };
    let is_guess = event.origin == Origin::Guess;
    let words = match failure.signal {
        // A place says more than `Segmentation fault`, but arithmetic has several faults.
        Some(signal)
            if is_bare_signal(event)
                && title.starts_with(signal)
                && title != signal
                && signal != "SIGFPE" =>
        {
            title.to_owned()
        }
        Some(signal) if title == signal && sentence.text.contains(signal) => sentence.text.clone(),
        Some(signal) if is_bare_signal(event) && !title.contains(&sentence.text) => {
            let title = if title.contains(signal) {
                title
            } else {
                signal
            };
            let words = sentence.text.strip_prefix(signal).unwrap_or(&sentence.text);
            format!(
                "{}: {}",
                shortened(title, LONGEST_TITLE),
                words.trim_start_matches([':', ',', ' '])
            )
        }
        _ if event.kind == Kind::Limit && event.is_generic => format!("{title}: {}", sentence.text),
        _ if !is_guess && title.contains(&sentence.text) => title.to_owned(),
        _ => sentence.text.clone(),
    };
    let is_later_link = |(other, it): &&(&Event, &crate::model::Sentence)| {
        std::ptr::eq(*other, event) && event.form.exception && !it.is_wrapper
    };
    let addition = if let Some((_, outer)) = sentences[1..].iter().rfind(is_later_link) {
        (!outer.text.contains(&sentence.text)).then(|| format!(" → {}", outer.text))
    } else if is_guess && !event.is_generic {
        let violent = case
            .signal
            .filter(|it| it.is_crash() || *it == crate::model::Signal::KILL);
        violent.map(|signal| format!(", then {}", signal.name()))
    } else {
        last_words(evidence, case, failure).map(|words| format!(", after \"{words}\""))
    };
    let addition = addition.unwrap_or_default();
    let kept = addition.chars().count().min(SHORTEST_ADDITION);
    let words = shortened(&words, LONGEST_REASON - kept);
    let room = LONGEST_REASON - words.chars().count();
    words + &shortened(&addition, room)
}

/// Where a failure gives no reason, what was printed last is the next best thing.
fn last_words(evidence: Evidence<'_>, case: &Case, failure: &Failure) -> Option<String> {
    let mut lines = failure
        .last_lines
        .iter()
        .rev()
        .filter(|_| evidence.is_mute(case) && failure.stacks.is_empty());
    let line = lines.find(|line| !is_hollow(&line.text))?;
    let words: Vec<&str> = line.text.split_whitespace().collect();
    Some(shortened(&words.join(" "), LONGEST_TITLE + 20))
}

/// The innermost function of the application, unless that has no name: its caller did not fail.
pub(super) fn innermost_function(stack: &Stack) -> Option<String> {
    let frames = || (stack.frames[stack.relevant.clone()].iter()).map(|frame| &frame.frame);
    let own = frames().find(|frame| frame.kind == FrameKind::Application);
    let frame = own.or_else(|| frames().find(|frame| frame.function.is_some()))?;
    let module = frame.module.as_deref().map(base_name);
    let library = module.filter(|module| is_shared_library(module));
    (frame.function.as_deref().map(bare_name)).or(library.map(str::to_owned))
}
