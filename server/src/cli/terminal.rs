//! Standard output and error: colour, complaints and the progress bar.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::time::{Duration, Instant};

use anstyle::AnsiColor;
use anyhow::Context;
use clap::ColorChoice;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::report::Reading;
use crate::view::{Line, Style, printable};

#[derive(Clone, Copy, Default, clap::Args)]
pub(super) struct Colour {
    /// When to colour the output; `auto` does on a terminal, unless NO_COLOR is set
    #[arg(
        long = "color",
        alias = "colour",
        value_name = "WHEN",
        default_value = "auto"
    )]
    choice: ColorChoice,
}

pub(super) struct Output {
    pub bytes: BufWriter<StdoutLock<'static>>,
    is_coloured: bool,
}

impl Output {
    /// Runs `write` on standard output. A reader that has had enough, as `head` does, is no error.
    pub(super) fn with(
        colour: Colour,
        write: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        let is_coloured = match colour.choice {
            ColorChoice::Always => true,
            ColorChoice::Never => false,
            ColorChoice::Auto => {
                anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
            }
        };
        let bytes = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        let mut output = Self { bytes, is_coloured };
        match write(&mut output).and_then(|()| output.bytes.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            other => other.context("cannot write the output"),
        }
    }

    pub(super) fn line(&mut self, line: &Line) -> io::Result<()> {
        let mut written = 0;
        for (range, style) in &line.styles {
            self.bytes
                .write_all(&line.text.as_bytes()[written..range.start])?;
            self.styled(*style, &line.text[range.clone()])?;
            written = range.end;
        }
        writeln!(self.bytes, "{}", &line.text[written..])
    }

    /// Uses only the basic colours, which the user's theme keeps readable.
    pub(super) fn styled(&mut self, style: Style, text: impl Display) -> io::Result<()> {
        if !self.is_coloured {
            return write!(self.bytes, "{text}");
        }
        let plain = anstyle::Style::new();
        let style = match style {
            Style::Heading | Style::Function => plain.bold(),
            Style::Cause => AnsiColor::Red.on_default().bold(),
            Style::Ranks => AnsiColor::Magenta.on_default(),
            Style::Link => AnsiColor::Cyan.on_default(),
            Style::Caution => AnsiColor::Yellow.on_default(),
            Style::Quiet => plain.dimmed(),
        };
        write!(self.bytes, "{style}{text}{style:#}")
    }
}

/// Writes to standard error. A message can quote a log, a path or a workspace's file.
pub(super) fn complain(message: &impl Display) {
    let message = message.to_string();
    let lines: Vec<_> = message.lines().map(printable).collect();
    // There is nowhere left to report a failure of this.
    let _ = writeln!(io::stderr(), "ranklens: {}", lines.join("\n  "));
}

/// A bar on standard error that appears only on a terminal, and only once reading takes a while.
pub(super) struct Progress {
    appears: Option<Instant>,
    bar: Option<ProgressBar>,
}

impl Progress {
    pub(super) fn new() -> Self {
        let appears = io::stderr()
            .is_terminal()
            .then(|| Instant::now() + Duration::from_millis(500));
        Self { appears, bar: None }
    }

    pub(super) fn show(&mut self, reading: &Reading) {
        // With a pipe, the job that writes to it may be writing to this terminal too.
        let (done, Some(total)) = reading.progress() else {
            return;
        };
        self.advance(done, total, "{decimal_bytes} of {decimal_total_bytes}");
    }

    pub(super) fn show_jobs(&mut self, done: u64, total: u64) {
        self.advance(done, total, "{human_pos} of {human_len} jobs");
    }

    fn advance(&mut self, done: u64, total: u64, amount: &str) {
        if self
            .appears
            .take_if(|appears| *appears <= Instant::now())
            .is_some()
        {
            let style = ProgressStyle::with_template(&format!("Reading {{wide_bar}} {amount}"));
            let bar = ProgressBar::new(total).with_finish(ProgressFinish::AndClear);
            self.bar = style.ok().map(|style| bar.with_style(style));
        }
        if let Some(bar) = &self.bar {
            bar.set_length(total);
            bar.set_position(done);
        }
    }
}
