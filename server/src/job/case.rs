//! A failure in the making: the events that tell of it.

use crate::failure::Findings;
use crate::mask;
use crate::model::{Event, Form, Kind, Origin, Owner, RankSet, Role, Sentence, Signal};
use crate::survey;
use crate::text::Place;

/// A dying process can still flush 8 KB of output, which is hardly more lines than this.
pub(super) const LINES_OF_A_BUFFER: u32 = 1000;

#[derive(Clone, Copy)]
pub(super) struct Evidence<'a> {
    pub findings: &'a Findings,
}

pub(super) struct Case {
    /// Its own events in order, or the launcher's message that it rests on. Never empty.
    pub events: Vec<usize>,
    /// Launchers' further events about it.
    pub launcher_messages: Vec<usize>,
    pub place: Place,
    pub owner: Owner,
    /// The ranks of a launcher's message on several.
    pub ranks: Option<RankSet>,
    pub signal: Option<Signal>,
    /// That of its most telling event.
    pub kind: Kind,
    pub hearsay: bool,
    /// The process did not go on.
    pub is_fatal: bool,
    pub aftermath: Aftermath,
    pub guess: Option<Guessed>,
}

/// How a guess stands among those of its launch, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Guessed {
    /// It is plainly worded, a death follows, and no other message comes near.
    Sure,
    Best,
    Further,
}

/// What follows a failure's own events.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Aftermath {
    /// Nothing that speaks against its being the process's end.
    Nothing,
    /// A few more lines.
    Little,
    /// Many lines or another failure, which may yet be buffered output and a crash on the way out.
    Much,
    /// More of the process's own lines than it can have had in a buffer.
    Survival,
}

pub(super) fn role_of(kind: Kind) -> Role {
    match kind {
        Kind::Complaint | Kind::AbortCall | Kind::Crash | Kind::Limit | Kind::Desync => Role::Cause,
        Kind::PeerLost | Kind::Stopped | Kind::CleanUp => Role::Consequence,
        Kind::Error | Kind::Exit | Kind::Stall | Kind::Unconfirmed | Kind::Harmless => {
            Role::Unknown
        }
    }
}

impl Case {
    pub(super) fn role(&self) -> Role {
        role_of(self.kind)
    }

    pub(super) fn all_events(&self) -> impl Iterator<Item = usize> {
        self.events.iter().chain(&self.launcher_messages).copied()
    }
}

