//! Mends the frames of Open MPI's signal handler, which writes each as `[host:pid] `, `[ 3] ` and
//! the rest, so that other processes' writes land in between:
//!
//! ```text
//! [n1:4001] [n1:4002] [ 3] [ 3] ./demo(fill+0x10)[0x55d0c0de1a2b]
//! ./demo(fill+0x10)[0x5611aa001a2b]
//! ```
//!
//! Each bare prefix opens a slot for one frame. A frame goes to the process whose earlier frames lie
//! near it in memory; failing that it waits, for a process that prints its next prefix must have
//! printed its frame.

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::joined::{Joined, Text};
use super::label::{after_blanks, is_rule};
use super::registry::ChannelId;
use crate::format::hexadecimal;
use crate::model::HostId;

const MOST_SLOTS: usize = 256;
/// Address randomisation sets processes a terabyte apart, and one's libraries lie within this.
pub(crate) const NEAR: u64 = 1 << 30;
/// What they map in between, such as a GPU's memory, can spread them up to this.
const FAR: u64 = 1 << 36;
/// Below this lie programs that load at one address in every process.
const LOWEST_RANDOM: u64 = 1 << 32;

/// The channel within which writes can mix, and a process.
pub(super) type ProcessKey = (ChannelId, Option<HostId>, u32);

pub(super) struct Segment<'a> {
    pub channel: ChannelId,
    /// The channel within which writes can mix.
    pub realm: ChannelId,
    /// One process writes to the channel, and its label is right for the line's last write.
    pub is_exclusive: bool,
    pub text: Text<'a>,
    /// The process whose prefix starts the text, and where that ends.
    pub prefix: Option<(ProcessKey, usize)>,
}

/// What became of a segment.
pub(super) enum Outcome {
    Whole,
    Taken,
}

#[derive(Clone, Default)]
pub(super) struct TornFrames {
    /// The processes that are inside the handler.
    processes: FxHashMap<ProcessKey, Process>,
    slots: Vec<Slot>,
    waiting: Vec<Waiting>,
    serial: u64,
    /// Two processes printed one address, so addresses tell nothing.
    same_addresses: bool,
    pub mended: Vec<(ChannelId, Joined)>,
}

#[derive(Clone, Default)]
struct Process {
    home: Option<ChannelId>,
    next_number: Option<u32>,
    /// One address in each region that it has shown.
    addresses: Vec<u64>,
}

#[derive(Clone)]
struct Slot {
    serial: u64,
    process: ProcessKey,
    channel: ChannelId,
    prefix: Joined,
    number: Option<u32>,
    /// The start of a frame that the launcher broke across lines.
    partial: Option<Joined>,
}

#[derive(Clone)]
struct Waiting {
    channel: ChannelId,
    frame: Joined,
    candidates: Vec<u64>,
    /// The candidate whose earlier frames lie near it.
    near: Option<u64>,
}

/// A frame number, two columns wide, and where it ends.
fn number_at(text: &[u8], at: usize) -> Option<(u32, usize)> {
    let (tens, ones) = match text[at..] {
        [b'[', b' ', ones @ b'0'..=b'9', b']', ..] => (b'0', ones),
        [b'[', tens @ b'1'..=b'9', ones @ b'0'..=b'9', b']', ..] => (tens, ones),
        _ => return None,
    };
    let end = after_blanks(text, at + 4);
    Some((u32::from(tens - b'0') * 10 + u32::from(ones - b'0'), end))
}

/// The address of a glibc or macOS frame.
fn frame_address(text: &[u8]) -> Option<u64> {
    let digits = match text.trim_ascii_end().strip_suffix(b"]") {
        Some(rest) => rest[memchr::memrchr(b'[', rest)? + 1..].strip_prefix(b"0x")?,
        None if text.first()?.is_ascii_digit() && text.contains_str(" + ") => {
            text.split_once_str(" 0x")?.1.get(..16)?
        }
        None => return None,
    };
    hexadecimal(digits)
}

fn is_handlers(text: &[u8]) -> bool {
    ["***", "Signal", "Failing at", "Associated errno"]
        .iter()
        .any(|start| text.starts_with(start.as_bytes()))
}

impl TornFrames {
    #[inline]
    pub(super) fn is_idle(&self) -> bool {
        self.slots.is_empty()
    }

    /// Whether the text starts with a frame number that a process in the realm has yet to print.
    pub(super) fn awaits(&self, realm: ChannelId, text: &[u8]) -> bool {
        number_at(text, 0).is_some()
            && self
                .slots
                .iter()
                .any(|slot| slot.process.0 == realm && slot.number.is_none())
    }

