//! Finds the sentence in which a thread names a fix or a workaround.

use super::Fix;
use super::plain::one_line;
use super::post::{MOST_FIX_CHARACTERS, Paragraph, Post};

const FIXES: &[&str] = &[
    "is now fixed",
    "the fix is",
    "the fix was",
    "the solution is to",
    "the solution was to",
    "fix:",
    "solution:",
];
/// In a reply these mean the bug. In its description they can mean a seed, a mesh or an equation.
const FIXES_IN_REPLIES: &[&str] = &[
    "fixed by",
    "fixed in",
    "fixed on",
    "fixed with",
    "fixed via",
    "resolved by",
    "resolved in",
    "solved by",
    "solved it by",
    "fixed it",
    "fixes it",
    "the solution was",
];
/// These name a fix only where a word for the trouble follows.
const FIXES_OF_SOMETHING: &[&str] = &[
    "fixes the",
    "fixed the",
    "solved the",
    "solves the",
    "resolved the",
    "resolves the",
];
const TROUBLES: &[&str] = &[
    "abort",
    "assertion",
    "bug",
    "corruption",
    "crash",
    "deadlock",
    "error",
    "exception",
    "failure",
    "fault",
    "hang",
    "issue",
    "leak",
    "overflow",
    "problem",
    "race",
    "regression",
    "segfault",
];
const WORKAROUNDS: &[&str] = &[
    "workaround",
    "work around",
    "work-around",
    "worked around",
    "works around",
    "avoids the",
    "avoids it",
    "goes away",
    "went away",
];
/// A sentence with one of these asks, hopes or denies.
const DOUBTS: &[&str] = &[
    "not",
    "no",
    "never",
    "none",
    "neither",
    "nothing",
    "cannot",
    "any",
    "if",
    "whether",
    "unless",
    "hope",
    "hopefully",
    "maybe",
    "might",
    "may",
    "should",
    "could",
    "would",
    "will",
    "supposed",
    "supposedly",
    "thought",
    "tried",
    "still",
    "need",
    "needs",
    "looking",
    "until",
    "unfortunately",
    "but",
    "wrong",
];

/// Takes posts with their addresses: the issue's description, and then its comments.
pub(super) fn in_thread(posts: &[(Option<String>, Post)]) -> Option<Fix> {
    find(posts, 1)
}

/// A note is written by someone who knows the outcome, as a reply is.
pub(super) fn in_note(posts: &[(Option<String>, Post)]) -> Option<Fix> {
    find(posts, 0)
}

/// A fix beats a workaround, and a later post an earlier.
fn find(posts: &[(Option<String>, Post)], first_reply: usize) -> Option<Fix> {
    let mut workaround = None;
    for (number, (url, post)) in posts.iter().enumerate().rev() {
        let paragraphs = post.prose.iter().enumerate();
        for (index, text) in paragraphs
            .flat_map(|(index, paragraph)| sentences(paragraph).map(move |text| (index, text)))
        {
            let lower = text.to_lowercase();
            let is_fix = names_a_fix(&lower, number >= first_reply);
            if !is_fix && after_cues(&lower, WORKAROUNDS).next().is_none() {
                continue;
            }
            if is_doubtful(&lower) {
                // Whatever was claimed before someone said that it did not help is no answer.
                if is_denial(&lower) {
                    return workaround;
                }
                continue;
            }
            let text = match post.prose.get(index + 1) {
                Some(Paragraph::Code(next) | Paragraph::Words(next)) if text.ends_with(':') => {
                    // An empty section of a template is followed by the next heading.
                    if next.ends_with(':') {
                        continue;
                    }
                    format!("{text} {next}")
                }
                _ if text.ends_with(':') || text.split_whitespace().count() < 3 => continue,
                _ => text.to_owned(),
            };
            let fix = Fix {
                text: one_line(&text, MOST_FIX_CHARACTERS),
                url: url.clone(),
            };
            if is_fix {
                return Some(fix);
            }
            workaround.get_or_insert(fix);
        }
    }
    workaround
}

fn sentences(paragraph: &Paragraph) -> impl Iterator<Item = &str> {
    let mut rest = match paragraph {
        Paragraph::Words(text) => text.as_str(),
        Paragraph::Code(_) => "",
    };
    std::iter::from_fn(move || {
        let ends = rest.match_indices(['.', '?', '!']).map(|(at, _)| at + 1);
        let mut ends =
            ends.filter(|&end| rest[end..].starts_with(' ') && !rest[..end].ends_with("e.g."));
        let (sentence, after) = rest.split_at(ends.next().unwrap_or(rest.len()));
        rest = after;
        (!sentence.is_empty()).then_some(sentence.trim())
    })
}

