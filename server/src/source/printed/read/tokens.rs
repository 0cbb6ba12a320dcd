//! Cuts source into statements of tokens, and leaves out comments.

use std::ops::Range;

use bstr::ByteSlice;
use memchr::memchr;

use crate::language::Language;

/// A statement with more is a table, and is read in parts.
const MOST_TOKENS: usize = 20_000;

#[derive(Clone, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    /// For a text, what is between its quotes.
    pub bytes: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    Text(Quoting),
    Open(u8),
    Close,
    Comma,
    Operator,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Quoting {
    /// A backslash stands for itself.
    pub is_raw: bool,
    /// Expressions stand in it: in braces in Python, and after `$` in Julia and shell.
    pub interpolates: bool,
}

impl Token {
    pub(super) fn is_text(&self) -> bool {
        matches!(self.kind, Kind::Text(_))
    }
}

/// A brace of a block ends a statement too, so none holds another.
pub(super) fn statements(language: Language, source: &[u8], emit: &mut dyn FnMut(&[Token])) {
    let mut lexer = Lexer {
        language,
        source,
        at: 0,
        depth: 0,
        is_in_macro: false,
        tokens: Vec::new(),
        emit,
    };
    while let Some(&byte) = source.get(lexer.at) {
        lexer.step(byte);
    }
    lexer.end_statement();
}

struct Lexer<'a> {
    language: Language,
    source: &'a [u8],
    at: usize,
    depth: usize,
    is_in_macro: bool,
    tokens: Vec<Token>,
    emit: &'a mut dyn FnMut(&[Token]),
}

