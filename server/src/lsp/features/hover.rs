//! The hover: what happened, to whom, where in the source, and whether anyone has seen it.

use std::path::Path;

use lsp_types::{Hover, HoverContents, MarkupContent, MarkupKind, Position};

use super::diagnostics;
use super::markdown::{bold, fence, file_link, link, paragraph, sentence, text, web_link};
use super::messages::{LONGEST_QUOTE, in_own_words};
use super::words::{cause_label, group_label, joined, stack_label, who_failed};
use crate::failure::bare_name;
use crate::issues::{Confidence, Match};
use crate::language;
use crate::lsp::editor::Editor;
use crate::lsp::page::{Page, failure_of, owner_of};
use crate::lsp::places::{LogPlaces, in_source, link_to, resolve};
use crate::model::{Job, Role};
use crate::report::{GroupIssues, Report};
use crate::source::{Location, Printer, SourceLine};
use crate::view::{
    EditorSettings, Subject, code, cut, explanation, file_name, is_guess, name_of, process_of, who,
};

const LINES_OF_CONTEXT: u32 = 2;
const MOST_LOCATIONS: usize = 8;
const SHORTEST_BORDER: usize = 10;

/// Paragraphs of Markdown.
type Part = Vec<String>;

pub(in crate::lsp) fn at(
    page: &Page,
    report: &Report,
    position: Position,
    editor: &Editor,
) -> Option<Hover> {
    let log = LogPlaces::new(editor, &page.analysis);
    let (job, subjects) = (page.job(), subjects(page, position));
    let grouped = subjects.iter().find_map(|it| Some((it, it.group(job)?)));
    let mut source = subjects
        .first()
        .map(|it| source(report, it, &editor.options.folder_settings))
        .unwrap_or_default();
    let mut parts = Vec::new();
    if let Some((subject, group)) = grouped {
        let is_announced = editor.options.hover_shows_diagnostics
            && diagnostics::underlines(page, group, position);
        let mut happened = what_happened(job, subject, group, is_announced);
        let printers = report.verdict_printers(group);
        if source.is_empty() {
            let site = report.crash_site(group);
            let site = site.filter(|site| !printers.iter().any(|it| it.is_at(site)));
            happened.extend(site.map(|site| crash_site(report, &site)));
        }
        // The statement takes the place of the lines around its own position.
        let named = resolve(report, subject);
        let is_quoted = |site| printers.iter().any(|it| it.is_at(site));
        if !printers.is_empty() && named.as_ref().is_none_or(|it| it.found().all(is_quoted)) {
            source = printed_by(report, &printers);
        }
        source.extend(report.note_on_position(group).map(|note| sentence(&note)));
        // The issues come before the source, whose length would push them out of sight.
        parts.extend([happened, known_issues(&report.issues(group))]);
    }
    parts.push(source);
    if !subjects.is_empty() {
        parts.push(Vec::from_iter(way_back(page, position.line, log)));
    }
    parts.retain(|part| !part.is_empty());
    let parts: Vec<String> = parts.iter().map(|part| part.join("\n\n")).collect();
    (!parts.is_empty()).then(|| Hover {
        contents: HoverContents::Markup(MarkupContent {
            kind: MarkupKind::Markdown,
            value: parts.join("\n\n---\n\n"),
        }),
        range: Some(page.buffer.whole_lines(position.line, position.line)),
    })
}

/// What a hover at this position is about. Finding that needs no report.
pub(in crate::lsp) fn subjects(page: &Page, position: Position) -> Vec<Subject> {
    let mut subjects = page.subjects_at(position);
    if subjects.is_empty() {
        subjects.extend(failure_below_border(page, position));
    }
    subjects
}

/// To a reader, a failure starts at the row of `-----` or `=====` that its runtime draws above it.
fn failure_below_border(page: &Page, position: Position) -> Option<Subject> {
    let text = page.buffer.text(position.line);
    let unlabelled = text.rsplit([':', ']']).next()?.trim();
    let is_border =
        unlabelled.len() >= SHORTEST_BORDER && unlabelled.chars().all(|it| "-=*".contains(it));
    if !is_border || page.is_summary() {
        return None;
    }
    let below = page.subjects(position.line.checked_add(1)?);
    let failure = below.iter().find_map(|it| failure_of(page.job(), it))?;
    let rank = page.writer_at(position).and_then(|owner| owner.rank);
    let is_its_own = rank.is_none_or(|rank| page.job().failures[failure].ranks.contains(rank));
    is_its_own.then_some(Subject::Failure(failure))
}

