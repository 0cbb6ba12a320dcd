//! How many threads share one piece of work, and the ways to share it.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;

/// A login node is shared.
const MOST_BY_DEFAULT: usize = 4;
const MOST: usize = 64;

static CHOSEN: AtomicUsize = AtomicUsize::new(0);

/// For the whole process. 0 leaves it to the machine's cores.
pub(crate) fn set_count(count: usize) {
    CHOSEN.store(count.min(MOST), Relaxed);
}

pub(crate) fn count() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    match CHOSEN.load(Relaxed) {
        0 => CORES.min(MOST_BY_DEFAULT),
        chosen => chosen,
    }
}

/// A panic costs one request, so a poisoned lock stays in use.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Has `threads` workers take turns at `tasks`, and gives their results to `take` in that order.
///
/// `new_worker` makes what one thread does with a task. At most `ahead` results wait for their turn.
pub(crate) fn in_order<Task, Done: Send, Worker: FnMut(Task) -> Done>(
    (threads, ahead): (usize, usize),
    tasks: impl Iterator<Item = Task> + Send,
    new_worker: impl Fn() -> Worker + Sync,
    mut take: impl FnMut(Done),
) {
    let tasks = Mutex::new(tasks.fuse());
    thread::scope(|scope| {
        let (promise, promised) = mpsc::sync_channel(ahead);
        for _ in (0..threads).filter(|_| threads > 1) {
            let (promise, tasks, new_worker) = (promise.clone(), &tasks, &new_worker);
            let next = move || {
                let (mut tasks, (send, result)) = (tasks.lock().ok()?, mpsc::sync_channel(1));
                promise.send(result).ok()?;
                Some((tasks.next()?, send))
            };
            let work = move || {
                let mut worker = new_worker();
                while next().is_some_and(|(task, send)| send.send(worker(task)).is_ok()) {}
            };
            thread::Builder::new().spawn_scoped(scope, work).ok();
        }
        drop(promise);
        let results = promised.into_iter().filter_map(|it| it.recv().ok());
        results.for_each(&mut take);
    });
    // Where no thread can be had, as under a login node's limits, this one is left with all the work.
    let mut worker = None;
    for task in tasks.into_inner().into_iter().flatten() {
        take(worker.get_or_insert_with(&new_worker)(task));
    }
}

/// For tasks of which one may take far longer than the rest: `take` gets each result when it is ready.
///
/// Once `take` breaks off, no further task is begun.
pub(crate) fn in_any_order<Task: Sync, Done: Send, Stop>(
    threads: usize,
    tasks: &[Task],
    work: impl Fn(&Task) -> Done + Sync,
    mut take: impl FnMut(usize, Done) -> ControlFlow<Stop>,
) -> ControlFlow<Stop> {
    let begun = AtomicUsize::new(0);
    let do_next = || {
        let index = begun.fetch_add(1, Relaxed);
        Some((index, work(tasks.get(index)?)))
    };
    thread::scope(|scope| {
        let (send, results) = mpsc::sync_channel(4 * threads);
        for _ in 0..threads.min(tasks.len()) {
            let send = send.clone();
            let work = move || while do_next().is_some_and(|it| send.send(it).is_ok()) {};
            thread::Builder::new().spawn_scoped(scope, work).ok();
        }
        drop(send);
        // Where no thread can be had, this one is left with all the work.
        let mut results = results.into_iter().chain(std::iter::from_fn(do_next));
        results.try_for_each(|(index, done)| take(index, done))
    })
}

/// For many small tasks, such as looking at the start of each file.
pub(crate) fn map<Item: Sync, Done: Send>(
    items: &[Item],
    work: impl Fn(&Item) -> Done + Sync,
) -> Vec<Done> {
    const AT_ONCE: usize = 64;
    let (threads, mut all) = (count().min(items.len().div_ceil(AT_ONCE)), Vec::new());
    let new_worker = || |items: &[Item]| Vec::from_iter(items.iter().map(&work));
    in_order(
        (threads, 2 * threads),
        items.chunks(AT_ONCE),
        new_worker,
        |done| all.extend(done),
    );
    all
}
