//! The pack crate, which this program carries and lays out for Cargo.

use std::path::PathBuf;

use xxhash_rust::xxh3::Xxh3;

use crate::{Error, Result};

const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/carried.rs"));

/// What the carried manifests inherit.
const WORKSPACE: &str = concat!(
    r#"[workspace]
resolver = "3"
members = ["float", "pack"]

[workspace.package]
edition = "2024"
version = ""#,
    env!("CARGO_PKG_VERSION"),
    "\"\nrust-version = \"",
    env!("CARGO_PKG_RUST_VERSION"),
    "\"\nlicense = \"",
    env!("CARGO_PKG_LICENSE"),
    r#""

[workspace.dependencies]
twinstep-float = { path = "float" }
bytemuck = { version = "1", features = ["min_const_generics"] }
serde = "1"

[workspace.lints.rust]
warnings = "allow"
"#
);

/// A line of Cargo's configuration that makes `twinstep-pack` mean the carried crate.
pub fn patch() -> Result<String> {
    let folder = lay_out()?.join("pack");
    let path =
        folder.to_str().ok_or_else(|| Error::about(folder.display(), "the name is not Unicode"))?;
    // A JSON string is a TOML string too.
    Ok(format!("patch.crates-io.twinstep-pack.path = {}", serde_json::Value::from(path)))
}

/// The tests are not carried, so a manifest ends before the crates that they need.
fn without_tests(&(name, text): &(&'static str, &'static str)) -> (&'static str, &'static str) {
    let cut = text.split_once("[dev-dependencies]").filter(|_| name.ends_with("Cargo.toml"));
    (name, cut.map_or(text, |(kept, _)| kept))
}

/// The folder is named for its contents, so that it never changes under a build.
fn lay_out() -> Result<PathBuf> {
    let files = || FILES.iter().map(without_tests).chain([("Cargo.toml", WORKSPACE)]);
    let mut hasher = Xxh3::new();
    files().for_each(|(_, text)| hasher.update(text.as_bytes()));
    let cache = dirs::cache_dir()
        .ok_or_else(|| Error::of("there is no cache folder for the pack crate"))?;
    let folder = cache.join("twinstep").join(format!("pack-{:016x}", hasher.digest()));
    for (name, text) in files() {
        super::write_if_changed(&folder.join(name), text)?;
    }
    Ok(folder)
}
