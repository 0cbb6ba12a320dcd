//! What the `.gitignore` and `.ignore` files in the source roots rule out.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::Sources;

/// The later one overrules the earlier.
const FILE_NAMES: [&str; 2] = [".gitignore", ".ignore"];

pub(in crate::source) struct Ignored {
    pub(super) revision: u64,
    roots: Vec<PathBuf>,
    by_folder: HashMap<PathBuf, Gitignore>,
}

impl Ignored {
    pub(super) fn read(sources: &Sources) -> Self {
        let (revision, workspace) = (sources.machine.revision(), sources.machine.workspace());
        let mut builders = HashMap::new();
        for path in FILE_NAMES.iter().flat_map(|name| workspace.named(name)) {
            let (Some(folder), Ok(text)) = (path.parent(), sources.text(&path)) else {
                continue;
            };
            let builder = builders.entry(folder.to_owned());
            let builder = builder.or_insert_with(|| GitignoreBuilder::new(folder));
            for line in text.lines() {
                builder.add_line(None, &line).ok();
            }
        }
        let built = builders
            .into_iter()
            .filter_map(|(folder, it)| Some((folder, it.build().ok()?)));
        Self {
            revision,
            roots: sources.machine.options.source_roots.clone(),
            by_folder: built.collect(),
        }
    }

    /// The nearest rule decides. None from above a source root does, since the user has named that.
    pub(in crate::source) fn holds(&self, path: &Path) -> bool {
        for folder in path.ancestors().skip(1) {
            let rules = self
                .by_folder
                .get(folder)
                .zip(path.strip_prefix(folder).ok());
            let verdict = rules.map(|(rules, path)| rules.matched_path_or_any_parents(path, false));
            match verdict {
                Some(verdict) if !verdict.is_none() => return verdict.is_ignore(),
                _ if self.roots.iter().any(|root| root == folder) => break,
                _ => {}
            }
        }
        false
    }
}
