//! Chooses the binaries that fit one module's frames, or says why there is none.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::fit::{Clue, Fit, Misfit, fit};
use super::search::Place;
use crate::source::binary::{Binaries, Binary};
use crate::source::disk::Trouble;
use crate::source::{Besides, FolderSetting, Note, paths};

/// By how many bits a guess must beat chance, where the file's name speaks for it and where not.
const MARGIN_WITH_NAME: u32 = 4;
const MARGIN_WITHOUT_NAME: u32 = 10;
/// Trying every load base reads all of a program's code.
const MOST_CODE_SEARCHED: u64 = 256 << 20;
const MOST_EQUAL_BINARIES: usize = 4;

pub(super) struct Choice {
    pub binary: Arc<Binary>,
    pub fit: Fit,
    pub place: Place,
}

/// Several are equally good.
pub(super) fn for_module(
    binaries: &Binaries,
    module: &str,
    clues: &[Clue<'_>],
    log_folder: &Path,
) -> Result<Vec<Choice>, Note> {
    let mut first_misfit = None;
    for place in Place::IN_ORDER {
        for equals in place.module(&binaries.machine, module, log_folder) {
            let mut choices = Vec::new();
            for path in equals {
                // A new log can follow a rebuild at once.
                binaries.machine.disk.look_again(&path);
                match try_binary(binaries, &path, place, clues, MARGIN_WITH_NAME) {
                    Ok(choice) => choices.push(choice),
                    Err(Misfit::Unusable(Trouble::Missing)) => {}
                    Err(misfit) => first_misfit = first_misfit.or(Some((path, misfit))),
                }
            }
            if !choices.is_empty() {
                return Ok(distinct(choices));
            }
        }
    }
    Err(explain(module, first_misfit))
}

/// For frames that name no module: the programs that the addresses fit beyond chance.
pub(super) fn for_addresses(
    binaries: &Binaries,
    clues: &[Clue<'_>],
    log_folder: &Path,
) -> Vec<Choice> {
    let mut searched = 0_u64;
    for place in Place::IN_ORDER {
        let mut programs = place.programs(&binaries.machine, log_folder);
        programs.retain(|path| {
            binaries
                .open(path)
                .is_ok_and(|found| found.elf.has_section(".text"))
        });
        let margin = MARGIN_WITHOUT_NAME + programs.len().checked_ilog2().unwrap_or(0);
        let choices: Vec<_> = (programs.iter())
            .take_while(|path| {
                let is_within_limit = searched < MOST_CODE_SEARCHED;
                searched += code_to_search(binaries, path).min(MOST_CODE_SEARCHED);
                is_within_limit
            })
            .filter_map(|path| try_binary(binaries, path, place, clues, margin).ok())
            .filter(|choice| choice.fit.evidence >= margin)
            .collect();
        if !choices.is_empty() {
            return distinct(choices);
        }
    }
    Vec::new()
}

fn code_to_search(binaries: &Binaries, path: &Path) -> u64 {
    let binary = binaries
        .open(path)
        .ok()
        .filter(|binary| binary.elf.is_relocatable);
    let segments = binary.iter().flat_map(|binary| binary.elf.code_segments());
    let sizes = segments.map(|segment| segment.addresses.end - segment.addresses.start);
    sizes.fold(0, u64::saturating_add)
}

fn try_binary(
    binaries: &Binaries,
    path: &Path,
    place: Place,
    clues: &[Clue<'_>],
    margin: u32,
) -> Result<Choice, Misfit> {
    let binary = binaries.open(path)?;
    // A debug file can have its binary's name, but has no code to check.
    if binary.elf.has_debug_information() && !binary.elf.has_section(".text") {
        return Err(Trouble::Missing.into());
    }
    let fit = fit(binaries, &binary, clues, margin)?;
    Ok(Choice { binary, fit, place })
}

/// One of each build, with its debug information if one of the copies has that.
fn distinct(mut choices: Vec<Choice>) -> Vec<Choice> {
    choices.sort_by_key(|choice| !choice.binary.elf.has_debug_information());
    let mut distinct: Vec<Choice> = Vec::new();
    for choice in choices {
        let elf = &choice.binary.elf;
        let is_copy = distinct.iter().map(|kept| &kept.binary.elf).any(|kept| {
            kept.stamp == elf.stamp || (kept.build_id.is_some() && kept.build_id == elf.build_id)
        });
        if !is_copy {
            distinct.push(choice);
        }
    }
    distinct.truncate(MOST_EQUAL_BINARIES);
    distinct
}

fn explain(module: &str, misfit: Option<(PathBuf, Misfit)>) -> Note {
    let name = paths::base_name(module);
    let Some((path, misfit)) = misfit else {
        return Note::advising(
            format!("{name} was not found. Name its folder"),
            FolderSetting::BinaryDirs,
            Besides::SettingOrPrefixMap,
        );
    };
    let path = paths::tidy(&path);
    let path = path.display();
    match misfit {
        Misfit::Differs => Note::advising(format!(
            "{path} differs from the {name} that crashed: it was rebuilt, or belongs to another system. Name the folder of the original"
        ), FolderSetting::BinaryDirs, Besides::Nothing),
        Misfit::NoBase => format!(
            "The log does not tell where {name} was loaded, and too few of its frames are here to work that out."
        ).into(),
        Misfit::Unusable(trouble) => format!("{path} {trouble}.").into(),
    }
}
