use pulldown_cmark::{Event, Parser, Tag};

use super::*;

fn summary_of(log: &str) -> String {
    sandbox_with(log).stdout(&["triage", "--no-catalogue", "job.log"])
}

#[test]
fn it_shows_each_failure_once_with_its_last_lines_source_and_known_issue() {
    let sandbox = sandbox_with(TWO_BUGS);
    sandbox.write("src/grid.c", GRID_SOURCE);
    let note = "---\nurl: https://example.org/issues/52\nstate: closed\n---\n# Empty grid\n\n\
        ```\napp: grid.c:5: fill: Assertion `n > 0' failed.\n```\n\n## Fix\n\nUse fewer ranks than cells.\n";
    sandbox.write(".ranklens/issues/grid.md", note);
    insta::assert_snapshot!(sandbox.stdout(&["triage", "job.log"]), @r"
    Best lead: Assertion `n > 0' failed. · ranks 1,3
    Several different failures each look like a cause; this one is printed first, but a log's order is
    not the order in time.
    Also suspect: Assertion `peer != self' failed. · rank 2 · line 7
    job.log: 7 lines, 4 ranks seen, 2 distinct failures

    1. Assertion failed in fill · ranks 1,3 · cause
       Assertion `n > 0' failed. · src/grid.c:3
       line 5 · rank 1

       Last lines before it
         2 | reading the mesh
         3 | cells: 0

       Source src/grid.c:3 · fill
         1 | void fill(int n)
         2 | {
       > 3 |     assert(n > 0);
         4 | }

       Known issue
         likely: Empty grid · example.org#52, closed
           https://example.org/issues/52
           Shares: assertion “n > 0”; file grid.c; frame fill
           Fix: Use fewer ranks than cells.

    2. Assertion failed in swap · rank 2 · cause
       Assertion `peer != self' failed. · /build/src/halo.c:9
       line 7

    To learn more
       For a stack, build with `-g` and rerun each rank under `gdb -batch -ex run -ex bt --args`.
    ");
}

#[test]
fn a_healthy_or_empty_log_takes_few_lines() {
    let healthy = summary_of("[1,0]<stdout>:error norm 1e-9\n[1,1]<stdout>:done\n");
    assert_eq!(
        healthy,
        "Finished: no failure in 2 ranks\nLine 2 shows a normal end: \"done\".\njob.log: 2 lines, 2 ranks seen\n"
    );
    assert_eq!(
        summary_of(""),
        "No failure message: the log is empty\njob.log: 0 lines\n"
    );
}

#[test]
fn a_recursion_is_shown_once() {
    let functions = [&["leaf"][..], &["even", "odd"].repeat(100), &["main"]].concat();
    let log = "[1,0]<stdout>:Program received signal SIGSEGV, Segmentation fault.\n".to_owned()
        + &gdb_stack(0, &functions);
    insta::assert_snapshot!(summary_of(&log), @r"
    First cause: SIGSEGV in leaf · rank 0
    No other kind of failure is reported in this launch.
    job.log: 203 lines, 1 rank seen, 1 distinct failure

    1. SIGSEGV in leaf · rank 0 · first cause
       SIGSEGV, Segmentation fault
       line 1

       Stack
         #0   leaf  app.c:7
         #1   even  app.c:7
         #2   odd   app.c:7
         … the same 2 calls, 99 more times
         #201 main  app.c:7
         Note: app.c is not in the current folder. Name its source tree with --source-root, or with
         source-roots or a prefix-map in .ranklens.toml.
    ");
    let all = sandbox_with(log).stdout(&["triage", "--all", "job.log"]);
    assert_eq!(all.matches(" odd ").count(), 100);
}

#[test]
fn a_hang_is_one_tree_with_the_odd_rank_first() {
    let stack = |rank| match rank {
        5 => gdb_stack(rank, &["refine", "step", "main"]),
        0 | 1 => gdb_stack(rank, &["PMPI_Recv", "exchange", "step", "main"]),
        _ => gdb_stack(rank, &["PMPI_Waitall", "exchange", "step", "main"]),
    };
    insta::assert_snapshot!(summary_of(&(0..8).map(stack).collect::<String>()), @r"
    Stuck: rank 5 is in refine at app.c:7, while ranks 0-4,6-7 are in communication at app.c:7
    Stacks show one moment. If a second set is the same, the job hangs and is not just slow.
    job.log: 31 lines, 8 ranks seen

    Where the job was stuck
       ranks 0-7
       main  app.c:7
       step  app.c:7
       ├─ rank 5
       │  refine  app.c:7
       └─ ranks 0-4,6-7
          exchange  app.c:7
          ├─ ranks 0-1
          │  PMPI_Recv  app.c:7
          └─ ranks 2-4,6-7
             PMPI_Waitall  app.c:7
    ");
}

#[test]
fn colour_changes_nothing_but_colour() {
    let sandbox = sandbox_with(TWO_BUGS);
    let coloured = sandbox.stdout(&["triage", "--color", "always", "job.log"]);
    assert!(coloured.contains("\x1b[31m"));
    let plain = sandbox.stdout(&["triage", "job.log"]);
    assert_eq!(anstream::adapter::strip_str(&coloured).to_string(), plain);
}

#[test]
fn the_markdown_of_a_log_has_no_effect_in_a_bug_report() {
    let text = "``` ![x](https://example.org/x) <img src=x> `[y](command:z)` @team";
    let sandbox = sandbox_with(format!(
        "[1,0]<stderr>:````\n[1,0]<stderr>:{text}\n[1,0]<stderr>:app: a.c:1: f: Assertion `{text}' failed.\n"
    ));
    let markdown = sandbox.stdout(&["triage", "--markdown", "job.log"]);
    assert!(markdown.contains(text));
    let mut is_code = false;
    for event in Parser::new(&markdown) {
        match event {
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) | Event::InlineHtml(_) => {
                panic!("{markdown}")
            }
            Event::Start(tag) => is_code = matches!(tag, Tag::CodeBlock(_)),
            Event::Text(words) | Event::Html(words) => {
                assert!(is_code || !words.contains('@'), "{markdown}")
            }
            _ => {}
        }
    }
}

#[test]
fn check_tells_a_failed_job_by_the_exit_status() {
    let sandbox = sandbox_with(TWO_BUGS);
    sandbox.write("healthy.log", "done\n");
    let status = |arguments: &[&str]| sandbox.run(arguments).status.code();
    assert_eq!(status(&["triage", "job.log"]), Some(0));
    assert_eq!(status(&["triage", "--check", "job.log"]), Some(1));
    assert_eq!(status(&["triage", "--check", "--json", "job.log"]), Some(1));
    assert_eq!(status(&["triage", "--check", "healthy.log"]), Some(0));
    assert_eq!(
        status(&["triage", "--check", "healthy.log", "missing.log"]),
        Some(2)
    );
}

#[test]
fn the_programs_own_signal_handler_is_not_where_it_crashed() {
    let title = |libc: &str| {
        let log = format!(
            "0: ./app(inner+0x18)[0x55caab34b1f8]\n0: /lib/libc.so.6(+0x3c050)[0x7fa604833050]\n{libc}\
             0: ./app(outer+0x9)[0x55caab34b229]\n0: ./app(main+0x2c)[0x55caab34b0cc]\n\
             srun: error: n1: task 0: Segmentation fault\n"
        );
        summary_of(&log).lines().next().unwrap().to_owned()
    };
    assert_eq!(title(""), "First cause: SIGSEGV in outer · rank 0");
    let sorting = "0: /lib/libc.so.6(qsort_r+0xa8)[0x7fa604836d58]\n";
    assert_eq!(title(sorting), "First cause: SIGSEGV in inner · rank 0");
}

#[test]
fn a_chain_of_exceptions_shows_the_stack_of_the_last() {
    let link = |name: &str| {
        format!(
            "Traceback (most recent call last):\n  File \"app.py\", line 5, in try_{name}\n{name}Error: bad\n"
        )
    };
    let log = ["Key", "Index", "Type", "Value"]
        .map(link)
        .join("\nDuring handling of the above exception, another exception occurred:\n\n");
    let summary = summary_of(&log);
    for part in [
        "try_Key",
        "Stack · ValueError: bad",
        "try_Value",
        "1 more stack",
    ] {
        assert!(summary.contains(part), "{summary}");
    }
    let all = sandbox_with(log).stdout(&["triage", "--all", "job.log"]);
    assert_eq!(all.matches("#0 try_").count(), 4);
}

#[test]
fn a_bug_report_quotes_only_the_workspaces_source() {
    for (name, is_quoted) in [
        ("src/a.c", true),
        ("../outside.c", false),
        ("keys.env", false),
    ] {
        let sandbox = sandbox_with("");
        let file = sandbox.write(name, "check(password);\n");
        let log = format!("app: {}:1: main: Assertion `x' failed.\n", file.display());
        sandbox.write("job.log", log);
        assert!(sandbox.stdout(&["triage", "job.log"]).contains("password"));
        let report = sandbox.stdout(&["triage", "--markdown", "job.log"]);
        assert_eq!(report.contains("password"), is_quoted, "{report}");
    }
}

#[test]
fn all_shows_the_threads_that_the_call_tree_leaves_out() {
    let sandbox = sandbox_with(
        "0: Thread 2 (Thread 0x7f01 (LWP 12)):\n\
         0: #0  0x0000000000401000 in io_worker () at a.c:3\n\
         0: #1  0x0000000000401100 in start_thread () at p.c:9\n\
         0: Thread 1 (Thread 0x7f00 (LWP 11)):\n\
         0: #0  0x0000000000401200 in wait_halo () at a.c:13\n\
         0: #1  0x0000000000401300 in main () at a.c:19\n\
         1: Thread 1 (Thread 0x7f00 (LWP 21)):\n\
         1: #0  0x0000000000401400 in barrier () at a.c:23\n\
         1: #1  0x0000000000401300 in main () at a.c:20\n",
    );
    let summary = sandbox.stdout(&["triage", "--all", "job.log"]);
    assert!(
        summary.contains("Where the job was stuck") && summary.contains("io_worker"),
        "{summary}"
    );
}
