//! Bytes to lines: folders, compression, encodings, colour escapes and carriage returns.

mod archive;
mod bars;
mod clean;
mod count;
mod decode;
mod dump_kind;
mod host;
mod input;
mod job_id;
mod lines;
mod os_error;
mod place;
mod records;
mod window;

pub(crate) use count::counted;
pub(crate) use decode::{decode, unpacked_name};
pub(crate) use dump_kind::DumpKind;
pub(crate) use host::short_host;
pub(crate) use input::{
    dump_kind, log_files, log_folders, on_disk, open, open_as_stored, stored_size, take_dumps,
};
pub(crate) use job_id::JobId;
pub(crate) use lines::{LONGEST_LINE, Lines, WINDOW_LINES, length_of_lines};
pub(crate) use os_error::without_error_number;
pub(crate) use place::{FileId, LineNumber, Place, Span};
pub(crate) use window::{FIRST_BYTES, Mark, TextLine, Window};
