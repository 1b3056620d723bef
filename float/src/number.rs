//! A float with the console's arithmetic.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use bytemuck::{Pod, Zeroable};

use crate::word::{FRACTION, SIGN, exponent, is_zero};

/// A single-precision number whose operators give the PlayStation 2's results, bit for bit.
///
/// Multiplication is not commutative in the last bit: write `a * b` for `mul.s fd, a, b`.
/// Comparisons are the FPU's, so all zeros are equal; compare [`to_bits`](Self::to_bits) to tell
/// them apart.
#[derive(Clone, Copy, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[repr(transparent)]
pub struct F32(u32);

// SAFETY: a transparent `u32`.
unsafe impl Zeroable for F32 {}
// SAFETY: as for `Zeroable`.
unsafe impl Pod for F32 {}

impl F32 {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(crate::ONE);
    /// The largest number, about 6.8e38. There is no infinity and no NaN.
    pub const MAX: Self = Self(crate::MAX);

    pub const fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    pub const fn to_bits(self) -> u32 {
        self.0
    }

    /// The number with the same bits, as a compiler stores a literal.
    pub const fn from_f32(value: f32) -> Self {
        Self(value.to_bits())
    }

    /// The host float with the same bits. Exponent 255 turns into infinity or NaN there.
    pub const fn to_f32(self) -> f32 {
        f32::from_bits(self.0)
    }

    /// The exact value.
    pub const fn to_f64(self) -> f64 {
        let magnitude = (exponent(self.0) as u64 + 896) << 52 | ((self.0 & FRACTION) as u64) << 29;
        f64::from_bits(((self.0 & SIGN) as u64) << 32 | if is_zero(self.0) { 0 } else { magnitude })
    }

    /// `cvt.s.w`, which truncates.
    #[inline]
    pub const fn from_i32(value: i32) -> Self {
        Self(crate::from_int(value as u32))
    }

    /// `cvt.w.s`, which truncates and saturates.
    #[inline]
    pub const fn to_i32(self) -> i32 {
        crate::to_int(self.0) as i32
    }

    /// ITOF0, ITOF4, ITOF12 and ITOF15.
    #[inline]
    pub const fn from_fixed<const FRACTION_BITS: u32>(value: i32) -> Self {
        const { assert!(FRACTION_BITS <= 15) };
        Self(crate::from_fixed(value as u32, FRACTION_BITS))
    }

    /// FTOI0, FTOI4, FTOI12 and FTOI15.
    #[inline]
    pub const fn to_fixed<const FRACTION_BITS: u32>(self) -> i32 {
        const { assert!(FRACTION_BITS <= 15) };
        crate::to_fixed(self.0, FRACTION_BITS) as i32
    }

    #[inline]
    pub const fn abs(self) -> Self {
        Self(crate::abs(self.0))
    }

    /// `max.s`.
    #[inline]
    pub const fn max(self, other: Self) -> Self {
        Self(crate::max(self.0, other.0))
    }

    /// `min.s`.
    #[inline]
    pub const fn min(self, other: Self) -> Self {
        Self(crate::min(self.0, other.0))
    }

    /// `sqrt.s`: the root of the magnitude.
    #[inline]
    pub fn sqrt(self) -> Self {
        Self(crate::sqrt(self.0).value)
    }

    /// `rsqrt.s`: `self / other.sqrt()`.
    #[inline]
    pub fn rsqrt(self, other: Self) -> Self {
        Self(crate::rsqrt(self.0, other.0).value)
    }

    /// `madd.s` with `self` in the accumulator: `self + a * b`, unless the product overflows.
    #[inline]
    pub const fn madd(self, a: Self, b: Self) -> Self {
        Self(crate::madd(self.0, false, a.0, b.0).value)
    }

    /// `msub.s` with `self` in the accumulator: `self - a * b`, unless the product overflows.
    #[inline]
    pub const fn msub(self, a: Self, b: Self) -> Self {
        Self(crate::msub(self.0, false, a.0, b.0).value)
    }
}

macro_rules! operator {
    ($name:ident $method:ident, $assign:ident $assign_method:ident) => {
        impl $name for F32 {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                Self(crate::$method(self.0, other.0).value)
            }
        }

        impl $assign for F32 {
            #[inline]
            fn $assign_method(&mut self, other: Self) {
                *self = self.$method(other);
            }
        }
    };
}

operator!(Add add, AddAssign add_assign);
operator!(Sub sub, SubAssign sub_assign);
operator!(Mul mul, MulAssign mul_assign);
operator!(Div div, DivAssign div_assign);

impl Neg for F32 {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self(crate::neg(self.0))
    }
}

impl PartialEq for F32 {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        crate::compare(self.0, other.0).is_eq()
    }
}

impl PartialOrd for F32 {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(crate::compare(self.0, other.0))
    }
}

impl From<f32> for F32 {
    fn from(value: f32) -> Self {
        Self::from_f32(value)
    }
}

impl fmt::Display for F32 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match exponent(self.0) {
            1..255 => fmt::Display::fmt(&self.to_f32(), f),
            _ => fmt::Display::fmt(&self.to_f64(), f),
        }
    }
}

impl fmt::Debug for F32 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} ({:08x})", self.0)
    }
}
