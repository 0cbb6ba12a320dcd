//! Looks addresses up in DWARF.

use std::sync::Arc;

use addr2line::gimli::{self, DwarfPackage, DwoId, EndianSlice, RunTimeEndian, SectionId};
use addr2line::{Context, LookupContinuation, LookupResult, SplitDwarfLoad};
use object::Endian;
use typed_arena::Arena;

use super::elf::{Elf, Fits};
use crate::source::disk::{Disk, Trouble};
use crate::source::names;

type Slice<'a> = EndianSlice<'a, RunTimeEndian>;
type Buffers = Arena<Vec<u8>>;

/// These describe variables, macros and types. They are large, and no line depends on them.
const UNNEEDED: &[SectionId] = &[
    SectionId::DebugLoc,
    SectionId::DebugLocLists,
    SectionId::DebugMacinfo,
    SectionId::DebugMacro,
    SectionId::DebugNames,
    SectionId::DebugTypes,
];

/// One function in the chain of inlined calls at an address.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(in crate::source) struct Call {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

struct Parsed<'a> {
    context: Context<Slice<'a>>,
    package: Option<DwarfPackage<Slice<'a>>>,
}

self_cell::self_cell!(
    struct Owned {
        owner: Buffers,
        #[not_covariant]
        dependent: Parsed,
    }
);

pub(super) struct Dwarf(Owned);

impl From<gimli::Error> for Trouble {
    fn from(_: gimli::Error) -> Self {
        Self::Corrupt
    }
}

impl Dwarf {
    /// `shared` is the file that dwz made, and `package` the one that dwp made.
    pub(super) fn load(
        disk: &Disk,
        main: &Elf,
        shared: Option<&Elf>,
        package: Option<&Elf>,
    ) -> Result<Self, Trouble> {
        let owned = Owned::try_new(Arena::new(), |buffers| {
            let read = |elf, id: SectionId| section(disk, buffers, elf, id, Some(id.name()));
            let mut dwarf = gimli::Dwarf::load(|id| read(main, id))?;
            if let Some(shared) = shared {
                dwarf.load_sup(|id| read(shared, id))?;
            }
            dwarf.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
            let package = package.and_then(|elf| {
                let read = |id: SectionId| section(disk, buffers, elf, id, id.dwo_name());
                DwarfPackage::load(read, Slice::new(&[], endian(elf))).ok()
            });
            let context = Context::from_dwarf(dwarf)?;
            Ok::<_, Trouble>(Parsed { context, package })
        });
        owned.map(Self)
    }

