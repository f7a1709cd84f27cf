//! See `src/fuzzing/rule.rs` for what must hold.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| skillpm::fuzzing::rule(input));
