//! The last bit of every reciprocal and every root, remembered.
//!
//! A perspective divide has 1.0 above the line, so its significand depends on 23 bits alone, and a
//! root's on 24. The host gives the truncated result, and one bit from a table says whether the
//! console's is a unit more. The tables fill as they are used, 64 entries at a time. They only
//! remember pure functions, so every machine and thread can share them.

use std::array::from_fn;
use std::sync::atomic::{AtomicU64, Ordering};

use super::recurrence;
use crate::word::{FRACTION, HIDDEN_BIT, significand};

/// Words are stored XORed with this, which leaves zero in either half to mean "not worked out yet".
pub const SCRAMBLE: u64 = 0x9e37_79b9_9e37_79b9;

/// So many entries are worked out side by side. More would not fit the host's registers.
const LANES: usize = 16;
type Lanes = [u32; LANES];

/// A bit is set where the console's result is a unit more than the truncated one.
struct Table<const WORDS: usize>([AtomicU64; WORDS]);

static RECIPROCALS: Table<{ 1 << 17 }> = Table([const { AtomicU64::new(0) }; _]);
static ROOTS: Table<{ 1 << 18 }> = Table([const { AtomicU64::new(0) }; _]);

impl<const WORDS: usize> Table<WORDS> {
    /// The stored word that holds the entry for `index`. In its lowest bit, `excesses` gives the
    /// console's results less the truncated ones.
    #[inline(always)]
    fn word(&self, index: u32, excesses: impl Fn(Lanes) -> Lanes) -> u64 {
        let word = &self.0[index as usize / 64];
        let mut bits = word.load(Ordering::Relaxed);
        if bits == 0 {
            bits = last_bits(index & !63, excesses) ^ SCRAMBLE;
            word.store(bits, Ordering::Relaxed);
        }
        bits
    }
}

/// `truncated` or one more, by the entry for `index`.
#[inline(always)]
pub const fn correct(truncated: u32, word: u64, index: u32) -> u32 {
    truncated + ((word ^ SCRAMBLE) >> (index % 64) & 1) as u32
}

/// For generated code: the entry for a divisor is bit `fraction % 64` of word `fraction / 64`. Where
/// that word is zero, [`reciprocal_word`] gives it.
pub fn reciprocal_table() -> &'static [AtomicU64] {
    &RECIPROCALS.0
}

/// The same for roots, by the low 24 bits of the operand. [`root_word`] fills it.
pub fn root_table() -> &'static [AtomicU64] {
    &ROOTS.0
}

#[inline]
pub fn reciprocal_word(divisor: u32) -> u64 {
    RECIPROCALS.word(
        divisor & FRACTION,
        #[inline(always)]
        |fractions| {
            let divisors = fractions.map(significand);
            let parities = recurrence::quotient_parities(HIDDEN_BIT, divisors);
            from_fn(|lane| parities[lane] ^ truncated_reciprocal(divisors[lane]))
        },
    )
}

#[inline]
pub fn root_word(word: u32) -> u64 {
    ROOTS.word(
        word & 0xff_ffff,
        #[inline(always)]
        |words| {
            let results = recurrence::roots(words.map(radicand));
            from_fn(|lane| results[lane] - (guarded_root(words[lane]) >> 1))
        },
    )
}

#[cold]
#[inline(never)]
fn last_bits(first: u32, excesses: impl Fn(Lanes) -> Lanes) -> u64 {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn wide(first: u32, excesses: impl Fn(Lanes) -> Lanes) -> u64 {
            gather(first, excesses)
        }
        // SAFETY: the host has AVX2.
        return unsafe { wide(first, excesses) };
    }
    gather(first, excesses)
}

#[inline(always)]
fn gather(first: u32, excesses: impl Fn(Lanes) -> Lanes) -> u64 {
    let mut bits = 0;
    for start in (0..64).step_by(LANES) {
        let excesses = excesses(from_fn(|lane| first + start + lane as u32));
        let part = (0..).zip(excesses).fold(0, |part, (lane, excess)| part | (excess & 1) << lane);
        bits |= u64::from(part) << start;
    }
    bits
}

/// As `value as u32`, for a quotient or root of significands. Unlike that, it can be vectorised.
#[inline(always)]
fn low_word(value: f64) -> u32 {
    // SAFETY: such a value is finite and lies between 2^22 and 2^25.
    unsafe { value.to_int_unchecked::<i32>() as u32 }
}

#[inline(always)]
fn truncated_reciprocal(b: u32) -> u32 {
    low_word((1_u64 << 47) as f64 / f64::from(b as i32))
}

/// The significand of 1 over the significand `b`, which is not a power of two.
#[inline]
pub(super) fn reciprocal(b: u32) -> u32 {
    correct(truncated_reciprocal(b), reciprocal_word(b), b)
}

/// An even exponent doubles the significand once more.
#[inline]
pub(super) const fn radicand(word: u32) -> u32 {
    significand(word) << 1 << (!word >> 23 & 1)
}

/// The truncated root, with one more bit below it.
#[inline(always)]
fn guarded_root(word: u32) -> u32 {
    low_word((f64::from(radicand(word) as i32) * (1 << 24) as f64).sqrt())
}

/// The significand of the root of a word that is not zero.
///
/// The divider works out one more digit than it keeps, so its excess shows only where that bit is
/// set. The other half of the roots need not wait for the table, which is seldom in the host's cache.
#[inline]
pub(super) fn root(word: u32) -> u32 {
    match guarded_root(word) {
        guarded if guarded & 1 == 0 => guarded >> 1,
        guarded => correct(guarded >> 1, root_word(word), word),
    }
}
