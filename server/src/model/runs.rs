//! The lines of one event or stack.
//!
//! Where ranks take turns, every line is a run of its own. So runs are kept as short distances.

use crate::text::LineNumber;

/// Some 20,000 runs.
const MOST_BYTES: usize = 48 << 10;

/// Runs of lines of one file, nearly in order.
#[derive(Clone, Default)]
pub(crate) struct Runs {
    /// For each run but the last, in LEB128: its start after the start before, and its length.
    earlier: Vec<u8>,
    /// Where the last of those starts.
    base: LineNumber,
    last: Option<(LineNumber, LineNumber)>,
}

impl Runs {
    /// A run that reaches `previous`, the last line before with anything on it, goes on.
    pub(crate) fn add(&mut self, lines: impl Iterator<Item = LineNumber>, previous: LineNumber) {
        for line in lines {
            match &mut self.last {
                Some((first, last))
                    if line >= *first && (line - 1 <= *last || *last == previous) =>
                {
                    *last = line.max(*last);
                }
                _ if self.earlier.len() >= MOST_BYTES => {}
                _ => self.begin(line),
            }
        }
    }

    /// The first and last line of each run.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (LineNumber, LineNumber)> {
        let (mut bytes, mut first) = (&self.earlier[..], 0_u32);
        let earlier = std::iter::from_fn(move || {
            let mut number = || Some(leb128::read::unsigned(&mut bytes).ok()? as u32);
            first = first.wrapping_add(number()?);
            Some((first, first + number()?))
        });
        earlier.chain(self.last)
    }

    fn begin(&mut self, line: LineNumber) {
        if let Some((first, last)) = self.last.replace((line, line)) {
            let distance = first.wrapping_sub(std::mem::replace(&mut self.base, first));
            for number in [distance, last - first] {
                // Writing to memory cannot fail.
                leb128::write::unsigned(&mut self.earlier, number.into()).ok();
            }
        }
    }
}
