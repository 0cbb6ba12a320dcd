//! Gathers a binary's debug information from wherever the build put it.
//!
//! A separate file is used only if its build id or checksum proves that it belongs.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::debuginfod::hex;
use super::dwarf::{Call, Dwarf, supplement_link};
use super::elf::{Elf, Fits};
use super::{Binaries, Binary, DebugInformation};
use crate::source::disk::Stamp;
use crate::source::{Besides, FolderSetting, Note, paths};
use crate::threads::locked;

const SYSTEM_DEBUG_DIR: &str = "/usr/lib/debug";

impl Binaries {
    /// Loaded at the first call, and again when one of its files changes or may have appeared.
    pub(in crate::source) fn debug_information(&self, binary: &Binary) -> Arc<DebugInformation> {
        let mut slot = locked(&binary.debug);
        let is_current = |debug: &Arc<DebugInformation>| {
            let disk = &self.machine.disk;
            debug.revision == self.machine.revision()
                || (locked(&debug.notes).is_empty()
                    && debug.files.iter().all(|f| disk.is_current(f)))
        };
        let kept = slot.take().filter(is_current);
        Arc::clone(slot.insert(kept.unwrap_or_else(|| Arc::new(self.load(binary)))))
    }

    /// The name of the function around an address, from the separate debug file if need be.
    pub(in crate::source) fn symbol_at(&self, binary: &Binary, address: u64) -> Option<String> {
        let debug = self.debug_information(binary);
        let mut files = [Some(binary), debug.separate.as_deref()]
            .into_iter()
            .flatten();
        files.find_map(|file| Some(self.symbols(file).ok()?.at(address).next()?.name()))
    }

