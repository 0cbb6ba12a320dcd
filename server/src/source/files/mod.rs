//! Finds source on this machine: a file by its path elsewhere, or a function by its name.

mod by_name;
mod by_path;
mod ignored;
mod index;
mod quote;
mod text;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::disk::{Stamp, Trouble};
use super::machine::Machine;
use super::paths;
use crate::threads::locked;
pub(super) use by_name::NameQuery;
pub(super) use by_path::{Origin, PathQuery};
use ignored::Ignored;
use index::Index;
pub(super) use text::{LARGEST_SCANNED, Text, without_byte_order_mark};

const MOST_KEPT_TEXTS: usize = 256;
const LARGEST_SOURCE: u64 = 64 << 20;
/// More equal candidates than this are no help to anyone.
pub(super) const MOST_CANDIDATES: usize = 50;

pub(super) struct Sources {
    machine: Arc<Machine>,
    texts: Mutex<HashMap<Stamp, Arc<Text>>>,
    index: Mutex<Option<Arc<Index>>>,
    ignored: Mutex<Option<Arc<Ignored>>>,
}

impl Sources {
    pub(super) fn new(machine: Arc<Machine>) -> Self {
        Self {
            machine,
            texts: Mutex::default(),
            index: Mutex::default(),
            ignored: Mutex::default(),
        }
    }

    pub(super) fn text(&self, path: &Path) -> Result<Arc<Text>, Trouble> {
        let stamp = self.machine.disk.stamp(path)?;
        if let Some(text) = locked(&self.texts).get(&stamp) {
            return Ok(Arc::clone(text));
        }
        if stamp.size > LARGEST_SOURCE {
            return Err(Trouble::TooLarge);
        }
        let bytes = self.machine.disk.read(&stamp, 0, stamp.size)?;
        let text = Arc::new(Text::new(path, bytes));
        let mut texts = locked(&self.texts);
        if texts.len() >= MOST_KEPT_TEXTS {
            texts.clear();
        }
        texts.insert(stamp, Arc::clone(&text));
        Ok(text)
    }

    /// The name of the innermost function that holds a line.
    pub(super) fn function_at(&self, path: &Path, line: u32) -> Option<String> {
        let text = self.text(path).ok()?;
        let mut around = text.definitions().iter();
        let innermost = around.find(|found| found.lines.contains(&line))?;
        Some(innermost.name.last.clone())
    }

    pub(super) fn ignored(&self) -> Arc<Ignored> {
        let mut slot = locked(&self.ignored);
        slot.take_if(|known| known.revision != self.machine.revision());
        let read = || Ignored::read(&self.machine, |path| self.text(path).ok());
        Arc::clone(slot.get_or_insert_with(|| Arc::new(read())))
    }

    /// Among equals, a tracked file comes before a copy that git ignores, then one near the log.
    fn order<T>(&self, equals: &mut [T], path: impl Fn(&T) -> &PathBuf, log_folder: &Path) {
        if equals.len() < 2 {
            return;
        }
        let ignored = self.ignored();
        equals.sort_by_cached_key(|item| {
            let path = path(item);
            let nearness = paths::common_prefix(path, log_folder);
            (ignored.holds(path), std::cmp::Reverse(nearness))
        });
    }
}
