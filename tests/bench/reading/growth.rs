//! Repeats every labelled log to two sizes, and names those whose cost grows faster than they do.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::measure::{MB, median, size_in_words, time_in_words};
use crate::{Bench, Row};

/// Ten times the input may cost this much more. A quadratic part shows as far more.
const MOST_GROWTH: f64 = 11.0;

pub(crate) fn run(bench: &Bench) {
    if !bench.wants(Row::Growth) {
        return;
    }
    let (small, big) = (bench.scaled(2 * MB), bench.scaled(20 * MB));
    let pattern = format!("{}/tests/logs/*/*.log", env!("CARGO_MANIFEST_DIR"));
    let logs: Vec<PathBuf> = glob::glob(&pattern).unwrap().flatten().collect();
    let measure = |log: &PathBuf| {
        let (once, tenfold) = (cost(bench, log, small), cost(bench, log, big));
        let name = log.file_stem().unwrap().to_string_lossy().into_owned();
        (tenfold.div_duration_f64(once), tenfold, name)
    };
    let mut growths: Vec<_> = logs.iter().map(measure).collect();
    growths.sort_by(|one, other| other.0.total_cmp(&one.0));
    let too_fast = growths.iter().take_while(|it| it.0 > MOST_GROWTH).count();
    let named = growths.iter().take(too_fast.max(1));
    let named = named
        .map(|(times, time, name)| format!("{name} {times:.1} times ({})", time_in_words(*time)));
    bench.row(
        &format!(
            "`triage`, {} labelled logs repeated to {} and {}",
            logs.len(),
            size_in_words(small),
            size_in_words(big)
        ),
        &format!(
            "median {:.1} times the processor time; {too_fast} over the target; at most {}",
            growths[growths.len() / 2].0,
            Vec::from_iter(named).join(", ")
        ),
        "",
        &format!("at most {MOST_GROWTH} times"),
        Some(too_fast == 0),
    );
}

fn cost(bench: &Bench, log: &Path, bytes: u64) -> Duration {
    let (text, path) = (std::fs::read(log).unwrap(), bench.log_path("repeated.log"));
    let mut file = std::io::BufWriter::new(std::fs::File::create(&path).unwrap());
    for _ in 0..bytes.div_ceil(text.len() as u64) {
        file.write_all(&text).unwrap();
    }
    file.flush().unwrap();
    let run = median(bench.ranklens(&["triage"]).arg(&path), 1).unwrap();
    assert_eq!(run.status, Some(0), "{}", log.display());
    bench.discard(&path);
    run.processor_time
}
