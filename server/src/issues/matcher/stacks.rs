//! Aligns two stacks.

use super::call::{Call, ENTRY, TELLING, decay};
use super::rarity::Rarity;

/// The weight of an unnamed frame that both stacks have at the same offset: they are of one build.
const SAME_OFFSET: f32 = 0.8;
/// A recursion that overflows both stacks is the bug itself, and weighs so many times more.
const RUNAWAY: f32 = 1.6;
/// What it costs that only one stack has an unnamed frame.
const UNNAMED: f32 = 0.05;
/// Inlining and tail calls take frames away, so a missing one costs only this share of its weight.
const MISSING: f32 = 0.5;

/// How the innermost frames compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Top {
    Same,
    /// One stack or both do not name the function that failed: it is inlined or has no symbol.
    Hidden,
    Different,
}

pub(super) struct Alignment<'a> {
    pub top: Top,
    /// The calls that both have, innermost first.
    pub pairs: Vec<(&'a Call, &'a Call)>,
    /// The telling calls of each stack above the first telling pair.
    pub above: (Vec<&'a Call>, Vec<&'a Call>),
    /// The first two callers that stand in each other's place, below the first telling pair.
    pub fork: Option<(&'a Call, &'a Call)>,
    /// Both stacks reach `main`, through the very same calls.
    pub is_whole: bool,
    /// The weight of the pairs above the fork.
    pub above_fork: f32,
    /// The weight of the telling pairs.
    pub shared: f32,
    /// The weight of all pairs, the inner counting for more.
    pub score: f32,
    /// From 0 to 1. What lies beyond the end of the shorter stack does not count.
    pub similarity: f32,
}

/// `None` where the two cannot be compared, because one names nothing or only one is a script's.
pub(super) fn align<'a>(
    ours: &'a [Call],
    theirs: &'a [Call],
    rarity: &Rarity<'_>,
) -> Option<Alignment<'a>> {
    let is_script = |calls: &[Call]| calls.first().map(Call::is_script);
    if is_script(ours)? != is_script(theirs)? {
        return None;
    }
    let weigh = |call: &Call| {
        if call.is_named() {
            call.prior * rarity.of(&call.key)
        } else {
            UNNAMED
        }
    };
    let pair_weight = |a: &Call, b: &Call| {
        if a.is_runaway && b.is_runaway {
            RUNAWAY * weigh(a).min(weigh(b))
        } else if a.is_named() {
            weigh(a).min(weigh(b))
        } else {
            SAME_OFFSET
        }
    };
    let is_telling = |call: &Call| call.prior >= TELLING;
    let (our_decay, their_decay) = (decays(ours), decays(theirs));
    let gain = |i: usize, j: usize| {
        let (a, b) = (&ours[i], &theirs[j]);
        a.is_same(b)
            .then(|| pair_weight(a, b) * (our_decay[i] + their_decay[j]) / 2.0)
    };
    let path = best_path(ours.len(), theirs.len(), gain);

    let anchor = path
        .iter()
        .position(|&(i, _)| is_telling(&ours[i]) || !ours[i].is_named());
    let (i, j) = anchor.map_or((ours.len(), theirs.len()), |anchor| path[anchor]);
    let telling = |calls: &'a [Call]| {
        calls
            .iter()
            .filter(|call| is_telling(call))
            .collect::<Vec<_>>()
    };
    let above = (telling(&ours[..i]), telling(&theirs[..j]));
    let starts_unnamed = |calls: &[Call]| {
        calls
            .iter()
            .find(|call| is_telling(call) || !call.is_named())
            .is_some_and(|call| !call.is_named())
    };
    let is_veiled = starts_unnamed(&ours[..i]) || starts_unnamed(&theirs[..j]);
    let top = match (above.0.is_empty(), above.1.is_empty()) {
        (false, false) if anchor.is_some() || !is_veiled => Top::Different,
        (true, true) if anchor.is_some() && !is_veiled => Top::Same,
        _ => Top::Hidden,
    };

    let mut alignment = Alignment {
        top,
        pairs: Vec::new(),
        above,
        fork: None,
        is_whole: [ours, theirs]
            .iter()
            .all(|it| it.len() == path.len() && it.last().is_some_and(Call::is_main)),
        above_fork: 0.0,
        shared: 0.0,
        score: 0.0,
        similarity: 0.0,
    };
    let mut cost = 0.0;
    let mut from = (0, 0);
    for (step, &(i, j)) in path.iter().chain([&(ours.len(), theirs.len())]).enumerate() {
        let gap_cost = |calls: &[Call], decays: &[f32], start: usize, end: usize| {
            (start..end)
                .map(|at| weigh(&calls[at]) * decays[at])
                .sum::<f32>()
        };
        let costs = (
            gap_cost(ours, &our_decay, from.0, i),
            gap_cost(theirs, &their_decay, from.1, j),
        );
        let is_tail = step == path.len();
        cost += costs.0.min(costs.1)
            + if is_tail {
                0.0
            } else {
                MISSING * (costs.0 - costs.1).abs()
            };
        if anchor.is_some_and(|anchor| step > anchor) && alignment.fork.is_none() {
            let first = |calls: &'a [Call]| calls.iter().find(|call| is_telling(call));
            alignment.fork = first(&ours[from.0..i]).zip(first(&theirs[from.1..j]));
        }
        if let Some((a, b)) = ours.get(i).zip(theirs.get(j)) {
            let weight = pair_weight(a, b);
            alignment.pairs.push((a, b));
            alignment.score += gain(i, j).unwrap_or(0.0);
            alignment.shared += if is_telling(a) || !a.is_named() {
                weight
            } else {
                0.0
            };
            alignment.above_fork +=
                if alignment.fork.is_none() && (a.prior >= ENTRY || !a.is_named()) {
                    weight
                } else {
                    0.0
                };
        }
        from = (i + 1, j + 1);
    }
    alignment.similarity = alignment.score / (alignment.score + cost).max(f32::EPSILON);
    Some(alignment)
}

