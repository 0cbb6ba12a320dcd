//! Advice in an editor's terms: a setting, and the action that sets it, in place of a flag.

use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::source::{Besides, FolderSetting, Note, Remedy};

/// The editor's name for each setting to which it can add a folder, by the setting's key.
#[derive(Default, Deserialize)]
pub(crate) struct EditorSettings(FxHashMap<String, String>);

impl EditorSettings {
    pub(crate) fn worded(&self, note: &Note) -> String {
        let Some(Remedy { setting, besides }) = note.remedy else {
            return note.text.clone();
        };
        let setting = match self.0.get(setting.key()) {
            Some(name) => format!("`{name}`, as the code action \"{}\" does", title(setting)),
            None => format!("`{}` of .ranklens.toml", setting.key()),
        };
        let other = match besides {
            Besides::SettingOrPrefixMap => ", or map its path with a `prefix-map`",
            Besides::Nothing | Besides::Setting => "",
        };
        format!("{} in the setting {setting}{other}.", note.text)
    }

    /// The title of the action that adds a folder to the setting, if the editor has one.
    pub(crate) fn action(&self, setting: FolderSetting) -> Option<&'static str> {
        self.0.contains_key(setting.key()).then(|| title(setting))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

fn title(setting: FolderSetting) -> &'static str {
    match setting {
        FolderSetting::SourceRoots => "Add a source folder",
        FolderSetting::BinaryDirs => "Add a folder of binaries",
        FolderSetting::DebugDirs => "Add a folder of debug files",
    }
}
