//! What there is to show of a statement: its lines, its guard, and the values that it printed.

use bstr::ByteSlice;

use super::best::Match;
use super::file::LineEnds;
use super::pattern;
use super::read::{self, Piece};
use crate::language::Language;
use crate::source::SourceLine;
use crate::source::files::Text;

const MOST_LINES: usize = 6;
const FARTHEST_GUARD: u32 = 30;
const LONGEST_EXPRESSION: usize = 40;
const LONGEST_VALUE: usize = 100;
const GUARDS: &str = "if elif elseif else case default except catch";

/// The lines of the condition under which a statement runs, and then its own.
pub(super) fn lines(text: &Text, line: u32, last_line: u32) -> Vec<SourceLine> {
    let mut own = text.excerpt(line, FARTHEST_GUARD);
    let above: Vec<_> = own.extract_if(.., |it| it.number < line).collect();
    own.retain(|it| it.number <= last_line);
    own.truncate(MOST_LINES);
    let Some(first) = own.first() else {
        return own;
    };
    let is_fixed_form = text.language == Some(Language::FixedFormFortran);
    let is_comment = |line: &SourceLine| {
        (is_fixed_form && line.text.starts_with(['c', 'C', '*']))
            || ["#", "//", "/*", "* ", "! "]
                .iter()
                .any(|it| line.text.trim_start().starts_with(it))
    };
    let code = above
        .iter()
        .filter(|it| !it.text.trim().is_empty() && !is_comment(it));
    let code: Vec<_> = code.collect();
    let guard = match first_word(first).as_str() {
        "if" => Vec::new(),
        _ => guard(&code, indent(first)),
    };
    guard.into_iter().cloned().chain(own).collect()
}

/// Goes by indentation, which is the same in all languages. An `else` comes with its `if`.
fn guard<'a>(above: &[&'a SourceLine], depth: usize) -> Vec<&'a SourceLine> {
    let opens = |line: &SourceLine| {
        let text = line.text.trim_end().to_lowercase();
        first_word(line) == "if" && (text.ends_with("then") || text.ends_with('{'))
    };
    let is_head = |index: &usize| {
        let line = above[*index];
        let goes_on = line.text.trim_start().starts_with(['{', ')', '&', '|']);
        // Old code is not always indented.
        (indent(line) < depth && !goes_on) || (*index + 1 == above.len() && opens(line))
    };
    let Some(head) = (0..above.len()).rfind(is_head) else {
        return Vec::new();
    };
    let word = first_word(above[head]);
    if !GUARDS.split(' ').any(|guard| guard == word) {
        return Vec::new();
    }
    let mut lines = Vec::new();
    if word == "else" && !above[head].text.to_lowercase().contains("if") {
        let level = indent(above[head]);
        let outer = above[..head].iter().rev().filter(|it| indent(it) <= level);
        let mut branches = outer.filter(|it| !first_word(it).is_empty()).take(1);
        lines.extend(
            branches.find(|it| matches!(&*first_word(it), "if" | "elif" | "else" | "elseif")),
        );
    }
    let mut open = 0;
    for line in above[head..].iter().take(MOST_LINES) {
        lines.push(*line);
        open += line.text.matches('(').count() as isize - line.text.matches(')').count() as isize;
        if open <= 0 {
            break;
        }
    }
    lines
}

/// A Fortran label does not count.
fn indent(line: &SourceLine) -> usize {
    let margin = line
        .text
        .chars()
        .take_while(|it| matches!(it, ' ' | '\t' | '0'..='9'));
    margin.map(|it| if it == '\t' { 8 } else { 1 }).sum()
}

fn first_word(line: &SourceLine) -> String {
    let text = line
        .text
        .trim_start_matches(|it| matches!(it, ' ' | '\t' | '}' | '0'..='9'));
    let word = text
        .chars()
        .take_while(|it| it.is_alphanumeric() || *it == '_');
    word.collect::<String>().to_lowercase()
}

/// Each expression of the statement with what the line shows for it.
pub(super) fn values(found: &Match<'_>, text: &Text) -> Vec<(String, String)> {
    let (source, mut expressions) = (text.bytes(), Vec::new());
    let Some(language) = Language::of(&found.file.path.to_string_lossy()) else {
        return Vec::new();
    };
    let line_ends = LineEnds::of(source);
    read::templates(language, source, &mut |template| {
        if line_ends.target(&template) == found.entry.line
            && pattern::of(template.pieces) == found.pattern()
        {
            let holes = template.pieces.iter().filter_map(|piece| match piece {
                Piece::Text(..) => None,
                Piece::Hole(expression) => Some(expression.clone()),
                _ => Some(None),
            });
            expressions = holes.collect();
        }
    });
    let values = found.fit.values(found.pattern(), &found.line);
    let pairs = expressions
        .into_iter()
        .zip(values)
        .filter_map(|(expression, value)| {
            let (expression, value) = (source.get(expression?)?.to_str().ok()?, value?);
            let is_telling = expression.len() <= LONGEST_EXPRESSION
                && expression.contains(char::is_alphabetic)
                && !expression.contains('\n')
                && !expression.starts_with("__")
                && (1..=LONGEST_VALUE).contains(&value.len());
            is_telling.then(|| (expression.to_owned(), value.to_owned()))
        });
    pairs.collect()
}
