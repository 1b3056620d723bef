//! Names and types: `twinstep types`, `twinstep signatures`, and the flags that bring names in.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::Args;
use twinstep_formats::{DebugInfo, Elf};
use twinstep_hle::analysis::{Located, Signatures, write_views};
use twinstep_hle::files::Output;
use twinstep_hle::{Game, Options, Pack, Program};

use super::files;
use crate::machine_flags::{DiscFlag, open_program};
use crate::status::Status;

#[derive(Args, Clone, Debug, Default)]
pub struct NameFlags {
    /// More symbols: a .sym, splat's symbol_addrs.txt, a linker map, a Ghidra export or a listing
    #[arg(long, value_name = "FILE")]
    symbols: Vec<PathBuf>,
    /// Name functions and globals by signature: from a build that has symbols, or from the output
    /// of `twinstep signatures`
    #[arg(long, value_name = "FILE")]
    signatures: Vec<PathBuf>,
    /// Guest instructions that a call may run before its next system call, device access or
    /// declared call, or its end [default: 5000000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    budget: Option<u64>,
    #[command(flatten)]
    disc: DiscFlag,
}

impl NameFlags {
    pub fn options(&self, packs: &[Pack]) -> Options {
        Options {
            packs: packs.to_vec(),
            symbols: self.symbols.clone(),
            signatures: self.signatures.clone(),
            budget: self.budget,
            disc: self.disc.disc.clone(),
            ..Options::default()
        }
    }

    /// The game before its first instruction.
    pub fn power_on(&self, program: &Program, packs: &[Pack]) -> Result<Game> {
        elf_of(program)?;
        Ok(Game::from_program(program, &self.options(packs))?)
    }

    /// The game at `main`, or at a save state.
    pub fn game(&self, program: &Program, packs: &[Pack], state: Option<&Path>) -> Result<Game> {
        let state = state.map(Path::to_owned);
        Ok(Game::at_main(program, &Options { state, ..self.options(packs) })?)
    }
}

fn elf_of(program: &Program) -> Result<&Arc<Elf>> {
    program
        .elf
        .as_ref()
        .with_context(|| format!("{}: an IOP module has no EE code to hook", program.name))
}

#[derive(Args)]
pub struct TypesArguments {
    /// A disc image, an ELF, or `demo`
    file: PathBuf,
    /// The structs to write, with those that they hold [default: all]
    #[arg(value_name = "TYPE")]
    types: Vec<String>,
}

pub fn types(arguments: &TypesArguments) -> Result<Status> {
    let program = open_program(&arguments.file)?;
    let info = DebugInfo::parse(elf_of(&program)?)?;
    if info.unread > 0 {
        tracing::warn!("{}: {} lines of STABS cannot be read", program.name, info.unread);
    }
    ensure!(!info.is_empty(), "{}: it has no debug information that describes types", program.name);
    files::print(&write_views(&info, &arguments.types).context(program.name)?)?;
    Ok(Status::Done)
}

#[derive(Args)]
pub struct SignaturesArguments {
    /// A disc image or an ELF that has symbols, or `demo`
    file: PathBuf,
    /// The functions: addresses, or names in which `*` is any text [default: all]
    #[arg(value_name = "NAME")]
    functions: Vec<String>,
    /// Write to this file, not to standard output
    #[arg(long, short, value_name = "JSON")]
    output: Option<Output>,
    #[command(flatten)]
    names: NameFlags,
}

pub fn signatures(arguments: &SignaturesArguments, packs: &[Pack]) -> Result<Status> {
    let program = open_program(&arguments.file)?;
    let game = arguments.names.power_on(&program, packs)?;
    let (image, patterns) = (game.image()?, &arguments.functions);
    let mut functions = if patterns.is_empty() { image.named_functions() } else { Vec::new() };
    for pattern in patterns {
        functions.extend(image.select(pattern).context(program.name.clone())?);
    }
    ensure!(!functions.is_empty(), "{}: it has no symbols to make signatures from", program.name);
    functions.sort_by_key(Located::place);
    functions.dedup_by_key(|function| function.place());
    let signatures = Signatures::of_functions(image, &functions);
    match &arguments.output {
        Some(path) => files::write(path, &signatures.to_json())?,
        None => files::print(&signatures.to_json())?,
    }
    eprintln!("{} signatures", signatures.len());
    Ok(Status::Done)
}
