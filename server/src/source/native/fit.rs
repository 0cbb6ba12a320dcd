//! Places the frames of one module in a binary, and checks that it is the binary that crashed.
//!
//! Logs carry no build id. But loading keeps an address's offset in its page, and a call ends at
//! every return address; few rebuilds leave both true of a whole stack.

use std::collections::HashSet;

use super::pointer::Pointer;
use crate::model::{Frame, Offset};
use crate::source::binary::{Before, Binaries, Binary, Elf, Symbol, Symbols};
use crate::source::disk::{Disk, Trouble};
use crate::source::names::Name;

/// The smallest page. Larger ones are multiples of it.
const PAGE: u64 = 0x1000;
const VALGRIND_PIE_BASE: u64 = 0x10_8000;
/// `_start` calls the C library within so many bytes of the entry point.
const START_SIZE: u64 = 128;

// Evidence is in bits: one more means that chance is half as likely to give such a match.
const CALL_BITS: u32 = 4;
const NAME_BITS: u32 = 4;
const START_BITS: u32 = 6;
const TRAMPOLINE_BITS: u32 = 12;
const MOST_CALLEE_BITS: u32 = 8;

/// A frame that prints an address or an offset, but no line.
pub(super) struct Clue<'a> {
    /// In its stack.
    pub index: usize,
    pub frame: &'a Frame,
    pub address: Option<u64>,
    /// From the process's memory map.
    pub file_offset: Option<u64>,
    pub pointer: Pointer,
    /// The runtime has stepped back from return addresses.
    pub is_adjusted: bool,
    pub is_outermost: bool,
}

pub(super) struct Fit {
    /// For each clue, the address in the binary whose line is the frame's.
    pub addresses: Vec<Option<u64>>,
    pub evidence: u32,
    /// The index in the stack of a signal's trampoline that only the code shows to be one.
    pub trampoline: Option<usize>,
}

pub(super) enum Misfit {
    Differs,
    /// The frames do not tell where it was loaded.
    NoBase,
    Unusable(Trouble),
}

impl From<Trouble> for Misfit {
    fn from(trouble: Trouble) -> Self {
        Self::Unusable(trouble)
    }
}

