//! Prefix templates such as `[{job},{task}]<{stream}>:`, merged into one tree of small matchers.
//!
//! Every line goes through this, and a regular expression would cost more than all the rest.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::FxBuildHasher;

use super::token::{Slot, Token, tokens};
use crate::hash::mix;

/// The fields of the labels on a line. Hosts are byte ranges of that line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Slots {
    /// The launcher's number for a process, which is its rank unless it starts further ones.
    pub task: Option<u32>,
    pub rank: Option<u32>,
    pub local: Option<u32>,
    pub job: Option<u32>,
    pub group: Option<u32>,
    pub pid: Option<u32>,
    pub tid: Option<u32>,
    pub host: Option<(u32, u32)>,
    pub is_stderr: bool,
    /// By `Slot`, where its digits start and end. Right only within a line's first bytes.
    pub(super) digits: [(u8, u8); NUMBERS],
}

const NUMBERS: usize = 7;

impl Slots {
    /// In the order of `Slot`.
    #[inline(always)]
    fn numbers(&mut self) -> [&mut Option<u32>; NUMBERS] {
        [
            &mut self.task,
            &mut self.rank,
            &mut self.job,
            &mut self.local,
            &mut self.group,
            &mut self.pid,
            &mut self.tid,
        ]
    }

    #[inline]
    fn set_number(&mut self, slot: Slot, line: &[u8], start: usize, end: usize) {
        *self.numbers()[slot as usize] = Some(decimal(&line[start..end]));
        self.digits[slot as usize] = (start as u8, end as u8);
    }

    #[inline]
    fn store(&mut self, token: &Token, line: &[u8], start: usize, end: usize) {
        match token {
            Token::Host | Token::Node => self.host = Some((start as u32, end as u32)),
            Token::Stream => self.is_stderr = line[start + 3] != b'o',
            Token::Number(Slot::Ignored) => {}
            Token::Number(Slot::PaddedPid) => self.set_number(Slot::Pid, line, start, end),
            Token::Number(slot) => self.set_number(*slot, line, start, end),
            _ => {}
        }
    }

    /// Takes the numbers of a line whose digits stand in the same places.
    #[inline(always)]
    pub(crate) fn read_numbers_again(&mut self, line: &[u8]) {
        let digits = self.digits;
        for (number, (start, end)) in self.numbers().into_iter().zip(digits) {
            if let Some(number) = number {
                *number = decimal(&line[start.into()..end.into()]);
            }
        }
    }

    /// The numbers that tell writers apart, and where the digits of each stand.
    #[inline(always)]
    fn writer_numbers(&self) -> impl Iterator<Item = (Option<u32>, (u8, u8))> {
        let numbers = [
            self.task, self.rank, self.job, self.local, self.group, self.pid,
        ];
        numbers.into_iter().zip(self.digits)
    }

    /// Where the fields stand that tell writers apart. Right only within a line's first bytes.
    pub(crate) fn writer_fields(&self) -> impl Iterator<Item = Range<usize>> {
        let numbers = (self.writer_numbers())
            .filter_map(|(number, (start, end))| number.map(|_| start.into()..end.into()));
        numbers.chain(self.host.map(|(start, end)| start as usize..end as usize))
    }

    /// Hashes those fields, from a line in which they stand in the same places.
    #[inline(always)]
    pub(crate) fn hash_writer(&self, line: &[u8], mut hash: u64) -> u64 {
        let mut add = |word: u64| hash = mix(hash, word);
        for (slot, (number, (start, end))) in (0..).zip(self.writer_numbers()) {
            if number.is_some() {
                add(slot << 32 | u64::from(decimal(&line[start.into()..end.into()])));
            }
        }
        if let Some((start, end)) = self.host {
            add(FxBuildHasher.hash_one(&line[start as usize..end as usize]));
        }
        hash
    }

    /// Adds the fields of a prefix that stands further in.
    pub(crate) fn overlay(&mut self, mut inner: Self) {
        // Under a second launcher's label, the first one's number is not the process's.
        if inner.task.and(self.task).is_some() {
            self.group = self.task;
            self.digits[Slot::Group as usize] = self.digits[Slot::Task as usize];
        }
        for slot in 0..NUMBERS {
            if let Some(number) = *inner.numbers()[slot] {
                (*self.numbers()[slot], self.digits[slot]) = (Some(number), inner.digits[slot]);
            }
        }
        self.host = inner.host.or(self.host);
        self.is_stderr |= inner.is_stderr;
    }
}

#[inline]
fn decimal(digits: &[u8]) -> u32 {
    digits
        .iter()
        .fold(0, |number, digit| number * 10 + u32::from(digit - b'0'))
}

