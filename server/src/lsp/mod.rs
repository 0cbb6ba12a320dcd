//! The language server. `docs/protocol.md` describes what it speaks.
//!
//! One thread takes the messages in order and applies edits. Everything else runs on workers, on
//! a [`page::Page`]: one version of a document with its analysis.
//!
//! Each row uses only those above it:
//!
//! | Modules | Job |
//! |---|---|
//! | `transport`, `editor`, `progress`, `workers`, `buffer`, `key`, `stamp` | Messages, threads, text and names |
//! | `workspace`, `logs`, `documents` | Settings, and the reading of logs in the editor or on disk |
//! | `page`, `places`, `features`, `views` | Answers and views, as plain functions of a page |
//! | `server` | All the state |
//! | `view_writing`, `commands`, `watch`, `handlers` | What a message or a changed file sets off |

mod buffer;
mod command_names;
mod commands;
mod documents;
mod editor;
mod features;
mod framing;
mod handlers;
mod key;
mod logs;
mod page;
mod places;
mod process;
mod progress;
mod server;
mod stamp;
mod transport;
mod view_writing;
mod views;
mod watch;
mod workers;
mod workspace;

use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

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
    let server = Arc::new(OnceLock::new());
    let status = runtime.block_on(async {
        let (service, socket) = LspService::build(|client| Backend::new(client, server.clone()))
            .custom_method(WorkDoneProgressCancel::METHOD, Backend::cancel_progress)
            .finish();
        tokio::select! {
            biased;
            () = watch::termination(&server) => ExitCode::FAILURE,
            status = transport::run(service, socket) => status,
        }
    });
    if let Some(server) = server.get() {
        server.views.remove_all();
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
