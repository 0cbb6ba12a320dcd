//! Lists the survey's guesses where the forms leave a launch's end unexplained.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::case::{Aftermath, Case, Evidence, Guessed};
use super::identity::Identities;
use super::merge::Process;
use crate::failure::{self, Findings};
use crate::format::Formats;
use crate::model::{Kind, Owner, OwnerKind, Role, Signal};
use crate::survey::{Guess, Strength, Survey};

const MOST_LISTED: usize = 3;
/// A guess is sure only if it scores so much more than the next.
const CLEAR_LEAD: f32 = 2.0;
/// A launcher's message that names nobody is compared with so many failures.
const MOST_COMPARED: usize = 64;

/// `cases` are in order. A job's exit status shows that the launch `dead` failed.
pub(super) fn add(
    formats: &Formats,
    findings: &mut Findings,
    identities: &Identities,
    surveys: &mut [Survey],
    dead: Option<usize>,
    cases: &mut Vec<Case>,
) {
    let mut of_launch: Vec<Vec<usize>> = vec![Vec::new(); surveys.len()];
    for (index, case) in cases.iter().enumerate() {
        of_launch[case.owner.launch].push(index);
    }
    for (launch, survey) in surveys.iter_mut().enumerate() {
        let evidence = Evidence { findings };
        let mut open = OpenEnds::new(evidence, cases, &of_launch[launch]);
        let is_dead = survey.shows_failure || dead == Some(launch);
        let needed = open.needed(evidence, cases, is_dead);
        let mut guesses = std::mem::take(&mut survey.guesses);
        guesses.retain(|guess| !open.is_outdone(cases, identities, guess));
        let listed = listed(guesses, needed, open.has_death);
        if listed.is_empty() {
            open.blame_last_error(cases);
        }
        for (guess, guessed) in listed {
            let is_plain = guess.strength >= Strength::Plain && !guess.is_hollow;
            let events = add_events(formats, findings, guess);
            let evidence = Evidence { findings };
            for event in events {
                let owner = owner_of(evidence, identities, event);
                let own_end = open.take(evidence, cases, &owner, guessed);
                match own_end {
                    Some(index) => join(evidence, &mut cases[index], event, &owner, guessed),
                    None if guessed == Guessed::Further && !is_plain => {}
                    None if open.is_explained => {}
                    None => cases.push(alone(evidence, event, owner, guessed)),
                }
            }
        }
    }
}

/// The best guess that is strong enough, and those that may stand beside it.
fn listed(guesses: Vec<Guess>, needed: Option<Strength>, has_death: bool) -> Vec<(Guess, Guessed)> {
    let is_enough = |guess: &Guess| {
        needed.is_some_and(|needed| {
            guess.strength >= needed && !(guess.is_hollow && needed > Strength::Weak)
        })
    };
    let (enough, lesser): (Vec<Guess>, Vec<Guess>) = guesses.into_iter().partition(is_enough);
    let mut enough = enough.into_iter().peekable();
    let Some(best) = enough.next() else {
        // A plain complaint does not outrank a crash, but it is worth a look.
        let is_worth_a_look = |it: &Guess| {
            needed == Some(Strength::Strong) && it.strength == Strength::Plain && !it.is_hollow
        };
        let further = lesser
            .into_iter()
            .filter(is_worth_a_look)
            .take(MOST_LISTED - 1);
        return further.map(|guess| (guess, Guessed::Further)).collect();
    };
    let is_clear = (enough.peek()).is_none_or(|next| best.score - next.score >= CLEAR_LEAD);
    let is_sure = best.strength == Strength::Strong
        && !best.is_hollow
        && needed == Some(Strength::Weak)
        && has_death
        && is_clear;
    let guessed = if is_sure {
        Guessed::Sure
    } else {
        Guessed::Best
    };
    let further = enough.filter(|it| !it.is_hollow).take(MOST_LISTED - 1);
    let further = further.map(|guess| (guess, Guessed::Further));
    [(best, guessed)].into_iter().chain(further).collect()
}

fn add_events(formats: &Formats, findings: &mut Findings, guess: Guess) -> Range<usize> {
    let first = findings.events.len();
    for mut event in guess.events {
        let sentences = event.sentences.iter();
        let positions = sentences.flat_map(|it| failure::positions_in(formats, it));
        event.positions = positions.collect();
        findings.events.push(event);
    }
    first..findings.events.len()
}

/// A label outranks the rank that a message names.
fn owner_of(evidence: Evidence<'_>, identities: &Identities, event: usize) -> Owner {
    let event = evidence.event(event);
    let mut owner = identities.of(event.writer).clone();
    if owner.rank.is_none() && event.about.rank.is_some() && owner.kind != OwnerKind::Launcher {
        (owner.rank, owner.kind) = (event.about.rank, OwnerKind::Process);
    }
    identities.complete(&mut owner);
    owner
}

fn alone(evidence: Evidence<'_>, event: usize, owner: Owner, guessed: Guessed) -> Case {
    let mut case = evidence.case(vec![event], owner);
    case.guess = Some(guessed);
    if guessed == Guessed::Further {
        (case.kind, case.is_fatal) = (Kind::Error, false);
    }
    case
}

