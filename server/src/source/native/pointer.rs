//! Tells return addresses, which lie past their line, from the address of a fault, which does not.

use crate::failure::trampolines;
use crate::format::{Addresses, FrameKind};
use crate::model::{Frame, Stack, StackFrame};

/// A program lies at least this far from the libraries that it loads, and is smaller.
pub(super) const MODULE_GAP: u64 = 1 << 30;

const OTHER_SYSTEM_LIBRARIES: &[&str] = &[
    "ld",
    "ld64",
    "libasan",
    "libc++",
    "libc++abi",
    "libdl",
    "libdyld",
    "libgcc_s",
    "libgfortran",
    "libgomp",
    "libm",
    "librt",
    "libstdc++",
    "libsystem_c",
    "libsystem_kernel",
    "libsystem_malloc",
    "libsystem_platform",
    "libsystem_pthread",
    "libtsan",
    "libubsan",
    "linux",
    "vgpreload_memcheck",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pointer {
    /// A call ends there.
    Return,
    /// The instruction that a signal interrupted.
    Interrupted,
    /// Either of those, as only the code can tell.
    Unsure,
    /// Where a signal handler returns to, which follows no call.
    Trampoline,
}

/// One for each frame.
pub(super) fn pointers(stack: &Stack) -> Vec<Pointer> {
    let mut pointers = Vec::with_capacity(stack.frames.len());
    let mut has_trampoline = false;
    let trampolines = trampolines(&stack.frames, stack.addresses);
    for (index, (entry, is_trampoline)) in stack.frames.iter().zip(trampolines).enumerate() {
        let callee = index.checked_sub(1).map(|index| &stack.frames[index]);
        pointers.push(match (callee, pointers.last()) {
            _ if is_trampoline => Pointer::Trampoline,
            (_, Some(Pointer::Trampoline)) => Pointer::Interrupted,
            (None, _) if stack.addresses == Addresses::ExactFirst => Pointer::Interrupted,
            (None, _) => Pointer::Unsure,
            (Some(callee), _) if !has_trampoline && may_be_trampoline(callee, entry) => {
                Pointer::Unsure
            }
            _ => Pointer::Return,
        });
        has_trampoline |= is_trampoline;
    }
    pointers
}

/// In the C library, a compiler's runtime or the kernel.
pub(in crate::source) fn is_system(frame: &Frame) -> bool {
    match frame.library() {
        Some(name) => frame.is_in_c_library() || OTHER_SYSTEM_LIBRARIES.contains(&name),
        None => {
            frame.module.is_none()
                && matches!(frame.kind, FrameKind::Machinery | FrameKind::Startup)
        }
    }
}

/// Whether `callee` could be a trampoline that was not recognised.
fn may_be_trampoline(callee: &StackFrame, caller: &StackFrame) -> bool {
    let is_near = (callee.address().zip(caller.address()))
        .is_some_and(|(one, other)| one.abs_diff(other) < MODULE_GAP);
    match &callee.frame.module {
        Some(_) => is_system(&callee.frame) && callee.frame.function.is_none(),
        None => caller.frame.module.is_some() || !is_near,
    }
}
