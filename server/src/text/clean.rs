//! Removes what terminals, editors and browsers add to a line.

use wide::u8x16;

/// Small enough to stay in the fastest cache while it is checked, cut and copied.
pub(super) const LONGEST_RUN: usize = 8 << 10;
const ESCAPE: char = '\x1b';

/// Finds the line feeds in the start of the text that is printable ASCII, to within a block.
///
/// Returns how many. One search for each would cost more than all else that is done for a short line.
pub(super) fn plain_line_ends(text: &[u8], ends: &mut [u16; LONGEST_RUN + 4]) -> usize {
    let (blocks, mut count) = (text[..text.len().min(LONGEST_RUN)].as_chunks::<64>().0, 0);
    for (block, start) in blocks.iter().zip((0_u16..).step_by(64)) {
        let (mut feeds, mut plain) = (0_u64, u8x16::splat(0xff));
        for (part, &bytes) in block.as_chunks::<16>().0.iter().enumerate() {
            let bytes = u8x16::new(bytes);
            let is_feed = bytes.simd_eq(u8x16::splat(b'\n'));
            let printable = bytes.max(u8x16::splat(b' ')).min(u8x16::splat(b'~'));
            plain &= printable.simd_eq(bytes) | is_feed;
            feeds |= u64::from(is_feed.to_bitmask()) << (16 * part);
        }
        if !plain.all() {
            break;
        }
        // Writing two at a time, needed or not, saves a branch that cannot be foretold.
        loop {
            for _ in 0..2 {
                ends[count] = start + feeds.trailing_zeros() as u16;
                count += usize::from(feeds != 0);
                feeds &= feeds.wrapping_sub(1);
            }
            if feeds == 0 {
                break;
            }
        }
    }
    count
}

/// Whether control characters are too common for text. Runs of NULs are: file systems leave them.
pub(super) fn looks_binary(bytes: &[u8]) -> bool {
    let is_control = |byte: &&u8| matches!(byte, 1..=7 | 14..=26 | 28..=31);
    bytes.starts_with(b"\x7fELF")
        || bytes.iter().filter(is_control).count() * 25 > bytes.len().max(50)
}

/// Appends the line as valid UTF-8 without escapes and invisible marks.
///
/// Returns its width, and whether it has a tab.
pub(super) fn clean(mut line: &[u8], out: &mut Vec<u8>) -> (usize, bool) {
    let (mut width, mut has_tab) = (0, false);
    loop {
        let (printable, rest) = line.split_at(printable_length(line));
        out.extend_from_slice(printable);
        (line, width) = (rest, width + printable.len());
        let Some(character) = take_character(&mut line) else {
            return (width, has_tab);
        };
        has_tab |= character == '\t';
        let kept = match character {
            ESCAPE => {
                skip_escape(&mut std::iter::from_fn(|| take_character(&mut line)));
                continue;
            }
            '\t' => '\t',
            '\u{a0}' | '\u{2007}' | '\u{202f}' => ' ',
            '\u{2018}' | '\u{2019}' => '\'',
            '\u{201c}' | '\u{201d}' => '"',
            '\u{feff}' | '\u{200b}'..='\u{200f}' | '\u{2060}' => continue,
            control if control.is_control() => continue,
            other => other,
        };
        out.extend(kept.encode_utf8(&mut [0; 4]).bytes());
        width += 1;
    }
}

/// How many of the first bytes are printable ASCII.
#[inline]
fn printable_length(text: &[u8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let (words, tail) = text.as_chunks::<8>();
    for (index, &word) in words.iter().enumerate() {
        // Only an odd byte carries or borrows, so the lowest high bit is that of the first one.
        let word = u64::from_le_bytes(word);
        let odd = (word | word.wrapping_sub(ONES * 0x20) | word.wrapping_add(ONES)) & (ONES * 0x80);
        if odd != 0 {
            return index * 8 + odd.trailing_zeros() as usize / 8;
        }
    }
    let is_printable = |byte: &&u8| matches!(byte, b' '..=b'~');
    words.len() * 8 + tail.iter().take_while(is_printable).count()
}

#[inline]
fn take_character(text: &mut &[u8]) -> Option<char> {
    let &first = text.first()?;
    let (character, length) = match bstr::decode_utf8(*text) {
        (Some(character), length) => (character, length),
        // Bytes that are not UTF-8 are most often Latin-1.
        (None, _) => (char::from(first), 1),
    };
    *text = &text[length..];
    Some(character)
}

fn skip_escape(characters: &mut impl Iterator<Item = char>) {
    match characters.next() {
        Some('[') => drop(characters.find(|character| ('@'..='~').contains(character))),
        // A title or a hyperlink runs to BEL or to ESC and a backslash.
        Some(']') => {
            let end = characters.find(|&character| character == '\x07' || character == ESCAPE);
            end.filter(|&end| end == ESCAPE)
                .and_then(|_| characters.next());
        }
        Some('(' | ')') => drop(characters.next()),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_odd_byte_is_found_wherever_it_stands() {
        for (byte, place) in (0..=u8::MAX).flat_map(|byte| (0..19).map(move |at| (byte, at))) {
            let mut text = *b" ~ ~~ a~  ~~ 0~ ~ ~\0\xff";
            text[place] = byte;
            let is_printable = byte == b' ' || byte.is_ascii_graphic();
            let expected = if is_printable { 19 } else { place };
            assert_eq!(printable_length(&text), expected, "{byte} at {place}");
        }
    }

    #[test]
    fn the_width_counts_the_characters_that_are_left() {
        let mut out = Vec::new();
        let line = b"\x1b[1;32mINFO\x1b[0m\t3 \xc2\xb5s\xe2\x80\x8b caf\xe9 \x1b]0;title\x07ok";
        assert_eq!(clean(line, &mut out), (17, true));
        assert_eq!(out, "INFO\t3 µs café ok".as_bytes());
    }
}
