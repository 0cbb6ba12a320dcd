//! The answer in one line: the verdict, the reason in the log's own words, and who.

use super::stuck::{grounds, standstill};
use super::words::{cut, who};
use crate::model::{FirstCause, Job, Outcome, Progress, RankSet, Signal};
use crate::survey::shortened;
use crate::text::{Place, counted};

const LONGEST: usize = 240;
const LONGEST_QUOTE: usize = 150;

pub(crate) struct Headline {
    /// Like `First cause` or `Finished`.
    pub verdict: &'static str,
    pub text: String,
    /// Like `ranks 0-3`. Empty where the log does not tell.
    pub who: String,
    /// The line of the log that it quotes.
    pub place: Option<Place>,
}

impl Headline {
    pub(crate) fn of(job: &Job) -> Self {
        let is_recorded =
            (job.first_cause.as_ref()).is_some_and(|it| it.rule == FirstCause::RECORDED);
        if let Some(standstill) =
            standstill(job).filter(|_| job.outcome == Outcome::Stuck && !is_recorded)
        {
            return Self::stuck(job, &standstill);
        }
        let Some(cause) = &job.first_cause else {
            return Self::without_failure(job);
        };
        let failure = &job.failures[cause.failure];
        let group = &job.groups[failure.group];
        let verdict = first_cause_label(job).unwrap_or_default();
        let room = LONGEST - verdict.len() - ": ".len() - " · ".chars().count();
        // What the recorders show names its ranks itself.
        let who = if is_recorded {
            String::new()
        } else {
            who(job, group)
        };
        let text = match job.ending.silence.map(|it| it.progress) {
            Some(Progress::Working) if job.outcome == Outcome::Failed => {
                let reason = cut(&group.reason, LONGEST_QUOTE);
                format!("{reason} · still printing, so slow rather than hung")
            }
            _ => group.reason.clone(),
        };
        Self {
            verdict,
            who: cut(&who, room.saturating_sub(text.chars().count())).into(),
            text,
            place: Some(failure.reason_place()),
        }
    }

    /// The time-out that ended the wait follows, as far as there is room.
    fn stuck(job: &Job, standstill: &str) -> Self {
        let failure = job.first_cause.as_ref().map(|it| &job.failures[it.failure]);
        let reason = failure.map(|it| format!(" · {}", job.groups[it.group].reason));
        let party = job.hang.as_ref().and_then(|hang| hang.parties.first());
        let dump = party.and_then(|it| job.stacks[it.stack].spans.first());
        let text = format!("{standstill}{}", reason.unwrap_or_default());
        Self {
            verdict: "Stuck",
            text: cut(&text, LONGEST - "Stuck: ".len()).into(),
            who: String::new(),
            place: (dump.map(|span| span.start())).or(failure.map(|it| it.reason_place())),
        }
    }

    fn without_failure(job: &Job) -> Self {
        let ending = &job.ending;
        let stops = match &ending.last_line {
            Some(line) => format!(
                "the log stops after \"{}\"",
                shortened(&line.text, LONGEST_QUOTE)
            ),
            None if job.stacks.is_empty()
                && (job.files.first()).is_some_and(|it| it.transcript.is_some()) =>
            {
                "there is no log, and the other files show no failure".to_owned()
            }
            None if job.stacks.is_empty() && job.notices.is_empty() => {
                let is_empty = job.files.iter().all(|file| file.lines == 0);
                let what = if is_empty {
                    "is empty"
                } else {
                    "holds only blank or harmless lines"
                };
                format!("the log {what}")
            }
            None if job.stacks.is_empty() => "the log could not be read".to_owned(),
            None => format!(
                "the log holds only {}",
                counted(job.stacks.len() as u64, "stack")
            ),
        };
        let ranks = RankSet::union(job.launches.iter().map(|launch| &launch.ranks)).len();
        let (verdict, text) = match (job.outcome, &ending.other_file) {
            (Outcome::Failed, _) => {
                let status = ending.exit_status.unwrap_or_default();
                let signal = Signal::from_exit_code(status).map(|it| format!(" ({})", it.name()));
                let signal = signal.unwrap_or_default();
                (
                    "Failed",
                    format!("exit status {status}{signal} and no message; {stops}"),
                )
            }
            (_, Some(other)) => ("Not the log of a job", format!("it looks like {other}")),
            (Outcome::Stuck, _) => (
                "Stuck",
                "the log holds the stacks of waiting processes".into(),
            ),
            (Outcome::Finished, _) if ranks > 0 => (
                "Finished",
                format!("no failure in {}", counted(ranks, "rank")),
            ),
            (Outcome::Finished, _) => ("Finished", "no failure".to_owned()),
            (Outcome::Unknown, _) => ("No failure message", stops),
        };
        let quoted = ending
            .normal_end
            .as_ref()
            .filter(|_| job.outcome == Outcome::Finished);
        Self {
            verdict,
            text,
            who: String::new(),
            place: quoted.or(ending.last_line.as_ref()).map(|line| line.place),
        }
    }
}

/// What the first cause is to its job, like `First cause`, or `Best lead` where the log does not decide.
pub(crate) fn first_cause_label(job: &Job) -> Option<&'static str> {
    let is_decided = job.first_cause.as_ref()?.decided;
    Some(match job.outcome {
        Outcome::Finished => "Finished despite",
        Outcome::Stuck => "Stuck",
        Outcome::Failed if is_decided => "First cause",
        Outcome::Failed | Outcome::Unknown => "Best lead",
    })
}

/// Why the headline says what it does, in one sentence.
pub(crate) fn explanation(job: &Job) -> Option<String> {
    let ending = &job.ending;
    match (job.outcome, &job.first_cause, &ending.normal_end) {
        (Outcome::Finished, _, Some(end)) => Some(format!(
            "Line {}{} shows a normal end: \"{}\".",
            end.place.line,
            match &job.files[..] {
                [_] => String::new(),
                files => format!(" of {}", files[end.place.file.0 as usize].path),
            },
            shortened(&end.text, LONGEST_QUOTE / 2)
        )),
        (Outcome::Finished, _, None) => Some("The job exited with status 0.".to_owned()),
        (_, Some(cause), _) if cause.rule == FirstCause::RECORDED => {
            Some(cause.explanation.to_owned())
        }
        (_, Some(cause), _) => grounds(job).or_else(|| Some(cause.explanation.to_owned())),
        (Outcome::Stuck, None, _) => grounds(job),
        (Outcome::Unknown, None, _) if ending.last_line.is_some() => Some(
            "Nothing shows a normal end either, so the job may have died, or may still run."
                .to_owned(),
        ),
        _ => None,
    }
}
