//! Plain data: the events that were seen, and the job that they add up to. It knows no reader.

mod event;
mod frame;
mod job;
mod process;
mod rank;
mod runs;
mod signal;
mod time;

pub(crate) use crate::format::Role;
pub(crate) use event::{Event, Form, Kind, Moment, Origin, PrintedPosition, Sentence, Wait};
pub(crate) use frame::{Frame, Mapping, Offset, StackFrame, is_shared_library};
pub(crate) use job::*;
pub(crate) use process::{HostId, Identity, Owner, OwnerKind, WriterId};
pub(crate) use rank::{Pid, Rank, RankSet};
pub(crate) use runs::Runs;
pub(crate) use signal::Signal;
pub(crate) use time::Time;
