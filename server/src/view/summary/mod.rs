//! The summary: the first cause, then each distinct failure once.

mod failure;
mod hang;
mod known;
mod printed;
mod rows;
mod stack;

use std::path::Path;

use rustc_hash::FxHashSet;

use super::words::{example_of, file_name, is_guess, who, wrap};
use super::{EditorSettings, Headline, Line, Style, Subject, View, explanation};
use crate::model::{Group, Job, RankSet, Role};
use crate::report::{Report, STANDARD_INPUT};
use crate::text::{Place, counted};

/// Where sentences are broken. The log's own lines never are.
const WIDTH: usize = 100;
const INDENT: usize = 3;
const DEEPER: usize = INDENT + 2;
/// How many groups a brief summary shows in full, and how many more it names.
const DETAILED_GROUPS: usize = 12;
const NAMED_GROUPS: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extent {
    /// What a person reads: the first groups in full, and long stacks cut.
    Brief,
    /// Every group and every frame.
    All,
    /// Brief, and without what only matters on this machine, or known issues.
    BugReport,
}

/// Blocks while sources and known issues are looked up.
pub(crate) fn summary(report: &Report, extent: Extent) -> View {
    write(report, extent, None)
}

/// The brief summary, which advises the editor's settings in place of flags.
pub(crate) fn summary_in_editor(report: &Report, settings: &EditorSettings) -> View {
    write(report, Extent::Brief, Some(settings))
}

fn write(report: &Report, extent: Extent, editor: Option<&EditorSettings>) -> View {
    let mut summary = Summary {
        report,
        editor,
        job: &report.job,
        extent,
        view: View::default(),
        said: FxHashSet::default(),
    };
    summary.headline();
    summary.list("Not read", Style::Caution, &report.job.notices);
    let (failures, dumps): (Vec<usize>, Vec<usize>) =
        (0..report.job.groups.len()).partition(|&it| !report.job.groups[it].failures.is_empty());
    summary.groups(&failures, 1);
    summary.issues_of_log();
    // The call tree has only the main threads of one launch.
    if summary.hang() && extent != Extent::All {
        summary.issues_of_dumps(&dumps);
    } else {
        summary.groups(&dumps, failures.len() + 1);
    }
    summary.last_words();
    if extent != Extent::BugReport {
        summary.list("To learn more", Style::Heading, &report.job.advice);
    }
    summary.view
}

struct Summary<'a> {
    report: &'a Report,
    job: &'a Job,
    extent: Extent,
    editor: Option<&'a EditorSettings>,
    view: View,
    /// Notes, hints and issues repeat from group to group, and are worth reading once.
    said: FxHashSet<String>,
}

