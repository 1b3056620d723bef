//! The commands for reading a program's code.

mod functions;
mod subject;

use anyhow::Result;
use clap::Subcommand;
use twinstep_hle::Pack;

use crate::status::Status;

#[derive(Subcommand)]
pub enum Command {
    /// List a program's functions, with or without symbols, or export them for another tool
    Functions(functions::Arguments),
}

impl Command {
    pub fn run(&self, packs: &[Pack]) -> Result<Status> {
        match self {
            Self::Functions(arguments) => functions::run(arguments, packs),
        }?;
        Ok(Status::Done)
    }
}
