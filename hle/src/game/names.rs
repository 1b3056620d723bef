//! Reading the files that name a program's functions and variables.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use twinstep_formats::SymbolFile;
use twinstep_machine::Program;
use twinstep_twins::{Image, Names, Signatures};

use super::{DEMO, Options, open_program};

pub fn load(options: &Options, program: &Program) -> Result<Names> {
    let symbols = |path: &PathBuf| {
        let file = SymbolFile::open(path)?;
        if file.entries.is_empty() {
            tracing::warn!("{}: it names no symbol", path.display());
        }
        Ok(file.symbols(program.elf.as_deref()))
    };
    let signatures = options.signatures.iter().map(|path| read_signatures(path));
    Ok(Names {
        symbol_files: options.symbols.iter().map(symbols).collect::<Result<_>>()?,
        signatures: signatures.collect::<Result<_>>()?,
    })
}

fn read_signatures(path: &Path) -> Result<Signatures> {
    if path.as_os_str() != DEMO && twinstep_formats::resembles(path).is_none() {
        return Ok(Signatures::open(path)?);
    }
    let Program { name, elf, disc, .. } = open_program(path, None)?;
    let elf = elf.with_context(|| format!("{name}: an IOP module has no EE code to hook"))?;
    let signatures = Signatures::of(&Image::new(elf, disc, Names::default(), &[]), |_| true);
    ensure!(!signatures.is_empty(), "{name}: it has no symbols to make signatures from");
    Ok(signatures)
}
