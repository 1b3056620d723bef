//! Short names for the AVX2 operations in use.
//!
//! A vector holds a quad of 4x2 pixels in the order that local memory stores them:
//!
//! ```text
//! 0 1 4 5
//! 2 3 6 7
//! ```
//!
//! Widened to 16 bits a channel, it becomes two vectors: the upper row and the lower.

#![allow(clippy::wildcard_imports, reason = "the stages import this module whole")]

use std::arch::x86_64::*;
#[rustfmt::skip]
pub use std::arch::x86_64::{
    __m256i as V,
    _mm256_abs_epi32 as abs32, _mm256_add_epi16 as add16, _mm256_add_epi32 as add32,
    _mm256_add_epi64 as add64, _mm256_adds_epu8 as add8_saturating, _mm256_and_si256 as and,
    _mm256_blend_epi16 as blend16, _mm256_blend_epi32 as blend32, _mm256_cmpeq_epi16 as equal16,
    _mm256_cmpeq_epi32 as equal32, _mm256_cmpgt_epi32 as greater32, _mm256_madd_epi16 as dot16,
    _mm256_maddubs_epi16 as dot8, _mm256_max_epi16 as max16, _mm256_max_epi32 as max32,
    _mm256_max_epu32 as max32_unsigned, _mm256_min_epi16 as min16, _mm256_min_epi32 as min32,
    _mm256_min_epu32 as min32_unsigned, _mm256_mul_epu32 as multiply_even,
    _mm256_mulhi_epi16 as multiply16_high, _mm256_mullo_epi16 as multiply16,
    _mm256_mullo_epi32 as multiply32, _mm256_or_si256 as or, _mm256_packs_epi32 as pack32,
    _mm256_packus_epi16 as pack16, _mm256_permute2x128_si256 as pick_halves,
    _mm256_permutevar8x32_epi32 as pick, _mm256_max_epu16 as max16_unsigned,
    _mm256_set1_epi16 as splat16, _mm256_set1_epi32 as splat, _mm256_set1_epi64x as splat64,
    _mm256_setzero_si256 as zero, _mm256_shuffle_epi8 as shuffle8, _mm256_shuffle_epi32 as shuffle32,
    _mm256_sign_epi32 as with_sign32, _mm256_slli_epi16 as left16, _mm256_slli_epi32 as left32,
    _mm256_slli_epi64 as left64, _mm256_srai_epi16 as signed_right16,
    _mm256_srai_epi32 as signed_right32, _mm256_srav_epi32 as signed_right32_by,
    _mm256_srli_epi16 as right16, _mm256_srli_epi32 as right32, _mm256_srli_epi64 as right64,
    _mm256_sub_epi16 as sub16,
    _mm256_sub_epi32 as sub32, _mm256_subs_epi16 as sub16_saturating,
    _mm256_unpackhi_epi8 as zip8_high, _mm256_unpackhi_epi32 as zip32_high,
    _mm256_unpackhi_epi64 as zip64_high, _mm256_unpacklo_epi8 as zip8_low,
    _mm256_unpacklo_epi32 as zip32_low, _mm256_unpacklo_epi64 as zip64_low, _mm256_xor_si256 as xor,
};

pub use super::words::{Memory, Words};

/// Each lane's column and row in its quad.
pub const LANE_X: V = lanes([0, 1, 0, 1, 2, 3, 2, 3]);
pub const LANE_Y: V = lanes([0, 0, 1, 1, 0, 0, 1, 1]);

/// In a [`shuffle8`] pattern, a zero byte.
pub const NONE: u8 = 0x80;

#[inline(always)]
pub const fn lanes(values: [i32; 8]) -> V {
    // SAFETY: any 32 bytes are a vector.
    unsafe { std::mem::transmute(values) }
}

#[inline(always)]
pub fn to_lanes(vector: V) -> [i32; 8] {
    bytemuck::cast(vector)
}

/// A [`shuffle8`] pattern for both halves.
#[inline(always)]
pub fn pattern(half: [u8; 16]) -> V {
    bytemuck::cast([half; 2])
}

/// The intrinsics for these shifts come with a check of the counts, which the instructions make anyway.
macro_rules! shifts_by_lane {
    ($($name:ident: $instruction:literal),*) => {$(
        #[inline]
        #[target_feature(enable = "avx2")]
        pub fn $name(values: V, counts: V) -> V {
            let shifted: V;
            // SAFETY: the instruction only reads and writes those registers.
            unsafe {
                std::arch::asm!(
                    concat!($instruction, " {}, {}, {}"),
                    lateout(ymm_reg) shifted,
                    in(ymm_reg) values,
                    in(ymm_reg) counts,
                    options(pure, nomem, nostack, preserves_flags),
                );
            }
            shifted
        }
    )*};
}

shifts_by_lane!(left32_by: "vpsllvd", right32_by: "vpsrlvd", right64_by: "vpsrlvq");

/// Half `index` of `values`, in both halves.
#[inline]
#[target_feature(enable = "avx2")]
pub fn repeat_half(values: &[i32; 8], index: usize) -> V {
    _mm256_broadcastsi128_si256(bytemuck::cast(values.as_chunks::<4>().0[index]))
}

/// `value` without the bits of `mask`.
#[inline]
#[target_feature(enable = "avx2")]
pub fn without(value: V, mask: V) -> V {
    _mm256_andnot_si256(mask, value)
}

/// The bits of `set` where `mask` has them, else those of `clear`.
#[inline]
#[target_feature(enable = "avx2")]
pub fn select(mask: V, set: V, clear: V) -> V {
    or(and(set, mask), without(clear, mask))
}

