//! Reads the built-in format files and a site's own.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use include_dir::{Dir, include_dir};

use super::compile::compile;
use super::file::FormatFile;
use super::{FormatError, Formats};

static BUILT_IN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/grammars/formats");
const LARGEST_FILE: u64 = 1 << 20;

impl Formats {
    /// The built-in formats, loaded once.
    pub(crate) fn built_in() -> Arc<Self> {
        static LOADED: OnceLock<Arc<Formats>> = OnceLock::new();
        // A test shows that they hold no error, so that start-up need not compile their patterns.
        LOADED
            .get_or_init(|| Arc::new(compile(&built_in_files(), |_| false).0))
            .clone()
    }

    /// The built-in formats and the `*.toml` files of these folders, which need not exist.
    pub(crate) fn load(folders: &[PathBuf]) -> (Arc<Self>, Vec<FormatError>) {
        match toml_files(folders) {
            files if files.is_empty() => (Self::built_in(), Vec::new()),
            files => Self::from_files(&files, |file| !file.built_in),
        }
    }

    /// Like [`Self::load`], of files or folders, and it compiles every pattern.
    pub(crate) fn load_and_check(paths: &[PathBuf]) -> (Arc<Self>, Vec<FormatError>) {
        Self::from_files(&toml_files(paths), |_| true)
    }

    fn from_files(
        paths: &[PathBuf],
        checked: fn(&FormatFile) -> bool,
    ) -> (Arc<Self>, Vec<FormatError>) {
        let mut files = Vec::new();
        let mut errors = Vec::new();
        for path in paths {
            match read(path) {
                Ok(text) => files.push(FormatFile {
                    path: path.clone(),
                    text,
                    built_in: false,
                }),
                Err(error) => errors.push(FormatError {
                    path: path.clone(),
                    line: 1,
                    message: error.to_string(),
                }),
            }
        }
        files.extend(built_in_files());
        let (formats, more) = compile(&files, checked);
        errors.extend(more);
        (Arc::new(formats), errors)
    }
}

fn is_toml(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension == "toml")
}

fn built_in_files() -> Vec<FormatFile> {
    let mut files: Vec<_> = BUILT_IN
        .files()
        .filter(|file| is_toml(file.path()))
        .collect();
    files.sort_by_key(|file| file.path());
    let loaded = |file: &include_dir::File<'_>| FormatFile {
        path: file.path().to_owned(),
        text: file.contents_utf8().unwrap_or_default().to_owned(),
        built_in: true,
    };
    files.into_iter().map(loaded).collect()
}

fn toml_files(paths: &[PathBuf]) -> Vec<PathBuf> {
    let in_folder = |folder: &PathBuf| {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let mut files: Vec<_> = entries
            .map(|entry| entry.path())
            .filter(|path| is_toml(path))
            .collect();
        files.sort();
        files
    };
    let all = paths
        .iter()
        .flat_map(|path| std::iter::once(path.clone()).chain(in_folder(path)));
    all.filter(|path| path.is_file()).collect()
}

fn read(path: &Path) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    crate::text::open(path)?
        .take(LARGEST_FILE + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(std::io::Error::other("the file is larger than 1 MB"));
    }
    Ok(String::from_utf8_lossy(&bytes)
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n"))
}
