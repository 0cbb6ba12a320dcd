//! The rows that `sacct --parsable2` prints, by job.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::dump::{left_out, one_line};
use crate::text::{self, JobId, counted};

const LARGEST_FILE: u64 = 256 << 20;

/// A job's number, and its index in an array.
type Key = (u64, Option<u32>);

#[derive(Default)]
pub(crate) struct Accounts {
    pub(super) paths: Vec<PathBuf>,
    pub(super) notices: Vec<String>,
    jobs: BTreeMap<Key, Run>,
    /// Each job of an array has a plain number too, which is what `%j` gives.
    by_raw_number: FxHashMap<u64, Key>,
}

/// The rows of a job's last run: its own, then its steps'.
pub(super) struct Run {
    /// An index into the paths.
    pub file: usize,
    pub rows: Vec<Row>,
}

/// A column that the table lacks is empty.
pub(super) struct Row {
    pub line: usize,
    /// Like `7_1` or `7_1.batch`.
    pub id: String,
    /// Like `TIMEOUT` or `CANCELLED by 1000`.
    pub state: String,
    pub exit_code: u32,
    pub signal: u32,
    pub elapsed: String,
    pub nodes: String,
    pub failed_node: String,
    pub memory_asked: String,
    pub peak_memory: String,
    pub peak_node: String,
    pub peak_task: String,
}

impl Row {
    /// Like `batch` or `0`.
    pub(super) fn step(&self) -> Option<&str> {
        Some(self.id.split_once('.')?.1)
    }

    pub(super) fn is(&self, state: &str) -> bool {
        self.state.split(' ').next() == Some(state)
    }
}

impl Accounts {
    pub(crate) fn with_files(mut self, paths: &[PathBuf]) -> Self {
        (paths.iter()).for_each(|path| self.add_input(path, text::open(path)));
        self
    }

    pub(in crate::dump) fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.notices.is_empty()
    }

    pub(in crate::dump) fn add_input(&mut self, path: &Path, input: io::Result<impl Read>) {
        let mut bytes = Vec::new();
        match input.and_then(|it| it.take(LARGEST_FILE).read_to_end(&mut bytes)) {
            Ok(_) => self.add(path, &String::from_utf8_lossy(&bytes)),
            Err(error) => self.notices.push(left_out(path, error)),
        }
    }

    pub(in crate::dump) fn add(&mut self, path: &Path, text: &str) {
        let mut lines = (1..).zip(text.trim_start_matches('\u{feff}').lines());
        let header = lines.next().unwrap_or_default().1;
        let columns: FxHashMap<&str, usize> = header.split('|').zip(0..).collect();
        let (file, width) = (self.paths.len(), header.split('|').count());
        self.paths.push(path.to_owned());
        let mut broken = Vec::new();
        for (line, row) in lines.filter(|(_, row)| !row.trim().is_empty() && *row != header) {
            let cells: Vec<&str> = row.split('|').collect();
            if cells.len() != width {
                broken.push(line);
                continue;
            }
            let cell = |name| columns.get(name).map_or("", |&it| cells[it].trim());
            let raw_number = cell("JobIDRaw").parse().ok();
            self.add_row(file, raw_number, Row::of(line, cell));
        }
        if let Some(first) = broken.first() {
            let (path, count) = (path.display(), counted(broken.len() as u64, "row"));
            self.notices.push(format!(
                "{path} has {count} with other columns than its header, from line {first}."
            ));
        }
    }

    fn add_row(&mut self, file: usize, raw_number: Option<u64>, row: Row) {
        // `7+1` is a part of the heterogeneous job 7, and `7_[2-9]` has not started.
        let job = row.id.split('.').next().unwrap_or_default();
        let (job, part) = job.split_once('+').unwrap_or((job, "0"));
        let Some(key) = JobId::parse(job).as_ref().and_then(key) else {
            return;
        };
        self.by_raw_number.extend(raw_number.map(|it| (it, key)));
        let begins_run = row.step().is_none() && part == "0";
        match self.jobs.get_mut(&key) {
            // A job that was requeued and waits has left the log of the run before.
            Some(_) if row.is("PENDING") => {}
            Some(run) if !begins_run && run.file == file => run.rows.push(row),
            _ => {
                let rows = vec![row];
                self.jobs.insert(key, Run { file, rows });
            }
        }
    }

    pub(crate) fn jobs(&self) -> impl Iterator<Item = JobId> {
        self.jobs.keys().map(|&(job, index)| JobId {
            job: job.to_string(),
            index,
            ..JobId::default()
        })
    }

    pub(super) fn run_of(&self, id: &JobId) -> Option<&Run> {
        let (job, index) = key(id)?;
        let raw = self.by_raw_number.get(&job).filter(|_| index.is_none());
        let keys = [(job, index), (job, index.or(id.part)), (job, None)];
        keys.iter().chain(raw).find_map(|key| self.jobs.get(key))
    }
}

fn key(id: &JobId) -> Option<Key> {
    Some((id.job.parse().ok()?, id.index))
}

impl Row {
    fn of<'a>(line: usize, cell: impl Fn(&'static str) -> &'a str) -> Self {
        let text = |name| one_line(cell(name));
        let (exit_code, signal) = cell("ExitCode").split_once(':').unwrap_or_default();
        let elapsed = cell("ElapsedRaw").parse().map(|it: u64| {
            let (hours, minutes, seconds) = (it / 3600, it / 60 % 60, it % 60);
            format!("{hours:02}:{minutes:02}:{seconds:02}")
        });
        Self {
            line,
            id: text(match cell("JobID") {
                "" => "JobIDRaw",
                _ => "JobID",
            }),
            state: text("State"),
            exit_code: exit_code.parse().unwrap_or(0),
            signal: signal.parse().unwrap_or(0),
            elapsed: elapsed.unwrap_or_else(|_| text("Elapsed")),
            nodes: text("NodeList"),
            failed_node: text("FailedNode"),
            memory_asked: text("ReqMem"),
            peak_memory: text("MaxRSS"),
            peak_node: text("MaxRSSNode"),
            peak_task: text("MaxRSSTask"),
        }
    }
}
