//! Debugging the EE.

use twinstep_machine::Machine;

use super::{Cop0, Thread, Watchpoint};
use crate::Game;

/// The EE's registers, by their hardware names. Floats are given by their bits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EeRegisters {
    pub gpr: [u128; 32],
    pub lo: u128,
    pub hi: u128,
    pub pc: u32,
    pub fpr: [u32; 32],
    pub fcr31: u32,
    /// VU0's, which all threads share.
    pub vf: [[u32; 4]; 32],
    pub cop0: Cop0,
}

/// Where the EE stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EePosition {
    /// The next instruction's address.
    pub pc: u32,
    /// The thread that has the processor, if any has.
    pub thread: Option<u32>,
    /// Whether the last instruction was a branch.
    pub in_delay_slot: bool,
    /// Whether an exception is being handled (Status.EXL).
    pub in_exception: bool,
    /// How many instructions it has run since power-on.
    pub instructions: u64,
}

impl EePosition {
    pub(super) fn of(machine: &Machine) -> Self {
        let core = &machine.ee.core;
        Self {
            pc: core.regs.pc,
            thread: Some(machine.kernel().current_thread()).filter(|&id| id != 0),
            in_delay_slot: core.in_delay_slot(),
            in_exception: core.cop0.status.exl(),
            instructions: core.issued(),
        }
    }
}

/// For debuggers.
impl Game {
    /// Sets or clears a breakpoint on the EE. It stops whichever overlay is at the address.
    pub fn set_breakpoint(&mut self, address: u32, on: bool) {
        self.session.set_breakpoint(address, on);
    }

    /// Replaces the EE's watchpoints. While there are any, the interpreter runs.
    pub fn set_watchpoints(&mut self, watchpoints: &[Watchpoint]) {
        self.session.set_watchpoints(watchpoints);
    }

    /// Where the EE stands.
    pub fn position(&self) -> EePosition {
        EePosition::of(self.session.machine())
    }

    /// The EE's threads.
    pub fn threads(&self) -> Vec<Thread> {
        let running = self.position().thread;
        let all = self.session.machine().kernel().threads().into_iter();
        all.filter(|thread| thread.registers.is_some() || Some(thread.id) == running)
            .map(|thread| {
                let (entry, priority) = (self.describe(thread.entry), thread.priority);
                Thread {
                    id: thread.id,
                    description: format!("{entry}, priority {priority}, {}", thread.state),
                    is_running: Some(thread.id) == running,
                }
            })
            .collect()
    }

    /// The registers as they are in the processor.
    pub fn registers(&self) -> EeRegisters {
        self.with_shared_registers(&self.session.machine().ee.core.regs)
    }

    /// The registers of a thread that is waiting for the processor or for anything else.
    pub fn saved_registers(&self, thread: u32) -> Option<EeRegisters> {
        let mut threads = self.session.machine().kernel().threads().into_iter();
        Some(self.with_shared_registers(&threads.find(|it| it.id == thread)?.registers?))
    }

    fn with_shared_registers(&self, own: &twinstep_ee::Registers) -> EeRegisters {
        let core = &self.session.machine().ee.core;
        let (status, cause) = (core.cop0.status.0, core.cop0.cause.0);
        EeRegisters {
            gpr: own.gpr,
            lo: own.lo,
            hi: own.hi,
            pc: own.pc,
            fpr: own.fpr,
            fcr31: own.fcr31,
            vf: core.vu0.regs.vf,
            cop0: Cop0 { status, cause, badvaddr: core.cop0.badvaddr },
        }
    }

    /// Sets the processor's registers. COP0's, `zero` and `vf0` stay as they are.
    pub fn set_registers(&mut self, new: &EeRegisters) {
        self.input.note_outside_change(&self.session);
        let core = &mut self.session.machine_mut().ee.core;
        core.vu0.regs.vf[1..].copy_from_slice(&new.vf[1..]);
        let regs = &mut core.regs;
        regs.gpr[1..].copy_from_slice(&new.gpr[1..]);
        (regs.lo, regs.hi, regs.pc) = (new.lo, new.hi, new.pc);
        (regs.fpr, regs.fcr31) = (new.fpr, new.fcr31);
    }
}
