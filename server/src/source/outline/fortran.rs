//! Definitions in Fortran: programs, subroutines and functions, outside interface blocks.

use super::scanning::{Found, leading_word, lines};
use crate::source::names::FORTRAN_MAIN;

/// What may stand before `subroutine` or `function`.
const PREFIXES: &[&str] = &[
    "attributes",
    "character",
    "class",
    "complex",
    "double",
    "elemental",
    "impure",
    "integer",
    "logical",
    "module",
    "non_recursive",
    "precision",
    "pure",
    "real",
    "recursive",
    "type",
];
const UNITS: &[&str] = &[
    "function",
    "module",
    "procedure",
    "program",
    "submodule",
    "subroutine",
];

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Module,
    Program,
    Procedure,
}

enum Statement<'a> {
    Begin(Unit, &'a [u8]),
    End,
    BeginInterface,
    EndInterface,
}

pub(super) fn scan(text: &[u8], fixed_form: bool, emit: &mut dyn FnMut(Found<'_>)) {
    let (mut scope, mut open) = (Vec::new(), Vec::new());
    let mut interfaces = 0_usize;
    for (offset, line) in lines(text) {
        let is_continuation = matches!(line, [b' ', b' ', b' ', b' ', b' ', b'!'..=b'~', ..]);
        if fixed_form && (is_continuation || matches!(line, [b'c' | b'C' | b'*', ..])) {
            continue;
        }
        match statement(line) {
            Some(Statement::BeginInterface) => interfaces += 1,
            Some(Statement::EndInterface) => interfaces = interfaces.saturating_sub(1),
            _ if interfaces > 0 => {}
            Some(Statement::Begin(unit, name)) => {
                scope.push(name);
                open.push((unit, offset));
            }
            Some(Statement::End) => {
                let (Some(name), Some((unit, start))) = (scope.pop(), open.pop()) else {
                    continue;
                };
                let names: &[&[u8]] = match unit {
                    Unit::Module => &[],
                    Unit::Program => &[name, FORTRAN_MAIN.as_bytes()],
                    Unit::Procedure => &[name],
                };
                for name in names {
                    emit(Found {
                        scope: &scope,
                        name,
                        start,
                        end: offset,
                    });
                }
            }
            None => {}
        }
    }
}

fn statement(line: &[u8]) -> Option<Statement<'_>> {
    let label = line
        .iter()
        .take_while(|byte| b" \t0123456789".contains(byte));
    let (first, rest) = next_word(&line[label.count()..]);
    let (second, after_second) = next_word(rest);
    if first.len() >= 3 && is(&first[..3], "end") {
        let unit = if first.len() > 3 { &first[3..] } else { second };
        let is_end = is_among(unit, UNITS) || (unit.is_empty() && is_blank(rest));
        return match is(unit, "interface") {
            true => Some(Statement::EndInterface),
            false => is_end.then_some(Statement::End),
        };
    }
    let is_interface = is(first, "interface") && (!second.is_empty() || is_blank(rest));
    if is_interface || (is(first, "abstract") && is(second, "interface")) {
        return Some(Statement::BeginInterface);
    }
    let (unit, name) = if is(first, "program") {
        (Unit::Program, second)
    } else if is(first, "module") && is_blank(after_second) {
        (Unit::Module, second)
    } else if is(first, "module") && is(second, "procedure") {
        (Unit::Procedure, next_word(after_second).0)
    } else if is(first, "submodule") {
        // Its procedures are named after the module that it extends.
        (Unit::Module, next_word(rest.strip_prefix(b"(")?).0)
    } else {
        (Unit::Procedure, procedure_name(first, rest)?)
    };
    (!name.is_empty()).then_some(Statement::Begin(unit, name))
}

fn procedure_name<'a>(mut word: &'a [u8], mut rest: &'a [u8]) -> Option<&'a [u8]> {
    while is_among(word, PREFIXES) {
        (word, rest) = next_word(skip_kind(rest));
    }
    is_among(word, &["subroutine", "function"]).then(|| next_word(rest).0)
}

/// Skips the `*8` or `(kind=dp)` after a type.
fn skip_kind(text: &[u8]) -> &[u8] {
    let mut depth = 0_usize;
    let end = text.iter().position(|byte| {
        match byte {
            b'(' => depth += 1,
            b')' => depth = depth.saturating_sub(1),
            b'*' | b' ' | b'0'..=b'9' => {}
            _ => return depth == 0,
        }
        false
    });
    &text[end.unwrap_or(text.len())..]
}

fn next_word(text: &[u8]) -> (&[u8], &[u8]) {
    let text = text.trim_ascii_start();
    let (word, rest) = text.split_at(leading_word(text).len());
    (word, rest.trim_ascii_start())
}

fn is_blank(rest: &[u8]) -> bool {
    matches!(rest, [] | [b'!', ..])
}

fn is(word: &[u8], keyword: &str) -> bool {
    word.eq_ignore_ascii_case(keyword.as_bytes())
}

fn is_among(word: &[u8], keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| is(word, keyword))
}
