//! Seeks notes' patterns and phrases in what a log says in and around a failure.

use super::evidence::Evidence;
use super::vocabulary::VOCABULARY;
use crate::issues::Confidence;
use crate::issues::cues::{Cues, compiled_pattern};
use crate::issues::excerpt::Excerpt;
use crate::issues::phrase::Searchable;
use crate::issues::plain::one_line;
use crate::model::{Failure, Job, Origin, Role};
use crate::text::Place;

/// A pattern is its author's word on what identifies the bug.
const PATTERN_SCORE: f32 = 10.0;
const MOST_SHOWN: usize = 80;
const NEARBY: &str = "that was printed beside this failure, and is not its own message";

/// What a log says in and around one failure.
#[derive(Default)]
pub(super) struct Said {
    main: Searchable,
    /// Its other messages.
    rest: Vec<Searchable>,
    /// All its lines but those of its stacks.
    lines: Searchable,
    /// What its process printed last, or right after a guess, which may have nothing to do with it.
    last_lines: Searchable,
    /// The same for what anyone printed near it.
    nearby: Searchable,
    /// It is the first cause, and shows no place and no message of its own.
    is_bare: bool,
    /// Its own messages, lines and functions, for a pattern.
    pub own_texts: Vec<String>,
    /// The same for what else its process said.
    other_texts: Vec<String>,
    /// The patterns that match anywhere in the log, with where and what.
    matched: Vec<(String, String, String)>,
    /// Whatever can show which launcher, scheduler and libraries the job had.
    pub clues: Searchable,
}

/// Where a phrase was found, the most telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Main,
    Rest,
    Nearby,
    Bare,
}

struct Hit<'a> {
    cues: &'a Cues,
    part: Part,
    phrase: &'a str,
    found: &'a str,
}

impl Said {
    pub(super) fn of(job: &Job, failure: &Failure) -> Self {
        let mut said = Self::default();
        let main = failure.messages.iter().find(|message| !message.generic);
        for message in &failure.messages {
            // The links of a chain of exceptions have one form.
            match main.is_none_or(|main| main.form == message.form) {
                true => said.own_texts.push(message.text.clone()),
                false => said.other_texts.push(message.text.clone()),
            }
        }
        let last_lines = failure.last_lines.iter();
        said.other_texts
            .extend(last_lines.map(|line| line.text.clone()));
        let stacks = job.groups.get(failure.group).map(|group| &group.stacks);
        let stacks = stacks
            .into_iter()
            .flatten()
            .filter_map(|&it| job.stacks.get(it));
        let mut frames = stacks
            .flat_map(|it| it.frames.get(it.relevant.clone()))
            .flatten();
        said.is_bare = main.is_none()
            && failure.group == 0
            && failure.role != Role::Consequence
            && frames.all(|it| it.frame.function.is_none() && it.frame.file.is_none());
        said
    }

    /// Adds what it takes the log's text to know. Phrases are sought in nothing else.
    pub(super) fn read(&mut self, job: &Job, failure: &Failure, excerpt: &Excerpt) {
        let around = excerpt.around(failure);
        let is_own = |place: Place| failure.spans.iter().any(|span| span.contains(place));
        let stacks = failure.stacks.iter().filter_map(|&it| job.stacks.get(it));
        let frames: Vec<_> = stacks.flat_map(|stack| &stack.spans).collect();
        let lines = |wanted: &dyn Fn(Place) -> bool| -> Vec<&str> {
            let lines = around.iter().filter(|&(&place, _)| {
                wanted(place) && !frames.iter().any(|span| span.contains(place))
            });
            lines.map(|(_, &text)| text).collect()
        };
        // A warning that the process outlived is among its messages too.
        let main = failure.messages.iter().find(|message| !message.generic);
        let (own, asides): (Vec<_>, Vec<_>) = failure.messages.iter().partition(|message| {
            message.generic || main.is_none_or(|main| main.form == message.form)
        });
        let is_aside = |place: Place| asides.iter().any(|message| message.place == place);
        let mut own = own.iter().map(|message| message.text.as_str());
        self.main = Searchable::of(own.next().into_iter().chain(failure.signal));
        self.rest = own.map(|it| Searchable::of([it])).collect();
        self.lines = Searchable::of(lines(&|place| is_own(place) && !is_aside(place)));
        self.own_texts.extend(self.lines.lines().map(str::to_owned));
        // All that a guess covers is message.
        self.rest
            .extend((failure.origin == Origin::Guess).then(|| self.lines.clone()));

        if failure.group == 0 {
            // What follows a failure that explains itself is its consequence.
            let is_unexplained = self.is_bare || failure.role == Role::Consequence;
            let is_near =
                |place: Place| !is_own(place) && (place < failure.place || is_unexplained);
            // A guess can end before the line that says why.
            let is_next = |place: Place| {
                let line = place.line.saturating_sub(1);
                failure.origin == Origin::Guess && !is_own(place) && is_own(Place { line, ..place })
            };
            let last_lines = self.other_texts.iter().map(String::as_str);
            let last_lines = last_lines.chain(lines(&is_next));
            let matters = |line: &&str| !VOCABULARY.is_harmless(line);
            self.last_lines = Searchable::of(last_lines.filter(matters));
            self.nearby = Searchable::of(lines(&is_near).into_iter().filter(matters));
            self.read_patterns(job, excerpt);
        }

        let paths = job.files.iter().map(|file| file.path.as_str());
        let names = paths.take(2).filter_map(|path| path.rsplit('/').next());
        let shown = job.groups.iter().filter_map(|it| it.failures.first());
        let shown = shown.take(20).filter_map(|&it| job.failures.get(it));
        let reports = shown.flat_map(|failure| failure.messages.iter().take(20));
        let clues = names
            .chain(reports.flat_map(|message| [&*message.form, &*message.text]))
            .chain(excerpt.openings(failure))
            .chain(around.values().copied());
        self.clues = Searchable::of(clues);
    }

