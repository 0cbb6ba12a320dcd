//! Finds a message's fixed words in output, however it was wrapped.

use std::ops::Range;

use memchr::memmem;

/// Stands in a phrase for a part that varies.
const GAP: char = '…';
const LONGEST_GAP: usize = 200;

/// Lines of a log, ready to be searched.
#[derive(Clone, Debug, Default)]
pub(super) struct Searchable {
    /// With one space between words, and one line break between lines.
    text: String,
    /// The same bytes in lower case, with spaces for line breaks.
    folded: String,
}

impl Searchable {
    pub(super) fn of<'a>(lines: impl IntoIterator<Item = &'a str>) -> Self {
        let lines = lines.into_iter().map(spaced);
        let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
        let text = lines.join("\n");
        Self {
            folded: text.to_ascii_lowercase().replace('\n', " "),
            text,
        }
    }

    pub(super) fn lines(&self) -> impl Iterator<Item = &str> {
        self.text.lines()
    }

    /// The log's own words for a phrase that has been through [`normal`].
    pub(super) fn find(&self, phrase: &str) -> Option<&str> {
        let parts: Vec<_> = phrase.split(GAP).collect();
        let found = self.find_parts(&parts, 0, None)?;
        self.text.get(found).filter(|found| !found.is_empty())
    }

    /// `after` is where the part before ended, if there was one.
    fn find_parts(&self, parts: &[&str], at: usize, after: Option<usize>) -> Option<Range<usize>> {
        let Some(part) = parts.get(at) else {
            return after.map(|end| end..end);
        };
        let words = part.trim().as_bytes();
        if words.is_empty() {
            return self.find_parts(parts, at + 1, after);
        }
        let text = self.folded.as_bytes();
        let from = after.unwrap_or(0);
        let to = after.map_or(text.len(), |end| end + LONGEST_GAP + words.len());
        let joins = |edge: Option<&u8>, beside: Option<&u8>| {
            edge.is_some_and(u8::is_ascii_alphanumeric)
                && beside.is_some_and(|&it| it.is_ascii_alphanumeric() || it == b'_')
        };
        // A part can begin or end inside a word only where it touches a gap.
        let starts_a_word = at == 0 || part.starts_with(' ');
        let ends_a_word = at + 1 == parts.len() || part.ends_with(' ');
        let is_near = |start: usize| {
            let gap = &self.text.as_bytes()[from..start];
            after.is_none() || memchr::memchr_iter(b'\n', gap).count() <= 1
        };
        let mut places = memmem::find_iter(&text[from..to.min(text.len())], words)
            .map(|start| from + start..from + start + words.len())
            // A count can make the last word a plural.
            .map(|place| {
                let is_plural =
                    ends_a_word && words.len() > 2 && text.get(place.end) == Some(&b's');
                place.start..place.end + usize::from(is_plural)
            })
            .filter(|place| !(starts_a_word && joins(words.first(), text[..place.start].last())))
            .filter(|place| !(ends_a_word && joins(text.get(place.end - 1), text.get(place.end))))
            .filter(|place| is_near(place.start))
            // Trying every place for every part could take exponential time.
            .take(if after.is_some() { 1 } else { usize::MAX });
        places.find_map(|place| {
            Some(place.start..self.find_parts(parts, at + 1, Some(place.end))?.end)
        })
    }
}

/// A phrase as it is compared.
pub(super) fn normal(phrase: &str) -> String {
    spaced(phrase).to_ascii_lowercase().replace("...", "…")
}

fn spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(phrase: &str, output: &str, expected: Option<&str>) {
        assert_eq!(
            Searchable::of(output.lines()).find(&normal(phrase)),
            expected
        );
    }

    #[test]
    fn case_spacing_and_wrapping_do_not_matter() {
        check(
            "no free slots",
            "has  No\n  free slots.",
            Some("No\nfree slots"),
        );
    }

    #[test]
    fn words_are_whole_except_at_a_gap() {
        check("MemoryError", "OutOfMemoryError", None);
        check("SIGKILL", "sigkill_handler", None);
        check("severe (9", "severe (99)", None);
        check(
            "`GLIBC_…' not",
            "`GLIBC_2.34' not",
            Some("`GLIBC_2.34' not"),
        );
        check("QOSMax...", "QOSMaxWall", Some("QOSMax"));
        check("open ... failed", "opened it and failed", None);
    }

    #[test]
    fn a_last_word_can_be_a_plural() {
        check("… kill event", "2 kill events.", Some("kill events"));
        check("cannot open file", "cannot open filesystem", None);
    }

    #[test]
    fn a_gap_stays_within_one_message() {
        check(
            "open … failed",
            "open a\nb failed",
            Some("open a\nb failed"),
        );
        check("open … failed", "open a\nb\nc failed", None);
        check("…", "anything", None);
    }
}
