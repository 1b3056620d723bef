//! Lists the sources of the pack crate, which the program carries so that a pack needs no checkout.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

const CARRIED: [&str; 8] = [
    "LICENSE-APACHE",
    "LICENSE-MIT",
    "float/Cargo.toml",
    "float/src",
    "pack/Cargo.toml",
    "pack/src",
    "pack/macros/Cargo.toml",
    "pack/macros/src",
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("..");
    let mut list = String::new();
    for carried in CARRIED {
        println!("cargo::rerun-if-changed=../{carried}");
        for entry in walkdir::WalkDir::new(root.join(carried)).sort_by_file_name() {
            let entry = entry?;
            if entry.file_type().is_file() {
                let name = entry.path().strip_prefix(&root)?.display().to_string();
                let path = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/../\", {name:?})");
                writeln!(list, "({name:?}, include_str!({path})),")?;
            }
        }
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("carried.rs"), format!("&[{list}]"))?)
}
