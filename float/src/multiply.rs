//! The multiplier: a Booth-recoded tree that drops its low columns, so that some products come out
//! one unit short. It is not commutative: `a` is always fs, and `b` is ft.

use crate::word::{SIGN, carry_save, exponent, is_zero, pack, significand};
use crate::{Flags, Outcome, add};

#[inline]
pub const fn mul(a: u32, b: u32) -> Outcome {
    let sign = (a ^ b) & SIGN;
    if is_zero(a) || is_zero(b) {
        return Outcome::plain(sign);
    }
    let mut product = significand(a) as u64 * significand(b) as u64;
    // The tree is at most 2^15 short, which shows only if it borrows from bit 23.
    if product & 0x7f_8000 == 0 && b & 0xffff != 0 {
        product -= rare_shortfall(a, b) as u64;
    }
    normalise(a, b, product)
}

#[inline]
const fn normalise(a: u32, b: u32, product: u64) -> Outcome {
    let carried = (product >> 47) as i32;
    let exponent = exponent(a) + exponent(b) - 127 + carried;
    pack((a ^ b) & SIGN, exponent, (product >> (23 + carried)) as u32)
}

/// Booth row `k` and its negation bit.
#[inline(always)]
const fn booth_row(a: u32, b: u32, k: u32) -> (u32, u32) {
    let digit = b << 1 >> (2 * k) & 7;
    let multiple = a.wrapping_mul(0x0112_2110 >> (4 * digit) & 3);
    let negative = (digit >= 4 && digit != 7) as u32;
    ((multiple ^ negative.wrapping_neg()) << (2 * k), negative << (2 * k))
}

/// How far the tree's sum lies below the true product: 0 or 2^15. Only the operands' low 16 bits
/// matter.
#[inline(always)]
const fn shortfall(a: u32, b: u32) -> u32 {
    let (r0, _) = booth_row(a, b, 0);
    let (r1, _) = booth_row(a, b, 1);
    let (r2, _) = booth_row(a, b, 2);
    let (r3, _) = booth_row(a, b, 3);
    let (r4, _) = booth_row(a, b, 4);
    let (r5, n5) = booth_row(a, b, 5);
    let (r6, n6) = booth_row(a, b, 6);
    let (r7, n7) = booth_row(a, b, 7);
    let (s0, c0) = carry_save(r1, r2, r3);
    let (s1, c1) = carry_save(r4 & !0x7ff, r5 & !0xfff, r6);
    let (s2, c2) = carry_save(r0, s0, c0);
    let (s3, c3) = carry_save(r7 | ((r5 & 0x400) + n5), s1, c1 | n6 | r5 & 0x800);
    let (s4, c4) = carry_save(c2, s3, c3);
    let (s5, c5) = carry_save(s2, s4, c4);
    (s5 ^ c5.wrapping_add(n7) ^ a.wrapping_mul(b)) & 0x8000
}

#[inline(never)]
const fn rare_shortfall(a: u32, b: u32) -> u32 {
    shortfall(a, b)
}

/// `acc + a * b`. `acc_overflowed` says whether the operation that last wrote `acc` overflowed.
#[inline]
pub const fn madd(acc: u32, acc_overflowed: bool, a: u32, b: u32) -> Outcome {
    accumulate(acc, acc_overflowed, mul(a, b), 0)
}

/// `acc - a * b`; see [`madd`].
#[inline]
pub const fn msub(acc: u32, acc_overflowed: bool, a: u32, b: u32) -> Outcome {
    accumulate(acc, acc_overflowed, mul(a, b), SIGN)
}

#[inline]
const fn accumulate(acc: u32, acc_overflowed: bool, product: Outcome, negate: u32) -> Outcome {
    let mut sum = if product.overflowed() {
        Outcome::raising(product.value ^ negate, Flags::OVERFLOW)
    } else if acc_overflowed {
        Outcome::raising(acc | crate::MAX, Flags::OVERFLOW)
    } else {
        add(acc, product.value ^ negate)
    };
    sum.sticky = Flags(product.flags.0 | Flags::of_value(product.value).0);
    sum
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(20_000))]

        #[test]
        fn skipping_the_tree_changes_nothing(a: u32, b: u32, a_zeros in 0..24, b_zeros in 0..24) {
            let (a, b) = (a >> a_zeros << a_zeros, b >> b_zeros << b_zeros);
            prop_assume!(!is_zero(a) && !is_zero(b));
            let product = significand(a) as u64 * significand(b) as u64 - shortfall(a, b) as u64;
            prop_assert_eq!(mul(a, b), normalise(a, b, product));
        }
    }
}
