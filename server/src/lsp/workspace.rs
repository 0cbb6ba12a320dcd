//! The settings, formats, sources and known issues in force, kept in step with their files.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use lsp_types::MessageType;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::editor::Editor;
use super::progress::{Running, Tasks};
use super::stamp::FileStamp;
use crate::report::Context;
use crate::settings::{Home, Settings, Trust, workspace_of};
use crate::source::Progress;
use crate::threads::locked;

pub(super) struct Workspace {
    editor: Arc<Editor>,
    tasks: Arc<Tasks>,
    inputs: Mutex<Inputs>,
    loaded: Mutex<Option<Loaded>>,
    /// What the user has been told, and need not hear again while it lasts.
    told: Mutex<FxHashSet<String>>,
}

#[derive(Clone, Default, PartialEq)]
struct Inputs {
    folders: Vec<PathBuf>,
    /// The folders of the logs, which stand in where the client names none.
    log_folders: Vec<PathBuf>,
    editor_settings: Value,
}

struct Loaded {
    inputs: Inputs,
    settings_files: Vec<FileStamp>,
    format_files: Vec<FileStamp>,
    problems: Vec<String>,
    context: Arc<Context>,
}

/// A context at one moment. Answers about sources and issues hold while it stays equal.
#[derive(Clone)]
pub(super) struct Knowledge {
    pub context: Arc<Context>,
    issues: u64,
    sources: u64,
}

impl PartialEq for Knowledge {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.context, &other.context)
            && (self.issues, self.sources) == (other.issues, other.sources)
    }
}

impl Workspace {
    pub(super) fn new(editor: Arc<Editor>, tasks: Arc<Tasks>, folders: Vec<PathBuf>) -> Self {
        let inputs = Inputs {
            folders,
            log_folders: Vec::new(),
            editor_settings: editor.options.settings.clone(),
        };
        Self {
            editor,
            tasks,
            inputs: Mutex::new(inputs),
            loaded: Mutex::default(),
            told: Mutex::default(),
        }
    }

    pub(super) fn show_progress(&self, title: String) -> Running {
        self.tasks.show(&self.editor, title)
    }

    pub(super) fn set_editor_settings(&self, settings: Value) {
        locked(&self.inputs).editor_settings = settings;
    }

    pub(super) fn change_folders(&self, added: Vec<PathBuf>, removed: &[PathBuf]) {
        let folders = &mut locked(&self.inputs).folders;
        folders.retain(|folder| !removed.contains(folder) && !added.contains(folder));
        folders.extend(added);
    }

    pub(super) fn note_log(&self, log: &Path) {
        let mut inputs = locked(&self.inputs);
        let is_new = |folder: &&Path| !inputs.log_folders.iter().any(|known| known == folder);
        if let Some(folder) = log.parent().filter(is_new) {
            inputs.log_folders.push(folder.to_owned());
        }
    }

    /// Blocks while it checks the files of settings and formats, and loads those that changed.
    pub(super) fn context(&self) -> Arc<Context> {
        let mut loaded = locked(&self.loaded);
        let inputs = locked(&self.inputs).clone();
        let current = match loaded.take() {
            Some(old) if old.inputs == inputs && old.is_fresh() => old,
            old => self.load(inputs, old),
        };
        loaded.insert(current).context.clone()
    }

    /// Blocks while it also checks notes, the store, sources and binaries.
    pub(super) fn knowledge(&self) -> Knowledge {
        let context = self.context();
        Knowledge {
            issues: context.issues.refresh(),
            sources: context.locator.revision(),
            context,
        }
    }

    /// Tells the user, once, of each setting, format and note that had to be left out.
    pub(super) fn report_problems(&self) {
        const MOST_MESSAGES: usize = 5;
        let loaded = locked(&self.loaded);
        let Some((mut problems, context)) = loaded
            .as_ref()
            .map(|it| (it.problems.clone(), it.context.clone()))
        else {
            return;
        };
        drop(loaded);
        problems.extend(context.format_errors.iter().map(ToString::to_string));
        problems.extend(context.issues.problems());
        let mut told = locked(&self.told);
        let new = problems.iter().filter(|problem| !told.contains(*problem));
        for (index, problem) in new.enumerate().take(MOST_MESSAGES + 1) {
            let message = match index {
                MOST_MESSAGES => "there are more problems, which `ranklens doctor` lists",
                _ => problem,
            };
            let message = format!("ranklens: {message}");
            self.editor.say(MessageType::WARNING, &message);
        }
        *told = problems.into_iter().collect();
    }

    fn load(&self, inputs: Inputs, old: Option<Loaded>) -> Loaded {
        let trust = match self.editor.options.trusted {
            true => Trust::Trusted,
            false => Trust::Untrusted,
        };
        let (home, workspaces) = (Home::find(), inputs.workspaces());
        // Stamped before they are read, so that a change in between is noticed next time.
        let places = Settings {
            home: home.clone(),
            workspaces: workspaces.clone(),
            ..Settings::default()
        };
        let (settings_files, format_files) = stamps(&places);
        let (settings, problems) =
            Settings::load(home, &workspaces, &inputs.editor_settings, trust);
        // Keeping the context keeps the debug information that it has read.
        let context = match old {
            Some(old) if old.context.settings == settings && old.format_files == format_files => {
                old.context
            }
            _ => Arc::new(Context::new(settings, self.source_progress())),
        };
        Loaded {
            inputs,
            settings_files,
            format_files,
            problems: problems.iter().map(ToString::to_string).collect(),
            context,
        }
    }

    fn source_progress(&self) -> impl Fn(Progress) + Send + Sync + 'static {
        let (editor, tasks) = (self.editor.clone(), self.tasks.clone());
        let runtime = tokio::runtime::Handle::current();
        let running = Mutex::new(FxHashMap::default());
        move |progress| {
            // The locator calls from threads of its own.
            let _runtime = runtime.enter();
            drop(match progress {
                Progress::Started { task, title } => {
                    locked(&running).insert(task, tasks.show(&editor, title))
                }
                Progress::Finished { task } => locked(&running).remove(&task),
            });
        }
    }
}

impl Inputs {
    fn workspaces(&self) -> Vec<PathBuf> {
        if !self.folders.is_empty() {
            return self.folders.clone();
        }
        let mut seen = FxHashSet::default();
        let roots = self.log_folders.iter().map(|folder| workspace_of(folder));
        let roots = roots.filter(|root| root.parent().is_some() && seen.insert(*root));
        roots.map(Path::to_owned).collect()
    }
}

impl Loaded {
    fn is_fresh(&self) -> bool {
        let (settings_files, format_files) = stamps(&self.context.settings);
        settings_files == self.settings_files && format_files == self.format_files
    }
}

/// Of the files of settings, and of those of formats.
fn stamps(settings: &Settings) -> (Vec<FileStamp>, Vec<FileStamp>) {
    let folders = settings.format_folders();
    let entries = folders.iter().flat_map(std::fs::read_dir).flatten();
    let mut formats: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    formats.sort();
    let stamp = |files: Vec<PathBuf>| files.into_iter().flat_map(FileStamp::of).collect();
    (stamp(settings.files()), stamp(formats))
}
