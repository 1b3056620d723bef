//! The program that a command reads.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use twinstep_hle::analysis::Analysis;
use twinstep_hle::{Game, Pack};

use crate::machine_flags::open_program;
use crate::workbench::NameFlags;

#[derive(Args)]
pub struct SubjectFlags {
    /// A disc image, an ELF, an IRX, or `demo`
    file: PathBuf,
    #[command(flatten)]
    names: NameFlags,
}

pub struct Subject {
    pub name: String,
    game: Game,
}

impl SubjectFlags {
    pub fn open(&self, packs: &[Pack]) -> Result<Subject> {
        let program = open_program(&self.file)?;
        Ok(Subject { game: self.names.power_on(&program, packs)?, name: program.name })
    }
}

impl Subject {
    pub fn analysis(&self) -> Result<&Analysis> {
        Ok(self.game.image()?.analysis())
    }
}
