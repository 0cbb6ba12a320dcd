//! What a log says, message by message, in bounded memory.

use rustc_hash::FxHashMap;

use super::values::{values, words};
use crate::mask;
use crate::model::{Job, RankSet, WriterId};
use crate::text::Place;
use crate::writer::{LogicalLine, Sink};

/// The rest of a line is not compared.
pub(super) const LONGEST_LINE: usize = 400;
/// A message with more sets of values is a series, such as a line of progress.
const MOST_SAMPLES: usize = 8;
/// How many lines of one message are taken apart, and how many in all beyond the samples.
const MOST_EXAMINED: u32 = 5_000;
const MOST_EXAMINED_IN_ALL: u32 = 50_000;
const MOST_BYTES: usize = 24 << 20;
/// Messages that find no room are still known by their hash.
const MOST_HASHES: usize = 400_000;
const MOST_SHAPES: usize = 50_000;

#[derive(Default)]
pub(crate) struct Profile {
    /// In the order in which they first appear.
    pub(super) messages: Vec<Message>,
    /// By hash, an index into `messages` where there was room.
    known: FxHashMap<u64, Option<u32>>,
    /// Spares most lines the masker: by shape, the hash and the index.
    shapes: FxHashMap<u64, (u64, Option<u32>)>,
    bytes: usize,
    examined: u32,
}

#[derive(Default)]
pub(super) struct Message {
    pub hash: u64,
    pub count: u64,
    pub writers: Writers,
    /// The first line with each set of values. Never empty.
    pub samples: Vec<Sample>,
    pub is_series: bool,
    /// Some of its lines were only counted.
    pub is_skimmed: bool,
    examined: u32,
}

pub(super) struct Sample {
    pub place: Place,
    pub text: String,
    pub writers: Writers,
    values: u64,
}

#[derive(Default)]
pub(super) struct Writers {
    bits: Vec<u64>,
    is_partial: bool,
}

impl Writers {
    /// `bytes` counts the memory in use.
    fn add(&mut self, writer: WriterId, bytes: &mut usize) {
        let word = writer.0 as usize / 64;
        if word >= self.bits.len() && *bytes < MOST_BYTES {
            *bytes += size_of::<u64>() * (word + 1 - self.bits.len());
            self.bits.resize(word + 1, 0);
        }
        match self.bits.get_mut(word) {
            Some(bits) => *bits |= 1 << (writer.0 % 64),
            None => self.is_partial = true,
        }
    }

    /// Empty where not all are known.
    pub(super) fn ranks(&self, job: &Job) -> RankSet {
        let ids = (0..64 * self.bits.len()).filter(|id| self.bits[id / 64] >> (id % 64) & 1 == 1);
        let ranks = ids.filter_map(|id| job.owner(WriterId(id as u32))?.rank);
        ranks.filter(|_| !self.is_partial).collect()
    }
}

impl Sink for Profile {
    fn line(&mut self, line: LogicalLine<'_>) {
        self.add(line);
    }
}

impl Profile {
    pub(super) fn has(&self, hash: u64) -> bool {
        self.known.contains_key(&hash)
    }

    pub(super) fn get(&self, hash: u64) -> Option<&Message> {
        self.messages.get((*self.known.get(&hash)?)? as usize)
    }

    pub(super) fn is_whole(&self) -> bool {
        self.known.len() == self.messages.len()
    }

    /// Returns the hash of the line's message.
    pub(super) fn add(&mut self, line: LogicalLine<'_>) -> u64 {
        let text = &line.text[..line.text.len().min(LONGEST_LINE)];
        let shape = shape(text);
        let (hash, index) = match self.shapes.get(&shape) {
            Some(&found) => found,
            None => self.look_up(shape, text),
        };
        let Some(message) = index.and_then(|it| self.messages.get_mut(it as usize)) else {
            return hash;
        };
        message.count += 1;
        message.writers.add(line.writer, &mut self.bytes);
        if !message.is_skimmed {
            message.sample(text, line, &mut self.examined, &mut self.bytes);
        }
        hash
    }

