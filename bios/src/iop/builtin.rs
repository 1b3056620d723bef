//! Built-in modules: what they offer, and how a guest reaches it.
//!
//! Guests expect addresses, in export tables, device tables and RPC records. Each function here gets
//! a stub in RAM whose one instruction is a host call, and the call's code says which function it is.

use super::io::device::{self, Device};
use super::sif::server::{self, Server};
use super::sys::{OK, Outcome, Sys};
use super::{boot, cdvd, rom};

pub type Function = fn(&mut Sys) -> Outcome;

pub struct Export {
    pub ordinal: u16,
    pub name: &'static str,
    pub run: Function,
}

/// An export table: `exports![4 "CreateThread" => create, ...]`.
macro_rules! exports {
    ($($ordinal:literal $name:literal => $run:expr),* $(,)?) => {
        &[$($crate::iop::builtin::Export { ordinal: $ordinal, name: $name, run: $run }),*]
    };
}
pub(crate) use exports;

pub struct Library {
    pub name: &'static str,
    /// Major and minor, a byte each. Imports need the same major.
    pub version: u16,
    /// Ordinals 0 to 3 do nothing unless listed. A call to any other gap is noted.
    pub exports: &'static [Export],
}

impl Library {
    pub fn export(&self, ordinal: u16) -> Option<&Export> {
        self.exports.iter().find(|export| export.ordinal == ordinal)
    }

    /// Entries in its table.
    pub fn slots(&self) -> u32 {
        self.exports.iter().map(|export| u32::from(export.ordinal) + 1).max().unwrap_or(0).max(4)
    }
}

/// How many entries a library has in the last SDK release, 3.1, where ps2sdk has that version.
const FINAL_LENGTHS: [(&str, u16); 7] = [
    ("ioman", 35),
    ("loadcore", 28),
    ("modload", 32),
    ("sifcmd", 32),
    ("sifman", 36),
    ("stdio", 15),
    ("sysmem", 16),
];

/// Whether no console has this function either. There, a call to it returns at once.
pub fn never_existed(library: &str, ordinal: u16) -> bool {
    FINAL_LENGTHS.iter().any(|&(name, length)| name == library && ordinal >= length)
}

/// Declare one as `Module { file: .., name: .., ..Module::EMPTY }`.
pub struct Module {
    /// Its name in `rom0:`.
    pub file: &'static str,
    /// Its name in the module list.
    pub name: &'static str,
    pub version: u16,
    /// At most eight.
    pub libraries: &'static [Library],
    pub servers: &'static [Server],
    /// At most four.
    pub devices: &'static [Device],
    /// Empty bytes at the start of its text and in its bss, for programs that patch or read them.
    pub text: u32,
    pub bss: u32,
    /// A program may stop it, which ends its servers, and unload it.
    pub removable: bool,
    /// Runs once its libraries, servers and devices are registered. It cannot wait or call the guest.
    pub start: fn(&mut Sys),
}

impl Module {
    pub const EMPTY: Self = Self {
        file: "",
        name: "",
        version: 0x101,
        libraries: &[],
        servers: &[],
        devices: &[],
        text: 0,
        bss: 0,
        removable: false,
        start: |_| {},
    };
}

/// A module's number is part of its host calls, and so of snapshots: lists grow only at their ends.
const GROUPS: [(u32, &[&Module]); 3] =
    [(1, boot::MODULES), (32, cdvd::MODULES), (40, rom::MODULES)];

/// Every built-in module, with its number.
pub fn modules() -> impl Iterator<Item = (u32, &'static Module)> {
    GROUPS.into_iter().flat_map(|(first, group)| (first..).zip(group.iter().copied()))
}

/// The modules that are there after a boot. The others wait in `rom0:`.
pub fn resident() -> impl Iterator<Item = (u32, &'static Module)> {
    modules().take(boot::MODULES.len() + cdvd::MODULES.len())
}

pub fn libraries() -> impl Iterator<Item = &'static Library> {
    modules().flat_map(|(_, module)| module.libraries)
}

pub fn by_file(file: &str) -> Option<(u32, &'static Module)> {
    modules().find(|(_, module)| module.file == file)
}

pub fn by_number(number: u32) -> Option<&'static Module> {
    let (first, group) = GROUPS.iter().rfind(|(first, _)| *first <= number)?;
    group.get((number - first) as usize).copied()
}

/// What a host call's code names, within a module.
#[derive(Clone, Copy)]
pub enum Entry {
    Export { library: usize, ordinal: u16 },
    Server(usize),
    Device { device: usize, operation: u32 },
}

impl Entry {
    pub fn code(self, module: u32) -> u32 {
        let (table, index) = match self {
            Self::Export { library, ordinal } => (library as u32, ordinal.into()),
            Self::Server(index) => (8, index as u32),
            Self::Device { device, operation } => (12 + device as u32, operation),
        };
        module << 12 | table << 8 | index
    }

    pub fn decode(code: u32) -> Option<(&'static Module, Self)> {
        let (table, index) = ((code >> 8 & 15) as usize, code & 0xff);
        let entry = match table {
            0..8 => Self::Export { library: table, ordinal: index as u16 },
            8..12 => Self::Server(index as usize),
            _ => Self::Device { device: table - 12, operation: index },
        };
        Some((by_number(code >> 12)?, entry))
    }
}

impl Sys<'_> {
    /// Whether the function at this address is a built-in module's stub.
    pub fn is_builtin(&self, function: u32) -> bool {
        let first = self.word(function);
        first == twinstep_iop::host_call(first & 0x03ff_ffff)
    }
}

/// Runs the function that `code` names, if there is one.
pub fn dispatch(sys: &mut Sys, code: u32) -> Option<Outcome> {
    let (module, entry) = Entry::decode(code)?;
    Some(match entry {
        Entry::Export { library, ordinal } => {
            let library = module.libraries.get(library)?;
            if let Some(export) = library.export(ordinal) {
                tracing::trace!(target: "iop_call", "{}{:x?}", export.name, sys.args::<4>());
                (export.run)(sys)
            } else {
                if ordinal >= 4 {
                    sys.note(format!("IOP import {}:{ordinal}", library.name));
                }
                OK
            }
        }
        Entry::Server(index) => server::serve(sys, module.servers.get(index)?),
        Entry::Device { device, operation } => {
            device::operate(sys, module.devices.get(device)?, operation)
        }
    })
}
