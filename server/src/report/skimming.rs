//! Feeds a big file to the reader, with threads that skim it ahead.

use std::io::{self, Read};
use std::sync::Mutex;

use super::feeding::feed_stretch;
use crate::job::{Reader, Skimmer};
use crate::text::LineNumber;
use crate::threads;
use crate::threads::locked;
use crate::writer::Sink;

/// A sample holds four lines of each rank, so a stretch must hold far more.
const STRETCH: usize = 8 << 20;
/// Small enough to stay in the processor's cache while its lines are counted.
const CHUNK: usize = 128 << 10;
/// A step takes more stretches the better skimming has paid, but not too long to be cancelled.
const FEWEST_STRETCHES: usize = 2;
const MOST_STRETCHES: usize = 32;
const LONGEST_PAUSE: u32 = 64;
/// More in one step show that ranks are crashing, which leaves nothing to skim.
const MOST_NEW_WRITERS: usize = 10_000;

/// The state of one file.
pub(crate) struct Skimming {
    threads: usize,
    stretch_bytes: usize,
    stretches: usize,
    /// So many bytes went without skimming. A short file pays for no threads and buffers.
    fed: u64,
    /// So many steps go without skimming, since it did not pay.
    pause: u32,
    last_pause: u32,
    buffers: Mutex<Vec<Vec<u8>>>,
    /// How many bytes the reader was spared.
    saved: usize,
}

struct Stretch {
    buffer: Vec<u8>,
    length: usize,
    lines_before: LineNumber,
}

impl Default for Skimming {
    fn default() -> Self {
        Self {
            threads: threads::count(),
            stretch_bytes: STRETCH,
            stretches: FEWEST_STRETCHES,
            fed: 0,
            pause: 0,
            last_pause: 1,
            buffers: Mutex::default(),
            saved: 0,
        }
    }
}

impl Skimming {
    /// Does what [`feed_stretch`] does, but hands the sink only the lines that it needs.
    pub(crate) fn feed(
        &mut self,
        reader: &mut Reader,
        input: &mut (dyn Read + Send),
        sink: &mut dyn Sink,
    ) -> io::Result<u64> {
        let is_due = self.pause == 0 && self.fed >= self.stretch_bytes as u64;
        let Some((skimmer, lines)) = is_due.then(|| reader.skimmer(sink)).flatten() else {
            let writers = reader.writer_count();
            let length = feed_stretch(reader, input, sink)?;
            let is_crowded = reader.writer_count() - writers > MOST_NEW_WRITERS;
            self.pause = self.pause.saturating_sub(1).max(is_crowded.into());
            self.fed += length;
            return Ok(length);
        };
        let before = self.saved;
        let length = self.skim(reader, input, sink, &skimmer, lines)?;
        if 2 * (self.saved - before) > length {
            (self.stretches, self.last_pause) = (MOST_STRETCHES.min(4 * self.stretches), 1);
        } else {
            self.last_pause = LONGEST_PAUSE.min(2 * self.last_pause);
            (self.stretches, self.pause) = (FEWEST_STRETCHES, self.last_pause);
            self.buffers = Mutex::default();
        }
        Ok(length as u64)
    }

    fn skim(
        &mut self,
        reader: &mut Reader,
        input: &mut (dyn Read + Send),
        sink: &mut dyn Sink,
        skimmer: &Skimmer,
        mut lines: LineNumber,
    ) -> io::Result<usize> {
        let buffers = || locked(&self.buffers);
        let (mut result, mut is_over, mut length) = (Ok(()), false, 0);
        let stretches = (0..self.stretches).map_while(|_| {
            let spare = (!is_over).then(|| buffers().pop())?;
            let mut stretch = Stretch {
                buffer: spare.unwrap_or_else(|| vec![0; self.stretch_bytes]),
                length: 0,
                lines_before: lines,
            };
            result = stretch.fill(input, &mut lines);
            is_over = stretch.length < self.stretch_bytes;
            Some(stretch)
        });
        let new_worker = || {
            let mut skimmer = skimmer.clone();
            move |it: Stretch| (skimmer.skim(&it.buffer[..it.length], it.lines_before), it)
        };
        threads::in_order(
            (self.threads, self.threads),
            stretches,
            new_worker,
            |(digests, it)| {
                self.saved += reader.feed_skimmed(&it.buffer[..it.length], digests, sink);
                length += it.length;
                buffers().push(it.buffer);
            },
        );
        result.map(|()| length)
    }
}

impl Stretch {
    /// Adds its line feeds to `lines`. It keeps what came before a failed read.
    fn fill(&mut self, input: &mut dyn Read, lines: &mut LineNumber) -> io::Result<()> {
        while let Some(chunk) = self.buffer[self.length..].chunks_mut(CHUNK).next() {
            match input.read(chunk) {
                Ok(0) => break,
                Ok(count) => {
                    let ends = memchr::memchr_iter(b'\n', &chunk[..count]).count();
                    *lines = lines.saturating_add(ends as LineNumber);
                    self.length += count;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
