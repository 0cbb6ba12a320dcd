//! A tar or zip archive as a folder: its files have paths like `out.tar.gz/out/rank.0/stderr`.
//!
//! A packed tar can only be read from its start, while a job's files are read in another order and
//! more than once. So the logs are copied to one nameless temporary file, each packed by itself.

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::fs::{File, Metadata};
use std::io::{self, BufReader, Read, Seek};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use super::decode::{Bytes, Container, UNPACKED_LIMIT, Unpacked, damaged, unpack, unpacked_name};
use crate::threads::locked;

const MOST_FILES: usize = 1_000_000;
/// The tar crate holds a file's name and attributes in memory, however long they claim to be.
const LONGEST_HEADER: u64 = 1 << 20;
/// Enough to tell text from binary, also in a file that is packed again.
const HEAD: u64 = 16 << 10;
/// How many archives stay unpacked. Each holds a file open.
const MOST_KEPT: usize = 32;

/// Says by a file's name and first bytes whether to keep it.
pub(super) type Choose = fn(&Path, &[u8]) -> bool;

pub(super) struct Archive {
    copies: Arc<File>,
    members: BTreeMap<PathBuf, Member>,
    /// Why it could not be read to its end. The files before that are sound.
    pub damage: Option<String>,
}

#[derive(Clone)]
struct Member {
    /// In `copies`.
    bytes: Range<u64>,
    size: u64,
}

type Unpacking = LazyLock<Outcome, Box<dyn FnOnce() -> Outcome + Send>>;
type Outcome = Result<Option<Arc<Archive>>, String>;

/// The archives that were opened last, each under what changes when its file does.
static KEPT: Mutex<VecDeque<([i64; 5], Arc<Unpacking>)>> = Mutex::new(VecDeque::new());

/// `out` for `out.tar.gz`, and `None` for a name that is not an archive's.
pub(super) fn stem(path: &Path) -> Option<&str> {
    let name = unpacked_name(path.file_name()?.to_str()?);
    let (stem, ending) = name.rsplit_once('.')?;
    let endings = ["tar", "tgz", "txz", "tbz", "tbz2", "tzst", "zip"];
    let is_archive = endings.iter().any(|it| ending.eq_ignore_ascii_case(it));
    is_archive.then_some(stem)
}

impl Archive {
    /// `None` where the file holds something else than its name says.
    pub(super) fn at(path: &Path, choose: Choose) -> io::Result<Option<Arc<Self>>> {
        let file = File::open(path)?;
        let stamp = stamp(&file.metadata()?);
        let mut kept = locked(&KEPT);
        let known = kept.iter().position(|(known, _)| *known == stamp);
        let unpacking = match known.and_then(|index| kept.remove(index)) {
            Some((_, unpacking)) => unpacking,
            None => Arc::new(Unpacking::new(Box::new(move || {
                let archive = Self::read(file, choose).map_err(|error| error.to_string());
                Ok(archive?.map(Arc::new))
            }))),
        };
        kept.push_front((stamp, unpacking.clone()));
        kept.truncate(MOST_KEPT);
        drop(kept);
        LazyLock::force(&unpacking)
            .clone()
            .map_err(io::Error::other)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &PathBuf> {
        self.members.keys()
    }

    pub(super) fn size_of(&self, name: &Path) -> Option<u64> {
        Some(self.members.get(name)?.size)
    }

    pub(super) fn open(&self, name: &Path) -> io::Result<Bytes> {
        let Some(Member { bytes, .. }) = self.members.get(name).cloned() else {
            let missing = "the archive holds no such log";
            return Err(io::Error::other(self.damage.as_deref().unwrap_or(missing)));
        };
        let file = self.copies.clone();
        Ok(Box::new(zstd::Decoder::new(Part { file, bytes })?))
    }

    fn read(file: File, choose: Choose) -> io::Result<Option<Self>> {
        let (head, unpacked) = unpack(Box::new(file.try_clone()?))?;
        let Some(format) = Container::of(&head) else {
            return Ok(None);
        };
        let mut copier = Copier {
            archive: Self {
                copies: Arc::new(tempfile::tempfile().map_err(no_room)?),
                members: BTreeMap::new(),
                damage: None,
            },
            format: format.name(),
            choose,
            left: UNPACKED_LIMIT,
        };
        let outcome = match format {
            Container::Tar => copier.copy_tar(unpacked),
            Container::Zip => copier.copy_zip(file),
        };
        copier.archive.damage = outcome.err().map(|error| error.to_string());
        Ok(Some(copier.archive))
    }
}

fn stamp(file: &Metadata) -> [i64; 5] {
    let [device, inode, length] = [file.dev(), file.ino(), file.len()].map(u64::cast_signed);
    [device, inode, length, file.ctime(), file.ctime_nsec()]
}

/// Fills an [`Archive`].
struct Copier {
    archive: Archive,
    format: &'static str,
    choose: Choose,
    /// How many more bytes may be unpacked.
    left: u64,
}

impl Copier {
    fn copy_tar(&mut self, source: Bytes) -> io::Result<()> {
        let broken = |error| damaged("tar", error);
        let allowed = &Cell::new(0);
        let source = BufReader::new(source);
        let mut tar = tar::Archive::new(Allowance { source, allowed });
        let mut entries = tar.entries().map_err(broken)?;
        loop {
            allowed.set(LONGEST_HEADER);
            let Some(mut entry) = entries.next().transpose().map_err(broken)? else {
                break;
            };
            allowed.set(u64::MAX);
            let (name, kind) = (entry.path().map_err(broken)?, entry.header().entry_type());
            let name = inside(&name);
            if kind.is_hard_link() {
                let target = entry.link_name().map_err(broken)?;
                let same = target.and_then(|it| self.archive.members.get(&inside(&it)?).cloned());
                if let Some((name, same)) = name.clone().zip(same) {
                    self.list(name, same)?;
                }
            }
            let is_file = kind.is_file() || kind.is_gnu_sparse() || kind.is_contiguous();
            let (before, size) = (self.left, entry.size());
            self.copy(name.filter(|_| is_file), &mut entry)?;
            let mut rest = Unpacked::new(self.format, entry, self.left);
            io::copy(&mut rest, &mut io::sink())?;
            self.left = rest.left;
            if before - self.left < size {
                return Err(damaged("tar", "it ends within a file"));
            }
        }
        // A packed stream's checksum comes last.
        io::copy(&mut tar.into_inner().source, &mut io::sink()).map(drop)
    }

