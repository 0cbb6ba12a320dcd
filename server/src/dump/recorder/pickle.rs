//! Prepares a pickle for serde-pickle, which reads it as plain data.
//!
//! That crate builds every value, which takes tens of microseconds for an entry. But most entries of
//! a dump repeat an earlier one in all but their numbers, so [`thin`] leaves it one of each pattern.
//! It also fails on a reference inside a value that is referred to twice, as a dump's frames are, and
//! bounds neither depth nor size. So [`unfold`] writes references out, within bounds.

use anyhow::{Context as _, bail, ensure};
use rustc_hash::FxHashMap;

const DEEPEST: u32 = 32;
/// In bytes, roughly. 2,000 entries of 100 frames each unfold to a third of this.
const HEAVIEST: usize = 256 << 20;
const WEIGHT_OF_A_VALUE: usize = 32;
/// The crate leaves room for 128 items in it.
const WEIGHT_OF_A_TUPLE: usize = 128 * WEIGHT_OF_A_VALUE;
const TOO_MUCH: &str = "it unfolds to more than a dump can hold";
const DAMAGED: &str = "it is damaged";

const MARK: u8 = b'(';
const STOP: u8 = b'.';
const NONE: u8 = b'N';
const FLOAT: u8 = b'G';
const INT_1: u8 = b'K';
const INT_2: u8 = b'M';
const INT_4: u8 = b'J';
const LONG: u8 = 0x8a;
const TRUE: u8 = 0x88;
const FALSE: u8 = 0x89;
const SHORT_TEXT: u8 = 0x8c;
const TEXT: u8 = b'X';
const EMPTY_DICT: u8 = b'}';
const EMPTY_LIST: u8 = b']';
const EMPTY_TUPLE: u8 = b')';
const TUPLE: u8 = b't';
const TUPLE_1: u8 = 0x85;
const TUPLE_3: u8 = 0x87;
const APPEND: u8 = b'a';
const APPENDS: u8 = b'e';
const SET_ITEM: u8 = b's';
const SET_ITEMS: u8 = b'u';
const GET_1: u8 = b'h';
const GET_4: u8 = b'j';
const PUT_1: u8 = b'q';
const PUT_4: u8 = b'r';
const PUT_NEXT: u8 = 0x94;
const PROTOCOL: u8 = 0x80;
const FRAME: u8 = 0x95;

struct Opcodes<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Opcodes<'a> {
    /// An opcode and its argument. Only those that build plain data are known.
    #[inline(always)]
    fn next(&mut self) -> anyhow::Result<(u8, &'a [u8])> {
        const CUT: &str = "it is cut short";
        let (&code, rest) = self.bytes[self.at..].split_first().context(CUT)?;
        let (skipped, length) = match code {
            GET_1 | PUT_1 | INT_1 | PROTOCOL => (0, 1),
            MARK | STOP | NONE | TRUE | FALSE | EMPTY_DICT | EMPTY_LIST | EMPTY_TUPLE | TUPLE => {
                (0, 0)
            }
            TUPLE_1..=TUPLE_3 | APPEND | APPENDS | SET_ITEM | SET_ITEMS | PUT_NEXT => (0, 0),
            INT_2 => (0, 2),
            GET_4 | PUT_4 | INT_4 => (0, 4),
            FLOAT | FRAME => (0, 8),
            LONG | SHORT_TEXT => (1, number(rest.get(..1).context(CUT)?) as usize),
            TEXT => (4, number(rest.get(..4).context(CUT)?) as usize),
            _ => bail!("it is a pickle of more than plain data, or damaged"),
        };
        let argument = rest[skipped..].get(..length).context(CUT)?;
        self.at += 1 + skipped + length;
        Ok((code, argument))
    }
}

/// Little-endian, and without a sign: the numbers that are used have none.
fn number(bytes: &[u8]) -> u64 {
    (bytes.iter().rev()).fold(0, |sum, &byte| sum << 8 | u64::from(byte))
}

/// A pickle with one entry for each pattern, in which each number is replaced by its column.
#[derive(Default)]
pub(super) struct Thinned {
    pub pickle: Vec<u8>,
    /// For each original entry: its pattern, and where its row begins in `numbers`.
    pub rows: Vec<(usize, usize)>,
    pub numbers: Vec<u64>,
}

