//! What editors rely on: views stay within their limits, and each line leads back to the log.

use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use super::*;
use crate::format::Formats;
use crate::job::Reader;
use crate::model::Job;
use crate::report::{Context, Reading, Report};
use crate::settings::Settings;
use crate::text::{FileId, Place};
use crate::writer::Discard;

fn job_of(log: &str) -> Job {
    Reader::read_text(Formats::built_in(), log)
}

type Opened<'a> = io::Result<Box<dyn Read + Send + 'a>>;

fn opener<'a>(log: &'a str) -> impl FnMut(FileId) -> Opened<'a> {
    move |_| Ok(Box::new(log.as_bytes()))
}

fn by_rank_of(log: &str, merge: bool) -> View {
    let selection = Selection { ranks: None, merge };
    by_rank(
        &job_of(log),
        &Formats::built_in(),
        &selection,
        &mut opener(log),
    )
    .unwrap()
}

fn assert_sound(view: &View, job: &Job, name: &Path) {
    let mut open: Vec<&Section> = Vec::new();
    for section in &view.sections {
        open.retain(|outer| outer.last >= section.first);
        assert_eq!(section.depth, open.len(), "{name:?}: {section:?}");
        assert!(section.first <= section.last && section.last < view.lines.len());
        assert!(
            open.iter()
                .all(|outer| outer.first < section.first && section.last <= outer.last)
        );
        open.push(section);
    }
    for line in &view.lines {
        assert!(!line.text.contains(is_unsafe), "{name:?}: {line:?}");
        if let Some(place) = line.place {
            assert!(
                (1..=job.files[place.file.0 as usize].lines).contains(&place.line),
                "{name:?}: {line:?}"
            );
        }
        if let Some(Subject::Frame { stack, frame }) = line.subject {
            let frame = &job.stacks[stack].frames[frame];
            assert!(
                (frame.line..=frame.last_line).contains(&line.place.unwrap().line),
                "{name:?}: {line:?}"
            );
        }
    }
}

#[test]
fn the_views_of_every_test_log_are_nested_and_lead_back_to_it() {
    let context = Arc::new(Context::new(Settings::default(), |_| {}));
    let files = ignore::Walk::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/logs"));
    let files = files.map(|entry| entry.unwrap().into_path());
    let logs: Vec<_> = files
        .filter(|path| path.extension().is_some_and(|it| it == "log"))
        .collect();
    assert!(!logs.is_empty());
    for path in logs {
        let mut reading = Reading::new(std::slice::from_ref(&path), context.formats.clone());
        while reading.step(&mut Discard) {}
        let log = reading.finish(&mut Discard);
        let view = by_rank(
            &log.job,
            &context.formats,
            &Selection::default(),
            &mut |file| log.open(file),
        )
        .unwrap();
        assert_sound(&view, &log.job, &path);
        assert!(
            view.lines.iter().all(|line| line.place.is_some()),
            "{path:?}"
        );

        let report = Report::new(Arc::new(log.job), context.clone());
        let view = summary(&report, Extent::Brief);
        assert_sound(&view, &report.job, &path);
        for section in &view.sections {
            if let Some(Subject::Group(_)) = view.lines[section.first].subject {
                assert!(
                    view.lines[section.first..=section.last]
                        .iter()
                        .all(|line| line.place.is_some())
                );
            }
        }
    }
}

#[test]
fn two_ranks_on_one_line_of_the_log_each_keep_their_own_frame() {
    let log = "[1,0]<stdout>:#0  0x0000000000401136 in left [1,1]<stdout>:#0  0x0000000000401236 in right () at a.c:2
[1,0]<stdout>:() at a.c:1
[1,0]<stdout>:#1  0x0000000000401336 in main () at a.c:9
[1,1]<stdout>:#1  0x0000000000401336 in main () at a.c:9
";
    let job = job_of(log);
    let view = by_rank_of(log, false);
    for name in ["left", "right"] {
        let line = view
            .lines
            .iter()
            .find(|line| line.text.starts_with("#0") && line.text.contains(name))
            .unwrap();
        let Some(Subject::Frame { stack, frame }) = line.subject else {
            panic!("{line:?}");
        };
        assert_eq!(
            job.stacks[stack].frames[frame].frame.function.as_deref(),
            Some(name)
        );
    }
}

