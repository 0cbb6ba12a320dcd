//! The rules that rank a launch's failures. The one that decides is the explanation shown.

use std::cmp::Ordering;

use crate::job::case::{Aftermath, Case, Evidence, Guessed};
use crate::model::{Event, FirstCause, Kind, Role, Signal, Time};

/// A failure to which a rule applies yields to every one to which it does not.
struct Rule {
    name: &'static str,
    applies: fn(Evidence<'_>, &Case) -> bool,
    /// What to say where it applies to the runner-up, and whether that settles it.
    to_rival: (&'static str, bool),
    /// Likewise, where it applies to the best failure too.
    to_best: (&'static str, bool),
}

/// The earlier rule counts for more. Where none decides, the earlier failure comes first.
const RULES: [Rule; 12] = [
    Rule {
        name: "clean-up",
        applies: |evidence, case| {
            let first = evidence.first(case);
            let is_launchers = case.kind == Kind::CleanUp || first.is_launchers || first.form.echo;
            case.role() == Role::Consequence && is_launchers && !evidence.is_cancellation(case)
        },
        to_rival: (
            "All else that is reported is the launcher noting exits and cleaning up.",
            true,
        ),
        to_best: (
            "Only the launcher's clean-up is reported, and not what led to it.",
            false,
        ),
    },
    Rule {
        name: "further-guess",
        applies: |_, case| case.guess == Some(Guessed::Further),
        to_rival: (
            "A message that no form describes reads like an error too, and may be the reason.",
            false,
        ),
        to_best: ("This is a guess, and not the only one.", false),
    },
    Rule {
        name: "reaction",
        applies: |_, case| case.role() == Role::Consequence,
        to_rival: (
            "The other failures only react to one: they are processes that lost a peer or were stopped.",
            true,
        ),
        to_best: (
            "Every failure here is a reaction to something that the log does not show, so suspect a process that did not report.",
            false,
        ),
    },
    Rule {
        name: "survived",
        applies: |_, case| !case.is_fatal && case.aftermath >= Aftermath::Much,
        to_rival: (
            "Its process went on after the other error, so that is not why the job ended.",
            true,
        ),
        to_best: (
            "Nothing fatal is reported. This is the first error, and output goes on after it.",
            false,
        ),
    },
    Rule {
        name: "time-limit",
        applies: |evidence, case| evidence.is_time_limit(case),
        to_rival: (
            "The job also ran into its time limit, as jobs do that wait for a failed process.",
            true,
        ),
        to_best: (
            "The job ran into its time limit and no process failed before that, though a limit can hide a hang.",
            true,
        ),
    },
    Rule {
        name: "exit-code",
        applies: |evidence, case| {
            let is_exit = case.kind == Kind::Exit && case.signal.is_none();
            case.hearsay && (is_exit || evidence.first(case).form.echo)
        },
        to_rival: (
            "The other failure is only an exit code, which gives no cause.",
            true,
        ),
        to_best: (
            "Only the launcher reports a failure and it gives no cause, so this is merely the first lead.",
            false,
        ),
    },
    Rule {
        name: "kill",
        applies: |_, case| {
            case.hearsay && case.kind == Kind::Exit && case.signal == Some(Signal::KILL)
        },
        to_rival: (
            "The other failure is only a kill, which gives no cause.",
            true,
        ),
        to_best: (
            "The log does not say who killed this process; running out of memory is the usual reason.",
            false,
        ),
    },
    Rule {
        name: "not-fatal",
        applies: |_, case| !case.is_fatal,
        to_rival: ("The other error need not be fatal, and this one is.", true),
        to_best: (
            "This error need not be fatal, but nothing else in the log gives a cause.",
            false,
        ),
    },
    Rule {
        name: "may-be-handled",
        applies: |evidence, case| evidence.doubt(case) == Aftermath::Much,
        to_rival: (
            "An exception is printed too, but output goes on after it, so the program may have handled it.",
            false,
        ),
        to_best: (MAY_BE_HANDLED, false),
    },
    Rule {
        name: "seen-from-outside",
        applies: |evidence, case| {
            let is_lost =
                |&it: &usize| evidence.event(it).is_headless && evidence.event(it).is_generic;
            match case.hearsay {
                true => case.kind != Kind::Limit,
                false => case.kind != Kind::PeerLost && case.events.iter().all(is_lost),
            }
        },
        to_rival: (
            "A process's own report outranks a death of which the log has no first-hand word.",
            true,
        ),
        to_best: (
            "The log shows that this process died, but no message of its own that says why.",
            true,
        ),
    },
    Rule {
        name: "says-nothing",
        applies: |evidence, case| {
            let shows_where = case.signal.is_some() && evidence.first(case).has_stack;
            evidence.is_mute(case) && !shows_where
        },
        to_rival: (
            "This says what went wrong, and the other failure only says that something did.",
            true,
        ),
        to_best: (
            "This says that something failed, but not why. The lines before it may.",
            false,
        ),
    },
    Rule {
        name: "launchers-order",
        applies: |evidence, case| {
            !(case.hearsay
                && case
                    .all_events()
                    .any(|it| evidence.event(it).is_named_first))
        },
        to_rival: ("The launcher saw this failure first.", true),
        // Most failures are named by no launcher, so this is no weakness.
        to_best: ("", true),
    },
];

const MAY_BE_HANDLED: &str = "Output goes on after this exception and nothing shows that it ended the process, so the program may have handled it.";

pub(super) struct Suspect<'a> {
    pub index: usize,
    pub case: &'a Case,
    /// By rule.
    yields: [bool; RULES.len()],
    time: Option<Time>,
    /// A few lines follow its exception, and no launcher speaks of it.
    is_unconfirmed: bool,
    /// An abort or a signal that the same process reported later is part of it.
    has_later_end: bool,
    first: &'a Event,
}

impl<'a> Suspect<'a> {
    pub(super) fn new(evidence: Evidence<'a>, case: &'a Case, index: usize) -> Self {
        let is_end = |it: usize| evidence.event(it).is_generic;
        Self {
            index,
            case,
            yields: std::array::from_fn(|rule| (RULES[rule].applies)(evidence, case)),
            time: case
                .events
                .iter()
                .find_map(|&it| evidence.event(it).at.time),
            is_unconfirmed: evidence.doubt(case) == Aftermath::Little
                && case.launcher_messages.is_empty(),
            first: evidence.first(case),
            has_later_end: !is_end(case.events[0]) && case.all_events().any(is_end),
        }
    }

    pub(super) fn may_be_cause(&self) -> bool {
        self.case.role() != Role::Consequence
    }

    fn by_time(&self, other: &Self) -> Option<Ordering> {
        self.time?.order(other.time?)
    }
}

pub(super) fn best<'a, 'b>(all: impl Iterator<Item = &'b Suspect<'a>>) -> Option<&'b Suspect<'a>> {
    // Only some clocks can be compared, so this is no total order, and must not be used to sort.
    all.min_by(|one, other| {
        let by_time = || one.by_time(other).unwrap_or(one.index.cmp(&other.index));
        let rank = |it: &Suspect<'_>| (it.case.kind != Kind::Desync, it.yields);
        rank(one).cmp(&rank(other)).then_with(by_time)
    })
}

/// The explanation of what the flight recorders show, and whether that settles it.
fn recorded(finding: &Event) -> (&'static str, bool) {
    match (
        finding.is_timeout,
        finding.is_named_first && !finding.form.unreliable,
    ) {
        (true, true) => (
            "The flight recorders show where the ranks parted ways.",
            true,
        ),
        (true, false) if finding.form.unreliable => (
            "The flight recorders show who waits. A rank that hangs or has died may write no dump, but its file may also just be elsewhere.",
            false,
        ),
        (true, false) => (
            "The flight recorders show where the ranks wait, but not whose fault that is.",
            false,
        ),
        (false, _) => (
            "The flight recorders show that the ranks disagreed. The collective went through, so its result is probably wrong.",
            false,
        ),
    }
}

pub(super) fn explain(best: &Suspect<'_>, rival: Option<&Suspect<'_>>) -> FirstCause {
    let mut rules = RULES.iter().zip(best.yields);
    let weakness = rules.find(|(rule, yields)| *yields && !rule.to_best.0.is_empty());
    let parting = rival.and_then(|rival| {
        let rule = (0..RULES.len()).find(|&rule| best.yields[rule] != rival.yields[rule])?;
        Some(&RULES[rule])
    });
    let is_shared_weakness =
        weakness.is_some() && parting.is_some_and(|rule| rule.to_best.0.is_empty());
    let is_left_open =
        parting.is_some_and(|rule| !rule.to_rival.1) && best.case.kind != Kind::Limit;
    let both = |kind| rival.is_some_and(|it| it.case.kind == kind) && best.case.kind == kind;
    let is_tie = rival.is_some() && parting.is_none() && !both(Kind::Limit);
    let is_earlier = rival.is_some_and(|rival| best.by_time(rival) == Some(Ordering::Less));
    let is_one_file = rival.is_none_or(|it| it.case.place.file == best.case.place.file);
    let is_unconfirmed = best.is_unconfirmed && rival.is_none_or(Suspect::may_be_cause);
    let (rule, (explanation, decided)) = match (weakness, best.case.guess) {
        _ if best.case.kind == Kind::Desync => (FirstCause::RECORDED, recorded(best.first)),
        _ if best.first.form.interrupt => (
            "cancelled",
            (
                "The job was cancelled from outside, and the log does not say by whom or why.",
                false,
            ),
        ),
        (Some((rule, _)), _) if !rule.to_best.1 => (rule.name, rule.to_best),
        (_, Some(Guessed::Sure)) if !is_tie => (
            "last-words",
            (
                "No form describes this message, so it is a guess: it reads like an error, and the job ends right after it.",
                true,
            ),
        ),
        (_, Some(_)) => (
            "guess",
            (
                "No form describes this message, so it is a guess: of the log's lines, it reads most like the reason.",
                false,
            ),
        ),
        _ if is_tie && is_earlier => (
            "earlier-time",
            (
                "Several different failures each look like a cause, and this one has the earliest time.",
                true,
            ),
        ),
        _ if is_tie && is_one_file => (
            "printed-first",
            (
                "Several different failures each look like a cause; this one is printed first, but a log's order is not the order in time.",
                false,
            ),
        ),
        _ if is_tie => (
            "separate-files",
            (
                "Several different failures each look like a cause, and separate files do not show which came first.",
                false,
            ),
        ),
        _ if is_unconfirmed => ("may-be-handled", (MAY_BE_HANDLED, false)),
        (Some((rule, _)), _) if !is_shared_weakness && !is_left_open => {
            let is_witnessed = best.case.hearsay || !best.case.launcher_messages.is_empty();
            (
                rule.name,
                (
                    rule.to_best.0,
                    is_witnessed && best.case.role() == Role::Cause,
                ),
            )
        }
        _ if best.case.kind == Kind::Limit => (
            "system",
            ("The system itself names this as the cause.", true),
        ),
        _ => match parting {
            Some(rule) => (rule.name, rule.to_rival),
            None if best.has_later_end => (
                "own-complaint",
                (
                    "A process's own message outranks the abort, signal or exit that followed it, and nothing else failed.",
                    true,
                ),
            ),
            None => (
                "only-failure",
                ("No other kind of failure is reported in this launch.", true),
            ),
        },
    };
    FirstCause {
        failure: best.index,
        rule,
        explanation,
        decided,
    }
}
