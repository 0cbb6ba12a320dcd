//! `--json`. Programs depend on every name here: add to them, and change none.

mod compared;
mod listed;
mod records;

use std::io::{self, Write};

use serde::{Serialize, Serializer};

use super::triage::Besides;
use crate::compare::Jobs;
use crate::model::Outcome;
use crate::report::Report;
use crate::view::{Extent, Headline, is_unsafe};
use listed::Listed;
use records::Records;

const SCHEMA: u32 = 1;

/// Writes one record at a time, so that a million of them need no more memory than one.
pub(super) fn write(
    report: &Report,
    besides: &Besides,
    extent: Extent,
    output: &mut impl Write,
) -> io::Result<()> {
    let listed = match extent {
        Extent::All => Listed::all(&report.job),
        Extent::Brief | Extent::BugReport => Listed::bounded(report),
    };
    let records = Records {
        report,
        listed: &listed,
    };
    write_document(&Document(records, besides), output)
}

pub(super) fn write_jobs(jobs: &Jobs, output: &mut impl Write) -> io::Result<()> {
    write_document(&compared::jobs(jobs), output)
}

fn write_document(document: &impl Serialize, output: &mut impl Write) -> io::Result<()> {
    document.serialize(&mut serde_json::Serializer::with_formatter(
        &mut *output,
        Inert,
    ))?;
    writeln!(output)
}

struct Document<'a>(Records<'a>, &'a Besides);

impl Serialize for Document<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeMap;
        let Self(records, besides) = self;
        let (job, listed) = (&records.report.job, records.listed);
        let cause = job.first_cause.as_ref();
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("schema", &SCHEMA)?;
        map.serialize_entry("outcome", job.outcome.as_str())?;
        let has_reason = cause.is_some() || job.outcome == Outcome::Stuck;
        map.serialize_entry("reason", &has_reason.then(|| Headline::of(job).text))?;
        map.serialize_entry(
            "first_cause",
            &cause.and_then(|it| listed.failures.index_of(it.failure)),
        )?;
        map.serialize_entry("first_cause_reason", &cause.map(|it| it.explanation))?;
        map.serialize_entry("first_cause_rule", &cause.map(|it| it.rule))?;
        map.serialize_entry("first_cause_decided", &cause.map(|it| it.decided))?;
        map.serialize_entry("suspects", &listed.failures.indices_of(&job.suspects))?;
        map.serialize_entry(
            "failures",
            &Each(&listed.failures.0, |it| records.failure(it)),
        )?;
        map.serialize_entry("stacks", &Each(&listed.stacks.0, |it| records.stack(it)))?;
        map.serialize_entry(
            "positions",
            &Each(&listed.positions.0, |it| records.position(it)),
        )?;
        map.serialize_entry("groups", &Each(&listed.groups.0, |it| records.group(it)))?;
        map.serialize_entry("issues", &records.issues_without_failure())?;
        map.serialize_entry("omitted", &records.omitted())?;
        map.serialize_entry("hang", &records.hang())?;
        map.serialize_entry("silence", &records.silence())?;
        map.serialize_entry("files", &records.files())?;
        map.serialize_entry("launches", &records.launches())?;
        map.serialize_entry("advice", &job.advice)?;
        map.serialize_entry("notices", &job.notices)?;
        if let Some(separate) = &besides.separate {
            map.serialize_entry("separate_jobs", &separate.count)?;
        }
        if let Some(comparison) = &besides.comparison {
            map.serialize_entry("differences", &compared::differences(job, comparison))?;
            map.serialize_entry("difference_cautions", &comparison.cautions)?;
        }
        map.end()
    }
}

/// A list whose records are made as they are written.
struct Each<'a, F>(&'a [usize], F);

impl<F: Fn(usize) -> T, T: Serialize> Serialize for Each<'_, F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().copied().map(&self.1))
    }
}

/// Also escapes the control characters that JSON allows, since it is often printed to a terminal.
struct Inert;

impl serde_json::ser::Formatter for Inert {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        output: &mut W,
        text: &str,
    ) -> io::Result<()> {
        let mut written = 0;
        for (at, character) in text
            .char_indices()
            .filter(|&(_, it)| it > '~' && is_unsafe(it))
        {
            write!(
                output,
                "{}\\u{:04x}",
                &text[written..at],
                u32::from(character)
            )?;
            written = at + character.len_utf8();
        }
        output.write_all(&text.as_bytes()[written..])
    }
}
