//! Debugging the IOP.

use twinstep_bios::iop::IopKernel;
use twinstep_iop::Iop;
use twinstep_machine::{peek_iop, poke_iop};

use super::{Cop0, Thread};
use crate::Game;

/// The IOP's registers, by their hardware names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IopRegisters {
    pub gpr: [u32; 32],
    pub lo: u32,
    pub hi: u32,
    pub pc: u32,
    pub cop0: Cop0,
}

/// Follows the IOP. The whole console stands still for as long as a call takes.
pub trait IopDebugger: Send {
    /// Called whenever the IOP is to catch up. Returns whether it wants to see each instruction.
    fn poll(&mut self, iop: &mut HaltedIop<'_>) -> bool;
    /// Called before each instruction, while that is wanted.
    fn before_instruction(&mut self, iop: &mut HaltedIop<'_>);
}

/// The IOP between two instructions.
pub struct HaltedIop<'a> {
    iop: &'a mut Iop,
    kernel: &'a IopKernel,
}

impl HaltedIop<'_> {
    /// The same IOP, for a shorter time.
    pub fn reborrow(&mut self) -> HaltedIop<'_> {
        HaltedIop { iop: self.iop, kernel: self.kernel }
    }

    /// The next instruction's address.
    pub fn pc(&self) -> u32 {
        self.iop.cpu.pc
    }

    /// The IOP's threads.
    pub fn threads(&self) -> Vec<Thread> {
        let views = self.kernel.thread_views(self.iop).into_iter();
        views
            .map(|(id, description, saved)| Thread { id, description, is_running: saved.is_none() })
            .collect()
    }

    /// The registers as they are in the processor.
    pub fn registers(&self) -> IopRegisters {
        let cpu = &self.iop.cpu;
        let cop0 =
            Cop0 { status: cpu.cop0.status, cause: cpu.cop0.cause, badvaddr: cpu.cop0.badvaddr };
        IopRegisters { gpr: cpu.gpr, lo: cpu.lo, hi: cpu.hi, pc: cpu.pc, cop0 }
    }

    /// The registers of a thread that does not have the processor.
    pub fn saved_registers(&self, thread: u32) -> Option<IopRegisters> {
        let mut views = self.kernel.thread_views(self.iop).into_iter();
        let (gpr, pc) = views.find(|(id, ..)| *id == thread)?.2?;
        Some(IopRegisters { gpr, pc, ..self.registers() })
    }

    /// Sets the processor's registers. COP0's and `zero` stay as they are.
    pub fn set_registers(&mut self, new: &IopRegisters) {
        let cpu = &mut self.iop.cpu;
        cpu.gpr[1..].copy_from_slice(&new.gpr[1..]);
        (cpu.lo, cpu.hi, cpu.pc) = (new.lo, new.hi, new.pc);
    }

    /// Reads RAM or the scratchpad. Returns whether all of it is there.
    pub fn read_memory(&self, address: u32, out: &mut [u8]) -> bool {
        peek_iop(self.iop, address, out)
    }

    /// Writes RAM or the scratchpad, unless some of it is not there. Returns whether it did.
    pub fn write_memory(&mut self, address: u32, bytes: &[u8]) -> bool {
        poke_iop(self.iop, address, bytes)
    }

    /// A line for each loaded module, with its address.
    pub fn modules(&self) -> Vec<String> {
        self.kernel.describe_modules()
    }

    /// The module that an address is in, and the offset there.
    pub fn describe(&self, address: u32) -> String {
        self.kernel.place(address)
    }
}

struct Attached<D>(D);

impl<D: IopDebugger> twinstep_machine::IopDebugger for Attached<D> {
    fn poll(&mut self, iop: &mut Iop, kernel: &IopKernel) -> bool {
        self.0.poll(&mut HaltedIop { iop, kernel })
    }

    fn before_instruction(&mut self, iop: &mut Iop, kernel: &IopKernel) {
        self.0.before_instruction(&mut HaltedIop { iop, kernel });
    }
}

impl Game {
    /// The IOP as far as it has run. It runs behind the EE.
    pub fn iop(&mut self) -> HaltedIop<'_> {
        let (iop, kernel) = self.session.machine_mut().iop_with_kernel();
        HaltedIop { iop, kernel }
    }

    /// Makes `debugger` the IOP's debugger, in place of any other.
    pub fn attach_to_iop(&mut self, debugger: impl IopDebugger + 'static) {
        self.session.machine_mut().attach_to_iop(Box::new(Attached(debugger)));
    }
}
