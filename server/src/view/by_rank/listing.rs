//! The whole by-rank text, for a terminal or a pipe: any size of log in bounded memory.

use std::io;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Selection;
use super::alike::Fingerprint;
use super::parts::{self, Part, file_heading};
use super::spool::Spool;
use crate::format::Formats;
use crate::model::{Job, OwnerKind, WriterId};
use crate::report::{Log, Reading, read_again};
use crate::text::Place;
use crate::view::{Line, printable};
use crate::writer::{LogicalLine, Sink};

/// How much is held before the first look at who the writers are.
const FIRST_LOOK: u64 = 2 << 20;

/// The lines of the selected ranks, ready to be printed.
pub(crate) struct Listing {
    pub log: Log,
    selection: Selection,
    spool: Spool,
}

/// What a listing is printed from.
pub(crate) enum Item<'a> {
    Heading(&'a Line),
    /// A line without control characters, and where it begins in the log.
    Text(Place, &'a str),
}

impl Listing {
    /// Reads the log, once if it can, and calls `progress` after each step.
    ///
    /// Who a writer is can depend on the last line. So it passes over the writers that the log so far
    /// gives to others, and reads again in the rare case that one of them turns out to be selected.
    pub(crate) fn read(
        mut reading: Reading,
        formats: &Arc<Formats>,
        selection: Selection,
        progress: &mut dyn FnMut(&Reading),
    ) -> io::Result<Self> {
        let may_pass_over = selection.ranks.is_some() && reading.is_repeatable();
        let mut holder = Holder::default();
        let mut next_look = FIRST_LOOK;
        while holder.error.is_none() && reading.step(&mut holder) {
            progress(&reading);
            if may_pass_over && holder.spool.size() >= next_look {
                next_look = 2 * holder.spool.size();
                holder.pass_over_others(&reading.snapshot(), &selection);
            }
        }
        let log = reading.finish(&mut holder);
        Self::complete(log, formats, selection, holder)
    }

    fn complete(
        log: Log,
        formats: &Arc<Formats>,
        selection: Selection,
        mut holder: Holder,
    ) -> io::Result<Self> {
        let mut owners = log.job.owners.iter().zip(&holder.passed_over);
        if owners.any(|(owner, &passed_over)| passed_over && selection.takes(owner)) {
            holder = Holder::default();
            holder
                .passed_over
                .extend(log.job.owners.iter().map(|owner| !selection.takes(owner)));
            read_again(&log.job, formats, &mut |file| log.open(file), &mut holder)?;
        }
        match holder.error {
            Some(error) => Err(in_temporary_folder(&error)),
            None => Ok(Self {
                log,
                selection,
                spool: holder.spool,
            }),
        }
    }

    /// Hands out the text. Where there is none, it returns a sentence that says why.
    pub(crate) fn print(
        &mut self,
        take: &mut dyn FnMut(Item<'_>) -> io::Result<()>,
    ) -> io::Result<Option<String>> {
        let job = &self.log.job;
        let mut parts = parts::parts(job, &self.selection);
        if self.selection.merge {
            let fingerprints = parts
                .iter()
                .map(|part| fingerprint(job, part, &mut self.spool));
            let fingerprints = fingerprints.collect::<io::Result<Vec<u64>>>()?;
            parts = parts::merge(job, parts, &fingerprints);
        }
        // One rank's lines alone are best left as they are, for the next command in a pipe.
        let is_alone = parts.len() == 1
            && self
                .selection
                .ranks
                .as_ref()
                .is_some_and(|it| it.len() == 1);
        let mut is_empty = true;
        for part in &parts {
            let mut file = None;
            self.spool
                .replay(&part.writers, &mut |writer, place, text| {
                    let text = &*part.shown(&job.owners[writer.0 as usize], text);
                    if file.is_none() && !is_alone {
                        take(Item::Heading(&part.heading(job)))?;
                    }
                    if file.replace(place.file) != Some(place.file) && job.files.len() > 1 {
                        take(Item::Heading(&file_heading(job, place.file)))?;
                    }
                    is_empty = false;
                    match str::from_utf8(text) {
                        Ok(text) => take(Item::Text(place, &printable(text))),
                        Err(_) => take(Item::Text(
                            place,
                            &printable(&String::from_utf8_lossy(text)),
                        )),
                    }
                })?;
        }
        Ok(is_empty.then(|| self.selection.nothing_in(job)))
    }
}

fn fingerprint(job: &Job, part: &Part<'_>, spool: &mut Spool) -> io::Result<u64> {
    let mut of_writer: FxHashMap<WriterId, Fingerprint> = FxHashMap::default();
    spool.replay(&part.writers, &mut |writer, _, text| {
        of_writer
            .entry(writer)
            .or_default()
            .add(&job.owners[writer.0 as usize], text);
        Ok(())
    })?;
    Ok(Fingerprint::of_rank(of_writer.into_values()))
}

fn in_temporary_folder(error: &io::Error) -> io::Error {
    let folder = std::env::temp_dir();
    let advice = "set TMPDIR to a folder with room, or pick ranks with --rank";
    io::Error::other(format!(
        "cannot sort the log's lines in {}: {error}; {advice}",
        folder.display()
    ))
}

#[derive(Default)]
struct Holder {
    spool: Spool,
    /// By `WriterId`.
    passed_over: Vec<bool>,
    error: Option<io::Error>,
}

impl Holder {
    fn pass_over_others(&mut self, job: &Job, selection: &Selection) {
        self.passed_over.resize(job.owners.len(), false);
        for (owner, passed_over) in job.owners.iter().zip(&mut self.passed_over) {
            // A launcher's verdict often gives a process its rank at the very end.
            let is_open = owner.rank.is_none() && owner.kind == OwnerKind::Process;
            *passed_over |= !is_open && !selection.takes(owner);
        }
    }
}

impl Sink for Holder {
    fn line(&mut self, line: LogicalLine<'_>) {
        if self.passed_over.get(line.writer.0 as usize) == Some(&true) || self.error.is_some() {
            return;
        }
        if let Some(piece) = line.pieces.first() {
            let place = Place {
                file: line.file,
                line: piece.line,
            };
            self.error = self.spool.add(line.writer, place, line.text).err();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_writer_that_was_wrongly_passed_over_is_read_again() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("job.log");
        std::fs::write(&path, "[1,0]<stdout>:a\n[1,1]<stdout>:b\n[1,1]<stdout>:c\n").unwrap();
        let formats = Formats::built_in();
        let mut holder = Holder {
            passed_over: vec![true; 10],
            ..Holder::default()
        };
        let mut reading = Reading::new(&[path], formats.clone());
        while reading.step(&mut holder) {}
        let log = reading.finish(&mut holder);
        assert_eq!(holder.spool.size(), 0);

        let selection = Selection {
            ranks: "1".parse().ok(),
            merge: false,
        };
        let mut lines = Vec::new();
        let mut take = |item: Item<'_>| {
            if let Item::Text(place, text) = item {
                lines.push(format!("{}:{text}", place.line));
            }
            Ok(())
        };
        Listing::complete(log, &formats, selection, holder)
            .unwrap()
            .print(&mut take)
            .unwrap();
        assert_eq!(lines, ["2:b", "3:c"]);
    }
}
