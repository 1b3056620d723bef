//! The guest's variables, memory and functions.

use twinstep_machine::Processor;
use twinstep_twins::{Image, Located};

use super::Game;
use crate::input::Action;
use crate::{Called, Error, Guest, Json, Result};

impl Game {
    /// Reads a variable by its path, typed by the program's debug information where there is any:
    /// `seed`, `plw.player->pos`, `ccSys->0x358:u32`. It is null where a pointer leads nowhere.
    pub fn read(&self, path: &str) -> Result<Json> {
        self.session.read(path)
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
        let is_there = self.session.machine_mut().poke(Processor::Ee, address, bytes);
        if is_there { Ok(()) } else { Err(no_memory(address, bytes.len())) }
    }

    /// Runs a guest function by its symbol, with arguments as `twinstep call` takes them. If its
    /// overlay is not in memory, that is put there first. What it writes stays.
    pub fn call(&mut self, symbol: &str, arguments: &[&str]) -> Result<Called> {
        self.session.place_overlay_of(symbol)?;
        let arguments = arguments.iter().map(ToString::to_string).collect();
        self.input.call(symbol.into(), arguments, &mut self.session)
    }

    /// Runs `body` as if it were a twin: it can use globals, and call guest functions, twins and
    /// originals. What it writes stays, unless it fails.
    ///
    /// If it calls into an overlay that is not in memory, the overlay is put there and `body` starts
    /// again.
    pub fn with<R>(&mut self, body: impl FnMut(&mut Guest<'_>) -> R) -> Result<R> {
        self.session.with(body)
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

fn no_memory(address: u32, bytes: usize) -> Error {
    Error::of(format!("the {bytes} bytes at {address:#010x} are not all RAM or scratchpad"))
}
