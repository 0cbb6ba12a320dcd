//! Tells from their names which files belong to one job.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::dump::Accounts;
use crate::format::Formats;
use crate::text::{self, JobId};

/// The parts of a name that tell one of a job's streams from another.
const STREAMS: &[&str] = &[
    "out", "err", "stdout", "stderr", "output", "error", "errors", "log", "txt", "o", "e",
];

#[derive(Clone, Default)]
pub(crate) struct JobFiles {
    /// Its first file, or what its per-rank files have in common.
    pub name: String,
    pub paths: Vec<PathBuf>,
    pub id: Option<JobId>,
    /// What Slurm's accounting says of this job and of others.
    pub accounts: Vec<Arc<Accounts>>,
    pub(super) is_per_rank: bool,
    /// It has only dumps. Such jobs come last.
    pub(super) lacks_log: bool,
}

impl JobFiles {
    pub(super) fn is_named_like_a_log(&self) -> bool {
        let file = self.paths.first().and_then(|path| path.file_name());
        let name = file.unwrap_or_default().to_string_lossy();
        let mut parts = name.split(['.', '_', '-']).filter(|it| *it != "txt");
        self.id.is_some() || self.is_per_rank || parts.any(is_stream)
    }
}

pub(super) fn sort_into_jobs(
    mut files: Vec<PathBuf>,
    named: &[PathBuf],
    formats: &Formats,
) -> Vec<JobFiles> {
    let mut seen = FxHashSet::default();
    files.retain(|file| seen.insert(std::path::absolute(file).unwrap_or_else(|_| file.clone())));
    let numbered_from_zero: FxHashSet<&Path> = (files.iter())
        .filter(|file| stream_number(file) == Some(0))
        .filter_map(|file| file.parent())
        .collect();
    let job_of = |file: &PathBuf| {
        let path = file.to_string_lossy();
        let plain = text::unpacked_name(&path);
        let mut patterns = formats.file_names.iter();
        let rank = patterns.find_map(|pattern| pattern.find(plain.as_bytes()));
        let folder = (file.parent())
            .filter(|it| numbered_from_zero.contains(it) && stream_number(file).is_some());
        let shared = (rank.and_then(|found| plain.get(..found.whole().start)))
            .or_else(|| folder?.to_str())
            .map(|shared| if shared.is_empty() { "." } else { shared });
        let stem = Path::new(shared.unwrap_or(plain));
        let job = JobFiles {
            name: shared.unwrap_or(&path).to_owned(),
            paths: vec![file.clone()],
            id: JobId::of(&stem.file_name().unwrap_or_default().to_string_lossy()),
            is_per_rank: shared.is_some(),
            ..JobFiles::default()
        };
        (stem.to_owned(), job)
    };
    let singles: Vec<(PathBuf, JobFiles)> = files.iter().map(job_of).collect();
    let ids = singles.iter().filter_map(|(_, job)| job.id.as_ref());
    let whole = ids.filter(|id| id.index.is_none() && id.part.is_none());
    let whole: FxHashSet<String> = whole.map(|id| id.job.clone()).collect();

    let mut jobs: Vec<JobFiles> = Vec::new();
    let mut by_key: FxHashMap<(Vec<String>, String), usize> = FxHashMap::default();
    for (stem, job) in singles {
        let folders = stem.parent().into_iter().flatten();
        let folders = folders.map(|it| without_streams(&it.to_string_lossy()));
        // Only a job's number shows that the files in `logs` and `outputs` belong together.
        let is_plural = |folder: &str| folder.strip_suffix('s').is_some_and(is_stream);
        let folders = folders.filter(|it| !(job.id.is_some() && is_plural(it)));
        let name = match job.id.as_ref().filter(|id| id.is_schedulers) {
            // Beside `slurm-7.out`, `slurm-7.0.out` is one of its steps.
            Some(id) if whole.contains(&id.job) => format!("{}/{:?}", id.job, id.index),
            Some(id) => format!("{}/{:?}", id.job, id.index.or(id.part)),
            None => without_streams(&stem.file_name().unwrap_or_default().to_string_lossy()),
        };
        let key = (folders.filter(|it| !it.is_empty()).collect(), name);
        let index = *by_key.entry(key).or_insert(jobs.len());
        match jobs.get_mut(index) {
            Some(known) => known.paths.extend(job.paths),
            None => jobs.push(job),
        }
    }
    join_run_folders(&mut jobs, named);
    join_files_beside_a_log(&mut jobs, named);
    jobs
}

fn is_stream(part: &str) -> bool {
    STREAMS.iter().any(|it| part.eq_ignore_ascii_case(it))
}

fn without_streams(name: &str) -> String {
    let parts = name.split(['.', '_', '-']).filter(|it| !is_stream(it));
    parts.collect::<Vec<_>>().join(".")
}

/// The 3 of `stdout.3`.
fn stream_number(file: &Path) -> Option<u32> {
    let (stream, number) = file.file_name()?.to_str()?.split_once('.')?;
    number.parse().ok().filter(|_| is_stream(stream))
}

