//! Reading the files that name a program's functions and variables.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use twinstep_formats::SymbolFile;
use twinstep_machine::Program;
use twinstep_twins::{Image, Names, Signatures};

use super::{Options, open_program};

pub fn load(options: &Options, program: &Program) -> Result<Names> {
    let symbols = |path| Ok(SymbolFile::open(path)?.symbols(program.elf.as_deref()));
    let signatures = options.signatures.iter().map(|path| read_signatures(path));
    Ok(Names {
        symbol_files: options.symbols.iter().map(symbols).collect::<Result<_>>()?,
        signatures: signatures.collect::<Result<_>>()?,
    })
}

fn read_signatures(path: &Path) -> Result<Signatures> {
    let mut first = [0];
    if File::open(path).and_then(|mut file| file.read_exact(&mut first)).is_ok() && first == *b"{" {
        return Ok(Signatures::open(path)?);
    }
    let Program { name, elf, disc, .. } = open_program(path, None)?;
    let elf = elf.with_context(|| format!("{name}: an IOP module has no EE code to hook"))?;
    let signatures = Signatures::of(&Image::new(elf, disc, Names::default(), &[]), |_| true);
    ensure!(!signatures.is_empty(), "{name}: it has no symbols to make signatures from");
    Ok(signatures)
}
