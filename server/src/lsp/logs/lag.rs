//! Tells when the editor's copy of a log is behind the file on disk.
//!
//! An editor hears of no write from another node. A copy that differs from the file may just as
//! well hold the user's edits, so it is behind only once the file has changed under it.

use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::analysis::Analysis;
use crate::lsp::buffer::Buffer;
use crate::lsp::stamp::LogStamp;
use crate::text;
use crate::threads::locked;

/// Shared by a document's versions, from when it is opened or saved.
pub(in crate::lsp) struct Lag {
    /// Held while the file is read, so the thread that applies edits never takes it.
    comparison: Mutex<Comparison>,
    /// The reading of the file, while the copy is behind it.
    on_disk: Mutex<Option<Arc<Analysis>>>,
    has_edits: AtomicBool,
}

struct Comparison {
    agreed: Agreed,
    /// The file when it was last compared, and the copy if that was behind.
    last: Option<(LogStamp, Option<Buffer>)>,
    has_edits: bool,
}

/// What the file held when the editor last had it whole.
enum Agreed {
    /// As it was opened or saved. The file has not been read yet.
    Opened(Buffer),
    Content(Digest),
}

/// Counts only printable ASCII, since editors convert line ends, encodings and NULs.
#[derive(Clone, Copy, PartialEq)]
struct Digest {
    length: usize,
    checksum: u32,
}

impl Lag {
    pub(in crate::lsp) fn new(opened: &Buffer) -> Arc<Self> {
        Arc::new(Self {
            comparison: Mutex::new(Comparison {
                agreed: Agreed::Opened(opened.clone()),
                last: None,
                has_edits: false,
            }),
            on_disk: Mutex::default(),
            has_edits: AtomicBool::new(false),
        })
    }

    /// It blocks. A file that cannot be read is not ahead.
    pub(in crate::lsp) fn is_behind(&self, copy: &Buffer, path: &Path) -> bool {
        let mut comparison = locked(&self.comparison);
        let is_behind = comparison.is_behind(copy, path).unwrap_or(false);
        self.has_edits.store(comparison.has_edits, Relaxed);
        is_behind
    }

    /// Whether the copy that was last found behind also holds edits, so that no editor will reload it.
    pub(in crate::lsp) fn has_edits(&self) -> bool {
        self.has_edits.load(Relaxed)
    }

    pub(in crate::lsp) fn on_disk(&self) -> Option<Arc<Analysis>> {
        locked(&self.on_disk).clone()
    }

    /// Returns the reading before.
    pub(in crate::lsp) fn set_on_disk(&self, new: Option<Arc<Analysis>>) -> Option<Arc<Analysis>> {
        std::mem::replace(&mut locked(&self.on_disk), new)
    }
}

impl Comparison {
    fn is_behind(&mut self, copy: &Buffer, path: &Path) -> io::Result<bool> {
        let stamp = LogStamp::uncached(path)?;
        match &self.last {
            Some((known, None)) if *known == stamp => return Ok(false),
            Some((known, Some(old))) if *known == stamp && old.same_text(copy) => return Ok(true),
            _ => {}
        }
        let of_copy = |copy: &Buffer| Digest::of(copy.reader(), usize::MAX);
        let mut agreed = match &self.agreed {
            Agreed::Opened(opened) => of_copy(opened)?,
            Agreed::Content(digest) => *digest,
        };
        let file = Digest::of(text::open(path)?, agreed.length.max(copy.len()))?;
        // The editor has brought back edits that were never saved.
        if matches!(self.agreed, Agreed::Opened(_)) && file.length < agreed.length {
            agreed = file;
        }
        let now = if file == agreed { file } else { of_copy(copy)? };
        let is_behind = now != file;
        self.has_edits = is_behind && now != agreed;
        self.agreed = Agreed::Content(if is_behind { agreed } else { file });
        self.last = Some((stamp, is_behind.then(|| copy.clone())));
        Ok(is_behind)
    }
}

impl Digest {
    /// Stops once it has counted more than `enough`.
    fn of(mut text: impl Read, enough: usize) -> io::Result<Self> {
        let (mut block, mut checksum, mut length) = (Vec::new(), crc32fast::Hasher::new(), 0);
        while length <= enough && text.by_ref().take(1 << 16).read_to_end(&mut block)? > 0 {
            block.retain(u8::is_ascii_graphic);
            checksum.update(&block);
            length += block.len();
            block.clear();
        }
        let checksum = checksum.finalize();
        Ok(Self { length, checksum })
    }
}
