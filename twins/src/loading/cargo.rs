//! Building a pack's crate.

use std::env::consts::DLL_EXTENSION;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;
use twinstep_formats::ConsoleFilter;

use super::{parts, supplied};
use crate::{Error, Result};

pub struct Built {
    pub library: PathBuf,
    /// The folder of each crate on this machine that the library is made from, its own included.
    pub sources: Vec<PathBuf>,
}

/// A line of Cargo's JSON messages about something that it has built.
#[derive(Deserialize)]
struct Artifact {
    package_id: String,
    manifest_path: PathBuf,
    filenames: Vec<PathBuf>,
}

/// The compiler's messages go to standard error. They quote the crate's files and their names, so of
/// their control sequences only colours pass.
pub fn build(manifest: &Path) -> Result<Built> {
    let Some(parts) = parts::lay_out(manifest)? else { return run(manifest) };
    Ok(Built {
        sources: manifest.parent().map(Path::to_owned).into_iter().collect(),
        ..run(&parts)?
    })
}

fn run(manifest: &Path) -> Result<Built> {
    let is_terminal = io::stderr().is_terminal();
    let colour = if is_terminal { "always" } else { "never" };
    let mut cargo = Command::new("cargo");
    cargo.args(["rustc", "--release", "--lib", "--crate-type=cdylib", "--quiet"]);
    cargo.arg("--message-format=json-render-diagnostics").arg("--manifest-path").arg(manifest);
    cargo.args(["--config", &supplied::patch()?, "--config", "profile.release.incremental = true"]);
    cargo.current_dir(manifest.parent().unwrap_or(manifest));
    let ran = cargo.args(["--color", colour]).stdin(Stdio::null()).output();
    let ran = ran.map_err(|cause| Error::about("building it needs Rust's `cargo`", cause))?;
    let mut filter = ConsoleFilter::new(is_terminal);
    _ = io::stderr().write_all(&[filter.pass(&ran.stderr), filter.finish()].concat());
    if !ran.status.success() {
        return Err(Error::of("it does not build"));
    }
    let lines = ran.stdout.split(|&byte| byte == b'\n');
    let artifacts: Vec<Artifact> =
        lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
    let own = artifacts.iter().filter(|artifact| artifact.manifest_path == manifest);
    let is_library = |file: &&PathBuf| file.extension().is_some_and(|it| it == DLL_EXTENSION);
    let library = own.flat_map(|artifact| &artifact.filenames).rfind(is_library);
    let local = artifacts.iter().filter(|artifact| artifact.package_id.starts_with("path+"));
    Ok(Built {
        library: library.cloned().ok_or_else(|| Error::of("Cargo has built no library of it"))?,
        sources: local
            .filter_map(|artifact| artifact.manifest_path.parent().map(Path::to_owned))
            .collect(),
    })
}
