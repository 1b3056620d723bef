//! The processor's state, and the ways that the rest of the machine reaches it.

use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};
use twinstep_support::Unknowns;
use twinstep_vu::{Unit, Vu};

use crate::decode::DecodeCache;
use crate::timing::{Caches, Pipeline};
use crate::{BadAddress, Cop0, Memory, Place, Status, Timing, TlbEntry};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(C)]
pub struct Registers {
    pub gpr: [u128; 32],
    pub hi: u128,
    pub lo: u128,
    pub fpr: [u32; 32],
    pub acc: u32,
    pub fcr31: u32,
    /// QFSRV's shift, in bytes.
    pub sa: u32,
    pub pc: u32,
    /// The operation that last wrote `acc` overflowed.
    pub acc_overflowed: bool,
}

impl Registers {
    /// The bits of FCR31 that always read as one.
    pub const FCR31_FIXED: u32 = 0x0100_0001;
    pub const FCR31_WRITABLE: u32 = 0x0083_c078;
    pub(crate) const FCR31_CONDITION: u32 = 1 << 23;
    pub(crate) const FCR31_RANGE_CAUSES: u32 = 0xc000;
    /// I and D.
    pub(crate) const FCR31_DIVIDE_CAUSES: u32 = 0x3_0000;

    #[inline(always)]
    pub fn get(&self, register: usize) -> u64 {
        self.gpr[register & 31] as u64
    }

    /// Writes the low half of a register, as every instruction outside MMI does.
    #[inline(always)]
    pub fn set(&mut self, register: usize, value: u64) {
        let halves: &mut [[u64; 2]; 32] = bytemuck::cast_mut(&mut self.gpr);
        halves[register & 31][0] = value;
        halves[0][0] = 0;
    }

    /// Writes a 32-bit result, which is always sign-extended.
    #[inline(always)]
    pub fn set_word(&mut self, register: usize, value: u32) {
        self.set(register, value as i32 as u64);
    }

    #[inline(always)]
    pub(crate) fn set_quad(&mut self, register: usize, value: u128) {
        if register != 0 {
            self.gpr[register & 31] = value;
        }
    }
}

impl Default for Registers {
    fn default() -> Self {
        Self {
            gpr: [0; 32],
            hi: 0,
            lo: 0,
            fpr: [0; 32],
            acc: 0,
            fcr31: Self::FCR31_FIXED,
            sa: 0,
            pc: 0xbfc0_0000,
            acc_overflowed: false,
        }
    }
}

/// A branch whose delay slot is next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Delay {
    /// Moving `pc` anywhere else cancels the branch.
    pub slot: u32,
    pub target: u32,
    /// What going to the target adds: 0 if and only if the branch is not taken.
    pub cycles: u32,
}

/// Instructions by how they were run. Not guest state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    pub recompiled: u64,
    pub interpreted: u64,
    /// In iterations of idle loops that were counted but not run.
    pub skipped: u64,
    pub blocks_compiled: u64,
    pub cache_flushes: u64,
}

#[derive(Clone, Serialize, Deserialize)]
#[repr(C)]
pub struct Core {
    pub regs: Registers,
    /// When the last instruction issued.
    pub cycle: u64,
    pub deadline: u64,
    /// The DMAC's condition line, which BC0 tests.
    pub cpcond0: bool,
    pub cop0: Cop0,
    /// Instructions issued since power-on.
    pub(crate) issued: u64,
    /// The number of the instruction, a DI, that cleared Status.EIE since Status was last read; or 0.
    pub(crate) disabled_at: u64,
    pub(crate) delay: Option<Delay>,
    /// Events may be taken before the next instruction.
    pub(crate) at_event_point: bool,
    pub(crate) timing: Timing,
    pub vu0: Vu,
    pub(crate) pipeline: Pipeline,
    pub(crate) caches: Caches,
    pub memory: Memory,
    /// The address of the instruction that led to the last event point.
    #[serde(skip)]
    pub(crate) came_from: u32,
    /// A detached run has a pipeline of its own, so that the real one need not be saved around it.
    #[serde(skip)]
    pub(crate) detached_pipeline: Pipeline,
    #[serde(skip)]
    pub(crate) in_flight: Vec<crate::interpreter::InFlight>,
    #[serde(skip)]
    pub(crate) decoded: DecodeCache,
    #[serde(skip)]
    pub(crate) rewrites: Vec<crate::Rewrite>,
    #[serde(skip)]
    pub stats: Stats,
    /// For tests of the recompiler: it never rests, however fast the code changes.
    #[serde(skip)]
    pub always_compile: bool,
    #[serde(skip)]
    pub unknowns: Unknowns,
}

impl Default for Core {
    fn default() -> Self {
        Self {
            regs: Registers::default(),
            cycle: 0,
            deadline: 0,
            cpcond0: false,
            cop0: Cop0::default(),
            issued: 0,
            disabled_at: 0,
            delay: None,
            at_event_point: false,
            timing: Timing::default(),
            vu0: Vu::new(Unit::Vu0),
            pipeline: Pipeline::default(),
            caches: Caches::default(),
            memory: Memory::default(),
            came_from: 0,
            detached_pipeline: Pipeline::default(),
            in_flight: Vec::new(),
            rewrites: Vec::new(),
            decoded: DecodeCache::default(),
            stats: Stats::default(),
            always_compile: false,
            unknowns: Unknowns::default(),
        }
    }
}

