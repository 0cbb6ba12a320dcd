//! What a failing process wrote last, which is often the real error.

use rustc_hash::FxHashMap;

use super::case::{Case, Evidence};
use super::identity::Identities;
use crate::format::Teller;
use crate::model::{Job, Origin, Quote};
use crate::text::{LineNumber, Place};

pub(super) fn quote(
    evidence: Evidence<'_>,
    identities: &Identities,
    cases: &[Case],
    job: &mut Job,
) {
    let registry = &evidence.findings.registry;
    let starts = launch_starts(evidence, identities);
    let mut labelled = FxHashMap::default();
    for (writer, owner) in registry
        .writers
        .iter()
        .zip(&identities.owners)
        .filter(|(writer, _)| writer.activity.lines > 0)
    {
        labelled.extend(owner.rank.map(|rank| ((owner.launch, rank), writer)));
    }
    for (case, failure) in cases.iter().zip(&mut job.failures) {
        let event = evidence.first(case);
        let quote = |file, line, text: String| Quote {
            place: Place { file, line },
            text,
        };
        // The launcher's lines have no label, but the rank that they name may have one.
        let is_guess = event.origin == Origin::Guess;
        let own = case
            .owner
            .rank
            .and_then(|rank| labelled.get(&(case.owner.launch, rank)));
        if let Some(writer) = own
            .filter(|_| !is_guess && (event.last_lines_are_shared || event.last_lines.is_empty()))
        {
            let Place { file, line: start } = starts[writer.epoch as usize];
            // A launcher's word of a death can overtake what the process wrote before it.
            let may_lag = case.is_fatal && evidence.form(case.events[0]).by != Teller::Process;
            let is_before = |line: LineNumber| {
                may_lag || line < case.place.line || (file != case.place.file && case.is_fatal)
            };
            failure.last_lines = registry
                .recent(writer.speaker)
                .filter(|&(line, _)| (start..=writer.activity.last).contains(&line))
                .filter(|&(line, _)| is_before(line))
                .map(|(line, text)| quote(file, line, String::from_utf8_lossy(text).into_owned()))
                .collect();
            continue;
        }
        let start = starts[registry.of_writer(event.writer).epoch as usize];
        failure.last_lines = event
            .last_lines
            .iter()
            .filter(|(line, _)| *line >= start.line)
            .map(|(line, text)| quote(event.at.place.file, *line, text.clone()))
            .collect();
        failure.last_lines_are_shared =
            event.last_lines_are_shared && !failure.last_lines.is_empty();
    }
}

/// By epoch: where its launch begins in its file.
fn launch_starts(evidence: Evidence<'_>, identities: &Identities) -> Vec<Place> {
    let mut starts = FxHashMap::default();
    let epochs = evidence.findings.epochs.iter().zip(0..);
    epochs
        .map(|(epoch, index)| {
            let key = (epoch.start.file, identities.run_of_epoch(index));
            *starts.entry(key).or_insert(epoch.start)
        })
        .collect()
}
