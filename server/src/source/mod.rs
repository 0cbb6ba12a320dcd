//! From frames and printed positions to files and lines on this machine.

mod binary;
mod dialect;
mod disk;
mod files;
mod locator;
mod machine;
mod model;
mod names;
mod native;
mod note;
mod outline;
mod paths;
mod printed;
#[cfg(test)]
#[cfg(target_os = "linux")]
mod real_programs;
mod tree;

pub(crate) use binary::without_password;
pub(crate) use locator::Locator;
pub(crate) use model::*;
pub(crate) use note::{Besides, FolderSetting, Note, Remedy};
pub(crate) use printed::LineQuery;
