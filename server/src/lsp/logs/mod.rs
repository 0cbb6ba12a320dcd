//! Reads logs, from the editor's text or from disk, and resumes where they have only grown.

mod analysis;
mod disk;
mod lag;
mod open;
mod subjects;
mod tail;
mod writers;

pub(super) use analysis::{Analysis, OpenableFile, Origin};
pub(super) use disk::{DiskLog, Urgency, is_plain_text};
pub(super) use lag::Lag;
pub(super) use open::Revision;
