//! Lists what is new, missing and changed, and weighs how much each tells.

use rustc_hash::FxHashSet;

use super::changed::{self, Changed, Lacking};
use super::difference::{Change, Difference};
use super::profile::{Message, Profile};
use super::run::Run;
use super::torn::Tears;
use super::values::{Kind, has_nan, words};
use crate::model::{Job, Role};
use crate::text::{Place, Span};

// What a difference weighs before others of its kind are counted against it.
const REASON: i32 = 100;
const SETTING: i32 = 80;
const SUSPECT: i32 = 78;
const NAN: i32 = 76;
const NAME: i32 = 70;
const BEFORE_THE_FAILURE: i32 = 62;
const NEVER_REACHED: i32 = 60;
const OTHER_FAILURE: i32 = 50;
const NORMAL_END: i32 = 48;
const COMPUTED: i32 = 40;
const AFTER_THE_FAILURE: i32 = 25;
const LEFT_OUT: i32 = 22;
/// For a changed line that shares a word with the reason, and for the last new lines before it.
const RELATED: i32 = 10;
/// Against a value on a line of progress.
const IN_A_SERIES: i32 = 15;
/// Against each difference, for each weightier one of its kind, so that no kind crowds out the rest.
const REPETITION: i32 = 4;
/// What follows a failure is mostly its launcher cleaning up.
const MOST_AFTER_THE_FAILURE: usize = 3;
const SHORTEST_TELLING_WORD: usize = 4;

/// The most telling first.
pub(super) fn differences(job: &Job, profile: &Profile, good: &[Run]) -> Vec<Difference> {
    let Some(first_good) = good.first() else {
        return Vec::new();
    };
    let jobs = good.iter().map(|run| &run.job).chain([job]);
    let hosts = jobs
        .flat_map(|job| &job.owners)
        .filter_map(|it| it.host.as_deref());
    let mut finder = Finder {
        job,
        good,
        hosts: hosts.collect(),
        found: Vec::new(),
    };
    let has_words = |message: &&Message| !words(&message.first().text).is_empty();
    let is_lacking =
        |it: &&Message| !profile.has(it.hash) && good.iter().all(|run| run.profile.has(it.hash));
    let mut lacking: Vec<&Message> = (first_good
        .profile
        .messages
        .iter()
        .filter(is_lacking)
        .filter(has_words))
    .collect();
    let (mut new, usual): (Vec<&Message>, Vec<&Message>) =
        (profile.messages.iter().filter(has_words))
            .partition(|it| !good.iter().any(|run| run.profile.has(it.hash)));

    let tears = Tears::of(profile, job);
    new.retain(|it| !tears.explain(it));
    let tears = Tears::of(&first_good.profile, &first_good.job);
    lacking.retain(|it| !tears.explain(it));

    finder.failures(profile);
    let reported = reported_lines(job);
    new.retain(|message| !holds(&reported, message.first().place));
    finder.changed_values(&usual);
    finder.changed_words(&mut new, &mut lacking);
    finder.new_lines(&new);
    finder.missing_lines(&lacking, profile);

    let mut found = finder.found;
    found.sort_by_key(|(weight, it)| (-weight, it.place));
    let mut counts = [0; 3];
    for (weight, difference) in &mut found {
        *weight -= REPETITION * counts[difference.change as usize].min(10);
        counts[difference.change as usize] += 1;
    }
    found.sort_by_key(|(weight, _)| -weight);
    found.into_iter().map(|(_, it)| it).collect()
}

/// The lines of failures and stacks, sorted and without overlaps. Their reasons stand for them.
fn reported_lines(job: &Job) -> Vec<Span> {
    let failures = job.failures.iter().flat_map(|it| &it.spans);
    let stacks = job.stacks.iter().flat_map(|it| &it.spans);
    let mut spans: Vec<Span> = failures.chain(stacks).copied().collect();
    spans.sort_unstable();
    spans.dedup_by(|next, kept| {
        let overlaps = kept.contains(next.start());
        if overlaps {
            kept.last = kept.last.max(next.last);
        }
        overlaps
    });
    spans
}

fn holds(spans: &[Span], place: Place) -> bool {
    let after = spans.partition_point(|span| span.start() <= place);
    spans[..after].last().is_some_and(|it| it.contains(place))
}

/// Runs of messages that first appear on consecutive lines, each as its first sentence and its length.
fn paragraphs<'a>(messages: &'a [&'a Message]) -> impl Iterator<Item = (&'a Message, usize)> {
    let follows = |a: &&Message, b: &&Message| {
        let (one, next) = (a.first().place, b.first().place);
        one.file == next.file && one.line + 1 == next.line && !has_nan(&b.first().text)
    };
    messages.chunk_by(follows).map(|run| {
        let is_telling =
            |it: &&Message| has_nan(&it.first().text) || words(&it.first().text).len() > 1;
        let start = run.iter().position(is_telling).unwrap_or(0);
        (run[start], run.len() - start - 1)
    })
}

struct Finder<'a> {
    job: &'a Job,
    /// Never empty.
    good: &'a [Run],
    hosts: FxHashSet<&'a str>,
    found: Vec<(i32, Difference)>,
}

