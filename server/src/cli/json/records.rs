//! The records of the JSON, apart from the model so that the model is free to change.

use serde::Serialize;
use serde_json::{Value, json};

use super::Listed;
use crate::format::FrameKind;
use crate::issues::Match;
use crate::model::{Alike, Origin, Owner, RankSet, Role};
use crate::report::Report;
use crate::source::Resolution;
use crate::text::{FileId, Span};

pub(super) struct Records<'a> {
    pub report: &'a Report,
    pub listed: &'a Listed,
}

#[derive(Serialize)]
pub(super) struct Failure<'a> {
    path: &'a str,
    line: u32,
    spans: Vec<[u32; 2]>,
    other_spans: Vec<OtherSpan<'a>>,
    #[serde(flatten)]
    process: Process<'a>,
    ranks: Option<String>,
    signal: Option<&'a str>,
    message: Option<&'a str>,
    role: &'static str,
    hearsay: bool,
    origin: &'static str,
    time: Option<String>,
    last_lines: Vec<Quote<'a>>,
    printed_by: Vec<Statement>,
}

#[derive(Serialize)]
struct Statement {
    path: String,
    line: u32,
}

#[derive(Serialize)]
struct Process<'a> {
    launch: usize,
    rank: Option<u32>,
    host: Option<&'a str>,
    pid: Option<u32>,
}

#[derive(Serialize)]
struct OtherSpan<'a> {
    path: &'a str,
    span: [u32; 2],
}

#[derive(Serialize)]
struct Quote<'a> {
    path: &'a str,
    line: u32,
    text: &'a str,
}

#[derive(Serialize)]
pub(super) struct Stack<'a> {
    path: &'a str,
    failure: Option<usize>,
    #[serde(flatten)]
    process: Process<'a>,
    heading: Option<&'a str>,
    frames: Vec<Frame<'a>>,
}

#[derive(Serialize)]
struct Frame<'a> {
    line: u32,
    function: Option<&'a str>,
    module: Option<&'a str>,
    file: Option<&'a str>,
    file_line: Option<u32>,
    kind: &'static str,
    #[serde(flatten)]
    found: Found,
}

#[derive(Serialize)]
pub(super) struct Position<'a> {
    path: &'a str,
    line: u32,
    file: &'a str,
    file_line: u32,
    failure: Option<usize>,
    #[serde(flatten)]
    found: Found,
}

/// What this machine knows about a frame or position.
#[derive(Serialize)]
struct Found {
    source: Option<Source>,
    locations: Vec<Location>,
    notes: Vec<String>,
}

#[derive(Clone, Serialize)]
struct Source {
    path: Option<String>,
    line: u32,
    approximate: bool,
    ambiguous: bool,
}

#[derive(Serialize)]
struct Location {
    function: Option<String>,
    file: String,
    #[serde(flatten)]
    source: Source,
    inlined: bool,
}

#[derive(Serialize)]
pub(super) struct Group<'a> {
    title: &'a str,
    reason: &'a str,
    key: String,
    role: Option<&'static str>,
    ranks: Option<String>,
    count: u64,
    times: u64,
    failures: Vec<usize>,
    stacks: Vec<usize>,
    omitted: Value,
    issues: Vec<Value>,
}

