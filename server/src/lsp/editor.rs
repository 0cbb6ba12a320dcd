//! The client: what it can do, and the messages that the server sends it.
//!
//! Sending never waits, keeps its order, and works from any thread of the runtime.

use lsp_types::notification::{Notification, ShowMessage};
use lsp_types::request::{self, Request};
use lsp_types::{
    ClientCapabilities, MessageType, PositionEncodingKind, Range, ShowDocumentParams,
    ShowMessageParams, Url,
};
use serde::Deserialize;
use serde_json::Value;
use tower_lsp::Client;

use super::buffer::Encoding;
use super::transport::start_now;
use crate::view::EditorSettings;

/// Twice what VS Code keeps. Sending and parsing more takes longer than a user should wait.
const DEFAULT_FOLD_LIMIT: u32 = 10_000;

/// The `initializationOptions`.
#[derive(Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Options {
    pub settings: Value,
    pub trusted: bool,
    pub notifications: bool,
    pub largest_file: u64,
    pub carriage_return_ends_line: bool,
    pub hover_shows_diagnostics: bool,
    pub folder_settings: EditorSettings,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            settings: Value::Null,
            trusted: true,
            notifications: false,
            largest_file: 50_000_000,
            carriage_return_ends_line: false,
            hover_shows_diagnostics: false,
            folder_settings: EditorSettings::default(),
        }
    }
}

pub(super) struct Editor {
    pub client: Client,
    pub options: Options,
    pub encoding: Encoding,
    pub fold_limit: usize,
    pub nests_symbols: bool,
    pub shows_progress: bool,
    refreshes: Refreshes,
}

#[derive(Default)]
struct Refreshes {
    code_lenses: bool,
    inlay_hints: bool,
    semantic_tokens: bool,
}

impl Editor {
    pub(super) fn new(client: Client, capabilities: ClientCapabilities, options: Options) -> Self {
        let encodings = capabilities.general.and_then(|it| it.position_encodings);
        let offers_utf8 = encodings.is_some_and(|it| it.contains(&PositionEncodingKind::UTF8));
        let documents = capabilities.text_document.unwrap_or_default();
        let fold_limit = documents.folding_range.and_then(|it| it.range_limit);
        let symbols = documents.document_symbol.unwrap_or_default();
        let window = capabilities.window.unwrap_or_default();
        let refreshes = capabilities.workspace.map(|workspace| Refreshes {
            code_lenses: workspace.code_lens.and_then(|it| it.refresh_support) == Some(true),
            inlay_hints: workspace.inlay_hint.and_then(|it| it.refresh_support) == Some(true),
            semantic_tokens: workspace.semantic_tokens.and_then(|it| it.refresh_support)
                == Some(true),
        });
        Self {
            client,
            options,
            encoding: if offers_utf8 {
                Encoding::Utf8
            } else {
                Encoding::Utf16
            },
            fold_limit: fold_limit.unwrap_or(DEFAULT_FOLD_LIMIT) as usize,
            nests_symbols: symbols.hierarchical_document_symbol_support == Some(true),
            shows_progress: window.work_done_progress == Some(true),
            refreshes: refreshes.unwrap_or_default(),
        }
    }

    pub(super) fn notify<N: Notification<Params: Send> + 'static>(&self, parameters: N::Params) {
        let client = self.client.clone();
        start_now(async move { client.send_notification::<N>(parameters).await });
    }

    /// Sends one of our own notifications, if the client asked for them.
    pub(super) fn announce<N: Notification<Params: Send> + 'static>(&self, parameters: N::Params) {
        if self.options.notifications {
            self.notify::<N>(parameters);
        }
    }

    pub(super) fn say(&self, typ: MessageType, message: &str) {
        // VS Code makes a link of `[label](command:...)` even in a plain message.
        let message = message.replace("](", "] (");
        self.notify::<ShowMessage>(ShowMessageParams { typ, message });
    }

    /// Asks whether or not the client says that it can: Helix can without saying so.
    pub(super) fn show(&self, uri: Url, selection: Option<Range>) {
        self.ask::<request::ShowDocument>(ShowDocumentParams {
            uri,
            external: None,
            take_focus: Some(true),
            selection,
        });
    }

    /// Tells the client that answers have changed although its documents have not.
    pub(super) fn refresh(&self) {
        if self.refreshes.code_lenses {
            self.ask::<request::CodeLensRefresh>(());
        }
        if self.refreshes.inlay_hints {
            self.ask::<request::InlayHintRefreshRequest>(());
        }
        if self.refreshes.semantic_tokens {
            self.ask::<request::SemanticTokensRefresh>(());
        }
    }

    /// In a task of its own, because tower-lsp panics at an answer that nobody awaits any more.
    fn ask<R: Request<Params: Send> + 'static>(&self, parameters: R::Params) {
        let client = self.client.clone();
        start_now(async move { _ = client.send_request::<R>(parameters).await });
    }
}
