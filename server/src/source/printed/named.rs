//! What a line says of its own origin: a file and line, or a routine.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

use crate::language;

/// Each has the groups `file` and `line`, and may have `function`.
const POSITIONS: &[&str] = &[
    // x.c:14, x.c(14), x.py:96:log_dist, x.c#L14
    r"{file}(?:::?|\(|\[|#L| \+| @ ?| : ){line}(?::(?P<function>[a-z_]\w+)\])?",
    // x.F90 at line 986, x.cpp (line 12), "x.py", line 3, x.sh: line 3, FILE: x.F LINE: 12
    r#"{file}["'>\])]?[ ,:;(\[-]*(?:(?:at|on|in|near) +)?(?:line|lineno|l\.)(?: +(?:number|no\.?))?[ :=#]*{line}"#,
    // At line 12 of file x.f90, line 12 in x.c, Line: 12, File: x.c
    r#"\bline(?: number)?[ :=#]*{line}[ ,;]*(?:(?:of|in|from) +)?(?:(?:source +)?file[ :=]*)?["'<]?{file}"#,
];
/// Each has the group `name`.
const ROUTINES: &[&str] = &[
    r#"\b(?:in|from|by) +(?:the +)?{routine}[ :=]+["'`<]?{name}"#,
    r#"\b{routine} *[:=] *["'`<]?(?:[\w:<>*&]+ +)*?{name}(?:\(|["'`>]|\s*$)"#,
    // Without such a word before it, only what cannot be English is taken for a name.
    r#"\b(?:{routine}|(?:error|warning|failed|failure|abort(?:ed|ing)?|stop(?:ped)?) +in) +["'`]?(?P<name>[a-z]\w*(?:_|::)[\w:]*\w|\w+\(\))"#,
];

pub(super) struct Position<'a> {
    pub file: &'a str,
    pub line: u32,
    pub function: Option<&'a str>,
    /// Where it is in the log's line.
    pub bytes: Range<usize>,
}

/// From left to right.
pub(super) fn positions(text: &str) -> Vec<Position<'_>> {
    static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| compile(POSITIONS));
    let found = PATTERNS.iter().flat_map(|it| it.captures_iter(text));
    let found = found.filter_map(|found| {
        Some(Position {
            file: found.name("file")?.as_str(),
            line: found["line"].parse().ok().filter(|line| *line > 0)?,
            function: found.name("function").map(|it| it.as_str()),
            bytes: found.get(0)?.range(),
        })
    });
    // Every Python package has these, so the name alone says nothing.
    let mut found: Vec<_> = found.filter(|it| !it.file.starts_with("__")).collect();
    found.sort_by_key(|position| position.bytes.start);
    found
}

/// The name, and where it ends in the text.
pub(super) fn routine(text: &str) -> Option<(&str, usize)> {
    static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| compile(ROUTINES));
    let name = PATTERNS
        .iter()
        .find_map(|it| it.captures(text)?.name("name"))?;
    // MPI reports on its own routines, for which many codes have stubs.
    let is_mpi = ["MPI_", "PMPI_"]
        .iter()
        .any(|it| name.as_str().starts_with(it));
    (!is_mpi).then(|| (name.as_str().trim_end_matches("()"), name.end()))
}

fn compile(patterns: &[&str]) -> Vec<Regex> {
    let extensions: Vec<String> = language::extensions().map(regex::escape).collect();
    let file = format!(
        r"(?P<file>[\w./+~@-]*[\w+-]\.(?:{})\b)",
        extensions.join("|")
    );
    let compiled = patterns.iter().map(|pattern| {
        let pattern = pattern
            .replace("{file}", &file)
            .replace("{line}", r"(?P<line>\d+)\b")
            .replace("{routine}", "(?:(?:sub)?routine|function|procedure|method)")
            .replace("{name}", r"(?P<name>[a-z_]\w*(?:(?:::|\.)[a-z_]\w*)*)")
            // Unicode's classes take long to compile.
            .replace(r"\w", "[0-9A-Za-z_]")
            .replace(r"\d", "[0-9]")
            .replace(r"\b", r"(?-u:\b)");
        RegexBuilder::new(&pattern).case_insensitive(true).build()
    });
    compiled.flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_position_is_read_in_every_usual_spelling() {
        for (text, expected) in [
            ("solver.c:14: cannot open EOS table", "solver.c:14"),
            (
                "ENDRUN called in clm/drv.F90 at line 986",
                "clm/drv.F90:986",
            ),
            ("ERROR: Lost atoms (../thermo.cpp:88)", "../thermo.cpp:88"),
            ("[INFO] [trainer.py:212] saved", "trainer.py:212"),
            ("Source file: src/x.cpp (line 12)", "src/x.cpp:12"),
            ("At line 7 of file io.f90 (unit = 10)", "io.f90:7"),
            ("#1 MatMult() line 2401 in /p/matrix.c", "/p/matrix.c:2401"),
            ("| FILE: pawbase.F  LINE: 91 |", "pawbase.F:91"),
            ("./run.sh: line 3: solver: command not found", "./run.sh:3"),
            ("kernel.cu(41): error", "kernel.cu:41"),
            ("file \"a.py\", line 3", "a.py:3"),
            ("Line: 5, File: grid.hpp", "grid.hpp:5"),
            ("@ Main /w/model.jl:30", "/w/model.jl:30"),
            ("connecting to host.com:8080", ""),
            ("INFO [__init__.py:36] no plugins", ""),
            ("input.dat:14: bad value", ""),
            ("compiled 3 lines in x.c", ""),
        ] {
            let found = positions(text).into_iter();
            let found: String = found.map(|it| format!("{}:{}", it.file, it.line)).collect();
            assert_eq!(found, expected, "{text}");
        }
    }

    #[test]
    fn a_routine_is_named_by_a_word_before_it_or_by_its_spelling() {
        for (text, expected) in [
            ("  Error in routine cdiaghg (1):", Some("cdiaghg")),
            (
                "Function:    void gmx::Grid::fill(int)",
                Some("gmx::Grid::fill"),
            ),
            ("Routine: relax", Some("relax")),
            ("ERROR in read_mesh: bad header", Some("read_mesh")),
            ("failed in solve()", Some("solve")),
            ("error in input: bad header", None),
            ("Fatal error in PMPI_Wait: Message truncated", None),
            ("the function evaluation failed", None),
        ] {
            assert_eq!(routine(text).map(|it| it.0), expected, "{text}");
        }
    }
}
