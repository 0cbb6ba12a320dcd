//! Writes many jobs' names briefly.

use std::collections::{BTreeMap, BTreeSet};

use super::names::JobFiles;
use crate::model::{Rank, RankSet};

/// Like `slurm-7_[1,4-6].out`: names that differ only in their last number are written once.
pub(super) fn names<'a>(jobs: impl Iterator<Item = &'a JobFiles> + Clone) -> Vec<String> {
    let mut families: BTreeMap<(&str, &str, usize), Vec<Rank>> = BTreeMap::new();
    let mut names = Vec::new();
    // Beside `run_09`, `run_10` is padded too.
    let padded: BTreeSet<_> = (jobs.clone().filter_map(around_number))
        .filter(|(_, digits, ..)| digits.len() > 1 && digits.starts_with('0'))
        .map(|(before, digits, _, after)| (before, after, digits.len()))
        .collect();
    for job in jobs {
        match around_number(job) {
            Some((before, digits, number, after)) => {
                let is_padded = padded.contains(&(before, after, digits.len()));
                let width = if is_padded { digits.len() } else { 0 };
                let family = families.entry((before, after, width)).or_default();
                family.push(Rank(number));
            }
            None => names.push(job.name.clone()),
        }
    }
    let family = |((before, after, width), numbers): ((&str, &str, usize), Vec<Rank>)| {
        let set = RankSet::from_iter(numbers);
        let runs = set.runs().map(|run| match run.into_inner() {
            (first, last) if first == last => format!("{first:0width$}"),
            (first, last) => format!("{first:0width$}-{last:0width$}"),
        });
        let runs = runs.collect::<Vec<_>>().join(",");
        match set.len() {
            1 => format!("{before}{runs}{after}"),
            _ => format!("{before}[{runs}]{after}"),
        }
    };
    families.into_iter().map(family).chain(names).collect()
}

/// The name around its array index, or else around its last number.
fn around_number(job: &JobFiles) -> Option<(&str, &str, u32, &str)> {
    let is_digit = |it: char| it.is_ascii_digit();
    let index = job.id.as_ref().and_then(|id| id.index);
    let mut rest = job.name.as_str();
    loop {
        let end = rest.rfind(is_digit)? + 1;
        rest = rest[..end].trim_end_matches(is_digit);
        let digits = &job.name[rest.len()..end];
        let number = digits.parse().ok()?;
        if index.is_none_or(|index| index == number) {
            return Some((rest, digits, number, &job.name[end..]));
        }
    }
}

/// The numbers of the arrays among all jobs. A scheduler's own name proves one, and so do indices
/// with few gaps. `sim_1024_[1,2,4,8,16].out` is a sweep.
pub(super) fn sure_arrays<'a>(
    jobs: impl Iterator<Item = &'a JobFiles> + Clone,
) -> BTreeSet<String> {
    let is_dense = |indices: &RankSet| {
        let (first, last) = (indices.runs().next(), indices.runs().last());
        let span = first
            .zip(last)
            .map_or(0, |(first, last)| last.end() - first.start());
        indices.len() > 1 && 4 * indices.len() > 3 * (u64::from(span) + 1)
    };
    let dense = arrays(jobs.clone())
        .into_iter()
        .filter(|it| is_dense(&it.1));
    let ids = jobs.filter_map(|job| job.id.as_ref());
    let named = ids.filter(|id| id.is_schedulers && id.index.is_some());
    let numbers = dense.map(|it| it.0).chain(named.map(|id| id.job.as_str()));
    numbers.map(str::to_owned).collect()
}

/// By the number of an array, the indices of these jobs in it.
pub(super) fn arrays<'a>(jobs: impl Iterator<Item = &'a JobFiles>) -> BTreeMap<&'a str, RankSet> {
    let mut arrays: BTreeMap<&str, Vec<Rank>> = BTreeMap::new();
    for id in jobs.filter_map(|job| job.id.as_ref()) {
        if let Some(index) = id.index.filter(|_| !id.is_date()) {
            arrays.entry(&id.job).or_default().push(Rank(index));
        }
    }
    (arrays.into_iter())
        .map(|(array, indices)| (array, indices.into_iter().collect()))
        .collect()
}
