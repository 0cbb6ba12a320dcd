//! Seeded property tests of the reader.

use std::path::Path;

use bstr::ByteSlice;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Reader;
use super::fuzz::{fuzz_log, fuzz_rank_set, read_in_chunks, read_the_long_way};
use crate::format::Formats;
use crate::model::{Job, Rank};
use crate::writer::Discard;

pub(super) fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

pub(super) fn labelled_logs() -> Vec<(String, Vec<u8>)> {
    let folders = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/logs")
        .read_dir()
        .unwrap()
        .flatten();
    let files = folders
        .flat_map(|folder| folder.path().read_dir().into_iter().flatten().flatten())
        .map(|file| file.path());
    let mut logs: Vec<_> = files
        .filter(|path| path.extension().is_some_and(|extension| extension == "log"))
        .map(|path| {
            (
                path.file_stem().unwrap().to_string_lossy().into_owned(),
                std::fs::read(&path).unwrap(),
            )
        })
        .collect();
    logs.sort();
    logs
}

/// All that a job says, but for the lines on which it says it.
fn outline(job: &Job) -> Vec<String> {
    let failures = job.failures.iter().map(|it| {
        format!(
            "{:?} {:?} {:?} group {} {}",
            it.owner, it.signal, it.role, it.group, it.messages[0].text
        )
    });
    let frames = job.stacks.iter().flat_map(|stack| {
        stack
            .frames
            .iter()
            .map(|it| format!("{:?} {:?} {:?}", stack.failure, it.frame, it.address()))
    });
    let positions = job
        .positions
        .iter()
        .map(|it| format!("{}:{}", it.file, it.file_line));
    let first_cause = format!("{:?}", job.first_cause);
    failures
        .chain(frames)
        .chain(positions)
        .chain([first_cause])
        .collect()
}

/// Each writer's text is cut into writes, and `turns` says whose next write is forwarded when.
fn interleave(texts: &[String], turns: &[(usize, usize)], label: fn(usize) -> String) -> String {
    let mut rests: Vec<&str> = texts.iter().map(String::as_str).collect();
    let last_turns = (0..texts.len()).map(|rank| (rank, usize::MAX));
    let mut log = String::new();
    for (turn, length) in turns.iter().copied().chain(last_turns) {
        let rank = turn % texts.len();
        let write;
        (write, rests[rank]) = rests[rank].split_at(length.min(rests[rank].len()));
        log.extend(write.split_inclusive('\n').map(|line| label(rank) + line));
    }
    log
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn any_interleaving_of_tagged_writers_gives_back_each_text(
        texts in prop::collection::vec("([a-z][a-z0-9 .,:]{0,30}\n){2,6}", 2..6),
        turns in prop::collection::vec((0..6usize, 1..25usize), 0..80),
        style in 0..3usize,
    ) {
        let labels: [fn(usize) -> String; 3] = [
            |rank| format!("[1,{rank}]<stdout>:"),
            |rank| format!("Tue Mar  4 10:15:02 2025[1,{rank}]<stderr>:"),
            |rank| format!("[{rank}] "),
        ];
        let (job, written) = read_in_chunks([interleave(&texts, &turns, labels[style]).as_bytes()]);
        for (rank, text) in texts.iter().enumerate() {
            let own = written.iter().filter(|line| job.owner(line.0).unwrap().rank == Some(Rank(rank as u32)));
            prop_assert_eq!(&own.map(|line| format!("{}\n", line.1.as_bstr())).collect::<String>(), text);
        }
    }

    #[test]
    fn untagged_frames_written_in_three_parts_go_back_to_their_processes(
        turns in prop::collection::vec(0..4usize, 0..120),
    ) {
        let writes = |process: usize| {
            let prefix = format!("[node01:0400{process}] ");
            let base = 0x7f00_0000_0000_u64 + ((process as u64) << 37);
            let frame = |number: u64| [prefix.clone(), format!("[{number:2}] "), format!("libgrid.so(f{number}+0x10)[{:#x}]\n", base + number * 0x100)];
            let mut writes = vec![format!("{prefix}*** Process received signal ***\n{prefix}Signal: Aborted (6)\n{}", frame(0).concat())];
            writes.extend((1..6).flat_map(frame));
            writes.push(format!("{prefix}*** End of error message ***\n"));
            writes.into_iter()
        };
        let mut processes: Vec<_> = (0..4).map(writes).collect();
        let mut log: String = turns.iter().filter_map(|&turn| processes[turn].next()).collect();
        log.extend(processes.into_iter().flatten());
        let job = Reader::read_text(Formats::built_in(), &log);
        prop_assert_eq!((job.stacks.len(), job.groups.len()), (4, 1), "{}", log);
        for stack in &job.stacks {
            let base = 0x7f00_0000_0000_u64 + (u64::from(stack.owner.pid.unwrap().0 - 4000) << 37);
            let addresses: Vec<_> = stack.frames.iter().map(|frame| frame.address().unwrap()).collect();
            prop_assert_eq!(addresses, (0..6).map(|number| base + number * 0x100).collect::<Vec<_>>(), "{}", log);
        }
    }

    #[test]
    fn rank_sets_are_sets(text in "[0-9]{1,2}(-[5-9][0-9])?(,[0-4]?[0-9](-[5-9][0-9]|-4294967295)?){0,4};[0-9]{1,2}(,[0-4][0-9]-[5-9][0-9]){0,3}") {
        fuzz_rank_set(&text);
    }
}

