//! Loading a vector from scattered words.

use super::simd::*;

/// Single loads and blends: the gather instruction is slower on many processors.
///
/// # Safety
/// Every index must lie inside `texels`.
#[inline]
#[target_feature(enable = "avx2")]
pub unsafe fn gather(texels: *const u32, indices: &[i32; 8]) -> V {
    // The compiler would insert each word into its lane, which chains the loads.
    let load = |lane: usize| {
        let texel: V;
        // SAFETY: the caller's promise.
        unsafe {
            std::arch::asm!(
                "vpbroadcastd {texel}, dword ptr [{texels} + 4 * {index}]",
                texel = lateout(ymm_reg) texel,
                texels = in(reg) texels,
                index = in(reg) indices[lane] as u32 as usize,
                options(pure, readonly, nostack, preserves_flags),
            );
        }
        texel
    };
    let two = |lane: usize| blend32::<0xaa>(load(lane), load(lane + 1));
    blend32::<0xf0>(blend32::<0xcc>(two(0), two(2)), blend32::<0xcc>(two(4), two(6)))
}

/// As [`gather`], for indices that have only just been worked out.
///
/// # Safety
/// Every index must lie inside `words`.
#[inline]
#[target_feature(enable = "avx2")]
pub unsafe fn gather_lanes(words: *const u32, indices: V) -> V {
    // Through memory, since the compiler's own way from a vector to eight registers is slower.
    let indices = to_lanes(indices);
    // SAFETY: the caller's promise.
    unsafe { gather(words, std::hint::black_box(&indices)) }
}

/// The texel at each index, with the texel after it.
///
/// # Safety
/// Every index, and the one after it, must lie inside `texels`.
#[inline]
#[target_feature(enable = "avx2")]
pub unsafe fn gather_pairs(texels: *const u32, indices: [i32; 4]) -> V {
    // The compiler would turn these into narrow loads and shuffles, and shuffles are the limit here.
    let load = |lane: usize| {
        let pair: V;
        // SAFETY: the caller's promise.
        unsafe {
            std::arch::asm!(
                "vpbroadcastq {pair}, qword ptr [{texels} + 4 * {index}]",
                pair = lateout(ymm_reg) pair,
                texels = in(reg) texels,
                index = in(reg) indices[lane] as u32 as usize,
                options(pure, readonly, nostack, preserves_flags),
            );
        }
        pair
    };
    blend32::<0xf0>(blend32::<0xcc>(load(0), load(1)), blend32::<0xcc>(load(2), load(3)))
}
