//! The line under the cursor as its writer meant it, with that writer's lines around it.

use lsp_types::Position;

use crate::job::Reader;
use crate::lsp::page::{Kind, Page};
use crate::model::WriterId;
use crate::source::Passage;
use crate::view::Style;
use crate::writer::{LogicalLine, Piece};

/// Enough for the reader to tell labels and wraps, and to meet a writer again among many.
const LINES_READ_AROUND: u32 = 150;
const NEIGHBOURS: usize = 3;

struct Mended {
    writer: WriterId,
    text: String,
    pieces: Vec<Piece>,
}

pub(super) fn at(page: &Page, position: Position) -> Passage {
    let first = position.line.saturating_sub(LINES_READ_AROUND);
    let end = (position.line.saturating_add(LINES_READ_AROUND)).min(page.buffer.lines());
    let texts: Vec<String> = (first..end)
        .map(|line| without_gutter(page, line))
        .collect();
    let index = (position.line - first) as usize;
    let Some(shown) = texts.get(index) else {
        return Passage::default();
    };
    if page.is_mended() {
        return around(&texts, index);
    }
    let gutter = page.buffer.text(position.line).len() - shown.len();
    let column = page.buffer.byte_column(position).saturating_sub(gutter) as u32;
    let lines = mend(page, &texts);
    let pieces = (lines.iter()).flat_map(|line| line.pieces.iter().map(move |it| (line, it)));
    let on_line = pieces.filter(|(_, piece)| piece.line as usize == index + 1);
    let Some((line, _)) =
        on_line.min_by_key(|(_, it)| (it.start > column, it.start.abs_diff(column)))
    else {
        return around(&texts, index);
    };
    let own = lines.iter().filter(|it| it.writer == line.writer);
    let index = own
        .clone()
        .take_while(|it| !std::ptr::eq(*it, line))
        .count();
    around(&Vec::from_iter(own.map(|it| it.text.clone())), index)
}

/// An open log keeps no text for each line, so this part of it is read again.
fn mend(page: &Page, texts: &[String]) -> Vec<Mended> {
    let mut lines = Vec::new();
    let mut keep = |line: LogicalLine<'_>| {
        lines.push(Mended {
            writer: line.writer,
            text: String::from_utf8_lossy(line.text).into_owned(),
            pieces: line.pieces.to_vec(),
        });
    };
    let mut reader = Reader::new(page.analysis.context.formats.clone());
    reader.feed((texts.join("\n") + "\n").as_bytes(), &mut keep);
    reader.finish(&mut keep);
    lines
}

/// The summary and excerpts put a line's number before it.
fn without_gutter(page: &Page, line: u32) -> String {
    let text = page.buffer.text(line);
    let first = page.view_line(line).and_then(|it| it.styles.first());
    let gutter = first.filter(|(bytes, style)| {
        let is_number = text
            .get(bytes.clone())
            .is_some_and(|it| it.ends_with(" | "));
        *style == Style::Quiet && is_number && !matches!(page.kind, Kind::ByRank(_))
    });
    text[gutter.map_or(0, |(bytes, _)| bytes.end)..].to_owned()
}

fn around(texts: &[String], index: usize) -> Passage {
    let has_words = |text: &&String| text.contains(char::is_alphanumeric);
    let before = texts[..index].iter().rev().filter(has_words);
    let mut before: Vec<String> = before.take(NEIGHBOURS).cloned().collect();
    before.reverse();
    let after = texts[index + 1..].iter().filter(has_words);
    Passage {
        before,
        line: texts[index].clone(),
        after: after.take(NEIGHBOURS).cloned().collect(),
    }
}
