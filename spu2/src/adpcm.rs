//! A voice's way through memory: blocks of one header halfword and 28 four-bit samples.

use proc_bitfield::bitfield;
use serde::{Deserialize, Serialize};

use crate::memory::{ADDRESS_MASK, Memory};
use crate::saturate;

pub(crate) const BLOCK_HALFWORDS: u32 = 8;
pub(crate) const BLOCK_SAMPLES: u32 = 28;

/// Weights of the last two samples, in 64ths. Filters past the fifth predict nothing.
const FILTERS: [[i32; 2]; 5] = [[0, 0], [60, 0], [115, -52], [98, -55], [122, -60]];

bitfield! {
    #[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
    pub(crate) struct Header(pub u16): Debug {
        shift: u8 @ 0..=3,
        filter: u8 @ 4..=7,
        pub ends: bool @ 8,
        /// With `ends`: keep sounding after the jump.
        pub repeats: bool @ 9,
        starts_loop: bool @ 10,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cursor {
    block: u32,
    /// Samples taken from the block. At 0, its header has not been read.
    taken: u8,
    header: Header,
    /// LSAX.
    pub loop_address: u32,
    /// Software has written LSAX since key-on, and headers no longer move it.
    pub loop_pinned: bool,
}

impl Cursor {
    pub fn restart(&mut self, address: u32) {
        self.jump(address);
        self.loop_pinned = false;
    }

    /// NAX: the halfword of samples to be read next.
    pub fn next_address(&self) -> u32 {
        self.block() + 1 + self.taken() / 4
    }

    pub fn set_next_address(&mut self, address: u32, memory: &Memory) {
        self.jump(address);
        self.taken = (address % BLOCK_HALFWORDS).saturating_sub(1) as u8 * 4;
        self.header = Header(memory.peek(self.block));
    }

    #[inline]
    pub fn block(&self) -> u32 {
        self.block & ADDRESS_MASK
    }

    #[inline]
    fn taken(&self) -> u32 {
        u32::from(self.taken).min(BLOCK_SAMPLES - 1)
    }

    #[inline]
    pub fn left_in_block(&self) -> u32 {
        BLOCK_SAMPLES - self.taken()
    }

    /// The halfwords that are read to take `count` more samples of this block: start and length.
    #[inline]
    pub fn reads(&self, count: u32) -> (u32, u32) {
        let first = if self.taken == 0 { 0 } else { 1 + self.taken().div_ceil(4) };
        (self.block() + first, 1 + (self.taken() + count).div_ceil(4) - first)
    }

    /// Reads the header if it is due.
    #[inline]
    pub fn enter(&mut self, memory: &Memory) {
        if self.taken == 0 {
            self.read_header(memory);
        }
    }

    #[inline]
    pub fn read_header(&mut self, memory: &Memory) {
        self.header = Header(memory.peek(self.block));
        if self.header.starts_loop() && !self.loop_pinned {
            self.loop_address = self.block;
        }
    }

    /// The next sample, after [`enter`](Self::enter). It follows the two that are given.
    #[inline]
    pub fn decode(&self, memory: &Memory, [newer, older]: [i16; 2]) -> i16 {
        let nibbles = memory.peek(self.next_address()) >> (self.taken % 4 * 4);
        self.predict(nibbles, newer, older)
    }

    /// Fills all but the first two of `samples`, which are the last two decoded, from this block.
    #[inline]
    pub fn decode_many(&self, memory: &Memory, samples: &mut [i16]) {
        let [older, newer, samples @ ..] = samples else { return };
        let halfwords = (1..BLOCK_HALFWORDS).rev().map(|index| memory.peek(self.block() + index));
        let mut nibbles = halfwords.fold(0, |all, halfword| all << 16 | u128::from(halfword));
        nibbles >>= 4 * self.taken();
        let (mut older, mut newer) = (*older, *newer);
        for sample in samples {
            (older, newer) = (newer, self.predict(nibbles as u16, newer, older));
            (*sample, nibbles) = (newer, nibbles >> 4);
        }
    }

    /// From the lowest of `nibbles`.
    #[inline(always)]
    fn predict(&self, nibbles: u16, newer: i16, older: i16) -> i16 {
        // The three shifts that would leave no bit act as 9.
        let shift = if self.header.shift() > 12 { 9 } else { self.header.shift() };
        let [a, b] = FILTERS.get(usize::from(self.header.filter())).unwrap_or(&[0, 0]);
        let predicted = (i32::from(newer) * a + i32::from(older) * b + 32) >> 6;
        saturate(i32::from((nibbles << 12) as i16 >> shift) + predicted)
    }

    /// Moves on by at most what is left of the block. Returns the header of an end that it passes.
    #[inline]
    pub fn pass(&mut self, count: u32) -> Option<Header> {
        if count < self.left_in_block() {
            self.taken += count as u8;
            return None;
        }
        let end = self.header.ends().then_some(self.header);
        self.jump(if end.is_some() { self.loop_address } else { self.block() + BLOCK_HALFWORDS });
        end
    }

    /// The blocks that the next `samples` come from, each with how many are left in it and whether
    /// its end silences the voice.
    #[inline]
    pub fn ahead(
        mut self,
        memory: &Memory,
        samples: u32,
    ) -> impl Iterator<Item = (u32, u32, bool)> {
        let mut passed = 0;
        std::iter::from_fn(move || {
            (passed < samples).then(|| {
                self.enter(memory);
                let (block, left) = (self.block(), self.left_in_block());
                passed += left;
                (block, left, self.pass(left).is_some_and(|end| !end.repeats()))
            })
        })
    }

    /// The block jumps to itself, so that only time changes.
    pub fn is_spinning(&self, memory: &Memory) -> bool {
        self.header.ends()
            && self.loop_address == self.block
            && self.header.0 == memory.peek(self.block)
    }

    /// Takes `count` samples while [spinning](Self::is_spinning). Returns whether it passed the end.
    pub fn spin(&mut self, count: u64) -> bool {
        let taken = u64::from(self.taken) + count;
        self.taken = (taken % u64::from(BLOCK_SAMPLES)) as u8;
        taken >= BLOCK_SAMPLES.into()
    }

    fn jump(&mut self, address: u32) {
        self.block = address & ADDRESS_MASK & !(BLOCK_HALFWORDS - 1);
        self.taken = 0;
    }
}
