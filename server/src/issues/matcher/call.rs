//! A frame, reduced to what stays the same between builds and printers.

use serde::{Deserialize, Serialize};

use super::vocabulary::VOCABULARY;
use crate::failure::bare_name;
use crate::format::FrameKind;
use crate::model::{Offset, StackFrame};

/// Of a function that only its own bugs pass through.
pub(super) const FULL: f32 = 1.0;
/// Of MPI's own functions: they say how a bug was reached, not which it is.
pub(super) const ENTRY: f32 = 0.35;
/// From this prior up, a function can be where a bug is.
pub(super) const TELLING: f32 = 0.5;
/// A function that recurs this often has overflowed the stack.
const RUNAWAY: usize = 8;
const MOST_CALLS: usize = 40;
const PAGE_BYTES: u64 = 4096;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Call {
    /// As it is shown. Empty where the log gives none.
    #[serde(rename = "n", skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// As it is compared.
    #[serde(rename = "k", skip_serializing_if = "String::is_empty")]
    pub key: String,
    #[serde(rename = "m", skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    /// From the module's base where the log gives no name, else from the function's start.
    #[serde(rename = "o", skip_serializing_if = "Option::is_none")]
    pub offset: Option<i64>,
    #[serde(rename = "f", skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(rename = "l", skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The low bits of its address, which loading a module elsewhere leaves alone.
    #[serde(rename = "g", skip_serializing_if = "Option::is_none")]
    pub page_offset: Option<u16>,
    /// It is part of a cycle that overflowed the stack.
    #[serde(rename = "r", skip_serializing_if = "std::ops::Not::not")]
    pub is_runaway: bool,
    #[serde(rename = "a")]
    pub is_application: bool,
    #[serde(rename = "p")]
    pub prior: f32,
}

impl Call {
    /// `None` for a frame that says nothing about which bug it is.
    pub(super) fn of_frame(entry: &StackFrame) -> Option<Self> {
        let (frame, address) = (&entry.frame, entry.address());
        let module = frame.module.as_deref().map(module_stem);
        let is_system = module
            .as_ref()
            .is_some_and(|module| VOCABULARY.system_libraries.has(module));
        if is_system || matches!(frame.kind, FrameKind::Machinery | FrameKind::Startup) {
            return None;
        }
        let call = match &frame.function {
            Some(function) => Self::named(function)?,
            None if module.is_some() => Self::default(),
            None => return None,
        };
        let offset = match frame.offset {
            Some(Offset::Symbol(offset)) if call.is_named() => Some(offset),
            Some(Offset::Module(offset)) if !call.is_named() => Some(offset.cast_signed()),
            _ => None,
        };
        Some(Self {
            module,
            offset,
            file: frame.file.as_deref().map(file_key),
            line: frame.file_line.filter(|&line| line > 0),
            page_offset: address.map(|address| (address % PAGE_BYTES) as u16),
            is_application: frame.kind == FrameKind::Application,
            ..call
        })
    }

    pub(super) fn named(function: &str) -> Option<Self> {
        let name = crate::issues::plain::one_line(&bare_name(function), 200);
        let key = function_key(&name);
        if key.is_empty() || VOCABULARY.plumbing.has(&key) {
            return None;
        }
        let prior = if key == "main" {
            // Every program has one. It only shows that a stack is whole, and of which build.
            0.0
        } else if key.starts_with("mpi_") {
            ENTRY
        } else if VOCABULARY.thoroughfares.has(&key) || VOCABULARY.common.has(&key) {
            0.15
        } else if name.chars().skip(1).all(|c| c.is_ascii_lowercase()) {
            // Many programs have their `solve`.
            0.7
        } else {
            FULL
        };
        Some(Self {
            name,
            key,
            prior,
            ..Self::default()
        })
    }

    pub(super) fn is_named(&self) -> bool {
        !self.key.is_empty()
    }

    pub(super) fn without_name(self) -> Self {
        Self {
            module: self.module,
            page_offset: self.page_offset,
            is_application: self.is_application,
            ..Self::default()
        }
    }

    pub(super) fn is_main(&self) -> bool {
        self.key == "main"
    }

    /// The name without its class or module.
    pub(super) fn leaf(&self) -> &str {
        self.key.rsplit("::").next().unwrap_or_default()
    }

    /// The parts of the program that it belongs to, spelt like a source file without its extension.
    pub(super) fn units(&self) -> impl Iterator<Item = &str> {
        let class = self
            .key
            .rsplit("::")
            .nth(1)
            .map(|class| class.trim_end_matches("_t"));
        let plugin = self
            .module
            .as_deref()
            .and_then(|module| module.strip_prefix("mca_"));
        [self.file.as_deref().map(file_stem), class, plugin]
            .into_iter()
            .flatten()
    }

    /// What it is indexed under, if anything.
    pub(super) fn term(&self) -> Option<String> {
        match (&self.module, self.offset) {
            _ if self.is_named() => Some(self.key.clone()),
            (Some(module), Some(offset)) => Some(format!("{module}+{offset:#x}")),
            _ => None,
        }
    }

