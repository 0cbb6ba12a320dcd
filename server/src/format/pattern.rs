//! A regular expression over bytes that is compiled when first needed, and the fields it captures.

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

const COMPILED_SIZE_LIMIT: usize = 4 << 20;

/// What a named group can capture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    Message,
    Reason,
    Inner,
    Signal,
    Exit,
    Status,
    Code,
    Rank,
    Member,
    Local,
    Tasks,
    Host,
    Pid,
    Tid,
    Alias,
    Launch,
    Group,
    Size,
    Awaited,
    Operation,
    Sequence,
    Daemon,
    Lead,
    Agent,
    Heading,
    Number,
    Function,
    Module,
    Offset,
    ModuleOffset,
    DecimalOffset,
    Address,
    End,
    File,
    Line,
    Source,
}

const FIELDS: [(&str, Field); 36] = [
    ("message", Field::Message),
    ("reason", Field::Reason),
    ("inner", Field::Inner),
    ("signal", Field::Signal),
    ("exit", Field::Exit),
    ("status", Field::Status),
    ("code", Field::Code),
    ("rank", Field::Rank),
    ("member", Field::Member),
    ("local", Field::Local),
    ("tasks", Field::Tasks),
    ("host", Field::Host),
    ("pid", Field::Pid),
    ("tid", Field::Tid),
    ("alias", Field::Alias),
    ("launch", Field::Launch),
    ("group", Field::Group),
    ("size", Field::Size),
    ("awaited", Field::Awaited),
    ("operation", Field::Operation),
    ("sequence", Field::Sequence),
    ("daemon", Field::Daemon),
    ("lead", Field::Lead),
    ("agent", Field::Agent),
    ("heading", Field::Heading),
    ("n", Field::Number),
    ("function", Field::Function),
    ("module", Field::Module),
    ("offset", Field::Offset),
    ("module_offset", Field::ModuleOffset),
    ("decimal_offset", Field::DecimalOffset),
    ("address", Field::Address),
    ("end", Field::End),
    ("file", Field::File),
    ("line", Field::Line),
    ("source", Field::Source),
];

pub(crate) struct Pattern {
    source: String,
    compiled: OnceLock<Result<Compiled, String>>,
}

struct Compiled {
    regex: Regex,
    /// Each named group's index and field.
    groups: Vec<(usize, Field)>,
}

/// Where a pattern's fields lie in the text that it matched.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Found {
    whole: (u32, u32),
    fields: [(u32, u32); FIELDS.len()],
}

impl Pattern {
    pub(super) fn new(source: String) -> Self {
        Self {
            source,
            compiled: OnceLock::new(),
        }
    }

    /// Compiles it now, and says what is wrong with it.
    pub(super) fn check(&self) -> Result<(), String> {
        self.compiled().as_ref().map(drop).map_err(Clone::clone)
    }

    pub(crate) fn is_match(&self, text: &[u8]) -> bool {
        self.compiled()
            .as_ref()
            .is_ok_and(|compiled| compiled.regex.is_match(text))
    }

    pub(crate) fn find(&self, text: &[u8]) -> Option<Found> {
        let compiled = self.compiled().as_ref().ok()?;
        // Most attempts fail, and only a search for captures allocates.
        if !compiled.regex.is_match(text) {
            return None;
        }
        let captures = compiled.regex.captures(text)?;
        let range = |group| Some(captures.get(group)?.range()).filter(|range| !range.is_empty());
        let pair = |range: std::ops::Range<usize>| (range.start as u32, range.end as u32);
        let mut found = Found {
            whole: range(0).map(pair).unwrap_or_default(),
            ..Found::default()
        };
        for &(group, field) in compiled.groups.iter().rev() {
            if let Some(range) = range(group) {
                found.fields[field as usize] = pair(range);
            }
        }
        Some(found)
    }

    fn compiled(&self) -> &Result<Compiled, String> {
        self.compiled.get_or_init(|| {
            let regex = RegexBuilder::new(&self.source)
                .unicode(false)
                .size_limit(COMPILED_SIZE_LIMIT)
                .build()
                .map_err(|error| {
                    let error = error.to_string();
                    let cause = error.lines().last().unwrap_or_default();
                    format!(
                        "the pattern is not valid: {}",
                        cause.trim_start_matches("error: ")
                    )
                })?;
            let named = regex
                .capture_names()
                .enumerate()
                .filter_map(|(index, name)| Some((index, name?)));
            let groups = named
                .map(|(index, name)| Ok((index, field_named(name)?)))
                .collect::<Result<_, String>>()?;
            Ok(Compiled { regex, groups })
        })
    }
}

/// A group's name may end in a digit, so that alternatives can capture the same field.
impl Default for Found {
    fn default() -> Self {
        Self {
            whole: (0, 0),
            fields: [(0, 0); FIELDS.len()],
        }
    }
}

fn field_named(group: &str) -> Result<Field, String> {
    let name = group.trim_end_matches(|character: char| character.is_ascii_digit());
    let known = FIELDS
        .iter()
        .find(|(known, _)| *known == name)
        .map(|&(_, field)| field);
    known.ok_or_else(|| {
        let names = FIELDS.map(|(name, _)| name).join(", ");
        format!("the pattern captures `{group}`, which is none of: {names}")
    })
}

/// With or without `0x`.
pub(crate) fn hexadecimal(text: &[u8]) -> Option<u64> {
    let digits = Some(text.strip_prefix(b"0x").unwrap_or(text))
        .filter(|digits| (1..=16).contains(&digits.len()))?;
    digits.iter().try_fold(0, |number, &digit| {
        Some(number << 4 | u64::from(char::from(digit).to_digit(16)?))
    })
}

impl Found {
    pub(crate) fn start(&self, field: Field) -> Option<usize> {
        let (start, end) = self.fields[field as usize];
        (end > start).then_some(start as usize)
    }

    pub(crate) fn has(&self, field: Field) -> bool {
        self.start(field).is_some()
    }

    pub(crate) fn whole(&self) -> std::ops::Range<usize> {
        self.whole.0 as usize..self.whole.1 as usize
    }

    pub(crate) fn bytes<'a>(&self, field: Field, text: &'a [u8]) -> Option<&'a [u8]> {
        text.get(self.start(field)?..self.fields[field as usize].1 as usize)
    }

    pub(crate) fn text<'a>(&self, field: Field, text: &'a [u8]) -> Option<&'a str> {
        std::str::from_utf8(self.bytes(field, text)?).ok()
    }

    pub(crate) fn number<T: std::str::FromStr>(&self, field: Field, text: &[u8]) -> Option<T> {
        self.text(field, text)?.parse().ok()
    }

    pub(crate) fn hex(&self, field: Field, text: &[u8]) -> Option<u64> {
        hexadecimal(self.bytes(field, text)?)
    }

    /// Each captured field's name and text.
    pub(crate) fn named<'a>(
        &self,
        text: &'a [u8],
    ) -> impl Iterator<Item = (&'static str, &'a str)> {
        FIELDS
            .iter()
            .filter_map(move |&(name, field)| Some((name, self.text(field, text)?)))
    }
}