    /// The calls at an address, innermost first, and what is missing to know them all.
    pub(in crate::source) fn calls(&self, binary: &Binary, address: u64) -> (Vec<Call>, Vec<Note>) {
        let debug = self.debug_information(binary);
        let disk = &self.machine.disk;
        let mut find_split = |path: &str, fits: Fits<'_>| {
            if self.find_file(binary, path, fits).is_none() {
                locked(&debug.notes).push(Note::advising(format!(
                    "The split debug file {path} is missing or from another build, so inlined calls may be left out. Name its folder"
                ), FolderSetting::DebugDirs, Besides::Nothing));
            }
        };
        let calls = (debug.dwarf.as_ref()).map(|d| locked(d).calls(disk, address, &mut find_split));
        let (name, mut notes) = (binary.name(), locked(&debug.notes).clone());
        match &calls {
            Some(Ok(calls)) if calls.is_empty() => notes.push(format!(
                "The debug information of {name} does not cover this address. Compile all of it with -g."
            ).into()),
            Some(Err(_)) => notes.push(format!("The debug information of {name} is damaged.").into()),
            _ => {}
        }
        (calls.and_then(Result::ok).unwrap_or_default(), notes)
    }

    /// A source file of this build from a debuginfod server, if the user named one.
    pub(in crate::source) fn fetch_source(&self, binary: &Binary, file: &str) -> Option<PathBuf> {
        let debug = self.debug_information(binary);
        let cache = self.machine.options.cache_dir.as_ref()?;
        // A server that did not supply the debug file has no business learning its paths.
        debug
            .separate
            .as_ref()
            .filter(|file| file.path.starts_with(cache))?;
        (self.debuginfod).source(&self.machine, binary.elf.build_id.as_ref()?, file)
    }

    fn load(&self, binary: &Binary) -> DebugInformation {
        let (name, disk) = (binary.name(), &self.machine.disk);
        let revision = self.machine.revision();
        let _task = (self.machine).start(format!("Reading debug information of {name}"));
        let mut notes = Vec::new();
        let separate = match binary.elf.has_debug_information() {
            true => None,
            false => self.separate_file(binary, &mut notes),
        };
        let main = separate.as_deref().unwrap_or(binary);
        let (mut dwarf, mut others) = (None, [None, None]);
        if main.elf.has_debug_information() {
            others = [self.shared_file(main, &mut notes), self.package(binary)];
            let [shared, package] = others.each_ref().map(|file| file.as_ref().map(|f| &f.elf));
            match Dwarf::load(disk, &main.elf, shared, package) {
                Ok(loaded) => dwarf = Some(Mutex::new(loaded)),
                Err(trouble) => notes.push(format!("{} {trouble}.", main.path.display()).into()),
            }
        } else {
            notes.insert(0, no_debug_information(binary));
        }
        let files = others.iter().chain([&separate]).flatten();
        DebugInformation {
            dwarf,
            files: files.map(|file| file.elf.stamp.clone()).collect(),
            separate,
            notes: Mutex::new(notes),
            revision,
        }
    }

    fn separate_file(&self, binary: &Binary, notes: &mut Vec<Note>) -> Option<Arc<Binary>> {
        let elf = &binary.elf;
        let mut stranger = None;
        let mut belongs = |other: &Elf| {
            let belongs = match (&elf.build_id, &other.build_id, &elf.debug_link) {
                _ if !other.has_debug_information() => return false,
                (Some(ours), Some(theirs), _) => ours == theirs,
                (_, _, Some((_, checksum))) => self.checksum(&other.stamp) == Some(*checksum),
                _ => false,
            };
            stranger = stranger
                .take()
                .or((!belongs).then(|| other.stamp.path.clone()));
            belongs
        };
        // The last is the build's own copy, of which the installed one was stripped.
        let names = [
            elf.debug_link.as_ref().map(|(name, _)| name.clone()),
            Some(format!("{}.debug", binary.name())),
            Some(binary.name()),
        ];
        let id = elf.build_id.as_deref();
        let found = (id.and_then(|id| self.in_build_id_trees(id, &mut belongs)))
            .or_else(|| {
                let mut names = names.iter().flatten();
                names.find_map(|name| self.find_file(binary, name, &mut belongs))
            })
            .or_else(|| self.download(id?, &mut belongs, notes));
        if let (None, Some(path)) = (&found, stranger) {
            notes.push(format!("{} is from another build.", path.display()).into());
        }
        found
    }

    fn shared_file(&self, main: &Binary, notes: &mut Vec<Note>) -> Option<Arc<Binary>> {
        let disk = &self.machine.disk;
        let (path, id) = (main.elf.shared_link.clone()).or(supplement_link(disk, &main.elf))?;
        let mut belongs = |other: &Elf| {
            other.build_id.as_ref() == Some(&id)
                || supplement_link(disk, other).is_some_and(|(to, sum)| to.is_empty() && sum == id)
        };
        let found = (self.in_build_id_trees(&id, &mut belongs))
            .or_else(|| self.find_file(main, &path, &mut belongs))
            .or_else(|| self.download(&id, &mut belongs, notes));
        if found.is_none() {
            notes.push(Note::advising(format!(
                "{path}, to which dwz moved part of the debug information, is missing. Name its folder"
            ), FolderSetting::DebugDirs, Besides::Nothing));
        }
        found
    }

    /// Each unit in a package is checked by its own id when it is needed.
    fn package(&self, binary: &Binary) -> Option<Arc<Binary>> {
        let name = format!("{}.dwp", binary.name());
        let places = self.near(binary, &name);
        self.first_fitting(places, &mut Elf::is_package)
    }

    fn download(&self, id: &[u8], belongs: Fits<'_>, notes: &mut Vec<Note>) -> Option<Arc<Binary>> {
        let path = self.debuginfod.debug_file(&self.machine, id, notes)?;
        let found = self.first_fitting([path.clone()], belongs);
        // A proxy's error page must not stay in the cache for good.
        if found.is_none() && std::fs::remove_file(&path).is_ok() {
            self.machine.disk.forget(&path);
            notes.push("What debuginfod sent is not the debug file of this build.".into());
        }
        found
    }

    fn debug_dirs(&self) -> impl Iterator<Item = &Path> {
        let options = &self.machine.options;
        let named = options.debug_dirs.iter().chain(&options.binary_dirs);
        (named.map(PathBuf::as_path)).chain([Path::new(SYSTEM_DEBUG_DIR)])
    }

    fn in_build_id_trees(&self, id: &[u8], fits: Fits<'_>) -> Option<Arc<Binary>> {
        let (first, rest) = id.split_at_checked(1)?;
        let inside = format!(".build-id/{}/{}.debug", hex(first), hex(rest));
        let roots = self
            .machine
            .options
            .source_roots
            .iter()
            .map(PathBuf::as_path);
        let mut places: Vec<_> = self
            .debug_dirs()
            .chain(roots)
            .map(|d| d.join(&inside))
            .collect();
        let maps = &self.machine.options.prefix_maps;
        places.extend(paths::mapped(maps, &format!("{SYSTEM_DEBUG_DIR}/{inside}")));
        self.first_fitting(places, fits)
    }

    /// The places where tools put a file that a binary names.
    fn near(&self, binary: &Binary, named: &str) -> Vec<PathBuf> {
        let name = paths::base_name(named);
        let mut places = paths::mapped(&self.machine.options.prefix_maps, named);
        let folders = [&binary.elf.stamp.path, &binary.path].map(|path| path.parent());
        for folder in folders.into_iter().flatten() {
            places.extend([named, name].map(|file| folder.join(file)));
            places.push(folder.join(".debug").join(name));
            let mirrored = folder.strip_prefix("/").unwrap_or(folder);
            places.extend(self.debug_dirs().map(|dir| dir.join(mirrored).join(name)));
        }
        places.extend(self.debug_dirs().map(|dir| dir.join(name)));
        places
    }

    fn find_file(&self, binary: &Binary, named: &str, fits: Fits<'_>) -> Option<Arc<Binary>> {
        self.first_fitting(self.near(binary, named), fits)
            .or_else(|| {
                let machine = &self.machine;
                let trees = [
                    machine.debug_dirs(),
                    machine.binary_dirs(),
                    machine.workspace(),
                ];
                let name = paths::base_name(named);
                self.first_fitting(trees.iter().flat_map(|tree| tree.named(name)), fits)
            })
    }

    fn first_fitting(
        &self,
        places: impl IntoIterator<Item = PathBuf>,
        fits: Fits<'_>,
    ) -> Option<Arc<Binary>> {
        let mut files = places.into_iter().filter_map(|path| self.open(&path).ok());
        files.find(|file| fits(&file.elf))
    }

    fn checksum(&self, stamp: &Stamp) -> Option<u32> {
        let checksum = self.machine.disk.with_file(stamp, |mut file| {
            let (mut hasher, mut buffer) = (crc32fast::Hasher::new(), vec![0; 1 << 20]);
            loop {
                match file.read(&mut buffer)? {
                    0 => return Ok(hasher.finalize()),
                    size => hasher.update(&buffer[..size]),
                }
            }
        });
        checksum.ok()
    }
}

fn no_debug_information(binary: &Binary) -> Note {
    let name = binary.name();
    match &binary.elf.debug_link {
        Some((link, _)) => Note::advising(
            format!(
                "The debug information of {name} is in {link}, which was not found. Install its debug package, or name the file's folder"
            ),
            FolderSetting::DebugDirs,
            Besides::Nothing,
        ),
        None => Note::advising(
            format!(
                "{name} has no debug information. Build it with -g and do not strip it, or name the folder of its debug file"
            ),
            FolderSetting::DebugDirs,
            Besides::Nothing,
        ),
    }
}
