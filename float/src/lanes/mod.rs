//! The same arithmetic on whole vectors and matrices, without flags.
//!
//! Each function tries the host's SIMD, which declines operands near the ends of the range, and
//! otherwise works lane by lane.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod dispatch;
#[cfg(test)]
mod tests;

use std::array::from_fn;

use crate::SIGN;

pub type Vector = [u32; 4];
/// The images of x, y, z and w.
pub type Matrix = [Vector; 4];

/// Whether the host has AVX2, FMA and the bit instructions that came with them.
///
/// The fast way names the last too: it can be inlined only into a function with just its features.
pub fn has_simd() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

macro_rules! operations {
    ($($(#[$note:meta])* $name:ident($a:ty, $b:ty) -> $result:ty;)*) => {$(
        $(#[$note])*
        #[inline(always)]
        pub fn $name(a: &$a, b: &$b) -> $result {
            #[cfg(target_arch = "x86_64")]
            return dispatch::$name(a, b);
            #[cfg(not(target_arch = "x86_64"))]
            plain::$name(*a, *b)
        }
    )*};
}

operations! {
    add(Vector, Vector) -> Vector;
    mul(Vector, Vector) -> Vector;
    /// `((a0 x + a1 y) + a2 z) + a3 w`, as VMULA, VMADDA, VMADDA and VMADD give it.
    apply(Matrix, Vector) -> Vector;
    /// Each vector of `b`, through `a`.
    compose(Matrix, Matrix) -> Matrix;
}

#[inline(always)]
pub fn sub(a: &Vector, b: &Vector) -> Vector {
    add(a, &from_fn(|lane| b[lane] ^ SIGN))
}

/// A chain through the accumulator, which stays saturated once it has overflowed.
#[inline]
pub fn sum_of_products<const N: usize>(terms: [(u32, u32); N]) -> u32 {
    let first = crate::mul(terms[0].0, terms[0].1);
    terms[1..]
        .iter()
        .fold(first, |sum, &(a, b)| crate::madd(sum.value, sum.overflowed(), a, b))
        .value
}

mod plain {
    use super::{Matrix, Vector, from_fn, sum_of_products};

    #[cold]
    #[inline(never)]
    pub fn add(a: Vector, b: Vector) -> Vector {
        from_fn(|lane| crate::add(a[lane], b[lane]).value)
    }

    #[cold]
    #[inline(never)]
    pub fn mul(a: Vector, b: Vector) -> Vector {
        from_fn(|lane| crate::mul(a[lane], b[lane]).value)
    }

    #[cold]
    #[inline(never)]
    pub fn apply(a: Matrix, b: Vector) -> Vector {
        from_fn(|lane| sum_of_products::<4>(from_fn(|term| (a[term][lane], b[term]))))
    }

    #[cold]
    #[inline(never)]
    pub fn compose(a: Matrix, b: Matrix) -> Matrix {
        b.map(|vector| apply(a, vector))
    }
}