    /// The innermost call first. `find_split` is given the path of a `.dwo` file and a test for
    /// the files that might be it.
    pub(super) fn calls(
        &self,
        disk: &Disk,
        address: u64,
        find_split: &mut dyn FnMut(&str, Fits<'_>),
    ) -> Result<Vec<Call>, Trouble> {
        self.0.with_dependent(|buffers, parsed| {
            let mut lookup = parsed.context.find_frames(address);
            let mut frames = loop {
                let (load, continuation) = match lookup {
                    LookupResult::Output(frames) => break frames?,
                    LookupResult::Load { load, continuation } => (load, continuation),
                };
                let package = parsed.package.as_ref();
                let mut unit = package.and_then(|p| p.find_cu(load.dwo_id, &load.parent).ok()?);
                if unit.is_none() {
                    find_split(&split_path(&load), &mut |elf| {
                        unit = split_unit(disk, buffers, elf, load.dwo_id, &load.parent);
                        unit.is_some()
                    });
                }
                lookup = continuation.resume(unit.map(Arc::new));
            };
            let (mut calls, mut outermost) = (Vec::new(), None);
            while let Some(frame) = frames.next()? {
                outermost = frame.dw_die_offset;
                let function = frame.function.as_ref().and_then(function_name);
                calls.push(Call::new(function, frame.location));
            }
            if outermost.is_some_and(|entry| is_dropped(&parsed.context, address, entry)) {
                let location = parsed.context.find_location(address)?;
                return Ok(Vec::from_iter(location.map(|at| Call::new(None, Some(at)))));
            }
            Ok(calls)
        })
    }
}

impl Call {
    fn new(function: Option<String>, location: Option<addr2line::Location<'_>>) -> Self {
        let location = location.as_ref();
        Self {
            function,
            file: location.and_then(|at| at.file).map(str::to_owned),
            line: location.and_then(|at| at.line).filter(|line| *line > 0),
        }
    }
}

/// The linker moves a function that it drops to address 0, from where a long one covers live code.
fn is_dropped(context: &Context<Slice<'_>>, address: u64, function: gimli::UnitOffset) -> bool {
    let start = || {
        let unit = context.find_dwarf_and_unit(address).skip_all_loads()?;
        let start = unit.entry(function).ok()?.attr_value(gimli::DW_AT_low_pc)?;
        unit.attr_address(start).ok()?
    };
    start() == Some(0)
}

/// Gives the lines of dropped functions the address that tells a reader to skip them.
fn bury_dropped_lines(line_programs: &mut [u8]) {
    const SET_ADDRESS_TO_ZERO: [u8; 11] = [0, 9, 2, 0, 0, 0, 0, 0, 0, 0, 0];
    let starts: Vec<_> = memchr::memmem::find_iter(line_programs, &SET_ADDRESS_TO_ZERO).collect();
    for start in starts {
        line_programs[start + 3..][..8].fill(0xff);
    }
}

fn function_name(function: &addr2line::FunctionName<Slice<'_>>) -> Option<String> {
    let name = names::readable(&function.raw_name().ok()?);
    let is_fortran = (function.language)
        .and_then(|language| language.static_string())
        .is_some_and(|language| language.contains("Fortran"));
    match name.strip_suffix('_') {
        Some(external) if is_fortran && !external.ends_with('_') => Some(external.to_owned()),
        _ => Some(name),
    }
}

fn endian(elf: &Elf) -> RunTimeEndian {
    match elf.endianness.is_little_endian() {
        true => RunTimeEndian::Little,
        false => RunTimeEndian::Big,
    }
}

fn section<'a>(
    disk: &Disk,
    buffers: &'a Buffers,
    elf: &Elf,
    id: SectionId,
    name: Option<&str>,
) -> Result<Slice<'a>, Trouble> {
    // A package's index is checked against all of its sections.
    let is_package = elf.is_package();
    let bytes = match name.filter(|_| is_package || !UNNEEDED.contains(&id)) {
        Some(name) => buffers.alloc(elf.section(disk, name)?).as_mut_slice(),
        None => &mut [],
    };
    if id == SectionId::DebugLine {
        bury_dropped_lines(bytes);
    }
    Ok(Slice::new(bytes, endian(elf)))
}

fn split_path(load: &SplitDwarfLoad<Slice<'_>>) -> String {
    let [folder, path] =
        [load.comp_dir, load.path].map(|part| part.unwrap_or_default().to_string_lossy());
    let path = std::path::Path::new(&*folder).join(&*path);
    path.to_string_lossy().into_owned()
}

/// The content of a `.dwo` file, if it comes from the same compilation as the binary.
fn split_unit<'a>(
    disk: &Disk,
    buffers: &'a Buffers,
    elf: &Elf,
    id: DwoId,
    parent: &gimli::Dwarf<Slice<'a>>,
) -> Option<gimli::Dwarf<Slice<'a>>> {
    let mut dwarf = gimli::Dwarf::load(|id| section(disk, buffers, elf, id, id.dwo_name())).ok()?;
    dwarf.make_dwo(parent);
    let unit = dwarf.unit(dwarf.units().next().ok()??).ok()?;
    (unit.dwo_id == Some(id)).then_some(dwarf)
}

/// The path and the checksum in a `.debug_sup` section, DWARF 5's form of dwz's link.
pub(super) fn supplement_link(disk: &Disk, elf: &Elf) -> Option<(String, Vec<u8>)> {
    use gimli::Reader;
    const VERSION_AND_FLAG: usize = 3;
    let bytes = elf.section(disk, ".debug_sup").ok()?;
    let mut reader = Slice::new(bytes.get(VERSION_AND_FLAG..)?, endian(elf));
    let path = reader.read_null_terminated_slice().ok()?;
    Some((path.to_string_lossy().into_owned(), reader.to_vec()))
}
