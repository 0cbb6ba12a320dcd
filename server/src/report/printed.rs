//! Where in the source a job's lines come from.

use std::sync::Arc;

use super::Report;
use crate::model::Alike;
use crate::model::{Failure, Job};
use crate::source::{Basis, LineQuery, Location, Passage, Printer, Scope};
use crate::text::FileId;

/// One search of the source serves the messages of this many groups. Others need its index.
const SOUGHT_GROUPS: usize = 8;

impl Report {
    /// For a first cause without a stack, the statements that the verdict shows.
    pub(crate) fn verdict_printers(&self, group: usize) -> Arc<[Printer]> {
        if !self.is_stackless_cause(group) {
            return Arc::default();
        }
        let printers = self.printed_by(group);
        // A position with no statement to quote is shown as the failure's source.
        let is_bare = |it: &Printer| it.basis == Basis::Position && it.lines.is_empty();
        match printers.iter().any(is_bare) && self.crash_site(group).is_some() {
            true => Arc::default(),
            false => printers,
        }
    }

    /// Warns where the position that such a cause prints is not where its words are.
    pub(crate) fn note_on_position(&self, group: usize) -> Option<String> {
        let printers = self
            .is_stackless_cause(group)
            .then(|| self.printed_by(group))?;
        let (line, other) = printers
            .first()
            .and_then(|it| Some((it.line, it.words_line?)))?;
        Some(format!(
            "The message's words are on line {other}, not {line}, so the file may differ from the one that the job used."
        ))
    }

    fn is_stackless_cause(&self, group: usize) -> bool {
        let job = &*self.job;
        let first = job
            .first_cause
            .as_ref()
            .map(|it| job.failures[it.failure].group);
        first == Some(group) && job.groups[group].stacks.is_empty()
    }

    pub(super) fn printers_of_group(&self, group: usize) -> Vec<Printer> {
        let job = &*self.job;
        let Some((index, failure)) = own_failure(job, group) else {
            return Vec::new();
        };
        let texts = failure.messages.iter().map(|it| it.text.clone());
        let passage = Passage {
            before: failure
                .last_lines
                .iter()
                .map(|it| it.text.clone())
                .collect(),
            line: texts.clone().take(1).collect(),
            after: texts.skip(1).collect(),
        };
        if let Some(position) = self.position_in(index, 0).map(|it| self.position(it))
            && let [only] = position.found().collect::<Vec<_>>()[..]
        {
            return Vec::from_iter(self.context.locator.printer_at(only, &passage));
        }
        if failure.messages.first().is_none_or(|it| it.generic) {
            return Vec::new();
        }
        let leading =
            (0..job.groups.len().min(SOUGHT_GROUPS)).filter_map(|it| own_failure(job, it));
        let leading = leading.filter_map(|(_, it)| it.messages.first().filter(|it| !it.generic));
        let sought: Vec<String> = leading.map(|it| it.text.clone()).collect();
        let scope = match group < SOUGHT_GROUPS {
            true => Scope::Lines(&sought),
            false => Scope::Workspace(&|_, _| true),
        };
        statements(self.printers(&passage, (failure.place.file, Some(group)), scope))
    }

    /// One answer for each.
    pub(crate) fn printers_of_last_words(&self, all: &[Alike]) -> Vec<Vec<Printer>> {
        let sought: Vec<String> = all.iter().map(|it| it.line.text.clone()).collect();
        let printers = |words: &Alike| {
            let passage = Passage {
                before: words.before.clone(),
                line: words.line.text.clone(),
                after: Vec::new(),
            };
            let place = (words.line.place.file, None);
            statements(self.printers(&passage, place, Scope::Lines(&sought)))
        };
        all.iter().map(printers).collect()
    }

    /// Where any line of the log comes from. `group` is that of the failure which it belongs to.
    pub(crate) fn printers(
        &self,
        passage: &Passage,
        (file, group): (FileId, Option<usize>),
        scope: Scope<'_>,
    ) -> Vec<Printer> {
        let query = LineQuery {
            passage,
            known: &|| group.map(|it| self.places_of(it)).unwrap_or_default(),
            scope,
        };
        self.context.locator.printers(&query, &self.log(file))
    }

    /// The source line that a line of the log names, whether or not a form describes it.
    pub(crate) fn named_by(&self, text: &str, file: FileId) -> Vec<Location> {
        self.context.locator.named_by(text, &self.log(file))
    }

    /// The places of a group's stack and of the positions that it prints.
    fn places_of(&self, group: usize) -> Vec<Location> {
        let group = &self.job.groups[group];
        let mut places = Vec::new();
        for &stack in group.stacks.iter().take(1) {
            let frames = self.frames(stack);
            places.extend(
                self.own_frames(stack)
                    .flat_map(|it| frames[it].found().cloned()),
            );
        }
        for position in group
            .failures
            .iter()
            .take(1)
            .flat_map(|&it| self.positions_of(it))
        {
            places.extend(self.position(position).found().cloned());
        }
        places
    }
}

/// The failure that a group shows, unless only a launcher speaks of it.
fn own_failure(job: &Job, group: usize) -> Option<(usize, &Failure)> {
    let index = *job.groups[group].failures.first()?;
    Some((index, &job.failures[index])).filter(|(_, failure)| !failure.hearsay)
}

fn statements(mut printers: Vec<Printer>) -> Vec<Printer> {
    printers.retain(|printer| printer.basis != Basis::Routine);
    printers
}
