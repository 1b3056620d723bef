//! A running program, seen through its console and its symbols.

use twinstep_machine::{Buttons, Event, Machine, Options, PadState, Program};

pub struct Guest {
    pub machine: Machine,
    pub console: String,
}

impl Guest {
    pub fn boot(bytes: &'static [u8]) -> Self {
        let program = Program::from_static("test program", bytes).unwrap();
        let machine = Machine::boot(&program, &Options::default()).unwrap();
        Self { machine, console: String::new() }
    }

    /// Boots the demo, skips the movie, and leaves the title with `choice`.
    pub fn hurry(image: &'static [u8], choice: Buttons) -> Self {
        let mut guest = Self::boot(image);
        guest.hold(Buttons::START);
        guest.run_to("movie: ", 100);
        guest.run(20);
        guest.hold(choice);
        guest.run_to("scene: town", 60);
        guest.hold(Buttons::empty());
        guest
    }

    pub fn step(&mut self) -> Event {
        let event = self.machine.run();
        self.console += &String::from_utf8_lossy(&self.machine.take_console());
        event
    }

    pub fn run(&mut self, fields: u64) {
        for _ in 0..fields {
            assert_eq!(self.step(), Event::Frame, "after printing:\n{}", self.console);
        }
    }

    /// Runs until `text` is printed anew, which must be within `fields`.
    pub fn run_to(&mut self, text: &str, fields: u64) {
        let (start, deadline) = (self.console.len(), self.machine.frames() + fields);
        while !self.console[start..].contains(text) {
            assert!(self.machine.frames() < deadline, "no {text:?} in:\n{}", self.console);
            self.run(1);
        }
    }

    pub fn hold(&mut self, buttons: Buttons) {
        self.machine.set_pad(0, Some(PadState { buttons, ..PadState::default() }));
    }

    pub fn address(&self, symbol: &str) -> u32 {
        self.machine.elf().unwrap().symbols.lookup(symbol).unwrap().address
    }

    pub fn word(&self, address: u32) -> u32 {
        let mut bytes = [0; 4];
        self.machine.ee.core.read_bytes(address, &mut bytes).unwrap();
        u32::from_le_bytes(bytes)
    }

    /// A field of the struct that a global points to.
    pub fn field(&self, pointer: &str, offset: u32) -> u32 {
        self.word(self.word(self.address(pointer)) + offset)
    }
}
