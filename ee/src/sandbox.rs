//! Running guest functions apart from the machine, so that their effects can be compared and undone.
//!
//! The sandbox takes no events and no exceptions, reaches no device, and leaves the caches and the
//! TLB alone. Its observer hears of each access beforehand, which is enough to keep a journal.

pub use twinstep_vu::Registers as Vu0Registers;
use twinstep_vu::{Unit, Vu};

use crate::interpreter::{Detour, Environment, Next, VU0_PATIENCE};
use crate::state::Delay;
use crate::timing::Pipeline;
use crate::{Bus, Cop0, Core, Exception, Place, Registers};

pub trait Observer {
    /// Without timing, each instruction counts one cycle and each taken branch one or two more.
    const TIMED: bool;

    fn load(&mut self, core: &Core, place: Place, bytes: u32);

    /// Called before the write. SWL and its kin give their whole aligned unit.
    fn store(&mut self, core: &Core, place: Place, bytes: u32);

    /// Called before each instruction that uses VU0.
    fn vu0(&mut self, core: &Core);

    /// A conditional branch.
    fn branch(&mut self, pc: u32, taken: bool);

    /// J, JR, or any call. Returning true stops the run after the delay slot, at `target`.
    fn jump(&mut self, from: u32, target: u32) -> bool;
}

/// An observer that only keeps what it takes to undo a run, which recompiled code can tell it.
pub trait Journalist: Observer {
    /// Called after a store, with what its aligned quadword held before.
    fn overwritten(&mut self, place: Place, old: &[u8; 16]);

    /// Called before code that may change VU0's registers, and nothing else of VU0's.
    fn vu0_registers(&mut self, core: &Core);
}

/// How a stretch of recompiled code in the sandbox has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sprint {
    /// At the end of a block.
    Paused,
    /// The next instruction is the interpreter's.
    Blocked,
}

/// Except after `Stopped`, `regs.pc` is the instruction that did not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SandboxExit {
    Stopped,
    Syscall,
    /// An access to this physical address.
    Io(u32),
    /// `address` is the one at fault, or 0.
    Exception {
        cause: Exception,
        address: u32,
    },
    /// An instruction whose result or effect lies outside the sandbox.
    Privileged,
    Budget,
}

/// All that the sandbox can change, except memory and VU0.
#[derive(Clone, Default)]
pub struct CpuState {
    regs: Registers,
    cycle: u64,
    issued: u64,
    cop0: Cop0,
    delay: Option<Delay>,
    pipeline: Pipeline,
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

struct Sandbox<'a, O> {
    observer: &'a mut O,
    stopping: bool,
}

impl<O: Observer> Environment for Sandbox<'_, O> {
    const SANDBOX: bool = true;
    const TIMED: bool = O::TIMED;

    #[inline(always)]
    fn bus(&mut self) -> Option<&mut dyn Bus> {
        None
    }

    #[inline(always)]
    fn access(&mut self, core: &Core, _vaddr: u32, place: Place, bytes: u32, store: bool) {
        if store {
            self.observer.store(core, place, bytes);
        } else {
            self.observer.load(core, place, bytes);
        }
    }

    #[inline(always)]
    fn vu0(&mut self, core: &Core) {
        self.observer.vu0(core);
    }

    #[inline(always)]
    fn branch(&mut self, pc: u32, taken: bool) {
        self.observer.branch(pc, taken);
    }

    #[inline(always)]
    fn jump(&mut self, from: u32, target: u32) {
        self.stopping = self.observer.jump(from, target);
    }
}

impl Core {
    #[inline]
    pub fn save_cpu(&self, into: &mut CpuState) {
        into.regs = self.regs;
        (into.cycle, into.issued, into.delay) = (self.cycle, self.issued, self.delay);
        into.cop0 = self.cop0;
        into.pipeline = self.pipeline;
    }

    #[inline]
    pub fn restore_cpu(&mut self, from: &CpuState) {
        self.regs = from.regs;
        (self.cycle, self.issued, self.delay) = (from.cycle, from.issued, from.delay);
        self.cop0 = from.cop0;
        self.pipeline = from.pipeline;
        self.pipeline.forget_number();
    }

    pub fn save_vu0(&self, into: &mut Vu0State) {
        into.0.copy_state_from(&self.vu0);
    }

    pub fn restore_vu0(&mut self, from: &Vu0State) {
        self.vu0.copy_state_from(&from.0);
    }

    /// Runs from `regs.pc`, counting `budget` down by one for each instruction and for each cycle
    /// spent waiting for a microprogram that does not end. One that the code started has ended
    /// before `Stopped` is returned.
    pub fn run_sandboxed<O: Observer>(
        &mut self,
        budget: &mut u64,
        observer: &mut O,
    ) -> SandboxExit {
        self.run_sandboxed_with(budget, observer, |_, _, _| Sprint::Blocked)
    }

    /// `sprint` may run some of the instructions in another way.
    #[inline]
    pub(crate) fn run_sandboxed_with<O: Observer>(
        &mut self,
        budget: &mut u64,
        observer: &mut O,
        mut sprint: impl FnMut(&mut Self, &mut u64, &mut O) -> Sprint,
    ) -> SandboxExit {
        let mut sandbox = Sandbox { observer, stopping: false };
        let (mut left, was_running) = (*budget, self.vu0.running);
        let exit = loop {
            if self.delay.is_none() {
                if sprint(self, &mut left, sandbox.observer) == Sprint::Paused {
                    if sandbox.observer.jump(self.came_from, self.regs.pc) {
                        break SandboxExit::Stopped;
                    }
                    continue;
                }
                if let Some(Delay { slot, target, cycles: 1.. }) = self.delay {
                    sandbox.jump(slot.wrapping_sub(4), target);
                }
            }
            let Some(rest) = left.checked_sub(1) else { break SandboxExit::Budget };
            left = rest;
            match self.step(&mut sandbox) {
                Next::EventPoint if sandbox.stopping => break SandboxExit::Stopped,
                Next::Instruction | Next::EventPoint => {}
                Next::Refused(Detour::Retry) => left = left.saturating_sub(VU0_PATIENCE),
                Next::Refused(Detour::Exception(Exception::Syscall, _)) => {
                    break SandboxExit::Syscall;
                }
                Next::Refused(Detour::Exception(cause, address)) => {
                    break SandboxExit::Exception { cause, address };
                }
                Next::Refused(Detour::Io(paddr)) => break SandboxExit::Io(paddr),
                Next::Refused(_) | Next::HostCall(_) => break SandboxExit::Privileged,
            }
        };
        *budget = left;
        while exit == SandboxExit::Stopped && self.vu0.running && !was_running {
            if self.finish_vu0(&mut sandbox).is_err() {
                *budget = budget.saturating_sub(VU0_PATIENCE);
                if *budget == 0 {
                    return SandboxExit::Budget;
                }
            }
        }
        exit
    }
}
