//! Turns each writer's lines into reports of failures, and stacks.

mod assertion;
mod events;
mod facts;
mod interleaved;
mod intern;
mod names;
mod notes;
mod recognise;
mod record;
mod repeats;
mod reports;
mod scope;
mod stacks;
mod trampoline;

pub(crate) use crate::format::{Addresses, FrameKind};
pub(crate) use crate::model::{Frame, Mapping, Offset, Signal, StackFrame, is_shared_library};
pub(crate) use assertion::assertion;
pub(crate) use facts::positions_in;
pub(crate) use names::{bare_name, demangle, without_clone_mark};
pub(crate) use recognise::{Recogniser, Session};
pub(crate) use record::{
    Epoch, Findings, MOST_DISTINCT_REPORTS, MOST_FRAMES, MOST_REPORTS, PrintedStack, Trace,
};
pub(crate) use trampoline::{below_handler, trampolines};
