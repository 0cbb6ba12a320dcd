//! From a statement's tokens to its templates: which literals are printed, and which join.

use std::ops::Range;

use super::literal;
use super::template::{Piece, Slot, Template};
use super::tokens::{Kind, Token, arguments, closing, outermost};
use crate::language::Language;

const DEEPEST_NESTING: usize = 24;

/// Calls whose literals are compared or looked up.
const SEARCHES: &str = "strcmp strncmp strcasecmp strstr compare find rfind contains startswith \
    endswith starts_with ends_with strip_prefix hasprefix hassuffix occursin index match matches \
    search fullmatch findall compile mustcompile regex sub replace split getattr hasattr getenv \
    sscanf fscanf filterwarnings raises warns assertraisesregex doc deprecated cfg static_assert";
/// Calls that give back their text.
const CONVERSIONS: &str = "string str from trim adjustl dedent _ gettext";
/// Calls that print their arguments one after another.
const LISTINGS: &str = "print println sprint sprintln fprint fprintln fatalln printstyled string";
const LINE_ENDS: &str = "endl ch10 nl newline new_line linesep";
const MANIPULATORS: &str = "setw setprecision setfill fixed scientific defaultfloat flush hex dec \
    left right boolalpha showpoint";

/// What one expression prints.
pub(super) type Run = Vec<Piece>;

pub(super) struct Reader<'a> {
    language: Language,
    pub source: &'a [u8],
    emit: &'a mut dyn FnMut(Template<'_>),
    pub statement: Range<usize>,
    pub is_passed: bool,
    depth: usize,
}

/// An expression as far as it has been read.
#[derive(Default)]
struct Chain {
    run: Run,
    /// The tokens since the last literal or link.
    operand: Option<Range<usize>>,
    has_alternatives: bool,
}

