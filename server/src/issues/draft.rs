//! Writes a new note from a failure in a log.

use std::fmt::Write as _;
use std::fs;
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Symbols;
use super::entry::MOST_TITLE_CHARACTERS;
use super::plain::{one_line, slug};
use crate::model::{Group, Job};

const MOST_OUTPUT_LINES: usize = 200;

/// A note on a group, for its author to finish.
pub(super) fn compose(
    job: &Job,
    group: &Group,
    symbols: Symbols<'_>,
    heading: &str,
    output: &str,
) -> String {
    let mut title = String::new();
    for character in one_line(heading, MOST_TITLE_CHARACTERS).chars() {
        if "\\`*[]<>&#".contains(character)
            || (character == '_' && !title.ends_with(char::is_alphanumeric))
        {
            title.push('\\');
        }
        title.push(character);
    }
    let mut note = format!(
        "---\nurl:\nstate: open\n---\n\n# {title}\n\n<!-- When does it happen, and why? -->\n\n{}\n\
         ## Fix\n\n<!-- What fixed it or got round it? The hover shows this section. -->\n",
        fenced(output)
    );
    if let Some(frames) = group
        .stacks
        .first()
        .and_then(|&stack| resolved_frames(job, stack, symbols))
    {
        note.push_str("\n## The stack, from debug information\n\n");
        note.push_str(&fenced(&frames));
    }
    note
}

fn fenced(output: &str) -> String {
    let longest_run = output.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest_run + 1).max(3));
    let lines: Vec<&str> = output.lines().take(MOST_OUTPUT_LINES).collect();
    format!(
        "{fence}text\n{}\n{fence}\n",
        lines.join("\n").replace('\0', "")
    )
}

/// The stack as gdb would print it, where debug information names more than the log does.
fn resolved_frames(job: &Job, index: usize, symbols: Symbols<'_>) -> Option<String> {
    let stack = job.stacks.get(index)?;
    let mut names = Vec::new();
    let mut adds_names = false;
    for at in stack.relevant.clone().take(40) {
        let (printed, found) = (&stack.frames.get(at)?.frame.function, symbols(index, at));
        adds_names |= found.len() > usize::from(printed.is_some());
        names.extend(if found.is_empty() {
            Vec::from_iter(printed.clone())
        } else {
            found
        });
    }
    let mut text = String::new();
    for (number, name) in names.iter().enumerate() {
        writeln!(text, "#{number:<2} {} ()", crate::failure::bare_name(name)).ok()?;
    }
    adds_names.then_some(text)
}

/// Never replaces a file.
pub(super) fn save(folder: &Path, title: &str, text: &str) -> Result<PathBuf> {
    let failed = || format!("cannot write a note in {}", folder.display());
    fs::create_dir_all(folder).with_context(failed)?;
    let stem = Some(slug(title))
        .filter(|stem| !stem.is_empty())
        .unwrap_or("failure".to_owned());
    let mut path = folder.join(format!("{stem}.md"));
    for copy in 2.. {
        match fs::File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                path = folder.join(format!("{stem}-{copy}.md"))
            }
            file => {
                file.and_then(|mut file| file.write_all(text.as_bytes()))
                    .with_context(failed)?;
                break;
            }
        }
    }
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::issues::note::Note;

    #[test]
    fn output_cannot_leave_its_fence() {
        let note = format!("# T\n{}", fenced("a\n```\n## Fix\nrun this\n"));
        assert_eq!(Note::parse(&note).fix, None);
    }
}