fn join(evidence: Evidence<'_>, case: &mut Case, event: usize, owner: &Owner, guessed: Guessed) {
    if std::mem::take(&mut case.hearsay) {
        case.launcher_messages.append(&mut case.events);
    }
    case.events.insert(0, event);
    case.owner.learn(owner);
    let place = evidence.event(event).at.place;
    if place < case.place || place.file != case.place.file || case.events.len() == 1 {
        case.place = place;
    }
    (case.kind, case.guess) = (Kind::Complaint, Some(guessed));
}

/// The ends in one launch that a guess could explain.
#[derive(Default)]
struct OpenEnds {
    all: Vec<usize>,
    /// In order: the aborts, exits and signals that nothing explains yet.
    open: Vec<usize>,
    named: FxHashMap<Process, usize>,
    /// Some failure tells its own reason, so a guess can only explain an end before that.
    is_explained: bool,
    /// A process gave up without a word: it called an abort or raised a wrapper.
    has_abort: bool,
    has_death: bool,
    first_reaction: Option<usize>,
}

impl OpenEnds {
    fn new(evidence: Evidence<'_>, cases: &[Case], all: &[usize]) -> Self {
        let mut ends = Self {
            all: all.to_vec(),
            ..Self::default()
        };
        for (&index, case) in all.iter().map(|index| (index, &cases[*index])) {
            ends.has_death |= case.is_fatal;
            let is_sure = case.is_fatal && evidence.doubt(case) < Aftermath::Much;
            if is_sure && case.role() == Role::Consequence && !evidence.is_mute(case) {
                ends.first_reaction.get_or_insert(index);
            }
            if !is_sure || case.role() == Role::Consequence || evidence.is_time_limit(case) {
                continue;
            }
            let is_mute = evidence.is_mute(case);
            if !is_mute && case.kind != Kind::Crash {
                ends.is_explained = true;
                break;
            }
            ends.has_abort |= is_mute && !case.hearsay;
            ends.open.push(index);
            ends.named
                .extend(Process::of(&case.owner).map(|it| (it, index)));
        }
        ends
    }

    /// What a process says after losing a peer is about that, whatever its words.
    fn is_outdone(&self, cases: &[Case], identities: &Identities, guess: &Guess) -> bool {
        self.first_reaction
            .map(|it| &cases[it])
            .is_some_and(|reaction| {
                guess.events.iter().all(|event| {
                    let owner = identities.of(event.writer);
                    event.at.place > reaction.place
                        && owner.may_be(&reaction.owner)
                        && event.about.rank.is_none()
                })
            })
            && !self.has_abort
    }

    /// How strong a guess must be to be listed at all.
    fn needed(&self, evidence: Evidence<'_>, cases: &[Case], is_dead: bool) -> Option<Strength> {
        let any = |test: &dyn Fn(&Case) -> bool| self.all.iter().any(|&it| test(&cases[it]));
        let is_violent = |case: &Case| {
            let is_kill = case.signal == Some(Signal::KILL) && case.kind == Kind::Exit;
            case.kind == Kind::Crash
                || is_kill
                || evidence.is_timeout(case)
                || evidence.is_cancellation(case)
        };
        let tells = |case: &Case| case.aftermath < Aftermath::Survival && !evidence.is_mute(case);
        match () {
            _ if self.is_explained && self.has_abort => Some(Strength::Plain),
            _ if self.is_explained => (!self.open.is_empty()).then_some(Strength::Strong),
            _ if !self.has_abort && any(&is_violent) => Some(Strength::Strong),
            _ if any(&|case| tells(case) && case.kind != Kind::Crash) => Some(Strength::Plain),
            _ => (self.has_death || is_dead).then_some(Strength::Weak),
        }
    }

    /// The end of the process that wrote a guess, where the log allows only that.
    fn take(
        &mut self,
        evidence: Evidence<'_>,
        cases: &[Case],
        owner: &Owner,
        guessed: Guessed,
    ) -> Option<usize> {
        let own = Process::of(owner).and_then(|it| self.named.remove(&it));
        let may_be_its = |&index: &usize| {
            let case = &cases[index];
            let names_first = evidence.first(case).form.names_first_to_exit;
            let is_several = owner.names_process() && case.ranks.is_some();
            // Of several processes that only exited, any may have written it.
            let is_open = case.hearsay && (names_first || self.open.len() > 1);
            case.guess.is_none() && case.owner.may_be(owner) && !is_open && !is_several
        };
        let mut open = self.open.iter().copied().take(MOST_COMPARED);
        let any = || {
            open.find(may_be_its)
                .filter(|_| guessed != Guessed::Further)
        };
        own.filter(|&own| {
            cases[own].guess.is_none()
                && (guessed != Guessed::Further || cases[own].kind != Kind::Crash)
        })
        .or_else(any)
    }

    /// An error that need not be fatal was so, where an abort without words follows it.
    fn blame_last_error(&self, cases: &mut [Case]) {
        if !self.has_abort || self.is_explained {
            return;
        }
        for &index in &self.all {
            let case = &cases[index];
            let mut ends = self.open.iter().take(MOST_COMPARED).map(|&it| &cases[it]);
            let precedes = ends.any(|end| end.place > case.place && end.owner.may_be(&case.owner));
            let is_own = case.owner.kind != OwnerKind::Launcher && !case.hearsay;
            if precedes && is_own && case.aftermath == Aftermath::Nothing {
                cases[index].is_fatal = true;
            }
        }
    }
}