    fn copy_zip(&mut self, file: File) -> io::Result<()> {
        let zip = zip::ZipArchive::new(BufReader::new(file));
        let mut zip = zip.map_err(|error| damaged("zip", error))?;
        let mut outcome = Ok(());
        for index in 0..zip.len() {
            match zip.by_index(index) {
                Ok(entry) if entry.is_file() => self.copy(inside(entry.name().as_ref()), entry)?,
                Ok(_) => {}
                // A password or a rare method costs only that file.
                Err(error) => outcome = Err(format!("a file in it cannot be unpacked ({error})")),
            }
        }
        outcome.map_err(io::Error::other)
    }

    /// Reads only the start of a file that is not to be kept.
    fn copy(&mut self, name: Option<PathBuf>, content: impl Read) -> io::Result<()> {
        let (mut content, mut head) = (Unpacked::new(self.format, content, self.left), Vec::new());
        let mut outcome = content.by_ref().take(HEAD).read_to_end(&mut head).map(drop);
        if let Some(name) = name.filter(|name| (self.choose)(name, &head)) {
            let mut copies = &*self.archive.copies;
            let start = copies.stream_position()?;
            let mut packer = zstd::Encoder::new(copies, 1)?;
            let copied = io::copy(&mut head.chain(&mut content), &mut packer);
            packer.finish().map_err(no_room)?;
            let (bytes, size) = (start..copies.stream_position()?, self.left - content.left);
            self.list(name, Member { bytes, size })?;
            outcome = copied.map(drop).map_err(|error| match error.kind() {
                io::ErrorKind::InvalidData => error,
                _ => no_room(error),
            });
        }
        self.left = content.left;
        outcome
    }

    /// Of two files of one name the later counts, as when they are unpacked.
    fn list(&mut self, name: PathBuf, member: Member) -> io::Result<()> {
        if self.archive.members.len() == MOST_FILES {
            let message = format!("the archive holds more than {MOST_FILES} logs");
            return Err(io::Error::other(message));
        }
        self.archive.members.insert(name, member);
        Ok(())
    }
}

/// The name without `/`, `.` and `..`. `None` for a hidden file, or a name that no folder could hold.
fn inside(name: &Path) -> Option<PathBuf> {
    let parts = name.components().filter_map(|part| match part {
        Component::Normal(part) => Some(part),
        _ => None,
    });
    let name: PathBuf = parts.collect();
    let is_hidden = name
        .iter()
        .any(|it| it.as_encoded_bytes().starts_with(b"."));
    let fits = (1..libc::PATH_MAX as usize).contains(&name.as_os_str().len());
    (fits && !is_hidden).then_some(name)
}

fn no_room(error: io::Error) -> io::Error {
    let folder = std::env::temp_dir();
    io::Error::other(format!(
        "its logs cannot be unpacked in {}, so set TMPDIR to a folder with room: {error}",
        folder.display()
    ))
}

/// Fails once it has given the bytes that are allowed.
struct Allowance<'a, R> {
    source: R,
    allowed: &'a Cell<u64>,
}

impl<R: Read> Read for Allowance<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(into)?;
        let left = self.allowed.get().checked_sub(count as u64);
        let too_long = || io::Error::other("a file's header is too long");
        self.allowed.set(left.ok_or_else(too_long)?);
        Ok(count)
    }
}

/// Some bytes of a file that others read at the same time.
struct Part {
    file: Arc<File>,
    bytes: Range<u64>,
}

impl Read for Part {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let most = (self.bytes.end - self.bytes.start).min(into.len() as u64) as usize;
        let count = self.file.read_at(&mut into[..most], self.bytes.start)?;
        self.bytes.start += count as u64;
        Ok(count)
    }
}
