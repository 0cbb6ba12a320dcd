//! GitHub and GitLab: naming a project, and bringing its issues into the store.

mod address;
mod config;
mod http;
mod pages;
mod probe;
mod remote;
mod ssh;
mod sync;
mod token;
mod upstream;

pub(super) use address::{Kind, Tracker, project_of_issue, short_name};
pub(super) use remote::tracker_of_workspace;
pub(super) use sync::{search, sync};
pub(super) use upstream::{program_in, upstream_named, upstream_of};
