//! `twinstep pack`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use twinstep_hle::packs;

use super::files;
use crate::status::Status;

#[derive(Subcommand)]
pub enum Command {
    /// Make a new folder with a pack's crate, for `--pack`
    New { folder: PathBuf },
    /// Build a pack's crate, and print the path of a library that `--pack` loads without Rust
    Build { folder: PathBuf },
}

impl Command {
    pub fn run(&self) -> Result<Status> {
        match self {
            Self::New { folder } => packs::create(folder)?,
            Self::Build { folder } => {
                files::print(&format!("{}\n", packs::build(folder)?.display()))?;
            }
        }
        Ok(Status::Done)
    }
}
