#![no_main]

mod agent;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| indelible::fuzzing::journal(&agent::Fuzzed, bytes));
