//! The text of one format file, and the lines on which its errors stand.

use std::path::PathBuf;

use super::FormatError;
use super::spec::FileSpec;

pub(super) struct FormatFile {
    pub path: PathBuf,
    pub text: String,
    pub built_in: bool,
}

impl FormatFile {
    pub(super) fn line_at(&self, offset: usize) -> u32 {
        let before = self.text.as_bytes().get(..offset).unwrap_or_default();
        memchr::memchr_iter(b'\n', before).count() as u32 + 1
    }

    pub(super) fn error(&self, offset: usize, message: impl Into<String>) -> FormatError {
        FormatError {
            path: self.path.clone(),
            line: self.line_at(offset),
            message: message.into(),
        }
    }

    pub(super) fn parse(&self) -> Result<FileSpec, FormatError> {
        toml::from_str(&self.text)
            .map_err(|error| self.error(error.span().map_or(0, |span| span.start), error.message()))
    }
}