impl<'a> Finder<'a> {
    fn failures(&mut self, profile: &Profile) {
        let job = self.job;
        let survived = self.good.iter().flat_map(|run| &run.job.groups);
        let survived: FxHashSet<u64> = survived.map(|group| group.key).collect();
        for group in job.groups.iter().filter(|it| !survived.contains(&it.key)) {
            let Some(&index) = group.failures.first() else {
                continue;
            };
            let weight = match job.suspects.iter().position(|&it| it == index) {
                Some(0) => REASON,
                Some(_) => SUSPECT,
                None if group.role == Role::Consequence => AFTER_THE_FAILURE,
                None => OTHER_FAILURE,
            };
            let place = job.failures[index].reason_place();
            let mut difference = Difference::new(Change::New, &group.reason);
            (difference.place, difference.ranks) = (Some(place), group.ranks.clone());
            if weight == REASON {
                let message = profile.messages.iter().find(|it| it.first().place == place);
                difference.times = message.map_or(1, |it| it.count);
            }
            self.found.push((weight, difference));
        }
    }

    fn changed_values(&mut self, usual: &[&'a Message]) {
        for &message in usual {
            let runs = || {
                self.good
                    .iter()
                    .filter_map(|run| Some((run, run.profile.get(message.hash)?)))
            };
            let good: Vec<&Message> = runs().map(|(_, message)| message).collect();
            let changed = changed::in_values(message, &good, &self.hosts);
            if let Some((changed, (run, _))) = changed.zip(runs().next()) {
                self.add_changed(message, changed, run);
            }
        }
    }

    /// Takes the pairs that it finds out of both lists.
    fn changed_words(&mut self, new: &mut Vec<&'a Message>, lacking: &mut Vec<&'a Message>) {
        let (mut candidates, mut paired) = (Lacking::new(lacking), FxHashSet::default());
        for &message in new.iter().filter(|it| !has_nan(&it.first().text)) {
            if let Some((hash, changed)) = candidates.take_like(message, &self.hosts) {
                paired.extend([hash, message.hash]);
                if !changed.values.is_empty() {
                    self.add_changed(message, changed, &self.good[0]);
                }
            }
        }
        new.retain(|it| !paired.contains(&it.hash));
        lacking.retain(|it| !paired.contains(&it.hash));
    }

    fn add_changed(&mut self, message: &Message, changed: Changed<'_>, run: &Run) {
        let Changed { now, was, .. } = changed;
        let reason = self.job.groups.first().map(|it| it.reason.to_lowercase());
        let is_in_reason = |word: &&str| {
            word.len() >= SHORTEST_TELLING_WORD
                && reason
                    .as_ref()
                    .is_some_and(|it| it.contains(&word.to_lowercase()))
        };
        let weight = match changed.kind {
            Kind::Setting => SETTING,
            Kind::Name => NAME,
            Kind::Computed | Kind::Usage | Kind::Result => COMPUTED,
        } + RELATED * i32::from(words(&now.text).iter().any(is_in_reason))
            - IN_A_SERIES * i32::from(message.is_series);
        let mut difference = Difference::new(Change::Changed, &now.text);
        difference.place = Some(now.place);
        difference.good = Some(run.line(was.place, &was.text));
        difference.values = changed.values;
        if !message.is_only_counted {
            difference.ranks = now.writers.ranks(self.job);
        }
        self.found.push((weight, difference));
    }

    fn new_lines(&mut self, new: &[&Message]) {
        let cause = self.job.first_cause.as_ref();
        let failure = cause.map(|it| self.job.failures[it.failure].place);
        let is_before = |place: Place| failure.is_none_or(|it| place < it);
        let paragraphs: Vec<_> = paragraphs(new).collect();
        let last_before = paragraphs
            .iter()
            .rposition(|(it, _)| is_before(it.first().place));
        let most = last_before.map_or(0, |last| last + 1) + MOST_AFTER_THE_FAILURE;
        for (index, (message, further_lines)) in paragraphs.into_iter().enumerate().take(most) {
            let first = message.first();
            let weight = match is_before(first.place) {
                _ if has_nan(&first.text) => NAN,
                true => BEFORE_THE_FAILURE + RELATED * i32::from(Some(index) == last_before),
                false => AFTER_THE_FAILURE,
            };
            let difference = Difference {
                place: Some(first.place),
                ranks: message.writers.ranks(self.job),
                times: message.count,
                further_lines,
                ..Difference::new(Change::New, &first.text)
            };
            self.found.push((weight, difference));
        }
    }

    /// Of what a run never reached, only the start and the normal end are worth a place.
    fn missing_lines(&mut self, lacking: &[&Message], profile: &Profile) {
        let run = &self.good[0];
        let shared = run
            .profile
            .messages
            .iter()
            .filter(|it| profile.has(it.hash));
        let reached = shared.filter(|it| !words(&it.first().text).is_empty());
        let reached = reached.map(|it| it.first().place).max();
        let (left_out, unreached): (Vec<&Message>, Vec<&Message>) = lacking
            .iter()
            .partition(|it| Some(it.first().place) < reached);
        let end = run.job.ending.normal_end.as_ref().map(|it| it.place);
        let is_end = |message: &Message| Some(message.first().place) == end;
        let mut add = |weight: i32, message: &Message, further_lines: usize| {
            let first = message.first();
            let difference = Difference {
                good: Some(run.line(first.place, &first.text)),
                ranks: message.writers.ranks(&run.job),
                further_lines,
                ..Difference::new(Change::Missing, &first.text)
            };
            self.found.push((weight, difference));
        };
        for (message, further_lines) in paragraphs(&left_out) {
            add(LEFT_OUT, message, further_lines);
        }
        if let [first, rest @ ..] = &unreached[..] {
            add(NEVER_REACHED, first, rest.len());
            (rest.iter().filter(|it| is_end(it))).for_each(|it| add(NORMAL_END, it, 0));
        }
    }
}
