//! Calls that no guest code makes. They run wherever the guest happens to be, with time held.

use std::sync::Arc;

use twinstep_bios::ee::INJECTED_STACK;
use twinstep_ee::{Core, CpuState};
use twinstep_pack::__private::{HostRef, enter};
use twinstep_pack::Guest;

use super::Side;
use super::host::Serving;
use crate::abi::{self, TRAMPOLINE};
use crate::memory::{Journal, Mark};
use crate::program::links::Links;
use crate::stop::Stop;

/// Sets the registers up for such a call.
pub fn step_aside(core: &mut Core, gp: Option<u32>) {
    const COPROCESSORS_USABLE: u32 = 0x6000_0000;
    core.cop0.status.0 |= COPROCESSORS_USABLE;
    // A game that has been stepped may stand in a delay slot, whose branch is not the call's to take.
    core.leave_delay_slot();
    abi::set_address(&mut core.regs, abi::SP, INJECTED_STACK.end);
    abi::set_address(&mut core.regs, abi::RA, TRAMPOLINE);
    if let Some(gp) = gp {
        abi::set_address(&mut core.regs, abi::GP, gp);
    }
}

/// If `call` ends well, its writes stay. The registers are put back either way.
pub fn run<R>(
    core: &mut Core,
    links: &Arc<Links>,
    budget: u64,
    call: impl FnOnce(&mut Serving<'_>) -> Result<R, Stop>,
) -> Result<R, Stop> {
    let (mut interrupted, mut side) = (CpuState::default(), Side::new(Arc::clone(links)));
    core.save_cpu(&mut interrupted);
    step_aside(core, links.image.gp());
    side.budget = budget;
    side.begin_bare(core);
    let result = call(&mut Serving::directly(core, &mut side));
    let (mut writes, stack) = (Journal::default(), side.stack.used(core));
    for &span in side.journal.spans().iter().filter(|span| !stack.contains(&span.start)) {
        writes.note(core, span);
    }
    side.journal.undo(core, Mark::default());
    side.vu0.swap_out(core);
    core.restore_cpu(&interrupted);
    if result.is_ok() {
        writes.apply(core, &mut side.journal);
    }
    result
}

impl Serving<'_> {
    /// Runs `body` as if it were a twin.
    pub fn as_twin<R>(&mut self, body: impl FnOnce(&mut Guest<'_>) -> R) -> Result<R, Stop> {
        let mut result = None;
        enter(HostRef::new(self), |guest| result = Some(body(guest)));
        result.ok_or_else(|| self.take_stop())
    }
}
