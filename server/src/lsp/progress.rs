//! Progress and cancellation of long work.

use std::io::{self, Read};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use lsp_types::notification::Progress;
use lsp_types::request::WorkDoneProgressCreate;
use lsp_types::{
    ProgressParams, ProgressParamsValue, ProgressToken, WorkDoneProgress, WorkDoneProgressBegin,
    WorkDoneProgressCreateParams, WorkDoneProgressEnd, WorkDoneProgressReport,
};

use super::editor::Editor;
use crate::threads::locked;

/// Quicker work is never shown, and slower work reports this often.
const INTERVAL: Duration = Duration::from_millis(200);

/// The work that is under way.
#[derive(Default)]
pub(super) struct Tasks {
    started: AtomicU64,
    running: Mutex<Vec<Weak<Task>>>,
}

/// What a worker sees of its task.
pub(super) struct Task {
    token: ProgressToken,
    cancellable: bool,
    cancelled: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    shown: bool,
    message: Option<String>,
    done: u64,
    total: u64,
}

/// Dropping it ends the task, as happens when its request is cancelled.
pub(super) struct Running {
    pub task: Arc<Task>,
    editor: Arc<Editor>,
}

impl Tasks {
    /// Starts a task that the user can cancel, under the request's token if it has one.
    pub(super) fn start(
        &self,
        editor: &Arc<Editor>,
        title: String,
        token: Option<ProgressToken>,
    ) -> Running {
        let granted = token.is_some();
        let running = self.register(editor, token, true);
        if granted {
            running.task.begin(editor, title.clone());
        }
        tokio::spawn(display(editor.clone(), running.task.clone(), title));
        running
    }

    /// Shows work that goes on whatever the user does.
    pub(super) fn show(&self, editor: &Arc<Editor>, title: String) -> Running {
        let running = self.register(editor, None, false);
        tokio::spawn(display(editor.clone(), running.task.clone(), title));
        running
    }

    pub(super) fn cancel(&self, token: &ProgressToken) {
        let running = locked(&self.running);
        let tasks = running.iter().filter_map(Weak::upgrade);
        for task in tasks.filter(|task| task.token == *token) {
            task.cancelled.store(true, Relaxed);
        }
    }

    fn register(
        &self,
        editor: &Arc<Editor>,
        token: Option<ProgressToken>,
        cancellable: bool,
    ) -> Running {
        let number = self.started.fetch_add(1, Relaxed);
        let token = token.unwrap_or_else(|| ProgressToken::String(format!("ranklens/{number}")));
        let task = Arc::new(Task::new(token, cancellable));
        let mut running = locked(&self.running);
        running.retain(|task| task.strong_count() > 0);
        running.push(Arc::downgrade(&task));
        Running {
            task,
            editor: editor.clone(),
        }
    }
}

impl Task {
    /// For work that nobody is shown and nobody cancels.
    pub(super) fn unseen() -> Self {
        Self::new(ProgressToken::String(String::new()), false)
    }

    fn new(token: ProgressToken, cancellable: bool) -> Self {
        Self {
            token,
            cancellable,
            cancelled: AtomicBool::new(false),
            state: Mutex::default(),
        }
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    /// Starts a step of `total` units; 0 where that is not known.
    pub(super) fn step(&self, message: &str, total: u64) {
        let mut state = locked(&self.state);
        state.message = Some(message.to_owned());
        (state.done, state.total) = (0, total);
    }

    pub(super) fn advance(&self, units: u64) {
        locked(&self.state).done += units;
    }

    /// Counts the bytes read as progress, and fails once the task is cancelled.
    pub(super) fn meter<R: Read>(self: &Arc<Self>, source: R) -> Metered<R> {
        Metered {
            source,
            task: self.clone(),
        }
    }

    fn begin(&self, editor: &Editor, title: String) {
        let mut state = locked(&self.state);
        if self.is_cancelled() {
            return;
        }
        state.shown = true;
        let begin = WorkDoneProgressBegin {
            title,
            cancellable: Some(self.cancellable),
            message: state.message.clone(),
            percentage: self.cancellable.then_some(0),
        };
        self.send(editor, WorkDoneProgress::Begin(begin));
    }

    fn report(&self, editor: &Editor) {
        let state = locked(&self.state);
        let Some(message) = state.message.clone().filter(|_| state.shown) else {
            return;
        };
        let percentage = (state.done * 100).checked_div(state.total);
        let report = WorkDoneProgressReport {
            cancellable: Some(self.cancellable),
            message: Some(message),
            percentage: percentage.map(|percentage| percentage.min(100) as u32),
        };
        self.send(editor, WorkDoneProgress::Report(report));
    }

    fn send(&self, editor: &Editor, progress: WorkDoneProgress) {
        editor.notify::<Progress>(ProgressParams {
            token: self.token.clone(),
            value: ProgressParamsValue::WorkDone(progress),
        });
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let mut state = locked(&self.task.state);
        self.task.cancelled.store(true, Relaxed);
        if std::mem::take(&mut state.shown) {
            let end = WorkDoneProgress::End(WorkDoneProgressEnd::default());
            self.task.send(&self.editor, end);
        }
    }
}

async fn display(editor: Arc<Editor>, task: Arc<Task>, title: String) {
    tokio::time::sleep(INTERVAL).await;
    if !locked(&task.state).shown {
        if task.is_cancelled() || !editor.shows_progress {
            return;
        }
        let token = task.token.clone();
        let create = WorkDoneProgressCreateParams { token };
        let created = editor.client.send_request::<WorkDoneProgressCreate>(create);
        if created.await.is_err() {
            return;
        }
        task.begin(&editor, title);
    }
    while !task.is_cancelled() {
        task.report(&editor);
        tokio::time::sleep(INTERVAL).await;
    }
}

pub(super) struct Metered<R> {
    source: R,
    task: Arc<Task>,
}

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.task.is_cancelled() {
            return Err(io::Error::other("cancelled"));
        }
        let count = self.source.read(into)?;
        self.task.advance(count as u64);
        Ok(count)
    }
}
