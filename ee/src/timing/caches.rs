//! The caches and the branch predictor of `Timing::Full`.
//!
//! Only tags are modelled: data always comes from memory, so a cache changes time and nothing else.

use serde::{Deserialize, Serialize};
use serde_big_array::BigArray;

use super::{Hits, cycles};

/// A way's physical line address, with these flags in its low bits.
type Tag = u32;

/// Two ways of 64 bytes. Hits change nothing but the dirty bit, as the victim is the way least
/// recently *filled*.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(C)]
pub struct Set {
    tags: [Tag; 2],
    /// The XOR of the two ways' LRF bits.
    victim: u32,
    #[serde(skip)]
    padding: u32,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(C)]
pub struct Caches {
    #[serde(with = "BigArray")]
    pub data: [Set; Self::DATA_SETS],
    #[serde(with = "BigArray")]
    pub instruction: [Set; Self::INSTRUCTION_SETS],
    /// Two-bit counters by address; 2 and 3 predict a taken branch.
    #[serde(with = "BigArray")]
    pub history: [u8; Self::HISTORY],
    pub data_misses: u64,
    pub instruction_misses: u64,
    pub mispredictions: u64,
    #[serde(skip)]
    pub hits: Hits,
}

impl Default for Caches {
    fn default() -> Self {
        Self {
            data: [Set::default(); _],
            instruction: [Set::default(); _],
            history: [1; Self::HISTORY],
            data_misses: 0,
            instruction_misses: 0,
            mispredictions: 0,
            hits: Hits::default(),
        }
    }
}

impl Set {
    #[inline(always)]
    fn way_of(&self, paddr: u32) -> Option<usize> {
        let wanted = paddr & !63 | Caches::VALID;
        self.tags.iter().position(|tag| tag & !Caches::DIRTY == wanted)
    }

    /// Returns the tag that made room.
    fn fill(&mut self, tag: Tag) -> Tag {
        let empty = self.tags.iter().position(|tag| tag & Caches::VALID == 0);
        let way = empty.unwrap_or(self.victim as usize & 1);
        self.victim ^= 1;
        std::mem::replace(&mut self.tags[way], tag)
    }

    /// Returns the cycles taken.
    fn maintain(&mut self, way: Option<usize>, write_back: bool, clear: u32) -> u32 {
        let Some(way) = way else { return 0 };
        let dirty = self.tags[way] & Caches::DIRTY != 0;
        self.tags[way] &= !clear;
        if dirty && write_back { cycles::WRITE_BACK } else { 0 }
    }
}

impl Caches {
    pub const VALID: u32 = 1;
    pub const DIRTY: u32 = 2;
    pub const DATA_SETS: usize = 64;
    pub const INSTRUCTION_SETS: usize = 128;
    /// One counter for each word that the instruction cache holds.
    pub const HISTORY: usize = 4096;

    pub const fn instruction_set(vaddr: u32) -> usize {
        vaddr as usize / 64 % Self::INSTRUCTION_SETS
    }

    pub const fn counter(pc: u32) -> usize {
        pc as usize / 4 % Self::HISTORY
    }

    /// Each of these returns the cycles that the access stalls.
    #[inline]
    pub fn fetch(&mut self, vaddr: u32, paddr: u32) -> u32 {
        let set = &mut self.instruction[Self::instruction_set(vaddr)];
        if set.way_of(paddr).is_some() {
            return 0;
        }
        let evicted = set.fill(paddr & !63 | Self::VALID);
        self.hits.forget_instructions(Self::instruction_set(vaddr), evicted);
        self.instruction_misses += 1;
        cycles::LINE_FILL
    }

    #[inline]
    pub fn access(&mut self, paddr: u32, store: bool) -> u32 {
        let dirty = if store { Self::DIRTY } else { 0 };
        let set = &mut self.data[paddr as usize / 64 % Self::DATA_SETS];
        if let Some(way) = set.way_of(paddr) {
            set.tags[way] |= dirty;
            return 0;
        }
        let evicted = set.fill(paddr & !63 | Self::VALID | dirty);
        self.hits.forget_data(evicted);
        self.data_misses += 1;
        cycles::LINE_FILL + if evicted & Self::DIRTY != 0 { cycles::WRITE_BACK } else { 0 }
    }

    #[inline]
    pub fn predict(&mut self, pc: u32, taken: bool) -> u32 {
        let counter = &mut self.history[Self::counter(pc)];
        let wrong;
        (wrong, *counter) = Self::train(*counter & 3, taken);
        self.mispredictions += u64::from(wrong);
        if wrong { cycles::MISPREDICTION } else { 0 }
    }

    /// Whether a counter mispredicts this outcome, and its next value.
    #[inline]
    pub fn train(counter: u8, taken: bool) -> (bool, u8) {
        let next = if taken { (counter + 1).min(3) } else { counter.saturating_sub(1) };
        ((counter >= 2) != taken, next)
    }

    /// The CACHE instruction. Operations on stored data, and stores to tags, do nothing.
    pub fn maintain(&mut self, operation: u32, vaddr: u32, paddr: Option<u32>) -> u32 {
        const ALL: u32 = Caches::VALID | Caches::DIRTY;
        let by_index = Some(vaddr as usize & 1);
        let code = &mut self.instruction[Self::instruction_set(vaddr)];
        let data = &mut self.data[vaddr as usize / 64 % Self::DATA_SETS];
        for way in 0..2 {
            self.hits.forget_instructions(Self::instruction_set(vaddr), code.tags[way]);
            self.hits.forget_data(data.tags[way]);
        }
        let hit = |set: &Set| paddr.and_then(|paddr| set.way_of(paddr));
        match operation {
            0x07 => code.maintain(by_index, false, ALL),
            0x0b => code.maintain(hit(code), false, ALL),
            0x0e => paddr.map_or(0, |paddr| self.fetch(vaddr, paddr)),
            0x14 => data.maintain(by_index, true, ALL),
            0x16 => data.maintain(by_index, false, ALL),
            0x18 => data.maintain(hit(data), true, ALL),
            0x1a => data.maintain(hit(data), false, ALL),
            0x1c => data.maintain(hit(data), true, Self::DIRTY),
            _ => 0,
        }
    }

    /// A way's tag as TagLo shows it. Libraries read these to flush a range of addresses.
    pub fn data_tag(&self, vaddr: u32) -> u32 {
        let tag = self.data[vaddr as usize / 64 % Self::DATA_SETS].tags[vaddr as usize & 1];
        tag & !0xfff | (tag & (Self::VALID | Self::DIRTY)) << 5
    }

    /// Writes back and empties the data cache.
    pub fn flush_data(&mut self) -> u32 {
        let flush = |set: &mut Set| {
            set.tags.into_iter().for_each(|tag| self.hits.forget_data(tag));
            (0..2).map(|way| set.maintain(Some(way), true, Self::VALID | Self::DIRTY)).sum::<u32>()
        };
        self.data.iter_mut().map(flush).sum()
    }

    pub fn flush_instructions(&mut self) {
        self.instruction.fill(Set::default());
        self.hits.fetched.fill(Hits::NONE);
    }
}
