//! One frame of a stack, as the log prints it.

use std::sync::Arc;

use crate::format::FrameKind;
use crate::text::LineNumber;

/// What a frame says that is the same in every process. Placeholders such as `??` are `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Frame {
    /// C++ and Rust demangled, Fortran as printed.
    pub function: Option<String>,
    /// The name exactly as printed, to look up in a symbol table.
    pub symbol: Option<String>,
    pub module: Option<String>,
    pub offset: Option<Offset>,
    pub file: Option<String>,
    pub file_line: Option<u32>,
    pub kind: FrameKind,
}

impl Frame {
    /// `libc` for `/lib64/libc.so.6` and `libc-2.17.so`, and nothing for a program.
    pub(crate) fn library(&self) -> Option<&str> {
        let name = self.module.as_deref()?.rsplit(['/', '\\']).next()?;
        let is_library = name.starts_with("lib") || is_shared_library(name);
        name.split(['.', '-']).next().filter(|_| is_library)
    }

    pub(crate) fn is_in_c_library(&self) -> bool {
        matches!(self.library(), Some("libc" | "libpthread"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Offset {
    /// From the start of `symbol`.
    Symbol(i64),
    /// From the module's load base.
    Module(u64),
}

/// A frame in one stack.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct StackFrame {
    pub frame: Arc<Frame>,
    /// The line of the log on which the frame begins.
    pub line: LineNumber,
    /// The last of its continuation lines. Other writers' lines can lie in between.
    pub last_line: LineNumber,
    /// Not an `Option`, which would add a third to the millions of frames of a big job.
    address: u64,
}

/// No code lies here, while 0 and -1 are printed for frames.
const NO_ADDRESS: u64 = u64::MAX - 1;

impl StackFrame {
    pub(crate) fn new(
        frame: Arc<Frame>,
        (line, last_line): (LineNumber, LineNumber),
        address: Option<u64>,
    ) -> Self {
        Self {
            frame,
            line,
            last_line,
            address: address.unwrap_or(NO_ADDRESS),
        }
    }

    /// The absolute address in that process.
    pub(crate) fn address(&self) -> Option<u64> {
        Some(self.address).filter(|&address| address != NO_ADDRESS)
    }
}

/// One line of a process's memory map.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mapping {
    pub start: u64,
    pub end: u64,
    pub file_offset: u64,
    pub path: String,
}

/// True of `libc.so.6`, but not of a program called `heat.solver`.
pub(crate) fn is_shared_library(file_name: &str) -> bool {
    let ends_word = |it: char| !it.is_alphanumeric() && it != '_';
    let mut after_dots = file_name.split('.').skip(1);
    after_dots.any(|part| part.split(ends_word).next() == Some("so"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_has_so_as_a_whole_extension() {
        for name in ["libc.so.6", "_C.cpython-311.so", "libgrid.so (deleted)"] {
            assert!(is_shared_library(name), "{name}");
        }
        for name in ["heat.solver", "hydro.sod.ex", "so"] {
            assert!(!is_shared_library(name), "{name}");
        }
    }
}
