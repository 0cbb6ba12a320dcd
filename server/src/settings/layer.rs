//! One origin of settings: a file or the editor.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::definition::{DEFINITIONS, Definition, Field};
use super::{Problem, Settings, Trust, WORKSPACE_FILE};

const LARGEST_FILE: u64 = 1 << 20;
const UNTRUSTED: &str = "is off until you trust this workspace";
const NAMES_HOSTS: &str = "names hosts, so a workspace cannot set it; move it to your own settings";

#[derive(Default)]
pub(super) struct Layer {
    /// `None` for the editor.
    file: Option<PathBuf>,
    /// What relative paths start from.
    base: PathBuf,
    /// Why it may not name folders, and why not hosts.
    no_folders: Option<&'static str>,
    no_hosts: Option<&'static str>,
    entries: Vec<Entry>,
    /// Why nothing could be read, and on which line.
    fault: Option<(u32, String)>,
}

struct Entry {
    key: String,
    value: Value,
    line: u32,
}

impl Layer {
    pub(super) fn of_workspace(root: &Path, trust: Trust) -> Self {
        let file = root.join(WORKSPACE_FILE);
        if super::ownership::is_planted(&file) {
            let reason = "is not read: it is another user's, in a folder that anyone can write to";
            return Self {
                file: Some(file),
                fault: Some((1, reason.to_owned())),
                ..Self::default()
            };
        }
        Self {
            no_folders: (trust == Trust::Untrusted).then_some(UNTRUSTED),
            no_hosts: Some(NAMES_HOSTS),
            ..Self::of_file(&file)
        }
    }

    pub(super) fn of_editor(section: &Value, workspace: Option<&PathBuf>, trust: Trust) -> Self {
        let mut layer = Self {
            base: workspace.cloned().unwrap_or_default(),
            no_hosts: (trust == Trust::Untrusted).then_some(UNTRUSTED),
            ..Self::default()
        };
        match section.get("ranklens").unwrap_or(section) {
            Value::Object(values) => {
                let chosen = values.iter().filter(|(key, value)| is_chosen(key, value));
                layer.entries.extend(chosen.map(|(key, value)| Entry {
                    key: key.clone(),
                    value: value.clone(),
                    line: 0,
                }));
            }
            other if is_blank(other) => {}
            _ => layer.fault = Some((0, "`ranklens` must be an object".to_owned())),
        }
        layer
    }

    pub(super) fn of_file(file: &Path) -> Self {
        let mut layer = Self {
            file: Some(file.to_owned()),
            base: file.parent().unwrap_or(file).to_owned(),
            ..Self::default()
        };
        match read(file).map(|text| parse(&text)) {
            Ok(Ok(entries)) => layer.entries = entries,
            Ok(Err(fault)) => layer.fault = Some(fault),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => layer.fault = Some((1, format!("cannot be read: {error}"))),
        }
        layer
    }

    /// Applies every sound entry, and reports the others.
    pub(super) fn apply(self, settings: &mut Settings) -> Vec<Problem> {
        let refused = self.entries.iter().filter_map(|entry| {
            let message = self.set(entry, settings).err()?;
            Some((entry.line, message))
        });
        let faults = self.fault.clone().into_iter().chain(refused);
        faults
            .map(|(line, message)| Problem {
                place: self.file.clone().map(|file| (file, line)),
                message,
            })
            .collect()
    }

