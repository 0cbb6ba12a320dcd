//! The text of one source file, and whether it is the one that a frame speaks of.

use std::borrow::Cow;
use std::path::Path;
use std::sync::OnceLock;

use bstr::ByteSlice;

use super::quote::{Agreement, Squeezed};
use crate::language::Language;
use crate::source::names::Name;
use crate::source::outline::{self, Definition};
use crate::source::{Quote, SourceLine, dialect};

/// Larger source is generated: tables, or a whole library in one file.
pub(in crate::source) const LARGEST_SCANNED: u64 = 16 << 20;

const LONGEST_LINE: usize = 400;
/// A return type, a template head or a decorator can stand above a function's name.
const HEAD_LINES: u32 = 3;

pub(in crate::source) struct Text {
    bytes: Vec<u8>,
    pub language: Option<Language>,
    line_count: usize,
    definitions: OnceLock<Vec<Definition>>,
    squeezed: OnceLock<Squeezed>,
}

/// What a file's content says to the claim that some line of it is in some function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Confirmed,
    /// The function is defined here, on other lines.
    Moved,
    Unknown,
    TooShort,
    /// The file defines other functions and never names this one.
    Unrelated,
}

impl Text {
    pub(super) fn new(path: &Path, bytes: Vec<u8>) -> Self {
        let bytes = without_byte_order_mark(bytes);
        Self {
            language: outline::language_of(&path.to_string_lossy())
                .map(|it| dialect::of(it, &bytes)),
            line_count: bytes.lines().count(),
            bytes,
            definitions: OnceLock::new(),
            squeezed: OnceLock::new(),
        }
    }

    pub(in crate::source) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn lines(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.bytes.lines().map(decode_line)
    }

    pub(in crate::source) fn excerpt(&self, line: u32, context: u32) -> Vec<SourceLine> {
        (1..=line.saturating_add(context))
            .zip(self.bytes.lines())
            .skip_while(|(number, _)| *number < line.saturating_sub(context))
            .map(|(number, bytes)| SourceLine {
                number,
                text: decode_line(bytes).chars().take(LONGEST_LINE).collect(),
            })
            .collect()
    }

    pub(super) fn definitions(&self) -> &[Definition] {
        self.definitions.get_or_init(|| match self.language {
            Some(language) => outline::definitions(language, &self.bytes),
            None => Vec::new(),
        })
    }

    pub(super) fn fit(&self, line: u32, function: Option<&Name>) -> Fit {
        if line as usize > self.line_count {
            return Fit::TooShort;
        }
        let Some(name) = function else {
            return Fit::Unknown;
        };
        let all = self.definitions();
        let holds_line = |found: &&Definition| {
            (found.lines.start().saturating_sub(HEAD_LINES)..=*found.lines.end()).contains(&line)
        };
        // Comparing lines first spares comparing every name.
        if (all.iter().filter(holds_line)).any(|found| found.is_named(name)) {
            Fit::Confirmed
        } else if name.may_be_generated() {
            Fit::Unknown
        } else if all.iter().any(|found| found.is_named(name)) {
            Fit::Moved
        } else if name.is_main() && self.language.is_some_and(Language::is_fortran) {
            // A main program needs no `PROGRAM` statement.
            Fit::Unknown
        } else if all.is_empty() || self.mentions(name) || self.is_in_macro(line) {
            Fit::Unknown
        } else {
            Fit::Unrelated
        }
    }

    pub(super) fn agreement(&self, line: u32, quote: Quote<'_>) -> Agreement {
        if matches!(quote, Quote::Assertion(_)) && self.language != Some(Language::C) {
            return Agreement::Unknown;
        }
        let squeezed = self.squeezed.get_or_init(|| Squeezed::new(&self.bytes));
        squeezed.check(line, quote)
    }

    fn is_in_macro(&self, line: u32) -> bool {
        let text = self.bytes.lines().nth(line.saturating_sub(1) as usize);
        let mut around = self
            .definitions()
            .iter()
            .filter(|found| found.lines.contains(&line));
        self.language == Some(Language::C)
            && around.next().map_or(
                text.is_some_and(outline::starts_with_macro),
                Definition::is_macro,
            )
    }

    fn mentions(&self, name: &Name) -> bool {
        match self.language {
            // Every Python function has a `def`, whereas a macro can define one in C.
            Some(Language::Python) => false,
            Some(Language::C) => self.bytes.contains_str(&name.last),
            _ => (self.bytes.to_ascii_lowercase()).contains_str(name.fortran().to_lowercase()),
        }
    }
}

/// UTF-8 for a file that announces its encoding, and any other as it is.
pub(in crate::source) fn without_byte_order_mark(bytes: Vec<u8>) -> Vec<u8> {
    match encoding_rs::Encoding::for_bom(&bytes) {
        Some((encoding, _)) => encoding.decode(&bytes).0.into_owned().into_bytes(),
        None => bytes,
    }
}

/// Old source that is not UTF-8 is mostly Latin-1.
fn decode_line(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| encoding_rs::WINDOWS_1252.decode(bytes).0, Cow::from)
}
