//! `ranklens doctor`: what was found, and what is missing.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use super::terminal::{Colour, Output};
use super::{Surroundings, TROUBLE};
use crate::report::Context;
use crate::source::without_password;
use crate::text::counted;
use crate::view::{Style, printable};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Grade {
    Ok,
    /// Something optional is missing.
    Note,
    Error,
}

#[derive(Default)]
struct Findings(Vec<(Grade, String)>);

pub(super) fn run() -> anyhow::Result<ExitCode> {
    let here = Surroundings::here()?;
    let context = Context::for_command(here.settings, &here.folder, &[]);
    let mut findings = Findings::default();
    findings.program();
    findings.settings(&context);
    findings.errors(&here.problems);
    findings.formats(&context);
    findings.sources(&context);
    findings.issues(&context);
    findings.temporary_folder();

    Output::with(Colour::default(), |output| {
        findings.0.iter().try_for_each(|(grade, text)| {
            match grade {
                Grade::Ok => output.styled(Style::Quiet, "ok    ")?,
                Grade::Note => output.styled(Style::Caution, "note  ")?,
                Grade::Error => output.styled(Style::Cause, "error ")?,
            }
            writeln!(output.bytes, "{}", printable(text))
        })
    })?;
    let is_sound = findings.0.iter().all(|&(grade, _)| grade != Grade::Error);
    Ok(if is_sound {
        ExitCode::SUCCESS
    } else {
        TROUBLE.into()
    })
}

impl Findings {
    fn add(&mut self, grade: Grade, text: impl Into<String>) {
        self.0.push((grade, text.into()));
    }

    fn errors(&mut self, errors: &[impl ToString]) {
        self.0
            .extend(errors.iter().map(|error| (Grade::Error, error.to_string())));
    }

    fn program(&mut self) {
        let path = std::env::current_exe().map(|path| format!(" at {}", path.display()));
        let version = env!("CARGO_PKG_VERSION");
        self.add(
            Grade::Ok,
            format!("ranklens {version}{}", path.unwrap_or_default()),
        );
    }

    fn settings(&mut self, context: &Context) {
        if context.settings.home.is_none() {
            let text = "no home folder, so no settings or store of your own: set RANKLENS_HOME";
            self.add(Grade::Error, text);
        }
        for workspace in &context.settings.workspaces {
            self.add(Grade::Ok, format!("workspace: {}", workspace.display()));
        }
        for file in context.settings.files() {
            let state = if file.exists() {
                ""
            } else {
                " (none; optional)"
            };
            self.add(Grade::Ok, format!("settings: {}{state}", file.display()));
        }
    }

    fn formats(&mut self, context: &Context) {
        for folder in context.settings.format_folders() {
            let entries = folder.read_dir().into_iter().flatten().flatten();
            let files =
                entries.filter(|entry| entry.path().extension().is_some_and(|it| it == "toml"));
            let state = match files.count() {
                0 => "none; optional".to_owned(),
                count => counted(count as u64, "file"),
            };
            self.add(
                Grade::Ok,
                format!("site formats: {} ({state})", folder.display()),
            );
        }
        self.errors(&context.format_errors);
    }

    fn sources(&mut self, context: &Context) {
        let settings = &context.settings;
        let lists = [
            ("source-roots", &settings.source_roots),
            ("binary-dirs", &settings.binary_dirs),
            ("debug-dirs", &settings.debug_dirs),
        ];
        for (key, folders) in lists {
            folders
                .iter()
                .for_each(|folder| self.folder(&format!("{key}:"), folder));
        }
        for (prefix, folder) in &settings.prefix_map {
            self.folder(&format!("prefix-map: {prefix} is"), folder);
        }
        let servers = match &settings.debuginfod_servers[..] {
            [] => "off".to_owned(),
            servers => {
                let shown: Vec<_> = servers.iter().map(|it| without_password(it)).collect();
                shown.join(", ")
            }
        };
        self.add(Grade::Ok, format!("debuginfod: {servers}"));
    }

    fn folder(&mut self, label: &str, folder: &Path) {
        let name = folder.display();
        match folder.read_dir() {
            Ok(_) => self.add(Grade::Ok, format!("{label} {name}")),
            Err(error) => self.add(
                Grade::Error,
                format!("{label} {name}, which cannot be read: {error}"),
            ),
        }
    }

    fn issues(&mut self, context: &Context) {
        let status = context.issues.status();
        let built_in = match context.settings.catalogue {
            true => format!("{} built in", status.catalogue),
            false => "the catalogue is off".to_owned(),
        };
        let notes = counted(status.notes as u64, "note");
        self.add(
            Grade::Ok,
            format!("known issues: {built_in}, {notes} in the workspace"),
        );
        if let Some(folder) = &status.folder {
            self.add(Grade::Ok, format!("store: {}", folder.display()));
        }
        for collection in &status.collections {
            let issues = counted(collection.issues, "issue");
            let (name, updated) = (&collection.name, &collection.updated);
            self.add(
                Grade::Ok,
                format!("known issues: {name}, {issues}, as of {updated}"),
            );
        }
        if status.collections.is_empty() && status.problems.is_empty() {
            self.add(
                Grade::Note,
                "no tracker is synced: `ranklens issues sync` adds your project's, and `ranklens issues search LOG` asks about one failure",
            );
        }
        self.errors(&status.problems);
    }

    fn temporary_folder(&mut self) {
        let folder = std::env::temp_dir();
        let name = folder.display();
        match tempfile::tempfile() {
            Ok(_) => self.add(Grade::Ok, format!("views are written under {name}")),
            Err(error) => self.add(
                Grade::Error,
                format!("views cannot be written under {name}: {error}; set TMPDIR"),
            ),
        }
    }
}
