//! GitHub's workflow commands, and the step summary.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use super::Findings;
use crate::cli::terminal::complain;
use crate::model::Outcome;
use crate::view::{View, code, cut, most_ticks, printable};

/// In characters. GitHub drops a step's summary of more than 1 MiB.
const LONGEST_SUMMARY: usize = 200_000;
const LONGEST_MESSAGE: usize = 4_000;

/// Each printed line is a command of ours, so no text of a log can be taken for one.
pub(in crate::cli) fn github(
    findings: &Findings,
    summary: &View,
    output: &mut impl Write,
) -> io::Result<()> {
    for annotation in &findings.annotations {
        let level = match annotation.outcome {
            Outcome::Failed | Outcome::Stuck => "error",
            Outcome::Unknown => "warning",
            Outcome::Finished => "notice",
        };
        write!(output, "::{level} ")?;
        if let Some(site) = &annotation.site {
            write!(
                output,
                "file={},line={},",
                property(&site.path_in_checkout()),
                site.line
            )?;
        }
        let message = data(&cut(&annotation.message, LONGEST_MESSAGE));
        writeln!(output, "title={}::{message}", property(&annotation.title))?;
    }
    if let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|it| !it.is_empty())
        && let Err(error) = append_summary(Path::new(&path), summary)
    {
        complain(&format!(
            "cannot write the step summary {}: {error}",
            path.display()
        ));
    }
    Ok(())
}

fn append_summary(path: &Path, summary: &View) -> io::Result<()> {
    let text = summary.text();
    let (headline, rest) = text.split_once('\n').unwrap_or((&text, ""));
    let rest = cut(rest.trim(), LONGEST_SUMMARY);
    let mut markdown = format!("\n### {}\n", code(headline));
    if !rest.is_empty() {
        let fence = "`".repeat(most_ticks(&rest).max(2) + 1);
        markdown += &format!("\n{fence}text\n{rest}\n{fence}\n");
    }
    let mut file = File::options().append(true).create(true).open(path)?;
    file.write_all(markdown.as_bytes())
}

fn data(text: &str) -> String {
    let lines = text
        .split('\n')
        .map(|line| printable(line).replace('%', "%25"));
    lines.collect::<Vec<_>>().join("%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
