//! What a tracker says about the project itself: its id, its present name, and what it is a fork of.

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use super::{Purpose, Run};
use crate::issues::store::{Change, Collection, Store};

impl Run<'_> {
    /// Finds the collection by the project's id, which survives a rename.
    pub(super) fn identify(&mut self, store: &Store) -> Result<Collection> {
        let reply = self.get(&self.tracker.api(self.kind))?;
        // The list of issues will tell whether a 404 is meant.
        let project: Value = if reply.status == 404 {
            Value::Null
        } else {
            self.accept(reply)?.json()?
        };
        if let Some(name) = name_of(&project) {
            self.tracker.rename(name);
        }
        self.note_parent(&project)?;
        let Some(id) = project["id"].as_u64() else {
            return store.named(&self.tracker.name());
        };
        let id = format!("{} {id}", self.tracker.root());
        let collection = match store.find("project", &id)? {
            Some(collection) => collection,
            None => store.named(&self.tracker.name())?,
        };
        match collection.property("project") {
            Some(known) => ensure!(
                known == id,
                "the store holds another project of this name; run `ranklens issues remove {}` first",
                self.tracker.name()
            ),
            None => self.unsaved.push(Change::Property("project", id)),
        }
        Ok(collection)
    }

    fn note_parent(&mut self, project: &Value) -> Result<()> {
        let parent = name_of(&project["parent"]).or(name_of(&project["forked_from_project"]));
        self.parent = parent.map(|name| {
            let mut parent = self.tracker.clone();
            parent.rename(name);
            parent
        });
        let has_no_issues = project["has_issues"] == false
            || project["issues_enabled"] == false
            || project["issues_access_level"] == "disabled";
        match self.advice_to_try_parent() {
            Some(advice) if has_no_issues => bail!("it has no issues. {advice}"),
            _ => Ok(()),
        }
    }

    pub(super) fn advice_to_try_parent(&self) -> Option<String> {
        let parent = self.parent.as_ref()?.as_argument();
        let command = match self.purpose {
            Purpose::Search => format!("search --tracker {parent} LOG"),
            _ => format!("sync {parent}"),
        };
        Some(format!(
            "It is a fork; try its parent: `ranklens issues {command}`"
        ))
    }
}

fn name_of(project: &Value) -> Option<&str> {
    let name = project["full_name"].as_str();
    name.or(project["path_with_namespace"].as_str())
}
