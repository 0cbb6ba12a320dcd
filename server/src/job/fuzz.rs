//! What must hold for any input. The fuzz targets and the property tests call these.

use super::Reader;
use crate::format::Formats;
use crate::model::{Job, RankSet, WriterId};
use crate::text::Span;
use crate::writer::{KnownHeads, LogicalLine, Piece};

pub(super) type Written = Vec<(WriterId, Vec<u8>, Vec<Piece>)>;

pub(super) fn read_in_chunks<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> (Job, Written) {
    read(chunks, KnownHeads::default())
}

/// With every line matched against the templates, however many like it came before.
pub(super) fn read_the_long_way(log: &[u8]) -> (Job, Written) {
    read([log], KnownHeads::with_room(0))
}

fn read<'a>(chunks: impl IntoIterator<Item = &'a [u8]>, known_heads: KnownHeads) -> (Job, Written) {
    let (mut reader, mut written) = (Reader::new(Formats::built_in()), Written::new());
    let mut sink = |line: LogicalLine<'_>| {
        written.push((line.writer, line.text.to_vec(), line.pieces.to_vec()))
    };
    reader.set_known_heads(known_heads);
    reader.begin_file("job.log", &mut sink);
    chunks
        .into_iter()
        .for_each(|chunk| reader.feed(chunk, &mut sink));
    (reader.finish(&mut sink), written)
}

/// Panics unless the result is sound, and the same in any chunks and without short cuts.
pub fn fuzz_log(log: &[u8]) {
    let (job, written) = read_the_long_way(log);
    let (in_chunks, written_in_chunks) = read_in_chunks(log.chunks(log.len() % 61 + 1));
    assert!(job == in_chunks && written == written_in_chunks);
    let lines = 1..=job.files[0].lines;
    let is_sound = |spans: &[Span]| {
        !spans.is_empty()
            && spans.iter().all(|span| {
                lines.contains(&span.first) && lines.contains(&span.last) && span.first <= span.last
            })
    };
    for (writer, _, pieces) in &written {
        assert!(
            job.owner(*writer)
                .is_some_and(|owner| owner.launch < job.launches.len())
        );
        assert!(
            !pieces.is_empty()
                && pieces
                    .iter()
                    .all(|piece| lines.contains(&piece.line) && piece.start <= piece.end)
        );
    }
    for (index, failure) in job.failures.iter().enumerate() {
        assert!(is_sound(&failure.spans) && !failure.messages.is_empty());
        assert!(job.groups[failure.group].failures.contains(&index));
    }
    for (index, stack) in job.stacks.iter().enumerate() {
        assert!(
            is_sound(&stack.spans)
                && !stack.frames.is_empty()
                && stack.frames.get(stack.relevant.clone()).is_some()
        );
        assert!(job.groups[stack.group].stacks.contains(&index));
    }
    assert_eq!(job.first_cause.is_some(), !job.failures.is_empty());
}

/// Panics unless two sets, parted by `;`, print as they parse and subtract as sets do.
pub fn fuzz_rank_set(text: &str) {
    let (one, other) = text.split_once(';').unwrap_or((text, "0"));
    let (Ok(one), Ok(other)) = (one.parse::<RankSet>(), other.parse::<RankSet>()) else {
        return;
    };
    assert_eq!(one.to_string().parse(), Ok(one.clone()));
    let (rest, both) = (one.without(&other), RankSet::union([&one, &other]));
    assert_eq!(rest.len() + other.len(), both.len());
    assert!(
        rest.iter()
            .take(64)
            .all(|rank| one.contains(rank) && !other.contains(rank))
    );
}