impl Lexer<'_> {
    fn step(&mut self, byte: u8) {
        use Language::*;
        let has_braces = matches!(self.language, C | LikeC | Rust | Go);
        let rest = &self.source[self.at..];
        match (byte, rest.get(1)) {
            (b'\n', _) => self.line_end(),
            (..=b' ', _) => {
                let blanks = rest.iter().take_while(|&&it| it <= b' ' && it != b'\n');
                self.at += blanks.count();
            }
            _ if is_word_byte(byte) => self.word(),
            (b'\\', Some(b'\n' | b'\r')) => self.at = line_end(self.source, self.at) + 1,
            (b'/', Some(b'/')) if has_braces => self.at = line_end(self.source, self.at),
            (b'/', Some(b'*')) if has_braces => self.skip_comment(b"/*", b"*/"),
            (b'#', Some(b'=')) if self.language == Julia => self.skip_comment(b"#=", b"=#"),
            (b'#', _) if matches!(self.language, Python | Cython | Julia) => {
                self.at = line_end(self.source, self.at);
            }
            (b'#', _) if self.language == C && !self.is_in_macro => self.directive(),
            (b'"' | b'\'' | b'`', _) => self.quote(b""),
            (b'{' | b'}', _) if has_braces => self.part(),
            (b';', _) if self.depth == 0 => self.part(),
            (b',', _) if self.depth == 0 && has_braces => self.part(),
            (b',' | b';', _) => self.push(Kind::Comma, 1),
            (b'(' | b'[' | b'{', _) => {
                self.depth += 1;
                self.push(Kind::Open(byte), 1);
            }
            (b')' | b']' | b'}', _) => {
                self.depth = self.depth.saturating_sub(1);
                self.push(Kind::Close, 1);
            }
            (b'+' | b'-', Some(&next)) if next == byte => self.push(Kind::Word, 2),
            (b'<' | b'/' | b':' | b'&' | b'|', Some(&next)) if next == byte => {
                self.push(Kind::Operator, 2);
            }
            (b'=' | b'!' | b'/' | b'+' | b'<' | b'>' | b':', Some(b'='))
            | (b'=' | b'-', Some(b'>')) => self.push(Kind::Operator, 2),
            _ => self.push(Kind::Operator, 1),
        }
    }

    fn push(&mut self, kind: Kind, length: usize) {
        if self.tokens.len() >= MOST_TOKENS {
            (self.emit)(&self.tokens);
            self.tokens.clear();
        }
        let bytes = self.at..self.at + length;
        self.at = bytes.end;
        self.tokens.push(Token { kind, bytes });
    }

    fn part(&mut self) {
        self.at += 1;
        self.end_statement();
    }

    fn end_statement(&mut self) {
        if !self.tokens.is_empty() {
            (self.emit)(&self.tokens);
        }
        self.tokens.clear();
        self.depth = 0;
    }

    fn line_end(&mut self) {
        use Language::*;
        self.at += 1;
        let last = self.tokens.last().map(|token| token.kind);
        let ends = match self.language {
            C | LikeC | Rust => std::mem::take(&mut self.is_in_macro),
            Go | Julia => self.depth == 0 && !matches!(last, Some(Kind::Operator | Kind::Comma)),
            Python | Cython => self.depth == 0,
            _ => true,
        };
        if ends {
            self.end_statement();
        }
    }

    fn skip_comment(&mut self, open: &[u8], close: &[u8]) {
        let nests = matches!(self.language, Language::Rust | Language::Julia);
        let mut depth = 1;
        self.at += open.len();
        while depth > 0 && self.at < self.source.len() {
            let rest = &self.source[self.at..];
            let end = rest.find(close).unwrap_or(rest.len());
            depth += usize::from(nests) * rest[..end].find_iter(open).count();
            depth -= 1;
            self.at += end + close.len();
        }
    }

    /// Of the preprocessor's lines, only a macro's body can print.
    fn directive(&mut self) {
        let rest = self.source[self.at + 1..].trim_ascii_start();
        let Some(definition) = rest.strip_prefix(b"define") else {
            self.at = directive_end(self.source, self.at);
            return;
        };
        self.end_statement();
        self.is_in_macro = true;
        self.at = self.source.len() - definition.len();
    }

    fn word(&mut self) {
        let rest = &self.source[self.at..];
        let length = rest.iter().take_while(|byte| is_word_byte(**byte)).count();
        let (word, after) = rest.split_at(length);
        let is_prefix = match (self.language, after.first()) {
            (Language::Rust, Some(b'#')) => {
                matches!(word, b"r" | b"br") && after.iter().find(|it| **it != b'#') == Some(&b'"')
            }
            (Language::Python | Language::Cython, Some(b'"' | b'\'')) => {
                length <= 2 && word.iter().all(|byte| b"rbfutRBFUT".contains(byte))
            }
            (Language::C | Language::Rust, Some(b'"')) => {
                matches!(
                    word,
                    b"L" | b"u8" | b"R" | b"LR" | b"u8R" | b"r" | b"b" | b"br"
                )
            }
            (Language::Julia, Some(b'"')) => true,
            _ => false,
        };
        if is_prefix {
            self.at += length;
            self.quote(word);
        } else {
            self.push(Kind::Word, length);
        }
    }

    fn quote(&mut self, prefix: &[u8]) {
        use Language::*;
        let rest = &self.source[self.at..];
        let has = |letter: u8| prefix.iter().any(|it| it.eq_ignore_ascii_case(&letter));
        let mut quoting = Quoting::default();
        match (self.language, rest[0]) {
            (Fortran | FixedFormFortran, b'"' | b'\'') => return self.fortran_text(),
            (Go, b'`') => return self.raw_text(1, b"`"),
            (Rust, _) if has(b'r') => {
                let hashes = rest.iter().take_while(|byte| **byte == b'#').count();
                return self.raw_text(hashes + 1, &[b"\"", &rest[..hashes]].concat());
            }
            (C, _) if has(b'r') => {
                let open = rest.iter().take(18).position(|byte| *byte == b'(');
                if let Some(open) = open {
                    return self.raw_text(open + 1, &[b")", &rest[1..open], b"\""].concat());
                }
            }
            (Python | Cython, b'"' | b'\'') => {
                quoting.is_raw = has(b'r');
                quoting.interpolates = has(b'f') || has(b't');
            }
            (Julia, b'"') => {
                quoting.is_raw = !prefix.is_empty();
                quoting.interpolates = prefix.is_empty();
            }
            (_, b'"') => {}
            (_, b'\'') if is_character(rest) => {}
            // A lifetime, a transpose or a digit separator.
            _ => return self.push(Kind::Word, 1),
        }
        let is_triple = matches!(self.language, Python | Cython | Julia | LikeC)
            && rest.starts_with(&[rest[0]; 3]);
        let quotes = &rest[..if is_triple { 3 } else { 1 }];
        self.at += quotes.len();
        let length = self.text_length(quotes, quoting);
        // A regular expression or a version is not for printing.
        let is_pattern = self.language == Julia && !matches!(prefix, b"" | b"raw");
        let kind = match is_pattern {
            true => Kind::Word,
            false => Kind::Text(quoting),
        };
        self.push(kind, length);
        if self.source[self.at..].starts_with(quotes) {
            self.at += quotes.len();
        }
    }

    fn text_length(&self, quotes: &[u8], quoting: Quoting) -> usize {
        let text = &self.source[self.at..];
        let spans_lines =
            quotes.len() == 3 || matches!(self.language, Language::Rust | Language::Julia);
        let opening: &[u8] = match self.language {
            Language::Julia => b"$(",
            _ => b"{",
        };
        let mut at = 0;
        while at < text.len() {
            let rest = &text[at..];
            at += match rest {
                [b'\\', b'\r', b'\n', ..] => 3,
                [b'\\', ..] | [b'{', b'{', ..] => 2,
                [b'\n', ..] if !spans_lines => break,
                [first, ..] if *first == quotes[0] && rest.starts_with(quotes) => break,
                // An expression can hold quotes of its own.
                _ if quoting.interpolates && rest.starts_with(opening) => {
                    let bracket = opening.len() - 1;
                    bracket + bracketed_length(&rest[bracket..]).unwrap_or(1)
                }
                _ => 1,
            };
        }
        at.min(text.len())
    }

    fn raw_text(&mut self, opening: usize, closing: &[u8]) {
        self.at += opening;
        let rest = &self.source[self.at..];
        let quoting = Quoting {
            is_raw: true,
            interpolates: false,
        };
        self.push(
            Kind::Text(quoting),
            rest.find(closing).unwrap_or(rest.len()),
        );
        self.at += closing.len();
    }

    /// A doubled quote makes two texts, of which the first keeps one quote.
    fn fortran_text(&mut self) {
        let (quote, rest) = (self.source[self.at], &self.source[self.at + 1..]);
        let end = memchr::memchr2(quote, b'\n', rest).unwrap_or(rest.len());
        let is_closed = rest.get(end) == Some(&quote);
        let is_doubled = is_closed && rest.get(end + 1) == Some(&quote);
        let quoting = Quoting {
            is_raw: true,
            interpolates: false,
        };
        self.at += 1;
        self.push(Kind::Text(quoting), end + usize::from(is_doubled));
        self.at += usize::from(is_closed && !is_doubled);
    }
}

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80
}

