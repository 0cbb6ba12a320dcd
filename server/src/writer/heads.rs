//! Remembers how lines start. Most differ from an earlier one only in their digits, and then have
//! the same prefixes: comparing their first bytes costs a tenth of matching the templates.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::label::{Head, after_blanks};
use crate::format::{Formats, Slots, Templates};
use crate::hash;
use crate::text::{FIRST_BYTES, Window};

/// So many bytes choose a shape's first and second slot: after a time, the first few are all alike.
const HASHED: [usize; 2] = [24, 48];
const SLOTS: usize = 2048;
/// Remembering costs more than matching, so a shape takes another's slot only now and then.
const MISSES_TO_REPLACE: usize = 16;

#[derive(Clone)]
pub(crate) struct KnownHeads {
    /// How many slots it may fill. With none, every line is matched against the templates.
    room: usize,
    known: Vec<Option<Box<Known>>>,
    misses: usize,
    /// The last line that was tried could not be remembered, so most of the next are not tried.
    was_in_vain: bool,
}

#[derive(Clone)]
struct Known {
    shape: [u8; FIRST_BYTES],
    /// All ones for each byte on which the head depends.
    matters: [u8; FIRST_BYTES],
    head: Head,
    /// The process's own prefixes depend on more than the shape, so only the label is known.
    is_partial: bool,
    /// It has no prefix of its own but one like a time, which says nothing of the writer.
    is_bare: bool,
    /// All ones for each byte of a field that tells writers apart.
    writer: [u64; FIRST_BYTES / 8],
    /// Equal for shapes with the same prefixes and fields.
    layout: u64,
    /// Each place where a prefix can start.
    starts: Vec<usize>,
}

/// The first bytes of a line, with every digit a zero.
struct Shape([u8; FIRST_BYTES]);

impl Shape {
    #[inline(always)]
    fn of(window: &Window, index: usize) -> Self {
        let mut bytes = window.first_bytes(index);
        for byte in &mut bytes {
            *byte = if byte.is_ascii_digit() { b'0' } else { *byte };
        }
        Self(bytes)
    }