/// `None` unless the entries are laid out as PyTorch's own pickler does.
pub(super) fn thin(bytes: &[u8]) -> Option<Thinned> {
    let mut opcodes = Opcodes { bytes, at: 0 };
    while opcodes.next().ok()? != (TEXT, b"entries") {}
    let mut code = || Some(opcodes.next().ok()?.0);
    let (PUT_1 | PUT_4, EMPTY_LIST, MARK) = (code()?, code()?, code()?) else {
        return None;
    };
    let mut thinned = Thinned {
        pickle: bytes[..opcodes.at].to_vec(),
        ..Thinned::default()
    };
    let (mut patterns, mut pattern) = (FxHashMap::<Vec<u8>, usize>::default(), Vec::new());
    while bytes[opcodes.at..].starts_with(&[EMPTY_DICT, MARK]) {
        let (row, mut copied, mut depth) = (thinned.numbers.len(), opcodes.at, 1);
        opcodes.at += 2;
        pattern.clear();
        while depth > 0 {
            let start = opcodes.at;
            match opcodes.next().ok()? {
                (MARK, _) => depth += 1,
                (APPENDS | SET_ITEMS | TUPLE, _) => depth -= 1,
                (INT_1 | INT_2 | INT_4 | LONG | FLOAT, argument) if depth == 1 => {
                    let column = u8::try_from(thinned.numbers.len() - row).ok()?;
                    thinned.numbers.push(number(argument));
                    pattern.extend_from_slice(&bytes[copied..start]);
                    pattern.extend([INT_1, column]);
                    copied = opcodes.at;
                }
                _ => {}
            }
        }
        pattern.extend_from_slice(&bytes[copied..opcodes.at]);
        let index = patterns.get(&pattern).copied().unwrap_or_else(|| {
            thinned.pickle.extend_from_slice(&pattern);
            patterns.insert(pattern.clone(), patterns.len());
            patterns.len() - 1
        });
        thinned.rows.push((index, row));
    }
    thinned.pickle.extend_from_slice(&bytes[opcodes.at..]);
    (bytes.get(opcodes.at) == Some(&APPENDS)).then_some(thinned)
}

/// A value that has been written, with all that it holds so far.
#[derive(Clone, Copy)]
struct Value {
    start: Extent,
    end: Extent,
    depth: u32,
    /// Its key among the remembered values.
    key: Option<u64>,
}

/// How much has been written: in bytes, and in the memory that reading it takes.
#[derive(Clone, Copy, Default)]
struct Extent {
    bytes: usize,
    weight: usize,
}

/// Writes each reference out. Refuses what imports or calls, nests deeply, or unfolds to far more than any dump.
pub(super) fn unfold(bytes: &[u8]) -> anyhow::Result<Vec<u8>> {
    let (mut opcodes, mut out) = (Opcodes { bytes, at: 0 }, Vec::new());
    let (mut stack, mut marks) = (Vec::<Value>::new(), Vec::new());
    let mut remembered: FxHashMap<u64, Value> = FxHashMap::default();
    let mut end = Extent::default();
    loop {
        let (at, mut start, mut depth) = (opcodes.at, end, 0);
        let (code, argument) = opcodes.next()?;
        match code {
            PROTOCOL | FRAME => continue,
            PUT_1 | PUT_4 | PUT_NEXT => {
                let top = stack.last_mut().context(DAMAGED)?;
                let key = match code {
                    PUT_NEXT => remembered.len() as u64,
                    _ => number(argument),
                };
                top.key = Some(key);
                remembered.insert(key, *top);
                end.weight += size_of::<Value>();
            }
            GET_1 | GET_4 => {
                let known = remembered.get(&number(argument)).context(DAMAGED)?;
                out.extend_from_within(known.start.bytes..known.end.bytes);
                end.weight += known.end.weight - known.start.weight;
                depth = known.depth;
            }
            _ => {
                out.extend_from_slice(&bytes[at..opcodes.at]);
                end.weight += argument.len()
                    + if code == TUPLE {
                        WEIGHT_OF_A_TUPLE
                    } else {
                        WEIGHT_OF_A_VALUE
                    };
            }
        }
        end.bytes = out.len();
        ensure!(
            end.weight <= HEAVIEST && marks.len() <= DEEPEST as usize,
            TOO_MUCH
        );

        let last = |count: usize| {
            let first = stack.len().checked_sub(count).context(DAMAGED)?;
            anyhow::Ok((first, stack[first].start))
        };
        let items = match code {
            STOP => return Ok(out),
            PUT_1 | PUT_4 | PUT_NEXT => continue,
            MARK => {
                marks.push((stack.len(), start));
                continue;
            }
            APPENDS | SET_ITEMS | TUPLE => Some(marks.pop().context(DAMAGED)?),
            APPEND => Some(last(1)?),
            SET_ITEM => Some(last(2)?),
            TUPLE_1..=TUPLE_3 => Some(last(usize::from(code - TUPLE_1) + 1)?),
            _ => None,
        };
        if let Some((first, start_of_items)) = items {
            let floor = marks.last().map_or(0, |mark| mark.0);
            ensure!((floor..=stack.len()).contains(&first), DAMAGED);
            depth = stack
                .drain(first..)
                .map(|it| it.depth + 1)
                .max()
                .unwrap_or(0);
            start = start_of_items;
            ensure!(depth <= DEEPEST, TOO_MUCH);
        }
        if matches!(code, APPENDS | SET_ITEMS | APPEND | SET_ITEM) {
            let outer = stack.last_mut().context(DAMAGED)?;
            (outer.end, outer.depth) = (end, outer.depth.max(depth));
            remembered.extend(outer.key.map(|key| (key, *outer)));
        } else {
            stack.push(Value {
                start,
                end,
                depth,
                key: None,
            });
        }
    }
}
