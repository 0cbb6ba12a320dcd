//! What a hover quotes of one failure, so that it says nothing twice.

use crate::model::{Failure, Job};
use crate::view::{cut, telling_messages};

const MOST_MESSAGES: usize = 2;
pub(super) const LONGEST_QUOTE: usize = 300;

/// The group's reason as this failure put it, and the messages that add something to that.
pub(super) fn in_own_words(job: &Job, failure: &Failure) -> (String, Vec<String>) {
    let group = &job.groups[failure.group];
    let example = group.failures.first().map(|&it| &job.failures[it]);
    let Some((theirs, own)) = example.and_then(first_message).zip(first_message(failure)) else {
        return (group.reason.clone(), Vec::new());
    };
    // The reason has one rank's values, like `cell 17 is bad` where this rank says `cell 940 is bad`.
    let quoted = cut(own, LONGEST_QUOTE);
    let reason = match group.reason.split_once('…') {
        Some((start, _)) if theirs.starts_with(start) => quoted.into_owned(),
        _ => group.reason.replacen(theirs, &quoted, 1),
    };
    // A later message can wrap the first: `thread terminated with exception: cell 17 is bad`.
    let messages = telling_messages(failure).map(|(_, it)| it.text.trim());
    let further = messages
        .filter(|&it| it == own || !it.contains(own))
        .map(|it| cut(it, LONGEST_QUOTE).into_owned())
        .filter(|it| !reason.contains(it));
    let further = further.take(MOST_MESSAGES).collect();
    (reason, further)
}

fn first_message(failure: &Failure) -> Option<&str> {
    Some(failure.messages.first()?.text.trim()).filter(|it| !it.is_empty())
}
