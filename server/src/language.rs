//! The programming languages that ranklens knows, and the extensions of their files.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

const LONGEST_EXTENSION: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    /// With C++, CUDA and HIP.
    C,
    /// Has the comments and literals of C, but other definitions.
    LikeC,
    Fortran,
    FixedFormFortran,
    /// Included by C or by Fortran: only its text tells which.
    Include,
    Python,
    Cython,
    Rust,
    Go,
    Julia,
    Shell,
}

/// A language with its name in Markdown, and its extensions, whose case does not matter.
type Row = (Language, &'static str, &'static str);

const LANGUAGES: &[Row] = &[
    (Language::C, "c", "c"),
    (
        Language::C,
        "cpp",
        "cc cpp cxx c++ cu hip h hh hpp hxx cuh inl ipp tcc tpp txx",
    ),
    (Language::LikeC, "cpp", "ci cl"),
    (Language::LikeC, "java", "java"),
    (
        Language::Fortran,
        "fortran",
        "f90 f95 f03 f08 f18 fpp fypp cuf h90",
    ),
    (Language::FixedFormFortran, "fortran", "f for f77 ftn fh"),
    (Language::Include, "text", "inc"),
    (Language::Python, "python", "py"),
    (Language::Cython, "python", "pyx pxd pxi"),
    (Language::Rust, "rust", "rs"),
    (Language::Go, "go", "go"),
    (Language::Julia, "julia", "jl"),
    (Language::Shell, "sh", "sh bash ksh zsh sbatch slurm pbs"),
];

impl Language {
    pub(crate) fn of(file_name: &str) -> Option<Self> {
        row(file_name).map(|row| row.0)
    }

    pub(crate) fn is_fortran(self) -> bool {
        matches!(self, Self::Fortran | Self::FixedFormFortran)
    }
}

pub(crate) fn markdown_name(file_name: &str) -> &'static str {
    row(file_name).map_or("text", |row| row.1)
}

/// Whether a name that could also be a host's is a source file's. Hosts end in `.cl` and `.sh` too.
pub(crate) fn is_source_extension(extension: &[u8]) -> bool {
    let row = row_of_extension(extension);
    row.is_some_and(|row| !matches!(row.0, Language::LikeC | Language::Shell))
}

/// In lower case.
pub(crate) fn extensions() -> impl Iterator<Item = &'static str> {
    LANGUAGES.iter().flat_map(|row| row.2.split(' '))
}

fn row(file_name: &str) -> Option<&'static Row> {
    let dot = file_name.bytes().rposition(|byte| byte == b'.')?;
    row_of_extension(&file_name.as_bytes()[dot + 1..])
}

fn row_of_extension(extension: &[u8]) -> Option<&'static Row> {
    static ROWS: LazyLock<FxHashMap<&[u8], &Row>> = LazyLock::new(|| {
        let of_row = |row: &'static Row| row.2.split(' ').map(move |it| (it.as_bytes(), row));
        LANGUAGES.iter().flat_map(of_row).collect()
    });
    let mut lower = [0; LONGEST_EXTENSION];
    let lower = lower.get_mut(..extension.len())?;
    lower.copy_from_slice(extension);
    lower.make_ascii_lowercase();
    ROWS.get(&*lower).copied()
}
