//! A site's own format files, and the `formats` commands.

use std::path::Path;

use crate::sandbox::Sandbox;

const MANUAL: &str = include_str!("../../../docs/formats.md");
const WORKSPACE_FILE: &str = ".ranklens/formats/tide.toml";

/// The manual's first code block in this language.
fn from_manual(language: &str) -> &'static str {
    let (_, rest) = MANUAL.split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0
}

fn with_log() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("job.log", from_manual("text"));
    sandbox
}

fn assert_reads_the_example(sandbox: &Sandbox) {
    let report = sandbox.triage(&["job.log"]);
    let failure = &report["failures"][0];
    assert_eq!(failure["rank"], 5);
    assert_eq!(failure["host"], "node02");
    assert_eq!(failure["message"], "negative depth in cell 912");
    assert_eq!(report["positions"][0]["file"], "src/depth.f90");
    assert_eq!(report["stacks"][0]["failure"], 0);
    assert_eq!(report["stacks"][0]["frames"][1]["function"], "tide");
}

/// What `formats check` prints of a file that it must refuse.
fn problems_of(formats: &str) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("site.toml", formats);
    let output = sandbox.run(&["formats", "check", "site.toml"]);
    assert_eq!(output.status.code(), Some(1), "{formats}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn every_built_in_example_passes() {
    let output = Sandbox::new().run(&["formats", "check"]);
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{printed}");
    assert!(printed.ends_with("Problems: 0.\n"), "{printed}");
}

#[test]
fn the_list_has_every_built_in_form() {
    let list = Sandbox::new().stdout(&["formats", "list"]);
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("grammars/formats");
    let mut count = 0;
    for file in folder.read_dir().unwrap() {
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
        let tables: toml::Table = text.parse().unwrap();
        let entries = tables.values().filter_map(|it| it.as_array()).flatten();
        for name in entries.filter_map(|entry| entry.get("name")?.as_str()) {
            assert!(list.contains(&format!("\n| `{name}` | ")), "{name}");
            count += 1;
        }
    }
    assert!(count > 200);
    assert!(list.contains("| `glibc-heap` | Heap corruption | `` free(): double free"));
}

#[test]
fn the_manual_names_every_key_field_and_group() {
    // Each of these mistakes is answered with a list of all that would be right.
    let tables = [
        "prefix",
        "failure",
        "stack",
        "note",
        "meaning",
        "frames",
        "position",
        "file-name",
    ];
    let others = [
        "[[failure]]\ndetails = [{ zz = 1 }]",
        "[[failure]]\nexamples = [{ zz = 1 }]",
        "[[failure]]\nby = 'zz'",
        "[[note]]\nmeans = 'zz'",
        "[[stack]]\norder = 'zz'",
        "[[stack]]\naddresses = 'zz'",
        "[[frames]]\nkind = 'zz'",
        "[[prefix]]\nname = 'a'\ntemplates = ['{zz}']",
        "[[position]]\nname = 'a'\npattern = '(?P<zz>.)'",
    ];
    let mistakes = tables
        .map(|table| format!("[[{table}]]\nzz = 1"))
        .into_iter()
        .chain(others.map(str::to_owned));
    let file: Vec<String> = mistakes.collect();
    let sandbox = Sandbox::new();
    for (index, mistake) in file.iter().enumerate() {
        sandbox.write(format!("site/{index}.toml"), mistake);
    }
    let printed = String::from_utf8(sandbox.run(&["formats", "check", "site"]).stdout).unwrap();
    let lists: Vec<&str> = printed
        .lines()
        .filter_map(|line| Some(line.split_once("ne of")?.1))
        .collect();
    assert_eq!(lists.len(), file.len(), "{printed}");
    for word in lists.iter().flat_map(|list| list.split(',')) {
        let word = word.trim_matches([':', ' ', '`']);
        let spellings = [
            format!("`{word}`"),
            format!("`\"{word}\"`"),
            format!("`{{{word}}}`"),
        ];
        let is_named = spellings.iter().any(|spelt| MANUAL.contains(spelt));
        assert!(is_named, "docs/formats.md lacks `{word}`");
    }
}

#[test]
fn the_example_is_only_guessed_without_its_formats() {
    let report = with_log().triage(&["job.log"]);
    assert_eq!(report["failures"][0]["origin"], "guess");
    assert_eq!(report["stacks"], serde_json::json!([]));
}

#[test]
fn formats_are_read_from_the_workspace() {
    let sandbox = with_log();
    sandbox.write(WORKSPACE_FILE, from_manual("toml"));
    assert_reads_the_example(&sandbox);
    assert_eq!(
        sandbox.stdout(&["show", "--rank", "0", "job.log"]).trim(),
        "step 41"
    );
    assert!(
        sandbox
            .stdout(&["formats", "list"])
            .contains("| `tide-fatal` | Tide stopped |")
    );
    assert!(
        sandbox
            .stdout(&["formats", "check"])
            .contains("3 of your own")
    );
}

