//! Running code apart from the machine, so that its effects can be looked at and undone.
//!
//! A detached run takes no events and no exceptions, and leaves the caches and the TLB alone. It
//! stops before anything that reaches outside, and its caller can then give the answer.

use twinstep_vu::{NoPort, Unit, Vu};

use crate::interpreter::{Detour, Environment, Next, VU0_PATIENCE};
use crate::observer::tell_access;
use crate::state::Delay;

use crate::{Access, Bus, Cop0, Core, Exception, Observer, Place, Registers, Status};

/// Except after `Stopped`, `regs.pc` is the instruction that did not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DetachedExit {
    Stopped,
    Outside(Access),
    /// `address` is the one at fault, or 0.
    Exception {
        cause: Exception,
        address: u32,
    },
    /// ERET, or a host call.
    Privileged,
    Budget,
}

/// All that a detached run can change, except memory and VU0.
#[derive(Clone, Default)]
pub struct CpuState {
    regs: Registers,
    cycle: u64,
    issued: u64,
    disabled_at: u64,
    cop0: Cop0,
    delay: Option<Delay>,

    came_from: u32,
}

impl CpuState {
    pub fn registers(&mut self) -> &mut Registers {
        &mut self.regs
    }

    pub fn status(&self) -> Status {
        self.cop0.status
    }
}

#[derive(Clone)]
pub struct Vu0State(Vu);

impl Default for Vu0State {
    fn default() -> Self {
        Self(Vu::new(Unit::Vu0))
    }
}

impl Vu0State {
    pub fn vu(&self) -> &Vu {
        &self.0
    }
}

struct Detached<'a, O> {
    observer: &'a mut O,
    /// For the next access that reaches outside.
    answer: Option<u128>,
    refused: Option<Access>,
}

impl<O: Observer> Environment for Detached<'_, O> {
    const DETACHED: bool = true;

    #[inline(always)]
    fn bus(&mut self) -> Option<&mut dyn Bus> {
        None
    }

    #[inline(always)]
    fn access(&mut self, core: &Core, _: u32, place: Place, bytes: u32, stored: Option<u128>) {
        tell_access(self.observer, core, place, bytes, stored);
    }

    fn outside(&mut self, _: &mut Core, access: Access) -> Result<u128, Detour> {
        self.answer.take().ok_or_else(|| {
            self.refused = Some(access);
            Detour::Refused
        })
    }

    #[inline(always)]
    fn vu0(&mut self, core: &mut Core) {
        self.observer.vu0(core);
    }

    #[inline(always)]
    fn condition(&mut self, pc: u32, holds: bool) {
        self.observer.condition(pc, holds);
    }

    #[inline(always)]
    fn comparison(&mut self, pc: u32, holds: bool) {
        self.observer.comparison(pc, holds);
    }

    #[inline(always)]
    fn instruction_at(&mut self, pc: u32) -> Option<u32> {
        self.observer.instruction_at(pc)
    }
}

impl Core {
    #[inline]
    pub fn save_cpu(&self, into: &mut CpuState) {
        into.regs = self.regs;
        (into.cycle, into.issued, into.delay) = (self.cycle, self.issued, self.delay);
        (into.cop0, into.disabled_at) = (self.cop0, self.disabled_at);
        into.came_from = self.came_from;
    }

    #[inline]
    pub fn restore_cpu(&mut self, from: &CpuState) {
        self.regs = from.regs;
        (self.cycle, self.issued, self.delay) = (from.cycle, from.issued, from.delay);
        (self.cop0, self.disabled_at) = (from.cop0, from.disabled_at);
        self.came_from = from.came_from;
        self.detached_pipeline.drain();
    }

    /// Forgets the branch that the next instruction is the delay slot of, if it is one.
    pub fn leave_delay_slot(&mut self) {
        self.delay = None;
    }

    pub fn save_vu0(&self, into: &mut Vu0State) {
        into.0.copy_state_from(&self.vu0);
    }

    pub fn restore_vu0(&mut self, from: &Vu0State) {
        self.vu0.copy_state_from(&from.0);
    }

    /// Runs from `regs.pc`, counting `budget` down by one for each instruction and for each cycle
    /// spent waiting for a microprogram that does not end. `answer` is what the access that ended
    /// the last run reads.
    pub fn run_detached<O: Observer>(
        &mut self,
        budget: &mut u64,
        answer: Option<u128>,
        observer: &mut O,
    ) -> DetachedExit {
        let mut detached = Detached { observer, answer, refused: None };
        let mut left = *budget;
        let exit = loop {
            let Some(rest) = left.checked_sub(1) else { break DetachedExit::Budget };
            left = rest;
            match self.step(&mut detached) {
                Next::EventPoint if detached.observer.stops(self) => break DetachedExit::Stopped,
                Next::Instruction | Next::EventPoint => {}
                Next::Refused(Detour::Retry) => left = left.saturating_sub(VU0_PATIENCE),
                Next::Refused(Detour::Exception(cause, address)) => {
                    break DetachedExit::Exception { cause, address };
                }
                Next::Refused(_) | Next::HostCall(_) => {
                    break detached.refused.map_or(DetachedExit::Privileged, DetachedExit::Outside);
                }
            }
        };
        *budget = left;
        exit
    }

    /// Runs VU0's microprogram to its end with VU1 out of reach, for at most about `cycles`.
    /// Returns whether it has ended.
    pub fn finish_microprogram(&mut self, cycles: u64) -> bool {
        if self.vu0.running {
            self.vu0.run_to_end(self.vu0.cycle.saturating_add(cycles), &mut NoPort);
        }
        !self.vu0.running
    }
}
