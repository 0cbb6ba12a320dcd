//! The server's state, and what follows when a document changes.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use lsp_types::notification::PublishDiagnostics;
use lsp_types::{DidChangeTextDocumentParams, PublishDiagnosticsParams, TextDocumentItem, Url};
use rustc_hash::FxHashMap;
use tokio::sync::Notify;
use tower_lsp::jsonrpc::{ErrorCode, Result};

use super::buffer::Buffer;
use super::documents::Documents;
use super::editor::Editor;
use super::features::status::{self, Status, StatusNotification};
use super::features::{diagnostics, folds};
use super::key::{Key, LogName};
use super::logs::{Analysis, DiskLog, Revision, Urgency};
use super::page::Page;
use super::progress::{Task, Tasks};
use super::views::{Views, is_view};
use super::workers::{Lane, Workers, failed};
use super::workspace::Workspace;
use crate::report::Report;
use crate::threads::locked;

/// How many distinct failures have their sources and issues looked up before anybody asks.
const PREFETCHED_GROUPS: usize = 8;
/// How long a version must last for that to be worth it.
const QUIET: Duration = Duration::from_millis(100);
/// How long a log from disk stays in memory after the last command or view that needed it.
const DISK_LOG_LIFE: Duration = Duration::from_secs(60);

type SharedDiskLog = Arc<tokio::sync::Mutex<DiskLog>>;

pub(super) struct Server {
    pub editor: Arc<Editor>,
    pub client_process: Option<u32>,
    pub tasks: Arc<Tasks>,
    pub workers: Workers,
    pub workspace: Arc<Workspace>,
    pub documents: Mutex<Documents>,
    pub views: Views,
    /// Makes the watch look for changes now.
    pub wake: Notify,
    disk_logs: Mutex<FxHashMap<Vec<PathBuf>, (Instant, SharedDiskLog)>>,
}

impl Server {
    pub(super) fn new(editor: Editor, folders: Vec<PathBuf>, client_process: Option<u32>) -> Self {
        let (editor, tasks) = (Arc::new(editor), Arc::<Tasks>::default());
        Self {
            workspace: Arc::new(Workspace::new(editor.clone(), tasks.clone(), folders)),
            editor,
            client_process,
            tasks,
            workers: Workers::default(),
            documents: Mutex::default(),
            views: Views::default(),
            wake: Notify::new(),
            disk_logs: Mutex::default(),
        }
    }

    pub(super) fn open(self: &Arc<Self>, document: TextDocumentItem) {
        let (key, encoding) = (Key::of(&document.uri), self.editor.encoding);
        if self.views.holds(&key) {
            return self
                .views
                .opened(&key, Buffer::new(&document.text, encoding));
        }
        // The view of a server that has exited is no log.
        if key.path().is_some_and(is_view) {
            return;
        }
        key.path().inspect(|path| self.workspace.note_log(path));
        let mut buffer = Buffer::new(&document.text, encoding);
        if self.editor.options.carriage_return_ends_line {
            buffer = buffer.with_returns_as_line_ends();
        }
        let revision = locked(&self.documents).open(document.uri, document.version, buffer);
        self.publish(revision);
    }

    pub(super) fn saved(self: &Arc<Self>, uri: Url) {
        let mut documents = locked(&self.documents);
        if let Some(old) = documents.get(&Key::of(&uri)) {
            self.publish(documents.open(uri, old.version, old.buffer.clone()));
        }
    }

    pub(super) fn change(self: &Arc<Self>, edit: &DidChangeTextDocumentParams) {
        let key = Key::of(&edit.text_document.uri);
        self.views.edited(&key, &edit.content_changes);
        let revision = locked(&self.documents).change(edit);
        revision.inspect(|revision| self.publish(revision.clone()));
    }

    pub(super) fn close(&self, uri: &Url) {
        let key = Key::of(uri);
        self.views.closed(&key);
        if let Some(revision) = locked(&self.documents).close(key) {
            let none = PublishDiagnosticsParams::new(revision.uri.clone(), Vec::new(), None);
            self.editor.notify::<PublishDiagnostics>(none);
        }
    }

    /// The document as it is when this is first polled, which is before any later edit.
    pub(super) async fn page(self: &Arc<Self>, uri: &Url) -> Result<Option<Page>> {
        let key = Key::of(uri);
        let revision = locked(&self.documents).get(&key);
        let Some(revision) = revision else {
            return Ok(self.views.page(&key, uri));
        };
        Ok(Some(Page::of_log(
            &revision,
            revision.analysis(&self.workers, &self.workspace).await?,
        )))
    }

    /// The job that these documents make up. A view stands for its log.
    pub(super) fn log_named(&self, uris: &[Url]) -> LogName {
        let log_of = |key| self.views.log_of(&key).unwrap_or_else(|| vec![key]);
        uris.iter().map(Key::of).flat_map(log_of).collect()
    }

