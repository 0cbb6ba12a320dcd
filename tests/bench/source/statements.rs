//! Finds the statements that printed lines, in 2 million lines of C++, Fortran and Python.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::json;

use super::client::{Client, uri};
use super::{RUNS, measure, milliseconds};

const FILES: usize = 5_000;
const FUNCTIONS_PER_FILE: usize = 25;
const LINES_PER_FUNCTION: usize = 16;
/// Of each function's lines, from 1.
const PRINTING_LINE: usize = 9;
const LATER_ANSWERS: usize = 500;
/// Few, so that messages and comments share their words as they do in real code.
const WORDS: &str = "the of in is not for cannot must be too error invalid number cell grid mesh \
    atom step solver value file input boundary matrix energy failed found missing large small \
    negative read write level block size order pressure density limit exceeds unknown option \
    particle species domain buffer index range tolerance iteration converge restart field";

pub(crate) fn run(folder: &Path) {
    let mut bytes = 0;
    for file in 0..FILES {
        let path = folder.join(path(file));
        let source: String = (0..FUNCTIONS_PER_FILE).map(|n| function(file, n)).collect();
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, &source).unwrap();
        bytes += source.len();
    }
    let asked = (0..=LATER_ANSWERS).map(|it| (it * 97 % FILES, it % FUNCTIONS_PER_FILE));
    let asked: Vec<_> = asked.collect();
    let mut runs: Vec<_> = (0..RUNS).map(|_| ask(folder, &asked)).collect();
    runs.sort();
    let (first, mut later, peak) = runs.swap_remove(RUNS / 2);
    later.sort();

    let (peer, output) = measure(|| {
        let mut command = Command::new("rg");
        command
            .args(["-nF", &message(0, 0)[0], "."])
            .current_dir(folder);
        command
    });
    assert!(output.contains(&path(0)), "{output}");
    let log = printed(0, 0) + "srun: error: n1: task 0: Exited with exit code 1\n";
    fs::write(folder.join("job.log"), log).unwrap();
    let (triage, summary) = measure(|| {
        let mut command = ranklens(folder);
        command.args(["triage", "job.log"]);
        command
    });
    let expected = format!("Printed by {}:{PRINTING_LINE}", path(0));
    assert!(summary.contains(&expected), "{summary}");

    let lines = FILES * FUNCTIONS_PER_FILE * LINES_PER_FUNCTION;
    println!(
        "\n| {lines} lines, {} MB | Time |\n|---|---:|",
        bytes / 1_000_000
    );
    for (title, time) in [
        (format!("First answer, with a peak of {peak}"), first),
        ("Later answers: median".to_owned(), later[LATER_ANSWERS / 2]),
        (
            "Later answers: 95th percentile".to_owned(),
            later[LATER_ANSWERS * 95 / 100],
        ),
        ("`triage` of a small log".to_owned(), triage),
        ("Each search by `rg -F`".to_owned(), peer),
    ] {
        println!("| {title} | {} |", milliseconds(time));
    }
}

fn ranklens(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ranklens"));
    command
        .env("RANKLENS_HOME", folder.with_file_name("home"))
        .current_dir(folder);
    command
}

/// The time of the first answer, those of the others, and the server's peak memory.
fn ask(folder: &Path, asked: &[(usize, usize)]) -> (Duration, Vec<Duration>, String) {
    let mut command = ranklens(folder);
    command.arg("lsp");
    let (mut client, _) = Client::start(command, folder);
    let log = uri(&folder.join("job.log"));
    let text: String = asked
        .iter()
        .map(|&(file, number)| printed(file, number))
        .collect();
    let document = json!({"uri": log, "languageId": "log", "version": 0, "text": text});
    client.notify("textDocument/didOpen", json!({"textDocument": document}));
    let times = asked.iter().enumerate().map(|(line, &(file, number))| {
        let at = json!({"textDocument": {"uri": log}, "position": {"line": line, "character": 0}});
        let (found, time) = client.request("textDocument/definition", at);
        assert_eq!(found[0]["uri"], uri(&folder.join(path(file))));
        let line = number * LINES_PER_FUNCTION + PRINTING_LINE;
        assert_eq!(found[0]["range"]["start"]["line"], line - 1);
        time
    });
    let mut times: Vec<_> = times.collect();
    (times.remove(0), times, peak_memory(client.server.id()))
}

fn peak_memory(process: u32) -> String {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let peak = peak.and_then(|it| it.trim_end_matches("kB").trim().parse::<u64>().ok());
    peak.map_or("unknown size".to_owned(), |it| {
        format!("{} MB", it * 1024 / 1_000_000)
    })
}

fn path(file: usize) -> String {
    format!(
        "src/part{}/unit{file}.{}",
        file / 25,
        ["cpp", "f90", "py"][file % 3]
    )
}

fn words(seed: usize, count: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed as u64);
    let all: Vec<&str> = WORDS.split(' ').collect();
    Vec::from_iter((0..count).map(|_| all[random.usize(..all.len())])).join(" ")
}

/// The texts before and after its value, and a comment.
fn message(file: usize, number: usize) -> [String; 3] {
    let seed = 3 * (file * FUNCTIONS_PER_FILE + number);
    [words(seed, 5), words(seed + 1, 3), words(seed + 2, 10)]
}

fn printed(file: usize, number: usize) -> String {
    let [before, after, _] = message(file, number);
    format!("[1,{}]<stderr>:ERROR: {before} 1.040 {after}\n", number % 4)
}

fn function(file: usize, number: usize) -> String {
    let [before, after, comment] = message(file, number);
    let body = match file % 3 {
        0 => format!(
            "// {comment}
int step_{file}_{number}(Grid &grid, const double *weights, int count)
{{
    int outside = 0;
    Timer timer(\"step_{file}_{number}\");
    for (int cell = 0; cell < count; cell++) {{
        grid.next[cell] = weights[cell] * (grid.now[cell - 1] + grid.now[cell + 1]);
        if (grid.next[cell] > grid.limit) {{
            std::cerr << \"{before} \" << grid.next[cell]
                      << \" {after}\" << std::endl;
            outside++;
        }}
    }}
    return outside;
}}

"
        ),
        1 => format!(
            "! {comment}
subroutine step_{file}_{number}(grid, weights, outside)
  type(grid_type), intent(inout) :: grid
  real(dp), intent(in) :: weights(:)
  call start_clock('step_{file}_{number}')
  do cell = 2, size(weights) - 1
    grid%next(cell) = weights(cell) * (grid%now(cell - 1) + grid%now(cell + 1))
    if (grid%next(cell) > grid%limit) then
      write(stdout, '(5x, a, f8.3, a)') '{before} ', &
        grid%next(cell), ' {after}'
      outside = outside + 1
    end if
  end do
  call stop_clock('step_{file}_{number}')
end subroutine

"
        ),
        _ => format!(
            "def step_{file}_{number}(grid, weights, options):
    \"\"\"{comment}\"\"\"
    outside = 0
    limit = options.get(\"limit\", grid.limit)
    for cell, weight in enumerate(weights):
        neighbours = grid.now[cell - 1] + grid.now[cell + 1]
        grid.next[cell] = weight * neighbours
        if grid.next[cell] > limit:
            logger.error(
                f\"{before} {{grid.next[cell]:.3f}} \"
                \"{after}\"
            )
            outside += 1
    return outside


"
        ),
    };
    assert_eq!(body.lines().count(), LINES_PER_FUNCTION);
    body
}