    /// Lines that this completes are left in `mended`, and come before the segment if it is whole.
    pub(super) fn take(&mut self, segment: &Segment<'_>) -> Outcome {
        let bytes = segment.text.bytes;
        let prefix_end = segment.prefix.map_or(0, |(_, end)| end);
        let mut start = after_blanks(bytes, prefix_end);
        let mut numbers = [0; 8];
        let mut count = 0;
        while let Some((number, end)) = number_at(bytes, start).filter(|_| count < numbers.len()) {
            (numbers[count], count, start) = (number, count + 1, end);
        }
        let (numbers, rest) = (&numbers[..count], &bytes[start..]);
        let address = frame_address(rest);
        if let Some((key, _)) = segment.prefix {
            self.close(key);
        }
        let is_alone = !self
            .slots
            .iter()
            .any(|slot| slot.process.0 == segment.realm);
        match (segment.prefix, numbers, address) {
            (None, ..) if is_alone => return Outcome::Whole,
            (None, [], None) if !segment.is_exclusive || is_rule(rest) => return Outcome::Whole,
            (None, ..) => {}
            (Some((key, _)), &[number], Some(address)) if is_alone => {
                self.learn(key, number, Some(address));
                return Outcome::Whole;
            }
            (Some((key, _)), [], None) if is_handlers(rest) => {
                if rest.starts_with(b"*** End") {
                    self.processes.remove(&key);
                } else if !rest.starts_with(b"***") || rest.starts_with(b"*** Process") {
                    let process = self.processes.entry(key).or_default();
                    process.home = Some(segment.channel);
                    process.next_number = Some(0);
                }
                return Outcome::Whole;
            }
            (Some((key, _)), _, None) if !rest.is_empty() && !self.processes.contains_key(&key) => {
                return Outcome::Whole;
            }
            (Some((key, _)), [], None)
                if segment.is_exclusive && !rest.is_empty() && !is_rule(rest) =>
            {
                self.processes.remove(&key);
                return Outcome::Whole;
            }
            (Some((key, _)), [], Some(_)) if is_alone && !self.processes.contains_key(&key) => {
                return Outcome::Whole;
            }
            (Some((key, end)), ..) => self.open(key, segment.channel, segment.text.part(0..end, 0)),
        }
        numbers
            .iter()
            .for_each(|&number| self.number(segment.realm, number));
        if !rest.is_empty() {
            let from = if segment.prefix.is_some() {
                prefix_end
            } else {
                0
            };
            self.rest(
                segment,
                segment.text.part(from..bytes.len(), start - from),
                address,
            );
        }
        Outcome::Taken
    }

    pub(super) fn finish(&mut self) {
        // A process that was killed may never have printed its frame, so addresses decide first.
        while let Some(slot) = self
            .slots
            .iter()
            .find(|slot| {
                self.waiting
                    .iter()
                    .any(|waiting| waiting.near == Some(slot.serial))
            })
            .or(self.slots.last())
        {
            self.close(slot.process);
        }
        let unclaimed = self
            .waiting
            .drain(..)
            .map(|waiting| (waiting.channel, waiting.frame));
        self.mended.extend(unclaimed);
        self.processes.clear();
    }

    fn open(&mut self, process: ProcessKey, channel: ChannelId, mut prefix: Joined) {
        if self.slots.len() >= MOST_SLOTS {
            self.close(self.slots[0].process);
        }
        if !prefix.bytes.ends_with(b" ") {
            prefix.restore(b" ");
        }
        self.serial += 1;
        self.slots.push(Slot {
            serial: self.serial,
            process,
            channel,
            prefix,
            number: None,
            partial: None,
        });
    }

    /// Which of two slots takes a number matters little: each process counts its own frames.
    fn number(&mut self, realm: ChannelId, number: u32) {
        let expected = |slot: &Slot| {
            self.processes
                .get(&slot.process)
                .and_then(|process| process.next_number)
        };
        let free = self
            .slots
            .iter_mut()
            .filter(|slot| slot.process.0 == realm && slot.number.is_none());
        if let Some(slot) = free.max_by_key(|slot| expected(slot) == Some(number)) {
            slot.number = Some(number);
        }
    }

