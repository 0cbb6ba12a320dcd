//! Signs of a normal end that do not hold for the job.

use super::guesses::first_line;

#[test]
fn a_rank_that_lacks_the_others_last_line_has_not_finished() {
    let with = |end: &str| {
        let last = |rank| {
            if rank == 2 {
                end
            } else {
                "Run completed successfully"
            }
        };
        let log =
            (0..5).map(|rank| format!("{rank}: step 1\n{rank}: step 2\n{rank}: {}\n", last(rank)));
        first_line(&[], &[("job.log", &String::from_iter(log))])
    };
    assert_eq!(
        with("Run completed successfully"),
        "Finished: no failure in 5 ranks"
    );
    assert!(with("step 3").starts_with("No failure message: the log stops after \"step 3\""));
    assert_eq!(
        with("ERROR: cannot open mesh.dat"),
        "Best lead: ERROR: cannot open mesh.dat · rank 2"
    );
}

#[test]
fn a_log_that_ends_in_a_bar_or_a_hole_has_not_finished() {
    let is_finished = |end: &str| {
        let log = format!("Loading the data\nDone.\n{end}");
        first_line(&[], &[("job.log", &log)]).starts_with("Finished")
    };
    let bar = |done: u32| format!("\r{done:3}%|##  | {done}/100 [00:19<01:09, 3.10it/s]");
    assert!(is_finished(""));
    assert!(is_finished(&(bar(38) + &bar(100) + "\n")));
    assert!(!is_finished(&(bar(38) + &bar(39))));
    assert!(!is_finished(&"\0".repeat(9000)));
}
