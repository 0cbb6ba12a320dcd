//! The headers of an ELF file, with its sections and code read on demand.

use std::collections::HashMap;
use std::io::Read;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use object::{
    Architecture, CompressedFileRange, CompressionFormat, Endianness, Object, ObjectKind,
    ObjectSection, ObjectSegment, ReadCache,
};

use crate::source::disk::{Disk, OpenFile, Stamp, Trouble};
use crate::threads::locked;

const CODE_BLOCK: u64 = 64 << 10;
const LARGEST_SECTION: u64 = 4 << 30;

pub(in crate::source) struct Elf {
    pub stamp: Stamp,
    pub architecture: Architecture,
    pub endianness: Endianness,
    pub is_64_bit: bool,
    /// A library or a PIE, as opposed to a program that is loaded where it was linked.
    pub is_relocatable: bool,
    pub entry: u64,
    pub build_id: Option<Vec<u8>>,
    /// The name and the checksum of a separate debug file.
    pub debug_link: Option<(String, u32)>,
    /// The path and the build id of the file that dwz moved shared entries to.
    pub shared_link: Option<(String, Vec<u8>)>,
    pub segments: Vec<Segment>,
    sections: HashMap<String, CompressedFileRange>,
    /// By file offset.
    code_blocks: Mutex<HashMap<u64, Arc<[u8]>>>,
}

/// Tells whether a file is the one that is being looked for.
pub(super) type Fits<'a> = &'a mut dyn FnMut(&Elf) -> bool;

pub(in crate::source) struct Segment {
    pub addresses: Range<u64>,
    pub file_offset: u64,
    pub is_code: bool,
}

impl From<object::Error> for Trouble {
    fn from(_: object::Error) -> Self {
        Self::Corrupt
    }
}

impl Elf {
    pub(super) fn open(disk: &Disk, stamp: &Stamp) -> Result<Self, Trouble> {
        let theirs = stamp.clone();
        disk.with_file(stamp, move |file| Self::parse(file, theirs))
    }

    fn parse(file: OpenFile<'_>, stamp: Stamp) -> Result<Self, Trouble> {
        let cache = ReadCache::new(file);
        let file = object::File::parse(&cache)?;
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let segments = file.segments().map(|segment| {
            let (start, (file_offset, size)) = (segment.address(), segment.file_range());
            Segment {
                addresses: start..start.saturating_add(size),
                file_offset,
                is_code: segment.permissions().executable(),
            }
        });
        let sections = file.sections().filter_map(|section| {
            let name = section.name().ok()?.replacen(".zdebug_", ".debug_", 1);
            let range = section.compressed_file_range().ok()?;
            (range.compressed_size > 0).then_some((name, range))
        });
        Ok(Self {
            stamp,
            architecture: file.architecture(),
            endianness: file.endianness(),
            is_64_bit: file.is_64(),
            is_relocatable: file.kind() != ObjectKind::Executable,
            entry: file.entry(),
            build_id: file.build_id().ok().flatten().map(<[u8]>::to_vec),
            debug_link: (file.gnu_debuglink().ok().flatten()).map(|(name, sum)| (text(name), sum)),
            shared_link: (file.gnu_debugaltlink().ok().flatten())
                .map(|(path, id)| (text(path), id.to_vec())),
            segments: segments.collect(),
            sections: sections.collect(),
            code_blocks: Mutex::default(),
        })
    }

    pub(in crate::source) fn has_section(&self, name: &str) -> bool {
        self.sections.contains_key(name)
    }

    pub(in crate::source) fn has_debug_information(&self) -> bool {
        self.has_section(".debug_info")
    }

    /// Whether dwp made it of split debug files.
    pub(super) fn is_package(&self) -> bool {
        self.has_section(".debug_cu_index")
    }

    /// Uncompressed, and empty where there is no such section.
    pub(super) fn section(&self, disk: &Disk, name: &str) -> Result<Vec<u8>, Trouble> {
        let Some(range) = self.sections.get(name) else {
            return Ok(Vec::new());
        };
        if range.uncompressed_size > LARGEST_SECTION {
            return Err(Trouble::TooLarge);
        }
        let data = disk.read(&self.stamp, range.offset, range.compressed_size)?;
        let unpacking: Box<dyn Read> = match range.format {
            CompressionFormat::None => return Ok(data),
            CompressionFormat::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(&data[..])),
            CompressionFormat::Zstandard => Box::new(zstd::Decoder::with_buffer(&data[..])?),
            _ => return Err(Trouble::Corrupt),
        };
        // The header's size may be damaged, so memory is taken only as bytes come out.
        let mut bytes = Vec::new();
        match (unpacking.take(range.uncompressed_size + 1)).read_to_end(&mut bytes) {
            Ok(length) if length as u64 == range.uncompressed_size => Ok(bytes),
            _ => Err(Trouble::Corrupt),
        }
    }

    pub(in crate::source) fn code_segments(&self) -> impl Iterator<Item = &Segment> {
        self.segments.iter().filter(|segment| segment.is_code)
    }

    pub(in crate::source) fn code_segment(&self, address: u64) -> Option<&Segment> {
        self.code_segments()
            .find(|segment| segment.addresses.contains(&address))
    }

    /// The `N` bytes from an address on, with zeros for those outside the segment of `inside`.
    pub(super) fn code<const N: usize>(
        &self,
        disk: &Disk,
        from: u64,
        inside: &Segment,
    ) -> Result<[u8; N], Trouble> {
        let mut bytes = [0; N];
        let mut block: Option<(u64, Arc<[u8]>)> = None;
        for (step, byte) in (0..).zip(&mut bytes) {
            let address = from.wrapping_add(step);
            if !inside.addresses.contains(&address) {
                continue;
            }
            let offset = (address - inside.addresses.start).saturating_add(inside.file_offset);
            let start = offset - offset % CODE_BLOCK;
            let (_, data) = match block.take() {
                Some(held) if held.0 == start => block.insert(held),
                _ => block.insert((start, self.code_block(disk, start)?)),
            };
            *byte = *data
                .get((offset - start) as usize)
                .ok_or(Trouble::Corrupt)?;
        }
        Ok(bytes)
    }

    fn code_block(&self, disk: &Disk, start: u64) -> Result<Arc<[u8]>, Trouble> {
        if let Some(block) = locked(&self.code_blocks).get(&start) {
            return Ok(Arc::clone(block));
        }
        let size = self.stamp.size.saturating_sub(start).min(CODE_BLOCK);
        let block: Arc<[u8]> = disk.read(&self.stamp, start, size)?.into();
        locked(&self.code_blocks).insert(start, Arc::clone(&block));
        Ok(block)
    }
}
