//! Packs that are shared libraries, and the crates that those are built from.

mod cargo;
mod library;
mod parts;
mod reloading;
mod supplied;

use std::fs;
use std::path::{Path, PathBuf};

use twinstep_pack::Pack;

use crate::{Error, Result};

/// Loads a built pack, or builds a pack's crate and loads that. A game that is given the second kind
/// takes up each later edit of the crate at a vertical blank.
///
/// A pack is native code, and can do anything that this process can.
pub fn load_pack(path: impl AsRef<Path>) -> Result<Pack> {
    let path = path.as_ref();
    let loaded = match manifest_of(path) {
        Ok(manifest) => reloading::load(&manifest),
        Err(cause) if path.is_dir() => Err(cause),
        Err(_) => library::load(path, None),
    };
    loaded.map_err(|cause| Error::about(path.display(), cause))
}

/// Builds a pack's crate. Returns its shared library, which any Twinstep of this interface loads.
pub fn build_pack(path: impl AsRef<Path>) -> Result<PathBuf> {
    let path = path.as_ref();
    let built = manifest_of(path).and_then(|manifest| cargo::build(&manifest));
    built.map(|built| built.library).map_err(|cause| Error::about(path.display(), cause))
}

/// Makes a new folder with the crate of a pack, which has one hook for the demo disc.
pub fn new_pack(folder: impl AsRef<Path>) -> Result<()> {
    new_crate(folder.as_ref(), include_str!("new/manifest.toml"), include_str!("new/lib.txt"))
}

/// Makes the crate of a pack in a folder that is new or empty. `NAME` in either text is its name.
pub fn new_crate(folder: &Path, manifest: &str, library: &str) -> Result<()> {
    let name = folder.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) || !name.chars().all(is_plain) {
        let rule = "a pack's name starts with a letter, and has only letters, digits, `-` and `_`";
        return Err(Error::about(folder.display(), rule));
    }
    let patch = supplied::patch()?;
    let files = [
        ("Cargo.toml", manifest.replace("NAME", name)),
        ("src/lib.rs", library.replace("NAME", name)),
        (".gitignore", "/target\n/.cargo\n".into()),
        (
            ".cargo/config.toml",
            format!("# For plain `cargo` and for editors. `twinstep` says this itself.\n{patch}\n"),
        ),
    ];
    let write = || {
        if !folder.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
            fs::create_dir(folder)?;
        }
        ["src", ".cargo"].into_iter().try_for_each(|inner| fs::create_dir(folder.join(inner)))?;
        files.iter().try_for_each(|(file, text)| fs::write(folder.join(file), text))
    };
    write().map_err(|cause| Error::about(folder.display(), cause))
}

/// For a crate's folder, or its manifest itself.
fn manifest_of(path: &Path) -> Result<PathBuf> {
    let manifest =
        if path.ends_with("Cargo.toml") { path.to_owned() } else { path.join("Cargo.toml") };
    // Cargo and the compiler do not take the `\\?\` that Windows puts before a canonical path.
    dunce::canonicalize(manifest).map_err(|_| Error::of("it is no crate: there is no Cargo.toml"))
}

/// Leaves a file alone if it has this text, so that Cargo does not build it again.
pub fn write_if_changed(path: &Path, text: &str) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    let made = path.parent().map_or(Ok(()), fs::create_dir_all);
    made.and_then(|()| twinstep_support::write_atomically(path, text.as_bytes()))
        .map_err(|cause| Error::about(path.display(), cause))
}
