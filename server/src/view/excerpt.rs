//! The lines around one line of a log that is too big to open.

use std::io::{self, BufRead, BufReader, Read};

use super::words::cut;
use super::{Line, Style, View};
use crate::model::Job;
use crate::report::Open;
use crate::text::Place;

const LINES_AROUND: u32 = 1000;
/// With [`LINES_AROUND`], this keeps an excerpt to a size that editors fold and colour.
const LONGEST_LINE: usize = 2000;

/// The excerpt, and the index of the line in it that shows `place`.
pub(crate) fn excerpt(job: &Job, place: Place, open: Open<'_, '_>) -> io::Result<(View, usize)> {
    let mut input = BufReader::with_capacity(1 << 17, open(place.file)?);
    let first = place.line.saturating_sub(LINES_AROUND).max(1);
    skip_lines(&mut input, first as usize - 1)?;

    let mut view = View::default();
    let name = job
        .files
        .get(place.file.0 as usize)
        .map_or("", |file| &file.path);
    let title = format!("== {name}, around line {} ==", place.line);
    view.push(Line::default().styled(Style::Heading, title).at(place));
    let last = place.line.saturating_add(LINES_AROUND);
    let width = last.to_string().len();
    let mut bytes = Vec::new();
    for line in first..=last {
        match read_line(&mut input, &mut bytes) {
            Ok(true) => {}
            Ok(false) => break,
            // An archive that is cut short ends the excerpt too.
            Err(error) if line > place.line && error.kind() == io::ErrorKind::InvalidData => {
                break;
            }
            Err(error) => return Err(error),
        }
        let shown = Line::default()
            .styled(Style::Quiet, format!("{line:>width$} | "))
            .plain(cut(&as_displayed(&bytes), LONGEST_LINE));
        view.push(shown.at(Place { line, ..place }));
    }
    let focus = (place.line.saturating_sub(first) + 1) as usize;
    if focus >= view.lines.len() {
        return Err(io::Error::other(format!(
            "{name} no longer has a line {}",
            place.line
        )));
    }
    Ok((view, focus))
}

fn skip_lines(input: &mut impl BufRead, mut count: usize) -> io::Result<()> {
    while count > 0 {
        let chunk = input.fill_buf()?;
        if chunk.is_empty() {
            break;
        }
        let ends = || memchr::memchr_iter(b'\n', chunk);
        let found = ends().count();
        let last = (found >= count).then(|| ends().nth(count - 1)).flatten();
        let length = last.map_or(chunk.len(), |end| end + 1);
        count = count.saturating_sub(found);
        input.consume(length);
    }
    Ok(())
}

/// Keeps only the start of a long line. False at the end of the input.
fn read_line(input: &mut impl BufRead, bytes: &mut Vec<u8>) -> io::Result<bool> {
    bytes.clear();
    input
        .take(8 * LONGEST_LINE as u64)
        .read_until(b'\n', bytes)?;
    if bytes.last().is_some_and(|&byte| byte != b'\n') {
        input.skip_until(b'\n')?;
    }
    Ok(!bytes.is_empty())
}

/// Without colour escapes, and with a space for each carriage return.
fn as_displayed(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let text = text
        .trim_start_matches('\u{feff}')
        .trim_end_matches(['\r', '\n']);
    anstream::adapter::strip_str(text)
        .to_string()
        .replace('\r', " ")
}
