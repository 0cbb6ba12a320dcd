//! Lines that are no failure but tell of launches, or of who is who.

use bstr::ByteSlice;

use super::{Line, Recognition};
use crate::format::{Field, Found, NoteMeaning, Teller};
use crate::model::{Identity, WriterId};
use crate::writer::{Listener, MOST_WRITERS};

const MOST_LAUNCHES: usize = 100_000;

impl Recognition<'_> {
    pub(super) fn note(
        &mut self,
        meaning: NoteMeaning,
        line: &Line<'_>,
        found: &Found,
    ) -> WriterId {
        let mut named = self.named(line.channel, found, line.says);
        if meaning == NoteMeaning::Tie && named.pid.is_none() {
            named.learn(&self.registry().of_speaker(line.speaker).identity);
        }
        let size = found.number(Field::Size, line.says);
        let is_unlabelled = !self.registry().of_channel(line.channel).key.is_exclusive();
        if meaning == NoteMeaning::LaunchStart
            && is_unlabelled
            && self.state.findings.epochs.len() < MOST_LAUNCHES
        {
            self.state.begin_epoch(line.text.first_line());
        }
        if let Some(epoch) = self.state.epoch() {
            epoch.size = epoch.size.max(size);
            match meaning {
                NoteMeaning::LaunchStart => epoch.starts_launch |= is_unlabelled,
                NoteMeaning::LaunchEnd => epoch.ends_launch = true,
                NoteMeaning::LabelsAreTests => epoch.labels_are_tests = true,
                NoteMeaning::TasksAreNodes => epoch.tasks_are_nodes = true,
                NoteMeaning::Tie if epoch.ties.len() < MOST_WRITERS => {
                    epoch.ties.push((named, size))
                }
                _ => {}
            }
        }
        match meaning {
            NoteMeaning::Writer => {
                let speaker = self.speaker_of(line, found);
                let writer = self.ordinary(&Line { speaker, ..*line });
                if speaker != self.registry().unprefixed(line.channel) {
                    self.registry().learn(writer, &named);
                }
                writer
            }
            NoteMeaning::Subject => {
                let speaker = self.registry().speaker(line.channel, named);
                self.state.debugged.insert(line.channel, speaker);
                self.registry().writer(speaker)
            }
            NoteMeaning::Launcher | NoteMeaning::LaunchEnd => {
                self.name_launch(found, line.says);
                self.state.after_launcher_message |= meaning == NoteMeaning::LaunchEnd;
                let launcher = self.registry().speaker(
                    line.channel,
                    Identity {
                        by: Teller::Launcher,
                        ..Identity::default()
                    },
                );
                // Its errors that no form describes are for the survey to weigh.
                match line.says.contains_str("error: ") {
                    true => self.registry().aside(launcher, line.text, line.body),
                    false => self.registry().writer(launcher),
                }
            }
            NoteMeaning::LaunchStart | NoteMeaning::LabelsAreTests | NoteMeaning::TasksAreNodes => {
                self.registry().writer(line.speaker)
            }
            NoteMeaning::Tie | NoteMeaning::NotALabel => self.ordinary(line),
        }
    }

    pub(super) fn name_launch(&mut self, found: &Found, text: &[u8]) {
        if let Some((name, epoch)) = found.text(Field::Launch, text).zip(self.state.epoch()) {
            epoch.name.get_or_insert_with(|| name.to_owned());
        }
    }
}
