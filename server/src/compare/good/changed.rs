//! Finds the lines that both runs print, but with another value or word.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::profile::{Message, Sample};
use super::values::{Kind, Value, values, without_stamps, words};

/// A column with more values in a good run counts or measures something.
const MOST_VALUES_OF_A_SETTING: usize = 2;
const MOST_CANDIDATES: usize = 32;
/// So many equal first words make two lines one message, such as a motto that is drawn by lot.
const OPENING: usize = 3;

pub(super) struct Changed<'a> {
    pub now: &'a Sample,
    pub was: &'a Sample,
    /// Each as it is now, and as it was.
    pub values: Vec<(String, String)>,
    /// That of the most telling value.
    pub kind: Kind,
}

type Column<'a> = Vec<(Value<'a>, &'a Sample)>;

/// The distinct values in each place of a message.
fn columns<'a>(
    message: &'a Message,
    hosts: &FxHashSet<&str>,
) -> BTreeMap<(usize, usize), Column<'a>> {
    let mut columns: BTreeMap<_, Column> = BTreeMap::new();
    for sample in &message.samples {
        for value in values(&sample.text) {
            let column = columns.entry(value.column).or_default();
            if !hosts.contains(value.text) && column.iter().all(|(it, _)| it.text != value.text) {
                column.push((value, sample));
            }
        }
    }
    columns
}

/// `good` holds the same message from each good run that prints it.
pub(super) fn in_values<'a>(
    message: &'a Message,
    good: &[&'a Message],
    hosts: &FxHashSet<&str>,
) -> Option<Changed<'a>> {
    let is_series = message.is_series || good.iter().any(|it| it.is_series);
    // Of a series only the start is known, so only what stays the same in it can be compared.
    let (most_then, most_now) = match is_series {
        true => (1, 1),
        false => (MOST_VALUES_OF_A_SETTING, MOST_VALUES_OF_A_SETTING + 1),
    };
    let good: Vec<_> = good.iter().map(|it| columns(it, hosts)).collect();
    let lacks = |column: &Column, value: &Value| column.iter().all(|(it, _)| !it.is_like(value));
    let change = |(place, now): (_, Column<'a>)| {
        let mut columns = good.iter().filter_map(|it| it.get(&place));
        let was = columns
            .next()
            .filter(|it| it.len() <= most_then && now.len() <= most_now)?;
        // What differs between good runs is no reason to fail.
        if columns.flatten().any(|(value, _)| lacks(was, value)) {
            return None;
        }
        let index = now.iter().position(|(value, _)| lacks(was, value))?;
        Some((now[index], *was.get(index).or(was.last())?))
    };
    let changes: Vec<_> = columns(message, hosts)
        .into_iter()
        .filter_map(change)
        .collect();
    let kind_of = |now: &Value, was: &Value| now.kind.max(was.kind);
    let &((value, now), (old, was)) = changes
        .iter()
        .min_by_key(|(now, was)| kind_of(&now.0, &was.0))?;
    let on_its_line = changes
        .iter()
        .filter(|((_, sample), _)| sample.place == now.place);
    Some(Changed {
        now,
        was,
        values: (on_its_line.map(|(now, was)| (now.0.text.into(), was.0.text.into()))).collect(),
        kind: kind_of(&value, &old),
    })
}

/// The messages that the failed run lacks, by their first word.
pub(super) struct Lacking<'a>(FxHashMap<&'a str, Vec<(&'a Message, Vec<&'a str>)>>);

impl<'a> Lacking<'a> {
    pub(super) fn new(messages: &[&'a Message]) -> Self {
        let mut by_first_word: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for &message in messages {
            let words = words(&message.first().text);
            if let Some(&first) = words.first() {
                by_first_word
                    .entry(first)
                    .or_default()
                    .push((message, words));
            }
        }
        Self(by_first_word)
    }

    /// Takes the one that a new message stands in for, as `limiter = minmod` does for `limiter = mc`.
    pub(super) fn take_like(
        &mut self,
        message: &'a Message,
        hosts: &FxHashSet<&str>,
    ) -> Option<(u64, Changed<'a>)> {
        let now = message.first();
        let new = words(&now.text);
        let candidates = self.0.get_mut(new.first()?)?;
        let likeness = |(index, (other, old)): (usize, &(&Message, Vec<&str>))| {
            let shared = new.iter().filter(|word| old.contains(word)).count();
            let has_label = [now, other.first()]
                .iter()
                .all(|it| it.text.contains([':', '=']));
            let is_like = 2 * shared >= new.len().max(old.len()) && (has_label || shared >= 3);
            let opens_alike =
                has_label && new.len() > OPENING && new.get(..OPENING) == old.get(..OPENING);
            (is_like || opens_alike).then_some((!is_like, std::cmp::Reverse(shared), index))
        };
        let (is_loose, _, index) = (candidates.iter().enumerate().take(MOST_CANDIDATES))
            .filter_map(likeness)
            .min()?;
        let (other, old) = candidates.remove(index);
        let was = other.first();
        let parts = |words: Vec<&'a str>, text: &'a str| {
            let values = values(text).into_iter().filter(|it| it.kind <= Kind::Name);
            let parts = words.into_iter().chain(values.map(|it| it.text));
            parts.filter(|it| !hosts.contains(it)).collect::<Vec<_>>()
        };
        let (new, old) = (parts(new, &now.text), parts(old, &was.text));
        let only_in = |one: &[&str], other: &[&str]| {
            let is_own = |it: &&str| {
                other
                    .iter()
                    .all(|known| without_stamps(known) != without_stamps(it))
            };
            one.iter()
                .copied()
                .filter(is_own)
                .collect::<Vec<_>>()
                .join(" ")
        };
        let pair = (only_in(&new, &old), only_in(&old, &new));
        let changed = Changed {
            now,
            was,
            values: Vec::from_iter((pair.0 != pair.1).then_some(pair)),
            kind: if is_loose { Kind::Computed } else { Kind::Name },
        };
        Some((other.hash, changed))
    }
}
