//! The rest of VU0's instructions, on a [`Vec4`].

use std::array::from_fn;

use bytemuck::cast;
use twinstep_float::{self as float, F32};

use crate::Vec4;

/// Some lanes of a vector, numbered as an instruction's `dest` field is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Lanes { W = 1, Z, ZW, Y, YW, YZ, YZW, X, XW, XZ, XZW, XY, XYW, XYZ }

impl Lanes {
    #[inline]
    pub(crate) const fn has(self, lane: usize) -> bool {
        self as u8 & 8 >> lane != 0
    }
}

impl Vec4 {
    /// `value` in every lane.
    #[inline]
    pub const fn splat(value: F32) -> Self {
        Self::new(value, value, value, value)
    }

    /// The vector that a quadword holds.
    #[inline]
    pub fn from_bits(bits: u128) -> Self {
        cast(bits)
    }

    #[inline]
    pub fn to_bits(self) -> u128 {
        cast(self)
    }

    /// This vector with `lanes` taken from `other`.
    #[inline]
    pub fn with(self, lanes: Lanes, other: Self) -> Self {
        self.zip(other, |n, own, other| if lanes.has(n) { other } else { own })
    }

    /// The lanes in another order: `[1, 2, 0, 3]` gives y, z, x, w.
    #[inline]
    pub fn shuffle(self, order: [usize; 4]) -> Self {
        let lanes: [F32; 4] = cast(self);
        cast(order.map(|lane| lanes[lane]))
    }

    #[inline]
    pub fn abs(self) -> Self {
        self.zip(self, |_, a, _| float::abs(a))
    }

    #[inline]
    pub fn max(self, other: Self) -> Self {
        self.zip(other, |_, a, b| float::max(a, b))
    }

    #[inline]
    pub fn min(self, other: Self) -> Self {
        self.zip(other, |_, a, b| float::min(a, b))
    }

    /// VFTOI: each lane becomes a fixed-point integer with this many bits of fraction.
    #[inline]
    pub fn ftoi(self, fraction_bits: u32) -> Self {
        self.zip(self, |_, a, _| float::to_fixed(a, fraction_bits.min(15)))
    }

    /// VITOF, which does the opposite.
    #[inline]
    pub fn itof(self, fraction_bits: u32) -> Self {
        self.zip(self, |_, a, _| float::from_fixed(a, fraction_bits.min(15)))
    }

    #[inline(always)]
    fn zip(self, other: Self, lane: impl Fn(usize, u32, u32) -> u32) -> Self {
        let (a, b): ([u32; 4], [u32; 4]) = (cast(self), cast(other));
        cast::<[u32; 4], _>(from_fn(|n| lane(n, a[n], b[n])))
    }
}