    fn rest(&mut self, segment: &Segment<'_>, rest: Joined, address: Option<u64>) {
        let home = |slot: &Slot| {
            self.processes
                .get(&slot.process)
                .and_then(|process| process.home)
        };
        let mut candidates: Vec<usize> = (0..self.slots.len())
            .filter(|&index| self.slots[index].process.0 == segment.realm)
            .collect();
        if segment.is_exclusive {
            candidates.retain(|&index| {
                home(&self.slots[index]).is_none_or(|home| home == segment.channel)
            });
        }
        let Some(address) = address else {
            return match candidates[..] {
                _ if is_rule(&rest.bytes) => self.mended.push((ChannelId::UNLABELLED, rest)),
                [index]
                    if segment.is_exclusive
                        && self.slots[index].number.is_some()
                        && self.slots[index].partial.is_none() =>
                {
                    self.slots[index].partial = Some(rest);
                }
                _ => self.mended.push((segment.channel, rest)),
            };
        };
        if candidates
            .iter()
            .any(|&index| self.is_near(index, address) != Some(false))
        {
            candidates.retain(|&index| self.is_near(index, address) != Some(false));
        }
        let serial = |&index: &usize| self.slots[index].serial;
        let near = candidates
            .iter()
            .find(|&&index| self.is_near(index, address) == Some(true))
            .map(serial);
        let candidates = candidates.iter().map(serial).collect();
        self.waiting.push(Waiting {
            channel: segment.channel,
            frame: rest,
            candidates,
            near,
        });
        self.eliminate();
    }

    /// `None` where the process has shown no address in that part of memory.
    fn is_near(&self, index: usize, address: u64) -> Option<bool> {
        if self.same_addresses || address < LOWEST_RANDOM {
            return None;
        }
        let known = &self.processes.get(&self.slots[index].process)?.addresses;
        let distance = known.iter().map(|known| known.abs_diff(address)).min()?;
        (!(NEAR..FAR).contains(&distance) && distance < 1 << 42).then_some(distance < NEAR)
    }

    /// Settles the slot of a process that has moved on.
    fn close(&mut self, process: ProcessKey) {
        let Some(index) = self.slots.iter().position(|slot| slot.process == process) else {
            return;
        };
        let serial = self.slots[index].serial;
        let may_own = |&own: &usize| self.waiting[own].candidates.contains(&serial);
        let doubt = |&own: &usize| {
            self.waiting[own]
                .near
                .map_or(1, |near| if near == serial { 0 } else { 2 })
        };
        let own = (0..self.waiting.len()).filter(may_own).min_by_key(doubt);
        let own = own.map(|own| self.waiting.remove(own));
        self.fill(index, own.map(|own| (own.channel, own.frame)));
        self.eliminate();
    }

    /// Settles the frames that have one candidate left, or none.
    fn eliminate(&mut self) {
        while let Some(settled) = self
            .waiting
            .iter()
            .position(|waiting| waiting.candidates.len() <= 1)
        {
            let Waiting {
                channel,
                frame,
                candidates,
                ..
            } = self.waiting.remove(settled);
            match self
                .slots
                .iter()
                .position(|slot| candidates.contains(&slot.serial))
            {
                Some(index) => self.fill(index, Some((channel, frame))),
                None => self.mended.push((channel, frame)),
            }
        }
        if self.waiting.len() > MOST_SLOTS {
            let oldest = self.waiting.remove(0);
            self.mended.push((oldest.channel, oldest.frame));
        }
    }

    fn fill(&mut self, index: usize, frame: Option<(ChannelId, Joined)>) {
        let slot = self.slots.remove(index);
        for waiting in &mut self.waiting {
            waiting.candidates.retain(|&serial| serial != slot.serial);
        }
        let process = self.processes.get(&slot.process);
        let channel = process
            .and_then(|process| process.home)
            .or(frame.as_ref().map(|frame| frame.0))
            .unwrap_or(slot.channel);
        let number = process
            .and_then(|process| process.next_number)
            .filter(|_| frame.is_some())
            .or(slot.number);
        let mut line = slot.prefix;
        if let Some(number) = number {
            line.restore(format!("[{number:2}] ").as_bytes());
        }
        for part in slot
            .partial
            .iter()
            .chain(frame.iter().map(|frame| &frame.1))
        {
            line.append(part.text());
        }
        if let (Some(number), Some((_, frame))) = (number, &frame) {
            self.learn(slot.process, number, frame_address(&frame.bytes));
        }
        self.mended.push((channel, line));
    }

    fn learn(&mut self, key: ProcessKey, number: u32, address: Option<u64>) {
        let is_new = |process: &Process, address: u64| {
            process
                .addresses
                .iter()
                .all(|known| known.abs_diff(address) >= NEAR)
        };
        let address = address.filter(|&address| address >= LOWEST_RANDOM);
        let process = self.processes.entry(key).or_default();
        process.next_number = Some(number + 1);
        let Some(address) =
            address.filter(|&address| process.addresses.len() < 4 && is_new(process, address))
        else {
            return;
        };
        process.addresses.push(address);
        let others = self
            .slots
            .iter()
            .filter(|slot| slot.process != key)
            .filter_map(|slot| self.processes.get(&slot.process));
        self.same_addresses |= others
            .into_iter()
            .any(|other| other.addresses.contains(&address));
    }
}
