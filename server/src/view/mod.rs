//! The summary, the by-rank text and excerpts, each line mapped back to the log.

mod by_rank;
mod editor_settings;
mod excerpt;
mod headline;
mod markdown;
mod model;
mod stuck;
mod summary;
#[cfg(test)]
mod tests;
mod words;

pub(crate) use by_rank::{Item, Listing, Selection, by_rank};
pub(crate) use editor_settings::EditorSettings;
pub(crate) use excerpt::excerpt;
pub(crate) use headline::{Headline, explanation, first_cause_label};
pub(crate) use markdown::{code, markdown, most_ticks};
pub(crate) use model::{Line, Section, Style, Subject, View};
pub(crate) use summary::{Extent, summary, summary_in_editor};
pub(crate) use words::{
    cut, file_name, is_guess, is_unsafe, name_of, printable, process_of, telling_messages, who,
    wrap,
};
