//! Touches files on helper threads, so that a mount that hangs holds up nothing else.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::Duration;

use super::trouble::Trouble;
use crate::threads::locked;

/// Silence is counted in polls, not by the clock, which runs on while the process is suspended.
const POLL: Duration = Duration::from_millis(100);
const PATIENCE_IN_POLLS: u32 = 30;
/// A thread that hangs in the kernel cannot be ended, so there is a limit to leaving them behind.
const MOST_STUCK_THREADS: usize = 64;
/// When this many entries of one folder hang, the others will too.
const STUCK_SIBLINGS: usize = 3;
const MOST_THREADS: usize = 4;

#[derive(Clone, Default)]
pub(super) struct Guard {
    stuck: Arc<Mutex<Vec<Stuck>>>,
    recovered: Arc<AtomicBool>,
}

struct Stuck {
    path: PathBuf,
    /// Alive for as long as the thread is.
    pulse: Weak<Pulse>,
}

/// How guarded work shows that it is getting on.
pub(in crate::source) struct Pulse {
    guard: Guard,
    beats: AtomicU64,
    path: Mutex<PathBuf>,
}

impl Pulse {
    /// Announces the path about to be touched, and fails if it is known to hang.
    pub(in crate::source) fn touch(&self, path: &Path) -> Result<(), Trouble> {
        if self.guard.hangs(path) {
            return Err(Trouble::Hangs);
        }
        path.clone_into(&mut locked(&self.path));
        self.beat();
        Ok(())
    }

    pub(in crate::source) fn beat(&self) {
        self.beats.fetch_add(1, Relaxed);
    }
}

impl Guard {
    /// Waits for as long as the work shows a pulse.
    pub(super) fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Pulse) -> Result<T, Trouble> + Send + 'static,
    ) -> Result<T, Trouble> {
        if self.still_stuck() >= MOST_STUCK_THREADS {
            return Err(Trouble::Hangs);
        }
        let pulse = Arc::new(Pulse {
            guard: self.clone(),
            beats: AtomicU64::new(0),
            path: Mutex::default(),
        });
        let (sender, receiver) = mpsc::channel();
        let theirs = Arc::clone(&pulse);
        thread::Builder::new().spawn(move || sender.send(work(&theirs)))?;

        let (mut beats, mut silent_polls) = (0, 0);
        while silent_polls < PATIENCE_IN_POLLS {
            match receiver.recv_timeout(POLL) {
                Ok(result) => return result,
                Err(RecvTimeoutError::Disconnected) => return Err(Trouble::Corrupt),
                Err(RecvTimeoutError::Timeout) => {}
            }
            let now = pulse.beats.load(Relaxed);
            silent_polls = if now == beats { silent_polls + 1 } else { 0 };
            beats = now;
        }
        let path = locked(&pulse.path).clone();
        self.give_up_on(path, &pulse);
        Err(Trouble::Hangs)
    }

    /// Works on all items with a few threads. An item that fails or hangs has no result.
    pub(super) fn each<I, O>(
        &self,
        items: Vec<I>,
        work: impl Fn(&I, &Pulse) -> Option<O> + Send + Sync + 'static,
    ) -> Vec<O>
    where
        I: Send + Sync + 'static,
        O: Send + 'static,
    {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let helpers = cores.min(MOST_THREADS).min(items.len() / 16);
        let count = items.len();
        let next = Arc::new(AtomicUsize::new(0));
        let results = Arc::new(Mutex::new(Vec::new()));
        let drain = Arc::new({
            let (next, results) = (Arc::clone(&next), Arc::clone(&results));
            move |pulse: &Pulse| loop {
                let index = next.fetch_add(1, Relaxed);
                let Some(item) = items.get(index) else {
                    return Ok(());
                };
                if let Some(result) = work(item, pulse) {
                    locked(&results).push((index, result));
                }
            }
        });
        // Where a thread hangs, a new one takes over the rest.
        let supervise = || loop {
            let (before, drain) = (next.load(Relaxed), Arc::clone(&drain));
            if before >= count
                || self.run(move |pulse| drain(pulse)).is_ok()
                || next.load(Relaxed) == before
            {
                break;
            }
        };
        thread::scope(|scope| {
            for _ in 1..helpers {
                // Login nodes limit threads; this one can do the work alone.
                drop(thread::Builder::new().spawn_scoped(scope, supervise));
            }
            supervise();
        });
        let mut results = std::mem::take(&mut *locked(&results));
        results.sort_unstable_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Whether something that hung has answered since this was last asked.
    pub(super) fn take_recovery(&self) -> bool {
        self.still_stuck();
        self.recovered.swap(false, Relaxed)
    }

    fn still_stuck(&self) -> usize {
        let mut stuck = locked(&self.stuck);
        let before = stuck.len();
        stuck.retain(|entry| entry.pulse.strong_count() > 0);
        self.recovered.fetch_or(stuck.len() < before, Relaxed);
        stuck.len()
    }

    fn hangs(&self, path: &Path) -> bool {
        let stuck = locked(&self.stuck);
        stuck.iter().any(|entry| path.starts_with(&entry.path))
    }

    fn give_up_on(&self, mut path: PathBuf, pulse: &Arc<Pulse>) {
        // Work that never got to touch a path was starved, and every path starts with the empty one.
        if path.as_os_str().is_empty() {
            return;
        }
        let mut stuck = locked(&self.stuck);
        let siblings = stuck
            .iter()
            .filter(|entry| entry.path.parent() == path.parent());
        // Folders near the top, like `/mnt`, hold mounts that have nothing to do with each other.
        if siblings.count() + 1 >= STUCK_SIBLINGS && path.components().count() > 3 {
            path.pop();
        }
        let pulse = Arc::downgrade(pulse);
        stuck.push(Stuck { path, pulse });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_hangs_is_skipped_until_it_answers() {
        let guard = Guard::default();
        let (release, released) = mpsc::channel::<()>();
        let released = Mutex::new(released);
        let paths = vec!["/a", "/mount", "/mount/b", "/c"];
        let answered = guard.each(paths, move |path, pulse| {
            pulse.touch(Path::new(path)).ok()?;
            if *path == "/mount" {
                locked(&released).recv().ok();
            }
            Some(*path)
        });
        assert_eq!(answered, ["/a", "/c"]);
        assert!(!guard.take_recovery());

        drop(release);
        while !guard.take_recovery() {
            thread::sleep(Duration::from_millis(5));
        }
        assert_eq!(
            guard.run(|pulse| pulse.touch(Path::new("/mount/b"))),
            Ok(())
        );
    }
}
