//! The data that generated code shares with the recompiler. None of it is guest state.

use bytemuck::{Pod, Zeroable};
use twinstep_support::mxcsr;

use super::host::Counter;
use crate::memory::{Page, layout};
use crate::timing::{Caches, cycles};
use crate::{Memory, Status};

/// What a block is compiled for: its address, the pipeline's state on entry, and the coprocessors
/// that are not usable. Most often only the address is not zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Key(pub u64);

impl Key {
    pub const NONE: Self = Self(u64::MAX);
    pub const HASH: i32 = 0x61c8_8647;

    pub fn new(pc: u32, residue: u32, status: Status) -> Self {
        Self(u64::from(status.usable_now() ^ 7) << 32).with(pc, residue)
    }

    pub fn with(self, pc: u32, residue: u32) -> Self {
        Self(u64::from(residue) << 36 | self.0 & 15 << 32 | u64::from(pc))
    }

    pub fn pc(self) -> u32 {
        self.0 as u32
    }

    pub fn residue(self) -> u32 {
        (self.0 >> 36) as u32
    }

    pub fn can_use(self, coprocessor: u8) -> bool {
        self.0 >> (32 + coprocessor) & 1 == 0
    }

    pub fn jump_index(self) -> usize {
        (self.0.wrapping_mul(Self::HASH as u64) >> 32) as usize % JUMPS
    }
}

pub const JUMPS: usize = 1 << 14;
pub const QUOTIENT_BITS: u32 = 14;
pub const CONSTANTS: usize = 192;
pub const STEADY_VECTORS: usize = 32;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Jump {
    pub key: Key,
    pub code: u64,
}

/// A result of the divider, which takes the host a hundred cycles or more to reproduce.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Quotient {
    pub operands: u64,
    /// An `Assist`; 0 in an empty entry.
    pub operation: u32,
    pub result: u32,
}

impl Quotient {
    pub const HASH: u64 = 0x9e37_79b9_7f4a_7c15;
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Workspace {
    /// A direct-mapped cache of blocks, for jumps through registers.
    pub jumps: [Jump; JUMPS],
    pub quotients: [[Quotient; 2]; 1 << QUOTIENT_BITS],
    pub constants: [[u32; 4]; CONSTANTS],
    /// The host's vector registers, across a call.
    pub vectors: [[u32; 4]; 16],
    /// The operands that the running loop never changes.
    pub steady: [[u32; 4]; STEADY_VECTORS],
    /// VU0's MAC flag and status bits, by the zero lanes and then the negative ones, x lowest.
    pub vector_flags: [u32; 256],
    /// Addends for a load and a store, by a page's uncached and accelerated bits.
    pub region_stalls: [[u64; 4]; 2],
    /// For a branch not taken and taken, by its counter: the addend, and the mispredictions.
    pub predictions: [[[u64; 4]; 2]; 2],
    /// The cycle that the counter is measured from.
    pub limit: u64,
    pub counter: i64,
    pub stack: u64,
    pub runtime: u64,
    /// Where a jump through a register was going when it left.
    pub key: Key,
    /// The counter when an idle loop last came round, and its change since the time before.
    pub idle_mark: i64,
    pub idle_period: i64,
    /// Iterations in a row that saw nothing that could change.
    pub idle_rounds: i32,
    /// The number of the loop that last came round. One block can close several.
    pub idle_loop: u32,
    pub jump_target: u32,
    /// One more than the number of the `Guesses` that the last exit came through; else 0.
    pub failed_guesses: u32,
    pub product: u32,
    /// A microprogram runs, or a result that is read too early is on its way.
    pub vu0_busy: u32,
    pub to_host_mode: usize,
    pub to_guest_mode: usize,
}

impl Workspace {
    #[inline]
    pub fn of(memory: &mut Memory) -> &mut Self {
        const { assert!(size_of::<Self>() <= layout::END - layout::WORKSPACE) };
        const { assert!(layout::WORKSPACE.is_multiple_of(align_of::<Self>())) };
        // SAFETY: the allocation starts at a page and reaches `layout::END`, `memory` lends all of
        // it, and any bytes are a workspace.
        unsafe { &mut *memory.base().add(layout::WORKSPACE).cast() }
    }

    pub fn reset(&mut self) {
        self.jumps.fill(Jump { key: Key::NONE, code: 0 });
        (self.to_guest_mode, self.to_host_mode) = (mxcsr::to_guest(), mxcsr::to_host());
        self.vector_flags = std::array::from_fn(|lanes| {
            let mac = u32::from((lanes as u8).reverse_bits().rotate_left(4));
            let status = u32::from(mac & 15 != 0) | u32::from(mac >> 4 != 0) << 1;
            mac | (status | status << 6) << 16
        });
        let addend = |cycles| Counter::stall(cycles) as u64;
        self.region_stalls = [false, true].map(|store| {
            let page = |bits| Page(0).with_uncached(bits & 1 != 0).with_accelerated(bits & 2 != 0);
            [0, 1, 2, 3].map(|bits: u8| addend(page(bits).cycles(store)))
        });
        self.predictions = [false, true].map(|taken| {
            let outcomes = [0, 1, 2, 3].map(|counter| Caches::train(counter, taken));
            [
                outcomes.map(|(wrong, _)| addend(u32::from(wrong) * cycles::MISPREDICTION)),
                outcomes.map(|(wrong, _)| u64::from(wrong)),
            ]
        });
    }
}
