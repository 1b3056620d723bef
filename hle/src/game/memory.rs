//! The guest's variables, memory and functions.

use twinstep_machine::Processor;
use twinstep_twins::{Image, Located};

use super::Game;
use crate::input::Action;
use crate::{Error, Json, Result};

impl Game {
    /// Reads a variable by its path, typed by the program's debug information where there is any:
    /// `seed`, `plw.player->pos`, `ccSys->0x358:u32`. It is null where a pointer leads nowhere.
    pub fn read(&self, path: &str) -> Result<Json> {
        self.session.read(path)
    }

    /// Where a path of [`Self::read`] leads, if it leads anywhere at present.
    pub fn address_of(&self, path: &str) -> Result<Option<u32>> {
        self.session.address_of(path)
    }

    /// Stores a value, written as an argument of [`Self::call`] is, in the type of its path.
    pub fn write(&mut self, path: &str, value: &str) -> Result<()> {
        self.act(Action::Write { place: path.into(), value: value.into() })
    }

    /// Fills `out` from the EE's RAM or scratchpad, with no effect on the guest.
    pub fn read_memory(&self, address: u32, out: &mut [u8]) -> Result<()> {
        let is_there = self.session.machine().peek(Processor::Ee, address, out);
        if is_there { Ok(()) } else { Err(no_memory(address, out.len())) }
    }

    /// Writes to the EE's RAM or scratchpad: all of `bytes`, or on an error none.
    pub fn write_memory(&mut self, address: u32, bytes: &[u8]) -> Result<()> {
        self.input.poke(address, bytes, &mut self.session)
    }

    /// `CLOUD::Move+0x1c`, by the overlay that is in memory; or else the address.
    pub fn describe(&self, address: u32) -> String {
        self.session.describe(address)
    }

    /// Finds a function by its name, mangled or not, or by its address.
    pub fn function(&self, name: &str) -> Result<Located> {
        self.image()?.function(&self.session.machine().ee.core, name)
    }

    /// The running ELF with its overlays and all its names. An IOP module has none.
    pub fn image(&self) -> Result<&Image> {
        self.session.image()
    }
}

pub(crate) fn no_memory(address: u32, bytes: usize) -> Error {
    Error::of(format!("the {bytes} bytes at {address:#010x} are not all RAM or scratchpad"))
}
