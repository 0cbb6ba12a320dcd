//! Seeded damage to real files, through the fuzzer's entry points. None may cause a panic.

use std::path::Path;

/// Calls `read` with copies in which a few of the first `reach` bytes are changed, and some are cut.
pub(super) fn damage(whole: &[u8], reach: usize, read: impl Fn(&[u8])) {
    let mut random = fastrand::Rng::with_seed(14);
    for _ in 0..300 {
        let mut bytes = whole.to_vec();
        let mut place = || random.usize(..reach.min(whole.len()));
        for turn in 0..1 + place() % 3 {
            bytes[place()] = [whole[place()], 0xff, place() as u8][(turn + place()) % 3];
        }
        if place() % 8 == 0 {
            bytes.truncate(place());
        }
        read(&bytes);
    }
}

#[test]
fn damaged_recordings_cause_no_panic() {
    let all = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/dumps");
    for name in ["chain/trace_rank_N", "kind/trace_rank_N.json"] {
        let read = |rank| std::fs::read(all.join(name.replace('N', rank))).unwrap();
        let dumps = ["0", "1", "2", "3"].map(read).join(&[0xff; 4][..]);
        damage(&dumps, usize::MAX, ranklens::fuzz_recorder);
    }
}

#[test]
fn damaged_accounting_causes_no_panic() {
    let read = |bytes: &[u8]| ranklens::fuzz_accounting(&String::from_utf8_lossy(bytes));
    damage(super::accounting::TABLE.as_bytes(), usize::MAX, read);
}
