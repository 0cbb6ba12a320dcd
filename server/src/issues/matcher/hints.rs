//! Weak evidence between failures that have no message or named frame in common.

use super::Signature;
use super::call::{Call, FULL, TELLING, decay, file_stem};
use super::rarity::Rarity;
use super::wording::Wording;

const MOST_DEPTH: usize = 6;
/// How far a statement may have moved between releases, and still count as the same place.
const NEARBY_LINES: u32 = 40;

/// The functions and files at the top of one's stack that the other's message names, and their weight.
pub(super) fn mentions(
    ours: &Signature,
    theirs: &Signature,
    rarity: &Rarity<'_>,
) -> (Vec<String>, f32) {
    let mut named = Vec::new();
    let mut weight = 0.0;
    for (stack, said) in [(ours, theirs), (theirs, ours)] {
        let calls = stack
            .calls
            .iter()
            .filter(|call| call.prior >= TELLING || !call.is_named());
        for (depth, call) in calls.take(MOST_DEPTH).enumerate() {
            if let Some((name, worth)) =
                mention(call, said, rarity).filter(|(name, _)| !named.contains(name))
            {
                named.push(name);
                weight += worth * decay(depth);
            }
        }
    }
    (named, weight)
}

fn mention(call: &Call, said: &Signature, rarity: &Rarity<'_>) -> Option<(String, f32)> {
    let mut words = said.messages.iter().flat_map(Wording::own_words);
    if words.any(|word| word.prior >= FULL && word.key == call.leaf()) {
        return Some((call.name.clone(), rarity.of(call.leaf())));
    }
    let places = said
        .places
        .iter()
        .filter(|(file, _)| call.units().any(|unit| unit == file_stem(file)));
    let distance = |file: &String, line: u32| {
        let own = call.line.filter(|_| call.file.as_ref() == Some(file));
        own.map_or(0, |own| own.abs_diff(line))
    };
    let (file, line) = places.min_by_key(|(file, line)| distance(file, *line))?;
    // Where the message names its function, the stack would show it.
    let is_close = distance(file, *line) <= NEARBY_LINES
        && said
            .calls
            .first()
            .is_none_or(|top| top.file.as_ref() != Some(file));
    Some((
        file.clone(),
        rarity.of(file_stem(file)) * if is_close { 1.0 } else { 0.4 },
    ))
}

/// Whether the stacks seem to be of one build, printed once with names and once without.
///
/// One equal page offset is chance for one pair in a few thousand, so a second, or the library, must agree too.
pub(super) fn is_same_instruction(ours: &[Call], theirs: &[Call]) -> bool {
    let agree = |(our, their): (&Call, &Call)| {
        our.page_offset.is_some() && our.page_offset == their.page_offset
    };
    let Some((our, their)) = ours.first().zip(theirs.first()).filter(|&tops| agree(tops)) else {
        return false;
    };
    let is_in = |calls: &[Call], other: &Call| {
        let library = other
            .module
            .as_deref()
            .map(|module| module.trim_start_matches("lib"))
            .filter(|name| name.len() > 2);
        let is_own = |call: &Call| {
            call.module == other.module
                || library.is_some_and(|library| call.key.starts_with(library))
        };
        library.is_some() && calls.iter().take(3).any(is_own)
    };
    let next = |calls| <[Call]>::iter(calls).skip(1).take(2);
    let callers_agree = next(ours).any(|our| next(theirs).any(|their| agree((our, their))));
    let is_comparable =
        our.term().is_some() && their.term().is_some() && our.is_named() == their.is_named();
    !is_comparable && (callers_agree || is_in(ours, their) || is_in(theirs, our))
}

/// The statement or instruction at which both stacks fail, whatever their function is called.
pub(super) fn same_place(ours: &[Call], theirs: &[Call]) -> Option<String> {
    let (our, their) = ours
        .first()
        .zip(theirs.first())
        .filter(|(our, their)| our.is_same(their))?;
    let line = |call: &Call| Some(format!("{}:{}", call.file.as_ref()?, call.line?));
    let offset = |call: &Call| {
        let offset = call
            .offset
            .filter(|_| call.is_application && call.is_named())?;
        Some(format!(
            "{}+{offset:#x} in {}",
            call.name,
            call.module.as_ref()?
        ))
    };
    let by_line =
        line(our).filter(|_| our.is_application && !our.is_script() && line(our) == line(their));
    by_line.or(offset(our).filter(|_| offset(our) == offset(their)))
}
