//! The commands for reading a program's code.

mod disasm;
mod functions;
mod subject;
mod xrefs;

use anyhow::Result;
use clap::Subcommand;
use serde::Serialize;
use twinstep_formats::printable_lines;
use twinstep_hle::Pack;
use twinstep_hle::files::Output;

use crate::status::Status;
use crate::workbench::files;

#[derive(Subcommand)]
pub enum Command {
    /// List a program's functions, with or without symbols, or export them for another tool
    Functions(functions::Arguments),
    /// Show EE, IOP or VU code, with names, strings, fields and source lines
    Disasm(disasm::Arguments),
    /// List who calls, reads or writes a function or a variable, and what a function uses
    Xrefs(xrefs::Arguments),
}

impl Command {
    pub fn run(&self, packs: &[Pack]) -> Result<Status> {
        match self {
            Self::Functions(arguments) => functions::run(arguments, packs),
            Self::Disasm(arguments) => disasm::run(arguments, packs),
            Self::Xrefs(arguments) => xrefs::run(arguments, packs),
        }?;
        Ok(Status::Done)
    }
}

/// Writes `text` to a file, or without one to standard output.
fn emit(output: Option<&Output>, text: &str) -> Result<()> {
    output.map_or_else(|| files::print(text), |path| files::write(path, text))
}

fn emit_json(output: Option<&Output>, value: &impl Serialize) -> Result<()> {
    emit(output, &printable_lines(&(serde_json::to_string_pretty(value)? + "\n")))
}