impl<'a> Records<'a> {
    pub(super) fn failure(&self, index: usize) -> Failure<'a> {
        let failure = &self.report.job.failures[index];
        let ends = |span: &Span| [span.first, span.last];
        let (own, others): (Vec<&Span>, Vec<&Span>) = failure
            .spans
            .iter()
            .partition(|span| span.file == failure.place.file);
        let other_span = |span: &Span| OtherSpan {
            path: self.path(span.file),
            span: ends(span),
        };
        let quotes = failure.last_lines.iter().map(|quote| Quote {
            path: self.path(quote.place.file),
            line: quote.place.line,
            text: &quote.text,
        });
        let printers = self.report.printed_by(failure.group);
        let statements = printers.iter().map(|printer| Statement {
            path: printer.path.to_string_lossy().into_owned(),
            line: printer.line,
        });
        let mut process = Process::of(&failure.owner);
        process.rank = process.rank.or(failure.ranks.only().map(|rank| rank.0));
        Failure {
            path: self.path(failure.place.file),
            line: failure.place.line,
            spans: own.into_iter().map(ends).collect(),
            other_spans: others.into_iter().map(other_span).collect(),
            process,
            ranks: ranks(&failure.ranks),
            signal: failure.signal,
            message: failure
                .messages
                .first()
                .map(|message| message.text.as_str()),
            role: role(failure.role),
            hearsay: failure.hearsay,
            origin: match failure.origin {
                Origin::Form => "form",
                Origin::Guess => "guess",
                Origin::Dump => "dump",
            },
            time: failure.time.map(|time| time.to_string()),
            last_lines: quotes.collect(),
            printed_by: statements.collect(),
        }
    }

    pub(super) fn stack(&self, index: usize) -> Stack<'a> {
        let stack = &self.report.job.stacks[index];
        let found = self.report.frames(index);
        let frames = stack
            .frames
            .iter()
            .zip(&*found)
            .map(|(printed, found)| Frame {
                line: printed.line,
                function: printed.frame.function.as_deref(),
                module: printed.frame.module.as_deref(),
                file: printed.frame.file.as_deref(),
                file_line: printed.frame.file_line,
                kind: match printed.frame.kind {
                    FrameKind::Machinery => "machinery",
                    FrameKind::Startup => "startup",
                    FrameKind::Runtime => "runtime",
                    FrameKind::Application => "application",
                },
                found: Found::of(found),
            });
        Stack {
            path: stack.spans.first().map_or("", |span| self.path(span.file)),
            failure: stack
                .failure
                .and_then(|it| self.listed.failures.index_of(it)),
            process: Process::of(&stack.owner),
            heading: stack.heading.as_deref(),
            frames: frames.collect(),
        }
    }

    pub(super) fn position(&self, index: usize) -> Position<'a> {
        let position = &self.report.job.positions[index];
        Position {
            path: self.path(position.span.file),
            line: position.span.first,
            file: &position.file,
            file_line: position.file_line,
            failure: self.listed.failures.index_of(position.failure),
            found: Found::of(&self.report.position(index)),
        }
    }

    pub(super) fn group(&self, index: usize) -> Group<'a> {
        let group = &self.report.job.groups[index];
        let failures = self.listed.failures.indices_of(&group.failures);
        let stacks = self.listed.stacks.indices_of(&group.stacks);
        Group {
            title: &group.title,
            reason: &group.reason,
            key: format!("{:016x}", group.key),
            role: (!group.failures.is_empty()).then(|| role(group.role)),
            ranks: ranks(&group.ranks),
            count: group.count,
            times: group.times,
            omitted: json!({
                "failures": group.failures.len() - failures.len(),
                "stacks": group.stacks.len() - stacks.len(),
            }),
            failures,
            stacks,
            issues: self
                .report
                .issues(index)
                .matches
                .iter()
                .map(issue)
                .collect(),
        }
    }

    pub(super) fn issues_without_failure(&self) -> Vec<Value> {
        let matches = self.report.issues_without_failure();
        matches.iter().map(issue).collect()
    }

    pub(super) fn omitted(&self) -> Value {
        let (job, listed) = (&self.report.job, self.listed);
        json!({
            "groups": job.groups.len() - listed.groups.0.len(),
            "failures": job.failures.len() - listed.failures.0.len(),
            "stacks": job.stacks.len() - listed.stacks.0.len(),
            "positions": job.positions.len() - listed.positions.0.len(),
            "calls": job.hang.as_ref().map_or(0, |hang| hang.calls.len()) - listed.calls,
        })
    }

    pub(super) fn hang(&self) -> Option<Value> {
        let job = &self.report.job;
        let hang = job.hang.as_ref()?;
        let calls = hang.calls[..self.listed.calls].iter().map(|call| {
            let frame = &job.stacks[call.stack].frames[call.frame].frame;
            json!({
                "depth": call.depth,
                "function": frame.function,
                "module": frame.module,
                "file": frame.file,
                "file_line": frame.file_line,
                "ranks": ranks(&call.ranks),
                "count": call.count,
            })
        });
        let said = |all: &[Alike]| {
            let one = |it: &Alike| {
                json!({
                    "ranks": ranks(&it.ranks),
                    "count": it.count,
                    "path": job.files[it.line.place.file.0 as usize].path,
                    "line": it.line.place.line,
                    "text": it.line.text,
                })
            };
            all.iter().map(one).collect::<Value>()
        };
        Some(json!({
            "calls": calls.collect::<Value>(),
            "silent": ranks(&hang.silent),
            "stopped_early": ranks(&hang.stopped_early),
            "odd": ranks(&hang.odd),
            "awaited": ranks(&hang.awaited),
            "operations": said(&hang.operations),
            "last_lines": said(&hang.last_lines),
        }))
    }

    pub(super) fn silence(&self) -> Option<Value> {
        let silence = self.report.job.ending.silence?;
        Some(json!({ "seconds": silence.seconds, "longest_pause": silence.longest_pause }))
    }

    pub(super) fn files(&self) -> Value {
        let files = self.report.job.files.iter();
        files
            .map(|file| json!({"path": file.path, "lines": file.lines}))
            .collect()
    }

    pub(super) fn launches(&self) -> Value {
        let launches = self.report.job.launches.iter().map(|launch| {
            let (start, ranks) = (launch.start, ranks(&launch.ranks));
            json!({
                "path": self.path(start.file),
                "line": start.line,
                "ranks": ranks,
                "outcome": launch.outcome.as_str(),
                "first_cause": launch.first_cause.and_then(|it| self.listed.failures.index_of(it)),
            })
        });
        launches.collect()
    }

    fn path(&self, file: FileId) -> &'a str {
        let file = self.report.job.files.get(file.0 as usize);
        file.map_or("", |file| &file.path)
    }
}

