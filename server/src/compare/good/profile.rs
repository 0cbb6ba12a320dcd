//! What a log says, message by message, in bounded memory.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::values::{values, words};
use crate::model::{Job, RankSet, WriterId};
use crate::text::Place;
use crate::writer::{LogicalLine, Needs, Repeat, Repeats, Sink};
use crate::{hash, mask};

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
/// A rarer message is not worth telling the threads that skim of.
const FEWEST_REPEATS: u64 = 16;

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
    /// Its further lines are not taken apart, so its samples do not know all their writers.
    pub is_only_counted: bool,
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

    fn needs(&self) -> Needs {
        let mut frequent = FxHashMap::default();
        for (&shape, &(_, index)) in &self.shapes {
            let message = index.map(|index| (index, &self.messages[index as usize]));
            if let Some((index, message)) = message.filter(|it| it.1.count >= FEWEST_REPEATS) {
                let texts = message.samples.iter().map(|it| it.text.clone());
                frequent.insert(
                    shape,
                    (index, (!message.is_only_counted).then(|| texts.collect())),
                );
            }
        }
        Needs::AllButRepeats(Arc::new(Frequent(frequent)))
    }

    fn count(&mut self, repeats: &mut dyn Iterator<Item = (WriterId, Repeat)>) {
        for (writer, Repeat(number)) in repeats {
            let message = &mut self.messages[number as usize / MOST_SAMPLES];
            message.count += 1;
            message.writers.add(writer, &mut self.bytes);
            if !message.is_only_counted {
                let sample = &mut message.samples[number as usize % MOST_SAMPLES];
                sample.writers.add(writer, &mut self.bytes);
            }
        }
    }
}

/// By shape: a message's index, and the texts of its samples while another text could add one.
struct Frequent(FxHashMap<u64, (u32, Option<Vec<String>>)>);

impl Repeats for Frequent {
    fn of(&self, text: &[u8]) -> Option<Repeat> {
        let text = &text[..text.len().min(LONGEST_LINE)];
        let (message, texts) = self.0.get(&shape(text))?;
        let sample = match texts {
            Some(texts) => texts.iter().position(|it| it.as_bytes() == text)?,
            None => 0,
        };
        Some(Repeat(message * MOST_SAMPLES as u32 + sample as u32))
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
        if !message.is_only_counted {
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
        self.is_only_counted = self.examined > MOST_EXAMINED
            || (is_extra && *examined > MOST_EXAMINED_IN_ALL)
            || (*bytes > MOST_BYTES && !self.samples.is_empty());
        if self.is_only_counted {
            return;
        }
        let text = String::from_utf8_lossy(text);
        let values = mask::stable_hash(values(&text).iter().map(|it| it.text.as_bytes()));
        if let Some(same) = self.samples.iter_mut().find(|it| it.values == values) {
            return same.writers.add(line.writer, bytes);
        }
        if self.samples.len() == MOST_SAMPLES {
            (self.is_series, self.is_only_counted) = (true, true);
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
        hash::mix(hash, word & !((digits >> 7) * 0x0f))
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
    use crate::text::FileId;
    use crate::writer::Piece;

    #[test]
    fn counting_repeats_gives_what_their_lines_would() {
        let mut random = fastrand::Rng::with_seed(3);
        let (mut whole, mut counted) = (Profile::default(), Profile::default());
        let (mut needs, mut repeats) = (Needs::EveryLine, 0);
        for line in 0..4000 {
            let text = match random.u8(..4) {
                0 => format!("step {line} has energy {}", random.f32()),
                1 => format!("time step = 0.{}", random.u32(..=line / 1500)),
                2 if line > 3000 => "refining the mesh".to_owned(),
                _ => "solver converged".to_owned(),
            };
            let line = LogicalLine {
                writer: WriterId(random.u32(..=line / 20)),
                file: FileId(0),
                text: text.as_bytes(),
                pieces: &[Piece {
                    line,
                    start: 0,
                    end: 0,
                }],
            };
            whole.line(line);
            match &needs {
                Needs::AllButRepeats(known) if known.of(line.text).is_some() => {
                    counted.count(&mut known.of(line.text).map(|it| (line.writer, it)).into_iter());
                    repeats += 1;
                }
                _ => counted.line(line),
            }
            if random.u8(..100) == 0 {
                needs = counted.needs();
            }
        }
        let facts = |message: &Message| {
            let sample = |it: &Sample| (it.place, it.text.clone(), it.writers.bits.clone());
            let samples = Vec::from_iter(message.samples.iter().map(sample));
            (message.count, message.writers.bits.clone(), samples)
        };
        let all = |profile: &Profile| Vec::from_iter(profile.messages.iter().map(facts));
        assert_eq!(all(&counted), all(&whole));
        assert!(repeats > 3000, "only {repeats} lines were repeats");
    }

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
