//! Code for adds and multiplies, exact in every bit.
//!
//! The host truncates and treats exponent 0 as zero. That leaves three differences:
//!
//! - The adder's lost bits, which the inline code drops as the console does.
//! - The multiplier's shortfall. The inline code finds the lanes where it could show, and a shared
//!   routine corrects them.
//! - Both ends of the exponent range. A span's quick copy keeps away from them, and in its careful
//!   copy the whole instruction goes to the `float` crate. Only there can the U and O flags arise.

use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi};

use super::context::Constant;
use super::emitter::{Emitter, slot_at};
use super::encode::{blend, fit_jump, lane_signs};
use super::helpers;
use super::plan::Stream;
use super::ranges::{Role, Size};
use super::upper::second_fields;
use super::vectors::{ACC, Xmm, host_lanes};
use crate::decode::{Arithmetic, Lanes, Source, Upper};

const PRODUCT: Xmm = 2;
const SUM: Xmm = 3;

/// The lanes that count, and where to go when one of them is out of range.
#[derive(Clone, Copy)]
struct Guard {
    lanes: i8,
    exact: DynamicLabel,
}

/// What is known of the second operand in the lanes that count.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Known {
    Nothing,
    Zero,
    One,
}

fn known_second(upper: &Upper) -> Known {
    match upper.source {
        _ if upper.ft != 0 => Known::Nothing,
        Source::Broadcast(3) => Known::One,
        Source::Broadcast(_) => Known::Zero,
        Source::Vector if upper.dest == Lanes::only(3) => Known::One,
        Source::Vector if !upper.dest.has(3) => Known::Zero,
        _ => Known::Nothing,
    }
}

impl Emitter {
    pub fn arithmetic(&mut self, op: Arithmetic, upper: &Upper, mac: Option<usize>) -> (Xmm, Size) {
        let (a, b) = self.operands(upper);
        let accumulates = matches!(op, Arithmetic::Madd | Arithmetic::Msub);
        let acc = if accumulates { self.vf(ACC) } else { 0 };
        let result = if op == Arithmetic::Mul { PRODUCT } else { SUM };
        let (lanes, done) = (host_lanes(upper.dest), self.ops.new_dynamic_label());
        let mut size = Size::default();
        if self.quick {
            let careful = self.ops.new_dynamic_label();
            self.crossings.push_back(careful);
            size = self.quick_arithmetic(op, upper, [a, b, acc], Guard { lanes, exact: careful });
        } else {
            if let Some(crossing) = self.crossings.pop_front() {
                emit!(self.ops; =>crossing);
            }
            let exact = self.exact_arithmetic(op, upper, [a, b, result], mac, done);
            self.careful_arithmetic(op, upper, [a, b, acc], Guard { lanes, exact });
        }
        if !self.settled {
            self.gather_sticky(result, lanes);
            if accumulates {
                self.gather_sticky(PRODUCT, lanes);
            }
        }
        if let Some(slot) = mac {
            let mut flagged = result;
            if upper.dest != Lanes::ALL {
                flagged = 4;
                emit!(self.ops; vmovaps xmm4, [r13 + Constant::One.at()]);
                blend(&mut self.ops, 4, 4, result, lanes);
            }
            emit!(self.ops; vmovaps [r13 + slot_at(Stream::Mac, slot)], Rx(flagged));
        }
        emit!(self.ops; =>done);
        (result, size)
    }

    fn quick_arithmetic(
        &mut self,
        op: Arithmetic,
        upper: &Upper,
        [a, b, acc]: [Xmm; 3],
        guard: Guard,
    ) -> Size {
        let (known, second) = (known_second(upper), second_fields(upper));
        let adds = matches!(op, Arithmetic::Add | Arithmetic::Sub);
        let role = if adds || known != Known::Nothing { Role::Addend } else { Role::Factor };
        self.require(upper.fs, upper.dest, role, guard.exact);
        self.require(second.register, second.lanes, role, guard.exact);
        let mut size = self.ranges.of(upper.fs);
        if adds {
            self.add(upper, a, b, op == Arithmetic::Sub);
            return size.plus(self.second_size(upper));
        }
        if op != Arithmetic::Mul {
            self.require(ACC, upper.dest, Role::Addend, guard.exact);
        }
        emit!(self.ops; vmulps Rx(PRODUCT), Rx(a), Rx(b));
        if known == Known::Nothing {
            size = Size::PRODUCT;
            self.flag_shortfall(a, b);
            let (zero, corrected) = (context!(zero_in), self.ops.new_dynamic_label());
            let correct = self.correction(a, b, guard, corrected);
            emit!(self.ops
                ; vcmpneq_oqps xmm5, Rx(PRODUCT), [r13 + zero + 16 * i32::from(guard.lanes)]
                ; vtestps xmm4, xmm5
            );
            fit_jump(&mut self.ops, 0);
            emit!(self.ops
                ; jnz =>correct
                ; =>corrected
            );
        }
        if op == Arithmetic::Mul {
            return size;
        }
        self.sum(acc, PRODUCT, op == Arithmetic::Msub);
        size.plus(self.ranges.of(ACC))
    }

