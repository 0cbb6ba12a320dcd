//! Why an answer is doubtful or missing, and which setting would supply what it lacks.

use std::fmt;

/// Its `Display` is the command line's wording.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Note {
    /// Whole sentences. With a remedy, the last one stops before saying how: `Name its folder`.
    pub text: String,
    pub remedy: Option<Remedy>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Remedy {
    pub setting: FolderSetting,
    pub besides: Besides,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum FolderSetting {
    SourceRoots,
    BinaryDirs,
    DebugDirs,
}

/// What the command line advises besides the setting's flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Besides {
    Nothing,
    Setting,
    SettingOrPrefixMap,
}

impl Note {
    pub(super) fn advising(text: String, setting: FolderSetting, besides: Besides) -> Self {
        let remedy = Some(Remedy { setting, besides });
        Self { text, remedy }
    }
}

impl From<String> for Note {
    fn from(text: String) -> Self {
        Self { text, remedy: None }
    }
}

impl From<&str> for Note {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl fmt::Display for Note {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(Remedy { setting, besides }) = self.remedy else {
            return out.write_str(&self.text);
        };
        let key = setting.key();
        write!(out, "{} with {}", self.text, setting.flag())?;
        match besides {
            Besides::Nothing => write!(out, "."),
            Besides::Setting => write!(out, " or {key}."),
            Besides::SettingOrPrefixMap => {
                write!(out, ", or with {key} or a prefix-map in .ranklens.toml.")
            }
        }
    }
}

impl FolderSetting {
    /// Its name in `.ranklens.toml`.
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::SourceRoots => "source-roots",
            Self::BinaryDirs => "binary-dirs",
            Self::DebugDirs => "debug-dirs",
        }
    }

    fn flag(self) -> &'static str {
        match self {
            Self::SourceRoots => "--source-root",
            Self::BinaryDirs => "--binary-dir",
            Self::DebugDirs => "--debug-dir",
        }
    }
}