    /// The editor's text of a log that is open and not behind its file, and otherwise what is on disk.
    pub(super) async fn analysis(
        self: &Arc<Self>,
        log: &LogName,
        urgency: Urgency,
        task: &Arc<Task>,
    ) -> Result<Arc<Analysis>> {
        let open = || match &log[..] {
            [key] => locked(&self.documents).get(key),
            _ => None,
        };
        while let Some(revision) = open() {
            if self.is_behind(&revision).await? {
                break;
            }
            match revision.analysis(&self.workers, &self.workspace).await {
                // The caller wants the log, and any later version will do.
                Err(error) if error.code == ErrorCode::ContentModified => {}
                outcome => return outcome,
            }
        }
        self.read_from_disk(log, urgency, task).await
    }

    async fn read_from_disk(
        self: &Arc<Self>,
        log: &[Key],
        urgency: Urgency,
        task: &Arc<Task>,
    ) -> Result<Arc<Analysis>> {
        let on_disk = |key: &Key| {
            let path = key.path().map(PathBuf::from);
            path.ok_or_else(|| failed(format!("{key} is neither open nor a file")))
        };
        let paths = log.iter().map(on_disk).collect::<Result<Vec<_>>>()?;
        paths.iter().for_each(|path| self.workspace.note_log(path));
        let mut disk_log = self.disk_log(&paths).lock_owned().await;
        let (server, task) = (self.clone(), task.clone());
        let read = move || disk_log.read(&paths, server.workspace.context(), urgency, &task);
        self.workers.run(Lane::Long, read).await?.map_err(failed)
    }

    async fn is_behind(&self, revision: &Arc<Revision>) -> Result<bool> {
        let Key::File(path) = Key::of(&revision.uri) else {
            return Ok(false);
        };
        let revision = revision.clone();
        let compare = move || revision.lag.is_behind(&revision.buffer, &path);
        self.workers.run(Lane::Comparing, compare).await
    }

    /// Reads an open log's file if the editor is behind it. Whether that is news.
    pub(super) async fn compare_with_disk(self: &Arc<Self>, revision: &Arc<Revision>) -> bool {
        let (log, task) = ([Key::of(&revision.uri)], Arc::new(Task::unseen()));
        let new = match self.is_behind(revision).await {
            Ok(true) => self.read_from_disk(&log, Urgency::Soon, &task).await.ok(),
            _ => None,
        };
        if !revision.is_current() {
            return false;
        }
        let old = revision.lag.set_on_disk(new.clone());
        let failure = |it: &Option<Arc<Analysis>>| it.as_deref().map(status::leading_failure);
        if failure(&old) != failure(&new) {
            self.editor.refresh();
        }
        old.as_ref().map(Arc::as_ptr) != new.as_ref().map(Arc::as_ptr)
    }

    /// Blocks. It sees a note, a sync or a binary that arrived just now.
    pub(super) fn report(&self, analysis: &Analysis) -> Arc<Report> {
        analysis.report(self.workspace.knowledge())
    }

    /// Whether there were any.
    pub(super) fn forget_unused_disk_logs(&self) -> bool {
        let mut logs = locked(&self.disk_logs);
        let before = logs.len();
        logs.retain(|_, (used, log)| used.elapsed() < DISK_LOG_LIFE || Arc::strong_count(log) > 1);
        logs.len() < before
    }

    /// Reads a version, unless another overtakes it, and sends its diagnostics and status.
    pub(super) fn publish(self: &Arc<Self>, revision: Arc<Revision>) {
        let server = self.clone();
        tokio::spawn(async move {
            if let Err(error) = server.try_publish(revision).await {
                tracing::debug!("no diagnostics: {error}");
            }
        });
    }

    async fn try_publish(self: Arc<Self>, revision: Arc<Revision>) -> Result<()> {
        if !revision.is_current() {
            return Ok(());
        }
        let analysis = revision.analysis(&self.workers, &self.workspace).await?;
        // This version may be the one with which the editor has caught up.
        if revision.lag.on_disk().is_some() {
            self.compare_with_disk(&revision).await;
        }
        let page = Page::of_log(&revision, analysis.clone());
        let describe = move || (diagnostics::of(&page), Status::of_log(&page));
        let (diagnostics, status) = self.workers.run(Lane::Quick, describe).await?;
        // Edits are applied on this thread, so none can come between the check and the message.
        if !revision.is_current() {
            return Ok(());
        }
        let (uri, version) = (revision.uri.clone(), Some(revision.version));
        let diagnostics = PublishDiagnosticsParams::new(uri, diagnostics, version);
        self.editor.notify::<PublishDiagnostics>(diagnostics);
        self.editor.announce::<StatusNotification>(status);
        self.wake.notify_one();

        tokio::time::sleep(QUIET).await;
        let server = self.clone();
        let prefetch = move || {
            let groups = 0..analysis.job.groups.len().min(PREFETCHED_GROUPS);
            for group in groups.take_while(|_| revision.is_current()) {
                let report = server.report(&analysis);
                report.crash_site(group);
                report.issues(group);
            }
            if revision.is_current() {
                folds::of_log(&analysis, server.editor.fold_limit);
            }
        };
        self.workers.run(Lane::Background, prefetch).await
    }

    fn disk_log(&self, paths: &[PathBuf]) -> SharedDiskLog {
        let mut logs = locked(&self.disk_logs);
        let new = || (Instant::now(), Arc::default());
        let (used, log) = logs.entry(paths.to_vec()).or_insert_with(new);
        *used = Instant::now();
        log.clone()
    }
}