impl<'a> Evidence<'a> {
    pub(super) fn event(self, index: usize) -> &'a Event {
        &self.findings.events[index]
    }

    pub(super) fn form(self, index: usize) -> &'a Form {
        &self.event(index).form
    }

    pub(super) fn first(self, case: &Case) -> &'a Event {
        self.event(case.events[0])
    }

    pub(super) fn is_same_form(self, one: usize, other: usize) -> bool {
        std::ptr::eq(self.form(one), self.form(other))
    }

    /// The events that tell of failures: the processes' own, or the launchers' messages on them.
    pub(super) fn failures(self, launcher_messages: bool) -> impl Iterator<Item = usize> {
        let events = self.findings.events.iter().enumerate();
        let wanted = events
            .filter(move |(_, it)| it.is_failure() && it.is_launcher_message == launcher_messages);
        let wanted = wanted.filter(|(_, it)| !super::dumps::is_joined_late(it));
        wanted.map(|(index, _)| index)
    }

    pub(super) fn is_unreliable(self, index: usize) -> bool {
        self.form(index).unreliable && self.event(index).about.rank.is_none()
    }

    /// `MPI_Abort` is how a process ends after saying what is wrong, and what it said may bear no rank.
    pub(super) fn is_bare_abort(self, case: &Case) -> bool {
        (case.events.iter()).all(|&event| self.event(event).kind == Kind::AbortCall)
    }

    /// Whether it says that something failed, and nothing of why.
    pub(super) fn is_mute(self, case: &Case) -> bool {
        let says_nothing = |event: &Event| match event.kind {
            Kind::Crash | Kind::Limit | Kind::Stall | Kind::Desync => false,
            _ if event.is_launchers || event.form.echo => true,
            Kind::PeerLost => event.sentences.iter().all(|it| it.is_wrapper),
            // A C++ exception without `what()` has only its type.
            _ if event.form.exception && event.form.raises_signal && !event.has_details => true,
            _ => event.is_generic || !event.sentences.iter().any(is_telling),
        };
        case.kind != Kind::Crash && case.events.iter().all(|&it| says_nothing(self.event(it)))
    }

    /// All that was said of it, the most telling first.
    pub(super) fn sentences(self, case: &Case) -> Vec<(&'a Event, &'a Sentence)> {
        let of_event = |index| {
            let event = self.event(index);
            event.sentences.iter().map(move |it| (event, it))
        };
        let mut sentences: Vec<_> = case.all_events().flat_map(of_event).collect();
        sentences.sort_by_key(|(event, sentence)| {
            (
                !case.hearsay && event.is_launcher_message,
                event.form.generic || sentence.is_wrapper,
                event.origin != Origin::Guess && event.is_generic && case.role() == Role::Cause,
                event.form.survivable,
            )
        });
        sentences
    }

    /// Whether a process that gave the first event is expected to give the second.
    pub(super) fn announces(self, earlier: usize, later: usize) -> bool {
        let (earlier, later) = (self.event(earlier), self.event(later));
        // A message that raises the signal itself is no report of an earlier one's.
        let is_signal = later.signal.is_some()
            && (later.form.generic || !later.form.raises_signal)
            && earlier.next_signal == later.signal;
        // An exception that says what it is may be anyone's.
        let follows = !(later.form.exception && later.has_details)
            && (later.form.follows.iter()).any(|name| **name == *earlier.form.name);
        // A library's error comes again inside the exception that is raised for it.
        let words = |event: &Event| Some(mask::hash(event.sentences.first()?.text.as_bytes()));
        let is_wrapper = later.sentences.iter().all(|it| it.is_wrapper);
        let is_passed_on = later.form.exception
            && !earlier.form.exception
            && (words(earlier) == words(later) || (is_wrapper && earlier.kind == Kind::Complaint));
        is_signal
            || follows
            || is_passed_on
            || (earlier.form.then_aborts && later.kind == Kind::AbortCall)
    }

    pub(super) fn is_timeout(self, case: &Case) -> bool {
        case.events.iter().any(|&it| self.event(it).is_timeout)
    }

    pub(super) fn is_cancellation(self, case: &Case) -> bool {
        case.hearsay && case.all_events().any(|it| self.form(it).interrupt)
    }

    pub(super) fn is_time_limit(self, case: &Case) -> bool {
        case.kind == Kind::Limit && self.is_timeout(case)
    }

    /// What speaks against its having ended the process. An exit with an error code settles that.
    pub(super) fn doubt(self, case: &Case) -> Aftermath {
        let is_exit = |&launcher_message: &usize| {
            let event = self.event(launcher_message);
            event.exit_code.is_some() && event.signal.is_none()
        };
        if !case.is_fatal || case.launcher_messages.iter().any(is_exit) {
            Aftermath::Nothing
        } else {
            case.aftermath
        }
    }

    /// The signal that it died of or was about to.
    pub(super) fn likely_signal(self, case: &Case) -> Option<Signal> {
        let announced = || (case.events.iter()).find_map(|&it| self.event(it).next_signal);
        case.signal.or_else(announced)
    }

    pub(super) fn case(self, events: Vec<usize>, owner: Owner) -> Case {
        let all = || events.iter().map(|&event| self.event(event));
        let first = self.event(events[0]);
        // What a process says first decides: a crash after a lost peer is part of its clean-up.
        // But what it survived gives way to what it died of, unless that is only a signal.
        let telling = all().filter(|event| !event.form.survivable && !event.form.generic);
        let mut kinds = telling.chain(all()).map(|event| event.kind);
        let kind = kinds.find(|&kind| role_of(kind) != Role::Unknown);
        Case {
            place: first.at.place,
            signal: all().find_map(|event| event.signal),
            kind: kind.unwrap_or(first.kind),
            hearsay: first.is_launcher_message,
            is_fatal: all().any(|event| !event.form.survivable),
            aftermath: Aftermath::Nothing,
            launcher_messages: Vec::new(),
            ranks: None,
            guess: None,
            owner,
            events,
        }
    }
}

fn is_telling(sentence: &Sentence) -> bool {
    !sentence.is_wrapper && !survey::is_hollow(&sentence.text)
}