    fn set(&self, entry: &Entry, settings: &mut Settings) -> Result<(), String> {
        let Some(definition) = Definition::named(&entry.key) else {
            return Err(self.unknown(&entry.key));
        };
        let refusal = match definition.field {
            Field::Switch(_) | Field::Count(_) => None,
            Field::Folders(_) | Field::PrefixMap(_) => self.no_folders,
            Field::Hosts(_) => self.no_hosts,
        };
        if let Some(reason) = refusal {
            return Err(format!("`{}` {reason}", entry.key));
        }
        match definition.field {
            Field::Switch(field) => *field(settings) = entry.value_as("true or false")?,
            Field::Count(field) => *field(settings) = entry.value_as("a whole number, like 8")?,
            Field::Folders(field) => {
                let folders: Vec<String> = entry.value_as("a list of folders, like [\"build\"]")?;
                field(settings).splice(..0, folders.iter().map(|folder| self.resolve(folder)));
            }
            Field::PrefixMap(field) => {
                let map: BTreeMap<String, String> =
                    entry.value_as("a table from prefixes to folders")?;
                let pairs = map.into_iter().map(|(from, to)| (from, self.resolve(&to)));
                field(settings).splice(..0, pairs);
            }
            Field::Hosts(field) => {
                let hosts: Vec<String> = entry.value_as("a list of strings")?;
                field(settings).splice(..0, hosts);
            }
        }
        Ok(())
    }

    fn resolve(&self, path: &str) -> PathBuf {
        let path = Path::new(path);
        let full = match (path.strip_prefix("~"), etcetera::home_dir()) {
            (Ok(rest), Ok(home)) => home.join(rest),
            _ => self.base.join(path),
        };
        full.components().collect()
    }

    fn unknown(&self, key: &str) -> String {
        let name = |definition: &Definition| match self.file {
            Some(_) => definition.key.to_owned(),
            None => definition.editor_key(),
        };
        let letters = |name: &str| name.to_lowercase().replace(['-', '_'], "");
        let near = DEFINITIONS
            .iter()
            .map(|definition| {
                (
                    strsim::osa_distance(&letters(key), &letters(definition.key)),
                    definition,
                )
            })
            .min_by_key(|&(distance, _)| distance)
            .filter(|&(distance, _)| distance <= 2);
        let key = key.escape_debug();
        match near {
            Some((_, near)) => format!("unknown setting `{key}`; did you mean `{}`?", name(near)),
            None => {
                let names: Vec<String> = DEFINITIONS.iter().map(name).collect();
                format!("unknown setting `{key}`; there are {}", names.join(", "))
            }
        }
    }
}

impl Entry {
    fn value_as<T: DeserializeOwned>(&self, expected: &str) -> Result<T, String> {
        T::deserialize(&self.value).map_err(|_| format!("`{}` must be {expected}", self.key))
    }
}

/// VS Code sends every default, which must not override a file, and the client's own settings.
fn is_chosen(key: &str, value: &Value) -> bool {
    let is_default = Definition::named(key).is_some_and(|known| known.default() == *value);
    !(is_default || is_blank(value) || matches!(key, "server" | "trace"))
}

/// Lua has one empty table for both lists and objects.
fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(items) => items.is_empty(),
        _ => false,
    }
}

fn read(file: &Path) -> io::Result<String> {
    // Opening a FIFO would wait for ever.
    let metadata = std::fs::metadata(file)?;
    if !metadata.is_file() || metadata.len() > LARGEST_FILE {
        return Err(io::Error::other("it is not a plain file of at most 1 MB"));
    }
    // This follows a byte order mark, also one of UTF-16.
    let bytes = std::fs::read(file)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

fn parse(text: &str) -> Result<Vec<Entry>, (u32, String)> {
    let breaks: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let line_at = |offset: usize| breaks.partition_point(|&end| end < offset) as u32 + 1;
    let table: BTreeMap<toml::Spanned<String>, Value> = toml::from_str(text).map_err(|error| {
        let line = error.span().map_or(1, |span| line_at(span.start));
        (
            line,
            format!("not TOML, so the file is left out: {}", error.message()),
        )
    })?;
    let entry = |(key, value): (toml::Spanned<String>, Value)| Entry {
        line: line_at(key.span().start),
        key: key.into_inner(),
        value,
    };
    let mut entries: Vec<Entry> = table.into_iter().map(entry).collect();
    entries.sort_by_key(|entry| entry.line);
    Ok(entries)
}