/// With `is_announced`, the editor shows the group's diagnostic right above, which is not repeated.
fn what_happened(job: &Job, subject: &Subject, index: usize, is_announced: bool) -> Part {
    let group = &job.groups[index];
    let failure = failure_of(job, subject).map(|failure| &job.failures[failure]);
    let role = match (cause_label(job, index), failure.map(|failure| failure.role)) {
        (Some(label), _) => label.to_lowercase(),
        (None, Some(Role::Cause)) => "cause".to_owned(),
        (None, Some(Role::Consequence)) => "consequence".to_owned(),
        (None, _) => String::new(),
    };
    let everyone = who(job, group);
    let this = match (failure, subject) {
        (Some(failure), _) => who_failed(failure),
        (None, &(Subject::Stack(stack) | Subject::Frame { stack, .. })) => {
            stack_label(&job.stacks[stack])
        }
        _ => owner_of(job, subject).map(name_of).unwrap_or_default(),
    };
    let ranked = owner_of(job, subject).filter(|owner| owner.rank.is_some());
    let process = ranked.map(process_of).unwrap_or_default();
    let hearsay = failure
        .is_some_and(|it| it.hearsay)
        .then_some("as the launcher or scheduler reports");
    let this = joined(", ", [this.as_str(), &process, hearsay.unwrap_or_default()]);
    let (everyone, here) = match this.strip_prefix(&everyone) {
        Some(more) if more.is_empty() || more.starts_with(", ") => (&this, String::new()),
        _ if this.is_empty() => (&everyone, String::new()),
        _ => (&everyone, format!("here {this}")),
    };
    let guess = if is_guess(job, group) { "a guess" } else { "" };
    let (reason, further) = match failure {
        Some(failure) => in_own_words(job, failure),
        None => (group.reason.clone(), Vec::new()),
    };
    let facts = [
        bold(&reason),
        text(everyone),
        role,
        guess.to_owned(),
        text(&here),
    ];
    let mut part = match is_announced {
        false => vec![joined(" · ", facts)],
        true if this.is_empty() || this == who(job, group) => Vec::new(),
        true if hearsay == Some(&this) => {
            vec!["Only the launcher or scheduler reports this.".to_owned()]
        }
        true => vec![format!("Here: {}", text(&this))],
    };
    part.extend((!further.is_empty()).then(|| fence("text", &further)));
    match (&job.first_cause, cause_label(job, index)) {
        // A frame's hover needs the room for its source.
        _ if matches!(subject, Subject::Frame { .. }) => {}
        (Some(_), Some(_)) => part.extend(explanation(job).map(|it| sentence(&it))),
        (Some(cause), None) if failure.is_some_and(|it| it.role == Role::Consequence) => {
            let first = job.failures[cause.failure].group;
            let label = group_label(job, first);
            part.extend(cause_label(job, first).map(|it| format!("{it}: {}", text(&label))));
        }
        _ => {}
    }
    part
}

fn crash_site(report: &Report, site: &Location) -> String {
    format!("In {}", location(report, site))
}

/// Where a frame or a position lies and the lines around it, or what is missing.
fn source(report: &Report, subject: &Subject, settings: &EditorSettings) -> Part {
    let Some(resolution) = resolve(report, subject) else {
        return Vec::new();
    };
    let locations = resolution.locations.iter().take(MOST_LOCATIONS);
    let locations: Vec<String> = locations.map(|it| location(report, it)).collect();
    let mut part = match &locations[..] {
        [] => Vec::from_iter(resolution.functions.first().map(|name| function(name))),
        [_] => locations,
        _ => vec![format!("- {}", locations.join("\n- "))],
    };
    if let Some(best) = resolution.found().next() {
        let lines = report.context.locator.excerpt(best, LINES_OF_CONTEXT);
        part.extend(numbered(&best.file, &lines, best.line));
    }
    let notes = resolution.notes.iter();
    part.extend(notes.map(|note| sentence(&settings.worded(note))));
    part
}

fn printed_by(report: &Report, printers: &[Printer]) -> Part {
    let links = printers.iter().take(MOST_LOCATIONS);
    let links: Vec<String> = links
        .filter_map(|it| source_link(report, &it.path, it.line))
        .collect();
    let [only] = printers else {
        let count = printers.len();
        return vec![format!(
            "Printed by one of {count} statements:\n- {}",
            links.join("\n- ")
        )];
    };
    let mut part = vec![format!("Printed by {}", links.concat())];
    part.extend(numbered(
        &only.path.to_string_lossy(),
        &only.lines,
        only.line,
    ));
    let values = only
        .values
        .iter()
        .map(|(expression, value)| code(&format!("{expression} = {value}")));
    part.extend(Some(joined(", ", values)).filter(|it| !it.is_empty()));
    part
}

