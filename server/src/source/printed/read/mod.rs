//! Reads from source what each statement can print, without a compiler or a list of print functions.

mod expression;
mod fortran;
mod fortran_lines;
mod literal;
mod shell;
mod tokens;

use std::ops::Range;

use crate::language::Language;
use crate::source::dialect;
use expression::Reader;

/// One line of output: fixed text with holes.
pub(super) struct Template<'a> {
    /// The bytes of the source that its statement takes.
    pub statement: Range<usize>,
    pub pieces: &'a [Piece],
    /// The statement ends the line, so nothing can follow.
    pub is_closed: bool,
    /// It is handed to a call or a stream, and not merely stored.
    pub is_passed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Piece {
    /// As it is printed, and where it starts in the source.
    Text(Vec<u8>, usize),
    /// A value, and its expression in the source where that is plain.
    Hole(Option<Range<usize>>),
    /// A hole that one of a format's arguments fills.
    Slot(Slot),
    LineEnd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Slot {
    Next,
    /// Takes the next argument, which cannot be text.
    Number,
    Argument(usize),
}

pub(super) fn templates(named: Language, source: &[u8], emit: &mut dyn FnMut(Template<'_>)) {
    let language = dialect::of(named, source);
    if language.is_fortran() {
        let joined = fortran_lines::join(source, language == Language::FixedFormFortran);
        return fortran::read(&mut Reader::new(language, &joined, emit));
    }
    let mut reader = Reader::new(language, source, emit);
    let read = &mut |statement: &[tokens::Token]| reader.statement(statement);
    match language {
        Language::Shell => shell::commands(source, read),
        _ => tokens::statements(language, source, read),
    }
}

#[cfg(test)]
mod tests;
