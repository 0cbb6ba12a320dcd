//! Finds the functions that a source text defines, without a compiler or a build's flags.

mod c;
mod fortran;
mod python;
mod scanning;

use std::ops::RangeInclusive;

use bstr::ByteSlice;

use super::names::{FORTRAN_MAIN, Name};
use crate::language::Language;
use scanning::{Found, leading_word};

/// The language of a file by its name, if definitions can be found in it.
pub(super) fn language_of(file_name: &str) -> Option<Language> {
    use Language::*;
    Language::of(file_name).filter(|it| matches!(it, C | Fortran | FixedFormFortran | Python))
}

pub(super) fn scan(language: Language, text: &[u8], emit: &mut dyn FnMut(Found<'_>)) {
    match language {
        Language::C => c::scan(text, emit),
        Language::Fortran => fortran::scan(text, false, emit),
        Language::FixedFormFortran => fortran::scan(text, true, emit),
        Language::Python => python::scan(text, emit),
        _ => {}
    }
}

#[derive(Debug)]
pub(super) struct Definition {
    pub name: Name,
    /// From the line with its name to its last.
    pub lines: RangeInclusive<u32>,
    language: Language,
}

impl Definition {
    /// Like `TEST_CASE("grid") { … }`, which compiles to a function of some other name.
    pub(super) fn is_macro(&self) -> bool {
        self.language == Language::C && c::is_macro(&[self.name.last.as_bytes()])
    }

    /// Whether it has that name, in whatever scope.
    pub(super) fn is_named(&self, wanted: &Name) -> bool {
        if self.language.is_fortran() {
            // The compiler writes a `main` that calls the program.
            let symbol = if wanted.is_main() {
                FORTRAN_MAIN
            } else {
                wanted.fortran()
            };
            let spellings = [symbol, &wanted.last];
            return (spellings.iter()).any(|name| self.name.last.eq_ignore_ascii_case(name));
        }
        self.name.last == wanted.last
    }

    /// Whether it has that name and the scopes agree.
    pub(super) fn is(&self, wanted: &Name) -> bool {
        let (ours, theirs) = (&self.name.scope, &wanted.scope);
        self.is_named(wanted)
            && match self.language {
                // `using namespace` lets a definition leave out its outer scopes.
                Language::C => theirs.ends_with(ours) && ours.is_empty() == theirs.is_empty(),
                Language::Fortran | Language::FixedFormFortran => match theirs.first() {
                    Some(module) => ours.first().is_some_and(|m| m.eq_ignore_ascii_case(module)),
                    None => ours.is_empty() || wanted.fortran() == wanted.last,
                },
                _ => ours.ends_with(theirs),
            }
    }
}

/// In the order in which they end.
pub(super) fn definitions(language: Language, text: &[u8]) -> Vec<Definition> {
    let line_ends: Vec<usize> = memchr::memchr_iter(b'\n', text).collect();
    let line = |offset| line_ends.partition_point(|end| *end < offset) as u32 + 1;
    let spell = |name: &[u8]| name.to_str_lossy().replace(char::is_whitespace, "");
    let mut definitions = Vec::new();
    scan(language, text, &mut |found| {
        definitions.push(Definition {
            name: Name {
                scope: found.scope.iter().map(|name| spell(name)).collect(),
                last: spell(found.name),
            },
            lines: line(found.start)..=line(found.end),
            language,
        });
    });
    definitions
}

/// Whether a line of C starts with a macro, which may define a function.
pub(super) fn starts_with_macro(line: &[u8]) -> bool {
    let word = leading_word(line);
    !word.is_empty() && c::is_macro(&[word])
}

#[cfg(test)]
mod tests;