fn numbered(file: &str, lines: &[SourceLine], marked: u32) -> Option<String> {
    let width = lines.last()?.number.to_string().len();
    let numbered = lines.iter().map(|line| {
        let mark = if line.number == marked { '>' } else { ' ' };
        format!("{mark} {:width$}  {}", line.number, line.text)
    });
    Some(fence(
        language::markdown_name(file),
        &Vec::from_iter(numbered),
    ))
}

fn source_link(report: &Report, path: &Path, line: u32) -> Option<String> {
    let label = format!("{}:{line}", report.context.shorten(path).display());
    Some(link(&text(&label), &link_to(in_source(path, line)?)))
}

fn function(name: &str) -> String {
    code(&cut(&bare_name(name), LONGEST_QUOTE))
}

fn location(report: &Report, location: &Location) -> String {
    let found = (location.path.as_ref()).and_then(|path| source_link(report, path, location.line));
    let place = found.unwrap_or_else(|| code(&format!("{}:{}", location.file, location.line)));
    let name = location.function.as_deref().map(function);
    let caveats = [
        (location.inlined, "inlined"),
        (location.approximate, "approximate"),
        (location.ambiguous, "one of several candidates"),
    ];
    let caveats = joined(", ", caveats.iter().filter(|it| it.0).map(|it| it.1));
    let caveats = (!caveats.is_empty()).then(|| format!("({caveats})"));
    let call = joined(" at ", name.into_iter().chain([place]));
    joined(" ", [call].into_iter().chain(caveats))
}

fn known_issues(known: &GroupIssues) -> Part {
    let mut part: Part = known.matches.iter().flat_map(issue).collect();
    let search = known.search.as_ref().and_then(|search| {
        let link = web_link(&format!("Search {}", text(&search.tracker)), &search.url)?;
        Some(format!("{link} for {}.", code(&search.query)))
    });
    let sync = known.upstream.as_ref().map(|tracker| {
        let command = code(&format!("ranklens issues sync {tracker}"));
        format!("{command} may find one.")
    });
    if search.is_some() || sync.is_some() {
        let none = "No known issue matches.".to_owned();
        part.push(joined(" ", [none].into_iter().chain(search).chain(sync)));
    }
    part
}

fn issue(issue: &Match) -> Part {
    let confidence = match issue.confidence {
        Confidence::Likely => "**Known issue, likely:**",
        Confidence::Related => "Known issue, related:",
    };
    let title = text(&issue.title);
    let on_the_web = issue.url.as_ref().and_then(|url| web_link(&title, url));
    let note = |label: &str| file_link(label, issue.note.as_ref()?);
    let own_note = on_the_web.as_ref().and_then(|_| note("note"));
    let title = on_the_web.or_else(|| note(&title)).unwrap_or(title);
    let number = issue.number.map(|number| format!("#{number}"));
    let facts = [
        Some(format!("{confidence} {title}")),
        Some(text(&issue.tracker) + &number.unwrap_or_default()),
        issue.state.map(|state| state.as_str().to_owned()),
        issue
            .comment_url
            .as_ref()
            .and_then(|url| web_link("matching comment", url)),
        own_note,
    ];

    let phrases = [("Shares", &issue.shared), ("Differs", &issue.differs)];
    let phrases = phrases.iter().filter(|(_, phrases)| !phrases.is_empty());
    let phrases = phrases.map(|(label, all)| format!("- {label}: {}", text(&all.join("; "))));
    let fix = issue.fix.as_ref().map(|fix| {
        let linked = fix.url.as_ref().and_then(|url| web_link("Fix", url));
        format!(
            "- {}: {}",
            linked.as_deref().unwrap_or("Fix"),
            text(&fix.text)
        )
    });
    let details = phrases.chain(fix).collect::<Vec<_>>().join("\n");
    vec![joined(" · ", facts.into_iter().flatten()), details]
}

/// In a view, the line's place in the log.
fn way_back(page: &Page, line: u32, log: LogPlaces<'_>) -> Option<String> {
    let place = page.view().and(page.place(line))?;
    let name = file_name(&page.job().files.get(place.file.0 as usize)?.path);
    let label = format!("Line {} of {name}", place.line);
    Some(match log.locate(place) {
        Some(location) if location.uri.scheme() == "file" => {
            link(&text(&label), &link_to(location))
        }
        _ => paragraph(&label),
    })
}
