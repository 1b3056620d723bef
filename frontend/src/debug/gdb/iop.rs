//! Debugging the IOP.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use twinstep_hle::debug::{HaltedIop, IopDebugger, Watch, Watchpoint};

use super::registers::{BADVADDR, CAUSE, CORE, FLOATS, HI, LO, PC, STATUS};
use super::{Debuggee, Halter, Plan, Why, running_first};

/// The bits of an address that its three segments share.
const PHYSICAL: u32 = 0x1fff_ffff;

const HELP: &str = "monitor modules    each loaded module and its address, for add-symbol-file
monitor where ADDRESS    the module and offset of a hexadecimal address
";

pub struct IopServer {
    halter: Halter,
    plan: Plan,
    /// The step's instruction has not run yet.
    before_step: bool,
    /// The last instruction was a branch, which with this one GDB takes for a single step.
    in_delay_slot: bool,
}

impl IopServer {
    pub fn start(port: u16, waits: bool, closing: &Arc<AtomicBool>) -> Result<Self> {
        let halter = Halter::listen::<false>(port, waits, closing)?;
        Ok(Self { halter, plan: Plan::default(), before_step: false, in_delay_slot: false })
    }

    fn halt(&mut self, why: Why, iop: &mut HaltedIop<'_>) {
        self.plan = self.halter.halt(why, iop);
    }

    fn watched(&self, iop: &HaltedIop<'_>) -> Option<Watchpoint> {
        let word = instruction(iop).filter(|_| !self.plan.watchpoints.is_empty())?;
        let (bytes, other) = match word >> 26 {
            0x20 | 0x24 => (1, Watch::Write),
            0x21 | 0x25 => (2, Watch::Write),
            0x22 | 0x23 | 0x26 => (4, Watch::Write),
            0x28 => (1, Watch::Read),
            0x29 => (2, Watch::Read),
            0x2a | 0x2b | 0x2e => (4, Watch::Read),
            _ => return None,
        };
        let address =
            iop.registers().gpr[(word >> 21) as usize % 32].wrapping_add(word as i16 as u32);
        let first = address & PHYSICAL & !(bytes - 1);
        self.plan.watchpoints.iter().copied().find(|it| {
            let start = it.address & PHYSICAL;
            it.kind != other && first < start.saturating_add(it.bytes) && start < first + bytes
        })
    }
}

fn instruction(iop: &HaltedIop<'_>) -> Option<u32> {
    let mut word = [0; 4];
    iop.read_memory(iop.pc(), &mut word).then(|| u32::from_le_bytes(word))
}

impl IopDebugger for IopServer {
    fn poll(&mut self, iop: &mut HaltedIop<'_>) -> bool {
        if self.halter.is_wanted() {
            self.halt(Why::Asked, iop);
            (self.before_step, self.in_delay_slot) = (true, false);
        }
        let Plan { step, breakpoints, watchpoints, .. } = &self.plan;
        step.is_some() || !breakpoints.is_empty() || !watchpoints.is_empty()
    }

    fn before_instruction(&mut self, iop: &mut HaltedIop<'_>) {
        let is_here = |address: &&u32| (*address ^ iop.pc()) & PHYSICAL == 0;
        let has_stepped = self.plan.step.is_some() && !self.before_step && !self.in_delay_slot;
        if has_stepped {
            self.halt(Why::Stepped, iop);
        } else if let Some(&address) = self.plan.breakpoints.iter().find(is_here) {
            self.halt(Why::Breakpoint(address), iop);
        }
        if let Some(watchpoint) = self.watched(iop) {
            self.halt(Why::Watched(watchpoint), iop);
        }
        let is_branch = |word: u32| matches!((word >> 26, word & 63), (0, 8 | 9) | (1..=7, _));
        (self.before_step, self.in_delay_slot) = (false, instruction(iop).is_some_and(is_branch));
    }
}

impl Debuggee for HaltedIop<'_> {
    fn threads(&self) -> Vec<(u32, String)> {
        running_first(HaltedIop::threads(self), "idle, or in an interrupt handler")
    }

    fn registers(&self, thread: u32) -> Option<Vec<u8>> {
        let cpu = self.saved_registers(thread).unwrap_or_else(|| HaltedIop::registers(self));
        let mut words = [0; CORE + FLOATS];
        words[..32].copy_from_slice(&cpu.gpr);
        (words[LO], words[HI], words[PC]) = (cpu.lo, cpu.hi, cpu.pc);
        (words[STATUS], words[CAUSE]) = (cpu.cop0.status, cpu.cop0.cause);
        words[BADVADDR] = cpu.cop0.badvaddr;
        Some(words.map(u32::to_le_bytes).concat())
    }

    fn set_registers(&mut self, bytes: &[u8]) -> Option<()> {
        let words: Vec<_> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        let (words, mut cpu) = (words.get(..CORE)?, HaltedIop::registers(self));
        cpu.gpr.copy_from_slice(&words[..32]);
        (cpu.lo, cpu.hi, cpu.pc) = (words[LO], words[HI], words[PC]);
        HaltedIop::set_registers(self, &cpu);
        Some(())
    }

    fn peek(&self, address: u32, out: &mut [u8]) -> bool {
        self.read_memory(address, out)
    }

    fn poke(&mut self, address: u32, bytes: &[u8]) -> bool {
        self.write_memory(address, bytes)
    }

    fn monitor(&mut self, command: &str) -> String {
        let address = |text: &str| u32::from_str_radix(text.trim().trim_start_matches("0x"), 16);
        match command.split_once(' ').unwrap_or((command, "")) {
            ("modules", "") => self.modules().join("\n") + "\n",
            ("where", text) if let Ok(address) = address(text) => self.describe(address) + "\n",
            _ => HELP.into(),
        }
    }
}
