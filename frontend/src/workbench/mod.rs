//! The commands and flags for writing hooks and proving them.

mod call;
mod diff;
pub mod files;
mod hooks;
mod names;
mod pack;
mod pictures;
mod port;
mod profile;
mod progress;
mod running;
mod whole;

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use twinstep_hle::Pack;

pub use names::NameFlags;
pub use running::{RunFlags, Workbench};

use self::progress::Ports;
use crate::status::Status;

#[derive(Subcommand)]
pub enum Command {
    /// List each hook: bound or not, where, and why not
    Hooks(hooks::Arguments),
    /// Compare hooks with their originals on made-up and recorded calls
    Diff(Box<diff::Arguments>),
    /// Run one guest function; print its result, its cycles and what it wrote
    Call(call::Arguments),
    /// Write Rust views of a program's structs, from its debug information
    Types(names::TypesArguments),
    /// Write the signatures of a program's functions, which name them in a stripped build
    Signatures(names::SignaturesArguments),
    /// Write functions as Rust twins in a crate, and compare them with their originals
    Port(Box<port::Arguments>),
    /// Start or build a crate of hooks
    #[command(subcommand)]
    Pack(pack::Command),
}

impl Command {
    /// `paths` are those of `--pack`.
    pub fn run(&self, packs: &[Pack], paths: &[PathBuf]) -> Result<Status> {
        match self {
            Self::Hooks(arguments) => hooks::run(arguments, packs, &Ports::among(paths)?),
            Self::Diff(arguments) => diff::run(arguments, packs, Ports::among(paths)?),
            Self::Call(arguments) => call::run(arguments, packs),
            Self::Port(arguments) => port::run(arguments),
            Self::Pack(command) => command.run(),
            Self::Types(arguments) => names::types(arguments),
            Self::Signatures(arguments) => names::signatures(arguments, packs),
        }
    }
}