    fn careful_arithmetic(
        &mut self,
        op: Arithmetic,
        upper: &Upper,
        [a, b, acc]: [Xmm; 3],
        guard: Guard,
    ) {
        match op {
            Arithmetic::Add | Arithmetic::Sub => {
                self.check_addends(a, b, guard);
                self.add(upper, a, b, op == Arithmetic::Sub);
            }
            Arithmetic::Mul => self.product(a, b, known_second(upper), true, guard),
            Arithmetic::Madd | Arithmetic::Msub => {
                self.product(a, b, known_second(upper), false, guard);
                self.check_addends(acc, PRODUCT, guard);
                self.sum(acc, PRODUCT, op == Arithmetic::Msub);
            }
        }
    }

    /// The aside that gives the whole instruction to the `float` crate.
    fn exact_arithmetic(
        &mut self,
        op: Arithmetic,
        upper: &Upper,
        [a, b, result]: [Xmm; 3],
        mac: Option<usize>,
        done: DynamicLabel,
    ) -> DynamicLabel {
        let (dest, to_acc) = (upper.dest, upper.to_acc);
        self.aside(move |emitter| {
            emit!(emitter.ops
                ; vmovaps [r13 + context!(operands)], Rx(a)
                ; vmovaps [r13 + context!(operands) + 16], Rx(b)
                ; mov rdi, rbx
                ; lea rsi, [r13 + context!(operands)]
                ; mov edx, op as i32
                ; mov ecx, dest.0 as i32
                ; mov r8d, to_acc as i32
            );
            emitter.call(helpers::arithmetic as *const ());
            emit!(emitter.ops; or r15d, eax);
            if let Some(slot) = mac {
                emit!(emitter.ops
                    ; vmovaps xmm0, [r13 + context!(operands) + 16]
                    ; vmovaps [r13 + slot_at(Stream::Mac, slot)], xmm0
                );
            }
            emitter.restore_copies();
            emit!(emitter.ops
                ; vmovaps Rx(result), [r13 + context!(operands)]
                ; jmp =>done
            );
        })
    }

    /// Unless `alone`, a sum follows, whose own test catches a product that is too large.
    fn product(&mut self, a: Xmm, b: Xmm, known: Known, alone: bool, guard: Guard) {
        if known == Known::One && !alone {
            // The sum treats exponent 0 as zero by itself.
            return emit!(self.ops; vmovaps Rx(PRODUCT), Rx(a));
        }
        emit!(self.ops; vmulps Rx(PRODUCT), Rx(a), Rx(b));
        if known != Known::Nothing {
            if alone {
                self.flag_large(4, PRODUCT);
                self.leave_if_flagged(4, guard.lanes, guard.exact);
            }
            return;
        }
        self.flag_shortfall(a, b);
        emit!(self.ops
            // Where the product is zero, ask instead whether neither operand is: that is underflow.
            ; vpxor xmm7, xmm7, xmm7
            ; vpsignd xmm5, Rx(a), Rx(b)
            ; vcmpneqps xmm5, xmm5, xmm7
            ; vcmpeqps xmm6, Rx(PRODUCT), xmm7
            ; vblendvps xmm4, xmm4, xmm5, xmm6
        );
        if alone {
            self.flag_large(5, PRODUCT);
            emit!(self.ops; vpor xmm4, xmm4, xmm5);
        }
        let corrected = self.ops.new_dynamic_label();
        let correct = self.correction(a, b, guard, corrected);
        self.leave_if_flagged(4, guard.lanes, correct);
        emit!(self.ops; =>corrected);
    }

    /// Makes `xmm4` negative where the shortfall can show: bits 15-22 of the product are zero, and
    /// the low half of ft is not.
    fn flag_shortfall(&mut self, a: Xmm, b: Xmm) {
        emit!(self.ops
            ; vpmulld xmm4, Rx(a), Rx(b)
            ; vpminuw xmm5, Rx(b), [r13 + Constant::LowBit.at()]
            ; vpand xmm4, xmm4, [r13 + Constant::BorrowPath.at()]
            ; vpsubd xmm4, xmm4, xmm5
        );
    }

