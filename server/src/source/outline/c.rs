//! Definitions in C and C++: a name, parentheses and braces, outside any function.

use memchr::memmem;

use super::scanning::{Found, is_word_byte, leading_word};

/// Words that take parentheses but never name a function.
const SPECIFIERS: &[&[u8]] = &[
    b"__attribute__",
    b"__declspec",
    b"__launch_bounds__",
    b"alignas",
    b"decltype",
    b"noexcept",
    b"requires",
    b"throw",
];

/// The bytes that matter while brackets are skipped.
const SIGNIFICANT: [bool; 256] = {
    let (mut table, bytes, mut index) = ([false; 256], b"{}()\"'/#", 0);
    while index < bytes.len() {
        table[bytes[index] as usize] = true;
        index += 1;
    }
    table
};

pub(super) fn scan(text: &[u8], emit: &mut dyn FnMut(Found<'_>)) {
    let mut scanner = Scanner {
        cursor: Cursor { text, at: 0 },
        scope: Vec::new(),
        scope_sizes: Vec::new(),
        name: Vec::new(),
        name_start: 0,
        declared: Vec::new(),
        state: State::Open,
        previous: Previous::Other,
    };
    while let Some(byte) = scanner.cursor.peek(0) {
        scanner.step(byte, emit);
    }
}

/// What the declaration so far would make of an opening brace.
#[derive(Clone, Copy, PartialEq)]
enum State {
    Open,
    /// After `namespace`, `class` or `extern "C"`.
    Scope,
    BaseClasses,
    /// With the offset of its name.
    Function(usize),
    Initializers(usize),
    /// After `=`.
    Data,
}

#[derive(Clone, Copy, PartialEq)]
enum Previous {
    Name,
    Qualifier,
    Other,
}

struct Scanner<'a> {
    cursor: Cursor<'a>,
    scope: Vec<&'a [u8]>,
    /// The size of `scope` before each open brace.
    scope_sizes: Vec<usize>,
    /// The qualified name read last.
    name: Vec<&'a [u8]>,
    name_start: usize,
    /// The qualified name of the function or scope being declared.
    declared: Vec<&'a [u8]>,
    state: State,
    previous: Previous,
}

impl<'a> Scanner<'a> {
    fn step(&mut self, byte: u8, emit: &mut dyn FnMut(Found<'_>)) {
        if byte.is_ascii_whitespace() {
            self.cursor.at += 1;
            return;
        }
        if is_word_byte(byte) || byte == b'~' {
            return self.word();
        }
        if byte == b'"' && self.name.last().is_some_and(|word| *word == b"extern") {
            self.begin(State::Scope);
        }
        if self.cursor.skip_non_code(false) {
            return;
        }
        self.cursor.at += 1;
        let after_name = self.previous == Previous::Name;
        self.previous = Previous::Other;
        match (byte, self.state) {
            (b':', _) if self.cursor.peek(0) == Some(b':') => {
                self.cursor.at += 1;
                if after_name {
                    self.previous = Previous::Qualifier;
                }
            }
            (b':', State::Function(start)) => self.state = State::Initializers(start),
            (b':', State::Scope) => self.state = State::BaseClasses,
            (b'<', _) if after_name && self.state != State::Data => {
                self.cursor.skip_template_arguments();
                self.previous = Previous::Name;
            }
            (b'(', _) => {
                if after_name {
                    self.parameters();
                }
                self.cursor.skip_to_closing(b'(', b')');
            }
            (b'=', _) => self.begin(State::Data),
            (b';', _) => self.begin(State::Open),
            (b'{', State::Initializers(_)) if after_name => self.cursor.skip_to_closing(b'{', b'}'),
            (b'{', _) => self.braces(emit),
            (b'}', _) => {
                let size = self.scope_sizes.pop().unwrap_or(0);
                self.scope.truncate(size);
                self.begin(State::Open);
            }
            _ => {}
        }
    }

    fn begin(&mut self, state: State) {
        self.state = state;
        self.declared.clear();
    }

    fn word(&mut self) {
        let start = self.cursor.at;
        let word = self.cursor.name();
        if self.previous != Previous::Qualifier {
            self.name.clear();
        }
        self.name.push(word);
        self.name_start = start;
        self.previous = Previous::Name;
        match word {
            _ if self.state == State::Data => {}
            b"namespace" | b"class" | b"struct" | b"union" | b"enum" => self.begin(State::Scope),
            b"public" | b"protected" | b"private" if self.state != State::BaseClasses => {
                self.begin(State::Open);
            }
            b"final" => {}
            _ if self.state == State::Scope && self.is_better_subject() => {
                self.declared.clone_from(&self.name);
            }
            _ => {}
        }
    }

    /// Macros and attributes stand on both sides of the name that a declaration is about.
    fn is_better_subject(&self) -> bool {
        let is_specifier = self.name.last().is_some_and(|w| SPECIFIERS.contains(w));
        !is_specifier && (is_macro(&self.declared) || !is_macro(&self.name))
    }

    /// The name read last is followed by a parenthesis.
    fn parameters(&mut self) {
        let may_be_function = match self.state {
            State::Initializers(_) | State::BaseClasses | State::Data => false,
            State::Scope => !is_macro(&self.name),
            State::Open | State::Function(_) => true,
        };
        if may_be_function && self.is_better_subject() {
            self.declared.clone_from(&self.name);
            self.state = State::Function(self.name_start);
        }
    }

    fn braces(&mut self, emit: &mut dyn FnMut(Found<'_>)) {
        let outer_size = self.scope.len();
        match self.state {
            State::Scope | State::BaseClasses => {
                self.scope_sizes.push(outer_size);
                self.scope.append(&mut self.declared);
            }
            State::Function(start) | State::Initializers(start) => {
                self.cursor.skip_to_closing(b'{', b'}');
                if let Some(name) = self.declared.pop() {
                    self.scope.append(&mut self.declared);
                    emit(Found {
                        scope: &self.scope,
                        name,
                        start,
                        end: self.cursor.at - 1,
                    });
                    self.scope.truncate(outer_size);
                }
            }
            State::Open | State::Data => self.cursor.skip_to_closing(b'{', b'}'),
        }
        self.begin(State::Open);
    }
}

pub(super) fn is_macro(name: &[&[u8]]) -> bool {
    let last = name.last().copied().unwrap_or_default();
    !last.iter().any(u8::is_ascii_lowercase)
}

struct Cursor<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    fn rest(&self) -> &'a [u8] {
        self.text.get(self.at..).unwrap_or_default()
    }

