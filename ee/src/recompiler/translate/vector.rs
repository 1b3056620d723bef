//! VU0's macro instructions and transfers.
//!
//! Arithmetic is native when every operand lane is zero or between 2^-63 and 2^62, as then no step
//! can leave the range. Zeros are too common in vectors to be a special case.

use twinstep_float::{MAX, ONE};
use twinstep_vu::decode::{Arithmetic, Lanes, Source, Upper, UpperOp};

use super::Translator;
use super::floats::BORROW_BITS;
use super::mmi::order;
use super::registers::Width;
use crate::decode::{Instruction, Op};
use crate::recompiler::blocks::Vector;
use crate::recompiler::host::{Flag, RAX, emit, in_core, in_workspace};
use crate::recompiler::runtime::Assist;

const EXPONENTS: std::ops::RangeInclusive<u32> = 64..=188;

/// The MAC flag, with the status flag above it.
const FLAGS: i32 = in_core!(vu0.regs.flags.mac);
const STATUS: i32 = in_core!(vu0.regs.flags.status);
const CLIP: i32 = in_core!(vu0.regs.flags.clip);
const I: i32 = in_core!(vu0.regs.i);
const Q: i32 = in_core!(vu0.regs.q);

/// A set of lanes in the host's order, x lowest.
const fn host_lanes(lanes: Lanes) -> i32 {
    (lanes.0.reverse_bits() >> 4) as i32
}

const fn vi(register: usize) -> i32 {
    in_core!(vu0.regs.vi) + 2 * (register as i32 & 15)
}

fn field(register: usize, lane: u32) -> i32 {
    Vector::Vf(register as u8).offset() + 4 * (lane as i32 & 3)
}

