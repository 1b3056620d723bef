//! The console's arithmetic from the host's, on all four lanes. The FPU and VU0 both use it.
//!
//! The host runs rounding toward zero, with denormals as zero. Within its range that leaves three
//! differences: the adder drops the smaller operand's low bits, the multiplier is rarely one unit
//! short, and the divider is often one unit over.

use dynasmrt::DynamicLabel;
use twinstep_float::MAX;

use super::Translator;
use crate::recompiler::host::emit;
use crate::recompiler::runtime::Assist;

pub const EXPONENT: u32 = 0x7f80_0000;
/// A product is plainly truncated unless these bits of it are all zero.
pub const BORROW_BITS: u32 = 0x007f_8000;

impl Translator<'_> {
    /// It uses `xmm0` to `xmm2`, which cannot be operands.
    pub(super) fn exact_sum(&mut self, d: u8, a: u8, b: u8, subtract: bool) {
        let (exponent, guard) = (self.splat(EXPONENT), self.splat(0xffff_ff80));
        // Each mask clears one bit fewer than the exponent gap, and everything from a gap of 25.
        emit!(self
            ; vpand xmm0, Rx(a), [r14 + exponent]
            ; vpand xmm2, Rx(b), [r14 + exponent]
            ; vpsubusw xmm1, xmm0, xmm2
            ; vpsubusw xmm0, xmm2, xmm0
            ; vmovdqa xmm2, [r14 + guard]
        );
        for (mask, operand) in [(0_u8, a), (1, b)] {
            emit!(self
                ; vpsrld Rx(mask), Rx(mask), 23
                ; vpsllvd Rx(mask), xmm2, Rx(mask)
                ; vpsrad Rx(mask), Rx(mask), 8
                ; vpand Rx(mask), Rx(mask), Rx(operand)
            );
        }
        if subtract {
            emit!(self; vsubps Rx(d), xmm0, xmm1);
        } else {
            emit!(self; vaddps Rx(d), xmm0, xmm1);
        }
    }

    /// Has Rust work out `d`, and goes to `slow` if that raises a flag.
    pub(super) fn assist(&mut self, operation: Assist, [d, a, b]: [u8; 3], slow: DynamicLabel) {
        emit!(self; vmovdqa xmm0, Rx(a); vmovdqa xmm1, Rx(b); mov edx, operation as i32);
        let divides = operation != Assist::Multiply;
        self.asm.call(self.thunks.assist[usize::from(divides)]);
        emit!(self; jnz =>slow; vmovdqa Rx(d), xmm0);
    }

    /// Turns the host's products in `d`, which are in range, into the console's. It uses `xmm0` to
    /// `xmm2`, which cannot be operands.
    pub(super) fn correct_products(&mut self, [d, a, b]: [u8; 3]) {
        emit!(self; vmovdqa xmm0, Rx(a); vmovdqa xmm1, Rx(b); vmovdqa xmm2, Rx(d));
        self.asm.call(self.thunks.correct_products);
        emit!(self; vmovdqa Rx(d), xmm2);
    }

    /// Sign-magnitude order is the order of integers, reversed when both are negative.
    pub(super) fn extreme(&mut self, d: u8, a: u8, b: u8, greater: bool) {
        let (usual, reversed) = if greater { (0_u8, 1_u8) } else { (1, 0) };
        emit!(self
            ; vpmaxsd xmm0, Rx(a), Rx(b)
            ; vpminsd xmm1, Rx(a), Rx(b)
            ; vblendvps Rx(d), Rx(usual), Rx(reversed), xmm0
        );
    }

    /// Truncates and saturates. `a` may be `xmm0`.
    pub(super) fn truncate(&mut self, d: u8, a: u8) {
        let largest = self.splat(0x4eff_ffff);
        emit!(self; vpcmpgtd xmm1, Rx(a), [r14 + largest]; vcvttps2dq xmm0, Rx(a); vpxor Rx(d), xmm0, xmm1);
    }

    pub(super) fn magnitude(&mut self, d: u8, a: u8) {
        let mask = self.splat(MAX);
        emit!(self; vpand Rx(d), Rx(a), [r14 + mask]);
    }

    /// Turns words with exponent 0 into +0. It uses `xmm2`.
    pub(super) fn flush(&mut self, d: u8, a: u8) {
        let exponent = self.splat(EXPONENT);
        emit!(self; vpand xmm2, Rx(a), [r14 + exponent]; vpsignd Rx(d), Rx(a), xmm2);
    }
}
