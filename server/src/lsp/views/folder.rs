//! The private folders in which views and drafts lie.

use std::fs::{self, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempDir};

use crate::lsp::key::LogName;
use crate::lsp::process;
use crate::view::cut;

const READ_ONLY: u32 = 0o400;
const EDITABLE: u32 = 0o600;
/// In characters. With any suffix, the name stays within 255 bytes.
const LONGEST_LOG_NAME: usize = 44;

/// Holds the files of one log. Only its owner can enter it, and dropping it removes it.
pub(super) struct Folder {
    folder: TempDir,
    stem: String,
}

impl Folder {
    pub(super) fn new(log: &LogName) -> io::Result<Self> {
        // Editors report the real path, and on macOS the temporary folder lies behind a link.
        let parent = std::env::temp_dir().canonicalize()?;
        let folder = tempfile::Builder::new()
            .prefix(&format!("{}{}-", prefix(), std::process::id()))
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent)?;
        let name = log.first().map(|key| key.name()).unwrap_or_default();
        let stem = cut(&name, LONGEST_LOG_NAME).replace(char::is_control, "_");
        Ok(Self { folder, stem })
    }

    pub(super) fn path_of(&self, suffix: &str) -> PathBuf {
        self.folder.path().join(format!("{}.{suffix}", self.stem))
    }
}

/// The server's process id follows. Several machines can share one temporary folder.
fn prefix() -> String {
    format!("ranklens-{:08x}-", process::machine())
}

/// Whether some server wrote this file as a view.
pub(in crate::lsp) fn is_view(path: &Path) -> bool {
    let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
    path.extension().is_some_and(|it| it == "ranklens")
        && folder.as_encoded_bytes().starts_with(b"ranklens-")
}

/// Removes the views of this user's servers that were killed. Their drafts stay.
pub(in crate::lsp) fn remove_abandoned() {
    // SAFETY: it takes no argument and cannot fail.
    let (prefix, user) = (prefix(), unsafe { libc::geteuid() });
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let server_of = |folder: &fs::DirEntry| {
        let name = folder.file_name().into_string().ok()?;
        name.strip_prefix(&prefix)?.split_once('-')?.0.parse().ok()
    };
    for folder in entries(&std::env::temp_dir()) {
        // This does not follow a link.
        let is_own = || (folder.metadata()).is_ok_and(|it| it.is_dir() && it.uid() == user);
        if server_of(&folder).is_none_or(process::is_running) || !is_own() {
            continue;
        }
        for file in entries(&folder.path()) {
            let name = file.file_name().to_string_lossy().into_owned();
            if name.ends_with(".ranklens") || name.starts_with(".tmp") {
                _ = fs::remove_file(file.path());
            }
        }
        _ = fs::remove_dir(folder.path());
    }
}

/// A bug report for the user to edit. Once edited, it outlives the server.
pub(super) struct Draft {
    folder: Folder,
    pub path: PathBuf,
    text: String,
}

impl Draft {
    pub(super) fn new(log: &LogName, text: String) -> io::Result<Self> {
        let folder = Folder::new(log)?;
        let path = folder.path_of("report.md");
        replace(&path, text.as_bytes(), EDITABLE)?;
        Ok(Self { folder, path, text })
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let is_edited = fs::read(&self.path).is_ok_and(|saved| saved != self.text.as_bytes());
        self.folder.folder.disable_cleanup(is_edited);
    }
}

pub(super) fn write_view(path: &Path, text: impl Read) -> io::Result<()> {
    // An outdated view must not pass for the current one; a missing one is written again.
    replace(path, text, READ_ONLY).inspect_err(|_| _ = fs::remove_file(path))
}

/// The editor never sees a half-written file.
fn replace(path: &Path, mut text: impl Read, mode: u32) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::NotFound)?;
    let mut file = NamedTempFile::new_in(folder)?;
    io::copy(&mut text, &mut file)?;
    file.as_file()
        .set_permissions(Permissions::from_mode(mode))?;
    file.persist(path)?;
    Ok(())
}
