//! The short plain-text labels that several features share.

use crate::failure::bare_name;
use crate::model::{Failure, Job, Stack};
use crate::report::Report;
use crate::view::{cut, file_name, first_cause_label, name_of, printable, who};

const LONGEST_NAME: usize = 80;

/// `First cause`, or `Best lead` where the log does not decide, for that failure's group.
pub(super) fn cause_label(job: &Job, group: usize) -> Option<&'static str> {
    let cause = job.first_cause.as_ref()?;
    first_cause_label(job).filter(|_| job.failures[cause.failure].group == group)
}

/// Like `KeyError: 'label' · ranks 1,5,9`.
pub(super) fn group_label(job: &Job, group: usize) -> String {
    let group = &job.groups[group];
    joined(" · ", [group.reason.as_str(), &who(job, group)])
}

/// Like `rank 3`, or `ranks 0-7` for a launcher's report on several.
pub(super) fn who_failed(failure: &Failure) -> String {
    match failure.ranks.is_empty() {
        true => name_of(&failure.owner),
        false => failure.ranks.in_words(),
    }
}

/// Like `SIGSEGV in solver_step, rank 5`.
pub(super) fn failure_label(job: &Job, failure: &Failure) -> String {
    let title = &job.groups[failure.group].title;
    joined(", ", [title.as_str(), &who_failed(failure)])
}

/// Like `Stack of rank 5, Thread 2`.
pub(super) fn stack_label(stack: &Stack) -> String {
    let of = joined(" of ", ["Stack", &name_of(&stack.owner)]);
    let heading = cut(stack.heading.as_deref().unwrap_or_default(), LONGEST_NAME);
    joined(", ", [of.as_str(), &heading])
}

/// Like `#2 solver_step`. With a report, it also names a function that the log does not.
pub(super) fn frame_label(
    job: &Job,
    stack: usize,
    index: usize,
    report: Option<&Report>,
) -> String {
    let frame = &job.stacks[stack].frames[index].frame;
    let found = || report?.symbols(stack, index).pop();
    let function = frame.function.clone().or_else(found);
    let name = match (function, frame.module.as_ref().or(frame.file.as_ref())) {
        (Some(function), _) => bare_name(&function),
        (None, Some(module)) => file_name(module).to_owned(),
        (None, None) => "?".to_owned(),
    };
    format!("#{index} {}", printable(&cut(&name, LONGEST_NAME)))
}

/// The parts that are not empty, made safe to show.
pub(super) fn joined<S: AsRef<str>>(separator: &str, parts: impl IntoIterator<Item = S>) -> String {
    let parts = parts.into_iter().filter(|part| !part.as_ref().is_empty());
    let parts: Vec<String> = parts
        .map(|it| printable(it.as_ref()).into_owned())
        .collect();
    parts.join(separator)
}
