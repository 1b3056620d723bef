//! Eight lanes at a time, from the host's round-to-nearest arithmetic.
//!
//! Within the bounds below, the error of a host sum or product is itself a float. Its sign tells
//! whether the result was rounded away from zero, and so is one unit above the truncated one.

use std::arch::asm;
#[allow(clippy::wildcard_imports)]
use std::arch::x86_64::*;

use bytemuck::cast;

use super::{Matrix, Vector};
use crate::word::{HIDDEN_BIT, MAX, SIGN};

type Words = __m256i;

/// Exponents with which no sum or its error leaves the host's normal range.
const ADDENDS: (u32, u32) = (26, 252);
/// The same for products, and for sums of four of them.
const FACTORS: (u32, u32) = (88, 187);

/// Two sets of products. As a function, this is too long to be inlined.
macro_rules! products {
    ($a:expr, $b:expr) => {{
        let (a, b): ([Words; 2], [Words; 2]) = ($a, $b);
        let ((x, x_suspect), (y, y_suspect)) =
            (likely_product(a[0], b[0]), likely_product(a[1], b[1]));
        if none(or(x_suspect, y_suspect)) {
            [x, y]
        } else {
            settled(a, b, [x, y], [x_suspect, y_suspect])
        }
    }};
}

/// Two sets of lanes share one pass through the tree, in the halves of each word.
#[inline(never)]
#[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt")]
fn settled(a: [Words; 2], b: [Words; 2], likely: [Words; 2], suspect: [Words; 2]) -> [Words; 2] {
    let halves =
        |[low, high]: [Words; 2]| _mm256_blend_epi16::<0xaa>(low, _mm256_slli_epi32::<16>(high));
    let short = shortfalls(halves(a), halves(b));
    [
        shortened(a[0], b[0], likely[0], suspect[0], short),
        shortened(a[1], b[1], likely[1], suspect[1], _mm256_srli_epi32::<16>(short)),
    ]
}

#[cold]
#[inline(never)]
#[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt")]
#[allow(improper_ctypes_definitions)]
extern "sysv64" fn settled_alone(a: Words, b: Words) -> Words {
    let (likely, suspect) = likely_product(a, b);
    if none(suspect) { likely } else { shortened(a, b, likely, suspect, shortfalls(a, b)) }
}

macro_rules! simd {
    ($($function:item)*) => {$(
        #[inline]
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt")]
        $function
    )*};
}

