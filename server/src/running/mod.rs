//! Finds the ranks of a job that runs on this node, and takes their stacks.

mod environment;
mod process;
mod ranks;
mod trace;

pub(crate) use environment::Environment;
pub(crate) use process::{host_name, own_processes};
pub(crate) use ranks::{Choice, Member, choose, is_one_of_many};
pub(crate) use trace::{NoStacks, Tracing};