    fn peek(&self, ahead: usize) -> Option<u8> {
        self.text.get(self.at + ahead).copied()
    }

    fn advance(&mut self, by: Option<usize>) {
        self.at = by.map_or(self.text.len(), |by| self.text.len().min(self.at + by));
    }

    /// An identifier, a destructor's name or an operator's.
    fn name(&mut self) -> &'a [u8] {
        let start = self.at;
        self.at += 1;
        self.at += leading_word(self.rest()).len();
        if &self.text[start..self.at] == b"operator" {
            let symbol = self.rest().trim_ascii_start();
            self.at = self.text.len() - symbol.strip_prefix(b"()").unwrap_or(symbol).len();
            self.advance(memchr::memchr2(b'(', b';', self.rest()));
        }
        &self.text[start..self.at]
    }

    fn skip_template_arguments(&mut self) {
        let mut depth = 1;
        while let Some(byte) = self.peek(0).filter(|byte| !b";{".contains(byte)) {
            self.at += 1;
            match byte {
                b'(' => self.skip_to_closing(b'(', b')'),
                b'<' => depth += 1,
                b'>' if depth == 1 => return,
                b'>' => depth -= 1,
                _ => {}
            }
        }
    }

    fn skip_to_closing(&mut self, open: u8, close: u8) {
        let mut depth = 1_usize;
        while depth > 0 {
            let rest = self.rest();
            self.advance(rest.iter().position(|byte| SIGNIFICANT[usize::from(*byte)]));
            let Some(byte) = self.peek(0) else { return };
            if !self.skip_non_code(true) {
                self.at += 1;
                depth = depth + usize::from(byte == open) - usize::from(byte == close);
            }
        }
    }

    /// Skips a comment, a literal or a directive, if one starts here.
    fn skip_non_code(&mut self, in_brackets: bool) -> bool {
        match self.rest() {
            [b'/', b'/', ..] => self.skip_line(),
            [b'/', b'*', rest @ ..] => self.advance(memmem::find(rest, b"*/").map(|end| end + 4)),
            [b'"', rest @ ..] if self.text[..self.at].ends_with(b"R") => self.skip_raw_string(rest),
            [b'"', ..] => self.skip_string(),
            [b'\'', b'\\', _, b'\'', ..] => self.at += 4,
            [b'\'', _, b'\'', ..] => self.at += 3,
            [b'#', rest @ ..] => {
                let directive = rest.trim_ascii_start();
                self.skip_line();
                if directive.starts_with(b"if 0") {
                    self.skip_branch(true);
                } else if in_brackets && directive.starts_with(b"el") {
                    // Each branch may open the same brace, so only the first counts.
                    self.skip_branch(false);
                }
            }
            _ => return false,
        }
        true
    }

    fn skip_line(&mut self) {
        loop {
            let start = self.at;
            self.advance(memchr::memchr(b'\n', self.rest()).map(|end| end + 1));
            if !self.text[start..self.at].trim_ascii_end().ends_with(b"\\") {
                return;
            }
        }
    }

    /// Skips to the matching `#endif`, or to the next branch.
    fn skip_branch(&mut self, stop_at_else: bool) {
        let mut depth = 1;
        while depth > 0 && self.peek(0).is_some() {
            self.at = self.text.len() - self.rest().trim_ascii_start().len();
            if let Some(directive) = self.rest().strip_prefix(b"#") {
                match directive.trim_ascii_start() {
                    [b'i', b'f', ..] => depth += 1,
                    [b'e', b'n', b'd', ..] => depth -= 1,
                    [b'e', b'l', ..] if stop_at_else && depth == 1 => depth = 0,
                    _ => {}
                }
            }
            self.skip_line();
        }
    }

    fn skip_string(&mut self) {
        self.at += 1;
        loop {
            self.advance(memchr::memchr3(b'"', b'\\', b'\n', self.rest()));
            match self.rest() {
                [b'\\', b'\r', b'\n', ..] => self.at += 3,
                [b'\\', _, ..] => self.at += 2,
                _ => return self.advance(Some(1)),
            }
        }
    }

    fn skip_raw_string(&mut self, inside: &[u8]) {
        let delimiter = leading_word(inside);
        if inside.get(delimiter.len()) != Some(&b'(') {
            return self.skip_string();
        }
        let end = [b")", delimiter, b"\""].concat();
        self.advance(memmem::find(inside, &end).map(|at| 1 + at + end.len()));
    }
}
