//! One way in which a run differs from good ones.

use crate::model::RankSet;
use crate::text::{LineNumber, Place};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    New,
    Missing,
    Changed,
}

pub(crate) struct Difference {
    pub change: Change,
    /// The line, which for a missing one is the good run's.
    pub text: String,
    pub ranks: RankSet,
    pub place: Option<Place>,
    pub good: Option<GoodLine>,
    /// What changed: each value as it is now, and as it was.
    pub values: Vec<(String, String)>,
    /// How often a new message was printed.
    pub times: u64,
    /// How many other lines, new or missing as well, it stands for.
    pub further_lines: usize,
}

pub(crate) struct GoodLine {
    pub path: String,
    pub line: LineNumber,
    pub text: String,
}

impl Change {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Missing => "missing",
            Self::Changed => "changed",
        }
    }
}

impl Difference {
    pub(super) fn new(change: Change, text: &str) -> Self {
        Self {
            change,
            text: text.trim().to_owned(),
            ranks: RankSet::default(),
            place: None,
            good: None,
            values: Vec::new(),
            times: 1,
            further_lines: 0,
        }
    }

    /// Like `was 0.005`, or `4 was 2, 8 was 16` where a line has several changes. Empty for no change.
    pub(crate) fn was(&self) -> String {
        let pair = |(now, was): &(String, String)| match (now.as_str(), was.as_str()) {
            (now, "") => format!("was without {now}"),
            ("", was) => format!("was with {was}"),
            (now, was) if self.values.len() == 1 && self.text.ends_with(now) => {
                format!("was {was}")
            }
            (now, was) => format!("{now} was {was}"),
        };
        self.values.iter().map(pair).collect::<Vec<_>>().join(", ")
    }
}
