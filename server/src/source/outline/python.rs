//! Definitions in Python: `def` and `class`, which last for as long as the indentation does.

use super::scanning::{Found, leading_word, lines};

/// The open blocks, outermost first.
#[derive(Default)]
struct Blocks<'a> {
    names: Vec<&'a [u8]>,
    /// The indentation and the offset of each.
    starts: Vec<(usize, usize)>,
}

impl Blocks<'_> {
    fn close(&mut self, indent: usize, end: usize, emit: &mut dyn FnMut(Found<'_>)) {
        while let Some((_, start)) = self.starts.pop_if(|(theirs, _)| *theirs >= indent) {
            let name = self.names.pop().unwrap_or_default();
            emit(Found {
                scope: &self.names,
                name,
                start,
                end,
            });
        }
    }
}

pub(super) fn scan(text: &[u8], emit: &mut dyn FnMut(Found<'_>)) {
    let mut blocks = Blocks::default();
    let mut unfinished = Unfinished::default();
    let mut last_code = 0;
    for (offset, line) in lines(text) {
        let code = line.trim_ascii_start();
        if unfinished.is_nothing() {
            if matches!(code, [] | [b'#', ..]) {
                continue;
            }
            let indent = line.len() - code.len();
            blocks.close(indent, last_code, emit);
            if let Some(name) = defined_name(code) {
                blocks.names.push(name);
                blocks.starts.push((indent, offset));
            }
        }
        unfinished.read(code);
        last_code = offset;
    }
    blocks.close(0, last_code, emit);
}

fn defined_name(code: &[u8]) -> Option<&[u8]> {
    let keywords: [&[u8]; 3] = [b"def ", b"async def ", b"class "];
    let rest = keywords.iter().find_map(|word| code.strip_prefix(*word))?;
    Some(leading_word(rest.trim_ascii_start()))
}

/// What makes the next line a continuation, whose indentation means nothing.
#[derive(Default)]
struct Unfinished {
    brackets: usize,
    quote: Option<&'static [u8]>,
    backslash: bool,
}

impl Unfinished {
    fn is_nothing(&self) -> bool {
        self.brackets == 0 && self.quote.is_none() && !self.backslash
    }

    fn read(&mut self, mut code: &[u8]) {
        const QUOTES: [&[u8]; 4] = [b"\"\"\"", b"'''", b"\"", b"'"];
        self.backslash = false;
        while let Some(byte) = code.first() {
            let mut size = 1;
            match (self.quote, byte) {
                (_, b'\\') => {
                    self.backslash = code[1..].trim_ascii().is_empty();
                    size = 2;
                }
                (Some(quote), b'"' | b'\'') if code.starts_with(quote) => {
                    self.quote = None;
                    size = quote.len();
                }
                (None, b'"' | b'\'') => {
                    self.quote = QUOTES.into_iter().find(|quote| code.starts_with(quote));
                    size = self.quote.map_or(1, <[u8]>::len);
                }
                (None, b'#') => break,
                (None, b'(' | b'[' | b'{') => self.brackets += 1,
                (None, b')' | b']' | b'}') => self.brackets = self.brackets.saturating_sub(1),
                _ => {}
            }
            code = code.get(size..).unwrap_or_default();
        }
        self.quote = self
            .quote
            .filter(|quote| quote.len() == 3 || self.backslash);
    }
}
