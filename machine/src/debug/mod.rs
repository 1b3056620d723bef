//! What debuggers and patches need of a machine.

mod activity;
mod replay;

use std::borrow::Cow;

use twinstep_bios::host::Host;
use twinstep_bios::iop::IopKernel;
use twinstep_ee::Place;
use twinstep_iop::Iop;
use twinstep_vu::Vu;

pub use self::activity::{Activity, Unit};
use crate::Machine;
use crate::board::Board;

/// The size of the EE's RAM. Below it, a tool's address means RAM whatever the TLB says.
const EE_RAM_BYTES: u32 = 32 << 20;
const KSEG0: u32 = 1 << 31;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Processor {
    Ee,
    Iop,
}

/// The IOP runs in the middle of the EE's instructions, so it cannot return to a debugger without
/// changing the order of things. The debugger is called instead, and may take as long as it likes.
pub trait IopDebugger: Send {
    /// Called whenever the IOP is to catch up. Returns whether it wants to see each instruction.
    fn poll(&mut self, iop: &mut Iop, kernel: &IopKernel) -> bool;
    fn before_instruction(&mut self, iop: &mut Iop, kernel: &IopKernel);
}

/// What watches the board from outside. A restored board keeps it.
#[derive(Default)]
pub struct Probes {
    pub activity: Activity,
    iop_debugger: Option<Box<dyn IopDebugger>>,
}

impl Probes {
    /// As [`IopKernel::run`].
    pub fn run_iop(&mut self, kernel: &mut IopKernel, iop: &mut Iop, host: &mut Host, until: u64) {
        let debugger = &mut self.iop_debugger;
        self.activity.during(Unit::Iop, || match debugger {
            None => kernel.run(iop, host, until),
            Some(debugger) => {
                iop.tracing = debugger.poll(iop, kernel);
                let mut before =
                    |iop: &mut Iop, kernel: &_| debugger.before_instruction(iop, kernel);
                kernel.run_traced(iop, host, until, &mut before);
            }
        });
    }
}

impl Machine {
    pub fn activity(&self) -> Activity {
        self.board.probes.activity.clone()
    }

    /// The IOP as a debugger sees it.
    pub fn iop_with_kernel(&mut self) -> (&mut Iop, &IopKernel) {
        (&mut self.board.iop, &self.iop_kernel)
    }

    pub fn attach_to_iop(&mut self, debugger: Box<dyn IopDebugger>) {
        self.board.probes.iop_debugger = Some(debugger);
    }

    /// Reads RAM or a scratchpad, with no effect on the guest. Returns whether all of it is there.
    pub fn peek(&self, processor: Processor, address: u32, out: &mut [u8]) -> bool {
        match processor {
            Processor::Ee => self.ee.core.read_bytes(self.ee_address(address), out).is_ok(),
            Processor::Iop => peek_iop(self.iop(), address, out),
        }
    }

    /// Writes RAM or a scratchpad, unless some of it is not there.
    pub fn poke(&mut self, processor: Processor, address: u32, bytes: &[u8]) -> bool {
        match processor {
            Processor::Ee => {
                self.peek(processor, address, &mut vec![0; bytes.len()])
                    && self.ee.core.write_bytes(self.ee_address(address), bytes).is_ok()
            }
            Processor::Iop => poke_iop(self.iop_mut(), address, bytes),
        }
    }

    /// As [`Self::peek`], for the EE's devices and the vector units' memories.
    pub fn peek_devices(&self, address: u32, out: &mut [u8]) -> bool {
        let byte = |offset| {
            let at = self.device_address(address.checked_add(offset)?)?;
            Some(self.board.peek(&self.ee.core, at & !15)?.to_le_bytes()[at as usize % 16])
        };
        (0..).zip(out).all(|(offset, to)| byte(offset).map(|byte| *to = byte).is_some())
    }

    /// As [`Self::poke`], for the vector units' memories.
    pub fn poke_vu_memory(&mut self, address: u32, bytes: &[u8]) -> bool {
        let place = |offset| {
            self.device_address(address.checked_add(offset)?).filter(|&at| Board::is_vu_memory(at))
        };
        let Some(places) = (0..bytes.len() as u32).map(place).collect::<Option<Vec<_>>>() else {
            return false;
        };
        for (at, &byte) in places.into_iter().zip(bytes) {
            self.board.poke_vu(&mut self.ee.core, at, byte);
        }
        true
    }

    pub fn vector_units(&self) -> [Cow<'_, Vu>; 2] {
        [&self.ee.core.vu0, &self.board.vu1].map(Vu::settled)
    }

    fn device_address(&self, address: u32) -> Option<u32> {
        let Place::Io(physical) = self.ee.core.translate(address)? else { return None };
        Some(physical)
    }

    fn ee_address(&self, address: u32) -> u32 {
        let is_hidden = address < EE_RAM_BYTES && self.ee.core.translate(address).is_none();
        if is_hidden { address | KSEG0 } else { address }
    }
}

/// As [`Machine::peek`].
pub fn peek_iop(iop: &Iop, address: u32, out: &mut [u8]) -> bool {
    let byte = |offset| iop.peek(address.wrapping_add(offset));
    (0..).zip(out).all(|(offset, to)| byte(offset).map(|byte| *to = byte).is_some())
}

/// As [`Machine::poke`].
pub fn poke_iop(iop: &mut Iop, address: u32, bytes: &[u8]) -> bool {
    let is_there = peek_iop(iop, address, &mut vec![0; bytes.len()]);
    if is_there {
        (0..).zip(bytes).for_each(|(offset, &byte)| iop.write8(address.wrapping_add(offset), byte));
    }
    is_there
}
