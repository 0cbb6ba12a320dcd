use pulldown_cmark::{Event, Parser, Tag};

use super::{ASSERTION, array};
use crate::cli::{GRID_SOURCE, sandbox_with, text};
use crate::sandbox::{Sandbox, assert_has};

const HOSTILE: &str = "\
::add-mask::secret
``` </testsuite> ]]> \u{1} \u{ffff}
app: a.c:3: f: Assertion `n % 2 < 1 && \"<b>%0A::error::x\"' failed.
";

/// The commands and the step's summary.
fn github(sandbox: &Sandbox, arguments: &[&str]) -> (String, String) {
    let summary = sandbox.write("summary.md", "Earlier text\n");
    let mut command = sandbox.command();
    command.args(arguments).args(["--format", "github"]);
    command.env("GITHUB_WORKSPACE", sandbox.workspace());
    let output = command
        .env("GITHUB_STEP_SUMMARY", &summary)
        .output()
        .unwrap();
    assert!(output.status.success());
    (
        text(&output.stdout).to_owned(),
        std::fs::read_to_string(summary).unwrap(),
    )
}

#[test]
fn an_annotation_stands_on_the_source_line_or_else_in_the_log() {
    let sandbox = sandbox_with(format!("[1,1]<stdout>:start\n{ASSERTION}"));
    let (commands, summary) = github(&sandbox, &["triage", "job.log"]);
    assert!(
        commands.starts_with("::error file=job.log,line=2,title=First cause::"),
        "{commands}"
    );
    assert!(summary.starts_with("Earlier text\n\n### "), "{summary}");
    sandbox.write("src/grid.c", GRID_SOURCE);
    let (commands, _) = github(&sandbox, &["triage", "job.log"]);
    assert!(
        commands.starts_with("::error file=src/grid.c,line=3,"),
        "{commands}"
    );
}

#[test]
fn a_message_without_a_stack_is_annotated_on_its_statement() {
    let sandbox = sandbox_with("FATAL ERROR: the mesh of block 3 is tangled\n");
    sandbox.write(
        "src/mesh.c",
        "\ndie(\"the mesh of block %d is tangled\", block);\n",
    );
    let (commands, _) = github(&sandbox, &["triage", "job.log"]);
    assert!(
        commands.starts_with("::error file=src/mesh.c,line=2,"),
        "{commands}"
    );
}

#[test]
fn jobs_give_one_annotation_for_each_reason_and_one_test_for_each_job() {
    let sandbox = array(|_| 1);
    sandbox.write("src/grid.c", GRID_SOURCE);
    let (commands, summary) = github(&sandbox, &["jobs", "logs"]);
    let heads: Vec<_> = commands
        .lines()
        .map(|it| it.split("::").nth(1).unwrap())
        .collect();
    assert_eq!(
        heads,
        [
            "error file=src/grid.c,line=3,title=6 jobs",
            "error file=logs/slurm-7_2.err,line=4,title=3 jobs",
            "warning title=Jobs",
        ]
    );
    assert_has(&summary, "--array=0,4,9-11,31");

    let report = sandbox.stdout(&["jobs", "--format", "junit", "logs"]);
    assert_has(&report, r#"tests="40" failures="9" errors="0" skipped="1""#);
    assert_has(
        &report,
        r#"name="logs/slurm-7_4.out" file="src/grid.c" line="3"><failure "#,
    );
    assert_has(&report, r#"name="logs/slurm-7_1.out"/>"#);
}

#[test]
fn text_of_a_log_stays_text() {
    let sandbox = Sandbox::new();
    let name = "a,b\n::stop-commands::<x>.log";
    sandbox.write(name, HOSTILE);
    for command in ["triage", "jobs"] {
        let (commands, summary) = github(&sandbox, &[command, name]);
        let is_ours = |line: &str| {
            line.starts_with("::error file=a%2Cb") || line.starts_with("::notice title=Jobs")
        };
        assert!(commands.lines().all(is_ours), "{commands}");
        assert_has(&commands, "n %25 2 < 1 && \"<b>%250A::error::x");
        let is_markup = |event: &Event| {
            matches!(
                event,
                Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. })
            )
        };
        assert_eq!(Parser::new(&summary).find(is_markup), None);

        let report = sandbox.stdout(&[command, "--format", "junit", name]);
        let tags = report
            .split('<')
            .skip(2)
            .map(|it| it.split([' ', '>']).next().unwrap());
        assert_eq!(
            tags.collect::<Vec<_>>().join(" "),
            "testsuites testsuite testcase failure /failure /testcase /testsuite /testsuites"
        );
        assert_has(&report, "1 &amp;&amp; &quot;&lt;b&gt;");
        assert!(
            !report.contains(['\u{1}', '\u{ffff}']) && !report.contains("]]>"),
            "{report}"
        );
    }
}
