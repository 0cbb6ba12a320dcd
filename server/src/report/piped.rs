//! Keeps what came through a pipe, so that it can be read again as a file can.

use std::io::{self, Cursor, Read};
use std::sync::{Arc, Mutex, MutexGuard};

use crate::text::FileId;
use crate::threads::locked;

/// Of a longer pipe nothing is kept, since a part would pass for the whole.
const MOST_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(crate) struct Piped(Vec<(FileId, Kept)>);

/// `None` once there has been too much.
#[derive(Clone)]
struct Kept(Arc<Mutex<Option<Vec<u8>>>>);

struct Copying {
    source: Box<dyn Read + Send>,
    kept: Kept,
}

impl Piped {
    /// The same bytes, copied as they are read.
    pub(super) fn keep(
        &mut self,
        file: FileId,
        source: Box<dyn Read + Send>,
    ) -> Box<dyn Read + Send> {
        let kept = Kept(Arc::new(Mutex::new(Some(Vec::new()))));
        self.0.push((file, kept.clone()));
        Box::new(Copying { source, kept })
    }

    pub(super) fn open(&self, file: FileId) -> Option<Box<dyn Read + Send>> {
        let (_, kept) = self.0.iter().find(|(piped, _)| *piped == file)?;
        Some(Box::new(Cursor::new(kept.bytes().clone()?)))
    }
}

impl Kept {
    fn bytes(&self) -> MutexGuard<'_, Option<Vec<u8>>> {
        locked(&self.0)
    }
}

impl Read for Copying {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.source.read(buffer)?;
        let mut kept = self.kept.bytes();
        kept.take_if(|bytes| bytes.len() + length > MOST_BYTES);
        if let Some(bytes) = kept.as_mut() {
            bytes.extend_from_slice(&buffer[..length]);
        }
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pipe_is_kept_whole_or_not_at_all() {
        for (length, expected) in [(MOST_BYTES, Some(MOST_BYTES)), (MOST_BYTES + 1, None)] {
            let mut piped = Piped::default();
            let count = |mut input| io::copy(&mut input, &mut io::sink()).unwrap() as usize;
            let source = Box::new(io::repeat(b'x').take(length as u64));
            assert_eq!(count(piped.keep(FileId(0), source)), length);
            assert_eq!(piped.open(FileId(0)).map(count), expected);
        }
    }
}
