//! What a file's text says about its language, where its extension leaves that open.

use bstr::ByteSlice;

use crate::language::Language;

/// Enough to get past a licence and a long description.
const SAMPLED_LINES: usize = 400;
const FORTRAN_STARTS: &[&str] = &[
    "!",
    "call ",
    "character",
    "end do",
    "end if",
    "endif",
    "integer",
    "print *",
    "subroutine ",
    "write(",
    "write (",
];

/// Headers and include files can be Fortran, and `.F` is also used for free form.
pub(super) fn of(named: Language, text: &[u8]) -> Language {
    let lines = || text.lines().take(SAMPLED_LINES);
    match named {
        Language::C | Language::Include if !is_fortran(lines()) => Language::C,
        Language::C | Language::Include | Language::FixedFormFortran => {
            match lines().map(vote_for_free_form).sum::<i32>() {
                1.. => Language::Fortran,
                _ => Language::FixedFormFortran,
            }
        }
        other => other,
    }
}

fn is_fortran<'a>(lines: impl Iterator<Item = &'a [u8]>) -> bool {
    let mut votes = 0;
    for line in lines.map(<[u8]>::trim_ascii) {
        let begins = |start: &&str| {
            (line.get(..start.len())).is_some_and(|it| it.eq_ignore_ascii_case(start.as_bytes()))
        };
        match line {
            [b'!', ..] => votes += 1,
            [.., b';' | b'{' | b'}' | b'\\'] | [b'/', b'/' | b'*', ..] => votes -= 2,
            _ if FORTRAN_STARTS.iter().any(begins) => votes += 1,
            [b'0'..=b'9', ..] if line.to_ascii_lowercase().contains_str(" format") => votes += 1,
            _ => {}
        }
        if votes < -20 {
            break;
        }
    }
    votes > 0
}

fn vote_for_free_form(line: &[u8]) -> i32 {
    let indent = line.iter().take_while(|byte| **byte == b' ').count();
    let code = line[indent..].trim_ascii_end();
    match (indent, code) {
        (_, [] | [b'!' | b'#', ..]) => 0,
        (0, [b'c' | b'C'] | [b'c' | b'C', b' ' | b'-' | b'=' | b'*', ..] | [b'*', ..]) => -1,
        // Code that suits both forms has its `&` in column 73.
        (_, [.., b'&']) if indent + code.len() != 73 => 1,
        (0, [b'c' | b'C' | b'd' | b'D', ..]) => code.starts_with(b"call ").into(),
        (0..=4, [first, ..]) if first.is_ascii_alphabetic() => 1,
        (5, [first, ..]) if !first.is_ascii_alphabetic() => -1,
        _ => 0,
    }
}
