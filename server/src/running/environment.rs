//! Reads a rank and a job's id from a process's variables. `grammars/environment.toml` names them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

/// The tests show that the file holds no error.
static NAMES: LazyLock<Names> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../grammars/environment.toml")).unwrap_or_default()
});

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Names {
    libraries: Vec<String>,
    job_ids: Vec<String>,
    node: String,
    launcher: Vec<Launcher>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Launcher {
    rank: String,
    size: Option<String>,
    #[serde(default)]
    needs: Vec<String>,
    #[serde(default)]
    launch: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Environment(BTreeMap<String, String>);

/// What one launcher's variables say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Assignment {
    pub variable: &'static str,
    pub rank: u32,
    pub size: Option<u32>,
    /// Empty where the launcher does not name its launches.
    pub launch: Vec<String>,
}

impl Environment {
    /// From entries like `NAME=value`.
    pub(crate) fn new<'a>(entries: impl Iterator<Item = &'a str>) -> Self {
        let pairs = entries.filter_map(|entry| entry.split_once('='));
        Self(pairs.map(|(name, it)| (name.into(), it.into())).collect())
    }

    /// One for each launcher whose variables it has, whether set for this process or inherited.
    pub(crate) fn assignments(&self) -> Vec<Assignment> {
        let number = |name: &String| self.0.get(name)?.parse().ok();
        let assignment = |launcher: &'static Launcher| {
            let launch = launcher.launch.iter().filter_map(|name| self.0.get(name));
            let is_whole = launcher.needs.iter().all(|name| self.0.contains_key(name));
            Some(Assignment {
                variable: &launcher.rank,
                rank: number(&launcher.rank).filter(|_| is_whole)?,
                size: launcher.size.as_ref().and_then(number),
                launch: launch.cloned().collect(),
            })
        };
        NAMES.launcher.iter().filter_map(assignment).collect()
    }

    /// The scheduler's name for the node that it runs on.
    pub(crate) fn node(&self) -> Option<&str> {
        self.0.get(&NAMES.node).map(String::as_str)
    }

    /// Each way to write the id of its job, the plainest first.
    pub(crate) fn job_ids(&self) -> impl Iterator<Item = String> {
        let fill = |part: &str| match part.split_once('}') {
            Some((name, rest)) => Some(format!("{}{rest}", self.0.get(name)?)),
            None => Some(part.to_owned()),
        };
        (NAMES.job_ids.iter()).filter_map(move |template| template.split('{').map(fill).collect())
    }

    /// PBS's `812.server` also goes by `812`.
    pub(super) fn is_of_job(&self, job: &str) -> bool {
        (self.job_ids()).any(|id| id == job || id.split('.').next() == Some(job))
    }
}

/// Whether the text of `/proc/PID/maps` has a library through which ranks talk.
pub(super) fn has_communication_library(maps: &str) -> bool {
    NAMES.libraries.iter().any(|name| maps.contains(name))
}