    /// The aside that corrects the lanes flagged in `xmm4`. The quick copy's zero products, which
    /// need nothing, are not set in `xmm5`.
    fn correction(&mut self, a: Xmm, b: Xmm, guard: Guard, done: DynamicLabel) -> DynamicLabel {
        let quick = self.quick;
        self.aside(move |emitter| {
            if quick {
                emit!(emitter.ops; vpand xmm4, xmm4, xmm5);
            }
            emit!(emitter.ops
                ; vmovaps xmm0, Rx(a)
                ; vmovaps xmm1, Rx(b)
                ; mov ecx, guard.lanes as i32
                ; call QWORD [r13 + context!(routines.correct_product)]
                ; jz =>done
                ; jmp =>guard.exact
            );
        })
    }

    /// Refuses a larger exponent of 1 to 24, or of 254 or 255.
    fn check_addends(&mut self, a: Xmm, b: Xmm, guard: Guard) {
        emit!(self.ops
            ; vpand xmm4, Rx(a), [r13 + Constant::Exponent.at()]
            ; vpand xmm5, Rx(b), [r13 + Constant::Exponent.at()]
            ; vpmaxud xmm4, xmm4, xmm5
            ; vpaddd xmm5, xmm4, [r13 + Constant::Exponent2.at()]
            ; vpsubsw xmm5, xmm5, [r13 + Constant::Exponent27.at()]
            ; vpsignd xmm5, xmm5, xmm4
        );
        self.leave_if_flagged(5, guard.lanes, guard.exact);
    }

    /// Adding a zero of VF00's loses no bits.
    fn add(&mut self, upper: &Upper, a: Xmm, b: Xmm, subtract: bool) {
        if known_second(upper) == Known::Zero || (upper.fs == 0 && !upper.dest.has(3)) {
            self.host_sum(a, b, subtract);
        } else {
            self.sum(a, b, subtract);
        }
    }

    /// Clears the bits of the smaller operand that lie below the larger one's guard bit, and adds.
    fn sum(&mut self, a: Xmm, b: Xmm, subtract: bool) {
        // Each mask clears one bit fewer than the exponent gap, and everything from a gap of 25.
        emit!(self.ops
            ; vpand xmm4, Rx(a), [r13 + Constant::Exponent.at()]
            ; vpand xmm6, Rx(b), [r13 + Constant::Exponent.at()]
            ; vpsubusw xmm5, xmm4, xmm6
            ; vpsubusw xmm4, xmm6, xmm4
            ; vmovaps xmm6, [r13 + Constant::Kept.at()]
        );
        for (mask, operand) in [(4_u8, a), (5, b)] {
            emit!(self.ops
                ; vpsrld Rx(mask), Rx(mask), 23
                ; vpsllvd Rx(mask), xmm6, Rx(mask)
                ; vpsrad Rx(mask), Rx(mask), 8
                ; vpand Rx(mask), Rx(mask), Rx(operand)
            );
        }
        self.host_sum(4, 5, subtract);
    }

    fn host_sum(&mut self, a: Xmm, b: Xmm, subtract: bool) {
        if subtract {
            emit!(self.ops; vsubps Rx(SUM), Rx(a), Rx(b));
        } else {
            emit!(self.ops; vaddps Rx(SUM), Rx(a), Rx(b));
        }
    }

    /// Makes `flags` negative where `value` has exponent 254 or 255, as after any host overflow.
    fn flag_large(&mut self, flags: Xmm, value: Xmm) {
        emit!(self.ops
            ; vpand Rx(flags), Rx(value), [r13 + Constant::Exponent.at()]
            ; vpaddd Rx(flags), Rx(flags), [r13 + Constant::Exponent2.at()]
        );
    }

    fn leave_if_flagged(&mut self, flags: Xmm, lanes: i8, to: DynamicLabel) {
        lane_signs(&mut self.ops, flags);
        fit_jump(&mut self.ops, 2);
        emit!(self.ops
            ; test al, lanes
            ; jnz =>to
        );
    }

    /// Sets the sticky Z and S flags from an ordinary result.
    fn gather_sticky(&mut self, value: Xmm, lanes: i8) {
        emit!(self.ops; vcmpeqps xmm4, Rx(value), [r13 + Constant::Zero.at()]);
        for (signs, sticky) in [(4, 0x40), (value, 0x80)] {
            lane_signs(&mut self.ops, signs);
            emit!(self.ops
                ; and eax, lanes as i32
                ; neg eax
                ; and eax, sticky
                ; or r15d, eax
            );
        }
    }
}
