//! The outline: launch, failure, frames; in a view, its sections.

use lsp_types::{
    DocumentSymbol, DocumentSymbolResponse, Location, Range, SymbolInformation, SymbolKind, Url,
};

use super::words::{cause_label, frame_label, joined, stack_label, who_failed};
use crate::lsp::page::{Page, line_of};
use crate::text::Span;
use crate::view::{Section, file_name};

/// VS Code takes seconds over more.
const MOST_SYMBOLS: usize = 5_000;
const MOST_FRAMES: usize = 64;

/// A failure, or a stack without one.
struct Entry {
    launch: usize,
    symbol: DocumentSymbol,
    stack: Option<usize>,
}

pub(in crate::lsp) fn of(page: &Page, nested: bool) -> DocumentSymbolResponse {
    let symbols = match page.view() {
        Some(view) => sections(
            page,
            &view.sections[..view.sections.len().min(MOST_SYMBOLS)],
        ),
        None if page.analysis.is_of_interest() => launches(page),
        None => Vec::new(),
    };
    if nested {
        return symbols.into();
    }
    let mut flat = Vec::new();
    flatten(&page.uri, None, symbols, &mut flat);
    flat.into()
}

fn sections(page: &Page, all: &[Section]) -> Vec<DocumentSymbol> {
    let depth = all.first().map_or(0, |first| first.depth);
    let section = |family: &[Section]| {
        let (parent, inner) = family.split_first()?;
        let lines = (parent.first as u32, parent.last as u32);
        let mut symbol = symbol(page, SymbolKind::NAMESPACE, &parent.title, "", lines);
        symbol.children = Some(sections(page, inner));
        Some(symbol)
    };
    let families = all.chunk_by(|_, next| next.depth > depth);
    families.filter_map(section).collect()
}

fn launches(page: &Page) -> Vec<DocumentSymbol> {
    let job = page.job();
    let mut children = vec![Vec::new(); job.launches.len().max(1)];
    for entry in entries(page) {
        let launch = entry.launch.min(children.len() - 1);
        children[launch].push(entry.symbol);
    }
    let launch = |(index, mut children): (usize, Vec<DocumentSymbol>)| {
        let launch = job.launches.get(index);
        let ranks = launch.map(|it| &it.ranks).filter(|ranks| !ranks.is_empty());
        if ranks.is_none() && children.is_empty() {
            return None;
        }
        let first = launch.map_or(0, |launch| line_of(launch.start));
        let next = job.launches.get(index + 1).map(|next| line_of(next.start));
        let last = next.unwrap_or(page.buffer.lines()).saturating_sub(1);
        let name = match job.launches.len() {
            0 | 1 => "Launch".to_owned(),
            _ => format!("Launch {}", index + 1),
        };
        let ranks = ranks.map(|ranks| ranks.in_words()).unwrap_or_default();
        let mut symbol = symbol(page, SymbolKind::MODULE, &name, &ranks, (first, last));
        children.sort_by_key(|child| child.range.start);
        adopt(&mut symbol, children);
        Some(symbol)
    };
    // Where there are too many launches, those that failed are kept.
    let mut launches: Vec<_> = children
        .into_iter()
        .enumerate()
        .filter_map(launch)
        .collect();
    launches.sort_by_key(|launch| launch.children.as_ref().is_none_or(Vec::is_empty));
    launches.truncate(most_launches(page));
    launches.sort_by_key(|launch| launch.range.start);
    launches
}

fn most_launches(page: &Page) -> usize {
    page.job().launches.len().clamp(1, MOST_SYMBOLS / 2)
}

/// Within the limit: one example of each group with its frames, then the other processes.
fn entries(page: &Page) -> Vec<Entry> {
    let job = page.job();
    let members = |group: usize| {
        let group = &job.groups[group];
        let failures = group.failures.iter().map(|&it| failure_entry(page, it));
        let dumps = group
            .stacks
            .iter()
            .filter(|&&it| job.stacks[it].failure.is_none());
        failures.chain(dumps.map(|&it| dump_entry(page, it)))
    };
    let mut room = MOST_SYMBOLS - most_launches(page);
    let groups = 0..job.groups.len();
    let examples = groups.clone().filter_map(|group| members(group).next());
    let mut examples: Vec<Entry> = examples.take(room).collect();
    room -= examples.len();
    add_frames(page, &mut examples, &mut room);
    let others = groups.flat_map(|group| members(group).skip(1));
    let mut others: Vec<Entry> = others.take(room).collect();
    room -= others.len();
    add_frames(page, &mut others, &mut room);
    examples.extend(others);
    examples
}

