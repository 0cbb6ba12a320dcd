//! Finds the hosts on which failures gather beyond chance.

use std::collections::BTreeMap;

/// How often, at most, a set of jobs with no bad host has one named.
const FALSE_ALARMS: f64 = 0.01;
/// A cause with fewer jobs is not tested alone.
const FEWEST_OF_A_CAUSE: usize = 3;
const MOST_ROUNDS: usize = 50;

/// A job, as far as it bears on hosts.
pub(super) struct Placed<'a> {
    /// Sorted. Empty where its log names none.
    pub hosts: Vec<&'a str>,
    /// Its cause, where it failed or is stuck.
    pub cause: Option<usize>,
    pub blamed: Option<&'a str>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct SuspectHost {
    pub host: String,
    pub failed: usize,
    pub jobs: usize,
}

/// The surest first.
pub(super) fn suspect_hosts(all: &[Placed<'_>]) -> Vec<SuspectHost> {
    let mut left: Vec<&Placed> = all.iter().filter(|it| !it.hosts.is_empty()).collect();
    let is_healthy = |job: &&Placed| job.cause.is_none();
    // Where only failures name their host, nothing tells how many jobs each host ran.
    if 2 * left.iter().copied().filter(is_healthy).count() < all.iter().filter(is_healthy).count() {
        return Vec::new();
    }
    let chance = Chance::up_to(left.len());
    let mut suspects = Vec::new();
    for _ in 0..MOST_ROUNDS {
        let worst = worst_hosts(&left, &chance);
        if worst.is_empty() {
            break;
        }
        // Its jobs are explained, and say nothing against the hosts that shared them.
        left.retain(|job| !worst.iter().any(|host| job.hosts.contains(host)));
        suspects.extend(worst.into_iter().map(|host| {
            let jobs = all.iter().filter(|job| job.hosts.contains(&host));
            SuspectHost {
                host: host.to_owned(),
                failed: jobs.clone().filter(|job| job.cause.is_some()).count(),
                jobs: jobs.count(),
            }
        }));
    }
    suspects
}

#[derive(Default)]
struct Tally {
    jobs: usize,
    /// By cause, and under `None` of any cause.
    failed: BTreeMap<Option<usize>, usize>,
    blamed: usize,
}

impl Tally {
    fn add(&mut self, job: &Placed) {
        self.jobs += 1;
        if job.cause.is_some() {
            *self.failed.entry(None).or_default() += 1;
            *self.failed.entry(job.cause).or_default() += 1;
        }
    }
}

/// The host that chance explains least, with those that the logs cannot tell from it.
fn worst_hosts<'a>(jobs: &[&Placed<'a>], chance: &Chance) -> Vec<&'a str> {
    let (mut all, mut by_host) = (Tally::default(), BTreeMap::<&str, Tally>::new());
    for job in jobs {
        all.add(job);
        for &host in &job.hosts {
            let tally = by_host.entry(host).or_default();
            tally.add(job);
            tally.blamed += usize::from(job.blamed == Some(host));
        }
    }
    all.failed.retain(|_, count| *count >= FEWEST_OF_A_CAUSE);
    // Among many hosts and causes, some always look bad.
    let limit = FALSE_ALARMS / (by_host.len() * all.failed.len()).max(1) as f64;
    let odds = |tally: &Tally| {
        let of_cause = tally.failed.iter().filter_map(|(cause, &failed)| {
            Some(chance.of_at_least(failed, tally.jobs, *all.failed.get(cause)?, all.jobs))
        });
        of_cause.fold(1.0, f64::min)
    };
    let hosts = by_host.iter();
    let mut hosts: Vec<_> = hosts
        .map(|(&host, it)| (host, odds(it), it.blamed))
        .collect();
    hosts.retain(|&(_, odds, _)| odds <= limit);
    hosts.sort_by(|a, b| a.1.total_cmp(&b.1).then(b.2.cmp(&a.2)));
    let equals = hosts.chunk_by(|a, b| (a.1, a.2) == (b.1, b.2)).next();
    equals.into_iter().flatten().map(|it| it.0).collect()
}

/// Fisher's exact test, on a table of the logarithms of factorials.
struct Chance(Vec<f64>);

impl Chance {
    fn up_to(jobs: usize) -> Self {
        let sums = (0..=jobs).scan(0.0, |sum, number| {
            *sum += (number.max(1) as f64).ln();
            Some(*sum)
        });
        Self(sums.collect())
    }

    /// That so many of a host's jobs fail, if `all_failed` of `all` jobs fail wherever they run.
    fn of_at_least(&self, failed: usize, jobs: usize, all_failed: usize, all: usize) -> f64 {
        let ways = |n: usize, k: usize| self.0[n] - self.0[k] - self.0[n - k];
        let exactly = |count: usize| {
            (ways(all_failed, count) + ways(all - all_failed, jobs - count) - ways(all, jobs)).exp()
        };
        (failed..=jobs.min(all_failed)).map(exactly).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTS: [&str; 12] = [
        "n00", "n01", "n02", "n03", "n04", "n05", "n06", "n07", "n08", "n09", "n10", "n11",
    ];

    /// Low hosts get more jobs, some jobs take neighbouring hosts too, and `bad` kills nine in ten.
    fn array(seed: u64, bad: Option<&'static str>) -> Vec<Placed<'static>> {
        let mut random = fastrand::Rng::with_seed(seed);
        let (jobs, rate) = (random.usize(100..300), random.f64() * 0.3);
        let job = |_| {
            let first = random.usize(..HOSTS.len()).min(random.usize(..HOSTS.len()));
            let hosts = HOSTS[first..].iter().take(random.usize(1..=2));
            let hosts: Vec<&str> = hosts.copied().collect();
            let is_killed = bad.is_some_and(|it| hosts.contains(&it)) && random.f64() < 0.9;
            let by_itself = (random.f64() < rate).then(|| random.usize(1..4));
            Placed {
                hosts,
                cause: is_killed.then_some(0).or(by_itself),
                blamed: None,
            }
        };
        (0..jobs).map(job).collect()
    }

    fn named(jobs: &[Placed]) -> Vec<String> {
        suspect_hosts(jobs).into_iter().map(|it| it.host).collect()
    }

    #[test]
    fn innocent_hosts_are_named_in_under_one_array_of_a_hundred() {
        let alarms = (0..500).filter(|&seed| !named(&array(seed, None)).is_empty());
        assert!(alarms.count() < 5);
    }

    #[test]
    fn a_bad_host_is_named_without_its_neighbours() {
        let right = (0..200).filter(|&seed| named(&array(seed, Some("n04"))) == ["n04"]);
        assert!(right.count() >= 196);
    }

    #[test]
    fn no_host_is_named_where_only_failures_tell_theirs() {
        let mut jobs = array(1, Some("n04"));
        let healthy = jobs.iter_mut().filter(|job| job.cause.is_none());
        healthy.skip(20).for_each(|job| job.hosts.clear());
        assert!(named(&jobs).is_empty());
    }

    #[test]
    fn the_chance_is_that_of_drawing_lots() {
        // 9 choose 6, of 40 choose 6.
        let chance = Chance::up_to(40).of_at_least(6, 6, 9, 40);
        assert!((chance / (84.0 / 3_838_380.0) - 1.0).abs() < 1e-9);
    }
}