/// Prefixes and their look-alikes, in which each `9` stands for any digit.
const STARTS: &[&str] = &[
    "",
    " 9: ",
    "99: ",
    "9:  9: ",
    "P9 9: ",
    "[9] ",
    "[1,9]<stdout>:",
    "[1,99][n9:9999]<stderr>: ",
    "Tue Mar  4 10:15:99 2025[1,9]<stdout>:",
    "nid09 9: ",
    "node9: ",
    "step9: ",
    "[rank9]: ",
    "[default9]:",
    "(Worker pid=99) ",
    "[39m(Worker pid=9)[0m ",
    "build\ttest\t2025-03-04T10:15:99Z ",
    "build\ttest\tstep 9 ",
    "2025-03-04 10:15:99,999 ",
    "[n9:20009] ",
    "[[317,9],9] ",
    "[9]PETSC ERROR: ",
    "n9:99:99 [9] ",
    "\x1b[32m",
    "\r",
];
const ENDS: &[&str] = &[
    "",
    "9",
    "step 9 of 99 took 9 µs\r",
    "a line that goes on for long enough to be wrapped, at step 99\tb\t2025-03-04T10:15:99Z c",
    "cells[9] = 9 <1",
    "torn[1,9]<stdout>:off",
    "a: a.c:9: f: Assertion `n' failed.",
    "Traceback (most recent call last):",
    "  File \"a.py\", line 9, in f",
];

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn the_short_cuts_change_nothing_under_any_prefixes(
        kinds in prop::collection::vec(
            (prop::collection::vec(prop::sample::select(STARTS), 0..4), prop::sample::select(ENDS)),
            1..5,
        ),
        seed: u64,
    ) {
        let (mut random, mut log) = (fastrand::Rng::with_seed(seed), String::new());
        for _ in 0..700 {
            let (starts, end) = &kinds[random.usize(..kinds.len())];
            let end = if random.u8(..20) == 0 { ENDS[random.usize(..ENDS.len())] } else { end };
            let line = starts.concat() + end + "\n";
            log.extend(line.chars().map(|it| if it == '9' { random.digit(10) } else { it }));
        }
        prop_assert!(read_in_chunks([log.as_bytes()]) == read_the_long_way(log.as_bytes()));
    }
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn reading_in_chunks_equals_reading_whole(
        picks in prop::collection::vec(any::<prop::sample::Index>(), 1..60),
        sizes in prop::collection::vec(1..3000usize, 1..20),
        line_end in prop::sample::select(&["\n", "\r\n", "\r"]),
    ) {
        let logs = labelled_logs();
        let log = picks.iter().flat_map(|pick| pick.get(&logs).1.replace("\n", line_end)).collect::<Vec<u8>>();
        let (mut rest, mut chunks) = (&log[..], Vec::new());
        for &size in sizes.iter().cycle().take(log.len()) {
            chunks.extend(rest.split_off(..size.min(rest.len())).filter(|chunk| !chunk.is_empty()));
        }
        prop_assert!(read_in_chunks(chunks) == read_in_chunks([&log[..]]));
    }
}

