//! What the workbench writes.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use twinstep_hle::Mismatch;
use twinstep_hle::files::Output;

pub const CASE_FOLDER: &str = "twinstep-cases";

/// Prints a command's answer. A reader that has left, as `head` does, is no error.
pub fn print(text: &str) -> Result<()> {
    match crate::logging::print(text) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(error).context("standard output")
        }
        _ => Ok(()),
    }
}

pub fn write(path: &Path, text: &str) -> Result<()> {
    Ok(Output::new(path).write(text)?)
}

pub fn write_json(path: Option<&Path>, value: &impl Serialize) -> Result<()> {
    path.map_or(Ok(()), |path| {
        write(
            path,
            &twinstep_formats::printable_lines(&(serde_json::to_string_pretty(value)? + "\n")),
        )
    })
}

/// Saves a case file under a new name, unless the same one is there already.
pub fn save_cases(folder: &Path, hook: &str, kind: &str, text: &str) -> Result<PathBuf> {
    fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
    let words: Vec<_> = hook
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
        .collect();
    let mut number = 1;
    loop {
        let path = folder.join(format!("{}-{kind}-{number}.json", words.join("-")));
        match fs::read(&path) {
            Ok(old) if old == text.as_bytes() => return Ok(path),
            _ if path.symlink_metadata().is_ok() => number += 1,
            _ => return write(&path, text).map(|()| path),
        }
    }
}

/// Saves a mismatch's case. A folder that cannot be written is no reason to lose the verdict.
pub fn save_mismatch(folder: &Path, mismatch: &Mismatch) -> Option<PathBuf> {
    let saved = save_cases(folder, &mismatch.hook, "mismatch", &mismatch.case_file());
    saved.inspect_err(|error| eprintln!("twinstep: the case was not saved: {error:#}")).ok()
}
