//! Why a path cannot be used.

use std::{fmt, io};

/// It displays as the end of a sentence that starts with the path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::source) enum Trouble {
    Missing,
    NotAFile,
    Hangs,
    Changed,
    Corrupt,
    TooLarge,
    Unreadable(String),
}

impl fmt::Display for Trouble {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => write!(out, "does not exist"),
            Self::NotAFile => write!(out, "is not a regular file"),
            Self::Hangs => write!(out, "is on a file system that does not answer"),
            Self::Changed => write!(out, "changed while it was being read"),
            Self::Corrupt => write!(out, "is damaged or is not an ELF file"),
            Self::TooLarge => write!(out, "is too large to read"),
            Self::Unreadable(reason) => write!(out, "cannot be read: {reason}"),
        }
    }
}

impl From<io::Error> for Trouble {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::*;
        match error.kind() {
            NotFound | NotADirectory | InvalidFilename | InvalidInput => Self::Missing,
            UnexpectedEof => Self::Corrupt,
            _ => Self::Unreadable(error.to_string()),
        }
    }
}
