//! What outlives one log.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::format::{FormatError, Formats};
use crate::issues::{self, KnownIssues};
use crate::settings::Settings;
use crate::source::{self, Locator, PrefixMap};

/// The formats, the source locator and the known issues that one set of settings gives.
pub(crate) struct Context {
    pub settings: Settings,
    pub formats: Arc<Formats>,
    /// What was left out of a site's own formats.
    pub format_errors: Vec<FormatError>,
    pub locator: Locator,
    pub issues: KnownIssues,
    /// Where the user stands: searched for source, and left out of the paths that are shown.
    folders: Vec<PathBuf>,
}

impl Context {
    /// Reads the format files and nothing else. `progress` tells of slow source lookups.
    pub(crate) fn new(
        settings: Settings,
        progress: impl Fn(source::Progress) + Send + Sync + 'static,
    ) -> Self {
        let folders = settings.workspaces.clone();
        let roots = [&settings.source_roots[..], &folders].concat();
        Self::build(settings, folders, (roots, "the workspace"), progress)
    }

    /// For a command run in `folder`, which is searched for source unless `source_roots` names others.
    pub(crate) fn for_command(settings: Settings, folder: &Path, source_roots: &[PathBuf]) -> Self {
        let folders = vec![folder.to_owned()];
        let roots = match source_roots {
            [] => [&settings.source_roots[..], &folders].concat(),
            named => [named, &settings.source_roots].concat(),
        };
        let in_words = match (source_roots, &settings.source_roots[..]) {
            ([], []) => "the current folder",
            ([], _) => "the current folder or the source roots",
            _ => "the source roots",
        };
        Self::build(settings, folders, (roots, in_words), |_| {})
    }

    /// A path as short as the user can still follow it.
    pub(crate) fn shorten<'a>(&self, path: &'a Path) -> &'a Path {
        let mut relative = self
            .folders
            .iter()
            .filter(|folder| folder.parent().is_some());
        let relative = relative.find_map(|folder| path.strip_prefix(folder).ok());
        relative.unwrap_or(path)
    }

    fn build(
        settings: Settings,
        folders: Vec<PathBuf>,
        (source_roots, roots_in_words): (Vec<PathBuf>, &'static str),
        progress: impl Fn(source::Progress) + Send + Sync + 'static,
    ) -> Self {
        crate::threads::set_count(settings.threads);
        let (formats, format_errors) = Formats::load(&settings.format_folders());
        let home = settings.home.as_ref();
        let prefix_maps = settings.prefix_map.iter().cloned();
        let sources = source::Options {
            source_roots,
            roots_in_words,
            binary_dirs: settings.binary_dirs.clone(),
            prefix_maps: prefix_maps
                .map(|(from, to)| PrefixMap { from, to })
                .collect(),
            debug_dirs: settings.debug_dirs.clone(),
            debuginfod_servers: settings.debuginfod_servers.clone(),
            cache_dir: home.map(|home| home.cache.clone()),
        };
        let issues = KnownIssues::new(issues::Options {
            state: home.map(|home| home.data.clone()),
            workspaces: settings.workspaces.clone(),
            catalogue: settings.catalogue,
            formats: formats.clone(),
        });
        Self {
            locator: Locator::new(sources, progress),
            settings,
            formats,
            format_errors,
            issues,
            folders,
        }
    }
}
