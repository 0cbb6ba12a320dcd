//! The setting `threads` changes no result.

use std::io::Write;

use crate::sandbox::Sandbox;

#[test]
fn a_folder_of_rank_files_reads_alike_on_any_number_of_threads() {
    let sandbox = Sandbox::new();
    let assertion = "a: a.c:9: f: Assertion `n' failed.\n";
    for rank in 0..40 {
        let steps: String = (0..rank * 40)
            .map(|step| format!("step {step}\n"))
            .collect();
        let end = if rank % 13 == 5 { assertion } else { "" };
        sandbox.write(format!("job/rank.{rank}/stderr"), steps + end);
    }
    // It is small until it is unpacked.
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    let long = ("x".repeat(999) + "\n").repeat(1100) + assertion;
    packed.write_all(long.as_bytes()).unwrap();
    sandbox.write("job/rank.7/stdout.gz", packed.finish().unwrap());

    let on = |threads: u32| {
        sandbox.write(".ranklens.toml", format!("threads = {threads}\n"));
        sandbox.triage(&["--no-catalogue", "job"])
    };
    let report = on(1);
    assert_eq!(report["groups"][0]["ranks"], "5,7,18,31");
    assert_eq!(report["files"].as_array().unwrap().len(), 41);
    assert_eq!(on(5), report);
}