#[derive(Clone, Default)]
pub(crate) struct Templates {
    root: Node,
}

#[derive(Clone, Default)]
struct Node {
    edges: Vec<(Token, Node)>,
    /// By the next byte, a bit for each of the first 64 edges that can take it.
    viable: Vec<u64>,
    prefix: Option<usize>,
}

impl Templates {
    pub(super) fn add(&mut self, template: &str, prefix: usize) -> Result<(), String> {
        let mut node = &mut self.root;
        for token in tokens(template)? {
            let index = match node.edges.iter().position(|(known, _)| *known == token) {
                Some(index) => index,
                None if node.edges.len() == 64 => {
                    return Err("too many templates start alike".into());
                }
                None => {
                    node.viable.resize(257, 0);
                    for (next, viable) in node.viable.iter_mut().enumerate() {
                        *viable |=
                            u64::from(token.may_start(u8::try_from(next).ok())) << node.edges.len();
                    }
                    node.edges.push((token, Node::default()));
                    node.edges.len() - 1
                }
            };
            node = &mut node.edges[index].1;
        }
        node.prefix.get_or_insert(prefix);
        Ok(())
    }

    /// The prefix at `start` and where it ends. Its fields go to `slots`.
    ///
    /// A template wins over those that it extends, and else the earlier one.
    #[inline]
    pub(crate) fn find(
        &self,
        line: &[u8],
        start: usize,
        slots: &mut Slots,
        allowed: &mut impl FnMut(usize) -> bool,
    ) -> Option<(usize, usize)> {
        if self.root.viable(line, start) == 0 {
            return None;
        }
        self.root.find(line, start, slots, allowed)
    }

    /// Whether a template seeks a tab, which can stand far into a line.
    pub(super) fn seeks_tab(template: &str) -> bool {
        tokens(template).is_ok_and(|tokens| tokens.iter().any(Token::seeks_tab))
    }

    /// How far into a line `find` looks at most, but for the templates that seek a tab.
    ///
    /// `ends` gets the end of each template that fits.
    pub(crate) fn reach(&self, line: &[u8], start: usize, ends: &mut Vec<usize>) -> usize {
        self.root.reach(line, start, ends)
    }
}

impl Node {
    fn reach(&self, line: &[u8], at: usize, ends: &mut Vec<usize>) -> usize {
        ends.extend(self.prefix.map(|_| at));
        let viable = match line.get(at) {
            Some(b'0'..=b'9') => (b'0'..=b'9').fold(0, |all, digit| all | self.viable(&[digit], 0)),
            _ => self.viable(line, at),
        };
        let reach_of = |(_, (token, node)): (usize, &(Token, Node))| {
            token
                .end(line, at)
                .map_or(0, |end| node.reach(line, end, ends))
                .max(at + token.examined(&line[at..]))
        };
        self.edges
            .iter()
            .enumerate()
            .filter(|(index, (token, _))| viable >> index & 1 == 1 && !token.seeks_tab())
            .map(reach_of)
            .fold(at + 1, usize::max)
    }

    #[inline]
    fn viable(&self, line: &[u8], at: usize) -> u64 {
        let next = line.get(at).map_or(256, |&byte| usize::from(byte));
        self.viable.get(next).copied().unwrap_or(0)
    }

    fn find(
        &self,
        line: &[u8],
        at: usize,
        slots: &mut Slots,
        allowed: &mut impl FnMut(usize) -> bool,
    ) -> Option<(usize, usize)> {
        let mut viable = self.viable(line, at);
        while viable != 0 {
            let (token, node) = &self.edges[viable.trailing_zeros() as usize];
            viable &= viable - 1;
            let Some(end) = token.end(line, at) else {
                continue;
            };
            if let Some((node, next)) = node.past_fixed_text(line, end)
                && let Some(found) = node.find(line, next, slots, allowed)
            {
                slots.store(token, line, at, end);
                return Some(found);
            }
        }
        self.prefix
            .filter(|&prefix| allowed(prefix))
            .map(|prefix| (prefix, at))
    }

    /// Follows single marks and blanks where there is no choice, which saves most of the recursion.
    #[inline]
    fn past_fixed_text(&self, line: &[u8], mut at: usize) -> Option<(&Self, usize)> {
        let mut node = self;
        while node.prefix.is_none() {
            let viable = std::num::NonZeroU64::new(node.viable(line, at))?;
            match &node.edges[viable.trailing_zeros() as usize] {
                (Token::Byte(_) | Token::Blank, next)
                    if viable.is_power_of_two() && at < line.len() =>
                {
                    (node, at) = (next, at + 1)
                }
                _ => break,
            }
        }
        Some((node, at))
    }
}
