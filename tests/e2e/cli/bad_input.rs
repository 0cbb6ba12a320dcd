#[path = "../../bench/reading/bad_input.rs"]
mod inputs;

use std::io::Read;

use clap::ValueEnum;

use super::*;
use inputs::BadInput;

#[test]
fn an_input_made_to_exhaust_the_reader_costs_no_other_failure() {
    let sandbox = Sandbox::new();
    for &input in BadInput::value_variants() {
        let scale = if input == BadInput::EndlessArchive {
            0.0002
        } else {
            0.003
        };
        let description = input.write(&sandbox.workspace().join("job.log"), scale);
        for command in [
            &["triage"][..],
            &["triage", "--json"],
            &["show", "--rank", "2"],
        ] {
            let output = sandbox.run(&[command, &["job.log"]].concat());
            assert!(
                matches!(output.status.code(), Some(0 | 2)),
                "{description}: {}",
                text(&output.stderr)
            );
            assert!(
                text(&output.stdout).contains(inputs::MESSAGE),
                "{description}: {command:?}"
            );
            assert!(
                output.stdout.len() < 1_000_000,
                "{description}: {command:?}"
            );
        }
    }
}

#[test]
fn an_unreadable_path_is_reported_and_the_rest_is_read() {
    let sandbox = sandbox_with(TWO_BUGS);
    std::fs::create_dir(sandbox.workspace().join("empty")).unwrap();
    for command in ["triage", "show"] {
        let output = sandbox.run(&[command, "missing.log", "empty", "job.log"]);
        assert_eq!(output.status.code(), Some(2));
        let complaints: Vec<&str> = text(&output.stderr).lines().collect();
        assert_eq!(
            complaints[0],
            "ranklens: cannot read missing.log: No such file or directory"
        );
        assert!(complaints[1].starts_with("ranklens: cannot read empty: "));
        assert!(text(&output.stdout).contains("peer != self"));

        let output = sandbox.run(&[command, "missing.log"]);
        assert_eq!((output.status.code(), text(&output.stdout)), (Some(2), ""));
    }
}

#[test]
fn a_binary_file_is_not_called_healthy() {
    let program = std::fs::read(env!("CARGO_BIN_EXE_ranklens")).unwrap();
    let sandbox = Sandbox::new();
    sandbox.write("solver", &program[..4 << 20]);
    let summary = sandbox.stdout(&["triage", "solver"]);
    assert!(summary.contains("\nNot read\n"), "{summary}");
}

#[test]
fn a_wrong_rank_set_names_its_fault() {
    let sandbox = sandbox_with(TWO_BUGS);
    for (set, fault) in [
        ("0-99999999999", "above the highest"),
        ("7-3", "backwards"),
        ("x", "like 3 or 0-7,12"),
    ] {
        let output = sandbox.run(&["show", "--rank", set, "job.log"]);
        assert_eq!(output.status.code(), Some(2));
        assert!(text(&output.stderr).contains(fault), "{set}");
    }
    assert!(
        sandbox
            .stdout(&["show", "--rank", "3-4000000000", "job.log"])
            .contains("n > 0")
    );
}

#[test]
fn no_control_character_reaches_the_terminal() {
    let controls = "\x1b]0;title\x07 \x1b[2J \x1bc \u{9b}2J \x08\x7f\u{202e}";
    let sandbox = Sandbox::new();
    let name = format!("job{controls}.log");
    sandbox.write(&name, format!("[1,0]<stderr>:{controls}\n[1,0]<stderr>:app: grid.c:3: f: Assertion `{controls}' failed.\n"));
    sandbox.write("grid.c", format!("\n\n{controls}\n"));
    sandbox.write(".ranklens.toml", "\"\\u001b[2J\" = 1");
    for command in [
        &["triage"][..],
        &["triage", "--json"],
        &["triage", "--markdown"],
        &["show"],
    ] {
        let output = sandbox.run(&[command, &[&name, controls]].concat());
        let printed = text(&output.stdout).to_owned() + text(&output.stderr);
        assert!(printed.contains("Assertion"));
        assert_eq!(
            printed.find(|it: char| (it.is_control() && it != '\n') || it == '\u{202e}'),
            None,
            "{printed:?}"
        );
    }
}

#[test]
fn a_closed_pipe_is_a_quiet_exit() {
    let crash =
        |rank| format!("[1,{rank}]<stderr>:app: grid.c:3: fill: Assertion `n > 0' failed.\n");
    let sandbox = sandbox_with((0..5000).map(crash).collect::<String>());
    for (command, status) in [
        (&["show"][..], 0),
        (&["triage", "--json", "--all"], 0),
        (&["triage", "--json", "--all", "--check"], 1),
    ] {
        let mut command_line = sandbox.command();
        command_line
            .args(command)
            .arg("job.log")
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command_line.spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(
            (output.status.code(), text(&output.stderr)),
            (Some(status), "")
        );
    }
}
