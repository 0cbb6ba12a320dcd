//! Bytes to lines: folders, compression, encodings, colour escapes and carriage returns.

mod archive;
mod bars;
mod clean;
mod count;
mod decode;
mod input;
mod lines;
mod place;
mod records;
mod window;

pub(crate) use count::counted;
pub(crate) use decode::{decode, unpacked_name};
pub(crate) use input::{log_files, log_folders, on_disk, open, open_as_stored, stored_size};
pub(crate) use lines::{LONGEST_LINE, Lines};
pub(crate) use place::{FileId, LineNumber, Place, Span};
pub(crate) use window::{LEAD, Mark, TextLine, Window};
