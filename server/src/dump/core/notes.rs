//! What a core file of a 64-bit Linux process says without being unwound.

use std::ops::Range;

use anyhow::{Context as _, anyhow, bail};
use bstr::ByteSlice;
use object::elf::{self, FileHeader64, ProgramHeader64};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endian, Endianness, ReadRef};

use crate::model::{Pid, Signal};

const LARGEST_NOTES: u64 = 256 << 20;
/// The environment ends where the program's name begins, at the top of the stack.
const LARGEST_ENVIRONMENT: u64 = 512 << 10;
/// The kernel dumps each program's first page, which holds its build id.
const PAGE: u64 = 4096;
const AT_PHDR: u64 = 3;
const AT_EXECFN: u64 = 31;
const REGISTERS: usize = 112;

#[derive(Default)]
pub(super) struct Notes {
    pub pid: u32,
    /// Its parent, and the leaders of its group and session: a launcher may name any of them.
    pub elders: [u32; 3],
    /// `None` where a debugger took the core of a running process.
    pub signal: Option<Signal>,
    /// The address that the process could not touch.
    pub fault: Option<u64>,
    /// The thread that got the signal.
    pub thread: u32,
    /// Where that thread was: a file, and an offset in it.
    pub place: Option<(Vec<u8>, u64)>,
    /// The start of its command line.
    pub command: String,
    pub executable: Option<Vec<u8>>,
    /// The start of the executable as the process had it. Empty where it was not dumped.
    pub first_page: Vec<u8>,
    /// Strings like `NAME=VALUE`, each ended by a NUL.
    pub environment: Vec<u8>,
    /// How long the file is when whole.
    pub length: u64,
}

/// A note's bytes, in the core's order.
#[derive(Clone, Copy)]
struct Fields<'a>(&'a [u8], Endianness);

struct MappedFile<'a> {
    addresses: Range<u64>,
    offset: u64,
    path: &'a [u8],
}

