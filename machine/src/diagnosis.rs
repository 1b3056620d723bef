//! Saying what went wrong: things that we lack, crashes, and what a stuck guest waits for.

use std::fmt::Write;

use serde::Serialize;
use twinstep_support::{EE_HZ, Unknowns};

use crate::{Machine, Stop};

const RA: usize = 31;

/// With the first thread gone, others that never run again are the library's helpers.
const NO_THREADS_AFTER: u64 = EE_HZ;

/// Longer than any seek, load or reboot.
const HUNG_AFTER: u64 = 20 * EE_HZ;

/// A program that runs but draws nothing for this long is probably retrying something.
const STALLED_AFTER: u64 = 20 * EE_HZ;

/// Something that the guest asked for and Twinstep does not have.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Unimplemented {
    pub name: String,
    /// `ee` or `iop`: whose `pc` this is.
    pub cpu: &'static str,
    /// Where that CPU was when the machine learned of it.
    pub pc: u32,
    pub symbol: Option<String>,
    pub frame: u64,
}

#[derive(Default)]
pub(crate) struct Log {
    unimplemented: Vec<Unimplemented>,
    stall_reported: bool,
}

impl Machine {
    /// Each unknown call, register or opcode so far, once.
    pub fn unimplemented(&self) -> &[Unimplemented] {
        &self.log.unimplemented
    }

    fn symbol(&self, address: u32) -> Option<String> {
        self.elf.as_ref()?.symbols.describe(address)
    }

    fn place(&self, address: u32) -> String {
        match self.symbol(address) {
            Some(symbol) => format!("{address:#010x} ({symbol})"),
            None => format!("{address:#010x}"),
        }
    }

    pub(crate) fn drain_unknowns(&mut self) {
        let (core, board) = (&mut self.ee.core, &mut *self.board);
        let ee_pc = board.unknown_pc.take().unwrap_or(core.regs.pc);
        let iop_pc = board.iop.cpu.pc;
        let of_ee = [
            &mut core.unknowns,
            &mut core.vu0.unknowns,
            &mut self.kernel.unknowns,
            &mut board.unknowns,
            &mut board.dmac.unknowns,
            &mut board.vu1.unknowns,
            &mut board.vif0.unknowns,
            &mut board.vif1.unknowns,
            &mut board.gs.unknowns,
            &mut board.ipu.unknowns,
        ];
        let of_iop =
            [&mut board.iop.unknowns, &mut board.iop.spu2.unknowns, &mut self.iop_kernel.unknowns];
        if !of_ee.iter().chain(&of_iop).any(|unknowns| unknowns.has_fresh()) {
            return;
        }
        let of_ee: Vec<_> = of_ee.into_iter().flat_map(Unknowns::take_fresh).collect();
        let of_iop: Vec<_> = of_iop.into_iter().flat_map(Unknowns::take_fresh).collect();
        for name in of_ee {
            self.record(name, "ee", ee_pc, self.symbol(ee_pc));
        }
        for name in of_iop {
            self.record(name, "iop", iop_pc, None);
        }
    }

    fn record(&mut self, name: String, cpu: &'static str, pc: u32, symbol: Option<String>) {
        if self.log.unimplemented.iter().all(|known| known.name != name) {
            let symbol_text =
                symbol.as_ref().map(|symbol| format!(" ({symbol})")).unwrap_or_default();
            tracing::warn!(
                "not implemented: {name}; {} at {pc:#010x}{symbol_text}",
                cpu.to_uppercase()
            );
            self.log.unimplemented.push(Unimplemented {
                name,
                cpu,
                pc,
                symbol,
                frame: self.frames(),
            });
        }
    }

    pub(crate) fn describe_crash(&self, cause: &str, pc: u32) -> String {
        let caller = self.place(self.ee.core.regs.gpr[RA] as u32);
        format!("EE: {cause} at {}, with ra {caller}", self.place(pc))
    }

    /// Whether the run is over, looked at once a frame.
    pub(crate) fn find_stop(&mut self) -> Option<Stop> {
        let now = self.cycles();
        let idle = self.kernel.idle_for(now);
        if let Some(crash) = self.iop_kernel.crash() {
            return Some(Stop::Crashed(format!("IOP: {crash}")));
        }
        if self.board.iop.drive.powered_off() {
            return Some(Stop::PoweredOff);
        }
        if self.elf.is_none() {
            return self.iop_kernel.finished().then_some(Stop::NoThreads);
        }
        if !self.kernel.has_threads() || (self.kernel.main_ended() && idle > NO_THREADS_AFTER) {
            return Some(Stop::NoThreads);
        }
        if self.kernel.main_blocked() && idle > HUNG_AFTER {
            return Some(Stop::Hung(self.diagnosis()));
        }
        let stalled = idle == 0 && now.saturating_sub(self.board.gif.clock) > STALLED_AFTER;
        if stalled && !std::mem::replace(&mut self.log.stall_reported, true) {
            let seconds = STALLED_AFTER / EE_HZ;
            tracing::warn!(
                "the guest has drawn nothing for {seconds} seconds\n{}",
                self.diagnosis()
            );
        }
        None
    }

    /// What the guest has looked for in vain, what each thread of both CPUs is doing, what the
    /// devices wait for, and the last RPC calls.
    /// It holds addresses and names, never the guest's code or data.
    pub fn diagnosis(&self) -> String {
        let mut text = String::new();
        for want in self.iop_kernel.wants() {
            _ = writeln!(text, "The program wants {want}.");
        }
        text += "EE threads:\n";
        for thread in self.kernel.threads() {
            let current = thread.id == self.kernel.current_thread();
            _ = write!(
                text,
                "  {} (priority {}, from {}) {}",
                thread.id,
                thread.priority,
                self.place(thread.entry),
                thread.state
            );
            if let Some(regs) = thread.registers.as_ref().or(current.then_some(&self.ee.core.regs))
            {
                _ = write!(
                    text,
                    " at {}, called from {}",
                    self.place(regs.pc),
                    self.place(regs.gpr[RA] as u32)
                );
            }
            text.push('\n');
        }
        let board = &self.board;
        for (title, lines) in [
            ("Unfinished transfers", board.describe_transfers()),
            ("IOP threads", self.iop_kernel.describe_threads(&board.iop)),
            ("Last RPC calls, oldest first", self.iop_kernel.recent_rpc()),
        ] {
            if !lines.is_empty() {
                _ = writeln!(text, "{title}:\n  {}", lines.join("\n  "));
            }
        }
        text
    }
}
