//! Says in one sentence whom a stuck job waits for.

use super::words::{cut, file_name, ranks_in_words};
use crate::failure::bare_name;
use crate::model::{Alike, Frame, Hang, Job, Outcome, Party, Progress, Sign, Silence, Stack};

const LONGEST_PART: usize = 48;

/// Like `rank 2 is in MPI_Barrier at dead.c:11, while ranks 0-1,3 are in MPI_Allreduce at dead.c:6`.
pub(super) fn standstill(job: &Job) -> Option<String> {
    let hang = job.hang.as_ref()?;
    let sign = sign(hang);
    let Some((first, others)) = hang.parties.split_first() else {
        let silence = (job.ending.silence).filter(|it| it.progress == Progress::Stopped);
        let silence = silence.map(|it| format!("no output for the last {}", duration(it.seconds)));
        let parts = Vec::from_iter(sign.into_iter().chain(silence));
        return (!parts.is_empty()).then(|| parts.join(" · "));
    };
    let Some(most) = others.iter().rev().max_by_key(|it| it.count) else {
        let all = stands(job, first, first);
        return Some(match sign {
            Some(sign) => format!("{sign}, while {all}"),
            None if hang.silent.is_empty() => format!("all {all}"),
            None => format!("{all}, and there are no stacks of the others"),
        });
    };
    let all: u64 = hang.parties.iter().map(|it| it.count).sum();
    let is_open =
        first.count.max(most.count) * 2 <= all && first.call.is_some() == most.call.is_some();
    let sides = [stands(job, first, most), stands(job, most, first)];
    Some(contrast(sides, is_open, all - first.count - most.count))
}

fn contrast([first, most]: [String; 2], is_open: bool, further: u64) -> String {
    let opening = if is_open { "no majority: " } else { "" };
    let elsewhere = match further {
        0 => String::new(),
        count => format!(", and {count} more elsewhere"),
    };
    format!("{opening}{first}, while {most}{elsewhere}")
}

fn sign(hang: &Hang) -> Option<String> {
    let odd = cut(&hang.odd.in_words(), LONGEST_PART).into_owned();
    match hang.sign? {
        Sign::Awaited => Some(format!("the others wait for {odd}")),
        Sign::StoppedEarly => Some(format!("{odd} fell silent first")),
        Sign::Silent => Some(format!("{odd} did not report")),
        Sign::OtherOperation => first_and_most(&hang.operations, |_, operation| {
            format!("timed out in {operation}")
        }),
        Sign::OtherLastLine => first_and_most(&hang.last_lines, |count, line| match count {
            1 => format!("last said \"{line}\""),
            _ => format!("stopped at lines like \"{line}\""),
        }),
    }
}

/// `deed` is given a group's number of processes and its words.
fn first_and_most(groups: &[Alike], deed: impl Fn(u64, &str) -> String) -> Option<String> {
    let (first, others) = groups.split_first()?;
    let most = others.iter().rev().max_by_key(|it| it.count)?;
    let all: u64 = groups.iter().map(|it| it.count).sum();
    let sides = [first, most].map(|it| {
        let who = ranks_in_words(&it.ranks, it.count);
        let deed = deed(it.count, &cut(it.line.text.trim(), LONGEST_PART));
        format!("{} {deed}", cut(&who, LONGEST_PART))
    });
    Some(contrast(
        sides,
        most.count * 2 <= all,
        all - first.count - most.count,
    ))
}

/// What the verdict on a hang or a time limit rests on, and what that leaves open.
pub(super) fn grounds(job: &Job) -> Option<String> {
    let hang = job.hang.as_ref().filter(|_| job.outcome == Outcome::Stuck);
    let sentence = match hang.map(|hang| (hang.parties.len(), hang.sign)) {
        Some((1.., _)) if job.first_cause.is_none() => {
            "Stacks show one moment. If a second set is the same, the job hangs and is not just slow."
        }
        Some((1.., _)) => "The stacks show where each process stood before the job ended.",
        _ if job.ending.silence.is_some() => return job.ending.silence.map(silence_in_words),
        Some((_, Some(Sign::Awaited))) => "The message itself names whom the others wait for.",
        Some((_, Some(Sign::OtherOperation))) => {
            "All ranks of a group must call the same collectives in the same order, but these may be of two groups."
        }
        Some((_, Some(Sign::StoppedEarly | Sign::OtherLastLine))) => {
            "This is told from where each rank's output ends, which misleads if that output is buffered."
        }
        _ => return None,
    };
    Some(sentence.to_owned())
}

fn silence_in_words(silence: Silence) -> String {
    let time = duration(silence.seconds);
    let pauses = silence.longest_pause.map(duration);
    let pauses = pauses.map(|it| format!(", and earlier lines were at most {it} apart"));
    let pauses = pauses.unwrap_or_default();
    match silence.progress {
        Progress::Working => {
            format!("The job printed at its usual pace until {time} before its time limit.")
        }
        Progress::Stopped => format!(
            "The last line is stamped {time} before the time limit{pauses}. Output that is buffered can look the same."
        ),
        Progress::Unknown => format!(
            "The last line is stamped {time} before the time limit{pauses}. That does not tell a hang from slow work, or from a clock in another zone."
        ),
    }
}

/// Like `40 s`, `12 min` or `3 h 5 min`.
fn duration(seconds: u64) -> String {
    match (seconds / 3600, seconds / 60 % 60) {
        (0, 0 | 1) => format!("{seconds} s"),
        (0, minutes) => format!("{minutes} min"),
        (hours, 0) => format!("{hours} h"),
        (hours, minutes) => format!("{hours} h {minutes} min"),
    }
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
    // A library that is not known as one has frames without lines.
    let with_line = own[shared..].iter().find(|it| it.file_line.is_some());
    let frame = with_line.or(own.get(shared)).or(own.first());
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
