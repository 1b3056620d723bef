//! Sound memory, addressed in halfwords, and the two interrupt addresses that watch it.

use serde::{Deserialize, Serialize};
use twinstep_support::Block;

pub(crate) const ADDRESS_MASK: u32 = 0xf_ffff;

/// Samples in each capture or input ring.
pub(crate) const RING: u16 = 0x200;
pub(crate) const HALF_RING: u16 = RING / 2;

/// The rings at the bottom of memory, by core where there are two. Right follows left, and voice
/// 3 follows voice 1. The order is that of libsd's `SD_BLOCK_*` names.
pub(crate) mod ring {
    pub const VOICE_1: [u32; 2] = [0x400, 0xc00];
    pub const CORE_0_OUTPUT: u32 = 0x800;
    pub const DRY: [u32; 2] = [0x1000, 0x1800];
    pub const WET: [u32; 2] = [0x1400, 0x1c00];
    pub const INPUT: [u32; 2] = [0x2000, 0x2400];
    pub const END: u32 = 0x2800;
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Memory {
    ram: Block<0x20_0000>,
    /// One for each core, but either sees the accesses of both.
    pub watches: [Watch; 2],
    pub interrupt: bool,
    /// Samples for which only zeros have gone through the rings, up to a whole turn.
    pub silent_for: u16,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Watch {
    pub address: u32,
    pub enabled: bool,
    /// Stays set, and keeps the watch from firing again, until it is disabled.
    pub hit: bool,
}

impl Watch {
    #[inline]
    pub fn covers(self, start: u32, len: u32) -> bool {
        self.enabled && !self.hit && self.address.wrapping_sub(start) & ADDRESS_MASK < len
    }
}

impl Memory {
    pub fn bytes(&self) -> &[u8] {
        &self.ram
    }

    /// Reads without the watches seeing it.
    #[inline]
    pub fn peek(&self, address: u32) -> u16 {
        self.ram.view()[(address & ADDRESS_MASK) as usize]
    }

    #[inline]
    pub fn poke(&mut self, address: u32, value: u16) {
        self.ram.view_mut()[(address & ADDRESS_MASK) as usize] = value;
    }

    #[inline]
    pub fn is_watched(&self, start: u32, len: u32) -> bool {
        self.watches.iter().any(|watch| watch.covers(start, len))
    }

    /// Tells the watches of an access to `len` halfwords.
    #[inline]
    pub fn touch(&mut self, start: u32, len: u32) {
        for watch in &mut self.watches {
            if watch.covers(start, len) {
                watch.hit = true;
                self.interrupt = true;
            }
        }
    }

    #[inline]
    pub fn read(&mut self, address: u32) -> u16 {
        self.touch(address, 1);
        self.peek(address)
    }

    #[inline]
    pub fn write(&mut self, address: u32, value: u16) {
        self.touch(address, 1);
        self.store(address, value);
    }

    /// Writes without the watches seeing it.
    #[inline]
    pub fn store(&mut self, address: u32, value: u16) {
        self.poke(address, value);
        if value != 0 && address & ADDRESS_MASK < ring::END {
            self.silent_for = 0;
        }
    }

    /// Writes to a ring and to the one after it.
    #[inline]
    pub fn capture(&mut self, ring: u32, position: u16, samples: [i16; 2]) {
        self.write(ring + u32::from(position), samples[0] as u16);
        self.write(ring + u32::from(position) + u32::from(RING), samples[1] as u16);
    }
}
