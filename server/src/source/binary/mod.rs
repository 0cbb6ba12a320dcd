//! Binaries on this machine: their code, symbols and debug information, each read once.

mod code;
mod debug;
mod debuginfod;
mod dwarf;
mod elf;
mod symbols;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::disk::{Stamp, Trouble};
use super::machine::Machine;
use super::{Note, paths};
use crate::threads::locked;
pub(super) use code::Before;
use debuginfod::Debuginfod;
pub(crate) use debuginfod::without_password;
pub(super) use dwarf::Call;
use dwarf::Dwarf;
pub(super) use elf::Elf;
pub(super) use symbols::{Symbol, Symbols};

pub(super) struct Binaries {
    pub machine: Arc<Machine>,
    opened: Mutex<HashMap<Stamp, Arc<Binary>>>,
    debuginfod: Debuginfod,
}

pub(super) struct Binary {
    /// As it was first found, which may be through a symbolic link.
    pub path: PathBuf,
    pub elf: Elf,
    symbols: Mutex<Option<Arc<Symbols>>>,
    debug: Mutex<Option<Arc<DebugInformation>>>,
}

pub(super) struct DebugInformation {
    dwarf: Option<Mutex<Dwarf>>,
    /// The separate file, whose symbol table a stripped binary lacks.
    separate: Option<Arc<Binary>>,
    /// The files read besides the binary.
    files: Vec<Stamp>,
    /// What is missing. Split units add to it as they are needed.
    notes: Mutex<Vec<Note>>,
    revision: u64,
}

impl Binary {
    pub(super) fn name(&self) -> String {
        paths::base_name(&self.elf.stamp.path.to_string_lossy()).to_owned()
    }
}

impl Binaries {
    pub(super) fn new(machine: Arc<Machine>) -> Self {
        Self {
            machine,
            opened: Mutex::default(),
            debuginfod: Debuginfod::default(),
        }
    }

    pub(super) fn open(&self, path: &Path) -> Result<Arc<Binary>, Trouble> {
        let stamp = self.machine.disk.stamp(path)?;
        if let Some(binary) = locked(&self.opened).get(&stamp) {
            return Ok(Arc::clone(binary));
        }
        let binary = Arc::new(Binary {
            path: paths::tidy(path),
            elf: Elf::open(&self.machine.disk, &stamp)?,
            symbols: Mutex::default(),
            debug: Mutex::default(),
        });
        Ok(Arc::clone(
            locked(&self.opened).entry(stamp).or_insert(binary),
        ))
    }

    /// Frees what was read from files that have changed.
    pub(super) fn forget_outdated(&self) {
        let mut outdated: Vec<_> = locked(&self.opened).keys().cloned().collect();
        outdated.retain(|stamp| !self.machine.disk.is_current(stamp));
        locked(&self.opened).retain(|stamp, _| !outdated.contains(stamp));
    }

    /// Those in the binary itself, which are all that a running program can name.
    pub(super) fn symbols(&self, binary: &Binary) -> Result<Arc<Symbols>, Trouble> {
        let mut slot = locked(&binary.symbols);
        let symbols = match slot.take() {
            Some(symbols) => symbols,
            None => Arc::new(Symbols::read(&self.machine.disk, &binary.elf)?),
        };
        Ok(Arc::clone(slot.insert(symbols)))
    }
}
