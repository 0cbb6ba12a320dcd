//! Many jobs beside each other, and one job beside a good one.

mod good;
mod jobs;

pub(crate) use good::{
    Comparison, Difference, MarkedLog, Profile, Run, differences_view, usual_messages,
};
pub(crate) use jobs::{Cause, Jobs, SeparateJobs, ask_sacct, jobs_view, read_if_separate};
