//! Weighs the evidence: launches, ranks, groups of like failures, roles and the first cause.

mod aborts;
mod advice;
mod agreed;
mod assemble;
mod case;
mod dumps;
mod examples;
mod explain;
mod fuzz;
mod groups;
mod guesses;
mod hang;
mod identity;
mod judge;
mod last_lines;
mod last_output;
mod launcher_messages;
mod launches;
mod likeness;
mod merge;
mod parties;
#[cfg(test)]
mod properties;
mod reader;
mod skim;
mod spans;
mod stacks;
mod survival;
mod tasks;
mod time_outs;
mod titles;
#[cfg(test)]
mod verdict_properties;

pub(crate) use examples::check_example;
pub(crate) use explain::explain;
pub use fuzz::{fuzz_log, fuzz_rank_set};
pub(crate) use reader::{CutFile, Cutter, Reader};
pub(crate) use skim::Skimmer;
