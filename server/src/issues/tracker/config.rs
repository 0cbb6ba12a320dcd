//! Reads the configuration files of git and ssh.

use std::fs;
use std::path::Path;

pub(super) fn read(path: &Path) -> Option<String> {
    let bytes = path.is_file().then(|| fs::read(path))?.ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
