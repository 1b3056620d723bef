//! The floating-point unit. Values travel in host vector registers, while the tests for the rare
//! cases read the same words from memory on the integer side, where they delay nothing.

use twinstep_float::{MAX, SIGN};

use super::floats::{BORROW_BITS, EXPONENT};
use super::registers::Width;
use super::{Comparison, Translator};
use crate::Registers;
use crate::decode::{Instruction, Op};
use crate::recompiler::blocks::Vector;
use crate::recompiler::host::{Flag, JUMP_BYTES, R14, RAX, RBP, RDX, emit, in_core, in_workspace};
use crate::recompiler::runtime::Assist;

const FCR31: i32 = in_core!(regs.fcr31);

/// A number that is both in a host vector register and in memory.
#[derive(Clone, Copy)]
struct Number {
    host: u8,
    base: u8,
    at: i32,
}

impl Translator<'_> {
    pub(super) fn fpu(&mut self, i: Instruction) -> bool {
        let [fs, ft, fd] = [i.fs(), i.ft(), i.fd()].map(|n| Vector::Fpr(n as u8));
        match i.op {
            Op::Mfc1 if let Some(from) = self.path.known.lane_of(fs) => {
                let host = Self::target(i.rt());
                if from.lane == 0 {
                    emit!(self; vmovd Rd(host), Rx(from.host));
                } else {
                    emit!(self; vpextrd Rd(host), Rx(from.host), from.lane as i8);
                }
                self.set(i.rt(), host, Width::Narrow);
            }
            Op::Mfc1 if let Some(copy) = self.existing_copy(fs) => {
                let host = Self::target(i.rt());
                emit!(self; vmovd Rd(host), Rx(copy));
                self.set(i.rt(), host, Width::Narrow);
            }
            Op::Mfc1 => self.set_from_field(i.rt(), fs.offset()),
            Op::Mtc1 => {
                let host = self.in_register(false, self.low(i.rt()), RAX);
                self.set_float(fs, host);
            }
            Op::Cfc1 if i.fs() >= 16 => self.set_from_field(i.rt(), FCR31),
            Op::Ctc1 if i.fs() == 31 => {
                self.load(false, RAX, self.low(i.rt()));
                emit!(self
                    ; and eax, Registers::FCR31_WRITABLE as i32
                    ; or eax, Registers::FCR31_FIXED as i32
                    ; mov [rbp + FCR31], eax
                );
                self.path.known.range_causes_clear = false;
            }
            Op::AddS | Op::SubS | Op::MulS | Op::MaddS | Op::MsubS => self.arithmetic(i, fd),
            Op::AddaS | Op::SubaS | Op::MulaS | Op::MaddaS | Op::MsubaS => {
                self.arithmetic(i, Vector::Acc);
                emit!(self; mov BYTE [rbp + in_core!(regs.acc_overflowed)], 0);
            }
            Op::DivS => self.divide(Assist::Divide, fd, fs, ft),
            Op::SqrtS => self.divide(Assist::Root, fd, ft, ft),
            Op::RsqrtS => self.divide(Assist::DivideByRoot, fd, fs, ft),
            Op::MovS | Op::AbsS | Op::NegS => {
                if i.op != Op::MovS {
                    self.clear_range_causes();
                }
                emit!(self; mov eax, [rbp + fs.offset()]);
                match i.op {
                    Op::AbsS => emit!(self; and eax, MAX as i32),
                    Op::NegS => emit!(self; xor eax, SIGN as i32),
                    _ => {}
                }
                self.set_float(fd, RAX);
            }
            Op::MaxS | Op::MinS => {
                self.clear_range_causes();
                let (s, t, d) = (self.copy_of(fs), self.copy_of(ft), self.fresh());
                self.extreme(d, s, t, i.op == Op::MaxS);
                self.set_vector(fd, d);
            }
            Op::CvtWS | Op::CvtSW => {
                let (s, d) = (self.copy_of(fs), self.fresh());
                if i.op == Op::CvtWS {
                    self.truncate(d, s);
                } else {
                    emit!(self; vcvtdq2ps Rx(d), Rx(s));
                }
                self.set_vector(fd, d);
            }
            Op::CFS => emit!(self; and DWORD [rbp + FCR31], !Registers::FCR31_CONDITION as i32),
            Op::CEqS | Op::CLtS | Op::CLeS => self.compare_floats(i.op, fs, ft),
            _ => return false,
        }
        true
    }

    /// Gives a float register the word in an integer host register.
    pub(super) fn set_float(&mut self, register: Vector, host: u8) {
        emit!(self; mov [rbp + register.offset()], Rd(host));
        self.path.known.drop_copy(register);
    }

    fn clear_range_causes(&mut self) {
        if !std::mem::replace(&mut self.path.known.range_causes_clear, true) {
            emit!(self; and DWORD [rbp + FCR31], !Registers::FCR31_RANGE_CAUSES as i32);
        }
    }

    fn number(&mut self, register: Vector) -> Number {
        Number { host: self.copy_of(register), base: RBP, at: register.offset() }
    }

    fn arithmetic(&mut self, i: Instruction, destination: Vector) {
        self.clear_range_causes();
        let [s, t] = [i.fs(), i.ft()].map(|n| self.number(Vector::Fpr(n as u8)));
        let accumulates = matches!(i.op, Op::MaddS | Op::MsubS | Op::MaddaS | Op::MsubaS);
        let acc = accumulates.then(|| self.number(Vector::Acc));
        let d = self.fresh();
        let subtract = matches!(i.op, Op::SubS | Op::SubaS | Op::MsubS | Op::MsubaS);
        if let Some(acc) = acc {
            // A saturated accumulator is not a number to the host, so that case fails the sum's test.
            let product = Number { host: 3, base: R14, at: in_workspace!(product) };
            self.product(product.host, s, t);
            emit!(self; mov [r14 + product.at], eax);
            self.sum(d, acc, product, subtract);
        } else if matches!(i.op, Op::MulS | Op::MulaS) {
            self.product(d, s, t);
        } else {
            self.sum(d, s, t, subtract);
        }
        emit!(self; mov [rbp + destination.offset()], eax);
        self.note_copy(destination, d);
    }

    /// Copies `d` to `eax`, and goes on if its exponent is 1 to 253. For a zero, `is_exact` may
    /// jump to its argument to go on too.
    fn check_range(
        &mut self,
        d: u8,
        is_exact: impl FnOnce(&mut Self, dynasmrt::DynamicLabel) + 'static,
    ) {
        let (unusual, slow) = (self.label(), self.slow());
        emit!(self
            ; vmovd eax, Rx(d)
            ; lea ecx, [rax + rax - 0x0100_0000]
        );
        self.asm.fit_jump(6 + JUMP_BYTES);
        emit!(self
            ; cmp ecx, 0xfd00_0000_u32 as i32
            ; jae =>unusual
        );
        let fine = self.label_here();
        self.rarely(unusual, move |this| {
            emit!(this; test eax, MAX as i32; jnz =>slow);
            is_exact(this, fine);
            emit!(this; jmp =>slow);
        });
    }

    fn product(&mut self, d: u8, a: Number, b: Number) {
        let (suspect, slow) = (self.label(), self.slow());
        emit!(self
            ; vmulss Rx(d), Rx(a.host), Rx(b.host)
            ; mov eax, [rbp + a.at]
            ; imul eax, [rbp + b.at]
        );
        self.asm.fit_jump(6 + JUMP_BYTES);
        emit!(self
            ; test eax, BORROW_BITS as i32
            ; jz =>suspect
        );
        let exact = self.label_here();
        self.rarely(suspect, move |this| {
            emit!(this
                ; test DWORD [rbp + b.at], 0xffff
                ; jz =>exact
                ; test DWORD [rbp + a.at], EXPONENT as i32
                ; jz =>exact
            );
            this.assist(Assist::Multiply, [d, a.host, b.host], slow);
            emit!(this; jmp =>exact);
        });
        self.check_range(d, move |this, fine| {
            for operand in [a, b] {
                emit!(this; test DWORD [rbp + operand.at], EXPONENT as i32; jz =>fine);
            }
        });
    }

    fn sum(&mut self, d: u8, a: Number, b: Number, subtract: bool) {
        if subtract {
            self.exact_sum(d, a.host, b.host, true);
        } else {
            // Like signs need nothing but truncation.
            let unlike = self.label();
            emit!(self
                ; mov eax, [rbp + a.at]
                ; xor eax, [Rq(b.base) + b.at]
            );
            self.jump_if(Flag::SIGN, unlike);
            emit!(self; vaddss Rx(d), Rx(a.host), Rx(b.host));
            let done = self.label_here();
            self.rarely(unlike, move |this| {
                this.exact_sum(d, a.host, b.host, false);
                emit!(this; jmp =>done);
            });
        }
        // A sum underflows only if both operands are tiny and neither is zero.
        self.check_range(d, move |this, fine| {
            emit!(this
                ; test DWORD [rbp + a.at], 0x7000_0000
                ; jnz =>fine
                ; test DWORD [rbp + a.at], EXPONENT as i32
                ; jz =>fine
            );
        });
    }

    fn divide(&mut self, operation: Assist, fd: Vector, a: Vector, b: Vector) {
        let (a, b, d) = (self.copy_of(a), self.copy_of(b), self.fresh());
        self.quotient(operation, d, a, b);
        emit!(self; and DWORD [rbp + FCR31], !Registers::FCR31_DIVIDE_CAUSES as i32);
        self.set_vector(fd, d);
    }

    /// The host can compare all but the numbers that are NaNs to it.
    fn compare_floats(&mut self, op: Op, fs: Vector, ft: Vector) {
        let (s, t, unordered) = (self.copy_of(fs), self.copy_of(ft), self.label());
        let (a, b) = if op == Op::CLeS { (t, s) } else { (s, t) };
        let condition = Registers::FCR31_CONDITION as i32;
        emit!(self; mov ecx, [rbp + FCR31]; and ecx, !condition; vucomiss Rx(a), Rx(b));
        self.asm.fit_jump(JUMP_BYTES);
        emit!(self; jp =>unordered);
        let compared = self.label_here();
        self.rarely(unordered, move |this| {
            // Signed magnitudes, moved up to compare as unsigned integers.
            for (rank, host) in [(RDX, a), (RAX, b)] {
                this.flush(3, host);
                this.magnitude(0, 3);
                emit!(this; vpsignd xmm0, xmm0, xmm3; vmovd Rd(rank), xmm0; btc Rd(rank), 31);
            }
            emit!(this; cmp edx, eax; jmp =>compared);
        });
        emit!(self; lea eax, [rcx + condition]);
        let holds = match op {
            Op::CEqS => Flag::EQUAL,
            Op::CLtS => Flag::BELOW,
            _ => !Flag::BELOW,
        };
        match op {
            Op::CEqS => emit!(self; cmove ecx, eax),
            Op::CLtS => emit!(self; cmovb ecx, eax),
            _ => emit!(self; cmovae ecx, eax),
        }
        emit!(self; mov [rbp + FCR31], ecx);
        self.compared = Some(Comparison { end: self.asm.here(), register: None, holds });
    }
}
