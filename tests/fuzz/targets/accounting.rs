#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| ranklens::fuzz_accounting(input));
