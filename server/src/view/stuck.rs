//! Says in one sentence whom a stuck job waits for.

use super::words::{cut, file_name, ranks_in_words};
use crate::failure::bare_name;
use crate::model::{Frame, Hang, Job, Party, Stack};

const LONGEST_PART: usize = 48;

/// Like `rank 2 is in MPI_Barrier at dead.c:11, while ranks 0-1,3 are in MPI_Allreduce at dead.c:6`.
pub(super) fn standstill(job: &Job) -> Option<String> {
    let hang = job.hang.as_ref()?;
    let absent = absent(hang);
    let Some((first, others)) = hang.parties.split_first() else {
        return absent;
    };
    let Some(most) = others.iter().rev().max_by_key(|it| it.count) else {
        let all = stands(job, first, first);
        return Some(absent.map_or(format!("all {all}"), |it| format!("{it}, while {all}")));
    };
    let all: u64 = hang.parties.iter().map(|it| it.count).sum();
    let is_open =
        first.count.max(most.count) * 2 <= all && first.call.is_some() == most.call.is_some();
    let opening = if is_open { "no majority: " } else { "" };
    let elsewhere = match all - first.count - most.count {
        0 => String::new(),
        count => format!(", and {count} more elsewhere"),
    };
    let (first, most) = (stands(job, first, most), stands(job, most, first));
    Some(format!("{opening}{first}, while {most}{elsewhere}"))
}

fn absent(hang: &Hang) -> Option<String> {
    let what = match &hang.odd {
        odd if odd.is_empty() => return None,
        odd if *odd == hang.stopped_early => "fell silent first",
        _ => "did not report",
    };
    Some(format!(
        "{} {what}",
        cut(&hang.odd.in_words(), LONGEST_PART)
    ))
}

/// Names the innermost of the party's frames that tells it from the other.
fn stands(job: &Job, party: &Party, other: &Party) -> String {
    let frames = |party: &Party| -> Vec<&Frame> {
        let stack = &job.stacks[party.stack];
        Vec::from_iter(party.callers.iter().map(|&it| &*stack.frames[it].frame))
    };
    let (own, others) = (frames(party), frames(other));
    let is_same = |one: &Frame, other: &Frame| {
        (&one.function, one.file_line) == (&other.function, other.file_line)
    };
    let is_same_call = party.call == other.call;
    let shared = (own.iter().zip(&others))
        .take_while(|(one, other)| is_same_call && is_same(one, other))
        .count();
    let frame = own.get(shared).or(own.first());
    let function = (frame.and_then(|it| it.function.as_deref()).map(bare_name))
        .filter(|name| !name.starts_with('<'));
    let line = frame.and_then(|it| {
        let file = cut(file_name(it.file.as_ref()?), LONGEST_PART);
        Some(format!(" at {file}:{}", it.file_line?))
    });
    let needs_function = line.is_none() || (is_same_call && party.stack != other.stack);
    let function = function.filter(|_| needs_function || party.call.is_none());
    let names = [party.call.as_deref(), function.as_deref()];
    let names = Vec::from_iter(names.into_iter().flatten().map(|it| cut(it, LONGEST_PART)));
    let place = match (&names[..], line) {
        ([], None) => " in a library".to_owned(),
        ([], Some(line)) => line,
        (_, line) => format!(" in {}{}", names.join(" from "), line.unwrap_or_default()),
    };
    let verb = if party.count == 1 { "is" } else { "are" };
    format!("{} {verb}{place}", cut(&who(job, party), LONGEST_PART))
}

fn who(job: &Job, party: &Party) -> String {
    let Stack { owner, spans, .. } = &job.stacks[party.stack];
    let file = (spans.first()).and_then(|it| job.files.get(it.file.0 as usize));
    let is_one = party.count == 1 && party.ranks.is_empty();
    match (owner.pid, &owner.host, file) {
        (Some(pid), Some(host), _) if is_one => format!("pid {} on {host}", pid.0),
        (Some(pid), None, _) if is_one => format!("pid {}", pid.0),
        (None, _, Some(file)) if is_one && job.files.len() > 1 => {
            format!("the process of {}", file_name(&file.path))
        }
        _ => ranks_in_words(&party.ranks, party.count),
    }
}
