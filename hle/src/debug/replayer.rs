//! Plays a stretch of the past again, on a copy of the machine.
//!
//! A *moment* is a count of EE instructions since power-on. The copy has no hooks, and nothing that it
//! prints or writes is kept.

use std::collections::BTreeMap;

use twinstep_ee::{Exit, Watchpoint};
use twinstep_machine::{Event, Machine, PadState};

use super::EePosition;

/// The last instructions before a moment are stepped, since a run can end only at a jump.
pub const STEPPED: u64 = 1 << 13;

const VECTORS: std::ops::Range<u32> = 0x8000_0000..0x8000_0280;

/// Both pads, from each frame at which they changed.
pub type Pads = BTreeMap<u64, [Option<PadState>; 2]>;

/// Where going backwards is to stop.
#[derive(Clone, Debug, Default)]
pub struct Goal {
    /// At the instruction before, of the thread that has the processor. A branch and its delay slot
    /// count as one, and system calls and interrupts as none.
    pub step: bool,
    pub breakpoints: Vec<u32>,
    pub watchpoints: Vec<Watchpoint>,
}

/// Why going backwards has stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reached {
    /// The [`Goal::step`].
    Step,
    /// The instruction at pc has a breakpoint.
    Breakpoint,
    /// The instruction before has touched a watched address, as in [`Event::Watchpoint`](crate::Event).
    Watchpoint { address: u32, write: bool },
    /// There is no more history.
    Start,
    /// The caller gave up. The game is where it was.
    Interrupted,
}

/// A search for the last stop before a moment.
pub struct Search<'a> {
    pub goal: &'a Goal,
    /// Where the game stands.
    pub from: EePosition,
    pub found: Option<(u64, Reached)>,
}

impl Search<'_> {
    fn look(&mut self, machine: &Machine, end: u64) {
        let here = EePosition::of(machine);
        // From a vector, as after a crash, the step leads to the instruction that raised the exception.
        let is_in_handler = self.from.in_exception && !VECTORS.contains(&self.from.pc);
        let is_same_code = here.thread == self.from.thread
            && (is_in_handler || self.from.thread.is_none() || !here.in_exception);
        let reached = if self.goal.step && is_same_code && !here.in_delay_slot {
            Reached::Step
        } else if self.goal.breakpoints.contains(&here.pc) && !(self.goal.step && is_same_code) {
            Reached::Breakpoint
        } else {
            return;
        };
        if here.instructions < end {
            self.found = Some((here.instructions, reached));
        }
    }
}

pub struct Replayer {
    pub machine: Machine,
}

impl Replayer {
    pub fn moment(&self) -> u64 {
        self.machine.ee.core.issued()
    }

    /// Runs to the moment `end`, and steps the last `stepped` instructions. Code with no jump in as many
    /// takes it further, and a guest that ends stops it short.
    pub fn run_to(&mut self, end: u64, stepped: u64, pads: &Pads, mut search: Option<&mut Search>) {
        if let Some(search) = &mut search {
            self.arm(search.goal, true);
            search.look(&self.machine, end);
        }
        while let Some(left @ 1..) = end.checked_sub(self.moment()) {
            // The EE runs at most two instructions in a cycle.
            let cycles = left.saturating_sub(stepped) / 2;
            let event = if cycles > 0 {
                self.machine.advance_for(cycles)
            } else if let Some(event) = self.machine.take_due_events() {
                Some(event)
            } else {
                if let Some(search) = &mut search {
                    search.look(&self.machine, end);
                }
                self.machine.step()
            };
            match (event, &mut search) {
                (Some(Event::Frame), _) => {
                    let changed = pads.get(&self.machine.frames()).into_iter().flatten();
                    changed.enumerate().for_each(|(port, &pad)| self.machine.set_pad(port, pad));
                    self.machine.take_console();
                }
                (Some(Event::Trap), Some(search)) => search.look(&self.machine, end),
                (
                    Some(Event::Watchpoint(Exit::Watchpoint { address, write, .. })),
                    Some(search),
                ) if self.moment() <= end => {
                    search.found = Some((self.moment(), Reached::Watchpoint { address, write }));
                }
                (Some(Event::Stopped(_)), _) => break,
                _ => {}
            }
        }
        if let Some(search) = search {
            self.arm(search.goal, false);
        }
    }

    fn arm(&mut self, goal: &Goal, on: bool) {
        goal.breakpoints.iter().for_each(|&address| self.machine.ee.set_trap(address, on));
        self.machine.ee.set_watchpoints(if on { &goal.watchpoints } else { &[] });
    }
}
