//! A record of accesses: the interpreter tells an observer all that the code does.

use crate::interpreter::{Detour, Environment, Live};
use crate::{Access, Bus, Core, Place};

pub trait Observer {
    /// Called before a load from RAM or the scratchpad.
    fn load(&mut self, core: &Core, place: Place, bytes: u32);

    /// Called before such a store. SWL and its kin give their whole aligned unit.
    fn store(&mut self, core: &Core, place: Place, bytes: u32, value: u128);

    /// Called before each instruction that uses VU0.
    fn vu0(&mut self, core: &mut Core);

    /// A conditional branch, or a conditional move.
    fn condition(&mut self, _pc: u32, _holds: bool) {}

    /// In a detached run, SLT or one of its kin.
    fn comparison(&mut self, _pc: u32, _holds: bool) {}

    /// Called after an access that [`Ee::run_observed`](crate::Ee::run_observed) has made, which
    /// then stops at the end of the instruction.
    fn outside(&mut self, _access: Access, _read: u128) {}

    /// In a detached run, the instruction at an address where no memory is mapped.
    fn instruction_at(&mut self, _pc: u32) -> Option<u32> {
        None
    }

    /// Called wherever a jump, a taken branch or an exception has led. True stops the run there.
    fn stops(&mut self, core: &Core) -> bool;
}

/// The running machine, with an observer.
pub(crate) struct Observed<'a, O> {
    pub live: Live<'a>,
    pub observer: &'a mut O,
    pub reached_outside: bool,
}

#[inline(always)]
pub(crate) fn tell_access(
    observer: &mut impl Observer,
    core: &Core,
    place: Place,
    bytes: u32,
    stored: Option<u128>,
) {
    match (place, stored) {
        (Place::Io(_), _) => {}
        (_, Some(value)) => observer.store(core, place, bytes, value),
        (_, None) => observer.load(core, place, bytes),
    }
}

impl<O: Observer> Environment for Observed<'_, O> {
    const DETACHED: bool = false;

    #[inline(always)]
    fn bus(&mut self) -> Option<&mut dyn Bus> {
        self.live.bus()
    }

    #[inline(always)]
    fn access(&mut self, core: &Core, vaddr: u32, place: Place, bytes: u32, stored: Option<u128>) {
        self.live.access(core, vaddr, place, bytes, stored);
        tell_access(self.observer, core, place, bytes, stored);
    }

    fn outside(&mut self, core: &mut Core, access: Access) -> Result<u128, Detour> {
        let read = self.live.outside(core, access)?;
        self.observer.outside(access, read);
        self.reached_outside = true;
        Ok(read)
    }

    #[inline(always)]
    fn vu0(&mut self, core: &mut Core) {
        self.observer.vu0(core);
    }

    #[inline(always)]
    fn condition(&mut self, pc: u32, holds: bool) {
        self.observer.condition(pc, holds);
    }
}