/// A folder with one scheduler's file is that job's own, and so are the other logs in it.
fn join_run_folders(jobs: &mut Vec<JobFiles>, named: &[PathBuf]) {
    // By folder, the numbered job in it, unless there are several in it or below it.
    let mut owners: FxHashMap<PathBuf, Option<usize>> = FxHashMap::default();
    for (index, job) in jobs.iter().enumerate().filter(|(_, it)| it.id.is_some()) {
        for (height, folder) in job.paths[0].ancestors().skip(1).enumerate() {
            let owner = owners.entry(folder.to_owned());
            (owner.and_modify(|it| *it = None)).or_insert((height == 0).then_some(index));
        }
    }
    let roots: FxHashSet<&Path> = named.iter().map(PathBuf::as_path).collect();
    let owner_of = |job: &JobFiles| {
        let mut folders = job.paths[0].ancestors().skip(1);
        let (folder, &owner) = folders.find_map(|it| owners.get_key_value(it))?;
        // The one folder that the user names is a collection, whatever it holds.
        let mut around = folder.ancestors().skip(usize::from(named.len() == 1));
        let is_run_folder = job.is_per_rank || around.any(|it| roots.contains(it));
        owner.filter(|_| job.id.is_none() && is_run_folder)
    };
    for index in 0..jobs.len() {
        if let Some(owner) = owner_of(&jobs[index]) {
            let paths = std::mem::take(&mut jobs[index].paths);
            jobs[owner].paths.extend(paths);
        }
    }
    jobs.retain(|job| !job.paths.is_empty());
}

/// In a subfolder with one log, files like `input.dat` and `OUTCAR` are no jobs of their own.
fn join_files_beside_a_log(jobs: &mut Vec<JobFiles>, named: &[PathBuf]) {
    let folder_of = |job: &JobFiles| job.paths[0].parent().map(Path::to_owned);
    let is_log = JobFiles::is_named_like_a_log;
    let mut logs: FxHashMap<Option<PathBuf>, Option<usize>> = FxHashMap::default();
    for (index, job) in jobs.iter().enumerate().filter(|(_, it)| is_log(it)) {
        (logs.entry(folder_of(job)).and_modify(|it| *it = None)).or_insert(Some(index));
    }
    let roots: FxHashSet<&Path> = named.iter().map(PathBuf::as_path).collect();
    for index in 0..jobs.len() {
        // The one folder that the user names is a collection, whatever it holds.
        let mut around = (jobs[index].paths[0].ancestors()).skip(1 + usize::from(named.len() == 1));
        let is_in_run_folder = around.any(|it| roots.contains(it));
        let log = logs.get(&folder_of(&jobs[index])).copied().flatten();
        if let Some(log) = log.filter(|_| is_in_run_folder && !is_log(&jobs[index])) {
            let paths = std::mem::take(&mut jobs[index].paths);
            jobs[log].paths.extend(paths);
        }
    }
    jobs.retain(|job| !job.paths.is_empty());
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Jobs are parted by `|`, and their files by blanks. All lie in the folder `d`.
    #[track_caller]
    fn check(expected: &str) {
        let paths = |job: &str| -> Vec<PathBuf> {
            (job.split_whitespace().map(|it| Path::new("d").join(it))).collect()
        };
        let files = paths(&expected.replace('|', " "));
        let jobs = sort_into_jobs(files, &["d".into()], &Formats::built_in());
        let found: Vec<_> = jobs.into_iter().map(|job| job.paths).collect();
        assert_eq!(found, expected.split('|').map(paths).collect::<Vec<_>>());
    }

    #[test]
    fn the_streams_of_a_job_are_paired() {
        check("slurm-7_1.out slurm-7_1.err | slurm-7_11.out.gz slurm-7_11.err | slurm-8.out");
        check("sim.o41 sim.e41 | sim.o42.1 sim.e42.1 | sim.o42.2 | sim.o43-1 sim.e43-1");
        check("9[1].pbs01.OU 9[1].pbs01.ER | 9[2].pbs01.OU | 10.pbs01.OU 10.pbs01.ER");
        check("output.5512.1 error.5512.1 | output.5512.2 | lsf.77.out lsf.77.err");
        check("flux-ƒ2Xk9a.out flux-ƒ2Xk9a.err | flux-f3Yb.out");
        check("out/1.out err/1.err | out/2.out err/2.err");
        check(
            "outputs/a_70001.out errors/a_70001.err | outputs/a_70002.out | logs/b.log | outputs/b.log",
        );
        check("a/stdout a/stderr | b/stdout b/stderr | c.log | d.log");
        check("sim_10000_a.out | sim_10000_b.out | a-20260101.log | b-20260101.log");
    }

    #[test]
    fn per_rank_files_stay_together() {
        check("a/1/rank.0/stdout a/1/rank.1/stderr | b/1/rank.0/stdout");
        check("a/rsl.out.0000 a/rsl.error.0001 | b/rsl.out.0000");
        check("a/out.0 a/out.1 a/err.1 | b/out.0 b/out.1");
        check("slurm-7.out slurm-7.0.out slurm-7.rank3.log | slurm-8.out");
        check("slurm-7.out ranks/rank0.log ranks/rank1.log | other.log");
    }

    #[test]
    fn a_folder_with_one_schedulers_file_is_one_job() {
        check("a/slurm-7.out a/log.lammps | b/slurm-8.out b/log.lammps");
        check("a/slurm-7.out | a/slurm-8.out | a/log.lammps");
    }

    #[test]
    fn other_files_go_with_the_one_log_of_their_folder() {
        check("a/log.txt a/input.dat a/OUTCAR | b/run.out b/run.err b/notes.txt");
        check("a/1.log | a/2.log | a/input.dat");
        check("run.log | monday | tuesday");
    }
}