impl Summary<'_> {
    fn headline(&mut self) {
        let job = self.job;
        let failed = job
            .groups
            .iter()
            .filter(|it| !it.failures.is_empty())
            .count();
        let headline = Headline::of(job);
        let about = Line {
            place: headline.place,
            subject: (job.first_cause.as_ref()).map(|cause| Subject::Failure(cause.failure)),
            ..Line::default()
        };
        let line = about
            .clone()
            .styled(Style::Heading, format!("{}: ", headline.verdict));
        let line = match job.outcome.is_bad() {
            true => line.styled(Style::Cause, headline.text),
            false => line.plain(headline.text),
        };
        self.view.push(line.fact(Style::Ranks, headline.who));
        if let Some(sentence) = explanation(job) {
            self.prose(&about, None, &sentence);
        }
        for &suspect in job.suspects.iter().skip(1).filter(|_| job.outcome.is_bad()) {
            self.view.push(self.further_suspect(suspect));
        }
        self.view
            .push(Line::default().styled(Style::Quiet, self.tally(failed)));
    }

    fn further_suspect(&self, index: usize) -> Line {
        let group = &self.job.groups[self.job.failures[index].group];
        // The group's reason has the words of its first failure.
        let index = group.failures.first().copied().unwrap_or(index);
        let failure = &self.job.failures[index];
        Line::default()
            .styled(Style::Heading, "Also suspect: ")
            .plain(&group.reason)
            .fact(Style::Ranks, who(self.job, group))
            .fact(Style::Quiet, self.place_in_words(failure.reason_place()))
            .at(failure.reason_place())
            .about(Subject::Failure(index))
    }

    /// Like `job.log: 1,204 lines, 16 ranks, 2 distinct failures`.
    fn tally(&self, failed: usize) -> String {
        let job = self.job;
        let name = match &job.files[..] {
            [file] if file.path == STANDARD_INPUT => "standard input".to_owned(),
            [file] => file_name(&file.path).to_owned(),
            files => counted(files.len() as u64, "file"),
        };
        let lines = job.files.iter().map(|file| u64::from(file.lines)).sum();
        let ranks = RankSet::union(job.launches.iter().map(|launch| &launch.ranks)).len();
        let mut facts = vec![counted(lines, "line")];
        facts
            .extend((job.launches.len() > 1).then(|| counted(job.launches.len() as u64, "launch")));
        facts.extend((ranks > 0).then(|| counted(ranks, "rank") + " seen"));
        facts.extend((failed > 0).then(|| counted(failed as u64, "distinct failure")));
        format!("{name}: {}", facts.join(", "))
    }

    fn groups(&mut self, groups: &[usize], first_number: usize) {
        let detailed = self.limit(DETAILED_GROUPS).min(groups.len());
        for (number, &group) in (first_number..).zip(&groups[..detailed]) {
            self.view.gap();
            let section = self.view.begin(0, self.heading(number, group));
            self.group(group);
            self.view.end(section);
        }
        let rest = &groups[detailed..];
        if rest.is_empty() {
            return;
        }
        self.view.gap();
        let title = format!(
            "{}, which `ranklens triage --all` shows in full",
            counted(rest.len() as u64, "other")
        );
        let section = self
            .view
            .begin(0, Line::default().styled(Style::Heading, title));
        for (number, &group) in (first_number + detailed..).zip(rest).take(NAMED_GROUPS) {
            self.view.push(self.heading(number, group));
        }
        if rest.len() > NAMED_GROUPS {
            self.view.push(Line::default().styled(Style::Quiet, "…"));
        }
        self.view.end(section);
    }

    fn heading(&self, number: usize, index: usize) -> Line {
        let job = self.job;
        let group = &job.groups[index];
        let first = job
            .first_cause
            .as_ref()
            .filter(|cause| job.failures[cause.failure].group == index);
        let (style, role) = match group.role {
            _ if group.failures.is_empty() => (Style::Heading, ""),
            _ if first.is_some_and(|it| it.decided && job.outcome.is_bad()) => {
                (Style::Cause, "first cause")
            }
            Role::Cause => (Style::Cause, "cause"),
            Role::Unknown => (Style::Heading, ""),
            Role::Consequence => (Style::Heading, "consequence"),
        };
        let example = example_of(self.job, group);
        let mut line = Line::default()
            .styled(Style::Heading, format!("{number}. "))
            .styled(style, &group.title)
            .fact(Style::Ranks, who(self.job, group))
            .fact(Style::Quiet, self.launches(group))
            .fact(Style::Quiet, role)
            .fact(
                Style::Quiet,
                if is_guess(job, group) { "a guess" } else { "" },
            )
            .about(Subject::Group(index));
        line.place = example.map(|(_, place)| place);
        line
    }

    /// Like `launch 2` or `launches 1-3`, where the log has several.
    fn launches(&self, group: &Group) -> String {
        if self.job.launches.len() < 2 {
            return String::new();
        }
        let failures = group
            .failures
            .iter()
            .map(|&it| &self.job.failures[it].owner);
        let stacks = group.stacks.iter().map(|&it| &self.job.stacks[it].owner);
        let numbers = failures.chain(stacks).map(|owner| owner.launch as u32 + 1);
        let numbers = RankSet::from_runs(numbers.map(|number| number..=number));
        numbers
            .in_words()
            .replacen("ranks", "launches", 1)
            .replacen("rank", "launch", 1)
    }

    fn list(&mut self, title: &str, style: Style, sentences: &[String]) {
        const MOST: usize = 10;
        if sentences.is_empty() {
            return;
        }
        self.view.gap();
        let section = self.view.begin(0, Line::default().styled(style, title));
        let shown = self.limit(MOST).min(sentences.len());
        for sentence in &sentences[..shown] {
            self.prose(&Line::indented(INDENT), None, sentence);
        }
        self.left_out(INDENT, sentences.len() - shown, "more note");
        self.view.end(section);
    }

    /// Adds a sentence of ours, on as many copies of `start` as it takes.
    fn prose(&mut self, start: &Line, style: Option<Style>, sentence: &str) {
        for text in wrap(sentence, WIDTH - start.text.len()) {
            self.view.push(match style {
                Some(style) => start.clone().styled(style, text),
                None => start.clone().plain(text),
            });
        }
    }

    fn left_out(&mut self, indent: usize, count: usize, noun: &str) {
        if count > 0 {
            let text = format!("… {}", counted(count as u64, noun));
            self.view
                .push(Line::indented(indent).styled(Style::Quiet, text));
        }
    }

    fn limit(&self, brief: usize) -> usize {
        match self.extent {
            Extent::All => usize::MAX,
            Extent::Brief | Extent::BugReport => brief,
        }
    }

    /// Like `line 120`, or `rank.3/stderr:120` in a job of several files.
    fn place_in_words(&self, place: Place) -> String {
        match self.job.files.get(place.file.0 as usize) {
            Some(file) if self.job.files.len() > 1 => {
                format!(
                    "{}:{}",
                    self.path_in_words(Path::new(&file.path)),
                    place.line
                )
            }
            _ => format!("line {}", place.line),
        }
    }

    fn path_in_words(&self, path: &Path) -> String {
        self.report.context.shorten(path).display().to_string()
    }
}
