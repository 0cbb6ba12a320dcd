//! Finds a workspace's tracker in its git configuration, without running git.

use std::path::{Path, PathBuf};

use super::Tracker;
use super::config::read;
use crate::settings::holds;

/// That of the remote `upstream`, since a fork has no issues; else of `origin`, else of any.
pub(in crate::issues) fn tracker_of_workspace(workspace: &Path) -> Option<Tracker> {
    let workspace = std::path::absolute(workspace).ok()?;
    let git = workspace
        .ancestors()
        .filter(|root| holds(root, ".git"))
        .find_map(git_folder)?;
    let mut remotes = remotes(&read(&git.join("config"))?);
    remotes.sort_by_key(|(name, _)| (name != "upstream", name != "origin"));
    // Without a colon it is a folder, although `a/b` would pass for a project on GitHub.
    let addresses = remotes.iter().filter(|(_, url)| url.contains(':'));
    addresses
        .into_iter()
        .find_map(|(_, url)| Tracker::parse(url).ok())
}

/// In a worktree or a submodule, `.git` is a file that points at the folder.
fn git_folder(root: &Path) -> Option<PathBuf> {
    let git = root.join(".git");
    if git.is_dir() {
        return Some(git);
    }
    let own = root.join(read(&git)?.strip_prefix("gitdir:")?.trim());
    Some(read(&own.join("commondir")).map_or(own.clone(), |common| own.join(common.trim())))
}

fn remotes(config: &str) -> Vec<(String, String)> {
    let mut remote = None;
    let mut remotes = Vec::new();
    for line in config.lines().map(str::trim) {
        if line.starts_with('[') {
            remote = line
                .strip_prefix("[remote \"")
                .and_then(|rest| rest.split('"').next());
        } else if let (Some(name), Some((key, url))) = (remote, line.split_once('='))
            && key.trim().eq_ignore_ascii_case("url")
        {
            remotes.push((name.to_owned(), url.trim().trim_matches('"').to_owned()));
        }
    }
    remotes
}