simd! {
    pub(super) fn try_add(a: __m128i, b: __m128i) -> Option<__m128i> {
        all(within(_mm256_set_m128i(a, b), ADDENDS)).then(|| low(sum(widened(a), widened(b))))
    }

    pub(super) fn try_mul(a: __m128i, b: __m128i) -> Option<__m128i> {
        if !all(within(_mm256_set_m128i(a, b), FACTORS)) {
            return None;
        }
        let (a, b) = (widened(a), widened(b));
        let product = truncated_product(a, b);
        Some(low(if none(suspects(a, b)) { product } else { settled_alone(a, b) }))
    }

    pub(super) fn try_apply(a: &Matrix, b: &Vector) -> Option<Vector> {
        let (a, b) = ([pair(&a[0], &a[1]), pair(&a[2], &a[3])], pair(b, b));
        if !all(and(and(within(a[0], FACTORS), within(a[1], FACTORS)), within(b, FACTORS))) {
            return None;
        }
        let spread = |x, y| _mm256_permutevar8x32_epi32(b, _mm256_setr_epi32(x, x, x, x, y, y, y, y));
        let [xy, zw] = products!(a, [spread(0, 1), spread(2, 3)]);
        let high = |both| _mm256_permute2x128_si256::<0x11>(both, both);
        Some(cast(low(sum(sum(sum(xy, high(xy)), zw), high(zw)))))
    }

    pub(super) fn try_compose(a: &Matrix, b: &Matrix) -> Option<Matrix> {
        let fits = |m: &Matrix| and(within(pair(&m[0], &m[1]), FACTORS), within(pair(&m[2], &m[3]), FACTORS));
        if !all(and(fits(a), fits(b))) {
            return None;
        }
        let (first, second) = (pair(&b[0], &b[1]), pair(&b[2], &b[3]));
        macro_rules! terms {
            ($lane:literal) => {{
                let spread = |both| _mm256_shuffle_epi32::<{ $lane * 0x55 }>(both);
                products!([pair(&a[$lane], &a[$lane]); 2], [spread(first), spread(second)])
            }};
        }
        let (x, y, z, w) = (terms!(0), terms!(1), terms!(2), terms!(3));
        let (xy0, xy1) = (sum(x[0], y[0]), sum(x[1], y[1]));
        let (xyz0, xyz1) = (sum(xy0, z[0]), sum(xy1, z[1]));
        Some(cast([sum(xyz0, w[0]), sum(xyz1, w[1])]))
    }

    /// The lanes that are zero, or have an exponent within the bounds.
    fn within(words: Words, (least, most): (u32, u32)) -> Words {
        let doubled = _mm256_add_epi32(words, words);
        let moved = _mm256_add_epi32(doubled, splat(SIGN.wrapping_sub(least << 24)));
        let inside = _mm256_cmpgt_epi32(splat(SIGN.wrapping_add((most + 1 - least) << 24)), moved);
        or(inside, is_zero(doubled))
    }

    fn sum(a: Words, b: Words) -> Words {
        let (x, y) = (and(a, splat(MAX)), and(b, splat(MAX)));
        let (large, small) = (_mm256_max_epi32(x, y), _mm256_min_epi32(x, y));
        let gap = _mm256_sub_epi32(_mm256_srli_epi32::<23>(large), _mm256_srli_epi32::<23>(small));
        // The adder keeps one guard bit: this clears `gap - 1` bits, and all from a gap of 25.
        let kept = _mm256_srai_epi32::<8>(shifted_left(splat(0xffff_ff80), gap));
        let small: __m256 = cast(and(or(small, and(xor(a, b), splat(SIGN))), kept));
        let nearest = _mm256_add_ps(cast(large), small);
        let is_over = _mm256_cmp_ps::<_CMP_GT_OQ>(_mm256_sub_ps(nearest, cast(large)), small);
        let sign = and(cast(_mm256_add_ps(cast(a), cast(b))), splat(SIGN));
        _mm256_add_epi32(or(cast(nearest), sign), cast(is_over))
    }

    fn truncated_product(a: Words, b: Words) -> Words {
        let nearest = _mm256_mul_ps(cast(a), cast(b));
        let error = _mm256_fmsub_ps(cast(a), cast(b), nearest);
        let outwards = xor(cast(error), and(cast(nearest), splat(SIGN)));
        let is_over = _mm256_cmp_ps::<_CMP_LT_OQ>(cast(outwards), _mm256_setzero_ps());
        _mm256_add_epi32(cast(nearest), cast(is_over))
    }

    /// The product, and the lanes in which only the tree can tell whether it is a unit too large.
    ///
    /// A power of two in `a` is always suspect, and matrices are full of them. Its product is short
    /// if one of `b`'s first five Booth digits is negative, as in 31 cases of 32.
    fn likely_product(a: Words, b: Words) -> (Words, Words) {
        let suspect = suspects(a, b);
        let is_power = and(is_zero(_mm256_slli_epi32::<9>(a)), suspect);
        let is_short = _mm256_andnot_si256(is_zero(and(b, splat(0x2aa))), is_power);
        (_mm256_add_epi32(truncated_product(a, b), is_short), xor(suspect, is_short))
    }

    /// The lanes in which a shortfall of the multiplier's tree would borrow from bit 23.
    fn suspects(a: Words, b: Words) -> Words {
        let is_exact = or(is_zero(_mm256_add_epi32(a, a)), is_zero(_mm256_slli_epi32::<16>(b)));
        _mm256_andnot_si256(is_exact, is_zero(and(_mm256_mullo_epi32(a, b), splat(0x7f_8000))))
    }

    /// Bit 15 of `short` is the shortfall. A product that has carried has lost bit 23, so there the
    /// borrow shows only if that bit was clear.
    fn shortened(a: Words, b: Words, truncated: Words, suspect: Words, short: Words) -> Words {
        let low_bits = _mm256_mullo_epi32(or(a, splat(HIDDEN_BIT)), or(b, splat(HIDDEN_BIT)));
        let absorbed = _mm256_andnot_si256(xor(truncated, xor(a, b)), low_bits);
        let shows = _mm256_andnot_si256(_mm256_slli_epi32::<8>(absorbed), _mm256_slli_epi32::<16>(short));
        _mm256_add_epi32(truncated, and(_mm256_srai_epi32::<31>(shows), suspect))
    }

    /// The scalar `shortfall` in bit 15 of each halfword.
    fn shortfalls(a: Words, b: Words) -> Words {
        let half = |bits: u16| _mm256_set1_epi16(bits as i16);
        let look_up = |table: u64, digit| _mm256_shuffle_epi8(_mm256_set1_epi64x(table as i64), digit);
        // Booth row `k`, and a mask of where it is negated. Digit 0 gives 0 in both tables.
        macro_rules! row {
            ($k:literal, $digits:expr) => {{
                let digit = and($digits, half(7));
                let negative = _mm256_cmpgt_epi16(look_up(0x0001_0101_0000_0000, digit), half(0));
                let multiple = _mm256_mullo_epi16(a, look_up(0x0001_0102_0201_0100, digit));
                (_mm256_slli_epi16::<{ 2 * $k }>(xor(multiple, negative)), and(negative, half(1 << (2 * $k))))
            }};
            ($k:literal) => { row!($k, _mm256_srli_epi16::<{ 2 * $k - 1 }>(b)) };
        }
        let carry_save = |x, y, z| {
            let odd = xor(x, y);
            (xor(odd, z), _mm256_slli_epi16::<1>(or(and(x, y), and(z, odd))))
        };
        let (r0, _) = row!(0, _mm256_slli_epi16::<1>(b));
        let ((r1, _), (r2, _), (r3, _), (r4, _)) = (row!(1), row!(2), row!(3), row!(4));
        let ((r5, n5), (r6, n6), (r7, n7)) = (row!(5), row!(6), row!(7));
        let (s0, c0) = carry_save(r1, r2, r3);
        let (s1, c1) = carry_save(and(r4, half(!0x7ff)), and(r5, half(!0xfff)), r6);
        let (s2, c2) = carry_save(r0, s0, c0);
        let r7 = or(r7, _mm256_add_epi16(and(r5, half(0x400)), n5));
        let (s3, c3) = carry_save(r7, s1, or(or(c1, n6), and(r5, half(0x800))));
        let (s4, c4) = carry_save(c2, s3, c3);
        let (s5, c5) = carry_save(s2, s4, c4);
        xor(xor(s5, _mm256_add_epi16(c5, n7)), _mm256_mullo_epi16(a, b))
    }

    /// The intrinsic compiles to four instructions, since it allows for counts above 31.
    fn shifted_left(mut words: Words, counts: Words) -> Words {
        // SAFETY: it touches only these registers.
        unsafe {
            asm!("vpsllvd {0}, {0}, {1}", inout(ymm_reg) words, in(ymm_reg) counts, options(pure, nomem, nostack, preserves_flags));
        }
        words
    }

    fn pair(low: &Vector, high: &Vector) -> Words {
        _mm256_set_m128i(cast(*high), cast(*low))
    }

    fn widened(half: __m128i) -> Words {
        _mm256_zextsi128_si256(half)
    }

    fn low(words: Words) -> __m128i {
        _mm256_castsi256_si128(words)
    }

    fn splat(word: u32) -> Words {
        _mm256_set1_epi32(word as i32)
    }

    fn and(a: Words, b: Words) -> Words {
        _mm256_and_si256(a, b)
    }

    fn or(a: Words, b: Words) -> Words {
        _mm256_or_si256(a, b)
    }

    fn xor(a: Words, b: Words) -> Words {
        _mm256_xor_si256(a, b)
    }

    fn is_zero(words: Words) -> Words {
        _mm256_cmpeq_epi32(words, _mm256_setzero_si256())
    }

    fn all(mask: Words) -> bool {
        _mm256_movemask_ps(cast(mask)) == 0xff
    }

    fn none(mask: Words) -> bool {
        _mm256_movemask_ps(cast(mask)) == 0
    }
}