#[test]
fn a_long_rank_is_cut_around_its_failure_and_short_ranks_stay_whole() {
    let chatter = format!("[1,0]<stdout>:{}\n", "step ".repeat(200)).repeat(6000);
    let failure = "[1,0]<stderr>:app: a.c:1: f: Assertion `ok' failed.\n";
    let log = [
        &chatter,
        failure,
        &chatter,
        &chatter,
        &"[1,1]<stdout>:quiet\n".repeat(500),
    ]
    .concat();
    let view = by_rank_of(&log, false);
    let text = view.text();
    assert!(text.len() < 10_000_000 && text.contains("Assertion `ok' failed"));
    assert_eq!(text.matches("quiet\n").count(), 500);
    let left_out = text
        .lines()
        .filter_map(|line| line.strip_prefix("… ")?.split(' ').next());
    let left_out: usize = left_out
        .map(|count| count.replace(',', "").parse::<usize>().unwrap())
        .sum();
    assert_eq!(left_out + text.matches("step \n").count(), 18_000);
}

#[test]
fn of_too_many_ranks_the_failed_ones_are_kept() {
    let mut log: String = (0..6000)
        .map(|rank| format!("[1,{rank}]<stdout>:ready\n"))
        .collect();
    log += "[1,5999]<stderr>:app: a.c:1: f: Assertion `ok' failed.\n";
    let view = by_rank_of(&log, false);
    assert!(view.sections.len() < 5000);
    assert!(
        view.lines[0].text.contains("left out: ranks 4499-5998"),
        "{:?}",
        view.lines[0]
    );
    assert!(view.sections.last().unwrap().title.starts_with("rank 5999"));

    let merged = by_rank_of(&log, true);
    assert_eq!(merged.sections.len(), 2);
    assert!(merged.sections[0].title.starts_with("ranks 0-5998"));
}

#[test]
fn what_a_log_has_gained_since_it_was_read_is_left_out() {
    let log = "[1,0]<stdout>:one\n[1,1]<stdout>:two\n";
    let grown = format!("{log}[1,0]<stdout>:three\n[1,2]<stdout>:four\n");
    let view = by_rank(
        &job_of(log),
        &Formats::built_in(),
        &Selection::default(),
        &mut opener(&grown),
    );
    assert_eq!(
        view.unwrap().text(),
        "== rank 0 ==\none\n== rank 1 ==\ntwo\n"
    );
}

#[test]
fn an_excerpt_shows_the_lines_around_a_place() {
    let log: String = (1..=50_000)
        .map(|line| format!("\x1b[31mline {line}\x1b[0m\r\n"))
        .collect();
    let job = job_of("");
    let at = |line| {
        excerpt(
            &job,
            Place {
                file: FileId(0),
                line,
            },
            &mut opener(&log),
        )
    };
    for (line, count) in [(1, 1001), (30_000, 2001), (50_000, 1001)] {
        let (view, focus) = at(line).unwrap();
        assert!(
            view.lines[focus]
                .text
                .ends_with(&format!("{line} | line {line}"))
        );
        assert_eq!(view.lines[focus].place.unwrap().line, line);
        assert_eq!(view.lines.len(), 1 + count);
    }
    assert!(
        at(50_001)
            .unwrap_err()
            .to_string()
            .ends_with("no longer has a line 50001")
    );
}

#[test]
fn a_frame_that_is_torn_from_its_prefix_leads_to_its_own_line() {
    let log = &std::fs::read_to_string(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/editors/demo/heat.log"
    ))
    .unwrap();
    let view = by_rank_of(log, false);
    let frames: Vec<&Line> = view
        .lines
        .iter()
        .filter(|line| line.text.contains("ERROR: #"))
        .collect();
    assert_eq!(frames.len(), 10);
    for (index, line) in frames.iter().enumerate() {
        assert!(
            matches!(line.subject, Some(Subject::Frame { frame, .. }) if frame == index % 5),
            "{line:?}"
        );
        let in_log = log
            .lines()
            .nth(line.place.unwrap().line as usize - 1)
            .unwrap();
        assert!(in_log.contains(&format!("#{} ", index % 5 + 1)), "{line:?}");
    }
}
