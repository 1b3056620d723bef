#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| twinstep_frontend::exercise::script(bytes));
