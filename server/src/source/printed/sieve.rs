//! Rules out, without parsing them, the files that cannot have printed any of a few lines.

use memchr::memmem::Finder;

use super::pattern::TELLING_LETTERS;

/// Each costs a pass over all source, and more would cost as much as parsing it.
const MOST_PROBES: usize = 200;
const SHORTEST_WORD: usize = 3;
const SHORTEST_PAIR: usize = 10;

pub(super) struct Sieve(Vec<Probes>);

struct Probes {
    /// Two words that follow each other. One such pair lets a file pass.
    pairs: Vec<Finder<'static>>,
    /// For a statement with a value between any two of its words. The longest come first.
    words: Vec<Finder<'static>>,
    /// How many letters of `words` let a file pass.
    needed: usize,
}

impl Sieve {
    /// `None` where there are too many lines for it to save time.
    pub(super) fn new(lines: &[String]) -> Option<Self> {
        let all: Vec<Probes> = lines.iter().map(|line| Probes::of(line)).collect();
        let count = all.iter().map(|it| it.pairs.len() + it.words.len());
        (count.sum::<usize>() <= MOST_PROBES).then_some(Self(all))
    }

    pub(super) fn passes(&self, source: &[u8]) -> bool {
        self.0.iter().any(|probes| probes.pass(source))
    }
}

impl Probes {
    fn of(line: &str) -> Self {
        let is_word = |word: &&str| word.chars().all(char::is_alphabetic);
        let tokens = line.split(|it: char| !it.is_alphanumeric() && !"_/".contains(it));
        let tokens: Vec<&str> = tokens.collect();
        let pairs = tokens
            .windows(2)
            .filter(|pair| pair.iter().all(|it| is_word(it) && !it.is_empty()));
        let pairs = pairs
            .map(|pair| pair.join(" "))
            .filter(|it| it.len() >= SHORTEST_PAIR);

        let words = line.split(|it: char| !it.is_alphabetic());
        let mut words: Vec<&str> = words.filter(|it| it.len() >= SHORTEST_WORD).collect();
        words.sort_by_key(|word| (std::cmp::Reverse(word.len()), *word));
        words.dedup();
        let plain = words.iter().filter(|word| tokens.contains(word));
        let plain: usize = plain.map(|word| word.len()).sum();
        Self {
            pairs: pairs.map(|pair| Finder::new(&pair).into_owned()).collect(),
            words: words
                .iter()
                .map(|word| Finder::new(word).into_owned())
                .collect(),
            needed: (plain / 2).min(TELLING_LETTERS * 3 / 4),
        }
    }

    fn pass(&self, source: &[u8]) -> bool {
        let found = self.words.iter().filter(|word| word.find(source).is_some());
        let mut letters = found.scan(0, |sum, word| {
            *sum += word.needle().len();
            Some(*sum)
        });
        letters.any(|sum| sum >= self.needed)
            || self.pairs.iter().any(|it| it.find(source).is_some())
    }
}
