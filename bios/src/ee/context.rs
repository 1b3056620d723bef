//! A thread's registers while another runs.
//!
//! The console pushes them on the thread's own stack, and programs count on that: Castlevania: Curse
//! of Darkness edits them there, and Tales of Destiny reads what they leave behind. The layout is
//! that of ps2tek's "EE Threading".

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};
use twinstep_ee::{Registers, Status};

use super::guest::{Guest, SP};

/// A new thread's stack pointer starts this far below the top of its stack.
pub const TOP_GAP: u32 = 0x20;
pub const FRAME_BYTES: u32 = size_of::<Frame>() as u32;
/// The gap, and the new thread's registers below it.
pub const RESERVED_BYTES: u32 = TOP_GAP + FRAME_BYTES;

const K0: usize = 26;
const K1: usize = 27;

/// All that a thread or an interrupted routine needs to carry on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Context {
    pub regs: Registers,
    pub status: Status,
}

/// Register n is at 16 n. SA and FCR31 take register zero's place, and HI and LO those of k0 and k1.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Frame {
    gpr: [u128; 32],
    fpr: [u32; 32],
}

/// Where a frame keeps a general register.
pub fn slot(frame: u32, register: usize) -> u32 {
    frame.wrapping_add(16 * register as u32)
}

impl Guest<'_> {
    /// Writes the CPU's registers below its stack pointer, and returns where, if there is memory.
    pub fn push_registers(&mut self) -> Option<u32> {
        let regs = &self.core.regs;
        let mut frame = Frame { gpr: regs.gpr, fpr: regs.fpr };
        frame.gpr[0] = bytemuck::cast([regs.sa, regs.fcr31, regs.acc, 0]);
        (frame.gpr[K0], frame.gpr[K1]) = (regs.hi, regs.lo);
        let address = (self.register(SP) & !15).wrapping_sub(FRAME_BYTES);
        self.core.write_bytes(address, bytemuck::bytes_of(&frame)).ok().map(|()| address)
    }

    /// Loads the CPU's registers from the frame at `address`, if there is memory.
    pub fn pop_registers(&mut self, address: u32) {
        let mut frame = Frame::zeroed();
        if self.core.read_bytes(address, bytemuck::bytes_of_mut(&mut frame)).is_err() {
            return;
        }
        let regs = &mut self.core.regs;
        let [sa, fcr31, acc, _]: [u32; 4] = bytemuck::cast(std::mem::take(&mut frame.gpr[0]));
        regs.hi = std::mem::replace(&mut frame.gpr[K0], regs.gpr[K0]);
        regs.lo = std::mem::replace(&mut frame.gpr[K1], regs.gpr[K1]);
        (regs.gpr, regs.fpr, regs.sa, regs.acc) = (frame.gpr, frame.fpr, sa & 15, acc);
        regs.fcr31 = fcr31 & Registers::FCR31_WRITABLE | Registers::FCR31_FIXED;
    }

    pub fn save(&self) -> Context {
        Context { regs: self.core.regs, status: self.status() }
    }

    pub fn resume(&mut self, context: &Context) {
        self.core.regs = context.regs;
        self.switch_status(context.status);
    }
}
