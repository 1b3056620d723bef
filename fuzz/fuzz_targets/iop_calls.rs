#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| twinstep_fuzz::on(bytes, twinstep_bios::iop::iop_calls));
