//! The divider. A result is the truncated one or one unit more, and which of them can depend on
//! every step of the way. The steps are slow, so this avoids them wherever it can.

pub mod last_bits;
mod recurrence;

use crate::word::{HIDDEN_BIT, MAX, SIGN, exponent, is_zero, pack, significand};
use crate::{Flags, Outcome};

/// The normalised significand of `a / b`.
#[inline]
fn quotient(a: u32, b: u32) -> u32 {
    match (a, b) {
        (_, HIDDEN_BIT) => a,
        (HIDDEN_BIT, _) => last_bits::reciprocal(b),
        _ => any_quotient(a, b),
    }
}

fn any_quotient(a: u32, b: u32) -> u32 {
    let halved = (a >= b) as u32;
    let dividend = (a as u64) << 24;
    let (truncated, rest) = ((dividend / b as u64) as u32, (dividend % b as u64) as u32);
    // The last digit is in doubt only while the remainder before it is near zero.
    let even = truncated & 1 == 0;
    let stays =
        if even { a >= b || rest < (b - HIDDEN_BIT).min(1 << 22) } else { b - rest > 1 << 23 };
    let rises = even && rest >= 1 << 23;
    if stays || rises {
        (truncated + !stays as u32) >> halved
    } else {
        recurrence::quotients(a, [b])[0] >> halved
    }
}

/// `a / b`. A quotient out of range saturates or flushes without a flag.
#[inline]
pub fn div(a: u32, b: u32) -> Outcome {
    let sign = (a ^ b) & SIGN;
    if is_zero(b) {
        let cause = if is_zero(a) { Flags::INVALID } else { Flags::DIVIDE };
        return Outcome::raising(sign | MAX, cause);
    }
    if is_zero(a) {
        return Outcome::plain(sign);
    }
    let (dividend, divisor) = (significand(a), significand(b));
    let quotient = quotient(dividend, divisor);
    let exponent = exponent(a) - exponent(b) + 126 + (dividend >= divisor) as i32;
    Outcome::plain(pack(sign, exponent, quotient).value)
}

/// The root of `|a|`. A set sign bit raises `INVALID`, even on zero.
#[inline]
pub fn sqrt(a: u32) -> Outcome {
    let flags = if a & SIGN == 0 { Flags::NONE } else { Flags::INVALID };
    if is_zero(a) {
        return Outcome::raising(0, flags);
    }
    Outcome::raising(pack(0, (exponent(a) + 127) >> 1, last_bits::root(a)).value, flags)
}

/// `a / sqrt(b)`, as two passes through the divider.
#[inline]
pub fn rsqrt(a: u32, b: u32) -> Outcome {
    let root = sqrt(b);
    let quotient = div(a, root.value);
    Outcome::raising(quotient.value, quotient.flags | root.flags)
}

#[cfg(test)]
mod tests;