/// A load base that has to be guessed must be right beyond chance by `margin` bits.
pub(super) fn fit(
    binaries: &Binaries,
    binary: &Binary,
    clues: &[Clue<'_>],
    margin: u32,
) -> Result<Fit, Misfit> {
    let symbols = match clues.iter().any(|clue| clue.frame.function.is_some()) {
        true => binaries.symbols(binary)?,
        false => Default::default(),
    };
    let elf = &binary.elf;
    let trial = Trial {
        disk: &binaries.machine.disk,
        elf,
        clues,
        placed: (clues.iter().map(|clue| place(elf, &symbols, clue))).collect::<Result<_, _>>()?,
        named: clues.iter().map(|clue| named(&symbols, clue)).collect(),
        symbols: &symbols,
    };
    let mut pairs = clues.iter().zip(&trial.placed);
    let known_base = pairs.find_map(|(clue, placed)| Some(clue.address?.wrapping_sub((*placed)?)));
    match known_base {
        _ if !elf.is_relocatable => trial.check(Some(0)),
        None if trial.placed.iter().all(Option::is_none) => trial.search(margin),
        base => trial.check(base),
    }
}

/// The address in the binary, where the frame alone tells it.
fn place(elf: &Elf, symbols: &Symbols, clue: &Clue<'_>) -> Result<Option<u64>, Misfit> {
    match (clue.frame.offset, clue.file_offset) {
        (Some(Offset::Symbol(offset)), _) if !symbols.is_empty() => {
            place_in_symbol(elf, symbols, clue, offset)
        }
        (Some(Offset::Module(offset)), _) if elf.is_relocatable => Ok(Some(offset)),
        (Some(Offset::Module(offset)), _) => {
            // Runtimes disagree on whether such a program starts at 0 or at its first segment.
            let start = elf
                .segments
                .first()
                .map_or(0, |first| first.addresses.start);
            let address = offset.wrapping_add(if offset < start { start } else { 0 });
            Ok(Some(address).filter(|_| clue.address.is_none()))
        }
        (_, Some(file_offset)) => Ok(elf.code_segments().find_map(|segment| {
            let inside = file_offset.checked_sub(segment.file_offset)?;
            let address = segment.addresses.start.checked_add(inside)?;
            (address <= segment.addresses.end).then_some(address)
        })),
        _ => Ok(None),
    }
}

fn place_in_symbol(
    elf: &Elf,
    symbols: &Symbols,
    clue: &Clue<'_>,
    offset: i64,
) -> Result<Option<u64>, Misfit> {
    let Some(name) = clue.frame.symbol.as_ref().or(clue.frame.function.as_ref()) else {
        return Ok(None);
    };
    let mut candidates = symbols.named(name);
    let is_demangled = name.contains(['(', ':']);
    if is_demangled {
        candidates.extend(Name::parse(name).iter().flat_map(|n| symbols.resembling(n)));
    }
    if is_demangled && candidates.is_empty() {
        return Ok(None);
    }
    let kept_bits = if elf.is_relocatable { PAGE - 1 } else { !0 };
    let addresses: HashSet<u64> = candidates
        .iter()
        .filter_map(|symbol| {
            let address = symbol.addresses.start.checked_add_signed(offset)?;
            let is_unbounded = symbol.addresses.is_empty() || clue.pointer == Pointer::Trampoline;
            let agrees = (clue.address).is_none_or(|at| (at ^ address) & kept_bits == 0);
            (agrees && (is_unbounded || symbol.reaches(address))).then_some(address)
        })
        .collect();
    match addresses.len() {
        0 => Err(Misfit::Differs),
        1 => Ok(addresses.into_iter().next()),
        _ => Ok(None),
    }
}

/// The functions that a frame with a name but no offset from it can be in.
fn named<'a>(symbols: &'a Symbols, clue: &Clue<'_>) -> Vec<Symbol<'a>> {
    if matches!(clue.frame.offset, Some(Offset::Symbol(_))) || clue.pointer == Pointer::Trampoline {
        return Vec::new();
    }
    let name = clue.frame.function.as_deref().and_then(Name::parse);
    let mut named = name.map_or_else(Vec::new, |name| symbols.resembling(&name));
    named.retain(|symbol| !symbol.addresses.is_empty());
    named
}

struct Trial<'a> {
    disk: &'a Disk,
    elf: &'a Elf,
    symbols: &'a Symbols,
    clues: &'a [Clue<'a>],
    placed: Vec<Option<u64>>,
    named: Vec<Vec<Symbol<'a>>>,
}

