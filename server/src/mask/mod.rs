//! Says when two lines are the same message. Nothing else may.
//!
//! [`masked`] and [`hash`] leave out every value, so `cell 17 of /a/mesh.h5 is bad` and
//! `cell 940 of /b/grid.h5 is bad` are one message. [`incidental`] finds only who spoke, where and
//! when, for those who must still tell cell 17 from cell 940.

mod incidental;
mod tokens;

pub(crate) use incidental::{Speaker, incidental};
pub(crate) use tokens::{TokenKind, tokens};

/// The message's words without numbers, addresses, paths and hosts, each followed by a blank.
pub(crate) fn masked(message: &str) -> String {
    let words = fixed_words(message.as_bytes()).map(String::from_utf8_lossy);
    words.fold(String::new(), |masked, word| masked + &word + " ")
}

/// Equal where [`masked`] is. It is the same on every machine and in every release.
pub(crate) fn hash(message: &[u8]) -> u64 {
    stable_hash(fixed_words(message))
}

/// Equal for lines that differ only in digits, signs and blanks, and in their letters' order.
///
/// It is coarser than [`hash`] and ten times as fast.
pub(crate) fn letters(line: &[u8]) -> u64 {
    const WEIGHTS: [u64; 256] = {
        let (mut weights, mut byte, mut random) = ([0; 256], 0, 1_u64);
        while byte < 256 {
            random = (random ^ random >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            if !matches!(byte as u8, b'0'..=b'9' | b' ' | b'+' | b'-') {
                weights[byte] = random;
            }
            byte += 1;
        }
        weights
    };
    let add = |sum: u64, &byte: &u8| sum.wrapping_add(WEIGHTS[usize::from(byte)]);
    // Whole words let the loop be unrolled.
    let (words, rest) = line.as_chunks::<8>();
    let of_words = words.iter().fold(0, |sum, word| word.iter().fold(sum, add));
    rest.iter().fold(of_words, add)
}

/// FNV-1a of the parts, each followed by a blank.
pub(crate) fn stable_hash<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> u64 {
    let add = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    parts.into_iter().fold(0xcbf2_9ce4_8422_2325, |hash, part| {
        add(part.iter().fold(hash, add), &b' ')
    })
}

fn fixed_words(message: &[u8]) -> impl Iterator<Item = &[u8]> {
    let fixed = tokens(message).filter(|token| token.kind == TokenKind::Word);
    fixed.map(|token| token.text)
}

/// The words outside quotation marks. The apostrophe in `can't` is no such mark.
pub(crate) fn without_quoted(text: &str) -> String {
    let is_letter = |it: Option<char>| it.is_some_and(char::is_alphabetic);
    let (mut words, mut is_quoted) = (String::new(), false);
    for (at, character) in text.char_indices() {
        let is_apostrophe = character == '\''
            && is_letter(text[..at].chars().next_back())
            && is_letter(text[at + 1..].chars().next())
            // Python quotes bytes as `b'name'`.
            && !text[..at].ends_with(" b");
        if matches!(character, '\'' | '"') && !is_apostrophe {
            is_quoted = !is_quoted;
            words.push(' ');
        } else if !is_quoted {
            words.push(character);
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_left_out_but_an_errno_is_not() {
        for (message, expected) in [
            ("cell 17 of /a/mesh.h5 is bad.", "cell of is bad "),
            ("on node aspen, at 0x7f00: dt=nan", "on node at dt "),
            ("node failure on cn-17.example.org", "node failure on "),
            ("Read -1, errno = 22", "Read errno 22 "),
        ] {
            assert_eq!(masked(message), expected);
        }
    }

    #[test]
    fn the_hash_is_fnv_of_the_masked_text() {
        assert_eq!(hash(b"a 12"), 0x089c_0207_b545_2844);
    }
}
