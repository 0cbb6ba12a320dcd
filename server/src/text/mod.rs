//! Bytes to lines: folders, compression, encodings, colour escapes and carriage returns.

mod bars;
mod clean;
mod count;
mod input;
mod lines;
mod place;
mod records;
mod window;

pub(crate) use count::counted;
pub(crate) use input::{decode, log_files, open};
pub(crate) use lines::{LONGEST_LINE, Lines};
pub(crate) use place::{FileId, LineNumber, Place, Span};
pub(crate) use window::{LEAD, Mark, TextLine, Window};