impl Trial<'_> {
    /// The one page-aligned base at which every frame checks out.
    fn search(&self, margin: u32) -> Result<Fit, Misfit> {
        let mut anchors = (self.clues.iter().zip(&self.named))
            .filter_map(|(clue, named)| Some((clue.address?, named)));
        let first = anchors.clone().next().ok_or(Misfit::NoBase)?;
        let (address, named) = anchors
            .find(|(_, named)| !named.is_empty())
            .unwrap_or(first);
        if self.clues[0].is_adjusted && address < 64 * VALGRIND_PIE_BASE {
            return self.check(Some(VALGRIND_PIE_BASE));
        }
        let ranges: Vec<_> = match named.is_empty() {
            true => self.elf.code_segments().map(|s| &s.addresses).collect(),
            false => named.iter().map(|symbol| &symbol.addresses).collect(),
        };
        let bases: HashSet<u64> = (ranges.into_iter())
            .flat_map(|range| {
                let first = range
                    .start
                    .saturating_add(address.wrapping_sub(range.start) % PAGE);
                let last = range.end.min(first.saturating_add(self.elf.stamp.size));
                (first..=last).step_by(PAGE as usize)
            })
            .filter_map(|inside| address.checked_sub(inside))
            .collect();

        let mut fits = Vec::new();
        for base in &bases {
            match self.check(Some(*base)) {
                Ok(fit) => fits.push(fit),
                Err(Misfit::Unusable(trouble)) => return Err(trouble.into()),
                Err(_) => {}
            }
        }
        fits.sort_by_key(|fit| fit.evidence);
        let best = fits.pop().ok_or(Misfit::Differs)?;
        let chance = bases.len().next_power_of_two().ilog2();
        let rival = fits.last().map_or(0, |rival| rival.evidence);
        match best.evidence >= chance.max(rival) + margin {
            true => Ok(best),
            false => Err(Misfit::NoBase),
        }
    }

    fn check(&self, base: Option<u64>) -> Result<Fit, Misfit> {
        let mut fit = Fit {
            addresses: Vec::new(),
            evidence: 0,
            trampoline: None,
        };
        // Recursion repeats an address without adding to the evidence.
        let mut counted = HashSet::new();
        let mut was_no_trampoline = None;
        for (number, clue) in self.clues.iter().enumerate() {
            let from_base = || Some(clue.address?.wrapping_sub(base?));
            let Some(address) = self.placed[number].or_else(from_base) else {
                fit.addresses.push(None);
                continue;
            };
            let pointer = match clue.pointer {
                Pointer::Interrupted if was_no_trampoline == Some(clue.index) => Pointer::Return,
                _ if fit.trampoline.is_some_and(|it| it + 1 == clue.index) => Pointer::Interrupted,
                // A static program holds the C library, so no module's name gives the trampoline away.
                Pointer::Return | Pointer::Unsure
                    if clue.frame.module.is_none()
                        && self.elf.is_trampoline(self.disk, address) =>
                {
                    fit.trampoline = Some(clue.index);
                    fit.evidence += TRAMPOLINE_BITS;
                    Pointer::Trampoline
                }
                pointer => pointer,
            };
            let (line_address, before) = self.check_frame(clue, pointer, address, fit.evidence)?;
            if pointer == Pointer::Trampoline && before.is_call() {
                was_no_trampoline = Some(clue.index + 1);
            }
            let named = &self.named[number];
            if !named.is_empty() && !named.iter().any(|symbol| symbol.reaches(address)) {
                return Err(Misfit::Differs);
            }
            if counted.insert(address) {
                let is_by_name = matches!(clue.frame.offset, Some(Offset::Symbol(_)))
                    && self.placed[number].and(clue.address).is_some();
                let is_start =
                    clue.is_outermost && address.wrapping_sub(self.elf.entry) < START_SIZE;
                let callee = (number.checked_sub(1))
                    .filter(|previous| self.clues[*previous].index + 1 == clue.index)
                    .and_then(|previous| fit.addresses[previous]);
                fit.evidence += u32::from(is_by_name || !named.is_empty()) * NAME_BITS
                    + u32::from(before.is_call()) * (CALL_BITS + u32::from(is_start) * START_BITS)
                    + self.callee_bits(before, callee);
            }
            fit.addresses.push(line_address);
        }
        Ok(fit)
    }

    /// The address of the frame's line, and the call that it returns from.
    fn check_frame(
        &self,
        clue: &Clue<'_>,
        pointer: Pointer,
        address: u64,
        evidence: u32,
    ) -> Result<(Option<u64>, Before), Misfit> {
        let (end_of_call, in_call) = match clue.is_adjusted {
            true => (self.elf.step_forward(address), address),
            false => (address, address.wrapping_sub(1)),
        };
        let is_code = self.elf.code_segment(address).is_some();
        let before = self.elf.before(self.disk, end_of_call)?;
        match (pointer, before) {
            (Pointer::Interrupted, _) if is_code => Ok((Some(address), Before::NoCall)),
            (Pointer::Trampoline, _) if self.elf.is_trampoline(self.disk, end_of_call) => {
                Ok((None, Before::NoCall))
            }
            (_, Before::CallTo(_) | Before::IndirectCall | Before::Unknown) => {
                Ok((Some(in_call), before))
            }
            (Pointer::Unsure, _) if is_code => Ok((Some(address), before)),
            // A user-level thread starts with a return address that no call has left.
            (Pointer::Return, _)
                if is_code && clue.is_outermost && self.may_start_thread(address, evidence) =>
            {
                Ok((None, before))
            }
            _ => Err(Misfit::Differs),
        }
    }

    fn may_start_thread(&self, address: u64, evidence: u32) -> bool {
        let mut symbols = self.symbols.at(address).peekable();
        match symbols.peek() {
            Some(_) => symbols.any(|symbol| symbol.name().contains("context")),
            None => evidence >= 4 * CALL_BITS,
        }
    }

    /// A direct call that lands shortly before the callee's frame is unlikely by chance.
    fn callee_bits(&self, before: Before, callee: Option<u64>) -> u32 {
        let (Before::CallTo(target), Some(callee)) = (before, callee) else {
            return 0;
        };
        let code = self.elf.code_segment(target).map(|s| &s.addresses);
        let odds = (code.zip(callee.checked_sub(target)))
            .map(|(code, distance)| (code.end - code.start) / distance.saturating_add(1));
        odds.and_then(u64::checked_ilog2)
            .unwrap_or(0)
            .min(MOST_CALLEE_BITS)
    }
}