impl<'a> Process<'a> {
    fn of(owner: &'a Owner) -> Self {
        Self {
            launch: owner.launch,
            rank: owner.rank.map(|rank| rank.0),
            host: owner.host.as_deref(),
            pid: owner.pid.map(|pid| pid.0),
        }
    }
}

impl Found {
    fn of(resolution: &Resolution) -> Self {
        let locations = resolution.locations.iter().map(|location| Location {
            function: location.function.clone(),
            file: location.file.clone(),
            source: Source {
                path: location
                    .path
                    .as_ref()
                    .map(|path| path.display().to_string()),
                line: location.line,
                approximate: location.approximate,
                ambiguous: location.ambiguous,
            },
            inlined: location.inlined,
        });
        let locations: Vec<Location> = locations.collect();
        let mut sources = locations.iter().map(|location| &location.source);
        Self {
            source: sources.find(|source| source.path.is_some()).cloned(),
            locations,
            notes: resolution.notes.iter().map(ToString::to_string).collect(),
        }
    }
}

pub(super) fn issue(issue: &Match) -> Value {
    let note = || {
        url::Url::from_file_path(issue.note.as_ref()?)
            .ok()
            .map(String::from)
    };
    json!({
        "url": issue.url.clone().or_else(note),
        "title": issue.title,
        "confidence": issue.confidence.as_str(),
        "tracker": issue.tracker,
        "number": issue.number,
        "state": issue.state.map(|state| state.as_str()),
        "shared": issue.shared,
        "differs": issue.differs,
        "comment_url": issue.comment_url,
        "fix": issue.fix.as_ref().map(|fix| json!({"text": fix.text, "url": fix.url})),
    })
}

fn ranks(ranks: &RankSet) -> Option<String> {
    (!ranks.is_empty()).then(|| ranks.to_string())
}

fn role(role: Role) -> &'static str {
    match role {
        Role::Cause => "cause",
        Role::Unknown => "unknown",
        Role::Consequence => "consequence",
    }
}
