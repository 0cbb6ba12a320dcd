//! Finds a job's files, in folders and archives, and opens them as plain bytes.

use std::fs::File;
use std::io::{self, Cursor};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::archive::{self, Archive};
use super::decode::{Bytes, decode, peek};
use super::dump_kind::DumpKind;
use crate::language::Language;
use crate::threads;

const FOLDER_DEPTH: usize = 5;
/// What lies beside the logs in a job's folder, and may quote their words, as source does.
const NOT_LOGS: &[&str] = &[
    "bib", "csv", "html", "ipynb", "json", "md", "svg", "tex", "toml", "tsv", "yaml", "yml",
];

/// The file itself, or the logs and dumps in a folder or archive, in the order in which to read them.
///
/// What cannot be read is among them, so that the user hears of it when it is opened.
pub(crate) fn log_files(path: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut files, container) = match archive_at(path)? {
        Some((archive, name)) if archive.size_of(name).is_some() => return Ok(vec![path.into()]),
        Some((archive, name)) => (logs_in(&archive, on_disk(path), name), "archive"),
        None if path.metadata()?.is_dir() => (logs_in_folder(path)?, "folder"),
        None => return Ok(vec![path.to_owned()]),
    };
    if files.is_empty() {
        let message = format!("the {container} holds no log");
        return Err(io::Error::new(io::ErrorKind::NotFound, message));
    }
    files.sort_by_cached_key(|file| reading_order(file));
    Ok(files)
}

/// Leaves only the logs among a job's files.
pub(crate) fn take_dumps(files: &mut Vec<PathBuf>) -> Vec<(DumpKind, PathBuf)> {
    let (mut kinds, mut dumps) = (
        threads::map(files, |it| dump_kind(it)).into_iter(),
        Vec::new(),
    );
    files.retain(|file| {
        let kind = kinds.next().flatten();
        dumps.extend(kind.map(|kind| (kind, file.clone())));
        kind.is_none()
    });
    dumps
}

/// `None` for a pipe too, since looking would take its first bytes.
pub(crate) fn dump_kind(path: &Path) -> Option<DumpKind> {
    stored_size(path)?;
    DumpKind::of(path, open(path).ok()?)
}

/// A folder, and those in it in which logs are looked for.
pub(crate) fn log_folders(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = walk(path).flatten();
    let folders = entries.filter(|it| it.file_type().is_some_and(|it| it.is_dir()));
    folders.map(ignore::DirEntry::into_path)
}

/// Opens a file through [`decode`].
pub(crate) fn open(path: &Path) -> io::Result<Bytes> {
    decode(open_as_stored(path)?)
}

/// Opens a file, which may lie in an archive.
pub(crate) fn open_as_stored(path: &Path) -> io::Result<Bytes> {
    match File::open(path) {
        Ok(file) => Ok(Box::new(file)),
        Err(error) => {
            let (archive, name) = archive_at(path)?.ok_or(error)?;
            archive.open(name)
        }
    }
}

/// How many bytes [`open_as_stored`] gives. `None` for a pipe or a device.
pub(crate) fn stored_size(path: &Path) -> Option<u64> {
    let in_archive = || {
        let (archive, name) = archive_at(path).ok()??;
        archive.size_of(name)
    };
    match path.metadata() {
        Ok(metadata) => metadata.is_file().then_some(metadata.len()),
        Err(_) => Some(in_archive().unwrap_or(0)),
    }
}

/// The archive in which a file lies, or else the path itself.
pub(crate) fn on_disk(path: &Path) -> &Path {
    archive_file(path).unwrap_or(path)
}

fn archive_file(path: &Path) -> Option<&Path> {
    let mut above = path.components().as_path().ancestors();
    above.find(|it| archive::stem(it).is_some() && it.is_file())
}

/// The archive that a path is or leads into, and the rest of the path.
fn archive_at(path: &Path) -> io::Result<Option<(Arc<Archive>, &Path)>> {
    let Some(file) = archive_file(path) else {
        return Ok(None);
    };
    let is_log = |name: &Path, head: &[u8]| is_wanted(name, || decode(Cursor::new(head.to_vec())));
    Ok(Archive::at(file, is_log)?.zip(path.strip_prefix(file).ok()))
}

