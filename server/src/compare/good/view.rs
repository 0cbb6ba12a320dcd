//! The differences as text, and the log with only its new and changed lines.

use super::{Change, Comparison, Difference, MarkedLog};
use crate::model::Job;
use crate::text::{FileId, LineNumber, Place, counted};
use crate::view::{Line, Style, View, cut, file_name};

const INDENT: usize = 3;
const LONGEST_TEXT: usize = 200;

pub(crate) fn differences_view(job: &Job, comparison: &Comparison) -> View {
    let good = match &comparison.good[..] {
        [path] => file_name(path).to_owned(),
        several => counted(several.len() as u64, "good run"),
    };
    let differences = comparison.differences();
    let title = match differences {
        [] => format!("No difference from {good}, apart from times, hosts and the like"),
        _ => format!("Differences from {good}, most telling first"),
    };
    let mut view = View::default();
    let section = view.begin(0, Line::default().styled(Style::Heading, title));
    for caution in &comparison.cautions {
        view.push(Line::indented(INDENT).styled(Style::Caution, caution));
    }
    (differences.iter()).for_each(|it| view.push(difference_line(job, it)));
    if let omitted @ 1.. = comparison.omitted() {
        let text = format!("… {}", counted(omitted as u64, "lesser difference"));
        view.push(Line::indented(INDENT).styled(Style::Quiet, text));
    }
    view.end(section);
    view
}

fn style_of(change: Change) -> Style {
    match change {
        Change::New => Style::Cause,
        Change::Changed => Style::Caution,
        Change::Missing => Style::Quiet,
    }
}

fn difference_line(job: &Job, difference: &Difference) -> Line {
    let text = Vec::from_iter(difference.text.split_whitespace()).join(" ");
    let place = match (difference.place, &difference.good) {
        (Some(place), _) => match job.files.get(place.file.0 as usize) {
            Some(file) if job.files.len() > 1 => format!("{}:{}", file.path, place.line),
            _ => format!("line {}", place.line),
        },
        (None, Some(good)) => format!("{}:{}", file_name(&good.path), good.line),
        (None, None) => String::new(),
    };
    let ranks = (!difference.ranks.is_empty()).then(|| difference.ranks.in_words());
    let times = (difference.times > difference.ranks.len().max(1))
        .then(|| counted(difference.times, "time"));
    let further = difference.further_lines as u64;
    let further = (further > 0).then(|| format!("and {}", counted(further, "more line")));
    let mut line = Line::indented(INDENT)
        .styled(
            style_of(difference.change),
            format!("{:9}", difference.change.as_str()),
        )
        .plain(cut(&text, LONGEST_TEXT))
        .fact(Style::Caution, cut(&difference.was(), LONGEST_TEXT / 2))
        .fact(Style::Ranks, ranks.unwrap_or_default())
        .fact(Style::Quiet, times.unwrap_or_default())
        .fact(Style::Quiet, place)
        .fact(Style::Quiet, further.unwrap_or_default());
    line.place = difference.place;
    line
}

impl MarkedLog {
    /// The differences, then each file with all but its marked lines left out.
    pub(crate) fn view(&self, job: &Job) -> View {
        let mut view = differences_view(job, &self.comparison);
        for (file, log) in (0..).map(FileId).zip(&job.files) {
            let at = |line| Place { file, line };
            let mut marks = self.marks.range(at(0)..=at(LineNumber::MAX)).peekable();
            if marks.peek().is_none() {
                continue;
            }
            view.gap();
            let title = format!("== {}: + new, ~ changed ==", file_name(&log.path));
            let section = view.begin(0, Line::default().styled(Style::Heading, title).at(at(1)));
            let (width, mut next) = (log.lines.to_string().len(), 1);
            for (&place, mark) in marks {
                leave_out(&mut view, at(next), place.line);
                let sign = if mark.change == Change::New { "+" } else { "~" };
                let rank = mark.writer.and_then(|it| job.owner(it)?.rank);
                let line = Line::default()
                    .styled(style_of(mark.change), sign)
                    .styled(Style::Quiet, format!(" {:>width$} | ", place.line))
                    .styled(
                        Style::Ranks,
                        rank.map(|it| format!("[{it}] ")).unwrap_or_default(),
                    )
                    .plain(&mark.text);
                view.push(line.fact(Style::Caution, &mark.was).at(place));
                next = place.line.saturating_add(1);
            }
            leave_out(&mut view, at(next), log.lines.saturating_add(1));
            view.end(section);
        }
        if self.unmarked > 0 {
            let text = format!(
                "… {}, past the limit on marks",
                counted(self.unmarked, "more new line")
            );
            view.push(Line::default().styled(Style::Caution, text));
        }
        view
    }
}

fn leave_out(view: &mut View, first: Place, end: LineNumber) {
    if let lines @ 1.. = end.saturating_sub(first.line) {
        let text = format!("… {}", counted(lines.into(), "line"));
        view.push(Line::default().styled(Style::Quiet, text).at(first));
    }
}