impl Core {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn timing(&self) -> Timing {
        self.timing
    }

    /// Instructions issued since power-on.
    pub fn issued(&self) -> u64 {
        self.issued
    }

    /// Whether events may be taken before the next instruction.
    pub fn at_event_point(&self) -> bool {
        self.at_event_point
    }

    /// For an observer: the delay slot of the jump that has just led to `regs.pc`.
    pub fn came_from(&self) -> u32 {
        self.came_from
    }

    /// Whether `regs.pc` is a branch's delay slot.
    pub fn in_delay_slot(&self) -> bool {
        self.delay.is_some_and(|delay| delay.slot == self.regs.pc)
    }

    /// Sets the TLB and Status as a console's kernel leaves them for a program.
    pub fn map_like_kernel(&mut self) {
        self.reset_tlb();
        self.cop0.status = Status(0x7003_0c11);
    }

    /// Sets the TLB as a console's kernel does. Returns the cycles that [`Self::write_tlb`] gives.
    pub fn reset_tlb(&mut self) -> u64 {
        self.cop0.wired = TlbEntry::KERNEL_WIRED;
        let entries = TlbEntry::kernel_entries();
        let entry = |index| entries.get(index).copied().unwrap_or(TlbEntry::unused(index));
        (0..crate::TLB_ENTRIES).map(|index| self.write_tlb(index, entry(index))).sum()
    }

    /// An index beyond the last entry writes nothing.
    ///
    /// Returns the cycles to charge the guest: one for each 4 KB that the host has to look at. A console
    /// takes none of them, but without them a loop over large pages would stall the host.
    pub fn write_tlb(&mut self, index: usize, entry: TlbEntry) -> u64 {
        self.memory.write_tlb(index, entry)
    }

    pub fn read_tlb(&self, index: usize) -> Option<TlbEntry> {
        self.memory.tlb().get(index).copied()
    }

    /// For a kernel's FlushCache. It takes time only with [`Timing::Full`].
    pub fn flush_caches(&mut self, data: bool, instructions: bool) {
        if self.timing != Timing::Full {
            return;
        }
        if data {
            self.cycle += u64::from(self.caches.flush_data());
        }
        if instructions {
            self.caches.flush_instructions();
        }
    }

    #[inline]
    pub fn translate(&self, vaddr: u32) -> Option<Place> {
        self.memory.page(vaddr).place(vaddr)
    }

    /// Reads RAM or the scratchpad through any mirror, with no effect on the guest.
    pub fn read_bytes(&self, mut vaddr: u32, mut out: &mut [u8]) -> Result<(), BadAddress> {
        while !out.is_empty() {
            let (part, rest) = out.split_at_mut(within_page(vaddr, out.len()));
            let from = match self.translate(vaddr) {
                Some(Place::Ram(at)) => &self.memory.ram()[at as usize..],
                Some(Place::Scratchpad(at)) => &self.memory.scratchpad()[at as usize..],
                _ => return Err(BadAddress(vaddr)),
            };
            part.copy_from_slice(&from[..part.len()]);
            (vaddr, out) = (vaddr.wrapping_add(part.len() as u32), rest);
        }
        Ok(())
    }

    /// Pages before a bad address are written.
    pub fn write_bytes(&mut self, mut vaddr: u32, mut bytes: &[u8]) -> Result<(), BadAddress> {
        while !bytes.is_empty() {
            let (part, rest) = bytes.split_at(within_page(vaddr, bytes.len()));
            let range = |at: u32| at as usize..at as usize + part.len();
            match self.translate(vaddr) {
                Some(Place::Ram(at)) => self.memory.ram_mut(range(at)),
                Some(Place::Scratchpad(at)) => &mut self.memory.scratchpad_mut()[range(at)],
                _ => return Err(BadAddress(vaddr)),
            }
            .copy_from_slice(part);
            (vaddr, bytes) = (vaddr.wrapping_add(part.len() as u32), rest);
        }
        Ok(())
    }

    /// Hashes all guest state: registers, pipeline, caches, VU0, RAM and the scratchpad.
    pub fn hash_state(&self, hasher: &mut dyn Hasher) {
        self.hash_processor(hasher);
        hasher.write(self.memory.ram());
        hasher.write(self.memory.scratchpad());
    }

    /// [`Self::hash_state`] without RAM and the scratchpad.
    pub fn hash_processor(&self, mut hasher: &mut dyn Hasher) {
        (self.regs, self.cycle, self.issued, self.delay, self.cop0).hash(&mut hasher);
        (self.pipeline.residue(), &self.caches, self.memory.tlb()).hash(&mut hasher);
        self.vu0.hash_state(hasher);
    }
}

fn within_page(vaddr: u32, bytes: usize) -> usize {
    bytes.min(4096 - vaddr as usize % 4096)
}
