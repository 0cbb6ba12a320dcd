//! Tells whose each line is, in windows that hold nothing but ordinary lines.
//!
//! It changes nothing that the splitter knows, so it can run ahead on other threads.

use rustc_hash::FxHashMap;

use super::heads::KnownHeads;
use super::label::{Head, is_rule, next_process_prefix};
use super::style::Style;
use super::tears::next_label;
use super::wrap::Wrapping;
use crate::format::Formats;
use crate::text::Window;

/// Only up to here does a head know where its numbers stand.
const LONGEST_HEAD: usize = u8::MAX as usize;

/// Those who have written are forgotten between runs once they are so many.
const MOST_REMEMBERED: usize = 1 << 15;

#[derive(Clone)]
pub(crate) struct Census {
    style: Style,
    known_heads: KnownHeads,
    /// Numbers them, by the hash of their fields.
    speakers: FxHashMap<u64, u32>,
    /// The same numbers, by a hash that is quicker but tells one speaker's layouts apart.
    by_quick_hash: FxHashMap<u64, u32>,
    /// For each line: twice its speaker's number, and one more unless it is blank or a ruler.
    lines: Vec<u32>,
}

impl Census {
    pub(super) fn new(style: Style, known_heads: KnownHeads) -> Self {
        Self {
            style,
            known_heads,
            speakers: FxHashMap::default(),
            by_quick_hash: FxHashMap::default(),
            lines: Vec::new(),
        }
    }

    pub(crate) fn begin_run(&mut self) {
        self.lines.clear();
        if self.speakers.len().max(self.by_quick_hash.len()) > MOST_REMEMBERED {
            self.speakers.clear();
            self.by_quick_hash.clear();
        }
    }

    /// Adds the window's lines if each is whole, one writer's, and no start of a form.
    ///
    /// If not, the run is over. `see` takes each line's text as a sink would.
    pub(crate) fn add(
        &mut self,
        formats: &Formats,
        window: &Window,
        mut see: impl FnMut(&[u8]),
    ) -> bool {
        let widest = window.lines.iter().map(|line| line.width).max();
        let (mut may_go_on, mut read) = (false, Head::default());
        for (index, line) in window.lines.iter().enumerate() {
            let text = window.text(index);
            let (head, quick_hash) = match self.known_heads.whole(formats, window, index) {
                Some((head, quick_hash)) => (
                    head,
                    Some(quick_hash ^ line.rank.map_or(0, |it| !u64::from(it))),
                ),
                None => {
                    if !self.known_heads.recall(formats, window, index, &mut read) {
                        read.read_prefixes(formats, text, |prefix| self.style.accepts(prefix));
                        self.known_heads.remember(formats, window, index, &read);
                    }
                    (&read, None)
                }
            };
            let says = text[head.label.end + head.body.start..].trim_ascii_end();
            if (may_go_on && !head.is_labelled() && head.body.prefix.is_none())
                || formats.triggers.any(says, false)
                || may_be_torn(formats, window, index, head)
            {
                return false;
            }
            may_go_on = Some(line.width) == widest
                && Wrapping::may_show_width(line.width, head.is_labelled());
            let speaker =
                match quick_hash.and_then(|quick_hash| self.by_quick_hash.get(&quick_hash)) {
                    Some(&speaker) => speaker,
                    None if !self.style.is_settled(formats, &head.label) => return false,
                    None if head.label.end + head.body.start > LONGEST_HEAD => return false,
                    None => {
                        let (hash, count) =
                            (hash_of_speaker(head, text, line.rank), self.speakers.len());
                        let speaker = *self.speakers.entry(hash).or_insert(count as u32);
                        self.by_quick_hash
                            .extend(quick_hash.map(|quick_hash| (quick_hash, speaker)));
                        speaker
                    }
                };
            let has_words = !says.is_empty() && !is_rule(says);
            self.lines.push(2 * speaker + u32::from(has_words));
            see(&text[head.label.end..]);
        }
        true
    }

    /// The number of the speaker of a line of the run.
    pub(crate) fn speaker(&self, line: usize) -> u32 {
        self.lines[line] / 2
    }

    /// Picks from these lines each speaker's first and its `last` few, and those that `is_wanted`.
    ///
    /// With each comes how many lines of its speaker were left out since the pick before.
    pub(crate) fn pick(
        &self,
        lines: std::ops::Range<usize>,
        last: u32,
        mut is_wanted: impl FnMut(usize) -> bool,
    ) -> Vec<(usize, u32)> {
        #[derive(Clone, Copy, Default)]
        struct Tally {
            to_come: u32,
            left_out: u32,
            /// By whether the line has words.
            has_written: [bool; 2],
        }
        let mut tallies = vec![Tally::default(); self.speakers.len()];
        for &line in &self.lines[lines.clone()] {
            tallies[line as usize / 2].to_come += line % 2;
        }
        let mut picks = Vec::new();
        for (index, &line) in lines.clone().zip(&self.lines[lines]) {
            let (tally, has_words) = (&mut tallies[line as usize / 2], line % 2);
            tally.to_come -= has_words;
            let is_first = !std::mem::replace(&mut tally.has_written[has_words as usize], true);
            if is_wanted(index) | is_first | (has_words == 1 && tally.to_come < last) {
                picks.push((index, std::mem::take(&mut tally.left_out)));
            } else {
                tally.left_out += has_words;
            }
        }
        picks
    }
}

#[inline(always)]
fn hash_of_speaker(head: &Head, line: &[u8], margin_rank: Option<u32>) -> u64 {
    let of_label = (head.label.slots).hash_writer(line, margin_rank.map_or(0, |it| !u64::from(it)));
    match head.body.prefix {
        None => of_label,
        Some(_) => {
            let seed = !of_label.wrapping_add(head.body.by as u64);
            head.body.slots.hash_writer(&line[head.label.end..], seed)
        }
    }
}

/// Whether another writer's text may stand in the line, or its writer's prefix may wait for more.
#[inline(always)]
pub(super) fn may_be_torn(formats: &Formats, window: &Window, index: usize, head: &Head) -> bool {
    let (label, line) = (&head.label, window.text(index));
    if let Some(spec) = label.tearing.map(|prefix| &formats.prefixes[prefix].spec) {
        let has_mark = window.holds(index, label.end, spec.tears.unwrap_or_default() as u8);
        if spec.xml || (has_mark && next_label(formats, line, label.end, label.tearing).is_some()) {
            return true;
        }
    }
    let Some((prefix, _)) = head.body.prefix else {
        return false;
    };
    let spec = &formats.prefixes[prefix].spec;
    spec.tears_off
        || spec.tears_frames
        || next_process_prefix(formats, &line[label.end..], head.body.start).is_some()
}
