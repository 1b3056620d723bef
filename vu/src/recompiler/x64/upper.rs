//! Code for the upper instructions.

use dynasmrt::DynasmApi;

use super::context::Constant;
use super::emitter::Emitter;
use super::encode::{blend_halves, byte_signs};
use super::ranges::{I, Q, Size};
use super::vectors::{ACC, Xmm};
use crate::decode::{Fields, Lanes, Source, Upper, UpperOp};

impl Emitter {
    /// Gives the host register with the value for `upper.writes`, and its size. `mac` is the slot
    /// for the MAC flag, if anything reads it.
    pub fn upper(&mut self, upper: &Upper, mac: Option<usize>) -> (Xmm, Size) {
        match upper.op {
            UpperOp::Arithmetic(op) => {
                let (result, size) = self.arithmetic(op, upper, mac);
                if upper.to_acc {
                    self.set_vf(Fields::new(ACC, upper.dest), result, size);
                }
                return (result, size);
            }
            UpperOp::Clip => self.clip(upper),
            UpperOp::Nop | UpperOp::Unknown => {}
            _ if upper.writes.is_none() => {}
            UpperOp::Max | UpperOp::Mini => self.extreme(upper),
            UpperOp::Abs => {
                let a = self.vf(upper.fs);
                emit!(self.ops; vpand xmm2, Rx(a), [r13 + Constant::Magnitude.at()]);
            }
            UpperOp::Itof(bits) => {
                let a = self.vf(upper.fs);
                emit!(self.ops; vcvtdq2ps xmm2, Rx(a));
                if let (Some([_, down]), _) = fixed_point(bits) {
                    emit!(self.ops; vmulps xmm2, xmm2, [r13 + down.at()]);
                }
            }
            UpperOp::Ftoi(bits) => {
                let a = self.vf(upper.fs);
                let (scales, limit) = fixed_point(bits);
                if let Some([up, _]) = scales {
                    emit!(self.ops
                        ; vmulps xmm2, Rx(a), [r13 + up.at()]
                        ; vcvttps2dq xmm2, xmm2
                    );
                } else {
                    emit!(self.ops; vcvttps2dq xmm2, Rx(a));
                }
                // The host gives the least integer for whatever is out of range.
                emit!(self.ops
                    ; vpcmpgtd xmm3, Rx(a), [r13 + limit.at()]
                    ; vpxor xmm2, xmm2, xmm3
                );
            }
        }
        let size = match upper.op {
            UpperOp::Max | UpperOp::Mini => {
                self.ranges.of(upper.fs).either(self.second_size(upper))
            }
            UpperOp::Abs => self.ranges.of(upper.fs),
            UpperOp::Itof(_) => Size::FACTOR,
            _ => Size::default(),
        };
        (2, size)
    }

    pub fn second_size(&self, upper: &Upper) -> Size {
        let size = self.ranges.of(second_fields(upper).register);
        if let Source::Broadcast(lane) = upper.source { size.broadcast(lane) } else { size }
    }

    /// The two operands. The first is a copy or in `xmm0`, the second a copy or in `xmm1`.
    pub fn operands(&mut self, upper: &Upper) -> (Xmm, Xmm) {
        let a = self.vf(upper.fs);
        match upper.source {
            Source::None | Source::Vector => return (a, self.vf(upper.ft)),
            Source::Broadcast(lane) => self.broadcast(1, upper.ft, lane),
            Source::I => emit!(self.ops; vbroadcastss xmm1, DWORD [rbx + vu!(regs.i)]),
            Source::Q => {
                self.finish_q();
                emit!(self.ops; vbroadcastss xmm1, DWORD [rbx + vu!(regs.q)]);
            }
            Source::Outer => {
                let b = self.vf(upper.ft);
                emit!(self.ops
                    ; vpshufd xmm0, Rx(a), 0b11_00_10_01_u8 as i8
                    ; vpshufd xmm1, Rx(b), 0b11_01_00_10_u8 as i8
                );
                return (0, 1);
            }
        }
        (a, 1)
    }

    /// Words order as integers do, except that two negative ones change places.
    fn extreme(&mut self, upper: &Upper) {
        let (a, b) = self.operands(upper);
        let positive = upper.fs == 0 || (upper.ft == 0 && !matches!(upper.source, Source::I));
        if upper.op == UpperOp::Max {
            emit!(self.ops; vpmaxsd xmm2, Rx(a), Rx(b));
        } else {
            emit!(self.ops; vpminsd xmm2, Rx(a), Rx(b));
        }
        if positive {
            return;
        }
        if upper.op == UpperOp::Max {
            emit!(self.ops; vpminsd xmm3, Rx(a), Rx(b));
        } else {
            emit!(self.ops; vpmaxsd xmm3, Rx(a), Rx(b));
        }
        emit!(self.ops
            ; vpand xmm4, Rx(a), Rx(b)
            ; vblendvps xmm2, xmm2, xmm3, xmm4
        );
    }

    fn clip(&mut self, upper: &Upper) {
        let (a, w) = self.operands(upper);
        emit!(self.ops
            ; vpand xmm1, Rx(w), [r13 + Constant::Magnitude.at()]
            // No word with exponent 0 exceeds this.
            ; vpmaxsd xmm1, xmm1, [r13 + Constant::Fraction.at()]
            ; vpxor xmm3, Rx(a), [r13 + Constant::Sign.at()]
            ; vpcmpgtd xmm2, Rx(a), xmm1
            ; vpcmpgtd xmm3, xmm3, xmm1
        );
        blend_halves(&mut self.ops, 2, 2, 3);
        emit!(self.ops; vpacksswb xmm2, xmm2, xmm2);
        byte_signs(&mut self.ops, 2);
        emit!(self.ops
            ; and eax, 0x3f
            ; shl r14d, 6
            ; and r14d, 0xff_ffff
            ; or r14d, eax
        );
    }
}

/// Where the second operand's lanes that count come from.
pub(super) fn second_fields(upper: &Upper) -> Fields {
    let (register, lanes) = match upper.source {
        Source::I => (I, upper.dest),
        Source::Q => (Q, upper.dest),
        Source::Broadcast(lane) => (upper.ft, Lanes::only(lane.into())),
        Source::None | Source::Vector | Source::Outer => (upper.ft, upper.dest),
    };
    Fields { register, lanes }
}

/// The factors to and from a number with `bits` below the point, and FTOI's limit.
fn fixed_point(bits: u8) -> (Option<[Constant; 2]>, Constant) {
    match bits {
        0 => (None, Constant::Limit0),
        4 => (Some([Constant::Times16, Constant::Over16]), Constant::Limit4),
        12 => (Some([Constant::Times4096, Constant::Over4096]), Constant::Limit12),
        _ => (Some([Constant::Times32768, Constant::Over32768]), Constant::Limit15),
    }
}
