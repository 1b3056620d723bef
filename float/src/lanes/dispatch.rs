//! The choice between SIMD and lane by lane, at the cost of one test.

// This convention keeps vectors in registers, where Rust's own would pass them through memory.
#![allow(improper_ctypes_definitions)]

use std::arch::x86_64::__m128i;
use std::sync::atomic::{AtomicBool, Ordering};

use bytemuck::cast;

use super::{Matrix, Vector, avx2, has_simd, plain};

/// Set by the first operation, if the host [has SIMD](has_simd).
static FOUND_SIMD: AtomicBool = AtomicBool::new(false);

#[inline(always)]
fn found_simd() -> bool {
    FOUND_SIMD.load(Ordering::Relaxed)
}

#[cold]
fn look_for_simd() -> bool {
    FOUND_SIMD.store(has_simd(), Ordering::Relaxed);
    found_simd()
}

macro_rules! on_vectors {
    ($($name:ident = $attempt:ident;)*) => {$(
        #[inline(always)]
        pub fn $name(a: &Vector, b: &Vector) -> Vector {
            #[inline]
            #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt")]
            extern "sysv64" fn quickly(a: __m128i, b: __m128i) -> __m128i {
                avx2::$attempt(a, b).unwrap_or_else(|| slowly(a, b))
            }

            #[cold]
            #[inline(never)]
            extern "sysv64" fn slowly(a: __m128i, b: __m128i) -> __m128i {
                if !found_simd() {
                    look_for_simd();
                }
                cast(plain::$name(cast(a), cast(b)))
            }

            let (a, b) = (cast(*a), cast(*b));
            // SAFETY: the host has SIMD.
            cast(if found_simd() { unsafe { quickly(a, b) } } else { slowly(a, b) })
        }
    )*};
}

on_vectors! {
    add = try_add;
    mul = try_mul;
}

macro_rules! on_matrices {
    ($($name:ident($operand:ty) = $attempt:ident;)*) => {$(
        #[inline(always)]
        pub fn $name(a: &Matrix, b: &$operand) -> $operand {
            #[inline(never)]
            #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt")]
            fn quickly(a: &Matrix, b: &$operand) -> $operand {
                avx2::$attempt(a, b).unwrap_or_else(|| plain::$name(*a, *b))
            }

            // SAFETY: the host has SIMD.
            if found_simd() || look_for_simd() { unsafe { quickly(a, b) } } else { plain::$name(*a, *b) }
        }
    )*};
}

on_matrices! {
    apply(Vector) = try_apply;
    compose(Matrix) = try_compose;
}
