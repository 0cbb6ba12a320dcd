//! Routes each message of the protocol.
//!
//! A handler takes its document, or changes it, before its first `await`. That keeps requests and
//! edits in the order in which they were sent.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use lsp_types::request::{GotoDeclarationParams, GotoDeclarationResponse};
use lsp_types::*;
use serde_json::Value;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::{Client, LanguageServer};

use super::buffer::Encoding;
use super::editor::{Editor, Options};
use super::features::{
    actions, folders, folds, hints, hover, links, navigation, outline, ranks, status, tokens,
};
use super::key::Key;
use super::page::Page;
use super::places::LogPlaces;
use super::server::Server;
use super::workers::Lane;
use super::{command_names, commands, process, view_writing, watch};
use crate::report::Report;

const INDEXING: &str = "Finding the statement";

pub(super) struct Backend {
    client: Client,
    server: Arc<OnceLock<Arc<Server>>>,
}

impl Backend {
    pub(super) fn new(client: Client, server: Arc<OnceLock<Arc<Server>>>) -> Self {
        Self { client, server }
    }

    pub(super) async fn cancel_progress(&self, params: WorkDoneProgressCancelParams) {
        self.with(|server| server.tasks.cancel(&params.token));
    }

    fn server(&self) -> Result<&Arc<Server>> {
        self.server.get().ok_or_else(Error::invalid_request)
    }

    fn with(&self, action: impl FnOnce(&Arc<Server>)) {
        self.server.get().map(action);
    }

