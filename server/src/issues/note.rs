//! The Markdown in which the catalogue and a team describe a known issue.

use anyhow::{Result, ensure};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::State;
use super::advice::{Advice, is_tool};
use super::cues::{Cues, compile_pattern};
use super::phrase::normal;
use super::plain::{one_line, web_address};
use super::post::MOST_FIX_CHARACTERS;

const FIX_HEADINGS: &[&str] = &["fix", "workaround", "remedy", "solution"];

#[derive(Debug, Default, PartialEq)]
pub(super) struct Note<'a> {
    pub title: Option<String>,
    pub url: Option<&'a str>,
    pub state: Option<&'a str>,
    /// A page on such failures, where `url` would be this very issue.
    pub source: Option<&'a str>,
    pub cues: Cues,
    /// `related` where many bugs share this symptom.
    pub confidence: Option<&'a str>,
    /// Empty where the section is.
    pub fix: Option<String>,
    /// The sections for single tools that follow the fix.
    pub advice: Vec<Advice>,
    /// All that follows the front matter.
    pub body: &'a str,
}

impl<'a> Note<'a> {
    pub(super) fn parse(text: &'a str) -> Self {
        let (front_matter, body) = split_front_matter(text).unwrap_or(("", text));
        let field = |name| fields(front_matter, name).next();
        let sections = sections(body);
        let is_fix = |heading: &str| {
            let first_word = heading
                .split(|c: char| !c.is_alphabetic())
                .next()
                .unwrap_or_default();
            FIX_HEADINGS.contains(&first_word.to_lowercase().as_str())
        };
        // A title can begin with such a word too.
        let title = sections
            .first()
            .filter(|(heading, _)| heading.contains(' ') || !is_fix(heading));
        let text = |at: usize| one_line(&sections[at].1, MOST_FIX_CHARACTERS);
        let fixes = usize::from(title.is_some())..sections.len();
        let fixes = fixes.filter(|&at| is_fix(&sections[at].0));
        let fix = fixes.min_by_key(|&at| text(at).is_empty());
        let following = fix.into_iter().flat_map(|fix| fix + 1..sections.len());
        let advice = following
            .take_while(|&at| is_tool(&sections[at].0))
            .map(|at| Advice {
                tool: sections[at].0.clone(),
                text: text(at),
            });
        Self {
            title: field("title")
                .map(str::to_owned)
                .or(title.map(|(heading, _)| heading.clone())),
            url: field("url"),
            state: field("state"),
            source: field("source"),
            cues: cues(front_matter),
            confidence: field("confidence"),
            fix: fix.map(text),
            advice: advice.collect(),
            body,
        }
    }

    /// Names the first field that cannot be used. The rest of the note works without it.
    pub(super) fn check(&self) -> Result<()> {
        ensure!(
            self.url.is_none_or(|url| web_address(url).is_some()),
            "its `url` is not an http(s) address"
        );
        ensure!(
            self.source.is_none_or(|url| web_address(url).is_some()),
            "its `source` is not an http(s) address"
        );
        ensure!(
            self.state.is_none_or(|state| State::parse(state).is_some()),
            "its `state` is neither open nor closed"
        );
        ensure!(
            matches!(self.confidence, None | Some("likely" | "related")),
            "its `confidence` is neither likely nor related"
        );
        let pattern = self.cues.pattern.as_deref();
        pattern.map(compile_pattern).transpose().map(drop)
    }
}

/// The same as those of `Note::parse`, without reading the body.
pub(super) fn cues_of(text: &str) -> Cues {
    cues(split_front_matter(text).map_or("", |(front_matter, _)| front_matter))
}

fn cues(front_matter: &str) -> Cues {
    let field = |name| fields(front_matter, name).next();
    let phrases = |name| fields(front_matter, name).map(normal).collect();
    Cues {
        pattern: field("pattern").map(str::to_owned),
        says: phrases("says"),
        says_only: phrases("says-only"),
        is_fallback: field("fallback") == Some("true"),
        is_survivable: field("survivable") == Some("true"),
        is_symptom: field("confidence") == Some("related"),
    }
}

/// The values of the fields of that name, without quotation marks.
fn fields<'a>(front_matter: &'a str, name: &'static str) -> impl Iterator<Item = &'a str> {
    let fields = front_matter.lines().filter_map(|line| line.split_once(':'));
    let named = fields.filter(move |(key, _)| key.trim().eq_ignore_ascii_case(name));
    let values = named.map(|(_, value)| {
        let value = value.trim();
        let mut marks = ['"', '\''].into_iter();
        let unquoted = marks.find_map(|mark| value.strip_prefix(mark)?.strip_suffix(mark));
        unquoted.unwrap_or(value)
    });
    values.filter(|value| !value.is_empty())
}

fn split_front_matter(text: &str) -> Option<(&str, &str)> {
    let (first, rest) = text.trim_start().split_once('\n')?;
    let mut offset = 0;
    for line in rest
        .split_inclusive('\n')
        .take_while(|_| first.trim_end() == "---")
    {
        if line.trim_end() == "---" {
            return Some((&rest[..offset], &rest[offset + line.len()..]));
        }
        offset += line.len();
    }
    None
}

/// Each `#` heading with the plain text below it. A ruler in bare output makes no heading.
fn sections(markdown: &str) -> Vec<(String, String)> {
    let mut sections: Vec<(String, String)> = Vec::new();
    let mut in_heading = false;
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        let text = match &event {
            Event::Start(Tag::Heading { .. }) if markdown[range].starts_with('#') => {
                sections.push(Default::default());
                in_heading = true;
                continue;
            }
            Event::End(TagEnd::Heading(_)) => {
                in_heading = false;
                continue;
            }
            Event::Text(text) | Event::Code(text) => text,
            Event::InlineHtml(text) if !text.starts_with("<!--") => text,
            Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::Paragraph | TagEnd::Item) => {
                " "
            }
            _ => continue,
        };
        if let Some((heading, below)) = sections.last_mut() {
            (if in_heading { heading } else { below }).push_str(text);
        }
    }
    sections
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_front_matter_title_and_fix() {
        let text = "---\nurl: \"https://a.example/1\"\nowner: x\nstate:\n---\n# Bad `halo`\n```\n# Fix\n```\n## Fix\n\nSet `A=<n>`\nfirst.\n## More\nx";
        let note = Note::parse(text);
        assert_eq!((note.url, note.state), (Some("https://a.example/1"), None));
        assert_eq!(note.title.as_deref(), Some("Bad halo"));
        assert_eq!(note.fix.as_deref(), Some("Set A=<n> first."));
    }
}
