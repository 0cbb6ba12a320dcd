//! Triggers that begin or end a line, such as `^#{n}` and `[0x{hex}]$`.

/// So many bytes at the line's end choose the triggers to try.
const LOOKED_AT: usize = 4;
const BUCKETS: usize = u64::BITS as usize;

#[derive(Clone, Copy, PartialEq)]
enum Element {
    Byte(u8),
    Digits,
    HexDigits,
}

#[derive(Clone)]
struct Trigger {
    /// From the end of the line to which it is tied.
    elements: Vec<Element>,
    form: usize,
}

/// The triggers for one end of a line.
#[derive(Default)]
pub(super) struct Anchored<const AT_END: bool> {
    /// By the distance from that end and the byte there, a bit for each bucket that allows it.
    allowed: Vec<[u64; 256]>,
    buckets: Vec<Vec<Trigger>>,
    /// What each bucket in turn was opened for, since triggers that start alike share one.
    starts: Vec<Vec<Element>>,
}

impl Element {
    fn takes(self, byte: u8) -> bool {
        match self {
            Self::Byte(wanted) => byte == wanted,
            Self::Digits => byte.is_ascii_digit(),
            Self::HexDigits => byte.is_ascii_hexdigit(),
        }
    }

    fn is_run(self) -> bool {
        !matches!(self, Self::Byte(_))
    }
}

fn elements(mut text: &[u8]) -> Vec<Element> {
    let mut elements = Vec::new();
    loop {
        let (element, rest) = match text {
            [] => return elements,
            [b'{', b'n', b'}', rest @ ..] => (Element::Digits, rest),
            [b'{', b'h', b'e', b'x', b'}', rest @ ..] => (Element::HexDigits, rest),
            [byte, rest @ ..] => (Element::Byte(*byte), rest),
        };
        elements.push(element);
        text = rest;
    }
}

impl<const AT_END: bool> Anchored<AT_END> {
    pub(super) fn add(&mut self, text: &[u8], form: usize) {
        let mut elements = elements(text);
        if AT_END {
            elements.reverse();
        }
        let start = &elements[..elements.len().min(LOOKED_AT)];
        let known = self.starts.iter().position(|known| known == start);
        let bucket = known.unwrap_or(self.starts.len()) % BUCKETS;
        if known.is_none() {
            self.allow(start, bucket);
            self.starts.push(start.to_vec());
        }
        self.buckets.resize(BUCKETS, Vec::new());
        self.buckets[bucket].push(Trigger { elements, form });
    }

    fn allow(&mut self, start: &[Element], bucket: usize) {
        self.allowed.resize(LOOKED_AT, [0; 256]);
        // After a run of digits, nothing has a fixed place.
        let mut fixed = start.split_inclusive(|it| it.is_run()).take(1).flatten();
        for allowed in &mut self.allowed {
            let element = fixed.next();
            for (byte, bits) in (0..=u8::MAX).zip(allowed) {
                *bits |= u64::from(element.is_none_or(|it| it.takes(byte))) << bucket;
            }
        }
    }

    /// Tells `stops` the form of each trigger that the line has. Most lines cost no branch.
    #[inline(always)]
    pub(super) fn search(&self, line: &[u8], stops: impl FnMut(usize) -> bool) -> bool {
        let Some(allowed) = self.allowed.first_chunk::<LOOKED_AT>() else {
            return false;
        };
        let inwards = match AT_END {
            true => line.last_chunk().map(|&[a, b, c, d]| [d, c, b, a]),
            false => line.first_chunk().copied(),
        };
        let buckets = inwards.map_or(u64::MAX, |bytes| {
            let allowing = |at: usize| allowed[at][usize::from(bytes[at])];
            (0..LOOKED_AT).fold(u64::MAX, |all, at| all & allowing(at))
        });
        buckets != 0 && !line.is_empty() && self.search_buckets(buckets, line, stops)
    }

    fn search_buckets(
        &self,
        buckets: u64,
        line: &[u8],
        mut stops: impl FnMut(usize) -> bool,
    ) -> bool {
        let mut triggers = super::trigger::set_bits(buckets).flat_map(|it| &self.buckets[it]);
        triggers.any(|Trigger { elements, form }| {
            let fits = match AT_END {
                // What is left of a number at the start of a line may have been wrapped there.
                true => fits(elements, line.iter().rev())
                    .unwrap_or_else(|| elements.iter().any(|it| it.is_run())),
                false => fits(elements, line.iter()).unwrap_or(false),
            };
            fits && stops(*form)
        })
    }
}

/// `None` where the bytes run out first.
fn fits<'a>(elements: &[Element], bytes: impl Iterator<Item = &'a u8>) -> Option<bool> {
    let mut bytes = bytes.peekable();
    for element in elements {
        if !element.takes(*bytes.next()?) {
            return Some(false);
        }
        while element.is_run() && bytes.next_if(|&&byte| element.takes(byte)).is_some() {}
    }
    Some(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn has<const AT_END: bool>(trigger: &str, line: &str) -> bool {
        let mut triggers = Anchored::<AT_END>::default();
        triggers.add(trigger.as_bytes(), 0);
        triggers.search(line.as_bytes(), |_| true)
    }

    #[test]
    fn numbers_of_any_length_fit_and_other_text_does_not() {
        for (line, expected) in [
            ("[3:12] f", true),
            ("[3:1]", true),
            ("[3/12] f", false),
            ("[3:", false),
            ("", false),
        ] {
            assert_eq!(has::<false>("[{n}:{n}]", line), expected, "{line}");
        }
        for (line, expected) in [
            ("f [0x7f3a]", true),
            ("3a]", true),
            ("step [12/1000]", false),
            ("[9 it/s]", false),
        ] {
            assert_eq!(has::<true>("[0x{hex}]", line), expected, "{line}");
        }
        assert!(has::<true>(".c", "a.c") && !has::<true>(".c", "c"));
    }
}
