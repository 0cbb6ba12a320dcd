//! One rank's dump, in as little memory as thousands of them need.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex};

use anyhow::{Context as _, anyhow, bail};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::operation::{Operation, Tensors};
use super::pickle;
use crate::dump::one_line;
use crate::model::RankSet;
use crate::threads::locked;

const MOST_FRAMES: usize = 200;

pub(super) struct Recording {
    /// The process groups that its records use.
    pub groups: Vec<Group>,
    /// The ranks of all groups that it knows.
    pub everyone: RankSet,
    calls: Vec<Call>,
    /// Oldest first.
    pub records: Vec<Record>,
}

/// Groups with other members can have the same name.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Group {
    pub name: String,
    pub description: String,
    /// Empty where the dump does not say, as gloo's do not.
    pub members: Arc<RankSet>,
}

#[derive(Clone, Copy)]
pub(super) struct Record {
    call: u32,
    /// Counts the collectives of its group.
    pub number: u32,
    /// In nanoseconds since 1970.
    pub time: u64,
}

/// All of a record but its number and time.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Call {
    /// An index into the recording's groups.
    pub group: u32,
    pub progress: Progress,
    pub operation: Arc<Operation>,
    /// Innermost first. JSON has none.
    pub frames: Arc<Vec<Frame>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Progress {
    Open,
    /// Gloo records only that it is over, even where it timed out.
    Over,
    Completed,
}

#[derive(Deserialize, PartialEq, Eq, Hash)]
pub(super) struct Frame {
    pub name: String,
    pub filename: String,
    pub line: i64,
}

#[derive(Deserialize)]
struct Dump {
    #[serde(default)]
    entries: Vec<Entry>,
    pg_config: BTreeMap<String, GroupEntry>,
}

#[derive(Deserialize)]
struct GroupEntry {
    /// Like `[0, 1]`.
    ranks: String,
}

#[derive(Deserialize)]
struct Entry {
    process_group: (String, String),
    collective_seq_id: u64,
    time_created_ns: u64,
    profiling_name: String,
    #[serde(default)]
    is_p2p: bool,
    input_sizes: Vec<Vec<i64>>,
    output_sizes: Vec<Vec<i64>>,
    #[serde(default)]
    input_dtypes: Vec<String>,
    #[serde(default)]
    output_dtypes: Vec<String>,
    state: String,
    retired: bool,
    #[serde(default)]
    frames: Vec<Frame>,
}

/// What the ranks have in common is kept once.
#[derive(Default)]
pub(super) struct Shared {
    operations: Mutex<FxHashSet<Arc<Operation>>>,
    frames: Mutex<FxHashSet<Arc<Vec<Frame>>>>,
    members: Mutex<FxHashSet<Arc<RankSet>>>,
}

fn share<T: Eq + Hash>(all: &Mutex<FxHashSet<Arc<T>>>, value: T) -> Arc<T> {
    let mut all = locked(all);
    all.get(&value).cloned().unwrap_or_else(|| {
        let value = Arc::new(value);
        all.insert(value.clone());
        value
    })
}

impl Recording {
    pub(super) fn parse(bytes: &[u8], shared: &Shared) -> anyhow::Result<Self> {
        let foreign = |error: &dyn std::fmt::Display| {
            anyhow!("it is no dump of the flight recorder of PyTorch 2.4 or later ({error})")
        };
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        match bytes {
            [] => bail!("it is empty, as when its process ends while writing it"),
            [b'{', ..] => match serde_json::from_slice(bytes) {
                Ok(dump) => Self::of(dump, None, shared),
                Err(error) if error.is_eof() => bail!("it is cut short"),
                Err(error) => Err(foreign(&error)),
            },
            [0x80, ..] => {
                let thinned = pickle::thin(bytes);
                let plain = pickle::unfold(thinned.as_ref().map_or(bytes, |it| &it.pickle))?;
                let dump = serde_pickle::from_slice(&plain, serde_pickle::DeOptions::new());
                Self::of(dump.map_err(|it| foreign(&it))?, thinned, shared)
            }
            _ => bail!("it is neither a pickle nor JSON"),
        }
    }

    fn of(dump: Dump, thinned: Option<pickle::Thinned>, shared: &Shared) -> anyhow::Result<Self> {
        let members = |(name, group): (String, GroupEntry)| {
            let ranks = group.ranks.trim_matches(['[', ']']).parse();
            (name, share(&shared.members, ranks.unwrap_or_default()))
        };
        let members: BTreeMap<_, Arc<RankSet>> = dump.pg_config.into_iter().map(members).collect();
        let mut recording = Self {
            groups: Vec::new(),
            everyone: RankSet::union(members.values().map(|it| &**it)),
            calls: Vec::new(),
            records: Vec::new(),
        };
        let (mut groups, mut calls) = (FxHashMap::default(), FxHashMap::default());
        let mut patterns = Vec::with_capacity(dump.entries.len());
        for mut entry in dump.entries {
            let group = groups.entry(std::mem::take(&mut entry.process_group));
            let group = *group.or_insert_with_key(|(name, description): &(String, String)| {
                recording.groups.push(Group {
                    name: one_line(name),
                    description: one_line(description),
                    members: members.get(name).cloned().unwrap_or_default(),
                });
                recording.groups.len() as u32 - 1
            });
            let numbers = (entry.collective_seq_id, entry.time_created_ns);
            let call = calls.entry(entry.call(group, shared));
            let call = *call.or_insert_with_key(|call| {
                recording.calls.push(call.clone());
                recording.calls.len() as u32 - 1
            });
            patterns.push((call, numbers.0, numbers.1));
        }
        let record = |(call, number, time): (u32, u64, u64)| Record {
            call,
            number: number as u32,
            time,
        };
        recording.records = match thinned {
            None => patterns.into_iter().map(record).collect(),
            Some(thinned) => {
                let of_row = |&(pattern, row): &(usize, usize)| {
                    let (call, number, time) = *patterns.get(pattern)?;
                    let cell = |column| thinned.numbers[row..].get(column as usize).copied();
                    Some(record((call, cell(number)?, cell(time)?)))
                };
                let records: Option<_> = thinned.rows.iter().map(of_row).collect();
                records.context("it is damaged")?
            }
        };
        recording.records.shrink_to_fit();
        Ok(recording)
    }

    pub(super) fn call(&self, record: &Record) -> &Call {
        &self.calls[record.call as usize]
    }

    pub(super) fn has_frames(&self) -> bool {
        self.calls.iter().any(|call| !call.frames.is_empty())
    }
}

impl Entry {
    fn call(mut self, group: u32, shared: &Shared) -> Call {
        let progress = match &*self.state {
            "completed" => Progress::Completed,
            _ if self.retired && self.profiling_name.starts_with("gloo:") => Progress::Over,
            _ => Progress::Open,
        };
        let operation = Operation::new(
            &self.profiling_name,
            self.is_p2p,
            Tensors::new(self.input_sizes, self.input_dtypes),
            Tensors::new(self.output_sizes, self.output_dtypes),
        );
        // With `TORCH_FR_CPP_STACK`, PyTorch's own frames stand between the program's.
        self.frames
            .retain(|it| it.line > 0 && it.filename.ends_with(".py"));
        self.frames.truncate(MOST_FRAMES);
        Call {
            group,
            progress,
            operation: share(&shared.operations, operation),
            frames: share(&shared.frames, self.frames),
        }
    }
}
