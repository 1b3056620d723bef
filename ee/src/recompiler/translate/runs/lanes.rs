//! A pack's arithmetic. It goes to the slow label for any result that raises a flag or reaches
//! 2^65. So a run is too short for sums of its own results to overflow.

use dynasmrt::DynamicLabel;
use twinstep_float::SIGN;

use crate::recompiler::host::{Flag, emit};
use crate::recompiler::translate::Translator;
use crate::recompiler::translate::floats::{BORROW_BITS, EXPONENT};

/// Added to a word, this sets `ORDINARY` if the exponent is 64 to 191, and flips the sign above that.
const BIAS: u32 = 64 << 23;
const ORDINARY: u32 = 128 << 23;

/// The host registers of the result and the operands, and the lanes that count.
#[derive(Clone, Copy)]
pub struct Lanes {
    pub d: u8,
    pub a: u8,
    pub b: u8,
    pub used: [bool; 4],
}

impl Translator<'_> {
    fn in_lanes(&mut self, lanes: Lanes, word: u32) -> i32 {
        self.lanes(lanes.used.map(|used| if used { word } else { 0 }))
    }

    pub(super) fn packed_product(&mut self, lanes: Lanes, slow: DynamicLabel) {
        let Lanes { d, a, b, .. } = lanes;
        let (borrow, bias) = (self.splat(BORROW_BITS), self.splat(BIAS));
        let (unusual, ordinary) = (self.label(), self.in_lanes(lanes, ORDINARY));
        emit!(self
            ; vmulps Rx(d), Rx(a), Rx(b)
            ; vpmulld xmm4, Rx(a), Rx(b)
            ; vpand xmm4, xmm4, [r14 + borrow]
            ; vpaddd xmm0, Rx(d), [r14 + bias]
            ; vpsignd xmm0, xmm0, xmm4
            ; vptest xmm0, [r14 + ordinary]
        );
        self.jump_if(!Flag::BELOW, unusual);
        let done = self.label_here();
        self.rarely(unusual, move |this| {
            let (exponent, zero) = (this.splat(EXPONENT), this.splat(0));
            let (low, signs) = (this.splat(0xffff), this.in_lanes(lanes, SIGN));
            emit!(this
                ; vpand xmm2, Rx(a), [r14 + exponent]
                ; vpand xmm3, Rx(b), [r14 + exponent]
                ; vpminud xmm3, xmm3, xmm2
            );
            this.check_lanes(lanes, slow);
            emit!(this
                ; vpcmpeqd xmm4, xmm4, [r14 + zero]
                ; vpand xmm0, Rx(b), [r14 + low]
                ; vpsignd xmm4, xmm4, xmm0
                ; vpsignd xmm4, xmm4, xmm3
                ; vtestps xmm4, [r14 + signs]
                ; jz =>done
            );
            this.correct_products([d, a, b]);
            emit!(this; jmp =>done);
        });
    }

    /// `bounded` says that both operands have been through these checks.
    pub(super) fn packed_sum(&mut self, lanes: Lanes, bounded: bool, slow: DynamicLabel) {
        let Lanes { d, a, b, .. } = lanes;
        let (unlike, signs) = (self.label(), self.in_lanes(lanes, SIGN));
        emit!(self; vaddps Rx(d), Rx(a), Rx(b); vpxor xmm0, Rx(a), Rx(b));
        if !bounded {
            let bias = self.splat(BIAS);
            emit!(self
                ; vpaddd xmm1, Rx(d), [r14 + bias]
                ; vpxor xmm1, xmm1, Rx(a)
                ; vpor xmm0, xmm0, xmm1
            );
        }
        emit!(self; vtestps xmm0, [r14 + signs]);
        self.jump_if(!Flag::EQUAL, unlike);
        let done = self.label_here();
        self.rarely(unlike, move |this| {
            this.packed_exact_sum(lanes, false, slow);
            emit!(this; jmp =>done);
        });
    }

    pub(super) fn packed_exact_sum(&mut self, lanes: Lanes, subtract: bool, slow: DynamicLabel) {
        let Lanes { d, a, b, .. } = lanes;
        let (unusual, ordinary, bias) =
            (self.label(), self.in_lanes(lanes, ORDINARY), self.splat(BIAS));
        self.exact_sum(d, a, b, subtract);
        emit!(self; vpaddd xmm0, Rx(d), [r14 + bias]; vptest xmm0, [r14 + ordinary]);
        self.jump_if(!Flag::BELOW, unusual);
        let done = self.label_here();
        self.rarely(unusual, move |this| {
            // A sum underflows only if both operands are tiny and neither is zero.
            let (exponent, tiny) = (this.splat(EXPONENT), this.splat(31 << 23));
            emit!(this
                ; vpand xmm3, Rx(a), [r14 + exponent]
                ; vpcmpgtd xmm0, xmm3, [r14 + tiny]
                ; vpandn xmm3, xmm0, xmm3
            );
            this.check_lanes(lanes, slow);
            emit!(this; jmp =>done);
        });
    }

    /// Refuses a large result, and a tiny one in the lanes where `xmm3` is positive.
    fn check_lanes(&mut self, lanes: Lanes, slow: DynamicLabel) {
        let (exponent, signs) = (self.splat(EXPONENT), self.in_lanes(lanes, SIGN));
        let (least, most) = (self.splat(2 << 23), self.splat(191 << 23));
        emit!(self
            ; vpand xmm0, Rx(lanes.d), [r14 + exponent]
            ; vpsubd xmm1, xmm0, [r14 + least]
            ; vpsignd xmm1, xmm1, xmm3
            ; vpcmpgtd xmm0, xmm0, [r14 + most]
            ; vpor xmm0, xmm0, xmm1
            ; vtestps xmm0, [r14 + signs]
            ; jnz =>slow
        );
    }
}
