//! Reads from source what each statement can print, without a compiler or a list of print functions.

mod expression;
mod fortran;
mod fortran_lines;
mod literal;
mod shell;
mod template;
mod tokens;

use crate::language::Language;
use crate::source::dialect;
use expression::Reader;
pub(super) use template::{Piece, Template};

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
