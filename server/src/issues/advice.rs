//! Picks the part of a fix that is meant for the launcher, scheduler or library that a log shows.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::phrase::{Searchable, normal};

/// The heading of the advice for a log that shows none of the tools above it.
const OTHERWISE: &str = "otherwise";

static TOOLS: LazyLock<BTreeMap<String, Vec<String>>> = LazyLock::new(|| {
    toml::from_str(include_str!("../../catalogue/tools.toml"))
        .expect("the built-in tools are valid")
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Advice {
    /// A heading for which [`is_tool`] holds.
    pub tool: String,
    pub text: String,
}

pub(super) fn is_tool(heading: &str) -> bool {
    heading.eq_ignore_ascii_case(OTHERWISE) || signs_of(heading).is_some()
}

/// The first advice whose tool shows in `clues`.
pub(super) fn fitting<'a>(advice: &'a [Advice], clues: &Searchable) -> Option<&'a str> {
    let shows = |signs: &[String]| signs.iter().any(|sign| clues.find(&normal(sign)).is_some());
    let fitting = advice
        .iter()
        .find(|it| signs_of(&it.tool).is_none_or(shows));
    fitting.map(|it| it.text.as_str())
}

fn signs_of(tool: &str) -> Option<&'static [String]> {
    let mut tools = TOOLS.iter();
    let (_, signs) = tools.find(|(name, _)| name.eq_ignore_ascii_case(tool))?;
    Some(signs)
}