fn logs_in(archive: &Archive, file: &Path, folder: &Path) -> Vec<PathBuf> {
    let names = archive.names().filter(|name| name.starts_with(folder));
    // `out.tar/` stands for what is lost of a damaged archive.
    let lost = archive.damage.as_ref().map(|_| file.join(""));
    names.map(|name| file.join(name)).chain(lost).collect()
}

fn walk(folder: &Path) -> ignore::Walk {
    ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .hidden(true)
        .max_depth(Some(FOLDER_DEPTH))
        .build()
}

fn logs_in_folder(folder: &Path) -> io::Result<Vec<PathBuf>> {
    folder.read_dir()?;
    let (mut files, mut plain) = (Vec::new(), Vec::new());
    for entry in walk(folder) {
        let path = match entry {
            Ok(entry)
                if entry.file_type().is_some_and(|it| it.is_file()) || entry.path().is_file() =>
            {
                entry.into_path()
            }
            Err(ignore::Error::WithPath { path, .. }) => {
                files.push(path);
                continue;
            }
            _ => continue,
        };
        match archive::stem(&path) {
            Some(stem) if is_checkpoint(stem) => continue,
            // `out.tar.gz` beside `out` would show each failure twice.
            Some(stem) if path.with_file_name(stem).is_dir() => continue,
            _ => {}
        }
        match archive_at(&path) {
            Ok(Some((archive, all))) => files.extend(logs_in(&archive, &path, all)),
            Ok(None) => plain.push(path),
            Err(_) => files.push(path.join("")),
        }
    }
    let wanted = threads::map(&plain, |path| is_wanted(path, || open(path)));
    files.extend(
        plain
            .into_iter()
            .zip(wanted)
            .filter_map(|(path, is)| is.then_some(path)),
    );
    Ok(files)
}

/// PyTorch's checkpoints have names like `best.pth.tar`.
fn is_checkpoint(stem: &str) -> bool {
    [".pth", ".pt", ".ckpt"].iter().any(|it| stem.ends_with(it))
}

fn is_wanted(file: &Path, open: impl Fn() -> io::Result<Bytes>) -> bool {
    may_be_log(file, &open) || open().is_ok_and(|input| DumpKind::of(file, input).is_some())
}

/// A file that cannot be read counts.
fn may_be_log(file: &Path, open: impl FnOnce() -> io::Result<Bytes>) -> bool {
    let extension = file
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let is_text = |(head, _): (Vec<u8>, Bytes)| !super::clean::looks_binary(&head);
    // Checkpoints such as `.pt` and `.npz` are zip archives too.
    let may_hide_log = |error: io::Error| {
        error.kind() != io::ErrorKind::Unsupported
            || archive::stem(file).is_some_and(|stem| !is_checkpoint(stem))
    };
    !NOT_LOGS.contains(&extension.as_str())
        && Language::of(&file.file_name().unwrap_or_default().to_string_lossy()).is_none()
        && open().and_then(peek).map_or_else(may_hide_log, is_text)
}

/// Numbers compare by value, and a process's output comes before its errors.
fn reading_order(file: &Path) -> (Vec<(String, u64)>, PathBuf) {
    static ERRORS: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\.(?:e|ER)([0-9][0-9._-]*)?$").ok());
    // `ouu` stands right after `out`, and `.p` after PBS's `.o12` and `.OU`.
    let name = file.to_string_lossy().replace("err", "ouu");
    let name = (ERRORS.as_ref()).map_or(name.as_str().into(), |it| it.replace(&name, ".p$1"));
    let chunks = name
        .as_bytes()
        .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let key = |chunk| {
        let chunk = String::from_utf8_lossy(chunk);
        chunk
            .parse()
            .map_or_else(|_| (chunk.to_string(), 0), |number| (String::new(), number))
    };
    (chunks.map(key).collect(), file.to_owned())
}