    /// Whether both are surely the same function.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        if !self.is_named() || !other.is_named() {
            let place = (&self.module, self.offset);
            return self.key == other.key
                && self.offset.is_some()
                && place == (&other.module, other.offset);
        }
        // Some printers leave out the namespace or the Fortran module.
        let ends_with = |long: &str, short: &str| {
            long.strip_suffix(short)
                .is_some_and(|rest| rest.ends_with("::"))
        };
        let is_other_script = self.is_script() && other.is_script() && self.file != other.file;
        !is_other_script
            && (self.key == other.key
                || ends_with(&self.key, &other.key)
                || ends_with(&other.key, &self.key))
    }

    pub(super) fn is_script(&self) -> bool {
        self.file.as_ref().is_some_and(|file| file.ends_with(".py"))
    }

    pub(super) fn label(&self) -> String {
        match self.term() {
            _ if self.is_named() => self.name.clone(),
            Some(place) => place,
            None => format!(
                "an unnamed function of {}",
                self.module.as_deref().unwrap_or("?")
            ),
        }
    }
}

/// Keeps one turn of any recursion, and the innermost calls of a long stack.
pub(super) fn condense(calls: Vec<Call>) -> Vec<Call> {
    let repeats = |call: &Call| calls.iter().filter(|other| call.is_same(other)).count();
    // A stack overflows at any point of its cycle, or in whatever the cycle calls.
    let cycle = calls
        .iter()
        .take(4)
        .position(|call| repeats(call) >= RUNAWAY);
    let mut kept: Vec<Call> = Vec::new();
    for call in &calls[cycle.unwrap_or(0)..] {
        if kept.len() < MOST_CALLS
            && !kept
                .iter()
                .any(|known| known.is_same(call) || known == call)
        {
            kept.push(call.clone());
        }
    }
    if cycle.is_some() {
        let members = kept
            .iter()
            .take_while(|call| repeats(call) >= RUNAWAY - 1)
            .count();
        kept[..members].sort_by(|a, b| a.key.cmp(&b.key));
        for call in kept[..members].iter_mut().filter(|call| call.is_named()) {
            (call.offset, call.page_offset, call.line) = (None, None, None);
            call.is_runaway = true;
        }
    }
    kept
}

/// One spelling for the names that compilers, libraries and releases give to one function.
pub(super) fn function_key(name: &str) -> String {
    let name = name.strip_prefix("__GI_").unwrap_or(name);
    let mut key = name
        .split('@')
        .next()
        .unwrap_or(name)
        .replace("_MOD_", "::")
        .to_ascii_lowercase();
    if name.ends_with('_') {
        key = key.replacen("_mp_", "::", 1);
    }
    if key.contains(' ') {
        key = key.replace("(anonymous namespace)::", "").replace(' ', "_");
    }
    // Open MPI renames the libraries that it embeds.
    for (start, end) in [
        ("opal_mca_pmix", "x_"),
        ("opal_libevent", "_"),
        ("opal_hwloc", "_hwloc"),
        ("mca_io_romio", "_dist_"),
    ] {
        let inner = key
            .strip_prefix(start)
            .filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        if let Some((_, own)) = inner.and_then(|rest| rest.split_once(end)) {
            key = if end == "_hwloc" {
                format!("hwloc{own}")
            } else {
                own.to_owned()
            };
        }
    }
    if key.starts_with("pmpi_") {
        key.remove(0);
    }
    let parts = key.split("::").map(|part| {
        part.split('_')
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join("_")
    });
    parts.collect::<Vec<_>>().join("::")
}

/// More than all the names and words that a signature of this output is indexed under, without reading it.
pub(in crate::issues) fn raw_terms(output: &str) -> impl Iterator<Item = String> + '_ {
    let chunks = output.split(|c: char| !c.is_alphanumeric() && !"_.".contains(c));
    chunks
        .filter(|chunk| chunk.starts_with(|c: char| !c.is_ascii_digit()))
        .flat_map(|chunk| {
            let words = chunk.split('.').map(function_key);
            words.chain(chunk.contains('.').then(|| file_key(chunk)))
        })
}

pub(super) fn file_key(path: &str) -> String {
    crate::issues::plain::one_line(path.rsplit(['/', '\\']).next().unwrap_or(path), 100)
        .to_ascii_lowercase()
}

pub(super) fn file_stem(file: &str) -> &str {
    file.split('.').next().unwrap_or(file)
}

/// `libc` for `/lib64/libc-2.17.so` and `libc.so.6` alike.
fn module_stem(path: &str) -> String {
    let file = file_key(path);
    let stem = file.split('.').next().unwrap_or_default();
    let version = stem
        .match_indices('-')
        .find(|(at, _)| stem[at + 1..].starts_with(|c: char| c.is_ascii_digit()));
    version.map_or(stem, |(at, _)| &stem[..at]).to_owned()
}

/// How much a frame counts for at this depth.
pub(super) fn decay(depth: usize) -> f32 {
    (1.0 + depth as f32).sqrt().recip()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_function_have_one_key() {
        for (one, other) in [
            ("PMPI_Allreduce", "mpi_allreduce_"),
            ("H5FD_sec2_lock", "H5FD__sec2_lock"),
            ("__halo_MOD_exchange", "halo_mp_exchange_"),
            ("OPAL_MCA_PMIX4X_PMIx_Init", "PMIx_Init"),
            ("opal_libevent2022_event_base_loop", "event_base_loop"),
            ("opal_hwloc201_hwloc_topology_load", "hwloc_topology_load"),
        ] {
            assert_eq!(function_key(one), function_key(other));
        }
    }

    #[test]
    fn an_overflow_looks_the_same_wherever_its_cycle_was_cut() {
        let stack = |top: &[&str], cycle: [&str; 2]| {
            let names = top
                .iter()
                .copied()
                .chain(cycle.into_iter().cycle().take(41));
            condense(names.filter_map(Call::named).collect())
        };
        assert_eq!(
            stack(&["leaf_area"], ["refine_cell", "split_edge"]),
            stack(&[], ["split_edge", "refine_cell"])
        );
    }
}
