//! Modules: the list of them, loading, linking and starting.

pub mod image;
pub mod install;
pub mod link;
pub mod loadcore;
pub mod modload;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::builtin::Module;
use super::layout;
use super::sys::Sys;

/// A header of this size comes before each module's text.
pub const HEADER_BYTES: u32 = 0x30;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    #[default]
    Loaded = 1,
    Starting = 2,
    Resident = 3,
    Stopping = 4,
    Stopped = 6,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Loaded {
    /// From its own header; many have none.
    pub name: String,
    /// The path that it came from.
    pub file: String,
    pub version: u16,
    pub status: Status,
    pub removable: bool,
    /// The number of the built-in module that this is.
    pub builtin: Option<u32>,
    /// The memory to free when it goes.
    pub block: Option<u32>,
    pub name_address: u32,
    pub entry: u32,
    pub gp: u32,
    /// 0 until it is in RAM.
    pub text: u32,
    /// Of text, data and bss.
    pub sizes: [u32; 3],
}

impl Loaded {
    pub fn label(&self) -> &str {
        [&self.name, &self.file].into_iter().find(|name| !name.is_empty()).map_or("unnamed", |n| n)
    }

    pub fn size(&self) -> u32 {
        self.sizes.into_iter().fold(0, u32::saturating_add)
    }

    pub fn header(&self) -> u32 {
        self.text.wrapping_sub(HEADER_BYTES)
    }

    pub fn flags(&self) -> u32 {
        self.status as u32 | u32::from(self.removable) << 4
    }
}

impl fmt::Display for Loaded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor] = self.version.to_be_bytes();
        write!(f, "{} {major}.{minor}, ", self.label())?;
        match self.builtin {
            Some(_) => write!(f, "built in"),
            None => write!(f, "{} bytes at {:#x}", self.size(), self.text),
        }
    }
}

/// The truth about modules. Their headers in RAM are a copy, for guests to read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Modules {
    pub loaded: BTreeMap<u32, Loaded>,
    last_id: u32,
    /// What `SetSecrmanCallbacks` and `SetCheckKelfPathCallback` set, for `GetLoadfileCallbacks`.
    callbacks: [u32; 2],
}

impl Modules {
    pub fn add(&mut self, module: Loaded) -> u32 {
        // Ids are 16 bits wide in the headers.
        self.last_id = self.last_id % 0xffff + 1;
        self.loaded.insert(self.last_id, module);
        self.last_id
    }

    pub fn add_builtin(&mut self, number: u32, module: &Module) -> u32 {
        let (name, file) = (module.name.to_owned(), module.file.to_owned());
        self.add(Loaded {
            name,
            file,
            version: module.version,
            builtin: Some(number),
            ..Loaded::default()
        })
    }

    pub fn containing(&self, address: u32) -> Option<(u32, &Loaded)> {
        let holds =
            |m: &Loaded| address.checked_sub(m.text).is_some_and(|offset| offset < m.size());
        self.loaded.iter().find(|(_, module)| holds(module)).map(|(&id, module)| (id, module))
    }

    pub fn builtin(&self, module: &Module) -> Option<&Loaded> {
        self.loaded.values().find(|own| own.builtin.is_some() && own.file == module.file)
    }

    pub fn is_starting(&self) -> bool {
        self.loaded.values().any(|module| module.status == Status::Starting)
    }
}

/// Writes every header, chained by address as programs expect.
pub fn publish(sys: &mut Sys) {
    let placed = sys.k.modules.loaded.iter().filter(|(_, module)| module.text != 0);
    let header = |(&id, m): (&u32, &Loaded)| {
        let ([text, data, bss], version) = (m.sizes, u32::from(m.version) | m.flags() << 16);
        (m.header(), [m.name_address, version, id, m.entry, m.gp, m.text, text, data, bss])
    };
    let headers: BTreeMap<_, _> = placed.map(header).collect();
    let mut next = 0;
    for (&address, fields) in headers.iter().rev() {
        sys.put_word(address, next);
        sys.put_words(address.wrapping_add(4), fields);
        next = address;
    }
    let counts = [next, headers.len() as u32, sys.k.modules.last_id + 1];
    sys.put_words(layout::LOADCORE_DATA + 16, &counts);
}

/// Unlinks a module and frees its memory.
pub fn unload(sys: &mut Sys, id: u32) {
    let Some(module) = sys.k.modules.loaded.remove(&id) else { return };
    link::unlink(sys, module.text, module.size());
    if let Some(block) = module.block {
        sys.k.memory.release(block);
    }
    publish(sys);
}
