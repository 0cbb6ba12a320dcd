//! Tells whether two ranks said the same thing, pids, addresses and times aside.

use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use crate::mask::{Speaker, incidental};
use crate::model::Owner;

/// Stands for a word that was set aside.
const MASK: &[u8] = b"*";

/// A hash of one writer's lines, in their order.
#[derive(Clone, Copy, Default)]
pub(super) struct Fingerprint(u64);

impl Fingerprint {
    /// How a rank's output and error streams interleave is chance, so their order does not count.
    pub(super) fn of_rank(writers: impl Iterator<Item = Self>) -> u64 {
        writers.fold(0, |sum, writer| sum.wrapping_add(writer.0))
    }

    pub(super) fn add(&mut self, owner: &Owner, text: &[u8]) {
        if text.trim_ascii().is_empty() {
            return;
        }
        let mut hasher = DefaultHasher::new();
        hasher.write_u64(self.0);
        let mut kept_from = 0;
        for word in set_aside(owner, text) {
            // Numbers are padded to a width.
            hasher.write(text[kept_from..word.start].trim_ascii_end());
            hasher.write_u8(0);
            kept_from = word.end;
        }
        hasher.write(&text[kept_from..]);
        self.0 = hasher.finish();
    }
}

/// The line as it holds for all the ranks that were found alike, without this one's own values.
pub(super) fn masked(owner: &Owner, text: &[u8]) -> Vec<u8> {
    let (mut masked, mut kept_from) = (Vec::new(), 0);
    for word in set_aside(owner, text) {
        masked.extend([&text[kept_from..word.start], MASK].concat());
        kept_from = word.end;
    }
    masked.extend(&text[kept_from..]);
    masked
}

fn set_aside(owner: &Owner, text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let speaker = Speaker {
        rank: owner.rank.map(|rank| rank.0),
        pid: owner.pid.map(|pid| pid.0),
        host: owner.host.as_deref(),
    };
    incidental(speaker, text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Pid, Rank};

    /// Whether rank 9 (pid 4100 on gpu-a1) and rank 10 (pid 52311 on gpu-b2) said the same.
    fn alike(one: &str, other: &str) -> bool {
        let of = |rank, pid, host: &str, text: &str| {
            let (rank, pid, host) = (Some(Rank(rank)), Some(Pid(pid)), Some(host.into()));
            let owner = Owner {
                rank,
                pid,
                host,
                ..Owner::default()
            };
            let mut fingerprint = Fingerprint::default();
            text.lines()
                .for_each(|line| fingerprint.add(&owner, line.as_bytes()));
            fingerprint.0
        };
        of(9, 4100, "gpu-a1", one) == of(10, 52311, "gpu-b2", other)
    }

    #[test]
    fn who_spoke_where_and_when_is_set_aside() {
        assert!(alike(
            "[gpu-a1:04100] ./a(f+0x1c)[0x55d1c0de11c9]",
            "[gpu-b2:52311] ./a(f+0x1c)[0x7f00aa0011c9]"
        ));
        assert!(alike(
            "Hello from rank  9, pid=7",
            "Hello from rank 10, pid=8"
        ));
        assert!(alike(
            "2026-03-01T10:00:01.25Z took 1.5 s",
            "2026-03-01T10:00:02.5Z took 12.25 s"
        ));
        assert!(alike("[rank9]: done in 30ms", "[rank10]: done in 41ms"));
        assert!(alike("[ 1.5s] solve time: 2 s", "[11.5s] solve time: 3 s"));
        assert!(alike(
            "libc.so.6 00007F3A12345630 Unknown",
            "libc.so.6 000014C8ABCDE630 Unknown"
        ));
        assert!(alike("step 9 of 10", "step 9 of 10\n\n"));
    }

    #[test]
    fn anything_else_sets_ranks_apart() {
        assert!(!alike("step 9", "step 10"));
        assert!(!alike("residual 1.5e-3", "residual 1.5e-4"));
        assert!(!alike("waiting for rank 3", "waiting for rank 4"));
        assert!(!alike("./a(f+0x1c)", "./a(f+0x2c)"));
        assert!(!alike("at grid.c:41:7", "at grid.c:42:7"));
        assert!(!alike("dt = 0.001 s", "dt = 9999.0 s"));
        assert!(!alike("time step 0.1 s", "time step 0.2 s"));
        assert!(!alike("time 1", "time 50"));
        assert!(!alike("sum 9f86d081884c7d65", "sum 0000000000000000"));
        assert!(!alike("checksum 0x9f86d081", "checksum 0x11111111"));
        assert!(!alike("total 140000000000", "total 559999999999"));
        assert!(!alike("a\nb", "b\na"));
    }
}
