//! The PlayStation 2's I/O processor and its devices.
//!
//! Every time in this crate is a count of IOP cycles. Devices are lazy: each knows when it next has
//! something to do, and catches up then or when one of its registers is touched.
//!
//! Internal to Twinstep: any item here can change in any release.

mod bus;
pub mod cpu;
pub mod dma;
pub mod drive;
mod events;
mod expansion;
mod ilink;
pub mod intc;
pub mod sif;
pub mod sio2;
mod sound;
pub mod timers;

use std::hash::Hasher;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use twinstep_spu2::Spu2;
use twinstep_support::{Block, EE_CYCLES_PER_IOP_CYCLE, EE_HZ, Unknowns};

pub use cpu::{Cop0, Cpu, Exception, host_call};
pub use dma::Dma;
pub use drive::{Drive, Language, Locale, Medium, Region};
pub use intc::{Intc, Irq};
pub use sif::{Sif, Sif1Packet};
pub use sio2::{Buttons, Card, PadState, Sio2};
pub use timers::Timers;

/// IOP cycles in a second.
pub const IOP_HZ: u64 = EE_HZ / EE_CYCLES_PER_IOP_CYCLE;
pub const RAM_BYTES: usize = 2 << 20;
const SCRATCHPAD_BYTES: usize = 1024;

/// The time of an event that is not going to happen.
pub const NEVER: u64 = u64::MAX;

/// Why [`Iop::run`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Deadline,
    /// The CPU met [`host_call`]; `pc` is just after it and no load is in flight.
    HostCall(u32),
    /// While `tracing`, the CPU is about to run an instruction. Go on with [`Iop::resume`].
    Traced,
}

#[derive(Serialize, Deserialize)]
pub struct Iop {
    pub cpu: Cpu,
    pub cycle: u64,
    pub intc: Intc,
    pub timers: Timers,
    pub dma: Dma,
    pub sif: Sif,
    pub sio2: Sio2,
    pub drive: Drive,
    pub spu2: Spu2,
    /// The cycle up to which the SPU2 has run.
    sound_cycle: u64,
    sound_due: u64,
    expansion: expansion::Expansion,
    ilink: ilink::ILink,
    ram: Block<RAM_BYTES>,
    scratchpad: Block<SCRATCHPAD_BYTES>,
    /// The CPU looks at events and interrupts at its first branch from this cycle on.
    #[serde(skip)]
    attention: u64,
    #[serde(skip)]
    poll: cpu::PollDetector,
    /// The IOP has pulsed the EE's SBUS interrupt. The machine takes this after each run.
    #[serde(skip)]
    pub interrupts_ee: bool,
    /// For a debugger: return before every instruction.
    #[serde(skip)]
    pub tracing: bool,
    #[serde(skip)]
    console: Vec<u8>,
    /// Instructions interpreted; skipped polling is not counted.
    #[serde(skip)]
    pub instructions: u64,
    #[serde(skip)]
    pub unknowns: Unknowns,
}

impl Default for Iop {
    fn default() -> Self {
        Self::new()
    }
}

impl Iop {
    /// An IOP with a pad at rest in port 0, no cards and no disc.
    pub fn new() -> Self {
        Self {
            cpu: Cpu::default(),
            cycle: 0,
            intc: Intc::default(),
            timers: Timers::default(),
            dma: Dma::default(),
            sif: Sif::default(),
            sio2: Sio2::default(),
            drive: Drive::default(),
            spu2: Spu2::new(),
            sound_cycle: 0,
            sound_due: NEVER,
            expansion: expansion::Expansion::default(),
            ilink: ilink::ILink::default(),
            ram: Block::new(),
            scratchpad: Block::new(),
            attention: 0,
            poll: cpu::PollDetector::default(),
            interrupts_ee: false,
            tracing: false,
            console: Vec::new(),
            instructions: 0,
            unknowns: Unknowns::default(),
        }
    }

    /// What a reboot does to the hardware: stops the CPU, interrupts, timers, DMA and transfers.
    /// RAM, the SIF, the SPU2, the disc, pads and cards stay as they are.
    pub fn reboot(&mut self) {
        self.cpu = Cpu::default();
        self.intc = Intc::default();
        self.timers.reset();
        self.dma = Dma::default();
        self.sio2.reset();
        self.ilink = ilink::ILink::default();
        self.drive.abort(self.cycle);
    }

    #[inline]
    pub fn ram(&self) -> &[u8] {
        &self.ram
    }

    #[inline]
    pub fn ram_mut(&mut self, range: Range<usize>) -> &mut [u8] {
        &mut self.ram[range]
    }

    /// The RAM or the scratchpad that holds `address`, from there to its end. Any address outside
    /// the scratchpad is taken for a mirror of RAM.
    #[inline]
    pub fn memory(&self, address: u32) -> &[u8] {
        if bus::is_scratchpad(address) {
            &self.scratchpad[address as usize % SCRATCHPAD_BYTES..]
        } else {
            &self.ram[address as usize % RAM_BYTES..]
        }
    }

    #[inline]
    pub fn memory_mut(&mut self, address: u32) -> &mut [u8] {
        if bus::is_scratchpad(address) {
            &mut self.scratchpad[address as usize % SCRATCHPAD_BYTES..]
        } else {
            &mut self.ram[address as usize % RAM_BYTES..]
        }
    }

    /// What the guest has written to the debug serial port.
    pub fn take_console(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.console)
    }

    pub fn hash_state(&self, hasher: &mut dyn Hasher) {
        let cpu = &self.cpu;
        let (cop0, intc) = (&cpu.cop0, &self.intc);
        let rest = [cpu.hi, cpu.lo, cpu.pc, cop0.status, cop0.epc, intc.stat, intc.mask];
        for word in cpu.gpr.iter().chain(&rest) {
            hasher.write(&word.to_le_bytes());
        }
        hasher.write(&self.ram);
        hasher.write(&self.scratchpad);
        self.spu2.hash_state(hasher);
    }
}
