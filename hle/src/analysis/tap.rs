//! The EE's bus, with someone listening.

use twinstep_ee::{Bus, Core, Vu};

pub trait Tap {
    /// The EE is about to read or write a device.
    fn access(&self, _: &Core) {}

    /// Before the machine takes its events without leaving the EE, and again after.
    fn events(&self, _: &Core, _have_passed: bool) {}
}

pub struct Tapped<'a, T> {
    pub bus: &'a mut dyn Bus,
    pub tap: &'a T,
}

impl<T: Tap> Bus for Tapped<'_, T> {
    fn pass_events(&mut self, core: &mut Core) {
        self.tap.events(core, false);
        self.bus.pass_events(core);
        self.tap.events(core, true);
    }

    fn read(&mut self, core: &mut Core, paddr: u32, bytes: u32) -> u128 {
        self.tap.access(core);
        self.bus.read(core, paddr, bytes)
    }

    fn write(&mut self, core: &mut Core, paddr: u32, bytes: u32, value: u128) {
        self.tap.access(core);
        self.bus.write(core, paddr, bytes, value);
    }

    fn steady(&self, paddr: u32) -> bool {
        self.bus.steady(paddr)
    }

    fn vu1(&mut self) -> &mut Vu {
        self.bus.vu1()
    }

    fn catch_up_vu1(&mut self, core: &mut Core) {
        self.bus.catch_up_vu1(core);
    }

    fn start_vu1(&mut self, core: &mut Core, pair_index: u32) {
        self.bus.start_vu1(core, pair_index);
    }
}
