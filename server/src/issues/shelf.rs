//! What the catalogue, the notes and the store's indexes have in common.

use std::sync::Arc;

use super::cues::Cues;
use super::entry::Entry;

/// Known issues that can be looked up by term.
pub(super) trait Shelf {
    fn size(&self) -> u32;
    /// How many issues have the term.
    fn frequency(&self, term: &str) -> u32;
    fn holders(&self, term: &str) -> Vec<u32>;
    /// The issues that have a pattern or phrases, with them.
    fn cues(&self) -> Vec<(u32, Arc<Cues>)>;
    fn entry(&self, id: u32) -> Option<Arc<Entry>>;
}
