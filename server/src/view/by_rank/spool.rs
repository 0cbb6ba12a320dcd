//! Holds every writer's lines until the log has ended: in memory while they are few, else on disk.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};

use crate::model::WriterId;
use crate::text::{FileId, Place};

const MOST_IN_MEMORY: usize = 16 << 20;
const LARGEST_BLOCK: usize = 256 << 10;
/// A line is its file, its number and its length as four bytes each, and then its text.
const LINE_HEADER: usize = 12;
/// A block is the offset and the length of the writer's block before it, and then lines.
const BLOCK_HEADER: usize = 12;

#[derive(Default)]
pub(super) struct Spool {
    /// By `WriterId`.
    writers: Vec<Held>,
    in_memory: usize,
    /// Has no name, so nobody else can read it and it cannot be left behind.
    file: Option<BufWriter<File>>,
    on_disk: u64,
}

#[derive(Default)]
struct Held {
    /// Blocks are chained on disk, so that memory does not grow with the log.
    last_block: Block,
    lines: Vec<u8>,
}

/// No block has a length of 0.
#[derive(Clone, Copy, Default)]
struct Block {
    offset: u64,
    length: u32,
}

impl Spool {
    pub(super) fn size(&self) -> u64 {
        self.on_disk + self.in_memory as u64
    }

    pub(super) fn add(&mut self, writer: WriterId, place: Place, text: &[u8]) -> io::Result<()> {
        let index = writer.0 as usize;
        if index >= self.writers.len() {
            self.writers.resize_with(index + 1, Held::default);
        }
        let lines = &mut self.writers[index].lines;
        lines.reserve(LINE_HEADER + text.len());
        for number in [place.file.0, place.line, text.len() as u32] {
            lines.extend(number.to_le_bytes());
        }
        lines.extend_from_slice(text);
        self.in_memory += LINE_HEADER + text.len();
        if self.in_memory > MOST_IN_MEMORY {
            (0..self.writers.len()).try_for_each(|index| self.write_block(index))
        } else if lines.len() > LARGEST_BLOCK && self.file.is_some() {
            self.write_block(index)
        } else {
            Ok(())
        }
    }

    /// Hands out these writers' lines in the log's order.
    pub(super) fn replay(
        &mut self,
        writers: &[WriterId],
        take: &mut impl FnMut(WriterId, Place, &[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        self.file.as_mut().map_or(Ok(()), BufWriter::flush)?;
        let mut cursors = Vec::new();
        let mut next_places = BinaryHeap::new();
        for &writer in writers {
            if let Some(held) = self.writers.get(writer.0 as usize) {
                let mut cursor = Cursor {
                    blocks: self.blocks_of(held)?,
                    last: &held.lines,
                    lines: Vec::new(),
                    at: 0,
                };
                next_places.extend(
                    cursor
                        .peek(self)?
                        .map(|(place, _)| Reverse((place, cursors.len()))),
                );
                cursors.push((writer, cursor));
            }
        }
        while let Some(Reverse((_, index))) = next_places.pop() {
            let (writer, cursor) = &mut cursors[index];
            if let Some((place, text)) = cursor.peek(self)? {
                take(*writer, place, text)?;
                cursor.at += LINE_HEADER + text.len();
            }
            next_places.extend(cursor.peek(self)?.map(|(place, _)| Reverse((place, index))));
        }
        Ok(())
    }

    fn write_block(&mut self, index: usize) -> io::Result<()> {
        let held = &mut self.writers[index];
        let lines = std::mem::take(&mut held.lines);
        if lines.is_empty() {
            return Ok(());
        }
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(BufWriter::with_capacity(
                LARGEST_BLOCK,
                tempfile::tempfile()?,
            )),
        };
        file.write_all(&held.last_block.offset.to_le_bytes())?;
        file.write_all(&held.last_block.length.to_le_bytes())?;
        file.write_all(&lines)?;
        held.last_block = Block {
            offset: self.on_disk,
            length: lines.len() as u32,
        };
        self.on_disk += (BLOCK_HEADER + lines.len()) as u64;
        self.in_memory -= lines.len();
        Ok(())
    }

    /// The last one first.
    fn blocks_of(&self, held: &Held) -> io::Result<Vec<Block>> {
        let mut blocks = Vec::new();
        let mut block = held.last_block;
        while block.length > 0 {
            blocks.push(block);
            let mut header = [0; BLOCK_HEADER];
            self.read_at(block.offset, &mut header)?;
            let [low, high, length] = numbers(&header);
            block = Block {
                offset: u64::from(high) << 32 | u64::from(low),
                length,
            };
        }
        Ok(blocks)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let mut file = self.file.as_ref().ok_or(io::ErrorKind::NotFound)?.get_ref();
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(buffer)
    }
}

/// A place in one writer's lines.
struct Cursor<'a> {
    blocks: Vec<Block>,
    /// The lines that never left memory, which follow the blocks.
    last: &'a [u8],
    lines: Vec<u8>,
    at: usize,
}

impl Cursor<'_> {
    fn peek(&mut self, spool: &Spool) -> io::Result<Option<(Place, &[u8])>> {
        if self.at == self.lines.len() {
            self.at = 0;
            match self.blocks.pop() {
                Some(block) => {
                    self.lines.resize(block.length as usize, 0);
                    spool.read_at(block.offset + BLOCK_HEADER as u64, &mut self.lines)?;
                }
                None => self.lines = std::mem::take(&mut self.last).to_vec(),
            }
        }
        Ok(self.lines[self.at..]
            .split_first_chunk()
            .map(|(header, rest)| {
                let [file, line, length] = numbers(header);
                (
                    Place {
                        file: FileId(file),
                        line,
                    },
                    &rest[..length as usize],
                )
            }))
    }
}

fn numbers(header: &[u8; 12]) -> [u32; 3] {
    let (numbers, _) = header.as_chunks();
    std::array::from_fn(|index| u32::from_le_bytes(numbers[index]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_come_back_in_order_from_disk_and_memory() {
        let text = |line: u32| format!("{line} ").repeat(line as usize % 300);
        let mut spool = Spool::default();
        for line in 1..=50_000 {
            let place = Place {
                file: FileId(0),
                line,
            };
            spool
                .add(WriterId(line % 5), place, text(line).as_bytes())
                .unwrap();
        }
        assert!(spool.on_disk > MOST_IN_MEMORY as u64 && spool.in_memory > 0);

        let mut expected = (1..=50_000).filter(|line| [1, 4].contains(&(line % 5)));
        let mut check = |writer: WriterId, place: Place, found: &[u8]| {
            assert_eq!(Some(place.line), expected.next());
            assert_eq!(
                (writer.0, found),
                (place.line % 5, text(place.line).as_bytes())
            );
            Ok(())
        };
        spool
            .replay(&[WriterId(4), WriterId(1), WriterId(9)], &mut check)
            .unwrap();
        assert_eq!(expected.next(), None);
    }
}
