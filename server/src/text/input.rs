//! Finds a job's files and opens them as plain bytes.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::language::Language;

type Bytes = Box<dyn Read + Send>;

const FOLDER_DEPTH: usize = 5;
const SNIFFED: u64 = 512;
/// Real logs shrink to a hundredth at best; a bomb shrinks to a thousandth.
const UNPACKED_LIMIT: u64 = 64 << 30;
/// What lies beside the logs in a job's folder, and may quote their words, as source does.
const NOT_LOGS: &[&str] = &["json", "md", "toml", "yaml", "yml"];

/// The file itself, or the logs in a folder, in the order in which to read them.
pub(crate) fn log_files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.metadata()?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    path.read_dir()?;
    let walk = ignore::WalkBuilder::new(path)
        .standard_filters(false)
        .hidden(true)
        .max_depth(Some(FOLDER_DEPTH))
        .build();
    let mut files: Vec<PathBuf> = walk
        .filter_map(|entry| match entry {
            Ok(entry) => Some(entry.into_path()).filter(|it| it.is_file() && may_be_log(it)),
            // Opening it fails too, which tells the user.
            Err(ignore::Error::WithPath { path, .. }) => Some(path),
            Err(_) => None,
        })
        .collect();
    if files.is_empty() {
        return Err(io::Error::new(
            io::ErrorKind::NotFound,
            "the folder holds no log",
        ));
    }
    files.sort_by_cached_key(|file| reading_order(file));
    Ok(files)
}

/// A file that cannot be read counts, so that the user hears of it.
fn may_be_log(file: &Path) -> bool {
    let extension = file
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let is_text = |(head, _): (Vec<u8>, Bytes)| !super::clean::looks_binary(&head);
    // Checkpoints such as `.pt` and `.npz` are zip archives too.
    let may_hide_log = |error: io::Error| {
        error.kind() != io::ErrorKind::Unsupported || matches!(&*extension, "bz2" | "xz" | "zip")
    };
    !NOT_LOGS.contains(&extension.as_str())
        && Language::of(&file.file_name().unwrap_or_default().to_string_lossy()).is_none()
        && open(file).and_then(peek).map_or_else(may_hide_log, is_text)
}

/// Numbers compare by value, and a process's output comes before its errors.
fn reading_order(file: &Path) -> (Vec<(String, u64)>, PathBuf) {
    let name = file.to_string_lossy().replace("err", "ouu");
    let chunks = name
        .as_bytes()
        .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let key = |chunk| {
        let chunk = String::from_utf8_lossy(chunk);
        chunk
            .parse()
            .map_or_else(|_| (chunk.to_string(), 0), |number| (String::new(), number))
    };
    (chunks.map(key).collect(), file.to_owned())
}

/// Opens a file through [`decode`].
pub(crate) fn open(path: &Path) -> io::Result<Bytes> {
    decode(File::open(path)?)
}

/// Unpacks gzip and zstd and turns UTF-16 into UTF-8. Other bytes pass as they are.
///
/// A read fails where the archive is cut short or unpacks past the limit; what came before is sound.
pub(crate) fn decode(source: impl Read + Send + 'static) -> io::Result<Bytes> {
    let (head, source) = peek(Box::new(source))?;
    let (head, source) = match head[..] {
        [0x1f, 0x8b, ..] => {
            let unpacked = flate2::bufread::MultiGzDecoder::new(BufReader::new(source));
            peek(Unpacked::boxed("gzip", unpacked))?
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            peek(Unpacked::boxed("zstd", zstd::Decoder::new(source)?))?
        }
        [0xfd, b'7', b'z', b'X', b'Z', ..] => return Err(unsupported("xz")),
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => return Err(unsupported("bzip2")),
        [b'P', b'K', 3, 4, ..] => return Err(unsupported("zip")),
        _ => (head, source),
    };
    Ok(match utf16(&head) {
        None => source,
        encoding => Box::new(
            DecodeReaderBytesBuilder::new()
                .encoding(encoding)
                .build(source),
        ),
    })
}

fn unsupported(format: &str) -> io::Error {
    let message = format!("it is packed with {format}: unpack it, or use gzip or zstd");
    io::Error::new(io::ErrorKind::Unsupported, message)
}

/// The first bytes, and a stream that still starts with them.
fn peek(mut source: Bytes) -> io::Result<(Vec<u8>, Bytes)> {
    let mut head = Vec::new();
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

/// An archive's content, with errors that name the archive and a bound on its size.
struct Unpacked<R> {
    format: &'static str,
    source: R,
    left: u64,
    failure: Option<String>,
}

impl<R: Read + Send + 'static> Unpacked<R> {
    fn boxed(format: &'static str, source: R) -> Bytes {
        Box::new(Self {
            format,
            source,
            left: UNPACKED_LIMIT,
            failure: None,
        })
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
                Err(error) => format!("the {format} archive is damaged or cut short ({error})"),
            },
        };
        self.failure = Some(failure.clone());
        Err(io::Error::new(io::ErrorKind::InvalidData, failure))
    }
}
