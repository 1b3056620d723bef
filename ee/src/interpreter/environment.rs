//! What the interpreter runs in: the machine, an observer's view of it, or nothing at all.

use super::Detour;
use crate::debug::Watchpoints;
use crate::{Access, Bus, Core, Place};

pub trait Environment {
    /// No exception is taken, and caches are not modelled.
    const DETACHED: bool;

    /// For VU0's window on VU1. `None` when detached.
    fn bus(&mut self) -> Option<&mut dyn Bus>;

    /// Called before each data access, with the value if it is a store.
    fn access(&mut self, core: &Core, vaddr: u32, place: Place, bytes: u32, stored: Option<u128>);

    /// Returns what the access reads.
    fn outside(&mut self, core: &mut Core, access: Access) -> Result<u128, Detour>;

    /// Called before each instruction that uses VU0.
    fn vu0(&mut self, _core: &mut Core) {}

    /// A conditional branch, or a conditional move.
    fn condition(&mut self, _pc: u32, _holds: bool) {}

    /// Hears the result of SLT or one of its kin.
    #[inline(always)]
    fn comparison(&mut self, _pc: u32, _holds: bool) {}

    /// The instruction at an address where no memory is mapped.
    fn instruction_at(&mut self, _pc: u32) -> Option<u32> {
        None
    }
}

/// The running machine.
pub struct Live<'a> {
    pub bus: &'a mut dyn Bus,
    pub watchpoints: Option<&'a mut Watchpoints>,
}

impl Environment for Live<'_> {
    const DETACHED: bool = false;

    #[inline(always)]
    fn bus(&mut self) -> Option<&mut dyn Bus> {
        Some(self.bus)
    }

    #[inline(always)]
    fn access(&mut self, core: &Core, vaddr: u32, place: Place, bytes: u32, stored: Option<u128>) {
        if let Some(watchpoints) = &mut self.watchpoints {
            watchpoints.check(core, vaddr, place, bytes, stored.is_some());
        }
    }

    #[inline(always)]
    fn outside(&mut self, core: &mut Core, access: Access) -> Result<u128, Detour> {
        Ok(core.reach_outside(self.bus, access))
    }
}
