//! Turns one stream, packed or in UTF-16, into plain bytes.

use std::fmt::Display;
use std::io::{self, BufReader, Cursor, Read};

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

pub(super) type Bytes = Box<dyn Read + Send>;

const SNIFFED: u64 = 512;
/// Real logs shrink to a hundredth at best; a bomb shrinks to a thousandth.
pub(super) const UNPACKED_LIMIT: u64 = 64 << 30;
/// `xz -9` needs a quarter of it.
const XZ_MEMORY_KB: u32 = 260 << 10;
const PACKED_ENDINGS: [&str; 4] = [".gz", ".zst", ".xz", ".bz2"];

/// A format that holds several files.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Container {
    Tar,
    Zip,
}

impl Container {
    pub(super) fn of(head: &[u8]) -> Option<Self> {
        match (head, head.get(257..263)) {
            ([b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..], _) => Some(Self::Zip),
            (_, Some(b"ustar\0" | b"ustar ")) if head[..100].contains(&0) => Some(Self::Tar),
            _ => None,
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Tar => "tar",
            Self::Zip => "zip",
        }
    }
}

/// `job.log` for `job.log.gz`.
pub(crate) fn unpacked_name(name: &str) -> &str {
    let mut endings = PACKED_ENDINGS.iter();
    endings.find_map(|it| name.strip_suffix(it)).unwrap_or(name)
}

/// Unpacks gzip, zstd, xz and bzip2, and turns UTF-16 into UTF-8. Other bytes pass as they are.
///
/// A read fails where the archive is cut short or unpacks past the limit; what came before is sound.
pub(crate) fn decode(source: impl Read + Send + 'static) -> io::Result<Bytes> {
    let (head, source) = unpack(Box::new(source))?;
    if let Some(format) = Container::of(&head).map(Container::name) {
        let message = format!(
            "it is a {format} archive, which is read only from a file of its own named *.{format}"
        );
        return Err(io::Error::new(io::ErrorKind::Unsupported, message));
    }
    Ok(match utf16(&head) {
        None => source,
        encoding => Box::new(
            DecodeReaderBytesBuilder::new()
                .encoding(encoding)
                .build(source),
        ),
    })
}

/// Like [`peek`], on what a packed stream holds.
pub(super) fn unpack(source: Bytes) -> io::Result<(Vec<u8>, Bytes)> {
    let (head, source) = peek(source)?;
    let (format, unpacked): (_, Bytes) = match head[..] {
        [0x1f, 0x8b, ..] => ("gzip", Box::new(flate2::read::MultiGzDecoder::new(source))),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            ("zstd", Box::new(zstd::Decoder::new(source)?))
        }
        [0xfd, b'7', b'z', b'X', b'Z', ..] => {
            let source = BufReader::new(source);
            let reader = lzma_rust2::XzReader::new_mem_limit(source, true, XZ_MEMORY_KB);
            ("xz", Box::new(reader))
        }
        // What follows the level opens a block, or ends an empty stream.
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] | [b'B', b'Z', b'h', _, 0x17, b'r', ..] => {
            ("bzip2", Box::new(bzip2::read::MultiBzDecoder::new(source)))
        }
        _ => return Ok((head, source)),
    };
    peek(Box::new(Unpacked::new(format, unpacked, UNPACKED_LIMIT)))
}

/// The first bytes, and a stream that still starts with them.
pub(super) fn peek(mut source: Bytes) -> io::Result<(Vec<u8>, Bytes)> {
    let mut head = Vec::with_capacity(SNIFFED as usize);
    if let Err(error) = source.by_ref().take(SNIFFED).read_to_end(&mut head)
        && head.is_empty()
    {
        return Err(error);
    }
    Ok((head.clone(), Box::new(Cursor::new(head).chain(source))))
}

fn utf16(head: &[u8]) -> Option<&'static Encoding> {
    let mostly = |is_ascii: fn(&[u8]) -> bool| {
        head.len() >= 8
            && head.chunks_exact(2).filter(|unit| is_ascii(unit)).count() * 3 > head.len()
    };
    match head {
        [0xff, 0xfe, ..] => Some(UTF_16LE),
        [0xfe, 0xff, ..] => Some(UTF_16BE),
        _ if mostly(|unit| matches!(unit, [9..=126, 0])) => Some(UTF_16LE),
        _ if mostly(|unit| matches!(unit, [0, 9..=126])) => Some(UTF_16BE),
        _ => None,
    }
}

/// An error that already names its cause stays as it is.
pub(super) fn damaged(format: &str, error: impl Display) -> io::Error {
    let message = match error.to_string() {
        named if named.starts_with("the ") && named.contains(" archive ") => named,
        cause => format!("the {format} archive is damaged or cut short ({cause})"),
    };
    io::Error::new(io::ErrorKind::InvalidData, message)
}

/// An archive's content, with errors that name the archive and a bound on its size.
pub(super) struct Unpacked<R> {
    format: &'static str,
    source: R,
    /// How many more bytes it may give.
    pub left: u64,
    failure: Option<String>,
}

impl<R> Unpacked<R> {
    pub(super) fn new(format: &'static str, source: R, left: u64) -> Self {
        Self {
            format,
            source,
            left,
            failure: None,
        }
    }
}

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let format = self.format;
        let failure = match self.failure.take() {
            Some(failure) => failure,
            None if self.left == 0 => {
                format!(
                    "the {format} archive unpacks to more than {} GB",
                    UNPACKED_LIMIT >> 30
                )
            }
            None => match self.source.read(buffer) {
                Ok(count) => {
                    self.left = self.left.saturating_sub(count as u64);
                    return Ok(count);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => return Err(error),
                Err(error) => damaged(format, error).to_string(),
            },
        };
        self.failure = Some(failure.clone());
        Err(io::Error::new(io::ErrorKind::InvalidData, failure))
    }
}