impl Notes {
    pub(super) fn read<'a>(file: impl ReadRef<'a>) -> anyhow::Result<Self> {
        let cut = |_| anyhow!("it is cut short or damaged before its notes end");
        if file.len() == Ok(0) {
            bail!("it is empty, as when `ulimit -c` or a quota allows no core");
        }
        match file.read_bytes_at(0, 5) {
            Ok(b"\x7fELF\x01") => bail!("it is the core of a 32-bit program"),
            Ok([0x1f, 0x8b, ..] | [0x28, 0xb5, ..] | [0xfd, b'7', ..] | [b'B', b'Z', ..]) => {
                bail!("it is a packed core, which a debugger needs unpacked")
            }
            _ => {}
        }
        let header = FileHeader64::<Endianness>::parse(file).map_err(cut)?;
        let endian = header.endian().map_err(cut)?;
        let segments = header.program_headers(endian, file).map_err(cut)?;
        let mut all = Vec::new();
        for segment in (segments.iter()).filter(|it| it.p_filesz(endian) <= LARGEST_NOTES) {
            if let Some(notes) = segment.notes(endian, file).map_err(cut)? {
                let notes = notes.map_while(Result::ok);
                all.extend(notes.filter(|note| note.name() == elf::ELF_NOTE_CORE));
                break;
            }
        }
        // Of each type the first, since the thread that got the signal comes first.
        let note = |wanted| {
            let note = all.iter().find(|note| note.n_type(endian) == wanted);
            Fields(note.map_or(&[], |note| note.desc()), endian)
        };
        let (status, process) = (note(elf::NT_PRSTATUS), note(elf::NT_PRPSINFO));
        let mut notes = Self::of_process(status, process, note(elf::NT_SIGINFO))
            .context("it lacks the notes of a Linux process")?;
        let end = |it: &ProgramHeader64<_>| it.p_offset(endian).saturating_add(it.p_filesz(endian));
        notes.length = segments.iter().map(end).max().unwrap_or(0);

        let files = note(elf::NT_FILE).mapped_files().unwrap_or_default();
        let file_at = |address| files.iter().find(|it| it.addresses.contains(&address));
        let register = match header.e_machine(endian) {
            elf::EM_X86_64 => 16,
            _ => 32,
        };
        notes.place = status.long(REGISTERS + 8 * register).and_then(|counter| {
            let file = file_at(counter)?;
            let offset = file.offset.wrapping_add(counter - file.addresses.start);
            Some((file.path.to_vec(), offset))
        });
        // As much of these addresses as the segment holds that has the last of them.
        let memory = |wanted: Range<u64>| {
            let mut loads = (segments.iter()).filter(|it| it.p_type(endian) == elf::PT_LOAD);
            loads.find_map(|segment| {
                let start = segment.p_vaddr(endian);
                let length = wanted.end.checked_sub(start)?;
                let skipped = wanted.start.saturating_sub(start);
                let offset = segment.p_offset(endian).checked_add(skipped)?;
                let is_held = (1..=segment.p_filesz(endian)).contains(&length);
                is_held.then(|| file.read_bytes_at(offset, length - skipped).ok())?
            })
        };
        let auxiliary = note(elf::NT_AUXV);
        if let Some(program) = auxiliary.value_of(AT_PHDR).and_then(file_at) {
            notes.executable = Some(program.path.to_vec());
            let start = program.addresses.start;
            let page = memory(start..start.saturating_add(PAGE)).filter(|_| program.offset == 0);
            notes.first_page = page.unwrap_or_default().to_vec();
        }
        let top = auxiliary.value_of(AT_EXECFN);
        let strings = top.and_then(|top| memory(top.saturating_sub(LARGEST_ENVIRONMENT)..top));
        // Below the strings lie padding and the stack itself.
        let strings =
            strings.and_then(|it| it.trim_end_with(|it| it == '\0').rsplit_str("\0\0").next());
        notes.environment = strings.unwrap_or_default().to_vec();
        Ok(notes)
    }

    /// From the kernel's `elf_prstatus`, `elf_prpsinfo` and `siginfo_t`.
    fn of_process(status: Fields<'_>, process: Fields<'_>, cause: Fields<'_>) -> Option<Self> {
        let number = status.1.read_u16(status.bytes(12)?);
        let signal = Signal::parse(&number.to_string());
        // The kernel's own reasons count from 1, and a process's `kill` has none.
        let is_fault = signal.is_some_and(|it| ["SIGSEGV", "SIGBUS"].contains(&it.name()))
            && matches!(cause.int(8), Some(1..128));
        let command = process.0.get(56..)?.split_str("\0").next()?;
        Some(Self {
            pid: process.int(24)?,
            elders: [process.int(28)?, process.int(32)?, process.int(36)?],
            signal,
            fault: cause.long(16).filter(|_| is_fault),
            thread: status.int(32)?,
            command: command.trim().to_str_lossy().into_owned(),
            ..Self::default()
        })
    }

    pub(super) fn is_or_descends_from(&self, pid: Pid) -> bool {
        self.pid == pid.0 || self.elders.contains(&pid.0)
    }
}

impl<'a> Fields<'a> {
    fn bytes<const N: usize>(self, at: usize) -> Option<[u8; N]> {
        self.0.get(at..)?.first_chunk().copied()
    }

    fn int(self, at: usize) -> Option<u32> {
        Some(self.1.read_u32(self.bytes(at)?))
    }

    fn long(self, at: usize) -> Option<u64> {
        Some(self.1.read_u64(self.bytes(at)?))
    }

    /// Of the auxiliary vector, which is pairs of a key and a value.
    fn value_of(self, key: u64) -> Option<u64> {
        let mut pairs = (0..self.0.len()).step_by(16);
        self.long(pairs.find(|&at| self.long(at) == Some(key))? + 8)
    }

    /// A count, the size of a page, each file's start, end and page, and then their paths.
    fn mapped_files(self) -> Option<Vec<MappedFile<'a>>> {
        let (count, page) = (usize::try_from(self.long(0)?).ok()?, self.long(8)?);
        let paths = self.0.get(16..)?.get(count.checked_mul(24)?..)?;
        let file = |(index, path): (usize, &'a [u8])| {
            let at = 16 + 24 * index;
            Some(MappedFile {
                addresses: self.long(at)?..self.long(at + 8)?,
                offset: self.long(at + 16)?.wrapping_mul(page),
                path: path.strip_suffix(b" (deleted)").unwrap_or(path),
            })
        };
        (0..count).zip(paths.split_str("\0")).map(file).collect()
    }
}
