//! Cuts a shell script into commands, each spelled as a call with its texts as arguments.

use std::ops::Range;

use bstr::ByteSlice;

use super::tokens::{Kind, Quoting, Token, bracketed_length, line_end};

/// Words after which another command begins.
const KEYWORDS: &[&str] = &["if", "then", "elif", "else", "while", "do", "!", "{", "}"];
/// Commands whose texts are patterns and programs.
const SILENT: &[&str] = &[
    "[", "[[", "awk", "case", "egrep", "find", "for", "grep", "sed", "test", ":",
];

/// The quoted and bare stretches of one word.
type Word = Vec<(Range<usize>, Option<u8>)>;

pub(super) fn commands(source: &[u8], emit: &mut dyn FnMut(&[Token])) {
    let mut words: Vec<Word> = Vec::new();
    // The end marker of a here-document, and the `cat` that prints it.
    let mut document: Option<(Word, Option<Range<usize>>)> = None;
    let (mut at, mut writes_file) = (0, false);
    while at <= source.len() {
        match &source[at..] {
            [b' ' | b'\t' | b'\r', ..] => at += 1,
            [b'\\', b'\n' | b'\r', ..] => at = (line_end(source, at) + 1).min(source.len()),
            [b'#', ..] => at = line_end(source, at),
            rest @ [b'<' | b'>', ..] => {
                let operator = rest.iter().take_while(|it| b"<>&-".contains(it)).count();
                let blanks = rest[operator..].iter().take_while(|it| **it == b' ');
                // The number of a file descriptor is no argument.
                words.pop_if(|it| it[0].0.end == at && source[it[0].0.start].is_ascii_digit());
                at += operator + blanks.count();
                let target = word(source, &mut at);
                match &rest[..operator] {
                    b"<<" | b"<<-" => {
                        let name = words.first().map(|word| word[0].0.clone());
                        document = Some((target, name.filter(|it| source[it.clone()] == *b"cat")));
                    }
                    operator => writes_file |= matches!(operator, b">" | b">>"),
                }
            }
            rest @ ([] | [b'\n' | b';' | b'|' | b'&' | b'(' | b')', ..]) => {
                emit(&call(source, &std::mem::take(&mut words)));
                at += 1;
                if rest.starts_with(b"\n") {
                    if let Some((marker, cat)) = document.take() {
                        let text = here_document(source, &mut at, &marker);
                        if let Some(cat) = cat.filter(|_| !writes_file) {
                            emit(&called(cat, vec![text]));
                        }
                    }
                    writes_file = false;
                }
            }
            _ => {
                let word = word(source, &mut at);
                let is_keyword = |(bytes, _): &(Range<usize>, _)| is_among(source, bytes, KEYWORDS);
                if word
                    .first()
                    .is_some_and(|it| !words.is_empty() || !is_keyword(it))
                {
                    words.push(word);
                }
            }
        }
    }
}

fn word(source: &[u8], at: &mut usize) -> Word {
    const ENDS: &[u8] = b" \t\r\n;|&()<>";
    let mut word = Word::new();
    while let Some(first) = source.get(*at).filter(|byte| !ENDS.contains(byte)) {
        let quote = Some(*first).filter(|byte| b"\"'".contains(byte));
        let start = *at + usize::from(quote.is_some());
        let mut end = start;
        while end < source.len() {
            end += match (&source[end..], quote) {
                ([byte, ..], Some(quote)) if *byte == quote => break,
                (_, Some(b'\'')) => 1,
                ([b'\\', _, ..], _) => 2,
                ([b'$', b'(' | b'{', ..], _) => {
                    1 + bracketed_length(&source[end + 1..]).unwrap_or(0)
                }
                ([byte, ..], None) if ENDS.contains(byte) || b"\"'".contains(byte) => break,
                _ => 1,
            };
        }
        *at = (end + usize::from(quote.is_some())).min(source.len());
        word.push((start..end, quote));
    }
    word
}

fn call(source: &[u8], words: &[Word]) -> Vec<Token> {
    let Some((name, _)) = words.first().and_then(|word| word.first()) else {
        return Vec::new();
    };
    if is_among(source, name, SILENT) {
        return Vec::new();
    }
    let is_echo = is_among(source, name, &["echo"]);
    let mut arguments = Vec::new();
    for word in &words[usize::from(is_echo)..] {
        let is_option = arguments.is_empty() && is_among(source, &word[0].0, &["-e", "-n"]);
        for (bytes, quote) in word.iter().filter(|_| !is_option) {
            let is_value = source[bytes.clone()].starts_with(b"$");
            if is_echo || is_value || quote.is_some() {
                arguments.push(text(bytes.clone(), *quote != Some(b'\'')));
            }
        }
        if !is_echo {
            arguments.push(sign(Kind::Comma, word[0].0.end));
        }
    }
    called(name.clone(), arguments)
}

fn called(name: Range<usize>, arguments: Vec<Token>) -> Vec<Token> {
    let end = arguments.last().map_or(name.end, |last| last.bytes.end);
    let open = sign(Kind::Open(b'('), name.end);
    let name = Token {
        kind: Kind::Word,
        bytes: name,
    };
    [vec![name, open], arguments, vec![sign(Kind::Close, end)]].concat()
}

fn here_document(source: &[u8], at: &mut usize, marker: &Word) -> Token {
    let (bytes, quote) = marker.first().cloned().unwrap_or_default();
    let (start, marker) = (*at, source[bytes].trim_start_with(|it| it == '\\'));
    let lines = source[start..].lines_with_terminator();
    let body = lines.take_while(|line| line.trim_ascii() != marker);
    let end = start + body.map(<[u8]>::len).sum::<usize>();
    *at = line_end(source, end);
    text(start..end, quote.is_none())
}

fn text(bytes: Range<usize>, interpolates: bool) -> Token {
    let kind = Kind::Text(Quoting {
        // `printf` and `echo -e` read escapes in any quotes.
        is_raw: false,
        interpolates,
    });
    Token { kind, bytes }
}

/// A bracket or a comma that the script does not spell.
fn sign(kind: Kind, at: usize) -> Token {
    let bytes = at..at;
    Token { kind, bytes }
}

fn is_among(source: &[u8], bytes: &Range<usize>, words: &[&str]) -> bool {
    (words.iter()).any(|word| *word.as_bytes() == source[bytes.clone()])
}
