//! Resumes the reading of a plain file on disk, for as long as it has only grown.
//!
//! A rerun can rewrite a log in place, and on NFS or Lustre a run of NULs stands for another node's
//! write until that arrives. Only a checksum of all that was read tells these from growth.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use crc32fast::Hasher;

use crate::format::Formats;
use crate::job::Reader;
use crate::lsp::progress::Task;
use crate::model::Job;
use crate::report::Skimming;
use crate::writer::Discard;

/// Up to this many bytes are checked at each change.
const ALWAYS_CHECKED: u64 = 16 << 20;
/// After checking more, it rests this many times as long as that took, and looks only at both ends.
const REST: u32 = 50;
const END: u64 = 4096;

pub(super) struct Tail {
    path: PathBuf,
    formats: Arc<Formats>,
    reader: Reader,
    fed: u64,
    checksum: Hasher,
    ends: Vec<u8>,
    next_check: Instant,
    /// The file has changed since the checksum was last compared.
    owes_check: bool,
}

impl Tail {
    /// Reads to the end of the file, from where `kept` stands or else from the start.
    pub(super) fn follow(
        kept: &mut Option<Self>,
        path: &Path,
        formats: &Arc<Formats>,
        task: &Arc<Task>,
    ) -> io::Result<Job> {
        let mut file = File::open(path)?;
        kept.take_if(|tail| tail.path != path || !Arc::ptr_eq(&tail.formats, formats));
        kept.take_if(|tail| !tail.has_only_grown(&file, task).unwrap_or(false));
        let mut tail = kept.take().unwrap_or_else(|| Self::new(path, formats));
        // Stopping at this length ends the reading of a log that grows faster than it is read.
        let unread = file.metadata()?.len().saturating_sub(tail.fed);
        task.step("Looking for failures", unread);
        file.seek(SeekFrom::Start(tail.fed))?;
        let mut input = Summed(task.meter((&file).take(unread)), &mut tail.checksum);
        let mut skimming = Skimming::default();
        while let length @ 1.. = skimming.feed(&mut tail.reader, &mut input, &mut Discard)? {
            tail.fed += length;
        }
        let job = tail.reader.snapshot(&mut Discard);
        *kept = ends(&file, tail.fed).ok().map(|ends| Self { ends, ..tail });
        Ok(job)
    }

    /// Whether to [follow](Self::follow) again although the file's stamp is the same.
    pub(super) fn is_check_due(&self) -> bool {
        self.owes_check && self.next_check <= Instant::now()
    }

    fn new(path: &Path, formats: &Arc<Formats>) -> Self {
        let mut reader = Reader::new(formats.clone());
        reader.begin_file(&path.to_string_lossy(), &mut Discard);
        Self {
            path: path.to_owned(),
            formats: formats.clone(),
            reader,
            fed: 0,
            checksum: Hasher::new(),
            ends: Vec::new(),
            next_check: Instant::now(),
            owes_check: false,
        }
    }

    fn has_only_grown(&mut self, file: &File, task: &Arc<Task>) -> io::Result<bool> {
        if ends(file, self.fed)? != self.ends {
            return Ok(false);
        }
        let started = Instant::now();
        self.owes_check = self.fed > ALWAYS_CHECKED && started < self.next_check;
        if self.owes_check {
            return Ok(true);
        }
        task.step("Checking what was read", self.fed);
        let mut checksum = Hasher::new();
        let known = Summed(task.meter(file.take(self.fed)), &mut checksum);
        let mut known = io::BufReader::with_capacity(1 << 17, known);
        io::copy(&mut known, &mut io::sink())?;
        self.next_check = Instant::now() + started.elapsed() * REST;
        Ok(checksum.finalize() == self.checksum.clone().finalize())
    }
}

/// The first and the last bytes before `end`.
fn ends(file: &File, end: u64) -> io::Result<Vec<u8>> {
    let length = END.min(end);
    let mut ends = vec![0; 2 * length as usize];
    let (first, last) = ends.split_at_mut(length as usize);
    file.read_exact_at(first, 0)?;
    file.read_exact_at(last, end - length)?;
    Ok(ends)
}

struct Summed<'a, R>(R, &'a mut Hasher);

impl<R: Read> Read for Summed<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(into)?;
        self.1.update(&into[..count]);
        Ok(count)
    }
}
