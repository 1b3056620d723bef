//! Lists the sources of the pack crate, which the program carries so that a pack needs no checkout.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

/// Each crate's folder in a checkout, and its name.
const CARRIED: [(&str, &str); 3] = [
    ("float", "twinstep-float"),
    ("pack", "twinstep-pack"),
    ("pack/macros", "twinstep-pack-macros"),
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let own = env::var("CARGO_MANIFEST_DIR")?;
    // Packaged crates are unpacked side by side, each with its manifest as it was written.
    let is_packaged = Path::new(&own).join("Cargo.toml.orig").exists();
    let mut list = String::new();
    for (folder, name) in CARRIED {
        let (from, manifest) = if is_packaged {
            (format!("../{name}-{}", env::var("CARGO_PKG_VERSION")?), "Cargo.toml.orig")
        } else {
            (format!("../{folder}"), "Cargo.toml")
        };
        for part in [manifest, "LICENSE-APACHE", "LICENSE-MIT", "src"] {
            println!("cargo::rerun-if-changed={from}/{part}");
            for entry in walkdir::WalkDir::new(Path::new(&from).join(part)).sort_by_file_name() {
                let path = entry?.into_path();
                if path.is_file() {
                    let file = path.strip_prefix(&from)?.display().to_string();
                    let carried = format!("{folder}/{}", file.trim_end_matches(".orig"));
                    let (path, own) = (path.display().to_string(), r#"env!("CARGO_MANIFEST_DIR")"#);
                    writeln!(
                        list,
                        r#"({carried:?}, include_str!(concat!({own}, "/", {path:?}))),"#
                    )?;
                }
            }
        }
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("carried.rs"), format!("&[{list}]"))?)
}