    #[inline(always)]
    fn slot(&self, hashed: usize) -> usize {
        let mix = |hash: u64, word: &[u8; 8]| {
            (hash.rotate_left(23) ^ u64::from_le_bytes(*word)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        (self.0[..hashed].as_chunks().0.iter().fold(0, mix) >> 40) as usize % SLOTS
    }
}

/// How many bytes decide which of these prefixes fit in any order, and where they can start.
///
/// `None` where a shape has too few.
fn reach(layers: &[&Templates], line: &[u8]) -> Option<(usize, Vec<usize>)> {
    let (mut reach, mut starts, mut ends) = (0, Vec::new(), vec![0]);
    while let Some(start) = ends.pop().map(|end| after_blanks(line, end)) {
        if !starts.contains(&start) {
            starts.push(start);
            let reaches = layers.iter().map(|it| it.reach(line, start, &mut ends));
            reach = Some(reaches.fold(reach, usize::max)).filter(|&reach| reach <= FIRST_BYTES)?;
        }
    }
    Some((reach, starts))
}

impl Known {
    /// `None` where more than the line's shape decides its label.
    fn new(formats: &Formats, shape: &Shape, line: &[u8], head: &Head) -> Option<Self> {
        let whole = reach(&[&formats.outer, &formats.inner], line);
        let is_partial = whole.is_none();
        let (reach, starts) = whole.or_else(|| reach(&[&formats.outer], line))?;
        let (label, body, mut writer) = (&head.label, &head.body, [0; FIRST_BYTES]);
        let own = body.slots.writer_fields().filter(|_| body.prefix.is_some());
        let own = own.map(|field| label.end + field.start..label.end + field.end);
        for field in label.slots.writer_fields().chain(own) {
            writer
                .iter_mut()
                .take(field.end)
                .skip(field.start)
                .for_each(|byte| *byte = 0xff);
        }
        let prefixes = (
            label.last,
            label.task_prefix,
            label.tearing,
            label.doubted,
            body.prefix,
        );
        Some(Self {
            writer: std::array::from_fn(|word| u64::from_ne_bytes(writer.as_chunks().0[word])),
            layout: FxBuildHasher.hash_one((writer, prefixes, body.by)),
            shape: shape.0,
            matters: std::array::from_fn(|index| if index < reach { 0xff } else { 0 }),
            head: *head,
            is_partial,
            is_bare: !is_partial
                && head.body.prefix.is_none()
                && head.body.slots == Slots::default(),
            starts,
        })
    }

    #[inline(always)]
    fn has(&self, shape: &Shape) -> bool {
        let differences = (0..FIRST_BYTES).fold(0, |all, index| {
            all | ((shape.0[index] ^ self.shape[index]) & self.matters[index])
        });
        differences == 0
    }

    /// Equal only for lines with the same prefixes and writer.
    #[inline(always)]
    fn hash_of_writer(&self, window: &Window, index: usize) -> u64 {
        let first_bytes = window.first_bytes(index);
        let words = first_bytes.as_chunks().0.iter().zip(self.writer);
        let mix = |hash: u64, (&word, mask): (&[u8; 8], u64)| {
            hash::mix(hash, u64::from_ne_bytes(word) & mask)
        };
        let length =
            self.head.label.end + self.head.body.prefix.map_or(0, |_| self.head.body.start);
        match length {
            0 => self.layout,
            1..=16 => words.take(2).fold(self.layout, mix),
            17..=32 => words.take(4).fold(self.layout, mix),
            _ => words.fold(self.layout, mix),
        }
    }

    /// Whether a prefix with tabs fits the line, which its first bytes do not tell.
    fn is_overruled(&self, formats: &Formats, line: &[u8]) -> bool {
        self.starts.iter().any(|&start| {
            (formats.tabbed)
                .find(line, start, &mut Slots::default(), &mut |_| true)
                .is_some()
        })
    }
}

impl Default for KnownHeads {
    fn default() -> Self {
        Self::with_room(SLOTS)
    }
}

impl KnownHeads {
    pub(crate) fn with_room(room: usize) -> Self {
        Self {
            room,
            known: Vec::new(),
            misses: 0,
            was_in_vain: false,
        }
    }

    pub(super) fn is_in_use(&self) -> bool {
        !self.known.is_empty()
    }

    pub(super) fn forget(&mut self) {
        self.known.clear();
    }

    /// Fills in the head's prefixes, if one of this shape is known.
    #[inline]
    pub(super) fn recall(
        &self,
        formats: &Formats,
        window: &Window,
        index: usize,
        head: &mut Head,
    ) -> bool {
        let Some(known) = self.find(formats, window, index) else {
            return false;
        };
        let line = window.text(index);
        *head = known.head;
        head.label.slots.read_numbers_again(line);
        if known.is_partial {
            head.body.read_prefixes(formats, &line[head.label.end..]);
        } else {
            head.body.slots.read_numbers_again(&line[head.label.end..]);
        }
        true
    }

    /// The head of an earlier line, where this one's differs only in the label's numbers.
    #[inline(always)]
    pub(super) fn like(
        &self,
        formats: &Formats,
        window: &Window,
        index: usize,
    ) -> Option<(&Head, u64)> {
        let known = self.find(formats, window, index).filter(|it| it.is_bare)?;
        Some((&known.head, known.hash_of_writer(window, index)))
    }

    /// The same where its own prefixes differ in their digits too.
    #[inline(always)]
    pub(super) fn whole(
        &self,
        formats: &Formats,
        window: &Window,
        index: usize,
    ) -> Option<(&Head, u64)> {
        let known = self
            .find(formats, window, index)
            .filter(|it| !it.is_partial)?;
        Some((&known.head, known.hash_of_writer(window, index)))
    }

    #[inline(always)]
    fn find(&self, formats: &Formats, window: &Window, index: usize) -> Option<&Known> {
        let shape = Shape::of(window, index);
        let in_slot = |hashed| {
            let known = self.known.get(shape.slot(hashed))?.as_deref()?;
            known.has(&shape).then_some(known)
        };
        let known = in_slot(HASHED[0]).or_else(|| in_slot(HASHED[1]))?;
        let is_overruled =
            window.lines[index].has_tab && known.is_overruled(formats, window.text(index));
        (!is_overruled).then_some(known)
    }

    pub(super) fn remember(
        &mut self,
        formats: &Formats,
        window: &Window,
        index: usize,
        head: &Head,
    ) {
        let line = window.text(index);
        self.known.resize(self.room, None);
        let shape = Shape::of(window, index);
        let slots = HASHED.map(|hashed| shape.slot(hashed));
        let free = slots
            .into_iter()
            .find(|&slot| matches!(self.known.get(slot), Some(None)));
        let is_turn = self.misses.is_multiple_of(MISSES_TO_REPLACE);
        let replaced = is_turn.then(|| slots[self.misses / MISSES_TO_REPLACE % slots.len()]);
        let slot = free.filter(|_| is_turn || !self.was_in_vain).or(replaced);
        self.misses = self.misses.wrapping_add(1);
        let Some(slot) = slot.filter(|&slot| slot < self.room) else {
            return;
        };
        let known = Known::new(formats, &shape, line, head)
            .filter(|known| !known.is_overruled(formats, line));
        self.was_in_vain = known.is_none();
        if let Some(known) = known {
            self.known[slot] = Some(Box::new(known));
        }
    }
}
