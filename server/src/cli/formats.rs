//! `ranklens formats`: lists the known forms, checks a site's own, and explains a line.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};

use crate::format::{Formats, Part};
use crate::job::{check_example, explain};
use crate::model::{Owner, OwnerKind};
use crate::text::{LONGEST_LINE, LineNumber};
use crate::view::printable;
use crate::writer::fitting_prefixes;

const TABLES: [(&str, &str); 6] = [
    ("prefix", "Prefixes"),
    ("file-name", "File names"),
    ("failure", "Failures"),
    ("stack", "Stacks"),
    ("note", "Other lines"),
    ("position", "Source positions"),
];

#[derive(clap::Subcommand)]
pub(crate) enum FormatsCommand {
    /// List every form that is read, as Markdown
    List,
    /// Check format files and run their examples; exits 1 where one is wrong
    Check {
        /// Files or folders to check besides the user's and the workspace's
        paths: Vec<PathBuf>,
    },
    /// Explain how one line of a log is read
    Explain {
        log: PathBuf,
        /// The line's number, counting from 1
        #[arg(value_parser = clap::value_parser!(u32).range(1..))]
        line: LineNumber,
    },
}

pub(crate) fn run(
    command: FormatsCommand,
    folders: &[PathBuf],
    out: &mut dyn Write,
) -> anyhow::Result<ExitCode> {
    match command {
        FormatsCommand::List => {
            let (formats, errors) = Formats::load(folders);
            errors.iter().for_each(super::terminal::complain);
            list(&formats, out)?;
        }
        FormatsCommand::Check { paths } => return check(&paths, folders, out),
        FormatsCommand::Explain { log, line } => explain_line(folders, &log, line, out)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn list(formats: &Formats, out: &mut dyn Write) -> std::io::Result<()> {
    for (table, heading) in TABLES {
        writeln!(
            out,
            "\n## {heading}\n\n| Name | What it is | Example |\n|---|---|---|"
        )?;
        for entry in formats.entries.iter().filter(|entry| entry.table == table) {
            let example = entry.examples.first().and_then(|example| {
                example
                    .text
                    .lines()
                    .find(|line| line.contains(char::is_alphanumeric))
            });
            let example: String = example
                .unwrap_or_default()
                .trim()
                .chars()
                .take(90)
                .collect();
            writeln!(
                out,
                "| `{}` | {} | `` {} `` |",
                printable(&entry.name),
                printable(&entry.about),
                printable(example.trim_end()).replace('|', "\\|")
            )?;
        }
    }
    Ok(())
}

fn check(paths: &[PathBuf], folders: &[PathBuf], out: &mut dyn Write) -> anyhow::Result<ExitCode> {
    for path in paths {
        path.metadata()
            .with_context(|| format!("cannot read {}", path.display()))?;
    }
    let (formats, errors) = Formats::load_and_check(&[paths, folders].concat());
    let mut problems: Vec<String> = errors.iter().map(ToString::to_string).collect();
    for entry in &formats.entries {
        let place = format!(
            "{}{}:{}",
            if entry.built_in { "built-in " } else { "" },
            entry.path.display(),
            entry.line
        );
        if entry.examples.is_empty() {
            problems.push(format!("{place}: `{}` has no `examples`", entry.name));
        }
        for (index, example) in entry.examples.iter().enumerate() {
            let wrong = check_example(&formats, entry, example).err();
            problems.extend(wrong.map(|wrong| {
                format!(
                    "{place}: example {} of `{}`: {wrong}",
                    index + 1,
                    entry.name
                )
            }));
        }
    }
    problems
        .iter()
        .try_for_each(|problem| writeln!(out, "{}", printable(problem)))?;
    let own = formats
        .entries
        .iter()
        .filter(|entry| !entry.built_in)
        .count();
    let examples: usize = formats
        .entries
        .iter()
        .map(|entry| entry.examples.len())
        .sum();
    writeln!(
        out,
        "Forms: {} built in, {own} of your own. Examples: {examples}. Problems: {}.",
        formats.entries.len() - own,
        problems.len()
    )?;
    Ok(ExitCode::from(u8::from(!problems.is_empty())))
}

fn explain_line(
    folders: &[PathBuf],
    log: &Path,
    number: LineNumber,
    out: &mut dyn Write,
) -> anyhow::Result<()> {
    let (formats, errors) = Formats::load(folders);
    errors
        .iter()
        .try_for_each(|error| writeln!(out, "left out: {}", printable(&error.to_string())))?;
    let (mut raw, mut current) = (Vec::new(), 1);
    let explanation = explain(
        formats.clone(),
        &log.to_string_lossy(),
        number..=number,
        |feed| {
            let (mut source, mut buffer) = (crate::text::open(log)?, vec![0; 1 << 16]);
            while let count @ 1.. = source.read(&mut buffer)? {
                feed(&buffer[..count]);
                for part in buffer[..count].split_inclusive(|&byte| byte == b'\n') {
                    raw.extend(
                        part.iter()
                            .filter(|_| current == number)
                            .take(LONGEST_LINE.saturating_sub(raw.len())),
                    );
                    current = current.saturating_add(LineNumber::from(part.ends_with(b"\n")));
                }
            }
            std::io::Result::Ok(())
        },
    );
    let explanation = explanation.with_context(|| format!("cannot read {}", log.display()))?;
    let (job, count) = (&explanation.job, explanation.job.files[0].lines);
    if number > count {
        bail!(
            "{} has no line {number}: it ends at line {count}",
            log.display()
        );
    }
    let mut row = |what: &str, text: &str| writeln!(out, "{what:<8} {}", printable(text));
    row("line", &String::from_utf8_lossy(raw.trim_ascii_end()))?;
    for (spec, text) in fitting_prefixes(&formats, raw.trim_ascii_end()) {
        let doubt = if spec.doubtful {
            ", where the lines around bear it out"
        } else {
            ""
        };
        row(
            "prefix",
            &format!(
                "{:?} fits `{}`{doubt}",
                String::from_utf8_lossy(text),
                spec.name
            ),
        )?;
    }
    for (writer, text) in &explanation.lines {
        row(
            "writer",
            &job.owner(*writer).map(describe).unwrap_or_default(),
        )?;
        row("text", text)?;
    }
    for trace in &explanation.traces {
        let part = match trace.part {
            Part::Header(_) => "the first line of the failure",
            Part::Detail(_) => "a further line of the failure",
            Part::Heading(_) => "the heading of the stack",
            Part::Frame(_) => "a frame of the stack",
            Part::Continuation(_) => "a further line of the stack",
            Part::Note(_) => "the note",
        };
        row("form", &format!("{part} `{}`", trace.name))?;
        trace
            .fields
            .iter()
            .try_for_each(|(name, text)| row("", &format!("{name} = {text}")))?;
    }
    if explanation.traces.is_empty() {
        row("form", "none: an ordinary line")?;
    }
    let place = crate::text::Place {
        line: number,
        ..Default::default()
    };
    for failure in job
        .failures
        .iter()
        .filter(|failure| failure.spans.iter().any(|span| span.contains(place)))
        .take(5)
    {
        row(
            "failure",
            &format!(
                "{}, from line {}, of {}",
                job.groups[failure.group].title,
                failure.place.line,
                describe(&failure.owner)
            ),
        )?;
    }
    Ok(())
}

fn describe(owner: &Owner) -> String {
    let kind = match (owner.kind, owner.rank) {
        (_, Some(rank)) => format!("rank {rank}"),
        (OwnerKind::Daemon, _) => "a daemon".to_owned(),
        (OwnerKind::Launcher, _) => "the launcher".to_owned(),
        (OwnerKind::Process | OwnerKind::Unknown, _) => "a process of unknown rank".to_owned(),
    };
    let host = owner
        .host
        .as_ref()
        .map(|host| format!(" on {host}"))
        .unwrap_or_default();
    let pid = owner
        .pid
        .map(|pid| format!(", pid {pid}"))
        .unwrap_or_default();
    format!("{kind}{host}{pid}")
}