fn failure_entry(page: &Page, index: usize) -> Entry {
    let (job, failure) = (page.job(), &page.job().failures[index]);
    let is_first = job
        .first_cause
        .as_ref()
        .is_some_and(|it| it.failure == index);
    let role = cause_label(job, failure.group)
        .filter(|_| is_first)
        .unwrap_or_default();
    let detail = joined(" · ", [who_failed(failure), role.to_lowercase()]);
    let title = &job.groups[failure.group].title;
    // A launcher's verdict can stand far below, and is left out.
    let lines = lines_of(&failure.spans[..failure.spans.len().min(1)]);
    Entry {
        launch: failure.owner.launch,
        symbol: symbol(page, SymbolKind::EVENT, title, &detail, lines),
        stack: failure.stacks.first().copied(),
    }
}

fn dump_entry(page: &Page, index: usize) -> Entry {
    let (job, stack) = (page.job(), &page.job().stacks[index]);
    let (name, detail) = (stack_label(stack), &job.groups[stack.group].title);
    Entry {
        launch: stack.owner.launch,
        symbol: symbol(
            page,
            SymbolKind::ARRAY,
            &name,
            detail,
            lines_of(&stack.spans),
        ),
        stack: Some(index),
    }
}

fn add_frames(page: &Page, entries: &mut [Entry], room: &mut usize) {
    for entry in entries {
        let Some(index) = entry.stack else { continue };
        let stack = &page.job().stacks[index];
        let frame = |number: usize| {
            let printed = &stack.frames[number];
            let frame = &printed.frame;
            let detail = match (&frame.file, frame.file_line, &frame.module) {
                (Some(file), Some(line), _) => format!("{}:{line}", file_name(file)),
                (.., Some(module)) if frame.function.is_some() => file_name(module).to_owned(),
                _ => String::new(),
            };
            let name = frame_label(page.job(), index, number, None);
            let lines = (
                printed.line.saturating_sub(1),
                printed.last_line.saturating_sub(1),
            );
            symbol(page, SymbolKind::FUNCTION, &name, &detail, lines)
        };
        let shown = match stack.relevant.is_empty() {
            true => 0..stack.frames.len(),
            false => stack.relevant.clone(),
        };
        let frames: Vec<_> = shown.take(MOST_FRAMES.min(*room)).map(frame).collect();
        *room -= frames.len();
        adopt(&mut entry.symbol, frames);
    }
}

fn lines_of(spans: &[Span]) -> (u32, u32) {
    let first = spans.first().map_or(0, |span| span.first.saturating_sub(1));
    (
        first,
        spans.last().map_or(0, |it| it.last.saturating_sub(1)),
    )
}

#[expect(deprecated, reason = "the field cannot be left out")]
fn symbol(
    page: &Page,
    kind: SymbolKind,
    name: &str,
    detail: &str,
    (first, last): (u32, u32),
) -> DocumentSymbol {
    // VS Code refuses the whole outline over one blank name.
    let name = if name.trim().is_empty() { "?" } else { name };
    DocumentSymbol {
        name: joined("", [name]),
        detail: Some(joined("", [detail])).filter(|it| !it.is_empty()),
        kind,
        tags: None,
        deprecated: None,
        range: page.buffer.whole_lines(first, last.max(first)),
        selection_range: page.buffer.whole_lines(first, first),
        children: None,
    }
}

/// Widens the parent to hold its children.
fn adopt(parent: &mut DocumentSymbol, children: Vec<DocumentSymbol>) {
    for Range { start, end } in children.iter().map(|child| child.range) {
        parent.range = Range::new(parent.range.start.min(start), parent.range.end.max(end));
    }
    parent.children = Some(children);
}

#[expect(deprecated, reason = "the field cannot be left out")]
fn flatten(
    uri: &Url,
    container: Option<&str>,
    symbols: Vec<DocumentSymbol>,
    into: &mut Vec<SymbolInformation>,
) {
    for symbol in symbols {
        into.push(SymbolInformation {
            name: joined(" · ", [&symbol.name].into_iter().chain(&symbol.detail)),
            kind: symbol.kind,
            tags: None,
            deprecated: None,
            location: Location::new(uri.clone(), symbol.range),
            container_name: container.map(str::to_owned),
        });
        let children = symbol.children.unwrap_or_default();
        flatten(uri, Some(&symbol.name), children, into);
    }
}
