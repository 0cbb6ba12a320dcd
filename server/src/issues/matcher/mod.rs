//! Finds the known issues that resemble a failure: rare terms shortlist, and alignment decides.

mod call;
mod evidence;
mod hints;
mod messages;
mod pasted;
mod query;
mod rarity;
mod said;
mod signature;
mod stacks;
mod vocabulary;
mod wording;

use std::collections::BTreeMap;
use std::sync::Arc;

pub(super) use call::raw_terms;
use evidence::{Evidence, weigh};
pub(super) use pasted::signatures_of_post;
pub(super) use query::Query;
use rarity::Rarity;
use rustc_hash::FxHashMap;
pub(super) use signature::Signature;

use super::cues::Cues;
use super::entry::Entry;
use super::shelf::Shelf;
use super::{Confidence, Match, advice};

const MOST_MATCHES: usize = 3;
const SHORTLIST: usize = 40;
/// A rival that scores this share of the best cannot be told from it.
const CLOSE: f32 = 0.9;

struct Candidate {
    entry: Arc<Entry>,
    /// The index of its signature that fits best, unless its cues do.
    signature: Option<usize>,
    evidence: Evidence,
}

/// Best first. Among equals, an earlier shelf wins.
pub(super) fn best_matches(query: &Query, shelves: &[&dyn Shelf]) -> Vec<Match> {
    let rarity = Rarity::new(shelves);
    let shortlist = shortlist(query, shelves, &rarity).into_iter();
    let mut shortlist: BTreeMap<_, _> = shortlist.map(|place| (place, None)).collect();
    shortlist.extend(cued(query, shelves));
    let candidates = shortlist.into_iter().filter_map(|((shelf, id), by_cues)| {
        consider(query, shelves[shelf].entry(id)?, by_cues, &rarity)
    });
    let mut candidates: Vec<Candidate> = candidates.collect();
    candidates.sort_by(|a, b| b.evidence.compare(&a.evidence));
    let mut candidates = merge_copies(candidates);
    doubt_look_alikes(&mut candidates, &rarity);
    if candidates
        .first()
        .is_some_and(|best| best.evidence.confidence == Some(Confidence::Likely))
    {
        // Beside the bug itself, what is known to be another is noise.
        candidates.retain(|candidate| !candidate.evidence.conflicts);
    }
    candidates
        .into_iter()
        .take(MOST_MATCHES)
        .map(Candidate::into_match)
        .collect()
}

fn shortlist(query: &Query, shelves: &[&dyn Shelf], rarity: &Rarity<'_>) -> Vec<(usize, u32)> {
    let mut terms: Vec<(String, f32)> =
        query.signatures.iter().flat_map(Signature::terms).collect();
    terms.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
    terms.dedup_by(|next, kept| next.0 == kept.0);
    let mut scores: FxHashMap<(usize, u32), f32> = FxHashMap::default();
    for (term, prior) in &terms {
        let weight = prior * rarity.of(term).powi(2);
        for (index, shelf) in shelves.iter().enumerate() {
            for id in shelf.holders(term) {
                *scores.entry((index, id)).or_default() += weight;
            }
        }
    }
    let mut ranked: Vec<_> = scores.into_iter().collect();
    ranked.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    let best = ranked.into_iter().take(SHORTLIST);
    best.map(|(place, _)| place).collect()
}

/// The issues whose pattern or phrases fit, by shelf and id.
fn cued(query: &Query, shelves: &[&dyn Shelf]) -> Vec<((usize, u32), Option<Evidence>)> {
    let notes = shelves.iter().enumerate().flat_map(|(index, shelf)| {
        let notes = shelf.cues().into_iter();
        notes.map(move |(id, cues)| ((index, id), cues))
    });
    let (places, cues): (Vec<_>, Vec<_>) = notes.unzip();
    let cues: Vec<&Cues> = cues.iter().map(Arc::as_ref).collect();
    let weighed = places.into_iter().zip(query.said.weigh(&cues));
    weighed.filter(|(_, evidence)| evidence.is_some()).collect()
}

