//! Lists the jobs among some paths, and gives each its dumps and its accounting.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::names::{JobFiles, sort_into_jobs};
use crate::dump::{self, Accounts};
use crate::format::Formats;
use crate::text::{self, DumpKind};

/// The jobs in these files and folders. A path that cannot be listed is a job that cannot be read.
pub(in crate::compare) fn jobs_at(paths: &[PathBuf], formats: &Formats) -> Vec<JobFiles> {
    let files_at = |path: &PathBuf| text::log_files(path).unwrap_or_else(|_| vec![path.clone()]);
    let mut files: Vec<PathBuf> = paths.iter().flat_map(files_at).collect();
    let dumps = text::take_dumps(&mut files);
    let mut jobs = sort_into_jobs(files, paths, formats);
    hand_out(dumps, &mut jobs);
    jobs
}

/// A dump goes to the only job in the nearest folder that has any, or else to the job that it names.
fn hand_out(dumps: Vec<(DumpKind, PathBuf)>, jobs: &mut Vec<JobFiles>) {
    if dumps.is_empty() {
        return;
    }
    let absolute = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    // By folder, the job in it or below it, unless there are several.
    let mut owners: FxHashMap<PathBuf, Option<usize>> = FxHashMap::default();
    let mut numbered: FxHashMap<String, usize> = FxHashMap::default();
    for (index, job) in jobs.iter().enumerate() {
        for folder in absolute(&job.paths[0]).ancestors().skip(1) {
            let owner = owners.entry(folder.to_owned());
            owner.and_modify(|it| *it = None).or_insert(Some(index));
        }
        numbered.extend(job.id.as_ref().map(|id| (id.to_string(), index)));
    }
    let mut of_folder: FxHashMap<PathBuf, usize> = FxHashMap::default();
    let mut tables = Vec::new();
    for (kind, path) in dumps {
        let nearest = (absolute(&path).ancestors()).find_map(|it| owners.get(it).copied());
        let named = || {
            let ids = (kind == DumpKind::Core).then(|| dump::jobs_of_core(&path))?;
            (ids.iter()).find_map(|id| numbered.get(&id.to_string()).copied())
        };
        let job = match nearest.flatten().or_else(named) {
            Some(job) => job,
            None if kind == DumpKind::Accounting => {
                tables.push(path);
                continue;
            }
            // Without a log, the dumps of a folder are a job of their own.
            None => {
                let folder = path.parent().unwrap_or(&path).to_owned();
                *of_folder.entry(folder).or_insert_with(|| {
                    jobs.push(JobFiles {
                        name: path.to_string_lossy().into_owned(),
                        lacks_log: true,
                        ..JobFiles::default()
                    });
                    jobs.len() - 1
                })
            }
        };
        jobs[job].paths.push(path);
    }
    share_tables(&tables, jobs);
}

/// A table of many jobs is read once. Without any log, each job in it is listed.
fn share_tables(tables: &[PathBuf], jobs: &mut Vec<JobFiles>) {
    let Some(first) = tables.first() else {
        return;
    };
    let accounts = Arc::new(Accounts::default().with_files(tables));
    if jobs.is_empty() {
        jobs.extend(accounts.jobs().map(|id| JobFiles {
            name: format!("job {id}"),
            id: Some(id),
            lacks_log: true,
            ..JobFiles::default()
        }));
    }
    if jobs.is_empty() {
        jobs.push(JobFiles {
            name: first.to_string_lossy().into_owned(),
            lacks_log: true,
            ..JobFiles::default()
        });
    }
    (jobs.iter_mut()).for_each(|job| job.accounts.push(accounts.clone()));
}

/// Runs `sacct` once, for all the jobs at these paths.
pub(crate) fn ask_sacct(paths: &[PathBuf], formats: &Formats) -> anyhow::Result<Arc<Accounts>> {
    let jobs = jobs_at(paths, formats).into_iter();
    let ids = jobs.filter_map(|job| {
        let in_name = job.id.filter(|id| !id.is_date());
        in_name.or_else(|| dump::job_named_by(&job.paths))
    });
    Accounts::ask(ids).map(Arc::new)
}
