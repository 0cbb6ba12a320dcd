//! Every new and changed line of a log, for an editor to mark.

use std::collections::BTreeMap;

use super::profile::{LONGEST_LINE, place_of};
use super::torn::Tears;
use super::{Change, Comparison, Profile, Run};
use crate::model::{Job, WriterId};
use crate::text::Place;
use crate::writer::{LogicalLine, Sink};

const MOST_MARKS: usize = 5_000;
/// Once so many are taken, the rest is left to messages that have no mark yet.
const MOST_REPEATED_MARKS: usize = 4_000;

pub(crate) struct MarkedLog {
    pub comparison: Comparison,
    pub marks: BTreeMap<Place, Mark>,
    /// The new lines that are past the limit on marks.
    pub unmarked: u64,
}

pub(crate) struct Mark {
    pub change: Change,
    pub text: String,
    pub writer: Option<WriterId>,
    /// Like `was 0.005`.
    pub was: String,
}

impl MarkedLog {
    /// `read` hands the job's lines to a sink.
    pub(crate) fn of(
        job: &Job,
        good: &[Run],
        read: impl FnOnce(&mut dyn Sink) -> std::io::Result<()>,
    ) -> std::io::Result<Self> {
        let (mut profile, mut marks, mut unmarked) = (Profile::default(), BTreeMap::new(), 0);
        read(&mut |line: LogicalLine<'_>| {
            let hash = profile.add(line);
            if good.iter().any(|run| run.profile.has(hash)) || line.text.trim_ascii().is_empty() {
                return;
            }
            let is_first = || profile.get(hash).is_some_and(|it| it.count == 1);
            if marks.len() >= MOST_MARKS || (marks.len() >= MOST_REPEATED_MARKS && !is_first()) {
                unmarked += 1;
                return;
            }
            let text = &line.text[..line.text.len().min(LONGEST_LINE)];
            let mark = Mark {
                change: Change::New,
                text: String::from_utf8_lossy(text).into_owned(),
                writer: Some(line.writer),
                was: String::new(),
            };
            marks.insert(place_of(line), (hash, mark));
        })?;
        let tears = Tears::of(&profile, job);
        let is_torn = |hash: u64| profile.get(hash).is_some_and(|it| tears.explain(it));
        let mut marks: BTreeMap<Place, Mark> = (marks.into_iter())
            .filter_map(|(place, (hash, mark))| (!is_torn(hash)).then_some((place, mark)))
            .collect();
        let comparison = Comparison::of(job, &profile, good);
        for difference in comparison.all.iter().take(MOST_MARKS) {
            let Some(place) = difference.place else {
                continue;
            };
            let mark = marks.entry(place).or_insert_with(|| Mark {
                change: difference.change,
                text: difference.text.clone(),
                writer: None,
                was: String::new(),
            });
            if difference.change == Change::Changed {
                (mark.change, mark.was) = (Change::Changed, difference.was());
            }
        }
        Ok(Self {
            comparison,
            marks,
            unmarked,
        })
    }
}
