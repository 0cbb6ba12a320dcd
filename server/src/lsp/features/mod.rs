//! The answers to requests. Each is a plain function of a page.

pub(super) mod actions;
pub(super) mod diagnostics;
pub(super) mod folders;
pub(super) mod folds;
pub(super) mod hints;
pub(super) mod hover;
pub(super) mod links;
mod markdown;
mod messages;
pub(super) mod navigation;
pub(super) mod outline;
mod passage;
mod processes;
mod quotes;
pub(super) mod ranks;
pub(super) mod status;
pub(super) mod tokens;
mod words;