fn consider(
    query: &Query,
    mut entry: Arc<Entry>,
    by_cues: Option<Evidence>,
    rarity: &Rarity<'_>,
) -> Option<Candidate> {
    if entry.cues.needs_a_failed_job() && !query.has_failed {
        return None;
    }
    let signatures = entry.signatures.iter().enumerate().rev();
    let weighed = signatures.flat_map(|(index, (_, theirs))| {
        query
            .signatures
            .iter()
            .map(move |ours| (Some(index), weigh(ours, theirs, rarity)))
    });
    let weighed = weighed.chain(by_cues.map(|evidence| (None, evidence)));
    let (signature, mut evidence) = weighed.max_by(|a, b| a.1.compare(&b.1))?;
    evidence.confidence?;
    if entry.cues.is_symptom {
        evidence.confidence = Some(Confidence::Related);
    }
    if let Some(advice) = advice::fitting(&entry.advice, &query.said.clues).map(str::to_owned) {
        let fix = Arc::make_mut(&mut entry).fix.get_or_insert_default();
        fix.text = format!("{} {advice}", fix.text).trim().to_owned();
    }
    Some(Candidate {
        entry,
        signature,
        evidence,
    })
}

/// Shows an issue once, although the catalogue, a note and its tracker can each have it.
fn merge_copies(candidates: Vec<Candidate>) -> Vec<Candidate> {
    let address = |entry: &Entry| entry.url.as_ref().map(|url| url.to_ascii_lowercase());
    let mut merged: Vec<Candidate> = Vec::new();
    for candidate in candidates {
        let copy = &candidate.entry;
        let is_copy = |kept: &Entry| {
            (copy.url.is_some() && address(kept) == address(copy))
                || (copy.note.is_some() && kept.note == copy.note)
        };
        let Some(kept) = merged.iter_mut().find(|kept| is_copy(&kept.entry)) else {
            merged.push(candidate);
            continue;
        };
        // The tracker knows the state, and a note's author has read the whole thread.
        let kept = Arc::make_mut(&mut kept.entry);
        let is_thread = copy.number.is_some();
        kept.state = if is_thread {
            copy.state.or(kept.state)
        } else {
            kept.state.or(copy.state)
        };
        if kept.fix.is_none() || (kept.number.is_some() && copy.fix.is_some()) {
            kept.fix.clone_from(&copy.fix);
        }
    }
    merged
}

/// Two issues can both be likely only as duplicates. Where they are different bugs and the log fits
/// both as well, neither is.
fn doubt_look_alikes(candidates: &mut [Candidate], rarity: &Rarity<'_>) {
    let Some((best, rivals)) = candidates.split_first_mut() else {
        return;
    };
    let mut is_undecided = false;
    for rival in rivals
        .iter_mut()
        .filter(|rival| rival.evidence.confidence == Some(Confidence::Likely))
    {
        let Some((one, other)) = best.signature().zip(rival.signature()) else {
            continue;
        };
        let between = weigh(one, other, rarity);
        let is_close = rival.evidence.score >= CLOSE * best.evidence.score;
        // Where only the stack speaks for the rival, the line of the failure tells two bugs in one function apart.
        let is_outdone = (best.evidence.same_line, rival.evidence.same_line)
            == (Some(true), Some(false))
            && !rival.evidence.is_by_message;
        if between.conflicts || between.forks || is_outdone {
            rival.evidence.confidence = Some(Confidence::Related);
            let lacks_the_caller =
                between.forks && !best.evidence.forks && !best.evidence.is_by_message;
            is_undecided |= (between.conflicts || lacks_the_caller) && is_close && !is_outdone;
        }
    }
    if is_undecided {
        for candidate in candidates
            .iter_mut()
            .filter(|candidate| candidate.evidence.confidence == Some(Confidence::Likely))
        {
            candidate.evidence.confidence = Some(Confidence::Related);
            candidate
                .evidence
                .differs
                .push("the log fits another issue as well".to_owned());
        }
    }
    candidates.sort_by(|a, b| b.evidence.compare(&a.evidence));
}

impl Candidate {
    fn signature(&self) -> Option<&Signature> {
        Some(&self.entry.signatures.get(self.signature?)?.1)
    }

    fn into_match(self) -> Match {
        let Self {
            entry,
            signature,
            evidence,
        } = self;
        let (tracker, number) = entry.reference();
        Match {
            title: entry.title.clone(),
            url: entry.url.clone().or_else(|| entry.source.clone()),
            note: entry.note.clone(),
            tracker,
            number,
            state: entry.state,
            confidence: evidence.confidence.unwrap_or(Confidence::Related),
            shared: evidence.shared,
            differs: evidence.differs,
            comment_url: signature.and_then(|index| entry.signatures.get(index)?.0.clone()),
            fix: entry.fix.clone(),
        }
    }
}
