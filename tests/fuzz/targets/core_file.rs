#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| ranklens::fuzz_core(input));