impl<'a> Reader<'a> {
    pub(super) fn new(
        language: Language,
        source: &'a [u8],
        emit: &'a mut dyn FnMut(Template<'_>),
    ) -> Self {
        Self {
            language,
            source,
            emit,
            statement: 0..0,
            is_passed: false,
            depth: 0,
        }
    }

    pub(super) fn statement(&mut self, tokens: &[Token]) {
        if !tokens.iter().any(Token::is_text) {
            return;
        }
        let tokens = self.without_conditions(tokens);
        let (Some(first), Some(last)) = (tokens.first(), tokens.last()) else {
            return;
        };
        if self.is_documentation(tokens) {
            return;
        }
        self.statement = first.bytes.start..last.bytes.end;
        self.is_passed = self.is_among(first, "assert stop error print @")
            || tokens.iter().any(|token| self.spelling(token) == b"<<");
        self.call(tokens, self.is_among(first, "print"));
    }

    /// What is left after `if (…)`, `else`, `case …:` and the like, whose literals are not printed.
    pub(super) fn without_conditions<'t>(&self, mut tokens: &'t [Token]) -> &'t [Token] {
        use Language::*;
        while let [first, rest @ ..] = tokens {
            let after = |wanted: &[u8]| {
                let found = outermost(tokens).find(|&it| self.spelling(&tokens[it]) == wanted);
                found.map_or(tokens.len(), |index| index + 1)
            };
            let is = |words| self.is_among(first, words);
            let group = (rest.first().filter(|it| it.kind == Kind::Open(b'(')))
                .map(|_| closing(tokens, 1) + 1);
            let is_before_word =
                |end: usize| tokens.get(end).is_some_and(|it| it.kind == Kind::Word);
            let skipped = match (self.language, group) {
                (C | LikeC | Go, _) if is("case default") => after(b":"),
                (Python | Cython, _) if is("if elif else while for except case") => after(b":"),
                (Python | Cython, _) if is("assert") && after(b",") == tokens.len() => tokens.len(),
                (Rust | Go | Julia, _) if is("if elseif while") => tokens.len(),
                _ if is("else do") => 1,
                (_, Some(end)) if is("if elseif while case") => end,
                // A loop, or a macro that needs no semicolon.
                (C | LikeC, Some(end)) if is_before_word(end) => end,
                _ => break,
            };
            tokens = tokens.get(skipped..).unwrap_or_default();
        }
        tokens
    }

    fn is_documentation(&self, tokens: &[Token]) -> bool {
        match self.language {
            Language::Python | Language::Cython | Language::Julia => {
                let names_it = |token: &Token| self.is_among(token, "__doc__");
                tokens[0].is_text() && (tokens.len() == 1 || self.language != Language::Julia)
                    || tokens.iter().take(4).any(names_it)
                    || self.starts_with(tokens, &["@", "doc"])
            }
            Language::Rust => {
                self.starts_with(tokens, &["#", "[", "doc"])
                    || self.starts_with(tokens, &["#", "!", "[", "doc"])
            }
            _ => false,
        }
    }

    /// Emits what a list of arguments prints. `is_listing` says that it prints them all, in order.
    fn call(&mut self, tokens: &[Token], is_listing: bool) {
        let mut runs = self.runs(tokens);
        let is_format = |run: &Run| run.iter().any(|piece| matches!(piece, Piece::Slot(_)));
        if let Some(index) = runs.iter().position(is_format) {
            let values = runs.split_off(index + 1);
            self.fill(&mut runs[index], values);
        }
        if is_listing {
            return self.emit(&runs.concat());
        }
        // A wrapper may print its texts on one line, on several or not at all.
        runs.retain(|run| has_text(run));
        runs.iter().for_each(|run| self.emit(run));
        if runs.len() > 1 {
            self.emit(&runs.join(&Piece::Hole(None)));
        }
    }

    pub(super) fn runs(&mut self, tokens: &[Token]) -> Vec<Run> {
        let parts = arguments(tokens).into_iter();
        parts.map(|part| self.run(part)).collect()
    }

    /// Puts values in a format's slots, if there is one for each.
    fn fill(&mut self, format: &mut Run, values: Vec<Run>) {
        let slots = format.iter().filter(|it| **it == Piece::Slot(Slot::Next));
        let is_plain = slots.count() == values.len();
        let mut next = values.iter().filter(|_| is_plain);
        for piece in std::mem::take(format) {
            let value = match piece {
                Piece::Slot(Slot::Argument(index)) => values.get(index),
                Piece::Slot(_) => next.next(),
                other => {
                    format.push(other);
                    continue;
                }
            };
            format.extend(value.cloned().unwrap_or_else(|| vec![Piece::Hole(None)]));
        }
        if !is_plain {
            values.iter().for_each(|value| self.emit(value));
        }
    }

    /// Joins what `<<`, `+` and the like link. Texts that it cannot join are emitted by themselves.
    fn run(&mut self, tokens: &[Token]) -> Run {
        let mut chain = Chain::default();
        let mut index = 0;
        while let Some(token) = tokens.get(index) {
            let end = (closing(tokens, index) + 1).min(tokens.len());
            let mut is_operand = false;
            match token.kind {
                Kind::Text(quoting) if !self.is_compared(tokens, index) => {
                    self.end_operand(&mut chain, tokens);
                    let (language, bytes) = (self.language, token.bytes.clone());
                    literal::read(language, self.source, bytes, quoting, &mut chain.run);
                }
                Kind::Open(_) => is_operand = !self.group(&mut chain, tokens, index),
                // A stream is no value, but may hold text already.
                _ if self.spelling(token) == b"<<" && chain.run.is_empty() => {
                    chain
                        .run
                        .extend(chain.operand.take().map(|_| Piece::Hole(None)));
                }
                _ if self.is_link(token) => self.end_operand(&mut chain, tokens),
                _ if self.is_among(token, "? : = := += => && || if else or and return") => {
                    if has_text(&chain.run) {
                        self.end_operand(&mut chain, tokens);
                        self.emit(&chain.run);
                    }
                    chain.has_alternatives |= !self.is_among(token, "= := += return");
                    (chain.run, chain.operand) = (Run::new(), None);
                }
                _ => is_operand = true,
            }
            if is_operand {
                chain.operand.get_or_insert(index..end).end = end;
            }
            index = end;
        }
        self.end_operand(&mut chain, tokens);
        if chain.has_alternatives {
            self.emit(&chain.run);
        } else if has_text(&chain.run) || chain.run.len() <= 1 {
            return chain.run;
        }
        let is_quoted = tokens.iter().any(Token::is_text);
        match chain.has_alternatives || !is_quoted {
            true => vec![self.hole(tokens)],
            false => chain.run,
        }
    }

    /// Reads the brackets that open at `open`, and tells whether they have become part of the run.
    fn group(&mut self, chain: &mut Chain, tokens: &[Token], open: usize) -> bool {
        let inner = &tokens[open + 1..closing(tokens, open)];
        let mut before = tokens[..open].iter().rev();
        let callee = before.find(|it| self.spelling(it) != b"!");
        let calls = |names| callee.is_some_and(|callee| self.is_among(callee, names));
        let is_applied = chain.operand.is_some()
            && callee.is_some_and(|it| it.kind != Kind::Operator || self.spelling(it) == b">");
        let operand = &tokens[chain.operand.clone().unwrap_or_default()];
        let is_format = (self.starts_with(operand, &["%"]) && operand.len() == 1)
            || (self.starts_with(operand, &[".", "format"]) && operand.len() == 2);
        let is_round = tokens[open].kind == Kind::Open(b'(');
        let is_subscript = !is_round && is_applied && !calls("vec");
        let is_silent = !is_format && !inner.iter().any(Token::is_text);
        if self.depth >= DEEPEST_NESTING || is_silent || is_subscript || calls(SEARCHES) {
            return false;
        }
        let is_listing = calls(LISTINGS) || (self.language == Language::Julia && calls("error"));
        let was_passed = self.is_passed;
        let is_joined = is_format
            || (is_round && (!is_applied || calls(CONVERSIONS)) && arguments(inner).len() == 1);
        self.depth += 1;
        if is_format {
            let values = self.runs(inner);
            self.fill(&mut chain.run, values);
        } else if is_joined {
            chain.run.extend(self.run(inner));
        } else if is_round && is_applied {
            self.is_passed = true;
            self.call(inner, is_listing);
        } else {
            self.table(inner);
        }
        if is_joined {
            chain.operand = None;
        }
        (self.depth, self.is_passed) = (self.depth - 1, was_passed);
        is_joined
    }

    /// Each entry of a list is a statement of its own.
    fn table(&mut self, tokens: &[Token]) {
        let statement = self.statement.clone();
        self.is_passed = false;
        for entry in arguments(tokens) {
            self.statement = entry[0].bytes.start..entry[entry.len() - 1].bytes.end;
            let is_key = entry.get(1).is_some_and(|it| self.is_among(it, ":"));
            let run = self.run(&entry[if is_key { 2 } else { 0 }..]);
            self.emit(&run);
        }
        self.statement = statement;
    }

    fn end_operand(&mut self, chain: &mut Chain, tokens: &[Token]) {
        let Some(operand) = chain.operand.take().map(|range| &tokens[range]) else {
            return;
        };
        let name = outermost(operand).filter(|&it| operand[it].kind == Kind::Word);
        let name = name.last().map(|index| &operand[index]);
        let is = |names| name.is_some_and(|name| self.is_among(name, names));
        let is_qualified = self.starts_with(operand, &["std", "::"]);
        if self.starts_with(operand, &["%"]) {
            let value = vec![self.hole(&operand[1..])];
            self.fill(&mut chain.run, vec![value]);
        } else if is(LINE_ENDS) {
            chain.run.push(Piece::LineEnd);
        } else if self.starts_with(operand, &[".", "join"]) {
            chain.run.push(Piece::Hole(None));
        } else if !(self.starts_with(operand, &["."])
            || (is(MANIPULATORS) && (is_qualified || operand.len() > 1))
            || self.spelling(&operand[0]).starts_with(b"PRI"))
        {
            chain.run.push(self.hole(operand));
        }
    }

    fn hole(&self, tokens: &[Token]) -> Piece {
        let ends = tokens.first().zip(tokens.last());
        let plain = ends.filter(|(first, last)| !first.is_text() && !last.is_text());
        Piece::Hole(plain.map(|(first, last)| first.bytes.start..last.bytes.end))
    }

    fn is_link(&self, token: &Token) -> bool {
        match self.spelling(token) {
            b"<<" | b"+" | b"//" => true,
            b"*" => self.language == Language::Julia,
            _ => false,
        }
    }

    fn is_compared(&self, tokens: &[Token], index: usize) -> bool {
        let before = index.checked_sub(1).map(|index| &tokens[index]);
        before.is_some_and(|it| self.is_among(it, "== != /= in"))
            || (tokens.get(index + 1)).is_some_and(|it| self.is_among(it, "== != /= in not => |"))
    }

    /// Hands out one template for each line of a run.
    pub(super) fn emit(&mut self, run: &[Piece]) {
        for line in run.split_inclusive(|piece| *piece == Piece::LineEnd) {
            let pieces = line.strip_suffix(&[Piece::LineEnd]).unwrap_or(line);
            if has_text(pieces) {
                (self.emit)(Template {
                    statement: self.statement.clone(),
                    pieces,
                    is_closed: pieces.len() < line.len(),
                    is_passed: self.is_passed,
                });
            }
        }
    }

    /// Empty for a text, which is no keyword whatever it says.
    pub(super) fn spelling(&self, token: &Token) -> &'a [u8] {
        match token.kind {
            Kind::Text(_) => b"",
            _ => &self.source[token.bytes.clone()],
        }
    }

    /// `words` are in lower case and separated by blanks. The token's case does not matter.
    pub(super) fn is_among(&self, token: &Token, words: &str) -> bool {
        let (spelling, words) = (self.spelling(token), words.as_bytes());
        let Some(first) = spelling.first().map(u8::to_ascii_lowercase) else {
            return false;
        };
        // Splitting the list for every token took a fifth of the time of reading a file.
        memchr::memchr_iter(first, words).any(|start| {
            let end = start + spelling.len();
            (start == 0 || words[start - 1] == b' ')
                && words.get(end).is_none_or(|next| *next == b' ')
                && (words.get(start..end)).is_some_and(|it| it.eq_ignore_ascii_case(spelling))
        })
    }

    fn starts_with(&self, tokens: &[Token], words: &[&str]) -> bool {
        tokens.len() >= words.len()
            && (tokens.iter().zip(words))
                .all(|(token, word)| self.spelling(token) == word.as_bytes())
    }
}

pub(super) fn has_text(run: &[Piece]) -> bool {
    run.iter().any(|piece| matches!(piece, Piece::Text(..)))
}