#[test]
fn every_labelled_log_gives_a_sound_result_wherever_it_is_cut_off() {
    for (_, log) in labelled_logs() {
        fuzz_log(&log);
        fuzz_log(&log[..log.len() / 2]);
        fuzz_log(&log[log.len() / 3..]);
    }
}

#[test]
fn the_short_cuts_change_nothing() {
    for (name, log) in labelled_logs() {
        // Only a long log takes them, and only for lines that start like an earlier one.
        let log = log.repeat(2 + 400 / log.lines().count());
        assert!(
            read_in_chunks([&log[..]]) == read_the_long_way(&log),
            "{name}"
        );
    }
}

#[test]
fn a_label_is_read_after_many_lines_that_only_start_like_it() {
    for (look_alike, label) in [
        (
            "Build and test on Linux with Open MPI\tis\tqueued",
            "Build and test on Linux with Open MPI\tRun\t2025-03-04T10:15:02Z ",
        ),
        (
            "[32m(Worker rank=3 pid=71)[0m",
            "[36m(Worker rank=3 pid=71)[0m ",
        ),
    ] {
        let log =
            format!("{look_alike}\n").repeat(400) + label + "a: a.c:9: f: Assertion `n' failed.\n";
        let (job, written) = read_in_chunks([log.as_bytes()]);
        assert_eq!(job.failures.len(), 1, "{label}");
        assert_eq!(
            written[400].1.as_bstr(),
            "a: a.c:9: f: Assertion `n' failed."
        );
    }
}

#[test]
fn a_result_on_the_way_changes_nothing() {
    for (name, log) in labelled_logs().into_iter().step_by(5) {
        let (start, end) = log.split_at(log.len() / 2);
        let mut reader = Reader::new(Formats::built_in());
        reader.begin_file("job.log", &mut Discard);
        reader.feed(start, &mut Discard);
        assert!(
            reader.snapshot(&mut Discard) == read_in_chunks([start]).0,
            "{name}"
        );
        reader.feed(end, &mut Discard);
        assert!(
            reader.finish(&mut Discard) == read_in_chunks([&log[..]]).0,
            "{name}"
        );
    }
}

#[test]
fn wrapping_at_a_usual_width_changes_no_result() {
    let is_wrapped = |name: &str| {
        name.contains("wrapped") || ["mvapich-a", "ompi-torn-a", "orte-pmix-a"].contains(&name)
    };
    let mut changed = Vec::new();
    for (name, log) in labelled_logs()
        .into_iter()
        .filter(|(name, _)| !is_wrapped(name))
    {
        let text = log.to_str_lossy();
        let expected = outline(&Reader::read_text(Formats::built_in(), &text));
        for width in [72, 80, 100, 120, 132] {
            let wrap = |line: &str| match line.chars().collect::<Vec<_>>() {
                characters if characters.is_empty() => "\n".to_owned(),
                characters => characters
                    .chunks(width)
                    .map(|part| part.iter().chain(&['\n']).collect::<String>())
                    .collect(),
            };
            let found = outline(&Reader::read_text(
                Formats::built_in(),
                &text.lines().map(wrap).collect::<String>(),
            ));
            let difference = expected
                .iter()
                .zip(&found)
                .find(|(expected, found)| expected != found);
            if found != expected {
                changed.push(format!("{name} at {width}: {difference:?}"));
            }
        }
    }
    assert!(changed.is_empty(), "{}", changed.join("\n"));
}
