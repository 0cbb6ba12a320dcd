//! The step of the hashes that are taken of every line, a word at a time.

/// Unlike `FxHasher`, it spreads every bit, so that the hash can stand for the text.
#[inline(always)]
pub(crate) fn mix(hash: u64, word: u64) -> u64 {
    let product = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}
