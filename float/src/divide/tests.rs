//! The quick ways against the divider's steps, written out plainly.

use proptest::prelude::*;

use super::*;
use crate::word::carry_save;

/// The sum, the carries and the digit after one step.
fn step((sum, carry, digit): (u32, u32, i32), operand: u32) -> (u32, u32, i32) {
    let (new_sum, new_carry) = match digit {
        1 => carry_save(sum, carry + 1, !operand),
        -1 => carry_save(sum, carry, operand),
        _ => carry_save(sum, carry, 0),
    };
    let (s, c) = if digit == 0 { (sum, carry) } else { (new_sum, new_carry) };
    let estimate = ((s & 0xff00_0000).wrapping_add(c) | s & 0xff_ffff) as i32;
    (new_sum << 1, new_carry << 1, (estimate >= 1 << 23) as i32 - (estimate < -(1 << 24)) as i32)
}

fn plain_quotient(a: u32, b: u32) -> u32 {
    let (mut state, mut quotient) = ((4 * a, 0, 1), 1);
    for _ in 0..24 {
        state = step(state, 4 * b);
        quotient = 2 * quotient + state.2;
    }
    quotient as u32 >> (quotient >> 24)
}

fn plain_root(word: u32) -> u32 {
    let (mut state, mut root) = ((significand(word) << (2 - exponent(word) % 2), 0, 1), 0);
    for power in (1..25).rev() {
        let term = state.2 << power;
        state = step(state, (root + term) as u32);
        root += 2 * term;
    }
    (root + 2 * state.2) as u32 >> 2
}

fn cases() -> u32 {
    std::env::var("TWINSTEP_CASES").ok().and_then(|count| count.parse().ok()).unwrap_or(100_000)
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(cases()))]

    #[test]
    fn quotients_equal_the_steps(a: u32, b: u32, a_zeros in 0..24, b_zeros in 0..24, ones: bool) {
        let flip = if ones { u32::MAX } else { 0 };
        let (a, b) = (significand(a << a_zeros), significand(b << b_zeros ^ flip));
        prop_assert_eq!(quotient(a, b), plain_quotient(a, b));
        prop_assert_eq!(quotient(b, a), plain_quotient(b, a));
    }
}

/// Every entry of both tables, when there are 2^24 cases or more.
#[test]
fn remembered_results_equal_the_steps() {
    for word in (0..1 << 24).step_by(((1 << 24) / cases().max(1)) as usize | 1) {
        assert_eq!(last_bits::root(word), plain_root(word), "{word:#x}");
        let b = significand(word);
        assert_eq!(quotient(HIDDEN_BIT, b), plain_quotient(HIDDEN_BIT, b), "{b:#x}");
    }
}

/// Such a word would be worked out again at every use.
#[test]
fn no_word_of_the_tables_looks_missing() {
    for index in (0..1 << 24).step_by(64) {
        let words = [last_bits::root_word(index), last_bits::reciprocal_word(index)];
        assert!(!bytemuck::cast::<_, [u32; 4]>(words).contains(&0), "{index:#x}");
    }
}
