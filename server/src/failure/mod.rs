//! Turns each writer's lines into events of failures, and stacks.

mod assertion;
mod events;
mod names;
mod recognition;
mod record;
mod trampoline;

pub(crate) use assertion::assertion;
pub(crate) use names::{bare_name, demangle, without_clone_mark};
pub(crate) use recognition::{Recogniser, Recognition, positions_in};
pub(crate) use record::{
    Epoch, Findings, MOST_DISTINCT_EVENTS, MOST_EVENTS, MOST_FRAMES, PrintedStack, Trace,
};
pub(crate) use trampoline::{below_handler, trampolines};
