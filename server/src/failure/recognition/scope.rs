//! The events and stacks under way for each speaker, to which its next line may belong.

use crate::writer::SpeakerId;

/// After so many ordinary lines, an event or stack takes no more.
const PATIENCE: u32 = 40;
const MOST_OPEN: usize = 192;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Open {
    Event(usize),
    Stack(usize),
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub open: Open,
    /// The speaker's ordinary lines since its last line.
    pub idle: u32,
    /// The loose lines that it has taken in a row.
    pub loose: u32,
    /// Its first line had this speaker's prefix.
    pub is_own: bool,
}

#[derive(Clone, Default)]
pub(super) struct Scope {
    /// The most recently active comes last.
    entries: Vec<Entry>,
    pub after_blank: bool,
}

#[derive(Clone, Default)]
pub(super) struct Scopes {
    scopes: Vec<Scope>,
}

impl Scopes {
    #[inline]
    pub(super) fn get(&self, speaker: SpeakerId) -> Option<&Scope> {
        self.scopes
            .get(speaker.0 as usize)
            .filter(|scope| !scope.entries.is_empty())
    }

    /// The most recently active first.
    pub(super) fn entries(
        &self,
        speaker: SpeakerId,
    ) -> std::iter::Rev<std::slice::Iter<'_, Entry>> {
        self.get(speaker)
            .map_or(&[][..], |scope| &scope.entries)
            .iter()
            .rev()
    }

    /// Those who have something under way.
    pub(super) fn speakers(&self) -> impl Iterator<Item = SpeakerId> {
        let all = (0..self.scopes.len() as u32).map(SpeakerId);
        all.filter(|&speaker| self.get(speaker).is_some())
    }

    /// Forgets what gets no new number.
    pub(super) fn renumber(&mut self, new: impl Fn(Open) -> Option<Open>) {
        for scope in &mut self.scopes {
            (scope.entries).retain_mut(|entry| new(entry.open).map(|it| entry.open = it).is_some());
        }
    }

    pub(super) fn add(&mut self, speaker: SpeakerId, open: Open, is_own: bool) {
        if self.scopes.len() <= speaker.0 as usize {
            self.scopes
                .resize_with(speaker.0 as usize + 1, Scope::default);
        }
        let scope = &mut self.scopes[speaker.0 as usize];
        if scope.entries.last().is_some_and(|last| last.open == open) {
            return;
        }
        if scope.entries.len() >= MOST_OPEN {
            scope.entries.remove(0);
        }
        scope.entries.push(Entry {
            open,
            idle: 0,
            loose: 0,
            is_own,
        });
        scope.after_blank = false;
    }

    pub(super) fn touch(&mut self, speaker: SpeakerId, open: Open, is_loose: bool) {
        let Some(scope) = self.scopes.get_mut(speaker.0 as usize) else {
            return;
        };
        if let Some(index) = scope.entries.iter().rposition(|entry| entry.open == open) {
            let entry = scope.entries.remove(index);
            scope.entries.push(Entry {
                idle: 0,
                loose: if is_loose { entry.loose + 1 } else { 0 },
                ..entry
            });
            scope.after_blank = false;
        }
    }

    pub(super) fn blank_line(&mut self, speaker: SpeakerId) {
        if let Some(scope) = self.scopes.get_mut(speaker.0 as usize) {
            scope.after_blank = true;
        }
    }

    pub(super) fn ordinary_line(&mut self, speaker: SpeakerId) {
        self.retain(speaker, |entry| {
            entry.idle += 1;
            entry.idle <= PATIENCE
        });
    }

    pub(super) fn retain(&mut self, speaker: SpeakerId, keeps: impl FnMut(&mut Entry) -> bool) {
        if let Some(scope) = self.scopes.get_mut(speaker.0 as usize) {
            scope.entries.retain_mut(keeps);
            if scope.entries.is_empty() {
                scope.entries = Vec::new();
            }
        }
    }
}
