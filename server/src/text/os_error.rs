//! The system's errors, worded for a user.

use std::fmt::Display;

/// `Permission denied` for `Permission denied (os error 13)`.
pub(crate) fn without_error_number(error: impl Display) -> String {
    let mut text = error.to_string();
    text.truncate(text.find(" (os error").unwrap_or(text.len()));
    text
}