#[test]
fn formats_are_read_from_the_users_folder_as_windows_saves_them() {
    let sandbox = with_log();
    let saved = format!("\u{feff}{}", from_manual("toml").replace('\n', "\r\n"));
    sandbox.write(sandbox.home().join("formats/tide.toml"), saved);
    assert_reads_the_example(&sandbox);
}

#[test]
fn the_users_entry_replaces_the_workspaces() {
    let sandbox = with_log();
    let theirs = from_manual("toml").replace("(?P<message>.+)", "(?P<message>negative)");
    sandbox.write(WORKSPACE_FILE, theirs);
    sandbox.write(
        sandbox.home().join("formats/tide.toml"),
        from_manual("toml"),
    );
    assert_reads_the_example(&sandbox);
}

#[test]
fn an_entry_replaces_the_built_in_one_of_its_name() {
    let sandbox = Sandbox::new();
    let origin = || sandbox.triage(&["job.log"])["failures"][0]["origin"].take();
    sandbox.write("job.log", "ERROR STOP done\n");
    assert_eq!(origin(), "form");
    sandbox.write(
        WORKSPACE_FILE,
        "[[failure]]\nname = 'gfortran-stop'\ntriggers = ['^ERROR STOP']\npattern = '^ERROR STOP \\d+'",
    );
    assert_eq!(origin(), "guess");
    sandbox.write("job.log", "ERROR STOP 3\n");
    assert_eq!(origin(), "form");
}

#[test]
fn a_harmless_entry_silences_a_built_in_one() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "job.log",
        "[node01:04321] PMIX ERROR: ERROR in file lock.c at line 168\n",
    );
    assert_eq!(sandbox.triage(&["job.log"])["first_cause"], 0);
    sandbox.write(
        WORKSPACE_FILE,
        "[[failure]]\nname = 'lock'\ntriggers = ['in file lock.c']\npattern = 'PMIX'\nharmless = true",
    );
    assert!(sandbox.triage(&["job.log"])["first_cause"].is_null());
}

#[test]
fn what_is_broken_is_reported_with_its_line_and_the_rest_works() {
    let sandbox = with_log();
    let bad_entry = "\n[[failure]]\nname = 'bad'\ntriggers = ['^bad']\npattern = '('\n";
    sandbox.write(WORKSPACE_FILE, bad_entry.to_owned() + from_manual("toml"));
    sandbox.write(
        ".ranklens/formats/torn.toml",
        "[[prefix]]\nname = 'a'\ntemplates = [\"",
    );
    assert_reads_the_example(&sandbox);
    let warnings = String::from_utf8(sandbox.run(&["triage", "job.log"]).stderr).unwrap();
    assert!(
        warnings.contains("tide.toml:2: the pattern is not valid"),
        "{warnings}"
    );
    assert!(warnings.contains("torn.toml:3: "), "{warnings}");
}

#[test]
fn check_names_each_mistake() {
    let failure = "[[failure]]\nname = 'a'\ntriggers = ['^stop']\n";
    for (rest, expected) in [
        ("pattern = 'stop'", "site.toml:1: `a` has no `examples`"),
        ("patern = 'stop'", "site.toml:4: unknown field `patern`"),
        ("pattern = '{{halt}}'", "there is no fragment `halt`"),
        (
            "pattern = 'stop'\nopens = 'b'",
            "there is no stack named `b`",
        ),
        (
            "pattern = 'stop'\nexamples = ['go']",
            "example 1 of `a`: it is not read as the failure `a`",
        ),
        (
            "pattern = 'stop (?P<rank>\\d+)'\nexamples = [{ text = 'stop 3', rank = 4 }]",
            "example 1 of `a`: `rank` should be",
        ),
    ] {
        let problems = problems_of(&format!("{failure}{rest}"));
        assert!(problems.contains(expected), "{problems}");
    }
}

#[test]
fn explain_prints_what_the_manual_shows() {
    let sandbox = with_log();
    sandbox.write(WORKSPACE_FILE, from_manual("toml"));
    let (command, expected) = from_manual("console").split_once('\n').unwrap();
    let arguments: Vec<&str> = command.split(' ').skip(2).collect();
    assert_eq!(sandbox.stdout(&arguments), expected);
}

#[test]
fn explain_knows_ordinary_lines_and_where_the_log_ends() {
    let sandbox = with_log();
    let first = sandbox.stdout(&["formats", "explain", "job.log", "1"]);
    assert!(first.contains("none: an ordinary line"), "{first}");
    let past = sandbox.run(&["formats", "explain", "job.log", "7"]);
    assert_eq!(past.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&past.stderr).contains("it ends at line 6"));
}
