//! Fortran's output statements, whose text is spread over a format and a list of items.

use std::ops::Range;

use super::expression::{Reader, Run, has_text};
use super::fortran_lines::GAP;
use super::literal::push_text;
use super::template::{Piece, Slot};
use super::tokens::{self, Kind, Token, arguments, closing};
use crate::language::Language;

/// Repeat counts multiply, and no line of output is longer than this.
const MOST_PIECES: usize = 400;
const LONGEST_REPEAT: usize = 2_000;
const DEEPEST_NESTING: usize = 8;

/// The statements of one program unit that a label ties together.
#[derive(Default)]
struct Unit {
    formats: Vec<Labelled<Run>>,
    outputs: Vec<Labelled<Vec<Run>>>,
}

struct Labelled<T> {
    label: u32,
    statement: Range<usize>,
    content: T,
}

pub(super) fn read(reader: &mut Reader<'_>) {
    let mut unit = Unit::default();
    tokens::statements(Language::Fortran, reader.source, &mut |tokens| {
        unit.statement(reader, tokens);
    });
    unit.end(reader);
}

impl Unit {
    fn statement(&mut self, reader: &mut Reader<'_>, tokens: &[Token]) {
        let label = number(reader, &tokens[0]);
        let tokens = reader.without_conditions(&tokens[usize::from(label.is_some())..]);
        let ([first, rest @ ..], Some(last)) = (tokens, tokens.last()) else {
            return;
        };
        reader.statement = first.bytes.start..last.bytes.end;
        reader.is_passed = true;
        let opens = rest.first().is_some_and(|it| it.kind == Kind::Open(b'('));
        let is = |words| reader.is_among(first, words);
        if let Some(label) = label.filter(|_| is("format")) {
            let text = located(reader.source, first.bytes.end..last.bytes.end);
            self.formats.push(Labelled {
                label,
                statement: reader.statement.clone(),
                content: format(&text.collect::<Vec<_>>()),
            });
        } else if opens && is("write") {
            let close = closing(rest, 0);
            let controls = arguments(&rest[1..close]);
            let named = controls.iter().find(|it| reader.is_among(&it[0], "fmt"));
            let format = named.map_or(controls.get(1).copied(), |it| it.get(2..).or(Some(it)));
            let items = rest.get(close + 1..).unwrap_or_default();
            self.output(reader, format.unwrap_or_default(), items);
        } else if is("print") {
            let format = arguments(rest).first().copied().unwrap_or_default();
            self.output(reader, format, &rest[format.len()..]);
        } else if is("contains endsubroutine endfunction endprogram")
            || (is("end") && ends_unit(reader, rest))
        {
            self.end(reader);
        } else if !is("read open inquire include") {
            match stored_format(reader, tokens) {
                Some(format) => reader.emit(&format),
                None => reader.statement(tokens),
            }
        }
    }

    fn output(&mut self, reader: &mut Reader<'_>, given: &[Token], items: &[Token]) {
        let items = reader.runs(items);
        match given.first().and_then(|token| number(reader, token)) {
            Some(label) => self.outputs.push(Labelled {
                label,
                statement: reader.statement.clone(),
                content: items,
            }),
            None => reader.emit(&fill(&format(&quoted(reader, given)), &items)),
        }
    }

    /// A format leads to the statements that use it, or to itself where they are in another file.
    fn end(&mut self, reader: &mut Reader<'_>) {
        let Self {
            mut formats,
            outputs,
        } = std::mem::take(self);
        formats.sort_by_key(|format| format.label);
        let mut is_used = vec![false; formats.len()];
        reader.is_passed = true;
        for output in outputs {
            let found = formats.binary_search_by_key(&output.label, |format| format.label);
            let format = found.map_or(&[][..], |index| {
                is_used[index] = true;
                &formats[index].content
            });
            reader.statement = output.statement;
            reader.emit(&fill(format, &output.content));
        }
        for (format, _) in formats.into_iter().zip(is_used).filter(|it| !it.1) {
            reader.statement = format.statement;
            reader.emit(&format.content);
        }
    }
}

fn ends_unit(reader: &Reader<'_>, rest: &[Token]) -> bool {
    (rest.first()).is_none_or(|it| reader.is_among(it, "subroutine function program procedure"))
}

fn number(reader: &Reader<'_>, token: &Token) -> Option<u32> {
    let digits = reader.spelling(token);
    digits.first().filter(|first| first.is_ascii_digit())?;
    str::from_utf8(digits).ok()?.parse().ok()
}

/// A format with text of its own that is kept in a variable, or handed to a wrapper.
fn stored_format(reader: &Reader<'_>, tokens: &[Token]) -> Option<Run> {
    let first = tokens.iter().find(|token| token.is_text())?;
    reader.source[first.bytes.clone()].strip_prefix(b"(")?;
    let text = quoted(reader, tokens);
    let is_format = text.last()?.0 == b')' && text.iter().any(|it| b"'\"".contains(&it.0));
    is_format.then(|| format(&text))
}