    /// Answers on a worker, or gives `None` for an unknown document.
    async fn answer<T: Send + 'static>(
        &self,
        document: &TextDocumentIdentifier,
        lane: Lane,
        answer: impl FnOnce(&Server, &Page) -> Option<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let server = self.server()?;
        let Some(page) = server.page(&document.uri).await? else {
            return Ok(None);
        };
        let shared = server.clone();
        server
            .workers
            .run(lane, move || answer(&shared, &page))
            .await
    }

    /// Answers for many lines at once. The work can ask whether the request is still wanted.
    async fn answer_in_background<T: Send + 'static>(
        &self,
        document: &TextDocumentIdentifier,
        answer: impl FnOnce(&Page, &Report, &dyn Fn() -> bool) -> T + Send + 'static,
    ) -> Result<Option<T>> {
        // Cancelling a request drops its future, and this with it.
        let request = Arc::new(());
        let watched = Arc::downgrade(&request);
        self.answer(document, Lane::Background, move |server, page| {
            let is_wanted = || watched.strong_count() > 0;
            Some(answer(page, &server.report(&page.analysis), &is_wanted))
        })
        .await
    }

    /// From a line of a view to the log, or from a row of jobs to its summary.
    async fn in_log(
        &self,
        at: &TextDocumentPositionParams,
        page: Page,
    ) -> Result<Option<GotoDefinitionResponse>> {
        if let Some(summary) =
            commands::summary_of_row(self.server()?, &page, at.position.line).await?
        {
            return Ok(Some(vec![summary].into()));
        }
        let Some(place) = page.view().and(page.place(at.position.line)) else {
            return Ok(None);
        };
        let server = self.server()?;
        let log = server.log_named(std::slice::from_ref(&page.uri));
        let title = format!("Reading {}", log[0].name());
        let running = server.tasks.start(&server.editor, title, None);
        let (shared, task) = (server.clone(), running.task.clone());
        let lane = view_writing::lane_to_reach(&page.analysis);
        let reach = move || view_writing::reach(&shared, &log, &page.analysis, place, &task);
        let location = server.workers.run(lane, reach).await??;
        Ok(Some(vec![location].into()))
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Backend {
    async fn initialize(&self, mut params: InitializeParams) -> Result<InitializeResult> {
        let options = params
            .initialization_options
            .take()
            .filter(Value::is_object);
        let options = options.map(serde_json::from_value::<Options>).transpose();
        let wrong = |error| Error::invalid_params(format!("initializationOptions: {error}"));
        let options = options.map_err(wrong)?.unwrap_or_default();
        let folders = workspace_folders(&params);
        let editor = Editor::new(self.client.clone(), params.capabilities, options);
        let capabilities = capabilities(editor.encoding);
        // A client in another container names a process that is not there to watch.
        let client = params.process_id.filter(|&it| process::is_running(it));
        _ = self
            .server
            .set(Arc::new(Server::new(editor, folders, client)));
        self.with(|server| drop(tokio::spawn(watch::files(server.clone()))));
        Ok(InitializeResult {
            capabilities,
            server_info: Some(ServerInfo {
                name: env!("CARGO_PKG_NAME").to_owned(),
                version: Some(env!("CARGO_PKG_VERSION").to_owned()),
            }),
        })
    }

    async fn shutdown(&self) -> Result<()> {
        // Some clients kill the server as soon as they have this answer.
        self.with(|server| server.views.remove_all());
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        self.with(|server| server.open(params.text_document));
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        self.with(|server| server.change(&params));
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        self.with(|server| server.saved(params.text_document.uri));
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.with(|server| server.close(&params.text_document.uri));
    }

    async fn did_change_configuration(&self, mut params: DidChangeConfigurationParams) {
        if let Some(settings) = params.settings.get_mut("ranklens").map(Value::take) {
            self.with(|server| {
                server.workspace.set_editor_settings(settings);
                server.wake.notify_one();
            });
        }
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        let (added, removed) = (paths(&params.event.added), paths(&params.event.removed));
        self.with(|server| {
            server.workspace.change_folders(added, &removed);
            server.wake.notify_one();
        });
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        let at = params.text_document_position_params;
        self.answer(&at.text_document, Lane::Cursor, move |server, page| {
            hover::subjects(page, at.position).first()?;
            let report = server.report(&page.analysis);
            hover::at(page, &report, at.position, &server.editor)
        })
        .await
    }

    async fn goto_definition(
        &self,
        params: GotoDefinitionParams,
    ) -> Result<Option<GotoDefinitionResponse>> {
        let (server, at) = (self.server()?, params.text_document_position_params);
        let Some(page) = server.page(&at.text_document.uri).await? else {
            return Ok(None);
        };
        let running = (server.tasks).start(&server.editor, INDEXING.to_owned(), None);
        let (shared, task) = (server.clone(), running.task.clone());
        let find = move || {
            let report = shared.report(&page.analysis);
            let found = navigation::definitions(&page, &report, at.position, &task);
            (found, page)
        };
        match server.workers.run(Lane::Cursor, find).await? {
            (sources, page) if sources.is_empty() => self.in_log(&at, page).await,
            (sources, _) => Ok(Some(sources.into())),
        }
    }

    async fn goto_declaration(
        &self,
        params: GotoDeclarationParams,
    ) -> Result<Option<GotoDeclarationResponse>> {
        let at = params.text_document_position_params;
        match self.server()?.page(&at.text_document.uri).await? {
            Some(page) => self.in_log(&at, page).await,
            None => Ok(None),
        }
    }

    async fn references(&self, params: ReferenceParams) -> Result<Option<Vec<Location>>> {
        let at = params.text_document_position;
        self.answer(&at.text_document, Lane::Cursor, move |server, page| {
            let log = LogPlaces::new(&server.editor, &page.analysis);
            Some(navigation::references(page, at.position, log))
        })
        .await
    }

    async fn document_highlight(
        &self,
        params: DocumentHighlightParams,
    ) -> Result<Option<Vec<DocumentHighlight>>> {
        let at = params.text_document_position_params;
        let answer = move |_: &Server, page: &Page| ranks::highlights(page, at.position);
        self.answer(&at.text_document, Lane::Quick, answer).await
    }

    async fn folding_range(&self, params: FoldingRangeParams) -> Result<Option<Vec<FoldingRange>>> {
        self.answer(&params.text_document, Lane::Quick, |server, page| {
            Some(folds::of(page, server.editor.fold_limit))
        })
        .await
    }

    async fn document_symbol(
        &self,
        params: DocumentSymbolParams,
    ) -> Result<Option<DocumentSymbolResponse>> {
        self.answer(&params.text_document, Lane::Quick, |server, page| {
            Some(outline::of(page, server.editor.nests_symbols))
        })
        .await
    }

    async fn document_link(&self, params: DocumentLinkParams) -> Result<Option<Vec<DocumentLink>>> {
        self.answer_in_background(&params.text_document, links::all)
            .await
    }

    async fn inlay_hint(&self, params: InlayHintParams) -> Result<Option<Vec<InlayHint>>> {
        self.answer_in_background(&params.text_document, move |page, report, is_wanted| {
            hints::within(page, report, params.range, is_wanted)
        })
        .await
    }

    async fn code_lens(&self, params: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        let answer = |_: &Server, page: &Page| Some(status::lenses(page));
        self.answer(&params.text_document, Lane::Quick, answer)
            .await
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        let server = self.server()?;
        let Some(page) = server.page(&params.text_document.uri).await? else {
            return Ok(None);
        };
        let (position, context) = (params.range.start, params.context);
        let others = actions::at(&page, position, &context);
        let has_more = page.view().is_some() || !server.editor.options.folder_settings.is_empty();
        if !has_more || !actions::are_asked_for(&context) {
            return Ok(Some(others));
        }
        let running = (server.tasks).start(&server.editor, INDEXING.to_owned(), None);
        let (shared, task) = (server.clone(), running.task.clone());
        let find = move || {
            let report = shared.report(&page.analysis);
            let settings = &shared.editor.options.folder_settings;
            let mut found = folders::actions(&page, &report, position, settings);
            if page.view().is_some() {
                found.extend(actions::to_statements(&page, &report, position, &task));
            }
            [found, others].concat()
        };
        server.workers.run(Lane::Cursor, find).await.map(Some)
    }

    async fn semantic_tokens_full(
        &self,
        params: SemanticTokensParams,
    ) -> Result<Option<SemanticTokensResult>> {
        let answer = |_: &Server, page: &Page| Some(tokens::all(page).into());
        self.answer(&params.text_document, Lane::Quick, answer)
            .await
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        commands::execute(self.server()?, params).await.map(Some)
    }
}

fn capabilities(encoding: Encoding) -> ServerCapabilities {
    ServerCapabilities {
        position_encoding: Some(match encoding {
            Encoding::Utf8 => PositionEncodingKind::UTF8,
            Encoding::Utf16 => PositionEncodingKind::UTF16,
        }),
        text_document_sync: Some(TextDocumentSyncCapability::Options(
            TextDocumentSyncOptions {
                open_close: Some(true),
                change: Some(TextDocumentSyncKind::INCREMENTAL),
                save: Some(true.into()),
                ..TextDocumentSyncOptions::default()
            },
        )),
        hover_provider: Some(true.into()),
        definition_provider: Some(OneOf::Left(true)),
        declaration_provider: Some(DeclarationCapability::Simple(true)),
        references_provider: Some(OneOf::Left(true)),
        document_highlight_provider: Some(OneOf::Left(true)),
        folding_range_provider: Some(true.into()),
        document_symbol_provider: Some(OneOf::Left(true)),
        document_link_provider: Some(DocumentLinkOptions {
            resolve_provider: None,
            work_done_progress_options: WorkDoneProgressOptions::default(),
        }),
        inlay_hint_provider: Some(OneOf::Left(true)),
        code_lens_provider: Some(CodeLensOptions {
            resolve_provider: None,
        }),
        code_action_provider: Some(true.into()),
        semantic_tokens_provider: Some(
            SemanticTokensOptions {
                legend: tokens::legend(),
                full: Some(SemanticTokensFullOptions::Bool(true)),
                ..SemanticTokensOptions::default()
            }
            .into(),
        ),
        execute_command_provider: Some(ExecuteCommandOptions {
            commands: command_names::NAMES.map(|(_, name)| name.to_owned()).into(),
            work_done_progress_options: WorkDoneProgressOptions {
                work_done_progress: Some(true),
            },
        }),
        workspace: Some(WorkspaceServerCapabilities {
            workspace_folders: Some(WorkspaceFoldersServerCapabilities {
                supported: Some(true),
                change_notifications: Some(OneOf::Left(true)),
            }),
            file_operations: None,
        }),
        ..ServerCapabilities::default()
    }
}

fn workspace_folders(params: &InitializeParams) -> Vec<PathBuf> {
    match params.workspace_folders.as_deref() {
        Some(folders @ [_, ..]) => paths(folders),
        _ => params.root_uri.iter().filter_map(path).collect(),
    }
}

fn paths(folders: &[WorkspaceFolder]) -> Vec<PathBuf> {
    folders.iter().filter_map(|it| path(&it.uri)).collect()
}

fn path(uri: &Url) -> Option<PathBuf> {
    Key::of(uri).path().map(PathBuf::from)
}
