//! ranklens reads the crash logs of parallel jobs. There is no public Rust API.
//!
//! Data flows down this list, and a module uses only those above it.

mod debugger;
mod hash;
mod language;
mod settings;
mod threads;
mod web;

mod text;

mod running;

mod format;
mod mask;

mod model;

mod writer;

mod failure;

mod survey;

mod dump;
mod job;

mod issues;
mod source;

mod report;

mod view;

mod compare;

mod cli;
mod lsp;

pub use cli::run;
#[doc(hidden)]
pub use dump::{fuzz_accounting, fuzz_core, fuzz_recorder};
#[doc(hidden)]
pub use issues::fuzz_issue_text;
#[doc(hidden)]
pub use job::{fuzz_log, fuzz_rank_set};