/// All ones if `condition`, else zero.
#[inline]
#[target_feature(enable = "avx2")]
pub fn all_if(condition: bool) -> V {
    splat(-(condition as i32))
}

/// Clears the bits of each magnitude that `kept` lacks, which rounds toward zero.
#[inline]
#[target_feature(enable = "avx2")]
pub fn truncate(value: V, kept: V) -> V {
    with_sign32(and(abs32(value), kept), value)
}

#[inline]
#[target_feature(enable = "avx2")]
pub fn signs(vector: V) -> u8 {
    _mm256_movemask_ps(_mm256_castsi256_ps(vector)) as u8
}

/// For each mask, a byte for each lane: all ones if it is in the mask; the lanes of the mask in
/// order; and how many of those come before it.
static LANE_TABLES: [[u64; 256]; 3] = {
    let (mut tables, mut index) = ([[0; 256]; 3], 0);
    while index < 256 * 8 {
        let (mask, lane) = (index / 8, index % 8);
        if mask >> lane & 1 != 0 {
            let rank = (mask & ((1usize << lane) - 1)).count_ones();
            tables[0][mask] |= 0xff << (8 * lane);
            tables[1][mask] |= (lane as u64) << (8 * rank);
            tables[2][mask] |= (rank as u64) << (8 * lane);
        }
        index += 1;
    }
    tables
};

#[inline]
#[target_feature(enable = "avx2")]
fn lane_table(table: usize, mask: u8) -> V {
    _mm256_cvtepi8_epi32(_mm_cvtsi64_si128(LANE_TABLES[table][mask as usize] as i64))
}

/// The inverse of [`signs`].
#[inline]
#[target_feature(enable = "avx2")]
pub fn lane_mask(mask: u8) -> V {
    lane_table(0, mask)
}

/// The numbers of the lanes of `mask`, in order.
#[inline]
#[target_feature(enable = "avx2")]
pub fn kept_lanes(mask: u8) -> V {
    lane_table(1, mask)
}

/// Moves the lanes of `mask` to the front.
#[inline]
#[target_feature(enable = "avx2")]
pub fn compress(value: V, mask: u8) -> V {
    pick(value, kept_lanes(mask))
}

/// The inverse of [`compress`].
#[inline]
#[target_feature(enable = "avx2")]
pub fn expand(value: V, mask: u8) -> V {
    pick(value, lane_table(2, mask))
}

/// The low and the high words of two vectors of 64-bit lanes, in pixel order if the vectors are rows.
#[inline]
#[target_feature(enable = "avx2")]
pub fn split64(upper: V, lower: V) -> (V, V) {
    let (upper, lower) = (_mm256_castsi256_ps(upper), _mm256_castsi256_ps(lower));
    let low = _mm256_shuffle_ps::<0b10_00_10_00>(upper, lower);
    let high = _mm256_shuffle_ps::<0b11_01_11_01>(upper, lower);
    (_mm256_castps_si256(low), _mm256_castps_si256(high))
}

/// Transposes the 4x4 words in the lower halves of `rows`, and those in the upper.
#[inline]
#[target_feature(enable = "avx2")]
pub fn transpose4([a, b, c, d]: [V; 4]) -> [V; 4] {
    let (low, high) = ((zip32_low(a, b), zip32_low(c, d)), (zip32_high(a, b), zip32_high(c, d)));
    let (first, second) = (zip64_low(low.0, low.1), zip64_high(low.0, low.1));
    [first, second, zip64_low(high.0, high.1), zip64_high(high.0, high.1)]
}

#[inline]
#[target_feature(enable = "avx2")]
pub fn sum(values: V) -> i32 {
    let four = _mm_add_epi32(_mm256_castsi256_si128(values), _mm256_extracti128_si256::<1>(values));
    let two = _mm_add_epi32(four, _mm_shuffle_epi32::<0b11_10>(four));
    _mm_cvtsi128_si32(_mm_add_epi32(two, _mm_shuffle_epi32::<1>(two)))
}

/// The bits that any lane has.
#[inline]
#[target_feature(enable = "avx2")]
pub fn any_bits(values: V) -> i32 {
    let four = or(values, pick_halves::<0x01>(values, values));
    let two = or(four, shuffle32::<0b11_10>(four));
    _mm256_cvtsi256_si32(or(two, shuffle32::<1>(two)))
}

/// The four lanes of one half, as doubles.
#[inline]
#[target_feature(enable = "avx2")]
pub fn doubles(values: V, half: usize) -> __m256d {
    _mm256_cvtepi32_pd(if half == 0 {
        _mm256_castsi256_si128(values)
    } else {
        _mm256_extracti128_si256::<1>(values)
    })
}

/// Any 16 bytes, as half a vector.
#[inline]
#[target_feature(enable = "avx2")]
pub fn load128<T: bytemuck::Pod>(value: &T) -> __m128i {
    const { assert!(size_of::<T>() == 16) };
    // SAFETY: `value` has that many bytes, and no padding.
    unsafe { _mm_loadu_si128(std::ptr::from_ref(value).cast()) }
}

#[inline]
#[target_feature(enable = "avx2")]
pub fn load_halves<T: bytemuck::Pod>(lower: &T, upper: &T) -> V {
    _mm256_set_m128i(load128(upper), load128(lower))
}

/// Asks for the cache line at any address, and for the right to change it.
#[inline(always)]
pub fn prefetch_to_write<T>(address: *const T) {
    // SAFETY: a prefetch never faults. The few hosts with AVX2 that lack this one pass over it.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}
