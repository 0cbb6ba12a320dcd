//! `ranklens show`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use super::terminal::{self, Colour, Output, Progress};
use super::{Surroundings, complain_of};
use crate::model::RankSet;
use crate::report::Reading;
use crate::view::{Item, Listing, Selection, Style};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A log, a folder of per-rank logs, or `-` for standard input; several read as one job
    #[arg(value_name = "PATH", required = true, value_hint = clap::ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// Print only these ranks, like `3` or `0-7,12`
    #[arg(short, long, value_name = "SET")]
    rank: Option<RankSet>,
    /// Start each line with `N:`, the line of the log on which it begins
    #[arg(short = 'n', long)]
    line_number: bool,
    /// Print ranks that said the same thing once, pids, addresses and times aside
    #[arg(long, overrides_with = "no_merge")]
    merge: bool,
    /// Print every rank, although the setting `merge-ranks` is on
    #[arg(long)]
    no_merge: bool,
    #[command(flatten)]
    colour: Colour,
}

pub(super) fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let context = Surroundings::here()?.context(&[]);
    let selection = Selection {
        ranks: arguments.rank,
        merge: arguments.merge || (context.settings.merge_ranks && !arguments.no_merge),
    };
    let reading = Reading::new(&arguments.paths, context.formats.clone());
    let mut progress = Progress::new();
    let mut listing = Listing::read(reading, &context.formats, selection, &mut |it| {
        progress.show(it)
    })?;
    drop(progress);
    let trouble = complain_of(&listing.log);
    if let Some(status) = trouble.filter(|_| listing.log.paths.is_empty()) {
        return Ok(status);
    }

    Output::with(arguments.colour, |output| {
        let why_empty = listing.print(&mut |item| match item {
            Item::Heading(line) => output.line(line),
            Item::Text(place, text) => {
                if arguments.line_number {
                    output.styled(Style::Quiet, format_args!("{}:", place.line))?;
                }
                output.bytes.write_all(text.as_bytes())?;
                output.bytes.write_all(b"\n")
            }
        })?;
        why_empty.iter().for_each(terminal::complain);
        Ok(())
    })?;
    let log = &listing.log;
    let notices = log
        .job
        .notices
        .iter()
        .filter(|notice| !log.complaints.contains(notice));
    notices.for_each(terminal::complain);
    Ok(trouble.unwrap_or(ExitCode::SUCCESS))
}
