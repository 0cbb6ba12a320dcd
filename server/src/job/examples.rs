//! Checks that a format's examples are read as they say.

use std::sync::Arc;

use super::explain::{Explanation, explain};
use crate::failure::bare_name;
use crate::format::{Entry, Expectation, Field, Formats, Part};
use crate::model::Owner;
use crate::text::LineNumber;
use crate::writer::fitting_prefixes;

/// Says how reading the example differs from what it expects.
pub(crate) fn check_example(
    formats: &Arc<Formats>,
    entry: &Entry,
    example: &Expectation,
) -> Result<(), String> {
    let (path, text) = if entry.table == "file-name" {
        (&*example.text, "text")
    } else {
        ("", &*example.text)
    };
    let Ok(Explanation { job, lines, traces }) =
        explain(formats.clone(), path, 1..=LineNumber::MAX, |feed| {
            feed(text.as_bytes());
            Ok::<(), std::convert::Infallible>(())
        });
    let is_traced = |is_part: fn(Part) -> bool| {
        traces
            .iter()
            .any(|trace| *trace.name == entry.name && is_part(trace.part))
    };
    let failure = job.failures.iter().find(|failure| {
        failure
            .messages
            .iter()
            .any(|message| *message.form == entry.name)
    });
    let stack = job.stacks.iter().find(|stack| {
        *stack.form == entry.name || (entry.table == "failure" && stack.failure.is_some())
    });
    let mut printed = job
        .positions
        .iter()
        .map(|position| format!("{}:{}", position.file, position.file_line))
        .collect::<Vec<_>>();
    let is_harmless = formats
        .failures
        .iter()
        .any(|form| *form.name == entry.name && form.spec.harmless);
    let is_read = match entry.table {
        "prefix" => text.lines().any(|line| {
            fitting_prefixes(formats, line.as_bytes())
                .iter()
                .any(|(spec, _)| spec.name == entry.name)
        }),
        "failure" if is_harmless => {
            job.failures.is_empty() && is_traced(|part| matches!(part, Part::Header(_)))
        }
        "failure" => failure.is_some(),
        "stack" => stack.is_some(),
        "note" => is_traced(|part| matches!(part, Part::Note(_))),
        "position" => {
            let found = formats
                .positions
                .iter()
                .filter_map(|pattern| pattern.find(text.as_bytes()));
            printed.extend(found.filter_map(|found| {
                Some(format!(
                    "{}:{}",
                    found.text(Field::File, text.as_bytes())?,
                    found.text(Field::Line, text.as_bytes())?
                ))
            }));
            !printed.is_empty()
        }
        _ => formats
            .file_names
            .iter()
            .any(|pattern| pattern.is_match(path.as_bytes())),
    };
    if !is_read {
        return Err(format!(
            "it is not read as the {} `{}`",
            entry.table, entry.name
        ));
    }
    let writer = lines.last().and_then(|(writer, _)| job.owner(*writer));
    let owner = match entry.table {
        "failure" => failure.map(|failure| &failure.owner),
        "stack" => stack.map(|stack| &stack.owner),
        _ => writer,
    };
    let Owner {
        rank, host, pid, ..
    } = owner.cloned().unwrap_or_default();
    // Where an example names its process, it names all that may be known of its rank.
    if example.rank.is_some() || example.host.is_some() || example.pid.is_some() {
        same("rank", Some(example.rank), Some(rank.map(|rank| rank.0)))?;
    }
    same("host", example.host.as_deref(), host.as_deref())?;
    same("pid", example.pid, pid.map(|pid| pid.0))?;
    same(
        "signal",
        example.signal.as_deref(),
        failure.and_then(|failure| failure.signal),
    )?;
    same("role", example.role, failure.map(|failure| failure.role))?;
    same(
        "message",
        example.message.as_deref(),
        failure
            .and_then(|failure| failure.messages.first())
            .map(|message| &*message.text),
    )?;
    let frames = || {
        stack
            .into_iter()
            .flat_map(|stack| &stack.frames)
            .map(|frame| &frame.frame)
    };
    printed.extend(
        frames().filter_map(|frame| Some(format!("{}:{}", frame.file.as_ref()?, frame.file_line?))),
    );
    same(
        "position",
        example.position.as_ref(),
        printed
            .iter()
            .find(|found| Some(*found) == example.position.as_ref())
            .or(printed.first()),
    )?;
    let functions = frames().map(|frame| {
        frame
            .function
            .as_deref()
            .map_or_else(|| "?".to_owned(), bare_name)
    });
    same(
        "functions",
        example.functions.clone(),
        Some(functions.collect()),
    )
}

fn same<T: PartialEq + std::fmt::Debug>(
    what: &str,
    expected: Option<T>,
    found: Option<T>,
) -> Result<(), String> {
    match (expected, found) {
        (Some(expected), Some(found)) if expected != found => {
            Err(format!("`{what}` should be {expected:?} but is {found:?}"))
        }
        (Some(expected), None) => Err(format!("`{what}` should be {expected:?} but is not known")),
        _ => Ok(()),
    }
}