    pub(super) fn read_patterns(&mut self, job: &Job, excerpt: &Excerpt) {
        for (pattern, place, text) in excerpt.matched() {
            let file = job.files.get(place.file.0 as usize);
            let file = file.filter(|_| job.files.len() > 1);
            let of_file = file.map(|file| format!(" of {}", one_line(&file.path, 200)));
            let place = format!("line {}{}", place.line, of_file.unwrap_or_default());
            self.matched
                .push((pattern.to_owned(), place, text.to_owned()));
        }
    }

    /// The evidence for each of the notes.
    pub(super) fn weigh(&self, notes: &[&Cues]) -> Vec<Option<Evidence>> {
        let hits: Vec<_> = notes.iter().map(|cues| self.hit(cues)).collect();
        let stands = |hit: &&Hit<'_>| !hits.iter().flatten().any(|other| hit.yields_to(other));
        let weighed = notes.iter().zip(&hits).map(|(cues, hit)| {
            let by_pattern = cues.pattern.as_ref().and_then(|it| self.by_pattern(it));
            let by_phrase = hit.as_ref().filter(stands).map(Hit::evidence);
            by_pattern
                .into_iter()
                .chain(by_phrase)
                .max_by(Evidence::compare)
        });
        weighed.collect()
    }

    fn hit<'a>(&'a self, cues: &'a Cues) -> Option<Hit<'a>> {
        let within = |part: Part, passage: &'a Searchable, phrases: &'a [String]| {
            let hits = phrases.iter().filter_map(|phrase| {
                Some(Hit {
                    found: passage.find(phrase)?,
                    cues,
                    part,
                    phrase,
                })
            });
            hits.max_by_key(|hit| hit.phrase.len())
        };
        let says = |part, passage| within(part, passage, &cues.says);
        let mut own = [&self.main, &self.lines].into_iter().chain(&self.rest);
        // Common words mean nothing in a debugger's remarks, or twenty lines earlier.
        says(Part::Main, &self.main)
            .or_else(|| self.rest.iter().find_map(|it| says(Part::Rest, it)))
            .or_else(|| says(Part::Rest, &self.lines).filter(|_| !cues.is_fallback))
            .or_else(|| says(Part::Nearby, &self.last_lines))
            .or_else(|| says(Part::Nearby, &self.nearby).filter(|_| !cues.is_vague()))
            .or_else(|| {
                own.find_map(|it| within(Part::Bare, it, &cues.says_only))
                    .filter(|_| self.is_bare)
            })
    }

    fn by_pattern(&self, pattern: &str) -> Option<Evidence> {
        let regex = compiled_pattern(pattern)?;
        let evidence = |texts: &[String], confidence, score, differs: Option<String>| {
            let found = texts.iter().find_map(|text| regex.find(text))?;
            let found = one_line(found.as_str(), MOST_SHOWN);
            Some(Evidence {
                confidence: Some(confidence),
                score,
                shared: vec![format!("the note's pattern, in “{found}”")],
                differs: Vec::from_iter(differs),
                ..Evidence::default()
            })
        };
        let related = |texts, differs| evidence(texts, Confidence::Related, 2.0, Some(differs));
        evidence(&self.own_texts, Confidence::Likely, PATTERN_SCORE, None)
            .or_else(|| related(&self.other_texts, NEARBY.to_owned()))
            .or_else(|| {
                let (_, place, text) = self.matched.iter().find(|it| it.0 == pattern)?;
                let differs = format!("that is on {place}, and is not a failure's own message");
                related(std::slice::from_ref(text), differs)
            })
    }
}

impl Hit<'_> {
    fn is_own(&self) -> bool {
        self.part < Part::Nearby
    }

    fn is_likely(&self) -> bool {
        self.is_own() && !self.cues.is_symptom
    }

    fn yields_to(&self, other: &Self) -> bool {
        let precision = |hit: &Self| {
            let is_precise = (!hit.cues.is_fallback, !hit.cues.is_symptom);
            (
                hit.is_own(),
                is_precise,
                hit.part == Part::Main,
                hit.phrase.len(),
            )
        };
        let is_rival = other.is_likely() || other.is_own() == self.is_own();
        match (self.part, other.part) {
            (Part::Bare, _) => other.is_own(),
            (_, Part::Bare) => false,
            (Part::Nearby, _) if self.cues.is_symptom && other.is_own() => true,
            _ => self.cues.is_fallback && is_rival && precision(other) > precision(self),
        }
    }

    /// Its score is below that of a report of the very bug, which knows more than general advice.
    fn evidence(&self) -> Evidence {
        let score = match self.part {
            Part::Main => 1.1,
            Part::Rest => 1.0,
            // It can explain a symptom.
            Part::Nearby if !self.cues.is_vague() => 1.2,
            Part::Nearby => 0.5,
            Part::Bare => 0.1,
        };
        Evidence {
            confidence: Some(match self.is_likely() {
                true => Confidence::Likely,
                false => Confidence::Related,
            }),
            score: score + self.phrase.len().min(99) as f32 / 1000.0,
            shared: vec![format!("“{}”", one_line(self.found, MOST_SHOWN))],
            differs: Vec::from_iter((self.part == Part::Nearby).then(|| NEARBY.to_owned())),
            ..Evidence::default()
        }
    }
}
