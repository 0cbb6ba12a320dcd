//! What the `.gitignore` and `.ignore` files in the source roots rule out.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::text::Text;
use crate::source::machine::Machine;

/// The later one overrules the earlier.
const FILE_NAMES: [&str; 2] = [".gitignore", ".ignore"];

pub(in crate::source) struct Ignored {
    pub(super) revision: u64,
    roots: Vec<PathBuf>,
    by_folder: HashMap<PathBuf, Gitignore>,
}

impl Ignored {
    pub(super) fn read(machine: &Machine, text_of: impl Fn(&Path) -> Option<Arc<Text>>) -> Self {
        let (revision, workspace) = (machine.revision(), machine.workspace());
        let mut builders = HashMap::new();
        for path in FILE_NAMES.iter().flat_map(|name| workspace.named(name)) {
            let (Some(folder), Some(text)) = (path.parent(), text_of(&path)) else {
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
            roots: machine.options.source_roots.clone(),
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
            let rule = rules.map(|(rules, path)| rules.matched_path_or_any_parents(path, false));
            match rule {
                Some(rule) if !rule.is_none() => return rule.is_ignore(),
                _ if self.roots.iter().any(|root| root == folder) => break,
                _ => {}
            }
        }
        false
    }
}