    fn look_up(&mut self, shape: u64, text: &[u8]) -> (u64, Option<u32>) {
        let text = String::from_utf8_lossy(text);
        let hash = mask::stable_hash(words(&text).into_iter().map(str::as_bytes));
        if !self.has(hash) && self.known.len() < MOST_HASHES {
            let index = (self.bytes < MOST_BYTES).then_some(self.messages.len() as u32);
            self.known.insert(hash, index);
            if index.is_some() {
                self.bytes += size_of::<Message>();
                self.messages.push(Message {
                    hash,
                    ..Message::default()
                });
            }
        }
        let found = (hash, self.known.get(&hash).copied().flatten());
        if self.shapes.len() >= MOST_SHAPES {
            self.shapes.clear();
        }
        // The masker keeps the digits of an errno.
        if !text.contains("errno") {
            self.shapes.insert(shape, found);
        }
        found
    }
}

impl Message {
    pub(super) fn first(&self) -> &Sample {
        &self.samples[0]
    }

    fn sample(
        &mut self,
        text: &[u8],
        line: LogicalLine<'_>,
        examined: &mut u32,
        bytes: &mut usize,
    ) {
        if let Some(same) = (self.samples.iter_mut()).find(|it| it.text.as_bytes() == text) {
            return same.writers.add(line.writer, bytes);
        }
        self.examined += 1;
        let is_extra = self.examined as usize > MOST_SAMPLES + 1;
        *examined += u32::from(is_extra);
        self.is_skimmed = self.examined > MOST_EXAMINED
            || (is_extra && *examined > MOST_EXAMINED_IN_ALL)
            || (*bytes > MOST_BYTES && !self.samples.is_empty());
        if self.is_skimmed {
            return;
        }
        let text = String::from_utf8_lossy(text);
        let values = mask::stable_hash(values(&text).iter().map(|it| it.text.as_bytes()));
        if let Some(same) = self.samples.iter_mut().find(|it| it.values == values) {
            return same.writers.add(line.writer, bytes);
        }
        if self.samples.len() == MOST_SAMPLES {
            (self.is_series, self.is_skimmed) = (true, true);
            return;
        }
        *bytes += size_of::<Sample>() + text.len();
        let mut writers = Writers::default();
        writers.add(line.writer, bytes);
        self.samples.reserve_exact(1);
        self.samples.push(Sample {
            place: place_of(line),
            text: text.into_owned(),
            writers,
            values,
        });
    }
}

pub(super) fn place_of(line: LogicalLine<'_>) -> Place {
    Place {
        file: line.file,
        line: line.pieces.first().map_or(0, |piece| piece.line),
    }
}

/// A hash of the text with each digit as `0`, taken eight bytes at a time.
fn shape(text: &[u8]) -> u64 {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let mix = |hash: u64, bytes: [u8; 8]| {
        let word = u64::from_le_bytes(bytes);
        // A digit becomes 0 to 9, and only those stay below 0x80 when 0x76 is added.
        let offset = word ^ (EACH * 0x30);
        let digits = !(((offset & (EACH * 0x7f)) + EACH * 0x76) | offset) & (EACH * 0x80);
        let product = u128::from(hash ^ (word & !((digits >> 7) * 0x0f))) * 0x9e37_79b9_7f4a_7c15;
        (product >> 64) as u64 ^ product as u64
    };
    let (words, rest) = text.as_chunks::<8>();
    let last = text
        .last_chunk::<8>()
        .copied()
        .unwrap_or_else(|| std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0)));
    let seed = (text.len() as u64).wrapping_mul(0x2545_f491_4f6c_dd1d);
    mix(words.iter().copied().fold(seed, mix), last)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shape_leaves_out_digits_and_nothing_else() {
        for text in [&b"t=5"[..], b"step 5 of the run"] {
            let at = text.iter().position(u8::is_ascii_digit).unwrap();
            for byte in 0..=u8::MAX {
                let mut other = text.to_vec();
                other[at] = byte;
                assert_eq!(shape(&other) == shape(text), byte.is_ascii_digit());
            }
        }
    }
}
