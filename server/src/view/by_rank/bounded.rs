//! The by-rank view for editors, which stop folding at 300,000 lines, 20 MB or 5,000 folds.

use std::io;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Selection;
use super::alike::Fingerprint;
use super::collector::{Collector, Kept};
use super::parts::{self, Identity, Part, file_heading};
use super::subjects::Subjects;
use crate::format::Formats;
use crate::model::{Job, RankSet, WriterId};
use crate::report::{Open, read_again};
use crate::text::counted;
use crate::view::words::cut;
use crate::view::{Line, Style, View};
use crate::writer::LogicalLine;

const MOST_PARTS: usize = 4500;
const LONGEST_LINE: usize = 2000;

/// Reads the log again, and twice to merge ranks. What does not fit is left out, and it says so.
pub(crate) fn by_rank(
    job: &Job,
    formats: &Arc<Formats>,
    selection: &Selection,
    open: Open<'_, '_>,
) -> io::Result<View> {
    let mut parts = parts::parts(job, selection);
    if selection.merge {
        let mut of_writer = vec![Fingerprint::default(); job.owners.len()];
        read_again(job, formats, open, &mut |line: LogicalLine<'_>| {
            let index = line.writer.0 as usize;
            if selection.takes(&job.owners[index]) {
                of_writer[index].add(&job.owners[index], line.text);
            }
        })?;
        let of_part = |part: &Part<'_>| {
            Fingerprint::of_rank(part.writers.iter().map(|it| of_writer[it.0 as usize]))
        };
        let fingerprints: Vec<u64> = parts.iter().map(of_part).collect();
        parts = parts::merge(job, parts, &fingerprints);
    }
    let (parts, left_out) = choose(job, parts);
    let shown: FxHashSet<Identity<'_>> =
        parts.iter().map(|part| Identity::of(part.owner)).collect();
    let subjects = Subjects::new(job, |identity| shown.contains(&identity));

    let writers = parts
        .iter()
        .enumerate()
        .flat_map(|(index, part)| part.writers.iter().map(move |&it| (it, index)));
    let part_of: FxHashMap<WriterId, usize> = writers.collect();
    let mut collector = Collector::new(parts.len());
    read_again(job, formats, open, &mut |line: LogicalLine<'_>| {
        if let Some(&part) = part_of.get(&line.writer) {
            let (place, subject) = subjects.of(parts[part].owner, &line);
            // A character takes at most four bytes.
            let text = &line.text[..line.text.len().min(4 * LONGEST_LINE + 1)];
            let text = parts[part].shown(&job.owners[line.writer.0 as usize], text);
            collector.add(part, place, &text, subject);
        }
    })?;

    let mut view = View::default();
    note_left_out(&mut view, &left_out);
    for (part, kept) in parts.iter().zip(collector.parts) {
        write_part(&mut view, job, part, kept);
    }
    if view.lines.is_empty() {
        view.push(Line::default().plain(selection.nothing_in(job)));
    }
    Ok(view)
}

/// The parts to show and the others. One of each failure is taken before the second of any.
fn choose<'a>(job: &Job, parts: Vec<Part<'a>>) -> (Vec<Part<'a>>, Vec<Part<'a>>) {
    let mut seen: FxHashMap<Option<usize>, usize> = FxHashMap::default();
    let mut order: Vec<_> = (0..)
        .zip(&parts)
        .map(|(index, part)| {
            let group = part.failure.map(|failure| job.failures[failure].group);
            let is_first_cause = part.failure.is_some()
                && part.failure == job.first_cause.as_ref().map(|it| it.failure);
            let turn = seen.entry(group).and_modify(|turn| *turn += 1).or_default();
            (!is_first_cause, group.is_none(), *turn, group, index)
        })
        .collect();
    order.sort_unstable();
    let chosen: FxHashSet<usize> = order.iter().take(MOST_PARTS).map(|key| key.4).collect();
    let mut indices = 0..;
    parts
        .into_iter()
        .partition(|_| indices.next().is_some_and(|index| chosen.contains(&index)))
}

fn note_left_out(view: &mut View, parts: &[Part<'_>]) {
    if parts.is_empty() {
        return;
    }
    let ranks: RankSet = parts
        .iter()
        .flat_map(|part| part.alike.iter().copied().chain(part.owner.rank))
        .collect();
    let who = match ranks.len() {
        0 => counted(parts.len() as u64, "writer"),
        _ => ranks.in_words(),
    };
    let note = format!("… left out: {who}. Pick fewer ranks, or run `ranklens show`.");
    view.push(Line::default().styled(Style::Caution, note));
}

fn write_part(view: &mut View, job: &Job, part: &Part<'_>, kept: Kept) {
    let count = kept.count;
    let lines = kept.into_lines();
    let Some(first) = lines.first() else {
        return;
    };
    let section = view.begin(0, part.heading(job).at(first.place));
    let gap = |count: u64| {
        let command = part
            .owner
            .rank
            .map_or(String::new(), |rank| format!(" --rank {rank}"));
        let note = format!(
            "… {} left out, which `ranklens show{command}` prints",
            counted(count, "line")
        );
        Line::default().styled(Style::Caution, note)
    };
    let (mut next_number, mut last_place) = (0, first.place);
    let mut file = (job.files.len() == 1).then_some(first.place.file);
    for line in lines {
        if line.number > next_number {
            view.push(gap(line.number - next_number).at(last_place));
        }
        if file.replace(line.place.file) != Some(line.place.file) {
            view.push(file_heading(job, line.place.file).at(line.place));
        }
        (next_number, last_place) = (line.number + 1, line.place);
        let mut shown =
            Line::default().plain(cut(&String::from_utf8_lossy(&line.text), LONGEST_LINE));
        shown.subject = line.subject;
        view.push(shown.at(line.place));
    }
    if count > next_number {
        view.push(gap(count - next_number).at(last_place));
    }
    view.end(section);
}
