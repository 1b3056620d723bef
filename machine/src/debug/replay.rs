//! Running a copy of a machine up to a chosen instruction, which is how a debugger goes backwards.

use twinstep_ee::{Bus, Core, Exit};
use twinstep_vu::Vu;

use crate::{Event, Machine};

/// A bus that takes no event in passing, since that would put the deadline later.
struct Punctual<'a>(&'a mut dyn Bus);

impl Bus for Punctual<'_> {
    fn read(&mut self, core: &mut Core, paddr: u32, bytes: u32) -> u128 {
        self.0.read(core, paddr, bytes)
    }

    fn write(&mut self, core: &mut Core, paddr: u32, bytes: u32, value: u128) {
        self.0.write(core, paddr, bytes, value);
    }

    fn steady(&self, paddr: u32) -> bool {
        self.0.steady(paddr)
    }

    fn vu1(&mut self) -> &mut Vu {
        self.0.vu1()
    }

    fn catch_up_vu1(&mut self, core: &mut Core) {
        self.0.catch_up_vu1(core);
    }

    fn start_vu1(&mut self, core: &mut Core, pair_index: u32) {
        self.0.start_vu1(core, pair_index);
    }
}

impl Machine {
    /// As [`Self::advance`] with the EE's own run, which ends at the first event point after `cycles`
    /// if nothing ends it sooner.
    pub fn advance_for(&mut self, cycles: u64) -> Option<Event> {
        self.advance(|ee, bus| {
            let next_event = ee.core.deadline;
            ee.core.deadline = next_event.min(ee.core.cycle.saturating_add(cycles));
            let exit = ee.run(&mut Punctual(bus));
            // An idle kernel sleeps until the deadline, and would run more instructions if woken sooner.
            ee.core.deadline = next_event;
            exit
        })
    }

    /// Takes the events that are due. A watchpoint can end a run just before them, and a single step
    /// would then go ahead of them.
    pub fn take_due_events(&mut self) -> Option<Event> {
        let is_due = self.ee.core.at_event_point() && self.cycles() >= self.board.scheduler.next();
        if is_due { self.advance(|_, _| Exit::Deadline) } else { None }
    }
}
