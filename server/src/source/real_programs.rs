//! Tests that need GCC and one locator that outlives a change to a binary.

mod compilers {
    use std::path::Path;
    use std::process::Command;
    use std::sync::{Arc, Mutex};

    use crate::format::Formats;
    use crate::job::Reader;
    use crate::model::Stack;
    use crate::source::{Locator, Options, Progress};

    /// Builds over the program, and returns the stack that it prints, in which `main` is at `line`.
    fn build_and_run(folder: &Path, line: usize) -> Stack {
        let source = format!(
            "#include <execinfo.h>\nstatic void *frames[8]; static void print(void); int main(void) {{\n{}\
             print();\n}}\n\
             static void print(void) {{ backtrace_symbols_fd(frames, backtrace(frames, 8), 1); }}",
            "frames[0] = 0;\n".repeat(line - 3)
        );
        std::fs::write(folder.join("demo.c"), source).unwrap();
        let script = "gcc -g -rdynamic demo.c -o new && cat new >demo && chmod +x demo && ./demo";
        let output = Command::new("sh")
            .args(["-c", script])
            .current_dir(folder)
            .output();
        let log = String::from_utf8(output.unwrap().stdout).unwrap();
        let job = Reader::read_text(Formats::built_in(), &log);
        job.stacks[0].clone()
    }

    #[test]
    fn debug_information_is_read_once_and_again_when_the_binary_changes() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path();
        let titles = Arc::new(Mutex::new(Vec::new()));
        let locator = Locator::new(Options::default(), {
            let titles = Arc::clone(&titles);
            move |event| {
                if let Progress::Started { title, .. } = event {
                    titles.lock().unwrap().push(title);
                }
            }
        });
        let loads = || {
            let titles = titles.lock().unwrap();
            titles
                .iter()
                .filter(|title| title.ends_with("of demo"))
                .count()
        };
        let in_main = |stack| locator.stack(stack, &locator.log(folder)).swap_remove(1);

        let old = build_and_run(folder, 3);
        for _ in 0..2 {
            assert_eq!(in_main(&old).locations[0].line, 3);
        }
        assert_eq!(loads(), 1);

        std::fs::write(folder.join("demo"), b"\x7fELF").unwrap();
        assert!(in_main(&old).notes[0].text.contains("is damaged"));
        assert_eq!(locator.revision(), 1);

        let new = build_and_run(folder, 5);
        assert_eq!(in_main(&new).locations[0].line, 5);
        assert!(in_main(&old).notes[0].text.contains("differs"));
        assert_eq!(loads(), 2);
    }
}
