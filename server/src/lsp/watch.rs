//! Looks for what changes without a message: files, and the client's process.
//!
//! It polls, because file notifications do not cross the nodes of a shared file system.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinHandle;

use super::key::Key;
use super::process::is_running;
use super::server::Server;
use super::workers::Lane;
use super::{view_writing, views};
use crate::threads::locked;

const INTERVAL: Duration = Duration::from_secs(1);

/// Keeps documents and views in step with settings, known issues, sources and logs on disk.
pub(super) async fn files(server: Arc<Server>) {
    tokio::task::spawn_blocking(views::remove_abandoned);
    let (mut known, mut open_logs) = (None, FxHashMap::default());
    loop {
        let shared = server.clone();
        let look = move || {
            let knowledge = shared.workspace.knowledge();
            shared.workspace.report_problems();
            tidy(&shared);
            knowledge
        };
        if let Ok(knowledge) = server.workers.run(Lane::Watch, look).await {
            let mut documents = locked(&server.documents);
            let mut changed = known.as_ref().is_some_and(|known| *known != knowledge);
            for revision in documents.all() {
                if revision.predates(&knowledge.context) {
                    server.publish(documents.renew(&revision));
                    changed = true;
                }
            }
            drop(documents);
            if changed {
                server.editor.refresh();
            }
            known = Some(knowledge);
            follow_open_logs(&server, &mut open_logs);
            view_writing::follow_logs(&server);
        }
        _ = tokio::time::timeout(INTERVAL, server.wake.notified()).await;
    }
}

/// Starts to follow each open log that is not followed yet.
fn follow_open_logs(server: &Arc<Server>, followed: &mut FxHashMap<Key, JoinHandle<()>>) {
    followed.retain(|_, following| !following.is_finished());
    for revision in locked(&server.documents).all() {
        let key = Key::of(&revision.uri);
        let start = || tokio::spawn(follow_open_log(server.clone(), key.clone()));
        followed.entry(key.clone()).or_insert_with(start);
    }
}

/// Says when the editor's copy falls behind the file, until the log is closed.
async fn follow_open_log(server: Arc<Server>, key: Key) {
    let current = || locked(&server.documents).get(&key);
    while let Some(revision) = current() {
        let started = Instant::now();
        if server.compare_with_disk(&revision).await {
            server.publish(revision.clone());
        }
        drop(revision);
        tokio::time::sleep(INTERVAL.max(started.elapsed() * view_writing::REST)).await;
    }
    // The last comparison may have held the text beyond its closing.
    tokio::task::spawn_blocking(return_free_memory);
}

/// Completes at a signal to end, or when the client's process has gone without a word.
pub(super) async fn termination(server: &OnceLock<Arc<Server>>) {
    tokio::select! {
        () = arrival(SignalKind::terminate()) => {}
        () = arrival(SignalKind::hangup()) => {}
        () = arrival(SignalKind::interrupt()) => {}
        () = async {
            loop {
                tokio::time::sleep(INTERVAL).await;
                let client = server.get().and_then(|server| server.client_process);
                if client.is_some_and(|client| !is_running(client)) {
                    break;
                }
            }
        } => {}
    }
}

async fn arrival(kind: SignalKind) {
    match signal(kind) {
        Ok(mut signals) => _ = signals.recv().await,
        Err(_) => std::future::pending().await,
    }
}

fn tidy(server: &Server) {
    let closed = locked(&server.documents).forget_closed();
    let removed_views = server.views.remove_unused(&closed);
    if server.forget_unused_disk_logs() || removed_views || !closed.is_empty() {
        return_free_memory();
    }
}

/// glibc otherwise keeps the many small blocks of a closed document.
fn return_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer and may be called from any thread.
    unsafe {
        libc::malloc_trim(0);
    }
}
