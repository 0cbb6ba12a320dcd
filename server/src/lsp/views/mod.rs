//! Views as private files: their kinds, their folders, and which text of each the client has.

mod folder;
mod recipe;
mod store;

pub(super) use folder::{is_view, remove_abandoned};
pub(super) use recipe::Recipe;
pub(super) use store::{Followed, Views};
