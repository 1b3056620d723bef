//! The divider's steps: radix-2 SRT on a carry-save remainder, with no final correction.
//!
//! Nothing here branches, so `N` operations run side by side in vector registers.

use crate::word::{carry_save, sign_mask};

/// Partial remainders, the digits that they select as two masks, and the digits so far.
struct Recurrence<const N: usize> {
    sum: [u32; N],
    carry: [u32; N],
    plus: [u32; N],
    minus: [u32; N],
    result: [u32; N],
}

impl<const N: usize> Recurrence<N> {
    /// Takes 25 digits, the first of them 1 and worth 2^24. `operand` takes the lane, its result
    /// before a digit and its result after it, and gives what that digit subtracts.
    #[inline(always)]
    fn run(sum: [u32; N], operand: impl Fn(usize, u32, u32) -> u32) -> Self {
        let mut state =
            Self { sum, carry: [0; N], plus: [u32::MAX; N], minus: [0; N], result: [0; N] };
        for power in (1..25).rev() {
            for lane in 0..N {
                let before = state.result[lane];
                state.take_digit(lane, 1 << power);
                state.step(lane, operand(lane, before, state.result[lane]));
            }
        }
        for lane in 0..N {
            state.take_digit(lane, 1);
        }
        state
    }

    #[inline(always)]
    fn take_digit(&mut self, lane: usize, weight: u32) {
        let digit = (weight & self.plus[lane]).wrapping_sub(weight & self.minus[lane]);
        self.result[lane] = self.result[lane].wrapping_add(digit);
    }

    #[inline(always)]
    fn step(&mut self, lane: usize, operand: u32) {
        let (plus, minus) = (self.plus[lane], self.minus[lane]);
        let (old_sum, old_carry) = (self.sum[lane], self.carry[lane]);
        let addend = !operand & plus | operand & minus;
        let (sum, carry) = carry_save(old_sum, old_carry | plus & 1, addend);
        // After a zero digit the selection sees the remainder from before the adders.
        let active = plus | minus;
        let (s, c) = (sum & active | old_sum & !active, carry & active | old_carry & !active);
        self.plus[lane] = sign_mask(0x7f_ffff_u32.wrapping_sub(s & 0xff80_0000).wrapping_sub(c));
        self.minus[lane] = sign_mask((s & 0xff00_0000).wrapping_add(c).wrapping_add(1 << 24));
        (self.sum[lane], self.carry[lane]) = (sum << 1, carry << 1);
    }
}

/// The quotients of significands, scaled by 2^24.
#[inline(always)]
pub(super) fn quotients<const N: usize>(a: u32, b: [u32; N]) -> [u32; N] {
    Recurrence::run([a << 2; N], |lane, _, _| b[lane] << 2).result
}

/// In the lowest bit, that of [`quotients`]. It is set unless the last digit is 0.
#[inline(always)]
pub(super) fn quotient_parities<const N: usize>(a: u32, b: [u32; N]) -> [u32; N] {
    let last = Recurrence::run([a << 2; N], |lane, _, _| b[lane] << 2);
    std::array::from_fn(|lane| last.plus[lane] ^ last.minus[lane])
}

/// The significands of roots. A radicand is a significand doubled once or twice.
#[inline(always)]
pub(super) fn roots<const N: usize>(radicands: [u32; N]) -> [u32; N] {
    Recurrence::run(radicands, |_, before, after| before.wrapping_add(after))
        .result
        .map(|root| root >> 1)
}
