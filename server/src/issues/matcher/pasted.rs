//! Finds the failures in what someone wrote or pasted.

use std::sync::Arc;

use super::Signature;
use super::vocabulary::VOCABULARY;
use crate::format::Formats;
use crate::issues::post::Post;
use crate::job::Reader;
use crate::model::{Group, Job, Origin};

const MOST_GROUPS: usize = 8;
const MOST_BLOCKS: usize = 40;
const MOST_LOOSE_LINES: usize = 8;
/// A block of so few lines is shown for what it says, in whatever words.
const SHORT_BLOCK: usize = 3;

/// The failures in the output that a post shows, and the lines in it that may be one out of context.
pub(in crate::issues) fn signatures_of_post(post: &Post, formats: &Arc<Formats>) -> Vec<Signature> {
    let mut signatures = Vec::new();
    let (mut in_fences, mut in_prose) = (Vec::new(), Vec::new());
    let fenced = post.fenced.iter().take(MOST_BLOCKS).map(|it| (it, true));
    let blocks = fenced.chain([(&post.bare, false)]);
    for (text, is_fenced) in blocks.filter(|(text, _)| !text.trim().is_empty()) {
        let job = Reader::read_text(formats.clone(), text);
        let groups = job.groups.iter().take(MOST_GROUPS);
        let groups = groups.filter(|group| is_fenced || !is_prose(&job, group));
        signatures
            .extend(groups.flat_map(|group| Signature::of_group(&job, group, &|_, _| Vec::new())));
        let lines = lines_outside_failures(&job, text);
        if is_fenced {
            let is_short = text.lines().count() <= SHORT_BLOCK;
            in_fences.extend(lines.filter(|line| is_short || VOCABULARY.is_complaint(line)));
        } else {
            in_prose.extend(lines.filter(|line| !VOCABULARY.is_prose(line)));
        }
    }
    signatures.retain(|signature| !signature.messages.is_empty() || !signature.calls.is_empty());
    join_message_and_stack(&mut signatures);

    let is_only_evidence = signatures.is_empty();
    in_prose.extend(post.code_lines.iter().map(String::as_str));
    in_prose.retain(|line| VOCABULARY.is_complaint(line));
    let loose = (in_fences.into_iter().map(|line| (line, !is_only_evidence)))
        .chain(in_prose.into_iter().map(|line| (line, true)));
    let mut room = MOST_LOOSE_LINES;
    for (line, is_circumstantial) in loose.take(20 * MOST_LOOSE_LINES) {
        let signature = Signature::of_lines([line], is_circumstantial);
        if let Some(signature) = signature.filter(|it| room > 0 && !signatures.contains(it)) {
            signatures.push(signature);
            room -= 1;
        }
    }
    signatures
}

/// People complain too, and the reader takes that for a program's message.
fn is_prose(job: &Job, group: &Group) -> bool {
    let failure = group.failures.first().and_then(|&it| job.failures.get(it));
    failure.is_some_and(|it| it.origin == Origin::Guess) && VOCABULARY.is_prose(&group.reason)
}

fn lines_outside_failures<'a>(job: &Job, text: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
    // A guess can have joined a message to the sentence above it, so its lines count alone too.
    let failures = job.failures.iter().filter(|it| it.origin != Origin::Guess);
    let spans =
        (failures.map(|failure| &failure.spans)).chain(job.stacks.iter().map(|stack| &stack.spans));
    let taken: Vec<_> = spans.flatten().map(|it| it.first..=it.last).collect();
    let lines = (1..).zip(text.lines());
    let free = lines.filter(move |(number, _)| !taken.iter().any(|it| it.contains(number)));
    free.map(|(_, line)| line)
}

/// People paste the message, say a few words, and then paste the stack from the core file.
fn join_message_and_stack(signatures: &mut Vec<Signature>) {
    let mut failures = signatures.iter_mut().filter(|it| !it.is_circumstantial);
    if let (Some(message), Some(stack), None) = (failures.next(), failures.next(), failures.next())
        && message.calls.len() <= 1
        && !message.messages.is_empty()
        && stack.messages.is_empty()
    {
        message.signal = message.signal.take().or(stack.signal.take());
        message.set_calls(std::mem::take(&mut stack.calls));
        signatures.retain(|it| !it.messages.is_empty() || !it.calls.is_empty());
    }
}
