//! Ranks, pids and sets of ranks.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

/// A rank in the whole job, or a Charm++ PE.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Rank(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Pid(pub u32);

/// Ranks as sorted, separate runs, written like `0-5,7-511`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct RankSet {
    runs: Vec<(u32, u32)>,
}

impl RankSet {
    pub(crate) fn from_runs(runs: impl IntoIterator<Item = RangeInclusive<u32>>) -> Self {
        let mut runs: Vec<(u32, u32)> = runs.into_iter().map(RangeInclusive::into_inner).collect();
        runs.sort_unstable();
        runs.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1.saturating_add(1);
            if touches {
                kept.1 = kept.1.max(next.1);
            }
            touches
        });
        Self { runs }
    }

    pub(crate) fn union<'a>(sets: impl IntoIterator<Item = &'a RankSet>) -> Self {
        Self::from_runs(sets.into_iter().flat_map(RankSet::runs))
    }

    pub(crate) fn runs(&self) -> impl Iterator<Item = RangeInclusive<u32>> + '_ {
        self.runs.iter().map(|&(first, last)| first..=last)
    }

    /// Every rank. A set from a log or a user can hold billions: prefer [`Self::contains`].
    pub(crate) fn iter(&self) -> impl Iterator<Item = Rank> + '_ {
        self.runs().flatten().map(Rank)
    }

    pub(crate) fn len(&self) -> u64 {
        self.runs
            .iter()
            .map(|&(first, last)| u64::from(last - first) + 1)
            .sum()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// The rank of a set of one.
    pub(crate) fn only(&self) -> Option<Rank> {
        match self.runs[..] {
            [(first, last)] if first == last => Some(Rank(first)),
            _ => None,
        }
    }

    pub(crate) fn contains(&self, rank: Rank) -> bool {
        let index = self.runs.partition_point(|run| run.1 < rank.0);
        self.runs.get(index).is_some_and(|run| run.0 <= rank.0)
    }

    pub(crate) fn without(&self, other: &RankSet) -> Self {
        let mut runs = Vec::new();
        for &(first, last) in &self.runs {
            let mut next = Some(first);
            let skipped = other.runs.partition_point(|hole| hole.1 < first);
            for hole in other.runs[skipped..]
                .iter()
                .take_while(|hole| hole.0 <= last)
            {
                runs.extend(
                    next.filter(|&next| next < hole.0)
                        .map(|next| (next, hole.0 - 1)),
                );
                next = hole.1.checked_add(1);
            }
            runs.extend(next.filter(|&next| next <= last).map(|next| (next, last)));
        }
        Self { runs }
    }

    /// "rank 3" or "ranks 0-5,7", for a sentence: a ragged set is cut short and counted.
    pub(crate) fn in_words(&self) -> String {
        const MOST_RUNS: usize = 12;
        match self.only() {
            Some(rank) => format!("rank {rank}"),
            None if self.runs.len() <= MOST_RUNS => format!("ranks {self}"),
            None => {
                let head = Self {
                    runs: self.runs[..MOST_RUNS].to_vec(),
                };
                format!("ranks {head},… ({} in all)", self.len())
            }
        }
    }
}

impl FromIterator<Rank> for RankSet {
    fn from_iter<I: IntoIterator<Item = Rank>>(ranks: I) -> Self {
        Self::from_runs(ranks.into_iter().map(|rank| rank.0..=rank.0))
    }
}

impl FromStr for RankSet {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = |digits: &str| match digits.trim() {
            digits if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) => {
                Err(format!("{text:?} is not a set of ranks like 3 or 0-7,12"))
            }
            digits => digits
                .parse::<u32>()
                .map_err(|_| format!("rank {digits} is above the highest possible, {}", u32::MAX)),
        };
        let run = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            let (first, last) = (number(first)?, number(last)?);
            if first > last {
                return Err(format!("the range {first}-{last} runs backwards"));
            }
            Ok(first..=last)
        };
        text.split(',')
            .map(run)
            .collect::<Result<Vec<_>, _>>()
            .map(Self::from_runs)
    }
}

impl fmt::Display for RankSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, &(first, last)) in self.runs.iter().enumerate() {
            let comma = if index == 0 { "" } else { "," };
            write!(f, "{comma}{first}")?;
            if last != first {
                write!(f, "-{last}")?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Rank {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for Pid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
