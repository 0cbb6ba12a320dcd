//! Parts a progress bar from a message that is glued to it, since a bar ends no line:
//!
//! ```text
//!  19%|██   | 19/100 [00:19<01:09, 3.10it/s]Segmentation fault (core dumped)
//! ```

use memchr::memmem;

use super::{TextLine, Window};

const BAR: &[u8] = b"%|";

pub(super) fn cut_off(window: &mut Window) {
    // One byte is found several times as fast as two, and most logs have no `|`.
    let first = memchr::memchr(BAR[1], &window.bytes).map(|at| at.saturating_sub(1));
    if first.is_none_or(|at| memmem::find(&window.bytes[at..], BAR).is_none()) {
        return;
    }
    let mut lines = Vec::with_capacity(window.lines.len());
    for (index, line) in window.lines.iter().enumerate() {
        let text = window.text(index);
        let mut line = line.clone();
        for cut in cuts(text) {
            let rest = (text.len() - cut) as u32;
            let (cut, column) = (line.bytes.end - rest, line.columns.end.saturating_sub(rest));
            let column = column.max(line.columns.start);
            lines.push(TextLine {
                bytes: line.bytes.start..cut,
                columns: line.columns.start..column,
                width: line.width.saturating_sub(rest),
                ..line.clone()
            });
            line = TextLine {
                bytes: cut..line.bytes.end,
                columns: column..line.columns.end,
                width: rest.min(line.width),
                follows_return: column > 0,
                margin: 0,
                ..line
            };
        }
        lines.push(line);
    }
    window.lines = lines;
}

/// Around each message between two bars, and before one after the last, in order.
fn cuts(text: &[u8]) -> Vec<usize> {
    let mut cuts = Vec::from_iter(end_of_bar(text).filter(|&end| is_message(&text[end..])));
    let is_percentage = |byte: &u8| byte.is_ascii_digit() || *byte == b' ';
    let start_of = |bar: usize| {
        bar - text[..bar]
            .iter()
            .rev()
            .take_while(|it| is_percentage(it))
            .count()
    };
    let title = &text[..bars(text).last().map_or(0, start_of)];
    for start in bars(text).map(start_of) {
        let Some(end) = end_of_bar(&text[..start]) else {
            continue;
        };
        let between = &text[end..start];
        let message = between.strip_suffix(title).unwrap_or(between);
        // A title that changes is no message.
        if is_message(message) && !message.ends_with(b":") {
            cuts.extend([end + message.len(), end]);
        }
    }
    cuts.reverse();
    cuts
}

/// Whether the text is one bar with nothing after it.
pub(super) fn is_bar(text: &[u8]) -> bool {
    let text = text.trim_ascii_end();
    text.ends_with(b"]") && end_of_bar(text) == Some(text.len()) && bars(text).nth(1).is_none()
}

pub(super) fn is_full(bar: &[u8]) -> bool {
    bars(bar).any(|at| bar[..at].ends_with(b"100"))
}

/// Where each percentage ends, the last first.
fn bars(text: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memrchr_iter(BAR[0], text).filter(|&at| text[at..].starts_with(BAR))
}

/// The last bar ends with the bracket after its elapsed and remaining time.
fn end_of_bar(line: &[u8]) -> Option<usize> {
    let bar = bars(line).next()?;
    let mut brackets = memchr::memchr_iter(b'[', &line[bar..]).map(|offset| bar + offset);
    let times = brackets.find(|&at| line[at - 1] == b' ')?;
    let end = times + memchr::memchr(b']', &line[times..])?;
    line[times..end].contains(&b'<').then_some(end + 1)
}

fn is_message(rest: &[u8]) -> bool {
    !rest.starts_with(b",") && rest.iter().any(u8::is_ascii_alphabetic)
}
