//! From the addresses in a stack to functions, files and lines as the build named them.

mod choice;
mod fit;
mod pointer;
mod search;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::binary::{Binaries, Binary, Call};
use super::{Besides, FolderSetting, Log, Note, names};
use crate::model::Stack;
use choice::Choice;
use fit::Clue;
pub(super) use pointer::is_system;
use pointer::{MODULE_GAP, Pointer};
use search::Place;

/// What the binaries say about one frame.
#[derive(Clone, Default)]
pub(super) struct Trace {
    /// Several where equally good binaries disagree.
    pub answers: Vec<Answer>,
    pub notes: Vec<Note>,
    pub is_trampoline: bool,
}

#[derive(Clone)]
pub(super) struct Answer {
    pub binary: Arc<Binary>,
    /// The innermost inlined call first, and never empty.
    pub calls: Vec<Call>,
    /// It may not be the binary that crashed.
    pub is_doubtful: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Module<'a> {
    Named(&'a str),
    /// Known only by the lowest address among its frames.
    At(u64),
}

/// One for each frame. A frame that prints its own line has an empty one.
pub(super) fn trace(binaries: &Binaries, stack: &Stack, log: &Log) -> Vec<Trace> {
    let mut traces = vec![Trace::default(); stack.frames.len()];
    for (module, clues) in clues_by_module(stack) {
        let is_whole_stack = clues.len() == stack.frames.len();
        // A parser that a damaged file trips up costs that module's frames only.
        let found = catch_unwind(AssertUnwindSafe(|| {
            trace_module(binaries, module, &clues, is_whole_stack, log)
        }));
        match found.unwrap_or_else(|_| Err("The binary of this frame is damaged.".into())) {
            Ok(found) => (clues.iter().zip(found)).for_each(|(clue, t)| traces[clue.index] = t),
            Err(note) => {
                (clues.iter()).for_each(|clue| traces[clue.index].notes.push(note.clone()))
            }
        }
    }
    for (trace, pointer) in traces.iter_mut().zip(pointer::pointers(stack)) {
        if (pointer == Pointer::Trampoline || trace.is_trampoline) && trace.answers.is_empty() {
            trace.notes = vec!["A signal handler returns to this frame, which has no line.".into()];
        }
    }
    traces
}

fn clues_by_module(stack: &Stack) -> BTreeMap<Module<'_>, Vec<Clue<'_>>> {
    let mut addresses: Vec<u64> = (stack.frames.iter())
        .filter(|entry| entry.frame.module.is_none())
        .filter_map(|entry| entry.address())
        .collect();
    addresses.sort_unstable();
    let clusters: Vec<_> = addresses
        .chunk_by(|low, high| high - low < MODULE_GAP)
        .collect();

    let mut modules = BTreeMap::<_, Vec<_>>::new();
    for (index, pointer) in pointer::pointers(stack).into_iter().enumerate() {
        let (frame, address) = (&*stack.frames[index].frame, stack.frames[index].address());
        let has_line = frame.file.is_some() && frame.file_line.is_some_and(|line| line > 0);
        let mapping = address.and_then(|at| {
            let mapping = stack
                .memory_map
                .iter()
                .find(|m| (m.start..m.end).contains(&at))?;
            Some((
                mapping,
                mapping.file_offset.wrapping_add(at - mapping.start),
            ))
        });
        let module = match (&frame.module, mapping, address) {
            _ if has_line || (address.is_none() && frame.offset.is_none()) => continue,
            (Some(name), _, _) if name.contains('/') || mapping.is_none() => Module::Named(name),
            (_, Some((mapping, _)), _) => Module::Named(&mapping.path),
            (_, _, Some(at)) => {
                let cluster = clusters.partition_point(|cluster| cluster[0] <= at);
                Module::At(clusters[cluster.saturating_sub(1)][0])
            }
            _ => continue,
        };
        modules.entry(module).or_default().push(Clue {
            index,
            frame,
            address,
            file_offset: mapping.map(|(_, offset)| offset),
            pointer,
            is_adjusted: stack.addresses == crate::format::Addresses::Adjusted,
            is_outermost: index + 1 == stack.frames.len()
                || stack.frames[index + 1].address() == Some(u64::MAX),
        });
    }
    modules
}

fn trace_module(
    binaries: &Binaries,
    module: Module<'_>,
    clues: &[Clue<'_>],
    is_whole_stack: bool,
    log: &Log,
) -> Result<Vec<Trace>, Note> {
    let choices = match module {
        Module::Named(name) => choice::for_module(binaries, name, clues, &log.folder)?,
        // A static PIE is loaded where libraries are.
        Module::At(address)
            if (is_among_libraries(address) && !is_whole_stack) || clues.len() < 2 =>
        {
            return Err("The log does not tell which binary this address is in.".into());
        }
        Module::At(_) => choice::for_addresses(binaries, clues, &log.folder),
    };
    if choices.is_empty() {
        let text = "The log names no binary, and no program here fits these addresses beyond doubt. Name the folder of the one that crashed";
        return Err(Note::advising(
            text.to_owned(),
            FolderSetting::BinaryDirs,
            Besides::Nothing,
        ));
    }
    let traces = clues.iter().enumerate().map(|(number, clue)| Trace {
        is_trampoline: choices[0].fit.trampoline == Some(clue.index),
        ..trace_frame(binaries, &choices, number, log)
    });
    Ok(traces.collect())
}

/// Where Linux maps libraries on x86-64 and POWER, and on Arm.
fn is_among_libraries(address: u64) -> bool {
    (0x7000_0000_0000..0x8000_0000_0000).contains(&address) || address >= 0xf000_0000_0000
}

fn trace_frame(binaries: &Binaries, choices: &[Choice], number: usize, log: &Log) -> Trace {
    let mut trace = Trace::default();
    for choice in choices {
        let binary = &choice.binary;
        let Some(address) = choice.fit.addresses[number] else {
            let name = binary.name();
            trace
                .notes
                .push(format!("This frame does not point at a known place in {name}.").into());
            continue;
        };
        let (mut calls, notes) = binaries.calls(binary, address);
        trace.notes.extend(notes);
        if calls
            .last()
            .is_none_or(|outermost| outermost.function.is_none())
        {
            let function = binaries
                .symbol_at(binary, address)
                .map(|name| names::readable(&name));
            match calls.last_mut() {
                Some(outermost) => outermost.function = function,
                None if function.is_some() => calls.push(Call {
                    function,
                    ..Call::default()
                }),
                None => continue,
            }
        }
        if trace.answers.iter().all(|answer| answer.calls != calls) {
            let doubt = doubt(choice, log);
            trace.answers.push(Answer {
                binary: Arc::clone(binary),
                calls,
                is_doubtful: doubt.is_some(),
            });
            trace.notes.extend(doubt.map(Note::from));
        }
    }
    if trace.answers.len() > 1 {
        let paths: Vec<_> = (trace.answers.iter())
            .map(|a| a.binary.path.to_string_lossy())
            .collect();
        trace.notes.push(Note::advising(
            format!(
                "Several binaries fit this stack: {}. Name the folder of the one that crashed",
                paths.join(", ")
            ),
            FolderSetting::BinaryDirs,
            Besides::Nothing,
        ));
    }
    trace
}

/// Why a binary that passed the checks may still be another build.
fn doubt(choice: &Choice, log: &Log) -> Option<String> {
    let path = choice.binary.path.display();
    let times = choice.binary.elf.stamp.modified.zip(log.modified);
    if times.is_some_and(|(built, logged)| built > logged) {
        return Some(format!(
            "{path} is newer than the log. It fits the stack, but if it was rebuilt the line may be off."
        ));
    }
    let is_guess = matches!(choice.place, Place::Workspace | Place::SearchPath);
    (is_guess && choice.fit.evidence == 0).then(|| {
        format!("{path} has the right name, but the stack gives no way to check that it is the build that crashed.")
    })
}
