//! The accumulator of the FPU and of VU0.

use std::array::from_fn;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use twinstep_float::{self as float, F32, Outcome};

use super::Lanes;
use crate::Vec4;

/// A sum of products of [`F32`]s or of [`Vec4`]s. It differs from `a * b + c * d` only after an
/// overflow, which it remembers.
///
/// ```
/// # use twinstep_pack::ported::*;
/// let (x, y) = (real(3.0), real(4.0));
/// assert_eq!(Sum::product(x, x).madd(y, y).total(), real(25.0));
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Sum<T> {
    total: T,
    /// A bit for each lane, with x in bit 0.
    overflowed: u8,
}

/// [`F32`] or [`Vec4`].
pub trait Floats: Pod {}
impl Floats for F32 {}
impl Floats for Vec4 {}

impl<T: Floats> Sum<T> {
    /// MULA.
    #[inline]
    pub fn product(a: T, b: T) -> Self {
        Self::of(a, b, |_, a, b| float::mul(a, b))
    }

    /// ADDA.
    #[inline]
    pub fn plus(a: T, b: T) -> Self {
        Self::of(a, b, |_, a, b| float::add(a, b))
    }

    /// SUBA.
    #[inline]
    pub fn minus(a: T, b: T) -> Self {
        Self::of(a, b, |_, a, b| float::sub(a, b))
    }

    /// Adds `a * b`.
    pub fn madd(self, a: T, b: T) -> Self {
        Self::of(a, b, |n, a, b| {
            float::madd(lane(self.total, n), self.overflowed >> n & 1 != 0, a, b)
        })
    }

    /// Subtracts `a * b`.
    pub fn msub(self, a: T, b: T) -> Self {
        Self::of(a, b, |n, a, b| {
            float::msub(lane(self.total, n), self.overflowed >> n & 1 != 0, a, b)
        })
    }

    #[inline]
    pub fn total(self) -> T {
        self.total
    }

    #[inline(always)]
    fn of(a: T, b: T, compute: impl Fn(usize, u32, u32) -> Outcome) -> Self {
        let (mut total, mut overflowed) = ([a], 0);
        for (n, out) in cast_slice_mut::<T, u32>(&mut total).iter_mut().enumerate() {
            let outcome = compute(n, lane(a, n), lane(b, n));
            *out = outcome.value;
            overflowed |= u8::from(outcome.overflowed()) << n;
        }
        Self { total: total[0], overflowed }
    }
}

impl Sum<Vec4> {
    /// This sum with `lanes` taken from `other`.
    pub fn with(self, lanes: Lanes, other: Self) -> Self {
        let from: [_; 4] = from_fn(|n| if lanes.has(n) { other } else { self });
        let overflowed = (0..4).fold(0, |all, n| all | from[n].overflowed & 1 << n);
        Self { total: self.total.with(lanes, other.total), overflowed }
    }
}

#[inline(always)]
fn lane<T: Pod>(floats: T, n: usize) -> u32 {
    cast_slice(&[floats])[n]
}
