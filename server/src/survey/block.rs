//! Joins the lines of one message. The sentence that says what is wrong is often not its first:
//!
//! ```text
//!  %%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%
//!      Error in routine cdiaghg (1):
//!      S matrix not positive definite
//! ```

use std::ops::Range;

use super::stream::Line;

const MOST_LINES: usize = 12;
/// So many blank lines and rulers may part a heading from its sentence.
const MOST_BLANKS: usize = 3;
/// Further lines are quoted with the telling one while all are shorter than this.
const LONGEST_REASON: usize = 170;
/// A line as long as this, without a full stop, may have been wrapped.
const SHORTEST_WRAPPED: usize = 50;

/// Indices into a stream's lines.
#[derive(Clone)]
pub(super) struct Block {
    pub lines: Range<usize>,
    /// The line that tells most.
    pub telling: usize,
}

/// Every message that holds an alarming word, in order.
pub(super) fn blocks(lines: &[Line]) -> Vec<Block> {
    let (mut blocks, mut start) = (Vec::new(), 0);
    while start < lines.len() {
        let mut end = start + 1;
        if !lines[start].is_blank() && !lines[start].is_debris {
            while let Some(next) = next_line(lines, start..end) {
                end = next + 1;
            }
            if lines[start..end].iter().any(|it| it.wording.is_alarming()) {
                blocks.push(Block::new(lines, start..end));
            }
        }
        start = end;
    }
    blocks
}

/// The line that goes on with these, if any does.
fn next_line(lines: &[Line], so_far: Range<usize>) -> Option<usize> {
    let (block, last) = (&lines[so_far.clone()], &lines[so_far.end - 1]);
    let mut following = lines[so_far.end..].iter().take(MOST_BLANKS + 1);
    let blanks = following.position(|line| !line.is_blank() || line.follows_gap)?;
    let next = &lines[so_far.end + blanks];
    if block.len() >= MOST_LINES || next.follows_gap || next.is_debris || next.writer != last.writer
    {
        return None;
    }
    let (said, says) = (&last.wording, &next.wording);
    let is_tagged = block.iter().any(|line| line.wording.tag.is_some());
    let is_announced = is_tagged || block.iter().any(|line| line.wording.is_calm);
    let is_told = block.iter().any(|line| line.wording.says_what());
    let asks_for_more = last.text.ends_with([':', ',']) || (is_tagged && is_heading(last));
    let is_new = says.tag.is_some() || says.is_calm || says.is_normal_end;
    if says.tag.is_some() && !is_tagged && is_announced {
        return None;
    }
    let is_in_box = (lines[so_far.end - 1..=so_far.end + blanks].iter())
        .all(|line| line.is_boxed && line.mark == last.mark);
    let is_under_tag = last.is_under_tag && next.is_under_tag && blanks == 0;
    let goes_on = if is_under_tag || (is_in_box && (is_announced || blanks == 0)) {
        says.is_prose() && !is_new
    } else if (is_announced || said.is_alarming()) && (asks_for_more || !is_told) {
        // After a bare `failed` or `Stopping`, the next line is another matter.
        let is_bare = !is_announced && !asks_for_more;
        let is_near = blanks == 0 || is_announced;
        !is_bare && is_near && says.is_prose() && !(says.is_calm || says.is_normal_end)
    } else if blanks > 0 || !says.is_prose() {
        false
    } else {
        let is_open = !last.text.ends_with(['.', '!', '?', ')']);
        let is_wrapped = is_open
            && last.text.len() >= SHORTEST_WRAPPED
            && !(said.is_going_on && says.complaints[0] > 2.0)
            && said.is_prose()
            && said.numbers * 2 < said.words
            && next.text.starts_with(char::is_lowercase)
            && says.numbers * 2 < says.words;
        let is_boxed = last.mark.is_some() && next.mark == last.mark && last.mark != Some('#');
        let is_indented = next.indent > block[0].indent + 1;
        let has_more = (is_announced && (is_indented || says.is_ending))
            || (is_tagged && says.complaints[0] > 0.0);
        let is_repeat = block.iter().any(|line| line.text == next.text);
        !is_new && !is_repeat && (is_wrapped || has_more || (is_boxed && said.is_alarming()))
    };
    goes_on.then_some(so_far.end + blanks)
}

/// Like `*** ERROR ***` or `Error in routine cdiaghg (1)`.
fn is_heading(line: &Line) -> bool {
    let wording = &line.wording;
    wording.tag.is_some() && wording.complaints[0] < 2.0 && wording.content < 2
}

impl Block {
    fn new(lines: &[Line], range: Range<usize>) -> Self {
        let worth = |&index: &usize| {
            let line = &lines[index];
            let is_sentence = line.wording.says_what() && !line.text.ends_with(':');
            // Of two plain complaints, the second is mostly advice.
            let strength = line.wording.complaints[0].min(2.0) as u8;
            let has_words = line.wording.content.min(2);
            (
                is_sentence,
                strength / 2,
                has_words,
                std::cmp::Reverse(index),
            )
        };
        Self {
            telling: range.clone().max_by_key(worth).unwrap_or(range.start),
            lines: range,
        }
    }

    pub(super) fn written<'a>(&self, lines: &'a [Line]) -> impl Iterator<Item = &'a Line> + Clone {
        lines[self.lines.clone()].iter().filter(|it| !it.is_blank())
    }

    /// The telling line with as many of those around it as a first line can take, and the rest.
    pub(super) fn quoted<'a>(&self, lines: &'a [Line]) -> (String, Vec<&'a Line>) {
        let all: Vec<&Line> = self.written(lines).collect();
        let telling = (all.iter()).position(|&line| std::ptr::eq(line, &lines[self.telling]));
        let (mut first, mut end) = telling.map_or((0, 1), |it| (it, it + 1));
        let fits = |part: &[&Line]| {
            part.iter().map(|it| it.text.len() + 1).sum::<usize>() <= LONGEST_REASON
        };
        while first > 0 && fits(&all[first - 1..end]) {
            first -= 1;
        }
        while let Some(next) = all
            .get(end)
            .filter(|it| !it.wording.is_hollow || it.wording.says_what())
        {
            let ends_sentence = next.text.starts_with(char::is_lowercase) && end == first + 1;
            if !(fits(&all[first..=end]) || ends_sentence) || next.wording.content == 0 {
                break;
            }
            end += 1;
        }
        let mut reason = all[first].text.clone();
        for pair in all[first..end].windows(2) {
            let is_bare_heading = is_heading(pair[0]) && !pair[0].text.ends_with([':', '!', '.']);
            reason.extend([if is_bare_heading { ": " } else { " " }, &pair[1].text]);
        }
        (reason, [&all[end..], &all[..first]].concat())
    }
}
