//! Tells what a scheduler or a site prints around a job from the job's own work.
//!
//! Thirty lines on memory and hours used would otherwise make the last words seem long outlived.

use rustc_hash::FxHashSet;

use super::vocabulary::{Footer, VOCABULARY};
use super::wording::Wording;
use crate::mask;

const MOST_LINES: usize = 40;
/// A table can have so many lines of heading.
const MOST_HEADINGS: u8 = 2;

/// Follows one stream's lines.
#[derive(Default)]
pub(super) struct Accounting {
    report: Option<&'static Footer>,
    /// The masked lines of the table under way, and how many in a row were none of its rows.
    table: Option<(FxHashSet<u64>, u8)>,
}

impl Accounting {
    /// Whether the line is in a scheduler's report, which quotes the script and so is not to be read.
    pub(super) fn is_report(&mut self, says: &[u8]) -> bool {
        let starts = |report: &&Footer| says.starts_with(report.first.as_bytes());
        let report = (self.report).or_else(|| VOCABULARY.reports.iter().find(starts));
        self.report = report.filter(|it| !says.starts_with(it.last.as_bytes()));
        report.is_some()
    }

    /// Whether the line is one of a list like `Job ID: 7`, `Memory used: 2 GB`.
    ///
    /// `text` is what it `says`, without decoration.
    pub(super) fn is_row(
        &mut self,
        says: &[u8],
        text: &str,
        wording: &Wording,
        follows_gap: bool,
    ) -> bool {
        let is_message = wording.tag.is_some() || wording.complaints[0] >= 2.0;
        if follows_gap || (is_message && !wording.is_bad_exit) {
            self.table = None;
        } else if wording.opens_accounting {
            self.table.get_or_insert_default().1 = 0;
        }
        let Some((seen, headings)) = self.table.as_mut().filter(|_| !text.is_empty()) else {
            return is_timing(text);
        };
        let has_columns = says.windows(2).any(|pair| pair == b"  ");
        let is_row = has_columns || wording.opens_accounting || text.contains([':', '=']);
        *headings = if is_row { 0 } else { *headings + 1 };
        // A line that comes again is a step of the work.
        let is_new = seen.insert(mask::hash(text.as_bytes()));
        if !is_new || seen.len() > MOST_LINES || *headings > MOST_HEADINGS {
            self.table = None;
        }
        self.table.is_some() && is_row
    }
}

/// What the shell's `time` prints.
fn is_timing(text: &str) -> bool {
    matches!(text.split_once(' '), Some(("real" | "user" | "sys", time)) if !time.contains(' '))
}
