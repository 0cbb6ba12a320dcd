//! The options that say where to look for source and known issues.

use std::path::PathBuf;

use clap::ValueHint;

use super::{Surroundings, terminal};
use crate::report::Context;

#[derive(clap::Args)]
pub(super) struct Lookup {
    /// Look for source here, and not in the current folder; repeatable
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    source_root: Vec<PathBuf>,
    /// Look for the job's programs and libraries here first; repeatable
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    binary_dir: Vec<PathBuf>,
    /// Look for separate debug files here; repeatable
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    debug_dir: Vec<PathBuf>,
    /// Leave out the built-in known issues
    #[arg(long)]
    no_catalogue: bool,
}

impl Lookup {
    pub(super) fn context(&self) -> anyhow::Result<Context> {
        let mut here = Surroundings::here()?;
        let folders = |flag: &str, named: &[PathBuf]| {
            let checked = named.iter().map(|folder| {
                if !folder.is_dir() {
                    terminal::complain(&format!("{flag} {}: no such folder", folder.display()));
                }
                here.folder.join(folder).components().collect()
            });
            checked.collect::<Vec<PathBuf>>()
        };
        let source_roots = folders("--source-root", &self.source_root);
        here.settings
            .binary_dirs
            .splice(..0, folders("--binary-dir", &self.binary_dir));
        here.settings
            .debug_dirs
            .splice(..0, folders("--debug-dir", &self.debug_dir));
        here.settings.catalogue &= !self.no_catalogue;
        Ok(here.context(&source_roots))
    }
}