/// A byte of a format, and its offset in the source.
type Located = (u8, usize);

fn located(source: &[u8], bytes: Range<usize>) -> impl Iterator<Item = Located> {
    bytes.map(|at| (source[at], at)).filter(|it| it.0 != GAP)
}

/// What the literals among the tokens hold.
fn quoted(reader: &Reader<'_>, tokens: &[Token]) -> Vec<Located> {
    let texts = tokens.iter().filter(|token| token.is_text());
    let bytes = texts.flat_map(|token| located(reader.source, token.bytes.clone()));
    bytes.collect()
}

fn format(mut text: &[Located]) -> Run {
    descriptors(&mut text, 0)
}

/// Reads up to the end of the text or of the brackets that it is in.
fn descriptors(text: &mut &[Located], depth: usize) -> Run {
    let mut run = Run::new();
    loop {
        take_while(text, |byte| b" ,".contains(&byte));
        let digits = take_while(text, |byte| byte.is_ascii_digit());
        let count = str::from_utf8(&digits).ok().and_then(|it| it.parse().ok());
        let count = count.unwrap_or(1).min(MOST_PIECES);
        let Some(&(byte, at)) = text.split_off_first() else {
            return run;
        };
        let repeated = match byte.to_ascii_lowercase() {
            b')' => return run,
            b'(' if depth < DEEPEST_NESTING => descriptors(text, depth + 1),
            b'/' => vec![Piece::LineEnd],
            b'"' | b'\'' => {
                let mut words = take_while(text, |it| it != byte);
                text.split_off_first();
                words.extend(text.first().map(|it| it.0).filter(|next| *next == byte));
                push_text(&mut run, &words, at);
                continue;
            }
            b'h' if !digits.is_empty() => {
                let words = text.split_off(..count.min(text.len())).unwrap_or_default();
                push_text(&mut run, &Vec::from_iter(words.iter().map(|it| it.0)), at);
                continue;
            }
            // A scale factor, which a descriptor can follow directly.
            b'p' => continue,
            letter if letter.is_ascii_alphabetic() => {
                let is_part = |it: u8| it.is_ascii_alphanumeric() || it == b'.';
                let rest = take_while(text, is_part);
                match letter {
                    b'a' | b'g' => vec![Piece::Slot(Slot::Next)],
                    b'x' | b't' => vec![Piece::Text(b" ".to_vec(), at)],
                    _ if rest.iter().any(u8::is_ascii_digit)
                        || rest.is_empty() && letter != b's' =>
                    {
                        vec![Piece::Slot(Slot::Number)]
                    }
                    _ => continue,
                }
            }
            _ => continue,
        };
        let size = |piece: &Piece| match piece {
            Piece::Text(text, _) => text.len(),
            _ => 1,
        };
        let fitting = LONGEST_REPEAT / repeated.iter().map(size).sum::<usize>().max(1);
        for piece in (0..count.min(fitting.max(1))).flat_map(|_| &repeated) {
            match piece {
                Piece::Text(text, at) => push_text(&mut run, text, *at),
                _ if run.len() < MOST_PIECES => run.push(piece.clone()),
                _ => {}
            }
        }
    }
}

fn take_while(text: &mut &[Located], wanted: impl Fn(u8) -> bool) -> Vec<u8> {
    let taken: Vec<u8> = (text.iter().map(|it| it.0))
        .take_while(|byte| wanted(*byte))
        .collect();
    *text = &text[taken.len()..];
    taken
}

/// An array fills several slots, so a text waits for a slot that can take it.
fn fill(format: &[Piece], items: &[Run]) -> Run {
    let slots = format.iter().filter(|it| matches!(it, Piece::Slot(_)));
    let slots = slots.count();
    if slots == 0 {
        return [format, &items.concat()].concat();
    }
    // With more items than slots, the format is used again for a new line.
    let rounds = items.len().div_ceil(slots).clamp(1, MOST_PIECES / 8);
    let is_plain = items.len() == slots * rounds;
    let mut items = items.iter().peekable();
    let mut run = Run::new();
    for round in 0..rounds {
        run.extend((round > 0).then_some(Piece::LineEnd));
        for piece in format {
            let Piece::Slot(slot) = piece else {
                run.push(piece.clone());
                continue;
            };
            let is_fixed = |item: &Run| has_text(item) || item.contains(&Piece::LineEnd);
            match items.next_if(|item| *slot != Slot::Number || !is_fixed(item)) {
                Some(item) if is_plain || is_fixed(item) => run.extend_from_slice(item),
                _ => run.push(Piece::Hole(None)),
            }
        }
    }
    for item in items {
        run.push(Piece::LineEnd);
        run.extend_from_slice(item);
    }
    run
}
