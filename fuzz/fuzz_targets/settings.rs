#![no_main]
#![allow(dead_code)]

// The window's own modules, without the cost of building the rest of it.
#[path = "../../frontend/src/window"]
mod window {
    mod controls;
    mod deinterlace;
    pub mod settings;
}

mod folders {
    pub fn write(_: &std::path::Path, _: &[u8]) -> anyhow::Result<()> {
        unreachable!("the check saves to memory")
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    window::settings::exercise(&String::from_utf8_lossy(bytes));
});
