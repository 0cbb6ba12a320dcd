//! A job's number, as the name of its log gives it.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

/// An `index` surely numbers the jobs of an array. A `part` may also number steps or tasks.
const SCHEDULERS_NAMES: [&str; 4] = [
    // Slurm and LSF.
    r"^(?:slurm|lsf)[._-]?(?<job>[0-9]+)(?:_(?<index>[0-9]+)|[.-](?<part>[0-9]+))?(?:[._-]|$)",
    // PBS, Torque, Grid Engine and LSF.
    r"\.[oe](?<job>[0-9]+)(?:[._-](?<index>[0-9]+))?$",
    // PBS, where it is given a folder.
    r"^(?<job>[0-9]+)(?:\[(?<index>[0-9]+)\])?\..*\.(?:OU|ER)$",
    r"^flux-(?<job>[fƒ][0-9A-Za-z]+|[0-9]+)(?:[.-]|$)",
];
/// What users make of `%x-%A_%a.out` and `%x.%j.out`.
const USERS_NAMES: [&str; 2] = [
    r"(?:^|[._-])(?<job>[1-9][0-9]{3,})_(?<index>[0-9]+)(?:\.(?:out|err|log|o|e))?$",
    r"(?:^|[._-])(?<job>[1-9][0-9]{4,})(?:[.-](?<part>[0-9]+))?\.(?:out|err|o|e)$",
];

static PATTERNS: LazyLock<Vec<(Regex, bool)>> = LazyLock::new(|| {
    let schedulers = SCHEDULERS_NAMES.iter().map(|it| (it, true));
    let all = schedulers.chain(USERS_NAMES.iter().map(|it| (it, false)));
    all.filter_map(|(source, is_schedulers)| Some((Regex::new(source).ok()?, is_schedulers)))
        .collect()
});

/// What a file's name says of the job's number.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct JobId {
    pub job: String,
    /// In its array.
    pub index: Option<u32>,
    pub part: Option<u32>,
    pub is_schedulers: bool,
}

impl JobId {
    pub(crate) fn of(name: &str) -> Option<Self> {
        PATTERNS.iter().find_map(|(pattern, is_schedulers)| {
            let found = pattern.captures(name)?;
            let number = |group| found.name(group)?.as_str().parse().ok();
            Some(Self {
                job: found["job"].to_owned(),
                index: number("index"),
                part: number("part"),
                is_schedulers: *is_schedulers,
            })
        })
    }

    /// From `7` or `7_1`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (job, index) = match text.split_once('_') {
            Some((job, index)) => (job, Some(index.parse().ok()?)),
            None => (text, None),
        };
        job.parse::<u64>().is_ok().then(|| Self {
            job: job.to_owned(),
            index,
            ..Self::default()
        })
    }

    /// As in `error_20231205_121338.log`. It tells jobs apart, but no scheduler knows it.
    pub(crate) fn is_date(&self) -> bool {
        let digits = self.job.get(..8).filter(|_| !self.is_schedulers);
        let date = digits.and_then(|it| jiff::civil::Date::strptime("%Y%m%d", it).ok());
        date.is_some_and(|date| (2000..2050).contains(&date.year()))
    }

    /// Whether nothing says that they are two jobs.
    pub(crate) fn may_be(&self, other: &Self) -> bool {
        let indices = self.index.zip(other.index);
        self.job == other.job && indices.is_none_or(|(one, other)| one == other)
    }
}

/// As Slurm writes it.
impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.index {
            Some(index) => write!(f, "{}_{index}", self.job),
            None => f.write_str(&self.job),
        }
    }
}
