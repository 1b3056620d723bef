//! Prints what a parser makes of files: `inspect KIND FILE...`.

use std::process::ExitCode;

use twinstep_formats::{
    BootConfig, DebugInfo, Disc, Elf, Irx, Pnach, Result, SymbolFile, limits, read_limited,
};

const KINDS: [&str; 6] = ["disc", "cnf", "elf", "irx", "symbols", "pnach"];

fn inspect(kind: &str, path: &str) -> Result<()> {
    match kind {
        "disc" => {
            let disc = Disc::open(path)?;
            println!("{}, {} sectors, {:?}", disc.format(), disc.sectors(), disc.boot_config()?);
            println!("{}", disc.verify(|_, _| true)?.describe());
            for (path, entry) in disc.files()? {
                println!("{:8} {:10} {path}", entry.lba, entry.size);
            }
        }
        "cnf" => {
            let bytes = read_limited(path.as_ref(), limits::CONFIG_BYTES)?;
            println!("{:?}", BootConfig::parse(path, &bytes)?);
        }
        "elf" => {
            let elf = Elf::open(path)?;
            let DebugInfo { types, globals, functions, unread, .. } = DebugInfo::parse(&elf)?;
            println!("{elf:?}, {} symbols, damage {:?}", elf.symbols.len(), elf.damage);
            println!(
                "{} types, {} globals, {} functions, {unread} unread",
                types.len(),
                globals.len(),
                functions.len()
            );
            for function in &functions {
                println!("{function:x?}");
            }
            for ty in types.iter().filter(|ty| ty.name.is_some()) {
                println!("{ty:?}");
            }
            for symbol in &elf.symbols {
                println!("{:08x} {}", symbol.address, symbol.demangled());
            }
        }
        "irx" => {
            let irx = Irx::open(path)?;
            let imports: Vec<_> = irx.imports.iter().map(|i| (&i.library, i.stubs.len())).collect();
            let exports: Vec<_> =
                irx.exports.iter().map(|e| (&e.library, e.functions.len())).collect();
            println!("{} {:x}: imports {imports:?}, exports {exports:?}", irx.name, irx.version);
        }
        "symbols" => {
            for entry in SymbolFile::open(path)?.entries {
                println!("{entry:x?}");
            }
        }
        _ => {
            let pnach = Pnach::open(path)?;
            pnach.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
            pnach.groups.iter().for_each(|group| println!("{group:x?}"));
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    let mut arguments = std::env::args().skip(1);
    let Some(kind) = arguments.next().filter(|kind| KINDS.contains(&kind.as_str())) else {
        eprintln!("usage: inspect {} FILE...", KINDS.join("|"));
        return ExitCode::from(2);
    };
    let errors = arguments.filter_map(|path| inspect(&kind, &path).err());
    match errors.inspect(|error| eprintln!("{error}")).count() {
        0 => ExitCode::SUCCESS,
        _ => ExitCode::from(2),
    }
}
