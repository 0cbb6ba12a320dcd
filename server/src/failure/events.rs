//! Finishes pending events. A format file's `role` becomes a kind here.

use std::sync::Arc;

use super::record::PendingEvent;
use crate::format::{FailureForm, FailureSpec, Formats, Role, Teller};
use crate::model::{Event, Form, Kind, Moment, Origin, Sentence, Signal};

/// One for each pending event, in their order.
pub(super) fn events(formats: &Formats, pending: Vec<PendingEvent>) -> Vec<Event> {
    let mut forms = vec![None; formats.failures.len()];
    let event = |pending: PendingEvent| {
        let described = &formats.failures[pending.form];
        let form = forms[pending.form].get_or_insert_with(|| Arc::new(form(described)));
        event(formats, pending, form.clone())
    };
    let mut events: Vec<Event> = pending.into_iter().map(event).collect();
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
        interrupt: spec.interrupt,
        unreliable: spec.unreliable,
        names_first_to_exit: spec.first_to_exit,
    }
}

fn event(formats: &Formats, mut pending: PendingEvent, form: Arc<Form>) -> Event {
    let spec = &formats.failures[pending.form].spec;
    // Where the log ends before an exception's message, only its frames tell whose it is.
    if spec.exception && !pending.has_words {
        pending.message.clear();
        if pending.is_in_launcher {
            (pending.by_launcher, pending.role) = (true, Some(Role::Consequence));
        }
    }
    let is_launcher_message =
        matches!(spec.by, Teller::Launcher | Teller::Parent) || pending.by_launcher;
    // A chain of exceptions that is cut off ends with its last whole link.
    if pending.message.is_empty()
        && let Some(link) = pending.origins.pop()
    {
        (pending.message_line, pending.message) = link;
    }
    let is_wordless = pending.message.is_empty() && pending.reason.is_empty();
    Event {
        at: Moment {
            place: pending.place,
            time: pending.time,
        },
        kind: kind(&pending, spec, is_launcher_message),
        sentences: sentences(formats, &mut pending, &form),
        origin: Origin::Form,
        is_generic: spec.generic || pending.role == Some(Role::Consequence) || is_wordless,
        next_signal: (spec.then.as_deref()).and_then(|it| pending.signal.or(Signal::parse(it))),
        form,
        is_launcher_message,
        lines: pending.runs,
        writer: pending.writer,
        is_launchers: pending.by_launcher,
        about: pending.about,
        tasks: pending.tasks,
        test: pending.group,
        alias: pending.alias,
        signal: pending.signal,
        exit_code: pending.exit_code,
        is_timeout: pending.timeout,
        wait: pending.wait,
        is_named_first: pending.is_named_first,
        is_headless: pending.is_headless,
        has_details: pending.details_seen != 0,
        has_stack: pending.has_stack,
        positions: pending.positions,
        mappings: pending.mappings,
        last_lines: pending.last_lines,
        last_lines_are_shared: pending.last_lines_are_shared,
        clock: pending.clock,
        repeats: pending.repeats,
    }
}

fn kind(pending: &PendingEvent, spec: &FailureSpec, is_launcher_message: bool) -> Kind {
    match pending.role.or(spec.role) {
        _ if !pending.is_confirmed => Kind::Unconfirmed,
        _ if spec.harmless => Kind::Harmless,
        _ if spec.survivable && spec.timeout => Kind::Stall,
        Some(Role::Consequence) if is_launcher_message => Kind::CleanUp,
        Some(Role::Consequence) if pending.is_interrupt => Kind::Stopped,
        Some(Role::Consequence) => Kind::PeerLost,
        // `ProcessExitedException: process 2 terminated with signal SIGSEGV`
        Some(Role::Cause) if pending.by_launcher && pending.signal.is_some() => Kind::Crash,
        Some(Role::Cause) if is_launcher_message => Kind::Limit,
        Some(Role::Cause) if spec.generic => Kind::AbortCall,
        Some(Role::Cause) => Kind::Complaint,
        Some(Role::Unknown) if is_launcher_message => Kind::Exit,
        Some(Role::Unknown) => Kind::Error,
        None if pending.signal.is_some_and(Signal::is_crash) => Kind::Crash,
        None if pending.signal.is_some_and(Signal::is_request_to_stop) => Kind::Stopped,
        None if is_launcher_message || spec.generic || pending.signal.is_some() => Kind::Exit,
        None => Kind::Error,
    }
}

fn sentences(formats: &Formats, pending: &mut PendingEvent, form: &Form) -> Vec<Sentence> {
    let message = std::mem::take(&mut pending.message);
    let text = match (&*message, &*pending.reason) {
        ("", "") => form.title.to_string(),
        (words, reason) if words.ends_with(reason) => message,
        ("", reason) => reason.to_owned(),
        (words, reason) => format!("{words}: {reason}"),
    };
    let line = pending.message_line.max(pending.reason_line);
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
    let mut sentences = Vec::with_capacity(pending.origins.len() + 1);
    sentences.extend(
        pending
            .origins
            .drain(..)
            .chain([(line, text)])
            .map(sentence),
    );
    sentences
}
