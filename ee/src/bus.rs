//! What lies outside the processor.

use twinstep_vu::Vu;

use crate::Core;

/// Every physical address that is not RAM or the scratchpad.
///
/// In these calls `core.cycle` and `core.regs.pc` are exact. The bus may use `core.memory` and
/// `core.vu0`, add to `core.cycle` to stall the processor, lower `core.deadline`, and set the
/// interrupt lines and `core.cpcond0`. Replacing the core or its memory aborts a recompiled run.
pub trait Bus {
    /// `paddr` is a multiple of `bytes`, which is 1, 2, 4, 8 or 16.
    fn read(&mut self, core: &mut Core, paddr: u32, bytes: u32) -> u128;

    fn write(&mut self, core: &mut Core, paddr: u32, bytes: u32, value: u128);

    /// Whether reading has no effect, and the value changes only at an event or by a write.
    /// A loop that only polls such addresses is skipped up to an event that changes one, and they
    /// may be read more often than the program does.
    fn steady(&self, paddr: u32) -> bool;

    /// Called at an event point once `core.deadline` has come, perhaps more than once. The bus may
    /// take events that do not need the run to end, and then put the deadline later.
    fn pass_events(&mut self, _core: &mut Core) {}

    /// For VPU_STAT, FBRST, BC2 and VU0's window on VU1.
    fn vu1(&mut self) -> &mut Vu;

    /// Called before a write to FBRST, which must find VU1 where it is by the EE's clock. Reading
    /// VU1's status moves nothing, as no load from a device does.
    fn catch_up_vu1(&mut self, _core: &mut Core) {}

    /// A write to CMSAR1.
    fn start_vu1(&mut self, core: &mut Core, pair_index: u32);
}
