//! The registers that a program can see.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};
use twinstep_float::{Flags, MAX, ONE};

use crate::decode::{Fields, Lanes};

/// x, y, z and w as raw words.
pub type Vector = [u32; 4];

/// The three flag registers, which pass through the pipeline together.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable, Serialize, Deserialize,
)]
#[repr(C)]
pub struct FlagSet {
    /// From the low end Z, S, U and O, each as [`Lanes`].
    pub mac: u16,
    /// [`Flags`] in bits 0-5, and their sticky copies in bits 6-11.
    pub status: u16,
    /// The last four CLIP judgements, the newest lowest.
    pub clip: u32,
}

impl FlagSet {
    pub(crate) const STICKY: u16 = 0xfc0;

    /// Status bits 0-3, which say whether any lane has that MAC bit.
    #[inline]
    pub(crate) const fn summary(mac: u16) -> u16 {
        let any = (((mac & 0x7777) + 0x7777) | mac) >> 3 & 0x1111;
        any.wrapping_mul(0x1248) >> 12
    }

    #[inline]
    pub(crate) fn record_arithmetic(&mut self, mac: u16, product: Flags) {
        let summary = Self::summary(mac);
        self.mac = mac;
        self.status = self.status & 0xff0 | summary | (summary | product.0 as u16) << 6;
    }

    #[inline]
    pub(crate) fn record_divide(&mut self, flags: Flags) {
        let bits = flags.0 as u16 & 0x30;
        self.status = self.status & 0xfcf | bits | bits << 6;
    }

    pub(crate) fn set_sticky(&mut self, value: u16) {
        self.status = self.status & !Self::STICKY | value & Self::STICKY;
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(C, align(16))]
pub struct Registers {
    pub vf: [Vector; 32],
    pub acc: Vector,
    pub vi: [u16; 16],
    pub flags: FlagSet,
    pub q: u32,
    pub p: u32,
    pub i: u32,
    /// 23 bits.
    pub r: u32,
    /// The lanes of `acc` whose last write overflowed. A bit counts only while its lane is
    /// saturated, so a writer of ordinary values may leave it set.
    pub acc_overflow: Lanes,
}

impl Default for Registers {
    fn default() -> Self {
        let mut vf = [[0; 4]; 32];
        vf[0][3] = ONE;
        Self {
            vf,
            acc: [0; 4],
            vi: [0; 16],
            flags: FlagSet::default(),
            q: 0,
            p: 0,
            i: 0,
            r: 0,
            acc_overflow: Lanes::NONE,
        }
    }
}

impl Registers {
    #[inline]
    pub fn vf(&self, register: u8) -> Vector {
        self.vf[register as usize & 31]
    }

    #[inline]
    pub fn vi(&self, register: u8) -> u16 {
        self.vi[register as usize & 15]
    }

    #[inline]
    pub fn set_vf(&mut self, fields: Fields, value: Vector) {
        if !fields.is_none() {
            merge(&mut self.vf[fields.register as usize & 31], fields.lanes, value);
        }
    }

    #[inline]
    pub fn set_vi(&mut self, register: u8, value: u16) {
        self.vi[register as usize & 15] = value;
        self.vi[0] = 0;
    }

    /// `acc_overflow` without the bits that no longer count.
    pub fn overflowed_lanes(&self) -> Lanes {
        let saturated = self.acc.iter().fold(0, |bits, word| bits << 1 | (word & MAX == MAX) as u8);
        Lanes(self.acc_overflow.0 & saturated)
    }
}

#[inline]
pub(crate) fn merge(target: &mut Vector, lanes: Lanes, value: Vector) {
    const MASKS: [u128; 16] = {
        let (mut masks, mut bit) = ([0; 16], 0);
        while bit < 64 {
            if Lanes(bit / 4).has(bit as usize % 4) {
                masks[bit as usize / 4] |= 0xffff_ffff << (32 * (bit % 4));
            }
            bit += 1;
        }
        masks
    };
    let mask: Vector = bytemuck::cast(MASKS[lanes.0 as usize & 15]);
    *target = std::array::from_fn(|lane| value[lane] & mask[lane] | target[lane] & !mask[lane]);
}
