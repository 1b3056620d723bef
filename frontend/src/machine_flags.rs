//! The flags that every command which starts a machine shares.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use twinstep_hle::{Backend, IopModules, Language, MachineOptions, Program, Timing};

/// More drawing threads than this only wait for each other.
const MOST_DEFAULT_THREADS: usize = 8;

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum Cpu {
    #[default]
    Recompiler,
    Interpreter,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum TimingModel {
    /// Dual issue, latencies and interlocks
    #[default]
    Pipeline,
    /// Also both caches and branch prediction
    Full,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum ModuleSource {
    /// Twinstep's own
    #[default]
    Builtin,
    /// Those in the disc's IOPRP image, as IOP code
    Disc,
}

#[derive(Args, Clone, Debug, Default)]
pub struct MachineFlags {
    /// How the EE and the vector units run; both give the same results
    #[arg(long, value_enum, default_value_t)]
    pub cpu: Cpu,
    /// How closely EE cycles are counted [default: pipeline, or that of a loaded state]
    #[arg(long, value_enum)]
    pub timing: Option<TimingModel>,
    /// The console's language, such as `french` [default: that of the disc's region]
    #[arg(long, value_name = "NAME")]
    pub language: Option<Language>,
    /// Threads that emulate and draw [default: one for each core, up to 8]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=64))]
    pub threads: Option<u16>,
    /// The folder behind `host:`, which the program may change [default: the ELF's own, unchanged]
    #[arg(long, value_name = "DIR")]
    pub host: Option<PathBuf>,
    /// Whose FILEIO, LOADFILE, CDVDMAN and CDVDFSV run
    #[arg(long, value_enum, value_name = "WHOSE", default_value_t)]
    pub iop_modules: ModuleSource,
}

impl MachineFlags {
    pub fn options(&self) -> Result<MachineOptions> {
        if let Some(host) = &self.host {
            ensure!(
                host.is_dir(),
                "{}: --host needs a folder, and this is not one",
                host.display()
            );
        }
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let threads = self.threads.map_or_else(|| cores().min(MOST_DEFAULT_THREADS), usize::from);
        Ok(MachineOptions {
            backend: match self.cpu {
                Cpu::Recompiler => Backend::Recompiler,
                Cpu::Interpreter => Backend::Interpreter,
            },
            timing: match self.timing.unwrap_or_default() {
                TimingModel::Pipeline => Timing::Pipeline,
                TimingModel::Full => Timing::Full,
            },
            timing_is_required: self.timing.is_some(),
            language: self.language,
            workers: threads - 1,
            host: self.host.clone(),
            iop_modules: match self.iop_modules {
                ModuleSource::Builtin => IopModules::Builtin,
                ModuleSource::Disc => IopModules::Disc,
            },
            ..MachineOptions::default()
        })
    }
}

#[derive(Args, Clone, Debug, Default)]
pub struct DiscFlag {
    /// The disc image in the drive, when FILE is an ELF or an IRX
    #[arg(long, value_name = "IMAGE", help_heading = None::<&str>)]
    pub disc: Option<PathBuf>,
}

/// Opens a command's FILE. `demo` is the built-in disc; a file of that name is `./demo`.
pub fn open_program(file: &Path) -> Result<Program> {
    Ok(twinstep_hle::open_program(file, None)?)
}