/// The offset of the line feed, or of the end of the source.
pub(super) fn line_end(source: &[u8], from: usize) -> usize {
    let rest = source.get(from..).unwrap_or_default();
    memchr(b'\n', rest).map_or(source.len(), |end| from + end)
}

/// Where a preprocessor's line ends, with its continuations and, after `#if 0`, all that it hides.
pub(super) fn directive_end(source: &[u8], start: usize) -> usize {
    let (mut at, mut hidden) = (start, 0_usize);
    loop {
        let end = line_end(source, at);
        let line = source[at..end].trim_ascii();
        match line.strip_prefix(b"#").map(<[u8]>::trim_ascii_start) {
            Some([b'i', b'f', b' ', b'0'] | [b'i', b'f', b' ', b'0', b' ', b'/', ..]) => {
                hidden += 1
            }
            Some([b'i', b'f', ..]) if hidden > 0 => hidden += 1,
            Some([b'e', b'n', b'd', ..]) => hidden = hidden.saturating_sub(1),
            Some([b'e', b'l', ..]) if hidden == 1 => hidden = 0,
            _ => {}
        }
        if end == source.len() || (hidden == 0 && !line.ends_with(b"\\")) {
            return end;
        }
        at = end + 1;
    }
}

/// From an opening bracket to just after its partner, if that is near.
pub(super) fn bracketed_length(text: &[u8]) -> Option<usize> {
    const LONGEST: usize = 400;
    let mut depth = 0_usize;
    let end = text.iter().take(LONGEST).position(|byte| {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0
    });
    end.map(|end| end + 1)
}

fn is_character(text: &[u8]) -> bool {
    let (_, length) = bstr::decode_utf8(&text[1..]);
    text.get(1) == Some(&b'\\') || text.get(1 + length) == Some(&b'\'')
}

/// The index of the token that closes the one at `open`, or the number of tokens.
pub(super) fn closing(tokens: &[Token], open: usize) -> usize {
    let mut depth = 0_usize;
    let close = tokens[open..].iter().position(|token| {
        match token.kind {
            Kind::Open(_) => depth += 1,
            Kind::Close => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0
    });
    close.map_or(tokens.len(), |close| open + close)
}

/// The indices of the tokens that no bracket holds. An opening bracket stands for all that it holds.
pub(super) fn outermost(tokens: &[Token]) -> impl Iterator<Item = usize> {
    let next = |&index: &usize| Some(closing(tokens, index) + 1).filter(|it| *it < tokens.len());
    std::iter::successors((!tokens.is_empty()).then_some(0), next)
}

/// What stands between the outermost commas.
pub(super) fn arguments(tokens: &[Token]) -> Vec<&[Token]> {
    let commas = outermost(tokens).filter(|&index| tokens[index].kind == Kind::Comma);
    let mut start = 0;
    let parts = commas
        .chain([tokens.len()])
        .map(|end| &tokens[std::mem::replace(&mut start, end + 1)..end]);
    parts.filter(|part| !part.is_empty()).collect()
}
