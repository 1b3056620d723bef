#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| twinstep_fuzz::formats::gs_dump(bytes));
