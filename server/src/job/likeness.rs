//! What makes two messages or two stacks the same, whichever process printed them.

use crate::failure::bare_name;
use crate::format::FrameKind;
use crate::model::{Offset, Stack, StackFrame};

const LONGEST_CYCLE: usize = 10;
/// One bug is reached along many paths, so only so many of its callers tell it from another.
const CALLERS_COMPARED: usize = 3;
const PAGE: u64 = 0xfff;

/// The part of a frame's address that is the same in every process, where nothing else places the frame.
pub(super) fn page_offset(frame: &StackFrame) -> Option<u64> {
    frame
        .address()
        .filter(|_| frame.frame.offset.is_none() && frame.frame.file_line.is_none())
        .map(|address| address & PAGE)
}

pub(super) fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(super) fn function_key(frame: &StackFrame) -> String {
    match (&frame.frame.function, &frame.frame.module) {
        (Some(function), _) => bare_name(function),
        // A system routine has a variant for each kind of processor.
        (None, Some(module)) if frame.frame.kind != FrameKind::Application => {
            base_name(module).to_owned()
        }
        (None, _) => site_key(frame),
    }
}

pub(super) fn site_key(frame: &StackFrame) -> String {
    let printed = &frame.frame;
    let name = printed
        .function
        .as_deref()
        .map(bare_name)
        .unwrap_or_default();
    let module = printed.module.as_deref().map(base_name).unwrap_or_default();
    match (printed.file_line, printed.offset) {
        (Some(line), _) => format!(
            "{name} {}:{line}",
            printed.file.as_deref().map(base_name).unwrap_or_default()
        ),
        (None, Some(Offset::Symbol(offset))) => format!("{name}+{offset:x}"),
        (None, Some(Offset::Module(offset))) => format!("{module}+{offset:x}"),
        (None, None) => format!(
            "{name} {module}@{:x}",
            page_offset(frame).unwrap_or_default()
        ),
    }
}

/// The calls that lead to the failure, innermost first, each run of recursion once.
pub(super) fn call_path(stack: &Stack) -> Vec<String> {
    let frames = &stack.frames[stack.relevant.clone()];
    let mut calls: Vec<String> = frames.iter().map(function_key).collect();
    // A stack overflow strikes anywhere in the cycle, or in whatever that calls.
    if let Some(cycle) = runaway_cycle(&calls) {
        return cycle;
    }
    // Two bugs in one function differ in where it stands.
    let own = frames
        .iter()
        .position(|frame| frame.frame.kind == FrameKind::Application);
    let site = own.map(|own| format!("at {}", site_key(&frames[own])));
    if let Some((own, site)) = own.zip(site.clone()) {
        calls.insert(own, site);
    }
    let mut path: Vec<String> = Vec::new();
    for call in calls {
        path.push(call);
        let repeats = |&length: &usize| {
            path[path.len() - length..] == path[path.len() - 2 * length..path.len() - length]
        };
        if let Some(length) = (1..=LONGEST_CYCLE.min(path.len() / 2)).find(repeats) {
            path.truncate(path.len() - length);
        }
    }
    if let Some(site) = path.iter().position(|call| Some(call) == site.as_ref()) {
        path.truncate(site + 2 + CALLERS_COMPARED);
    }
    path
}

/// The functions of a recursion that fills the stack as far as it was printed.
fn runaway_cycle(calls: &[String]) -> Option<Vec<String>> {
    let tail = calls
        .get(4..)
        .filter(|tail| tail.len() >= 2 * LONGEST_CYCLE)?;
    let length = (1..=LONGEST_CYCLE).find(|&length| {
        tail.iter()
            .zip(&tail[length..])
            .take(200)
            .all(|(one, other)| one == other)
    })?;
    let mut cycle = tail[..length].to_vec();
    cycle.sort();
    Some(cycle)
}
