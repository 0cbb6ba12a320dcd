//! The threads on which blocking work runs.

use std::fmt::Display;
use std::sync::Arc;

use tokio::sync::Semaphore;
use tower_lsp::jsonrpc::{Error, ErrorCode, Result};

/// `RequestFailed` of LSP 3.17.
const REQUEST_FAILED: i64 = -32803;

/// Work waits only for work of its own lane, so slow debug information never holds up folds.
#[derive(Clone, Copy)]
pub(super) enum Lane {
    /// Reads an open document.
    Reading,
    /// Computes from an analysis, and touches no file.
    Quick,
    /// Looks up the source or the issues of one place, for a user who is waiting.
    Cursor,
    /// Looks up sources for a whole document.
    Background,
    /// Reads logs from disk, writes views or syncs.
    Long,
    /// Rewrites the views of logs that have changed.
    Following,
    /// Looks for changed files.
    Watch,
    /// Compares an open log with its file.
    Comparing,
}

/// By lane.
const THREADS: [usize; 8] = [2, 2, 3, 2, 3, 1, 1, 2];

pub(super) struct Workers([Arc<Semaphore>; THREADS.len()]);

impl Default for Workers {
    fn default() -> Self {
        Self(THREADS.map(|threads| Arc::new(Semaphore::new(threads))))
    }
}

impl Workers {
    /// Work that is cancelled while it waits never starts. A panic becomes an error.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        lane: Lane,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let permit = self.0[lane as usize].clone().acquire_owned().await;
        let worker = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            work()
        });
        worker.await.map_err(|panic| Error {
            message: format!("ranklens has a bug: {panic}").into(),
            ..Error::internal_error()
        })
    }
}

/// The error of a request that made sense but could not be done.
pub(super) fn failed(reason: impl Display) -> Error {
    Error {
        code: ErrorCode::ServerError(REQUEST_FAILED),
        message: format!("{reason:#}").into(),
        data: None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_costs_one_piece_of_work() {
        let workers = Workers::default();
        let panicked = workers.run(Lane::Watch, || panic!("on purpose")).await;
        assert_eq!(panicked.unwrap_err().code, ErrorCode::InternalError);
        assert_eq!(workers.run(Lane::Watch, || 7).await, Ok(7));
    }
}
