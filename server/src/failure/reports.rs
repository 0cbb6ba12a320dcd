//! Starts a report at its first line, and adds what the further ones say.

use super::Signal;
use super::recognise::{Line, Session};
use super::record::{MOST_DISTINCT_REPORTS, MOST_REPORTS, Report};
use super::scope::Open;
use crate::format::{Field, Found, LineForm, Pattern, Teller};
use crate::mask;
use crate::text::Place;
use crate::writer::{Identity, Listener, SpeakerId, WriterId};

const LONGEST_MESSAGE: usize = 700;
const MOST_ORIGINS: usize = 8;
/// The survey gets the lines around so many reports, however far from the end they stand.
const MOST_SURROUNDINGS_KEPT: usize = 200;

/// The text on one line with single blanks, and no longer than is worth reading.
pub(super) fn readable(text: &[u8]) -> String {
    let text = String::from_utf8_lossy(&text[..text.len().min(2 * LONGEST_MESSAGE)]);
    let mut readable = text.split_ascii_whitespace().collect::<Vec<_>>().join(" ");
    if let Some((end, _)) = readable.char_indices().nth(LONGEST_MESSAGE) {
        readable.replace_range(end.., "…");
    }
    readable
}

impl Session<'_> {
    pub(super) fn header(
        &mut self,
        failure: usize,
        form: &LineForm,
        line: &Line<'_>,
        found: &Found,
    ) -> Option<WriterId> {
        let spec = &self.formats.failures[failure].spec;
        let words = readable(
            found
                .bytes(Field::Message, line.says)
                .unwrap_or(&line.says[found.whole().start..]),
        );
        let speaker = if spec.by == Teller::Process {
            self.speaker_of(line, found)
        } else {
            line.speaker
        };
        if spec.repeats
            && let Some(index) =
                self.open_report(speaker, failure, |report, _| report.message == words)
        {
            return Some(self.take_line(index, line, false));
        }
        let resumed = self.open_report(line.speaker, failure, |report, idle| {
            // A line from another stream can overtake the first.
            let is_early_line = spec.tentative
                && report.is_headless
                && !report.has_words
                && report.place.line == self.state.previous;
            (report.is_resumed || is_early_line) && idle == 0
        });
        let index = resumed
            .or_else(|| self.adopt_preamble(failure, line, found))
            .or_else(|| self.new_report(failure, line, speaker))?;
        // It may be no failure, and then it is one of the last lines before the next.
        if spec.tentative && spec.by == Teller::Process {
            self.ordinary(line);
        }
        let report = &mut self.state.findings.reports[index];
        let earlier = (
            report.message_line,
            std::mem::replace(&mut report.message, words),
        );
        // MPICH says it all again after `aborting job:`, which makes no chain.
        let is_repeat = !spec.exception && earlier.1 == report.message;
        if report.has_words && !is_repeat && report.origins.len() < MOST_ORIGINS {
            report.origins.push(earlier);
        }
        if !(is_repeat && report.has_words) {
            report.message_line = line.text.first_line();
        }
        report.has_words = found.has(Field::Message);
        (report.is_resumed, report.is_headless, report.details_seen) = (false, false, 0);
        report.is_confirmed = !spec.tentative;
        if let Some(tid) = line.body.slots.tid {
            self.state.threads.insert((line.channel, tid), speaker);
        }
        self.absorb(index, found, line.says);
        self.interpret(index, line, found);
        self.read_prose(index, line);
        let writer = self.take_line(index, line, false);
        if let Some(stack) = form.opens {
            self.open_stack(stack, Some(index), line, speaker, found);
        }
        Some(writer)
    }

    /// Several forms can share a line that goes before their first, and that alone names the rank.
    fn adopt_preamble(&mut self, failure: usize, line: &Line<'_>, found: &Found) -> Option<usize> {
        let formats = self.formats;
        let preamble = |form: usize| {
            let details = formats.failures[form].details.iter();
            let mut specs = details.map(|&detail| &formats.lines[detail].spec);
            specs.find(|spec| spec.resumes).map(|spec| &spec.pattern)
        };
        let last = self.state.scopes.entries(line.speaker).next()?;
        let Open::Report(index) = last.open else {
            return None;
        };
        let report = &mut self.state.findings.reports[index];
        let fits = last.idle == 0
            && report.is_resumed
            && !report.is_confirmed
            && !found.has(Field::Rank)
            && preamble(report.form) == preamble(failure);
        fits.then(|| {
            report.form = failure;
            index
        })
    }

    pub(super) fn detail(
        &mut self,
        failure: usize,
        form_index: usize,
        line: &Line<'_>,
        found: &Found,
        taker: Option<Open>,
    ) -> Option<WriterId> {
        let (form, failure_form) = (
            &self.formats.lines[form_index],
            &self.formats.failures[failure],
        );
        let position = failure_form
            .details
            .iter()
            .position(|&detail| detail == form_index);
        let repeats = form.spec.repeats
            || form.spec.wraps
            || (form.spec.loose.is_some() && !found.has(Field::Message));
        let bit = position
            .filter(|&position| position < 64 && !repeats)
            .map_or(0, |position| 1 << position);
        let index = match taker {
            Some(Open::Report(index)) => {
                let report = &self.state.findings.reports[index];
                Some(index).filter(|_| {
                    let follows =
                        |after: &Pattern| report.has_words && after.is_match(&report.last_said);
                    report.details_seen & bit == 0
                        && !(form.spec.ends_stack && report.has_words)
                        && form.after.as_ref().is_none_or(follows)
                        && (!form.spec.indented || line.is_indented())
                })
            }
            _ if form.spec.loose.is_some() => None,
            _ if form.spec.ends_stack => self.report_of_leading_stack(line.speaker, failure, bit),
            _ => self.open_report(line.speaker, failure, |report, _| {
                report.details_seen & bit == 0
            }),
        };
        // Hydra can name a bystander that it killed, and then the signal of the process that crashed.
        let index = index.filter(|&index| {
            let signal = || found.text(Field::Signal, line.says).and_then(Signal::parse);
            !(failure_form.spec.unreliable
                && self.state.findings.reports[index].signal == Some(Signal::KILL)
                && signal().is_some_and(Signal::is_crash))
        });
        let index = index.or_else(|| {
            (!form.spec.triggers.is_empty())
                .then(|| self.new_report(failure, line, line.speaker))
                .flatten()
        })?;
        let report = &mut self.state.findings.reports[index];
        report.details_seen |= bit;
        report.is_confirmed |= form.spec.confirms
            || [Field::Message, Field::Signal, Field::Exit, Field::Status]
                .iter()
                .any(|&field| found.has(field));
        report.is_resumed = form.spec.resumes;
        if let Some(words) = found.bytes(Field::Inner, line.says).map(readable) {
            report.origins.insert(0, (line.text.first_line(), words));
        }
        if let Some(words) = found.bytes(Field::Message, line.says).map(readable) {
            if !std::mem::replace(&mut report.has_words, true) {
                (report.message, report.message_line) = (words, line.text.first_line());
            } else if report.message.len() < LONGEST_MESSAGE {
                let joint = if form.spec.wraps || report.message.ends_with([':', '.']) {
                    " "
                } else if failure_form.spec.generic {
                    ", "
                } else {
                    ": "
                };
                report.message.extend([joint, &words]);
            }
        }
        self.absorb(index, found, line.says);
        if form.spec.loose.is_none()
            || form.spec.confirms
            || [Field::Message, Field::Inner, Field::File]
                .iter()
                .any(|&it| found.has(it))
        {
            self.interpret(index, line, found);
        }
        self.read_prose(index, line);
        let writer = self.take_line(index, line, form.spec.loose.is_some());
        if form.spec.ends || form.spec.ends_stack {
            self.close_stacks(line.speaker, |stack| stack.report == Some(index));
        }
        self.state.findings.reports[index].is_closed = form.spec.ends;
        if form.spec.ends {
            let unprefixed = self.registry().unprefixed(line.channel);
            [line.speaker, unprefixed]
                .into_iter()
                .for_each(|speaker| self.forget_closed(speaker));
        }
        if let Some(stack) = form.opens {
            self.open_stack(stack, Some(index), line, line.speaker, found);
        }
        Some(writer)
    }

    /// The most recently active report of this form that `fits`, which is also given its idle lines.
    pub(super) fn open_report(
        &self,
        speaker: SpeakerId,
        form: usize,
        fits: impl Fn(&Report, u32) -> bool,
    ) -> Option<usize> {
        self.state.scopes.entries(speaker).find_map(|entry| {
            let Open::Report(index) = entry.open else {
                return None;
            };
            let report = &self.state.findings.reports[index];
            (report.form == form && !report.is_closed && fits(report, entry.idle)).then_some(index)
        })
    }

    fn report_of_leading_stack(&self, speaker: SpeakerId, form: usize, bit: u64) -> Option<usize> {
        let findings = &self.state.findings;
        let awaits = |report: &usize| {
            findings.reports[*report].form == form
                && findings.reports[*report].details_seen & bit == 0
        };
        let stacks: Vec<usize> = self
            .open_stacks(speaker)
            .map(|(index, _)| index)
            .filter(|&index| findings.stacks[index].report.as_ref().is_some_and(awaits))
            .collect();
        findings.stacks[self.leader(&stacks)?].report
    }

    /// A report that counts only once a header or a detail confirms it.
    pub(super) fn new_report(
        &mut self,
        form: usize,
        line: &Line<'_>,
        speaker: SpeakerId,
    ) -> Option<usize> {
        if !self.admits(line.says) {
            self.state.findings.dropped_reports += 1;
            return None;
        }
        let spec = &self.formats.failures[form].spec;
        let unprefixed = self.registry().unprefixed(line.channel);
        let is_exclusive = self.registry().of_channel(line.channel).key.is_exclusive();
        let is_launchers =
            spec.by == Teller::Launcher || (spec.by == Teller::Relay && !is_exclusive);
        let number = line.text.first_line();
        if !is_launchers {
            self.state.process_speaks(number);
        }
        self.state.after_verdict |= spec.by == Teller::Launcher;
        if let Some(epoch) = self.state.epoch() {
            epoch.ends_launch |= spec.ends_launch;
        }
        let registry = &mut self.state.findings.registry;
        if self.state.findings.reports.len() < MOST_SURROUNDINGS_KEPT {
            registry.journal.keep_around(number);
        }
        let writer = registry.fresh_writer(speaker);
        if is_launchers {
            registry.learn(
                writer,
                &Identity {
                    by: Teller::Launcher,
                    ..Identity::default()
                },
            );
        }
        // Most of a process's lines lack its own prefix.
        let has_own_lines =
            !is_exclusive && speaker != unprefixed && registry.lines_of(speaker) > 0;
        let quoted = registry.recent(if has_own_lines { speaker } else { unprefixed });
        let clock = registry.lines_of(unprefixed);
        let report = Report {
            form,
            writer,
            place: Place {
                file: registry.file,
                line: number,
            },
            time: line.text.time(),
            message_line: number,
            last_lines: quoted
                .filter(|_| spec.by != Teller::Launcher)
                .map(|(line, text)| (line, readable(text)))
                .collect(),
            last_lines_are_shared: !is_exclusive && !has_own_lines,
            clock: (clock, clock),
            is_headless: true,
            timeout: spec.timeout,
            ..Report::default()
        };
        self.state.findings.reports.push(report);
        let index = self.state.findings.reports.len() - 1;
        self.open(Open::Report(index), line, speaker);
        Some(index)
    }

    /// Whether there is room for a report that starts with these words, their numbers aside.
    fn admits(&mut self, words: &[u8]) -> bool {
        let hash = mask::hash(words);
        let seen = &mut self.state.distinct_reports;
        let is_new = seen.len() < MOST_DISTINCT_REPORTS && seen.insert(hash);
        is_new || (self.state.findings.reports.len() < MOST_REPORTS && seen.contains(&hash))
    }

    fn take_line(&mut self, index: usize, line: &Line<'_>, is_loose: bool) -> WriterId {
        let report = &mut self.state.findings.reports[index];
        report.runs.add(line.text.lines(), self.state.previous);
        if self.formats.failures[report.form].has_dependent_details {
            let end = line.says.len().saturating_sub(LONGEST_MESSAGE);
            report.last_said = line.says[end..].into();
        }
        self.keep_active(index, line, is_loose)
    }

    pub(super) fn keep_active(
        &mut self,
        index: usize,
        line: &Line<'_>,
        is_loose: bool,
    ) -> WriterId {
        let findings = &mut self.state.findings;
        let report = &mut findings.reports[index];
        report.clock.1 = findings
            .registry
            .lines_of(findings.registry.unprefixed(line.channel));
        self.state
            .scopes
            .touch(line.speaker, Open::Report(index), is_loose);
        report.writer
    }
}
