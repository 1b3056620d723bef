//! How long the spindle and the sled take.
//!
//! The disc turns at a constant speed, so that the data rate grows with the radius, or slows
//! towards the rim to keep the rate steady. After a read the drive goes on into a small buffer.

use proc_bitfield::bitfield;
use serde::{Deserialize, Serialize};

use crate::IOP_HZ;

const MILLISECOND: u64 = IOP_HZ / 1000;
const SPIN_UP: u64 = 333 * MILLISECOND;
const SPIN_DOWN: u64 = 166 * MILLISECOND;
const SHORT_SEEK: u64 = 30 * MILLISECOND;
const LONG_SEEK: u64 = 100 * MILLISECOND;
/// What the controller takes over any command.
pub const COMMAND_CYCLES: u64 = MILLISECOND / 4;
const READ_AHEAD_SECTORS: u64 = 16;
/// What the drive's DMA takes (PCSX2 afacc47f3).
pub(crate) const DMA_CYCLES_PER_WORD: u64 = 12;
const TRANSFER_CYCLES: u64 = super::SECTOR_BYTES as u64 / 4 * DMA_CYCLES_PER_WORD;
/// The data area, in tenths of a millimetre.
const INNER_RADIUS: u64 = 240;
const OUTER_RADIUS: u64 = 580;

bitfield! {
    /// The speed that a read asks for.
    #[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
    pub struct Spindle(pub u8) {
        /// 1x, 2x, 4x, 12x or 24x, counted from 1. With 0 the drive keeps its last speed.
        pub step: u8 @ 0..=5,
        /// The disc turns evenly, and reaches that speed only at the rim.
        pub constant_turn: bool @ 7,
    }
}

impl Spindle {
    pub const FASTEST: Self = Self(0x85);
}

/// What the timing needs to know of a disc, and how it turns.
#[derive(Clone, Copy)]
pub(super) struct Geometry {
    pub is_dvd: bool,
    pub layer_break: Option<u32>,
    pub spindle: Spindle,
}

impl Geometry {
    /// The sector's distance along the spiral from the hub. A second layer runs back inwards.
    fn track_position(self, lba: u32) -> u64 {
        match self.layer_break {
            Some(split) if lba >= split => split.saturating_sub(lba - split) as u64,
            _ => lba as u64,
        }
    }

    fn sector_cycles(self, lba: u32) -> u64 {
        // Speeds are in tenths of 1x. A steady rate is at most what the hub allows (PCSX2's CDVD.cpp).
        let (full_disc, sectors_at_1x, fastest, fastest_steady) =
            if self.is_dvd { (2_295_104, 675, 40, 16) } else { (333_000, 75, 240, 103) };
        let spindle = if self.spindle.step() == 0 { Spindle::FASTEST } else { self.spindle };
        let speed = fastest.min([10, 20, 40, 120, 240][usize::from(spindle.step().min(5)) - 1]);
        if !spindle.constant_turn() {
            return 10 * IOP_HZ / (sectors_at_1x * speed.min(fastest_steady));
        }
        let area =
            (OUTER_RADIUS.pow(2) - INNER_RADIUS.pow(2)) * self.track_position(lba).min(full_disc);
        let radius = (INNER_RADIUS.pow(2) + area / full_disc).isqrt();
        10 * IOP_HZ * OUTER_RADIUS / (sectors_at_1x * speed * radius)
    }

    fn seek_cycles(self, from: u32, to: u32) -> u64 {
        let short = if self.is_dvd { 14_764 } else { 4_371 };
        let distance = self.track_position(from).abs_diff(self.track_position(to));
        if distance < short { SHORT_SEEK } else { LONG_SEEK }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Mechanism {
    pub spinning: bool,
    /// The sector after the last one asked for, and when the head reached it.
    pub head: u32,
    head_cycle: u64,
    /// When the head reaches the first sector of the last seek or read.
    pub arrival: u64,
    pub spindle: Spindle,
}

/// The boot ROM has just read the disc.
impl Default for Mechanism {
    fn default() -> Self {
        Self { spinning: true, head: 0, head_cycle: 0, arrival: 0, spindle: Spindle::default() }
    }
}

impl Mechanism {
    /// Returns when the head is at `lba`, which is in the past if it has read on beyond it.
    pub fn seek(&mut self, disc: Geometry, lba: u32, now: u64) -> u64 {
        let sector = disc.sector_cycles(lba);
        let skipped = lba.wrapping_sub(self.head) as u64;
        self.head_cycle = if !std::mem::replace(&mut self.spinning, true) {
            now + SPIN_UP
        } else if skipped <= READ_AHEAD_SECTORS {
            self.head_cycle.max(now.saturating_sub(READ_AHEAD_SECTORS * sector)) + skipped * sector
        } else {
            now + disc.seek_cycles(self.head, lba)
        };
        (self.head, self.arrival) = (lba, self.head_cycle);
        self.head_cycle
    }

    /// Returns when the last of the sectors has been delivered.
    pub fn read(&mut self, disc: Geometry, lba: u32, count: u32, now: u64) -> u64 {
        self.seek(disc, lba, now);
        self.head = lba.saturating_add(count);
        self.head_cycle += count as u64 * disc.sector_cycles(lba.midpoint(self.head));
        self.head_cycle.max(now + count as u64 * TRANSFER_CYCLES)
    }

    pub fn stop(&mut self, now: u64) -> u64 {
        self.head = 0;
        now + if std::mem::take(&mut self.spinning) { SPIN_DOWN } else { COMMAND_CYCLES }
    }

    /// Gives up whatever the head was still to do.
    pub fn interrupt(&mut self, now: u64) {
        self.head_cycle = self.head_cycle.min(now);
    }
}
