//! Compares the messages of two failures.

use super::Signature;
use super::rarity::Rarity;
use super::wording::{ORDINARY, Word, Wording};

/// From this similarity up, two messages are variants of each other.
pub(super) const ALIKE: f32 = 0.5;
/// From this similarity up, and with no word in another's place, they are the same message.
const SAME: f32 = 0.75;
/// What a message must weigh for it to mean something that a longer one contains it.
const CONTAINED: f32 = 1.2;

#[derive(Default)]
pub(super) struct Overlap<'a> {
    /// The uncommon words of messages that are alike.
    pub words: Vec<&'a Word>,
    /// The weight of all words that such messages share.
    pub shared: f32,
    /// That of the closest two messages.
    pub similarity: f32,
    /// One side's main message is on the other side too.
    pub is_same: bool,
    /// All that one side's main message says, the other side says too, among much else.
    pub is_contained: bool,
    /// In the closest two messages, a word and the one that stands in its place.
    pub swap: Option<(&'a Word, &'a Word)>,
    /// Each side also says something of weight that the other does not.
    pub both_say_more: bool,
    /// Their side has nothing like our main message.
    pub lacks_our_main: bool,
}

struct Likeness<'a> {
    shared: Vec<&'a Word>,
    similarity: f32,
    swap: Option<(&'a Word, &'a Word)>,
}

pub(super) fn overlap<'a>(
    ours: &'a Signature,
    theirs: &'a Signature,
    rarity: &Rarity<'_>,
) -> Overlap<'a> {
    let mut overlap = Overlap::default();
    let mut counted: Vec<&str> = Vec::new();
    let mut echoed = (
        vec![false; ours.messages.len()],
        vec![false; theirs.messages.len()],
    );
    for (our_rank, our) in ours.messages.iter().enumerate() {
        for (their_rank, their) in theirs.messages.iter().enumerate() {
            let likeness = compare(our, their, rarity);
            echoed.0[our_rank] |= likeness.similarity >= ALIKE;
            echoed.1[their_rank] |= likeness.similarity >= ALIKE;
            let is_main = our_rank == 0 || their_rank == 0;
            overlap.is_same |= is_main && likeness.similarity >= SAME && likeness.swap.is_none();
            let is_contained = is_main && likeness.swap.is_none() && !likeness.shared.is_empty();
            let weight = likeness.shared.iter().map(|word| weigh(word, rarity));
            let is_contained = is_contained && weight.sum::<f32>() >= CONTAINED;
            overlap.is_contained |= is_contained;
            if is_main && likeness.similarity >= overlap.similarity {
                (overlap.similarity, overlap.swap) = (likeness.similarity, likeness.swap);
            }
            for word in likeness
                .shared
                .into_iter()
                .filter(|_| likeness.similarity >= ALIKE || is_contained)
            {
                if !counted.contains(&word.key.as_str()) {
                    counted.push(&word.key);
                    overlap.shared += weigh(word, rarity);
                    overlap
                        .words
                        .extend((word.prior >= ORDINARY).then_some(word));
                }
            }
        }
    }
    let says_more = |signature: &Signature, echoed: &[bool]| {
        let mut messages = signature.messages.iter().zip(echoed);
        messages.any(|(message, &is_echoed)| !is_echoed && message.is_distinctive())
    };
    overlap.both_say_more = says_more(ours, &echoed.0) && says_more(theirs, &echoed.1);
    overlap.lacks_our_main = echoed.0.first() == Some(&false);
    overlap.swap = overlap
        .swap
        .filter(|_| !overlap.is_same && !overlap.is_contained);
    overlap
}

fn weigh(word: &Word, rarity: &Rarity<'_>) -> f32 {
    if word.prior < ORDINARY {
        word.prior
    } else {
        word.prior * rarity.of(&word.key)
    }
}

fn compare<'a>(ours: &'a Wording, theirs: &'a Wording, rarity: &Rarity<'_>) -> Likeness<'a> {
    let split = |one: &'a Wording, other: &Wording| -> (Vec<&'a Word>, Vec<&'a Word>) {
        one.parts().words.iter().partition(|word| {
            other
                .parts()
                .words
                .iter()
                .any(|known| known.key == word.key)
        })
    };
    let ((shared, only_ours), (_, only_theirs)) = (split(ours, theirs), split(theirs, ours));
    let heaviest = |words: &[&'a Word]| {
        let own = words.iter().rev().filter(|word| word.prior >= ORDINARY);
        own.max_by(|a, b| a.prior.total_cmp(&b.prior)).copied()
    };
    let swap = heaviest(&only_ours).zip(heaviest(&only_theirs));
    if shared.is_empty() {
        return Likeness {
            shared,
            similarity: 0.0,
            swap,
        };
    }
    let total = |words: &[&Word]| words.iter().map(|word| weigh(word, rarity)).sum::<f32>();
    let (common, our_rest, their_rest) = (total(&shared), total(&only_ours), total(&only_theirs));
    // A paste that is cut short, or a wrapper's prefix, adds words on one side only.
    let cost = our_rest.min(their_rest) + 0.25 * (our_rest - their_rest).abs();
    Likeness {
        shared,
        similarity: common / (common + cost).max(f32::EPSILON),
        swap,
    }
}
