//! The language server. `docs/protocol.md` describes what it speaks.
//!
//! One thread takes the messages in order and applies edits. Everything else runs on workers, on
//! a [`page::Page`]: one version of a document with its analysis.

mod buffer;
mod commands;
mod documents;
mod editor;
mod features;
mod framing;
mod handlers;
mod logs;
mod page;
mod places;
mod process;
mod progress;
mod session;
mod stamp;
mod transport;
mod views;
mod watch;
mod workers;
mod workspace;

use std::process::ExitCode;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use lsp_types::notification::{Notification, WorkDoneProgressCancel};
use tower_lsp::LspService;

use handlers::Backend;

/// Serves one client on standard input and output.
pub(crate) fn serve() -> ExitCode {
    log_to_standard_error();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let Ok(runtime) = runtime.inspect_err(|error| tracing::error!("cannot start: {error}")) else {
        return ExitCode::from(2);
    };
    let session = Arc::new(OnceLock::new());
    let status = runtime.block_on(async {
        let (service, socket) = LspService::build(|client| Backend::new(client, session.clone()))
            .custom_method(WorkDoneProgressCancel::METHOD, Backend::cancel_progress)
            .finish();
        tokio::select! {
            biased;
            () = watch::termination(&session) => ExitCode::FAILURE,
            status = transport::run(service, socket) => status,
        }
    });
    if let Some(session) = session.get() {
        session.views.remove_all();
    }
    // A worker can be stuck on a mount that hangs.
    runtime.shutdown_background();
    status
}

/// Editors keep a server's standard error in their own log.
fn log_to_standard_error() {
    let level = std::env::var("RANKLENS_LOG").ok();
    let level = level.and_then(|level| level.parse().ok());
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_max_level(level.unwrap_or(tracing::Level::ERROR))
        .init();
}

/// A panic costs one request, so a poisoned lock stays in use.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
