#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| twinstep_vu::vu_code(bytes));