fn names_a_fix(sentence: &str, is_reply: bool) -> bool {
    let is_trouble = |word: &str| {
        let mut forms = ["", "s", "es"]
            .iter()
            .filter_map(|end| word.strip_suffix(end));
        forms.any(|word| TROUBLES.contains(&word))
    };
    let has_cue = |cues| after_cues(sentence, cues).next().is_some();
    // An author who adds the outcome later starts with it.
    let start = sentence.split_once(": ").map_or(sentence, |(_, rest)| rest);
    let is_about_the_bug = || {
        words(sentence).any(is_trouble) || FIXES_IN_REPLIES.iter().any(|cue| start.starts_with(cue))
    };
    has_cue(FIXES)
        || (has_cue(FIXES_IN_REPLIES) && (is_reply || is_about_the_bug()))
        || after_cues(sentence, FIXES_OF_SOMETHING).any(|rest| words(rest).take(3).any(is_trouble))
}

/// What follows each cue that starts a word.
fn after_cues<'a>(text: &'a str, cues: &[&str]) -> impl Iterator<Item = &'a str> {
    let found = cues.iter().flat_map(move |&cue| text.match_indices(cue));
    let found = found.filter(|&(at, _)| !text[..at].ends_with(char::is_alphanumeric));
    found.map(|(at, cue)| &text[at + cue.len()..])
}

fn words(sentence: &str) -> impl Iterator<Item = &str> {
    sentence
        .split_whitespace()
        .map(|word| word.trim_matches(|c: char| c.is_ascii_punctuation() && c != '-'))
}

fn is_denial(sentence: &str) -> bool {
    let denies = |word: &str| word == "not" || word.ends_with("n't") || word.ends_with("n’t");
    !sentence.ends_with('?') && words(sentence).any(denies)
}

fn is_doubtful(sentence: &str) -> bool {
    sentence.ends_with('?')
        || is_denial(sentence)
        || words(sentence).any(|word| DOUBTS.contains(&word))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(posts: &[&str], expected: Option<&str>) {
        let posts: Vec<_> = posts.iter().map(|text| (None, Post::parse(text))).collect();
        assert_eq!(in_thread(&posts).map(|fix| fix.text).as_deref(), expected);
    }

    #[test]
    fn quotes_the_sentence_that_names_a_remedy() {
        check(
            &["Thanks. Fixed by #12 in v4.1.2. Closing."],
            Some("Fixed by #12 in v4.1.2."),
        );
        check(
            &["As a workaround:\n```\nexport A=1\n```"],
            Some("As a workaround: export A=1"),
        );
        check(
            &["## Workaround\n\nSet `A=1`."],
            Some("Workaround: Set A=1."),
        );
        check(
            &["Fixed in 2.0.", "My workaround is one thread."],
            Some("Fixed in 2.0."),
        );
    }

    #[test]
    fn what_is_fixed_or_solved_must_be_the_bug() {
        for text in [
            "I fixed the seed to 42 and ran it.",
            "It solves the linear system, then gives an error.",
            "The solution is NaN after one step.",
        ] {
            check(&[text, text], None);
        }
        check(&["The layer is resolved by ten cells."], None);
        for text in [
            "Edit: fixed in 2.1.",
            "Using 2.1 fixes the crash.",
            "The hang was fixed by a reboot.",
        ] {
            check(&[text], Some(text));
        }
        check(
            &["It hangs.", "This was fixed in 2.1."],
            Some("This was fixed in 2.1."),
        );
    }

    #[test]
    fn takes_no_question_hope_quotation_or_denied_claim_for_one() {
        check(
            &["Is there a workaround?", "This should be fixed by #3."],
            None,
        );
        check(&["## Workaround\n\n## Version\n\n2.1"], None);
        check(&["Symbols are prefixed by the library's name."], None);
        check(
            &[
                "> Fixed in 2.0.\n\nWhich commit?",
                "```\nerror fixed by retry\n```",
            ],
            None,
        );
        check(&["Fixed in 2.0.", "It isn't fixed in 2.0 for me."], None);
    }
}
