//! Feeds a stream to the reader, with a second thread that unpacks and cuts lines ahead of it.

use std::io::{self, Read};
use std::sync::mpsc;
use std::thread;

use crate::job::{Cutter, Reader};
use crate::text::Window;
use crate::threads;
use crate::writer::Sink;

/// Small enough to stay in the processor's cache.
const CHUNK: usize = 128 << 10;
/// Long enough to pay for a thread, and short enough for progress and cancelling.
const STRETCH: u64 = 16 << 20;
const WINDOWS_AHEAD: usize = 8;

/// Feeds some more of the input, and returns how many bytes: none at its end.
///
/// What came before a failed read has been fed.
pub(super) fn feed_stretch(
    reader: &mut Reader,
    input: &mut (dyn Read + Send),
    sink: &mut dyn Sink,
) -> io::Result<u64> {
    let (mut cutter, mut read) = reader.halves(sink);
    // Most files of a folder end within their first chunk, and need no thread.
    let first = cut(&mut cutter, input, CHUNK as u64, &mut read)?;
    if first < CHUNK as u64 {
        return Ok(first);
    }
    let ahead = (threads::count() > 1).then(|| cut_ahead(&mut cutter, input, &mut read));
    let rest = (ahead.flatten()).unwrap_or_else(|| cut(&mut cutter, input, STRETCH, &mut read))?;
    Ok(first + rest)
}

/// `None` where no thread can be had, as under a login node's limits.
fn cut_ahead(
    cutter: &mut Cutter<'_>,
    input: &mut (dyn Read + Send),
    mut read: impl FnMut(&mut Window),
) -> Option<io::Result<u64>> {
    thread::scope(|scope| {
        let (send_full, full) = mpsc::sync_channel(WINDOWS_AHEAD);
        let (send_used, used) = mpsc::channel();
        // Sending fails only where the other side has panicked, which ends this too.
        let hand_over = move |window: &mut Window| {
            let spare = used.try_recv().unwrap_or_default();
            send_full.send(std::mem::replace(window, spare)).ok();
        };
        let work = move || cut(cutter, input, STRETCH, hand_over);
        let cutting = thread::Builder::new().spawn_scoped(scope, work).ok()?;
        for mut window in full {
            read(&mut window);
            send_used.send(window).ok();
        }
        Some((cutting.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn cut(
    cutter: &mut Cutter<'_>,
    input: &mut dyn Read,
    most: u64,
    mut take: impl FnMut(&mut Window),
) -> io::Result<u64> {
    let (mut buffer, mut length) = (vec![0; CHUNK], 0);
    while length < most {
        match input.read(&mut buffer) {
            Ok(0) => break,
            Ok(count) => {
                cutter.feed(&buffer[..count], &mut take);
                length += count as u64;
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(length)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::Formats;
    use crate::writer::Discard;

    struct Broken;

    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("the disk is gone"))
        }
    }

    #[test]
    fn all_that_was_cut_ahead_of_a_failed_read_is_fed_in_order() {
        let line = |step: u32| match step % 1000 {
            999 => format!(
                "[1,{}]<stderr>:a: a.c:{step}: f: Assertion `n' failed.\n",
                step / 1000
            ),
            _ => format!("[1,{}]<stdout>:step {step}\n", step % 64),
        };
        let log: String = (0..40_000).map(line).collect();
        let mut reader = Reader::new(Formats::built_in());
        let fed = feed_stretch(&mut reader, &mut log.as_bytes().chain(Broken), &mut Discard);
        assert_eq!(fed.unwrap_err().to_string(), "the disk is gone");
        let job = reader.finish(&mut Discard);
        assert_eq!((job.files[0].lines, job.failures.len()), (40_000, 40));
        assert!(job == Reader::read_text(Formats::built_in(), &log));
    }
}
