//! The code that a command reads: a program's file, one of its IOP modules, or a saved memory.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};
use twinstep_formats::{DebugInfo, Irx, Symbol, SymbolFile, SymbolKind};
use twinstep_hle::analysis::{Analysis, Image, Inventory, PlaceNames, Target, analyse_module};
use twinstep_hle::{Game, Options, Pack, Program};

use crate::workbench::NameFlags;

#[derive(Args)]
pub struct SubjectFlags {
    /// A disc image, an ELF, an IRX, or `demo`
    file: PathBuf,
    /// Read this IOP module of the disc or the program: its file's name, or its own
    #[arg(long, value_name = "NAME", conflicts_with = "load_state")]
    module: Option<String>,
    /// Read the memory in this save state, with whatever the program has unpacked or loaded
    #[arg(long, value_name = "FILE")]
    load_state: Option<PathBuf>,
    /// Whose code it is: whose memory with --load-state, or vu0 or vu1 for microcode in the file
    #[arg(long, value_enum, conflicts_with = "module")]
    pub unit: Option<Unit>,
    #[command(flatten)]
    names: NameFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Unit {
    Ee,
    Iop,
    Vu0,
    Vu1,
}

pub struct Subject {
    pub name: String,
    pub game: Game,
    /// It is a save state's memory, not a file.
    pub is_memory: bool,
    /// `None` where the game's own image has it.
    analysis: Option<Analysis>,
    is_iop: bool,
}

impl SubjectFlags {
    pub fn open(&self, packs: &[Pack]) -> Result<Subject> {
        let options = Options { state: self.load_state.clone(), ..self.names.options(packs) };
        let program = twinstep_hle::open_program(&self.file, None)?;
        let game = Game::from_program(&program, &options)?;
        let (name, is_memory) = (program.name.clone(), self.load_state.is_some());
        let is_iop =
            self.module.is_some() || self.unit.map_or(program.elf.is_none(), |it| it == Unit::Iop);
        ensure!(is_iop || program.elf.is_some(), "{name}: an IOP module has only IOP code");
        ensure!(
            !is_iop || options.signatures.is_empty(),
            "{name}: signatures are for EE code only"
        );
        let analysis = match (is_iop, is_memory) {
            (false, false) => None,
            (false, true) => Some(game.analyse_ee_memory()?),
            (true, true) => {
                ensure!(
                    options.symbols.is_empty(),
                    "{name}: --symbols cannot name the IOP's memory"
                );
                Some(game.analyse_iop_memory())
            }
            (true, false) => {
                let files =
                    options.symbols.iter().map(SymbolFile::open).collect::<Result<Vec<_>, _>>()?;
                let symbols = files.into_iter().flat_map(|file| file.entries);
                Some(analyse_module(&self.find_module(game.program())?, symbols))
            }
        };
        Ok(Subject { name, game, is_memory, analysis, is_iop })
    }

    /// For the commands that know only the EE's and the IOP's code.
    pub fn open_mips(&self, packs: &[Pack]) -> Result<Subject> {
        ensure!(!matches!(self.unit, Some(Unit::Vu0 | Unit::Vu1)), "only `disasm` reads microcode");
        self.open(packs)
    }

    fn find_module(&self, program: &Program) -> Result<Irx> {
        let Inventory { mut modules, reboot_images, .. } = Inventory::take(program)?;
        for image in reboot_images {
            modules.extend(
                image.modules.into_iter().map(|it| (format!("{} {}", image.path, it.name), it)),
            );
        }
        let is_wanted = |(path, module): &(String, Irx)| {
            let Some(wanted) = &self.module else { return program.elf.is_none() };
            let file = path.rsplit(['/', '\\', ':', ' ']).next().unwrap_or_default();
            let stem = file.split('.').next().unwrap_or_default();
            [path, file, stem, &module.name].iter().any(|name| name.eq_ignore_ascii_case(wanted))
        };
        let list = |modules: &[(String, Irx)]| {
            modules
                .iter()
                .map(|(path, it)| format!("{path} ({})", it.name))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let (mut found, others): (Vec<_>, Vec<_>) = modules.into_iter().partition(is_wanted);
        let name = &program.name;
        match (found.len(), &self.module) {
            (1, _) | (1.., None) => Ok(found.swap_remove(0).1),
            (0, _) if others.is_empty() => bail!("{name}: it has no IOP module"),
            (0, _) => bail!("{name}: --module takes one of {}", list(&others)),
            (_, Some(wanted)) => bail!("{name}: `{wanted}` is ambiguous: {}", list(&found)),
        }
    }
}

impl Subject {
    pub fn analysis(&self) -> Result<&Analysis> {
        self.analysis.as_ref().map_or_else(|| Ok(self.game.image()?.analysis()), Ok)
    }

    pub fn names(&self) -> Result<PlaceNames<'_>> {
        let registers = self.game.device_registers().into_iter().filter(|_| !self.is_iop);
        let symbol = |(name, address, _): (String, u32, u64)| Symbol {
            size: 4,
            ..Symbol::new(&name, address, SymbolKind::Object)
        };
        Ok(PlaceNames::new(self.analysis()?, &registers.map(symbol).collect::<Vec<_>>()))
    }

    pub fn debug_info(&self) -> Option<&DebugInfo> {
        self.game.image().ok().filter(|_| !self.is_iop).map(Image::debug_info)
    }

    /// Everything that a name or an address can mean.
    pub fn find(&self, names: &PlaceNames, text: &str) -> Result<Vec<Target>> {
        Some(names.find(text.trim())).filter(|found| !found.is_empty()).with_context(|| {
            let hint = "an address is written 0x100008, and `twinstep functions` lists the names";
            format!("{}: nothing is called `{text}`; {hint}", self.name)
        })
    }
}
