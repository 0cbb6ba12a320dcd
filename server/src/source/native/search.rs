//! Where the binary behind a frame may be. A later place is tried only if the earlier ones fail.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::model::is_shared_library;
use crate::source::disk::OpenFile;
use crate::source::machine::Machine;
use crate::source::paths;
use crate::source::tree::Tree;

/// Logs are often in `logs/` or `out/1/rank.3/` under the job's folder.
const FOLDERS_ABOVE_LOG: usize = 4;
/// Intel Fortran cuts a module's name to this length.
const CUT_NAME_LENGTH: usize = 17;
const MOST_NAMESAKES: usize = 32;
const MOST_FILES_SNIFFED: usize = 5_000;
const MOST_PROGRAMS: usize = 200;
const PROGRAM_EXTENSIONS: &[&str] = &["bin", "e", "elf", "ex", "exe", "out", "x"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    PrefixMap,
    BinaryDirs,
    Printed,
    Workspace,
    SearchPath,
}

impl Place {
    pub(super) const IN_ORDER: [Self; 5] = [
        Self::PrefixMap,
        Self::BinaryDirs,
        Self::Printed,
        Self::Workspace,
        Self::SearchPath,
    ];

    /// Sets of equally likely paths of a module, the likeliest set first.
    pub(super) fn module(
        self,
        machine: &Machine,
        module: &str,
        log_folder: &Path,
    ) -> Vec<Vec<PathBuf>> {
        let name = paths::base_name(module);
        let in_turn = |paths: Vec<PathBuf>| paths.into_iter().map(|path| vec![path]).collect();
        match self {
            Self::PrefixMap => in_turn(paths::mapped(&machine.options.prefix_maps, module)),
            Self::BinaryDirs => namesakes(&machine.binary_dirs(), module, log_folder),
            Self::Printed if Path::new(module).is_absolute() => vec![vec![module.into()]],
            Self::Printed => {
                let roots = machine.options.source_roots.iter().map(PathBuf::as_path);
                let folders = log_folder
                    .ancestors()
                    .take(1 + FOLDERS_ABOVE_LOG)
                    .chain(roots);
                in_turn(folders.map(|folder| folder.join(module)).collect())
            }
            Self::Workspace => {
                let mut sets = namesakes(&machine.workspace(), module, log_folder);
                sets.push(vec![log_folder.join(name)]);
                sets
            }
            Self::SearchPath if name != module => Vec::new(),
            Self::SearchPath => in_turn(on_search_path(name)),
        }
    }

    /// The programs there, for frames that name no module.
    pub(super) fn programs(self, machine: &Machine, log_folder: &Path) -> Vec<PathBuf> {
        let mut files: Vec<_> = match self {
            Self::BinaryDirs => machine
                .binary_dirs()
                .matching(|name| !is_shared_library(name))
                .collect(),
            Self::Workspace => (machine.workspace().matching(may_be_program))
                .chain(files_in(machine, log_folder))
                .collect(),
            Self::PrefixMap | Self::Printed | Self::SearchPath => return Vec::new(),
        };
        // The log's folder is usually inside the workspace.
        let mut seen = HashSet::new();
        files.retain(|path| seen.insert(path.clone()));
        files.sort_by_cached_key(|path| {
            let nearness = paths::common_prefix(path, log_folder);
            (Reverse(nearness), path.components().count())
        });
        files.truncate(MOST_FILES_SNIFFED);
        let mut programs = machine.disk.each(files, |path, pulse| {
            pulse.touch(path).ok().filter(|()| path.is_file())?;
            let mut magic = [0; 4];
            OpenFile::open(path, pulse)
                .ok()?
                .read_exact(&mut magic)
                .ok()?;
            (magic == *b"\x7fELF").then(|| path.clone())
        });
        programs.truncate(MOST_PROGRAMS);
        programs
    }
}

/// The files of a module's name, by how much of its path they share.
fn namesakes(tree: &Tree, module: &str, log_folder: &Path) -> Vec<Vec<PathBuf>> {
    let name = paths::base_name(module);
    let mut found: Vec<_> = tree.named(name).collect();
    if found.is_empty() && name.len() == CUT_NAME_LENGTH {
        found.extend(tree.starting_with(name));
    }
    // A copied `libgrid.so.1.2` comes without the link `libgrid.so.1` that the log names.
    if found.is_empty()
        && is_shared_library(name)
        && let Some(end) = name.rfind(".so")
    {
        found.extend(tree.starting_with(&name[..end + ".so".len()]));
    }
    let printed = paths::parts(module);
    let shared = |path: &PathBuf| paths::common_suffix(&printed, path);
    found
        .sort_by_cached_key(|path| Reverse((shared(path), paths::common_prefix(path, log_folder))));
    found.truncate(MOST_NAMESAKES);
    let sets = found.chunk_by(|one, other| shared(one) == shared(other));
    sets.map(<[PathBuf]>::to_vec).collect()
}

/// Where the shell would find a program, or the loader a library.
fn on_search_path(name: &str) -> Vec<PathBuf> {
    // Rust's name for POWER does not tell the byte order, as Debian's does.
    let architecture = std::env::consts::ARCH.replace("powerpc64", "powerpc64le");
    let multiarch = format!("/usr/lib/{architecture}-linux-gnu");
    let (variable, defaults) = match is_shared_library(name) {
        true => (
            "LD_LIBRARY_PATH",
            &["/usr/lib64", &multiarch, "/usr/lib"][..],
        ),
        false => ("PATH", &[][..]),
    };
    let folders = std::env::var_os(variable).unwrap_or_default();
    std::env::split_paths(&folders)
        .filter(|folder| folder.is_absolute())
        .chain(defaults.iter().map(PathBuf::from))
        .map(|folder| folder.join(name))
        .collect()
}

fn may_be_program(name: &str) -> bool {
    match name.rsplit_once('.') {
        _ if name.starts_with('.') || is_shared_library(name) => false,
        Some((_, extension)) => PROGRAM_EXTENSIONS.contains(&extension),
        None => true,
    }
}

fn files_in(machine: &Machine, folder: &Path) -> Vec<PathBuf> {
    let listing = machine.disk.each(vec![folder.to_owned()], |folder, pulse| {
        pulse.touch(folder).ok()?;
        let entries = std::fs::read_dir(folder).ok()?.map_while(Result::ok);
        let entries = entries.take(MOST_FILES_SNIFFED).inspect(|_| pulse.beat());
        let programs = entries.filter(|entry| may_be_program(&entry.file_name().to_string_lossy()));
        Some(programs.map(|entry| entry.path()).collect::<Vec<_>>())
    });
    listing.concat()
}
