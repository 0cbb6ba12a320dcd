//! The arguments of a command.

use lsp_types::{Position, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tower_lsp::jsonrpc::{Error, Result};

use crate::lsp::key::Key;
use crate::model::RankSet;

pub(super) struct Arguments(pub Vec<Value>);

impl Arguments {
    /// The first argument: one or more URIs or paths.
    pub(super) fn documents(&self) -> Result<Vec<Url>> {
        self.documents_at(0, "the first argument must be a log's URI or path")
    }

    pub(super) fn good_runs(&self) -> Result<Vec<Url>> {
        self.documents_at(1, "argument 2 must be a good run's URI or path")
    }

    fn documents_at(&self, index: usize, problem: &'static str) -> Result<Vec<Url>> {
        let names = match self.0.get(index) {
            Some(Value::Array(names)) => &names[..],
            other => other.map(std::slice::from_ref).unwrap_or_default(),
        };
        let uris: Option<Vec<Url>> = names.iter().map(|name| uri_of(name.as_str()?)).collect();
        let missing = || Error::invalid_params(problem);
        uris.filter(|uris| !uris.is_empty()).ok_or_else(missing)
    }

    pub(super) fn position(&self) -> Result<Option<Position>> {
        self.optional(1, "a position")
    }

    /// Which of several equally good answers, from 0.
    pub(super) fn choice(&self) -> Result<usize> {
        Ok(self.optional(2, "a number")?.unwrap_or(0))
    }

    pub(super) fn ranks(&self) -> Result<Option<RankSet>> {
        let text = match self.0.get(1) {
            Some(Value::Number(rank)) => Some(rank.to_string()),
            _ => self.optional::<String>(1, "a set of ranks")?,
        };
        let set = text.filter(|it| !it.trim().is_empty()).map(|it| it.parse());
        set.transpose().map_err(Error::invalid_params::<String>)
    }

    pub(super) fn merge(&self) -> Option<bool> {
        self.0.get(2)?.get("merge")?.as_bool()
    }

    pub(super) fn trackers(&self) -> Result<Vec<String>> {
        let trackers = (0..self.0.len()).map(|index| self.optional(index, "a tracker's name"));
        trackers.filter_map(Result::transpose).collect()
    }

    fn optional<T: DeserializeOwned>(&self, index: usize, what: &str) -> Result<Option<T>> {
        let value = self.0.get(index).cloned().unwrap_or_default();
        let wrong = |_| Error::invalid_params(format!("argument {} must be {what}", index + 1));
        serde_json::from_value(value).map_err(wrong)
    }
}

fn uri_of(name: &str) -> Option<Url> {
    match Url::parse(name) {
        // A relative path like `run:2.log` would pass for a URI.
        Ok(uri) if Key::of(&uri).path().is_some() || !std::path::Path::new(name).exists() => {
            Some(uri)
        }
        _ => Url::from_file_path(std::path::absolute(name).ok()?).ok(),
    }
}