/// Aligns what lies outside MPI, where the stacks end in the same MPI call.
///
/// What lies inside differs between implementations, and is the same for every misuse of that call.
pub(super) fn align_callers<'a>(
    ours: &'a [Call],
    theirs: &'a [Call],
    rarity: &Rarity<'_>,
) -> Option<Alignment<'a>> {
    let entry = |calls: &[Call]| calls.iter().rposition(|call| call.key.starts_with("mpi_"));
    let start = |calls: &[Call]| {
        let application = || {
            calls
                .iter()
                .position(|call| call.is_application)
                .filter(|&at| at > 0)
        };
        entry(calls).map(|at| at + 1).or_else(application)
    };
    match (entry(ours), entry(theirs)) {
        (None, None) => None,
        (Some(i), Some(j)) if !ours[i].is_same(&theirs[j]) => None,
        _ => align(&ours[start(ours)?..], &theirs[start(theirs)?..], rarity)
            .filter(|callers| callers.shared > 0.0),
    }
}

/// Depth counts named frames, and starts again where a library was called by the application.
fn decays(calls: &[Call]) -> Vec<f32> {
    let entry = calls
        .iter()
        .position(|call| call.is_application && call.is_named());
    let mut depth = 0;
    let at = |(index, call): (usize, &Call)| {
        if Some(index) == entry {
            depth = depth.min(1);
        }
        let decay = decay(depth);
        depth += usize::from(call.is_named());
        decay
    };
    calls.iter().enumerate().map(at).collect()
}

/// The common subsequence that gains most, as pairs of indices.
fn best_path(
    rows: usize,
    columns: usize,
    gain: impl Fn(usize, usize) -> Option<f32>,
) -> Vec<(usize, usize)> {
    let mut best = vec![vec![0.0f32; columns + 1]; rows + 1];
    for i in (0..rows).rev() {
        for j in (0..columns).rev() {
            let paired = gain(i, j).map_or(0.0, |gain| gain + best[i + 1][j + 1]);
            best[i][j] = paired.max(best[i + 1][j]).max(best[i][j + 1]);
        }
    }
    let (mut i, mut j) = (0, 0);
    let mut path = Vec::new();
    while i < rows && j < columns {
        if gain(i, j).is_some_and(|gain| gain + best[i + 1][j + 1] >= best[i][j]) {
            path.push((i, j));
            (i, j) = (i + 1, j + 1);
        } else if best[i + 1][j] >= best[i][j + 1] {
            i += 1;
        } else {
            j += 1;
        }
    }
    path
}
