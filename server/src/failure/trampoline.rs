//! Finds the frames to which signal handlers return.

use crate::format::{Addresses, FrameKind};
use crate::model::{Offset, StackFrame};

/// Names that a signal trampoline goes by. Some are only the nearest symbol before it.
const TRAMPOLINES: &[&str] = &[
    "<signal handler called>",
    "__kernel_rt_sigreturn",
    "__kernel_sigtramp_rt64",
    "__kernel_start_sigtramp_rt64",
    "__restore_rt",
    "__sigaction",
    "_sigtramp",
    "killpg",
];
/// glibc aligns its trampoline, whereas a return address falls anywhere.
const TRAMPOLINE_ALIGNMENT: u64 = 16;
/// How the C library's functions that call back into a program start.
const CALLING_BACK: &[&str] = &["bsearch", "exit", "on_exit", "pthread_once", "qsort"];

/// For each frame, innermost first, whether it is a trampoline.
pub(crate) fn trampolines(
    frames: &[StackFrame],
    addresses: Addresses,
) -> impl Iterator<Item = bool> {
    let names_modules = frames.iter().any(|entry| entry.frame.module.is_some());
    let mut first: Option<&StackFrame> = None;
    frames.iter().enumerate().map(move |(index, entry)| {
        let callee = frames[..index].last();
        let is_trampoline = match first {
            _ if is_named(entry) => true,
            // A handler that raises the signal again puts the same frame on the stack twice.
            Some(first) => first.address() == entry.address() && first.frame == entry.frame,
            None => {
                addresses == Addresses::Return
                    && !callee.is_some_and(|callee| callee.frame.is_in_c_library())
                    && looks_like_trampoline(entry, names_modules)
            }
        };
        first = first.or(is_trampoline.then_some(entry));
        is_trampoline
    })
}

/// The index of the frame that a signal interrupted, where the stack was printed by its handler.
pub(crate) fn below_handler(frames: &[StackFrame], addresses: Addresses) -> Option<usize> {
    let index = trampolines(frames, addresses).position(|is_trampoline| is_trampoline)?;
    let (handler, trampoline, rest) = (&frames[..index], &frames[index], &frames[index + 1..]);
    // One return address in 16 is aligned by chance, so the frames around it must fit too.
    let in_c_library = |entry: &&StackFrame| entry.frame.is_in_c_library();
    let callers = rest.iter().take_while(in_c_library);
    let mut names = callers.filter_map(|entry| entry.frame.function.as_deref());
    let is_callback = names.any(|name| CALLING_BACK.iter().any(|start| name.starts_with(start)));
    let is_sure = is_named(trampoline)
        || (trampoline.frame.module.is_some()
            && !is_callback
            && !handler.iter().any(|entry| in_c_library(&entry)));
    let mut interrupted = (rest.iter()).take_while(|entry| entry.frame.kind != FrameKind::Startup);
    let is_code = |entry: &StackFrame| {
        !entry.frame.is_in_c_library()
            && (entry.frame.module.is_some() || entry.frame.function.is_some())
    };
    (is_sure && interrupted.any(is_code)).then_some(index + 1)
}

fn is_named(entry: &StackFrame) -> bool {
    (entry.frame.function.as_deref()).is_some_and(|name| TRAMPOLINES.contains(&name))
}

fn looks_like_trampoline(entry: &StackFrame, names_modules: bool) -> bool {
    let frame = &entry.frame;
    let address = match frame.offset {
        Some(Offset::Module(offset)) => Some(offset),
        _ => entry.address(),
    };
    let is_aligned = address.is_some_and(|at| at.is_multiple_of(TRAMPOLINE_ALIGNMENT));
    frame.function.is_none()
        && frame.kind != FrameKind::Startup
        && match frame.library() {
            Some("linux") => true,
            Some(_) => is_aligned && frame.is_in_c_library(),
            None => is_aligned && names_modules && frame.module.is_none(),
        }
}
