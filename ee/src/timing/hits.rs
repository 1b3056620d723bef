//! Lines that recompiled code has found in the caches, so that one comparison finds them again.

use std::hash::{Hash, Hasher};

use super::Caches;

/// Each table has physical addresses divided by 64, where their low bits lead. A line is taken out
/// when it leaves its cache or is cleaned. The tables are no part of the guest's state.
#[derive(Clone)]
#[repr(C)]
pub struct Hits {
    pub fetched: [u32; Self::LINES],
    pub loaded: [u32; Self::LINES],
    /// These are dirty already.
    pub stored: [u32; Self::LINES],
}

impl Hits {
    pub const LINES: usize = 1024;
    pub const NONE: u32 = u32::MAX;

    /// The instruction cache's set follows from the virtual address.
    pub const fn fetched_index(set: usize, paddr: u32) -> usize {
        (paddr as usize / 64) & (Self::LINES - Caches::INSTRUCTION_SETS) | set
    }

    pub fn forget_instructions(&mut self, set: usize, paddr: u32) {
        self.fetched[Self::fetched_index(set, paddr)] = Self::NONE;
    }

    pub fn forget_data(&mut self, paddr: u32) {
        let index = paddr as usize / 64 % Self::LINES;
        (self.loaded[index], self.stored[index]) = (Self::NONE, Self::NONE);
    }
}

impl Default for Hits {
    fn default() -> Self {
        Self { fetched: [Self::NONE; _], loaded: [Self::NONE; _], stored: [Self::NONE; _] }
    }
}

impl PartialEq for Hits {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Hits {}

impl Hash for Hits {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}
