//! The one table of settings.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::Settings;

pub(super) struct Definition {
    /// As written in a TOML file.
    pub key: &'static str,
    pub field: Field,
    pub description: &'static str,
}

/// A setting's type, and where its value goes.
#[derive(Clone, Copy)]
pub(super) enum Field {
    Switch(fn(&mut Settings) -> &mut bool),
    Count(fn(&mut Settings) -> &mut usize),
    Folders(fn(&mut Settings) -> &mut Vec<PathBuf>),
    PrefixMap(fn(&mut Settings) -> &mut Vec<(String, PathBuf)>),
    /// Places on the network. A workspace comes from other people, so it may not name any.
    Hosts(fn(&mut Settings) -> &mut Vec<String>),
}

pub(super) const DEFINITIONS: &[Definition] = &[
    Definition {
        key: "source-roots",
        field: Field::Folders(|settings| &mut settings.source_roots),
        description: "Folders to search for source files, besides the workspace.",
    },
    Definition {
        key: "binary-dirs",
        field: Field::Folders(|settings| &mut settings.binary_dirs),
        description: "Folders to search for the programs and libraries that a log names.",
    },
    Definition {
        key: "debug-dirs",
        field: Field::Folders(|settings| &mut settings.debug_dirs),
        description: "Folders of separate debug files, laid out like `/usr/lib/debug`.",
    },
    Definition {
        key: "prefix-map",
        field: Field::PrefixMap(|settings| &mut settings.prefix_map),
        description: "Prefixes of source and binary paths where the job was built or run, each with the folder that holds those files here.",
    },
    Definition {
        key: "debuginfod-servers",
        field: Field::Hosts(|settings| &mut settings.debuginfod_servers),
        description: "debuginfod servers to ask for debug information. They learn the build ids of the binaries.",
    },
    Definition {
        key: "catalogue",
        field: Field::Switch(|settings| &mut settings.catalogue),
        description: "Match failures against the built-in known issues.",
    },
    Definition {
        key: "threads",
        field: Field::Count(|settings| &mut settings.threads),
        description: "How many threads read a big log or many files, up to 64. 0 means one for each core, up to 4.",
    },
    Definition {
        key: "merge-ranks",
        field: Field::Switch(|settings| &mut settings.merge_ranks),
        description: "In the by-rank text, print ranks that said the same thing once, under their rank set.",
    },
    Definition {
        key: "diagnostics",
        field: Field::Switch(|settings| &mut settings.diagnostics),
        description: "Mark failures as problems in the editor.",
    },
    Definition {
        key: "code-lens",
        field: Field::Switch(|settings| &mut settings.code_lens),
        description: "Show the first cause, with links to the views, at the top of a log.",
    },
    Definition {
        key: "inlay-hints",
        field: Field::Switch(|settings| &mut settings.inlay_hints),
        description: "Show the function, file and line beside frames that print none.",
    },
];

impl Definition {
    /// Finds a setting by its name in a file or in an editor.
    pub(super) fn named(name: &str) -> Option<&'static Self> {
        let mut definitions = DEFINITIONS.iter();
        definitions.find(|definition| definition.key == name || definition.editor_key() == name)
    }

    /// `sourceRoots` for `source-roots`.
    pub(super) fn editor_key(&self) -> String {
        let mut words = self.key.split('-');
        let mut name = words.next().unwrap_or_default().to_owned();
        for word in words {
            name += &word[..1].to_uppercase();
            name += &word[1..];
        }
        name
    }

    pub(super) fn default(&self) -> Value {
        match self.field {
            Field::Switch(field) => json!(*field(&mut Settings::default())),
            Field::Count(field) => json!(*field(&mut Settings::default())),
            Field::Folders(_) | Field::Hosts(_) => json!([]),
            Field::PrefixMap(_) => json!({}),
        }
    }

    fn schema(&self) -> Value {
        let text = json!({"type": "string"});
        let mut schema = match self.field {
            Field::Switch(_) => json!({"type": "boolean", "scope": "window"}),
            Field::Count(_) => json!({"type": "integer", "minimum": 0, "scope": "window"}),
            Field::Folders(_) => {
                json!({"type": "array", "items": text, "scope": "machine-overridable"})
            }
            Field::PrefixMap(_) => {
                json!({"type": "object", "additionalProperties": text, "scope": "machine-overridable"})
            }
            // VS Code does not read a setting of this scope from a workspace.
            Field::Hosts(_) => json!({"type": "array", "items": text, "scope": "machine"}),
        };
        schema["default"] = self.default();
        schema["markdownDescription"] = json!(self.description);
        schema
    }
}

/// Every setting as a JSON Schema property, in the form of a VS Code manifest.
pub(crate) fn schema() -> Value {
    let property = |definition: &Definition| {
        let name = format!("ranklens.{}", definition.editor_key());
        (name, definition.schema())
    };
    Value::Object(DEFINITIONS.iter().map(property).collect())
}