impl Translator<'_> {
    /// The interlocks, and the results that are read too early, are the interpreter's.
    pub(super) fn require_vu0_idle(&mut self) {
        emit!(self; cmp DWORD [r14 + in_workspace!(vu0_busy)], BYTE 0);
        self.slow_if(!Flag::EQUAL);
    }

    pub(super) fn vector(&mut self, i: Instruction) -> bool {
        self.require_vu0_idle();
        let (fs, ft) = (Vector::Vf(i.fs() as u8), Vector::Vf(i.ft() as u8));
        let (s, t) = (field(i.fs(), i.word >> 21), field(i.ft(), i.word >> 23));
        let (rt, lanes) = (Vector::Gpr(i.rt() as u8), Lanes(i.fields()));
        match i.op {
            Op::Vnop | Op::Vwaitq => {}
            Op::Qmfc2 => self.move_lanes(rt, Lanes::ALL, fs, [0, 1, 2, 3]),
            Op::Qmtc2 => self.move_lanes(fs, Lanes::ALL, rt, [0, 1, 2, 3]),
            Op::Vmove => self.move_lanes(ft, lanes, fs, [0, 1, 2, 3]),
            Op::Vmr32 => self.move_lanes(ft, lanes, fs, [1, 2, 3, 0]),
            Op::Cfc2 => return self.read_control(i),
            Op::Ctc2 => return self.write_control(i),
            Op::Vdiv => self.divide_to_q(Assist::Divide, s, t),
            Op::Vsqrt => self.divide_to_q(Assist::Root, t, t),
            Op::Vrsqrt => self.divide_to_q(Assist::DivideByRoot, s, t),
            Op::Viadd | Op::Visub | Op::Viand | Op::Vior => {
                emit!(self; movzx eax, WORD [rbp + vi(i.fs())]);
                match i.op {
                    Op::Viadd => emit!(self; add ax, [rbp + vi(i.ft())]),
                    Op::Visub => emit!(self; sub ax, [rbp + vi(i.ft())]),
                    Op::Viand => emit!(self; and ax, [rbp + vi(i.ft())]),
                    _ => emit!(self; or ax, [rbp + vi(i.ft())]),
                }
                self.set_vi(i.fd());
            }
            Op::Viaddi => {
                emit!(self; movzx eax, WORD [rbp + vi(i.fs())]; add eax, (i.sa() as i32) << 27 >> 27);
                self.set_vi(i.ft());
            }
            Op::Vmtir => {
                emit!(self; mov eax, [rbp + s]);
                self.set_vi(i.ft());
            }
            Op::Vmfir => {
                let d = self.fresh();
                emit!(self; movsx eax, WORD [rbp + vi(i.fs())]; vmovd Rx(d), eax; vpbroadcastd Rx(d), Rx(d));
                self.set_lanes(ft, lanes, d);
            }
            Op::Vcallms | Op::Vcallmsr | Op::Vlqi | Op::Vlqd | Op::Vsqi | Op::Vsqd => return false,
            Op::Vilwr | Op::Viswr | Op::Vrnext | Op::Vrget | Op::Vrinit | Op::Vrxor => {
                return false;
            }
            _ => self.upper(&Upper::decode(i.word)),
        }
        true
    }

    fn set_vi(&mut self, register: usize) {
        if register & 15 != 0 {
            emit!(self; mov [rbp + vi(register)], ax);
        }
    }

    fn read_control(&mut self, i: Instruction) -> bool {
        let halfword = match i.fs() {
            n @ 0..16 => vi(n),
            16 => STATUS,
            17 => FLAGS,
            n @ (18 | 21 | 22) => {
                self.set_from_field(
                    i.rt(),
                    if n == 18 {
                        CLIP
                    } else if n == 21 {
                        I
                    } else {
                        Q
                    },
                );
                return true;
            }
            _ => return false,
        };
        emit!(self; movzx eax, WORD [rbp + halfword]);
        self.set(i.rt(), RAX, Width::Word);
        true
    }

    fn write_control(&mut self, i: Instruction) -> bool {
        self.load(false, RAX, self.low(i.rt()));
        match i.fs() {
            n @ 0..16 => self.set_vi(n),
            16 => {
                emit!(self; shl eax, 16; xor eax, [rbp + FLAGS]; and eax, 0x0fc0_0000; xor [rbp + FLAGS], eax);
            }
            18 => emit!(self; and eax, 0xff_ffff; mov [rbp + CLIP], eax),
            21 => emit!(self; mov [rbp + I], eax),
            22 => emit!(self; mov [rbp + Q], eax),
            _ => return false,
        }
        true
    }

    fn divide_to_q(&mut self, operation: Assist, a: i32, b: i32) {
        emit!(self; vmovd xmm5, [rbp + a]; vmovd xmm6, [rbp + b]);
        self.quotient(operation, 4, 5, 6);
        emit!(self; vmovd [rbp + Q], xmm4; and DWORD [rbp + FLAGS], !0x30_0000);
    }

    fn move_lanes(&mut self, to: Vector, lanes: Lanes, from: Vector, from_lanes: [u8; 4]) {
        let (s, d) = (self.copy_of(from), self.fresh());
        emit!(self; vpshufd Rx(d), Rx(s), order(from_lanes));
        self.set_lanes(to, lanes, d);
    }

    fn set_lanes(&mut self, register: Vector, lanes: Lanes, d: u8) {
        if lanes != Lanes::ALL {
            let old = self.copy_of(register);
            self.asm.blend(d, old, d, host_lanes(lanes) as u8);
        }
        self.set_vector(register, d);
    }

    /// The operands, which may be in `xmm5` and `xmm6`.
    fn operands(&mut self, upper: &Upper) -> (u8, u8) {
        let s = self.copy_of(Vector::Vf(upper.fs));
        match upper.source {
            Source::None => return (s, s),
            Source::Vector => return (s, self.copy_of(Vector::Vf(upper.ft))),
            Source::I => emit!(self; vbroadcastss xmm6, DWORD [rbp + I]),
            Source::Q => emit!(self; vbroadcastss xmm6, DWORD [rbp + Q]),
            Source::Broadcast(lane) => {
                let t = self.copy_of(Vector::Vf(upper.ft));
                emit!(self; vpshufd xmm6, Rx(t), order([lane; 4]));
            }
            Source::Outer => {
                let t = self.copy_of(Vector::Vf(upper.ft));
                emit!(self; vpshufd xmm5, Rx(s), order([1, 2, 0, 3]); vpshufd xmm6, Rx(t), order([2, 0, 1, 3]));
                return (5, 6);
            }
        }
        (s, 6)
    }

    fn upper(&mut self, upper: &Upper) {
        if upper.op == UpperOp::Clip {
            return self.clip(upper);
        }
        let (a, b) = self.operands(upper);
        let accumulates =
            matches!(upper.op, UpperOp::Arithmetic(Arithmetic::Madd | Arithmetic::Msub));
        let acc = accumulates.then(|| self.copy_of(Vector::VuAcc));
        let d = self.fresh();
        match upper.op {
            UpperOp::Arithmetic(op) => {
                self.lane_arithmetic(op, host_lanes(upper.dest), [d, a, b], acc);
            }
            UpperOp::Max => self.extreme(d, a, b, true),
            UpperOp::Mini => self.extreme(d, a, b, false),
            UpperOp::Abs => self.magnitude(d, a),
            UpperOp::Itof(bits) => {
                let scale = self.splat(ONE - (u32::from(bits) << 23));
                emit!(self; vcvtdq2ps Rx(d), Rx(a); vmulps Rx(d), Rx(d), [r14 + scale]);
            }
            UpperOp::Ftoi(bits) => {
                // What is not a number to the host keeps its sign through the multiplication.
                let scale = self.splat(ONE + (u32::from(bits) << 23));
                emit!(self; vmulps xmm0, Rx(a), [r14 + scale]);
                self.truncate(d, 0);
            }
            UpperOp::Clip | UpperOp::Nop | UpperOp::Unknown => return,
        }
        self.set_lanes(
            if upper.to_acc { Vector::VuAcc } else { Vector::Vf(upper.fd) },
            upper.dest,
            d,
        );
    }

    /// Clears the lanes of `xmm4` in which `operand` is out of bounds, and marks its zeros.
    fn check_bounds(&mut self, operand: u8, zeros: u8, first: bool) {
        // With the sign shifted out, the bias moves the highest exponent to the top of the signed range.
        let bias = 127_u32.wrapping_sub(*EXPONENTS.end()) << 24;
        let below = (EXPONENTS.start() << 24).wrapping_add(bias) - 1;
        let (bias, span, zero) = (self.splat(bias), self.splat(below), self.splat(0));
        let fine = if first { 4 } else { 0 };
        emit!(self
            ; vpaddd xmm0, Rx(operand), Rx(operand)
            ; vpcmpeqd Rx(zeros), xmm0, [r14 + zero]
            ; vpaddd xmm0, xmm0, [r14 + bias]
            ; vpcmpgtd xmm0, xmm0, [r14 + span]
            ; vpor Rx(fine), xmm0, Rx(zeros)
        );
        if !first {
            emit!(self; vpand xmm4, xmm4, xmm0);
        }
    }

    fn lane_arithmetic(&mut self, op: Arithmetic, lanes: i32, [d, a, b]: [u8; 3], acc: Option<u8>) {
        self.check_bounds(a, 1, true);
        self.check_bounds(b, 2, false);
        if let Some(acc) = acc {
            self.check_bounds(acc, 3, false);
        }
        emit!(self; movmskps eax, xmm4; not eax; test eax, lanes);
        self.slow_if(!Flag::EQUAL);
        match (op, acc) {
            (Arithmetic::Add | Arithmetic::Sub, _) => {
                self.exact_sum(d, a, b, op == Arithmetic::Sub);
            }
            (_, None) => self.lane_products(lanes, [d, a, b]),
            (_, Some(acc)) => {
                self.lane_products(lanes, [3, a, b]);
                self.flags_of(3, lanes);
                emit!(self; and eax, 0x0fc0_0000; or [rbp + FLAGS], eax);
                self.exact_sum(d, acc, 3, op == Arithmetic::Msub);
            }
        }
        self.flags_of(d, lanes);
        emit!(self; mov ecx, [rbp + FLAGS]; and ecx, 0x0ff0_0000; or eax, ecx; mov [rbp + FLAGS], eax);
    }

    /// With the zeros of `a` marked in `xmm1`.
    fn lane_products(&mut self, lanes: i32, [d, a, b]: [u8; 3]) {
        let (borrow, low, zero) = (self.splat(BORROW_BITS), self.splat(0xffff), self.splat(0));
        let suspect = self.label();
        emit!(self
            ; vmulps Rx(d), Rx(a), Rx(b)
            ; vpand xmm0, Rx(b), [r14 + low]
            ; vpcmpeqd xmm0, xmm0, [r14 + zero]
            ; vpor xmm1, xmm1, xmm0
            ; vpmulld xmm0, Rx(a), Rx(b)
            ; vpand xmm0, xmm0, [r14 + borrow]
            ; vpcmpeqd xmm0, xmm0, [r14 + zero]
            ; vpandn xmm0, xmm1, xmm0
            ; movmskps eax, xmm0
            ; test eax, lanes
            ; jnz =>suspect
        );
        let exact = self.label_here();
        self.rarely(suspect, move |this| {
            this.correct_products([d, a, b]);
            emit!(this; jmp =>exact);
        });
    }

    /// Puts in `eax` the MAC and status bits that a result in range sets.
    fn flags_of(&mut self, result: u8, lanes: i32) {
        let zero = self.splat(0);
        emit!(self
            ; vpaddd xmm0, Rx(result), Rx(result)
            ; vpcmpeqd xmm0, xmm0, [r14 + zero]
            ; vpackssdw xmm0, xmm0, Rx(result)
            ; vpacksswb xmm0, xmm0, xmm0
            ; pmovmskb eax, xmm0
            ; and eax, lanes * 0x11
            ; mov eax, [r14 + rax * 4 + in_workspace!(vector_flags)]
        );
    }

    fn clip(&mut self, upper: &Upper) {
        let (s, t) = (self.copy_of(Vector::Vf(upper.fs)), self.copy_of(Vector::Vf(upper.ft)));
        let mask = self.splat(MAX);
        emit!(self; vpshufd xmm1, Rx(t), order([3; 4]));
        self.flush(0, s);
        self.flush(1, 1);
        emit!(self
            ; vpand xmm0, xmm0, [r14 + mask]
            ; vpand xmm1, xmm1, [r14 + mask]
            ; vpcmpgtd xmm0, xmm0, xmm1
            // Each lane gives two halfwords: outside and positive, then outside and negative.
            ; vpsrad xmm1, Rx(s), 31
            ; vpandn xmm2, xmm1, xmm0
            ; vpand xmm0, xmm1, xmm0
            ; vpslld xmm0, xmm0, 16; vpsrld xmm2, xmm2, 16; vpor xmm0, xmm0, xmm2
            ; vpacksswb xmm0, xmm0, xmm0
            ; pmovmskb eax, xmm0
            ; and eax, 63
            ; mov ecx, [rbp + CLIP]
            ; shl ecx, 6
            ; or eax, ecx
            ; and eax, 0xff_ffff
            ; mov [rbp + CLIP], eax
        );
    }
}
