//! Lowers reports to events. A format file's `role` becomes a kind here.

use std::sync::Arc;

use super::record::Report;
use crate::format::{FailureForm, FailureSpec, Formats, Role, Teller};
use crate::model::{Event, Form, Kind, Moment, Origin, Sentence, Signal};

/// One for each report, in their order.
pub(super) fn events(formats: &Formats, reports: Vec<Report>) -> Vec<Event> {
    let mut forms = vec![None; formats.failures.len()];
    let event = |report: Report| {
        let described = &formats.failures[report.form];
        let form = forms[report.form].get_or_insert_with(|| Arc::new(form(described)));
        event(formats, report, form.clone())
    };
    let mut events: Vec<Event> = reports.into_iter().map(event).collect();
    events.shrink_to_fit();
    events
}

fn form(
    FailureForm {
        name, title, spec, ..
    }: &FailureForm,
) -> Form {
    Form {
        name: name.clone(),
        title: title.clone(),
        by: spec.by,
        follows: spec.follows.clone(),
        raises_signal: spec.then.is_some(),
        passes_signal_on: spec.then.as_deref() == Some("same"),
        then_aborts: spec.then_aborts,
        survivable: spec.survivable,
        catchable: spec.catchable,
        shepherded: spec.shepherded,
        finding: spec.finding,
        generic: spec.generic,
        exception: spec.exception,
        echo: spec.echo,
        unreliable: spec.unreliable,
        names_first_to_exit: spec.first_to_exit,
    }
}

fn event(formats: &Formats, mut report: Report, form: Arc<Form>) -> Event {
    let spec = &formats.failures[report.form].spec;
    // Where the log ends before an exception's message, only its frames tell whose it is.
    if spec.exception && !report.has_words {
        report.message.clear();
        if report.is_in_launcher {
            (report.by_launcher, report.role) = (true, Some(Role::Consequence));
        }
    }
    let is_verdict = matches!(spec.by, Teller::Launcher | Teller::Parent) || report.by_launcher;
    // A chain of exceptions that is cut off ends with its last whole link.
    if report.message.is_empty()
        && let Some(link) = report.origins.pop()
    {
        (report.message_line, report.message) = link;
    }
    let is_wordless = report.message.is_empty() && report.reason.is_empty();
    Event {
        at: Moment {
            place: report.place,
            time: report.time,
        },
        kind: kind(&report, spec, is_verdict),
        sentences: sentences(formats, &mut report, &form),
        origin: Origin::Form,
        is_generic: spec.generic || report.role == Some(Role::Consequence) || is_wordless,
        next_signal: (spec.then.as_deref()).and_then(|it| report.signal.or(Signal::parse(it))),
        form,
        is_verdict,
        lines: report.runs,
        writer: report.writer,
        is_launchers: report.by_launcher,
        subject: report.subject,
        tasks: report.tasks,
        test: report.group,
        alias: report.alias,
        signal: report.signal,
        exit_code: report.exit_code,
        is_timeout: report.timeout,
        wait: report.wait,
        is_named_first: report.is_lead,
        is_headless: report.is_headless,
        has_details: report.details_seen != 0,
        has_stack: report.has_stack,
        positions: report.positions,
        mappings: report.mappings,
        last_lines: report.last_lines,
        last_lines_are_shared: report.last_lines_are_shared,
        clock: report.clock,
        repeats: report.repeats,
    }
}

fn kind(report: &Report, spec: &FailureSpec, is_verdict: bool) -> Kind {
    match report.role.or(spec.role) {
        _ if !report.is_confirmed => Kind::Unconfirmed,
        _ if spec.harmless => Kind::Harmless,
        _ if spec.survivable && spec.timeout => Kind::Stall,
        Some(Role::Consequence) if is_verdict => Kind::CleanUp,
        Some(Role::Consequence) if report.is_interrupt => Kind::Stopped,
        Some(Role::Consequence) => Kind::PeerLost,
        // `ProcessExitedException: process 2 terminated with signal SIGSEGV`
        Some(Role::Cause) if report.by_launcher && report.signal.is_some() => Kind::Crash,
        Some(Role::Cause) if is_verdict => Kind::Limit,
        Some(Role::Cause) if spec.generic => Kind::AbortCall,
        Some(Role::Cause) => Kind::Complaint,
        Some(Role::Unknown) if is_verdict => Kind::Exit,
        Some(Role::Unknown) => Kind::Error,
        None if report.signal.is_some_and(Signal::is_crash) => Kind::Crash,
        None if report.signal.is_some_and(Signal::is_request_to_stop) => Kind::Stopped,
        None if is_verdict || spec.generic || report.signal.is_some() => Kind::Exit,
        None => Kind::Error,
    }
}

fn sentences(formats: &Formats, report: &mut Report, form: &Form) -> Vec<Sentence> {
    let message = std::mem::take(&mut report.message);
    let text = match (&*message, &*report.reason) {
        ("", "") => form.title.to_string(),
        (words, reason) if words.ends_with(reason) => message,
        ("", reason) => reason.to_owned(),
        (words, reason) => format!("{words}: {reason}"),
    };
    let line = report.message_line.max(report.reason_line);
    let sentence = |(line, text): (_, String)| Sentence {
        line,
        is_wrapper: !form.generic
            && formats
                .wrappers
                .iter()
                .any(|it| it.is_match(text.as_bytes())),
        text,
    };
    // Left to grow, it would have room for four, for each of a job's ranks.
    let mut sentences = Vec::with_capacity(report.origins.len() + 1);
    sentences.extend(report.origins.drain(..).chain([(line, text)]).map(sentence));
    sentences
}
