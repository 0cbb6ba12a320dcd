//! A job with its sources and known issues: what both front ends ask for.

mod context;
mod dumps;
mod feeding;
mod joined;
mod last_words;
mod piped;
mod printed;
mod reading;
mod skimming;
mod small_files;

pub(crate) use context::Context;
pub(crate) use joined::{GroupIssues, Report};
pub(crate) use reading::{Log, Open, Reading, STANDARD_INPUT, read_again};
pub(crate) use skimming::Skimming;
