//! What is generated from the definitions of flags and settings, and what must agree with them.

use std::path::Path;

use serde_json::{Map, Value};

use crate::sandbox::Sandbox;

fn project_file(path: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

fn settings() -> Map<String, Value> {
    serde_json::from_str(&Sandbox::new().stdout(&["generate", "settings"])).unwrap()
}

#[test]
fn the_extension_declares_the_settings_of_the_server() {
    let manifest: Value =
        serde_json::from_str(&project_file("editors/vscode/package.json")).unwrap();
    let mut declared = manifest["contributes"]["configuration"]["properties"]
        .as_object()
        .unwrap()
        .clone();
    declared.retain(|name, _| !matches!(name.split('.').nth(1), Some("server" | "trace")));
    assert_eq!(
        declared,
        settings(),
        "copy them from `ranklens generate settings`"
    );

    let restricted = manifest["capabilities"]["untrustedWorkspaces"]["restrictedConfigurations"]
        .as_array()
        .unwrap();
    for (name, _) in declared
        .iter()
        .filter(|(_, schema)| schema["type"] != "boolean" && schema["type"] != "integer")
    {
        assert!(
            restricted.contains(&name.as_str().into()),
            "{name} is not restricted"
        );
    }
}

#[test]
fn the_docs_list_the_settings() {
    let row = |(name, schema): (String, Value)| {
        let name = name.trim_start_matches("ranklens.");
        let key = name.chars().map(|letter| match letter.is_uppercase() {
            true => format!("-{}", letter.to_lowercase()),
            false => letter.to_string(),
        });
        let (key, meaning) = (
            key.collect::<String>(),
            schema["markdownDescription"].as_str().unwrap(),
        );
        format!(
            "| `{key}` | `{name}` | `{}` | {meaning} |",
            schema["default"]
        )
    };
    let mut expected: Vec<String> = settings().into_iter().map(row).collect();
    let docs = project_file("docs/settings.md");
    let table = docs
        .lines()
        .skip_while(|line| !line.starts_with("| In a file"))
        .skip(2);
    let mut rows: Vec<&str> = table.take_while(|line| line.starts_with('|')).collect();
    rows.sort_unstable();
    expected.sort_unstable();
    assert_eq!(rows, expected);
}

#[test]
fn the_docs_the_man_page_and_the_completions_have_every_flag() {
    let sandbox = Sandbox::new();
    let mut texts = vec![
        project_file("docs/command-line.md"),
        sandbox.stdout(&["generate", "man"]).replace("\\-", "-"),
    ];
    texts.extend(["bash", "zsh"].map(|shell| sandbox.stdout(&["generate", "completions", shell])));
    texts.push(
        sandbox
            .stdout(&["generate", "completions", "fish"])
            .replace("-l ", "--"),
    );
    let help = sandbox.stdout(&["triage", "-h"]) + &sandbox.stdout(&["show", "-h"]);
    let flags = help
        .split([' ', '\n'])
        .filter(|word| word.starts_with("--") && *word != "--help");
    assert!(flags.clone().count() > 10);
    for flag in flags {
        assert!(texts.iter().all(|text| text.contains(flag)), "{flag}");
    }
}
